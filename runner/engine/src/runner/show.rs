//! What is stored, now and at each commit.

use anyhow::{Context, Result};
use itertools::Itertools;
use pybench_core::model::{
    BackendKind, Cost, Detail, Failure, Fault, Filter, Identity, Kind, Outcome, Provenance, Record, Report, Scored,
    Status, Timed, Timing,
};
use pybench_core::policy::reserve_notes;
use pybench_core::settings::Layers;

use super::Runner;
use crate::source::git::Repository;
use crate::store::golden::{self, Goldens};
use crate::store::history::History;

impl Runner {
    pub fn show(&self, filter: &Filter, with_history: bool) -> Result<Report> {
        let stored = self.stored_side().inventory;
        let mut report = Report::default();
        report.outcomes.extend(stored.records.values().map(|record| stored_scores(record, &self.config.layers)));
        let with_reserve =
            stored.records.values().filter(|record| record.reserve.is_some() && filter.admits(&record.id()));
        report.notes.extend(reserve_notes(with_reserve.map(|record| (&record.name, record.reserve_seeds().len()))));
        if !stored.goldens.is_empty() {
            let (goldens, architecture) = (self.goldens(), golden::architecture(self.config.architecture.clone())?);
            report.outcomes.extend(
                stored.goldens.iter().map(|(name, label)| {
                    stored_goldens(&goldens, Identity::stored(name, label.clone()), &architecture)
                }),
            );
        }
        if with_history {
            self.add_history(&mut report)?;
        }
        report.outcomes.sort_by(|a, b| a.id.name.cmp(&b.id.name));
        let chosen = filter.choose(&report.outcomes.iter().map(|outcome| outcome.id.clone()).collect_vec());
        report.outcomes.retain(|outcome| chosen.names.contains(&outcome.id.name));
        report.outcomes.extend(chosen.problems.into_iter().chain(stored.problems).map(Outcome::from));
        Ok(report)
    }

    fn add_history(&self, report: &mut Report) -> Result<()> {
        let project = &self.config.project;
        let repository =
            Repository::containing(&project.root).context("--history needs a git repository, and this is none")?;
        let mut history = History::read(&repository, &project.baseline, &self.goldens())?;
        if history.benchmarks.is_empty() {
            report.notes.push("no commit holds a baseline or a golden yet".to_owned());
        }
        // Those that were never renamed come last, and keep what the others leave under their names.
        for outcome in report.outcomes.iter_mut().sorted_by_key(|outcome| outcome.id.label.former_names.is_empty()) {
            outcome.history = history.take(&outcome.id);
        }
        for (name, past) in history.benchmarks {
            report.outcomes.push(Outcome {
                history: past.entries,
                ..Outcome::new(&Identity::named(&name), past.kind, Status::Stored)
            });
        }
        report.notes.extend(history.skipped);
        if repository.is_shallow() {
            report.notes.push("this clone is shallow: `git fetch --unshallow` brings the older history".to_owned());
        }
        Ok(())
    }
}

fn stored_scores(record: &Record, layers: &Layers) -> Outcome {
    let metrics = layers.for_stored(&record.id()).metrics;
    let scored = Scored {
        is_repeatable: record.is_repeatable,
        current: record.scores.clone(),
        reserve_seeds: 0,
        breaches: Vec::new(),
        baseline: None,
        verdict: None,
        metrics,
        cached_seeds: 0,
    };
    Outcome {
        detail: Detail::Scored(Box::new(scored)),
        provenance: Some(record.provenance.clone()),
        ..Outcome::new(&record.id(), Kind::Scored, Status::Stored)
    }
}

fn stored_goldens(goldens: &Goldens, id: Identity, architecture: &str) -> Outcome {
    let or_native = |cost: Cost| match cost == Cost::default() {
        true => goldens.load(&id.name, &golden::architecture_for(architecture, BackendKind::Native)),
        false => Ok(cost),
    };
    let cost = match goldens.load(&id.name, architecture).and_then(or_native) {
        Ok(cost) => cost,
        Err(error) => return Outcome::failed(&id, Kind::Timed, Failure::new(Fault::DamagedFile, error)),
    };
    let timestamp = cost.time.as_ref().map(|time| time.timestamp.clone());
    let timed = Timed { current: Timing { cost, samples: Vec::new() }, ..Timed::default() };
    Outcome {
        detail: Detail::Timed(Box::new(timed)),
        provenance: Some(Provenance { timestamp, ..Provenance::default() }),
        ..Outcome::new(&id, Kind::Timed, Status::Stored)
    }
}
