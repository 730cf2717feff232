//! Seeded changes to simulated scores, for measuring false alarms and catches.
//! Values are 1 plus normal noise, drawn anew on each side unless a scenario says otherwise.

use std::collections::BTreeMap;
use std::sync::Arc;

use pybench_core::judge::{Correction, Evidence, Rounds, Rule, SuiteOptions};
use pybench_core::model::{Identity, Record, Results, Sample, Scores, Slot, Status};
use pybench_core::plan::ScoredTrial;
use pybench_core::policy::Mode;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng as Rng;
use rayon::prelude::*;

const NOISE: f64 = 0.05;
/// The deviation of one paired difference.
const DEVIATION: f64 = NOISE * std::f64::consts::SQRT_2;

/// Seed by seed, then slot by slot.
type Values = Vec<Vec<f64>>;

pub struct Scenario {
    pub change: &'static str,
    draw: fn(&mut Rng) -> (Values, Values),
}

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt() * (std::f64::consts::TAU * rng.random::<f64>()).cos()
}

fn noisy(rng: &mut Rng, slots: usize) -> Vec<f64> {
    (0..slots).map(|_| 1.0 + NOISE * normal(rng)).collect()
}

/// Draws both sides by `seed`, and lowers the new one by `drop` of each slot.
fn redrawn(
    rng: &mut Rng,
    seeds: usize,
    seed: impl Fn(&mut Rng) -> Vec<f64>,
    drop: impl Fn(usize) -> f64,
) -> (Values, Values) {
    let old = (0..seeds).map(|_| seed(rng)).collect();
    (old, (0..seeds).map(|_| seed(rng).iter().enumerate().map(|(slot, x)| x - drop(slot)).collect()).collect())
}

fn first(size: f64) -> impl Fn(usize) -> f64 {
    move |slot| if slot == 0 { size } else { 0.0 }
}

fn sharing_an_offset(rng: &mut Rng) -> Vec<f64> {
    let offset = NOISE * normal(rng);
    noisy(rng, 100).iter().map(|x| x + offset).collect()
}

fn heavy_tailed(rng: &mut Rng, slots: usize) -> Vec<f64> {
    (0..slots).map(|_| 1.0 + NOISE * normal(rng) / (-(1.0 - rng.random::<f64>()).ln()).sqrt()).collect()
}

fn accuracy_and_walk(rng: &mut Rng) -> Vec<f64> {
    let (mut values, mut walk) = (noisy(rng, 1), 1.0);
    for _ in 0..100 {
        walk += NOISE * normal(rng);
        values.push(walk);
    }
    values
}

fn with_seeds_at((old, mut new): (Values, Values), seeds: usize, value: f64) -> (Values, Values) {
    new[..seeds].fill(vec![value]);
    (old, new)
}

pub const SCENARIOS: [Scenario; 12] = [
    Scenario {
        change: "None; 100 steps sharing a per-seed offset; 10 seeds",
        draw: |rng| redrawn(rng, 10, sharing_an_offset, |_| 0.0),
    },
    Scenario {
        change: "None; 3 metrics, Student noise with 2 degrees; 30 seeds",
        draw: |rng| redrawn(rng, 30, |rng| heavy_tailed(rng, 3), |_| 0.0),
    },
    Scenario {
        change: "All 100 steps worse by 0.03; 10 seeds",
        draw: |rng| redrawn(rng, 10, |rng| noisy(rng, 100), |_| 0.03),
    },
    Scenario {
        change: "One step of 200 worse by 0.33; 10 seeds",
        draw: |rng| redrawn(rng, 10, |rng| noisy(rng, 200), first(0.33)),
    },
    Scenario {
        change: "One score worse by half a deviation; 30 seeds",
        draw: |rng| redrawn(rng, 30, |rng| noisy(rng, 1), first(0.5 * DEVIATION)),
    },
    Scenario {
        change: "One of 3 metrics worse by 0.6 deviation; 30 seeds",
        draw: |rng| redrawn(rng, 30, |rng| noisy(rng, 3), first(0.6 * DEVIATION)),
    },
    Scenario {
        change: "All 100 steps worse by 0.006; 10 seeds",
        draw: |rng| redrawn(rng, 10, |rng| noisy(rng, 100), |_| 0.006),
    },
    Scenario {
        change: "Accuracy worse by 1 deviation beside a 100-step random walk; 30 seeds",
        draw: |rng| redrawn(rng, 30, accuracy_and_walk, first(DEVIATION)),
    },
    Scenario {
        change: "All 30 seeds worse by 0.2, and one diverges to -14",
        draw: |rng| with_seeds_at(redrawn(rng, 30, |rng| noisy(rng, 1), |_| 0.2), 1, -14.0),
    },
    Scenario {
        change: "2 of 30 seeds fall to 0.1, the rest identical",
        draw: |rng| {
            let (old, _) = redrawn(rng, 30, |rng| noisy(rng, 1), |_| 0.0);
            with_seeds_at((old.clone(), old), 2, 0.1)
        },
    },
    Scenario {
        change: "2 of 30 seeds fall to 0.1, the rest redrawn",
        draw: |rng| with_seeds_at(redrawn(rng, 30, |rng| noisy(rng, 1), |_| 0.0), 2, 0.1),
    },
    Scenario {
        change: "Limit: none; 20 heavy-tailed metrics, exactly 1 of 30 seeds redrawn",
        draw: |rng| {
            let (old, mut new) = redrawn(rng, 30, |rng| heavy_tailed(rng, 20), |_| 0.0);
            new[1..].clone_from_slice(&old[1..]);
            (old, new)
        },
    },
];

/// Enough for 30 seeds and a whole reserve.
const MOST_SEEDS: usize = 240;

fn one_noisy(rng: &mut Rng) -> Vec<f64> {
    noisy(rng, 1)
}

/// Draws each side in its own way.
fn sides(rng: &mut Rng, old: impl Fn(&mut Rng) -> Vec<f64>, new: impl Fn(&mut Rng) -> Vec<f64>) -> (Values, Values) {
    ((0..MOST_SEEDS).map(|_| old(rng)).collect(), (0..MOST_SEEDS).map(|_| new(rng)).collect())
}

fn harmless(rng: &mut Rng, seed: impl Fn(&mut Rng) -> Vec<f64>) -> (Values, Values) {
    sides(rng, &seed, &seed)
}

fn breaking(rate: f64, to: f64, seed: impl Fn(&mut Rng) -> Vec<f64>) -> impl Fn(&mut Rng) -> Vec<f64> {
    move |rng| if rng.random::<f64>() < rate { vec![to] } else { seed(rng) }
}

/// Each has enough seeds for all rounds.
pub const ROUND_SCENARIOS: [Scenario; 11] = [
    Scenario { change: "None; normal", draw: |rng| harmless(rng, one_noisy) },
    Scenario {
        change: "None; 3 metrics, Student noise with 2 degrees",
        draw: |rng| harmless(rng, |rng| heavy_tailed(rng, 3)),
    },
    Scenario {
        change: "None; 3 log-normal losses",
        draw: |rng| harmless(rng, |rng| (0..3).map(|_| -normal(rng).exp()).collect()),
    },
    Scenario {
        change: "None; solved or not, 95% solved",
        draw: |rng| harmless(rng, breaking(0.05, 0.0, |_| vec![1.0])),
    },
    Scenario {
        change: "None; 4% of seeds diverge on both sides",
        draw: |rng| harmless(rng, breaking(0.04, 0.1, one_noisy)),
    },
    Scenario {
        change: "Worse by half a deviation",
        draw: |rng| redrawn(rng, MOST_SEEDS, one_noisy, first(DEVIATION / 2.0)),
    },
    Scenario {
        change: "Worse by a quarter of a deviation",
        draw: |rng| redrawn(rng, MOST_SEEDS, one_noisy, first(DEVIATION / 4.0)),
    },
    Scenario {
        change: "One of 3 metrics worse by 0.3 deviation",
        draw: |rng| redrawn(rng, MOST_SEEDS, |rng| noisy(rng, 3), first(0.3 * DEVIATION)),
    },
    Scenario {
        change: "One seed in 15 breaks",
        draw: |rng| sides(rng, one_noisy, breaking(1.0 / 15.0, 0.1, one_noisy)),
    },
    Scenario {
        change: "Always at a cap; now one seed in 10 falls",
        draw: |rng| sides(rng, |_| vec![1.0], breaking(0.1, 0.0, |_| vec![1.0])),
    },
    Scenario {
        change: "The spread triples",
        draw: |rng| sides(rng, one_noisy, |rng| vec![1.0 + 3.0 * NOISE * normal(rng)]),
    },
];

fn scores(values: &Values) -> Scores {
    let slots = 0..values[0].len();
    Scores {
        seeds: (0..values.len() as u32).collect(),
        slots: Arc::new(slots.clone().map(|step| Slot { step: step as i64, metric: "score".to_owned() }).collect()),
        values: slots.flat_map(|slot| values.iter().map(move |seed| seed[slot])).collect(),
    }
}

/// How many of the drawn seeds the first look takes, and the last.
#[derive(Clone, Copy)]
pub struct Seeds {
    pub first: usize,
    pub most: usize,
}

pub struct Rates {
    /// The share of runs that fail.
    pub red: f64,
    /// The mean number that a benchmark ran.
    pub seeds: f64,
}

/// Whether the suite fails, and the mean number of seeds that it took.
fn judge(suite: &[(Values, Values)], Seeds { first, most }: Seeds, options: SuiteOptions) -> (bool, f64) {
    let (mut old, mut new, mut trials) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for (index, (before, after)) in suite.iter().enumerate() {
        let (id, drawn) = (Identity::named(&format!("bench_{index}")), before.len());
        for (side, values) in [(&mut old, before), (&mut new, after)] {
            let sample = Sample { scores: Arc::new(scores(values)), reserve: None };
            side.insert(id.name.clone(), Record::new(&id, sample, &Default::default()));
        }
        let (first, most) = (first.min(drawn) as u32, most.min(drawn) as u32);
        let trial = ScoredTrial::on(id, Default::default(), (0..first).collect());
        trials.push(ScoredTrial { reserve: (first..most).collect(), ..trial });
    }
    let (goldens, results) = (&BTreeMap::new(), &Results::default());
    let [old, new] = [&old, &new].map(|records| Evidence { records, goldens, results });
    let mut rounds = Rounds::new(&trials, Mode::Compare, options);
    while rounds.look(old, new).is_some() {}
    let outcomes = rounds.into_outcomes();
    assert!(outcomes.iter().all(|outcome| outcome.error.is_none()));
    let seeds: usize = outcomes.iter().map(|outcome| outcome.scored().unwrap().current.seeds.len()).sum();
    (outcomes.iter().any(|outcome| outcome.status == Status::Fail), seeds as f64 / suite.len() as f64)
}

fn rates(
    trials: u64,
    seeds: Seeds,
    options: SuiteOptions,
    suite: impl Fn(&mut Rng) -> Vec<(Values, Values)> + Sync,
) -> Rates {
    let runs: Vec<_> = (0..trials)
        .into_par_iter()
        .map(|trial| judge(&suite(&mut Rng::seed_from_u64(trial)), seeds, options))
        .collect();
    let mean = |figure: fn(&(bool, f64)) -> f64| runs.iter().map(figure).sum::<f64>() / trials as f64;
    Rates { red: mean(|run| f64::from(run.0)), seeds: mean(|run| run.1) }
}

impl Scenario {
    /// In one look at all of its seeds.
    pub fn failure_rate(&self, rule: Rule, trials: u64) -> f64 {
        let (seeds, options) =
            (Seeds { first: MOST_SEEDS, most: MOST_SEEDS }, SuiteOptions { rule, ..SuiteOptions::default() });
        rates(trials, seeds, options, |rng| vec![(self.draw)(rng)]).red
    }

    /// On 30 seeds, and then with a whole reserve.
    pub fn in_rounds(&self, trials: u64) -> [Rates; 2] {
        [30, MOST_SEEDS]
            .map(|most| rates(trials, Seeds { first: 30, most }, SuiteOptions::default(), |rng| vec![(self.draw)(rng)]))
    }
}

pub const SUITE_SEEDS: [Seeds; 8] = [
    Seeds { first: 5, most: 5 },
    Seeds { first: 6, most: 6 },
    Seeds { first: 7, most: 7 },
    Seeds { first: 8, most: 8 },
    Seeds { first: 30, most: 30 },
    Seeds { first: 5, most: 40 },
    Seeds { first: 8, most: 64 },
    Seeds { first: 30, most: 240 },
];

/// A harmless change to 20 benchmarks, each of so many metrics.
pub fn harmless_suite(seeds: Seeds, metrics: usize, correction: Correction, trials: u64) -> Rates {
    let suite = |rng: &mut Rng| (0..20).map(|_| redrawn(rng, seeds.most, |rng| noisy(rng, metrics), |_| 0.0)).collect();
    rates(trials, seeds, SuiteOptions { correction, ..SuiteOptions::default() }, suite)
}
