//! How much one call of a timed benchmark gets through.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::Point;

const FORM: &str = "it must be an amount and `bytes` or `items`, as in \"4096 bytes\" or \"rows * columns items\"";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkUnit {
    Bytes,
    Items,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Throughput {
    /// Numbers, and parameters of the sweep.
    factors: Vec<String>,
    unit: WorkUnit,
}

/// What one call does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    pub amount: f64,
    pub unit: WorkUnit,
}

impl Throughput {
    pub fn at(&self, point: Option<&Point>) -> Result<Work> {
        let value = |factor: &String| {
            let text = point.and_then(|point| point.value_of(factor)).unwrap_or(factor);
            let number = text.replace('_', "").parse::<f64>().ok().filter(|own| own.is_finite() && *own >= 0.0);
            number.with_context(|| format!("in `throughput`, `{factor}` is neither a number nor a sweep over numbers"))
        };
        Ok(Work { amount: self.factors.iter().map(value).product::<Result<_>>()?, unit: self.unit })
    }
}

impl FromStr for Throughput {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (amount, unit) = text.rsplit_once(' ').context(FORM)?;
        let unit = match unit.to_lowercase().trim_end_matches('s') {
            "byte" => Some(WorkUnit::Bytes),
            "item" | "element" => Some(WorkUnit::Items),
            _ => None,
        };
        let factors: Vec<String> = amount.split('*').map(|factor| factor.trim().to_owned()).collect();
        ensure!(factors.iter().all(|factor| !factor.is_empty()), FORM);
        Ok(Self { factors, unit: unit.context(FORM)? })
    }
}

impl fmt::Display for Throughput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.factors.join(" * "), if self.unit == WorkUnit::Bytes { "bytes" } else { "items" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn work(text: &str) -> Result<Work> {
        let point = Point { function: "bench_a".into(), parameter: "n".into(), value: "10,m=3".into(), position: 0 };
        text.parse::<Throughput>()?.at(Some(&point))
    }

    #[test]
    fn an_amount_is_a_product_of_numbers_and_parameters() {
        assert_eq!(work("4*n * m Bytes").unwrap(), Work { amount: 120.0, unit: WorkUnit::Bytes });
        assert_eq!(work("1_000 items").unwrap(), Work { amount: 1000.0, unit: WorkUnit::Items });
        for text in ["4096", "4 KiB", "k items", "* bytes", "-1 items"] {
            assert!(work(text).is_err(), "{text}");
        }
    }
}
