use proptest::prelude::*;
use serde_json::Value;

use crate::support::*;

const SUITE: &str = "zoo.wasm --bench bench_score --bench bench_curve --no-cache";

/// Runs each part, and returns their file names.
fn parts(project: &Project, command: &str, count: usize) -> String {
    let run = |part| {
        let ran = project.run(&format!("{command} --partition {part}/{count} --save-scores {part}.part")).exits(0);
        assert_eq!(ran.stdout, "");
        format!("{part}.part ")
    };
    (1..=count).rev().map(run).collect()
}

fn scores(project: &Project, file: &str) -> Vec<[Value; 2]> {
    project.records(file).iter().map(|record| [record["seeds"].clone(), record["scores"].clone()]).collect()
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn merged_parts_equal_a_single_run(count in prop_oneof![1..8usize, 60..90usize], seeds in 5..12u32, shift in -0.02..0.02f64) {
        let project = Project::zoo();
        project.run(&format!("{SUITE} --env SEEDS={seeds}")).exits(0);
        let changed = format!("{SUITE} --env SEEDS={seeds} --env SHIFT={shift}");
        let single = project.json(&format!("{changed} --save-scores single.jsonl"));
        let merged = project.json(&format!("merge {} --save-scores merged.jsonl", parts(&project, &changed, count)));
        prop_assert_eq!((merged.code, merged.stdout), (single.code, single.stdout));
        prop_assert_eq!(scores(&project, "merged.jsonl"), scores(&project, "single.jsonl"));
    }
}

#[test]
fn shares_are_even_and_a_part_stores_nothing() {
    let project = Project::zoo();
    project.run(&format!("{SUITE} --partition 1/4 --save-scores 1.part")).says("23 results");
    project.run(&format!("{SUITE} --partition 4/4 --save-scores 4.part")).says("22 results");
    assert!(!project.path(".pybench").exists());
}

#[test]
fn a_merge_saves_new_baselines_as_run_would_and_can_accept_as_update_would() {
    let (project, single) = (Project::zoo(), Project::zoo());
    let names = parts(&project, SUITE, 3);
    project.run(&format!("merge {names} --check")).exits(2).says("pybench update");
    project.run(&format!("merge {names} --report out.html")).exits(0).says("3 new");
    single.run(SUITE).exits(0);
    assert_eq!(scores(&project, BASELINE), scores(&single, BASELINE));

    for (command, change) in
        [("run", "--env SHIFT=-1"), ("update", "--env SHIFT=1"), ("update", "--env SHIFT=1 --n-seeds 40")]
    {
        let names = parts(&project, &format!("{command} {SUITE} {change}"), 3);
        project.run(&format!("merge {names} --update")).exits(2).says("--yes");
        project.run(&format!("merge {names} --update --yes")).exits(0);
        single.run(&format!("update --yes {SUITE} {change}")).exits(0);
        assert_eq!(scores(&project, BASELINE), scores(&single, BASELINE), "{change}");
    }
    let improved = parts(&project, &format!("{SUITE} --env SHIFT=2"), 2);
    project.run(&format!("merge {improved} --update --yes")).exits(2).says("pybench update --partition");
}

#[test]
fn a_part_that_does_not_belong_is_named() {
    let project = Project::zoo();
    project.run(SUITE).exits(0);
    let (baseline, suite) = (project.read(BASELINE), format!("{SUITE} --dir data"));
    parts(&project, &suite, 3);
    project.run("merge 1.part 3.part").exits(2).says("missing part 2/3");
    project.run("merge 1.part 2.part 2.part 3.part").exits(2).says("part 2 is repeated");
    project
        .write("cut.part", &project.read("2.part")[..200])
        .run("merge 1.part cut.part 3.part")
        .exits(2)
        .says("cut.part")
        .says("truncated");
    project.run(&format!("merge {BASELINE}")).exits(2).says("not a whole part");
    let refuses = |command: &str, share: &str, message: &str| {
        project.run(&format!("{command} --partition {share} --save-scores odd.part")).exits(0);
        project.run("merge 1.part odd.part 3.part").exits(2).says("odd.part").says(message);
    };
    refuses(&suite, "2/4", "part 2 of 4");
    refuses(&format!("{suite} --alpha 0.01"), "2/3", "other settings");
    refuses(&format!("{suite} --env SHIFT=1"), "2/3", "other inputs");
    refuses(&format!("{suite} --baseline none.jsonl"), "2/3", "other baselines");
    project.write("other.wasm", [std::fs::read(project.path("zoo.wasm")).unwrap(), b"\0\x02\x01x".to_vec()].concat());
    refuses(&suite.replace("zoo.wasm", "other.wasm"), "2/3", "other components or sources");
    project.write("data/value", "2");
    refuses(&suite, "2/3", "other inputs");
    project.run("merge 1.part 2.part 3.part --baseline none.jsonl").exits(2).says("other baselines than those here");
    assert_eq!(project.read(BASELINE), baseline);

    let pretty = serde_json::to_string_pretty(&project.records("2.part")[0]).unwrap();
    project
        .write("2.part", format!("\u{feff}{}", pretty.replace('\n', "\r\n")))
        .run("merge 1.part 2.part 3.part")
        .exits(0);
}

#[test]
fn a_guests_error_travels_in_its_part() {
    let project = Project::zoo();
    let seed = project.json(SUITE).benchmark("bench_score")["seeds"][7].take();
    let broken = format!("{SUITE} --bench bench_stopwatch --env BREAK={seed}");
    let merged = project
        .json(&format!("merge {}", parts(&project, &broken, 4)))
        .exits(2)
        .says("is cursed")
        .says("virtual_clock");
    assert_eq!(merged.stdout, project.json(&broken).stdout);
}

#[test]
fn times_are_judged_only_by_the_golden_of_the_machine_that_measured_them() {
    let project = Project::zoo().with("PYBENCH_ARCH", "laptop");
    project.run("zoo.wasm --bench bench_timed_work").exits(0);
    let node = project.with("PYBENCH_ARCH", "node");
    let names = parts(&node, "zoo.wasm --bench bench_timed_work --env WORK=20000", 2);
    node.with("PYBENCH_ARCH", "laptop")
        .run(&format!("merge {names}"))
        .exits(1)
        .says("fuel +")
        .says("no golden for node");
}
