//! The commands that judge against what is stored.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pybench_core::model::{BackendKind, Fault, Identity, Kind, Problem, fingerprint};
use pybench_core::plan::{Inventory, Jobs, Partition};
use pybench_core::policy::{Mode, Proposal};

use super::pipeline::{Comparison, Depth};
use super::score_paths::is_from_score_file;
use super::side::Side;
use super::storing::possible_intents;
use super::{Runner, Selection};
use crate::discover::Survey;
use crate::files;
use crate::store::part::{self, Outline, Stored};
use crate::toolchain::python_sources_hash;

pub struct PartSummary {
    /// Seeds, and whole timed benchmarks.
    pub results: usize,
    /// Found before anything ran. A guest's error is none of these: it travels in the part.
    pub problems: Vec<Problem>,
}

impl Runner {
    /// Judges benchmarks against what is stored, for `run` and `update`.
    pub fn run(&self, selection: &Selection, mode: Mode) -> Result<Proposal> {
        let mut comparison = self.against_store(selection, mode)?;
        self.measure(&mut comparison)?;
        self.propose(&mut comparison)
    }

    /// Runs a share of [`Self::run`], judging nothing, and writes it to `path` for [`Self::merge`].
    pub fn run_part(
        &self,
        selection: &Selection,
        mode: Mode,
        partition: Partition,
        path: &Path,
    ) -> Result<PartSummary> {
        let Comparison { old, mut new, plan, sandbox_flags, .. } = self.against_store(selection, mode)?;
        ensure!(new.inventory.records.is_empty(), "a score file cannot be partitioned: name the benchmarks to run");
        // A native program's hash covers its own file alone.
        let has_native = plan.benchmarks().any(|(id, _)| id.backend() == Some(BackendKind::Native));
        let python_sources = has_native.then(|| python_sources_hash(&self.config.project.root));
        let inputs = fingerprint(&(self.inputs().hash(&self.cache)?, self.config.grants.identity(), python_sources));
        let intents = possible_intents(&plan, &old.inventory, mode);
        let jobs = Jobs::for_merge(&plan, mode, &intents).share(partition);
        new.results = self.execute(&jobs, new.runnables().expect("it was discovered"), old.goldens())?;
        self.measure_reserves(&mut new, &intents, partition)?;
        let reseeding = if let Mode::Update { reseeding, .. } = mode { Some(reseeding) } else { None };
        let outline = Outline { plan, reseeding, sandbox_flags };
        let stored = Stored { inventory: &old.inventory, goldens: &self.goldens() };
        let text = part::format(partition, &outline, inputs, stored, new.results);
        self.stop.unless_stopped(|| files::write_named(&self.config.environment.folder.join(path), text.as_bytes()))?;
        Ok(PartSummary { results: jobs.pieces(), problems: outline.plan.problems })
    }

    /// Judges the parts of one run against what is stored. An update chooses seeds as the parts did.
    pub fn merge(&self, parts: &[PathBuf], mut mode: Mode) -> Result<Proposal> {
        let old = self.stored_side();
        let stored = Stored { inventory: &old.inventory, goldens: &self.goldens() };
        let (Outline { mut plan, reseeding, sandbox_flags }, results) = part::merge(&self.paths(parts), stored)?;
        for flag in &self.config.layers.flags {
            plan.scored.iter_mut().try_for_each(|trial| trial.settings.assign(flag))?;
            plan.timed.iter_mut().try_for_each(|trial| trial.settings.assign(flag))?;
        }
        if let Mode::Update { reseeding: own, .. } = &mut mode {
            *own = reseeding.unwrap_or_default();
        }
        plan.scored.iter_mut().for_each(|trial| trial.limit_reserve());
        let (new, options) = (Side::of_parts(results), self.config.suite_options);
        self.propose(&mut Comparison {
            old,
            new,
            mode,
            plan,
            options,
            old_code: None,
            sandbox_flags,
            depth: Depth::Full,
        })
    }

    pub(super) fn against_store(&self, selection: &Selection, mode: Mode) -> Result<Comparison> {
        let (old, new) = self.stored_and_working_sides(selection, matches!(mode, Mode::Update { .. }))?;
        Ok(self.plan(old, new, mode))
    }

    /// What is stored, and the chosen benchmarks, under the names that they have beside it.
    pub(super) fn stored_and_working_sides(&self, selection: &Selection, is_update: bool) -> Result<(Side, Side)> {
        let paths = self.paths(&selection.paths);
        let (survey, stored) = std::thread::scope(|scope| {
            let stored = scope.spawn(|| self.stored_side());
            let code = self.places(&selection.paths).without_score_files();
            let survey =
                if code.paths.is_empty() { Ok(Survey::default()) } else { self.survey(&code, &selection.filter) };
            (survey, stored.join().expect("loading does not panic"))
        });
        let (mut survey, score_paths) = (survey?, self.score_paths(&paths, &stored.inventory));
        if !score_paths.is_empty() && survey.scope.sources.is_empty() {
            survey.problems.retain(|problem| problem.failure.fault != Fault::NoBenchmark);
        }
        let names = self.names_beside(&stored.inventory, &mut survey, is_update)?;
        let mut working = self.runnable_side(survey, &names);
        self.add_score_files(&mut working, &score_paths, &stored.inventory);
        self.check_entries(&mut working, selection, &stored.inventory);
        working.inventory.narrow(&selection.filter);
        working.scope.filter = selection.filter.clone();
        working.scope.is_whole_suite = self.is_whole_suite(selection);
        Ok((stored, working))
    }

    /// Only a sound run of the whole suite can tell that a `[bench]` entry applies to nothing.
    pub(super) fn check_entries(&self, side: &mut Side, selection: &Selection, stored: &Inventory) {
        let inventory = &mut side.inventory;
        if self.is_whole_suite(selection) && inventory.problems.is_empty() && inventory.refused.is_empty() {
            // A score file that has a baseline may be judged by a run of its own.
            let stored = stored.records.values().filter(|record| is_from_score_file(&record.label));
            let suite: Vec<(Identity, Kind)> =
                inventory.entries().chain(stored.map(|record| (record.id(), Kind::Scored))).collect();
            inventory.problems =
                self.config.layers.unused_entries(&Vec::from_iter(suite.iter().map(|(id, kind)| (id, *kind))));
        }
    }

    fn is_whole_suite(&self, selection: &Selection) -> bool {
        selection.filter.is_empty() && self.config.project.is_covered_by(&self.paths(&selection.paths))
    }
}
