//! Several variants against the first, side by side.

use itertools::Itertools;
use pybench_core::model::{Outcome, Report, SlotVerdict, Status, Variant};

use super::scored::{change, interval, interval_title};
use super::summary::Table;
use super::text::spread;

/// One variant's metric at its last step.
pub struct Standing<'a> {
    pub variant: &'a Variant,
    pub outcome: &'a Outcome,
    pub slot: &'a SlotVerdict,
}

impl Standing<'_> {
    /// The variant's status, unless other metrics gave it that.
    pub fn status(&self) -> Option<Status> {
        let (scored, metric) = (self.outcome.scored()?, &self.slot.slot.metric);
        let mut steps =
            scored.verdict.iter().flat_map(|verdict| &verdict.slots).filter(|own| own.slot.metric == *metric);
        let is_own = match self.outcome.status {
            Status::Fail => {
                steps.any(|own| own.flagged || own.collapsed)
                    || scored.breaches.iter().any(|own| own.slot.metric == *metric)
            }
            Status::Improved => steps.any(|own| own.interval.is_some_and(|interval| interval.low > 0.0)),
            _ => true,
        };
        is_own.then_some(self.outcome.status)
    }
}

/// Grouped by benchmark and metric, with the variants in the order given.
pub fn standings(report: &Report) -> Vec<Vec<Standing<'_>>> {
    let judged =
        report.outcomes.iter().filter_map(|outcome| Some((outcome.variant.as_ref()?, outcome, outcome.verdict()?)));
    let all = judged.flat_map(|(variant, outcome, verdict)| {
        verdict.slots.iter().rev().unique_by(|slot| &slot.slot.metric).map(move |slot| Standing {
            variant,
            outcome,
            slot,
        })
    });
    let groups = all.into_group_map_by(|own| (&own.variant.benchmark, &own.slot.slot.metric));
    groups.into_iter().sorted_by_key(|(key, _)| *key).map(|(_, group)| group).collect()
}

pub fn table(report: &Report) -> Option<Table> {
    let groups = standings(report);
    let alpha = groups.first()?[0].outcome.verdict()?.alpha;
    let mut rows = Vec::new();
    for group in &groups {
        let Standing { variant, slot, .. } = group[0];
        let (first, blank) = (spread(slot.baseline_mean, slot.baseline_std), String::new);
        rows.push([
            variant.benchmark.clone(),
            slot.slot.metric.clone(),
            "the first".to_owned(),
            first,
            blank(),
            blank(),
            blank(),
        ]);
        rows.extend(group.iter().map(|own @ Standing { variant, slot, .. }| {
            let (mean, status) =
                (spread(slot.current_mean, slot.current_std), own.status().map_or("", Status::label).to_owned());
            [blank(), blank(), variant.label.clone(), mean, change(slot), interval(slot), status]
        }));
    }
    let header = ["benchmark", "metric", "variant", "last mean", "change", &interval_title(alpha), ""];
    Some(Table::new(header, rows.into_iter(), usize::MAX))
}
