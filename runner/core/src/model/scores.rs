use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use super::{Identity, Label};

/// One (step, metric) of a benchmark.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot {
    pub step: i64,
    pub metric: String,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "step {}, metric `{}`", self.step, self.metric)
    }
}

/// Says what `new` adds to `old` and what it lacks. Both are sorted.
pub fn slot_changes(old: &[Slot], new: &[Slot]) -> String {
    let (mut added, mut missing) = (Vec::new(), Vec::new());
    for pair in old.iter().merge_join_by(new, Ord::cmp) {
        match pair {
            EitherOrBoth::Left(slot) => missing.push(slot),
            EitherOrBoth::Right(slot) => added.push(slot),
            EitherOrBoth::Both(..) => {}
        }
    }
    let lists = [("added", added), ("missing", missing)].into_iter().filter(|(_, slots)| !slots.is_empty());
    lists.map(|(what, slots)| format!("{what}: {}", some_of(&slots, "; "))).join("\n")
}

/// The first few items, and how many more there are.
pub fn some_of(items: &[impl fmt::Display], separator: &str) -> String {
    /// Enough to show a pattern, and few enough for one line.
    const SHOWN: usize = 5;
    let shown = items.iter().take(SHOWN).join(separator);
    match items.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Finite values for every slot and seed.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    pub seeds: Vec<u32>,
    /// Sorted and distinct.
    pub slots: Arc<Vec<Slot>>,
    /// Slot by slot, each in the order of `seeds`.
    pub values: Vec<f64>,
}

impl Scores {
    pub fn column(&self, slot: usize) -> &[f64] {
        let n = self.seeds.len();
        &self.values[slot * n..][..n]
    }

    pub fn position(&self, slot: &Slot) -> Option<usize> {
        self.slots.binary_search(slot).ok()
    }

    pub fn is_constant(&self, slot: usize) -> bool {
        self.column(slot).iter().all_equal()
    }

    /// Where each of `seeds` stands here, if all do.
    pub fn seed_positions(&self, seeds: &[u32]) -> Option<Vec<usize>> {
        let positions: HashMap<u32, usize> = self.seeds.iter().copied().zip(0..).collect();
        seeds.iter().map(|seed| positions.get(seed).copied()).collect()
    }
}

/// The slots of each metric in order of step.
pub fn curves(slots: &[Slot]) -> Vec<(&str, Vec<usize>)> {
    let by_metric = slots.iter().zip(0..).map(|(slot, index)| (slot.metric.as_str(), index)).into_group_map();
    by_metric.into_iter().sorted().collect()
}

/// Where and when scores were saved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provenance {
    pub timestamp: Option<String>,
    pub git_commit: Option<String>,
    pub git_dirty: Option<bool>,
}

/// One line of a baseline or score file.
#[derive(Clone, Debug)]
pub struct Record {
    pub name: String,
    pub label: Label,
    pub provenance: Provenance,
    /// The hash of the program that gave the scores.
    pub program: Option<String>,
    /// `None` where another tool wrote it.
    pub backend: Option<super::BackendKind>,
    /// The version of NumPy, where it was the sandbox's.
    pub numpy: Option<String>,
    /// No seed was seen to give another result when it was run again.
    pub is_repeatable: bool,
    pub scores: Arc<Scores>,
}

impl Record {
    /// Whether saving `other` in its place would change nothing that a verdict rests on.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (self.backend, self.is_repeatable, &self.scores) == (other.backend, other.is_repeatable, &other.scores)
            && self.numpy == other.numpy
    }

    pub fn id(&self) -> Identity {
        Identity::stored(&self.name, self.label.clone())
    }

    pub fn new(id: &Identity, scores: Arc<Scores>, provenance: &Provenance) -> Self {
        let program = id.home.as_ref().map(|home| home.program.clone());
        Self {
            name: id.name.clone(),
            label: id.label.clone(),
            provenance: provenance.clone(),
            program,
            backend: id.backend(),
            numpy: id.numpy().map(|numpy| numpy.version.clone()),
            is_repeatable: true,
            scores,
        }
    }
}
