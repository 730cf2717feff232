//! One slot of a benchmark: its paired t-test, its tail and its collapsed seeds.

use super::tails::{self, Tail};
use crate::model::{Interval, Slot, SlotVerdict};
use crate::settings::ScoredSettings;
use crate::stats::permutation::{Column, SlotColumns};
use crate::stats::{finite_mean_std, max_abs, mean_std, quantile, sorted, t_cdf, variance_growth_t};

/// A change this small, relative to the values, is rounding.
const ROUNDING: f64 = 1e-9;
/// Past 64-bit integers, a double is whole only because it has no digits left.
const LARGEST_WHOLE: f64 = u64::MAX as f64;
/// About 3.4 deviations of normal noise, so that only outliers are clipped.
const CLIP_AT_MEDIANS: f64 = 5.0;
/// The share of the baseline's range by which a seed has to change to have moved.
const MOVED: f64 = 1e-3;
/// Paired spreads differ significantly after the least rescaling, which is worth no warning.
const NOTABLE_SPREAD_GROWTH: f64 = 1.5;

/// At a quarter of the scale no difference or range overflows, and a power of two rounds nothing.
const SCALE: f64 = 0.25;
/// The kernel's t for constant differences, per root of the degrees of freedom.
const LARGEST_T: f64 = 1e6;

/// What is the same for all the slots of a benchmark.
pub struct SlotTest<'a> {
    pub t_crit: f64,
    /// The t above which a grown spread is significant.
    pub spread_t_crit: f64,
    /// How many standard errors an interval reaches each way.
    pub interval_t: f64,
    pub settings: &'a ScoredSettings,
    pub combined: bool,
    pub is_repeatable: bool,
}

/// Seeds are given by their positions.
pub struct SlotResult {
    pub verdict: SlotVerdict,
    /// Current goodness minus the baseline's, per seed, times `SCALE`. It is 0 where either diverged.
    pub differences: Vec<f64>,
    /// How many seeds diverged on neither side.
    pub pairs: usize,
    /// Seeds that diverge now, and did not.
    pub diverged: Vec<usize>,
    /// Seeds that diverged, and no longer do.
    pub recovered: Vec<usize>,
    pub has_tolerated_changes: bool,
    /// `None` where nothing changed.
    pub columns: Option<SlotColumns>,
    /// The mean change is within `min_effect` or the tolerance.
    pub is_negligible: bool,
    pub flagged_better: bool,
    /// Seeds that fell far below the baseline's worst.
    pub fallen: Vec<usize>,
    pub tail: Option<Tail>,
    pub spread_grew: bool,
}

/// The changes that do not count, times `SCALE`.
#[derive(Clone, Copy)]
struct Allowance {
    min_effect: f64,
    tolerance: f64,
}

impl Allowance {
    fn at(self, value: f64) -> f64 {
        (self.min_effect * value.abs()).max(self.tolerance)
    }
}

struct Collapse {
    fallen: Vec<usize>,
    /// It alone fails the benchmark.
    is_decisive: bool,
}

impl SlotTest<'_> {
    pub fn run(&self, slot: &Slot, baseline: &[f64], current: &[f64]) -> SlotResult {
        let (n, sign, rule) =
            (baseline.len(), self.settings.metrics.sign(&slot.metric), self.settings.metrics.of(&slot.metric));
        let allowance = Allowance {
            min_effect: rule.min_effect.or(self.settings.min_effect).unwrap_or(0.0),
            tolerance: SCALE * rule.absolute_tolerance.unwrap_or(0.0),
        };
        let finite_are = |wanted| (0..n).filter(move |&i| (baseline[i].is_finite(), current[i].is_finite()) == wanted);
        let paired: Vec<usize> = finite_are((true, true)).collect();
        let old: Vec<f64> = paired.iter().map(|&i| baseline[i] * SCALE * sign).collect();
        let are_whole = paired.iter().all(|&i| is_whole(baseline[i]) && is_whole(current[i]));
        let rounding = if are_whole { 0.0 } else { ROUNDING };
        let (mut differences, mut has_tolerated_changes) = (vec![0.0; n], false);
        for (&i, old) in paired.iter().zip(&old) {
            let new = current[i] * SCALE * sign;
            if (new - old).abs() > (rounding * old.abs().max(new.abs())).max(allowance.tolerance) {
                differences[i] = new - old;
            } else {
                has_tolerated_changes |= allowance.tolerance > 0.0 && new != *old;
            }
        }

        let (baseline_mean, baseline_std) = finite_mean_std(baseline);
        let (current_mean, current_std) = finite_mean_std(current);
        let has_centre = SCALE * baseline_mean.abs() > ROUNDING * max_abs(&old);
        let mut result = SlotResult {
            verdict: SlotVerdict {
                slot: slot.clone(),
                sign,
                baseline_mean,
                baseline_std,
                current_mean,
                current_std,
                effect_size: has_centre.then_some(0.0),
                interval: None,
                p_value: 1.0,
                improved_p_value: 1.0,
                t: 0.0,
                flagged: false,
                collapsed: false,
            },
            differences,
            pairs: paired.len(),
            diverged: finite_are((true, false)).collect(),
            recovered: finite_are((false, true)).collect(),
            has_tolerated_changes,
            columns: None,
            is_negligible: true,
            flagged_better: false,
            fallen: Vec::new(),
            tail: None,
            spread_grew: false,
        };
        if result.differences.iter().all(|&d| d == 0.0) {
            return result;
        }
        let changes: Vec<f64> = paired.iter().map(|&i| result.differences[i]).collect();
        self.test_mean(&mut result, &changes, allowance);
        if self.combined {
            let has_dropped = |i: usize| -changes[i] > allowance.at(old[i]);
            let positions = |seeds: Vec<usize>| seeds.into_iter().map(|i| paired[i]).collect();
            result.tail =
                tails::of(&old, &changes, has_dropped).map(|tail| Tail { seeds: positions(tail.seeds), ..tail });
            if self.is_repeatable {
                let Collapse { fallen, is_decisive } = Collapse::of(&old, &changes, has_dropped);
                (result.fallen, result.verdict.collapsed) = (positions(fallen), is_decisive);
            }
        }
        result
    }

    /// `changes` are the differences of the seeds that diverged on neither side.
    fn test_mean(&self, result: &mut SlotResult, changes: &[f64], allowance: Allowance) {
        let SlotResult { verdict, differences, .. } = result;
        let (n, (mean, deviation)) = (changes.len(), mean_std(changes));
        let centre = verdict.effect_size.map(|_| SCALE * verdict.baseline_mean.abs());
        verdict.effect_size = centre.map(|centre| (mean / centre).clamp(f64::MIN, f64::MAX));
        let min_mean = allowance.at(centre.unwrap_or(0.0)) * (n as f64 / differences.len() as f64);
        let plain = Column::new(differences, min_mean);
        let clipped = self.combined.then(|| clip(differences)).flatten().map(|d| Column::new(&d, min_mean));
        let plain_t = plain.observed_t();
        let clipped_t = clipped.as_ref().map_or(plain_t, Column::observed_t);
        verdict.t = plain_t.min(clipped_t);
        verdict.flagged = verdict.t < self.t_crit;

        let (largest_t, error) = (LARGEST_T * ((n - 1) as f64).sqrt(), deviation / (n as f64).sqrt());
        let t = (mean / error).clamp(-largest_t, largest_t);
        let beyond = t_cdf(-t.abs(), n - 1);
        (verdict.p_value, verdict.improved_p_value) =
            if t < 0.0 { (beyond, 1.0 - beyond) } else { (1.0 - beyond, beyond) };
        let bound = |side: f64| ((mean + side * self.interval_t * error) / SCALE).clamp(f64::MIN, f64::MAX);
        verdict.interval = Some(Interval { low: bound(-1.0), high: bound(1.0) });
        let (old_std, new_std) = (verdict.baseline_std, verdict.current_std);
        result.spread_grew = new_std > NOTABLE_SPREAD_GROWTH * old_std
            && variance_growth_t(old_std, new_std, deviation / SCALE, n) > self.spread_t_crit;
        result.flagged_better = -plain_t.max(clipped_t) < self.t_crit;
        result.is_negligible = plain_t == 0.0;
        result.columns = Some(SlotColumns { plain, clipped });
    }
}

fn is_whole(value: f64) -> bool {
    value.abs() <= LARGEST_WHOLE && value.fract() == 0.0
}

impl Collapse {
    fn of(old: &[f64], differences: &[f64], has_dropped: impl Fn(usize) -> bool) -> Self {
        let n = old.len();
        let (worst, best) = old.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let range = best - worst;
        let fallen: Vec<usize> =
            (0..n).filter(|&i| old[i] + differences[i] < worst - range && has_dropped(i)).collect();
        if fallen.is_empty() {
            return Self { fallen, is_decisive: false };
        }
        let moved = differences.iter().filter(|d| d.abs() > MOVED * range).count();
        // A value shared by over half the seeds has to be the middle one.
        let middle = sorted(old.iter().copied())[n / 2];
        let varied = 2 * old.iter().filter(|&&x| x == middle).count() <= n;
        Self { is_decisive: varied && 2 * moved < n && 2 * fallen.len() > moved, fallen }
    }
}

/// Limits the differences to a few times their median size, if any is larger.
fn clip(differences: &[f64]) -> Option<Vec<f64>> {
    let sizes = sorted(differences.iter().filter(|&&d| d != 0.0).map(|d| d.abs()));
    let limit = CLIP_AT_MEDIANS * quantile(&sizes, 0.5);
    (sizes[sizes.len() - 1] > limit).then(|| differences.iter().map(|d| d.clamp(-limit, limit)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::slot;

    fn run_with(settings: &ScoredSettings, metric: &str, start: f64, change: impl Fn(usize) -> f64) -> SlotResult {
        let old: Vec<f64> = (0..10).map(|seed| start + f64::from(seed)).collect();
        let new: Vec<f64> = old.iter().enumerate().map(|(seed, x)| x + change(seed)).collect();
        let test = SlotTest {
            t_crit: -1.8,
            spread_t_crit: 2.0,
            interval_t: 2.0,
            settings,
            combined: true,
            is_repeatable: true,
        };
        test.run(&slot(0, metric), &old, &new)
    }

    fn run(metric: &str, change: impl Fn(usize) -> f64) -> SlotResult {
        run_with(&ScoredSettings::default(), metric, 100.0, change)
    }

    #[test]
    fn a_rise_is_worse_only_for_a_min_metric() {
        let (score, loss) = (run("score", |_| 1.0), run("min:loss", |_| 1.0));
        assert!(score.flagged_better && !score.verdict.flagged && loss.verdict.flagged && !loss.flagged_better);
    }

    #[test]
    fn rounding_and_effects_under_the_minimum_do_not_count() {
        assert!(run("score", |_| -1e-8).columns.is_none());
        let tolerant = ScoredSettings { min_effect: Some(0.01), ..ScoredSettings::default() };
        assert_eq!(
            [-1.0, -1.1].map(|drop| run_with(&tolerant, "score", 100.0, |_| drop).verdict.flagged),
            [false, true]
        );
    }

    #[test]
    fn whole_numbers_are_compared_exactly() {
        let flagged = |start| run_with(&ScoredSettings::default(), "score", start, |_| -1.0).verdict.flagged;
        assert_eq!([1e12, 1e12 + 0.5].map(flagged), [true, false]);
    }

    #[test]
    fn clipping_keeps_one_ruined_seed_from_hiding_the_rest() {
        let result = run("score", |seed| if seed == 0 { -1e6 } else { -1.0 });
        assert!(result.verdict.flagged && result.verdict.p_value > 0.1);
    }

    #[test]
    fn a_diverged_seed_is_named_and_the_rest_are_judged() {
        let result = run("score", |seed| if seed == 3 { f64::NAN } else { -1.0 });
        assert_eq!((result.diverged, result.verdict.interval), (vec![3], Some(Interval { low: -1.0, high: -1.0 })));
    }

    #[test]
    fn a_collapse_decides_only_where_few_seeds_moved() {
        let among = |others: f64| run("score", move |seed| if seed < 2 { -50.0 } else { others });
        assert_eq!((among(0.0).fallen, among(0.0).verdict.collapsed), (vec![0, 1], true));
        assert_eq!((among(0.5).fallen, among(0.5).verdict.collapsed), (vec![0, 1], false));
    }
}
