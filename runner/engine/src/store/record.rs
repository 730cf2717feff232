//! One line of a baseline or score file.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::entries::Entries;
use super::label::LabelFile;
use super::{FORMAT_VERSION, parse_json};
use pybench_core::model::{BackendKind, Provenance, Record, Scores, limits, sorted_slots};

#[derive(Serialize, Deserialize)]
struct Line<Name, Values> {
    bench: String,
    #[serde(flatten)]
    label: LabelFile,
    timestamp: Option<String>,
    git_commit: Option<String>,
    git_dirty: Option<bool>,
    version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    component: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    backend: Option<BackendKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    numpy: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeatable: Option<bool>,
    seeds: Vec<u32>,
    n: Option<usize>,
    scores: Entries<i64, Entries<Name, Values>>,
}

pub fn parse(text: &str) -> Result<Record> {
    let line: Line<String, Vec<f64>> = parse_json(text, FORMAT_VERSION, |line: &Line<_, _>| line.version)?;
    limits::check_name(&line.bench)?;
    let scores = scores(line.seeds, line.n, line.scores).with_context(|| line.bench.clone())?;
    let provenance = Provenance { timestamp: line.timestamp, git_commit: line.git_commit, git_dirty: line.git_dirty };
    // Version 0.1 had only the sandbox, and no other tool writes a version.
    let (backend, is_repeatable) =
        (line.backend.or(line.version.and(Some(BackendKind::Sandbox))), line.repeatable != Some(false));
    Ok(Record {
        backend,
        numpy: line.numpy,
        is_repeatable,
        name: line.bench,
        label: line.label.into(),
        provenance,
        program: line.component,
        scores: Arc::new(scores),
    })
}

fn scores(seeds: Vec<u32>, n: Option<usize>, steps: Entries<i64, Entries<String, Vec<f64>>>) -> Result<Scores> {
    let count = seeds.len();
    ensure!(count > 0, "there are no seeds");
    limits::check_count(count, limits::SEEDS, "seeds")?;
    if let Some(n) = n.filter(|&n| n != count) {
        bail!("uneven lengths: `n` is {n}, but there are {count} seeds");
    }
    if let Some(seed) = seeds.iter().duplicates().next() {
        bail!("seed {seed} is given twice");
    }
    let steps = steps.0.into_iter().map(|(step, metrics)| (step, metrics.0)).collect();
    let (slots, columns) = sorted_slots(steps, |column: Vec<f64>| {
        ensure!(column.len() == count, "has uneven lengths: {} values for {count} seeds", column.len());
        Ok(column)
    })?;
    limits::check_shape(count, slots.len())?;
    Ok(Scores { seeds, slots: Arc::new(slots), values: columns.concat() })
}

pub fn format(record: &Record) -> String {
    let Provenance { timestamp, git_commit, git_dirty } = record.provenance.clone();
    let scores = &record.scores;
    let mut columns = scores.values.chunks_exact(scores.seeds.len());
    let steps = scores
        .slots
        .chunk_by(|a, b| a.step == b.step)
        .map(|slots| (slots[0].step, Entries(slots.iter().map(|slot| &slot.metric).zip(&mut columns).collect())));
    let line = Line {
        bench: record.name.clone(),
        label: record.label.clone().into(),
        timestamp,
        git_commit,
        git_dirty,
        version: Some(FORMAT_VERSION),
        component: record.program.clone(),
        backend: record.backend,
        numpy: record.numpy.clone(),
        repeatable: (!record.is_repeatable).then_some(false),
        seeds: scores.seeds.clone(),
        n: Some(scores.seeds.len()),
        scores: Entries(steps.collect()),
    };
    serde_json::to_string(&line).expect("a record is plain data")
}
