//! Timed benchmarks through the binary. Where time matters, the test writes the golden.

use serde_json::{Value, json};

use crate::support::*;

const WORK: &str = "zoo.wasm --bench bench_timed_work";
const COUNTS: &str = ".golden/wasm32/bench_timed_work.golden";
const TIME: &str = ".golden/here/bench_timed_work.golden";

fn saved() -> Project {
    let project = Project::zoo().with("PYBENCH_ARCH", "here");
    project.json(WORK).exits(0).has("bench_timed_work", "NEW");
    project
}

pub fn set(project: &Project, file: &str, key: &str, value: Value) {
    let mut golden: Value = serde_json::from_str(&project.read(file)).unwrap();
    golden[key] = value;
    project.write(file, golden.to_string());
}

/// However busy the machine is with other tests, it then never counts as disturbed.
pub fn forget_the_machine(project: &Project, file: &str) {
    ["referenceLoop", "referenceWalk"].iter().for_each(|key| set(project, file, key, Value::Null));
}

#[test]
fn two_percent_more_work_fails_on_any_machine_and_changes_no_committed_file() {
    let project = saved();
    project.commit("goldens");
    assert_eq!(project.git("ls-files .golden"), format!("{TIME}\n{COUNTS}"));
    project.run(WORK).exits(0).says("PASS");
    project.run(&format!("{WORK} --env WORK=10200")).exits(1).says("fuel +2%");
    Ran::of(project.command(&format!("{WORK} --env WORK=10200")).env("PYBENCH_ARCH", "other"))
        .exits(1)
        .says("time was not judged");
    project.run(&format!("{WORK} --env WORK=9800")).exits(0).says("IMPROVED").says("pybench update");
    Ran::of(project.command(&format!("{WORK} --check")).env("PYBENCH_ARCH", "other"))
        .exits(0)
        .says("time was not judged");
    assert_eq!(project.git("status --porcelain"), "");
    assert!(project.path(".golden/here/bench_timed_work.actual").exists());
}

#[test]
fn a_golden_has_the_documented_keys() {
    let golden: Value = serde_json::from_str(&saved().read(TIME)).unwrap();
    for key in
        "mean stddev median min max percentiles trimmedMean mad iqr outliers architecture timestamp version".split(' ')
    {
        assert!(!golden[key].is_null(), "{key}");
    }
    let project = Project::zoo();
    let architecture = project.json(WORK).benchmark("bench_timed_work")["time"]["architecture"].take();
    assert!(architecture.as_str().unwrap().starts_with(&format!(
        "{}-{}-",
        std::env::consts::ARCH,
        std::env::consts::OS
    )));
}

#[test]
fn time_alone_can_fail() {
    let project = Project::new().with("GOLDS_GYM_ARCH", "here");
    let script = "export function bench_x() { let sum = 0; for (let i = 0; i < 1000; i++) sum += i; return sum; }";
    project
        .write("x.js", format!("{script} bench_x.settings = {{ absolute_tolerance_ms: null }};"))
        .run("x.js")
        .exits(0);
    set(&project, ".golden/here/bench_x.golden", "mean", json!(1e-9));
    forget_the_machine(&project, ".golden/here/bench_x.golden");
    project.run("x.js").exits(1).says("time +").never_says("fuel +");
    // A machine that never gets as quiet as the golden's is waited for, and then fails nothing.
    set(&project, ".golden/here/bench_x.golden", "referenceWalk", json!(1e-9));
    project.run("x.js").exits(0).says("time was not judged").says("slower at a fixed loop");
    set(&project, ".golden/here/bench_x.golden", "mean", json!(1e9));
    project.run("x.js").exits(0).says("IMPROVED");
}

#[test]
fn set_up_and_drops_are_outside_the_measurement_and_lazy_results_inside() {
    let fuels = |set_up: u32| {
        let ran = Project::zoo().json(&format!("zoo.wasm --bench 'bench_shape_*' --env SET_UP={set_up}")).exits(0);
        ran.benchmarks().iter().map(|benchmark| benchmark["fuel"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    let plain = fuels(0);
    assert_eq!(plain, fuels(100_000));
    assert!(plain.len() == 4 && plain.iter().all(|fuel| (20_000..200_000).contains(fuel)), "{plain:?}");
}

#[test]
fn no_work_has_to_be_accepted_and_a_returned_error_is_no_speed_up() {
    let project = Project::zoo();
    project.run("zoo.wasm --bench bench_timed_nothing").exits(2).says("does no work");
    project.run("update zoo.wasm --bench bench_timed_nothing --yes").exits(0).says("optimised away");
    project.run("zoo.wasm --bench bench_timed_failing").exits(2).says("InvalidDigit");
}

#[test]
fn a_timed_guest_that_hangs_is_named() {
    Project::zoo()
        .run(&format!("{WORK} --env WORK=1e15 --timeout 500ms"))
        .exits(2)
        .says("timed out")
        .says("zoo::timed::spin");
}

#[test]
fn accept_and_update_rewrite_goldens_and_skip_runs_nothing() {
    for variable in ["PYBENCH_ACCEPT", "GOLDS_GYM_ACCEPT"] {
        let project = saved();
        project.run("zoo.wasm --bench bench_score").exits(0);
        let (more, baseline) = (format!("{WORK} --env WORK=20000"), project.read(BASELINE));
        Ran::of(project.command(&more).env(variable, "0")).exits(1);
        Ran::of(project.command(&format!("{more} --check")).env(variable, "1")).exits(1).says("no effect");
        Ran::of(project.command(&format!("{more} --bench bench_score --env SHIFT=-1")).env(variable, "1"))
            .exits(1)
            .says("1 failed, 1 new");
        project.run(&more).exits(0).says("PASS");
        assert_eq!(project.read(BASELINE), baseline);
    }
    let project = saved();
    project.run(&format!("update {WORK} --env WORK=20000 --yes")).exits(0).says("saved the goldens");
    project.run(&format!("{WORK} --env WORK=20000")).exits(0).says("PASS");
    for variable in ["PYBENCH_SKIP", "GOLDS_GYM_SKIP"] {
        Ran::of(project.command(&format!("{WORK} --env WORK=1e15")).env(variable, "1")).exits(0).says("SKIP");
    }
}

#[test]
fn update_leaves_a_passing_golden_so_that_small_steps_add_up_to_a_failure() {
    let project = saved();
    let before = project.read(COUNTS);
    project.run(&format!("update {WORK} --env WORK=10090 --yes")).exits(0);
    assert_eq!(project.read(COUNTS), before);
    Ran::of(project.command(&format!("{WORK} --env WORK=10180")).env("PYBENCH_ARCH", "other")).exits(1);
    project.run(&format!("update {WORK} --env WORK=10090 --yes --resample")).exits(0);
    assert_ne!(project.read(COUNTS), before);
}

#[test]
fn a_better_time_excuses_more_fuel() {
    let project = saved();
    set(&project, TIME, "mean", json!(1e3));
    forget_the_machine(&project, TIME);
    project.run(&format!("{WORK} --env WORK=11000")).exits(0).says("IMPROVED").says("more fuel is no failure");
}

#[test]
fn ci_mode_needs_the_portable_golden() {
    let project = Project::zoo();
    project.run(&format!("{WORK} --check")).exits(2).says("pybench update");
    assert!(!project.path(".golden").exists());
    project.run(&format!("{WORK} --golden-dir elsewhere")).exits(0);
    project.run(&format!("{WORK} --golden-dir elsewhere --check")).exits(0).says("PASS");
}

#[test]
fn a_damaged_or_newer_golden_is_named_and_kept() {
    for file in [TIME, COUNTS] {
        let project = saved();
        let clean = project.read(file);
        let damages = [
            (clean[..40].to_owned(), "truncated"),
            (String::new(), "truncated"),
            (clean.replace("\"version\": 1", "\"version\": 9"), "version 9 is newer"),
            (clean.replace("  \"name\"", "<<<<<<< HEAD\n  \"name\""), "conflict marker"),
            ("{}".to_owned(), "missing field"),
        ];
        for (damage, message) in damages {
            for command in [WORK, &format!("update --yes {WORK}"), "show"] {
                project.write(file, &damage).run(command).exits(2).says(file).says(message);
                assert_eq!(project.read(file), damage);
            }
        }
        project
            .write(file, format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n")))
            .run(WORK)
            .exits(0)
            .says("PASS");
    }
}

#[test]
fn each_sweep_point_gets_its_own_files_inside_the_folder_and_a_row() {
    let project = Project::zoo().with("PYBENCH_ARCH", "my/box");
    project.run("zoo.wasm --bench bench_timed_sweep").exits(0).says("5 new");
    let names = project
        .files()
        .into_keys()
        .map(|path| path.to_string_lossy().to_lowercase())
        .filter(|name| name.ends_with(".golden"));
    let names: std::collections::BTreeSet<String> = names.collect();
    assert!(
        names.len() == 10 && names.iter().all(|name| name.matches('/').count() == 2 && name.starts_with(".golden/")),
        "{names:?}"
    );
    project.run("show").says("bench_timed_sweep_name=../x").says("bench_timed_sweep_name=A_b");

    let mut table = csv::Reader::from_path(project.path(".golden/bench_timed_sweep-my%2Fbox.csv")).unwrap();
    let header =
        "timestamp,name,mean_ms,stddev_ms,median_ms,min_ms,max_ms,trimmed_mean_ms,mad_ms,iqr_ms,fuel,peak_memory";
    assert_eq!(table.headers().unwrap().iter().collect::<Vec<_>>().join(","), header);
    let values: Vec<String> = table.records().map(|row| row.unwrap()[1].to_owned()).collect();
    assert_eq!(values, ["a/b", "a_b", "A_b", "../x", "'=1+1"]);
}
