//! `pybench.toml`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::*;

const READER: &str =
    "import os\ndef bench_read(seed):\n    return seed + len(open('data/value').read() + os.environ['MODE'])";

#[test]
fn it_marks_the_root_and_gives_paths_folders_and_variables_from_any_folder() {
    let project = Project::new();
    project.write("pybench.toml", "\u{feff}paths = ['a', 'b/x.wat']\r\ndirs = ['data']\r\nenv = { MODE = 'fast' }\r\n");
    project.write("a/read.py", READER).write("b/x.wat", component(&[("x", 0.0)])).write("data/value", "1");
    project.write("b/other.wat", component(&[("other", 0.0)])).write("deep/er/file", "");
    let from_below = |flags: &str| Ran::of(project.command(flags).current_dir(project.path("deep/er")));
    from_below("").exits(0).says("2 new");
    assert_eq!(project.records(BASELINE).len(), 2);
    project.run("--check").exits(0).says("2 passed");
    let command = from_below("--env MODE=").exits(1).suggestion();
    project.shell(&format!("cd deep/er; MODE= {command}")).exits(0).says("worse");
    project.write("empty/value", "").run("--dir empty::data").exits(1);
    std::fs::remove_dir_all(project.path("data")).unwrap();
    project.run("").exits(2).says("pybench.toml, line 2: `data`: No such file");
    project.run("show").exits(0);
}

#[test]
fn a_flag_beats_the_benchmark_which_beats_its_entry_which_beats_the_defaults() {
    let project = Project::new();
    let script = "export const bench_train = (seed) => seed; bench_train.settings = { alpha: 0.2, workers: 3 };
        export const bench_other = (seed) => seed; export function bench_timed() {}";
    let settings = "[defaults]\nn_seeds = 50\nmin_effect = 0.5\nfuel_tolerance_percent = 4\n\
        [bench.\"bench_train*\"]\nmin_effect = 0.01\nworkers = 1\nalpha = 0.3";
    project.write("benchmarks/x.js", script).write("pybench.toml", settings);
    let listed = project.json("list --alpha 0.1").exits(0);
    let train = listed.benchmark("bench_train");
    assert_eq!(
        train["settings"],
        json!({"n_seeds": 50, "alpha": 0.1, "min_effect": 0.01, "workers": 3, "timeout": "5m"})
    );
    assert_eq!(
        train["settings_from"],
        json!({
            "n_seeds": "pybench.toml [defaults]", "alpha": "a flag",
            "min_effect": "pybench.toml [bench.\"bench_train*\"]", "workers": "the benchmark"
        })
    );
    assert_eq!(listed.benchmark("bench_other")["settings"]["min_effect"], 0.5);
    assert_eq!(
        listed.benchmark("bench_timed")["settings"]["fuel_tolerance_percent"],
        4.0,
        "it beats the language's default"
    );
    project.run("list").exits(0).says("from pybench.toml [defaults]: n_seeds=50").says("by default: timeout");
    project.run("--bench bench_train").exits(0).says("50 seeds");
}

#[test]
fn its_settings_serve_score_files_and_bare_exports() {
    let project = Project::new();
    project.write("old.wat", component(&[("a", 10.0)])).write("new.wat", component(&[("a", 9.9)]));
    project.run("compare old.wat old.wat --save-scores old.jsonl").exits(0);
    project.run("compare old.wat new.wat --save-scores new.jsonl").exits(1);
    project.write("pybench.toml", "[bench.bench_a]\nmin_effect = 0.02");
    project.run("compare old.wat new.wat").exits(0);
    project.run("compare old.jsonl new.jsonl").exits(0);
}

#[test]
fn a_fault_is_exit_2_with_its_line_before_anything_runs() {
    let project = Project::new();
    project.write("benchmarks/x.wat", component(&[("x", 0.0)])).write("../outside/key", "");
    symlink("../outside", project.path("link")).unwrap();
    for (text, message) in [
        ("\n\ndir = ['data']", "pybench.toml, line 3: unknown key `dir`"),
        ("[defaults]\nalpha = 0.9", "pybench.toml, line 2: invalid setting alpha = 0.9"),
        ("dirs = ['../outside']", "line 1: `../outside` leads outside the project"),
        ("dirs = ['link::data']", "line 1: `link::data` leads outside the project"),
        ("paths = ['link']", "line 1: `link` leads outside the project"),
        ("paths = [benchmarks]", "pybench.toml, line 1: "),
    ] {
        project.write("pybench.toml", text).run("").exits(2).says(message);
    }
    assert!(!project.path(BASELINE).exists());
}

#[test]
fn an_entry_that_matches_nothing_is_an_error_only_in_a_whole_run() {
    let project = Project::new();
    project
        .write("benchmarks/x.wat", component(&[("x", 0.0)]))
        .write("pybench.toml", "\n[bench.bench_typo]\nalpha = 0.01");
    for whole in ["", ".", "list", "update --yes"] {
        let ran = project.json(whole).exits(2).says("matches no benchmark");
        assert_eq!(ran.benchmark("pybench.toml, line 2")["error_code"], "no_match");
    }
    project.run("--bench bench_x").exits(0);
    project.run("benchmarks/x.wat").exits(0);
}
