//! Delivers a report: to standard output, to files, and to GitHub Actions.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use pybench_core::model::{Occasion, Report, Status};
use pybench_engine::report::human::Style;
use pybench_engine::report::{Format, github};
use pybench_engine::{Runner, files};

use crate::Exit;
use crate::flags::{OutputArgs, ReportFile};
use crate::terminal::Terminal;

pub struct Output<'a> {
    args: &'a OutputArgs,
    terminal: &'a Terminal,
    runner: &'a Runner,
    scores_file: Option<&'a Path>,
    pub style: Style,
    /// The user has seen the report already, as a preview.
    pub is_printed: bool,
    has_failed: bool,
}

/// The command with these arguments. The values may be secrets.
fn without_values_of_env(arguments: impl Iterator<Item = String>) -> Vec<String> {
    let mut words = vec!["pybench".to_owned()];
    for word in arguments {
        let key = |text: &str| text.split('=').next().unwrap_or_default().to_owned();
        words.push(match word.strip_prefix("--env=") {
            Some(variable) => format!("--env={}", key(variable)),
            None if words.last().is_some_and(|flag| flag == "--env") => key(&word),
            None => word,
        });
    }
    words
}

impl<'a> Output<'a> {
    pub fn new(args: &'a OutputArgs, terminal: &'a Terminal, runner: &'a Runner) -> Self {
        let style = Style { verbose: args.verbose, ..terminal.style() };
        Self { args, terminal, runner, scores_file: None, style, is_printed: false, has_failed: false }
    }

    pub fn saving(self, scores_file: &'a Option<PathBuf>) -> Self {
        Self { scores_file: scores_file.as_deref(), ..self }
    }

    pub fn format(&self) -> Format {
        self.args.format.into()
    }

    /// One output that cannot be written hides no other, and none hides the verdict.
    fn attempt(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.terminal.error(&error);
            self.has_failed = true;
        }
    }

    pub fn deliver(mut self, mut report: Report, exit: fn(&Report) -> Exit) -> Exit {
        if self.args.reports.iter().any(|file| file.format == Format::Html) {
            let command =
                without_values_of_env(std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()));
            report.occasion = Some(Occasion { provenance: self.runner.provenance(), command });
        }
        let (exit, report) = (exit(&report), &report);
        if let Some(path) = self.scores_file {
            self.attempt(self.runner.save_scores(path, report));
        }
        if !self.is_printed {
            self.attempt(self.format().render(report, self.style).and_then(|text| self.terminal.print(&text)));
        }
        if matches!(self.format(), Format::Bencher | Format::BencherV1) && report.has(Status::Error) {
            // Those formats have no place for an error.
            let outcomes =
                report.outcomes.iter().filter_map(|outcome| Some((&outcome.id.name, outcome.error.as_ref()?)));
            outcomes.for_each(|(name, failure)| self.terminal.error(&anyhow!("{name}: {}", failure.headline())));
        }
        for ReportFile { path, format } in &self.args.reports {
            self.attempt(
                format.render(report, Style::default()).and_then(|text| files::write_named(path, text.as_bytes())),
            );
        }
        let is_on_github = self.runner.config().environment.is_marked("GITHUB_ACTIONS");
        if is_on_github && report.outcomes.iter().any(|outcome| outcome.status != Status::Stored) {
            self.attempt(self.tell_github(report, exit));
        }
        if self.has_failed { Exit::Unjudged } else { exit }
    }

    fn tell_github(&self, report: &Report, exit: Exit) -> Result<()> {
        let environment = &self.runner.config().environment;
        let workspace = environment.resolve(&environment.path("GITHUB_WORKSPACE").unwrap_or_default());
        let in_workspace = |path: &Path| {
            Some(files::resolved(path).strip_prefix(&workspace).ok()?.to_owned()).filter(|_| path.is_file())
        };
        let annotations = if exit == Exit::Success { String::new() } else { github::annotations(report, in_workspace) };
        // The runner reads both streams, and a program may be parsing standard output.
        match self.format() {
            Format::Human => self.terminal.print(&annotations)?,
            _ => self.terminal.log(&annotations),
        }
        let Some(path) = environment.path("GITHUB_STEP_SUMMARY") else { return Ok(()) };
        let append = || {
            let mut file = File::options().append(true).create(true).open(&path)?;
            file.write_all(github::step_summary(report, file.metadata()?.len() as usize).as_bytes())
        };
        append().context("cannot write the step summary")
    }
}
