//! Where settings come from, and which place wins.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{ClockSetting, MetricRule, ScoredSettings, Settings, TimedSettings, WORK_CLOCK_MIN_EFFECT, is_near_miss};
use crate::model::{Fault, Fit, Identity, Kind, NamePattern, Problem};

/// Marks a setting that an SDK gives all benchmarks of its language, and that any user's choice beats.
const LANGUAGE_DEFAULT: &str = "default.";

/// One setting's name, and its value as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub name: String,
    pub text: String,
}

impl Assignment {
    pub fn new(name: &str, text: impl ToString) -> Self {
        Self { name: name.to_owned(), text: text.to_string() }
    }
}

/// The settings that stand beside a benchmark, not yet validated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Declared {
    pub assignments: Vec<Assignment>,
    /// The settings are mixed with the function's own keywords, which are passed over.
    pub has_own_keywords: bool,
}

#[derive(Default)]
pub struct CheckedDeclared {
    language_defaults: Vec<Assignment>,
    own: Vec<Assignment>,
}

impl Declared {
    pub fn check(&self, kind: Kind) -> Result<CheckedDeclared> {
        if let Some(name) = self.assignments.iter().map(|assignment| &assignment.name).duplicates().next() {
            bail!("the setting `{name}` is given twice");
        }
        let known = Settings::names(kind);
        let mut checked = CheckedDeclared::default();
        for assignment in &self.assignments {
            let name = assignment.name.as_str();
            if let Some(name) = name.strip_prefix(LANGUAGE_DEFAULT) {
                checked.language_defaults.push(Assignment::new(name, &assignment.text));
            } else if known.contains(&name) {
                checked.own.push(assignment.clone());
            } else if let Some(meant) = known.iter().find(|known| is_near_miss(name, known)) {
                bail!("unknown setting `{name}`: did you mean `{meant}`?");
            } else if !self.has_own_keywords {
                bail!("unknown setting `{name}`: a {} benchmark has {}", kind.label(), known.join(", "));
            }
        }
        Ok(checked)
    }
}

/// A `[bench.PATTERN]` table of the project file.
#[derive(Clone, Debug)]
pub struct BenchEntry {
    pub pattern: NamePattern,
    /// The file and line, for messages.
    pub place: String,
    pub table: Table,
}

/// What `[defaults]` or one `[bench]` entry says.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub assignments: Vec<Assignment>,
    pub metrics: Vec<(String, MetricRule)>,
}

/// Where a setting's value came from, weakest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Language,
    WorkClock,
    Defaults,
    BenchEntry { pattern: String },
    Benchmark,
    Flag,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Language => f.write_str("the language"),
            Self::WorkClock => f.write_str("clock = \"work\""),
            Self::Defaults => f.write_str("pybench.toml [defaults]"),
            Self::BenchEntry { pattern } => write!(f, "pybench.toml [bench.{pattern:?}]"),
            Self::Benchmark => f.write_str("the benchmark"),
            Self::Flag => f.write_str("a flag"),
        }
    }
}

/// By setting. One that is absent has its built-in default.
pub type Origins = BTreeMap<String, Origin>;

/// The settings that come from outside the benchmarks. Each has passed [`Assignment::check`].
#[derive(Clone, Debug, Default)]
pub struct Layers {
    pub defaults: Table,
    /// In the order of the file.
    pub bench_entries: Vec<BenchEntry>,
    pub flags: Vec<Assignment>,
    /// The benchmarks that the project file leaves out.
    pub excluded: Vec<String>,
}

impl Layers {
    pub fn resolve(&self, kind: Kind, id: &Identity, declared: &CheckedDeclared) -> Result<(Settings, Origins)> {
        let mut layers =
            vec![(Origin::Language, &declared.language_defaults), (Origin::Defaults, &self.defaults.assignments)];
        // A closer fit wins, and among equals the later entry.
        let entries = self.bench_entries.iter().filter_map(|entry| Some((entry.pattern.fit(id)?, entry)));
        let mut metric_tables = vec![(&self.defaults, false)];
        for (fit, entry) in entries.sorted_by_key(|(fit, _)| *fit) {
            layers.push((Origin::BenchEntry { pattern: entry.pattern.text.clone() }, &entry.table.assignments));
            metric_tables.push((&entry.table, fit != Fit::Glob));
        }
        layers.extend([(Origin::Benchmark, &declared.own), (Origin::Flag, &self.flags)]);

        let (mut settings, mut origins) = (Settings::default_of(kind), Origins::new());
        for (origin, assignments) in layers {
            for assignment in assignments {
                settings.assign(assignment)?;
                origins.insert(assignment.name.clone(), origin.clone());
            }
        }
        if let Settings::Timed(TimedSettings { throughput: Some(throughput), .. }) = &settings {
            throughput.at(id.point.as_ref())?;
        }
        if let Settings::Scored(settings) = &mut settings {
            if settings.clock == ClockSetting::Work && !origins.contains_key("min_effect") {
                settings.min_effect = Some(WORK_CLOCK_MIN_EFFECT);
                origins.insert("min_effect".to_owned(), Origin::WorkClock);
            }
            for (table, is_required) in metric_tables {
                for (name, rule) in &table.metrics {
                    let own = settings.metrics.0.entry(name.clone()).or_default();
                    *own = MetricRule { is_required, ..rule.over(*own) };
                }
            }
        }
        Ok((settings, origins))
    }

    /// The settings of a benchmark that is known only from a score file.
    pub fn for_stored(&self, id: &Identity) -> ScoredSettings {
        match self.resolve(Kind::Scored, id, &CheckedDeclared::default()) {
            Ok((Settings::Scored(settings), _)) => settings,
            _ => unreachable!("the layers were checked"),
        }
    }

    /// The names of all metrics that have a rule.
    pub fn ruled_metrics(&self) -> impl Iterator<Item = &String> {
        let tables = self.bench_entries.iter().map(|entry| &entry.table).chain([&self.defaults]);
        tables.flat_map(|table| &table.metrics).map(|(name, _)| name)
    }

    /// The time for work that belongs to no one benchmark, such as discovery.
    pub fn timeout(&self) -> Duration {
        let mut settings = ScoredSettings::default();
        for assignment in self.defaults.assignments.iter().chain(&self.flags) {
            settings.assign(assignment).expect("the layers were checked");
        }
        settings.timeout
    }

    /// What is wrong with the `[bench]` entries, given every benchmark of the suite.
    pub fn unused_entries(&self, suite: &[(&Identity, Kind)]) -> Vec<Problem> {
        let mut problems = Vec::new();
        for BenchEntry { pattern, place, table } in &self.bench_entries {
            let matched = suite.iter().filter(|(id, _)| pattern.fit(id).is_some());
            let kinds: Vec<Kind> = matched.map(|(_, kind)| *kind).sorted().dedup().collect();
            let applies = |name: &str| kinds.iter().any(|&kind| Settings::names(kind).contains(&name));
            let entry = format!("[bench.{:?}]", pattern.text);
            let unused = table.assignments.iter().map(|assignment| &*assignment.name).find(|name| !applies(name));
            let unused = unused.or((!table.metrics.is_empty() && !kinds.contains(&Kind::Scored)).then_some("metrics"));
            let cause = match (kinds.first(), unused) {
                (None, _) => format!("{entry} matches no benchmark"),
                (Some(kind), Some(name)) => {
                    format!("{entry} sets `{name}`, but matches only {} benchmarks, which lack it", kind.label())
                }
                (Some(_), None) => continue,
            };
            problems.push(Problem::new(place, Fault::NoMatch, cause));
        }
        problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(pattern: &str, name: &str, text: &str) -> BenchEntry {
        let assignments = vec![Assignment::new(name, text)];
        BenchEntry {
            pattern: NamePattern::new(pattern),
            place: "here".to_owned(),
            table: Table { assignments, metrics: Vec::new() },
        }
    }

    fn alpha(layers: &Layers, declared: &[(&str, &str)]) -> (f64, Option<Origin>) {
        let assignments = declared.iter().map(|(name, text)| Assignment::new(name, text)).collect();
        let declared = Declared { assignments, has_own_keywords: false }.check(Kind::Scored).unwrap();
        match layers.resolve(Kind::Scored, &Identity::named("bench_x_n=1"), &declared).unwrap() {
            (Settings::Scored(settings), mut origins) => (settings.alpha, origins.remove("alpha")),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn each_layer_beats_those_below_it() {
        let mut layers = Layers::default();
        assert_eq!(alpha(&layers, &[]), (0.05, None));
        let language = ("default.alpha", "0.1");
        assert_eq!(alpha(&layers, &[language]), (0.1, Some(Origin::Language)));
        layers.defaults.assignments.push(Assignment::new("alpha", 0.2));
        assert_eq!(alpha(&layers, &[language]), (0.2, Some(Origin::Defaults)));
        layers.bench_entries.push(entry("bench_*", "alpha", "0.3"));
        assert_eq!(alpha(&layers, &[]).0, 0.3);
        assert_eq!(alpha(&layers, &[("alpha", "0.4")]), (0.4, Some(Origin::Benchmark)));
        layers.flags.push(Assignment::new("alpha", 0.01));
        assert_eq!(alpha(&layers, &[("alpha", "0.4")]), (0.01, Some(Origin::Flag)));
    }

    #[test]
    fn a_name_beats_a_sweep_which_beats_the_last_glob() {
        let entries = [("bench_x_n=1", "0.1"), ("bench_x", "0.2"), ("bench_x*", "0.3"), ("*", "0.4")];
        let entries = entries.map(|(pattern, text)| entry(pattern, "alpha", text));
        let from = |first: usize| alpha(&Layers { bench_entries: entries[first..].into(), ..Layers::default() }, &[]).0;
        assert_eq!([0, 1, 2].map(from), [0.1, 0.2, 0.4]);
    }

    #[test]
    fn the_work_clock_brings_a_minimum_effect_unless_one_is_chosen() {
        let min_effect = |settings: &[(&str, &str)]| {
            let flags = settings.iter().map(|(name, text)| Assignment::new(name, text)).collect();
            Layers { flags, ..Layers::default() }.for_stored(&Identity::named("bench_x")).min_effect
        };
        assert_eq!([min_effect(&[]), min_effect(&[("clock", "work")])], [None, Some(0.01)]);
        assert_eq!(min_effect(&[("clock", "work"), ("min_effect", "off")]), None);
    }

    #[test]
    fn an_entry_must_apply_to_something() {
        let bench_entries =
            vec![entry("bench_x", "warmup", "1"), entry("bench_y", "alpha", "0.1"), entry("*", "n_seeds", "9")];
        let layers = Layers { bench_entries, ..Layers::default() };
        let problems = layers.unused_entries(&[(&Identity::named("bench_x"), Kind::Scored)]);
        assert_eq!(
            problems.iter().map(|problem| &problem.failure.cause).collect_vec(),
            [
                "[bench.\"bench_x\"] sets `warmup`, but matches only scored benchmarks, which lack it",
                "[bench.\"bench_y\"] matches no benchmark"
            ]
        );
    }
}
