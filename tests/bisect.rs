//! `bisect`, on histories from before there was a benchmark.

use serde_json::Value;

use crate::support::*;

const TIMED: &str = "#include <pybench.h>\n#include \"work.h\"\nPYBENCH_TIMED(bench_work) { PYBENCH_MEASURE { PYBENCH_KEEP(work()); } }";

fn work(steps: u32) -> String {
    format!(
        "__attribute__((noinline)) static int work(void) {{ volatile int s = 0, n = {steps}; for (int i = 0; i < n; i++) s += i; return s; }}"
    )
}

/// A commit `c0`, `c1` and so on for each version of a file.
fn history(file: &str, versions: &[String]) -> Project {
    let project = Project::new();
    for (number, version) in versions.iter().enumerate() {
        project.write(file, version).write("NOTES", number.to_string()).commit(&format!("c{number}"));
        project.git(&format!("tag c{number}"));
    }
    project
}

fn scored_history(offsets: &[&str]) -> Project {
    let project = history("model.py", &Vec::from_iter(offsets.iter().map(|offset| format!("OFFSET = {offset}"))));
    project.write("benchmarks/b.py", "import model\ndef bench_x(seed):\n    return seed % 5 + model.OFFSET");
    project
}

fn document(ran: Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

fn subjects(commits: &Value) -> Vec<&str> {
    commits.as_array().unwrap().iter().map(|commit| commit["subject"].as_str().unwrap()).collect()
}

#[test]
fn it_names_the_commit_and_the_function_and_leaves_the_working_tree_alone() {
    let mut versions = [vec![work(1000); 6], vec![work(1030); 3]].concat();
    versions[3] = "not C".to_owned();
    let project = history("src/work.h", &versions);
    project.write("benchmarks/b.c", TIMED).write("src/work.h", "an edit that is under way");
    let (before, index) = (project.files(), std::fs::read(project.path(".git/index")).unwrap());
    let ran = project.json("bisect c0 --bench bench_work").exits(1).has("bench_work", "FAIL");
    assert_eq!(ran.benchmark("bench_work")["functions"][0]["name"], "work");
    assert_eq!(document(ran)["first_bad"], project.git("rev-parse c6"));
    assert_eq!((project.files(), std::fs::read(project.path(".git/index")).unwrap()), (before, index));
    project.run("bisect c0 c5").exits(0).says("c5 is no worse than c0");
    project.run("bisect c3").exits(2).says("not C");
    project.run("bisect c5 c2").exits(2).says("not an ancestor");
    project.run("bisect c0 --bench bench_other").exits(2).says("bench_other");
}

#[test]
fn commits_that_do_not_run_are_skipped_and_may_leave_several_suspects() {
    let project = scored_history(&["0", "0", "(", "1 / 0", "-9", "-9"]);
    let found = document(project.json("bisect c0").exits(2));
    assert_eq!((&found["first_bad"], subjects(&found["suspects"])), (&Value::Null, vec!["c2", "c3", "c4"]));
    project.run("bisect c0").exits(2).says("one of 3").says("ZeroDivisionError");
}

#[test]
fn all_lists_each_move_and_charts_every_commit_in_the_sandbox_and_natively() {
    let project = scored_history(&["0", "0", "5", "(", "5", "-9", "-9"]);
    for flags in ["", "--native"] {
        let found = document(project.json(&format!("bisect c0 --all --report out.html {flags}")).exits(1));
        assert_eq!((subjects(&found["moves"]), subjects(&found["skipped"])), (vec!["c2", "c5"], vec!["c3"]));
        assert_eq!((&found["moves"][0]["status"], subjects(&found["suspects"])), (&"IMPROVED".into(), vec!["c5"]));
        assert_eq!(subjects(&found["benchmarks"][0]["history"]), ["c0", "c1", "c2", "c4", "c5", "c6"]);
        assert!(project.read("out.html").contains("first bad commit"));
    }
}

#[test]
fn it_follows_a_merge_into_its_branch_and_says_when_small_steps_add_up() {
    let project = scored_history(&["0"]);
    project.commit("benchmark");
    project.git("switch --create side");
    project.write("model.py", "OFFSET = -9").commit("culprit");
    project.write("a", "").commit("after");
    project.git("switch main");
    project.write("b", "").commit("beside");
    project.git("merge side --no-edit");
    project.run("bisect c0").exits(1).says("culprit");

    let project = history("src/work.h", &[1000, 1006, 1012, 1018].map(work));
    let ran = project
        .write("benchmarks/b.c", TIMED)
        .json("bisect c0 --all")
        .exits(1)
        .says("does not fail against its parent");
    let found = document(ran);
    assert_eq!((subjects(&found["suspects"]), subjects(&found["moves"])), (vec!["c2"], vec!["c1", "c2", "c3"]));
}
