//! Judges the scored benchmarks of a plan as one suite, and asks for more seeds of those that lean worse.

use std::sync::Arc;

use itertools::Itertools;

use super::metrics::{self, Pairing};
use super::outcomes::{Evidence, not_run, report_mismatch};
use super::suite::{Look, Pair, Rule, Sharing, SuiteOptions, judge_look};
use crate::model::{Detail, Failure, Fault, Kind, Outcome, Scored, Scores, Status, Verdict, Warning, slot_changes};
use crate::plan::{Jobs, ScoredTrial};
use crate::policy::Mode;

pub struct Rounds<'a> {
    mode: Mode,
    options: SuiteOptions,
    open: Vec<&'a ScoredTrial>,
    /// The index of the next look.
    index: usize,
    sharing: Option<Sharing>,
    outcomes: Vec<Outcome>,
}

/// A trial that has scores on both sides.
struct Paired<'a> {
    trial: &'a ScoredTrial,
    look: Look,
    baseline: Arc<Scores>,
    scored: Scored,
    is_old_repeatable: bool,
}

impl<'a> Rounds<'a> {
    pub fn new(trials: &'a [ScoredTrial], mode: Mode, options: SuiteOptions) -> Self {
        Self { mode, options, open: trials.iter().collect(), index: 0, sharing: None, outcomes: Vec::new() }
    }

    /// Takes the next look. Returns the seeds that each side needs for the one after it, if there is one.
    pub fn look(&mut self, old: Evidence, new: Evidence) -> Option<Jobs> {
        let mut paired = Vec::new();
        for trial in std::mem::take(&mut self.open) {
            let sizes = if self.options.rule == Rule::Severity { vec![trial.seeds.len()] } else { trial.look_sizes() };
            let look = Look { index: self.index, count: sizes.len(), most_seeds: sizes[sizes.len() - 1] };
            match both_sides(trial, sizes[self.index], old, new, self.mode) {
                Err(failure) => self.outcomes.push(Outcome::failed(&trial.id, Kind::Scored, failure)),
                Ok(scored) => match scored.baseline.clone() {
                    Some(baseline) => paired.push(Paired {
                        trial,
                        look,
                        baseline,
                        scored,
                        is_old_repeatable: old.is_repeatable(trial),
                    }),
                    None => self.outcomes.push(without_baseline(trial, scored, self.mode)),
                },
            }
        }
        let verdicts = judge_look(&paired.iter().map(Paired::pair).collect_vec(), self.options, &mut self.sharing);
        for (paired, verdict) in paired.into_iter().zip(verdicts) {
            match verdict {
                Ok(verdict) if verdict.wants_more_seeds && paired.scored.breaches.is_empty() => {
                    self.open.push(paired.trial)
                }
                verdict => self.outcomes.push(paired.outcome(verdict, self.mode)),
            }
        }
        self.index += 1;
        let job = |trial: &&ScoredTrial| trial.job(trial.first(trial.look_sizes()[self.index]));
        (!self.open.is_empty()).then(|| Jobs { scored: self.open.iter().map(job).collect(), timed: Vec::new() })
    }

    /// In no particular order.
    pub fn into_outcomes(self) -> Vec<Outcome> {
        assert!(self.open.is_empty(), "a look was left out");
        self.outcomes
    }
}

fn both_sides(trial: &ScoredTrial, size: usize, old: Evidence, new: Evidence, mode: Mode) -> Result<Scored, Failure> {
    let (seeds, rules) = (trial.first(size), &trial.settings.metrics);
    let mut current = new.scores(trial, &seeds).unwrap_or_else(|| Err(not_run()))?;
    let old_scores = if trial.unpaired.is_some() { None } else { old.scores(trial, &seeds) };
    let mut baseline = old_scores.transpose().map_err(Failure::in_old)?;
    if let Some(old) = baseline.as_mut().filter(|old| trial.settings.carry_forward && old.slots != current.slots) {
        (*old, current) = (Arc::new(old.carried_to(&current.slots)), Arc::new(current.carried_to(&old.slots)));
    }
    metrics::check_rules(&current, rules)?;
    // What is stored already keeps working, and what only NEW has is not judged.
    let is_old = |metric: &String| baseline.iter().flat_map(|old| old.slots.iter()).any(|slot| slot.metric == *metric);
    metrics::check_directions(trial.id.function(), &current, rules, |metric| {
        baseline.is_some() && is_old(metric) != (mode == Mode::Compare)
    })?;
    Ok(Scored {
        is_repeatable: new.is_repeatable(trial),
        reserve_seeds: size - trial.seeds.len(),
        breaches: metrics::breaches(&current, rules),
        current,
        baseline,
        verdict: None,
        metrics: rules.clone(),
        cached_seeds: new.results.scored.get(&trial.id.name).map_or(0, |seeds| seeds.cached.min(size)),
    })
}

fn without_baseline(trial: &ScoredTrial, scored: Scored, mode: Mode) -> Outcome {
    let mut outcome = Outcome::new(&trial.id, Kind::Scored, Status::New);
    if let Some(failure) = trial.unpaired.clone() {
        report_mismatch(&mut outcome, failure, mode);
    } else if let Err(failure) = metrics::check_finite(&scored.current, &scored.metrics)
        && !mode.overwrites(Kind::Scored)
    {
        outcome.fail(failure);
    }
    with_scores(outcome, scored)
}

impl Paired<'_> {
    fn pair(&self) -> Pair<'_> {
        Pair {
            look: self.look,
            baseline: &self.baseline,
            current: &self.scored.current,
            settings: &self.trial.settings,
            is_repeatable: self.scored.is_repeatable && self.is_old_repeatable,
        }
    }

    fn outcome(self, verdict: Result<Verdict, Failure>, mode: Mode) -> Outcome {
        let Self { trial, baseline, mut scored, is_old_repeatable, .. } = self;
        let (mut outcome, overwrites) =
            (Outcome::new(&trial.id, Kind::Scored, Status::New), mode.overwrites(Kind::Scored));
        match verdict {
            Ok(verdict) => {
                (outcome.status, outcome.warnings) = (verdict.status, verdict.warnings.clone());
                scored.verdict = Some(verdict);
            }
            Err(failure) => report_mismatch(&mut outcome, failure, mode),
        }
        let is_alike = baseline.slots == scored.current.slots;
        let Pairing { added, missing, .. } =
            if is_alike { Pairing::default() } else { Pairing::of(&baseline, &scored.current, &scored.metrics) };
        let has_judged = scored.verdict.as_ref().is_some_and(|verdict| !verdict.slots.is_empty());
        if mode == Mode::Compare && has_judged && missing.is_empty() {
            outcome.warnings.extend((!added.is_empty()).then_some(Warning::Added(added)));
        } else if !(added.is_empty() && missing.is_empty()) {
            let advice =
                if overwrites || mode == Mode::Compare { "" } else { "; if that is meant, run `pybench update`" };
            let changes =
                slot_changes(&missing.into_iter().sorted().collect_vec(), &added.into_iter().sorted().collect_vec());
            let cause = format!("its steps and metrics differ from the baseline's{advice}\n{changes}");
            report_mismatch(&mut outcome, Failure::new(Fault::MetricsDiffer, cause), mode);
        }
        outcome.warnings.extend((trial.seeds_left_out > 0).then_some(Warning::SeedsLeftOut(trial.seeds_left_out)));
        let only_old_varies = scored.is_repeatable && !is_old_repeatable;
        outcome.warnings.extend((only_old_varies && !overwrites).then_some(Warning::NotRepeatable));
        with_scores(outcome, scored)
    }
}

fn with_scores(mut outcome: Outcome, scored: Scored) -> Outcome {
    let current = &scored.current;
    if !scored.breaches.is_empty() && outcome.status != Status::Error {
        outcome.status = Status::Fail;
    }
    let is_named_already = outcome.error.as_ref().is_some_and(|failure| failure.fault == Fault::Diverged);
    if let Some((mut seeds, _)) = metrics::divergence(current, &scored.metrics).filter(|_| !is_named_already) {
        seeds.retain(|seed| {
            scored.verdict.as_ref().is_none_or(|verdict| verdict.diverged_seeds.binary_search(seed).is_err())
        });
        outcome.warnings.extend((!seeds.is_empty()).then_some(Warning::Diverged(seeds)));
    }
    outcome.warnings.extend((!scored.is_repeatable).then_some(Warning::NotRepeatable));
    let undirected = metrics::undirected(outcome.id.function(), current, &scored.metrics);
    outcome.warnings.extend((!undirected.is_empty()).then_some(Warning::NoDirection(undirected)));
    if current.seeds.len() > 1 && (0..current.slots.len()).all(|slot| current.is_constant(slot)) {
        outcome.warnings.push(Warning::SeedUnused);
    }
    Outcome { detail: Detail::Scored(Box::new(scored)), ..outcome }
}
