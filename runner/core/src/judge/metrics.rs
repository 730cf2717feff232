//! What the rules for each metric make of scores: which slots are judged, and what is out of bounds.

use std::collections::{BTreeSet, HashMap};

use itertools::{EitherOrBoth, Itertools};

use crate::model::{BARE_METRIC, Breach, Failure, Fault, Scores, Slot, curves, direction_advice, some_of, sound_lower};
use crate::settings::{MetricRules, Steps};

/// The slots of two sides that count.
#[derive(Debug, Default, PartialEq)]
pub struct Pairing {
    /// Positions on the old side and on the new one.
    pub shared: Vec<(usize, usize)>,
    pub added: Vec<Slot>,
    pub missing: Vec<Slot>,
}

/// A judged slot's position, and what pairs it: a last step goes with the other side's last, whatever their numbers.
fn judged<'a>(scores: &'a Scores, rules: &MetricRules) -> Vec<((i64, &'a String), usize)> {
    let (mut keys, mut lasts) = (Vec::new(), HashMap::new());
    for (position, Slot { step, metric }) in scores.slots.iter().enumerate() {
        match rules.of(metric) {
            rule if rule.is_ignored => {}
            rule if rule.steps == Some(Steps::Last) => _ = lasts.insert((i64::MAX, metric), position),
            _ => keys.push(((*step, metric), position)),
        }
    }
    keys.into_iter().merge(lasts.into_iter().sorted()).collect()
}

impl Pairing {
    pub fn of(old: &Scores, new: &Scores, rules: &MetricRules) -> Self {
        let mut pairing = Self::default();
        for pair in judged(old, rules).into_iter().merge_join_by(judged(new, rules), |a, b| a.0.cmp(&b.0)) {
            match pair {
                EitherOrBoth::Both((_, old), (_, new)) => pairing.shared.push((old, new)),
                EitherOrBoth::Left((_, position)) => pairing.missing.push(old.slots[position].clone()),
                EitherOrBoth::Right((_, position)) => pairing.added.push(new.slots[position].clone()),
            }
        }
        pairing.shared.sort_unstable_by_key(|&(_, new)| new);
        pairing
    }
}

/// The seeds that are NaN or infinite in a slot that is judged, and the first such slot.
pub fn divergence<'a>(scores: &'a Scores, rules: &MetricRules) -> Option<(Vec<u32>, &'a Slot)> {
    if scores.values.iter().all(|x| x.is_finite()) {
        return None;
    }
    let diverged = |slot| scores.seeds.iter().zip(scores.column(slot)).filter(|(_, x)| !x.is_finite());
    let slots = judged(scores, rules).into_iter().map(|(_, slot)| slot).collect_vec();
    let first = slots.iter().find(|&&slot| diverged(slot).next().is_some())?;
    let seeds: BTreeSet<u32> = slots.iter().flat_map(|&slot| diverged(slot)).map(|(&seed, _)| seed).collect();
    Some((seeds.into_iter().collect(), &scores.slots[*first]))
}

/// For scores that have no baseline, and would become one unseen.
pub fn check_finite(scores: &Scores, rules: &MetricRules) -> Result<(), Failure> {
    let Some((seeds, slot)) = divergence(scores, rules) else { return Ok(()) };
    let cause = format!(
        "{slot} is NaN or infinite\n{} of {} seeds diverge: {}\nIf that is to be expected, `pybench update` stores them",
        seeds.len(),
        scores.seeds.len(),
        seeds.iter().join(", ")
    );
    let column = scores.column(scores.position(slot).expect("it is its own"));
    let first = column.iter().position(|x| !x.is_finite()).expect("one diverged there");
    Err(Failure::new(Fault::Diverged, cause).at(scores.seeds[first]))
}

pub fn breaches(scores: &Scores, rules: &MetricRules) -> Vec<Breach> {
    if !rules.0.values().any(|rule| rule.has_limit()) {
        return Vec::new();
    }
    let mut breaches = Vec::new();
    for (metric, slots) in curves(&scores.slots).into_iter().filter(|(metric, _)| rules.of(metric).has_limit()) {
        let (rule, last) = (rules.of(metric), slots[slots.len() - 1]);
        let mean = scores.mean_std(last).0;
        for (key, limit, side) in [("at_least", rule.at_least, 1.0), ("at_most", rule.at_most, -1.0)] {
            // The sum of values whose mean is just the limit may round to either side of it.
            let holds = |limit: &f64| side * (mean - limit) >= -4.0 * f64::EPSILON * limit.abs();
            let breach = |limit| Breach { slot: scores.slots[last].clone(), mean, key, limit };
            breaches.extend(limit.filter(|limit| !holds(limit)).map(breach));
        }
    }
    breaches
}

fn metric_names(scores: &Scores) -> BTreeSet<&String> {
    scores.slots.iter().map(|slot| &slot.metric).collect()
}

pub fn undirected(function: &str, scores: &Scores, rules: &MetricRules) -> Vec<String> {
    let metrics = metric_names(scores);
    let is_bare = metrics.iter().all(|metric| *metric == BARE_METRIC);
    let lacks =
        |metric: &&String| if is_bare { rules.number_lacks_direction(function) } else { rules.lacks_direction(metric) };
    metrics.into_iter().filter(lacks).cloned().collect()
}

/// Refuses rules that apply to nothing, or leave nothing to judge.
pub fn check_rules(scores: &Scores, rules: &MetricRules) -> Result<(), Failure> {
    let metrics = Vec::from_iter(metric_names(scores));
    let is_there = |name: &str| metrics.iter().flat_map(|metric| MetricRules::keys_for(metric)).contains(name);
    let cause = match rules.0.iter().find(|(name, rule)| rule.is_required && !is_there(name)) {
        Some((name, _)) => {
            format!("pybench.toml has a rule for its metric `{name}`, but it has only {}", some_of(&metrics, ", "))
        }
        None if metrics.iter().all(|metric| rules.ignores(metric)) => {
            "pybench.toml ignores all of its metrics, so nothing would be judged".to_owned()
        }
        None => return Ok(()),
    };
    Err(Failure::new(Fault::NoMatch, cause))
}

/// Refuses a metric that may be judged upside down, unless it `is_exempt`.
pub fn check_directions(
    function: &str,
    scores: &Scores,
    rules: &MetricRules,
    is_exempt: impl Fn(&String) -> bool,
) -> Result<(), Failure> {
    let mut metrics = undirected(function, scores, rules);
    metrics.retain(|metric| !is_exempt(metric));
    let cause = || format!("{}, but it has no direction. {}", sound_lower(&metrics), direction_advice(&metrics));
    if metrics.is_empty() { Ok(()) } else { Err(Failure::new(Fault::NoDirection, cause())) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::MetricRule;
    use crate::testing::{scores, slot};

    fn rules(rule: MetricRule) -> MetricRules {
        MetricRules([("score".to_owned(), rule)].into())
    }

    #[test]
    fn last_steps_pair_whatever_their_numbers() {
        let (short, long) = (scores(&vec![vec![1.0]; 2]), scores(&vec![vec![1.0]; 3]));
        let all = Pairing::of(&short, &long, &MetricRules::default());
        assert_eq!((all.shared, all.added), (vec![(0, 0), (1, 1)], vec![slot(2, "score")]));
        let last = rules(MetricRule { steps: Some(Steps::Last), ..MetricRule::default() });
        assert_eq!(Pairing::of(&short, &long, &last), Pairing { shared: vec![(1, 2)], ..Pairing::default() });
        assert_eq!(Pairing::of(&short, &long, &rules(MetricRule::IGNORE)), Pairing::default());
    }

    #[test]
    fn a_limit_is_about_the_mean_at_the_last_step() {
        let floor = rules(MetricRule { at_least: Some(0.9), ..MetricRule::default() });
        let broken = |last: Vec<f64>| breaches(&scores(&[vec![0.0; 3], last]), &floor).len();
        assert_eq!([vec![0.8, 0.9, 1.0], vec![0.8, 0.9, 0.99], vec![f64::NAN; 3]].map(broken), [0, 1, 1]);
    }
}
