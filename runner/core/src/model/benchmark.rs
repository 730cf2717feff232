//! Benchmarks as programs declare them, and as they stand once that is checked.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Label, limits};
use crate::settings::{Assignment, Declared, Layers, Origins, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    Suite { function: String, point: u32, has_input: bool, is_adopted: bool },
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
    /// Each combination of their values is a point, and the last one's value changes fastest.
    pub sweeps: Vec<Sweep>,
    /// The file that it was imported from under this same name, as the guest knows that file.
    pub imported_from: Option<String>,
    /// Where a test is written, and each that it overrides. One that is refused here may be inherited elsewhere.
    pub written_at: Vec<String>,
    pub has_input: bool,
    /// For one that was written for another harness, and has a name of its own: the point that it is run at.
    pub adopted: Option<u32>,
}

/// One value of a sweep.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub function: String,
    pub parameter: String,
    /// Further parameters follow the first one's value, as in `10,depth=2`.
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

    /// Each parameter with its value, which may hold commas of its own.
    pub fn assignments(&self) -> Vec<(&str, &str)> {
        let (mut found, mut rest) = (Vec::new(), &*self.value);
        let is_name = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
        while let Some((head, name, value)) = rest.rmatch_indices(',').find_map(|(comma, _)| {
            let (name, value) = rest[comma + 1..].split_once('=').filter(|(name, _)| is_name(name))?;
            Some((&rest[..comma], name, value))
        }) {
            found.push((name, value));
            rest = head;
        }
        found.into_iter().chain([(&*self.parameter, rest)]).rev().collect()
    }

    pub fn value_of(&self, parameter: &str) -> Option<&str> {
        self.assignments().into_iter().find(|(name, _)| *name == parameter).map(|(_, value)| value)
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
        let point = Point::from_name(name, label.sweep.as_deref()).filter(|_| label.may_be_of_sweep());
        Self { name: name.to_owned(), point, home: None, label }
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
                self.label.may_be_of_sweep() && parameter.is_some_and(|parameter| parameter.starts_with('_'))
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
        let mut declaration = Self { sweeps: Vec::from_iter(sweep), ..Self::plain(&name, Ok(kind)) };
        settings.assignments.retain(|remark| !declaration.take_remark(remark));
        Self { settings, ..declaration }
    }

    /// False for a setting.
    fn take_remark(&mut self, Assignment { name, text }: &Assignment) -> bool {
        match (name.as_str(), self.sweeps.last_mut()) {
            ("pybench.error", _) => self.kind = Err(text.clone()),
            ("pybench.imported-from", _) => self.imported_from = Some(text.clone()),
            ("pybench.written-at", _) => self.written_at.push(text.clone()),
            ("pybench.input", _) => self.has_input = true,
            ("pybench.adopted", _) => self.adopted = text.parse().ok(),
            ("pybench.sweep", _) => self.sweeps.push(Sweep { parameter: text.clone(), values: Vec::new() }),
            ("pybench.sweep-value", Some(sweep)) => sweep.values.push(text.clone()),
            _ => return false,
        }
        true
    }

    /// With no settings and no sweep.
    pub fn plain(name: &str, kind: Result<Kind, String>) -> Self {
        let (bare_export, settings, sweeps, imported_from, written_at, has_input, adopted) = Default::default();
        Self {
            name: name.to_owned(),
            kind,
            bare_export,
            settings,
            sweeps,
            imported_from,
            written_at,
            has_input,
            adopted,
        }
    }

    /// A function that cannot be run, and why.
    pub fn refused(name: &str, cause: String) -> Self {
        Self::plain(name, Err(cause))
    }

    pub fn point_count(&self) -> usize {
        self.sweeps.iter().fold(1, |count, sweep| count.saturating_mul(sweep.values.len()))
    }

    /// Validates the declaration and makes a benchmark of each sweep point. `function` is its name in the suite.
    pub fn resolve(&self, function: &str, home: &Home, label: &Label, layers: &Layers) -> Result<Vec<Benchmark>> {
        let kind = self.kind.clone().map_err(anyhow::Error::msg)?;
        let is_named_well = self.adopted.is_some() || self.name.starts_with("bench_");
        ensure!(is_named_well, "a benchmark's name must start with `bench_`");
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
                point: point.map_or(self.adopted.unwrap_or(0), |point| point.position as u32),
                has_input: self.has_input,
                is_adopted: self.adopted.is_some(),
            },
        }
    }

    fn points(&self, function: &str) -> Result<Vec<Option<Point>>> {
        let Some((first, others)) = self.sweeps.split_first() else { return Ok(vec![None]) };
        limits::check_count(self.point_count(), limits::BENCHMARKS, "benchmarks in a sweep")?;
        self.sweeps.iter().try_for_each(Sweep::check)?;
        if let Some(parameter) = self.sweeps.iter().map(|sweep| &sweep.parameter).duplicates().next() {
            bail!("`{parameter}` is swept twice");
        }
        let mut values = first.values.clone();
        for Sweep { parameter, values: own } in others {
            values =
                values.iter().cartesian_product(own).map(|(head, own)| format!("{head},{parameter}={own}")).collect();
        }
        let point = |(position, value)| {
            Some(Point { function: function.to_owned(), parameter: first.parameter.clone(), value, position })
        };
        Ok(values.into_iter().enumerate().map(point).collect())
    }
}

impl Sweep {
    fn check(&self) -> Result<()> {
        let Self { parameter, values } = self;
        ensure!(!parameter.trim().is_empty(), "the sweep's parameter has no name");
        ensure!(!values.is_empty(), "the sweep over `{parameter}` has no values");
        ensure!(values.iter().all(|value| !value.trim().is_empty()), "the sweep over `{parameter}` has an empty value");
        match values.iter().duplicates().next() {
            Some(value) => bail!("the sweep over `{parameter}` repeats the value `{value}`"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(more: &[(&str, &str)]) -> Result<Vec<Point>> {
        let assignments = more.iter().map(|(name, text)| Assignment::new(name, text)).collect();
        let first = Sweep { parameter: "n".into(), values: vec!["1".into(), "2".into()] };
        let settings = Declared { assignments, has_own_keywords: false };
        let declaration = Declaration::of_suite("bench_a".into(), Kind::Timed, settings, Some(first));
        Ok(declaration.points("bench_a")?.into_iter().flatten().collect())
    }

    #[test]
    fn several_parameters_give_each_combination_with_the_last_changing_fastest() {
        let all =
            points(&[("pybench.sweep", "m"), ("pybench.sweep-value", "x"), ("pybench.sweep-value", "y")]).unwrap();
        let names = all.iter().map(Point::benchmark_name).collect_vec();
        assert_eq!(names, ["bench_a_n=1,m=x", "bench_a_n=1,m=y", "bench_a_n=2,m=x", "bench_a_n=2,m=y"]);
        assert_eq!(["n", "m", "k"].map(|name| all[1].value_of(name)), [Some("1"), Some("y"), None]);
        assert!(points(&[("pybench.sweep", "m")]).unwrap_err().to_string().contains("`m` has no values"));
    }
}
