use pybench_core::judge::{Correction, Rule};
use serde_json::{Value, json};

use crate::simulation::{ROUND_SCENARIOS, SCENARIOS, SUITE_SEEDS, Seeds, harmless_suite};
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

const TRIALS: u64 = 300;

fn is_near(rate: f64, designed: f64) -> bool {
    (rate - designed).abs() <= 0.01 + 3.5 * (designed * (1.0 - designed) / TRIALS as f64).sqrt()
}

#[test]
fn simulated_changes_fail_at_the_designed_rates() {
    let severity = [0.06, 0.06, 1.0, 0.98, 0.85, 0.88, 0.22, 0.06, 0.0, 0.0];
    let combined = [0.04, 0.06, 1.0, 1.0, 0.84, 0.82, 0.61, 0.99, 1.0, 1.0];
    for (rule, rates) in [(Rule::Severity, severity), (Rule::Combined, combined)] {
        for (scenario, designed) in SCENARIOS.iter().zip(rates) {
            let rate = scenario.failure_rate(rule, TRIALS);
            assert!(is_near(rate, designed), "{rule:?}, {}: {rate}", scenario.change);
        }
    }
}

#[test]
fn tails_and_rounds_fail_at_the_designed_rates() {
    let alone = [0.03, 0.05, 0.06, 0.03, 0.12, 0.84, 0.36, 0.30, 0.60, 0.58, 0.64];
    let reserved = [0.03, 0.03, 0.03, 0.01, 0.02, 1.0, 0.90, 0.85, 0.94, 0.95, 0.95];
    let seeds = [87.0, 88.0, 92.0, 63.0, 84.0, 44.0, 118.0, 107.0, 130.0, 94.0, 224.0];
    for (scenario, alone, reserved, seeds) in itertools::izip!(ROUND_SCENARIOS, alone, reserved, seeds) {
        let [first, all] = scenario.in_rounds(TRIALS);
        let is_as_designed =
            is_near(first.red, alone) && is_near(all.red, reserved) && (all.seeds - seeds).abs() < 16.0;
        assert!(is_as_designed, "{}: {}, {} on {} seeds", scenario.change, first.red, all.red, all.seeds);
    }
}

#[test]
fn a_harmless_change_rarely_turns_a_suite_red() {
    for seeds in SUITE_SEEDS {
        let red = harmless_suite(seeds, 3, Correction::Tarone, TRIALS).red;
        assert!(red <= 0.05 || is_near(red, 0.05), "{} to {} seeds: {red}", seeds.first, seeds.most);
    }
    assert!(is_near(harmless_suite(Seeds { first: 30, most: 30 }, 1, Correction::None, TRIALS).red, 0.64));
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
    project.run("compare old.jsonl new.jsonl").exits(1).says("4 failed").says("use at least 7 seeds");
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
    project.run("compare old.jsonl new.jsonl --rule severity").exits(0).says("spread between seeds grew");
    suite(&project, 1, 0, 30, |seed| if seed == 0 { -40.0 } else { 0.5 - (seed % 2) as f64 });
    project.run("compare old.jsonl new.jsonl").exits(0).says("fell far below");
    suite(&project, 1, 0, 30, |seed| if seed < 2 { -0.5 } else { 0.0 });
    project.run("compare old.jsonl new.jsonl").exits(0).says("all the seeds that moved got worse");
    project.write("flat.jsonl", record("bench_flat", &[1.0; 8]));
    project.run("compare flat.jsonl flat.jsonl").exits(0).says("every seed returns the same value");
}

#[test]
fn ruined_seeds_fail_however_the_rest_moved() {
    let project = Project::new();
    suite(&project, 1, 0, 30, |seed| if seed % 2 == 0 { 400.0 } else { -400.0 });
    project.run("compare old.jsonl new.jsonl").exits(1).says("15 of 30 seeds fell too far for noise");
    let capped = |fallen: usize| record("bench_x", &[vec![9.0; fallen], vec![500.0; 30 - fallen]].concat());
    project.write("0.jsonl", capped(0)).write("2.jsonl", capped(2)).write("3.jsonl", capped(3));
    project.run("compare 0.jsonl 2.jsonl").exits(0).says("a close call");
    project.run("compare 0.jsonl 3.jsonl").exits(1);
}

#[test]
fn with_few_seeds_a_t_test_must_agree_and_the_advice_is_for_the_whole_suite() {
    let project = Project::new();
    suite(&project, 50, 0, 5, |seed| if seed == 0 { -0.9 } else { -0.1 });
    let ran = project.run("compare old.jsonl new.jsonl").exits(0).says("a t-test must agree");
    ran.says("10 seeds would decide it").says("among 50 changed benchmarks").says("use at least 10 seeds");
}

#[test]
fn a_pass_says_what_it_rules_out() {
    let project = Project::new();
    suite(&project, 1, 0, 30, |seed| if seed % 2 == 0 { 1.0 } else { -1.0 });
    // The standard error is 1 / sqrt(29), t is 2.045, and the mean 24.5.
    let ran = project.run("compare old.jsonl new.jsonl").exits(0).says("at most 1.6% worse").says("-1.55% to +1.55%");
    ran.never_says("slot");
    let slot = project.json("compare old.jsonl new.jsonl").benchmark("bench_00")["slots"][0].take();
    assert_close(&slot["interval"][1], &json!(2.045229642132703 / 29f64.sqrt()), "the interval");
}

#[test]
fn an_improvement_has_its_own_p_and_hides_no_worse_mean() {
    let project = Project::new();
    suite(&project, 1, 0, 30, |seed| 0.1 + seed as f64 / 1000.0);
    let better = project.json("compare old.jsonl new.jsonl").has("bench_00", "IMPROVED").benchmark("bench_00");
    assert!(
        better["improved_p"].as_f64() < Some(0.001) && better["slots"][0]["improved_p_value"].as_f64() < Some(0.001)
    );
    suite(&project, 1, 0, 30, |seed| if seed == 20 { -30.0 } else { 0.1 + seed as f64 / 1000.0 });
    project.json("compare old.jsonl new.jsonl").has("bench_00", "PASS");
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
