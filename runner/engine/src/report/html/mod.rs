//! One page that works offline, with no script.

mod chart;
mod figures;

use anyhow::Result;
use itertools::Itertools;
use minijinja::value::Serde;
use serde::Serialize;

use self::chart::Chart;
use super::summary::{self, Table};
use super::text::{inert, inert_lines, shell_command};
use pybench_core::model::{Outcome, Report, Status};

/// About the height of the chart beside the table.
const ROWS: usize = 8;
/// More open sections than this would bury the overview.
const MOST_OPEN: usize = 6;

#[derive(Serialize)]
struct Page {
    tally: String,
    status: &'static str,
    notes: Vec<String>,
    sections: Vec<Section>,
    sweeps: Vec<Chart>,
    variant_charts: Vec<Chart>,
    variant_table: Option<Table>,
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
    tables: Vec<Table>,
}

fn section(outcome: &Outcome, open: bool) -> Section {
    let trends = summary::trends(outcome, false);
    let mut tables = summary::tables(outcome, ROWS);
    tables.extend(trends.first().map(|trend| summary::trend_table(outcome, trend)));
    Section {
        name: inert(&outcome.id.name),
        status: outcome.status.label(),
        headline: summary::headline(outcome),
        open,
        provenance: summary::provenance(outcome),
        error: outcome.error.as_ref().map(|failure| inert_lines(&failure.full_text()).join("\n")),
        warnings: outcome.warnings.iter().map(|warning| inert_lines(&warning.to_string()).join("; ")).collect(),
        command: outcome.next_step.as_deref().map(shell_command),
        charts: figures::of_outcome(outcome, &trends),
        tables,
    }
}

pub fn render(report: &Report) -> Result<String> {
    let outcomes = summary::by_urgency(report);
    let is_open = |index: usize, status| outcomes.len() <= MOST_OPEN || (index < MOST_OPEN && status <= Status::Error);
    let page = Page {
        tally: summary::tally(report),
        status: outcomes.first().map_or(Status::Stored, |outcome| outcome.status).label(),
        notes: report.notes.iter().map(|note| inert(note)).collect(),
        sections: outcomes
            .iter()
            .enumerate()
            .map(|(index, outcome)| section(outcome, is_open(index, outcome.status)))
            .collect(),
        variant_charts: figures::variants(report),
        variant_table: super::variants::table(report),
        sweeps: figures::sweeps(&report.outcomes),
    };
    // The name's ending turns on escaping.
    Ok(minijinja::Environment::new().render_named_str("page.html", include_str!("page.html"), Serde(&page))?)
}
