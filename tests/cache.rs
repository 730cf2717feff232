//! A stale hit would be a wrong PASS, so each part of the key is changed in turn.

use std::fs::{self, File};
use std::process::Stdio;

use rustix::process::Signal;

use crate::support::*;

const FILE: &str = "zoo.wasm --bench bench_file --dir data";

fn cached_seeds(project: &Project, line: &str) -> u64 {
    project.json(line).benchmarks()[0]["cached_seeds"].as_u64().unwrap()
}

fn entries(project: &Project, shelf: &str) -> Vec<std::path::PathBuf> {
    project
        .path(&format!("../cache/pybench-1/{shelf}"))
        .read_dir()
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn only_unchanged_inputs_are_reused() {
    let project = Project::zoo().with_own_cache();
    assert_eq!(cached_seeds(&project, FILE), 0);
    project.run(FILE).exits(0).says("(cached)");
    assert_eq!(project.json(FILE).benchmark("bench_file")["cached"], true);
    for change in
        ["--no-cache", "--env A=1", "--env A=2", "--env B=1", "--timeout 1h", "--max-memory 1GiB", "--dir data::other"]
    {
        assert_eq!(cached_seeds(&project, &format!("{FILE} {change}")), 0, "{change}");
    }
    assert_eq!(cached_seeds(&project, &format!("{FILE} --alpha 0.01 -j 1")), 30);
    assert_eq!(cached_seeds(&project, "zoo.wasm --bench bench_score --dir data"), 0);
    project.write("data/sub/extra", "");
    assert_eq!(cached_seeds(&project, FILE), 0);
    fs::rename(project.path("data/sub/extra"), project.path("data/sub/renamed")).unwrap();
    assert_eq!(cached_seeds(&project, FILE), 0);
    project.run(&format!("update --yes --resample {FILE} --no-cache")).exits(0);
    assert_eq!(cached_seeds(&project, FILE), 0, "other seeds");
    project.shell(&format!("ulimit -v 4000000; pybench {FILE}")).exits(0).never_says("cached");
    project
        .shell(&format!("cp '{BINARY}' ../other-build; echo >> ../other-build; ../other-build {FILE}"))
        .exits(0)
        .never_says("cached");
}

#[test]
fn another_component_or_source_is_run_again() {
    let project = Project::new();
    project.write("x.wat", component(&[("x", 0.0)])).run("x.wat").exits(0);
    project.write("x.wat", component(&[("x", -1.0)])).run("x.wat").exits(1);
    project.write("y.py", "from helper import OFFSET\ndef bench_y(seed): return seed + OFFSET");
    project.write("helper.py", "OFFSET = 9e9").run("y.py").exits(0);
    project.write("helper.py", "OFFSET = 1e9").run("y.py").exits(1);
}

#[test]
fn a_data_file_rewritten_with_the_same_size_and_time_is_noticed() {
    let project = Project::zoo().with_own_cache();
    project.run(FILE).exits(0);
    let modified = project.path("data/value").metadata().unwrap().modified().unwrap();
    project.write("data/value", "0");
    File::options().write(true).open(project.path("data/value")).unwrap().set_modified(modified).unwrap();
    project.run(FILE).exits(1);
}

#[test]
fn results_from_a_folder_that_changed_during_the_run_are_not_kept() {
    let project = Project::zoo().with_own_cache();
    let slow = format!("{FILE} --env SPIN=2e7 -j 1");
    project.run(FILE).exits(0);
    let running = project.command(&slow).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("a first seed is cached", || entries(&project, "results").len() == 2);
    project.write("data/value", "0");
    Ran::from(running.wait_with_output().unwrap()).says("changed during the run");
    project.write("data/value", "1").run(&slow).exits(0).says("identical");
}

#[test]
fn an_interrupted_run_resumes() {
    let project = Project::zoo().with_own_cache();
    let slow = "zoo.wasm --bench bench_slow -j 1";
    let mut running = project.command(slow).spawn().unwrap();
    wait_until("a first seed is cached", || {
        entries(&project, "results").iter().any(|entry| entry.metadata().unwrap().len() > 0)
    });
    signal(running.id(), Signal::INT);
    assert!(!running.wait().unwrap().success());
    assert!((1..6).contains(&cached_seeds(&project, slow)));
}

#[test]
fn errors_and_times_are_never_reused() {
    let project = Project::zoo().with_own_cache();
    project.run("zoo.wasm --bench bench_hostile --env HOW=panic --bench bench_timed_work").exits(2);
    assert_eq!(entries(&project, "results").len(), 0);
}

#[test]
fn damage_costs_only_time() {
    let project = Project::new().with_own_cache();
    project.write("x.wat", component(&[("x", 0.0)])).run("x.wat").exits(0);
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(bytes.len() - 9),
        |bytes| bytes.fill(0xff),
        |bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 0x40;
        },
    ];
    for damage in damages {
        for entry in [entries(&project, "results"), entries(&project, "compiled")].concat() {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        project.run("x.wat").exits(0).says("identical").never_says("(cached)");
        project.run("x.wat").exits(0).says("identical on 30 seeds (cached)");
    }
}

#[test]
fn parallel_runs_share_an_empty_cache() {
    let project = Project::zoo();
    project.run("zoo.wasm --bench bench_curve").exits(0);
    let project = project.with_own_cache();
    std::thread::scope(|scope| {
        (0..8).for_each(|_| _ = scope.spawn(|| project.run("zoo.wasm --bench bench_curve").exits(0).says("2 passed")))
    });
    project.run("zoo.wasm --bench bench_curve").exits(0).says("identical on 30 seeds (cached)");
}

#[test]
fn it_keeps_to_its_bound_and_can_be_shown_and_cleared() {
    let project = Project::new().with_own_cache().with("PYBENCH_CACHE_SIZE", "100KiB");
    project.write("../cache/results/the user's own", "");
    for offset in 0..20 {
        project.write("x.wat", component(&[("x", offset.into())])).run("x.wat").exits(0);
    }
    let size: u64 = [entries(&project, "results"), entries(&project, "compiled")]
        .concat()
        .iter()
        .map(|entry| entry.metadata().unwrap().len())
        .sum();
    assert!(size <= 100 << 10, "{size}");
    project.run("x.wat").says("(cached)");
    project.run("cache").exits(0).says("compiled").says("bound: 100.0 KiB");
    project.run("cache clear").exits(0);
    project.run("x.wat").exits(0).never_says("cached");
    assert!(project.path("../cache/results/the user's own").exists());
}
