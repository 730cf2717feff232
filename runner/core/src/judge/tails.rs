//! A few ruined seeds among redrawn ones. Sign flips cannot see those, so their distance is held against a very heavy tail.

use itertools::Itertools;
use statrs::distribution::{Binomial, DiscreteCDF};

use crate::stats::{quantile, sorted};

/// A baseline that reaches further than this many MADs has outliers of its own, and gets the heavier tail.
const OUTLIER_MADS: f64 = 5.0;
/// Pays for trying several numbers of seeds.
const TRIES: f64 = 5.0;
/// Each step keeps two thirds of the range of rates, so these leave less than 1e-10 of it.
const SEARCH_STEPS: usize = 60;

#[derive(Debug, PartialEq)]
pub struct Tail {
    /// The positions of the seeds that lie far out.
    pub seeds: Vec<usize>,
    pub reach: Reach,
}

#[derive(Debug, PartialEq)]
pub enum Reach {
    /// The baseline, of this many seeds, is constant.
    Constant(usize),
    Spread {
        chance: f64,
    },
}

/// `old` is goodness. Only seeds that `has_dropped` count.
pub fn of(old: &[f64], changes: &[f64], has_dropped: impl Fn(usize) -> bool) -> Option<Tail> {
    let (n, worst) = (old.len(), old.iter().copied().fold(f64::MAX, f64::min));
    let new = |i: usize| old[i] + changes[i];
    let mut seeds = (0..n).filter(|&i| new(i) < worst && has_dropped(i)).collect_vec();
    if old.iter().all_equal() {
        return (!seeds.is_empty()).then_some(Tail { seeds, reach: Reach::Constant(n) });
    }
    if seeds.len() < 2 {
        return None;
    }
    let median = quantile(&sorted(old.iter().copied()), 0.5);
    let distances = sorted(old.iter().map(|x| (x - median).abs()));
    let reach = distances[n - 1];
    let index = if reach > OUTLIER_MADS * quantile(&distances, 0.5) { 1 } else { 2 };
    seeds.retain(|&i| median - new(i) > reach);
    seeds.sort_by(|&a, &b| new(a).total_cmp(&new(b)));
    let chance_of = |count: usize| (1.0 + ((median - new(seeds[count - 1])) / reach).powi(index)).powi(-(count as i32));
    let least = (2..=seeds.len().min((n / 3).max(2))).map(chance_of).reduce(f64::min)?;
    Some(Tail { seeds, reach: Reach::Spread { chance: TRIES * least } })
}

/// The tail that noise is least likely to give, and that chance.
pub fn rarest<'a, T: Copy>(tails: impl Iterator<Item = (T, &'a Tail)>) -> Option<(T, f64)> {
    let (constant, spread): (Vec<_>, Vec<_>) = tails.partition(|(_, tail)| matches!(tail.reach, Reach::Constant(_)));
    // The search is slow, and a long curve may have thousands of constant steps.
    let most_fallen = constant.into_iter().max_by_key(|(_, tail)| tail.seeds.len());
    let chance = |tail: &Tail| match tail.reach {
        Reach::Constant(seeds) => unseen(seeds, tail.seeds.len()),
        Reach::Spread { chance } => chance,
    };
    spread.into_iter().chain(most_fallen).map(|(key, tail)| (key, chance(tail))).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The largest chance, at any rate of falling, that none of so many old seeds falls and `fallen` new ones do.
fn unseen(seeds: usize, fallen: usize) -> f64 {
    let chance = |rate: f64| {
        let falls = Binomial::new(rate, seeds as u64).expect("the rate is a probability");
        (1.0 - rate).powi(seeds as i32) * falls.sf(fallen as u64 - 1)
    };
    // It has one peak, near fallen / (2 * seeds).
    let (mut low, mut high) = (0.0, fallen as f64 / seeds as f64);
    for _ in 0..SEARCH_STEPS {
        let third = (high - low) / 3.0;
        if chance(low + third) < chance(high - third) { low += third } else { high -= third }
    }
    chance(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_that_leave_a_cap_have_the_stated_chances() {
        assert_eq!([1, 2, 3, 4].map(|fallen| (unseen(30, fallen) * 100.0).round()), [25.0, 10.0, 4.0, 2.0]);
        assert!(unseen(100_000, 3) > 0.04 && unseen(100_000, 100_000) == 0.0);
    }

    #[test]
    fn two_seeds_must_lie_beyond_the_baselines_reach() {
        let old = [-1.0, -0.5, 0.0, 0.5, 1.0];
        let tail = |changes: [f64; 5]| of(&old, &changes, |i| changes[i] < 0.0);
        assert_eq!(tail([0.0, 0.0, -30.0, 0.0, 0.0]), None);
        let reach = Reach::Spread { chance: 5.0 * 10f64.powi(-2) };
        assert_eq!(tail([-2.0, 0.0, -30.0, 0.0, 0.0]), Some(Tail { seeds: vec![2, 0], reach }));
    }
}
