//! What a run would measure, and on which seeds.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use pybench_core::model::{Benchmark, Fault, Identity, Kind, Problem, Record};
use pybench_core::plan::{Inventory, ScoredTrial, first_seeds};
use pybench_core::policy::Mode;
use pybench_core::settings::{Origins, Settings};

use super::pipeline::Comparison;
use super::score_paths::is_from_score_file;
use super::{Runner, Selection};
use crate::files;
use crate::store::score_file::{default_name, has_score_ending};

pub struct Listed {
    pub id: Identity,
    pub settings: Settings,
    pub origins: Origins,
}

pub struct Listing {
    /// Sorted by name.
    pub benchmarks: Vec<Listed>,
    pub trials: Vec<ScoredTrial>,
    pub problems: Vec<Problem>,
}

impl Runner {
    /// Finds benchmarks, running none.
    pub fn list(&self, selection: &Selection) -> Result<Listing> {
        let Comparison { new, plan, .. } = self.against_store(selection, Mode::Run { accepts_goldens: false })?;
        let settings_of = |record: &Record| self.config.layers.resolve(Kind::Scored, &record.id(), &Default::default());
        let mut benchmarks = Vec::new();
        for record in new.inventory.records.values() {
            let (settings, origins) = settings_of(record)?;
            benchmarks.push(Listed { id: record.id(), settings, origins });
        }
        let problems = new.inventory.all_problems();
        let runnable = new.inventory.benchmarks.into_values();
        benchmarks.extend(runnable.map(|Benchmark { id, settings, origins, .. }| Listed { id, settings, origins }));
        benchmarks.sort_by(|a, b| a.id.name.cmp(&b.id.name));
        Ok(Listing { problems, benchmarks, trials: plan.scored })
    }

    /// The seeds that a job must run to be judged. The score files that it will write need not exist.
    pub fn list_seeds(&self, selection: &Selection) -> Result<Listing> {
        let (stored, places) = (self.stored_side().inventory, self.places(&selection.paths));
        let (files, mut code): (Vec<_>, Vec<_>) = places.paths.into_iter().partition(|path| has_score_ending(path));
        let trials = self.trials_of_score_files(&files, &stored, selection);
        code.retain(|path| path.exists() || trials.is_empty() || !selection.paths.is_empty());
        let mut listing = Listing { problems: stored.problems, benchmarks: Vec::new(), trials };
        if !code.is_empty() || places.suites.is_some() {
            let paths = if places.suites.is_some() { Vec::new() } else { code };
            let Listing { mut problems, trials, .. } =
                self.list(&Selection { paths, filter: selection.filter.clone() })?;
            problems.retain(|problem| {
                listing.trials.is_empty() || !matches!(problem.failure.fault, Fault::NoMatch | Fault::NoBenchmark)
            });
            listing.problems.extend(problems);
            listing.trials =
                listing.trials.into_iter().chain(trials).unique_by(|trial| trial.id.name.clone()).collect();
        }
        Ok(listing)
    }

    fn trials_of_score_files(&self, files: &[PathBuf], stored: &Inventory, selection: &Selection) -> Vec<ScoredTrial> {
        let root = &self.config.project.root;
        let trial = |id: Identity, seeds: Option<&Vec<u32>>| {
            let settings = self.config.layers.for_stored(&id);
            let seeds = seeds.cloned().unwrap_or_else(|| first_seeds(&id, &settings));
            ScoredTrial::on(id, settings, seeds)
        };
        let source_of = |file: &PathBuf| Some(files::from_root(&files::resolved(file), root));
        let is_from = |record: &Record, file: &PathBuf| {
            record.label.source == source_of(file) || record.name == default_name(file)
        };
        let is_asked = |record: &&Record| match &selection.paths[..] {
            [] => is_from_score_file(&record.label),
            _ => files.iter().any(|file| is_from(record, file)),
        };
        let records = stored.records.values().filter(is_asked).collect_vec();
        let unstored = files.iter().filter(|file| !records.iter().any(|record| is_from(record, file)));
        let unstored = unstored.map(|file| trial(Identity::named(&default_name(file)), None));
        let trials = records.iter().map(|record| trial(record.id(), Some(&record.scores.seeds))).chain(unstored);
        trials.filter(|trial| selection.filter.admits(&trial.id)).collect()
    }
}
