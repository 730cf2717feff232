//! Small values for unit tests.

use std::sync::Arc;

use crate::model::{
    Benchmark, Cost, Counts, Entry, Home, Identity, Kind, Label, Provenance, Record, Sample, Scores, SeedResults, Slot,
};
use crate::settings::{Assignment, Settings, TimedSettings};
use crate::stats::time_stats;

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub fn slot(step: i64, metric: &str) -> Slot {
    Slot { step, metric: metric.to_owned() }
}

/// A column of values for each step, on seeds counted from 0.
pub fn scores(columns: &[Vec<f64>]) -> Scores {
    Scores {
        seeds: (0..columns[0].len() as u32).collect(),
        slots: Arc::new((0..columns.len()).map(|step| slot(step as i64, "score")).collect()),
        values: columns.concat(),
    }
}

/// Ten seeds that score their own number plus `shift`.
pub fn ramp(shift: f64) -> Scores {
    scores(&[(0..10).map(|seed| f64::from(seed) + shift).collect()])
}

/// As if the seeds of some one-slot scores had just been run.
pub fn results_of(scores: &Scores) -> SeedResults {
    let (slots, seeds, values) = (scores.slots.clone(), scores.seeds.clone(), scores.values.clone());
    SeedResults { rows: vec![crate::model::Rows { slots, seeds, values }], ..SeedResults::default() }
}

pub fn record(name: &str, scores: Scores) -> Record {
    Record::new(
        &benchmark(name, Kind::Scored).id,
        Sample { scores: Arc::new(scores), reserve: None },
        &Provenance::default(),
    )
}

pub fn label(source: &str) -> Label {
    Label { source: Some(source.to_owned()), ..Label::default() }
}

pub fn benchmark(name: &str, kind: Kind) -> Benchmark {
    let home = Home { path: "x.py".into(), program: "hash".to_owned(), backend: Default::default(), numpy: None };
    Benchmark {
        id: Identity { home: Some(home), label: label("x.py"), ..Identity::named(name) },
        entry: Entry::Suite { function: name.to_owned(), point: 0, has_input: false, is_adopted: false },
        settings: Settings::default_of(kind),
        origins: Default::default(),
    }
}

pub fn timed_settings(pairs: &[(&str, &str)]) -> TimedSettings {
    let mut settings = TimedSettings::default();
    pairs.iter().for_each(|(name, text)| settings.assign(&Assignment::new(name, text)).unwrap());
    settings
}

pub fn cost(samples: &[f64], fuel: u64, linear_memory: u64) -> Cost {
    Cost {
        time: Some(time_stats(samples, &TimedSettings::default(), "here".to_owned(), String::new())),
        counts: Some(Counts {
            fuel,
            linear_memory,
            fuel_model: "model".to_owned(),
            compiler: Some("rustc 1".to_owned()),
            calls: Some(1024),
            ..Counts::default()
        }),
    }
}

pub const USUAL_FUEL: u64 = 100_000;

pub fn usual_cost(milliseconds: f64) -> Cost {
    cost(&[milliseconds; 10], USUAL_FUEL, 1 << 24)
}
