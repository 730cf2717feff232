//! Which seeds a benchmark runs on. They follow from its function's name, so that machines agree without talking
//! and the points of a sweep can be paired.

use std::collections::HashSet;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::ScoredTrial;
use crate::model::Identity;
use crate::settings::ScoredSettings;

/// How `update` was asked to choose seeds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reseeding {
    pub resample: bool,
    pub n_seeds: Option<usize>,
}

/// Distinct seeds that follow from `key` alone, and are not among those `taken`.
fn draw(key: &[&[u8]], count: usize, taken: &[u32]) -> Vec<u32> {
    let mut stream = ChaCha8Rng::from_seed(*blake3::hash(&key.join(&0)).as_bytes());
    let mut seen: HashSet<u32> = taken.iter().copied().collect();
    std::iter::repeat_with(|| stream.next_u32()).filter(|&seed| seen.insert(seed)).take(count).collect()
}

pub fn first_seeds(id: &Identity, settings: &ScoredSettings) -> Vec<u32> {
    draw(&[id.function().as_bytes()], settings.first_count(), &[])
}

/// A reserve for `first`, which begins with those of `kept` that it can.
pub(super) fn further_seeds(id: &Identity, first: &[u32], kept: &[u32], count: usize) -> Vec<u32> {
    let taken: HashSet<&u32> = first.iter().collect();
    let kept: Vec<u32> = kept.iter().copied().filter(|seed| !taken.contains(seed)).take(count).collect();
    // Fresh first seeds get a fresh reserve.
    let key = [id.function().as_bytes(), b"reserve", &first[0].to_le_bytes()];
    [&kept[..], &draw(&key, count - kept.len(), &[first, &kept].concat())].concat()
}

impl Reseeding {
    pub fn count(self, trial: &ScoredTrial) -> usize {
        self.n_seeds.unwrap_or(trial.seeds.len().max(trial.settings.n_seeds.unwrap_or(0)))
    }

    /// The seeds to store once a trial is judged. An improvement gets fresh ones, because it may be a
    /// lucky draw, which the next harmless change would fail against.
    pub fn seeds(self, trial: &ScoredTrial, improved: bool) -> Vec<u32> {
        let (name, judged, count) = (trial.id.function().as_bytes(), &trial.seeds, self.count(trial));
        if self.resample || improved {
            let previous: Vec<u8> = judged.iter().flat_map(|seed| seed.to_le_bytes()).collect();
            return draw(&[name, &previous], count, judged);
        }
        let kept = &judged[..count.min(judged.len())];
        [kept, &draw(&[name], count - kept.len(), kept)].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial(declared: Option<usize>) -> ScoredTrial {
        let seeds = first_seeds(&Identity::named("bench_a"), &ScoredSettings::default());
        let settings = ScoredSettings { n_seeds: declared, ..ScoredSettings::default() };
        ScoredTrial::on(Identity::named("bench_a"), settings, seeds)
    }

    #[test]
    fn first_seeds_are_those_of_every_release() {
        assert_eq!((trial(None).seeds.len(), trial(None).seeds[0]), (30, 722_961_380));
    }

    #[test]
    fn a_declared_number_only_extends_and_a_flag_also_cuts() {
        let stored = |declared, n_seeds| Reseeding { resample: false, n_seeds }.seeds(&trial(declared), false);
        let judged = trial(None).seeds;
        assert_eq!(stored(Some(10), None), judged);
        assert_eq!(stored(None, Some(10)), judged[..10]);
        assert_eq!((stored(Some(40), None).len(), &stored(Some(40), None)[..30]), (40, &judged[..]));
    }

    #[test]
    fn the_points_of_a_sweep_share_their_seeds() {
        let seeds = |name| first_seeds(&Identity::named(name), &ScoredSettings::default());
        assert_eq!(seeds("bench_a_lr=1"), seeds("bench_a_lr=2"));
    }

    #[test]
    fn fresh_seeds_avoid_the_judged_ones() {
        let fresh = Reseeding::default().seeds(&trial(None), true);
        assert!(fresh.len() == 30 && fresh.iter().all(|seed| !trial(None).seeds.contains(seed)));
    }
}
