//! Reserves, and the rounds that use them.

use serde_json::Value;

use crate::support::*;

/// Scores are noise that `DRAW` redraws, less `DROP`.
pub const NOISY: &str = "import random\nDRAW, DROP = 0, 0\n\
                     def bench_x(seed):\n    return 10 + random.Random(seed + DRAW).gauss(0, 1) - DROP\n";
const SOURCE: &str = "benchmarks/bench_x.py";
/// A drop that 30 seeds miss, and that leans worse on them.
pub const CLOSE_CALL: &str = "= 1, 0.3";

fn with_baseline(flags: &str) -> Project {
    let project = Project::new();
    project.write(SOURCE, NOISY).run(flags).exits(0);
    project
}

fn sizes(project: &Project) -> Vec<(usize, usize)> {
    let count = |seeds: &Value| seeds.as_array().map_or(0, Vec::len);
    let records = project.records(BASELINE);
    records.iter().map(|record| (count(&record["seeds"]), count(&record["reserve"]["seeds"]))).collect()
}

fn seeds_run(ran: &Ran) -> usize {
    ran.benchmark("bench_x")["seeds"].as_array().unwrap().len()
}

#[test]
fn a_cheap_baseline_gets_a_reserve_that_only_a_close_call_runs() {
    let project = Project::new();
    project.write(SOURCE, NOISY).run("").exits(0).says("a reserve of 210 more seeds");
    assert_eq!(sizes(&project), [(30, 210)]);
    assert_eq!(seeds_run(&project.json("--no-cache").exits(0)), 30);
    let stored = project.read(BASELINE);
    project.run("update --yes").exits(0).says("no stored file changed");
    project.edit(SOURCE, "= 0, 0", CLOSE_CALL);
    project.run("--max-seeds 30").exits(0).says("a close call");
    project.run("--rule severity").exits(0);
    assert!(seeds_run(&project.json("").exits(1)) > 30);
    assert_eq!(project.read(BASELINE), stored);
}

#[test]
fn declared_numbers_decide_the_reserve_and_an_update_keeps_a_chosen_one() {
    let project = with_baseline("--max-seeds 100");
    assert_eq!(sizes(&project), [(30, 70)]);
    project.edit(SOURCE, "= 0, 0", "= 1, -5");
    let first = project.records(BASELINE).remove(0);
    project.run("update --yes").exits(0).says("IMPROVED");
    assert_eq!(sizes(&project), [(30, 70)]);
    assert_ne!(project.records(BASELINE)[0]["reserve"]["seeds"][0], first["reserve"]["seeds"][0]);
    project.run("--max-seeds 120").exits(0).says("it declares 120 seeds, but its baseline has 100");
    project.run("update --yes --max-seeds 30").exits(0);
    assert_eq!(sizes(&project), [(30, 0)]);

    let declared = Project::new();
    declared.write(SOURCE, NOISY.replace("(seed):", "(seed, *, n_seeds=10):")).run("").exits(0);
    assert_eq!(sizes(&declared), [(10, 0)]);
}

#[test]
fn a_slow_or_large_benchmark_gets_no_reserve_also_from_the_cache() {
    let project = Project::new();
    let large = "def bench_large(seed):\n    return [{'step': step, 'a': seed + step} for step in range(2000)]\n";
    let slow = "import time\ndef bench_slow(seed):\n    time.sleep(0.4)\n    return seed\n";
    project.write("benchmarks/bench_large.py", large).write("benchmarks/bench_slow.py", slow);
    project.write("pybench.toml", "native = ['benchmarks/bench_slow.py']").run("-j 10").exits(0);
    assert_eq!(sizes(&project), [(30, 0), (30, 0)]);
}

#[test]
fn a_seed_that_fails_in_an_unasked_reserve_costs_only_the_reserve() {
    let project = with_baseline("");
    let seed = project.records(BASELINE)[0]["reserve"]["seeds"][7].clone();
    for fault in ["1 / 0", "float('nan')"] {
        let project = Project::new();
        project.write(SOURCE, NOISY.replace("return", &format!("return {fault} if seed == {seed} else")));
        project.run("--max-seeds 60").exits(2).says(&seed.to_string());
        project.run("").exits(0).says("it gets no reserve").says(&seed.to_string());
        assert_eq!(sizes(&project), [(30, 0)]);
    }
}

#[test]
fn two_sources_need_no_stored_reserve() {
    let project = Project::new();
    project.write("old.py", NOISY).write("new.py", NOISY.replace("= 0, 0", CLOSE_CALL));
    assert!(seeds_run(&project.json("compare old.py new.py").exits(1)) > 30);
    let command = project.run("compare old.py new.py --n-seeds 30").exits(0).says("would settle it").suggestion();
    project.shell(&command).exits(1);
}

#[test]
fn a_close_call_gives_the_command_that_runs_the_baselines_code() {
    let project = Project::new();
    project.git("init");
    project.write(SOURCE, NOISY).run("--max-seeds 30").exits(0);
    project.edit(SOURCE, "= 0, 0", CLOSE_CALL);
    project.run("").exits(0).says("go back to the baseline's code").says("--n-seeds 80");
    project.write(SOURCE, NOISY).commit("the baseline");
    project.edit(SOURCE, "= 0, 0", CLOSE_CALL);
    project.commit("a little worse");
    project.shell(&project.run("").exits(0).suggestion()).exits(1);
}

#[test]
fn parts_store_and_judge_as_one_machine_does() {
    let (whole, split) = (with_baseline(""), Project::new());
    let in_parts = || {
        (1..=3).for_each(|part| _ = split.run(&format!("--partition {part}/3 --save-scores {part}.part")).exits(0));
        split.json("merge 1.part 2.part 3.part")
    };
    split.write(SOURCE, NOISY);
    in_parts().exits(0);
    assert_eq!(split.records(BASELINE)[0]["reserve"], whole.records(BASELINE)[0]["reserve"]);
    [&whole, &split].iter().for_each(|project| project.edit(SOURCE, "= 0, 0", CLOSE_CALL));
    let [one, many] = [whole.json(""), in_parts()].map(|ran| ran.exits(1).benchmark("bench_x"));
    assert_eq!((&one["seeds"], &one["adjusted_p"]), (&many["seeds"], &many["adjusted_p"]));
}

#[test]
fn a_new_value_of_a_sweep_gets_the_seeds_of_the_others() {
    let project = Project::new();
    project.write(SOURCE, "def bench_x(seed, n, *, sweep={'n': [1, 2]}):\n    return seed * n\n").run("").exits(0);
    project.run("update --yes --resample").exits(0);
    project.edit(SOURCE, "[1, 2]", "[1, 2, 3]");
    project.run("").exits(0);
    let records = project.records(BASELINE);
    assert!(records.len() == 3 && records.iter().all(|record| record["seeds"] == records[0]["seeds"]));
}
