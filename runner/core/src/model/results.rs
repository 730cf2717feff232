//! What running benchmarks yields, before any judging. Cores, the cache and other machines all yield this.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::scores::latest_sources;
use super::{Failure, Fault, OrFault, Returned, Scores, Slot, Timing, limits, slot_changes};

/// The results of some seeds that all returned the same slots.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rows {
    pub slots: Arc<Vec<Slot>>,
    pub seeds: Vec<u32>,
    /// Seed by seed, each in the order of `slots`.
    pub values: Vec<f64>,
}

/// One seed's share of some [`Rows`].
#[derive(Clone, Copy)]
struct Row<'a> {
    slots: &'a Arc<Vec<Slot>>,
    values: &'a [f64],
}

impl Row<'_> {
    fn has(&self, slots: &Arc<Vec<Slot>>) -> bool {
        Arc::ptr_eq(self.slots, slots) || self.slots == slots
    }

    /// `slots` holds all of its own. `None` if one of them comes before its metric's first step.
    fn carried_to(&self, slots: &Arc<Vec<Slot>>) -> Option<Cow<'_, [f64]>> {
        if self.has(slots) {
            return Some(self.values.into());
        }
        latest_sources(self.slots, slots.iter()).into_iter().map(|source| Some(self.values[source?])).collect()
    }
}

fn uneven(usual: &[Slot], own: &[Slot], whose: &str) -> Failure {
    let starts = |slots: &[Slot]| slots.iter().unique_by(|slot| &slot.metric).cloned().collect_vec();
    let advice = match starts(usual) == starts(own) {
        true => "\nIf curves stop early, the setting `carry_forward = true` judges them with their last values",
        false => "",
    };
    let cause = format!("its steps and metrics differ from those of {whose}\n{}{advice}", slot_changes(usual, own));
    Failure::new(Fault::InvalidResult, cause)
}

impl Returned {
    pub fn into_rows(self, seed: u32) -> Result<Rows, Failure> {
        let invalid = |fault| Failure::new(Fault::InvalidResult, format!("invalid result: {fault}")).at(seed);
        let (slots, values) = self.validate().map_err(invalid)?;
        Ok(Rows { slots: Arc::new(slots), seeds: vec![seed], values })
    }
}

impl Rows {
    fn each(&self) -> impl Iterator<Item = (u32, Row<'_>)> {
        let rows = self.values.chunks_exact(self.slots.len().max(1)).map(|values| Row { slots: &self.slots, values });
        self.seeds.iter().copied().zip(rows)
    }
}

/// What some seeds of one scored benchmark gave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SeedResults {
    pub rows: Vec<Rows>,
    /// How many of the seeds came from the result cache.
    pub cached: usize,
    pub failures: Vec<Failure>,
    /// A seed gave another result when a fresh worker ran it again.
    pub is_unrepeatable: bool,
    /// About how long each seed took, in no order.
    pub seconds: Vec<f64>,
}

impl From<Rows> for SeedResults {
    fn from(rows: Rows) -> Self {
        Self { rows: vec![rows], ..Self::default() }
    }
}

impl SeedResults {
    /// Scores each seed, up to the first that fails.
    pub fn until_failure(seeds: &[u32], mut score: impl FnMut(u32) -> Result<Rows, Failure>) -> Self {
        let mut results = Self::default();
        for &seed in seeds {
            match score(seed) {
                Ok(rows) => results.add_rows(rows),
                Err(failure) => return Self { failures: vec![failure], ..results },
            }
        }
        results
    }

    pub fn failed(failure: Failure) -> Self {
        Self { failures: vec![failure], ..Self::default() }
    }

    pub fn add_rows(&mut self, rows: Rows) {
        // A sound benchmark has one group. Looking further would make one whose slots differ for every seed quadratic.
        match self.rows.first_mut().filter(|own| own.slots == rows.slots) {
            Some(own) => {
                own.seeds.extend(rows.seeds);
                own.values.extend(rows.values);
            }
            None => self.rows.push(rows),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.rows.into_iter().for_each(|rows| self.add_rows(rows));
        self.cached += other.cached;
        self.seconds.extend(other.seconds);
        self.is_unrepeatable |= other.is_unrepeatable;
        self.failures.extend(other.failures);
    }

    /// Drops all but one result for each of `seeds`.
    pub fn keep_only(&mut self, seeds: &[u32]) {
        let mut wanted: HashSet<u32> = seeds.iter().copied().collect();
        for rows in &mut self.rows {
            let kept = rows.each().filter(|(seed, _)| wanted.remove(seed));
            let (seeds, values): (Vec<u32>, Vec<&[f64]>) = kept.map(|(seed, row)| (seed, row.values)).unzip();
            (rows.seeds, rows.values) = (seeds, values.concat());
        }
    }

    /// Those of `seeds` that have no result here.
    pub fn lacking(&self, seeds: &[u32]) -> Vec<u32> {
        let rows = self.by_seed();
        seeds.iter().copied().filter(|seed| !rows.contains_key(seed)).collect()
    }

    /// The scores of `seeds`, or the fault of the first one that has none. That makes the error the
    /// same however the work was split.
    pub fn scores(&self, seeds: &[u32], carries_forward: bool) -> Result<Scores, Failure> {
        let by_seed = self.by_seed();
        let row_of = |seed: u32| by_seed.get(&seed).copied().ok_or_else(|| self.failure_of(seed));
        let first_seed = *seeds.first().ok_or_else(|| Failure::new(Fault::TooFewSeeds, "there are no seeds"))?;
        let mut slots = row_of(first_seed)?.slots.clone();
        let mut rows = Vec::with_capacity(seeds.len());
        for &seed in seeds {
            let row = row_of(seed)?;
            if !row.has(&slots) && carries_forward {
                slots = Arc::new(slots.iter().merge(row.slots.iter()).dedup().cloned().collect());
            } else if !row.has(&slots) {
                return Err(uneven(&slots, row.slots, &format!("seed {first_seed}")).at(seed));
            }
            limits::check_shape(seeds.len(), slots.len()).or_fault(Fault::PastLimit)?;
            rows.push(row);
        }
        let mut values = vec![0.0; seeds.len() * slots.len()];
        for (position, (row, &seed)) in rows.iter().zip(seeds).enumerate() {
            let own = row.carried_to(&slots).ok_or_else(|| uneven(&slots, row.slots, "the other seeds").at(seed))?;
            values[position..].iter_mut().step_by(seeds.len()).zip(&*own).for_each(|(value, own)| *value = *own);
        }
        Ok(Scores { seeds: seeds.to_vec(), slots, values })
    }

    fn by_seed(&self) -> HashMap<u32, Row<'_>> {
        self.rows.iter().flat_map(Rows::each).collect()
    }

    fn failure_of(&self, seed: u32) -> Failure {
        let own = self.failures.iter().find(|failure| failure.seed == Some(seed));
        own.or(self.failures.first()).cloned().unwrap_or_else(|| Failure::new(Fault::NotRun, "it was not run").at(seed))
    }
}

/// What some benchmarks gave, by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub scored: BTreeMap<String, SeedResults>,
    pub timed: BTreeMap<String, Result<Timing, Failure>>,
}

impl Results {
    pub fn absorb(&mut self, other: Self) {
        for (name, seeds) in other.scored {
            self.scored.entry(name).or_default().absorb(seeds);
        }
        self.timed.extend(other.timed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::slot;

    fn row(seed: u32, metrics: &[&str]) -> Rows {
        let slots = Arc::new(metrics.iter().map(|metric| slot(0, metric)).collect());
        let values = (0..metrics.len()).map(|index| f64::from(seed) + index as f64 / 10.0).collect();
        Rows { slots, seeds: vec![seed], values }
    }

    fn results(seeds: &[u32]) -> SeedResults {
        let mut results = SeedResults::default();
        seeds.iter().for_each(|&seed| results.add_rows(row(seed, &["a", "b"])));
        results
    }

    #[test]
    fn scores_follow_the_order_asked_for_however_the_seeds_arrived() {
        let mut joined = results(&[3, 1]);
        joined.absorb(results(&[2]));
        assert_eq!(joined.scores(&[1, 2, 3], false).unwrap().values, [1.0, 2.0, 3.0, 1.1, 2.1, 3.1]);
    }

    #[test]
    fn the_first_seed_without_a_result_gives_the_failure() {
        let mut results = results(&[1]);
        results.failures = [3, 2].map(|seed| Failure::new(Fault::Crashed, "boom").at(seed)).into();
        assert_eq!(results.scores(&[1, 2, 3], false).unwrap_err().seed, Some(2));
        assert_eq!(results.lacking(&[3, 1, 2]), [3, 2]);
    }

    #[test]
    fn a_seed_with_other_slots_is_named() {
        let mut results = results(&[1]);
        results.add_rows(row(2, &["a"]));
        let failure = results.scores(&[1, 2], false).unwrap_err();
        assert_eq!((failure.fault, failure.seed), (Fault::InvalidResult, Some(2)));
    }

    #[test]
    fn a_curve_that_stops_early_is_carried_forward_only_on_request() {
        let curve = |seed, steps: &[i64]| Rows {
            slots: Arc::new(steps.iter().map(|&step| slot(step, "a")).collect()),
            seeds: vec![seed],
            values: steps.iter().map(|&step| step as f64).collect(),
        };
        let results = SeedResults { rows: vec![curve(1, &[0, 7]), curve(2, &[0, 10])], ..SeedResults::default() };
        assert!(results.scores(&[1, 2], false).unwrap_err().cause.contains("carry_forward"));
        assert_eq!(results.scores(&[1, 2], true).unwrap().values, [0.0, 0.0, 7.0, 0.0, 7.0, 10.0]);
    }

    #[test]
    fn a_seed_that_was_cached_twice_is_kept_once() {
        let mut results = results(&[1, 2, 1]);
        results.keep_only(&[1]);
        assert_eq!((&results.rows[0].seeds[..], &results.rows[0].values[..]), (&[1][..], &[1.0, 1.1][..]));
    }
}
