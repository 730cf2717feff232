//! What can be asked of a worker process.

use std::time::Duration;

use blake3::Hash;
use pybench_core::model::{Counts, Declaration, Failure, Fault, OrFault, SeedResults};

use super::engine::{FUEL_MODEL, Variant};
use super::process::WorkerProcess;
use super::protocol::{CompiledSource, Loadable, Reply, Request, Task};
use super::{Code, Guest, Sandbox, component};
use crate::backend::{Batch, Call, Clock, KeptInstance, Pace, Replayed, Worker};

/// How long a timed-out call runs again, in interruptible code, to find out where it was.
const BACKTRACE_RERUN: Duration = Duration::from_secs(1);

/// One of the sandbox's worker processes for a while, replaced when a guest takes it down.
pub struct Lease<'a> {
    sandbox: &'a Sandbox,
    process: Option<WorkerProcess>,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.sandbox.idle.lock().unwrap().extend(self.process.take());
    }
}

macro_rules! expect_reply {
    ($reply:expr, $variant:ident) => {
        match $reply {
            Reply::$variant(value) => Ok(value),
            _ => Err(Failure::new(Fault::WorkerLost, "a worker process gave the wrong kind of reply")),
        }
    };
}

impl<'a> Lease<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, process: sandbox.idle.lock().unwrap().pop() }
    }

    fn loadable(&self, guest: &Guest, variant: Variant) -> Result<Loadable, Failure> {
        let artifact = self.sandbox.compile(&guest.code, variant).or_fault(Fault::BuildFailed)?;
        Ok(Loadable { artifact, variant, bundle: self.sandbox.unpack(guest).or_fault(Fault::System)? })
    }

    fn send(&mut self, request: &Request, on_output: &mut dyn FnMut(&[u8])) -> Result<Reply, Failure> {
        let cannot_start = |error| Failure::new(Fault::System, format!("cannot start a worker process: {error}"));
        let mut process = self.process.take().map_or_else(|| self.sandbox.spawn().map_err(cannot_start), Ok)?;
        let reply = process.request(request, on_output)?;
        if let Reply::Killed(failure) = reply {
            return Err(failure);
        }
        self.process = Some(process);
        match reply {
            Reply::Failed(failure) => Err(failure),
            reply => Ok(reply),
        }
    }

    fn ask(&mut self, guest: &Guest, variant: Variant, timeout: Duration, task: Task) -> Result<Reply, Failure> {
        self.send(&Request { code: self.loadable(guest, variant)?, timeout, task }, &mut |_| ())
    }

    fn ask_at_full_speed(&mut self, program: Hash, timeout: Duration, task: Task) -> Result<Reply, Failure> {
        let guest = self.sandbox.guest(program);
        self.ask(&guest, Variant::fastest(&guest), timeout, task)
    }

    pub fn compile_source(
        &mut self,
        interpreter: &Code,
        path: &str,
        source: &[u8],
        timeout: Duration,
    ) -> Result<CompiledSource, Failure> {
        let artifact = self.sandbox.compile(interpreter, Variant::Plain).or_fault(Fault::BuildFailed)?;
        let code = Loadable { artifact, variant: Variant::Plain, bundle: None };
        let task = Task::CompileSource { path: path.to_owned(), source: source.to_vec() };
        expect_reply!(self.send(&Request { code, timeout, task }, &mut |_| ())?, CompiledSource)
    }

    /// Where a seed that timed out spends its time.
    fn backtrace(&mut self, call: Call, seed: u32, clock: Clock) -> Option<String> {
        let task = Task::Score { entry: call.entry.clone(), seeds: vec![seed], clock };
        let guest = self.sandbox.guest(call.program);
        let rerun = self.ask(&guest, Variant::Metered, call.timeout.min(BACKTRACE_RERUN), task).ok()?;
        Some(expect_reply!(rerun, Scored).ok()?.failures.pop()?.backtrace)
    }
}

impl Worker for Lease<'_> {
    fn declare(&mut self, program: Hash, timeout: Duration) -> Result<Vec<Declaration>, Failure> {
        expect_reply!(self.ask_at_full_speed(program, timeout, Task::Declare)?, Declared)
    }

    fn score(&mut self, call: Call, seeds: &[u32], clock: Clock) -> SeedResults {
        let task = Task::Score { entry: call.entry.clone(), seeds: seeds.to_vec(), clock };
        let reply = self.ask_at_full_speed(call.program, call.timeout, task);
        let mut failure = match reply.and_then(|reply| expect_reply!(reply, Scored)) {
            Ok(results) => return results,
            Err(failure) => failure,
        };
        let seed = *failure.seed.get_or_insert(seeds[0]);
        // The worker took the results of the seeds before this one with it.
        let before = &seeds[..seeds.iter().position(|&own| own == seed).unwrap_or(0)];
        let mut results = if before.is_empty() { SeedResults::default() } else { self.score(call, before, clock) };
        if failure.fault == Fault::TimedOut {
            failure.backtrace = self.backtrace(call, seed, clock).unwrap_or_default();
        }
        results.failures.push(failure);
        results
    }

    fn count(&mut self, call: Call) -> Result<Counts, Failure> {
        let (guest, task) = (self.sandbox.guest(call.program), Task::Count { entry: call.entry.clone() });
        let usage = expect_reply!(self.ask(&guest, Variant::Metered, call.timeout, task)?, Counted)?;
        let compiler = component::compiler_of(&guest.code.bytes);
        Ok(Counts { fuel: usage.fuel, peak_memory: usage.peak_memory, fuel_model: FUEL_MODEL.to_owned(), compiler })
    }

    fn time(&mut self, call: Call, instance: KeptInstance, pace: Pace) -> Result<Batch, Failure> {
        let task = Task::Time { entry: call.entry.clone(), instance, pace };
        expect_reply!(self.ask_at_full_speed(call.program, call.timeout, task)?, Timed)
    }

    fn replay(&mut self, call: Call, seed: Option<u32>, profile: bool, on_output: &mut dyn FnMut(&[u8])) -> Replayed {
        let guest = self.sandbox.guest(call.program);
        let variant = if profile { Variant::Metered } else { Variant::fastest(&guest) };
        let task = Task::Replay { entry: call.entry.clone(), seed, profile };
        let replayed = self.loadable(&guest, variant).and_then(|code| {
            expect_reply!(self.send(&Request { code, timeout: call.timeout, task }, on_output)?, Replayed)
        });
        replayed.unwrap_or_else(|failure| Replayed { results: SeedResults::failed(failure), profile: None })
    }
}
