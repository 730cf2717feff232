//! What the fixed work beside a time says of the machine.

use crate::model::TimeStats;

/// On a quiet core the loop varies by a few percent, and on a shared one by tens.
const DISTURBED_LOOP: f64 = 1.1;
/// The walk also depends on which pages it happens to get. From the first figure on it counts if it explains a slower
/// time, and from the second on always.
const SUSPECT_WALK: f64 = 1.12;
const DISTURBED_WALK: f64 = 1.3;
/// Code can suffer more from a neighbour than the fixed work does, but hardly by more than this power.
const MOST_SENSITIVITY: i32 = 3;

/// How long the fixed work took, in milliseconds, where that is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Speed {
    core: Option<f64>,
    memory: Option<f64>,
}

/// Whether a machine that is `factor` times as slow can make code `slowdown` times as slow.
pub fn explains(factor: f64, slowdown: f64) -> bool {
    slowdown <= factor.powi(MOST_SENSITIVITY)
}

impl Speed {
    pub fn of(time: &TimeStats) -> Self {
        Self { core: time.reference_loop, memory: time.reference_walk }
    }

    pub fn quicker(self, other: Self) -> Self {
        let least = |own: Option<f64>, others: Option<f64>| own.into_iter().chain(others).reduce(f64::min);
        Self { core: least(self.core, other.core), memory: least(self.memory, other.memory) }
    }

    /// How many times as slow as a `quiet` one the machine was, if that is beyond noise. `slowdown` is the benchmark's.
    pub fn disturbance(self, quiet: Self, slowdown: Option<f64>) -> Option<f64> {
        let ratio = |own: Option<f64>, quiet: Option<f64>| Some(own? / quiet?);
        let is_suspect = |walk: f64| walk > SUSPECT_WALK && slowdown.is_some_and(|slowdown| explains(walk, slowdown));
        let core = ratio(self.core, quiet.core).filter(|&ratio| ratio > DISTURBED_LOOP);
        let memory = ratio(self.memory, quiet.memory).filter(|&walk| walk > DISTURBED_WALK || is_suspect(walk));
        core.into_iter().chain(memory).reduce(f64::max)
    }
}
