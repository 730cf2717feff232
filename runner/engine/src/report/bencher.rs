//! Both versions of the Bencher Metric Format: https://bencher.dev/docs/reference/bencher-metric-format/

use itertools::Itertools;
use pybench_core::model::{Outcome, Report, curves};
use serde_json::{Map, Value, json};

use super::text::inert_json;

/// Bencher's limit on the name of a measure, and on a parameter's key or value. It is kept in bytes.
const LONGEST_NAME: usize = 64;
const MOST_PARAMETERS: usize = 8;

/// One measure of one benchmark.
struct Figure {
    measure: String,
    value: f64,
    /// `None` for a count.
    deviation: Option<f64>,
}

pub fn render_version_0(report: &Report) -> String {
    let metric = |&Figure { value, deviation, .. }: &Figure| match deviation {
        Some(deviation) => {
            json!({"value": value, "lower_value": (value - deviation).max(f64::MIN), "upper_value": (value + deviation).min(f64::MAX)})
        }
        None => json!({"value": value as u64}),
    };
    let entry = |outcome: &Outcome| Some((outcome.id.name.clone(), measures(outcome, metric)?));
    inert_json(&Value::Object(report.outcomes.iter().filter_map(entry).collect()).to_string())
}

/// The points of a sweep are the variants of one benchmark.
pub fn render_version_1(report: &Report) -> String {
    let metrics = |&Figure { value, deviation, .. }: &Figure| match deviation {
        Some(deviation) => json!({"mean": value, "std_dev": deviation.min(f64::MAX)}),
        None => json!({"value": value as u64}),
    };
    let variant = |outcome: &Outcome| {
        let (name, parameters) = match parameters(outcome) {
            Some(parameters) => (outcome.id.function(), parameters),
            None => (&*outcome.id.name, Map::new()),
        };
        Some((name.to_owned(), json!({"parameters": parameters, "measures": measures(outcome, metrics)?})))
    };
    let benchmarks = report.outcomes.iter().filter_map(variant).into_group_map().into_iter();
    let benchmarks = benchmarks.sorted_by(|a, b| a.0.cmp(&b.0)).map(|(name, variants)| (name, variants.into()));
    inert_json(&Value::Object(benchmarks.collect()).to_string())
}

/// `None` where Bencher would drop or refuse them. The point then keeps its whole name.
fn parameters(outcome: &Outcome) -> Option<Map<String, Value>> {
    let assignments = outcome.id.point.as_ref().filter(|_| outcome.variant.is_none())?.assignments();
    let fits = |(key, value): &(&str, &str)| {
        key.len().max(value.len()) <= LONGEST_NAME && key.trim() == *key && !key.to_lowercase().starts_with("bencher.")
    };
    // To Bencher 16 and 16.0 are one number, so only one spelling may become it.
    let value = |text: &str| match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number.to_string() == text && text != "-0" => json!(number),
        _ => text.into(),
    };
    let are_taken = assignments.len() <= MOST_PARAMETERS
        && assignments.iter().all(fits)
        && assignments.iter().map(|own| own.0).all_unique();
    are_taken.then(|| assignments.iter().map(|(key, text)| ((*key).to_owned(), value(text))).collect())
}

fn measure_name(metric: &str) -> String {
    match metric.len() {
        1..=LONGEST_NAME => metric.to_owned(),
        _ => format!(
            "{}~{:.16}",
            &metric[..metric.floor_char_boundary(LONGEST_NAME - 17)],
            blake3::hash(metric.as_bytes()).to_hex()
        ),
    }
}

fn measures(outcome: &Outcome, metrics: impl Fn(&Figure) -> Value) -> Option<Value> {
    let all: Map<_, _> = figures(outcome).iter().map(|figure| (figure.measure.clone(), metrics(figure))).collect();
    (!all.is_empty()).then(|| all.into())
}

/// Each metric at its last step: a measure for every step of a curve would swamp the service.
fn figures(outcome: &Outcome) -> Vec<Figure> {
    let mut figures = Vec::new();
    let mut add = |measure: &str, value: f64, deviation| {
        figures.extend(value.is_finite().then(|| Figure { measure: measure_name(measure), value, deviation }))
    };
    if let Some(scores) = outcome.scored().map(|scored| &scored.current) {
        for (name, slots) in curves(&scores.slots) {
            let (mean, deviation) = scores.mean_std(slots[slots.len() - 1]);
            add(name, mean, Some(deviation));
        }
    }
    let current = outcome.timed().map(|timed| &timed.current.cost);
    if let Some(time) = current.and_then(|current| current.time.as_ref()) {
        // Bencher's built-in latency is in nanoseconds.
        add("latency", time.mean * 1e6, Some(time.stddev * 1e6));
    }
    if let Some(counts) = current.and_then(|current| current.counts.as_ref()) {
        add("fuel", counts.fuel as f64, None);
        add("peak-memory", counts.memory() as f64, None);
    }
    figures
}
