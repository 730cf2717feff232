//! Takes the samples of one benchmark, on one of a worker's kept instances.

use std::time::Duration;

use pybench_core::model::{Cost, Counts, Failure, TimeStats, Timing};
use pybench_core::settings::TimedSettings;
use pybench_core::stats::{mean_std, time_stats};

use crate::backend::{Batch, Call, KeptInstance, Pace, Worker};
use crate::store::timestamp;

/// Fresh inputs for one call may take this long to make, which bounds their memory too.
const INPUT_BUDGET: Duration = Duration::from_millis(20);
/// Reached only by a benchmark that does nothing.
const MOST_ITERATIONS_A_CALL: usize = 1 << 24;
/// A batch this near its length is not worth another try.
const CLOSE_ENOUGH: f64 = 1.25;
/// The first tries are too short to be trusted with a longer leap.
const MOST_GROWTH: f64 = 4.0;

pub struct Sampler<'a> {
    call: Call<'a>,
    /// Which of the worker's instances it uses.
    pub instance: usize,
    /// The time of one iteration, and of the reference loop beside it, in milliseconds.
    times: Vec<f64>,
    reference_loops: Vec<f64>,
}

impl<'a> Sampler<'a> {
    pub fn new(call: Call<'a>) -> Self {
        Self { call, instance: 0, times: Vec::new(), reference_loops: Vec::new() }
    }

    fn batch(&self, worker: &mut dyn Worker, is_fresh: bool, pace: Pace) -> Result<Batch, Failure> {
        worker.time(self.call, KeptInstance { index: self.instance, is_fresh }, pace)
    }

    /// Starts on a fresh instance.
    pub fn warm_up(&self, worker: &mut dyn Worker, settings: &TimedSettings) -> Result<(), Failure> {
        self.batch(worker, true, Pace { iterations: settings.warmup, iterations_a_call: 1 }).map(drop)
    }

    /// Finds the pace at which a batch takes about `length`.
    pub fn calibrate(
        &self,
        worker: &mut dyn Worker,
        settings: &TimedSettings,
        length: Duration,
    ) -> Result<Pace, Failure> {
        let most = settings.iterations.unwrap_or(usize::MAX).min(MOST_ITERATIONS_A_CALL);
        let (mut count, mut fixed_set_up) = (1, None);
        while count < most {
            let batch = self.batch(worker, false, Pace { iterations: count, iterations_a_call: count })?;
            let set_up = batch.total.saturating_sub(batch.measured);
            let making_inputs = set_up.saturating_sub(*fixed_set_up.get_or_insert(set_up));
            let room = length.div_duration_f64(batch.measured).min(INPUT_BUDGET.div_duration_f64(making_inputs));
            if room < CLOSE_ENOUGH {
                break;
            }
            count = ((count as f64 * room.min(MOST_GROWTH)).ceil() as usize).min(most);
        }
        Ok(Pace { iterations: settings.iterations.unwrap_or(count), iterations_a_call: count })
    }

    pub fn sample(&mut self, worker: &mut dyn Worker, pace: Pace) -> Result<(), Failure> {
        let batch = self.batch(worker, false, pace)?;
        self.times.push(batch.measured.as_secs_f64() * 1e3 / pace.iterations as f64);
        self.reference_loops.push(batch.reference_loop.as_secs_f64() * 1e3);
        Ok(())
    }

    pub fn timing(&self, counts: Option<Counts>, settings: &TimedSettings, architecture: String) -> Timing {
        let time = TimeStats {
            reference_loop: Some(mean_std(&self.reference_loops).0),
            fuel: counts.as_ref().map(|counts| counts.fuel),
            ..time_stats(&self.times, settings, architecture, timestamp())
        };
        Timing { cost: Cost { time: Some(time), counts }, samples: self.times.clone() }
    }
}
