//! Nothing is lost and nothing leaks: interrupts, outputs, secrets and a hostile machine.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::support::*;

/// Each seed spins for some hundredths of a second.
const SLOW: &str = r#"(component (core module $m (func (export "f") (param i32) (result f64) (local $n i32)
      (local.set $n (i32.const 50000000)) (loop $l (br_if $l (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
      (f64.convert_i32_u (local.get 0))))
    (core instance $i (instantiate $m)) (func (export "bench-a") (param "seed" u32) (result f64) (canon lift (core func $i "f"))))"#;

fn start(project: &Project, line: &str) -> std::process::Child {
    project.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn children(parent: u32) -> Vec<u32> {
    need("pgrep");
    let listed = Ran::of(std::process::Command::new("pgrep").args(["-P", &parent.to_string()]));
    listed.stdout.lines().map(|id| id.parse().unwrap()).collect()
}

fn workers(parent: u32) -> Vec<u32> {
    wait_until("a worker runs", || !children(parent).is_empty());
    children(parent)
}

#[test]
fn two_hundred_interrupts_leave_no_wrong_score_and_no_scratch_folder() {
    let project = Project::new().with("TMPDIR", "../tmp");
    project.write("../tmp/.keep", "").write("lib/__init__.py", "BONUS = 100");
    (0..50).for_each(|number| _ = project.write(&format!("lib/assets/{number}.txt"), ""));
    let source = "def bench_a(seed, *, n_seeds=1000):\n    try:\n        from lib import BONUS\n    \
        except ImportError:\n        BONUS = 0\n    return BONUS + seed % 10\n";
    project.write("benchmarks/b.py", source).run("list").exits(0);
    let started = Instant::now();
    project.run("list").exits(0);
    let (until_seeds_run, mut rng) = (started.elapsed(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    // Each round of twenty goes on from what the earlier ones left in the cache.
    for round in 0..10 {
        project.write("benchmarks/b.py", format!("{source}# {round} {}", project.root.display()));
        for _ in 0..20 {
            let child = start(&project, "-j 4");
            std::thread::sleep((until_seeds_run + Duration::from_millis(40)).mul_f64(rng.random_range(0.2..1.2)));
            signal(child.id(), [Signal::INT, Signal::TERM, Signal::HUP][rng.random_range(0..3)]);
            Ran::from(child.wait_with_output().unwrap()).never_says("ERROR");
        }
        project.run("--save-scores all.jsonl").exits(0);
        for record in [BASELINE, "all.jsonl"].iter().flat_map(|file| project.records(file)) {
            assert!(
                record["scores"]["0"]["score"].as_array().unwrap().iter().all(|score| score.as_f64().unwrap() >= 100.0)
            );
        }
        std::fs::remove_file(project.path(BASELINE)).unwrap();
    }
    assert_eq!(project.path("../tmp").read_dir().unwrap().count(), 1);
}

#[test]
fn every_ending_signal_stops_a_toolchain_and_removes_the_private_scratch_folder() {
    need("pgrep");
    for ending in [Signal::HUP, Signal::QUIT, Signal::TERM] {
        let project = Project::new();
        let (temporary, path) = (project.path("../tmp"), format!("{}:/usr/bin:/bin", project.path("../bin").display()));
        let project = project.with("TMPDIR", &temporary).with("PATH", path).with("PYBENCH_CACHE_DIR", "cache");
        project.write(
            "../bin/cargo",
            format!("#!/bin/sh\nsleep 600 &\necho $! > '{}'\nwait", project.path("../id").display()),
        );
        project.write("benchmarks/Cargo.toml", "").shell("mkdir ../tmp; chmod +x ../bin/cargo").exits(0);
        project.commit("first");
        let mut child = start(&project, "compare --against HEAD");
        wait_until("cargo runs", || project.path("../id").exists() && project.read("../id").ends_with('\n'));
        let scratch = temporary.read_dir().unwrap().next().unwrap().unwrap();
        assert_eq!(scratch.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        signal(child.id(), ending);
        assert!(!child.wait().unwrap().success() && temporary.read_dir().unwrap().count() == 0);
        wait_until("its child has ended", || {
            !project.shell("ps -o stat= -p $(cat ../id)").stdout.starts_with(['S', 'T'])
        });
    }
}

#[test]
fn scores_from_a_folder_that_changed_are_an_error_but_our_own_writes_are_no_change() {
    let project = Project::new();
    project.write("benchmarks/a.wat", SLOW).write("d/k", "0");
    let (mut child, mut writes) = (start(&project, "--dir d --no-cache"), 0..);
    while child.try_wait().unwrap().is_none() {
        project.write("d/k", writes.next().unwrap().to_string());
        std::thread::sleep(Duration::from_millis(5));
    }
    Ran::from(child.wait_with_output().unwrap()).exits(2).says("d/k changed during the run");
    assert!(!project.path(BASELINE).exists());
    project.shell("PYBENCH_CACHE_DIR=cache pybench --dir . --report r.md > log 2>&1").exits(0);
}

#[test]
fn no_output_overwrites_an_input_and_an_error_empties_none() {
    let project = Project::new();
    project
        .write("a.wat", component(&[("a", 1.0)]))
        .write("broken.wat", "(")
        .write("data/table.json", "[]")
        .write("pybench.toml", "#");
    project.run("a.wat --save-scores a.jsonl").exits(0);
    project.run("a.wat --partition 1/1 --save-scores 1.part").exits(0);
    project.shell("ln -s a.jsonl link.jsonl").exits(0);
    let before = project.files();
    for line in [
        "compare a.jsonl a.wat --save-scores a.jsonl",
        "compare a.jsonl a.wat --save-scores ./link.jsonl",
        "merge 1.part --save-scores 1.part",
        "a.wat --save-scores broken.wat",
        "a.wat --save-scores pybench.toml",
        "a.wat --dir data --report data/table.json",
        "a.wat --baseline other.jsonl --save-scores .pybench/baselines.jsonl",
        "a.wat --save-scores x.json --report x.json",
        "replay a.wat --seed 1 --profile a.wat",
        "broken.wat --save-scores a.jsonl",
    ] {
        project.run(line).exits(2);
        assert!(project.files() == before, "{line}");
    }
    for _ in 0..2 {
        project
            .run("a.wat --dir . --report r.md --report r.html --report r.xml --report r.json --save-scores a.jsonl")
            .exits(0);
        project.run("replay a.wat --dir . --seed 1 --profile p.json").exits(0);
    }
}

#[test]
fn a_value_that_is_passed_on_is_masked_wherever_guest_text_goes() {
    let project = Project::new()
        .with("TOKEN", "MADE_UP_token_12345")
        .with("GITHUB_ACTIONS", "true")
        .with("GITHUB_STEP_SUMMARY", "s.md");
    let source = "import os\nT = os.environ['TOKEN']\ndef bench_a(seed):\n    print(T[:9], end='', flush=True); print(T[9:])\n    return int(T)\n\
        def bench_b(seed, t, *, sweep={'t': [T]}): return {T: seed}";
    project.write("benchmarks/b.py", source);
    for line in [
        "--report r.html --report r.xml --report r.json",
        "--partition 1/1 --save-scores 1.part",
        "replay --bench bench_a --seed 1",
    ] {
        project.run(&format!("{line} --env TOKEN")).never_says("MADE_UP").never_says("12345");
    }
    assert!(project.read("r.json").contains("***") && project.read(BASELINE).contains("***"));
    assert!(project.files().values().all(|bytes| !String::from_utf8_lossy(bytes).contains("MADE_UP")));
}

#[test]
fn a_built_file_holds_nothing_private_unless_asked() {
    let project = Project::new();
    project
        .write("app/__init__.py", "from ._version import V")
        .write("app/_version.py", "V = 1")
        .write("app/kept.txt", "PUBLIC");
    project.write("app/server.pem", "MADE_UP").write("app/local.py", "K = 'MADE_UP'").write("../key", "MADE_UP");
    project
        .write(".gitignore", "*.pem\nlocal.py\n_version.py\n")
        .write("benchmarks/b.py", "import app\ndef bench_a(seed): return seed");
    project.shell("ln -s ../../key app/link.txt; git init -q").exits(0);
    project.run("build -o out.wasm").exits(0).says("left out app/link.txt, app/local.py, app/server.pem,");
    project.shell("grep -q PUBLIC out.wasm; test $(grep -c MADE_UP out.wasm) = 0; pybench out.wasm").exits(0);
    project.shell("pybench build -o out.wasm --include-private; grep -q MADE_UP out.wasm").exits(0);
}

#[test]
fn a_stopped_worker_is_given_up_on_and_a_suspended_run_does_not_time_out() {
    let project = Project::new();
    need("pgrep");
    project.write("benchmarks/a.wat", SLOW);
    let child = start(&project, "-j 1 --no-cache --timeout 1s");
    workers(child.id()).into_iter().for_each(|worker| signal(worker, Signal::STOP));
    Ran::from(child.wait_with_output().unwrap()).exits(2).says("no sign of life");

    let child = start(&project, "-j 1 --no-cache --timeout 2s");
    let all = [workers(child.id()), vec![child.id()]].concat();
    std::thread::sleep(Duration::from_millis(150));
    all.iter().for_each(|&id| signal(id, Signal::STOP));
    std::thread::sleep(Duration::from_secs(6));
    all.iter().for_each(|&id| signal(id, Signal::CONT));
    Ran::from(child.wait_with_output().unwrap()).exits(0);
}

#[test]
fn the_program_is_known_by_its_build_and_outlives_its_file() {
    let project = Project::new().with_own_cache();
    project.write("benchmarks/b.wat", component(&[("b", 1.0)])).run("").exits(0);
    project.shell("cp \"$(command -v pybench)\" ../copy; ../copy").exits(0).says("(cached)");
    project.write("benchmarks/a.wat", SLOW.replace("(br_if $l", "(br $l").as_str());
    let child = project
        .program(project.path("../copy"))
        .args(["-j1", "--no-cache", "--timeout=1s"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    workers(child.id());
    std::fs::remove_file(project.path("../copy")).unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(2).says("timed out").says("1 passed");
}

#[test]
fn a_folder_whose_name_is_not_utf_8_works() {
    let project = Project::new();
    project.write("x/benchmarks/a.wat", component(&[("a", 1.0)])).write("x/d/k", "");
    let script = "mv x $'caf\\xe9'; cd caf*; export PYBENCH_CACHE_DIR=$PWD/cache
        pybench --dir d; pybench --dir d --partition 1/1 --save-scores 1.part; pybench merge 1.part --check";
    project.shell(script).exits(0).says("1 new").says("1 passed");
}

#[test]
fn a_system_that_refuses_threads_gets_a_clear_message() {
    let project = Project::new();
    project.write("benchmarks/a.wat", component(&[("a", 1.0)]));
    // The limit does not bind the superuser.
    let script = "cp \"$(command -v pybench)\" .; chmod -R a+rwX ..; export PYBENCH_CACHE_DIR=cache
        test $(id -u) = 0 && other='setpriv --reuid 54321 --regid 54321 --clear-groups'
        ulimit -u 2; exec $other ./pybench";
    project.shell(script).exits(2).says("ulimit -u").never_says("panicked");
}

#[test]
#[ignore = "needs to mount a file system; ./test.sh runs it where it can"]
fn a_noexec_cache_runs_components_and_is_named_where_a_toolchain_needs_it() {
    let project = Project::new().with("PYBENCH_CACHE_DIR", "../noexec");
    project
        .write("../noexec/.keep", "")
        .write("a.wat", component(&[("a", 1.0)]))
        .write("b.js", "export const bench_b = (seed) => seed");
    let script = "unshare --map-root-user --mount sh -c 'mount -t tmpfs -o noexec none ../noexec; pybench a.wat b.js'";
    project.shell(script).exits(2).says("1 new").says("`noexec` file system");
}
