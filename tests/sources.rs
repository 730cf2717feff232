//! A stored benchmark belongs to its source: it is missed when it goes, and kept when it moves or is renamed.

use serde_json::json;

use crate::support::*;

const TIMED: &str = r#"(component (core module $m (func (export "f"))) (core instance $i (instantiate $m))
    (func (export "bench-t") (canon lift (core func $i "f"))))"#;

fn two_folders() -> Project {
    let project = Project::new();
    project.write("benchmarks/a.wat", component(&[("a", 1.0)])).write("benchmarks/b.wat", component(&[("b", 1.0)]));
    project.write("benches/z.wat", component(&[("z", 1.0)])).write("benches/t.wat", TIMED);
    project.run("benchmarks benches").exits(0).says("4 new");
    project
}

fn stored_names(project: &Project) -> Vec<String> {
    let shown = project.json("show").benchmarks();
    shown.iter().map(|benchmark| benchmark["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn in_ci_a_benchmark_that_is_gone_from_the_paths_being_run_is_an_error_in_every_format() {
    let project = two_folders();
    assert_eq!(project.records(BASELINE)[0]["source"], "benchmarks/a.wat");
    assert!(project.read(".golden/wasm32/bench_t.golden").contains(r#""source": "benches/t.wat""#));
    std::fs::remove_file(project.path("benchmarks/b.wat")).unwrap();
    for format in ["human", "json", "junit", "markdown", "bencher"] {
        project.run(&format!("--check --format {format}")).exits(2).says("no longer found").never_says("bench_z");
    }
    project.run("--check --report r.html").exits(2);
    assert!(project.read("r.html").contains("no longer found"));
    project.run("--check --bench 'bench_*'").exits(2).says("bench_b");
    for elsewhere in ["benchmarks/a.wat", "benches/z.wat", "--bench bench_a"] {
        project.run(&format!("--check {elsewhere}")).exits(0);
    }
    project.run("").exits(0).says("no benchmark defines bench_b");
    project.run("--partition 1/1 --save-scores 1.part").exits(0);
    project.json("merge 1.part --check").exits(2).has("bench_b", "ERROR");
    std::fs::remove_file(project.path("benches/t.wat")).unwrap();
    project.json("--check benches").exits(2).has("bench_t", "ERROR");
}

#[test]
fn a_record_with_no_source_is_missed_only_by_the_whole_suite_and_gains_one_on_update() {
    let project = two_folders();
    project.edit(BASELINE, r#""source":"benches/z.wat","#, r#""theirs":1,"#);
    project.run("--check benchmarks/a.wat").exits(0);
    project.json("--check").exits(2).has("bench_z", "ERROR");
    project.run("update --yes --prune").exits(0).says("kept bench_z");
    project.run("update --yes benches/z.wat").exits(0).says("recorded the source of 1 baseline");
    assert_eq!(project.records(BASELINE)[2]["theirs"], 1);
    project.run("--check").exits(0);
}

#[test]
fn pruning_drops_only_what_no_source_defines() {
    let project = two_folders();
    let theirs = ".golden/x86_64-linux/list-append.golden";
    project.write(theirs, r#"{"mean": 1.0}"#).write("benchmarks/b.wat", component(&[("c", 1.0)]));
    project.run("update --yes --prune").exits(0).says("dropped bench_b").never_says("list-append");
    assert_eq!(stored_names(&project), ["bench_a", "bench_c", "bench_t", "bench_z"]);
    project.write("benches/z.wat", "(broken").shell("mkdir other; mv benches/t.wat other").exits(0);
    project.run("update --yes --prune").exits(0).never_says("dropped");
    project.shell("rm -r benches other").exits(0);
    project.run("update --yes --prune benchmarks/a.wat").exits(0).never_says("dropped");
    project.run("update --yes --prune").exits(0).says("dropped bench_t").says("dropped bench_z");
    assert_eq!(stored_names(&project), ["bench_a", "bench_c"]);
    assert!(project.path(theirs).exists());
}

#[test]
fn two_sources_never_share_a_baseline_and_one_that_moved_keeps_its_own() {
    let project = two_folders();
    project.write("other/a.wat", component(&[("a", 5.0)]));
    let before = project.files();
    for line in ["other", "update --yes other"] {
        let outcome = project.json(line).exits(2).benchmark("bench_a");
        assert_eq!(outcome["error_code"], "defined_twice");
    }
    assert!(project.files() == before);
    project.shell("mkdir moved; mv benchmarks/a.wat moved").exits(0);
    project.json("moved").exits(2).has("bench_a", "ERROR");
    project.shell("rm -r other").exits(0);
    assert_eq!(project.json("moved --check").exits(0).benchmark("bench_a")["warning_codes"], json!(["moved"]));
    project.run("update --yes moved").exits(0);
    project.run("moved --check").exits(0).never_says("warning");
}

#[test]
fn members_of_a_workspace_may_use_one_name() {
    for first_run in [".", "one"] {
        let project = Project::new();
        for (member, offset) in [("one", 1.0), ("two", 5.0)] {
            project.write(&format!("{member}/package.json"), json!({"name": member}).to_string());
            project.write(&format!("{member}/x.wat"), component(&[("x", offset)]));
        }
        project.run(first_run).exits(0);
        project.run("two").exits(0).says("two::bench_x");
        project.run(". --check").exits(0).says("2 passed");
        project.run("one --check --bench bench_x").exits(0).says("1 passed");
        project.commit("first");
        project.write("two/x.wat", component(&[("x", 1.0)]));
        project.json(". --check").exits(1).has("two::bench_x", "FAIL");
        project.json("compare --against HEAD .").exits(1).has("two::bench_x", "FAIL").has("one::bench_x", "PASS");
    }
}

#[test]
fn renaming_keeps_seeds_scores_goldens_and_history() {
    let project = Project::new();
    let source = "def bench_old(seed, batch_size, *, sweep={'batch_size': [1, 2]}): return seed % 7\n";
    project.write("benchmarks/b.py", source).write("benchmarks/t.wat", TIMED).run("").exits(0);
    project.commit("first");
    assert_eq!(project.json("show --bench bench_old").exits(0).benchmarks().len(), 2);
    let before = project.records(BASELINE);
    project.edit("benchmarks/b.py", "bench_old", "bench_new");
    project.edit("benchmarks/t.wat", "bench-t", "bench-u");
    project.run("rename bench_old bench_new").exits(0).says("to bench_new_batch_size=2");
    project.run("rename bench_t bench_u").exits(0);
    project.run("rename bench_old bench_x").exits(2).says("nothing is stored");
    project.run("rename bench_new_batch_size=1 bench_new_batch_size=2").exits(2).says("--yes overwrites");
    let after = project.records(BASELINE);
    assert!(["seeds", "scores", "timestamp"].iter().all(|key| before[0][key] == after[0][key]));
    project.run("--check --bench bench_new").exits(0).says("2 passed");
    project.commit("second");
    let shown = project.json("show --history").exits(0).benchmarks();
    assert_eq!(shown.len(), 3);
    assert!(shown.iter().all(|benchmark| benchmark["history"][0]["subject"] == "first"));
}

#[test]
fn a_whole_build_misses_a_source_that_was_deleted() {
    let project = Project::new();
    project
        .write("benchmarks/a.py", "def bench_a(seed): return seed")
        .write("benchmarks/b.py", "def bench_b(seed): return seed");
    project.run("").exits(0);
    project.shell("rm benchmarks/b.py; pybench build -o out").exits(0);
    project.json("out --check").exits(2).has("bench_a", "PASS").has("bench_b", "ERROR");
}

#[test]
fn a_folder_is_passed_over_only_if_it_is_build_output_and_a_dangling_link_hides_nothing() {
    let project = Project::new();
    for folder in ["build", "dist", "target"] {
        project.write(&format!("benchmarks/{folder}/x.wat"), component(&[(folder, 1.0)]));
    }
    project.shell("cd benchmarks; ln -s /not/mounted data; ln -s . circle").exits(0);
    project.run("").exits(0).says("3 new");
    project.write(".gitignore", "dist/\n").write("benchmarks/build/CMakeCache.txt", "").commit("first");
    assert_eq!(project.json("list").exits(0).benchmarks().len(), 1);
    project.shell("ln -s /not/mounted.py benchmarks/gone.py").exits(0);
    project.json("").exits(2).has("bench_target", "PASS").has("benchmarks/gone.py", "ERROR");
}

#[test]
fn a_filter_is_not_failed_by_a_file_that_cannot_hold_its_benchmark() {
    let project = Project::new();
    project.write("benchmarks/pure.py", "def bench_pure(seed): return seed % 7");
    project.write("benchmarks/broken.py", "import absent\ndef bench_other(seed): return 1");
    project.run("--bench bench_pure").exits(0);
    project.run("--bench 'bench_p*' --check").exits(0);
    project.run("--bench 'bench_*'").exits(2).says("absent");
    project.write("benchmarks/sweep.py", "def bench_s(seed, n, *, alpha=9, sweep={'n': [1]}): return n");
    project.run("--bench bench_s_n=1").exits(2).says("alpha");
}
