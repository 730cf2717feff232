//! The commands that judge: `run`, `update`, `merge`, `compare` and `bisect`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pybench_core::model::{Filter, Status, some_of};
use pybench_core::plan::{Partition, Reseeding};
use pybench_core::policy::{Mode, Proposal};
use pybench_engine::config::Flags;
use pybench_engine::report::Format;
use pybench_engine::report::text::inert;
use pybench_engine::{Observer, Runner, Selection, Span};

use super::Shell;
use crate::Exit;
use crate::args::{BisectArgs, CompareArgs, MergeArgs, RunArgs, SuiteArgs, UpdateArgs};
use crate::output::Output;

impl Shell {
    pub(super) fn run_suite(&self, args: &RunArgs) -> Result<Exit> {
        let runner = self.runner(&args.suite.flags(None))?;
        self.run_in_mode(&runner, &args.suite, runner.config().run_mode(args.check))
    }

    pub(super) fn update(&self, args: &UpdateArgs) -> Result<Exit> {
        self.check_consent_is_possible(args.suite.verdict.yes || args.suite.cluster.partition.is_some())?;
        let reseeding = Reseeding { resample: args.resample, n_seeds: args.n_seeds };
        let runner = self.runner(&args.suite.flags(args.n_seeds))?;
        self.run_in_mode(&runner, &args.suite, Mode::Update { reseeding, prunes: args.prune })
    }

    pub(super) fn merge(&self, args: &MergeArgs) -> Result<Exit> {
        self.check_consent_is_possible(args.verdict.yes || !args.update)?;
        let runner = self.runner(&Flags { inputs: args.parts.clone(), ..args.verdict.flags() })?;
        let mode = match args.update {
            true => Mode::Update { reseeding: Reseeding::default(), prunes: false },
            false => runner.config().run_mode(args.check),
        };
        let output = Output::new(&args.verdict.output, &self.terminal, &runner).saving(&args.verdict.save_scores);
        self.conclude(&runner, runner.merge(&args.parts, mode)?, output, args.verdict.yes)
    }

    pub(super) fn compare(&self, args: &CompareArgs) -> Result<Exit> {
        let (runner, filter) =
            (self.runner(&args.sides.flags(&args.paths, args.save_scores.as_ref()))?, Filter::new(&args.sides.benches));
        let proposal = match (&args.against, &args.paths[..]) {
            (Some(revision), paths) => {
                runner.compare_with_revision(revision, &Selection { paths: paths.into(), filter })?
            }
            (None, [_, _, ..]) => runner.compare(&args.paths, &filter)?,
            _ => bail!("compare takes at least two paths, OLD and NEW, or --against REV"),
        };
        let output = Output::new(&args.sides.output, &self.terminal, &runner).saving(&args.save_scores);
        self.conclude(&runner, proposal, output, false)
    }

    pub(super) fn bisect(&self, args: &BisectArgs) -> Result<Exit> {
        let (runner, span) =
            (self.runner(&args.sides.flags(&args.paths, None))?, Span { good: &args.good, bad: &args.bad });
        let report = runner.bisect(
            span,
            &Selection { paths: args.paths.clone(), filter: Filter::new(&args.sides.benches) },
            args.all,
        )?;
        Ok(Output::new(&args.sides.output, &self.terminal, &runner).deliver(report, Exit::of_bisection))
    }

    /// Fails before any work is done if nobody could say yes.
    fn check_consent_is_possible(&self, is_given: bool) -> Result<()> {
        ensure!(
            is_given || self.terminal.can_ask(),
            "there is no terminal to ask on: pass --yes to overwrite baselines"
        );
        Ok(())
    }

    fn run_in_mode(&self, runner: &Runner, args: &SuiteArgs, mode: Mode) -> Result<Exit> {
        let (selection, verdict) = (args.selection.resolve(), &args.verdict);
        if let Some((partition, path)) = args.cluster.partition.zip(verdict.save_scores.as_deref()) {
            return self.run_part(runner, &selection, mode, partition, path);
        }
        let output = Output::new(&verdict.output, &self.terminal, runner).saving(&verdict.save_scores);
        self.conclude(runner, runner.run(&selection, mode)?, output, verdict.yes)
    }

    fn run_part(
        &self,
        runner: &Runner,
        selection: &Selection,
        mode: Mode,
        partition: Partition,
        path: &Path,
    ) -> Result<Exit> {
        let (part, Partition { index, count }) = (runner.run_part(selection, mode, partition, path)?, partition);
        self.terminal.note(&format!("wrote part {index}/{count} with {} results to {}", part.results, path.display()));
        let mut problems =
            part.problems.iter().map(|problem| format!("{}: {}", problem.about, problem.failure.full_text()));
        ensure!(part.problems.is_empty(), "{}", problems.join("\n"));
        Ok(Exit::Success)
    }

    /// Carries a proposal out, after asking if it overwrites, and reports.
    fn conclude(&self, runner: &Runner, proposal: Proposal, mut output: Output, is_approved: bool) -> Result<Exit> {
        if !matches!(proposal.mode, Mode::Update { .. }) {
            let report = runner.accept(proposal)?;
            return Ok(output.deliver(report, Exit::of));
        }
        output.style.shows_changes = true;
        let has_results =
            proposal.report.outcomes.iter().any(|outcome| !matches!(outcome.status, Status::Error | Status::Skip));
        if !is_approved && (has_results || !proposal.changes.drops.is_empty()) && !self.ask(&proposal, &mut output)? {
            self.terminal.log("nothing was stored\n");
            return Ok(output.deliver(proposal.report, Exit::of));
        }
        let previewed = Exit::of_update(&proposal.report);
        let report = runner.accept(proposal)?;
        // The preview could not show a failure to write.
        output.is_printed &= Exit::of_update(&report) == previewed;
        if output.is_printed {
            report.notes.iter().for_each(|note| self.terminal.note(note));
        }
        Ok(output.deliver(report, Exit::of_update))
    }

    fn ask(&self, proposal: &Proposal, output: &mut Output) -> Result<bool> {
        let preview = Format::Human.render(&proposal.report, output.style)?;
        output.is_printed = output.format() == Format::Human;
        match output.is_printed {
            true => self.terminal.print(&preview)?,
            false => self.terminal.log(&preview),
        }
        let names = proposal.changes.drops.iter().map(|dropped| &dropped.id.name).collect_vec();
        let dropping = if names.is_empty() { String::new() } else { format!(", and drop {}", some_of(&names, ", ")) };
        self.terminal.confirm(&inert(&format!("Overwrite the baselines{dropping}?")))
    }
}
