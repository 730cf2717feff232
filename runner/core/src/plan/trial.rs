//! A scored benchmark that is to be judged, and the seeds of its looks.

use std::collections::HashSet;

use itertools::Itertools;

use super::Rules;
use super::seeds::{first_seeds, further_seeds};
use crate::model::{Failure, Fault, Identity, Kind, Record, some_of};
use crate::policy::Mode;
use crate::settings::ScoredSettings;

/// The sizes of the looks, as multiples of the first.
pub(super) const LOOKS: [usize; 4] = [1, 2, 4, 8];

#[derive(Clone, Debug)]
pub struct ScoredTrial {
    pub id: Identity,
    pub settings: ScoredSettings,
    /// Of the first look.
    pub seeds: Vec<u32>,
    /// For the later looks.
    pub reserve: Vec<u32>,
    /// No stored record says whether its seeds repeat, or one is about to.
    pub repeats_a_seed: bool,
    /// Why the old side's scores cannot be paired with these.
    pub unpaired: Option<Failure>,
    /// How many seeds only one side has, where the rest are paired.
    pub seeds_left_out: usize,
}

/// What the two sides have for a benchmark before anything runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Known<'a> {
    pub old: Option<&'a Record>,
    pub new: Option<&'a Record>,
    /// Another point of its sweep, on the old side.
    pub sibling: Option<&'a Record>,
    pub is_old_runnable: bool,
}

/// The largest reserve that the looks could use, within `max_seeds`.
pub(super) fn most_reserve(first: usize, settings: &ScoredSettings) -> usize {
    let most = settings.max_seeds.unwrap_or(crate::model::limits::SEEDS);
    most.min(first * LOOKS[LOOKS.len() - 1]).saturating_sub(first)
}

impl ScoredTrial {
    /// With no reserve.
    pub fn on(id: Identity, settings: ScoredSettings, seeds: Vec<u32>) -> Self {
        Self { id, settings, seeds, reserve: Vec::new(), repeats_a_seed: false, unpaired: None, seeds_left_out: 0 }
    }

    pub(super) fn new(id: Identity, settings: ScoredSettings, known: Known, rules: Rules) -> Self {
        let record = known.old.or(known.new);
        let like_sibling = known.sibling.filter(|sibling| sibling.scores.seeds.len() == settings.first_count());
        let seeds = record.or(like_sibling).map_or_else(|| first_seeds(&id, &settings), |own| own.scores.seeds.clone());
        let mut trial = Self::on(id, settings, seeds);
        trial.repeats_a_seed = known.old.is_none() || rules.mode.overwrites(Kind::Scored);
        let is_count_open = trial.settings.n_seeds.is_none() || trial.settings.max_seeds.is_some();
        trial.reserve = match record {
            Some(record) => record.reserve_seeds().to_vec(),
            None if known.is_old_runnable && is_count_open => {
                further_seeds(&trial.id, &trial.seeds, &[], most_reserve(trial.seeds.len(), &trial.settings))
            }
            None => Vec::new(),
        };
        trial.limit_reserve();
        if let Some((old, new)) = known.old.zip(known.new) {
            trial.pair_records(old, new, rules);
        }
        trial
    }

    /// Either record's reserve may hold the other's first seeds.
    fn pair_records(&mut self, old: &Record, new: &Record, rules: Rules) {
        let all = |record: &Record| record.scores.seeds.iter().chain(record.reserve_seeds()).copied().collect();
        let (in_old, in_new): (HashSet<u32>, HashSet<u32>) = (all(old), all(new));
        let only_in = |own: &Record, other: &HashSet<u32>| {
            own.scores.seeds.iter().copied().filter(|seed| !other.contains(seed)).sorted().collect_vec()
        };
        let (only_old, only_new) = (only_in(old, &in_new), only_in(new, &in_old));
        self.seeds.retain(|seed| in_new.contains(seed));
        self.reserve.retain(|seed| in_new.contains(seed));
        self.seeds_left_out = only_old.len() + only_new.len();
        if self.seeds_left_out == 0 || (rules.pairs_common_seeds && !self.seeds.is_empty()) {
            return;
        }
        let names = if rules.mode == Mode::Compare { ["OLD", "NEW"] } else { ["the baseline", "the file"] };
        let lists = names.into_iter().zip([only_old, only_new]).filter(|(_, seeds)| !seeds.is_empty());
        let lists = lists.map(|(name, seeds)| format!("only {name} has: {}", some_of(&seeds, ", "))).join("\n");
        let advice = match self.seeds.len() {
            0 => "They have none in common: `pybench list --seeds` prints the baseline's".to_owned(),
            common => format!("`--common-seeds` pairs the {common} that both have"),
        };
        let cause = format!("the two sides hold different seeds, so they cannot be paired\n{lists}\n{advice}");
        self.unpaired = Some(Failure::new(Fault::SeedsDiffer, cause));
        (self.seeds, self.reserve) = (new.scores.seeds.clone(), Vec::new());
    }

    /// Keeps the reserve within `max_seeds`.
    pub fn limit_reserve(&mut self) {
        self.reserve.truncate(most_reserve(self.seeds.len(), &self.settings));
    }

    /// With the reserve that `max_seeds` asks for.
    pub fn declared_total(&self) -> Option<usize> {
        self.settings.max_seeds.map(|_| self.seeds.len() + most_reserve(self.seeds.len(), &self.settings))
    }

    pub fn look_sizes(&self) -> Vec<usize> {
        let (first, all) = (self.seeds.len(), self.seeds.len() + self.reserve.len());
        LOOKS.iter().map(|multiple| all.min(multiple * first)).dedup().collect()
    }

    /// The seeds of a look of this size.
    pub fn first(&self, count: usize) -> Vec<u32> {
        self.seeds.iter().chain(&self.reserve).copied().take(count).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Layers;
    use crate::testing::{ramp, record};

    fn trial(settings: ScoredSettings, known: Known, pairs_common_seeds: bool) -> ScoredTrial {
        let rules = Rules { mode: Mode::Compare, layers: &Layers::default(), skips_timed: false, pairs_common_seeds };
        ScoredTrial::new(Identity::named("bench_a"), settings, known, rules)
    }

    #[test]
    fn two_runnable_sides_get_all_looks_unless_a_number_is_declared() {
        let sizes = |n_seeds, max_seeds| {
            let settings = ScoredSettings { n_seeds, max_seeds, ..ScoredSettings::default() };
            trial(settings, Known { is_old_runnable: true, ..Known::default() }, false).look_sizes()
        };
        assert_eq!(sizes(None, None), [30, 60, 120, 240]);
        assert_eq!((sizes(Some(10), None), sizes(Some(10), Some(25))), (vec![10], vec![10, 20, 25]));
        assert_eq!((sizes(None, Some(20)), sizes(Some(5), Some(999))), (vec![20], vec![5, 10, 20, 40]));
    }

    #[test]
    fn files_that_differ_in_seeds_are_paired_only_on_request() {
        let (old, new) = (record("bench_a", ramp(0.0)), record("bench_a", ramp(0.0).at(&[6, 5, 4, 3, 2, 1, 0])));
        let known = Known { old: Some(&old), new: Some(&new), ..Known::default() };
        let [strict, lenient] = [false, true].map(|common| trial(ScoredSettings::default(), known, common));
        assert!(strict.unpaired.unwrap().cause.contains("only OLD has: 7, 8, 9"));
        assert_eq!((lenient.seeds.len(), lenient.seeds_left_out, lenient.unpaired), (7, 3, None));
    }
}
