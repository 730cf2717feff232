//! One scored benchmark against its baseline, up to what the rest of the suite decides.

use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;

use super::slot::{SlotResult, SlotTest};
use super::{Pair, Rule};
use crate::model::{Failure, Fault, Scores, SeedChange, Slot, Status, Verdict, Warning, limits};
use crate::stats::permutation::{Direction, NullDistribution, enumerates, p_floor, seeds_to_reach};
use crate::stats::t_quantile;

/// Enough to tell one broken seed from a broad drop.
const WORST_SEEDS: usize = 3;
/// Fewer slots than this are tested faster than they are handed to another thread.
pub(super) const SLOTS_PER_TASK: usize = 256;
/// The Python pybench's number, with which up to 12 seeds are enumerated.
const FEWEST_PATTERNS: usize = 4096;
/// So many patterns fall beyond the level by chance, which makes p there good to about a fifth.
const PATTERNS_BEYOND_LEVEL: f64 = 20.0;

/// Refuses a number of seeds with which no regression could ever fail.
pub fn check_power(seeds: usize, alpha: f64) -> Result<(), Failure> {
    let needed = seeds_to_reach(alpha);
    if seeds >= needed {
        return Ok(());
    }
    let cause =
        format!("with {seeds} seeds no regression could fail at alpha {alpha}: it needs at least {needed} seeds");
    Err(Failure::new(Fault::TooFewSeeds, cause))
}

struct PValues {
    worse: f64,
    /// Of the mirror image.
    better: f64,
    /// Under severity alone.
    meta: f64,
}

pub struct Analysis<'a> {
    pair: &'a Pair<'a>,
    rule: Rule,
    t_crit: f64,
    /// Sorted, so that the order in a file changes nothing.
    seeds: Vec<u32>,
    slots: Vec<SlotResult>,
    pub changed_seeds: usize,
}

impl<'a> Analysis<'a> {
    /// Tests the slots that both sides have.
    pub fn new(pair: &'a Pair<'a>, rule: Rule) -> Result<Self, Failure> {
        let Pair { baseline, current, settings, .. } = pair;
        let seeds: Vec<u32> = baseline.seeds.iter().copied().sorted_unstable().collect();
        let n = seeds.len();
        check_power(n, settings.alpha)?;
        let positions = |scores: &Scores| {
            let positions = scores.seed_positions(&seeds).filter(|_| scores.seeds.len() == n);
            let cause = "the two sides hold different seeds, so they cannot be paired";
            positions.ok_or_else(|| Failure::new(Fault::SeedsDiffer, cause))
        };
        let (old_positions, new_positions) = (positions(baseline)?, positions(current)?);
        let shared: Vec<(usize, usize)> = (0..baseline.slots.len())
            .merge_join_by(0..current.slots.len(), |&old, &new| baseline.slots[old].cmp(&current.slots[new]))
            .filter_map(EitherOrBoth::both)
            .collect();
        let test = SlotTest {
            t_crit: t_quantile(settings.alpha, n - 1),
            spread_t_crit: -t_quantile(settings.alpha / shared.len().max(1) as f64, n - 2),
            min_effect: settings.min_effect,
            combined: rule == Rule::Combined,
            is_repeatable: pair.is_repeatable,
        };
        let ordered = |column: &[f64], positions: &[usize]| positions.iter().map(|&i| column[i]).collect_vec();
        let run = |(old, new)| {
            let before = ordered(baseline.column(old), &old_positions);
            let slot: &Slot = &baseline.slots[old];
            test.run(slot, settings.metrics.sign(&slot.metric), &before, &ordered(current.column(new), &new_positions))
        };
        let slots: Vec<SlotResult> = shared.into_par_iter().with_min_len(SLOTS_PER_TASK).map(run).collect();
        let changed_seeds = (0..n).filter(|&i| slots.iter().any(|slot| slot.differences[i] != 0.0)).count();
        Ok(Self { pair, rule, t_crit: test.t_crit, seeds, slots, changed_seeds })
    }

    pub fn alpha(&self) -> f64 {
        self.pair.settings.alpha
    }

    /// The verdict within a suite whose correction factor is `k`.
    pub fn conclude(mut self, k: usize, n_perm: Option<usize>) -> Result<Verdict, Failure> {
        let (n, alpha) = (self.seeds.len(), self.alpha());
        let level = alpha / k as f64;
        let enough = (PATTERNS_BEYOND_LEVEL * k as f64 / alpha).ceil() as usize;
        let n_perm = n_perm.unwrap_or(enough.clamp(FEWEST_PATTERNS, limits::PATTERNS));
        if !enumerates(n, n_perm) && 1.0 / (n_perm as f64 + 1.0) >= level {
            let needed = level.recip().ceil();
            let cause =
                format!("{n_perm} permutations cannot reach p < {level:.3e}: raise --n-perm to at least {needed}");
            return Err(Failure::new(Fault::TooFewPermutations, cause));
        }
        let p = self.p_values(n_perm);
        let out_of_reach = p_floor(n) >= level;
        let adjust = |p: f64| if out_of_reach && p <= p_floor(n) { p } else { (k as f64 * p).min(1.0) };
        let (adjusted_p, improved_p) = (adjust(p.worse), adjust(p.better));
        let collapsed_seeds = self.fallen_seeds(|slot| slot.verdict.collapsed);
        let status = if adjusted_p < alpha || !collapsed_seeds.is_empty() {
            Status::Fail
        } else if improved_p < alpha {
            Status::Improved
        } else {
            Status::Pass
        };

        let mut warnings = self.warnings(status);
        if out_of_reach {
            warnings.push(Warning::FewSeedsForSuite { seeds: n, benchmarks: k, needed: seeds_to_reach(level) });
        }
        let ranking = self.ranking();
        Ok(Verdict {
            status,
            p: p.worse,
            adjusted_p,
            meta_p: p.meta,
            improved_p,
            alpha,
            changed_seeds: self.changed_seeds,
            collapsed_seeds,
            worst_seeds: ranking.first().map_or(Vec::new(), |&worst| self.worst_seeds(&self.slots[worst])),
            ranking,
            slots: self.slots.into_iter().map(|slot| slot.verdict).collect(),
            warnings,
        })
    }

    fn p_values(&mut self, n_perm: usize) -> PValues {
        let any_worse = self.slots.iter().any(|slot| slot.verdict.flagged);
        let any_better = self.slots.iter().any(|slot| slot.flagged_better);
        if !any_worse && !any_better {
            return PValues { worse: 1.0, better: 1.0, meta: 1.0 };
        }
        let columns: Vec<_> = self.slots.iter_mut().filter_map(|slot| slot.columns.take()).collect();
        let null = NullDistribution::new(&columns, self.seeds.len(), n_perm, self.t_crit);
        let p = |direction| match self.rule {
            Rule::Combined => null.combined_p(direction),
            Rule::Severity => null.severity_p(direction),
        };
        PValues {
            worse: if any_worse { p(Direction::Worse) } else { 1.0 },
            better: if any_better { p(Direction::Better) } else { 1.0 },
            meta: null.severity_p(Direction::Worse),
        }
    }

    fn fallen_seeds(&self, counts: impl Fn(&SlotResult) -> bool) -> Vec<u32> {
        let positions = self.slots.iter().filter(|slot| counts(slot)).flat_map(|slot| &slot.fallen);
        positions.map(|&i| self.seeds[i]).sorted_unstable().dedup().collect()
    }

    fn ranking(&self) -> Vec<usize> {
        let order = |&a: &usize, &b: &usize| {
            let (a, b) = (&self.slots[a].verdict, &self.slots[b].verdict);
            b.collapsed.cmp(&a.collapsed).then(a.t.total_cmp(&b.t))
        };
        (0..self.slots.len()).sorted_by(order).collect()
    }

    fn worst_seeds(&self, slot: &SlotResult) -> Vec<SeedChange> {
        let value = |scores: &Scores, seed: u32| {
            let column = scores.column(scores.position(&slot.verdict.slot).expect("the slot is shared"));
            column[scores.seeds.iter().position(|&own| own == seed).expect("the seed is shared")]
        };
        let worse = self.seeds.iter().zip(&slot.differences).filter(|(_, d)| **d < 0.0);
        let change = |(&seed, _)| SeedChange {
            seed,
            baseline: value(self.pair.baseline, seed),
            current: value(self.pair.current, seed),
        };
        worse.k_smallest_by(WORST_SEEDS, |a, b| a.1.total_cmp(b.1).then(a.0.cmp(b.0))).map(change).collect()
    }

    fn warnings(&self, status: Status) -> Vec<Warning> {
        let slots_where = |holds: fn(&SlotResult) -> bool| {
            let slots = self.slots.iter().filter(|slot| holds(slot)).map(|slot| slot.verdict.slot.clone());
            Some(slots.collect_vec()).filter(|slots| !slots.is_empty())
        };
        let mut warnings = Vec::new();
        warnings.extend(slots_where(|slot| slot.spread_grew).map(Warning::SpreadGrew));
        warnings.extend(slots_where(|slot| slot.verdict.effect_size.is_none()).map(Warning::MeanNearZero));
        if status == Status::Fail || !self.pair.is_repeatable {
            return warnings;
        }
        let fallen = self.fallen_seeds(|_| true);
        let moved = self.changed_seeds;
        let too_few = self.pair.settings.min_effect.is_none() || p_floor(moved) >= self.alpha();
        let all_worse = || self.slots.iter().all(|slot| slot.differences.iter().all(|&d| d <= 0.0));
        if !fallen.is_empty() {
            warnings.push(Warning::SeedsCollapsed(fallen));
        } else if moved > 0 && too_few && all_worse() {
            warnings.push(Warning::AllMovedSeedsWorse { moved });
        }
        warnings
    }
}
