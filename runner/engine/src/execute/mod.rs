//! Runs jobs: on this machine's cores, or as a Slurm array.

mod native;
mod queue;
pub mod result_cache;
mod scored;
pub mod slurm;
#[cfg(test)]
mod tests;
pub mod timed;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pybench_core::model::{Cost, Entry, Results};
use pybench_core::plan::Jobs;

use self::result_cache::ResultCache;
use crate::Observer;
use crate::backend::reference::reference_walk;
use crate::backend::{Call, Program};
use crate::store::golden;

/// How to reach one benchmark.
#[derive(Clone)]
pub struct Runnable {
    pub program: Program,
    pub entry: Entry,
}

/// By the benchmark's name.
pub type Runnables = HashMap<String, Runnable>;

impl Runnable {
    pub fn call(&self, timeout: Duration) -> Call<'_> {
        Call { program: &self.program, entry: &self.entry, timeout, ignored: &[] }
    }
}

pub struct Executor {
    pub result_cache: Option<ResultCache>,
    /// How many workers may be busy at once.
    pub parallelism: usize,
    /// The user chose that number. Otherwise native benchmarks get one worker, unless they ask for more.
    pub is_parallelism_chosen: bool,
    /// The name of this machine's time goldens.
    pub architecture: String,
    pub observer: Arc<dyn Observer>,
    pub machine: Machine,
}

/// What timing asks of the machine itself, which tests stand in for.
pub struct Machine {
    /// Waits for a disturbance to pass.
    pub pause: fn(Duration),
    pub reference_walk: fn(&mut Vec<u8>) -> Duration,
}

impl Machine {
    pub const REAL: Self = Self { pause: std::thread::sleep, reference_walk };
}

impl Executor {
    pub fn architecture_of(&self, runnable: &Runnable) -> String {
        golden::architecture_for(&self.architecture, runnable.program.backend.capabilities().kind)
    }

    /// Timing comes last, when nothing else is running. A time that disagrees with its golden is retaken.
    pub fn run(&self, jobs: &Jobs, runnables: &Runnables, goldens: &HashMap<String, Cost>) -> Results {
        self.observer.begin(jobs.pieces());
        Results { scored: self.score(&jobs.scored, runnables), timed: self.time(&jobs.timed, runnables, goldens) }
    }
}
