//! Several variants against the first, side by side.

use itertools::Itertools;
use pybench_core::model::{Outcome, Report, SlotVerdict, Variant};

use super::scored::{change, interval, interval_title};
use super::summary::Table;
use super::text::spread;

/// One variant's metric at its last step.
pub struct Standing<'a> {
    pub variant: &'a Variant,
    pub outcome: &'a Outcome,
    pub slot: &'a SlotVerdict,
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
        rows.extend(group.iter().map(|Standing { variant, outcome, slot }| {
            let (mean, status) = (spread(slot.current_mean, slot.current_std), outcome.status.label().to_owned());
            [blank(), blank(), variant.label.clone(), mean, change(slot), interval(slot), status]
        }));
    }
    let header = ["benchmark", "metric", "variant", "last mean", "change", &interval_title(alpha), ""];
    Some(Table::new(header, rows.into_iter(), usize::MAX))
}
