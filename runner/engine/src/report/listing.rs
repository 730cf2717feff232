//! The output of `pybench list`.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::human::{Page, Style};
use super::text::{inert, inert_json};
use pybench_core::model::{Benchmark, Problem};
use pybench_core::settings::{DEFAULT_SEEDS, Origin, SettingValue};

struct Setting<'a> {
    name: &'static str,
    value: Value,
    /// `None` for the built-in default.
    origin: Option<&'a Origin>,
}

/// All that have a value, and those that were turned off.
fn settings(benchmark: &Benchmark) -> Vec<Setting<'_>> {
    let mut settings = Vec::new();
    for (name, value) in benchmark.settings.values() {
        let value = if (name, &value) == ("n_seeds", &SettingValue::Off) { DEFAULT_SEEDS.into() } else { value };
        let origin = benchmark.origins.get(name);
        if value != SettingValue::Off || origin.is_some() {
            settings.push(Setting { name, value: json!(value), origin });
        }
    }
    settings
}

fn source(benchmark: &Benchmark) -> String {
    benchmark.id.home.iter().map(|home| home.path.display()).join("")
}

/// A line of settings for each place that they came from, the strongest first.
pub fn human(benchmarks: &[Benchmark], style: Style) -> String {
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

pub fn json(benchmarks: &[Benchmark], problems: &[Problem]) -> String {
    let listed = benchmarks.iter().map(|benchmark| {
        let (mut values, mut origins) = (Map::new(), Map::new());
        for Setting { name, value, origin } in settings(benchmark) {
            values.extend((!value.is_null()).then(|| (name.to_owned(), value)));
            origins.extend(origin.map(|origin| (name.to_owned(), json!(origin.to_string()))));
        }
        let (name, kind) = (&benchmark.id.name, benchmark.settings.kind());
        json!({"name": name, "kind": kind, "source": source(benchmark), "settings": values, "settings_from": origins})
    });
    let errors = problems.iter().map(|Problem { about, failure }| {
        json!({"name": about, "status": "ERROR", "error": failure.full_text(), "error_code": failure.fault})
    });
    inert_json(&json!({"version": 1, "benchmarks": listed.chain(errors).collect_vec()}).to_string())
}
