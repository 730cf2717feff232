use crate::support::*;

#[test]
fn benchmarks_and_score_files_compare_in_any_mix_and_touch_no_baseline() {
    let project = Project::new();
    project
        .write("old.wat", component(&[("a", 0.0), ("b", 0.0)]))
        .write("new.wat", component(&[("a", -0.1), ("b", 0.0)]));
    project
        .json("compare old.wat new.wat --n-seeds 12 --save-scores new.jsonl")
        .exits(1)
        .has("bench_a", "FAIL")
        .has("bench_b", "PASS");
    let from_file = project.json("compare old.wat new.jsonl").exits(1);
    assert_eq!(from_file.benchmark("bench_a")["p"], 0.5f64.powi(12));
    project.json("compare new.jsonl old.wat").exits(0).has("bench_a", "IMPROVED");
    project.run("compare old.wat new.wat --bench bench_b").exits(0).says("1 passed");
    assert!(!project.path(".pybench").exists());
}

#[test]
fn a_benchmark_only_in_new_is_new_and_only_in_old_an_error() {
    let project = Project::new();
    project.write("one.wat", component(&[("a", 0.0)])).write("two.wat", component(&[("a", 0.0), ("b", 0.0)]));
    project.json("compare one.wat two.wat").exits(0).has("bench_b", "NEW");
    project.json("compare two.wat one.wat").exits(2).has("bench_b", "ERROR").has("bench_a", "PASS");
    project.write("broken.wat", "(").json("compare broken.wat one.wat").exits(2).says("in OLD");
    project.write("empty.jsonl", "\n").run("compare empty.jsonl one.wat").exits(2).says("holds no scores");
    project.run("compare missing.jsonl one.wat").exits(2).says("does not exist");
}

#[test]
fn score_files_must_hold_the_same_seeds_in_any_order() {
    let project = Project::new();
    project.write("old.jsonl", record("bench_x", &[1.0, 2.0, 3.0, 4.0, 5.0]));
    project.write("new.jsonl", record("bench_x", &[5.0, 4.0, 3.0, 2.0, 1.0]).replace("[1,2,3,4,5]", "[5,4,3,2,1]"));
    project.run("compare old.jsonl new.jsonl").exits(0).says("identical");
    project.edit("new.jsonl", "[5,4,", "[6,4,");
    project.run("compare old.jsonl new.jsonl").exits(2).says("different seeds");
}

#[test]
fn two_builds_are_timed_in_turns() {
    let project = Project::new();
    let script = |rounds: u32, settings: &str| {
        format!(
            "export function bench_x() {{ let s = 0; for (let i = 0; i < {rounds}; i++) s += i; return s; }} bench_x.settings = {{ {settings} }};"
        )
    };
    project.write("old.js", script(1000, "")).write("new.js", script(1020, "min_effect: '100000%'"));
    project.run("compare old.js new.js").exits(1).says("fuel +").says("time ×");
    project.write("new.js", script(100_000, "fuel_tolerance_percent: 1e9"));
    let slower = project.json("compare old.js new.js").exits(1).benchmark("bench_x");
    assert!(slower["time_ratio"]["low"].as_f64().unwrap() > 1.02);
    project
        .write("new.js", "export const bench_x = (seed) => seed;")
        .run("compare old.js new.js")
        .exits(2)
        .says("timed in OLD but scored in NEW");
    assert!(!project.path(".golden").exists());
}
