//! Ends a guest that overruns its time, and a worker that pybench has left.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use wasmtime::Engine;

use super::{clock, output, reply};
use crate::backend::wasm::protocol::Reply;
use pybench_core::model::{Failure, WORK_CLOCK_ADVICE};

/// How late a timeout may be noticed.
const TICK: Duration = Duration::from_millis(20);
/// Gives a profile its thousand samples in half a second.
pub const PROFILE_TICK: Duration = Duration::from_micros(500);
/// How long an interrupted guest has to stop by itself. It cannot while blocked in a host call.
const GRACE: Duration = Duration::from_millis(500);

/// A longer gap between two ticks means that the process was suspended, which is not the guest's time.
const LONGEST_TICK: Duration = Duration::from_millis(200);
/// How often the parent hears that a long call is still running.
const HEARTBEAT: Duration = Duration::from_secs(1);

struct Running {
    watch: Watch,
    spent: Duration,
    counted_until: Instant,
}

pub struct Watch {
    pub timeout: Duration,
    pub seed: Option<u32>,
    /// Set for code that can be interrupted, which then gives a backtrace.
    pub interruptible: Option<Engine>,
    pub profiling: bool,
}

// A worker process runs one guest at a time, so these are its own and no caller's.
static CURRENT: Mutex<Option<Running>> = Mutex::new(None);
/// The process in which the watchdog was last seen to run. A copy has to start its own.
static WATCHED: AtomicU32 = AtomicU32::new(0);

/// The watch lasts until this is dropped.
pub struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        *CURRENT.lock().unwrap() = None;
    }
}

pub fn start(watch: Watch) -> Guard {
    *CURRENT.lock().unwrap() = Some(Running { watch, spent: Duration::ZERO, counted_until: Instant::now() });
    Guard
}

/// Gives the work that is being watched its whole timeout again.
pub fn restart() {
    CURRENT.lock().unwrap().iter_mut().for_each(|running| running.spent = Duration::ZERO);
}

/// The watchdog holds no lock while `work` runs.
pub fn while_at_rest<T>(work: impl FnOnce() -> T) -> T {
    // A thread that is starting holds one of the standard library's.
    while WATCHED.load(Ordering::Acquire) != std::process::id() {
        std::thread::yield_now();
    }
    let _current = CURRENT.lock().unwrap();
    work()
}

/// The failure to report, if the current watch has run out.
pub fn overdue() -> Option<Failure> {
    let current = CURRENT.lock().unwrap();
    current.as_ref().filter(|running| running.spent >= running.watch.timeout).map(|running| timed_out(&running.watch))
}

pub fn is_half_spent() -> bool {
    CURRENT.lock().unwrap().as_ref().is_some_and(|running| running.spent >= running.watch.timeout / 2)
}

fn timed_out(watch: &Watch) -> Failure {
    let mut failure = crate::backend::timed_out(watch.timeout);
    if watch.seed.is_some() && clock::is_being_watched() {
        failure.cause += &format!("\nIt kept reading the clock, which is virtual here. {WORK_CLOCK_ADVICE}");
    }
    Failure { seed: watch.seed, output: output::tail(), ..failure }
}

/// Returns when the process should end.
pub fn watch() {
    WATCHED.store(std::process::id(), Ordering::Release);
    let mut last_heartbeat = Instant::now();
    loop {
        let mut tick = TICK;
        if let Some(Running { watch, spent, counted_until }) = &mut *CURRENT.lock().unwrap() {
            let now = Instant::now();
            *spent += (now - std::mem::replace(counted_until, now)).min(LONGEST_TICK);
            if now - last_heartbeat >= HEARTBEAT {
                _ = reply(&Reply::Alive);
                last_heartbeat = now;
            }
            let grace = watch.interruptible.as_ref().map_or(Duration::ZERO, |_| GRACE);
            if *spent >= watch.timeout.saturating_add(grace) {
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
        if crate::platform::forking::has_hung_up() {
            return;
        }
        std::thread::park_timeout(tick);
    }
}
