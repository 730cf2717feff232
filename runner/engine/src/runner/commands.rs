//! The commands that go through the pipeline. They differ in what their two sides are.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pybench_core::model::{BackendKind, Benchmark, Filter, Problem, fingerprint};
use pybench_core::plan::{Inventory, Jobs, Partition};
use pybench_core::policy::{Mode, Proposal};

use super::pipeline::Comparison;
use super::side::{Side, is_score_file};
use super::{Runner, Selection};
use crate::discover::{Names, Survey};
use crate::files;
use crate::store::part::{self, Outline, Stored};
use crate::toolchain::python_sources_hash;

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

/// One side of a comparison, before its benchmarks have their names.
enum Operand {
    Scores(Side),
    Code(Survey),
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
        // A native program's hash covers its own file alone.
        let has_native = plan.benchmarks().any(|(id, _)| id.backend() == Some(BackendKind::Native));
        let python_sources = has_native.then(|| python_sources_hash(&self.config.project.root));
        let inputs = fingerprint(&(self.inputs().hash(&self.cache)?, self.config.grants.identity(), python_sources));
        let jobs = Jobs::for_merge(&plan, mode).share(partition);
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
        let read = |path: &Path| is_score_file(path).then(|| Side::of_score_file(path));
        let (old_scores, new_scores) = rayon::join(|| read(&old), || read(&new));
        let operand = |scores: Option<Result<Side>>, path| match scores {
            Some(scores) => scores.map(Operand::Scores),
            None => self.survey(&[path], filter, None).map(Operand::Code),
        };
        let (old, new) = self.name_alike(operand(old_scores, old)?, operand(new_scores, new)?);
        self.compare_sides(old, new, filter)
    }

    /// Judges the working tree against a git revision.
    pub fn compare_with_revision(&self, revision: &str, selection: &Selection) -> Result<Proposal> {
        let Selection { filter, .. } = selection;
        let paths = self.paths(&selection.paths);
        let old = Operand::Code(self.survey_revision(revision, &paths, filter)?);
        let (old, mut new) = self.name_alike(old, Operand::Code(self.survey(&paths, filter, None)?));
        self.check_entries(&mut new, selection);
        self.compare_sides(old, new, filter)
    }

    /// A function that needs its package's name on one side gets it on both.
    fn name_alike(&self, old: Operand, new: Operand) -> (Side, Side) {
        let mut names = match (&old, &new) {
            (Operand::Scores(side), _) | (_, Operand::Scores(side)) => Names::of(&side.inventory),
            _ => Names::default(),
        };
        for operand in [&old, &new] {
            if let Operand::Code(survey) = operand {
                names.shared.extend(survey.shared_functions());
            }
        }
        let side = |operand| match operand {
            Operand::Scores(side) => side,
            Operand::Code(survey) => self.runnable_side(survey, &names),
        };
        (side(old), side(new))
    }

    /// Finds benchmarks, running none.
    pub fn list(&self, selection: &Selection) -> Result<Listing> {
        let inventory = self.stored_and_working_sides(selection, false)?.1.inventory;
        Ok(Listing { problems: inventory.all_problems(), benchmarks: inventory.benchmarks.into_values().collect() })
    }

    fn compare_sides(&self, mut old: Side, mut new: Side, filter: &Filter) -> Result<Proposal> {
        Inventory::narrow_both(&mut old.inventory, &mut new.inventory, filter);
        new.scope.holds_everything = true;
        let mut comparison = self.plan(old, new, Mode::Compare);
        self.measure(&mut comparison)?;
        self.propose(comparison)
    }

    fn against_store(&self, selection: &Selection, mode: Mode) -> Result<Comparison> {
        let (old, new) = self.stored_and_working_sides(selection, matches!(mode, Mode::Update { .. }))?;
        Ok(self.plan(old, new, mode))
    }

    /// What is stored, and the chosen benchmarks, under the names that they have beside it.
    pub(super) fn stored_and_working_sides(&self, selection: &Selection, is_update: bool) -> Result<(Side, Side)> {
        let (survey, stored) = std::thread::scope(|scope| {
            let stored = scope.spawn(|| self.stored_side());
            (
                self.survey(&self.paths(&selection.paths), &selection.filter, None),
                stored.join().expect("loading does not panic"),
            )
        });
        let mut survey = survey?;
        let names = self.names_beside(&stored.inventory, &mut survey, is_update)?;
        let mut working = self.runnable_side(survey, &names);
        self.check_entries(&mut working, selection);
        working.inventory.narrow(&selection.filter);
        working.scope.filter = selection.filter.clone();
        working.scope.is_whole_suite = self.is_whole_suite(selection);
        Ok((stored, working))
    }

    /// Only a sound run of the whole suite can tell that a `[bench]` entry applies to nothing.
    fn check_entries(&self, side: &mut Side, selection: &Selection) {
        let Inventory { benchmarks, refused, problems, .. } = &mut side.inventory;
        if self.is_whole_suite(selection) && problems.is_empty() && refused.is_empty() {
            let suite: Vec<_> =
                benchmarks.values().map(|benchmark| (&benchmark.id, benchmark.settings.kind())).collect();
            *problems = self.config.layers.unused_entries(&suite);
        }
    }

    fn is_whole_suite(&self, selection: &Selection) -> bool {
        selection.filter.is_empty() && self.config.project.is_covered_by(&self.paths(&selection.paths))
    }
}
