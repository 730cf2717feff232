//! Time, fuel and memory against goldens, or against another build.

pub mod builds;
pub mod goldens;
mod machine;
mod rule;

pub use self::machine::Speed;
use self::rule::Case;
pub use self::rule::centre;
use crate::model::{Check, Cost, Failure, Fault, Measure, Status, TimeStats, Warning};
use crate::settings::TimedSettings;

/// A call, a loop step and an optimisation barrier burn about this much.
const SUSPICIOUS_FUEL: u64 = 150;
/// An empty function's share of the loop, and the storing of a constant. Any real operation takes it past this.
const IDLE_FUEL: u64 = 20;

pub struct TimedVerdict {
    /// By what could be judged.
    pub status: Status,
    pub checks: Vec<Check>,
    pub warnings: Vec<Warning>,
    /// Why something that is gated could not be.
    pub unjudged: Option<Failure>,
}

impl TimedVerdict {
    fn of(case: Case) -> Self {
        let findings = case.findings();
        let fuel = case.new.counts.as_ref().map(|counts| counts.fuel);
        let mut warnings = Vec::from_iter(fuel.filter(|&fuel| fuel < SUSPICIOUS_FUEL).map(Warning::LittleFuel));
        warnings
            .extend((findings.has_fallen_back && findings.status.is_some()).then_some(Warning::ExpectationUnjudged));
        let cause = "it does no work: the compiler has removed that, or worked the result out. Pass its inputs and its \
                     result through `black_box` or PYBENCH_KEEP. If it is meant to be empty, `pybench update` accepts it";
        let unjudged = (is_idle(case.new) && !is_idle(case.old)).then(|| Failure::new(Fault::NothingMeasured, cause));
        Self { status: findings.status.unwrap_or(Status::Skip), checks: findings.checks, warnings, unjudged }
    }
}

/// What was written by hand has met no optimiser.
fn is_idle(cost: &Cost) -> bool {
    cost.counts.as_ref().is_some_and(|counts| counts.fuel <= IDLE_FUEL && counts.compiler.is_some())
}

/// Fuel only stands in for time. Returns whether there was any to excuse.
fn excuse_fuel(verdict: &mut TimedVerdict, settings: &TimedSettings) -> bool {
    let is_excess = |check: &&mut Check| check.measure == Measure::Fuel && check.status == Status::Fail;
    let Some(fuel) = verdict.checks.iter_mut().find(is_excess).filter(|_| settings.expect.is_none()) else {
        return false;
    };
    fuel.status = Status::Skip;
    verdict.status = verdict.checks.iter().map(|check| check.status).fold(Status::Improved, Status::min);
    true
}

/// The old one and the new one.
fn other_compiler(Case { old, new, .. }: Case) -> Option<(String, String)> {
    let (old, new) = (&old.counts.as_ref()?.compiler, &new.counts.as_ref()?.compiler);
    let name = |compiler: &Option<String>| compiler.clone().unwrap_or("an unknown compiler".to_owned());
    (old != new).then(|| (name(old), name(new)))
}

/// What may explain a time that failed.
fn time_warnings(Case { old, new, settings }: Case) -> Vec<Warning> {
    let (mut warnings, centre) = (Vec::new(), centre(settings).of(new));
    let (Some(old), Some(time), Some(centre)) = (&old.time, &new.time, centre) else { return warnings };
    let spread = |time: &TimeStats| if settings.robust { time.mad } else { time.stddev };
    let (old, new) = (spread(old), spread(time));
    // A spread well inside the tolerance cannot decide anything.
    let matters = old.max(new) > centre * settings.tolerance_percent / 100.0;
    if matters && (new - old).abs() > old * settings.variance_tolerance_percent / 100.0 {
        warnings.push(Warning::TimeSpreadMoved { old_ms: old, new_ms: new });
    }
    if new > centre / 2.0 {
        warnings.push(Warning::NoisyTimes);
    }
    if settings.robust && !time.outliers.is_empty() {
        warnings.push(Warning::TimeOutliers(time.outliers.len()));
    }
    warnings
}
