//! Measures each commit of a range against its parent.

use std::collections::HashMap;

use anyhow::Result;
use gix::ObjectId;
use pybench_core::model::{Measure, Move, Outcome, PastEntry, PastValue, Report, Status, Timed};

use super::Search;
use crate::store::history::past_scores;

const CHARTED: [Measure; 3] = [Measure::Mean, Measure::Fuel, Measure::Memory];

/// The new side's figures, by benchmark.
type Figures = HashMap<String, Vec<PastValue>>;

fn figures(report: &Report) -> Figures {
    let of_timed = |timed: &Timed| {
        let value = |measure: Measure| {
            let (metric, unit, mean) = (measure.to_string(), Some(measure.unit()), measure.of(&timed.current.cost)?);
            Some(PastValue { step: None, metric, unit, mean, std: None })
        };
        CHARTED.into_iter().filter_map(value).collect()
    };
    let values =
        |outcome: &Outcome| outcome.timed().map(of_timed).or(outcome.scored().map(|own| past_scores(&own.current)));
    report.outcomes.iter().filter_map(|outcome| Some((outcome.id.name.clone(), values(outcome)?))).collect()
}

fn has_moved(outcome: &Outcome) -> bool {
    matches!(outcome.status, Status::Fail | Status::Improved)
        || outcome.timed().is_some_and(Timed::has_fuel_moved)
        || outcome.verdict().is_some_and(|verdict| verdict.changed_seeds > 0)
}

impl Search<'_> {
    pub(super) fn measure_every_commit(&mut self, report: &mut Report) -> Result<()> {
        self.commits.prepare(&Vec::from_iter(self.range.iter().map(|commit| commit.id)))?;
        let (mut moves, mut measured) = (Vec::new(), HashMap::<ObjectId, Figures>::new());
        measured.insert(self.good, figures(&self.commits.judge(self.good, self.good, self.depth)?));
        // For a commit that was skipped, the nearest before it that was not.
        let mut stand_ins = HashMap::<ObjectId, ObjectId>::new();
        for position in 0..self.range.len() {
            let (commit, parent) = (self.range[position].id, self.range[position].parents.first().copied());
            let parent = parent.map(|own| *stand_ins.get(&own).unwrap_or(&own));
            let parent = match parent {
                Some(own) if self.commits.build(own, None)?.is_ok() => own,
                _ => self.good,
            };
            _ = self.commits.build(commit, Some(parent))?;
            let is_same = self.commits.programs(commit).is_some_and(|own| Some(own) == self.commits.programs(parent));
            if let Some(same) = measured.get(&parent).filter(|_| is_same).cloned() {
                measured.insert(commit, same);
                continue;
            }
            let step = self.commits.judge(parent, commit, self.depth)?;
            if self.is_skipped(commit, &step)? {
                stand_ins.insert(commit, parent);
                continue;
            }
            measured.insert(commit, figures(&step));
            let described = self.commits.revisions.repository.describe(commit)?;
            moves.extend(
                step.outcomes.into_iter().filter(has_moved).map(|outcome| Move { commit: described.clone(), outcome }),
            );
        }
        for id in [self.good].into_iter().chain(self.range.iter().map(|commit| commit.id)) {
            let (commit, mut own) =
                (self.commits.revisions.repository.describe(id)?, measured.remove(&id).unwrap_or_default());
            for outcome in &mut report.outcomes {
                outcome
                    .history
                    .extend(own.remove(&outcome.id.name).map(|values| PastEntry { commit: commit.clone(), values }));
            }
        }
        self.found.moves = Some(moves);
        Ok(())
    }
}
