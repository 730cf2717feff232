//! Builds the benchmarks of a commit, or today's on its code.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use gix::ObjectId;
use pybench_core::model::{BackendKind, Fault, Filter};

use super::{Runner, Selection};
use crate::discover::{Discovery, Places, Survey};
use crate::source::git::Repository;
use crate::source::{Checkout, Departures, RevisionFolder, WorkingFiles};

/// What a command that builds commits starts from.
pub(super) struct Revisions<'a> {
    runner: &'a Runner,
    pub repository: Repository,
    working: Arc<WorkingFiles>,
    today: Discovery<'a>,
    /// In the working tree, with their links followed.
    pub places: Places,
    pub filter: &'a Filter,
    /// Today's sources of the chosen benchmarks.
    pub sources: Vec<PathBuf>,
}

impl Survey {
    /// Native code is read as it runs, so its commit has to stay checked out.
    pub(super) fn needs_its_files(&self) -> bool {
        self.definitions.iter().any(|own| own.program.backend.capabilities().kind == BackendKind::Native)
    }
}

impl<'a> Revisions<'a> {
    /// `command` is for messages.
    pub fn new(runner: &'a Runner, selection: &'a Selection, command: &str) -> Result<Self> {
        let repository = Repository::containing(&runner.config.project.root)
            .with_context(|| format!("{command} needs a git repository, and this is none"))?;
        let mut places = runner.code_places(&selection.paths)?;
        let mut today = runner.discovery(None)?;
        let sources = today.sources(&places, &selection.filter);
        for path in &mut places.paths {
            *path = repository.root.join(repository.relative(path)?);
        }
        let working = Arc::new(repository.working_files()?);
        today.builder.working_files = Some(working.clone());
        Ok(Self { runner, repository, working, today, places, filter: &selection.filter, sources })
    }

    pub fn new_folder(&self) -> Result<RevisionFolder> {
        RevisionFolder::new(self.runner.cache.clone(), self.working.clone(), self.uses_cargo())
    }

    pub fn uses_cargo(&self) -> bool {
        self.sources.iter().any(|source| source.ends_with("Cargo.toml"))
    }

    pub fn survey_working_tree(&self) -> Result<Survey> {
        let survey = self.today.survey(&self.places, self.filter);
        self.runner.stop.check().map(|()| survey)
    }

    /// The commit's own benchmarks.
    pub fn survey_own(&self, folder: &mut RevisionFolder, commit: ObjectId) -> Result<Survey> {
        let checkout = folder.switch(&self.repository, commit, &self.sources)?;
        self.survey(checkout, self.places.clone(), false)
    }

    /// Today's `sources` on the commit's code.
    pub fn survey_borrowed(
        &self,
        folder: &mut RevisionFolder,
        commit: ObjectId,
        sources: &[PathBuf],
    ) -> Result<Survey> {
        let checkout = folder.switch(&self.repository, commit, &self.sources)?;
        folder.borrow(&checkout, sources)?;
        self.survey(checkout, Places::at(sources), true)
    }

    fn survey(&self, mut checkout: Checkout, mut places: Places, is_borrowed: bool) -> Result<Survey> {
        let Runner { config, cache, stop, .. } = self.runner;
        let variables = config.grants.variables_at(&checkout.relocate(&config.project.root), is_borrowed)?;
        checkout.departures = Departures::of(&checkout, &config.grants, variables, cache)?.map(Arc::new);
        places.paths = places.paths.iter().map(|path| checkout.relocate(path)).filter(|path| path.exists()).collect();
        let copy = checkout.copy.display().to_string();
        let mut discovery = self.runner.discovery(Some(checkout))?;
        discovery.builder.options =
            config.build.at(&discovery.builder.project_root, &config.flagged_features, is_borrowed)?;
        discovery.builder.share_site_packages(&self.today.builder);
        let mut survey = discovery.survey(&places, self.filter);
        survey.problems.retain(|problem| problem.failure.fault != Fault::NoBenchmark);
        for problem in &mut survey.problems {
            for text in [&mut problem.about, &mut problem.failure.cause, &mut problem.failure.output] {
                *text = text.replace(&format!("{copy}/"), "").replace(&copy, ".");
            }
        }
        stop.check().map(|()| survey)
    }
}
