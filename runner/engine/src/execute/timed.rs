//! Measures time, fuel and memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use pybench_core::judge::timed::{COMPARE_ROUNDS, time_ratio};
use pybench_core::model::{Cost, Counts, Failure, TimeStats, Timing};
use pybench_core::plan::{Next, Patience, Retakes, TimedJob};
use pybench_core::settings::TimedSettings;
use pybench_core::stats::{mean_std, time_stats};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Executor, Runnable, Runnables};
use crate::backend::{Batch, Call, KeptInstance, Pace, Worker};
use crate::store::timestamp;

/// Long against the clock's own cost, and short enough that ten samples give a quick verdict.
const BATCH: Duration = Duration::from_millis(5);
/// Fresh inputs for one call may take this long to make, which bounds their memory too.
const INPUT_BUDGET: Duration = Duration::from_millis(20);
/// Reached only by a benchmark that does nothing.
const MOST_ITERATIONS_A_CALL: usize = 1 << 24;
/// A batch this near its length is not worth another try.
const CLOSE_ENOUGH: f64 = 1.25;
/// The first tries are too short to be trusted with a longer leap.
const MOST_GROWTH: f64 = 4.0;
/// Where an instance's memory happens to lie shifts its times, so two builds get many instances.
const INSTANCES_A_ROUND: usize = 4;

/// Takes the samples of one benchmark, on one of a worker's kept instances.
struct Sampler<'a> {
    call: Call<'a>,
    instance: usize,
    /// The time of one iteration, and of the reference loop beside it, in milliseconds.
    times: Vec<f64>,
    reference_loops: Vec<f64>,
    spent: Duration,
}

impl<'a> Sampler<'a> {
    fn new(call: Call<'a>, instance: usize) -> Self {
        Self { call, instance, times: Vec::new(), reference_loops: Vec::new(), spent: Duration::ZERO }
    }

    fn batch(&mut self, worker: &mut dyn Worker, is_fresh: bool, pace: Pace) -> Result<Batch, Failure> {
        let batch = worker.time(self.call, KeptInstance { index: self.instance, is_fresh }, pace)?;
        self.spent += batch.total + batch.reference_loop;
        Ok(batch)
    }

    /// Starts on a fresh instance.
    fn warm_up(&mut self, worker: &mut dyn Worker, settings: &TimedSettings) -> Result<(), Failure> {
        self.batch(worker, true, Pace { iterations: settings.warmup, iterations_a_call: 1 }).map(drop)
    }

    fn calibrate(&mut self, worker: &mut dyn Worker, settings: &TimedSettings) -> Result<Pace, Failure> {
        let most = settings.iterations.unwrap_or(usize::MAX).min(MOST_ITERATIONS_A_CALL);
        let (mut count, mut fixed_set_up) = (1, None);
        while count < most {
            let batch = self.batch(worker, false, Pace { iterations: count, iterations_a_call: count })?;
            let set_up = batch.total.saturating_sub(batch.measured);
            let making_inputs = set_up.saturating_sub(*fixed_set_up.get_or_insert(set_up));
            let room = BATCH.div_duration_f64(batch.measured).min(INPUT_BUDGET.div_duration_f64(making_inputs));
            if room < CLOSE_ENOUGH {
                break;
            }
            count = ((count as f64 * room.min(MOST_GROWTH)).ceil() as usize).min(most);
        }
        Ok(Pace { iterations: settings.iterations.unwrap_or(count), iterations_a_call: count })
    }

    fn sample(&mut self, worker: &mut dyn Worker, pace: Pace) -> Result<(), Failure> {
        let batch = self.batch(worker, false, pace)?;
        self.times.push(batch.measured.as_secs_f64() * 1e3 / pace.iterations as f64);
        self.reference_loops.push(batch.reference_loop.as_secs_f64() * 1e3);
        Ok(())
    }
}

fn count(runnable: &Runnable, settings: &TimedSettings) -> Result<Option<Counts>, Failure> {
    let backend = &runnable.program.backend;
    backend.capabilities().counts.then(|| backend.worker().count(runnable.call(settings.timeout))).transpose()
}

/// The timings of two builds.
pub struct InTurns {
    pub old: Timing,
    pub new: Timing,
}

impl Executor {
    pub(super) fn time(
        &self,
        jobs: &[TimedJob],
        runnables: &Runnables,
        goldens: &HashMap<String, Cost>,
    ) -> BTreeMap<String, Result<Timing, Failure>> {
        let counted =
            self.count_each(&jobs.iter().map(|job| (&runnables[&job.name], &job.settings)).collect::<Vec<_>>());
        let (mut timings, mut patience) = (BTreeMap::new(), Patience::default());
        for (job, counts) in jobs.iter().zip(counted) {
            let golden = goldens.get(&job.name).filter(|_| !job.replaces_golden);
            let retakes = Retakes::new(&job.settings, golden);
            let timing =
                counts.and_then(|counts| self.settle(job, &runnables[&job.name], counts, retakes, &mut patience));
            timings.insert(job.name.clone(), timing);
            self.observer.advance(1);
        }
        timings
    }

    fn count_each(&self, benchmarks: &[(&Runnable, &TimedSettings)]) -> Vec<Result<Option<Counts>, Failure>> {
        let (next, counted) = (AtomicUsize::new(0), vec![OnceLock::new(); benchmarks.len()]);
        let work = || {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for (position, (runnable, settings)) in
                turns.map_while(|position| Some((position, benchmarks.get(position)?)))
            {
                _ = counted[position].set(count(runnable, settings));
            }
        };
        std::thread::scope(|scope| (0..self.parallelism.min(benchmarks.len())).for_each(|_| _ = scope.spawn(work)));
        counted.into_iter().map(|counts| counts.into_inner().expect("each had its turn")).collect()
    }

    /// Measures until `retakes` is content.
    fn settle(
        &self,
        TimedJob { settings, .. }: &TimedJob,
        runnable: &Runnable,
        counts: Option<Counts>,
        mut retakes: Retakes,
        patience: &mut Patience,
    ) -> Result<Timing, Failure> {
        let worker = &mut *runnable.program.backend.worker();
        loop {
            let mut sampler = Sampler::new(runnable.call(settings.timeout), 0);
            sampler.warm_up(worker, settings)?;
            let pace = sampler.calibrate(worker, settings)?;
            (0..settings.samples).try_for_each(|_| sampler.sample(worker, pace))?;
            match retakes.add(self.timing(&sampler, runnable, counts.clone(), settings), sampler.spent, patience) {
                Next::Keep(timing) => return Ok(*timing),
                Next::RetakeAfter(pause) => (self.pause)(pause),
            }
        }
    }

    fn timing(
        &self,
        sampler: &Sampler,
        runnable: &Runnable,
        counts: Option<Counts>,
        settings: &TimedSettings,
    ) -> Timing {
        let time = time_stats(&sampler.times, settings, self.architecture_of(runnable), timestamp());
        let time = TimeStats { reference_loop: Some(mean_std(&sampler.reference_loops).0), ..time };
        Timing { cost: Cost { time: Some(time), counts }, samples: sampler.times.clone() }
    }

    /// Times two builds on one worker in shuffled turns, until their ratio is clear of its limit.
    pub fn time_in_turns(&self, job: &TimedJob, old: &Runnable, new: &Runnable) -> Result<InTurns, Failure> {
        let settings = &job.settings;
        self.observer.status(&format!("timing {}", job.name));
        let mut counted = self.count_each(&[(old, settings), (new, settings)]);
        let (new_counts, old_counts) = (counted.remove(1), counted.remove(0));
        let (old_counts, new_counts) = (old_counts.map_err(Failure::in_old)?, new_counts?);
        let worker = &mut *new.program.backend.worker();
        let mut turns = Turns {
            old: Sampler::new(old.call(settings.timeout), 0),
            new: Sampler::new(new.call(settings.timeout), 1),
            order: ChaCha8Rng::seed_from_u64(0),
            pace: None,
        };
        for round in 0..COMPARE_ROUNDS {
            // Each round doubles the samples so far.
            for _ in 0..INSTANCES_A_ROUND << round.saturating_sub(1) {
                turns.sample_fresh_instances(worker, settings)?;
            }
            let (_, verdict) = time_ratio(&turns.old.times, &turns.new.times, settings);
            if verdict.is_some() {
                break;
            }
        }
        Ok(InTurns {
            old: self.timing(&turns.old, old, old_counts, settings),
            new: self.timing(&turns.new, new, new_counts, settings),
        })
    }
}

struct Turns<'a> {
    old: Sampler<'a>,
    new: Sampler<'a>,
    order: ChaCha8Rng,
    pace: Option<Pace>,
}

impl Turns<'_> {
    fn sample_fresh_instances(&mut self, worker: &mut dyn Worker, settings: &TimedSettings) -> Result<(), Failure> {
        self.old.warm_up(worker, settings).map_err(Failure::in_old)?;
        self.new.warm_up(worker, settings)?;
        let pace = match self.pace {
            Some(pace) => pace,
            None => {
                let old = self.old.calibrate(worker, settings).map_err(Failure::in_old)?;
                let new = self.new.calibrate(worker, settings)?;
                // Both run at the slower one's pace, so that they do the same work.
                *self.pace.insert(std::cmp::min_by_key(new, old, |pace| pace.iterations_a_call))
            }
        };
        for _ in 0..settings.samples.div_ceil(2) {
            let old_goes_first: bool = self.order.random();
            for is_old in [old_goes_first, !old_goes_first] {
                match is_old {
                    true => self.old.sample(worker, pace).map_err(Failure::in_old)?,
                    false => self.new.sample(worker, pace)?,
                }
            }
        }
        Ok(())
    }
}
