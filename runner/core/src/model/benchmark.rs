//! Benchmarks as programs declare them, and as they stand once that is checked.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::limits;
use crate::settings::{Declared, Layers, Origins, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Scored,
    Timed,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Scored => "scored",
            Self::Timed => "timed",
        }
    }
}

/// How a backend reaches a benchmark inside its program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Entry {
    Suite { function: String, point: u32 },
    Bare { export: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    pub parameter: String,
    pub values: Vec<String>,
}

/// A function as its program declares it, not yet validated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    /// Why it cannot be run, if the program knows that already.
    pub kind: Result<Kind, String>,
    pub bare_export: Option<String>,
    pub settings: Declared,
    pub sweep: Option<Sweep>,
}

/// One value of a sweep.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub function: String,
    pub parameter: String,
    pub value: String,
    pub position: usize,
}

impl Point {
    /// The point that a stored benchmark's name spells, taking the parameter to be one word.
    pub fn from_name(name: &str) -> Option<Self> {
        let (head, value) = name.split_once('=')?;
        let (function, parameter) = head.rsplit_once('_')?;
        Some(Self {
            function: function.to_owned(),
            parameter: parameter.to_owned(),
            value: value.to_owned(),
            position: 0,
        })
    }

    fn benchmark_name(&self) -> String {
        format!("{}_{}={}", self.function, self.parameter, self.value)
    }
}

/// Where a runnable benchmark comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Home {
    /// The path that the user would name to run it.
    pub path: PathBuf,
    /// The hash of its program: the code and all sources.
    pub program: String,
}

/// Which benchmark something is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub name: String,
    pub point: Option<Point>,
    /// `None` for one that is known only by its stored results.
    pub home: Option<Home>,
}

impl Identity {
    pub fn stored(name: &str) -> Self {
        Self { name: name.to_owned(), point: Point::from_name(name), home: None }
    }

    /// The name that all the points of its sweep share, or else its own.
    pub fn function(&self) -> &str {
        self.point.as_ref().map_or(&self.name, |point| &point.function)
    }
}

/// A benchmark that can be run.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub id: Identity,
    pub entry: Entry,
    pub settings: Settings,
    pub origins: Origins,
}

impl Declaration {
    /// Validates the declaration and makes a benchmark of each sweep point.
    pub fn resolve(&self, home: &Home, layers: &Layers) -> Result<Vec<Benchmark>> {
        let kind = self.kind.clone().map_err(anyhow::Error::msg)?;
        ensure!(self.name.starts_with("bench_"), "a benchmark's name must start with `bench_`");
        let declared = self.settings.check(kind)?;
        let mut benchmarks = Vec::new();
        for point in self.points()? {
            let name = point.as_ref().map_or_else(|| self.name.clone(), Point::benchmark_name);
            limits::check_name(&name)?;
            let entry = self.entry(point.as_ref());
            let id = Identity { name, point, home: Some(home.clone()) };
            let (settings, origins) = layers.resolve(kind, &id, &declared)?;
            benchmarks.push(Benchmark { id, entry, settings, origins });
        }
        Ok(benchmarks)
    }

    fn entry(&self, point: Option<&Point>) -> Entry {
        match &self.bare_export {
            Some(export) => Entry::Bare { export: export.clone() },
            None => Entry::Suite { function: self.name.clone(), point: point.map_or(0, |point| point.position as u32) },
        }
    }

    fn points(&self) -> Result<Vec<Option<Point>>> {
        let Some(Sweep { parameter, values }) = &self.sweep else { return Ok(vec![None]) };
        ensure!(!parameter.trim().is_empty(), "the sweep's parameter has no name");
        ensure!(!values.is_empty(), "the sweep over `{parameter}` has no values");
        limits::check_count(values.len(), limits::BENCHMARKS, "benchmarks in a sweep")?;
        if values.iter().any(|value| value.trim().is_empty()) {
            bail!("the sweep over `{parameter}` has an empty value");
        }
        if let Some(value) = values.iter().duplicates().next() {
            bail!("the sweep over `{parameter}` repeats the value `{value}`");
        }
        let point = |(position, value): (usize, &String)| {
            let (function, parameter) = (self.name.clone(), parameter.clone());
            Some(Point { function, parameter, value: value.clone(), position })
        };
        Ok(values.iter().enumerate().map(point).collect())
    }
}
