//! GitHub-flavoured Markdown, for a pull request or a step summary.

use super::text::inert;
use super::{bisected, human, summary};
use pybench_core::model::{Outcome, Report, Status};

/// GitHub refuses a comment of more characters, and none is less than a byte.
pub const COMMENT_LIMIT: usize = 65_536;
const CUT_NOTICE: &str = "\n\nThe rest is left out for its size.\n";

/// At most `limit` bytes. What matters least is left out first.
pub fn render(report: &Report, limit: usize) -> String {
    let outcomes = summary::by_urgency(report);
    let (urgent, calm) = outcomes.split_at(outcomes.partition_point(|outcome| outcome.status <= Status::Error));
    let section = |outcomes: &[&Outcome]| {
        let header = outcomes.first().map(|_| "\n| Status | Benchmark | Result |\n| --- | --- | --- |\n".to_owned());
        let rows = outcomes.iter().map(|outcome| row(outcome));
        header.into_iter().chain(rows).chain(outcomes.iter().filter_map(|outcome| details(outcome))).collect::<Vec<_>>()
    };
    let title = format!("## pybench: {}\n", summary::tally(report));
    let notes = report.notes.iter().map(|note| format!("\n{}\n", code(&inert(note))));
    let mut text = String::new();
    for piece in [title]
        .into_iter()
        .chain(report.bisected.as_ref().and_then(bisected::conclusion).map(|line| format!("\n{}\n", code(&line))))
        .chain(section(urgent))
        .chain(human::overview(report).map(fenced))
        .chain(section(calm))
        .chain(notes)
    {
        if text.len() + piece.len() + CUT_NOTICE.len() > limit {
            return if text.is_empty() { text } else { text + CUT_NOTICE };
        }
        text += &piece;
    }
    text
}

/// Inline code that holds any text, also inside a table, and in which GitHub links nothing.
fn code(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_letter = |index: usize| chars.get(index).is_some_and(char::is_ascii_alphanumeric);
    let escape = |(index, &c): (usize, &char)| match c {
        '_' if is_letter(index.wrapping_sub(1)) && is_letter(index + 1) => c.to_string(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '@' | ':' => {
            format!("&#{};", c as u32)
        }
        _ => c.to_string(),
    };
    format!("<code>{}</code>", chars.iter().enumerate().map(escape).collect::<String>())
}

fn row(outcome: &Outcome) -> String {
    let emphasis = if outcome.status <= Status::Error { "**" } else { "" };
    format!(
        "| {emphasis}{}{emphasis} | {} | {} |\n",
        outcome.status.label(),
        code(&inert(&outcome.id.name)),
        code(&summary::headline(outcome))
    )
}

fn details(outcome: &Outcome) -> Option<String> {
    let text = Some(human::details(outcome)).filter(|text| !text.is_empty())?;
    Some(format!("\n### {} {}\n{}", outcome.status.label(), code(&inert(&outcome.id.name)), fenced(text)))
}

fn fenced(text: String) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("\n{fence}text\n{text}{fence}\n")
}
