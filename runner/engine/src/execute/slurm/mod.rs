//! Runs jobs as a Slurm job array, through a folder that all nodes share.

mod commands;
pub mod order;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use pybench_core::model::{Failure, Fault, Results};
use pybench_core::plan::{Jobs, Partition};

use self::commands::Array;
use self::order::Order;
use super::Runnables;
use crate::config::{Config, Slurm};
use crate::{Observer, Stop, files, platform};

/// The hidden subcommand that runs one task.
pub const TASK_COMMAND: &str = "internal-slurm-task";
pub const WORK_FOLDER_PREFIX: &str = ".pybench-slurm-";
/// A lost node is worth another try or two. A task that fails each time is not.
const SUBMISSIONS: usize = 3;
/// A file written on a node can take this long to show here through NFS.
const FILE_DELAY: Duration = Duration::from_secs(60);
/// Enough for an error and what led up to it.
const LOG_TAIL_LINES: usize = 20;
/// Looking into a folder costs little, so results and Ctrl-C are noticed at once.
const POLL: Duration = Duration::from_millis(100);
/// The controller serves everyone, so it is asked after a tenth of the time so far, within these bounds.
const SOONEST_QUERY: Duration = Duration::from_secs(1);
const LATEST_QUERY: Duration = Duration::from_secs(30);
/// Cancelled tasks write their logs for a second or two more.
const REMOVAL_TRIES: usize = 30;

pub struct Cluster<'a> {
    pub slurm: &'a Slurm,
    pub config: &'a Config,
    pub observer: &'a dyn Observer,
    pub stop: &'a Arc<Stop>,
}

/// Removed on drop, which takes a few tries while cancelled tasks still write their logs.
struct WorkFolder(PathBuf);

impl Drop for WorkFolder {
    fn drop(&mut self) {
        for _ in 0..REMOVAL_TRIES {
            if std::fs::remove_dir_all(&self.0).is_ok() {
                return;
            }
            std::thread::sleep(POLL);
        }
    }
}

struct Progress<'a> {
    folder: &'a Path,
    /// The tasks that have not delivered, and how each last ended.
    pending: BTreeMap<usize, String>,
    results: Results,
}

impl Cluster<'_> {
    /// Does on the cluster what an executor would do here.
    pub fn run(&self, jobs: &Jobs, runnables: &Runnables) -> Result<Results> {
        commands::check_installed()?;
        let _deferral = self.stop.defer();
        let (tasks, root) = (self.slurm.tasks.min(jobs.pieces()), &self.config.project.root);
        let work = tempfile::Builder::new()
            .prefix(WORK_FOLDER_PREFIX)
            .permissions(platform::private_permissions())
            .tempdir_in(root);
        let work = WorkFolder(work.with_context(|| format!("cannot make a work folder in {}", root.display()))?.keep());
        let folder = &*work.0;
        files::write_tree(folder, [(".gitignore", &b"*\n"[..])])?;
        let script = Order::write(folder, self.config, jobs, runnables, tasks)?;

        let pending = (1..=tasks).map(|task| (task, String::new())).collect();
        let mut progress = Progress { folder, pending, results: Results::default() };
        self.observer.begin(tasks);
        for submission in 1..=SUBMISSIONS {
            let pending = progress.pending.keys().copied();
            let array = Array::submit(&script, pending, &self.slurm.sbatch_options, &self.config.grants)?;
            self.observer.note(&format!("submitted {} tasks as Slurm job {}", progress.pending.len(), array.id));
            self.follow(array, &mut progress)?;
            match progress.pending.len() {
                0 => break,
                lost if submission < SUBMISSIONS => {
                    self.observer.note(&format!("{lost} tasks ended without a result; trying them again"));
                }
                _ => {}
            }
        }
        for (&index, state) in &progress.pending {
            let cause = format!("Slurm task {index} gave no result in {SUBMISSIONS} tries; it last ended as {state}");
            let failure =
                Failure { output: log_tail(&log_path(folder, index)), ..Failure::new(Fault::WorkerLost, cause) };
            progress.results.absorb(jobs.share(Partition { index, count: tasks }).all_failed(&failure));
        }
        Ok(progress.results)
    }

    /// Collects results until every task has delivered or ended.
    fn follow(&self, mut array: Array, progress: &mut Progress) -> Result<()> {
        let started = Instant::now();
        let (mut next_query, mut all_ended_at) = (started + SOONEST_QUERY, None);
        loop {
            if self.stop.is_requested() {
                bail!("interrupted: Slurm job {} is cancelled, and nothing was stored", array.id);
            }
            self.observer.advance(progress.collect()?);
            let any_completed = progress.pending.values().any(|state| state == commands::COMPLETED);
            let has_waited = |since: Instant| !any_completed || since.elapsed() > FILE_DELAY;
            if progress.pending.is_empty() || all_ended_at.is_some_and(has_waited) {
                array.is_over = true;
                return Ok(());
            }
            if all_ended_at.is_none() && Instant::now() >= next_query {
                next_query = Instant::now() + (started.elapsed() / 10).clamp(SOONEST_QUERY, LATEST_QUERY);
                if let Some(states) = array.states()? {
                    for (task, state) in &mut progress.pending {
                        *state = states.get(task).map_or("unknown to Slurm", String::as_str).to_owned();
                    }
                    let is_over = |task| states.get(task).is_none_or(|state| commands::is_final(state));
                    all_ended_at = progress.pending.keys().all(is_over).then(Instant::now);
                    continue;
                }
            }
            std::thread::sleep(POLL);
        }
    }
}

impl Progress<'_> {
    /// Reads the results that have arrived, and says how many.
    fn collect(&mut self) -> Result<usize> {
        let before = self.pending.len();
        for entry in order::results_folder(self.folder).read_dir()?.flatten() {
            let task = entry.file_name().to_str().and_then(|name| name.parse().ok());
            if task.and_then(|task| self.pending.remove(&task)).is_some() {
                self.results.absorb(order::read_results(&entry.path())?);
            }
        }
        Ok(before - self.pending.len())
    }
}

fn log_path(folder: &Path, task: impl std::fmt::Display) -> PathBuf {
    folder.join(format!("task-{task}.log"))
}

fn log_tail(path: &Path) -> String {
    let Ok(log) = std::fs::read(path) else {
        return "it left no log: do the nodes share this project's folder?".to_owned();
    };
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<&str> = log.lines().collect();
    format!("its log ends:\n{}", lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n"))
}
