//! `run`, `show` and `list` on scored benchmarks, and the baseline file.

use serde_json::json;

use crate::support::*;

fn two_benchmarks() -> Project {
    let project = Project::new();
    project.write("benchmarks/two.wat", component(&[("b", 0.0), ("a", 0.0)]));
    project
}

#[test]
fn a_benchmark_is_new_then_passes_fails_or_improves_and_run_never_overwrites() {
    let project = two_benchmarks();
    project.json("").exits(0).has("bench_a", "NEW");
    let saved = project.read(BASELINE);
    project.json("run --yes").exits(0).has("bench_a", "PASS");
    project.write("benchmarks/two.wat", component(&[("b", -0.1), ("a", 0.1)]));
    project.json("").exits(1).has("bench_a", "IMPROVED").has("bench_b", "FAIL");
    project
        .run("-v")
        .says("worst seed")
        .says("pybench update benchmarks/two.wat --bench bench_a")
        .says("pybench replay");
    project.run(&format!("--save-scores {BASELINE}")).exits(2).says("is the baseline");
    assert_eq!(project.read(BASELINE), saved);
}

#[test]
fn records_are_sorted_apart_and_the_same_on_any_machine() {
    let project = two_benchmarks();
    project.run("").exits(0);
    let records = project.records(BASELINE);
    assert_eq!(project.read(BASELINE).lines().map(str::is_empty).collect::<Vec<_>>(), [false, true, false]);
    assert_eq!([&records[0]["bench"], &records[1]["bench"]], ["bench_a", "bench_b"]);
    assert_eq!(
        (&records[0]["n"], &records[0]["git_commit"], &records[0]["git_dirty"]),
        (&json!(30), &json!(null), &json!(null))
    );
    assert_eq!(records[0]["seeds"][0], 722_961_380, "seeds follow from the name alone");
    assert_ne!(records[0]["seeds"], records[1]["seeds"]);
}

#[test]
fn every_shape_of_bare_export_runs() {
    let ran = Project::new().json(&format!("'{}'", fixture("shapes.wat"))).exits(0);
    let names: Vec<_> = ran.benchmarks().iter().map(|benchmark| benchmark["name"].clone()).collect();
    assert_eq!(names, ["bench_metrics", "bench_steps", "bench_timed", "bench_top_5"]);
    let slot = ran.benchmark("bench_steps")["slots"][0].take();
    assert_eq!((&slot["step"], &slot["metric"]), (&json!(7), &json!("min:loss")));
    assert_eq!(ran.benchmark("bench_timed")["kind"], "timed");
}

#[test]
fn ci_mode_saves_nothing_and_needs_a_baseline() {
    let project = two_benchmarks();
    let before = project.files();
    project.run("--check").exits(2).says("pybench update");
    Ran::of(project.command("").env("CI", "true")).exits(2).says("pybench update");
    assert_eq!(project.files(), before);
    for off in ["", "0", "false"] {
        Ran::of(two_benchmarks().command("").env("CI", off)).exits(0).says("NEW");
    }
}

#[test]
fn a_rename_cannot_pass_in_ci_and_the_orphan_is_listed() {
    let project = two_benchmarks();
    project.run("").exits(0);
    project.write("benchmarks/two.wat", component(&[("b", 0.0), ("renamed", -1.0)]));
    project.json("--check").exits(2).has("bench_renamed", "ERROR").has("bench_b", "PASS").has("bench_a", "ERROR");
    project.run("--check --bench bench_b").exits(0).never_says("no benchmark defines");
}

#[test]
fn changed_slots_are_an_error_that_hides_no_regression() {
    let project = Project::zoo();
    project.run("zoo.wasm --bench bench_curve_rate=2").exits(0);
    let ran = project
        .json("zoo.wasm --bench bench_curve_rate=2 --env STEPS=6 --env SHIFT=-0.5")
        .exits(2)
        .says("added: step 6");
    assert_eq!(ran.benchmark("bench_curve_rate=2")["n_flagged"], 5);
    project
        .run("zoo.wasm --bench bench_curve_rate=2 --env STEPS=4")
        .exits(2)
        .says("missing: step 5")
        .says("pybench update");
}

#[test]
fn the_project_root_is_found_from_a_subfolder_but_not_past_the_git_root() {
    let project = two_benchmarks();
    project.run("").exits(0);
    project.write("deep/er/file", "");
    Ran::of(project.command("").current_dir(project.path("deep/er"))).exits(0).says("2 passed");
    project.git("init deep");
    Ran::of(project.command("").current_dir(project.path("deep/er"))).exits(2).says("pybench init");
}

#[test]
fn folders_are_searched_past_hidden_and_build_folders() {
    let project = two_benchmarks();
    for folder in [".hidden", "target", "node_modules"] {
        project.write(&format!("benchmarks/{folder}/copy.wat"), component(&[("a", 0.0)]));
    }
    project.write("benchmarks/target/CACHEDIR.TAG", "");
    project.write("benchmarks/more/c.wat", component(&[("c", 0.0)])).write("benchmarks/helper.wat", "(component)");
    project.write("benchmarks/notes.txt", "bench_").write("benchmarks/helper.py", "import numpy");
    project.run("").exits(0).says("3 new");
    project.run("benchmarks benchmarks/two.wat --bench 'bench_[ab]'").exits(0).says("2 passed");
}

#[test]
fn files_as_people_save_them_give_the_same_verdict() {
    let project = two_benchmarks();
    project.run("").exits(0);
    project.write("benchmarks/two.wat", format!("\u{feff}{}\r\n", component(&[("b", -0.1), ("a", 0.0)])));
    let (clean, expected) = (project.read(BASELINE), project.run("--no-cache").exits(1).stdout);
    let reordered = project.records(BASELINE).into_iter().rev().map(|record| {
        let keys = record
            .as_object()
            .unwrap()
            .clone()
            .into_iter()
            .rev()
            .filter(|(key, _)| !["n", "version"].contains(&key.as_str()));
        format!("{}\n", serde_json::Value::Object(keys.collect()))
    });
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.trim_end().to_owned(),
        format!("\n \n{clean}\n\n"),
        reordered.collect(),
    ];
    for variant in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(project.write(BASELINE, variant).run("--no-cache").exits(1).stdout, expected);
    }
}

#[test]
fn a_damaged_line_is_named_the_rest_is_judged_and_the_file_is_left_alone() {
    let project = two_benchmarks();
    project.run("--bench bench_a").exits(0);
    let (good, other) = (project.read(BASELINE), record("bench_x", &[1.0, 2.0]));
    let damages = [
        (other[..30].to_owned(), "line 2: it is truncated"),
        (other.repeat(2), "line 3: bench_x is given twice, first on line 2"),
        (format!("<<<<<<< HEAD\n{other}=======\n>>>>>>> theirs\n"), "line 2: an unresolved git conflict marker"),
        (other.replace("2.0", "1e999"), "line 2: number out of range"),
        (other.replace("2.0", "\"two\""), "expected a number"),
        ("[1]".to_owned(), "line 2: invalid type"),
        (other.replace(",2.0", ""), "uneven lengths: 1 values for 2 seeds"),
        (other.replace("[1,2]", "[1,1]"), "seed 1 is given twice"),
        (other.replace("\"score\":", "\"score\":[0,0],\"score\":"), "metric `score` is given twice"),
        (r#"{"version": 2, "all": "new"}"#.to_owned(), "line 2: format version 2 is newer"),
    ];
    for (damage, message) in damages {
        let text = format!("{good}{damage}");
        project
            .write(BASELINE, &text)
            .json("")
            .exits(2)
            .has("bench_a", "PASS")
            .has("bench_b", "ERROR")
            .says(BASELINE)
            .says(message);
        project.run("update --yes").exits(2).says(message);
        project.run("show").exits(2).says(message);
        assert_eq!(project.read(BASELINE), text);
    }
}

#[test]
fn show_and_list_run_no_benchmark() {
    let project = Project::zoo();
    let listed = project.json("list zoo.wasm --env HOW=panic --alpha 0.01").exits(0);
    assert_eq!(
        listed.benchmark("bench_curve_rate=0.5")["settings"],
        json!({"n_seeds": 30, "alpha": 0.01, "min_effect": 0.001, "timeout": "5m"})
    );
    assert_eq!(listed.benchmark("bench_timed_work")["settings"]["samples"], 3);
    project.run("list zoo.wasm").exits(0).says("bench_timed_work  timed").says("n_seeds=30");
    project.run("show").exits(0).says("nothing is stored");
    project.run("zoo.wasm --bench bench_score --bench bench_timed_work").exits(0);
    project.run("show").exits(0).says("bench_score").says("30 seeds").says("fuel");
    assert!(project.json("show").benchmark("bench_score")["slots"][0]["baseline_mean"].is_f64());
    project.run("show --baseline missing.jsonl").exits(2).says("does not exist");
}

#[test]
fn completions_cover_the_commands() {
    Project::new().run("completions bash").exits(0).says("--save-scores").says("replay");
}

#[test]
fn a_closed_pipe_keeps_the_exit_code() {
    let project = two_benchmarks();
    project.run("").exits(0);
    project.write("benchmarks/two.wat", component(&[("b", -0.1), ("a", 0.0)]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Ran::of(project.command("-v").stdout(writer)).exits(1).stderr, "");
}
