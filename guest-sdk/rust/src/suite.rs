//! Exports the registered benchmarks through the suite interface.

use std::cell::RefCell;

use self::bindings::exports::pybench::suite::benchmarks::{self as wit, Declaration, Kind, Sweep, Value};
use self::bindings::exports::pybench::suite::set_up;
pub use self::bindings::pybench::suite::region;
use crate::__private::{Benchmark, Body, Runner, Scorer, Scores};

mod bindings {
    wit_bindgen::generate!({ path: "wit/suite.wit", world: "suite-with-set-up" });
}

inventory::collect!(Benchmark);

thread_local! {
    /// An instance times one benchmark, so its `input` is made once.
    static RUNNER: RefCell<Option<Runner>> = const { RefCell::new(None) };
    static SCORER: RefCell<Option<Scorer>> = const { RefCell::new(None) };
}

fn body(name: &str) -> Option<&'static Body> {
    inventory::iter::<Benchmark>().find(|benchmark| benchmark.name == name).map(|benchmark| &benchmark.body)
}

fn numbers(metrics: Vec<(String, f64)>) -> impl Iterator<Item = (String, Value)> {
    metrics.into_iter().map(|(name, value)| (name, Value::Number(value)))
}

fn returned(error: String) -> String {
    format!("it returned an error: {error}")
}

struct Suite;

impl wit::Guest for Suite {
    fn declare() -> Result<Vec<Declaration>, String> {
        let declare = |benchmark: &Benchmark| Declaration {
            name: benchmark.name.to_owned(),
            kind: if matches!(benchmark.body, Body::Timed(_)) { Kind::Timed } else { Kind::Scored },
            settings: (benchmark.settings)()
                .into_iter()
                .chain(matches!(benchmark.body, Body::ScoredOnInput(_)).then(|| ("pybench.input", String::new())))
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            has_own_keywords: false,
            sweep: (benchmark.sweep)().map(|(parameter, values)| Sweep { parameter: parameter.to_owned(), values }),
        };
        Ok(inventory::iter::<Benchmark>().map(declare).collect())
    }

    fn score(name: String, point: u32, seed: u32) -> Result<wit::Scores, String> {
        let scores = match body(&name) {
            Some(Body::Scored(score)) => score(point as usize, seed),
            Some(Body::ScoredOnInput(make)) => {
                SCORER.with_borrow_mut(|scorer| scorer.get_or_insert_with(|| make(point as usize))(seed))
            }
            _ => return Err(format!("no scored benchmark {name}")),
        };
        let step = |(step, metrics)| numbers(metrics).chain([("step".to_owned(), Value::Integer(step))]).collect();
        Ok(match scores.map_err(returned)? {
            Scores::Single(value) => wit::Scores::Single(Value::Number(value)),
            Scores::Metrics(metrics) => wit::Scores::Metrics(numbers(metrics).collect()),
            Scores::Steps(steps) => wit::Scores::Steps(steps.into_iter().map(step).collect()),
        })
    }

    fn run(name: String, point: u32, iterations: u32) -> Result<(), String> {
        let Some(Body::Timed(prepare)) = body(&name) else { return Err(format!("no timed benchmark {name}")) };
        RUNNER
            .with_borrow_mut(|runner| runner.get_or_insert_with(|| prepare(point as usize))(iterations))
            .map_err(returned)
    }
}

impl set_up::Guest for Suite {
    fn load() -> Result<Option<String>, String> {
        Ok(None)
    }

    fn make_input(name: String, point: u32) -> Result<Option<String>, String> {
        let Some(Body::ScoredOnInput(make)) = body(&name) else { return Err(format!("{name} has no input")) };
        SCORER.set(Some(make(point as usize)));
        Ok(None)
    }
}

bindings::export!(Suite with_types_in bindings);
