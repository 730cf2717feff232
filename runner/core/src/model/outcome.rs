//! Verdicts, as reports read them.

use std::sync::Arc;

use super::{Cost, Failure, Identity, Kind, Measure, Problem, Provenance, Scores, Slot, Timing, Warning};
use crate::settings::{Bound, MetricRules};

/// In order of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    Fail,
    Error,
    Improved,
    New,
    Pass,
    Skip,
    /// Shown from the store, not judged.
    Stored,
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Fail => "FAIL",
            Self::Error => "ERROR",
            Self::Improved => "IMPROVED",
            Self::New => "NEW",
            Self::Pass => "PASS",
            Self::Skip => "SKIP",
            Self::Stored => "STORED",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlotVerdict {
    pub slot: Slot,
    /// 1 where higher is better, and -1 where lower is.
    pub sign: f64,
    pub baseline_mean: f64,
    pub baseline_std: f64,
    pub current_mean: f64,
    pub current_std: f64,
    /// `None` where the baseline's mean is too near 0 to divide by.
    pub effect_size: Option<f64>,
    pub p_value: f64,
    /// The lower of the plain and the clipped t, by which slots are ranked.
    pub t: f64,
    pub flagged: bool,
    pub collapsed: bool,
}

/// One seed in the benchmark's worst slot.
#[derive(Clone, Debug, PartialEq)]
pub struct SeedChange {
    pub seed: u32,
    pub baseline: f64,
    pub current: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    pub p: f64,
    pub adjusted_p: f64,
    pub meta_p: f64,
    /// The adjusted p of the mirror image, which decides IMPROVED.
    pub improved_p: f64,
    pub alpha: f64,
    pub changed_seeds: usize,
    pub collapsed_seeds: Vec<u32>,
    pub slots: Vec<SlotVerdict>,
    /// Positions in `slots`, worst first.
    pub ranking: Vec<usize>,
    pub worst_seeds: Vec<SeedChange>,
    pub warnings: Vec<Warning>,
}

impl Verdict {
    pub fn n_flagged(&self) -> usize {
        self.slots.iter().filter(|slot| slot.flagged).count()
    }

    pub fn ranked(&self) -> impl DoubleEndedIterator<Item = &SlotVerdict> + ExactSizeIterator {
        self.ranking.iter().map(|&index| &self.slots[index])
    }
}

pub struct Scored {
    /// As far as is known, a seed of the current code always gives the same result.
    pub is_repeatable: bool,
    pub current: Arc<Scores>,
    pub baseline: Option<Arc<Scores>>,
    pub verdict: Option<Verdict>,
    pub metrics: MetricRules,
    pub cached_seeds: usize,
}

/// One measure held against its golden.
#[derive(Clone, Debug)]
pub struct Check {
    pub measure: Measure,
    pub bound: Bound,
    pub golden: f64,
    pub current: f64,
    pub status: Status,
}

/// The time of NEW over that of OLD, with its confidence interval.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Default)]
pub struct Timed {
    pub current: Timing,
    pub golden: Cost,
    pub checks: Vec<Check>,
    pub ratio: Option<Ratio>,
}

pub enum Detail {
    None,
    Scored(Box<Scored>),
    Timed(Box<Timed>),
}

/// A figure as one commit stored it.
pub struct PastValue {
    pub step: Option<i64>,
    pub metric: String,
    pub unit: Option<super::Unit>,
    pub mean: f64,
    pub std: Option<f64>,
}

#[derive(Clone)]
pub struct Commit {
    pub id: String,
    pub date: String,
    pub subject: String,
}

/// What one commit stored for a benchmark.
pub struct PastEntry {
    pub commit: Commit,
    pub values: Vec<PastValue>,
}

pub struct Outcome {
    /// Its name may also be the path or flag that a wider fault is about.
    pub id: Identity,
    pub kind: Option<Kind>,
    pub status: Status,
    pub detail: Detail,
    pub error: Option<Failure>,
    pub warnings: Vec<Warning>,
    /// The command to try next, as words.
    pub next_step: Option<Vec<String>>,
    pub provenance: Option<Provenance>,
    pub history: Vec<PastEntry>,
}

impl Outcome {
    pub fn new(id: &Identity, kind: Kind, status: Status) -> Self {
        Self {
            id: id.clone(),
            kind: Some(kind),
            status,
            detail: Detail::None,
            error: None,
            warnings: Vec::new(),
            next_step: None,
            provenance: None,
            history: Vec::new(),
        }
    }

    pub fn failed(id: &Identity, kind: Kind, failure: Failure) -> Self {
        Self { error: Some(failure), ..Self::new(id, kind, Status::Error) }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.status = Status::Error;
        self.error = Some(failure);
    }

    pub fn scored(&self) -> Option<&Scored> {
        match &self.detail {
            Detail::Scored(scored) => Some(scored),
            _ => None,
        }
    }

    pub fn timed(&self) -> Option<&Timed> {
        match &self.detail {
            Detail::Timed(timed) => Some(timed),
            _ => None,
        }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.scored()?.verdict.as_ref()
    }
}

impl From<Problem> for Outcome {
    fn from(Problem { about, failure }: Problem) -> Self {
        let id = Identity { point: None, ..Identity::named(&about) };
        Self { kind: None, ..Self::failed(&id, Kind::Scored, failure) }
    }
}

/// All that one command has to say.
#[derive(Default)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
    pub notes: Vec<String>,
    /// Notes for those who ask for more.
    pub details: Vec<String>,
}

impl Report {
    pub fn of_problems(problems: impl IntoIterator<Item = Problem>) -> Self {
        Self { outcomes: problems.into_iter().map(Outcome::from).collect(), ..Self::default() }
    }

    pub fn has(&self, status: Status) -> bool {
        self.outcomes.iter().any(|outcome| outcome.status == status)
    }
}
