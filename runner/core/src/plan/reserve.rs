//! The seeds that a baseline is to be stored on, and which baselines get a reserve unasked.

use std::sync::Arc;

use itertools::Itertools;

use super::seeds::further_seeds;
use super::trial::{LOOKS, most_reserve};
use super::{Reseeding, ScoredTrial};
use crate::judge::check_finite;
use crate::model::{Failure, Kind, Record, Results, Sample, SeedResults};
use crate::policy::Mode;
use crate::stats::{mean_std, sorted, trimmed};

/// What all the automatic reserves of one run may take, on one core.
const BUDGET_SECONDS: f64 = 10.0;
/// And what they may add to the baseline: about a megabyte.
const BUDGET_VALUES: f64 = 50_000.0;
/// A worker's first seed also pays for its start.
const SLOWEST_PERCENT: f64 = 10.0;

/// A baseline that is about to be stored.
#[derive(Clone, Debug)]
pub struct Intent<'a> {
    pub trial: &'a ScoredTrial,
    pub seeds: Vec<u32>,
    pub reserve: Vec<u32>,
    /// No number of seeds is declared, so the reserve is as much of that as is cheap.
    pub is_automatic: bool,
}

impl<'a> Intent<'a> {
    /// `improved` is the verdict against `stored`.
    pub fn new(trial: &'a ScoredTrial, stored: Option<&Record>, mode: Mode, improved: bool) -> Self {
        let settings = &trial.settings;
        let seeds = match mode {
            Mode::Update { reseeding, .. } => {
                let resample = reseeding.resample && stored.is_some();
                Reseeding { resample, ..reseeding }.seeds(trial, improved)
            }
            _ => trial.seeds.clone(),
        };
        let chosen = stored.and_then(|record| record.reserve.as_ref()).filter(|reserve| !reserve.is_automatic);
        let most = most_reserve(seeds.len(), settings);
        let (count, is_automatic) = match (settings.max_seeds, chosen, settings.n_seeds) {
            (Some(_), ..) => (most, false),
            (None, Some(chosen), _) => (most.min(chosen.scores.seeds.len()), false),
            (None, None, Some(_)) => (0, false),
            (None, None, None) => (most, true),
        };
        let kept = stored.filter(|_| seeds[0] == trial.seeds[0]).map_or(&[][..], Record::reserve_seeds);
        Self { trial, reserve: further_seeds(&trial.id, &seeds, kept, count), seeds, is_automatic }
    }

    /// Those without which nothing is stored.
    pub fn needed(&self) -> Vec<u32> {
        if self.is_automatic { self.seeds.clone() } else { self.with_reserve(self.reserve.len()) }
    }

    pub fn with_reserve(&self, count: usize) -> Vec<u32> {
        [&self.seeds[..], &self.reserve[..count]].concat()
    }

    /// The sizes of reserve that fill a look, the largest first.
    fn useful_counts(&self) -> impl Iterator<Item = usize> {
        let counts = LOOKS.iter().rev().map(|multiple| self.reserve.len().min((multiple - 1) * self.seeds.len()));
        counts.filter(|&count| count > 0).dedup()
    }

    /// What to store, and why that lacks an automatic reserve, if a seed of it failed.
    pub fn sample(&self, results: &SeedResults, mode: Mode) -> Result<(Sample, Option<Failure>), Failure> {
        let settings = &self.trial.settings;
        let sample_of = |seeds: &[u32]| {
            let scores = results.scores(seeds, settings.carry_forward)?;
            if !mode.overwrites(Kind::Scored) {
                check_finite(&scores, &settings.metrics)?;
            }
            Ok::<_, Failure>(Sample::split(Arc::new(scores), self.seeds.len(), self.is_automatic))
        };
        let needed = sample_of(&self.needed())?;
        if !self.is_automatic {
            return Ok((needed, None));
        }
        let was_tried = |seeds: &Vec<u32>| !results.failures.is_empty() || results.lacking(seeds).is_empty();
        Ok(
            match self
                .useful_counts()
                .map(|count| self.with_reserve(count))
                .find(was_tried)
                .map(|seeds| sample_of(&seeds))
            {
                Some(Ok(sample)) => (sample, None),
                Some(Err(failure)) => (needed, Some(failure)),
                None => (needed, None),
            },
        )
    }
}

/// One more seed, in shares of the budgets.
#[derive(Clone, Copy)]
struct Price {
    time: f64,
    size: f64,
}

fn price(results: &SeedResults) -> Option<Price> {
    let seconds = Some(sorted(results.seconds.iter().copied())).filter(|seconds| !seconds.is_empty())?;
    let slots = results.rows.iter().map(|rows| rows.slots.len()).max().filter(|_| results.failures.is_empty())?;
    let time = mean_std(trimmed(&seconds, SLOWEST_PERCENT)).0 / BUDGET_SECONDS;
    // The seed itself is stored too.
    Some(Price { time, size: (slots + 1) as f64 / BUDGET_VALUES })
}

/// The automatic reserves that the budgets allow, cheapest first, each with its size.
pub fn cheap_reserves<'a, 't>(intents: &'a [Intent<'t>], results: &Results) -> Vec<(&'a Intent<'t>, usize)> {
    let automatic = intents.iter().filter(|intent| intent.is_automatic);
    let priced = automatic.filter_map(|intent| Some((intent, price(results.scored.get(&intent.trial.id.name)?)?)));
    let cost = |(intent, price): &(&Intent, Price)| price.time.max(price.size) * intent.seeds.len() as f64;
    let (mut time_left, mut size_left, mut granted) = (1.0, 1.0, Vec::new());
    for (intent, Price { time, size }) in priced.sorted_by(|a, b| cost(a).total_cmp(&cost(b))) {
        let fits = |&count: &usize| count as f64 * time <= time_left && count as f64 * size <= size_left;
        if let Some(count) = intent.useful_counts().find(fits) {
            (time_left, size_left) = (time_left - count as f64 * time, size_left - count as f64 * size);
            granted.push((intent, count));
        }
    }
    granted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Identity;
    use crate::testing::{ramp, results_of};

    #[test]
    fn the_cheapest_get_their_reserves_first() {
        let costs = [("slow", 5.0), ("middling", 0.1), ("quick", 0.09)];
        let trials = costs.map(|(name, _)| ScoredTrial::on(Identity::named(name), Default::default(), ramp(0.0).seeds));
        let intents =
            trials.each_ref().map(|trial| Intent::new(trial, None, Mode::Run { accepts_goldens: false }, false));
        let measured = |(name, time): (&str, f64)| {
            (name.to_owned(), SeedResults { seconds: vec![time], ..results_of(&ramp(0.0)) })
        };
        let results = Results { scored: costs.map(measured).into(), ..Results::default() };
        let granted =
            cheap_reserves(&intents, &results).into_iter().map(|(intent, count)| (&*intent.trial.id.name, count));
        assert_eq!(granted.collect_vec(), [("quick", 70), ("middling", 30)]);
    }
}
