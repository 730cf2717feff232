//! What so many seeds can show, and how many more a question needs.

use crate::model::{Failure, Fault, limits};
use crate::stats::permutation::seeds_to_reach;
use crate::stats::{sorted, t_quantile};

/// The chance that the advised seeds catch a drop of the size that was seen.
const POWER: f64 = 0.8;
/// A smaller t than this says little about the size of a drop.
const LEAST_T: f64 = 0.8;

/// Refuses a number of seeds with which no regression could ever fail.
pub fn check_power(seeds: usize, alpha: f64) -> Result<(), Failure> {
    let needed = seeds_to_reach(alpha);
    if seeds >= needed {
        return Ok(());
    }
    let cause =
        format!("with {seeds} seeds no regression could fail at alpha {alpha}: it needs at least {needed} seeds");
    Err(Failure::new(Fault::TooFewSeeds, cause))
}

/// Simes's combination of p-values.
pub fn simes(p_values: impl IntoIterator<Item = f64>) -> f64 {
    let ordered = sorted(p_values);
    ordered.iter().zip(1..).map(|(p, rank)| p * ordered.len() as f64 / f64::from(rank)).fold(1.0, f64::min)
}

/// How many seeds would reach `level`, if a drop that gave `t` on `seeds` is real. It is a round number.
pub fn seeds_to_settle(seeds: usize, t: f64, level: f64) -> usize {
    let wanted_t = t_quantile(POWER, limits::SEEDS) - t_quantile(level, limits::SEEDS);
    let growth = (wanted_t / (-t).max(LEAST_T)).powi(2).max(2.0);
    ((seeds as f64 * growth) as usize).max(seeds_to_reach(level)).next_multiple_of(10).min(limits::SEEDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simes_rewards_agreement() {
        assert_eq!([simes([0.5, 0.01]), simes([0.02, 0.02]), simes([])], [0.02, 0.02, 1.0]);
    }

    #[test]
    fn a_smaller_drop_or_a_larger_suite_needs_more_seeds() {
        let needed = [(-1.4, 0.05), (-1.0, 0.05), (-1.4, 0.0025)].map(|(t, level)| seeds_to_settle(30, t, level));
        assert_eq!(needed, [100, 190, 210]);
    }
}
