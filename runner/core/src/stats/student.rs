//! Tests and intervals that rest on Student's distribution.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{mean_std, sorted, trimmed};

/// The usual choice: it loses little under normal noise, and ignores one disturbed value in five.
const TRIM_PERCENT: f64 = 20.0;

fn distribution(degrees: usize) -> StudentsT {
    StudentsT::new(0.0, 1.0, degrees.max(1) as f64).expect("the degrees are positive")
}

pub fn t_cdf(t: f64, degrees: usize) -> f64 {
    distribution(degrees).cdf(t)
}

pub fn t_quantile(probability: f64, degrees: usize) -> f64 {
    distribution(degrees).inverse_cdf(probability)
}

/// The trimmed mean and the half width of its interval, with `tail` left out on each side
/// (Tukey and McLaughlin). A few disturbed values move neither.
pub fn trimmed_interval(values: &[f64], tail: f64) -> (f64, f64) {
    let ordered = sorted(values.iter().copied());
    let kept = trimmed(&ordered, TRIM_PERCENT);
    let winsorised: Vec<f64> = ordered.iter().map(|x| x.clamp(kept[0], kept[kept.len() - 1])).collect();
    let error = mean_std(&winsorised).1 * (values.len() as f64).sqrt() / kept.len() as f64;
    (mean_std(kept).0, -t_quantile(tail, kept.len() - 1) * error)
}

/// The t with `n - 2` degrees for paired samples differing in variance (Pitman and Morgan), from
/// the deviations of the old values, the new ones and their differences. Positive when it grew.
pub fn variance_growth_t(old: f64, new: f64, difference: f64, n: usize) -> f64 {
    let (old, difference) = ((old / new).powi(2), (difference / new).powi(2));
    let correlation = (1.0 - old) / (difference * (2.0 * (1.0 + old) - difference)).sqrt();
    // The floor keeps a pure rescaling, whose correlation is 1, finite.
    correlation * ((n as f64 - 2.0) / (1.0 - correlation * correlation).max(1e-12)).sqrt()
}
