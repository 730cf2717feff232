//! When a time is measured again, and which measurement counts.

use std::time::Duration;

use crate::judge::timed::goldens::{disturbance, verdict_by_time};
use crate::judge::timed::{Speed, centre};
use crate::model::{Cost, Status, Timing};
use crate::settings::TimedSettings;

/// The fewest that have a middle one, which is neither lucky nor disturbed.
const ATTEMPTS_FOR_A_GOLDEN: usize = 3;
/// A time has moved only if it has in each of these. So rare a run of bad luck stays rare in a large suite.
const ATTEMPTS_TO_CONFIRM: usize = 5;
/// Most bursts of a neighbour on a cloud machine are shorter.
const PATIENCE: Duration = Duration::from_secs(8);

/// Waits out a busy neighbour, for a while. One serves a whole run.
pub struct Patience {
    left: Duration,
    /// The quickest that the machine has been.
    quiet: Speed,
    is_waiting: bool,
}

impl Default for Patience {
    fn default() -> Self {
        Self { left: PATIENCE, quiet: Speed::default(), is_waiting: false }
    }
}

impl Patience {
    /// After a pass over the benchmarks that lasted for `spent`.
    pub fn end_pass(&mut self, spent: Duration) {
        if std::mem::take(&mut self.is_waiting) {
            self.left = self.left.saturating_sub(spent);
        }
    }
}

/// The attempts so far at timing one benchmark.
pub struct Retakes<'a> {
    settings: &'a TimedSettings,
    /// `None` where the time will become the golden.
    golden: Option<&'a Cost>,
    attempts: Vec<Timing>,
}

fn speed_of(cost: &Cost) -> Speed {
    cost.time.as_ref().map(Speed::of).unwrap_or_default()
}

impl<'a> Retakes<'a> {
    pub fn new(settings: &'a TimedSettings, golden: Option<&'a Cost>) -> Self {
        Self { settings, golden: golden.filter(|golden| golden.time.is_some()), attempts: Vec::new() }
    }

    /// One such attempt is enough.
    pub fn agrees(&self, attempt: &Timing) -> bool {
        self.golden.is_some_and(|golden| verdict_by_time(golden, &attempt.cost, self.settings).is_none())
    }

    /// Whether the attempts should lie apart in time, so that a passing disturbance cannot spoil them all.
    pub fn wants_pause(&self) -> bool {
        self.golden.is_some() || self.attempts.is_empty()
    }

    /// Takes an attempt that does not agree. Returns the one that counts, once there is one.
    pub fn add(&mut self, attempt: Timing, patience: &mut Patience) -> Option<Timing> {
        patience.quiet = patience.quiet.quicker(speed_of(&attempt.cost));
        let is_out_of_patience = patience.left.is_zero();
        let Some(golden) = self.golden else {
            self.attempts.push(attempt);
            let (before, quiet) = (self.attempts.len(), patience.quiet);
            self.attempts.retain(|own| is_out_of_patience || speed_of(&own.cost).disturbance(quiet, None).is_none());
            patience.is_waiting |= self.attempts.len() < before;
            return self.middle_of(ATTEMPTS_FOR_A_GOLDEN);
        };
        let is_slower = verdict_by_time(golden, &attempt.cost, self.settings) == Some(Status::Fail);
        if is_slower && disturbance(golden, &attempt.cost, self.settings).is_some() {
            patience.is_waiting = true;
            return is_out_of_patience.then_some(attempt);
        }
        self.attempts.push(attempt);
        self.middle_of(ATTEMPTS_TO_CONFIRM)
    }

    fn middle_of(&mut self, count: usize) -> Option<Timing> {
        let centre = |attempt: &Timing| centre(self.settings).of(&attempt.cost).expect("it was timed");
        self.attempts.sort_by(|a, b| centre(a).total_cmp(&centre(b)));
        (self.attempts.len() == count).then(|| self.attempts.swap_remove(count / 2))
    }
}
