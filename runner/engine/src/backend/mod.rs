//! The seam between what is run and how. Everything above it is the same for every backend.

#[cfg(test)]
pub mod fake;
mod masking;
mod probe;
pub mod wasm;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use blake3::Hash;
use pybench_core::model::{Counts, Declaration, Entry, Failure, SeedResults};
use pybench_core::settings::ClockSetting;
use serde::{Deserialize, Serialize};

pub use self::probe::Probe;

/// Something that defines benchmarks, as a backend has taken it on.
#[derive(Clone)]
pub struct Program {
    pub backend: Arc<dyn Backend>,
    /// Covers its code and sources, and is the name by which the backend knows it.
    pub hash: Hash,
    /// The root of the project, or of the copy of a revision that it was built from.
    pub project: Arc<Path>,
}

#[derive(Clone, Copy)]
pub struct Capabilities {
    /// A seed always gives the same scores, so that they may be cached.
    pub is_reproducible: bool,
    /// It can count fuel and memory, besides taking times.
    pub counts: bool,
}

pub trait Backend: Send + Sync {
    fn capabilities(&self) -> Capabilities;
    /// Covers all that a result depends on, apart from the program and the contents of granted folders.
    fn identity(&self) -> Result<Hash>;
    /// Borrows a worker. Any number may be at work at once.
    fn worker(&self) -> Box<dyn Worker + '_>;
    /// A program as one file, for another machine.
    fn pack(&self, program: Hash) -> Vec<u8>;
}

/// Does one thing at a time.
pub trait Worker {
    fn declare(&mut self, program: &Program, timeout: Duration) -> Result<Vec<Declaration>, Failure>;
    /// Scores each seed, up to the first that fails.
    fn score(&mut self, call: Call, seeds: &[u32], clock: ClockSetting) -> Scoring;
    fn count(&mut self, call: Call) -> Result<Counts, Failure>;
    /// Times a batch on one of the instances that this worker keeps.
    fn time(&mut self, call: Call, instance: KeptInstance, pace: Pace) -> Result<Batch, Failure>;
    /// Runs one seed, or a timed benchmark for a moment, with its output live.
    fn replay(&mut self, call: Call, how: Replaying, on_output: &mut dyn FnMut(&[u8])) -> Replayed;
}

/// A benchmark to run, and for how long at most.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub program: &'a Program,
    pub entry: &'a Entry,
    pub timeout: Duration,
}

/// What some seeds gave.
#[derive(Default, Serialize, Deserialize)]
pub struct Scoring {
    pub results: SeedResults,
    /// The results hold only while the project has none of these.
    pub probes: BTreeSet<Probe>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Replaying {
    /// `None` for a timed benchmark.
    pub seed: Option<u32>,
    pub clock: ClockSetting,
    pub profiles: bool,
}

/// A worker keeps two instances, so that two builds can be timed in turns.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct KeptInstance {
    pub index: usize,
    /// Make it anew first.
    pub is_fresh: bool,
}

/// The size of a batch, and of the calls that make it up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    pub iterations: usize,
    pub iterations_a_call: usize,
}

/// The thread CPU time of one batch.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Batch {
    pub measured: Duration,
    /// Set-up included.
    pub total: Duration,
    /// A fixed loop, run just afterwards.
    pub reference_loop: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Replayed {
    /// A timed benchmark has no rows, but may have a failure.
    pub results: SeedResults,
    /// For the Firefox Profiler, if one was asked for.
    pub profile: Option<Vec<u8>>,
}
