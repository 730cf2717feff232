//! Seeded changes to simulated scores, for measuring false alarms and catches.
//! Values are 1 plus normal noise, drawn anew on each side unless a scenario says otherwise.

use std::sync::Arc;

use pybench_core::judge::{Correction, Pair, Rule, SuiteOptions, judge_suite};
use pybench_core::model::{Scores, Slot, Status};
use pybench_core::settings::ScoredSettings;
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
        change: "Limit: 2 of 30 seeds fall to 0.1, the rest redrawn",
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

fn scores(values: &Values) -> Scores {
    let slots = 0..values[0].len();
    Scores {
        seeds: (0..values.len() as u32).collect(),
        slots: Arc::new(slots.clone().map(|step| Slot { step: step as i64, metric: "score".to_owned() }).collect()),
        values: slots.flat_map(|slot| values.iter().map(move |seed| seed[slot])).collect(),
    }
}

fn red_share(trials: u64, options: SuiteOptions, suite: impl Fn(&mut Rng) -> Vec<(Values, Values)> + Sync) -> f64 {
    let settings = ScoredSettings::default();
    let is_red = |&trial: &u64| {
        let sides: Vec<_> =
            suite(&mut Rng::seed_from_u64(trial)).iter().map(|(old, new)| (scores(old), scores(new))).collect();
        let pairs: Vec<_> = sides
            .iter()
            .map(|(baseline, current)| Pair { is_repeatable: true, baseline, current, settings: &settings })
            .collect();
        judge_suite(&pairs, options).into_iter().any(|verdict| verdict.unwrap().status == Status::Fail)
    };
    (0..trials).into_par_iter().filter(is_red).count() as f64 / trials as f64
}

impl Scenario {
    pub fn failure_rate(&self, rule: Rule, trials: u64) -> f64 {
        red_share(trials, SuiteOptions { rule, ..SuiteOptions::default() }, |rng| vec![(self.draw)(rng)])
    }
}

/// How often a harmless change to 20 benchmarks fails any of them.
pub fn suite_alarm_rate(correction: Correction, trials: u64) -> f64 {
    let suite = |rng: &mut Rng| (0..20).map(|_| redrawn(rng, 30, |rng| noisy(rng, 1), |_| 0.0)).collect();
    red_share(trials, SuiteOptions { correction, ..SuiteOptions::default() }, suite)
}
