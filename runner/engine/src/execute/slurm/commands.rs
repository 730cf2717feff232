//! sbatch, squeue and scancel, as their manual pages describe them.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{log_path, order};
use crate::config::Grants;
use crate::{files, platform};

pub const COMPLETED: &str = "COMPLETED";
/// A busy controller may time out now and then.
const FAILED_QUERIES: usize = 10;

/// Whether a task in this state will not run again by itself (JOB STATE CODES in squeue(1)).
pub fn is_final(state: &str) -> bool {
    [
        "BOOT_FAIL",
        "CANCELLED",
        COMPLETED,
        "DEADLINE",
        "FAILED",
        "NODE_FAIL",
        "OUT_OF_MEMORY",
        "PREEMPTED",
        "REVOKED",
        "SPECIAL_EXIT",
        "TIMEOUT",
    ]
    .contains(&state)
}

pub fn check_installed() -> Result<()> {
    for program in ["sbatch", "squeue", "scancel"] {
        which::which(program).ok().with_context(|| {
            format!("--slurm needs `{program}` on PATH: run it on a cluster's login node, or use --partition M/N")
        })?;
    }
    Ok(())
}

/// A submitted job array, cancelled on drop unless it is over.
pub struct Array {
    pub id: String,
    cluster: Option<String>,
    pub is_over: bool,
    failed_queries: usize,
}

/// In a process group of its own, so that Ctrl-C cannot lose the id of a job just submitted.
fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    platform::in_own_group(&mut command).stdin(Stdio::null());
    command
}

/// `1-3,7` for 1, 2, 3 and 7.
fn ranges(tasks: impl Iterator<Item = usize>) -> String {
    let runs =
        tasks.map(|task| (task, task)).coalesce(|a, b| if a.1 + 1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
    runs.map(|(first, last)| if first == last { first.to_string() } else { format!("{first}-{last}") }).join(",")
}

impl Array {
    pub fn submit(
        script: &Path,
        tasks: impl Iterator<Item = usize>,
        options: &[String],
        grants: &Grants,
    ) -> Result<Self> {
        let output = command("sbatch")
            .arg("--job-name=pybench")
            .args(options)
            // These come last, to win over the user's. Retries are ours, so that their number is bounded.
            .args(["--parsable", "--no-requeue", &format!("--array={}", ranges(tasks))])
            .args(["--chdir".as_ref(), files::folder_of(script).as_os_str()])
            .args(["--output".as_ref(), log_path(Path::new(""), "%a").as_os_str()])
            .arg(script)
            .envs(order::carried_variables(grants))
            .output()
            .context("cannot run sbatch")?;
        let (said, complaint) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.success(), "sbatch refused the job array: {}", complaint.trim());
        let mut fields = said.lines().last().unwrap_or_default().trim().split(';').map(str::to_owned);
        let id = fields.next().filter(|id| id.parse::<u64>().is_ok());
        let id = id.with_context(|| format!("sbatch printed no job id: {}", format!("{said}{complaint}").trim()))?;
        Ok(Self { id, cluster: fields.next(), is_over: false, failed_queries: 0 })
    }

    fn command(&self, program: &str) -> Command {
        let mut command = command(program);
        command.args(self.cluster.iter().map(|cluster| format!("--clusters={cluster}")));
        // These variables add filters, which could hide the job.
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with(&format!("{}_", program.to_uppercase())) {
                command.env_remove(name);
            }
        }
        command
    }

    /// The state of each task that Slurm still knows, or `None` if it did not answer this time.
    pub fn states(&mut self) -> Result<Option<HashMap<usize, String>>> {
        let arguments =
            ["--noheader", "--all", "--array", "--states=all", "--format=%K %T", &format!("--jobs={}", self.id)];
        let output = self.command("squeue").args(arguments).output().context("cannot run squeue")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        // Slurm forgets a job some minutes after it ends.
        if !output.status.success() && !complaint.contains("Invalid job id") {
            self.failed_queries += 1;
            if self.failed_queries == FAILED_QUERIES {
                bail!("squeue failed {FAILED_QUERIES} times in a row: {}", complaint.trim());
            }
            return Ok(None);
        }
        self.failed_queries = 0;
        let state = |line: &str| {
            line.split_once(' ').and_then(|(task, state)| Some((task.parse().ok()?, state.trim().to_owned())))
        };
        Ok(Some(String::from_utf8_lossy(&output.stdout).lines().filter_map(state).collect()))
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        if !self.is_over {
            _ = self.command("scancel").arg(&self.id).status();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn runs_of_tasks_become_ranges() {
        assert_eq!(super::ranges([1, 2, 3, 7, 9, 10].into_iter()), "1-3,7,9-10");
    }
}
