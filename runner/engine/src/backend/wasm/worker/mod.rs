//! A worker process: takes requests on standard input and runs guests, one at a time.

mod clock;
mod exports;
mod failure;
mod filesystem;
mod instance;
mod linker;
mod memory;
mod output;
mod profiler;
mod region;
mod tasks;
mod watchdog;

use std::io::BufReader;
use std::process::ExitCode;

use super::engine::WASM_STACK;
use super::protocol::{self, Greeting, LastSlots, Reply};
use crate::platform;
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
        std::process::exit(1)
    });
    if serving.is_ok() {
        watchdog::watch();
    }
    ExitCode::FAILURE
}

fn serve() -> std::io::Result<()> {
    // The limit on a guest's handles must come before the system's on open files.
    platform::allow_open_files((limits::HANDLES + OWN_OPEN_FILES) as u64);
    let mut requests = BufReader::new(std::io::stdin().lock());
    let Greeting { parent, grants } = protocol::receive(&mut requests)?;
    watchdog::serve_parent(parent);
    let (mut server, mut last_slots) = (tasks::Server::new(grants), LastSlots::default());
    loop {
        let request = protocol::receive(&mut requests)?;
        let mut answer = server.handle(request).unwrap_or_else(Reply::Failed);
        last_slots.leave_out(&mut answer);
        reply(&answer)?;
    }
}

fn reply(message: &Reply) -> std::io::Result<()> {
    // The lock keeps the watchdog's reply apart; going round its line buffer makes one write of a frame.
    let lock = std::io::stdout().lock();
    protocol::send(platform::unbuffered(&lock)?, message)
}
