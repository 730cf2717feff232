//! What a report mentions beside its verdicts.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Proposal, WAYS_OUT};
use crate::model::{BackendKind, Outcome, Status, Warning, some_of};
use crate::plan::{Inventory, Missing, Plan, ScoredTrial};

/// From benchmarks and the sizes of their reserves.
pub fn reserve_notes<'a>(reserves: impl Iterator<Item = (&'a String, usize)>) -> impl Iterator<Item = String> {
    let by_size = reserves.map(|(name, size)| (size, name)).into_group_map();
    by_size.into_iter().sorted().map(|(size, names)| {
        format!("a reserve of {size} more seeds, which only close calls run, is kept for {}", some_of(&names, ", "))
    })
}

impl Proposal {
    pub(super) fn mention_reserves(&mut self) {
        let saves = self.changes.scores.iter();
        let sizes = saves.filter_map(|save| Some((&save.id.name, save.sample.reserve.as_ref()?.scores.seeds.len())));
        self.report.notes.extend(reserve_notes(sizes));
    }

    pub(super) fn mention_what_update_would_do(&mut self, plan: &Plan, old: &Inventory) {
        let trials: HashMap<&String, &ScoredTrial> = plan.scored.iter().map(|trial| (&trial.id.name, trial)).collect();
        for outcome in &mut self.report.outcomes {
            // `update` adds no seeds to a score file.
            let trial = trials.get(&outcome.id.name).filter(|_| outcome.id.home.is_some());
            if let Some(trial) = trial
                && let Some(declared) = trial.settings.n_seeds.filter(|&declared| declared > trial.seeds.len())
            {
                outcome.warnings.push(Warning::MoreSeedsDeclared { declared, stored: trial.seeds.len() });
            }
            if let Some((trial, record)) = trial.zip(old.records.get(&outcome.id.name))
                && let Some(declared) = trial.declared_total()
                && let stored = record.scores.seeds.len() + record.reserve_seeds().len()
                && declared > stored
            {
                outcome.warnings.push(Warning::MoreSeedsDeclared { declared, stored });
            }
            if let Some(stored) = outcome.kind.and_then(|kind| old.stored_label(&outcome.id.name, kind))
                && outcome.status != Status::Error
                && outcome.id.label.source.is_some()
                && !stored.is_same_code_as(&outcome.id.label)
            {
                outcome.warnings.extend(stored.source.clone().map(|from| Warning::Moved { from }));
            }
        }
    }

    pub(super) fn mention_other_backends(&mut self, old: &Inventory) {
        let makers = [
            (None, "by the Python pybench or another tool"),
            (Some(BackendKind::Sandbox), "in the sandbox"),
            (Some(BackendKind::Native), "natively"),
        ];
        for (backend, how) in makers {
            let differs = |outcome: &&Outcome| {
                let is_theirs = old.records.get(&outcome.id.name).is_some_and(|record| record.backend == backend);
                is_theirs && outcome.verdict().is_some() && outcome.id.backend().is_some_and(|own| Some(own) != backend)
            };
            let names: Vec<&String> =
                self.report.outcomes.iter().filter(differs).map(|outcome| &outcome.id.name).collect();
            if !names.is_empty() {
                let (names, effect) =
                    (some_of(&names, ", "), "last digits can differ here, which redraws a chaotic run");
                self.report.notes.push(format!("the baseline of {names} was made {how}: {effect}"));
            }
        }
    }

    pub(super) fn mention_other_numpy(&mut self) {
        let mut numpys = self.report.outcomes.iter().filter_map(|outcome| outcome.id.numpy());
        let differing =
            numpys.find_map(|own| Some((&own.version, own.installed.as_ref().filter(|&other| *other != own.version)?)));
        self.report.notes.extend(differing.map(|(version, installed)| {
            format!("the sandbox runs NumPy {version}, and you have {installed} installed: `--native` runs yours")
        }));
    }

    pub(super) fn mention_missing(&mut self, missing: &[Missing]) {
        let names: Vec<&String> = missing.iter().map(|missing| &missing.id.name).collect();
        if !names.is_empty() {
            let names = some_of(&names, ", ");
            self.report.notes.push(format!("no benchmark defines {names}: {WAYS_OUT}"));
        }
    }
}
