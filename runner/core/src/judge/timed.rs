//! Time, fuel and memory against goldens, or against another build.

use crate::model::{Check, Cost, Failure, Fault, Measure, Ratio, Status, TimeStats, Warning};
use crate::settings::{Bound, Condition, TimedSettings};
use crate::stats::trimmed_interval;

/// WebAssembly's memory grows by whole pages, so one more page may be a single byte.
const PAGE_BYTES: f64 = 65536.0;
/// A call, a loop step and an optimisation barrier burn about this much.
const SUSPICIOUS_FUEL: u64 = 40;
/// Two builds of the same code can differ by this much, from where their code and data happen to lie.
const DEFAULT_MIN_SLOWDOWN: f64 = 0.02;
/// On a quiet core the reference loop varies by a few percent, and on a shared one by tens.
const DISTURBED: f64 = 1.1;
/// Stands in for a region too short for the clock, which measures 0.
const LEAST_MILLISECONDS: f64 = 1e-9;
/// Two builds are timed in up to this many rounds, which share alpha.
pub const COMPARE_ROUNDS: usize = 4;

pub struct TimedVerdict {
    pub status: Status,
    pub checks: Vec<Check>,
    pub warnings: Vec<Warning>,
}

impl TimedVerdict {
    /// Whether a measure of time, which noise can move, is what keeps it from passing.
    pub fn rests_on_time(&self) -> bool {
        self.status != Status::Pass
            && self.checks.iter().any(|check| check.status == self.status && check.measure.is_time())
    }
}

pub fn centre(settings: &TimedSettings) -> Measure {
    if settings.robust { Measure::TrimmedMean } else { Measure::Mean }
}

/// Whether the reference loop took so much longer than on a `quiet` core that a time is suspect.
pub fn is_disturbed(reference_loop: f64, quiet: f64) -> bool {
    reference_loop > DISTURBED * quiet
}

fn rule(settings: &TimedSettings) -> Condition {
    let within = |measure, percent, absolute| Condition::Holds(measure, Bound::Within { percent, absolute });
    match &settings.expect {
        Some(expectation) => expectation.rule.clone(),
        None => Condition::All(vec![
            within(centre(settings), settings.tolerance_percent, settings.absolute_tolerance_ms.unwrap_or(0.0)),
            within(Measure::Fuel, settings.fuel_tolerance_percent, 0.0),
            within(Measure::Memory, settings.memory_tolerance_percent, PAGE_BYTES),
        ]),
    }
}

fn check(bound: Bound, golden: f64, current: f64) -> Status {
    let change = current - golden;
    let share = |percent: f64| golden * percent / 100.0;
    match bound {
        Bound::Within { percent, absolute } if change.abs() <= share(percent).max(absolute) => Status::Pass,
        Bound::Within { .. } if change < 0.0 => Status::Improved,
        Bound::Improves { percent } if change < 0.0 && -change >= share(percent) => Status::Pass,
        Bound::Regresses { percent } if change > 0.0 && change >= share(percent) => Status::Pass,
        _ => Status::Fail,
    }
}

/// `None` where there is no golden to judge by, which counts neither for nor against.
fn evaluate(condition: &Condition, golden: &Cost, current: &Cost, checks: &mut Vec<Check>) -> Option<Status> {
    let mut each = |parts: &[Condition]| -> Vec<Status> {
        parts.iter().filter_map(|part| evaluate(part, golden, current, checks)).collect()
    };
    match condition {
        Condition::All(parts) => each(parts).into_iter().min(),
        Condition::Any(parts) => each(parts).into_iter().min_by_key(|&status| (status == Status::Fail, status)),
        &Condition::Holds(measure, bound) => {
            let (golden, current) = (measure.of(golden)?, measure.of(current)?);
            let status = check(bound, golden, current);
            checks.push(Check { measure, bound, golden, current, status });
            Some(status)
        }
    }
}

pub fn judge(golden: &Cost, current: &Cost, settings: &TimedSettings) -> Result<TimedVerdict, Failure> {
    let mut checks = Vec::new();
    let status = evaluate(&rule(settings), golden, current, &mut checks).unwrap_or(Status::Skip);
    let mut verdict = TimedVerdict { status, checks, warnings: warnings(golden, current, settings) };
    if let Some((old, new)) = golden.counts.as_ref().zip(current.counts.as_ref()) {
        if old.fuel_model != new.fuel_model {
            let (old, new) = (&old.fuel_model, &new.fuel_model);
            let cause = format!(
                "the golden counts fuel by the cost model {old}, and this pybench by {new}: run `pybench update`"
            );
            return Err(Failure::new(Fault::FuelModelChanged, cause));
        }
        if status == Status::Fail && old.compiler != new.compiler {
            let [old, new] =
                [old, new].map(|counts| counts.compiler.clone().unwrap_or("an unknown compiler".to_owned()));
            verdict.warnings.push(Warning::CompilerChanged { old, new });
        }
    }
    if let Some((quiet, now)) = golden.reference_loop().zip(current.reference_loop())
        && status == Status::Fail
        && verdict.rests_on_time()
        && is_disturbed(now, quiet)
    {
        verdict.warnings.push(Warning::MachineSlow { percent: 100.0 * (now / quiet - 1.0) });
    }
    Ok(verdict)
}

fn warnings(golden: &Cost, current: &Cost, settings: &TimedSettings) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(counts) = current.counts.as_ref().filter(|counts| counts.fuel < SUSPICIOUS_FUEL) {
        warnings.push(Warning::LittleFuel(counts.fuel));
    }
    let Some(time) = &current.time else { return warnings };
    let spread = |time: &TimeStats| if settings.robust { time.mad } else { time.stddev };
    let centre = centre(settings).of(current).expect("time was measured");
    if let Some(old) = golden.time.as_ref().map(spread) {
        let new = spread(time);
        // A spread well inside the tolerance cannot decide anything.
        let matters = old.max(new) > centre * settings.tolerance_percent / 100.0;
        if matters && (new - old).abs() > old * settings.variance_tolerance_percent / 100.0 {
            warnings.push(Warning::TimeSpreadMoved { old_ms: old, new_ms: new });
        }
    }
    if spread(time) > centre / 2.0 {
        warnings.push(Warning::NoisyTimes);
    }
    if settings.robust && !time.outliers.is_empty() {
        warnings.push(Warning::TimeOutliers(time.outliers.len()));
    }
    warnings
}

/// The ratio of paired samples of two builds, and its verdict once the interval is clear of the limit.
pub fn time_ratio(old: &[f64], new: &[f64], settings: &TimedSettings) -> (Ratio, Option<Status>) {
    let log = |milliseconds: f64| milliseconds.max(LEAST_MILLISECONDS).ln();
    let logs: Vec<f64> = old.iter().zip(new).map(|(&old, &new)| log(new) - log(old)).collect();
    let (centre, reach) = trimmed_interval(&logs, settings.alpha / COMPARE_ROUNDS as f64);
    let ratio = Ratio { estimate: centre.exp(), low: (centre - reach).exp(), high: (centre + reach).exp() };
    let limit = 1.0 + settings.min_effect.unwrap_or(DEFAULT_MIN_SLOWDOWN);
    let status = match ratio {
        Ratio { low, .. } if low > limit => Some(Status::Fail),
        Ratio { high, .. } if high < limit.recip() => Some(Status::Improved),
        Ratio { high, .. } if high <= limit => Some(Status::Pass),
        _ => None,
    };
    (ratio, status)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cost, timed_settings, usual_cost};

    fn status(golden: &Cost, current: &Cost, pairs: &[(&str, &str)]) -> Status {
        judge(golden, current, &timed_settings(pairs)).unwrap().status
    }

    #[test]
    fn time_passes_within_a_percentage_or_an_absolute_amount() {
        for (golden, current, expected) in [
            (1.0, 1.14, Status::Pass),
            (1.0, 1.16, Status::Fail),
            (1.0, 0.84, Status::Improved),
            (0.001, 0.01, Status::Pass),
            (0.0, 0.0, Status::Pass),
            (0.0, 0.02, Status::Fail),
        ] {
            assert_eq!(status(&usual_cost(golden), &usual_cost(current), &[]), expected, "{golden} to {current}");
        }
        assert_eq!(status(&usual_cost(0.001), &usual_cost(0.01), &[("absolute_tolerance_ms", "off")]), Status::Fail);
    }

    #[test]
    fn any_worse_measure_fails_whatever_improved() {
        let against = |time, fuel, memory| status(&usual_cost(1.0), &cost(&[time], fuel, memory), &[]);
        assert_eq!(against(1.0, 1010, 1 << 24), Status::Pass);
        assert_eq!(against(0.5, 1011, 1 << 24), Status::Fail);
        assert_eq!(against(1.0, 989, 1 << 24), Status::Improved);
        assert_eq!(against(1.0, 500, 18 << 20), Status::Fail);
        assert_eq!(against(2.0, 1000, 1 << 24), Status::Fail);
        assert_eq!(status(&cost(&[1.0], 0, 1 << 16), &cost(&[1.0], 0, 2 << 16), &[]), Status::Pass);
    }

    #[test]
    fn robust_ignores_a_disturbed_sample_and_warns_of_it() {
        let disturbed = cost(&[0.98, 0.99, 1.0, 1.0, 1.0, 1.01, 1.01, 1.02, 0.99, 30.0], 1000, 1 << 24);
        let plain = judge(&usual_cost(1.0), &disturbed, &timed_settings(&[])).unwrap();
        assert!(plain.status == Status::Fail && plain.rests_on_time());
        assert!(matches!(plain.warnings[..], [Warning::TimeSpreadMoved { .. }, Warning::NoisyTimes]));
        let robust = judge(&usual_cost(1.0), &disturbed, &timed_settings(&[("robust", "true")])).unwrap();
        assert_eq!((robust.status, robust.warnings), (Status::Pass, vec![Warning::TimeOutliers(1)]));
    }

    #[test]
    fn expectations_replace_the_default_rule() {
        let current = cost(&[2.0; 10], 800, 1 << 24);
        for (expectation, expected) in [
            ("fuel improves 20%", Status::Pass),
            ("fuel improves by 21%", Status::Fail),
            ("fuel within 1%", Status::Improved),
            ("median regresses 50% and memory within 0B", Status::Pass),
            ("p99 within 10% or 1000us", Status::Pass),
            ("p99 within 10% or 999us", Status::Fail),
            ("mean within 10% or fuel improves 10%", Status::Pass),
            ("fuel improves 10% or mean within 1% and max within 1%", Status::Pass),
            ("(fuel improves 10% or mean within 1%) and max within 1%", Status::Fail),
        ] {
            assert_eq!(status(&usual_cost(1.0), &current, &[("expect", expectation)]), expected, "{expectation}");
        }
        let no_time = Cost { time: None, ..usual_cost(1.0) };
        assert_eq!(status(&no_time, &current, &[("expect", "mean within 1% or fuel improves 50%")]), Status::Fail);
        assert_eq!(status(&no_time, &current, &[("expect", "mean within 1%")]), Status::Skip);
    }

    #[test]
    fn another_compiler_is_mentioned_on_failure() {
        let mut current = cost(&[1.0], 2000, 1 << 24);
        current.counts.as_mut().unwrap().compiler = Some("rustc 2".to_owned());
        let warnings = judge(&usual_cost(1.0), &current, &timed_settings(&[])).unwrap().warnings;
        assert_eq!(warnings, [Warning::CompilerChanged { old: "rustc 1".to_owned(), new: "rustc 2".to_owned() }]);
    }

    #[test]
    fn paired_ratios_cancel_drift_and_survive_a_disturbance() {
        let old: Vec<f64> = (0..20).map(|batch| 1.0 + f64::from(batch) / 10.0).collect();
        let against = |factor: f64, noise: f64| {
            let mut new: Vec<f64> = old
                .iter()
                .enumerate()
                .map(|(batch, time)| time * factor * (1.0 + noise * (batch as f64).sin()))
                .collect();
            new[3] *= 5.0;
            time_ratio(&old, &new, &timed_settings(&[]))
        };
        let (ratio, status) = against(1.05, 0.01);
        assert!(ratio.low < 1.05 && 1.05 < ratio.high && status == Some(Status::Fail));
        assert_eq!(against(1.01, 0.001).1, Some(Status::Pass));
        assert_eq!(against(0.9, 0.01).1, Some(Status::Improved));
        assert_eq!(against(1.03, 0.2).1, None);
    }
}
