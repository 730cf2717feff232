use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Those that golds-gym stores.
pub const PERCENTILES: [u8; 9] = [50, 66, 75, 80, 90, 95, 98, 99, 100];

/// Times of one iteration in milliseconds, with the keys of a golden file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimeStats {
    pub mean: f64,
    pub stddev: f64,
    pub median: f64,
    pub min: f64,
    pub max: f64,
    pub percentiles: Vec<(u8, f64)>,
    pub trimmed_mean: f64,
    pub mad: f64,
    pub iqr: f64,
    pub outliers: Vec<f64>,
    /// The time of a fixed loop beside the samples, which shows whether the core was being shared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_loop: Option<f64>,
    pub architecture: String,
    pub timestamp: String,
}

/// What the sandbox counts exactly, the same on every machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub fuel: u64,
    pub peak_memory: u64,
    pub fuel_model: String,
    pub compiler: Option<String>,
}

/// What one iteration of a timed benchmark costs: in a run, or by its goldens, of which either may be missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub time: Option<TimeStats>,
    pub counts: Option<Counts>,
}

impl Cost {
    pub fn reference_loop(&self) -> Option<f64> {
        self.time.as_ref()?.reference_loop
    }
}

/// What running a timed benchmark gave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub cost: Cost,
    /// Milliseconds per iteration, one for each batch.
    pub samples: Vec<f64>,
}

/// One figure of a [`Cost`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    Mean,
    Median,
    TrimmedMean,
    Stddev,
    Min,
    Max,
    Mad,
    Iqr,
    Percentile(u8),
    Fuel,
    Memory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Milliseconds,
    Bytes,
    Count,
}

impl Measure {
    fn all() -> impl Iterator<Item = Self> {
        use Measure::*;
        [Mean, Median, TrimmedMean, Stddev, Min, Max, Mad, Iqr, Fuel, Memory]
            .into_iter()
            .chain(PERCENTILES.map(Percentile))
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Fuel => Unit::Count,
            Self::Memory => Unit::Bytes,
            _ => Unit::Milliseconds,
        }
    }

    pub fn is_time(self) -> bool {
        self.unit() == Unit::Milliseconds
    }

    pub fn of(self, cost: &Cost) -> Option<f64> {
        let (time, counts) = (cost.time.as_ref(), cost.counts.as_ref());
        Some(match self {
            Self::Mean => time?.mean,
            Self::Median => time?.median,
            Self::TrimmedMean => time?.trimmed_mean,
            Self::Stddev => time?.stddev,
            Self::Min => time?.min,
            Self::Max => time?.max,
            Self::Mad => time?.mad,
            Self::Iqr => time?.iqr,
            Self::Percentile(rank) => time?.percentiles.iter().find(|pair| pair.0 == rank)?.1,
            Self::Fuel => counts?.fuel as f64,
            Self::Memory => counts?.peak_memory as f64,
        })
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TrimmedMean => f.write_str("trimmed_mean"),
            Self::Percentile(rank) => write!(f, "p{rank}"),
            plain => f.write_str(&format!("{plain:?}").to_lowercase()),
        }
    }
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        Self::all()
            .find(|measure| measure.to_string() == word)
            .with_context(|| format!("`{word}` is not one of {}", Self::all().join(", ")))
    }
}
