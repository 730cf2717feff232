use pybench_core::judge::{Correction, Rule};
use serde_json::{Value, json};

use crate::simulation::{SCENARIOS, suite_alarm_rate};
use crate::support::*;

#[test]
fn every_reference_case_gets_its_result() {
    let cases: Value = serde_json::from_slice(&std::fs::read(fixture("verdict-cases/expected.json")).unwrap()).unwrap();
    assert_eq!(cases.as_object().unwrap().len(), 16);
    for (case, expected) in cases.as_object().unwrap() {
        let [old, new] = ["old", "new"].map(|side| fixture(&format!("verdict-cases/{case}.{side}.jsonl")));
        let mut arguments = vec!["compare", &old, &new, "--format", "json"];
        arguments.extend(expected["flags"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap()));
        let actual =
            Project::new().args(&arguments).exits(i32::from(expected["status"] == "FAIL")).benchmark("bench_case");
        for key in ["status", "p", "meta_p", "n_flagged"] {
            assert_eq!(actual[key], expected[key], "{case}: {key}");
        }
        for (index, slot) in expected["slots"].as_array().into_iter().flatten().enumerate() {
            for (key, value) in slot.as_object().unwrap() {
                match value.is_f64() {
                    true => assert_close(&actual["slots"][index][key], value, &format!("{case}: {key}")),
                    false => assert_eq!(actual["slots"][index][key], *value, "{case}: {key}"),
                }
            }
        }
    }
}

#[test]
fn random_suites_get_the_numpy_models_verdicts() {
    let project = Project::new();
    let expected = Ran::of(python().arg("reference.py").arg("verdicts").arg(&project.root)).exits(0);
    let suites: Vec<Value> = serde_json::from_str(&expected.stdout).unwrap();
    let mut failures = 0;
    for suite in &suites {
        let ran = project.json(suite["command"].as_str().unwrap());
        for (actual, expected) in ran.benchmarks().iter().zip(suite["benchmarks"].as_array().unwrap()) {
            for key in ["p", "meta_p", "n_flagged"] {
                assert_close(&actual[key], &expected[key], &format!("{} {} {key}", suite["command"], actual["name"]));
            }
            assert_eq!(actual["status"] == "FAIL", expected["fails"], "{} {actual}", suite["command"]);
            failures += usize::from(expected["fails"] == true);
        }
    }
    assert!((30..270).contains(&failures), "{failures} of 300 fail");
}

#[test]
fn simulated_changes_fail_at_the_designed_rates() {
    const TRIALS: u64 = 300;
    let severity = [0.06, 0.06, 1.0, 0.98, 0.85, 0.88, 0.22, 0.06, 0.0, 0.0];
    let combined = [0.04, 0.06, 1.0, 1.0, 0.84, 0.82, 0.61, 0.99, 1.0, 1.0];
    let is_near = |rate: f64, designed: f64| {
        (rate - designed).abs() <= 0.01 + 3.5 * (designed * (1.0 - designed) / TRIALS as f64).sqrt()
    };
    for (rule, rates) in [(Rule::Severity, severity), (Rule::Combined, combined)] {
        for (scenario, designed) in SCENARIOS.iter().zip(rates) {
            let rate = scenario.failure_rate(rule, TRIALS);
            assert!(is_near(rate, designed), "{rule:?}, {}: {rate}", scenario.change);
        }
    }
    assert!(is_near(suite_alarm_rate(Correction::Tarone, TRIALS), 0.05));
    assert!(is_near(suite_alarm_rate(Correction::None, TRIALS), 0.64));
}

fn case(name: &str, flags: &str) -> Ran {
    let folder = fixture("verdict-cases");
    Project::new().run(&format!("compare '{folder}/{name}.old.jsonl' '{folder}/{name}.new.jsonl' {flags}"))
}

#[test]
fn the_severity_rule_has_no_clipping_and_no_collapsed_seeds() {
    case("all-worse-one-diverges", "--rule severity").exits(0);
    case("two-seeds-break", "--rule severity").exits(0);
    case("two-seeds-break", "").exits(1).says("2 of").says("seeds collapsed");
}

#[test]
fn a_baseline_near_zero_has_no_effect_size() {
    let benchmark = case("zero-baseline", "--format json").benchmark("bench_case");
    assert_eq!(benchmark["slots"][0]["denom_at_floor"], true);
    assert!(benchmark["slots"][0].get("effect_size").is_none());
    assert!(benchmark["warnings"].to_string().contains("about 0"));
}

fn ramp(seeds: usize, change: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..seeds).map(|seed| 10.0 + seed as f64 + change(seed)).collect()
}

fn suite(project: &Project, changed: usize, unchanged: usize, seeds: usize, change: impl Fn(usize) -> f64) {
    let name = |index| format!("bench_{index:02}");
    let side = |changed: usize, total: usize| {
        (0..total)
            .map(|i| record(&name(i), &ramp(seeds, |seed| if i < changed { change(seed) } else { 0.0 })))
            .collect::<String>()
    };
    project.write("old.jsonl", side(0, changed + unchanged)).write("new.jsonl", side(changed, changed + unchanged));
}

#[test]
fn only_changed_benchmarks_share_alpha() {
    let project = Project::new();
    suite(&project, 3, 20, 10, |_| -0.5);
    let corrected = project.json("compare old.jsonl new.jsonl").exits(1).benchmark("bench_00");
    assert_eq!(corrected["adjusted_p"], 3.0 / 1024.0);
    assert_eq!(
        project.json("compare old.jsonl new.jsonl --correction none").benchmark("bench_00")["adjusted_p"],
        1.0 / 1024.0
    );
}

#[test]
fn the_correction_never_puts_failure_out_of_reach() {
    let project = Project::new();
    suite(&project, 4, 0, 5, |_| -0.5);
    project.run("compare old.jsonl new.jsonl").exits(1).says("4 failed").says("use at least 6 seeds");
}

#[test]
fn too_few_seeds_or_permutations_are_errors() {
    let project = Project::new();
    suite(&project, 1, 0, 4, |_| -0.5);
    project.run("compare old.jsonl new.jsonl").exits(2).says("at least 5 seeds");
    suite(&project, 1, 0, 30, |_| -0.5);
    project.run("compare old.jsonl new.jsonl --n-perm 10").exits(2).says("raise --n-perm to at least 20");
    project.run("compare old.jsonl new.jsonl --n-perm 20").exits(1);
}

#[test]
fn warnings_change_no_verdict() {
    let project = Project::new();
    suite(&project, 1, 0, 30, |seed| if seed % 2 == 0 { 40.0 } else { -40.0 });
    project.run("compare old.jsonl new.jsonl").exits(0).says("spread between seeds grew").says("collapsed far below");
    suite(&project, 1, 0, 30, |seed| if seed < 2 { -0.5 } else { 0.0 });
    project.run("compare old.jsonl new.jsonl").exits(0).says("all the seeds that moved got worse");
    project.write("flat.jsonl", record("bench_flat", &[1.0; 8]));
    project.run("compare flat.jsonl flat.jsonl").exits(0).says("every seed returns the same value");
}

#[test]
fn a_warning_that_many_benchmarks_share_is_said_once() {
    let project = Project::new();
    project.write("flat.jsonl", ["bench_a", "bench_b", "bench_c"].map(|name| record(name, &[1.0; 8])).concat());
    let count = |flags: &str| {
        let run = project.run(&format!("compare flat.jsonl flat.jsonl {flags}")).exits(0);
        run.stdout.matches("every seed returns the same value").count()
    };
    assert_eq!([count(""), count("-v")], [1, 3]);
}

#[test]
fn values_at_the_ends_of_the_range_are_judged() {
    let project = Project::new();
    for scale in [f64::MAX / 64.0, 1e-310] {
        let values = |sign: f64| ramp(10, |_| 0.0).iter().map(|x| sign * x * scale).collect::<Vec<_>>();
        project
            .write("old.jsonl", record("bench_x", &values(1.0)))
            .write("new.jsonl", record("bench_x", &values(-1.0)));
        let slot = project
            .json("compare old.jsonl new.jsonl --report out.html")
            .exits(1)
            .never_says("null")
            .benchmark("bench_x")["slots"][0]
            .take();
        assert_close(&slot["effect_size"], &json!(-2.0), "the effect");
        assert!(!project.read("out.html").contains("NaN"));
    }
}
