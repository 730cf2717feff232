//! From the statistics of every pattern to p.
//!
//! A pattern's *rank* under a statistic is the number of patterns that score at least as high, itself
//! and ties included. Its *share* is that rank over the number of patterns.

use itertools::{Itertools, izip};

/// Values this close, relative to their size, differ only by the order in which they were summed.
const TIE: f64 = 1e-9;

/// Each has a value for every pattern, the observed one first. Higher is more extreme.
#[derive(Debug)]
pub struct Statistics {
    pub severity: Vec<f64>,
    pub worst: Vec<f64>,
    pub drift: Vec<f64>,
}

/// The least value that ties with `value`.
fn tie_floor(value: f64) -> f64 {
    value - TIE * value.abs()
}

fn rank_of(value: f64, values: &[f64]) -> usize {
    let floor = tie_floor(value);
    values.iter().filter(|&&other| other >= floor).count()
}

pub fn observed_share(values: &[f64]) -> f64 {
    rank_of(values[0], values) as f64 / values.len() as f64
}

/// The largest values of a statistic, which tell whether a value has a small rank with no sorting of the rest.
struct Leaders(Vec<f64>);

impl Leaders {
    /// Enough of them for ranks up to `most`.
    fn new(values: &[f64], most: usize) -> Self {
        let largest = values.iter().copied().k_largest_relaxed_by(most + 1, f64::total_cmp);
        Self(largest.pad_using(most + 1, |_| f64::NEG_INFINITY).collect())
    }

    /// At most `rank` patterns reach a value if it is clear of the one that follows the top `rank`.
    fn ranks_within(&self, value: f64, rank: usize) -> bool {
        tie_floor(value) > self.0[rank]
    }
}

/// The fraction of patterns whose better rank of two is no worse than the observed pattern's.
pub fn best_of_two_p(first: &[f64], second: &[f64]) -> f64 {
    let rank = rank_of(first[0], first).min(rank_of(second[0], second));
    let [firsts, seconds] = [first, second].map(|values| Leaders::new(values, rank));
    let is_extreme = |(a, b): &(&f64, &f64)| firsts.ranks_within(**a, rank) || seconds.ranks_within(**b, rank);
    first.iter().zip(second).filter(is_extreme).count() as f64 / first.len() as f64
}

impl Statistics {
    /// The fraction of patterns whose best rank of the three is better than the observed pattern's, or
    /// the same with a rank under severity that is no worse. The tests hold that definition word for word.
    pub fn combined_p(&self) -> f64 {
        let observed_rank = |values: &[f64]| rank_of(values[0], values);
        let severity_rank = observed_rank(&self.severity);
        let best_rank = severity_rank.min(observed_rank(&self.worst)).min(observed_rank(&self.drift));
        let severities = Leaders::new(&self.severity, severity_rank);
        let worsts = Leaders::new(&self.worst, best_rank);
        let drifts = Leaders::new(&self.drift, best_rank);

        let mut extreme = 0;
        for (&severity, &worst, &drift) in izip!(&self.severity, &self.worst, &self.drift) {
            let best_is_within = |rank| {
                severities.ranks_within(severity, rank)
                    || worsts.ranks_within(worst, rank)
                    || drifts.ranks_within(drift, rank)
            };
            let wins_a_tie = severities.ranks_within(severity, severity_rank);
            extreme += usize::from(best_is_within(best_rank - 1) || (best_is_within(best_rank) && wins_a_tie));
        }
        extreme as f64 / self.severity.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// The definition, at a cost that is quadratic in the number of patterns.
    fn plain_combined_p(Statistics { severity, worst, drift }: &Statistics) -> f64 {
        let rank = |values: &[f64], pattern: usize| rank_of(values[pattern], values);
        let standing = |pattern: usize| {
            let best = rank(severity, pattern).min(rank(worst, pattern)).min(rank(drift, pattern));
            (best, rank(severity, pattern))
        };
        let observed = standing(0);
        (0..severity.len()).filter(|&pattern| standing(pattern) <= observed).count() as f64 / severity.len() as f64
    }

    /// Few distinct values, some moved by a rounding error, so that ties of both kinds are common.
    fn statistics() -> impl Strategy<Value = Statistics> {
        (1..80usize, 1..40i32).prop_flat_map(|(patterns, levels)| {
            let value =
                (-levels..=levels, -2..=2i32).prop_map(|(x, ulps)| f64::from(x) * (1.0 + 1e-15 * f64::from(ulps)));
            let values = || prop::collection::vec(value.clone(), patterns);
            (values(), values(), values()).prop_map(|(severity, worst, drift)| Statistics { severity, worst, drift })
        })
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn the_fast_p_is_the_defined_one(statistics in statistics()) {
            prop_assert_eq!(statistics.combined_p(), plain_combined_p(&statistics));
        }
    }

    #[test]
    fn one_extreme_statistic_is_enough_and_severity_breaks_ties() {
        let statistics = Statistics {
            severity: vec![2.0, 3.0, 1.0, 0.0],
            worst: vec![9.0, 1.0, 2.0, 3.0],
            drift: vec![0.0, 1.0, 9.0, 3.0],
        };
        // The first three each lead one statistic, and only the second is more severe than the observed one.
        assert_eq!(statistics.combined_p(), 0.5);
    }
}
