//! One side of a verdict: what is stored, or what can be run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use pybench_core::judge::Evidence;
use pybench_core::model::{Cost, Failure, Fault, Filter, OrFault, Results};
use pybench_core::plan::{Inventory, Scope};

use super::Runner;
use crate::discover::{Found, Names, Places, Survey};
use crate::execute::Runnables;
use crate::store::baseline::Baselines;
use crate::store::golden::Goldens;
use crate::store::score_file::inventory_of;
use crate::toolchain::toolchain_of;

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

    /// The same programs, with nothing measured.
    pub fn afresh(&self) -> Self {
        let supply = Supply::Programs(self.runnables().cloned().unwrap_or_default());
        Self { scope: self.scope.clone(), ..Self::new(self.inventory.clone(), supply) }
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

    pub(super) fn survey(&self, places: &Places, filter: &Filter) -> Result<Survey> {
        let survey = self.discovery(None)?.survey(places, filter);
        self.stop.check().map(|()| survey)
    }

    pub(super) fn runnable_side(&self, survey: Survey, names: &Names) -> Side {
        let Found { inventory, runnables, scope } = survey.resolve(names, &self.config.layers);
        Side { scope, ..Side::new(inventory, Supply::Programs(runnables)) }
    }
}
