//! Questions about sources that are not being run: has a stored benchmark moved, or gone?

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use pybench_core::model::{Fault, Filter, Label, Problem, qualified, some_of, unqualified};
use pybench_core::plan::{Inventory, Missing, Plan};

use super::Runner;
use super::score_paths::is_from_score_file;
use crate::discover::{Names, Survey, source_at};
use crate::toolchain::toolchain_of;

/// What `--prune` makes of the stored benchmarks that the run did not find.
#[derive(Default)]
pub struct Pruning {
    pub undefined: Vec<Missing>,
    pub note: Option<String>,
}

impl Runner {
    fn paths_of<'a>(&self, labels: impl Iterator<Item = &'a Label>) -> Vec<PathBuf> {
        let paths = labels.flat_map(Label::files).unique().map(|file| self.config.project.root.join(file));
        paths.filter(|path| path.exists()).collect()
    }

    /// A benchmark whose baseline came from another source has moved only if nothing else defines it.
    /// An update settles which of several new sources owns it.
    pub(super) fn names_beside(&self, stored: &Inventory, survey: &mut Survey, is_update: bool) -> Result<Names> {
        let mut names = Names::of(stored);
        let claims =
            survey.definitions.iter().filter_map(|own| Some((own.declaration.name.clone(), names.foreign_label(own)?)));
        let (functions, labels): (Vec<String>, Vec<&Label>) = claims.unzip();
        if !functions.is_empty() {
            let others = self.discovery(None)?.look_for(&functions, &self.paths_of(labels.iter().copied()), !is_update);
            let has_baseline = |file: &String| labels.iter().any(|label| label.files().contains(file));
            for file in
                others.scope.unread.iter().filter(|file| has_baseline(file) && !survey.scope.unread.contains(file))
            {
                let cause = format!(
                    "it cannot be asked whether it still defines {}, whose baseline it made",
                    some_of(&functions, ", ")
                );
                survey.problems.push(Problem::new(file, Fault::DefinedTwice, cause));
            }
            names.rivals = others.definitions;
        }
        Ok(names)
    }

    /// With no PATH, all that is stored is in question. Whatever some source may still define stays.
    pub(super) fn pruning(&self, plan: &Plan, stored: &Inventory) -> Result<Pruning> {
        let candidates = if plan.scope.is_whole_suite { plan.unseen(stored) } else { plan.missing(stored) };
        if candidates.is_empty() {
            return Ok(Pruning::default());
        }
        let names = candidates.iter().map(|missing| missing.id.name.clone()).collect_vec();
        let mut survey = self.discovery(None)?.look_for(
            &names,
            &self.paths_of(candidates.iter().map(|missing| &missing.id.label)),
            true,
        );
        let mut live = BTreeSet::new();
        for definition in std::mem::take(&mut survey.definitions) {
            let package = definition.package.clone();
            let inventory = Survey::of(definition).resolve(&Names::default(), &self.config.layers).inventory;
            let runnable = inventory.entries().map(|(id, kind)| (id.name, Some(kind)));
            for (name, kind) in runnable.chain(inventory.refused.keys().map(|function| (function.clone(), None))) {
                live.extend(package.iter().map(|package| (qualified(package, &name), kind)));
                live.insert((name, kind));
            }
        }
        let is_unread = |missing: &Missing| match &missing.id.label.source {
            Some(source) if is_from_score_file(&missing.id.label) => {
                self.config.project.root.join(source).exists() && !plan.scope.sources.contains(source)
            }
            Some(_) => missing.id.label.files().any(|file| survey.scope.unread.contains(file)),
            None => survey.scope.unread.iter().any(|file| self.could_define(file, &missing.id.name)),
        };
        let (kept, undefined): (Vec<Missing>, _) = candidates.into_iter().partition(|missing| {
            let (name, function) = (missing.id.name.clone(), missing.id.function().to_owned());
            live.contains(&(name, Some(missing.kind))) || live.contains(&(function, None)) || is_unread(missing)
        });
        let kept = kept.iter().map(|missing| &missing.id.name).collect_vec();
        let note = format!("kept {}, which a source outside this run may still define", some_of(&kept, ", "));
        Ok(Pruning { undefined, note: (!kept.is_empty()).then_some(note) })
    }

    /// By its text. A file that is not even a component defines nothing.
    fn could_define(&self, file: &str, name: &str) -> bool {
        let source = source_at(self.config.project.root.join(file));
        let words = toolchain_of(&source).and_then(|toolchain| toolchain.benchmark_words(&source));
        words.is_some_and(|words| Filter::new(&[unqualified(name).to_owned()]).could_choose_from(&words))
    }
}
