//! The registered benchmarks, as the suite interface has them.

use std::cell::RefCell;

use crate::__private::{Benchmark, Body, Runner, Scorer, Scores};
use crate::abi::{self, Declaration, Named, Value};

inventory::collect!(Benchmark);

thread_local! {
    /// An instance times one benchmark, so its `input` is made once.
    static RUNNER: RefCell<Option<Runner>> = const { RefCell::new(None) };
    static SCORER: RefCell<Option<Scorer>> = const { RefCell::new(None) };
}

fn body(name: &str) -> Option<&'static Body> {
    inventory::iter::<Benchmark>().find(|benchmark| benchmark.name == name).map(|benchmark| &benchmark.body)
}

fn numbers(metrics: Vec<(String, f64)>) -> impl Iterator<Item = Named<Value>> {
    metrics.into_iter().map(|(name, value)| Named(name.as_str().into(), Value::Number(value)))
}

fn returned(error: String) -> String {
    format!("it returned an error: {error}")
}

fn declaration(benchmark: &Benchmark) -> Declaration {
    let mut settings = (benchmark.settings)();
    settings.extend(matches!(benchmark.body, Body::ScoredOnInput(_)).then(|| ("pybench.input", String::new())));
    for (parameter, values) in (benchmark.sweeps)() {
        settings.push(("pybench.sweep", parameter.to_owned()));
        settings.extend(values.into_iter().map(|value| ("pybench.sweep-value", value)));
    }
    Declaration::new(benchmark.name, matches!(benchmark.body, Body::Timed(_)), &settings)
}

pub fn declare() -> Result<Vec<Declaration>, String> {
    Ok(inventory::iter::<Benchmark>().map(declaration).collect())
}

pub fn score(name: &str, point: usize, seed: u32) -> Result<abi::Scores, String> {
    let scores = match body(name) {
        Some(Body::Scored(score)) => score(point, seed),
        Some(Body::ScoredOnInput(make)) => {
            SCORER.with(|scorer| scorer.borrow_mut().get_or_insert_with(|| make(point))(seed))
        }
        _ => return Err(format!("no scored benchmark {name}")),
    };
    let step = |(step, metrics)| numbers(metrics).chain([Named("step".into(), Value::Integer(step))]).collect();
    Ok(match scores.map_err(returned)? {
        Scores::Single(value) => abi::Scores::Single(Value::Number(value)),
        Scores::Metrics(metrics) => abi::Scores::Metrics(numbers(metrics).collect()),
        Scores::Steps(steps) => abi::Scores::Steps(steps.into_iter().map(step).collect()),
    })
}

pub fn run(name: &str, point: usize, iterations: u32) -> Result<(), String> {
    let Some(Body::Timed(prepare)) = body(name) else { return Err(format!("no timed benchmark {name}")) };
    RUNNER.with(|runner| runner.borrow_mut().get_or_insert_with(|| prepare(point))(iterations)).map_err(returned)
}

pub fn make_input(name: &str, point: usize) -> Result<(), String> {
    let Some(Body::ScoredOnInput(make)) = body(name) else { return Err(format!("{name} has no input")) };
    SCORER.with(|scorer| scorer.replace(Some(make(point))));
    Ok(())
}
