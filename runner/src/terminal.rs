//! Results go to standard output; progress and notes go to standard error.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use console::Term;
use indicatif::{ProgressBar, ProgressStyle};

use pybench_engine::Observer;
use pybench_engine::report::human::Style;
use pybench_engine::report::text::{inert, inert_lines, unrecognisable};

/// Below this, tables have no room for their numbers.
const NARROWEST: usize = 40;
/// Often enough that a spinner looks alive.
const REDRAW: Duration = Duration::from_millis(200);

pub struct Terminal {
    shows_progress: bool,
    bar: Mutex<Option<ProgressBar>>,
}

impl Terminal {
    pub fn new() -> Self {
        Self { shows_progress: std::io::stderr().is_terminal(), bar: Mutex::new(None) }
    }

    pub fn style(&self) -> Style {
        let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let width = columns.or(Term::stdout().size_checked().map(|(_, columns)| usize::from(columns)));
        Style {
            color: console::colors_enabled(),
            width: width.map(|width: usize| width.max(NARROWEST)),
            ..Style::default()
        }
    }

    fn clear_progress(&self) {
        if let Some(bar) = self.bar.lock().unwrap().take() {
            bar.finish_and_clear();
        }
    }

    /// A reader that has gone away is no error.
    pub fn print(&self, text: &str) -> Result<()> {
        self.clear_progress();
        let mut stdout = std::io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(error).context("cannot write to standard output")
            }
            _ => Ok(()),
        }
    }

    /// Writes text that is inert already.
    pub fn log(&self, text: &str) {
        self.clear_progress();
        _ = std::io::stderr().write_all(text.as_bytes());
    }

    pub fn error(&self, error: &Error) {
        let lines: String = inert_lines(&format!("{error:#}")).map(|line| unrecognisable(&line) + "\n").collect();
        self.log(&format!("{} {lines}", console::style("error:").red().bold().for_stderr()));
    }

    pub fn can_ask(&self) -> bool {
        std::io::stdin().is_terminal()
    }

    pub fn confirm(&self, question: &str) -> Result<bool> {
        self.log(&format!("{question} [y/N] "));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    fn show(&self, bar: ProgressBar, template: &str) -> ProgressBar {
        self.clear_progress();
        bar.set_style(ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> "));
        bar.enable_steady_tick(REDRAW);
        self.bar.lock().unwrap().insert(bar).clone()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.clear_progress();
    }
}

impl Observer for Terminal {
    fn note(&self, text: &str) {
        let write = || _ = writeln!(std::io::stderr(), "note: {}", inert(text));
        match &*self.bar.lock().unwrap() {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn status(&self, text: &str) {
        if self.shows_progress {
            let shown = self.bar.lock().unwrap().clone();
            shown
                .unwrap_or_else(|| self.show(ProgressBar::new_spinner(), "{spinner} {elapsed} {wide_msg}"))
                .set_message(inert(text));
        }
    }

    fn begin(&self, steps: usize) {
        if self.shows_progress {
            self.show(ProgressBar::new(steps as u64), "[{wide_bar}] {pos}/{len}, {eta} left");
        }
    }

    fn advance(&self, steps: usize) {
        if let Some(bar) = &*self.bar.lock().unwrap() {
            bar.inc(steps as u64);
        }
    }
}
