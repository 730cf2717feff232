//! Rules for each metric, diverged seeds, and curves that stop early.

use crate::support::*;

const SOURCE: &str = "benchmarks/bench_x.py";

fn returning(project: &Project, result: &str) {
    let start = "import collections, dataclasses, random\nnan, inf = float('nan'), float('inf')\n";
    project.write(
        SOURCE,
        format!(
            "{start}def bench_x(seed, *, n_seeds=12):\n    x = random.Random(seed).random()\n    return {result}\n"
        ),
    );
}

fn ruled(rules: &str, result: &str) -> Project {
    let project = Project::new();
    returning(project.write("pybench.toml", format!("[bench.bench_x.metrics]\n{rules}")), result);
    project
}

#[test]
fn an_ignored_metric_may_do_anything() {
    let project = ruled("cost = 'ignore'", "{'acc': x, 'cost': x}");
    project.run("").exits(0);
    returning(&project, "{'acc': x, 'cost': nan if x < 0.5 else -9}");
    project.run("").exits(0).says("identical");
    returning(&project, "{'acc': x, 'cost': __import__('time').time()}");
    project.run("").exits(0).says("identical");
    project.write("pybench.toml", "").run("").exits(2).says("depends on the clock");
    project.write("pybench.toml", "[defaults.metrics]\ncost = 'ignore'\nacc = 'ignore'");
    project.run("").exits(2).says("ignores all of its metrics");
}

#[test]
fn a_limit_holds_for_a_new_benchmark_and_for_an_unchanged_one() {
    let project = ruled("acc = { at_least = 0.9 }\nloss = { at_most = 2 }", "{'acc': 0.8 + x / 100, 'min:loss': x}");
    project.run("").exits(1).says("must be at least 0.9").never_says("at most 2");
    assert!(!project.path(BASELINE).exists());
    project.run("update --yes").exits(0);
    assert_eq!(project.json("").exits(1).benchmark("bench_x")["broken_limits"][0]["metric"], "acc");
    project.write("pybench.toml", "[defaults.metrics]\nacuracy = { at_least = 0.9 }");
    project.run("").exits(2).says("it limits the metric `acuracy`");
}

#[test]
fn each_metric_has_its_own_allowance_and_steps() {
    let rules =
        "acc = { min_effect = '5%', steps = 'last' }\nresidual = { better = 'lower', absolute_tolerance = 1e-12 }";
    let curve = |early: f64, last: f64, residual: f64| {
        format!(
            "[{{'step': 0, 'acc': {early} + x, 'other': x}}, {{'step': 9, 'acc': {last} + x, 'residual': {residual:e} * x}}]"
        )
    };
    let project = ruled(rules, &curve(5.0, 10.0, 1e-16));
    project.run("").exits(0);
    for (result, code) in [(curve(0.0, 9.6, 1e-13), 0), (curve(5.0, 9.0, 1e-16), 1), (curve(5.0, 10.0, 1e-9), 1)] {
        returning(&project, &result);
        project.run("").exits(code).never_says("steps");
    }
}

#[test]
fn a_bad_rule_names_its_line() {
    for (rule, cause) in [
        ("a = 'skip'", "ignore"),
        ("a = { at_lest = 1 }", "unknown key `at_lest`"),
        ("a = { at_least = 2, at_most = 1 }", "nothing could pass"),
        ("a = { steps = 3 }", "`steps` must be"),
        ("a = { min_effect = 5 }", "Write `5%`"),
    ] {
        ruled(rule, "x").run("").exits(2).says("line 2").says(cause);
    }
}

#[test]
fn only_update_stores_a_diverged_seed_and_only_a_new_one_fails() {
    let project = ruled("", "{'a': nan if seed % 4 == 0 else x, 'b': -inf if seed % 4 == 0 else x}");
    let seeds = project.json("list").benchmark("bench_x")["seeds"].take();
    let diverging = |rest| seeds.as_array().unwrap().iter().filter(move |seed| seed.as_u64().unwrap() % 4 == rest);
    diverging(0).fold(project.run("").exits(2), |ran, seed| ran.says(&seed.to_string()));
    assert!(!project.path(BASELINE).exists());
    project.run("update --yes").exits(0);
    assert!(project.read(BASELINE).contains("NaN,") && !project.read(BASELINE).contains("\"NaN"));
    project.run("rename bench_x bench_y").exits(0);
    project.run("rename bench_y bench_x").exits(0);
    project.run("--report page.html").exits(0).says("identical").says("diverge");
    project.run("update --yes").exits(0).says("no stored file changed");
    project.run("--partition 1/1 --save-scores part").exits(0);
    project.run("merge part").exits(0).says("identical");

    returning(&project, "{'a': nan if seed % 4 == 0 else x - 1, 'b': x}");
    project.run("").exits(1).says("a worse");
    returning(&project, "{'a': nan if seed % 4 < 2 else x, 'b': x}");
    assert_eq!(
        project.json("").exits(1).benchmark("bench_x")["diverged_seeds"].as_array().unwrap().len(),
        diverging(1).count()
    );
}

#[test]
fn a_metric_that_is_nan_throughout_the_baseline_is_no_pass() {
    let project = ruled("", "{'a': nan, 'b': x}");
    project.run("update --yes").exits(0);
    project.run("").exits(2).says("only 0 of the baseline's seeds have a finite `a`");
}

#[test]
fn booleans_dataclasses_and_named_tuples_are_metrics() {
    let project = ruled("", "{'solved': int(x > 0.5), 'size': x}");
    project.run("").exits(0);
    for maker in ["collections.namedtuple('R', 'solved size')", "dataclasses.make_dataclass('R', ['solved', 'size'])"] {
        returning(&project, &format!("{maker}(x > 0.5, x)"));
        project.run("").exits(0).says("identical");
        project.run("--native").exits(0).says("identical");
    }
}

#[test]
fn curves_that_stop_early_are_carried_forward_on_request() {
    let curve = |most: usize| format!("[{{'step': step, 'a': step + x}} for step in range(2 + int(x * {most}))]");
    let project = ruled("", &curve(30));
    project.run("").exits(2).says("carry_forward = true");
    project.write("pybench.toml", "[defaults]\ncarry_forward = true").run("").exits(0);
    project.run("").exits(0).says("identical");
    returning(&project, &curve(10));
    project.run("").exits(1);
}

#[test]
fn an_added_metric_leaves_the_shared_ones_judged() {
    let project = ruled("", "{'a': x}");
    project.run("--save-scores old.jsonl").exits(0);
    returning(&project, "{'a': x - 1, 'b': x}");
    project.run("").exits(2).says("added: step 0, metric `b`").says("what both sides have: FAIL");
    project.run("compare old.jsonl benchmarks").exits(1);
    returning(&project, "{'a': x, 'loss': x}");
    project.run("compare old.jsonl benchmarks").exits(0).says("only NEW has");
    returning(&project, "{'b': x}");
    project.run("compare old.jsonl benchmarks").exits(2).says("missing: step 0, metric `a`");
}
