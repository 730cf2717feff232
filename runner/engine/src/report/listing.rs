//! The output of `pybench list`.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::human::{Page, Style};
use super::text::{inert, inert_json};
use crate::runner::{Listed, Listing};
use crate::store::inert_cell;
use pybench_core::model::Problem;
use pybench_core::plan::ScoredTrial;
use pybench_core::settings::{Origin, SettingValue, Settings};

struct Setting<'a> {
    name: &'static str,
    value: Value,
    /// `None` for the built-in default.
    origin: Option<&'a Origin>,
}

/// All that have a value, and those that were turned off.
fn settings(benchmark: &Listed) -> Vec<Setting<'_>> {
    let mut settings = Vec::new();
    for (name, value) in benchmark.settings.values() {
        let value = match (name, &benchmark.settings) {
            ("n_seeds", Settings::Scored(settings)) => settings.first_count().into(),
            ("carry_forward", Settings::Scored(settings)) if !settings.carry_forward => SettingValue::Off,
            _ => value,
        };
        let origin = benchmark.origins.get(name);
        if value != SettingValue::Off || origin.is_some() {
            settings.push(Setting { name, value: json!(value), origin });
        }
    }
    settings
}

fn source(benchmark: &Listed) -> String {
    let id = &benchmark.id;
    id.home.as_ref().map(|home| home.path.display().to_string()).or(id.label.source.clone()).unwrap_or_default()
}

/// A line of settings for each place that they came from, the strongest first.
pub fn human(benchmarks: &[Listed], style: Style) -> String {
    let mut page = Page::new(style);
    for benchmark in benchmarks {
        let (name, kind) = (&benchmark.id.name, benchmark.settings.kind().label());
        page.line("", &inert(&format!("{name}  {kind}  {}", source(benchmark))));
        let settings = settings(benchmark).into_iter().sorted_by(|a, b| b.origin.cmp(&a.origin));
        for (origin, settings) in &settings.chunk_by(|setting| setting.origin) {
            let value = |value: Value| if value.is_null() { "off".to_owned() } else { value.to_string() };
            let settings = settings.map(|setting| format!("{}={}", setting.name, value(setting.value))).join(" ");
            let origin = origin.map_or("by default".to_owned(), |origin| format!("from {origin}"));
            page.line("  ", &inert(&format!("{origin}: {settings}")));
        }
    }
    page.text
}

/// A table that a job in any language can read, and add its scores to.
pub fn seeds(trials: &[ScoredTrial]) -> anyhow::Result<String> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["benchmark", "seed"])?;
    for trial in trials {
        let name = inert_cell(&inert(&trial.id.name));
        trial.seeds.iter().try_for_each(|seed| table.serialize((&name, seed)))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}

pub fn json(Listing { benchmarks, trials, problems }: &Listing) -> String {
    let seeds: HashMap<&String, &Vec<u32>> = trials.iter().map(|trial| (&trial.id.name, &trial.seeds)).collect();
    let listed = benchmarks.iter().map(|benchmark| {
        let (mut values, mut origins) = (Map::new(), Map::new());
        for Setting { name, value, origin } in settings(benchmark) {
            values.extend((!value.is_null()).then(|| (name.to_owned(), value)));
            origins.extend(origin.map(|origin| (name.to_owned(), json!(origin.to_string()))));
        }
        let (name, kind) = (&benchmark.id.name, benchmark.settings.kind());
        let mut entry = json!({"name": name, "kind": kind, "source": source(benchmark), "settings": values, "settings_from": origins});
        if let Some(seeds) = seeds.get(name) {
            entry["seeds"] = json!(seeds);
        }
        entry
    });
    let errors = problems.iter().map(|Problem { about, failure }| {
        json!({"name": about, "status": "ERROR", "error": failure.full_text(), "error_code": failure.fault})
    });
    inert_json(&json!({"version": 1, "benchmarks": listed.chain(errors).collect_vec()}).to_string())
}
