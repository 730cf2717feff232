//! The work that a plan asks of a runnable side, and how machines share it.

use anyhow::{Context, Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Intent, Plan, ScoredTrial};
use crate::model::{Failure, Results, SeedResults};
use crate::policy::{Mode, Renewal};
use crate::settings::{ScoredSettings, TimedSettings};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScoredJob {
    pub name: String,
    pub settings: ScoredSettings,
    pub seeds: Vec<u32>,
    /// One of them, to run again in a fresh worker where the backend does not promise the same result.
    pub repeated_seed: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TimedJob {
    pub name: String,
    pub settings: TimedSettings,
    pub renewal: Renewal,
    pub alpha_share: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Jobs {
    pub scored: Vec<ScoredJob>,
    pub timed: Vec<TimedJob>,
}

impl ScoredTrial {
    pub fn job(&self, seeds: Vec<u32>) -> ScoredJob {
        // The last one has the most behind it in a worker that keeps state.
        let repeated_seed = self.seeds.last().copied().filter(|seed| self.repeats_a_seed && seeds.contains(seed));
        ScoredJob { name: self.id.name.clone(), settings: self.settings.clone(), seeds, repeated_seed }
    }
}

impl Jobs {
    pub fn of(plan: &Plan, mode: Mode) -> Self {
        let scored = plan.scored.iter().map(|trial| trial.job(trial.seeds.clone()));
        let timed = plan.timed.iter().map(|trial| TimedJob {
            name: trial.id.name.clone(),
            settings: trial.settings.clone(),
            renewal: mode.renewal(),
            alpha_share: trial.alpha_share,
        });
        Self { scored: scored.collect(), timed: timed.collect() }
    }

    /// A merge runs nothing, so the parts hold the seeds of every look, and those that `intents` need.
    pub fn for_merge(plan: &Plan, mode: Mode, intents: &[Intent]) -> Self {
        let intents = intents.iter().into_group_map_by(|intent| &intent.trial.id.name);
        let scored = plan.scored.iter().map(|trial| {
            let to_store = intents.get(&trial.id.name).into_iter().flatten().flat_map(|intent| intent.needed());
            trial.job(trial.first(usize::MAX).into_iter().chain(to_store).unique().collect())
        });
        Self { scored: scored.collect(), ..Self::of(plan, mode) }
    }

    /// Leaves only the seeds that have no result yet. A benchmark that has failed gets no more.
    pub fn skip_known(&mut self, results: &Results) {
        for job in &mut self.scored {
            if let Some(known) = results.scored.get(&job.name) {
                job.seeds = if known.failures.is_empty() { known.lacking(&job.seeds) } else { Vec::new() };
                job.repeated_seed = job.repeated_seed.filter(|seed| job.seeds.contains(seed));
            }
        }
        self.scored.retain(|job| !job.seeds.is_empty());
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.scored.retain(|job| is_kept(&job.name));
        self.timed.retain(|job| is_kept(&job.name));
    }

    /// How many pieces the work can be split into: seeds, and whole timed benchmarks.
    pub fn pieces(&self) -> usize {
        self.scored.iter().map(|job| job.seeds.len()).sum::<usize>() + self.timed.len()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.scored.iter().map(|job| &job.name).chain(self.timed.iter().map(|job| &job.name))
    }

    pub fn all_failed(&self, failure: &Failure) -> Results {
        Results {
            scored: self.scored.iter().map(|job| (job.name.clone(), SeedResults::failed(failure.clone()))).collect(),
            timed: self.timed.iter().map(|job| (job.name.clone(), Err(failure.clone()))).collect(),
        }
    }

    /// Pieces are dealt round like cards, so that slow benchmarks spread evenly.
    pub fn share(&self, partition: Partition) -> Self {
        let mut turns = (1..=partition.count).cycle();
        let mut is_ours = || turns.next() == Some(partition.index);
        let mut share = Self::default();
        for job in &self.scored {
            let seeds: Vec<u32> = job.seeds.iter().copied().filter(|_| is_ours()).collect();
            if !seeds.is_empty() {
                let repeated_seed = job.repeated_seed.filter(|seed| seeds.contains(seed));
                share.scored.push(ScoredJob {
                    name: job.name.clone(),
                    settings: job.settings.clone(),
                    seeds,
                    repeated_seed,
                });
            }
        }
        share.timed.extend(self.timed.iter().filter(|_| is_ours()).cloned());
        share
    }
}

/// Part `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partition {
    pub index: usize,
    pub count: usize,
}

impl std::str::FromStr for Partition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        parsed.filter(|part| (1..=part.count).contains(&part.index)).context("expected M/N, with M from 1 to N")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn pieces(jobs: &Jobs) -> Vec<(String, Option<u32>)> {
        let seeds = jobs.scored.iter().flat_map(|job| job.seeds.iter().map(|&seed| (job.name.clone(), Some(seed))));
        seeds.chain(jobs.timed.iter().map(|job| (job.name.clone(), None))).collect()
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn shares_are_even_and_hold_each_piece_once(
            seeds in prop::collection::vec(1..20u32, 0..5), timed in 0..4usize, count in 1..30usize
        ) {
            let scored = seeds.iter().enumerate().map(|(index, &seeds)| ScoredJob {
                name: index.to_string(), settings: Default::default(), seeds: (0..seeds).collect(), repeated_seed: None,
            });
            let timed = (0..timed).map(|index| TimedJob {
                name: format!("t{index}"), settings: Default::default(), renewal: Renewal::Missing, alpha_share: 1.0,
            });
            let jobs = Jobs { scored: scored.collect(), timed: timed.collect() };
            let shares = (1..=count).map(|index| jobs.share(Partition { index, count })).collect_vec();
            prop_assert!(shares.iter().all(|share| share.pieces().abs_diff(jobs.pieces() / count) <= 1));
            prop_assert!(shares.iter().flat_map(pieces).sorted().eq(pieces(&jobs).into_iter().sorted()));
        }
    }
}
