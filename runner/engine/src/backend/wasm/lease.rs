//! What can be asked of a worker process.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use pybench_core::model::{Counts, Declaration, Failure, Fault, OrFault, SeedResults, Stacks};
use pybench_core::settings::ClockSetting;

use super::engine::Variant;
use super::process::WorkerProcess;
use super::protocol::{Clock, CompiledSource, Followed, Image, Loadable, Reply, Request, SeedRun, Task};
use super::set_up::{Held, SetUp};
use super::{Code, Sandbox, call_names, clock_check, instrument};
use crate::backend::stacks::profile_of_fuel;
use crate::backend::{Batch, Call, Counting, KeptInstance, Pace, Probe, Program, Replayed, Replaying, Scoring, Worker};

/// How long a timed-out call runs again, in interruptible code, to find out where it was.
const BACKTRACE_RERUN: Duration = Duration::from_secs(1);
/// What `pybench_modules.py` says of a missing module.
const NOT_FOUND: &str = "pybench did not find it.";
/// An interpreter has its imports to get past.
const INTERPRETER_RERUN: Duration = Duration::from_secs(5);

/// One of the sandbox's worker processes for a while, replaced when a guest takes it down.
pub struct Lease<'a> {
    pub sandbox: &'a Sandbox,
    process: Option<WorkerProcess>,
    /// The next seeds probably need it too.
    last_set_up: Option<Held>,
    /// Its process is started for it, and ends with it.
    is_fresh: bool,
    /// A worker has said so, in place of its answer.
    pub has_made_nan: bool,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.sandbox.idle.lock().unwrap().extend(self.process.take_if(|_| !self.is_fresh));
    }
}

macro_rules! expect_reply {
    ($reply:expr, $variant:ident) => {
        match $reply {
            Reply::$variant(value) => Ok(value),
            Reply::Failed(failure) | Reply::Killed(failure) => Err(failure),
            _ => Err(Failure::new(Fault::WorkerLost, "a worker process gave the wrong kind of reply")),
        }
    };
}

impl<'a> Lease<'a> {
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, process: None, last_set_up: None, is_fresh: false, has_made_nan: false }
    }

    pub fn fresh(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, process: None, last_set_up: None, is_fresh: true, has_made_nan: false }
    }

    fn loadable(&self, program: &Program, variant: Option<Variant>) -> Result<Loadable, Failure> {
        let guest = self.sandbox.guest(program.hash);
        let variant = variant.unwrap_or_else(|| Variant::fastest(&guest));
        let artifact = self.sandbox.compile(&guest.code, variant).or_fault(Fault::BuildFailed)?;
        let bundle = self.sandbox.unpack(&guest).or_fault(Fault::System)?.map(Into::into);
        Ok(Loadable {
            artifact,
            variant,
            bundle,
            project: program.project.to_path_buf(),
            departures: guest.departures.clone(),
        })
    }

    pub fn request(&self, program: &Program, timeout: Duration, task: Task) -> Result<Request, Failure> {
        let following = || Variant::following_calls(&self.sandbox.guest(program.hash));
        let variant = matches!(task, Task::FollowCalls { .. }).then(following).or(task.variant());
        Ok(Request { code: self.loadable(program, variant)?, timeout, task, traces: false })
    }

    /// A copy of the template, or else an ordinary worker.
    pub fn process_from(&mut self, template: Option<&Mutex<WorkerProcess>>) -> Result<WorkerProcess, Failure> {
        let process = match template {
            Some(template) => template.lock().unwrap().fork(),
            None => (self.process.take().or_else(|| self.sandbox.idle.lock().unwrap().pop_if(|_| !self.is_fresh)))
                .map_or_else(|| self.sandbox.spawn(), Ok),
        };
        process.map_err(super::process::cannot_start)
    }

    pub fn keep(&mut self, process: WorkerProcess) {
        self.process = Some(process);
    }

    pub fn exchange(
        &self,
        process: &mut WorkerProcess,
        request: &Request,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Reply, Failure> {
        let (mut reply, secrets) = (process.request(request, on_output)?, &self.sandbox.secrets);
        match &mut reply {
            Reply::Failed(failure) | Reply::Killed(failure) => secrets.mask_failure(failure),
            Reply::Scored(Scoring { results, .. }) | Reply::Replayed(Replayed { results, .. }) => {
                secrets.mask_results(results)
            }
            Reply::Declared((declarations, _)) => {
                declarations.iter_mut().for_each(|declaration| secrets.mask_declaration(declaration))
            }
            _ => {}
        }
        Ok(reply)
    }

    /// A copy of a template serves one request.
    fn send(
        &mut self,
        set_up: Option<&Held>,
        request: &Request,
        on_output: &mut dyn FnMut(&[u8]),
    ) -> Result<Reply, Failure> {
        let template = set_up.and_then(Held::template);
        let mut process = self.process_from(template)?;
        let reply = self.exchange(&mut process, request, on_output)?;
        self.has_made_nan |= matches!(reply, Reply::MadeNan);
        if template.is_none() && !matches!(reply, Reply::Killed(_)) {
            self.keep(process);
        }
        Ok(reply)
    }

    fn ask(
        &mut self,
        set_up: Option<&Held>,
        program: &Program,
        timeout: Duration,
        task: Task,
    ) -> Result<Reply, Failure> {
        let request = self.request(program, timeout, task)?;
        self.send(set_up, &request, &mut |_| ())
    }

    pub fn compile_source(
        &mut self,
        interpreter: &Code,
        path: &str,
        source: &[u8],
        timeout: Duration,
    ) -> Result<CompiledSource, Failure> {
        let artifact = self.sandbox.compile(interpreter, Variant::Plain).or_fault(Fault::BuildFailed)?;
        let code =
            Loadable { artifact, variant: Variant::Plain, bundle: None, project: Default::default(), departures: None };
        let task = Task::CompileSource { path: path.to_owned(), source: source.to_vec() };
        expect_reply!(self.send(None, &Request { code, timeout, task, traces: false }, &mut |_| ())?, CompiledSource)
    }

    /// A process that has restored an image serves no other lease, since its pool cannot reuse that memory.
    fn starting_image(&mut self, call: Call) -> Image {
        let image = Lease::new(self.sandbox).image_to_time(call.program, call.timeout);
        self.is_fresh |= matches!(image, Image::Restore(_));
        image
    }

    fn score_seeds(&mut self, call: Call, seeds: &[u32], clock: Clock) -> Scoring {
        self.last_set_up = self.set_up(call.program, Some(call.entry), clock, call.timeout);
        let set_up = self.last_set_up.clone();
        let mut scoring = match set_up.as_ref().map(|held| (held, held.get())) {
            Some((held, Ok(SetUp::Shared(_)))) => self.score_after_set_up(call, seeds, clock, held),
            Some((_, Err(failure))) => {
                Scoring { results: SeedResults::failed(failure.at(seeds[0])), ..Scoring::default() }
            }
            Some((_, Ok(SetUp::Repeated(Some(why))))) => {
                self.sandbox.note_repeated(call.entry, why);
                self.score_from_nothing(call, seeds, clock)
            }
            _ => self.score_from_nothing(call, seeds, clock),
        };
        if let Some(failure) = scoring.results.failures.first_mut() {
            let task = Task::Score {
                entry: call.entry.clone(),
                seeds: Vec::from_iter(failure.seed),
                clock,
                ignored: call.ignored.into(),
            };
            self.explain(failure, call.program, call.timeout, task);
        }
        scoring
    }

    /// Each seed in a fresh instance.
    fn score_from_nothing(&mut self, call: Call, seeds: &[u32], clock: Clock) -> Scoring {
        let task =
            Task::Score { entry: call.entry.clone(), seeds: seeds.to_vec(), clock, ignored: call.ignored.into() };
        let mut failure =
            match self.ask(None, call.program, call.timeout, task).and_then(|reply| expect_reply!(reply, Scored)) {
                Ok(scoring) => return scoring,
                Err(failure) => failure,
            };
        let seed = *failure.seed.get_or_insert(seeds[0]);
        // The worker took the results of the seeds before this one with it.
        let before = &seeds[..seeds.iter().position(|&own| own == seed).unwrap_or(0)];
        let mut scoring =
            if before.is_empty() { Scoring::default() } else { self.score_from_nothing(call, before, clock) };
        scoring.results.failures.push(failure);
        scoring
    }

    fn score_after_set_up(&mut self, call: Call, seeds: &[u32], clock: Clock, set_up: &Held) -> Scoring {
        let mut probes = BTreeSet::new();
        let mut results = SeedResults::until_failure(seeds, |seed| {
            clock_check::checked(seed, clock, call.ignored, |clock| {
                let (run, looked_for) = self.run_seed(call, seed, clock, set_up).map_err(|failure| failure.at(seed))?;
                probes.extend(looked_for);
                Ok(run)
            })
        });
        self.sandbox.secrets.mask_results(&mut results);
        Scoring { results, probes, ..Scoring::default() }
    }

    fn run_seed(
        &mut self,
        call: Call,
        seed: u32,
        clock: Clock,
        usual: &Held,
    ) -> Result<(SeedRun, BTreeSet<Probe>), Failure> {
        let (set_up_clock, set_up) = match (clock, usual.shared()) {
            (Clock::Fast { .. }, Some(shared)) if shared.clock_reads > 0 => {
                let fast = Clock::Fast { reads: shared.clock_reads };
                (fast, self.set_up(call.program, Some(call.entry), fast, call.timeout))
            }
            _ => (clock, Some(usual.clone())),
        };
        set_up.as_ref().map(Held::get).transpose()?;
        let task = Task::Seed { entry: call.entry.clone(), seed, clock, set_up_clock };
        expect_reply!(self.ask(set_up.as_ref(), call.program, call.timeout, task)?, Seeded)
    }

    /// Says more of a failure of `task`: where modules were looked for, or where a timeout spends its time.
    fn explain(&mut self, failure: &mut Failure, program: &Program, timeout: Duration, task: Task) {
        let guest = self.sandbox.guest(program.hash);
        if let Some(searched) = &guest.searched {
            failure.output = failure.output.replace(NOT_FOUND, searched);
        }
        if failure.fault == Fault::TimedOut && (guest.is_interpreted() || matches!(task, Task::Score { .. })) {
            failure.backtrace = self.backtrace(program, timeout, task).unwrap_or_default();
        }
    }

    fn backtrace(&mut self, program: &Program, timeout: Duration, task: Task) -> Option<String> {
        let code = self.loadable(program, task.variant().or(Some(Variant::Metered))).ok()?;
        let timeout = timeout.min(if self.sandbox.guest(program.hash).is_interpreted() {
            INTERPRETER_RERUN
        } else {
            BACKTRACE_RERUN
        });
        let reply = self.send(None, &Request { code, timeout, task, traces: true }, &mut |_| ());
        match reply.and_then(|reply| expect_reply!(reply, Scored)) {
            Ok(mut scoring) => Some(scoring.results.failures.pop()?.backtrace),
            Err(failure) => Some(failure.backtrace),
        }
    }

    fn ask_for_counts(&mut self, call: Call, counting: Counting) -> Result<(Counts, BTreeSet<Probe>), Failure> {
        let task = |image| Task::Count { entry: call.entry.clone(), counting, image };
        let image = self.starting_image(call);
        let reply = self.ask(None, call.program, call.timeout, task(image));
        let (counts, probes) = reply.and_then(|reply| expect_reply!(reply, Counted)).map_err(|mut failure| {
            self.explain(&mut failure, call.program, call.timeout, task(Image::Neither));
            failure
        })?;
        let guest = self.sandbox.guest(call.program.hash);
        let make = guest.code.make();
        Ok((
            Counts { compiler: make.compiler.clone(), heap: counts.heap.filter(|_| make.has_allocator), ..counts },
            probes,
        ))
    }

    fn ask_for_calls(&mut self, call: Call, work: Followed) -> Result<Stacks, Failure> {
        let task = Task::FollowCalls { entry: call.entry.clone(), work, image: self.starting_image(call) };
        let nodes = expect_reply!(self.ask(None, call.program, call.timeout, task)?, FollowedCalls)?;
        call_names::stacks(&self.sandbox.guest(call.program.hash), nodes).or_fault(Fault::System)
    }

    /// Takes the same steps as a run.
    fn replay_aloud(&mut self, call: Call, how: Replaying, on_output: &mut dyn FnMut(&[u8])) -> Replayed {
        let set_up = how.seed.and_then(|_| self.set_up(call.program, Some(call.entry), how.clock.into(), call.timeout));
        let shares_set_up = set_up.is_some_and(|held| held.shared().is_some());
        let task = Task::Replay { entry: call.entry.clone(), how, shares_set_up };
        let replayed = self
            .request(call.program, call.timeout, task)
            .and_then(|request| expect_reply!(self.send(None, &request, on_output)?, Replayed));
        if self.has_made_nan {
            on_output(b"pybench: it made a NaN, so it starts again on code that gives each the same bits\n");
        }
        replayed.unwrap_or_else(|failure| Replayed { results: SeedResults::failed(failure), profile: None })
    }

    /// The JavaScript engine cannot be sampled, so its functions get samples in proportion to their fuel.
    fn replay_with_fuel_profile(&mut self, call: Call, how: Replaying, on_output: &mut dyn FnMut(&[u8])) -> Replayed {
        let mut replayed = self.replay(call, Replaying { profiles: false, ..how }, on_output);
        if replayed.results.failures.is_empty() {
            let timed = Followed::Timed(Counting { warmup: 1, calls: None });
            let stacks =
                self.ask_for_calls(call, how.seed.map_or(timed, |seed| Followed::Seed(seed, how.clock.into())));
            let profile = stacks.and_then(|stacks| profile_of_fuel(&stacks).or_fault(Fault::System));
            replayed.profile = profile.map_err(|failure| replayed.results.failures.push(failure)).ok();
        }
        replayed
    }

    fn ask_for_declarations(
        &mut self,
        program: &Program,
        timeout: Duration,
    ) -> Result<(Vec<Declaration>, BTreeSet<Probe>), Failure> {
        let set_up = self.set_up(program, None, Clock::Usual, timeout);
        set_up.as_ref().map(Held::get).transpose()?;
        expect_reply!(self.ask(set_up.as_ref(), program, timeout, Task::Declare)?, Declared)
    }
}

impl Worker for Lease<'_> {
    fn declare(&mut self, program: &Program, timeout: Duration) -> Result<Vec<Declaration>, Failure> {
        // Only an interpreter, which has to import a file, is slow to tell what it defines.
        let mut declared = match self.sandbox.guest(program.hash).is_interpreted() {
            true => {
                self.sandbox.remembered(program, ("declare", timeout), || self.ask_for_declarations(program, timeout))
            }
            false => self.ask_for_declarations(program, timeout).map(|(declarations, _)| declarations),
        };
        if let Err(failure) = &mut declared {
            self.explain(failure, program, timeout, Task::Declare);
        }
        declared
    }

    fn score(&mut self, call: Call, seeds: &[u32], clock: ClockSetting) -> Scoring {
        self.with_same_nans(call, |lease, call| lease.score_seeds(call, seeds, clock.into()))
    }

    fn count(&mut self, call: Call, counting: Counting) -> Result<Counts, Failure> {
        let question = ("count", call.entry, counting, call.timeout);
        self.sandbox.remembered(call.program, question, || self.ask_for_counts(call, counting))
    }

    fn follow_calls(&mut self, call: Call, counting: Counting) -> Result<Stacks, Failure> {
        let (sandbox, question) = (self.sandbox, ("calls", call.entry, counting, call.timeout));
        let ask = || self.ask_for_calls(call, Followed::Timed(counting)).map(|stacks| (stacks, BTreeSet::new()));
        sandbox.remembered(call.program, question, ask)
    }

    fn time(&mut self, call: Call, instance: KeptInstance, pace: Pace) -> Result<Batch, Failure> {
        let image = if instance.is_fresh { self.starting_image(call) } else { Image::Neither };
        let task = Task::Time { entry: call.entry.clone(), instance, pace, image };
        expect_reply!(self.ask(None, call.program, call.timeout, task)?, Timed)
    }

    fn replay(&mut self, call: Call, how: Replaying, on_output: &mut dyn FnMut(&[u8])) -> Replayed {
        let guest = self.sandbox.guest(call.program.hash);
        if how.profiles
            && guest.is_interpreted()
            && guest.code.contents.read().is_ok_and(|code| instrument::is_javascript(&code))
        {
            return self.replay_with_fuel_profile(call, how, on_output);
        }
        self.with_same_nans(call, |lease, call| lease.replay_aloud(call, how, on_output))
    }
}
