//! One slot of a benchmark: its paired t-test and its collapsed seeds.

use crate::model::{Slot, SlotVerdict};
use crate::stats::permutation::{Column, SlotColumns};
use crate::stats::{max_abs, mean_std, quantile, sorted, t_cdf, variance_growth_t};

/// A change this small, relative to the values, is rounding.
const ROUNDING: f64 = 1e-9;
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
pub struct SlotTest {
    pub t_crit: f64,
    /// The t above which a grown spread is significant.
    pub spread_t_crit: f64,
    pub min_effect: Option<f64>,
    pub combined: bool,
    pub is_repeatable: bool,
}

pub struct SlotResult {
    pub verdict: SlotVerdict,
    /// Current goodness minus the baseline's, per seed, times `SCALE`.
    pub differences: Vec<f64>,
    /// `None` where nothing changed.
    pub columns: Option<SlotColumns>,
    pub flagged_better: bool,
    /// Seeds, by position, that fell far below the baseline's worst.
    pub fallen: Vec<usize>,
    pub spread_grew: bool,
}

struct Collapse {
    fallen: Vec<usize>,
    /// It alone fails the benchmark.
    is_decisive: bool,
}

impl SlotTest {
    pub fn run(&self, slot: &Slot, sign: f64, baseline: &[f64], current: &[f64]) -> SlotResult {
        let to_goodness = SCALE * sign;
        let old: Vec<f64> = baseline.iter().map(|x| x * to_goodness).collect();
        let difference = |(old, new): (&f64, &f64)| {
            let new = new * to_goodness;
            if (new - old).abs() <= ROUNDING * old.abs().max(new.abs()) { 0.0 } else { new - old }
        };
        let differences: Vec<f64> = old.iter().zip(current).map(difference).collect();

        let n = baseline.len();
        let (baseline_mean, baseline_std) = mean_std(baseline);
        let (current_mean, current_std) = mean_std(current);
        let (mean, deviation) = mean_std(&differences);
        let centre = (baseline_mean.abs() > ROUNDING * max_abs(baseline)).then(|| SCALE * baseline_mean.abs());
        let mut result = SlotResult {
            verdict: SlotVerdict {
                slot: slot.clone(),
                sign,
                baseline_mean,
                baseline_std,
                current_mean,
                current_std,
                effect_size: centre.map(|centre| (mean / centre).clamp(f64::MIN, f64::MAX)),
                p_value: 1.0,
                t: 0.0,
                flagged: false,
                collapsed: false,
            },
            differences,
            columns: None,
            flagged_better: false,
            fallen: Vec::new(),
            spread_grew: false,
        };
        let differences = &result.differences;
        if differences.iter().all(|&d| d == 0.0) {
            return result;
        }

        let min_mean = self.min_effect.zip(centre).map(|(effect, centre)| effect * centre);
        let plain = Column::new(differences, min_mean);
        let clipped = self.combined.then(|| clip(differences)).flatten().map(|d| Column::new(&d, min_mean));
        let plain_t = plain.observed_t();
        let clipped_t = clipped.as_ref().map_or(plain_t, Column::observed_t);
        result.columns = Some(SlotColumns { plain, clipped });
        result.verdict.t = plain_t.min(clipped_t);
        result.verdict.flagged = result.verdict.t < self.t_crit;
        result.flagged_better = -plain_t.max(clipped_t) < self.t_crit;

        let largest_t = LARGEST_T * ((n - 1) as f64).sqrt();
        let t = (mean / deviation * (n as f64).sqrt()).clamp(-largest_t, largest_t);
        result.verdict.p_value = t_cdf(t, n - 1);
        result.spread_grew = current_std > NOTABLE_SPREAD_GROWTH * baseline_std
            && variance_growth_t(baseline_std, current_std, deviation / SCALE, n) > self.spread_t_crit;
        if self.combined && self.is_repeatable {
            let Collapse { fallen, is_decisive } = self.collapse(&old, differences);
            (result.fallen, result.verdict.collapsed) = (fallen, is_decisive);
        }
        result
    }

    fn collapse(&self, old: &[f64], differences: &[f64]) -> Collapse {
        let n = old.len();
        let (worst, best) = old.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let range = best - worst;
        let fell = |&i: &usize| {
            old[i] + differences[i] < worst - range
                && self.min_effect.is_none_or(|effect| -differences[i] > effect * old[i].abs())
        };
        let fallen: Vec<usize> = (0..n).filter(fell).collect();
        if fallen.is_empty() {
            return Collapse { fallen, is_decisive: false };
        }
        let moved = differences.iter().filter(|d| d.abs() > MOVED * range).count();
        // A value shared by over half the seeds has to be the middle one.
        let middle = sorted(old.iter().copied())[n / 2];
        let varied = 2 * old.iter().filter(|&&x| x == middle).count() <= n;
        Collapse { is_decisive: varied && 2 * moved < n && 2 * fallen.len() > moved, fallen }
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

    const TEST: SlotTest =
        SlotTest { t_crit: -1.8, spread_t_crit: 2.0, min_effect: None, combined: true, is_repeatable: true };

    fn run(test: &SlotTest, metric: &str, change: impl Fn(usize) -> f64) -> SlotResult {
        let old: Vec<f64> = (0..10).map(|seed| 100.0 + f64::from(seed)).collect();
        let new: Vec<f64> = old.iter().enumerate().map(|(seed, x)| x + change(seed)).collect();
        test.run(&slot(0, metric), crate::settings::MetricRules::default().sign(metric), &old, &new)
    }

    #[test]
    fn a_rise_is_worse_only_for_a_min_metric() {
        let (score, loss) = (run(&TEST, "score", |_| 1.0), run(&TEST, "min:loss", |_| 1.0));
        assert!(score.flagged_better && !score.verdict.flagged && loss.verdict.flagged && !loss.flagged_better);
    }

    #[test]
    fn rounding_and_effects_under_the_minimum_do_not_count() {
        assert!(run(&TEST, "score", |_| -1e-8).columns.is_none());
        let tolerant = SlotTest { min_effect: Some(0.01), ..TEST };
        assert_eq!([-1.0, -1.1].map(|drop| run(&tolerant, "score", |_| drop).verdict.flagged), [false, true]);
    }

    #[test]
    fn clipping_keeps_one_diverged_seed_from_hiding_the_rest() {
        let change = |seed| if seed == 0 { -1e6 } else { -1.0 };
        assert!(run(&TEST, "score", change).verdict.flagged);
        assert!(!run(&SlotTest { combined: false, ..TEST }, "score", change).verdict.flagged);
    }

    #[test]
    fn a_collapse_decides_only_where_few_seeds_moved() {
        let among = |others: f64| run(&TEST, "score", move |seed| if seed < 2 { -50.0 } else { others });
        assert_eq!((among(0.0).fallen, among(0.0).verdict.collapsed), (vec![0, 1], true));
        assert_eq!((among(0.5).fallen, among(0.5).verdict.collapsed), (vec![0, 1], false));
    }
}
