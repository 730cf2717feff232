//! Kills, full disks, read-only places and parallel writers: nothing lost, and no wrong exit 0.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::support::*;

const SUITE: &str = "zoo.wasm --bench bench_curve --bench bench_timed_sweep --env STEPS=50";

#[test]
fn two_hundred_kills_of_update_leave_every_file_whole() {
    let project = Project::zoo();
    let update = |shift: u32| format!("update --yes {SUITE} --env SHIFT=-{shift}");
    let means = || {
        let shown = project.json("show").exits(0).benchmarks();
        assert_eq!(shown.len(), 7);
        [0, 1].map(|curve| shown[curve]["slots"][1]["baseline_mean"].as_f64().unwrap().floor() as u32)
    };
    project.run(&update(0)).exits(0);
    let started = Instant::now();
    project.run(&update(1)).exits(0);
    let (mut usual, mut rng) = (started.elapsed(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let (mut stored, mut kills) = (1, 0);
    for shift in 2.. {
        let mut running = project.command(&update(shift)).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(usual.mul_f64(rng.random()));
        running.kill().unwrap();
        let was_killed = !running.wait().unwrap().success();
        // The delays follow the machine's speed, so that kills keep landing around the writes.
        usual = usual.mul_f64(if was_killed { 1.03 } else { 0.9 });
        let now = means();
        assert!(now == [shift; 2] || (was_killed && now == [stored; 2]), "{now:?} after {stored} and {shift}");
        (stored, kills) = (now[0], kills + u32::from(was_killed));
        if kills == 200 {
            break;
        }
    }
    project.run(&update(0)).exits(0);
}

#[test]
fn a_full_disk_keeps_the_old_files() {
    let project = Project::zoo();
    project.run(SUITE).exits(0);
    let stored = || {
        project
            .files()
            .into_iter()
            .filter(|(path, _)| path.extension().is_some_and(|ending| ending == "golden" || ending == "jsonl"))
            .collect::<Vec<_>>()
    };
    let (before, count) = (stored(), project.files().len());
    // With no room, a write fails partway, as it does past this limit on a file's size.
    for blocks in [0, 20] {
        let failed = project.shell(&format!(
            "trap '' XFSZ; ulimit -f {blocks}; pybench update --yes {SUITE} --bench bench_score --env SHIFT=-1"
        ));
        failed.exits(2);
        assert!(stored().contains(before.last().unwrap()) && (blocks > 0 || stored() == before));
        assert_eq!((project.files().len(), project.json("show").exits(0).benchmarks().len()), (count, 7));
    }
}

#[test]
fn sixteen_parallel_updates_all_land() {
    let project = Project::new();
    for offset in [0.0, -1.0] {
        std::thread::scope(|scope| {
            for name in (0..16).map(|index| format!("n{index}")) {
                project.write(&format!("benchmarks/{name}.wat"), component(&[(&name, offset)]));
                let project = &project;
                scope.spawn(move || project.run(&format!("update --yes benchmarks/{name}.wat")).exits(0));
            }
        });
        project.run("--check").exits(0).says("16 passed");
    }
}

fn is_running(process: &str) -> bool {
    let state = Ran::of(std::process::Command::new("ps").args(["-o", "stat=", "-p", process])).stdout;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

#[test]
fn an_interrupt_or_a_kill_leaves_no_worker_behind() {
    need("pgrep");
    for ending in [Signal::INT, Signal::TERM, Signal::KILL] {
        let project = Project::zoo();
        let mut running = project.command("zoo.wasm --bench bench_hostile --env HOW=loop -j 3").spawn().unwrap();
        let workers = || Ran::of(std::process::Command::new("pgrep").args(["-P", &running.id().to_string()])).stdout;
        wait_until("all workers run", || workers().lines().count() == 3);
        let workers = workers();
        signal(running.id(), ending);
        assert!(!running.wait().unwrap().success());
        wait_until("the workers are gone", || !workers.lines().any(is_running));
        assert!(!project.path(BASELINE).exists());
    }
}

/// Starts a run whose only worker is stuck in a guest. Also returns that worker's process ID.
fn start_looping(project: &Project) -> (Child, String) {
    need("pgrep");
    let running = project
        .command("zoo.wasm --bench bench_hostile --bench bench_score --env HOW=loop -j 1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let worker = || {
        Ran::of(std::process::Command::new("pgrep").args(["-P", &running.id().to_string()])).stdout.trim().to_owned()
    };
    let is_busy = || {
        !["", "0"]
            .contains(&Ran::of(std::process::Command::new("ps").args(["-o", "times=", "-p", &worker()])).stdout.trim())
    };
    wait_until("the guest loops", || {
        std::thread::sleep(Duration::from_millis(50));
        is_busy()
    });
    let worker = worker();
    (running, worker)
}

#[test]
fn a_worker_that_is_killed_is_an_error() {
    let project = Project::zoo();
    let (running, worker) = start_looping(&project);
    signal(worker.parse().unwrap(), Signal::KILL);
    Ran::from(running.wait_with_output().unwrap()).exits(2).says("worker process ended").says("1 new");
}

#[test]
fn an_interrupt_that_reaches_a_worker_first_is_not_blamed_on_its_guest() {
    for ending in [Signal::INT, Signal::TERM] {
        let project = Project::zoo();
        let (running, worker) = start_looping(&project);
        signal(worker.parse().unwrap(), ending);
        std::thread::sleep(Duration::from_millis(300));
        signal(running.id(), ending);
        let ended = running.wait_with_output().unwrap();
        assert_eq!((ended.status.signal(), &*String::from_utf8_lossy(&ended.stdout)), (Some(ending.as_raw()), ""));
        wait_until("the worker is gone", || !is_running(&worker));
        assert!(!project.path(BASELINE).exists());
    }
}

#[test]
fn a_read_only_checkout_and_cache_still_get_a_verdict() {
    let project = Project::zoo().with_own_cache();
    let suite = "zoo.wasm --bench bench_score --bench bench_timed_work";
    project.run(suite).exits(0);
    project.run("cache clear").exits(0);
    project.shell(&format!("cp '{BINARY}' ../pybench; chmod -R a+rX,a-w ..")).exits(0);
    let run = |flags: &str| {
        let mut command = project.program(project.path("../pybench"));
        // Permissions do not bind root.
        if rustix::process::geteuid().is_root() {
            command.uid(65534);
        }
        Ran::of(command.args(format!("{suite} {flags}").split_whitespace()).env("PYBENCH_ARCH", "other"))
    };
    run("").exits(0).says("2 passed");
    run("--env SHIFT=-1 --env WORK=20000").exits(1).says("2 failed");
    run("--bench bench_curve").exits(2).says("not saved").says("2 passed");
    project.shell("chmod -R u+w ..").exits(0);
}
