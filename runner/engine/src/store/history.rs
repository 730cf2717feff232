//! Baselines and goldens as each commit stored them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};

use super::golden::{self, Goldens, PORTABLE};
use super::record;
use crate::files;
use crate::source::git::{ChangedFile, Repository};
use pybench_core::model::{Commit, Cost, Counts, Identity, Kind, Measure, PastEntry, PastValue, Scores, TimeStats};

#[derive(Default)]
pub struct History {
    pub benchmarks: BTreeMap<String, Past>,
    pub skipped: Vec<String>,
}

/// One benchmark's history.
pub struct Past {
    pub kind: Kind,
    /// Oldest first.
    pub entries: Vec<PastEntry>,
}

/// What one version of a file says of one benchmark.
struct Reading {
    name: String,
    kind: Kind,
    values: Vec<PastValue>,
}

impl History {
    pub fn of_baselines(repository: &Repository, baseline: &Path) -> Result<Self> {
        let mut history = Self::default();
        repository.each_change(baseline, |commit, file| history.add(commit, file, changed_records(file)))?;
        Ok(history)
    }

    pub fn read(repository: &Repository, baseline: &Path, goldens: &Goldens) -> Result<Self> {
        let mut history = Self::of_baselines(repository, baseline)?;
        repository.each_change(&goldens.folder, |commit, file| history.add(commit, file, changed_golden(file)))?;
        Ok(history)
    }

    /// Takes a benchmark's entries out, with those that it has under its former names.
    pub fn take(&mut self, id: &Identity) -> Vec<PastEntry> {
        let mut entries = self.benchmarks.remove(&id.name).map_or(Vec::new(), |past| past.entries);
        for name in id.label.former_names.iter().rev() {
            let Some(past) = self.benchmarks.get_mut(name) else { continue };
            // Another benchmark may have taken the name since.
            let is_earlier = |entry: &&PastEntry| {
                entries
                    .first()
                    .is_none_or(|first| entry.commit.date <= first.commit.date && entry.commit.id != first.commit.id)
            };
            let earlier = past.entries.iter().take_while(is_earlier).count();
            entries.splice(0..0, past.entries.drain(..earlier));
        }
        self.benchmarks.retain(|_, past| !past.entries.is_empty());
        entries
    }

    fn add(&mut self, commit: &Commit, file: &ChangedFile, readings: Result<Vec<Reading>>) {
        let readings = readings.unwrap_or_else(|error| {
            self.skipped.push(format!("skipped {} at commit {}: {error:#}", file.path.display(), commit.id));
            Vec::new()
        });
        for Reading { name, kind, values } in readings {
            let entries = &mut self.benchmarks.entry(name).or_insert(Past { kind, entries: Vec::new() }).entries;
            match entries.last_mut().filter(|last| last.commit.id == commit.id) {
                Some(entry) => entry.values.extend(values),
                None => entries.push(PastEntry { commit: commit.clone(), values }),
            }
        }
    }
}

pub fn past_scores(scores: &Scores) -> Vec<PastValue> {
    let values = scores.slots.iter().enumerate().map(|(index, slot)| {
        let (mean, std) = scores.mean_std(index);
        PastValue { step: Some(slot.step), metric: slot.metric.clone(), unit: None, mean, std: Some(std) }
    });
    values.collect()
}

fn changed_records(file: &ChangedFile) -> Result<Vec<Reading>> {
    let before: Vec<_> = file.before.iter().flat_map(|bytes| files::decode(bytes)).collect();
    let old_lines: HashSet<&str> = before.iter().flat_map(|text| text.lines()).collect();
    let entry = |(number, line): (usize, &str)| {
        let record = record::parse(line).with_context(|| format!("line {number}"))?;
        Ok(Reading { name: record.name.clone(), kind: Kind::Scored, values: past_scores(&record.scores) })
    };
    let text = files::decode(&file.contents)?;
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !old_lines.contains(line))
        .map(entry)
        .collect()
}

fn changed_golden(file: &ChangedFile) -> Result<Vec<Reading>> {
    if file.path.extension() != Some("golden".as_ref()) {
        return Ok(Vec::new());
    }
    let value = |metric: String, measure: Measure, cost: &Cost| PastValue {
        step: None,
        metric,
        unit: Some(measure.unit()),
        mean: measure.of(cost).expect("the golden has it"),
        std: Measure::Stddev.of(cost),
    };
    let (name, values) = if files::folder_of(&file.path).ends_with(PORTABLE) {
        let golden = golden::parse::<Counts>(&file.contents)?;
        let name = golden.name(&file.path);
        let cost = Cost { counts: Some(golden.measures), time: None };
        (name, [Measure::Fuel, Measure::Memory].map(|measure| value(measure.to_string(), measure, &cost)).into())
    } else {
        let golden = golden::parse::<TimeStats>(&file.contents)?;
        if !golden.is_ours() {
            return Ok(Vec::new());
        }
        let (name, metric) = (golden.name(&file.path), format!("time on {}", golden.measures.architecture));
        (name, vec![value(metric, Measure::Mean, &Cost { time: Some(golden.measures), counts: None })])
    };
    Ok(vec![Reading { name, kind: Kind::Timed, values }])
}
