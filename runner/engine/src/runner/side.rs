//! One side of a verdict: what is stored, or what can be run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pybench_core::judge::Evidence;
use pybench_core::model::{Cost, Failure, Fault, Filter, OrFault, Results};
use pybench_core::plan::{Inventory, Scope};

use super::Runner;
use crate::discover::{Found, Names, Survey};
use crate::execute::Runnables;
use crate::source::Checkout;
use crate::source::git::Repository;
use crate::store::baseline::Baselines;
use crate::store::golden::Goldens;
use crate::store::score_file::inventory_of;
use crate::toolchain::{link_node_modules, toolchain_of};
use crate::{files, platform};

/// Where a side's results come from.
pub enum Supply {
    /// The baseline and the goldens.
    Store(Goldens),
    ScoreFile,
    Programs(Runnables),
    /// Partitions ran it, and nothing more can be run.
    Parts,
}

pub struct Side {
    pub inventory: Inventory,
    pub supply: Supply,
    /// Where its benchmarks were looked for.
    pub scope: Scope,
    /// What has been measured so far.
    pub results: Results,
}

pub fn is_score_file(path: &Path) -> bool {
    !path.is_dir() && toolchain_of(path).is_none()
}

impl Side {
    fn new(inventory: Inventory, supply: Supply) -> Self {
        Self { inventory, supply, scope: Scope::default(), results: Results::default() }
    }

    pub fn of_parts(results: Results) -> Self {
        Self { results, ..Self::new(Inventory::default(), Supply::Parts) }
    }

    pub fn of_scores(inventory: Inventory) -> Self {
        // What a damaged line names is unknown, so nothing can be called missing.
        let unread = inventory.problems.iter().map(|problem| problem.about.clone()).collect();
        Self { scope: Scope { unread, ..Scope::default() }, ..Self::new(inventory, Supply::ScoreFile) }
    }

    pub fn evidence<'a>(&'a self, goldens: &'a BTreeMap<String, Result<Cost, Failure>>) -> Evidence<'a> {
        Evidence { records: &self.inventory.records, goldens, results: &self.results }
    }

    pub fn runnables(&self) -> Option<&Runnables> {
        if let Supply::Programs(runnables) = &self.supply { Some(runnables) } else { None }
    }

    pub fn goldens(&self) -> Option<&Goldens> {
        if let Supply::Store(goldens) = &self.supply { Some(goldens) } else { None }
    }

    /// The goldens for what was timed, each for the kind of machine that timed it.
    pub fn goldens_for(&self, results: &Results) -> BTreeMap<String, Result<Cost, Failure>> {
        let Some(goldens) = self.goldens() else { return BTreeMap::new() };
        let mut loaded = BTreeMap::new();
        for (name, timing) in &results.timed {
            if let Some(time) = timing.as_ref().ok().and_then(|timing| timing.cost.time.as_ref()) {
                loaded.insert(name.clone(), goldens.load(name, &time.architecture).or_fault(Fault::DamagedFile));
            }
        }
        loaded
    }
}

impl Runner {
    pub(super) fn stored_side(&self) -> Side {
        let (goldens, path) = (self.goldens(), &self.config.project.baseline);
        let inventory = Inventory { goldens: goldens.labels(), ..inventory_of(Baselines::load(path), path) };
        Side::new(inventory, Supply::Store(goldens))
    }

    pub(super) fn survey(&self, paths: &[PathBuf], filter: &Filter, checkout: Option<Checkout>) -> Result<Survey> {
        let survey = self.discovery(checkout)?.survey(paths, filter);
        self.stop.check().map(|()| survey)
    }

    pub(super) fn runnable_side(&self, survey: Survey, names: &Names) -> Side {
        let Found { inventory, runnables, scope } = survey.resolve(names, &self.config.layers);
        Side { scope, ..Side::new(inventory, Supply::Programs(runnables)) }
    }

    /// Builds `paths` as they were at a revision, in a scratch copy.
    pub(super) fn survey_revision(&self, revision: &str, paths: &[PathBuf], filter: &Filter) -> Result<Survey> {
        let repository = Repository::containing(&self.config.project.root)
            .context("--against needs a git repository, and this is none")?;
        let commit = repository.resolve(revision)?;
        let checkout_in =
            |folder: &Path| Checkout { working_tree: repository.root.clone(), copy: folder.join("revision") };
        let folder = self.cache.scratch.fill_folder(|folder| {
            let checkout = checkout_in(folder);
            std::fs::create_dir(&checkout.copy)?;
            repository.export(commit, &checkout.copy).with_context(|| format!("cannot copy out {revision}"))?;
            // Native code reads data beside its own files, and git may not hold that.
            for host in repository.ignored(self.config.grants.mounts.iter().map(|mount| &*mount.host))? {
                _ = platform::symlink(&host, checkout.relocate(&host));
            }
            link_node_modules(&checkout)
        })?;
        let (checkout, mut old_paths) = (checkout_in(&folder), Vec::new());
        for path in paths {
            let old = checkout.copy.join(repository.relative(path)?);
            let shown = files::shown(path);
            ensure!(
                old.exists(),
                "{} is not in revision {revision}, so there is nothing to compare it with",
                shown.display()
            );
            old_paths.push(old);
        }
        self.survey(&old_paths, filter, Some(checkout))
    }
}
