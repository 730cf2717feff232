//! What can be asked of a worker process.

use std::time::Duration;

use pybench_core::model::{Counts, Declaration, Failure, Fault, OrFault, SeedResults};
use pybench_core::settings::ClockSetting;

use super::engine::{FUEL_MODEL, Variant};
use super::process::WorkerProcess;
use super::protocol::{CompiledSource, Loadable, Reply, Request, Task};
use super::{Code, Sandbox, component};
use crate::backend::{Batch, Call, KeptInstance, Pace, Program, Replayed, Replaying, Scoring, Worker};

/// How long a timed-out call runs again, in interruptible code, to find out where it was.
const BACKTRACE_RERUN: Duration = Duration::from_secs(1);
/// What `pybench_modules.py` says of a missing module.
const NOT_FOUND: &str = "pybench did not find it.";
/// An interpreter has its imports to get past.
const INTERPRETER_RERUN: Duration = Duration::from_secs(5);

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

    /// Code that is not metered runs at full speed.
    fn loadable(&self, program: &Program, is_metered: bool) -> Result<Loadable, Failure> {
        let guest = self.sandbox.guest(program.hash);
        let variant = if is_metered { Variant::Metered } else { Variant::fastest(&guest) };
        let artifact = self.sandbox.compile(&guest.code, variant).or_fault(Fault::BuildFailed)?;
        let bundle = self.sandbox.unpack(&guest).or_fault(Fault::System)?.map(Into::into);
        Ok(Loadable { artifact, variant, bundle, project: program.project.to_path_buf() })
    }

    fn send(&mut self, request: &Request, on_output: &mut dyn FnMut(&[u8])) -> Result<Reply, Failure> {
        let cannot_start = |error| {
            Failure::new(
                Fault::System,
                format!("cannot start a worker process: {error}. Is `ulimit -u` too low for --jobs?"),
            )
        };
        let mut process = self.process.take().map_or_else(|| self.sandbox.spawn().map_err(cannot_start), Ok)?;
        let mut reply = process.request(request, on_output)?;
        self.mask(&mut reply);
        if let Reply::Killed(failure) = reply {
            return Err(failure);
        }
        self.process = Some(process);
        match reply {
            Reply::Failed(failure) => Err(failure),
            reply => Ok(reply),
        }
    }

    fn mask(&self, reply: &mut Reply) {
        let secrets = &self.sandbox.secrets;
        match reply {
            Reply::Failed(failure) | Reply::Killed(failure) => secrets.mask_failure(failure),
            Reply::Scored(Scoring { results, .. }) | Reply::Replayed(Replayed { results, .. }) => {
                secrets.mask_results(results)
            }
            Reply::Declared(declarations) => {
                declarations.iter_mut().for_each(|declaration| secrets.mask_declaration(declaration))
            }
            _ => {}
        }
    }

    fn ask(&mut self, program: &Program, timeout: Duration, task: Task) -> Result<Reply, Failure> {
        let is_metered = matches!(task, Task::Count { .. } | Task::Score { clock: ClockSetting::Work, .. });
        let mut reply = self
            .send(&Request { code: self.loadable(program, is_metered)?, timeout, task, traces: false }, &mut |_| ());
        let failure = match &mut reply {
            Ok(Reply::Scored(scoring)) => scoring.results.failures.first_mut(),
            reply => reply.as_mut().err(),
        };
        if let Some(failure) = failure
            && let Some(searched) = &self.sandbox.guest(program.hash).searched
        {
            failure.output = failure.output.replace(NOT_FOUND, searched);
        }
        reply
    }

    pub fn compile_source(
        &mut self,
        interpreter: &Code,
        path: &str,
        source: &[u8],
        timeout: Duration,
    ) -> Result<CompiledSource, Failure> {
        let artifact = self.sandbox.compile(interpreter, Variant::Plain).or_fault(Fault::BuildFailed)?;
        let code = Loadable { artifact, variant: Variant::Plain, bundle: None, project: Default::default() };
        let task = Task::CompileSource { path: path.to_owned(), source: source.to_vec() };
        expect_reply!(self.send(&Request { code, timeout, task, traces: false }, &mut |_| ())?, CompiledSource)
    }

    fn score_until_failure(&mut self, call: Call, seeds: &[u32], clock: ClockSetting) -> Scoring {
        let task = Task::Score { entry: call.entry.clone(), seeds: seeds.to_vec(), clock };
        let mut failure =
            match self.ask(call.program, call.timeout, task).and_then(|reply| expect_reply!(reply, Scored)) {
                Ok(scoring) => return scoring,
                Err(failure) => failure,
            };
        let seed = *failure.seed.get_or_insert(seeds[0]);
        // The worker took the results of the seeds before this one with it.
        let before = &seeds[..seeds.iter().position(|&own| own == seed).unwrap_or(0)];
        let mut scoring =
            if before.is_empty() { Scoring::default() } else { self.score_until_failure(call, before, clock) };
        scoring.results.failures.push(failure);
        scoring
    }

    /// Where a task that timed out spends its time.
    fn backtrace(&mut self, program: &Program, timeout: Duration, task: Task) -> Option<String> {
        let code = self.loadable(program, true).ok()?;
        let timeout = timeout.min(if code.bundle.is_some() { INTERPRETER_RERUN } else { BACKTRACE_RERUN });
        match self.send(&Request { code, timeout, task, traces: true }, &mut |_| ()) {
            Ok(reply) => Some(expect_reply!(reply, Scored).ok()?.results.failures.pop()?.backtrace),
            Err(failure) => Some(failure.backtrace),
        }
    }

    /// Adds an interpreter's own lines to a timeout.
    fn ask_with_backtrace(&mut self, program: &Program, timeout: Duration, task: Task) -> Result<Reply, Failure> {
        self.ask(program, timeout, task.clone()).map_err(|mut failure| {
            if failure.fault == Fault::TimedOut && self.sandbox.guest(program.hash).bundle.is_some() {
                failure.backtrace = self.backtrace(program, timeout, task).unwrap_or_default();
            }
            failure
        })
    }
}

impl Worker for Lease<'_> {
    fn declare(&mut self, program: &Program, timeout: Duration) -> Result<Vec<Declaration>, Failure> {
        expect_reply!(self.ask_with_backtrace(program, timeout, Task::Declare)?, Declared)
    }

    fn score(&mut self, call: Call, seeds: &[u32], clock: ClockSetting) -> Scoring {
        let mut scoring = self.score_until_failure(call, seeds, clock);
        if let Some(Failure { fault: Fault::TimedOut, seed: Some(seed), backtrace, .. }) =
            scoring.results.failures.first_mut()
        {
            let task = Task::Score { entry: call.entry.clone(), seeds: vec![*seed], clock };
            *backtrace = self.backtrace(call.program, call.timeout, task).unwrap_or_default();
        }
        scoring
    }

    fn count(&mut self, call: Call) -> Result<Counts, Failure> {
        let task = Task::Count { entry: call.entry.clone() };
        let usage = expect_reply!(self.ask_with_backtrace(call.program, call.timeout, task)?, Counted)?;
        let compiler = component::compiler_of(&self.sandbox.guest(call.program.hash).code.bytes);
        Ok(Counts { fuel: usage.fuel, peak_memory: usage.peak_memory, fuel_model: FUEL_MODEL.to_owned(), compiler })
    }

    fn time(&mut self, call: Call, instance: KeptInstance, pace: Pace) -> Result<Batch, Failure> {
        let task = Task::Time { entry: call.entry.clone(), instance, pace };
        expect_reply!(self.ask(call.program, call.timeout, task)?, Timed)
    }

    fn replay(&mut self, call: Call, how: Replaying, on_output: &mut dyn FnMut(&[u8])) -> Replayed {
        let task = Task::Replay { entry: call.entry.clone(), how };
        let replayed = self.loadable(call.program, how.profiles || how.clock == ClockSetting::Work).and_then(|code| {
            expect_reply!(
                self.send(&Request { code, timeout: call.timeout, task, traces: false }, on_output)?,
                Replayed
            )
        });
        replayed.unwrap_or_else(|failure| Replayed { results: SeedResults::failed(failure), profile: None })
    }
}
