//! The commands that go through the pipeline. They differ in what their two sides are.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pybench_core::model::{Benchmark, Filter, Problem, fingerprint};
use pybench_core::plan::{Inventory, Jobs, Partition};
use pybench_core::policy::{Mode, Proposal};

use super::pipeline::Comparison;
use super::side::Side;
use super::{Runner, Selection};
use crate::files;
use crate::store::part::{self, Outline, Stored};

pub struct Listing {
    /// Sorted by name.
    pub benchmarks: Vec<Benchmark>,
    pub problems: Vec<Problem>,
}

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
        self.propose(comparison)
    }

    /// Runs a share of [`Self::run`], judging nothing, and writes it to `path` for [`Self::merge`].
    pub fn run_part(
        &self,
        selection: &Selection,
        mode: Mode,
        partition: Partition,
        path: &Path,
    ) -> Result<PartSummary> {
        let Comparison { old, new, plan, sandbox_flags, .. } = self.against_store(selection, mode)?;
        let inputs = fingerprint(&(self.inputs()?.hash, self.config.grants.identity()));
        let jobs = Jobs::for_merge(&plan, &old.inventory, mode).share(partition);
        let results = self.execute(&jobs, new.runnables().expect("it was discovered"), old.goldens())?;
        let reseeding = if let Mode::Update { reseeding, .. } = mode { Some(reseeding) } else { None };
        let outline = Outline { plan, reseeding, sandbox_flags };
        let stored = Stored { inventory: &old.inventory, goldens: &self.goldens() };
        let text = part::format(partition, &outline, inputs, stored, results);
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
        self.propose(Comparison { old, new: Side::of_parts(results), mode, plan, sandbox_flags })
    }

    /// Judges two paths, each of benchmarks or a score file.
    pub fn compare(&self, old: &Path, new: &Path, filter: &Filter) -> Result<Proposal> {
        let [old, new] = [old, new].map(|path| self.config.environment.folder.join(path));
        let read = |path: &Path| Side::is_score_file(path).then(|| Side::of_score_file(path));
        let (old_scores, new_scores) = rayon::join(|| read(&old), || read(&new));
        let old = old_scores.unwrap_or_else(|| self.runnable_side(&[old], None))?;
        let new = new_scores.unwrap_or_else(|| self.runnable_side(&[new], None))?;
        self.compare_sides(old, new, filter)
    }

    /// Judges the working tree against a git revision.
    pub fn compare_with_revision(&self, revision: &str, selection: &Selection) -> Result<Proposal> {
        let old = self.side_at_revision(revision, &self.paths(&selection.paths))?;
        self.compare_sides(old, self.working_side(selection)?, &selection.filter)
    }

    /// Finds benchmarks, running none.
    pub fn list(&self, selection: &Selection) -> Result<Listing> {
        let mut inventory = self.working_side(selection)?.inventory;
        inventory.narrow(&selection.filter);
        Ok(Listing { problems: inventory.all_problems(), benchmarks: inventory.benchmarks.into_values().collect() })
    }

    fn compare_sides(&self, mut old: Side, mut new: Side, filter: &Filter) -> Result<Proposal> {
        Inventory::narrow_both(&mut old.inventory, &mut new.inventory, filter);
        let mut comparison = self.plan(old, new, Mode::Compare, true);
        self.measure(&mut comparison)?;
        self.propose(comparison)
    }

    fn against_store(&self, selection: &Selection, mode: Mode) -> Result<Comparison> {
        let (new, old) = std::thread::scope(|scope| {
            let stored = scope.spawn(|| self.stored_side());
            (self.working_side(selection), stored.join().expect("loading does not panic"))
        });
        let mut new = new?;
        new.inventory.narrow(&selection.filter);
        Ok(self.plan(old, new, mode, self.is_whole_suite(selection)))
    }

    /// All the benchmarks under a selection's paths, before its filter.
    pub(super) fn working_side(&self, selection: &Selection) -> Result<Side> {
        let mut side = self.runnable_side(&self.paths(&selection.paths), None)?;
        let Inventory { benchmarks, refused, problems, .. } = &mut side.inventory;
        if self.is_whole_suite(selection) && problems.is_empty() && refused.is_empty() {
            let suite: Vec<_> =
                benchmarks.values().map(|benchmark| (&benchmark.id, benchmark.settings.kind())).collect();
            *problems = self.config.layers.unused_entries(&suite);
        }
        Ok(side)
    }

    fn is_whole_suite(&self, selection: &Selection) -> bool {
        selection.filter.is_empty() && self.config.project.is_covered_by(&self.paths(&selection.paths))
    }
}
