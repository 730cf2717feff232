//! Bencher Metric Format: https://bencher.dev/docs/reference/bencher-metric-format/

use serde_json::{Map, Value, json};

use super::text::inert_json;
use pybench_core::model::{Outcome, Report, curves};

/// Bencher's limit on the name of a measure, in bytes.
const LONGEST_MEASURE: usize = 64;

pub fn render(report: &Report) -> String {
    let entries = report.outcomes.iter().map(|outcome| (outcome.id.name.clone(), measures(outcome)));
    let benchmarks: Map<_, _> =
        entries.filter(|(_, measures)| !measures.is_empty()).map(|(name, measures)| (name, measures.into())).collect();
    inert_json(&Value::from(benchmarks).to_string())
}

fn metric(value: f64, deviation: f64) -> Value {
    json!({"value": value, "lower_value": (value - deviation).max(f64::MIN), "upper_value": (value + deviation).min(f64::MAX)})
}

fn measure_name(metric: &str) -> String {
    match metric.len() {
        1..=LONGEST_MEASURE => metric.to_owned(),
        _ => format!(
            "{}~{:.16}",
            &metric[..metric.floor_char_boundary(LONGEST_MEASURE - 17)],
            blake3::hash(metric.as_bytes()).to_hex()
        ),
    }
}

/// Each metric at its last step: a measure for every step of a curve would swamp the service.
fn measures(outcome: &Outcome) -> Map<String, Value> {
    let mut measures = Map::new();
    if let Some(scores) = outcome.scored().map(|scored| &scored.current) {
        for (name, slots) in curves(&scores.slots) {
            let (mean, deviation) = scores.mean_std(slots[slots.len() - 1]);
            measures.extend(mean.is_finite().then(|| (measure_name(name), metric(mean, deviation))));
        }
    }
    let current = outcome.timed().map(|timed| &timed.current.cost);
    if let Some(time) = current.and_then(|current| current.time.as_ref()) {
        // Bencher's built-in latency is in nanoseconds.
        measures.insert("latency".to_owned(), metric(time.mean * 1e6, time.stddev * 1e6));
    }
    if let Some(counts) = current.and_then(|current| current.counts.as_ref()) {
        measures.insert("fuel".to_owned(), json!({"value": counts.fuel}));
        measures.insert("peak-memory".to_owned(), json!({"value": counts.memory()}));
    }
    measures
}
