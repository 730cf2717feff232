//! What the formats for people say about an outcome: a headline and tables. All of it is inert text.

use indicatif::HumanCount;
use itertools::Itertools;
use serde::Serialize;

use super::scored;
use super::text::{inert, percent, plural, quantity, rate, spread};
use pybench_core::model::{
    Attribution, Check, Detail, FunctionFuel, Measure, Outcome, PastValue, Report, Status, Timed,
};
use pybench_core::settings::Bound;

#[derive(Serialize)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Rows that were left out.
    pub more: usize,
}

impl Table {
    pub fn new<const N: usize>(
        header: [&str; N],
        rows: impl ExactSizeIterator<Item = [String; N]>,
        limit: usize,
    ) -> Self {
        let more = rows.len().saturating_sub(limit);
        let rows = rows.take(limit).map(|row| row.iter().map(|cell| inert(cell)).collect()).collect();
        Self { header: header.map(inert).into(), rows, more }
    }
}

pub fn tally(report: &Report) -> String {
    let counts = report.outcomes.iter().map(|outcome| outcome.status).counts();
    let count = |(status, count): (Status, usize)| {
        let word = match status {
            Status::Fail => "failed",
            Status::Error => return plural(count, "error"),
            Status::Improved => "improved",
            Status::New => "new",
            Status::Pass => "passed",
            Status::Skip => "skipped",
            Status::Stored => "stored",
        };
        format!("{count} {word}")
    };
    if counts.is_empty() { "nothing is stored".to_owned() } else { counts.into_iter().sorted().map(count).join(", ") }
}

/// What a report ends with.
pub fn conclusion(report: &Report) -> String {
    report.bisected.as_ref().and_then(super::bisected::conclusion).unwrap_or_else(|| tally(report))
}

/// Failures first.
pub fn by_urgency(report: &Report) -> Vec<&Outcome> {
    report.outcomes.iter().sorted_by_key(|outcome| outcome.status).collect()
}

/// One line, with the figure that decided.
pub fn headline(outcome: &Outcome) -> String {
    inert(&match (&outcome.error, &outcome.detail) {
        (Some(failure), _) => failure.headline().lines().next().unwrap_or_default().to_owned(),
        (_, Detail::Scored(scored)) => scored::headline(scored, outcome.status),
        (_, Detail::Timed(timed)) => timed_headline(timed),
        _ if outcome.status == Status::Skip => "timed benchmarks are being skipped".to_owned(),
        _ => "no longer stored".to_owned(),
    })
}

fn change(check: &Check) -> String {
    match check.golden == 0.0 && check.current > 0.0 {
        true => format!("+{}", quantity(check.current, check.measure.unit())),
        false if check.golden == check.current => percent(0.0),
        false => percent(check.current / check.golden - 1.0),
    }
}

fn timed_headline(timed: &Timed) -> String {
    let label = |measure: Measure| if measure == Measure::Mean { "time".to_owned() } else { measure.to_string() };
    let ratio = timed.ratio.map(|r| format!("time ×{:.3} ({:.3} to {:.3})", r.estimate, r.low, r.high));
    let decisive = timed.checks.iter().filter(|check| check.status != Status::Pass).sorted_by_key(|check| check.status);
    let mut parts = ratio
        .into_iter()
        .chain(decisive.map(|check| {
            let aside = if check.status == Status::Skip { " (not judged)" } else { "" };
            format!("{} {}{aside}", label(check.measure), change(check))
        }))
        .collect_vec();
    if parts.is_empty() {
        let figure = |measure: Measure| {
            Some(format!("{} {}", label(measure), quantity(measure.of(&timed.current.cost)?, measure.unit())))
        };
        parts.extend([Measure::Mean, Measure::Fuel, Measure::Memory].into_iter().filter_map(figure));
        parts.extend(timed.throughput().map(rate));
    }
    parts.join(", ")
}

/// The figures behind the headline, with at most `limit` rows a table.
pub fn tables(outcome: &Outcome, limit: usize) -> Vec<Table> {
    let mut tables = match &outcome.detail {
        Detail::Scored(scored) => scored::tables(scored, limit),
        Detail::Timed(timed) => [check_table(&timed.checks)]
            .into_iter()
            .chain(timed.attribution.iter().map(|own| function_table(own, limit)))
            .collect(),
        Detail::None => Vec::new(),
    };
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// Those whose own fuel has moved, with each one's share of the old total.
fn function_table(Attribution { functions, .. }: &Attribution, limit: usize) -> Table {
    let total: i64 = functions.iter().map(|own| own.old).sum();
    let fuel = |amount: i64| format!("{}{}", if amount < 0 { "-" } else { "" }, HumanCount(amount.unsigned_abs()));
    let row = |FunctionFuel { name, old, new }: &FunctionFuel| {
        let change = format!("{}{}", if new > old { "+" } else { "" }, fuel(new - old));
        [format!("{name:.200}"), fuel(*old), fuel(*new), change, percent((new - old) as f64 / total as f64)]
    };
    let moved = functions.iter().filter(|own| own.old != own.new).collect_vec();
    Table::new(["function", "old fuel", "new fuel", "change", "of the total"], moved.into_iter().map(row), limit)
}

fn check_table(checks: &[Check]) -> Table {
    let row = |check: &Check| {
        let unit = check.measure.unit();
        let wanted = match check.bound {
            Bound::Within { percent, absolute: 0.0 } => format!("within {percent}%"),
            Bound::Within { percent: 0.0, absolute } => format!("within {}", quantity(absolute, unit)),
            Bound::Within { percent, absolute } => format!("within {percent}% or {}", quantity(absolute, unit)),
            Bound::Improves { percent } => format!("improves {percent}%"),
            Bound::Regresses { percent } => format!("regresses {percent}%"),
        };
        let status = check.status.label().to_owned();
        [
            check.measure.to_string(),
            quantity(check.golden, unit),
            quantity(check.current, unit),
            change(check),
            wanted,
            status,
        ]
    };
    Table::new(["measure", "baseline", "current", "change", "expected", ""], checks.iter().map(row), usize::MAX)
}

/// One figure over the commits that stored it: (position in the history, value).
pub struct Trend<'a> {
    pub label: String,
    pub points: Vec<(usize, &'a PastValue)>,
}

/// A trend for each metric, at its last step unless `every_step`.
pub fn trends(outcome: &Outcome, every_step: bool) -> Vec<Trend<'_>> {
    let values =
        outcome.history.iter().zip(0..).flat_map(|(entry, index)| entry.values.iter().map(move |value| (index, value)));
    let groups = values.into_group_map_by(|(_, value)| (value.metric.as_str(), value.step.filter(|_| every_step)));
    let trend = |((metric, _), mut points): ((&str, _), Vec<(usize, _)>)| {
        points.reverse();
        points.dedup_by_key(|(index, _)| *index);
        points.reverse();
        let step = points.iter().map(|(_, value): &(_, &PastValue)| value.step).all_equal_value();
        let label = match step {
            Ok(None | Some(0)) => metric.to_owned(),
            Ok(Some(step)) => format!("{metric} at step {step}"),
            Err(_) => format!("{metric} at the last step"),
        };
        Trend { label: inert(&label), points }
    };
    groups.into_iter().sorted_by_key(|(key, _)| *key).map(trend).collect()
}

pub fn past_value(value: &PastValue) -> String {
    value.unit.map_or_else(|| spread(value.mean, value.std.unwrap_or(0.0)), |unit| quantity(value.mean, unit))
}

pub fn trend_table(outcome: &Outcome, trend: &Trend) -> Table {
    let row = |&(index, value): &(usize, &PastValue)| {
        let commit = &outcome.history[index].commit;
        [commit.id.clone(), format!("{:.10}", commit.date), past_value(value), format!("{:.60}", commit.subject)]
    };
    Table::new(["commit", "date", &trend.label, "subject"], trend.points.iter().map(row), usize::MAX)
}

pub fn provenance(outcome: &Outcome) -> Option<String> {
    let provenance = outcome.provenance.as_ref()?;
    let when = provenance.timestamp.iter().map(|time| format!("saved {time}"));
    let commit = provenance.git_commit.iter().map(|commit| format!("at commit {commit}"));
    let dirty = (provenance.git_dirty == Some(true)).then(|| "from a dirty tree".to_owned());
    Some(inert(&when.chain(commit).chain(dirty).join(" "))).filter(|text| !text.is_empty())
}
