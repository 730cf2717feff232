//! Builds today's benchmarks on one commit after another, and judges any two.

use std::collections::HashMap;

use anyhow::Result;
use gix::ObjectId;
use pybench_core::model::{Fault, Problem, Report, fingerprint};
use pybench_core::policy::OldCode;
use pybench_core::settings::Settings;

use crate::discover::Names;
use crate::execute::timed::count;
use crate::runner::pipeline::Depth;
use crate::runner::revisions::Revisions;
use crate::runner::side::Side;
use crate::runner::{Runner, Selection};
use crate::source::RevisionFolder;

/// A commit's benchmarks, or why they cannot be run.
type Build = Result<Side, Problem>;

pub struct Commits<'a> {
    runner: &'a Runner,
    selection: &'a Selection,
    pub revisions: Revisions<'a>,
    /// Each with the commit that it holds. Native code needs two at a time.
    folders: Vec<(RevisionFolder, Option<ObjectId>)>,
    builds: HashMap<ObjectId, Build>,
    needs_files: bool,
}

/// The counts stay in the cache.
fn count_ahead(side: &Side) {
    for (name, runnable) in side.runnables().into_iter().flatten() {
        if let Some(Settings::Timed(settings)) = side.inventory.benchmarks.get(name).map(|own| &own.settings) {
            _ = count(runnable, settings, None);
        }
    }
}

fn unbuilt(Problem { about, failure }: Problem, commit: &str) -> Report {
    Report::of_problems([Problem { about: format!("{about} at {commit}"), failure }])
}

impl<'a> Commits<'a> {
    pub fn new(runner: &'a Runner, selection: &'a Selection) -> Result<Self> {
        let revisions = Revisions::new(runner, selection, "bisect")?;
        Ok(Self { runner, selection, revisions, folders: Vec::new(), builds: HashMap::new(), needs_files: false })
    }

    /// Builds and counts them on all cores, unless the builds must follow one another to be incremental.
    pub fn prepare(&mut self, commits: &[ObjectId]) -> Result<()> {
        if self.needs_files || self.revisions.uses_cargo() {
            return Ok(());
        }
        let (runner, selection) = (self.runner, self.selection);
        let unbuilt = Vec::from_iter(commits.iter().copied().filter(|commit| !self.builds.contains_key(commit)));
        let shares = Vec::from_iter(unbuilt.chunks(unbuilt.len().div_ceil(runner.config.parallelism()).max(1)));
        let prepared = runner.executor(false, false)?.on_all_cores(&shares, |share| {
            let mut own = Commits::new(runner, selection)?;
            for &commit in *share {
                own.build(commit, None)?.iter().filter(|_| runner.config.reuses_results).for_each(count_ahead);
            }
            anyhow::Ok((own.builds, own.folders))
        });
        for share in prepared {
            let (builds, folders) = share?;
            self.builds.extend(builds);
            self.folders.extend(folders);
        }
        Ok(())
    }

    /// `partner` is a commit that must stay runnable.
    pub fn build(&mut self, commit: ObjectId, partner: Option<ObjectId>) -> Result<Build> {
        let is_checked_out = self.folders.iter().any(|(_, held)| *held == Some(commit));
        let is_usable = |build: &Build| build.is_err() || is_checked_out || !self.needs_files;
        if !self.builds.get(&commit).is_some_and(is_usable) {
            let build = self.build_anew(commit, partner)?;
            self.builds.insert(commit, build);
        }
        Ok(self.builds[&commit].as_ref().map(Side::afresh).map_err(Problem::clone))
    }

    fn build_anew(&mut self, commit: ObjectId, partner: Option<ObjectId>) -> Result<Build> {
        let Self { runner, revisions, folders, needs_files, .. } = self;
        let about = revisions.repository.describe(commit)?.id;
        runner.observer.status(&format!("building {about}"));
        let free = folders.iter().position(|(_, held)| !*needs_files || *held != partner).unwrap_or(folders.len());
        if free == folders.len() {
            folders.push((revisions.new_folder()?, None));
        }
        folders[free].1 = Some(commit);
        let survey = match revisions.survey_borrowed(&mut folders[free].0, commit, &revisions.sources) {
            Ok(survey) => survey,
            Err(error) => return runner.stop.check().map(|()| Err(Problem::new(about, Fault::BuildFailed, error))),
        };
        *needs_files |= survey.needs_its_files();
        let mut side = runner.runnable_side(survey, &Names::default());
        side.inventory.narrow(revisions.filter);
        let none = || Problem::new(about, Fault::NoBenchmark, "no benchmark was found");
        let problem = side.inventory.all_problems().into_iter().next();
        Ok(problem.or(side.inventory.benchmarks.is_empty().then(none)).map_or(Ok(side), Err))
    }

    /// Stands for the programs of a commit that has been built, where equal programs give equal results.
    pub fn programs(&self, commit: ObjectId) -> Option<blake3::Hash> {
        let benchmarks = &self.builds.get(&commit).filter(|_| !self.needs_files)?.as_ref().ok()?.inventory.benchmarks;
        let homes = benchmarks.iter().map(|(name, own)| (name, own.id.home.as_ref().map(|home| &home.program)));
        Some(fingerprint(&Vec::from_iter(homes)))
    }

    /// Native code has no counts to go by.
    pub fn least_depth(&self) -> Depth {
        if self.needs_files { Depth::Times } else { Depth::Counts }
    }

    pub fn judge(&mut self, old: ObjectId, new: ObjectId, depth: Depth) -> Result<Report> {
        let name = |commit: ObjectId| self.revisions.repository.describe(commit).map(|own| own.id);
        let (old_name, new_name) = (name(old)?, name(new)?);
        let sides = match (self.build(old, Some(new))?, self.build(new, Some(old))?) {
            (Ok(old), Ok(new)) => (old, new),
            (Err(problem), _) => return Ok(unbuilt(problem, &old_name)),
            (_, Err(problem)) => return Ok(unbuilt(problem, &new_name)),
        };
        let (filter, old_code) = (self.revisions.filter, Some(OldCode::Revision(old_name)));
        let depth = if depth == Depth::Counts { self.least_depth() } else { depth };
        let mut report = self.runner.compare_sides(sides.0, sides.1, filter, old_code, 0, depth)?.0.report;
        // A command would be about the working tree.
        report.outcomes.iter_mut().for_each(|outcome| outcome.next_step = None);
        Ok(report)
    }
}
