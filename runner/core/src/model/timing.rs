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
    /// The time of a fixed walk through memory, which shows whether the caches were. Taken only where it may matter.
    #[serde(default)]
    pub reference_walk: Option<f64>,
    /// That of the code that was timed, which tells whether the two goldens are of one version.
    #[serde(default)]
    pub fuel: Option<u64>,
    pub architecture: String,
    pub timestamp: String,
}

/// What the sandbox counts exactly, the same on every machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub fuel: u64,
    /// The size of the instance's whole memory, stack and set-up included.
    #[serde(rename = "peakMemory")]
    pub linear_memory: u64,
    pub fuel_model: String,
    pub compiler: Option<String>,
    /// How many calls the averages are of. Another build is counted over as many.
    #[serde(default)]
    pub calls: Option<u32>,
    #[serde(default)]
    pub first_call: Option<u64>,
    /// In milliseconds.
    #[serde(default)]
    pub sleep: Option<f64>,
    /// `None` for a component that names no allocator.
    #[serde(default)]
    pub heap: Option<Heap>,
}

/// What one call asks of the allocator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heap {
    pub allocations: f64,
    /// In bytes, as are the rest.
    pub allocated: f64,
    pub peak: u64,
    /// What is still held once the call's result is gone.
    pub retained: f64,
}

impl Counts {
    /// The peak of the heap, where that can be seen.
    pub fn memory(&self) -> u64 {
        self.heap.map_or(self.linear_memory, |heap| heap.peak)
    }

    /// Whether every figure means the same in both.
    pub fn are_like(&self, other: &Self) -> bool {
        self.fuel_model == other.fuel_model && self.heap.is_some() == other.heap.is_some()
    }
}

/// What one iteration of a timed benchmark costs: in a run, or by its goldens, of which either may be missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub time: Option<TimeStats>,
    pub counts: Option<Counts>,
}

/// What running a timed benchmark gave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub cost: Cost,
    /// Milliseconds per iteration, one for each batch. Those of two builds come in pairs, and process by process.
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
    FirstCall,
    Sleep,
    Memory,
    Allocations,
    Allocated,
    Retained,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Milliseconds,
    Bytes,
    Count,
}

impl Measure {
    /// Those that the sandbox counts. All others are of time.
    pub const COUNTED: [Self; 7] =
        [Self::Fuel, Self::FirstCall, Self::Sleep, Self::Memory, Self::Allocations, Self::Allocated, Self::Retained];

    fn all() -> impl Iterator<Item = Self> {
        use Measure::*;
        [Mean, Median, TrimmedMean, Stddev, Min, Max, Mad, Iqr]
            .into_iter()
            .chain(Self::COUNTED)
            .chain(PERCENTILES.map(Percentile))
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Fuel | Self::FirstCall | Self::Allocations => Unit::Count,
            Self::Memory | Self::Allocated | Self::Retained => Unit::Bytes,
            _ => Unit::Milliseconds,
        }
    }

    pub fn is_time(self) -> bool {
        !Self::COUNTED.contains(&self)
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
            Self::FirstCall => counts?.first_call? as f64,
            Self::Sleep => counts?.sleep?,
            Self::Memory => counts?.memory() as f64,
            Self::Allocations => counts?.heap?.allocations,
            Self::Allocated => counts?.heap?.allocated,
            Self::Retained => counts?.heap?.retained,
        })
    }

    /// Its figures in two costs, if they can be compared.
    pub fn of_both(self, old: &Cost, new: &Cost) -> Option<(f64, f64)> {
        match (self, &old.counts, &new.counts) {
            // Another model comes with another pybench, whose own code in the guest takes other memory.
            (Self::Fuel | Self::FirstCall | Self::Memory, Some(old), Some(new)) if old.fuel_model != new.fuel_model => {
                None
            }
            (Self::Memory, Some(old), Some(new)) if old.heap.is_none() || new.heap.is_none() => {
                Some((old.linear_memory as f64, new.linear_memory as f64))
            }
            _ => self.of(old).zip(self.of(new)),
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TrimmedMean => f.write_str("trimmed_mean"),
            Self::FirstCall => f.write_str("first_call"),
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
