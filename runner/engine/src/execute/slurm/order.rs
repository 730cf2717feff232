//! What the tasks of an array are told, and what they answer. One executable writes and reads both.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use blake3::Hash;
use itertools::Itertools;
use pybench_core::model::{BackendKind, Entry, Results};
use pybench_core::plan::{Jobs, Partition};
use serde::{Deserialize, Serialize};

use super::{TASK_COMMAND, log_path};
use crate::backend::native::Native;
use crate::backend::wasm::{Sandbox, component};
use crate::config::{Config, Environment, Grants};
use crate::execute::{Runnable, Runnables};
use crate::files::{self, Durability};

#[derive(Serialize, Deserialize)]
pub struct Order {
    jobs: Jobs,
    /// By benchmark. Each program is a file of the work folder, named by its hash.
    entries: HashMap<String, (Hash, BackendKind, Entry)>,
    tasks: usize,
    /// Without the values of `--env`, which are never written to a file of ours.
    grants: Grants,
    #[serde(with = "files::any_path")]
    project_root: PathBuf,
    #[serde(with = "files::any_path")]
    golden_folder: PathBuf,
    reuses_results: bool,
    /// Seeds that a task runs at once, if the user chose.
    parallelism: Option<usize>,
}

fn carrier(position: usize) -> String {
    format!("PYBENCH_GUEST_ENV_{position}")
}

/// The values of `--env`, under names that change nothing on the node.
pub fn carried_variables(grants: &Grants) -> impl Iterator<Item = (String, &str)> {
    grants.variables.iter().enumerate().map(|(position, (_, value))| (carrier(position), value.as_str()))
}

pub fn results_folder(folder: &Path) -> PathBuf {
    folder.join("results")
}

pub fn read_results(path: &Path) -> Result<Results> {
    postcard::from_bytes(&files::read(path)?).with_context(|| format!("{} is damaged", path.display()))
}

pub fn write_results(folder: &Path, task: usize, results: &Results) -> Result<()> {
    files::replace(&results_folder(folder).join(task.to_string()), &postcard::to_stdvec(results)?, Durability::Synced)
}

impl Order {
    /// Fills `folder` with all that a node needs, this executable included. Returns the batch script.
    pub fn write(folder: &Path, config: &Config, jobs: &Jobs, runnables: &Runnables, tasks: usize) -> Result<PathBuf> {
        let runnables = jobs.names().map(|name| (name, &runnables[name])).collect_vec();
        for program in runnables.iter().map(|(_, runnable)| &runnable.program).unique_by(|program| program.hash) {
            let path = folder.join(program.hash.to_string());
            files::replace(&path, &program.backend.pack(program)?, Durability::Synced)?;
        }
        let entry = |(name, runnable): (&String, &Runnable)| {
            (
                name.clone(),
                (runnable.program.hash, runnable.program.backend.capabilities().kind, runnable.entry.clone()),
            )
        };
        let mut grants = config.grants.clone();
        grants.variables.iter_mut().for_each(|(_, value)| value.clear());
        let order = Self {
            jobs: jobs.clone(),
            entries: runnables.into_iter().map(entry).collect(),
            tasks,
            grants,
            project_root: config.project.root.clone(),
            golden_folder: config.project.golden_folder.clone(),
            reuses_results: config.reuses_results,
            parallelism: config.jobs,
        };
        files::replace(&folder.join("order"), &postcard::to_stdvec(&order)?, Durability::Synced)?;
        std::fs::create_dir(results_folder(folder))?;
        let executable = &config.environment.executable;
        std::fs::copy(executable, folder.join("pybench")).context("cannot copy pybench for the nodes")?;
        let place = shlex::try_quote(folder.to_str().context("the project's path is not UTF-8")?)?;
        let log = log_path(Path::new(""), "$SLURM_ARRAY_TASK_ID");
        let script = format!(
            "#!/bin/sh\ncd {place} && exec ./pybench {TASK_COMMAND} \"$SLURM_ARRAY_TASK_ID\" 2>>\"{}\"\n",
            log.display()
        );
        files::replace(&folder.join("task.sh"), script.as_bytes(), Durability::Synced)?;
        Ok(folder.join("task.sh"))
    }

    pub fn read(folder: &Path) -> Result<Self> {
        postcard::from_bytes(&files::read(&folder.join("order"))?).context("the order is damaged")
    }

    /// Makes a node's own configuration run things as the submitting one would.
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        config.grants = self.grants_with_values(&config.environment)?;
        config.project.golden_folder = self.golden_folder.clone();
        config.project.root = self.project_root.clone();
        config.reuses_results = self.reuses_results;
        // Not every cluster confines a task to the cores that it was given.
        let granted = config.environment.text(&["SLURM_CPUS_ON_NODE"]).and_then(|cpus| cpus.parse().ok());
        (config.jobs, config.cores) = (self.parallelism, granted);
        Ok(())
    }

    fn grants_with_values(&self, environment: &Environment) -> Result<Grants> {
        let mut grants = self.grants.clone();
        for (position, (key, value)) in grants.variables.iter_mut().enumerate() {
            let advice = || format!("the value of --env {key} did not reach the node: sbatch needs --export=ALL");
            *value = environment.raw(&carrier(position)).with_context(advice)?.to_string_lossy().into_owned();
        }
        Ok(grants)
    }

    pub fn jobs_of(&self, task: usize) -> Jobs {
        self.jobs.share(Partition { index: task, count: self.tasks })
    }

    pub fn load(&self, jobs: &Jobs, folder: &Path, sandbox: &Arc<Sandbox>, native: &Arc<Native>) -> Result<Runnables> {
        let (mut programs, mut runnables) = (HashMap::new(), Runnables::new());
        for name in jobs.names() {
            let (hash, backend, entry) = &self.entries[name];
            if !programs.contains_key(hash) {
                let path = folder.join(hash.to_string());
                let program = match backend {
                    BackendKind::Sandbox => sandbox.adopt(component::load(&path)?.guest, &self.project_root),
                    BackendKind::Native => native.unpack(&files::read(&path)?)?,
                };
                programs.insert(hash, program);
            }
            runnables.insert(name.clone(), Runnable { program: programs[hash].clone(), entry: entry.clone() });
        }
        Ok(runnables)
    }
}
