//! What a valid result is, for every guest language.

use anyhow::{Result, bail, ensure};

use super::{Slot, limits};

/// What a result that is one number is stored as.
pub const BARE_METRIC: &str = "score";

pub enum Value {
    Number(f64),
    Integer(i64),
    /// Says what it is instead of a number.
    Other(String),
}

pub type Metrics = Vec<(String, Value)>;

/// A scored benchmark's result for one seed, as the guest gave it.
pub enum Returned {
    Single(Value),
    Metrics(Metrics),
    Steps(Vec<Metrics>),
}

impl Returned {
    /// The sorted slots and their values.
    pub fn validate(self) -> Result<(Vec<Slot>, Vec<f64>)> {
        let steps = match self {
            Self::Single(value) => vec![(0, vec![(BARE_METRIC.to_owned(), value)])],
            Self::Metrics(metrics) => vec![(0, metrics)],
            Self::Steps(steps) => steps.into_iter().zip(1..).map(take_step).collect::<Result<_>>()?,
        };
        sorted_slots(steps, |value| match value {
            Value::Number(x) => Ok(x),
            Value::Integer(x) => Ok(x as f64),
            Value::Other(what) => bail!("is {what:.100}, not a number"),
        })
    }
}

fn take_step((mut metrics, position): (Metrics, usize)) -> Result<(i64, Metrics)> {
    let Some(index) = metrics.iter().position(|(key, _)| key == "step") else {
        bail!("item {position} of the list of steps has no `step`");
    };
    let step = match metrics.swap_remove(index).1 {
        Value::Integer(step) => step,
        Value::Number(x) if x.fract() == 0.0 && x.abs() <= 2f64.powi(53) => x as i64,
        Value::Number(x) => bail!("the `step` of item {position} is {x}, not an integer"),
        Value::Other(what) => bail!("the `step` of item {position} is {what:.100}, not an integer"),
    };
    ensure!(metrics.iter().all(|(key, _)| key != "step"), "step {step}, metric `step` is given twice");
    Ok((step, metrics))
}

/// Flattens steps of metrics into sorted slots, for results and stored records alike.
pub fn sorted_slots<T, U>(
    mut steps: Vec<(i64, Vec<(String, T)>)>,
    check: impl Fn(T) -> Result<U>,
) -> Result<(Vec<Slot>, Vec<U>)> {
    ensure!(!steps.is_empty(), "there are no steps");
    let count = steps.iter().map(|(_, metrics)| metrics.len()).sum();
    limits::check_count(count, limits::SLOTS, "values for one seed (steps x metrics)")?;
    steps.sort_by_key(|(step, _)| *step);
    let (mut slots, mut values) = (Vec::<Slot>::with_capacity(count), Vec::with_capacity(count));
    for (step, mut metrics) in steps {
        ensure!(!metrics.is_empty(), "step {step} has no metrics");
        ensure!(slots.last().is_none_or(|last| last.step != step), "step {step} is given twice");
        metrics.sort_by(|a, b| a.0.cmp(&b.0));
        for (metric, value) in metrics {
            limits::check_name(&metric)?;
            let slot = Slot { step, metric };
            ensure!(slots.last() != Some(&slot), "{slot} is given twice");
            match check(value) {
                Ok(value) => values.push(value),
                Err(fault) => bail!("{slot} {fault}"),
            }
            slots.push(slot);
        }
    }
    Ok((slots, values))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(number: Value, metrics: &[(&str, f64)]) -> Metrics {
        let metrics = metrics.iter().map(|&(name, x)| (name.to_owned(), Value::Number(x)));
        metrics.chain([("step".to_owned(), number)]).collect()
    }

    #[test]
    fn slots_are_sorted_by_step_and_then_by_metric() {
        let steps = vec![step(Value::Number(2.0), &[("b", 1.0), ("a", 2.0)]), step(Value::Integer(-1), &[("z", 3.0)])];
        let (slots, values) = Returned::Steps(steps).validate().unwrap();
        let slots: Vec<_> = slots.iter().map(|slot| (slot.step, slot.metric.as_str())).collect();
        assert_eq!((&slots[..], &values[..]), (&[(-1, "z"), (2, "a"), (2, "b")][..], &[3.0, 2.0, 1.0][..]));
    }

    #[test]
    fn each_fault_names_its_place() {
        for (steps, message) in [
            (vec![step(Value::Number(0.5), &[("a", 1.0)])], "the `step` of item 1 is 0.5, not an integer"),
            (vec![step(Value::Integer(1), &[("a", 1.0), ("a", 2.0)])], "step 1, metric `a` is given twice"),
            (vec![step(Value::Integer(1), &[])], "step 1 has no metrics"),
        ] {
            assert_eq!(Returned::Steps(steps).validate().unwrap_err().to_string(), message);
        }
    }
}
