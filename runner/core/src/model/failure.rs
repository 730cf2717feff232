//! Why something could not be judged.

use std::fmt::Display;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The kinds of failure. Their codes are a promise to scripts: add more, but rename none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    BadPath,
    BuildFailed,
    NoBenchmark,
    /// A `--bench` flag or a `[bench]` entry applies to nothing.
    NoMatch,
    BadDeclaration,
    DefinedTwice,
    PastLimit,
    /// The benchmark's own code raised an error, trapped or exited.
    Crashed,
    TimedOut,
    OutOfMemory,
    InvalidResult,
    /// A benchmark with no baseline gave NaN or infinity, or too few seeds did not.
    Diverged,
    VirtualClock,
    /// It looked for a file of the project that it was not granted.
    NotGranted,
    InputsChanged,
    /// The compiler has left a timed benchmark no work.
    NothingMeasured,
    NoDirection,
    /// A worker process or a Slurm task ended without an answer.
    WorkerLost,
    /// The machine denied pybench something that it needs.
    System,
    NotRun,
    TooFewSeeds,
    TooFewPermutations,
    SeedsDiffer,
    MetricsDiffer,
    KindChanged,
    FuelModelChanged,
    CompilerChanged,
    TimeUndecided,
    NoBaseline,
    /// The old side has a benchmark that the new one lacks.
    Missing,
    DamagedFile,
    NotSaved,
    PruneRefused,
    /// Read from a part that does not say.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub fault: Fault,
    /// Its first line is the headline.
    pub cause: String,
    pub seed: Option<u32>,
    /// The guest's own words: its error and the tail of its output.
    pub output: String,
    pub backtrace: String,
    /// It happened on the old side of a comparison.
    pub in_old: bool,
}

impl Failure {
    /// An error's whole chain of causes is kept.
    pub fn new(fault: Fault, cause: impl Display) -> Self {
        let (output, backtrace) = Default::default();
        Self { fault, cause: format!("{cause:#}"), seed: None, output, backtrace, in_old: false }
    }

    pub fn at(self, seed: u32) -> Self {
        Self { seed: Some(seed), ..self }
    }

    pub fn in_old(self) -> Self {
        Self { in_old: true, ..self }
    }

    /// Whether running the guest again could show more.
    pub fn is_guests(&self) -> bool {
        self.fault == Fault::TimedOut || !self.output.is_empty() || !self.backtrace.is_empty()
    }

    pub fn headline(&self) -> String {
        let seed = self.seed.map(|seed| format!("seed {seed}: ")).unwrap_or_default();
        format!("{seed}{}{}", if self.in_old { "in OLD: " } else { "" }, self.cause)
    }

    pub fn full_text(&self) -> String {
        [&self.headline(), &self.output, &self.backtrace]
            .into_iter()
            .map(|part| part.trim_end())
            .filter(|part| !part.is_empty())
            .join("\n")
    }
}

pub const WORK_CLOCK_ADVICE: &str = "Set `clock = \"work\"`, under which the clock advances with the work done";

/// With no slot, it is the steps, the metrics or success itself that depends on it.
pub fn depends_on_clock(slot: Option<&super::Slot>) -> Failure {
    let what = slot.map_or("its result".to_owned(), |slot| slot.to_string());
    let cause = format!(
        "{what} depends on the clock, which is virtual here, so slower code would pass\n{WORK_CLOCK_ADVICE}, or make it a timed benchmark"
    );
    Failure::new(Fault::VirtualClock, cause)
}

/// Turns any error into a failure of a named kind.
pub trait OrFault<T> {
    fn or_fault(self, fault: Fault) -> Result<T, Failure>;
}

impl<T, E: Display> OrFault<T> for Result<T, E> {
    fn or_fault(self, fault: Fault) -> Result<T, Failure> {
        self.map_err(|error| Failure::new(fault, error))
    }
}

/// A failure that is wider than one runnable benchmark.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// A path, a flag, or the name of a benchmark that is declared wrongly.
    pub about: String,
    pub failure: Failure,
}

impl Problem {
    pub fn new(about: impl Display, fault: Fault, cause: impl Display) -> Self {
        Self { about: about.to_string(), failure: Failure::new(fault, cause) }
    }
}
