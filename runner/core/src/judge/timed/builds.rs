//! Two builds that were timed in turns. Where code and data lie differs from one process to the next and shifts all
//! its times alike, so a process gives one value, however many samples it takes.

use super::rule::Case;
use super::{TimedVerdict, excuse_fuel, other_compiler, time_warnings};
use crate::model::{Cost, Failure, Fault, Ratio, Status, Timing, Warning};
use crate::settings::TimedSettings;
use crate::stats::{quantile, sorted, trimmed_interval};

/// Two builds of the same code can differ by this much, from where their code happens to lie.
const DEFAULT_MIN_SLOWDOWN: f64 = 0.02;
/// Stands in for a region too short for the clock, which measures 0.
const LEAST_MILLISECONDS: f64 = 1e-9;
/// The times are looked at after this many processes. The looks share alpha.
pub const LOOKS: [usize; 4] = [6, 12, 24, 48];

pub fn pairs_a_process(settings: &TimedSettings) -> usize {
    settings.samples.div_ceil(2)
}

/// What the times say.
pub struct TimeFinding {
    pub ratio: Ratio,
    /// `None` while they decide nothing.
    pub status: Option<Status>,
    /// By a test that is corrected for nothing, they have moved. That is worth testing on new processes.
    pub is_suspect: bool,
}

pub fn time_finding(old: &Timing, new: &Timing, settings: &TimedSettings, share: f64) -> TimeFinding {
    let log = |milliseconds: f64| milliseconds.max(LEAST_MILLISECONDS).ln();
    let pairs: Vec<f64> = old.samples.iter().zip(&new.samples).map(|(&old, &new)| log(new) - log(old)).collect();
    let processes: Vec<f64> =
        pairs.chunks(pairs_a_process(settings)).map(|own| quantile(&sorted(own.iter().copied()), 0.5)).collect();
    let interval = |tail: f64| {
        let (centre, reach) = trimmed_interval(&processes, tail);
        Ratio { estimate: centre.exp(), low: (centre - reach).exp(), high: (centre + reach).exp() }
    };
    let (plain, ratio) = (interval(settings.alpha), interval(settings.alpha * share / LOOKS.len() as f64));
    if expects_times(settings) {
        let findings = Case { old: &old.cost, new: &new.cost, settings }.findings();
        let moved =
            findings.checks.iter().any(|check| check.measure.is_time() && Some(check.status) == findings.status);
        return TimeFinding {
            ratio,
            status: Some(Status::Pass),
            is_suspect: moved && findings.status != Some(Status::Pass),
        };
    }
    let effect = settings.min_effect.unwrap_or(DEFAULT_MIN_SLOWDOWN);
    let movement = |ratio: Ratio| match ratio {
        Ratio { low, .. } if low > 1.0 + effect => Some(Status::Fail),
        Ratio { high, .. } if high < (1.0 + effect).recip() => Some(Status::Improved),
        _ => None,
    };
    let is_suspect = movement(plain).is_some();
    // More processes would hardly turn an estimate near 1 into a failure.
    let is_hopeless = plain.estimate <= 1.0 + effect / 2.0 && plain.high <= 1.0 + 2.0 * effect;
    let passes = !is_suspect && (plain.high <= 1.0 + effect || is_hopeless);
    TimeFinding { ratio, status: movement(ratio).or(passes.then_some(Status::Pass)), is_suspect }
}

/// Its terms then take the place of the test of the ratio.
fn expects_times(settings: &TimedSettings) -> bool {
    settings.expect.iter().flat_map(|expected| expected.rule.measures()).any(|measure| measure.is_time())
}

/// `share` is the part of alpha that falls to this benchmark.
pub fn judge(old: &Timing, new: &Timing, settings: &TimedSettings, share: f64) -> (TimedVerdict, Ratio) {
    let TimeFinding { ratio, status: time_status, .. } = time_finding(old, new, settings, share);
    let judged = |timing: &Timing| Cost {
        time: timing.cost.time.clone().filter(|_| expects_times(settings)),
        counts: timing.cost.counts.clone(),
    };
    let mut verdict = TimedVerdict::of(Case { old: &judged(old), new: &judged(new), settings });
    if time_status == Some(Status::Improved) {
        excuse_fuel(&mut verdict, settings);
    }
    verdict.status = verdict.status.min(time_status.unwrap_or(Status::Pass));
    let case = Case { old: &old.cost, new: &new.cost, settings };
    match (time_status, old.cost.counts.as_ref().zip(new.cost.counts.as_ref())) {
        (Some(Status::Fail), _) => verdict.warnings.extend(time_warnings(case)),
        (Some(_), _) => {}
        // What is no slower needs no more said.
        (None, _) if ratio.high <= 1.0 => {}
        (None, Some(_)) => verdict.warnings.extend((verdict.status != Status::Fail).then_some(Warning::TimeUndecided)),
        (None, None) => {
            let Ratio { low, high, .. } = ratio;
            let cause = format!(
                "its time changed by a factor from {low:.3} to {high:.3}, which decides nothing, and it has no fuel to \
                 go by: raise `min_effect` or `samples`"
            );
            verdict.unjudged = Some(Failure::new(Fault::TimeUndecided, cause));
        }
    }
    if old.cost.counts.iter().zip(&new.cost.counts).any(|(old, new)| !old.are_like(new)) {
        verdict.warnings.push(Warning::HeapUnseen);
    }
    if let Some((old, new)) = other_compiler(case).filter(|_| verdict.status == Status::Fail) {
        verdict.warnings.push(Warning::CompilerChanged { old, new });
    }
    (verdict, ratio)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{cost, timed_settings};

    /// Each process takes five samples, at its own factor.
    fn timing(factors: &[f64], fuel: u64) -> Timing {
        let samples: Vec<f64> = factors.iter().flat_map(|&factor| [factor; 5]).collect();
        Timing { cost: cost(&samples, fuel, 1 << 24), samples }
    }

    fn status(factors: &[f64], share: f64) -> Option<Status> {
        time_finding(&timing(&vec![1.0; factors.len()], 1), &timing(factors, 1), &timed_settings(&[]), share).status
    }

    #[test]
    fn many_samples_of_a_few_processes_prove_little() {
        assert_eq!(status(&[1.1, 1.1, 1.1, 1.1, 0.95, 0.95], 1.0), None);
        assert_eq!(status(&[1.05, 1.051, 1.049, 1.05, 1.052, 5.0], 1.0), Some(Status::Fail));
        assert_eq!(status(&[1.01, 1.011, 1.009, 1.01, 1.012, 1.0], 1.0), Some(Status::Pass));
        assert_eq!(status(&[0.9, 0.901, 0.899, 0.9, 0.902, 0.9], 1.0), Some(Status::Improved));
    }

    #[test]
    fn a_suite_shares_alpha() {
        let factors = [1.05, 1.06, 1.055, 1.045, 1.065, 1.05];
        assert_eq!([1.0, 0.01].map(|share| status(&factors, share)), [Some(Status::Fail), None]);
    }

    #[test]
    fn a_better_time_excuses_fuel_and_an_undecided_one_needs_fuel() {
        let (old, settings) = (timing(&[1.0; 6], 100_000), timed_settings(&[]));
        let against = |new: &Timing| judge(&old, new, &settings, 1.0).0;
        assert_eq!(against(&timing(&[0.7; 6], 120_000)).status, Status::Improved);
        assert_eq!(against(&timing(&[0.99; 6], 120_000)).status, Status::Fail);
        let mut noisy = timing(&[0.5, 2.0].repeat(3), 100_000);
        assert_eq!((against(&noisy).status, against(&noisy).warnings), (Status::Pass, vec![Warning::TimeUndecided]));
        noisy.cost.counts = None;
        assert_eq!(against(&noisy).unjudged.unwrap().fault, Fault::TimeUndecided);
    }

    #[test]
    fn the_terms_of_an_expectation_about_time_are_judged() {
        let status = |expect, factor| {
            let settings = timed_settings(&[("expect", expect)]);
            judge(&timing(&[1.0; 6], 1000), &timing(&[factor; 6], 1000), &settings, 1.0).0.status
        };
        assert_eq!(status("median improves 20%", 1.0), Status::Fail);
        assert_eq!(status("median within 50%", 1.3), Status::Pass);
        assert_eq!(status("fuel within 50%", 1.3), Status::Fail);
    }
}
