//! Times two builds in turns, so that the machine's drift cannot pass for a change.

use std::time::{Duration, Instant};

use pybench_core::judge::timed::builds::{LOOKS, TimeFinding, pairs_a_process, time_finding};
use pybench_core::model::{Cost, Counts, Failure, Timing};
use pybench_core::plan::TimedJob;

use super::count;
use super::sampler::Sampler;
use crate::backend::{Pace, Worker};
use crate::execute::{Executor, Runnable, Runnables};

/// The shorter the turns, the more of a disturbance falls on both builds.
const BATCH: Duration = Duration::from_millis(2);
/// A benchmark that has taken this long gets no further look.
const LONG_ENOUGH: Duration = Duration::from_secs(120);

/// The same thing of two builds.
#[derive(Clone)]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

struct Turns<'a> {
    job: &'a TimedJob,
    runnables: Both<&'a Runnable>,
    counts: Both<Option<Counts>>,
    pace: Option<Pace>,
}

impl Executor {
    /// In the order of `jobs`, with no times.
    pub fn count_both(
        &self,
        jobs: &[TimedJob],
        old: &Runnables,
        new: &Runnables,
    ) -> Vec<Result<Both<Timing>, Failure>> {
        self.observer.status("counting fuel");
        let untimed = |counts| Timing { cost: Cost { time: None, counts }, samples: Vec::new() };
        // Both are first counted by themselves, which is what a cache has, and mostly gives the same number of calls.
        let sides = Vec::from_iter(jobs.iter().flat_map(|job| [(job, &old[&job.name]), (job, &new[&job.name])]));
        let alone = self.on_all_cores(&sides, |(job, runnable)| count(runnable, &job.settings, None));
        self.on_all_cores(&Vec::from_iter(jobs.iter().zip(alone.chunks(2))), |(job, alone)| {
            let calls = |counts: &Option<Counts>| counts.as_ref().and_then(|counts| counts.calls);
            let (old, mut own) = (alone[0].clone().map_err(Failure::in_old)?, alone[1].clone()?);
            if calls(&own) != calls(&old) {
                own = count(&new[&job.name], &job.settings, calls(&old))?;
            }
            Ok(Both { old: untimed(old), new: untimed(own) })
        })
    }

    /// In the order of `jobs`.
    pub fn time_in_turns(
        &self,
        jobs: &[TimedJob],
        old: &Runnables,
        new: &Runnables,
    ) -> Vec<Result<Both<Timing>, Failure>> {
        let time = |(job, counted): (&TimedJob, Result<Both<Timing>, Failure>)| {
            let counts = counted.map(|both| Both { old: both.old.cost.counts, new: both.new.cost.counts })?;
            self.observer.status(&format!("timing {}", job.name));
            let runnables = Both { old: &old[&job.name], new: &new[&job.name] };
            let mut turns = Turns { job, runnables, counts, pace: None };
            let (timings, finding) = self.look(&mut turns, |finding| finding.is_suspect)?;
            // What raised the suspicion has no say in the verdict.
            Ok(if finding.is_suspect { self.look(&mut turns, |_| false)?.0 } else { timings })
        };
        jobs.iter().zip(self.count_both(jobs, old, new)).map(time).collect()
    }

    /// Takes more and more processes, until their times decide or `is_enough`.
    fn look(
        &self,
        turns: &mut Turns,
        is_enough: fn(&TimeFinding) -> bool,
    ) -> Result<(Both<Timing>, TimeFinding), Failure> {
        let (TimedJob { settings, alpha_share, .. }, Both { old, new }) = (turns.job, turns.runnables.clone());
        let mut samplers = [old, new].map(|runnable| Sampler::new(runnable.call(settings.timeout)));
        let (mut processes, started) = (0, Instant::now());
        loop {
            turns.sample_in_fresh_process(&mut samplers, processes % 2)?;
            processes += 1;
            if !LOOKS.contains(&processes) {
                continue;
            }
            let timings = Both {
                old: samplers[0].timing(turns.counts.old.clone(), settings, self.architecture_of(old)),
                new: samplers[1].timing(turns.counts.new.clone(), settings, self.architecture_of(new)),
            };
            let finding = time_finding(&timings.old, &timings.new, settings, *alpha_share);
            let is_last = LOOKS.last() == Some(&processes) || started.elapsed() > LONG_ENOUGH;
            if finding.status.is_some() || is_enough(&finding) || is_last {
                return Ok((timings, finding));
            }
        }
    }
}

impl Turns<'_> {
    /// `samplers` has the old build first. The one at `leader` gets the first instance and the first turn.
    fn sample_in_fresh_process(&mut self, samplers: &mut [Sampler; 2], leader: usize) -> Result<(), Failure> {
        let (settings, worker) = (&self.job.settings, &mut *self.runnables.new.program.backend.fresh_worker());
        let of_side = |side: usize| move |failure: Failure| if side == 0 { failure.in_old() } else { failure };
        let order = [leader, 1 - leader];
        for (instance, side) in order.into_iter().enumerate() {
            samplers[side].instance = instance;
            samplers[side].warm_up(worker, settings).map_err(of_side(side))?;
        }
        let pace = self.pace(samplers, worker)?;
        for pair in 0..pairs_a_process(settings) {
            for side in order.map(|side| side ^ (pair % 2)) {
                samplers[side].sample(worker, pace).map_err(of_side(side))?;
            }
        }
        Ok(())
    }

    /// Both run at the slower one's pace, so that they do the same work.
    fn pace(&mut self, [old, new]: &[Sampler; 2], worker: &mut dyn Worker) -> Result<Pace, Failure> {
        if let Some(pace) = self.pace {
            return Ok(pace);
        }
        let old = old.calibrate(worker, &self.job.settings, BATCH).map_err(Failure::in_old)?;
        let new = new.calibrate(worker, &self.job.settings, BATCH)?;
        Ok(*self.pace.insert(std::cmp::min_by_key(new, old, |pace| pace.iterations_a_call)))
    }
}
