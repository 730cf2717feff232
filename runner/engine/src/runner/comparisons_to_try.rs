//! Suggests running the old code beside the new: on more seeds for a close call, or for the functions behind fuel.

use std::cell::LazyCell;

use pybench_core::model::{Kind, Measure, Outcome, PastValue, Report, Verdict, is_same_value};
use pybench_core::policy::{Mode, OldCode, comparing_step};

use super::Runner;
use super::pipeline::Comparison;
use crate::report::text::shell_command;
use crate::source::git::Repository;
use crate::store::history::History;

impl Runner {
    pub(super) fn advise_on_fuel(&self, Comparison { mode, sandbox_flags, .. }: &Comparison, report: &mut Report) {
        let (repository, goldens) =
            (LazyCell::new(|| Repository::containing(&self.config.project.root)), self.goldens());
        let has_more_fuel = |outcome: &&mut Outcome| outcome.failed_measures().any(|own| own == Measure::Fuel);
        let is_by_goldens = matches!(mode, Mode::Run { .. } | Mode::Check { .. });
        for outcome in report.outcomes.iter_mut().filter(|_| is_by_goldens).filter(has_more_fuel) {
            let commit = repository.as_ref().and_then(|own| own.last_change(&goldens.counts_path(&outcome.id.name)));
            let step = commit.and_then(|commit| comparing_step(outcome, OldCode::Revision(commit.id), sandbox_flags));
            outcome.next_step = step.or(outcome.next_step.take());
        }
    }

    pub(super) fn advise_on_close_calls(&self, comparison: &Comparison, report: &mut Report) {
        let Comparison { old, old_code, mode, sandbox_flags, .. } = comparison;
        let project = &self.config.project;
        let history = LazyCell::new(|| {
            let repository = Repository::containing(&project.root).filter(|repository| repository.head().is_some())?;
            History::of_baselines(&repository, &project.baseline).ok()
        });
        // A baseline from a dirty tree is of the code that was committed with it.
        let baselines_code = |outcome: &Outcome| {
            let record = old.inventory.records.get(&outcome.id.name)?;
            let committed = || {
                let last = history.as_ref()?.benchmarks.get(&record.name)?.entries.last()?;
                let is_this_one =
                    |(slot, past): (usize, &PastValue)| is_same_value(past.mean, record.scores.mean_std(slot).0);
                (last.values.len() == record.scores.slots.len() && last.values.iter().enumerate().all(is_this_one))
                    .then(|| last.commit.id.clone())
            };
            record
                .provenance
                .git_commit
                .clone()
                .filter(|_| record.provenance.git_dirty == Some(false))
                .or_else(committed)
        };
        for outcome in &mut report.outcomes {
            let Some(seeds) = outcome.verdict().and_then(Verdict::seeds_to_settle) else { continue };
            let code =
                if *mode == Mode::Compare { old_code.clone() } else { baselines_code(outcome).map(OldCode::Revision) };
            match code.and_then(|code| comparing_step(outcome, code, sandbox_flags)) {
                Some(step) => _ = outcome.next_step.get_or_insert(step),
                None if mode.overwrites(Kind::Scored) => {}
                None => report.notes.push(by_hand(outcome, seeds, *mode)),
            }
        }
    }
}

/// Where pybench cannot run one of the sides.
fn by_hand(outcome: &Outcome, seeds: usize, mode: Mode) -> String {
    let name = &outcome.id.name;
    match &outcome.id.home {
        Some(home) if mode != Mode::Compare => {
            let (path, seeds) = (home.path.display().to_string(), seeds.to_string());
            let words = ["pybench", "update", &path, "--bench", name, "--n-seeds", &seeds].map(str::to_owned);
            format!("to settle {name}, go back to the baseline's code and run `{}`", shell_command(&words))
        }
        _ => format!(
            "to settle {name}, make both score files on the same {seeds} seeds and run `pybench compare OLD NEW`"
        ),
    }
}
