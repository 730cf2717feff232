//! Times benchmarks for their goldens. One that is in doubt is timed again in a fresh process, after all the others.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use pybench_core::judge::timed::goldens::judge;
use pybench_core::model::{Cost, Counts, Failure, Timing};
use pybench_core::plan::{Patience, Retakes, TimedJob};
use pybench_core::policy::{Renewal, have_counts_moved};

use super::count;
use super::sampler::Sampler;
use crate::execute::{Executor, Runnable, Runnables};

/// Long against the clock's own cost, and short enough that ten samples give a quick verdict.
const BATCH: Duration = Duration::from_millis(5);
/// A doubtful time is taken again no sooner than this, so that a passing disturbance can end.
const PASS: Duration = Duration::from_millis(300);
/// A new golden gets a number of calls of its own once its fuel is this many times more or less than the old one's.
const FAR_APART: u64 = 2;

/// A benchmark whose time is not settled yet.
struct Pending<'a> {
    job: &'a TimedJob,
    runnable: &'a Runnable,
    counts: Option<Counts>,
    retakes: Retakes<'a>,
}

fn count_beside(job: &TimedJob, runnable: &Runnable, golden: Option<&Counts>) -> Result<Option<Counts>, Failure> {
    let golden = golden.filter(|_| job.renewal != Renewal::All);
    let counts = count(runnable, &job.settings, golden.and_then(|golden| golden.calls))?;
    let is_far = |(old, new): (&Counts, &Counts)| old.fuel.max(new.fuel) > FAR_APART * old.fuel.min(new.fuel);
    if job.renewal == Renewal::Moved
        && golden.filter(|old| old.calls.is_some()).zip(counts.as_ref()).is_some_and(is_far)
    {
        return count(runnable, &job.settings, None);
    }
    Ok(counts)
}

/// Whether the time will replace its golden whatever it is, and so needs the care that a golden does.
fn replaces(job: &TimedJob, golden: &Cost, counts: &Option<Counts>) -> bool {
    let current = Cost { time: None, counts: counts.clone() };
    let have_moved = || have_counts_moved(golden, &current, &judge(golden, &current, &job.settings).checks);
    job.renewal == Renewal::All || (job.renewal == Renewal::Moved && have_moved())
}

impl Executor {
    pub(in crate::execute) fn time(
        &self,
        jobs: &[TimedJob],
        runnables: &Runnables,
        goldens: &HashMap<String, Cost>,
    ) -> BTreeMap<String, Result<Timing, Failure>> {
        let stored_counts = |job: &TimedJob| goldens.get(&job.name)?.counts.as_ref();
        let counted = self.on_all_cores(jobs, |job| count_beside(job, &runnables[&job.name], stored_counts(job)));
        let (mut timings, mut pending) = (BTreeMap::new(), Vec::new());
        let mut conclude = |job: &TimedJob, timing| {
            timings.insert(job.name.clone(), timing);
            self.observer.advance(1);
        };
        for (job, counts) in jobs.iter().zip(counted) {
            match counts {
                Ok(counts) => {
                    let golden = goldens.get(&job.name).filter(|golden| !replaces(job, golden, &counts));
                    let retakes = Retakes::new(&job.settings, golden);
                    pending.push(Pending { job, runnable: &runnables[&job.name], counts, retakes });
                }
                Err(failure) => conclude(job, Err(failure)),
            }
        }
        let (mut patience, mut is_retake) = (Patience::default(), false);
        while !pending.is_empty() {
            let (started, mut walked) = (Instant::now(), Vec::new());
            pending.retain_mut(|own| {
                let settled = self.attempt(own, is_retake, &mut patience, &mut walked).transpose();
                settled.map(|timing| conclude(own.job, timing)).is_none()
            });
            let mut spent = started.elapsed();
            if pending.iter().any(|own| own.retakes.wants_pause()) {
                (self.machine.pause)(PASS.saturating_sub(spent));
                spent = spent.max(PASS);
            }
            patience.end_pass(spent);
            is_retake = true;
        }
        timings
    }

    /// Returns the timing that counts, once there is one.
    fn attempt(
        &self,
        own: &mut Pending,
        is_retake: bool,
        patience: &mut Patience,
        walked: &mut Vec<u8>,
    ) -> Result<Option<Timing>, Failure> {
        let (settings, backend) = (&own.job.settings, &own.runnable.program.backend);
        let mut worker = if is_retake { backend.fresh_worker() } else { backend.worker() };
        let mut sampler = Sampler::new(own.runnable.call(settings.timeout));
        sampler.warm_up(&mut *worker, settings)?;
        let pace = sampler.calibrate(&mut *worker, settings, BATCH)?;
        (0..settings.samples).try_for_each(|_| sampler.sample(&mut *worker, pace))?;
        let mut timing = sampler.timing(own.counts.clone(), settings, self.architecture_of(own.runnable));
        if own.retakes.agrees(&timing) {
            return Ok(Some(timing));
        }
        let walk = (self.machine.reference_walk)(walked).as_secs_f64() * 1e3;
        timing.cost.time.iter_mut().for_each(|time| time.reference_walk = Some(walk));
        Ok(own.retakes.add(timing, patience))
    }
}
