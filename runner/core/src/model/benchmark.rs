//! Benchmarks as programs declare them, and as they stand once that is checked.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Label, limits};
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
    Suite { function: String, point: u32, has_input: bool },
    Bare { export: String },
}

impl Entry {
    /// Whether it is scored, and has an input that its seeds share.
    pub fn has_input(&self) -> bool {
        matches!(self, Self::Suite { has_input: true, .. })
    }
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
    /// The file that it was imported from under this same name, as the guest knows that file.
    pub imported_from: Option<String>,
    pub has_input: bool,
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
    /// The point that a stored benchmark's name spells. With no `function`, the parameter is taken to be one word.
    fn from_name(name: &str, function: Option<&str>) -> Option<Self> {
        let (head, value) = name.split_once('=')?;
        let known = function.and_then(|function| Some((function, head.strip_prefix(function)?.strip_prefix('_')?)));
        let (function, parameter) = known.or_else(|| head.rsplit_once('_'))?;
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

/// Which way a benchmark is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackendKind {
    #[default]
    Sandbox,
    /// In the user's own Python.
    Native,
}

/// Where a runnable benchmark comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Home {
    /// The path that the user would name to run it.
    pub path: PathBuf,
    /// The hash of its program: the code and all sources.
    pub program: String,
    pub backend: BackendKind,
    pub numpy: Option<NumPy>,
}

/// The NumPy that a program gets in the sandbox.
#[derive(Clone, Debug, PartialEq)]
pub struct NumPy {
    pub version: String,
    /// The version of the user's own, if there is one.
    pub installed: Option<String>,
}

/// Which benchmark something is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub name: String,
    pub point: Option<Point>,
    /// `None` for one that is known only by its stored results.
    pub home: Option<Home>,
    pub label: Label,
}

impl Identity {
    pub fn stored(name: &str, label: Label) -> Self {
        Self { name: name.to_owned(), point: Point::from_name(name, label.sweep.as_deref()), home: None, label }
    }

    /// With no label.
    pub fn named(name: &str) -> Self {
        Self::stored(name, Label::default())
    }

    /// Whether it is a point of the sweep `function`, or may be where no label says.
    pub fn is_point_of(&self, function: &str) -> bool {
        match &self.label.sweep {
            Some(own) => own == function || unqualified(own) == function,
            None => {
                let parameter = self.name.split_once('=').and_then(|(head, _)| head.strip_prefix(function));
                parameter.is_some_and(|parameter| parameter.starts_with('_'))
            }
        }
    }

    pub fn backend(&self) -> Option<BackendKind> {
        self.home.as_ref().map(|home| home.backend)
    }

    pub fn numpy(&self) -> Option<&NumPy> {
        self.home.as_ref()?.numpy.as_ref()
    }

    /// The name that all the points of its sweep share, or else its own.
    pub fn function(&self) -> &str {
        self.point.as_ref().map_or(&self.name, |point| &point.function)
    }
}

/// Stands between a package and a function, where several packages use the function's name.
const QUALIFIER: &str = "::";

pub fn qualified(package: &str, function: &str) -> String {
    format!("{package}{QUALIFIER}{function}")
}

/// A benchmark's name without its package. A sweep's value may hold the qualifier too.
pub fn unqualified(name: &str) -> &str {
    name.split_once(QUALIFIER).filter(|(head, _)| !head.contains('=')).map_or(name, |(_, rest)| rest)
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
    /// As the suite interface gives it, with remarks among the settings.
    pub fn of_suite(name: String, kind: Kind, mut settings: Declared, sweep: Option<Sweep>) -> Self {
        let mut remark =
            |key: &str| settings.assignments.extract_if(.., |own| own.name == key).last().map(|own| own.text);
        let (error, imported_from) = (remark("pybench.error"), remark("pybench.imported-from"));
        let has_input = remark("pybench.input").is_some();
        Self { name, kind: error.map_or(Ok(kind), Err), bare_export: None, settings, sweep, imported_from, has_input }
    }

    /// A function that cannot be run, and why.
    pub fn refused(name: &str, cause: String) -> Self {
        let (bare_export, settings, sweep, imported_from, has_input) = Default::default();
        Self { name: name.to_owned(), kind: Err(cause), bare_export, settings, sweep, imported_from, has_input }
    }

    /// Validates the declaration and makes a benchmark of each sweep point. `function` is its name in the suite.
    pub fn resolve(&self, function: &str, home: &Home, label: &Label, layers: &Layers) -> Result<Vec<Benchmark>> {
        let kind = self.kind.clone().map_err(anyhow::Error::msg)?;
        ensure!(self.name.starts_with("bench_"), "a benchmark's name must start with `bench_`");
        let declared = self.settings.check(kind)?;
        let mut benchmarks = Vec::new();
        for point in self.points(function)? {
            let name = point.as_ref().map_or_else(|| function.to_owned(), Point::benchmark_name);
            limits::check_name(&name)?;
            let entry = self.entry(point.as_ref());
            let label = Label { sweep: point.as_ref().map(|_| function.to_owned()), ..label.clone() };
            let id = Identity { name, point, home: Some(home.clone()), label };
            let (settings, origins) = layers.resolve(kind, &id, &declared)?;
            benchmarks.push(Benchmark { id, entry, settings, origins });
        }
        Ok(benchmarks)
    }

    fn entry(&self, point: Option<&Point>) -> Entry {
        match &self.bare_export {
            Some(export) => Entry::Bare { export: export.clone() },
            None => Entry::Suite {
                function: self.name.clone(),
                point: point.map_or(0, |point| point.position as u32),
                has_input: self.has_input,
            },
        }
    }

    fn points(&self, function: &str) -> Result<Vec<Option<Point>>> {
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
            let (function, parameter) = (function.to_owned(), parameter.clone());
            Some(Point { function, parameter, value: value.clone(), position })
        };
        Ok(values.iter().enumerate().map(point).collect())
    }
}
