//! What can be asked of the user's interpreter.

use std::time::{Duration, Instant};

use pybench_core::model::{Counts, Declaration, Entry, Failure, Fault, OrFault, Returned, Rows, SeedResults};
use pybench_core::settings::ClockSetting;
use serde::de::DeserializeOwned;

use super::Native;
use super::process::{Interpreter, Output};
use super::protocol::{DeclaredFunction, Figures, Module, Request};
use crate::backend::stacks::StackProfile;
use crate::backend::{
    Batch, Call, Counting, KeptInstance, Pace, Program, Replayed, Replaying, Scoring, Worker, reference_loop,
};

/// Gives about a thousand samples, at this interval.
const PROFILING_TIME: Duration = Duration::from_secs(1);
const SAMPLING_INTERVAL: Duration = Duration::from_millis(1);

/// Holds a worker for each tree that it is asked about: two, where builds are timed in turns.
pub struct Lease<'a> {
    native: &'a Native,
    held: Vec<Interpreter>,
    cpu_time: Duration,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.held.drain(..).for_each(|interpreter| self.native.keep_idle(interpreter));
    }
}

fn function_and_point<'a>(call: Call<'a>) -> (&'a str, u32) {
    match call.entry {
        Entry::Suite { function, point, .. } => (function, *point),
        Entry::Bare { .. } => unreachable!("only components have bare exports"),
    }
}

fn score_request<'a>(module: &'a Module, call: Call<'a>, seed: u32) -> Request<'a> {
    let (function, point) = function_and_point(call);
    Request::Score { module, function, point, seed }
}

fn time_request<'a>(module: &'a Module, call: Call<'a>, instance: KeptInstance, pace: Pace) -> Request<'a> {
    let (function, point) = function_and_point(call);
    Request::Time {
        module,
        function,
        point,
        instance: instance.index,
        is_fresh: instance.is_fresh,
        calls: pace.calls().collect(),
    }
}

impl<'a> Lease<'a> {
    pub fn new(native: &'a Native) -> Self {
        Self { native, held: Vec::new(), cpu_time: Duration::ZERO }
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        program: &Program,
        request: &Request,
        timeout: Duration,
        on_output: Output,
    ) -> Result<T, Failure> {
        let script = self.native.script(program);
        let held = self
            .held
            .iter()
            .position(|held| held.greeting == script.greeting)
            .map(|position| self.held.remove(position));
        let mut interpreter = match held.or_else(|| self.native.take_idle(&script.greeting)) {
            Some(interpreter) => interpreter,
            None => self.native.spawn(&script.greeting).or_fault(Fault::System)?,
        };
        let cpu_time_before = interpreter.cpu_time;
        let mut answer = interpreter.request(request, timeout, on_output);
        self.cpu_time += interpreter.cpu_time.saturating_sub(cpu_time_before);
        self.held.extend(interpreter.is_sound.then_some(interpreter));
        if let Err(failure) = &mut answer {
            self.native.secrets.mask_failure(failure);
        }
        answer
    }

    fn score_seed(&mut self, call: Call, seed: u32, clock: ClockSetting, on_output: Output) -> Result<Rows, Failure> {
        if clock == ClockSetting::Work {
            return Err(Failure::new(
                Fault::BadDeclaration,
                "`clock = \"work\"` needs the sandbox, which counts the work",
            ));
        }
        let script = self.native.script(call.program);
        let figures: Result<Figures, _> =
            self.ask(call.program, &score_request(&script.module, call, seed), call.timeout, on_output);
        Returned::from(figures.map_err(|failure| failure.at(seed))?).into_rows(seed)
    }

    fn profile(&mut self, call: Call, request: &Request) -> Result<Vec<u8>, Failure> {
        let request = Request::Profile { request, seconds: PROFILING_TIME.as_secs_f64() };
        let stacks: Vec<(Vec<String>, usize)> =
            self.ask(call.program, &request, call.timeout.saturating_add(PROFILING_TIME), None)?;
        let mut profile = StackProfile::new(SAMPLING_INTERVAL);
        stacks.iter().for_each(|(names, samples)| profile.add(names, *samples));
        profile.finish().or_fault(Fault::System)
    }
}

impl Worker for Lease<'_> {
    fn declare(&mut self, program: &Program, timeout: Duration) -> Result<Vec<Declaration>, Failure> {
        let script = self.native.script(program);
        let declared: Vec<DeclaredFunction> =
            self.ask(program, &Request::Declare { module: &script.module }, timeout, None)?;
        let mut declarations: Vec<Declaration> = declared.into_iter().map(Into::into).collect();
        declarations.iter_mut().for_each(|declaration| self.native.secrets.mask_declaration(declaration));
        Ok(declarations)
    }

    fn score(&mut self, call: Call, seeds: &[u32], clock: ClockSetting) -> Scoring {
        let mut results = SeedResults::default();
        let scored = seeds
            .iter()
            .try_for_each(|&seed| self.score_seed(call, seed, clock, None).map(|rows| results.add_rows(rows)));
        results.failures.extend(scored.err());
        self.native.secrets.mask_results(&mut results);
        Scoring { results, cpu_time: std::mem::take(&mut self.cpu_time), ..Scoring::default() }
    }

    fn count(&mut self, _: Call, _: Counting) -> Result<Counts, Failure> {
        Err(Failure::new(Fault::NotRun, "only the sandbox counts fuel and memory"))
    }

    fn time(&mut self, call: Call, instance: KeptInstance, pace: Pace) -> Result<Batch, Failure> {
        let (script, started) = (self.native.script(call.program), Instant::now());
        let seconds =
            self.ask(call.program, &time_request(&script.module, call, instance, pace), call.timeout, None)?;
        Ok(Batch {
            measured: Duration::from_secs_f64(seconds),
            total: started.elapsed(),
            reference_loop: reference_loop(),
        })
    }

    fn replay(&mut self, call: Call, how: Replaying, on_output: &mut dyn FnMut(&[u8])) -> Replayed {
        let module = &self.native.script(call.program).module;
        let once = |is_fresh| {
            time_request(
                module,
                call,
                KeptInstance { index: 0, is_fresh },
                Pace { iterations: 1, iterations_a_call: 1 },
            )
        };
        let (ran, again) = match how.seed {
            Some(seed) => (
                self.score_seed(call, seed, how.clock, Some(on_output)).map(Into::into),
                score_request(module, call, seed),
            ),
            None => (
                self.ask::<f64>(call.program, &once(true), call.timeout, Some(on_output))
                    .map(|_| SeedResults::default()),
                once(false),
            ),
        };
        let mut replayed = Replayed { results: ran.unwrap_or_else(SeedResults::failed), profile: None };
        if how.profiles && replayed.results.failures.is_empty() {
            replayed.profile =
                self.profile(call, &again).map_err(|failure| replayed.results.failures.push(failure)).ok();
        }
        self.native.secrets.mask_results(&mut replayed.results);
        replayed
    }
}
