//! Turns what the two sides hold into an outcome for each planned benchmark, for every command that judges.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Rounds;
use super::timed::{TimedVerdict, builds, goldens};
use crate::model::{
    Cost, Detail, Failure, Fault, Kind, Outcome, Record, Results, Scores, Status, Timed, Timing, Warning,
};
use crate::plan::{Held, Hold, Plan, ScoredTrial, TimedTrial};
use crate::policy::Mode;
use crate::settings::TimedSettings;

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
    let TimedTrial { id, settings, alpha_share } = trial;
    let old_timing = old.results.timed.get(&id.name).cloned().transpose().map_err(Failure::in_old)?;
    let current = new.results.timed.get(&id.name).cloned().unwrap_or_else(|| Err(not_run()))?;
    let mut expected = settings.expect.iter().flat_map(|expected| expected.rule.measures());
    if let Some(measure) = expected.find(|measure| !measure.is_time() && measure.of(&current.cost).is_none()) {
        let cause =
            format!("`expect` is about `{measure}`, which only the sandbox counts, in a build that is not stripped");
        return Err(Failure::new(Fault::BadDeclaration, cause));
    }
    let (verdict, golden, ratio) = match old_timing {
        // Two builds that were counted and not timed.
        Some(Timing { cost, samples }) if samples.is_empty() => {
            (goldens::judge(&cost, &current.cost, settings), cost, None)
        }
        Some(old_timing) => {
            let (verdict, ratio) = builds::judge(&old_timing, &current, settings, *alpha_share);
            (verdict, old_timing.cost, Some(ratio))
        }
        None => {
            let mut golden = old.goldens.get(&id.name).cloned().transpose()?.unwrap_or_default();
            golden.counts = golden.counts.filter(|_| current.cost.counts.is_some());
            (against_goldens(&golden, &current.cost, settings), golden, None)
        }
    };
    let TimedVerdict { status, checks, warnings, unjudged } = verdict;
    let (group, work) =
        (settings.group.clone(), settings.throughput.as_ref().and_then(|own| own.at(id.point.as_ref()).ok()));
    let detail = Detail::Timed(Box::new(Timed { current, golden, checks, ratio, attribution: None, group, work }));
    let mut outcome = Outcome { detail, warnings, ..Outcome::new(id, Kind::Timed, status) };
    match unjudged {
        Some(failure) if status == Status::Fail => outcome.warnings.push(Warning::PartlyJudged(failure)),
        Some(failure) => {
            outcome.status = Status::New;
            report_mismatch(&mut outcome, failure, mode);
        }
        None => {}
    }
    Ok(outcome)
}

/// Judges a cost by whichever goldens there are.
fn against_goldens(golden: &Cost, current: &Cost, settings: &TimedSettings) -> TimedVerdict {
    let mut verdict = goldens::judge(golden, current, settings);
    let has_golden = if current.counts.is_some() { golden.counts.is_some() } else { golden.time.is_some() };
    if !has_golden && verdict.status != Status::Fail {
        verdict.status = Status::New;
    }
    if let (Some(_), None, Some(time)) = (&golden.counts, &golden.time, &current.time) {
        verdict.warnings.push(Warning::NoTimeGolden { architecture: time.architecture.clone() });
    }
    verdict
}
