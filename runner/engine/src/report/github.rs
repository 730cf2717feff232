//! Annotations and the step summary on GitHub Actions.

use std::path::{Path, PathBuf};

use super::text::inert;
use super::{human, markdown, summary};
use pybench_core::model::{Outcome, Report, Status};

/// GitHub drops a step summary that is larger.
const SUMMARY_LIMIT: usize = 1 << 20;

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(&inert(text)).replace(':', "%3A").replace(',', "%2C")
}

/// An error command for each failure. `in_workspace` gives a source's path in the repository.
pub fn annotations(report: &Report, in_workspace: impl Fn(&Path) -> Option<PathBuf>) -> String {
    let annotation = |outcome: &Outcome| {
        let file = outcome.id.home.as_ref().and_then(|home| in_workspace(&home.path));
        let file = file.map(|file| format!("file={},", escape_property(&file.to_string_lossy()))).unwrap_or_default();
        let title = escape_property(&format!("{} {}", outcome.status.label(), outcome.id.name));
        let message = format!("{}\n{}", summary::headline(outcome), human::details(outcome));
        format!("::error {file}title={title}::{}\n", escape_data(&format!("{:.4000}", message.trim_end())))
    };
    report.outcomes.iter().filter(|outcome| outcome.status <= Status::Error).map(annotation).collect()
}

/// What to append to a step summary that has `used` bytes already.
pub fn step_summary(report: &Report, used: usize) -> String {
    let text = markdown::render(report, SUMMARY_LIMIT.saturating_sub(used + 1));
    if text.is_empty() { text } else { format!("\n{text}") }
}
