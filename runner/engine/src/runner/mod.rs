//! The engine's front: a method for each thing that pybench does.

mod accept;
mod against;
mod bisect;
mod build;
mod commands;
mod compare;
mod comparisons_to_try;
mod elsewhere;
mod functions;
mod list;
mod pipeline;
mod places;
mod rename;
mod replay;
mod revisions;
mod score_paths;
mod show;
mod side;
mod storing;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use pybench_core::model::{Filter, Provenance, Record, Report, Sample, Status};

pub use self::bisect::Span;
pub use self::build::Built;
pub use self::commands::PartSummary;
pub use self::list::{Listed, Listing};
pub use self::rename::Renamed;
pub use self::replay::Replay;
pub use self::side::is_score_file;
use crate::backend::native::Native;
use crate::backend::wasm::Sandbox;
use crate::cache::Cache;
use crate::config::{Config, Environment, Flags};
use crate::discover::Discovery;
use crate::execute::slurm::order::{self, Order};
use crate::inputs::Inputs;
use crate::source::Checkout;
use crate::source::git::Repository;
use crate::store::golden::Goldens;
use crate::store::{score_file, timestamp};
use crate::toolchain::Builder;
use crate::{Observer, Stop};

/// Discovery needs one worker, and a second is then ready for the first seeds.
const WORKERS_STARTED_EARLY: usize = 2;

/// Which benchmarks a command is about.
#[derive(Default)]
pub struct Selection {
    /// With none, the project's own.
    pub paths: Vec<PathBuf>,
    pub filter: Filter,
}

pub struct Runner {
    config: Config,
    observer: Arc<dyn Observer>,
    stop: Arc<Stop>,
    /// Started on first use: many commands run nothing.
    sandbox: OnceLock<Arc<Sandbox>>,
    /// Watched from the first result on, so that all results of one command had the same ones.
    inputs: OnceLock<Arc<Inputs>>,
    native: Arc<Native>,
    cache: Arc<Cache>,
}

impl Runner {
    pub fn new(config: Config, observer: Arc<dyn Observer>, stop: Arc<Stop>) -> Self {
        let cache = Arc::new(Cache::new(&config.cache, stop.clone()));
        let native = Arc::new(Native::new(cache.clone(), &config.grants));
        let (sandbox, inputs) = Default::default();
        Self { native, config, observer, stop, sandbox, inputs, cache }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Writes the scores that a report holds. Errors alone empty no file.
    pub fn save_scores(&self, path: &Path, report: &Report) -> Result<()> {
        if report.has(Status::Error) && report.outcomes.iter().all(|outcome| outcome.scored().is_none()) {
            return Ok(());
        }
        let provenance = self.provenance();
        let scored = report.outcomes.iter().filter_map(|outcome| Some((&outcome.id, outcome.scored()?)));
        let records = scored.map(|(id, scored)| {
            let sample =
                Sample::split(scored.current.clone(), scored.current.seeds.len() - scored.reserve_seeds, false);
            Record { program: None, is_repeatable: scored.is_repeatable, ..Record::new(id, sample, &provenance) }
        });
        self.stop.unless_stopped(|| score_file::write(&self.config.environment.folder.join(path), records))
    }

    fn sandbox(&self) -> Result<&Arc<Sandbox>> {
        self.config.grants.check_folders()?;
        Ok(self.sandbox.get_or_init(|| {
            let sandbox = Sandbox::new(self.cache.clone(), &self.config, self.observer.clone());
            sandbox.warm_up(self.config.parallelism().min(WORKERS_STARTED_EARLY));
            Arc::new(sandbox)
        }))
    }

    /// For the working tree, or for a checkout.
    fn discovery(&self, checkout: Option<Checkout>) -> Result<Discovery<'_>> {
        let (sandbox, Config { layers, native_files, .. }) = (self.sandbox()?, &self.config);
        let builder = Builder::new(self.cache.clone(), sandbox.clone(), self.observer.clone(), &self.config, checkout);
        Ok(Discovery { builder, sandbox, native: &self.native, native_files, layers })
    }

    fn goldens(&self) -> Goldens {
        Goldens { folder: self.config.project.golden_folder.clone() }
    }

    /// Of the working tree, now.
    pub fn provenance(&self) -> Provenance {
        let (repository, own) = (Repository::containing(&self.config.project.root), self.config.own_files());
        Provenance {
            timestamp: Some(timestamp()),
            git_commit: repository.as_ref().and_then(Repository::head),
            git_dirty: repository.map(|repository| repository.is_dirty(&own).unwrap_or(true)),
        }
    }
}

/// Runs one task of a Slurm array, which starts in the array's work folder.
pub fn slurm_task(task: usize, environment: Environment, observer: Arc<dyn Observer>, stop: Arc<Stop>) -> Result<()> {
    let folder = environment.folder.clone();
    let order = Order::read(&folder)?;
    let mut config = Config::resolve(&Flags::default(), environment)?;
    order.configure(&mut config)?;
    let (runner, jobs) = (Runner::new(config, observer, stop), order.jobs_of(task));
    let runnables = order.load(&jobs, &folder, runner.sandbox()?, &runner.native)?;
    let results = runner.execute(&jobs, &runnables, Some(&runner.goldens()))?;
    runner.stop.unless_stopped(|| order::write_results(&folder, task, &results))
}
