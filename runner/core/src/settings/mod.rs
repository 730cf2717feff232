//! Every setting, spelled once: its name, type, default and reader.

mod expectation;
mod layers;
mod metrics;
pub mod parse;
mod throughput;
mod value;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

pub use self::expectation::{Bound, Condition, Expectation};
pub use self::layers::{Assignment, BenchEntry, CheckedDeclared, Declared, Layers, Origin, Origins, Table};
pub use self::metrics::{Better, MetricRule, MetricRules, Steps};
use self::parse::{alpha, duration, not_negative, number, optional, percent, share, switch, whole};
pub use self::throughput::{Throughput, Work, WorkUnit};
pub use self::value::SettingValue;
use crate::model::{Kind, limits};

/// The Python pybench's default, which catches a drop of half a deviation four times in five.
pub const DEFAULT_SEEDS: usize = 30;
/// The usual level of significance.
pub const DEFAULT_ALPHA: f64 = 0.05;
/// Long enough for a real training run, and short enough that a hang does not hold up CI for hours.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// A search against the clock does a little more or less after any edit, which must not count.
const WORK_CLOCK_MIN_EFFECT: f64 = 0.01;
/// Iterations reach a guest as a 32-bit number.
const MOST_ITERATIONS: usize = 1_000_000_000;
/// All samples are kept, and written to reports.
const MOST_SAMPLES: usize = 100_000;

/// Defines a struct of settings from lines of `name: type = default, reader;`, and other fields after `and`.
macro_rules! settings {
    ($settings:ident { $($(#[$doc:meta])* $name:ident: $type:ty = $default:expr, $read:expr;)* } $(and $field:ident: $field_type:ty)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $settings {
            $($(#[$doc])* pub $name: $type,)*
            $(pub $field: $field_type,)?
        }

        impl Default for $settings {
            fn default() -> Self {
                Self { $($name: $default,)* $($field: Default::default(),)? }
            }
        }

        impl $settings {
            const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Passes over a setting that only the other kind of benchmark has.
            pub fn assign(&mut self, Assignment { name, text }: &Assignment) -> Result<()> {
                let invalid = || format!("invalid setting {name} = {text:.300}");
                match name.as_str() {
                    $(stringify!($name) => {
                        let read: fn(&str) -> Result<$type> = $read;
                        self.$name = read(text.trim()).with_context(invalid)?;
                    })*
                    _ => {}
                }
                Ok(())
            }

            pub fn values(&self) -> Vec<(&'static str, SettingValue)> {
                vec![$((stringify!($name), SettingValue::of(stringify!($name), self.$name.clone()))),*]
            }
        }
    };
}

fn timeout(text: &str) -> Result<Duration> {
    Ok(optional(text, duration)?.unwrap_or(DEFAULT_TIMEOUT))
}

fn min_effect(text: &str) -> Result<Option<f64>> {
    optional(text, share)
}

/// What the clock that a scored benchmark reads measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ClockSetting {
    /// Nothing, so no result may depend on it.
    #[default]
    Virtual,
    /// Fuel, at about a real core's pace.
    Work,
}

fn clock(text: &str) -> Result<ClockSetting> {
    match text {
        "work" => Ok(ClockSetting::Work),
        "virtual" | "off" | "none" => Ok(ClockSetting::Virtual),
        _ => bail!("it must be \"work\" or \"virtual\""),
    }
}

settings!(ScoredSettings {
    /// `None` where undeclared: a stored baseline then keeps its own number of seeds.
    n_seeds: Option<usize> = None, |text| optional(text, |text| whole(text, 1, limits::SEEDS));
    /// With the reserve.
    max_seeds: Option<usize> = None, |text| optional(text, |text| whole(text, 1, limits::SEEDS));
    alpha: f64 = DEFAULT_ALPHA, alpha;
    min_effect: Option<f64> = None, min_effect;
    /// A curve that stops early keeps its last value.
    carry_forward: bool = false, switch;
    workers: Option<usize> = None, |text| optional(text, |text| whole(text, 1, limits::SEEDS));
    timeout: Duration = DEFAULT_TIMEOUT, timeout;
    clock: ClockSetting = ClockSetting::Virtual, clock;
} and metrics: MetricRules);

impl ScoredSettings {
    /// How many seeds a benchmark with no baseline starts with.
    pub fn first_count(&self) -> usize {
        self.n_seeds.unwrap_or(DEFAULT_SEEDS.min(self.max_seeds.unwrap_or(usize::MAX)))
    }
}

/// The change of time that passes whatever its percentage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TimeFloor {
    /// One that shrinks for quick benchmarks.
    Auto,
    Off,
    Milliseconds(f64),
}

fn time_floor(text: &str) -> Result<TimeFloor> {
    if text == "auto" {
        return Ok(TimeFloor::Auto);
    }
    Ok(optional(text, not_negative)?.map_or(TimeFloor::Off, TimeFloor::Milliseconds))
}

// The defaults for time are those of golds-gym.
settings!(TimedSettings {
    warmup: usize = 5, |text| whole(text, 0, MOST_ITERATIONS);
    samples: usize = 10, |text| whole(text, 1, MOST_SAMPLES);
    iterations: Option<usize> = None, |text| optional(text, |text| whole(text, 1, MOST_ITERATIONS));
    robust: bool = false, switch;
    trim_percent: f64 = 10.0, |text| number(text, |x| (0.0..50.0).contains(&x), "from 0 to below 50");
    outlier_threshold: f64 = 3.0, |text| number(text, |x| x > 0.0, "above 0");
    tolerance_percent: f64 = 15.0, percent;
    absolute_tolerance_ms: TimeFloor = TimeFloor::Auto, time_floor;
    /// Fuel is exact, so this only has to cover what unrelated edits do to a build.
    fuel_tolerance_percent: f64 = 1.0, percent;
    memory_tolerance_percent: f64 = 5.0, percent;
    variance_tolerance_percent: f64 = 50.0, percent;
    expect: Option<Expectation> = None, |text| optional(text, str::parse);
    throughput: Option<Throughput> = None, |text| optional(text, str::parse);
    /// The members of one are shown side by side.
    group: Option<String> = None, |text| optional(text, |text| Ok(text.to_owned()));
    alpha: f64 = DEFAULT_ALPHA, alpha;
    min_effect: Option<f64> = None, min_effect;
    timeout: Duration = DEFAULT_TIMEOUT, timeout;
});

#[derive(Clone, Debug, PartialEq)]
pub enum Settings {
    Scored(ScoredSettings),
    Timed(TimedSettings),
}

impl Settings {
    pub fn default_of(kind: Kind) -> Self {
        match kind {
            Kind::Scored => Self::Scored(ScoredSettings::default()),
            Kind::Timed => Self::Timed(TimedSettings::default()),
        }
    }

    pub fn names(kind: Kind) -> &'static [&'static str] {
        match kind {
            Kind::Scored => ScoredSettings::NAMES,
            Kind::Timed => TimedSettings::NAMES,
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Scored(_) => Kind::Scored,
            Self::Timed(_) => Kind::Timed,
        }
    }

    pub fn timeout(&self) -> Duration {
        match self {
            Self::Scored(settings) => settings.timeout,
            Self::Timed(settings) => settings.timeout,
        }
    }

    pub fn assign(&mut self, assignment: &Assignment) -> Result<()> {
        match self {
            Self::Scored(settings) => settings.assign(assignment),
            Self::Timed(settings) => settings.assign(assignment),
        }
    }

    pub fn values(&self) -> Vec<(&'static str, SettingValue)> {
        match self {
            Self::Scored(settings) => settings.values(),
            Self::Timed(settings) => settings.values(),
        }
    }
}

fn all_names() -> impl Iterator<Item = &'static str> {
    ScoredSettings::NAMES.iter().chain(TimedSettings::NAMES).copied()
}

/// Of either kind of benchmark.
pub fn is_setting(name: &str) -> bool {
    all_names().any(|known| known == name)
}

impl Assignment {
    /// Checks one that is meant for benchmarks of either kind.
    pub fn check(&self) -> Result<()> {
        let name = &self.name;
        if !is_setting(name) {
            match all_names().find(|known| is_near_miss(name, known)) {
                Some(meant) => bail!("unknown setting `{name}`: did you mean `{meant}`?"),
                None => bail!("unknown setting `{name}`"),
            }
        }
        ScoredSettings::default().assign(self)?;
        TimedSettings::default().assign(self)
    }
}

/// One slip of the fingers, but not a numbered sibling such as `alpha2`.
pub fn is_near_miss(name: &str, known: &str) -> bool {
    strsim::damerau_levenshtein(&name.to_lowercase(), known) <= 1 && !name.ends_with(|c: char| c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_reads_back_as_itself() {
        for kind in [Kind::Scored, Kind::Timed] {
            let mut original = Settings::default_of(kind);
            for (name, text) in [
                ("timeout", "1.5"),
                ("min_effect", "250%"),
                ("n_seeds", "7"),
                ("clock", "work"),
                ("absolute_tolerance_ms", "off"),
                ("expect", "fuel within 2%"),
                ("throughput", "4 * n bytes"),
            ] {
                original.assign(&Assignment::new(name, text)).unwrap();
            }
            let mut copy = Settings::default_of(kind);
            for (name, value) in original.values() {
                copy.assign(&Assignment::new(name, value)).unwrap();
            }
            assert_eq!(copy, original);
            assert_ne!(copy, Settings::default_of(kind));
        }
    }

    #[test]
    fn an_effect_is_a_share_or_a_percentage_and_never_a_guess() {
        assert_eq!(["0.05", "5%", "5 %", "150%"].map(|text| share(text).unwrap()), [0.05, 0.05, 0.05, 1.5]);
        for text in ["1", "5", "-1%", "%"] {
            assert!(share(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_switch_takes_the_usual_words_and_no_others() {
        assert_eq!(["1", "true", "Yes", "ON"].map(|text| switch(text).unwrap()), [true; 4]);
        assert_eq!(["0", "FALSE", "no", "off"].map(|text| switch(text).unwrap()), [false; 4]);
        assert!(switch("2").is_err() && switch("nope").is_err());
    }

    #[test]
    fn a_check_names_the_cause() {
        let message = |name, text| format!("{:#}", Assignment::new(name, text).check().unwrap_err());
        assert_eq!(message("n_seed", "5"), "unknown setting `n_seed`: did you mean `n_seeds`?");
        assert_eq!(message("alpha", "1"), "invalid setting alpha = 1: it must be a number above 0 and below 0.5");
        assert!(message("warmup", "1.5").contains("whole number"));
    }
}
