//! Turns what the two sides hold into an outcome for each planned benchmark, for every command that judges.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Rounds, timed};
use crate::model::{
    Cost, Detail, Failure, Fault, Kind, Outcome, Record, Results, Scores, Status, Timed, Timing, Warning,
};
use crate::plan::{Held, Hold, Plan, ScoredTrial, TimedTrial};
use crate::policy::Mode;

/// What one side has to show, stored or just measured.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub records: &'a BTreeMap<String, Record>,
    /// For the kind of machine that the new side was timed on.
    pub goldens: &'a BTreeMap<String, Result<Cost, Failure>>,
    pub results: &'a Results,
}

impl Evidence<'_> {
    pub(super) fn is_repeatable(&self, trial: &ScoredTrial) -> bool {
        self.records.get(&trial.id.name).is_none_or(|record| record.is_repeatable)
            && self.results.scored.get(&trial.id.name).is_none_or(|results| !results.is_unrepeatable)
    }

    /// `None` if this side does not have the benchmark.
    pub(super) fn scores(&self, trial: &ScoredTrial, seeds: &[u32]) -> Option<Result<Arc<Scores>, Failure>> {
        Some(match self.records.get(&trial.id.name) {
            Some(record) => record.scores_of(seeds).ok_or_else(not_run),
            None => self.results.scored.get(&trial.id.name)?.scores(seeds, trial.settings.carry_forward).map(Arc::new),
        })
    }
}

pub(super) fn not_run() -> Failure {
    Failure::new(Fault::NotRun, "it was not run")
}

/// In no particular order.
pub fn outcomes(plan: &Plan, old: Evidence, new: Evidence, mode: Mode, finished: Rounds) -> Vec<Outcome> {
    let mut outcomes = finished.into_outcomes();
    for trial in &plan.timed {
        let outcome = timed(trial, old, new, mode);
        outcomes.push(outcome.unwrap_or_else(|failure| Outcome::failed(&trial.id, Kind::Timed, failure)));
    }
    for Held { id, kind, hold } in &plan.held {
        outcomes.push(match hold {
            Hold::Skipped => Outcome::new(id, *kind, Status::Skip),
            Hold::Refused(failure) => Outcome::failed(id, *kind, failure.clone()),
        });
    }
    outcomes
}

/// A baseline that cannot be compared with is an error, or one more reason to replace it.
pub(super) fn report_mismatch(outcome: &mut Outcome, failure: Failure, mode: Mode) {
    if outcome.kind.is_some_and(|kind| mode.overwrites(kind)) {
        outcome.warnings.push(Warning::Replaced(failure));
    } else {
        outcome.fail(failure);
    }
}

fn timed(trial: &TimedTrial, old: Evidence, new: Evidence, mode: Mode) -> Result<Outcome, Failure> {
    let name = &trial.id.name;
    let old_timing = old.results.timed.get(name).cloned().transpose().map_err(Failure::in_old)?;
    let current = new.results.timed.get(name).cloned().unwrap_or_else(|| Err(not_run()))?;
    if current.cost.counts.is_none()
        && trial.settings.expect.as_ref().is_some_and(|expected| expected.rule.needs_counts())
    {
        return Err(Failure::new(
            Fault::BadDeclaration,
            "`expect` is about fuel or memory, which only the sandbox counts",
        ));
    }
    match old_timing {
        Some(old_timing) => against_build(trial, old_timing, current),
        None => {
            let mut golden = old.goldens.get(name).cloned().transpose()?.unwrap_or_default();
            golden.counts = golden.counts.filter(|_| current.cost.counts.is_some());
            Ok(against_goldens(trial, golden, current, mode))
        }
    }
}

/// Judges a timed benchmark by whichever goldens it has.
fn against_goldens(trial: &TimedTrial, golden: Cost, current: Timing, mode: Mode) -> Outcome {
    let mut outcome = Outcome::new(&trial.id, Kind::Timed, Status::New);
    let mut checks = Vec::new();
    match timed::judge(&golden, &current.cost, &trial.settings) {
        Ok(verdict) => {
            let has_time_alone = current.cost.counts.is_none() && golden.time.is_some();
            if golden.counts.is_some() || has_time_alone || verdict.status == Status::Fail {
                outcome.status = verdict.status;
            }
            (checks, outcome.warnings) = (verdict.checks, verdict.warnings);
        }
        Err(failure) => report_mismatch(&mut outcome, failure, mode),
    }
    if let (Some(_), None, Some(time)) = (&golden.counts, &golden.time, &current.cost.time) {
        outcome.warnings.push(Warning::NoTimeGolden { architecture: time.architecture.clone() });
    }
    Outcome { detail: Detail::Timed(Box::new(Timed { current, golden, checks, ratio: None })), ..outcome }
}

/// Judges two builds that were timed in turns.
fn against_build(trial: &TimedTrial, old: Timing, new: Timing) -> Result<Outcome, Failure> {
    let counts_only = |timing: &Timing| Cost { time: None, counts: timing.cost.counts.clone() };
    let verdict = timed::judge(&counts_only(&old), &counts_only(&new), &trial.settings)?;
    let (ratio, time_status) = timed::time_ratio(&old.samples, &new.samples, &trial.settings);
    if time_status.is_none() && new.cost.counts.is_none() {
        let (low, high) = (ratio.low, ratio.high);
        let cause = format!(
            "its time changed by a factor from {low:.3} to {high:.3}, which decides nothing, and it has no fuel to go by: \
             raise `min_effect` or `samples`"
        );
        return Err(Failure::new(Fault::TimeUndecided, cause));
    }
    let mut outcome = Outcome::new(&trial.id, Kind::Timed, verdict.status.min(time_status.unwrap_or(Status::Pass)));
    outcome.warnings = verdict.warnings;
    outcome.warnings.extend(time_status.is_none().then_some(Warning::TimeUndecided));
    let timed = Timed { current: new, golden: old.cost, checks: verdict.checks, ratio: Some(ratio) };
    Ok(Outcome { detail: Detail::Timed(Box::new(timed)), ..outcome })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Identity;
    use crate::testing::{timed_settings, usual_cost};

    #[test]
    fn an_undecided_time_passes_only_where_fuel_was_judged() {
        let trial = TimedTrial { id: Identity::named("bench_t"), settings: timed_settings(&[]) };
        let judged = |cost: Cost| {
            let timing = |samples: [f64; 2]| Timing { cost: cost.clone(), samples: samples.repeat(10) };
            let outcome = against_build(&trial, timing([1.0, 1.0]), timing([0.5, 2.0]));
            outcome.map(|outcome| outcome.status).map_err(|failure| failure.fault)
        };
        assert_eq!(judged(usual_cost(1.0)), Ok(Status::Pass));
        assert_eq!(judged(Cost { counts: None, ..usual_cost(1.0) }), Err(Fault::TimeUndecided));
    }
}
