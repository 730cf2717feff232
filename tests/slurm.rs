//! A real Slurm on loopback, with a private configuration and key.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use rustix::process::Signal;

use crate::rounds::{CLOSE_CALL, NOISY};
use crate::support::*;

struct Cluster {
    daemons: Vec<Child>,
    _folder: tempfile::TempDir,
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for daemon in self.daemons.iter_mut().rev() {
            signal(daemon.id(), Signal::TERM);
            daemon.wait().unwrap();
        }
    }
}

fn start_cluster() -> (Cluster, Project) {
    need("slurm");
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    let at = folder.path().display().to_string();
    let ports = [(); 2]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|listener| listener.local_addr().unwrap().port());
    let configuration = format!(
        "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={}\nSlurmdPort={}\nSlurmUser=root\n\
         AuthInfo=socket={at}/munge\nCommunicationParameters=NoInAddrAny,NoCtldInAddrAny\nMailProg=/bin/true\n\
         ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nSelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\n\
         SchedulerParameters=batch_sched_delay=0,sched_min_interval=0\nSlurmdParameters=config_overrides\nKillWait=1\n\
         StateSaveLocation={at}\nSlurmdSpoolDir={at}/spool\nSlurmctldPidFile={at}/controller.pid\nSlurmdPidFile={at}/node.pid\n\
         NodeName=localhost NodeAddr=127.0.0.1 CPUs=4\nPartitionName=main Nodes=ALL Default=YES\n",
        ports[0], ports[1]
    );
    std::fs::write(format!("{at}/slurm.conf"), configuration).unwrap();
    let project = Project::zoo().with("SLURM_CONF", format!("{at}/slurm.conf"));
    Ran::of(project.program("mungekey").arg(format!("--keyfile={at}/key"))).exits(0);
    let mut cluster = Cluster { daemons: Vec::new(), _folder: folder };
    let munge = format!(
        "--foreground --force --key-file={at}/key --socket={at}/munge --pid-file={at}/munge.pid --seed-file={at}/seed"
    );
    for (daemon, arguments) in [("munged", munge.as_str()), ("slurmctld", "-D"), ("slurmd", "-D -N localhost")] {
        cluster.daemons.push(
            project
                .program(daemon)
                .args(arguments.split(' '))
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        wait_until("munge listens", || std::path::Path::new(&format!("{at}/munge")).exists());
    }
    wait_until("the node is idle", || project.shell("sinfo --noheader --format=%T").stdout.trim() == "idle");
    (cluster, project)
}

fn tasks(project: &Project, states: &str) -> Vec<String> {
    project
        .shell(&format!("squeue --noheader --array --states={states} --format=%i"))
        .exits(0)
        .stdout
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
#[ignore = "needs root and Slurm; ./test.sh runs it where it can"]
fn a_real_cluster_gives_the_result_of_a_single_run() {
    let (_cluster, project) = start_cluster();
    let start = |line: &str| project.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let suite = "zoo.wasm --bench bench_slow --bench bench_score --bench bench_file --dir data --no-cache";
    project.run(&format!("update --yes {suite} --env SPIN=0 --slurm 2 --sbatch=--time=5")).exits(0).says("3 new");

    wait_until("the arrays of the seeds and the reserves are over", || tasks(&project, "COMPLETED").len() == 4);

    // One task is ended midway, and is tried again.
    let changed = format!("{suite} --env SPIN=2e8 --env SHIFT=-1 --format json");
    let running = start(&format!("{changed} --slurm 3"));
    wait_until("a task runs", || !tasks(&project, "RUNNING").is_empty());
    project.shell(&format!("scancel {}", tasks(&project, "RUNNING")[0])).exits(0);
    let on_cluster = Ran::from(running.wait_with_output().unwrap()).exits(1).says("trying them again");
    assert_eq!(on_cluster.stdout, project.run(&changed).stdout);

    project.write("native.py", "import os\ndef bench_native(seed): return seed % 7 + ('SLURM_JOB_ID' in os.environ)");
    project.run("native.py --native").exits(0);
    project.run("native.py --native --slurm 2").exits(0).says("IMPROVED");

    project.write("noisy.py", NOISY).run("noisy.py --max-seeds 120").exits(0);
    project.edit("noisy.py", "= 0, 0", CLOSE_CALL);
    let in_rounds = project.run("noisy.py --no-cache --slurm 2").exits(1).says("on 60 seeds");
    assert_eq!(in_rounds.stdout, project.run("noisy.py --no-cache").stdout);

    let before = project.files();
    project
        .run(&format!("update --yes {suite} --slurm 2 --sbatch=--partition=nonesuch"))
        .exits(2)
        .says("sbatch refused")
        .says("nonesuch");
    let lost = project.run(&format!("update --yes {suite} --env SPIN=0 --slurm 1 --sbatch=--export=NONE"));
    lost.exits(2).says("no result in 3 tries").says("FAILED").says("did not reach the node");

    let running = start(&format!("update --yes {suite} --env SPIN=1e12 --slurm 6"));
    wait_until("a task runs", || !tasks(&project, "RUNNING").is_empty());
    signal(running.id(), Signal::HUP);
    Ran::from(running.wait_with_output().unwrap()).exits(2).says("is cancelled");
    wait_until("the array is gone", || tasks(&project, "PENDING,RUNNING,COMPLETING").is_empty());
    assert!(project.files() == before, "{:?}", project.files().keys());
}

#[test]
fn without_slurm_the_error_is_clear_and_nothing_is_stored() {
    let project = Project::zoo().with("PATH", "/nonexistent");
    let before = project.files();
    project.run("zoo.wasm --bench bench_score --slurm 2").exits(2).says("needs `sbatch` on PATH");
    assert_eq!(project.files(), before);
}
