//! Moves what is stored for a benchmark to its new name.

use anyhow::{Result, ensure};
use itertools::Itertools;
use pybench_core::model::{Identity, Kind, Label, limits, some_of, unqualified};

use super::Runner;
use crate::store::baseline::{self, Edit};

pub struct Renamed {
    pub from: String,
    pub to: String,
}

/// A sweep's point keeps its parameter and value if it is the function that is renamed.
fn successor(id: &Identity, old: &str, new: &str) -> Identity {
    let name = format!("{new}{}", &id.name[old.len()..]);
    let sweep = match id.name == old {
        true => {
            id.label.sweep.clone().filter(|function| name.starts_with(&format!("{function}_")) && name.contains('='))
        }
        false => Some(new.to_owned()),
    };
    let earlier = id.label.former_names.iter().chain([&id.name]);
    let former_names = earlier.filter(|former| **former != name).cloned().collect();
    Identity::stored(&name, Label { sweep, former_names, ..id.label.clone() })
}

impl Runner {
    /// `old` is a benchmark or a whole sweep. With `overwrites`, what is stored under `new` is lost.
    pub fn rename(&self, old: &str, new: &str, overwrites: bool) -> Result<Vec<Renamed>> {
        ensure!(old != new, "OLD and NEW are the same name");
        ensure!(
            // One from a score file may have any name.
            unqualified(new).starts_with("bench_") || !unqualified(old).starts_with("bench_"),
            "a benchmark's name starts with `bench_`, and `{new}` does not"
        );
        let stored = self.stored_side().inventory;
        ensure!(
            stored.problems.is_empty(),
            "{}",
            stored.problems.iter().map(|problem| &problem.failure.cause).join("\n")
        );
        let chosen =
            stored.entries().filter(|(id, _)| id.name == old || (id.name.starts_with(old) && id.is_point_of(old)));
        let moves = chosen.map(|(id, kind)| (successor(&id, old, new), id.name, kind)).collect_vec();
        ensure!(!moves.is_empty(), "nothing is stored for `{old}`: `pybench show` lists what is");
        moves.iter().try_for_each(|(to, ..)| limits::check_name(&to.name))?;
        let taken = moves.iter().filter(|(to, _, kind)| stored.stored_label(&to.name, *kind).is_some());
        let taken = taken.map(|(to, ..)| &to.name).collect_vec();
        ensure!(taken.is_empty() || overwrites, "{} is stored already: --yes overwrites it", some_of(&taken, ", "));
        self.stop.unless_stopped(|| {
            let (scored, timed): (Vec<_>, Vec<_>) = moves.iter().partition(|(.., kind)| *kind == Kind::Scored);
            let edits = scored.iter().map(|(to, from, _)| Edit::Relabel(from.clone(), to.clone())).collect_vec();
            baseline::edit(&self.config.project.baseline, &edits)?;
            timed.iter().try_for_each(|(to, from, _)| self.goldens().rename(from, to))
        })?;
        Ok(moves.into_iter().map(|(to, from, _)| Renamed { from, to: to.name }).collect())
    }
}
