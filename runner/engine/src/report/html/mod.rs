//! One page that works offline, with no script.

mod chart;
mod figures;
mod flame;
mod sweeps;

use anyhow::Result;
use itertools::Itertools;
use minijinja::value::Serde;
use serde::Serialize;

use self::chart::Chart;
use self::flame::Flame;
use super::bisected;
use super::summary::{self, Table};
use super::text::{inert, inert_lines, shell_command};
use pybench_core::model::{Occasion, Outcome, Report, Status};

/// About the height of the chart beside the table.
const ROWS: usize = 8;
/// More open sections than this would bury the overview.
const MOST_OPEN: usize = 6;
/// Later sections get plain charts, so that the page of a large suite stays small.
const MOST_DETAILED: usize = 40;
/// More rows than this are folded away as text, which a browser lays out far quicker than cells.
const MOST_FOLDED_CELL_ROWS: usize = 300;

#[derive(Serialize)]
struct Page {
    tally: String,
    status: &'static str,
    occasion: Option<String>,
    command: Option<String>,
    notes: Vec<String>,
    search_tables: Vec<Grid>,
    group_tables: Vec<Grid>,
    sections: Vec<Section>,
    sweeps: Vec<Chart>,
    variant_charts: Vec<Chart>,
    variant_table: Option<Grid>,
}

#[derive(Serialize)]
struct Section {
    name: String,
    status: &'static str,
    headline: String,
    open: bool,
    provenance: Option<String>,
    error: Option<String>,
    warnings: Vec<String>,
    command: Option<String>,
    charts: Vec<Chart>,
    flame: Option<Flame>,
    tables: Vec<Grid>,
}

/// A table whose later rows are folded away.
#[derive(Serialize)]
struct Grid {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    more: usize,
    folded_rows: Vec<Vec<String>>,
    folded_text: Option<String>,
}

fn grid(Table { header, mut rows, .. }: Table, shown: usize) -> Grid {
    let mut folded_rows = rows.split_off(rows.len().min(shown));
    let (more, is_long) = (folded_rows.len(), folded_rows.len() > MOST_FOLDED_CELL_ROWS);
    let folded_text = is_long.then(|| std::mem::take(&mut folded_rows).iter().map(|row| row.join("\t")).join("\n"));
    Grid { header, rows, more, folded_rows, folded_text }
}

fn in_words(Occasion { provenance, .. }: &Occasion) -> String {
    let commit = provenance.git_commit.iter().map(|commit| format!("commit {commit}"));
    let dirty = (provenance.git_dirty == Some(true)).then(|| "uncommitted changes".to_owned());
    provenance.timestamp.clone().into_iter().chain(commit).chain(dirty).join(", ")
}

fn section(outcome: &Outcome, open: bool, is_detailed: bool) -> Section {
    let trends = summary::trends(outcome, false);
    let mut tables = summary::tables(outcome, usize::MAX);
    tables.extend(trends.iter().map(|trend| summary::trend_table(outcome, trend)));
    let charts = figures::of_outcome(outcome, &trends).into_iter();
    Section {
        name: inert(&outcome.id.name),
        status: outcome.status.label(),
        headline: summary::headline(outcome),
        open,
        provenance: summary::provenance(outcome),
        error: outcome.error.as_ref().map(|failure| inert_lines(&failure.full_text()).join("\n")),
        warnings: outcome.warnings.iter().map(|warning| inert_lines(&warning.to_string()).join("; ")).collect(),
        command: outcome.next_step.as_deref().map(shell_command),
        charts: charts.map(|chart| if is_detailed { chart } else { chart.plain() }).collect(),
        flame: outcome.timed().and_then(|timed| timed.attribution.as_ref()).filter(|_| is_detailed).map(flame::flame),
        tables: tables.into_iter().map(|table| grid(table, ROWS)).collect(),
    }
}

pub fn render(report: &Report) -> Result<String> {
    let outcomes = summary::by_urgency(report);
    let is_open = |index: usize, status| outcomes.len() <= MOST_OPEN || (index < MOST_OPEN && status <= Status::Error);
    let search_tables = report.bisected.iter().flat_map(|found| bisected::tables(found, usize::MAX));
    let page = Page {
        tally: summary::conclusion(report),
        occasion: report.occasion.as_ref().map(in_words),
        command: report.occasion.as_ref().map(|occasion| shell_command(&occasion.command)),
        search_tables: search_tables.map(|table| grid(table, MOST_FOLDED_CELL_ROWS)).collect(),
        status: outcomes.first().map_or(Status::Stored, |outcome| outcome.status).label(),
        notes: report.notes.iter().map(|note| inert(note)).collect(),
        sections: outcomes
            .iter()
            .enumerate()
            .map(|(index, outcome)| section(outcome, is_open(index, outcome.status), index < MOST_DETAILED))
            .collect(),
        group_tables: super::groups::tables(report).into_iter().map(|table| grid(table, ROWS)).collect(),
        variant_charts: figures::variants(report),
        variant_table: super::variants::table(report).map(|table| grid(table, usize::MAX)),
        sweeps: [sweeps::by_value(&report.outcomes), sweeps::curves_together(&report.outcomes)]
            .into_iter()
            .flatten()
            .collect(),
    };
    // The name's ending turns on escaping.
    Ok(minijinja::Environment::new().render_named_str("page.html", include_str!("page.html"), Serde(&page))?)
}
