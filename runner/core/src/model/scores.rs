use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use crate::stats::finite_mean_std;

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

/// Equal, or both NaN.
pub fn is_same_value(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

/// A value for every slot and seed. One that is NaN or infinite marks a seed that diverged.
#[derive(Clone, Debug)]
pub struct Scores {
    pub seeds: Vec<u32>,
    /// Sorted and distinct.
    pub slots: Arc<Vec<Slot>>,
    /// Slot by slot, each in the order of `seeds`.
    pub values: Vec<f64>,
}

impl PartialEq for Scores {
    fn eq(&self, other: &Self) -> bool {
        (&self.seeds, &self.slots) == (&other.seeds, &other.slots)
            && self.values.iter().zip(&other.values).all(|(&a, &b)| is_same_value(a, b))
    }
}

impl Scores {
    pub fn column(&self, slot: usize) -> &[f64] {
        let n = self.seeds.len();
        &self.values[slot * n..][..n]
    }

    pub fn position(&self, slot: &Slot) -> Option<usize> {
        self.slots.binary_search(slot).ok()
    }

    /// The mean and deviation of the seeds that did not diverge, which are NaN if all did.
    pub fn mean_std(&self, slot: usize) -> (f64, f64) {
        finite_mean_std(self.column(slot))
    }

    /// Those of its seeds that stand at `positions`.
    pub fn at(&self, positions: &[usize]) -> Self {
        let columns = self.values.chunks_exact(self.seeds.len());
        Self {
            seeds: positions.iter().map(|&position| self.seeds[position]).collect(),
            slots: self.slots.clone(),
            values: columns.flat_map(|column| positions.iter().map(|&position| column[position])).collect(),
        }
    }

    /// With the seeds of `more`, which has the same slots.
    pub fn followed_by(&self, more: &Self) -> Self {
        let columns = (0..self.slots.len()).flat_map(|slot| [self.column(slot), more.column(slot)]);
        let values = columns.flatten().copied().collect();
        Self { seeds: [&self.seeds[..], &more.seeds].concat(), slots: self.slots.clone(), values }
    }

    /// With each of the `other` slots that an earlier step of the same metric can stand in for.
    pub fn carried_to(&self, other: &[Slot]) -> Self {
        let wanted = self.slots.iter().merge(other).dedup().collect_vec();
        let sources = latest_sources(&self.slots, wanted.iter().copied());
        let (slots, sources): (Vec<Slot>, Vec<usize>) =
            wanted.into_iter().zip(sources).filter_map(|(slot, source)| Some((slot.clone(), source?))).unzip();
        let values = sources.into_iter().flat_map(|source| self.column(source)).copied().collect();
        Self { seeds: self.seeds.clone(), slots: Arc::new(slots), values }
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

/// For each wanted slot, the last of `own` that is of its metric and no later. `wanted` is sorted, and holds all of `own`.
pub(super) fn latest_sources<'a>(own: &'a [Slot], wanted: impl Iterator<Item = &'a Slot>) -> Vec<Option<usize>> {
    let (mut latest, mut next) = (HashMap::new(), 0);
    let source = |slot: &'a Slot| {
        if own.get(next) == Some(slot) {
            latest.insert(&slot.metric, next);
            next += 1;
        }
        latest.get(&slot.metric).copied()
    };
    wanted.map(source).collect()
}

/// The slots of each metric in order of step.
pub fn curves(slots: &[Slot]) -> Vec<(&str, Vec<usize>)> {
    let by_metric = slots.iter().zip(0..).map(|(slot, index)| (slot.metric.as_str(), index)).into_group_map();
    by_metric.into_iter().sorted().collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::{scores, slot};

    #[test]
    fn a_curve_is_carried_to_later_steps_of_its_own_metrics() {
        let carried = scores(&[vec![1.0], vec![2.0]]).carried_to(&[slot(-1, "score"), slot(1, "x"), slot(5, "score")]);
        assert_eq!((carried.slots.last(), &carried.values[..]), (Some(&slot(5, "score")), &[1.0, 2.0, 2.0][..]));
    }

    #[test]
    fn a_diverged_seed_equals_itself_and_is_left_out_of_the_mean() {
        let own = scores(&[vec![1.0, f64::NAN, 3.0, f64::INFINITY]]);
        assert_eq!((own.mean_std(0).0, &own), (2.0, &own.clone()));
    }
}
