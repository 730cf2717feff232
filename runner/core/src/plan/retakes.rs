//! When a time is measured again, and which measurement counts.

use std::time::Duration;

use crate::judge::timed::{centre, is_disturbed, judge};
use crate::model::{Cost, Timing};
use crate::settings::TimedSettings;

/// The fewest that have a middle one, which is neither lucky nor disturbed.
const ATTEMPTS: usize = 3;
/// Lets a passing disturbance end before a time is measured again.
const PAUSE: Duration = Duration::from_millis(300);
/// Most bursts of a neighbour on a cloud machine are shorter.
const PATIENCE: Duration = Duration::from_secs(20);

/// Waits out a busy neighbour on the core, for a while. One serves a whole run.
pub struct Patience {
    left: Duration,
    /// The quickest that the reference loop has been.
    quiet: f64,
}

impl Default for Patience {
    fn default() -> Self {
        Self { left: PATIENCE, quiet: f64::INFINITY }
    }
}

pub enum Next {
    Keep(Box<Timing>),
    RetakeAfter(Duration),
}

/// The attempts so far at timing one benchmark.
pub struct Retakes<'a> {
    settings: &'a TimedSettings,
    /// `None` where the time will become the golden.
    golden: Option<&'a Cost>,
    attempts: Vec<Timing>,
}

impl<'a> Retakes<'a> {
    pub fn new(settings: &'a TimedSettings, golden: Option<&'a Cost>) -> Self {
        Self { settings, golden: golden.filter(|golden| golden.time.is_some()), attempts: Vec::new() }
    }

    /// Takes an attempt that lasted for `spent`. One that agrees with the golden is enough.
    pub fn add(&mut self, attempt: Timing, spent: Duration, patience: &mut Patience) -> Next {
        let is_doubtful =
            |golden| judge(golden, &attempt.cost, self.settings).is_ok_and(|verdict| verdict.rests_on_time());
        if self.golden.is_some_and(|golden| !is_doubtful(golden)) {
            return Next::Keep(Box::new(attempt));
        }
        self.attempts.push(attempt);
        let mut pause = Duration::ZERO;
        if self.drop_disturbed(patience) {
            pause += PAUSE;
            patience.left = patience.left.saturating_sub(spent + PAUSE);
        }
        if self.attempts.len() == ATTEMPTS {
            return Next::Keep(Box::new(self.middle()));
        }
        Next::RetakeAfter(if self.golden.is_some() { pause + PAUSE } else { pause })
    }

    /// Whether any attempt turned out to have been disturbed, unless it is time to give up.
    fn drop_disturbed(&mut self, patience: &mut Patience) -> bool {
        let loop_time = |attempt: &Timing| attempt.cost.reference_loop().expect("it was timed");
        patience.quiet = self.attempts.iter().map(loop_time).fold(patience.quiet, f64::min);
        let quiet = patience.quiet.min(self.golden.and_then(Cost::reference_loop).unwrap_or(f64::INFINITY));
        let before = self.attempts.len();
        self.attempts.retain(|attempt| patience.left.is_zero() || !is_disturbed(loop_time(attempt), quiet));
        self.attempts.len() < before
    }

    fn middle(&mut self) -> Timing {
        let centre = |attempt: &Timing| centre(self.settings).of(&attempt.cost).expect("it was timed");
        self.attempts.sort_by(|a, b| centre(a).total_cmp(&centre(b)));
        self.attempts.swap_remove(ATTEMPTS / 2)
    }
}
