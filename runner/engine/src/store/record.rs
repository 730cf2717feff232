//! One line of a baseline or score file.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::entries::Entries;
use super::label::LabelFile;
use super::number::{Number, Seed, with_bare_words, with_quoted_words};
use super::{FORMAT_VERSION, parse_json};
use pybench_core::model::{BackendKind, Label, Provenance, Record, Reserve, Scores, limits, sorted_slots};

type Steps<Name> = Entries<i64, Entries<Name, Vec<Number>>>;

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with `bench`, `seeds` and `scores`")]
struct Line<Name> {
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
    seeds: Vec<Seed>,
    n: Option<usize>,
    scores: Steps<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reserve: Option<ReserveFile<Name>>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with `seeds` and `scores`")]
struct ReserveFile<Name> {
    #[serde(default)]
    automatic: bool,
    seeds: Vec<Seed>,
    scores: Steps<Name>,
}

pub fn parse(text: &str) -> Result<Record> {
    let line: Line<String> = parse_json(&with_quoted_words(text), FORMAT_VERSION, |line: &Line<_>| line.version)?;
    limits::check_name(&line.bench)?;
    let scores = scores(line.seeds, line.n, line.scores).with_context(|| line.bench.clone())?;
    let reserve = line.reserve.map(|file| reserve(file, &scores)).transpose();
    let reserve = reserve.with_context(|| format!("the reserve of {}", line.bench))?;
    let label = Label::from(line.label);
    let provenance = Provenance { timestamp: line.timestamp, git_commit: line.git_commit, git_dirty: line.git_dirty };
    // Version 0.1 had only the sandbox and named no source, and no other tool writes a version.
    let is_from_first_version = line.version.is_some() && (line.component.is_some() || label.source.is_none());
    let (backend, is_repeatable) =
        (line.backend.or(is_from_first_version.then_some(BackendKind::Sandbox)), line.repeatable != Some(false));
    Ok(Record {
        backend,
        numpy: line.numpy,
        is_repeatable,
        name: line.bench,
        label,
        provenance,
        program: line.component,
        scores: Arc::new(scores),
        reserve,
    })
}

fn reserve(file: ReserveFile<String>, first: &Scores) -> Result<Reserve> {
    let own = scores(file.seeds, None, file.scores)?;
    ensure!(own.slots == first.slots, "it has other steps or metrics than `scores`");
    if let Some(seed) = first.seeds.iter().chain(&own.seeds).duplicates().next() {
        bail!("seed {seed} is given twice");
    }
    Ok(Reserve { scores: Arc::new(own), is_automatic: file.automatic })
}

fn scores(seeds: Vec<Seed>, n: Option<usize>, steps: Steps<String>) -> Result<Scores> {
    let seeds = seeds.into_iter().map(|Seed(seed)| seed).collect_vec();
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
    let (slots, columns) = sorted_slots(steps, |column: Vec<Number>| {
        ensure!(column.len() == count, "has uneven lengths: {} values for {count} seeds", column.len());
        Ok(column)
    })?;
    limits::check_shape(count, slots.len())?;
    let mut values = Vec::with_capacity(count * slots.len());
    values.extend(columns.into_iter().flatten().map(|Number(value)| value));
    Ok(Scores { seeds, slots: Arc::new(slots), values })
}

fn seeds_of(scores: &Scores) -> Vec<Seed> {
    scores.seeds.iter().copied().map(Seed).collect()
}

fn steps_of(scores: &Scores) -> Steps<&String> {
    let mut columns =
        scores.values.chunks_exact(scores.seeds.len()).map(|column| column.iter().copied().map(Number).collect());
    let steps = scores
        .slots
        .chunk_by(|a, b| a.step == b.step)
        .map(|slots| (slots[0].step, Entries(slots.iter().map(|slot| &slot.metric).zip(&mut columns).collect())));
    Entries(steps.collect())
}

pub fn format(record: &Record) -> String {
    let Provenance { timestamp, git_commit, git_dirty } = record.provenance.clone();
    let scores = &record.scores;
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
        seeds: seeds_of(scores),
        n: Some(scores.seeds.len()),
        scores: steps_of(scores),
        reserve: record.reserve.as_ref().map(|Reserve { scores, is_automatic }| ReserveFile {
            automatic: *is_automatic,
            seeds: seeds_of(scores),
            scores: steps_of(scores),
        }),
    };
    with_bare_words(&serde_json::to_string(&line).expect("a record is plain data")).into_owned()
}
