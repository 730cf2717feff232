//! Every guest language, through its real toolchain.

mod c;
mod javascript;
mod python;
mod rust;
mod scratch_and_async;
mod signatures;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::*;

#[test]
fn all_languages_give_the_same_scores_settings_and_errors() {
    need("wasm32-wasip2");
    let mut seen: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for source in ["rust", "conformance.py", "conformance.ts", "conformance.c"] {
        let project = Project::new();
        project.args(&["build", &fixture(&format!("conformance/{source}")), "-o", "built.wasm"]).exits(0);
        // The built file needs no toolchain.
        let project = project.with("PATH", "/nonexistent");
        let ran = project.json("built.wasm").exits(2);
        let mut note = |key: String, value: &Value| seen.entry(key).or_default().push(value.clone());
        for benchmark in ran.benchmarks().iter().filter(|benchmark| benchmark["status"] == "ERROR") {
            note(format!("error {}", benchmark["name"].as_str().unwrap()), &benchmark["error"]);
        }
        project
            .records(BASELINE)
            .iter()
            .for_each(|record| note(format!("scores {}", record["bench"]), &record["scores"]));
        for benchmark in project.json("list built.wasm --bench 'bench_[!i]*'").exits(0).benchmarks() {
            note(format!("settings {}", benchmark["name"]), &benchmark["settings"]);
        }
        let [small, large] =
            [100, 1000].map(|n| ran.benchmark(&format!("bench_timed_n={n}"))["fuel"].as_f64().unwrap());
        assert!((4.0..20.0).contains(&(large / small)), "{source}: {small} and {large}");
        project.run("built.wasm --bench bench_timed").exits(0).says("2 passed");
    }
    for (key, values) in &seen {
        assert!(values.iter().all(|value| *value == values[0]), "{key}: {values:#?}");
        assert!(
            if key.contains("bench_invalid") { values.len() >= 2 } else { values.len() == 4 },
            "{key}: {values:#?}"
        );
    }
    assert_eq!(seen.len(), 14 + 4 + 6, "{:?}", seen.keys());
}

#[test]
fn each_starter_runs_at_once_and_overwrites_nothing() {
    for (language, file) in [("python", "bench_example.py"), ("js", "bench_example.js"), ("c", "bench_example.c")] {
        let project = Project::new();
        project.run(&format!("init --lang {language}")).exits(0).says(file);
        project.run("").exits(0).says("2 new").never_says("warning: every").never_says("optimised away");
        project
            .write(&format!("benchmarks/{file}"), "mine")
            .run(&format!("init --lang {language}"))
            .exits(2)
            .says("exists already");
        assert_eq!(project.read(&format!("benchmarks/{file}")), "mine");
    }
}

#[test]
fn a_source_and_its_own_build_output_are_one_benchmark() {
    let project = Project::new();
    project
        .write("benchmarks/x.js", "export const bench_x = (seed) => seed;")
        .run("build -o benchmarks/out")
        .exits(0)
        .says("benchmarks/out/x.wasm");
    project.run("").exits(0).says("1 new");
    project.write("benchmarks/x.js", "export const bench_x = (seed) => seed - 1e9;").run("").exits(1);
    project.run("benchmarks/out").exits(0).says("1 passed");
}

#[test]
fn a_toolchain_that_cannot_be_installed_gives_the_command() {
    let project = Project::new().with_own_cache().with("PATH", "/nonexistent");
    project.write("x.py", "").write("x.js", "").write("x.c", "").write("rust/Cargo.toml", "");
    let ran = project.run("x.py x.js x.c rust").exits(2).says("rustup");
    ran.says("python3 -m pip install").says("componentize-py==0.25.1").says("ziglang==0.16.0").says("npm install");
}
