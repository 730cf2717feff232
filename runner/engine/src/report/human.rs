//! The report for a terminal.

use std::collections::BTreeMap;

use comfy_table::{ContentArrangement, presets};
use console::{Color, measure_text_width, pad_str, style};
use itertools::Itertools;

use super::summary::{self, Table};
use super::text::{inert, inert_lines, shell_command, sparklines, unrecognisable};
use super::{bisected, groups, scored, variants};
use pybench_core::model::{Bisected, Outcome, Report, Scored, Scores, Status, curves};

/// That of IMPROVED, and a space.
const STATUS_WIDTH: usize = 9;
/// A longer name does not push the other benchmarks' headlines to the right.
const WIDEST_NAME: usize = 32;
/// With these, a failure fits on a small screen.
const ROWS: usize = 5;
const CURVES: usize = 3;
/// Two of them and a metric's name fit in 80 columns.
const SPARKLINE_WIDTH: usize = 24;

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub verbose: bool,
    /// Show old beside new for every change, also one that passes.
    pub shows_changes: bool,
    pub color: bool,
    /// `None` leaves lines whole, for pipes and files.
    pub width: Option<usize>,
}

pub struct Page {
    style: Style,
    pub text: String,
}

pub fn render(report: &Report, style: Style) -> String {
    let mut page = Page::new(style);
    let name_width = report
        .outcomes
        .iter()
        .map(|outcome| measure_text_width(&inert(&outcome.id.name)))
        .filter(|&width| width <= WIDEST_NAME)
        .max();
    let shared = shared_warnings(report, style);
    for outcome in &report.outcomes {
        page.heading(outcome, name_width.unwrap_or(0));
        let length = page.text.len();
        page.details(outcome, |warning| !shared.contains_key(warning));
        if page.text.len() > length {
            page.text.push('\n');
        }
    }
    if !page.text.is_empty() && !page.text.ends_with("\n\n") {
        page.text.push('\n');
    }
    page.side_by_side(report);
    if let Some(found) = &report.bisected {
        page.bisected(found);
    }
    shared
        .iter()
        .for_each(|(warning, count)| page.warning("", &format!("{warning} ({count} benchmarks; -v shows which)")));
    let details = report.details.iter().filter(|_| style.verbose);
    report.notes.iter().chain(details).for_each(|note| page.line("", &inert(note)));
    let tally = page.paint(
        &summary::conclusion(report),
        report.outcomes.iter().map(|outcome| outcome.status).min().unwrap_or(Status::Pass),
    );
    page.line("", &tally);
    page.text
}

/// Warnings that several benchmarks have, with how many, to be said once.
fn shared_warnings(report: &Report, style: Style) -> BTreeMap<String, usize> {
    let counts = report.outcomes.iter().flat_map(|outcome| &outcome.warnings).map(ToString::to_string).counts();
    counts.into_iter().filter(|&(_, count)| count > 2 && !style.verbose).collect()
}

/// The details of one outcome as plain text, for other formats to quote.
pub fn details(outcome: &Outcome) -> String {
    let mut page = Page::new(Style::default());
    page.details(outcome, |_| true);
    textwrap::dedent(&page.text)
}

/// The tables that are about the whole report as plain text, if there are any.
pub fn overview(report: &Report) -> Option<String> {
    let mut page = Page::new(Style::default());
    page.side_by_side(report);
    report.bisected.iter().for_each(|found| page.bisected(found));
    (!page.text.is_empty()).then(|| textwrap::dedent(&page.text))
}

impl Page {
    pub fn new(style: Style) -> Self {
        Self { style, text: String::new() }
    }

    fn paint(&self, text: &str, status: Status) -> String {
        let color = match status {
            Status::Fail => Color::Red,
            Status::Error => Color::Magenta,
            Status::Improved | Status::New | Status::Stored => Color::Cyan,
            Status::Pass => Color::Green,
            Status::Skip => Color::Yellow,
        };
        style(text).fg(color).bold().force_styling(self.style.color).to_string()
    }

    pub fn line(&mut self, indent: &str, text: &str) {
        let options = textwrap::Options::new(self.style.width.unwrap_or(usize::MAX))
            .initial_indent(indent)
            .subsequent_indent(indent);
        for line in textwrap::wrap(text, options) {
            self.text += &unrecognisable(&line);
            self.text.push('\n');
        }
    }

    fn heading(&mut self, outcome: &Outcome, name_width: usize) {
        let status = self.paint(&format!("{:STATUS_WIDTH$}", outcome.status.label()), outcome.status);
        let (name, headline) = (inert(&outcome.id.name), summary::headline(outcome));
        let whole = format!("{status}{}  {headline}", pad_str(&name, name_width, console::Alignment::Left, None));
        let Some(width) = self.style.width.filter(|&width| measure_text_width(&whole) > width) else {
            return self.line("", &whole);
        };
        let indent = " ".repeat(STATUS_WIDTH);
        for (index, part) in textwrap::wrap(&name, width.saturating_sub(STATUS_WIDTH + 1).max(2)).iter().enumerate() {
            self.line("", &format!("{}{part}", if index == 0 { &status } else { &indent }));
        }
        self.line(&indent, &headline);
    }

    pub fn table(&mut self, table: &Table) {
        let mut grid = comfy_table::Table::new();
        grid.load_style(presets::NOTHING).set_header(&table.header).add_rows(&table.rows);
        if let Some(width) = self.style.width {
            grid.set_content_arrangement(ContentArrangement::Dynamic)
                .set_width(width.saturating_sub(2).min(1000) as u16);
        }
        for (index, line) in grid.lines().enumerate() {
            let line = unrecognisable(&format!(" {}", line.trim_end()));
            self.text += &format!("{}\n", style(line).dim().force_styling(self.style.color && index == 0));
        }
        if table.more > 0 {
            self.line("  ", &format!("and {} more (-v shows them)", table.more));
        }
    }

    fn details(&mut self, outcome: &Outcome, shows_warning: impl Fn(&String) -> bool) {
        if let Some(failure) = &outcome.error {
            inert_lines(&failure.cause).skip(1).for_each(|line| self.line("  ", &line));
            inert_lines(failure.output.trim_matches('\n'))
                .chain(inert_lines(&failure.backtrace))
                .for_each(|line| self.line("  │ ", &line));
        }
        if let Some(provenance) = summary::provenance(outcome) {
            self.line("  ", &provenance);
        }
        let has_changed = outcome.verdict().is_none_or(|verdict| verdict.changed_seeds > 0);
        let is_notable = !matches!(outcome.status, Status::Pass | Status::New | Status::Skip);
        if let Some((verdict, scored)) = outcome.verdict().zip(outcome.scored()).filter(|_| outcome.error.is_some())
            && !verdict.slots.is_empty()
        {
            let decision = scored::decision(verdict, scored.current.seeds.len());
            self.line("  ", &inert(&format!("what both sides have: {}, {decision}", verdict.status.label())));
        }
        let is_in_shared_table = outcome.variant.is_some() && outcome.verdict().is_some();
        let has_functions = outcome.timed().is_some_and(|timed| timed.attribution.is_some());
        let is_shown =
            is_notable || has_functions || (has_changed && (self.style.shows_changes || outcome.verdict().is_some()));
        if self.style.verbose || (is_shown && !is_in_shared_table) {
            summary::tables(outcome, if self.style.verbose { usize::MAX } else { ROWS })
                .iter()
                .for_each(|table| self.table(table));
            outcome.scored().into_iter().for_each(|scored| self.curves(scored));
        }
        for trend in summary::trends(outcome, self.style.verbose) {
            let means = trend.points.iter().map(|(_, value)| value.mean).collect_vec();
            self.line("  ", &format!("{}  {}", trend.label, sparklines([&means], SPARKLINE_WIDTH)[0]));
            if outcome.status == Status::Stored || self.style.verbose {
                self.table(&summary::trend_table(outcome, &trend));
            }
        }
        outcome
            .warnings
            .iter()
            .map(ToString::to_string)
            .filter(shows_warning)
            .for_each(|warning| self.warning("  ", &warning));
        if let Some(command) = &outcome.next_step {
            // Never wrapped, so that it can be pasted.
            self.text += &format!("  $ {}\n", shell_command(command));
        }
    }

    fn side_by_side(&mut self, report: &Report) {
        for table in variants::table(report).into_iter().chain(groups::tables(report)) {
            self.table(&table);
            self.text.push('\n');
        }
    }

    fn bisected(&mut self, found: &Bisected) {
        for table in bisected::tables(found, if self.style.verbose { usize::MAX } else { ROWS }) {
            self.table(&table);
            self.text.push('\n');
        }
    }

    fn warning(&mut self, indent: &str, text: &str) {
        let label = self.paint("warning:", Status::Skip);
        self.line(indent, &format!("{label} {}", inert_lines(text).join("; ")));
    }

    fn curves(&mut self, scored: &Scored) {
        let Scored { current, baseline, .. } = scored;
        for (metric, slots) in curves(&current.slots).into_iter().filter(|(_, slots)| slots.len() > 2).take(CURVES) {
            let means = |scores: &Scores| {
                let own = slots.iter().filter_map(|&slot| scores.position(&current.slots[slot]));
                own.map(|slot| scores.mean_std(slot).0).collect_vec()
            };
            let [old, new] =
                sparklines([&baseline.as_deref().map(means).unwrap_or_default(), &means(current)], SPARKLINE_WIDTH);
            self.line("  ", &format!("{}  {old}{}{new}", inert(metric), if old.is_empty() { "" } else { " → " }));
        }
    }
}
