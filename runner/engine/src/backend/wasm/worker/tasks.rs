//! Carries out one request.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use cpu_time::ThreadTime;
use pybench_core::model::{Entry, Failure, Fault, OrFault, Rows, SeedResults, depends_on_clock};
use wasmtime::Result;
use wasmtime::component::InstancePre;

use super::clock::Clock;
use super::exports::{self, Target};
use super::failure::explain;
use super::instance::{Host, Instance, Surroundings};
use super::linker::Loader;
use super::profiler::Profiler;
use super::watchdog::{self, PROFILE_TICK, Watch};
use crate::backend::wasm::engine::Variant;
use crate::backend::wasm::protocol::{Reply, Request, Task, Usage};
use crate::backend::{Batch, Pace, Probe, Replayed, Replaying, Scoring, reference_loop};
use crate::config::Grants;

/// Fixed, so that fuel never depends on the clock.
const FUEL_ITERATIONS: u64 = 4;
/// A profiled batch spans this many samples, so that few of them fall between batches.
const TICKS_A_BATCH: u32 = 10;
/// Reached only by a benchmark that does nothing.
const MOST_PROFILED_ITERATIONS: usize = 1 << 24;

/// What lasts from one request to the next.
pub struct Server {
    grants: Grants,
    loader: Loader,
    /// The instances that are being timed.
    kept: [Option<Instance>; 2],
}

impl Server {
    pub fn new(grants: Grants) -> Self {
        let mut loader = Loader::default();
        // The usual request then finds its linker ready.
        loader.linker(Variant::Inlined, true);
        Self { grants, loader, kept: [None, None] }
    }

    pub fn handle(&mut self, Request { code, timeout, task, traces }: Request) -> Result<Reply, Failure> {
        let cannot_link = |error| Failure::new(Fault::BuildFailed, format!("cannot link it: {error:#}"));
        let component = self.loader.load(&code).map_err(cannot_link)?;
        let surroundings = Surroundings {
            grants: &self.grants,
            bundle: code.bundle.as_ref().map(Path::new),
            project: &code.project,
            seed: 0,
            clock: Clock::Usual,
            traces,
            live_output: matches!(task, Task::Replay { .. }),
        };
        let mut execution = Execution { component, surroundings, timeout, profiler: None, probes: BTreeSet::new() };
        if !matches!(task, Task::Time { .. }) {
            self.kept = [None, None];
        }
        match task {
            Task::Declare => execution.watched(None, Execution::declare),
            Task::Score { entry, seeds, clock } => {
                execution.surroundings.clock = clock.into();
                let results = execution.score_each(&execution.target(&entry)?, &seeds);
                Ok(Reply::Scored(Scoring { results, probes: execution.probes, ..Scoring::default() }))
            }
            Task::Count { entry } => {
                let target = execution.target(&entry)?;
                execution.watched(None, |execution| execution.count(&target)).map(Reply::Counted)
            }
            Task::Time { entry, instance, pace } => {
                let (target, kept) = (execution.target(&entry)?, &mut self.kept[instance.index]);
                if instance.is_fresh {
                    *kept = None;
                }
                execution.watched(None, |execution| execution.time_kept(kept, &target, pace)).map(Reply::Timed)
            }
            Task::Replay { entry, how } => {
                execution.surroundings.clock = how.clock.into();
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
}

/// What one seed's instance gave.
struct SeedRun {
    rows: Rows,
    clock_reads: u64,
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

    /// Runs `work` on a fresh instance, which borrows the profiler if there is one.
    fn on_instance<T>(&mut self, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        let mut instance = self.instantiate()?;
        instance.store.data_mut().profiler = self.profiler.take();
        let result = instance.start_sampling().and_then(|()| work(&mut instance));
        self.profiler = instance.store.data_mut().profiler.take();
        self.probes.extend(std::mem::take(&mut instance.store.data_mut().tree.probes));
        result
    }

    fn declare(&mut self) -> Result<Reply> {
        exports::declare(&self.component, || self.instantiate()).map(Reply::Declared)
    }

    fn compile_source(&mut self, path: &str, source: &[u8]) -> Result<Reply> {
        self.instantiate()?.compile_source(self.component.component(), path, source).map(Reply::CompiledSource)
    }

    fn score_each(&mut self, target: &Target, seeds: &[u32]) -> SeedResults {
        let mut results = SeedResults::default();
        for &seed in seeds {
            match self.score(target, seed) {
                Ok(rows) => results.add_rows(rows),
                Err(failure) => return SeedResults { failures: vec![failure], ..results },
            }
        }
        results
    }

    /// A seed that has read the usual clock runs again on a fast one, and must give the same result.
    fn score(&mut self, target: &Target, seed: u32) -> Result<Rows, Failure> {
        let SeedRun { rows, clock_reads } = self.run_seed(target, seed)?;
        if clock_reads == 0 || self.surroundings.clock == Clock::Work {
            return Ok(rows);
        }
        self.surroundings.clock = Clock::Fast { reads: clock_reads };
        let rerun = self.run_seed(target, seed);
        self.surroundings.clock = Clock::Usual;
        let rerun = match rerun {
            Ok(rerun) => rerun.rows,
            Err(failure) if failure.fault == Fault::TimedOut => return Err(failure),
            Err(failure) => {
                let output = format!("on a faster clock, {}\n{}", failure.cause, failure.output);
                return Err(Failure { output, ..depends_on_clock(None).at(seed) });
            }
        };
        match rows.values.iter().zip(&rerun.values).position(|(usual, fast)| usual != fast) {
            _ if rows.slots != rerun.slots => Err(depends_on_clock(None).at(seed)),
            Some(position) => Err(depends_on_clock(Some(&rows.slots[position])).at(seed)),
            None => Ok(rows),
        }
    }

    fn run_seed(&mut self, target: &Target, seed: u32) -> Result<SeedRun, Failure> {
        self.surroundings.seed = seed;
        let run = |instance: &mut Instance| Ok((instance.score(target, seed)?, instance.store.data().clock.reads));
        let (returned, clock_reads) = self.watched(Some(seed), |execution| execution.on_instance(run))?;
        let rows = returned.into_rows(seed).map_err(|failure| Failure { output: super::output::tail(), ..failure })?;
        Ok(SeedRun { rows, clock_reads })
    }

    fn count(&self, target: &Target) -> Result<Usage> {
        let mut instance = self.instantiate()?;
        // The first call pays for lazy initialisation, and an empty one shows the SDK's own cost.
        instance.run(target, 1)?;
        let overhead = instance.run(target, 0)?.fuel;
        let mut fuel = 0;
        for _ in 0..FUEL_ITERATIONS {
            fuel += instance.run(target, 1)?.fuel;
        }
        let peak_memory = instance.store.data().budget.memory_bytes;
        Ok(Usage { fuel: (fuel / FUEL_ITERATIONS).saturating_sub(overhead), peak_memory })
    }

    /// An instance that failed is not kept.
    fn time_kept(&self, kept: &mut Option<Instance>, target: &Target, pace: Pace) -> Result<Batch> {
        let mut instance = kept.take().map_or_else(|| self.instantiate(), Ok)?;
        let batch = time(&mut instance, target, pace)?;
        *kept = Some(instance);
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
                let repeated =
                    self.watched(None, |execution| execution.on_instance(|instance| repeat(instance, target)));
                repeated.err().map(SeedResults::failed).unwrap_or_default()
            }
        };
        let profile = self.profiler.take().map(|profiler| profiler.finish()).transpose().or_fault(Fault::System)?;
        Ok(Replayed { results, profile })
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
fn repeat(instance: &mut Instance, target: &Target) -> Result<()> {
    let mut iterations = 1;
    loop {
        let batch = time(instance, target, Pace { iterations, iterations_a_call: iterations })?;
        if batch.total < TICKS_A_BATCH * PROFILE_TICK && iterations < MOST_PROFILED_ITERATIONS {
            iterations *= 2;
        }
        if !instance.store.data().profiler.as_deref().is_some_and(Profiler::wants_more) {
            return Ok(());
        }
    }
}

fn time(instance: &mut Instance, target: &Target, pace: Pace) -> Result<Batch> {
    let (started, mut measured) = (ThreadTime::now(), Duration::ZERO);
    for iterations in pace.calls() {
        measured += instance.run(target, iterations as u32)?.time;
    }
    Ok(Batch { measured, total: started.elapsed(), reference_loop: reference_loop() })
}
