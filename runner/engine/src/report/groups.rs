//! The members of each group or sweep side by side, relative to the best.

use itertools::Itertools;
use pybench_core::model::{Measure, Outcome, Report, Scored, curves};

use super::summary::Table;
use super::text::{inert, number, percent, quantity, rate};

/// More would not fit a terminal.
const MOST_METRICS: usize = 4;

pub fn group_of(outcome: &Outcome) -> Option<&str> {
    let own = outcome.timed().and_then(|timed| timed.group.as_deref());
    own.or(outcome.id.point.as_ref().map(|point| &*point.function))
}

pub fn tables(report: &Report) -> Vec<Table> {
    let measured = report.outcomes.iter().filter(|own| own.variant.is_none() && own.error.is_none());
    let groups = measured.filter_map(|own| Some(((group_of(own)?, own.kind), own))).into_group_map();
    let table = |((group, _), mut members): ((&str, _), Vec<&Outcome>)| {
        members.sort_by(|a, b| rank(a, group).total_cmp(&rank(b, group)));
        let mut columns =
            vec![Column { title: group.to_owned(), cells: members.iter().map(|own| label(own, group)).collect() }];
        columns.extend([Measure::Mean, Measure::Fuel].into_iter().flat_map(|measure| cost_columns(&members, measure)));
        columns.push(column("throughput", &members, |own| own.timed()?.throughput().map(rate)));
        columns.extend(metric_columns(&members));
        columns.retain(|column| column.cells.iter().any(|cell| !cell.is_empty()));
        let row = |position: usize| columns.iter().map(|column| inert(&column.cells[position])).collect();
        let header = columns.iter().map(|column| inert(&column.title)).collect();
        (members.len() > 1 && columns.len() > 1).then(|| Table {
            header,
            rows: (0..members.len()).map(row).collect(),
            more: 0,
        })
    };
    groups.into_iter().sorted_by_key(|(key, _)| *key).filter_map(table).collect()
}

/// A sweep keeps its order, and a group has the quickest first.
fn rank(outcome: &Outcome, group: &str) -> f64 {
    let position = outcome.id.point.as_ref().filter(|point| point.function == group).map(|point| point.position as f64);
    position.or_else(|| Measure::Mean.of(&outcome.timed()?.current.cost)).unwrap_or_default()
}

/// Its name, without the group's.
fn label(outcome: &Outcome, group: &str) -> String {
    let rest = outcome.id.name.strip_prefix(group).filter(|rest| rest.len() > 1 && rest.starts_with(['/', '_', '[']));
    rest.map_or(&*outcome.id.name, |rest| rest.strip_prefix(['/', '_']).unwrap_or(rest)).to_owned()
}

struct Column {
    title: String,
    cells: Vec<String>,
}

fn column(title: &str, members: &[&Outcome], cell: impl Fn(&Outcome) -> Option<String>) -> Column {
    Column { title: title.to_owned(), cells: members.iter().map(|own| cell(own).unwrap_or_default()).collect() }
}

fn cost_columns(members: &[&Outcome], measure: Measure) -> [Column; 2] {
    let figure = |outcome: &Outcome| measure.of(&outcome.timed()?.current.cost);
    let best = members.iter().filter_map(|own| figure(own)).fold(f64::INFINITY, f64::min);
    let title = if measure.is_time() { "time".to_owned() } else { measure.to_string() };
    [
        column(&title, members, |own| Some(quantity(figure(own)?, measure.unit()))),
        column("× best", members, |own| figure(own).filter(|_| best > 0.0).map(|own| format!("{:.2}", own / best))),
    ]
}

fn last_mean(scored: &Scored, metric: &str) -> Option<f64> {
    let slot = scored.current.slots.iter().rposition(|slot| slot.metric == metric)?;
    Some(scored.current.mean_std(slot).0).filter(|mean| mean.is_finite())
}

fn metric_columns(members: &[&Outcome]) -> Vec<Column> {
    let Some(first) = members[0].scored() else { return Vec::new() };
    let of_metric = |metric: &str| {
        let (mean, sign) = (|outcome: &Outcome| last_mean(outcome.scored()?, metric), first.metrics.sign(metric));
        let best = sign * members.iter().filter_map(|own| Some(sign * mean(own)?)).fold(f64::NEG_INFINITY, f64::max);
        let gap = |mean: f64| match mean - best {
            0.0 => "best".to_owned(),
            gap if best == 0.0 => number(gap),
            gap => percent(gap / best.abs()),
        };
        [column(metric, members, |own| mean(own).map(number)), column("from best", members, |own| mean(own).map(gap))]
    };
    let metrics = curves(&first.current.slots).into_iter().map(|(metric, _)| metric);
    metrics.filter(|metric| !first.metrics.ignores(metric)).take(MOST_METRICS).flat_map(of_metric).collect()
}
