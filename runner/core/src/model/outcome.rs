//! Verdicts, as reports read them.

use std::sync::Arc;

use itertools::Itertools;

use super::{Attribution, Cost, Failure, Identity, Kind, Measure, Problem, Provenance, Scores, Slot, Timing, Warning};
use crate::settings::{Bound, MetricRules, Work};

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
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
    /// Of the mean change in goodness, at a confidence of 1 - alpha. `None` where nothing changed.
    pub interval: Option<Interval>,
    pub p_value: f64,
    /// Of the mirror image.
    pub improved_p_value: f64,
    /// The lower of the plain and the clipped t, by which slots are ranked.
    pub t: f64,
    pub flagged: bool,
    pub collapsed: bool,
}

impl SlotVerdict {
    /// The interval as a share of the baseline's mean, where there is an effect size.
    pub fn relative_interval(&self) -> Option<Interval> {
        let share = |bound: f64| (bound / self.baseline_mean.abs()).clamp(f64::MIN, f64::MAX);
        let Interval { low, high } = self.interval.filter(|_| self.effect_size.is_some())?;
        Some(Interval { low: share(low), high: share(high) })
    }
}

/// A metric's last mean, on the wrong side of a limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach {
    pub slot: Slot,
    pub mean: f64,
    /// `at_least` or `at_most`.
    pub key: &'static str,
    pub limit: f64,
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
    /// Some values differ, by no more than their `absolute_tolerance`.
    pub has_tolerated_changes: bool,
    pub collapsed_seeds: Vec<u32>,
    /// Corrected for the suite.
    pub tail_p: f64,
    /// Those that lie too far out for noise, if that and not p fails the benchmark.
    pub outlying_seeds: Vec<u32>,
    /// NaN or infinite where the baseline is not.
    pub diverged_seeds: Vec<u32>,
    /// It passes so far, but leans worse, and there is a reserve left.
    pub wants_more_seeds: bool,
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

    /// The last changed step of each metric, which is what a PASS speaks of.
    pub fn last_changes(&self) -> Vec<&SlotVerdict> {
        let changed = self.slots.iter().rev().filter(|slot| slot.interval.is_some());
        changed.unique_by(|slot| &slot.slot.metric).sorted_by_key(|slot| &slot.slot.metric).collect()
    }

    /// How many seeds would settle it, if it is a close call.
    pub fn seeds_to_settle(&self) -> Option<usize> {
        self.warnings.iter().find_map(|warning| match warning {
            Warning::CloseCall { needed } | Warning::Unconfirmed { needed } => Some(*needed),
            _ => None,
        })
    }

    pub fn ranked(&self) -> impl DoubleEndedIterator<Item = &SlotVerdict> + ExactSizeIterator {
        self.ranking.iter().map(|&index| &self.slots[index])
    }
}

pub struct Scored {
    /// As far as is known, a seed of the current code always gives the same result.
    pub is_repeatable: bool,
    pub current: Arc<Scores>,
    /// How many of its seeds are from the reserve, at the end.
    pub reserve_seeds: usize,
    pub breaches: Vec<Breach>,
    pub baseline: Option<Arc<Scores>>,
    pub verdict: Option<Verdict>,
    pub metrics: MetricRules,
    pub cached_seeds: usize,
}

/// One measure held against its golden. One that was set aside has the status SKIP.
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
    /// Of two builds whose fuel differs.
    pub attribution: Option<Attribution>,
    pub group: Option<String>,
    pub work: Option<Work>,
}

impl Timed {
    /// The work of one second.
    pub fn throughput(&self) -> Option<Work> {
        let (work, milliseconds) = self.work.zip(Measure::Mean.of(&self.current.cost).filter(|&time| time > 0.0))?;
        Some(Work { amount: work.amount * 1e3 / milliseconds, ..work })
    }

    /// Whether fuel has moved by more than an unused edit of a Python file can move it.
    pub fn has_fuel_moved(&self) -> bool {
        const LEAST_MOVE: f64 = 0.005;
        let fuel = Measure::Fuel.of_both(&self.golden, &self.current.cost);
        fuel.is_some_and(|(old, new)| (new - old).abs() > old * LEAST_MOVE)
    }
}

pub enum Detail {
    None,
    Scored(Box<Scored>),
    Timed(Box<Timed>),
}

/// A figure as one commit stored it.
#[derive(Clone)]
pub struct PastValue {
    pub step: Option<i64>,
    pub metric: String,
    pub unit: Option<super::Unit>,
    pub mean: f64,
    pub std: Option<f64>,
}

#[derive(Clone)]
pub struct Commit {
    /// Abbreviated.
    pub id: String,
    pub full_id: String,
    pub date: String,
    pub subject: String,
}

/// What one commit stored for a benchmark.
pub struct PastEntry {
    pub commit: Commit,
    pub values: Vec<PastValue>,
}

/// One of several sides that are judged against the same one.
#[derive(Clone)]
pub struct Variant {
    pub label: String,
    /// The name that the benchmark has on every side.
    pub benchmark: String,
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
    pub variant: Option<Variant>,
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
            variant: None,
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

    pub fn failed_measures(&self) -> impl Iterator<Item = Measure> {
        let checks = self.timed().into_iter().flat_map(|timed| &timed.checks);
        checks.filter(|check| check.status == Status::Fail).map(|check| check.measure)
    }
}

impl From<Problem> for Outcome {
    fn from(Problem { about, failure }: Problem) -> Self {
        let id = Identity { point: None, ..Identity::named(&about) };
        Self { kind: None, ..Self::failed(&id, Kind::Scored, failure) }
    }
}

/// A commit, and how it changed one benchmark from its parent's.
pub struct Move {
    pub commit: Commit,
    pub outcome: Outcome,
}

/// What a search of history found.
#[derive(Default)]
pub struct Bisected {
    /// Any of these may be the first bad commit. There are several only if some could not be measured.
    pub suspects: Vec<Commit>,
    /// Each with the reason.
    pub skipped: Vec<(Commit, String)>,
    /// Where every commit was measured.
    pub moves: Option<Vec<Move>>,
}

impl Bisected {
    pub fn first_bad(&self) -> Option<&Commit> {
        self.suspects.iter().exactly_one().ok()
    }
}

/// When and how a report came about.
pub struct Occasion {
    pub provenance: Provenance,
    pub command: Vec<String>,
}

/// All that one command has to say.
#[derive(Default)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
    pub notes: Vec<String>,
    /// Notes for those who ask for more.
    pub details: Vec<String>,
    pub bisected: Option<Bisected>,
    /// Known only where a page is written.
    pub occasion: Option<Occasion>,
}

impl Report {
    pub fn of_problems(problems: impl IntoIterator<Item = Problem>) -> Self {
        Self { outcomes: problems.into_iter().map(Outcome::from).collect(), ..Self::default() }
    }

    pub fn absorb(&mut self, other: Self) {
        self.outcomes.extend(other.outcomes);
        self.notes = self.notes.drain(..).chain(other.notes).unique().collect();
        self.details = other.details;
    }

    pub fn has(&self, status: Status) -> bool {
        self.outcomes.iter().any(|outcome| outcome.status == status)
    }
}
