//! Judges benchmarks together, so that many of them do not add up to false alarms.

use rayon::prelude::*;

use super::benchmark::Analysis;
use crate::model::{Failure, Scores, Verdict};
use crate::settings::ScoredSettings;
use crate::stats::permutation::p_floor;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// Severity, the worst step, drift, tails and collapsed seeds, in rounds
    #[default]
    Combined,
    /// Severity alone, as the Python pybench judges
    Severity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Correction {
    /// Share alpha among the benchmarks that changed
    #[default]
    Tarone,
    /// Give each benchmark all of alpha
    None,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SuiteOptions {
    pub rule: Rule,
    pub correction: Correction,
    pub n_perm: Option<usize>,
    /// How many other sides are judged against the same one.
    pub rival_variants: usize,
}

/// Among how many alpha is shared. The first look fixes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sharing {
    /// Tarone's factor, for sign flips.
    pub k: usize,
    /// The benchmarks in which any seed changed, for tails and t-tests.
    pub changed: usize,
}

impl Sharing {
    /// When each share is split again.
    pub fn among(self, count: usize) -> Self {
        Self { k: self.k * count, changed: self.changed * count }
    }
}

/// Which of a benchmark's looks this is.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub index: usize,
    pub count: usize,
    /// The size of the last one.
    pub most_seeds: usize,
}

impl Look {
    pub fn is_last(self) -> bool {
        self.index + 1 == self.count
    }
}

/// Both sides have the same seeds, in any order.
pub struct Pair<'a> {
    pub look: Look,
    pub baseline: &'a Scores,
    pub current: &'a Scores,
    pub settings: &'a ScoredSettings,
    /// Unchanged code would give identical scores, so that a single seed's change means something.
    pub is_repeatable: bool,
}

/// A verdict for each pair, on the slots that its sides share. The first look sets `sharing`.
pub fn judge_look(
    pairs: &[Pair],
    options: SuiteOptions,
    sharing: &mut Option<Sharing>,
) -> Vec<Result<Verdict, Failure>> {
    let analyses: Vec<Result<Analysis, Failure>> =
        pairs.par_iter().map(|pair| Analysis::new(pair, options.rule)).collect();
    let sharing = *sharing.get_or_insert_with(|| {
        let changed: Vec<_> = analyses.iter().flatten().filter(|analysis| analysis.changed_seeds > 0).collect();
        match options.correction {
            Correction::Tarone => {
                Sharing { k: tarone(&changed), changed: changed.len().max(1) }.among(1 + options.rival_variants)
            }
            Correction::None => Sharing { k: 1, changed: 1 },
        }
    });
    analyses.into_par_iter().map(|analysis| analysis?.conclude(sharing, options.n_perm)).collect()
}

/// The smallest `k` for which at most `k` benchmarks could reach `alpha / k` (Tarone, 1990).
fn tarone(analyses: &[&Analysis]) -> usize {
    // Any seed of a reserve may turn out to have changed.
    let floor = |own: &Analysis| p_floor(own.changed_seeds + own.pair.look.most_seeds - own.pair.current.seeds.len());
    let could_fail = |k: usize| analyses.iter().filter(|own| floor(own) < own.alpha() / k as f64).count();
    let candidates: Vec<usize> = (1..=analyses.len()).collect();
    1 + candidates.partition_point(|&k| could_fail(k) > k)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::judge::benchmark::SLOTS_PER_TASK;
    use crate::stats::permutation::WORK_PER_TASK;
    use crate::testing::{ramp, scores, seeded};

    fn sides(seeds: std::ops::Range<usize>, slots: std::ops::Range<usize>) -> impl Strategy<Value = (Scores, Scores)> {
        (seeds, slots, -0.4..0.4f64).prop_flat_map(|(seeds, slots, shift)| {
            let side = move |shift: f64| {
                let column = prop::collection::vec(1.0 + shift..2.0 + shift, seeds);
                prop::collection::vec(column, slots).prop_map(|columns| scores(&columns))
            };
            (side(0.0), side(shift))
        })
    }

    fn judge(baseline: &Scores, current: &Scores) -> Verdict {
        let settings = ScoredSettings { min_effect: Some(0.01), ..ScoredSettings::default() };
        judge_look(&[pair(baseline, current, &settings)], SuiteOptions::default(), &mut None).remove(0).unwrap()
    }

    fn pair<'a>(baseline: &'a Scores, current: &'a Scores, settings: &'a ScoredSettings) -> Pair<'a> {
        let look = Look { index: 0, count: 1, most_seeds: current.seeds.len() };
        Pair { look, is_repeatable: true, baseline, current, settings }
    }

    fn scaled(scores: &Scores, factor: f64) -> Scores {
        Scores { values: scores.values.iter().map(|x| x * factor).collect(), ..scores.clone() }
    }

    fn reversed(scores: &Scores) -> Scores {
        let values = scores.values.chunks(scores.seeds.len()).flat_map(|column| column.iter().rev().copied()).collect();
        Scores { seeds: scores.seeds.iter().rev().copied().collect(), slots: scores.slots.clone(), values }
    }

    proptest! {
        #![proptest_config(seeded(40))]

        #[test]
        fn the_verdict_ignores_the_unit((old, new) in sides(5..40, 1..30), exponent in -200..200i32) {
            let factor = 10f64.powi(exponent);
            let (plain, scaled) = (judge(&old, &new), judge(&scaled(&old, factor), &scaled(&new, factor)));
            prop_assert_eq!((plain.status, plain.p, plain.meta_p), (scaled.status, scaled.p, scaled.meta_p));
        }

        #[test]
        fn the_verdict_ignores_the_order_of_seeds((old, new) in sides(5..40, 1..30)) {
            let verdict = judge(&old, &new);
            prop_assert_eq!(&verdict, &judge(&old, &reversed(&new)));
            prop_assert_eq!(&verdict, &judge(&reversed(&old), &new));
        }
    }

    proptest! {
        #![proptest_config(seeded(4))]

        /// At sizes where both the slots and the patterns, enumerated or drawn, are split among threads.
        #[test]
        fn the_verdict_ignores_the_number_of_threads((old, new) in sides(11..15, 2 * SLOTS_PER_TASK..3 * SLOTS_PER_TASK)) {
            prop_assert!(old.values.len() << 11 >= 8 * WORK_PER_TASK);
            let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let [alone, shared] = [1, 5].map(|threads| pool(threads).install(|| judge(&old, &new)));
            prop_assert!(alone.p < 1.0 || alone.improved_p < 1.0, "no pattern was scored");
            prop_assert_eq!(alone, shared);
        }
    }

    #[test]
    fn only_benchmarks_that_could_fail_share_alpha() {
        let (old, worse, settings) = (ramp(0.0), ramp(-0.5), ScoredSettings::default());
        let pairs = [&worse, &worse, &worse, &old, &old].map(|current| pair(&old, current, &settings));
        let verdict = judge_look(&pairs, SuiteOptions::default(), &mut None).remove(0).unwrap();
        assert_eq!((verdict.p, verdict.adjusted_p), (1.0 / 1024.0, 3.0 / 1024.0));
    }
}
