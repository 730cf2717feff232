//! The commands that look and judge nothing: `show`, `list` and `replay`.

use anyhow::{Result, ensure};
use itertools::Itertools;
use pybench_core::model::{Filter, Report};
use pybench_engine::report::text::inert_lines;
use pybench_engine::report::{human, listing, profile, replay};
use pybench_engine::{Observer, files};

use super::Shell;
use crate::Exit;
use crate::args::{ListArgs, ReplayArgs, ShowArgs};
use crate::output::Output;

impl Shell {
    pub(super) fn show(&self, args: &ShowArgs) -> Result<Exit> {
        for named in args.store.baseline.iter().chain(&args.store.golden_dir) {
            ensure!(args.history || named.exists(), "{} does not exist", named.display());
        }
        let runner = self.runner(&args.flags())?;
        let report = runner.show(&Filter::new(&args.benches), args.history)?;
        Ok(Output::new(&args.output, &self.terminal, &runner).deliver(report, Exit::of))
    }

    pub(super) fn list(&self, args: &ListArgs) -> Result<Exit> {
        let (runner, selection) = (self.runner(&args.flags())?, args.selection.resolve());
        let listing = if args.seeds { runner.list_seeds(&selection)? } else { runner.list(&selection)? };
        let errors = Report::of_problems(listing.problems.clone());
        if args.format == "json" {
            self.terminal.print(&listing::json(&listing))?;
        } else if args.seeds {
            self.terminal.print(&listing::seeds(&listing.trials)?)?;
            self.terminal.log(&if errors.outcomes.is_empty() {
                String::new()
            } else {
                human::render(&errors, self.terminal.style())
            });
        } else {
            self.terminal.print(&listing::human(&listing.benchmarks, self.terminal.style()))?;
            return self.print_errors(&errors);
        }
        Ok(Exit::of(&errors))
    }

    pub(super) fn replay(&self, args: &ReplayArgs) -> Result<Exit> {
        let (runner, style) = (self.runner(&args.flags())?, self.terminal.style());
        let replayed = runner.replay(&args.selection.resolve(), args.seed, args.profile.is_some(), &mut |text| {
            self.show_guest_output(text)
        })?;
        if let Some(scores) = &replayed.scores {
            self.terminal.print(&replay::render(
                &replayed.name,
                scores,
                replayed.baseline.as_deref(),
                &replayed.metrics,
                style,
            ))?;
        }
        if let Some((path, recorded)) = args.profile.as_ref().zip(replayed.profile) {
            self.terminal.print(&profile::hottest(&recorded, style)?)?;
            files::write_named(path, &recorded)?;
            self.terminal.note(&format!("open {} at https://profiler.firefox.com", path.display()));
        }
        self.print_errors(&replayed.errors)
    }

    fn show_guest_output(&self, text: &str) {
        self.terminal.log(&inert_lines(text).map(|line| format!("│ {line}\n")).join(""));
    }

    fn print_errors(&self, errors: &Report) -> Result<Exit> {
        if !errors.outcomes.is_empty() {
            self.terminal.print(&human::render(errors, self.terminal.style()))?;
        }
        Ok(Exit::of(errors))
    }
}
