//! Means, quantiles and the like.

use crate::model::{PERCENTILES, TimeStats};
use crate::settings::TimedSettings;

pub fn max_abs(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |max, x| if x.abs() > max { x.abs() } else { max })
}

/// The mean and the sample deviation, right at any scale.
pub fn mean_std(values: &[f64]) -> (f64, f64) {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    // A power of two, so that dividing by it rounds nothing.
    let scale = f64::from_bits(max_abs(values).to_bits() & EXPONENT_BITS).max(f64::MIN_POSITIVE);
    let (n, shrink) = (values.len() as f64, scale.recip());
    if values.iter().all(|&x| x == values[0]) {
        return (values[0], 0.0);
    }
    let mean = values.iter().map(|x| x * shrink).sum::<f64>() / n;
    let squares: f64 = values.iter().map(|x| (x * shrink - mean).powi(2)).sum();
    (mean * scale, ((squares / (n - 1.0)).sqrt() * scale).min(f64::MAX))
}

/// Leaves NaN and infinities out, and is NaN if nothing else is there.
pub fn finite_mean_std(values: &[f64]) -> (f64, f64) {
    if values.iter().all(|x| x.is_finite()) {
        return mean_std(values);
    }
    let finite: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
    if finite.is_empty() { (f64::NAN, f64::NAN) } else { mean_std(&finite) }
}

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// Linear interpolation between order statistics, as NumPy does by default.
pub fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let rank = fraction * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}

/// What is left after dropping `percent` from each tail, rounded down as SciPy's `trim_mean` does.
pub fn trimmed(sorted: &[f64], percent: f64) -> &[f64] {
    let cut = (sorted.len() as f64 * percent / 100.0) as usize;
    &sorted[cut..sorted.len() - cut]
}

pub fn time_stats(samples: &[f64], settings: &TimedSettings, architecture: String, timestamp: String) -> TimeStats {
    let ordered = sorted(samples.iter().copied());
    let (mean, stddev) = mean_std(samples);
    let median = quantile(&ordered, 0.5);
    let mad = quantile(&sorted(samples.iter().map(|x| (x - median).abs())), 0.5);
    let is_outlier = |x: &f64| mad > 0.0 && (x - median).abs() > settings.outlier_threshold * mad;
    TimeStats {
        mean,
        stddev,
        median,
        min: ordered[0],
        max: ordered[ordered.len() - 1],
        percentiles: PERCENTILES.map(|rank| (rank, quantile(&ordered, f64::from(rank) / 100.0))).to_vec(),
        trimmed_mean: mean_std(trimmed(&ordered, settings.trim_percent)).0,
        mad,
        iqr: quantile(&ordered, 0.75) - quantile(&ordered, 0.25),
        outliers: ordered.iter().copied().filter(is_outlier).collect(),
        reference_loop: None,
        reference_walk: None,
        fuel: None,
        architecture,
        timestamp,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_and_deviation_neither_overflow_nor_vanish() {
        for scale in [1.0, 2f64.powi(1021), 2f64.powi(-1000)] {
            assert_eq!(mean_std(&[scale, 2.0 * scale, 3.0 * scale]), (2.0 * scale, scale));
        }
        assert_eq!(mean_std(&[0.1; 7]), (0.1, 0.0));
    }

    #[test]
    fn quantiles_interpolate_and_trimming_rounds_down() {
        let values = [1.0, 2.0, 4.0, 8.0, 16.0];
        assert_eq!([0.0, 0.625, 1.0].map(|fraction| quantile(&values, fraction)), [1.0, 6.0, 16.0]);
        assert_eq!((trimmed(&values, 19.0), trimmed(&values, 20.0)), (&values[..], &values[1..4]));
    }
}
