//! The command that settles a close call: it runs the old code and the new on more seeds.

use std::cell::LazyCell;

use pybench_core::model::{Outcome, Report};
use pybench_core::policy::{Mode, OldCode, settling_step};

use super::Runner;
use super::pipeline::Comparison;
use crate::source::git::Repository;
use crate::store::history::History;

impl Runner {
    pub(super) fn advise_on_close_calls(&self, comparison: &Comparison, report: &mut Report) {
        let Comparison { old, old_code, mode, sandbox_flags, .. } = comparison;
        let project = &self.config.project;
        let history = LazyCell::new(|| {
            let repository = Repository::containing(&project.root).filter(|repository| repository.head().is_some())?;
            History::of_baselines(&repository, &project.baseline).ok()
        });
        // A baseline from a dirty tree is of the code that was committed with it.
        let baselines_code = |outcome: &Outcome| {
            let provenance = &old.inventory.records.get(&outcome.id.name)?.provenance;
            let own = provenance.git_commit.clone().filter(|_| provenance.git_dirty == Some(false));
            own.or_else(|| Some(history.as_ref()?.benchmarks.get(&outcome.id.name)?.entries.last()?.commit.id.clone()))
        };
        let is_close =
            |outcome: &&mut Outcome| outcome.verdict().is_some_and(|verdict| verdict.seeds_to_settle().is_some());
        for outcome in report.outcomes.iter_mut().filter(is_close) {
            let code =
                if *mode == Mode::Compare { old_code.clone() } else { baselines_code(outcome).map(OldCode::Revision) };
            let step = code.and_then(|code| settling_step(outcome, code, sandbox_flags));
            outcome.next_step = outcome.next_step.take().or(step);
        }
    }
}
