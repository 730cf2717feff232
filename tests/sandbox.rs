use std::os::unix::fs::symlink;

use crate::support::*;

#[test]
fn scores_are_bit_identical_between_runs_cores_and_copies_of_a_folder() {
    let scores = |names: &[&str], jobs: u32| {
        let project = Project::zoo().with("HOST_ONLY", "x");
        names.iter().for_each(|name| _ = project.write(&format!("data/{name}"), name));
        project.run(&format!("zoo.wasm --bench bench_world --dir data --no-cache -j {jobs}")).exits(0);
        project.records(BASELINE)[0]["scores"]["0"].take()
    };
    let first = scores(&["a", "b", "c", "d/e"], 1);
    assert_eq!(first, scores(&["d/e", "c", "a", "b"], 2));
    assert_eq!(first, scores(&["b", "a", "d/e", "c"], 2));
    for varying in ["order", "random", "slept", "wall"] {
        assert_ne!(first[varying][0], first[varying][1], "{varying} follows the seed");
    }
    assert!(first["slept"][0].as_f64().unwrap() > 3600.0);
    assert_eq!(first["variables"][0], 0.0);
}

#[test]
fn a_metric_of_the_virtual_clock_is_refused() {
    let project = Project::zoo();
    for command in ["zoo.wasm", "zoo.wasm", "update --yes zoo.wasm", "compare zoo.wasm zoo.wasm"] {
        project
            .run(&format!("{command} --bench bench_stopwatch"))
            .exits(2)
            .says("`min:seconds` depends on the clock")
            .says("timed benchmark");
    }
    assert!(!project.path(BASELINE).exists());
}

#[test]
fn a_folder_can_be_mounted_under_another_name() {
    let project = Project::zoo();
    project.write("elsewhere/value", "2").run("zoo.wasm --bench bench_file").exits(2).says("not granted");
    project.run("zoo.wasm --bench bench_file --dir elsewhere::data").exits(0);
    project.run("zoo.wasm --bench bench_file --dir data").exits(1);
    project.run("zoo.wasm --bench bench_file --dir .").exits(1);
}

#[test]
fn misbehaving_guests_are_contained_and_named_also_in_discovery() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let project = Project::zoo();
    project.write("secret", "hidden").write("good.wat", component(&[("good", 0.0)])).run("good.wat").exits(0);
    symlink("../secret", project.path("data/link")).unwrap();
    let before = project.files();
    let flags = format!("--dir data --max-memory 128MiB --env ADDRESS={}", listener.local_addr().unwrap());
    for (how, message) in [
        ("panic", "the model diverged"),
        ("exit", "exited with code 0"),
        ("loop", "timed out after 500ms"),
        ("sleep", "timed out after 500ms"),
        ("flood", "timed out after 500ms"),
        ("recurse", "overflow of the guest's stack"),
        ("allocate", "past the limit of 128.0 MiB (--max-memory"),
        ("handles", "limit of 10000"),
        ("fill", "past the limit of 256 MiB"),
        ("climb", "not granted"),
        ("link", "not permitted"),
        ("connect", "Permission denied"),
    ] {
        let timeout = if message.starts_with("timed out") { "500ms" } else { "60s" };
        for (stage, filter, name) in [("HOW", "--bench bench_hostile", "bench_hostile"), ("DISCOVERY", "", "zoo.wasm")]
        {
            let ran = project.json(&format!(
                "zoo.wasm good.wat --bench bench_good {filter} {flags} --timeout {timeout} --env {stage}={how}"
            ));
            let ran = ran.exits(2).has("bench_good", "PASS").has(name, "ERROR").says(message);
            assert!(ran.stdout.len() < 20_000, "{how}");
        }
    }
    for how in ["write", "create", "delete"] {
        project.run(&format!("zoo.wasm --bench bench_hostile {flags} --env HOW={how} --check")).says("no baseline");
    }
    assert_eq!(project.files(), before);
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn a_crash_names_the_seed_the_output_the_backtrace_and_the_replay() {
    let project = Project::zoo();
    let hostile = "zoo.wasm --bench bench_hostile";
    project
        .run(&format!("{hostile} --env HOW=panic"))
        .exits(2)
        .says(": it panicked")
        .says("last words")
        .says("zoo::hostile::misbehave")
        .says("--seed");
    project
        .run(&format!("{hostile} --env HOW=loop --timeout 500ms"))
        .exits(2)
        .says("last words")
        .says("loop_for_ever")
        .says("--seed");
}

#[test]
fn a_giant_result_is_refused() {
    Project::zoo().run("zoo.wasm --bench bench_giant").exits(2).says("larger than the limit of 256 MiB");
}

#[test]
fn the_first_failing_seed_is_named_however_the_work_is_shared() {
    let project = Project::zoo();
    let seed = project.json("zoo.wasm --bench bench_score").benchmark("bench_score")["seeds"][17].take();
    for jobs in [1, 4] {
        let ran =
            project.json(&format!("zoo.wasm --bench bench_score --env BREAK={seed} -j {jobs} --no-cache")).exits(2);
        assert_eq!(ran.benchmark("bench_score")["seed"], seed);
    }
}

#[test]
fn a_cap_on_workers_changes_no_score() {
    let project = Project::zoo();
    let command = "zoo.wasm --bench bench_slow --bench bench_score --env SPIN=1000 --env SEEDS=200 -j 4";
    project.run(command).exits(0);
    project.run(&format!("{command} --env WORKERS=1")).exits(0).says("2 passed");
}

#[test]
fn it_runs_with_little_address_space_and_few_open_files() {
    let project = Project::zoo();
    project.run("zoo.wasm --bench bench_score").exits(0);
    project.shell("ulimit -v 1500000; pybench zoo.wasm --bench bench_score -j 2").exits(0).says("identical");
    let handles = project.shell("ulimit -Sn 256; pybench zoo.wasm --bench bench_hostile --dir data --env HOW=handles");
    handles.exits(2).says("limit of 10000");
}
