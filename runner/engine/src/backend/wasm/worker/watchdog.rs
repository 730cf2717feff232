//! Ends a guest that overruns its time, and a worker whose parent is gone.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use wasmtime::Engine;

use super::{output, reply};
use crate::backend::wasm::protocol::Reply;
use pybench_core::model::{Failure, Fault};

/// How late a timeout may be noticed.
const TICK: Duration = Duration::from_millis(20);
/// Gives a profile its thousand samples in half a second.
pub const PROFILE_TICK: Duration = Duration::from_micros(500);
/// How long an interrupted guest has to stop by itself. It cannot while blocked in a host call.
const GRACE: Duration = Duration::from_millis(500);

pub struct Watch {
    pub timeout: Duration,
    pub seed: Option<u32>,
    /// Set for code that can be interrupted, which then gives a backtrace.
    pub interruptible: Option<Engine>,
    pub profiling: bool,
}

// A worker process runs one guest at a time, so these are its own and no caller's.
static CURRENT: Mutex<Option<(Instant, Watch)>> = Mutex::new(None);
static PARENT: AtomicU32 = AtomicU32::new(0);

/// The watch lasts until this is dropped.
pub struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        *CURRENT.lock().unwrap() = None;
    }
}

pub fn start(watch: Watch) -> Guard {
    *CURRENT.lock().unwrap() = Some((Instant::now(), watch));
    Guard
}

pub fn serve_parent(id: u32) {
    PARENT.store(id, Ordering::Relaxed);
}

/// The failure to report, if the current watch has run out.
pub fn overdue() -> Option<Failure> {
    let current = CURRENT.lock().unwrap();
    current.as_ref().filter(|(started, watch)| started.elapsed() >= watch.timeout).map(|(_, watch)| timed_out(watch))
}

fn timed_out(watch: &Watch) -> Failure {
    let cause = format!("timed out after {} (--timeout raises the limit)", humantime::format_duration(watch.timeout));
    Failure { seed: watch.seed, output: output::tail(), ..Failure::new(Fault::TimedOut, cause) }
}

/// Returns when the process should end.
pub fn watch() {
    loop {
        let mut tick = TICK;
        if let Some((started, watch)) = &*CURRENT.lock().unwrap() {
            let grace = watch.interruptible.as_ref().map_or(Duration::ZERO, |_| GRACE);
            if started.elapsed() >= watch.timeout.saturating_add(grace) {
                _ = reply(&Reply::Killed(timed_out(watch)));
                // With the lock still held, so that the guest's thread sends nothing more.
                std::process::exit(1);
            }
            if let Some(engine) = &watch.interruptible {
                engine.increment_epoch();
            }
            if watch.profiling {
                tick = PROFILE_TICK;
            }
        }
        if ![0, crate::platform::parent_id()].contains(&PARENT.load(Ordering::Relaxed)) {
            return;
        }
        std::thread::park_timeout(tick);
    }
}
