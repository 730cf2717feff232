//! The `pybench` program: arguments, the terminal, prompts, signals and exit codes. The rules are the engine's.

mod args;
mod commands;
mod flags;
mod interrupt;
mod output;
mod refusals;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Subcommand;
use pybench_core::model::{Report, Status};
use pybench_engine::{Stop, worker};

use self::args::Command;
use self::commands::Shell;
use self::terminal::Terminal;

/// A long curve is a great many small allocations, on which the system's allocator slows as it fragments.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    Regression = 1,
    Unjudged = 2,
}

impl Exit {
    fn of(report: &Report) -> Self {
        match (report.has(Status::Error), report.has(Status::Fail)) {
            (true, _) => Self::Unjudged,
            (false, true) => Self::Regression,
            (false, false) => Self::Success,
        }
    }

    fn of_bisection(report: &Report) -> Self {
        match report.bisected.as_ref().map(|found| found.suspects.len()) {
            Some(1) => Self::Regression,
            Some(2..) => Self::Unjudged,
            _ => Self::of(report),
        }
    }

    /// A regression that the user has accepted is none.
    fn of_update(report: &Report) -> Self {
        if report.has(Status::Error) { Self::Unjudged } else { Self::Success }
    }
}

fn main() -> ExitCode {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    match arguments.get(1).and_then(|first| first.to_str()) {
        Some(worker::ARGUMENT) => {
            interrupt::ignore();
            return worker::main();
        }
        Some(first)
            if Command::has_subcommand(first) || ["help", "-h", "--help", "-V", "--version"].contains(&first) => {}
        _ => arguments.insert(1, "run".into()),
    }
    let shell = Shell { terminal: Arc::new(Terminal::new()), stop: Arc::new(Stop::default()) };
    explain_lack_of_threads(shell.terminal.clone());
    // A bug of ours must not read as "regression" or as success.
    let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        interrupt::listen(shell.stop.clone());
        shell.run(refusals::parse(arguments)?)
    }));
    let exit = ended.unwrap_or(Ok(Exit::Unjudged)).unwrap_or_else(|error| {
        shell.terminal.error(&error);
        Exit::Unjudged
    });
    if shell.stop.is_requested() {
        // Waits until all is cleared away.
        shell.stop.request();
    }
    ExitCode::from(exit as u8)
}

/// The standard library and rayon both panic when the system refuses a thread.
fn explain_lack_of_threads(terminal: Arc<Terminal>) {
    let (usual, is_explained) = (std::panic::take_hook(), AtomicBool::new(false));
    std::panic::set_hook(Box::new(move |panic| {
        let is_refusal = panic
            .payload_as_str()
            .is_some_and(|text| text.contains("WouldBlock") || text.contains("ThreadPoolBuildError"));
        if is_refusal && !is_explained.swap(true, Ordering::Relaxed) {
            terminal.error(&anyhow::anyhow!("the system refuses more threads: raise `ulimit -u` or the container's limit on processes, or lower --jobs"));
        } else if !is_explained.load(Ordering::Relaxed) {
            usual(panic);
        }
    }));
}
