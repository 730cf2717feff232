//! What a user should know about a verdict that still stands.

use std::fmt;

use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::{BARE_METRIC, Failure, Slot, some_of};

pub(crate) fn direction_advice(metrics: &[String]) -> String {
    let (way, metric) = match metrics == [BARE_METRIC] {
        true => ("Return a metric whose name starts", "`score`"),
        false => ("Start the name", "it"),
    };
    format!(
        "{way} with `min:` or `max:`, or give {metric} `better = \"lower\"` or `\"higher\"` under [bench.NAME.metrics] \
         in pybench.toml"
    )
}

pub(crate) fn sound_lower(metrics: &[String]) -> String {
    if metrics == [BARE_METRIC] {
        return "its name says that a lower number is better".to_owned();
    }
    let names: Vec<String> = metrics.iter().map(|metric| format!("`{metric}`")).collect();
    format!("the name of {} says that lower is better", some_of(&names, ", "))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Warning {
    SpreadGrew(Vec<Slot>),
    MeanNearZero(Vec<Slot>),
    SeedsCollapsed(Vec<u32>),
    AllMovedSeedsWorse {
        moved: usize,
    },
    FewSeedsForSuite {
        seeds: usize,
        benchmarks: usize,
        needed: usize,
    },
    /// Every seed got worse, and only the t-tests let it pass.
    Unconfirmed {
        needed: usize,
    },
    CloseCall {
        needed: usize,
    },
    /// In the baseline, or in what is about to become it.
    Diverged(Vec<u32>),
    Added(Vec<Slot>),
    SeedsLeftOut(usize),
    NoReserve(Failure),
    SeedUnused,
    NotRepeatable,
    NoDirection(Vec<String>),
    Moved {
        from: String,
    },
    MoreSeedsDeclared {
        declared: usize,
        stored: usize,
    },
    /// What would be an error, were the baseline not about to be replaced.
    Replaced(Failure),
    NoTimeGolden {
        architecture: String,
    },
    GoldenNotSaved {
        cause: String,
    },
    TimeUndecided,
    CompilerChanged {
        old: String,
        new: String,
    },
    MachineSlow {
        percent: f64,
    },
    /// What would be an error, had the benchmark not failed by what could be judged.
    PartlyJudged(Failure),
    HeapUnseen,
    ExpectationUnjudged,
    FuelExcused,
    LittleFuel(u64),
    TimeSpreadMoved {
        old_ms: f64,
        new_ms: f64,
    },
    NoisyTimes,
    TimeOutliers(usize),
}

impl Warning {
    /// A promise to scripts: add more, but rename none.
    pub fn code(&self) -> &'static str {
        match self {
            Self::SpreadGrew(_) => "spread_grew",
            Self::MeanNearZero(_) => "mean_near_zero",
            Self::SeedsCollapsed(_) => "seeds_collapsed",
            Self::AllMovedSeedsWorse { .. } => "all_moved_seeds_worse",
            Self::FewSeedsForSuite { .. } => "few_seeds_for_suite",
            Self::Unconfirmed { .. } => "unconfirmed",
            Self::CloseCall { .. } => "close_call",
            Self::Diverged(_) => "diverged",
            Self::Added(_) => "metrics_added",
            Self::SeedsLeftOut(_) => "seeds_left_out",
            Self::NoReserve(_) => "no_reserve",
            Self::SeedUnused => "seed_unused",
            Self::NotRepeatable => "not_repeatable",
            Self::NoDirection(_) => "no_direction",
            Self::Moved { .. } => "moved",
            Self::MoreSeedsDeclared { .. } => "more_seeds_declared",
            Self::Replaced(_) => "baseline_replaced",
            Self::NoTimeGolden { .. } => "no_time_golden",
            Self::GoldenNotSaved { .. } => "golden_not_saved",
            Self::TimeUndecided => "time_undecided",
            Self::CompilerChanged { .. } => "compiler_changed",
            Self::MachineSlow { .. } => "machine_slow",
            Self::PartlyJudged(_) => "partly_judged",
            Self::HeapUnseen => "heap_unseen",
            Self::ExpectationUnjudged => "expectation_unjudged",
            Self::FuelExcused => "fuel_excused",
            Self::LittleFuel(_) => "little_fuel",
            Self::TimeSpreadMoved { .. } => "time_spread_moved",
            Self::NoisyTimes => "noisy_times",
            Self::TimeOutliers(_) => "time_outliers",
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SpreadGrew(slots) => write!(f, "the spread between seeds grew in {}", some_of(slots, "; ")),
            Self::MeanNearZero(slots) => write!(
                f,
                "the baseline's mean is about 0, so changes are absolute and min_effect does not apply, in {}",
                some_of(slots, "; ")
            ),
            Self::SeedsCollapsed(seeds) => write!(
                f,
                "these seeds fell far below the baseline's worst, but noise with heavy tails could do that: {}",
                some_of(seeds, ", ")
            ),
            Self::AllMovedSeedsWorse { moved } => {
                write!(f, "all the seeds that moved got worse, but {moved} are too few to decide")
            }
            Self::FewSeedsForSuite { seeds, benchmarks, needed } => write!(
                f,
                "with {seeds} seeds among {benchmarks} changed benchmarks, only an extreme result fails: \
                 use at least {needed} seeds"
            ),
            Self::Unconfirmed { needed } => write!(
                f,
                "every seed got worse, but with so few in this suite a t-test must agree, and it does not: \
                 {needed} seeds would decide it"
            ),
            Self::CloseCall { needed } => {
                write!(f, "a close call, with no reserve left: about {needed} seeds on each side would settle it")
            }
            Self::Diverged(seeds) => {
                write!(f, "these seeds diverge to NaN or infinity, and are not judged where they do: {}", seeds.iter().join(", "))
            }
            Self::Added(slots) => write!(f, "only NEW has {}", some_of(slots, "; ")),
            Self::SeedsLeftOut(count) => write!(f, "seeds that only one side has were left out: {count}"),
            Self::NoReserve(failure) => {
                write!(f, "it gets no reserve of further seeds, because of {}", failure.headline().lines().join("; "))
            }
            Self::SeedUnused => f.write_str("every seed returns the same value: is the seed used?"),
            Self::NotRepeatable => f.write_str("a seed gave another result when it was repeated in a fresh worker, so single seeds that collapse are not judged"),
            Self::NoDirection(metrics) => {
                write!(f, "{}, but higher is judged better. {}", sound_lower(metrics), direction_advice(metrics))
            }
            Self::Moved { from } => write!(f, "it has moved from {from}: `pybench update` records that"),
            Self::MoreSeedsDeclared { declared, stored } => write!(
                f,
                "it declares {declared} seeds, but its baseline has {stored}: `pybench update` stores the rest"
            ),
            Self::Replaced(failure) | Self::PartlyJudged(failure) => f.write_str(&failure.cause),
            Self::NoTimeGolden { architecture } => {
                write!(f, "time was not judged: there is no golden for {architecture}")
            }
            Self::GoldenNotSaved { cause } => f.write_str(cause),
            Self::TimeUndecided => {
                f.write_str("the times are too close to the limit, or too noisy, to rule a slowdown in or out")
            }
            Self::CompilerChanged { old, new } => {
                write!(f, "the old component was made by {old}, this one by {new}")
            }
            Self::MachineSlow { percent } => write!(
                f,
                "time was not judged: this machine stayed {percent:.0}% slower at a fixed loop than when the golden \
                 was made. `pybench compare --against REV` cancels that, and `pybench update --resample` accepts it"
            ),
            Self::HeapUnseen => {
                f.write_str("the heap was not judged: one build lacks the names of its functions, so do not strip it")
            }
            Self::ExpectationUnjudged => {
                f.write_str("`expect` cannot be judged here, so the default checks of fuel and memory stand in")
            }
            Self::FuelExcused => f.write_str(
                "more fuel is no failure, since the time is clearly better; machines with no time golden fail it \
                 until `pybench update`",
            ),
            Self::LittleFuel(fuel) => {
                write!(f, "an iteration burns only {fuel} fuel: the work was probably optimised away")
            }
            Self::TimeSpreadMoved { old_ms, new_ms } => {
                write!(f, "the spread of times moved from {old_ms:.2e} ms to {new_ms:.2e} ms")
            }
            Self::NoisyTimes => f.write_str("the spread of times is over half their centre: the measurement is noisy"),
            Self::TimeOutliers(count) => write!(f, "outliers among the samples: {count}"),
        }
    }
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
