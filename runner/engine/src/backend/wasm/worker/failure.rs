//! How a guest's crash reads.

use std::fmt;

use itertools::Itertools;
use pybench_core::model::{Failure, Fault, limits};
use wasmtime::component::ResourceTableError;
use wasmtime::{Error, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::instance::RESULT_BYTES;
use super::{output, watchdog};
use crate::backend::guest_error;

/// An error that the guest returned, as opposed to a crash.
#[derive(Debug)]
pub struct GuestError(pub String);

/// The host's own reason for ending a guest.
#[derive(Debug)]
pub struct Refusal(pub Fault, pub String);

/// Where an interpreter was when it timed out, outermost first.
#[derive(Debug)]
pub struct GuestStack(pub Vec<String>);

impl fmt::Display for GuestStack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&listed(self.0.iter().rev().cloned()))
    }
}

impl fmt::Display for GuestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for GuestError {}
impl std::error::Error for Refusal {}
impl std::error::Error for GuestStack {}

pub fn explain(error: Error) -> Failure {
    let output = output::tail();
    let failure = match error.downcast_ref() {
        Some(GuestError(message)) => guest_error(message, output),
        None => Failure { output: output.clone(), ..explain_crash(&error, &output) },
    };
    let own_stack = error.downcast_ref().map(GuestStack::to_string);
    // The message says all that there is to say, and an interpreter's insides would bury it.
    let machine_stack = || error.downcast_ref().filter(|_| failure.fault != Fault::NotGranted).map(backtrace);
    Failure { backtrace: own_stack.or_else(machine_stack).unwrap_or_default(), ..failure }
}

fn explain_crash(error: &Error, output: &str) -> Failure {
    let root = error.root_cause().to_string();
    if let Some(Refusal(fault, cause)) = error.downcast_ref() {
        Failure::new(*fault, cause)
    } else if let Some(I32Exit(code)) = error.downcast_ref() {
        Failure::new(Fault::Crashed, format!("it exited with code {code} instead of returning a result"))
    } else if let Some(ResourceTableError::Full) = error.downcast_ref() {
        Failure::new(Fault::PastLimit, format!("it opened more handles than the limit of {}", limits::HANDLES))
    } else if let Some(timed_out) = watchdog::overdue() {
        timed_out
    } else if error.downcast_ref() == Some(&Trap::UnreachableCodeReached) && output.contains("panicked at") {
        Failure::new(Fault::Crashed, "it panicked")
    } else if let Some(line) = output.lines().last().filter(|line| line.starts_with("it threw a C++ exception")) {
        Failure::new(Fault::Crashed, line)
    } else if error.downcast_ref() == Some(&Trap::MemoryOutOfBounds) {
        Failure::new(Fault::Crashed, format!("{root}, from a bad pointer or an overflow of the guest's stack"))
    } else if root.contains("hostcalls has been exhausted") {
        Failure::new(Fault::PastLimit, format!("its result is larger than the limit of {} MiB", RESULT_BYTES >> 20))
    } else {
        Failure::new(Fault::Crashed, root)
    }
}

fn backtrace(trace: &WasmBacktrace) -> String {
    let names = trace.frames().iter().map(|frame| match frame.func_name() {
        Some(name) => format!("{:#}", rustc_demangle::demangle(name)),
        None => format!("function {}", frame.func_index()),
    });
    listed(names)
}

fn listed(names: impl Iterator<Item = String>) -> String {
    let lines = names.dedup().map(|name| format!("  at {name:.200}"));
    format!("backtrace:\n{}", lines.format("\n"))
}
