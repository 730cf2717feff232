//! Judges the working tree against a git revision.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use itertools::Itertools;
use pybench_core::model::{Benchmark, Status, some_of};
use pybench_core::plan::first_seeds;
use pybench_core::policy::{OldCode, Proposal};
use pybench_core::settings::Settings;

use super::compare::Operand;
use super::pipeline::Depth;
use super::revisions::Revisions;
use super::side::{Side, Supply};
use super::{Runner, Selection};
use crate::backend::{Call, KeptInstance, Pace};
use crate::discover::{Definition, Survey, path_of};
use crate::execute::Runnable;
use crate::files;
use crate::source::RevisionFolder;

/// Whether one call of a benchmark ends well.
fn can_run(benchmark: &Benchmark, runnable: &Runnable) -> bool {
    let (call, mut worker) = (runnable.call(benchmark.settings.timeout()), runnable.program.backend.worker());
    match &benchmark.settings {
        Settings::Scored(own) => {
            let (seeds, ignored) = (first_seeds(&benchmark.id, own), own.metrics.ignored());
            worker.score(Call { ignored: &ignored, ..call }, &seeds[..1], own.clock).results.failures.is_empty()
        }
        Settings::Timed(_) => {
            let once = Pace { iterations: 1, iterations_a_call: 1 };
            worker.time(call, KeptInstance { index: 0, is_fresh: true }, once).is_ok()
        }
    }
}

/// The sources of what `new` defines and `old` does not.
fn sources_to_borrow(revisions: &Revisions, old: &Survey, new: &Survey) -> Vec<PathBuf> {
    let known: HashSet<&String> = old.definitions.iter().map(|own| &own.declaration.name).collect();
    let is_wanted = |own: &&Definition| {
        let function = &own.declaration.name;
        !known.contains(function)
            && (revisions.filter.is_empty() || revisions.filter.could_choose_from(std::slice::from_ref(function)))
    };
    let paths: HashSet<&PathBuf> = new.definitions.iter().filter(is_wanted).map(|own| &own.path).collect();
    let is_needed = |source: &&PathBuf| old.problems.is_empty() && paths.contains(&path_of(source).to_owned());
    revisions.sources.iter().filter(is_needed).cloned().collect()
}

impl Runner {
    pub fn compare_with_revision(&self, revision: &str, selection: &Selection) -> Result<Proposal> {
        let revisions = Revisions::new(self, selection, "--against")?;
        let (commit, mut folders) = (revisions.repository.resolve(revision)?, vec![revisions.new_folder()?]);
        let old =
            revisions.survey_own(&mut folders[0], commit).with_context(|| format!("cannot check out {revision}"))?;
        let new = revisions.survey_working_tree()?;
        let borrowed = borrow(&revisions, &mut folders, commit, &old, &new)?;
        let sides = self.name_alike([old, new, borrowed].map(Operand::Code).into(), &selection.filter)?;
        let (mut old, mut new, borrowed) = sides.into_iter().collect_tuple().expect("there are three");
        self.check_entries(&mut new, selection, &self.stored_side().inventory);
        let lent = add_borrowed(&mut old, borrowed, &new, selection);
        let inventories = [&old.inventory, &new.inventory];
        if old.inventory.benchmarks.is_empty() && inventories.iter().all(|own| own.all_problems().is_empty()) {
            let paths = revisions.places.paths.iter().map(|path| files::shown(path).display().to_string()).join(", ");
            bail!(
                "{paths} is not in revision {revision} and does not run on its code, so there is nothing to compare it with"
            );
        }
        let old_code = Some(OldCode::Revision(revision.to_owned()));
        let (mut proposal, _) = self.compare_sides(old, new, &selection.filter, old_code, 0, Depth::Full)?;
        let new = proposal.report.outcomes.iter().filter(|own| own.status == Status::New);
        for (names, then) in [
            (lent, "so today's files ran on its code"),
            (new.map(|own| own.id.name.clone()).collect(), "which cannot run on its code"),
        ] {
            proposal
                .report
                .notes
                .extend((!names.is_empty()).then(|| format!("{revision} lacks {}, {then}", some_of(&names, ", "))));
        }
        Ok(proposal)
    }
}

fn borrow(
    revisions: &Revisions,
    folders: &mut Vec<RevisionFolder>,
    commit: ObjectId,
    old: &Survey,
    new: &Survey,
) -> Result<Survey> {
    let sources = sources_to_borrow(revisions, old, new);
    if sources.is_empty() {
        return Ok(Survey::default());
    }
    if old.needs_its_files() {
        folders.push(revisions.new_folder()?);
    }
    revisions.survey_borrowed(folders.last_mut().expect("there is one"), commit, &sources)
}

/// Returns their names. One that needs what the revision does not have stays new.
fn add_borrowed(old: &mut Side, borrowed: Side, new: &Side, selection: &Selection) -> Vec<String> {
    let (Supply::Programs(runnables), Supply::Programs(lent)) = (&mut old.supply, borrowed.supply) else {
        unreachable!("both were discovered")
    };
    let mut names = Vec::new();
    for (name, benchmark) in borrowed.inventory.benchmarks {
        let is_lacking = new.inventory.benchmarks.contains_key(&name) && !runnables.contains_key(&name);
        if is_lacking && selection.filter.admits(&benchmark.id) && can_run(&benchmark, &lent[&name]) {
            runnables.insert(name.clone(), lent[&name].clone());
            old.inventory.benchmarks.insert(name.clone(), benchmark);
            names.push(name);
        }
    }
    names
}
