//! Carries out one request.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use cpu_time::{ProcessTime, ThreadTime};
use pybench_core::model::{Counts, Entry, Failure, Fault, OrFault, SeedResults};
use wasmtime::component::InstancePre;
use wasmtime::{AsContextMut, Result};

use super::batches::Batches;
use super::counting::count;
use super::exports::{self, Target};
use super::failure::explain;
use super::instance::{Host, Instance, Surroundings};
use super::linker::Loader;
use super::meter;
use super::profiler::Profiler;
use super::watchdog::{self, PROFILE_TICK, Watch};
use crate::backend::wasm::clock_check;
use crate::backend::wasm::engine::Variant;
use crate::backend::wasm::protocol::{CallNode, Clock, Followed, Image, Reply, Request, SeedRun, SetUpReport, Task};
use crate::backend::{Batch, Counting, Pace, Probe, Replayed, Replaying, Scoring};
use crate::config::Grants;
use crate::platform::invalid_operations;

/// A profiled batch spans this many samples, so that few of them fall between batches.
const TICKS_A_BATCH: u32 = 10;
/// Reached only by a benchmark that does nothing.
const MOST_PROFILED_ITERATIONS: usize = 1 << 24;
/// About what it costs to fork and end a worker. A set-up that is quicker is better done for each seed.
const FORK_TIME: Duration = Duration::from_millis(2);
/// The first set-up in a process is slowed by page faults, though not beyond this.
const COLD_FORK_TIME: Duration = Duration::from_millis(20);

/// What lasts from one request to the next.
pub struct Server {
    grants: Grants,
    loader: Loader,
    /// The instances that are being timed.
    kept: [Option<Batches>; 2],
    /// In a template and its copies, the instance that has been set up. It is never dropped.
    prepared: Option<Instance>,
}

impl Server {
    pub fn new(grants: Grants) -> Self {
        let mut loader = Loader::default();
        // The usual request then finds its linker ready.
        loader.linker(Variant::Inlined, true);
        Self { grants, loader, kept: [None, None], prepared: None }
    }

    pub fn handle(&mut self, request: Request) -> Result<Reply, Failure> {
        let minds_nans = request.task.gives_scores() && !request.code.variant.has_canonical_nans();
        // A template's copy answers for the set-up too.
        if self.prepared.is_none() {
            invalid_operations::clear_flag();
        }
        let reply = self.carry_out(request);
        if minds_nans && invalid_operations::is_flag_raised() { Ok(Reply::MadeNan) } else { reply }
    }

    fn carry_out(&mut self, Request { code, timeout, task, traces }: Request) -> Result<Reply, Failure> {
        let cannot_link = |error| Failure::new(Fault::BuildFailed, format!("cannot link it: {error:#}"));
        let component = self.loader.load(&code).map_err(cannot_link)?;
        let bundle = code.bundle.map(|path| self.loader.manifest(&path)).transpose().or_fault(Fault::System)?;
        let surroundings = Surroundings {
            grants: &self.grants,
            bundle: bundle.as_ref(),
            project: &code.project,
            departures: code.departures.as_deref(),
            seed: 0,
            clock: Clock::Usual,
            traces,
            live_output: matches!(task, Task::Replay { .. }),
        };
        let (profiler, probes, set_up_clock) = Default::default();
        let prepared = &mut self.prepared;
        let mut execution = Execution { component, surroundings, timeout, profiler, probes, prepared, set_up_clock };
        if !matches!(task, Task::Time { .. }) {
            self.kept = [None, None];
        }
        match task {
            Task::Declare => execution.watched(None, Execution::declare),
            Task::Score { entry, seeds, clock, ignored } => {
                let results = execution.score_each(&execution.target(&entry)?, &seeds, clock, &ignored);
                Ok(Reply::Scored(Scoring { results, probes: execution.probes, ..Scoring::default() }))
            }
            Task::SetUp { input_of, clock, image } => {
                execution.surroundings.clock = clock;
                let target = input_of.as_ref().map(|entry| execution.target(entry)).transpose()?;
                execution.watched(None, |execution| execution.set_up(target.as_ref(), &image)).map(Reply::SetUp)
            }
            Task::Seed { entry, seed, clock, set_up_clock } => {
                (execution.surroundings.clock, execution.set_up_clock) = (clock, Some(set_up_clock));
                let run = execution.run_seed(&execution.target(&entry)?, seed)?;
                Ok(Reply::Seeded((run, execution.probes)))
            }
            Task::Count { entry, counting, image } => {
                let target = execution.target(&entry)?;
                execution.watched(None, |execution| execution.count(&target, counting, &image)).map(Reply::Counted)
            }
            Task::FollowCalls { entry, work, image } => {
                let target = execution.target(&entry)?;
                execution
                    .watched(None, |execution| execution.follow_calls(&target, work, &image))
                    .map(Reply::FollowedCalls)
            }
            Task::Time { entry, instance, pace, image } => {
                let (target, kept) = (execution.target(&entry)?, &mut self.kept[instance.index]);
                if instance.is_fresh {
                    *kept = None;
                }
                execution.watched(None, |execution| execution.time_kept(kept, &target, pace, &image)).map(Reply::Timed)
            }
            Task::Replay { entry, how, shares_set_up } => {
                execution.surroundings.clock = how.clock.into();
                execution.set_up_clock = shares_set_up.then_some(how.clock.into());
                execution.replay(&execution.target(&entry)?, how).map(Reply::Replayed)
            }
            Task::CompileSource { path, source } => {
                execution.watched(None, |execution| execution.compile_source(&path, &source))
            }
        }
    }
}

/// One request being carried out.
struct Execution<'a> {
    component: Rc<InstancePre<Host>>,
    surroundings: Surroundings<'a>,
    timeout: Duration,
    profiler: Option<Box<Profiler>>,
    probes: BTreeSet<Probe>,
    prepared: &'a mut Option<Instance>,
    /// Where seeds share their set-up, the clock on which that runs.
    set_up_clock: Option<Clock>,
}

impl Execution<'_> {
    fn target<'e>(&self, entry: &'e Entry) -> Result<Target<'e>, Failure> {
        Target::find(self.component.component(), entry).map_err(explain)
    }

    fn instantiate(&self) -> Result<Instance> {
        self.surroundings.instantiate(&self.component)
    }

    /// Runs `work` under the timeout.
    fn watched<T>(&mut self, seed: Option<u32>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T, Failure> {
        let engine = self.component.engine();
        let interruptible = engine.get_epoch_interruption().then(|| engine.clone());
        let _guard =
            watchdog::start(Watch { timeout: self.timeout, seed, interruptible, profiling: self.profiler.is_some() });
        work(self).map_err(|error| Failure { seed, ..explain(error) })
    }

    /// Runs `work` on the prepared instance or else a fresh one, which borrows the profiler if there is one.
    fn on_instance<T>(&mut self, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        let mut fresh = if self.prepared.is_none() { Some(self.instantiate()?) } else { None };
        let instance = fresh.as_mut().or(self.prepared.as_mut()).expect("there is one or the other");
        instance.store.data_mut().profiler = self.profiler.take();
        let result = instance.start_sampling().and_then(|()| work(instance));
        self.profiler = instance.store.data_mut().profiler.take();
        self.probes.extend(std::mem::take(&mut instance.store.data_mut().tree.probes));
        result
    }

    fn declare(&mut self) -> Result<Reply> {
        let component = self.component.clone();
        let declarations =
            exports::declare(&component, |function| self.on_instance(|instance| instance.declare(function)))?;
        Ok(Reply::Declared((declarations, std::mem::take(&mut self.probes))))
    }

    fn set_up(&mut self, target: Option<&Target>, image: &Image) -> Result<SetUpReport> {
        let instance = self.prepared.take().map_or_else(|| self.instantiate(), Ok)?;
        let (instance, started) = (self.prepared.insert(instance), ThreadTime::now());
        let progress = instance.set_up(target, image, &self.surroundings)?;
        let host = instance.store.data();
        let has_data = target.is_some() || !matches!(image, Image::Neither) || host.tree.has_read_granted();
        let (clock_reads, memory_bytes) = (host.clock.reading.reads, host.budget.memory_bytes);
        let is_template = has_data || started.elapsed() > COLD_FORK_TIME || self.time_set_up()? > FORK_TIME;
        self.prepared.take_if(|_| !is_template);
        Ok(SetUpReport { draw: progress.draw, clock_reads, memory_bytes, is_template, image: progress.image })
    }

    /// The best of two, of which the first warms the memory that the second gets.
    fn time_set_up(&self) -> Result<Duration> {
        let once = || {
            let started = ThreadTime::now();
            self.instantiate()?.set_up(None, &Image::Neither, &self.surroundings).map(|_| started.elapsed())
        };
        Ok(once()?.min(once()?))
    }

    fn compile_source(&mut self, path: &str, source: &[u8]) -> Result<Reply> {
        self.instantiate()?.compile_source(self.component.component(), path, source).map(Reply::CompiledSource)
    }

    fn score_each(&mut self, target: &Target, seeds: &[u32], clock: Clock, ignored: &[String]) -> SeedResults {
        SeedResults::until_failure(seeds, |seed| {
            clock_check::checked(seed, clock, ignored, |clock| {
                self.surroundings.clock = clock;
                self.run_seed(target, seed)
            })
        })
    }

    fn run_seed(&mut self, target: &Target, seed: u32) -> Result<SeedRun, Failure> {
        let (own, set_up_clock) = (Surroundings { seed, ..self.surroundings }, self.set_up_clock);
        // A shared set-up is that of seed 0, down to the key of a hash table.
        self.surroundings.seed = if set_up_clock.is_some() { 0 } else { seed };
        let run = |instance: &mut Instance| {
            if let Some(clock) = set_up_clock {
                instance.set_up(Some(target), &Image::Neither, &Surroundings { seed: 0, clock, ..own })?;
                instance.reseed(&own);
                instance.store.data_mut().clock.set_pace(own.clock);
            }
            Ok((instance.score(target, seed)?, instance.store.data().clock.reading.reads))
        };
        let (returned, clock_reads) = self.watched(Some(seed), |execution| execution.on_instance(run))?;
        let rows = returned.into_rows(seed).map_err(|failure| Failure { output: super::output::tail(), ..failure })?;
        Ok(SeedRun { rows, clock_reads })
    }

    fn instantiate_to_time(&self, image: &Image) -> Result<Instance> {
        let mut instance = self.instantiate()?;
        instance.begin(image, &self.surroundings).map(|_| instance)
    }

    fn count(&self, target: &Target, counting: Counting, image: &Image) -> Result<(Counts, BTreeSet<Probe>)> {
        let mut batches = Batches::new(self.instantiate_to_time(image)?, target)?;
        let counts = count(&mut batches, target, counting)?.0;
        batches.finish()?;
        Ok((counts, std::mem::take(&mut batches.store().data_mut().tree.probes)))
    }

    fn follow_calls(&mut self, target: &Target, work: Followed, image: &Image) -> Result<Vec<CallNode>> {
        if let Followed::Seed(seed, clock) = work {
            (self.surroundings.seed, self.surroundings.clock) = (seed, clock);
        }
        let mut instance = self.instantiate_to_time(image)?;
        instance.follow_calls(self.surroundings.bundle.is_some_and(|bundle| bundle.is_for_interpreter()))?;
        match work {
            Followed::Timed(counting) => {
                let mut batches = Batches::new(instance, target)?;
                let fuel = count(&mut batches, target, counting)?.1;
                Ok(batches.store().data_mut().call_watch().tree(fuel))
            }
            Followed::Seed(seed, _) => {
                instance.set_up(None, &Image::Neither, &self.surroundings)?;
                let reading = meter::reading(&instance.store.as_context_mut());
                instance.store.data_mut().call_watch().start(reading);
                instance.score(target, seed)?;
                let calls = instance.store.data_mut().call_watch();
                let fuel = calls.take_fuel();
                Ok(calls.tree(fuel))
            }
        }
    }

    /// An instance that failed is not kept.
    fn time_kept(&self, kept: &mut Option<Batches>, target: &Target, pace: Pace, image: &Image) -> Result<Batch> {
        let mut batches = kept.take().map_or_else(|| Batches::new(self.instantiate_to_time(image)?, target), Ok)?;
        let batch = time(&mut batches, target, pace)?;
        *kept = Some(batches);
        Ok(batch)
    }

    fn replay(&mut self, target: &Target, Replaying { seed, profiles, .. }: Replaying) -> Result<Replayed, Failure> {
        if profiles {
            let profiler = Profiler::new(self.component.component(), seed.is_none(), self.timeout);
            self.profiler = Some(Box::new(profiler.or_fault(Fault::System)?));
        }
        let results = match seed {
            Some(seed) => self.replay_seed(target, seed),
            None => {
                let repeated = self.watched(None, |execution| execution.replay_timed(target));
                repeated.err().map(SeedResults::failed).unwrap_or_default()
            }
        };
        let profile = self.profiler.take().map(|profiler| profiler.finish()).transpose().or_fault(Fault::System)?;
        Ok(Replayed { results, profile })
    }

    fn replay_timed(&mut self, target: &Target) -> Result<()> {
        let mut instance = self.instantiate()?;
        instance.store.data_mut().profiler = self.profiler.take();
        instance.start_sampling()?;
        let mut batches = Batches::new(instance, target)?;
        let result = repeat(&mut batches, target).and_then(|()| batches.finish());
        self.profiler = batches.store().data_mut().profiler.take();
        result
    }

    /// Runs a seed once aloud, and then quietly for as long as the profiler wants samples.
    fn replay_seed(&mut self, target: &Target, seed: u32) -> SeedResults {
        let results = self.run_seed(target, seed).map_or_else(SeedResults::failed, |run| run.rows.into());
        self.surroundings.live_output = false;
        while results.failures.is_empty() && self.profiler.as_deref().is_some_and(Profiler::wants_more) {
            _ = self.run_seed(target, seed);
        }
        results
    }
}

/// Runs a timed benchmark once, and then for as long as the profiler wants samples.
fn repeat(batches: &mut Batches, target: &Target) -> Result<()> {
    let mut iterations = 1;
    loop {
        let batch = time(batches, target, Pace { iterations, iterations_a_call: iterations })?;
        if batch.total < TICKS_A_BATCH * PROFILE_TICK && iterations < MOST_PROFILED_ITERATIONS {
            iterations *= 2;
        }
        if !batches.store().data().profiler.as_deref().is_some_and(Profiler::wants_more) {
            return Ok(());
        }
    }
}

fn time(batches: &mut Batches, target: &Target, pace: Pace) -> Result<Batch> {
    let (started, mut measured) = (ProcessTime::now(), Duration::ZERO);
    for iterations in pace.calls() {
        measured += batches.run(target, iterations as u32)?.time;
    }
    Ok(Batch { measured, total: started.elapsed(), reference_loop: batches.reference_loop() })
}
