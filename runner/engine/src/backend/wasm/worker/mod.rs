//! A worker process: takes requests on standard input and runs guests, one at a time.

mod batches;
mod calls;
mod clock;
mod counting;
mod exports;
mod failure;
mod filesystem;
mod frames;
mod heap;
mod instance;
mod linker;
mod memory;
mod meter;
mod output;
mod profiler;
mod region;
mod set_up;
mod tasks;
mod watchdog;

use std::io::BufReader;
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use super::engine::WASM_STACK;
use super::process::cannot_start;
use super::protocol::{self, LastSlots, Reply, SetUpReport};
use crate::platform::{self, forking};
use pybench_core::model::limits;

/// The hidden first argument that makes the pybench executable a worker.
pub const ARGUMENT: &str = "--internal-worker";

pub(super) const PROCESS_NAME: &str = "pybench";
/// Room for the worker's own files: pipes, and compiled code.
const OWN_OPEN_FILES: usize = 200;

pub fn main() -> ExitCode {
    platform::name_this_process(PROCESS_NAME);
    // A guest at the end of its stack must still leave room for the host's calls.
    let serving = std::thread::Builder::new().stack_size(2 * WASM_STACK).spawn(|| {
        _ = std::panic::catch_unwind(serve);
        forking::exit_at_once()
    });
    if serving.is_ok() {
        watchdog::watch();
    }
    ExitCode::FAILURE
}

fn serve() -> std::io::Result<()> {
    // The limit on a guest's handles must come before the system's on open files.
    platform::allow_open_files((limits::HANDLES + OWN_OPEN_FILES) as u64);
    // Left to itself, WASI would start threads, which do not mix with forks. Nothing here ever waits for one.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _entered = runtime.enter();
    let mut requests = BufReader::new(std::io::stdin().lock());
    let grants = protocol::receive(&mut requests)?;
    // A copy that took it apart at its end would first have to copy all its pages.
    let (mut server, mut last_slots) = (ManuallyDrop::new(tasks::Server::new(grants)), LastSlots::default());
    loop {
        let request = protocol::receive(&mut requests)?;
        let mut answer = server.handle(request).unwrap_or_else(Reply::Failed);
        last_slots.leave_out(&mut answer);
        reply(&answer)?;
        if let Reply::SetUp(SetUpReport { is_template: true, .. }) = answer {
            drop(answer);
            serve_as_template()?;
            last_slots = LastSlots::default();
        }
    }
}

/// Forks for each socket that it is sent, and returns in the copy.
fn serve_as_template() -> std::io::Result<()> {
    loop {
        let socket = forking::receive_socket()?;
        // SAFETY: the watchdog is the only other thread.
        match watchdog::while_at_rest(|| unsafe { forking::fork_onto(&socket) }) {
            Ok(false) => {}
            Ok(true) => break,
            Err(error) => _ = protocol::send(&socket, &Reply::Killed(cannot_start(error))),
        }
    }
    let watch = || {
        watchdog::watch();
        forking::exit_at_once()
    };
    forking::on_this_core(|| std::thread::Builder::new().spawn(watch)).map(drop)
}

fn reply(message: &Reply) -> std::io::Result<()> {
    // The lock keeps the watchdog's reply apart; going round its line buffer makes one write of a frame.
    let lock = std::io::stdout().lock();
    protocol::send(platform::unbuffered(&lock)?, message)
}
