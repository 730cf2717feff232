//! Score files as paths of a run, beside sources.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pybench_core::model::{Fault, Label, Problem, is_under};
use pybench_core::plan::Inventory;

use super::Runner;
use super::side::Side;
use crate::discover::Places;
use crate::files;
use crate::store::score_file::{Context, ScoreFile, default_name, has_score_ending};

/// Whether a stored benchmark came from a score file.
pub(super) fn is_from_score_file(label: &Label) -> bool {
    label.source.as_ref().is_some_and(|source| has_score_ending(source.as_ref()))
}

impl Places {
    pub(super) fn without_score_files(mut self) -> Self {
        self.paths.retain(|path| !has_score_ending(path));
        self
    }
}

impl Runner {
    /// For a command that must run its benchmarks. The project's own score files are passed over.
    pub(super) fn code_places(&self, given: &[PathBuf]) -> Result<Places> {
        if let Some(file) = given.iter().find(|path| has_score_ending(path)) {
            bail!("{} is a score file, and this command needs benchmarks that it can run", file.display());
        }
        let places = self.places(given).without_score_files();
        ensure!(
            !places.paths.is_empty(),
            "pybench.toml names only score files, and this command needs benchmarks that it can run"
        );
        Ok(places)
    }

    /// Those that are named, and those in the named folders that have baselines. Others there may be data.
    pub(super) fn score_paths(&self, paths: &[PathBuf], stored: &Inventory) -> Vec<PathBuf> {
        let root = &self.config.project.root;
        let folders = paths.iter().map(|path| files::from_root(&files::resolved(path), root)).collect_vec();
        let labels = stored.records.values().map(|record| &record.label).filter(|label| is_from_score_file(label));
        let known = labels.flat_map(|label| &label.source).unique();
        let known = known
            .filter(|source| folders.iter().any(|folder| is_under(source, folder)))
            .map(|source| root.join(source));
        let named = paths.iter().filter(|path| has_score_ending(path)).cloned();
        named.chain(known.filter(|path| path.exists())).map(|path| files::resolved(&path)).unique().collect()
    }

    pub(super) fn add_score_files(&self, side: &mut Side, paths: &[PathBuf], stored: &Inventory) {
        for path in paths {
            let (source, shown) = (files::from_root(path, &self.config.project.root), files::shown(path));
            let context = Context::new(default_name(path), stored, &self.config.layers, &*self.observer);
            let file = ScoreFile::read(path).and_then(|file| file.into_inventory(path, &context));
            let Inventory { records, refused, problems, .. } = file.unwrap_or_else(|error| {
                let fault = if path.exists() { Fault::DamagedFile } else { Fault::BadPath };
                Inventory { problems: vec![Problem::new(shown.display(), fault, error)], ..Inventory::default() }
            });
            let Side { inventory, scope, .. } = side;
            if problems.is_empty() { &mut scope.sources } else { &mut scope.unread }.push(source.clone());
            inventory.problems.extend(problems);
            inventory.refused.extend(refused);
            for (name, mut record) in records {
                // One that pybench saved stands for the source that it names.
                record.label.source.get_or_insert_with(|| source.clone());
                if inventory.benchmarks.contains_key(&name) || inventory.records.contains_key(&name) {
                    let cause = format!("{} has scores for it, and so has another path of this run", shown.display());
                    inventory.problems.push(Problem::new(name, Fault::DefinedTwice, cause));
                } else {
                    inventory.records.insert(name, record);
                }
            }
        }
    }
}
