//! The seam between what is run and how. Everything above it is the same for every backend.

#[cfg(test)]
pub mod fake;
mod masking;
pub mod native;
mod probe;
pub mod reference;
mod stacks;
pub mod wasm;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use blake3::Hash;
use pybench_core::model::{BackendKind, Counts, Declaration, Entry, Failure, Fault, NumPy, SeedResults, Stacks};
use pybench_core::settings::ClockSetting;
use serde::{Deserialize, Serialize};

pub use self::probe::Probe;
use self::reference::reference_loop;

/// About a screen of text, which holds a panic and what led up to it.
const OUTPUT_TAIL_BYTES: usize = 4096;

/// Something that defines benchmarks, as a backend has taken it on.
#[derive(Clone)]
pub struct Program {
    pub backend: Arc<dyn Backend>,
    /// Covers its code and sources, and is the name by which the backend knows it.
    pub hash: Hash,
    /// The root of the project, or of the copy of a revision that it was built from.
    pub project: Arc<Path>,
    pub numpy: Option<NumPy>,
}

#[derive(Clone, Copy)]
pub struct Capabilities {
    pub kind: BackendKind,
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
    /// One whose process has run nothing yet.
    fn fresh_worker(&self) -> Box<dyn Worker + '_>;

    /// A program as one file, for another machine.
    fn pack(&self, program: &Program) -> Result<Vec<u8>>;
}

/// Does one thing at a time.
pub trait Worker {
    fn declare(&mut self, program: &Program, timeout: Duration) -> Result<Vec<Declaration>, Failure>;
    /// Scores each seed, up to the first that fails.
    fn score(&mut self, call: Call, seeds: &[u32], clock: ClockSetting) -> Scoring;
    fn count(&mut self, call: Call, counting: Counting) -> Result<Counts, Failure>;
    /// Where the fuel of those same calls goes. Only a backend that counts is asked.
    fn follow_calls(&mut self, _: Call, _: Counting) -> Result<Stacks, Failure> {
        Err(Failure::new(Fault::NotRun, "only the sandbox counts fuel"))
    }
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
    /// The rules' names for metrics that are not judged, and so may depend on the clock.
    pub ignored: &'a [String],
}

/// What some seeds gave.
#[derive(Default, Serialize, Deserialize)]
pub struct Scoring {
    pub results: SeedResults,
    /// The results hold only while the project has none of these.
    pub probes: BTreeSet<Probe>,
    /// On all threads, where a seed can have several.
    pub cpu_time: Duration,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Replaying {
    /// `None` for a timed benchmark.
    pub seed: Option<u32>,
    pub clock: ClockSetting,
    pub profiles: bool,
}

/// Which calls of a timed benchmark are counted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counting {
    pub warmup: usize,
    /// With no number, as many as a budget of fuel allows.
    pub calls: Option<u32>,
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

/// The time of one batch: thread CPU time in the sandbox, and wall time natively.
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

impl Pace {
    /// The iterations of each call.
    fn calls(self) -> impl Iterator<Item = usize> {
        (0..self.iterations)
            .step_by(self.iterations_a_call)
            .map(move |done| self.iterations_a_call.min(self.iterations - done))
    }
}

/// A guest's own error, whose first line says what happened. A traceback may follow.
fn guest_error(message: &str, output: String) -> Failure {
    let (headline, rest) = message.split_once('\n').unwrap_or((message, ""));
    let gap = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
    Failure {
        output: format!("{output}{gap}{rest:.10000}"),
        ..Failure::new(Fault::Crashed, format!("{headline:.2000}"))
    }
}

fn timed_out(timeout: Duration) -> Failure {
    Failure::new(
        Fault::TimedOut,
        format!("timed out after {} (--timeout raises the limit)", humantime::format_duration(timeout)),
    )
}
