//! One look at one scored benchmark, up to what the rest of the suite decides.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::metrics::Pairing;
use super::power::{check_power, seeds_to_settle, simes};
use super::slot::{SlotResult, SlotTest};
use super::suite::Sharing;
use super::{Pair, Rule, tails};
use crate::model::{Failure, Fault, Scores, SeedChange, Status, Verdict, Warning, limits};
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
/// The largest lean at which each look is followed by the next.
const GO_ON_AT_LEAN: [f64; 3] = [0.7, 0.4, 0.2];
const GO_ON_AT_TAIL_P: f64 = 0.5;
/// A PASS with a lean or a tail no larger than this is a close call.
const CLOSE: f64 = 0.2;

struct PValues {
    worse: f64,
    /// Of the mirror image.
    better: f64,
    /// Under severity alone.
    meta: f64,
    lean: f64,
}

pub struct Analysis<'a> {
    pub pair: &'a Pair<'a>,
    rule: Rule,
    t_crit: f64,
    /// Sorted, so that the order in a file changes nothing.
    seeds: Vec<u32>,
    /// Where each of `slots` stands on the old side and on the new one.
    positions: Vec<(usize, usize)>,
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
        let [old_order, new_order] =
            [baseline, current].map(|scores| scores.seed_positions(&seeds).expect("both sides have the seeds"));
        let positions = Pairing::of(baseline, current, &settings.metrics).shared;
        let test = SlotTest {
            t_crit: t_quantile(settings.alpha, n - 1),
            spread_t_crit: -t_quantile(settings.alpha / positions.len().max(1) as f64, n - 2),
            interval_t: -t_quantile(settings.alpha / 2.0, n - 1),
            settings,
            combined: rule == Rule::Combined,
            is_repeatable: pair.is_repeatable,
        };
        let ordered = |column: &[f64], order: &[usize]| order.iter().map(|&i| column[i]).collect_vec();
        let run = |&(old, new): &(usize, usize)| {
            let (before, after) = (ordered(baseline.column(old), &old_order), ordered(current.column(new), &new_order));
            test.run(&current.slots[new], &before, &after)
        };
        let slots: Vec<SlotResult> = positions.par_iter().with_min_len(SLOTS_PER_TASK).map(run).collect();
        let moved = (0..n).filter(|&i| slots.iter().any(|slot| slot.differences[i] != 0.0));
        let others = slots.iter().flat_map(|slot| slot.diverged.iter().chain(&slot.recovered)).copied();
        let changed_seeds = moved.chain(others).unique().count();
        let analysis = Self { pair, rule, t_crit: test.t_crit, seeds, positions, slots, changed_seeds };
        analysis.check_enough_converged().map(|()| analysis)
    }

    pub fn alpha(&self) -> f64 {
        self.pair.settings.alpha
    }

    /// A metric that is mostly NaN in the baseline could never fail.
    fn check_enough_converged(&self) -> Result<(), Failure> {
        let (needed, mut most) = (seeds_to_reach(self.alpha()), HashMap::new());
        for slot in &self.slots {
            let count = most.entry(&slot.verdict.slot.metric).or_insert(0);
            *count = (slot.pairs + slot.diverged.len()).max(*count);
        }
        let Some((metric, count)) = most.into_iter().filter(|&(_, count)| count < needed).min() else { return Ok(()) };
        let cause = format!(
            "only {count} of the baseline's seeds have a finite `{metric}`, and a verdict needs {needed}: \
             store more with `pybench update`, or set the metric to \"ignore\" in pybench.toml"
        );
        Err(Failure::new(Fault::Diverged, cause))
    }

    /// The verdict within a suite.
    pub fn conclude(mut self, sharing: Sharing, n_perm: Option<usize>) -> Result<Verdict, Failure> {
        let (alpha, look) = (self.alpha(), self.pair.look);
        let p = self.p_values(self.patterns(sharing, n_perm)?);
        let adjusted_p = self.adjusted(p.worse, Direction::Worse, sharing.among(look.count));
        let improved_p = self.adjusted(p.better, Direction::Better, sharing);
        let tail = tails::rarest(self.slots.iter().enumerate().filter_map(|(i, slot)| Some((i, slot.tail.as_ref()?))));
        let tail_p = tail.map_or(1.0, |(_, chance)| (chance * self.changed_slots().count() as f64).min(1.0));
        let adjusted_tail_p = (sharing.changed as f64 * tail_p).min(1.0);
        let outlying =
            tail.filter(|_| look.is_last() && adjusted_tail_p < alpha && adjusted_p >= alpha).map(|(slot, _)| slot);
        let outlying_seeds =
            self.named(outlying.iter().flat_map(|&slot| &self.slots[slot].tail).flat_map(|tail| &tail.seeds));
        let collapsed_seeds =
            self.named(self.slots.iter().filter(|slot| slot.verdict.collapsed).flat_map(|slot| &slot.fallen));
        let diverged_seeds = self.named(self.slots.iter().flat_map(|slot| &slot.diverged));
        let has_ruined_seeds =
            [&outlying_seeds, &collapsed_seeds, &diverged_seeds].iter().any(|seeds| !seeds.is_empty());
        let status = if adjusted_p < alpha || has_ruined_seeds {
            Status::Fail
        } else if improved_p < alpha && !self.has_a_worse_mean() {
            Status::Improved
        } else {
            Status::Pass
        };
        let wants_more_seeds = status != Status::Fail
            && !look.is_last()
            && (p.lean <= GO_ON_AT_LEAN[look.index] || tail_p <= GO_ON_AT_TAIL_P);

        if let Some(slot) = outlying {
            self.slots[slot].verdict.collapsed = true;
        }
        let (ranking, mut warnings) = (self.ranking(), self.warnings(status));
        if status == Status::Pass && look.is_last() && self.rule == Rule::Combined {
            warnings.extend(self.doubt(&p, tail_p, sharing));
        }
        warnings.extend(self.too_few_for_suite(sharing));
        Ok(Verdict {
            status,
            p: p.worse,
            adjusted_p,
            meta_p: p.meta,
            improved_p,
            alpha,
            changed_seeds: self.changed_seeds,
            has_tolerated_changes: self.slots.iter().any(|slot| slot.has_tolerated_changes),
            collapsed_seeds,
            tail_p: adjusted_tail_p,
            outlying_seeds,
            diverged_seeds,
            wants_more_seeds,
            worst_seeds: ranking.first().map_or(Vec::new(), |&worst| self.worst_seeds(worst)),
            ranking,
            slots: self.slots.into_iter().map(|slot| slot.verdict).collect(),
            warnings,
        })
    }

    fn patterns(&self, sharing: Sharing, chosen: Option<usize>) -> Result<usize, Failure> {
        let shares = sharing.among(self.pair.look.count).k as f64;
        let (level, enough) = (self.alpha() / shares, (PATTERNS_BEYOND_LEVEL * shares / self.alpha()).ceil() as usize);
        let n_perm = chosen.unwrap_or(enough.clamp(FEWEST_PATTERNS, limits::PATTERNS));
        if enumerates(self.seeds.len(), n_perm) || 1.0 / (n_perm as f64 + 1.0) < level {
            return Ok(n_perm);
        }
        let needed = level.recip().ceil();
        let cause = format!("{n_perm} permutations cannot reach p < {level:.3e}: raise --n-perm to at least {needed}");
        Err(Failure::new(Fault::TooFewPermutations, cause))
    }

    fn p_values(&mut self, n_perm: usize) -> PValues {
        let any_worse = self.slots.iter().any(|slot| slot.verdict.flagged);
        let any_better = self.slots.iter().any(|slot| slot.flagged_better);
        let columns: Vec<_> = self.slots.iter_mut().filter_map(|slot| slot.columns.take()).collect();
        if columns.is_empty() {
            return PValues { worse: 1.0, better: 1.0, meta: 1.0, lean: 1.0 };
        }
        let null = NullDistribution::new(&columns, self.seeds.len(), n_perm, self.t_crit);
        let p = |direction| match self.rule {
            Rule::Combined => null.combined_p(direction),
            Rule::Severity => null.severity_p(direction),
        };
        PValues {
            worse: if any_worse { p(Direction::Worse) } else { 1.0 },
            better: if any_better { p(Direction::Better) } else { 1.0 },
            meta: null.severity_p(Direction::Worse),
            // A change within `min_effect` is none.
            lean: if self.slots.iter().all(|slot| slot.is_negligible && slot.verdict.t == 0.0) {
                1.0
            } else {
                null.lean()
            },
        }
    }

    fn changed_slots(&self) -> impl Iterator<Item = &SlotResult> {
        self.slots.iter().filter(|slot| slot.verdict.interval.is_some())
    }

    /// It is the most extreme pattern, and yet cannot reach its share of alpha.
    fn is_at_floor(&self, p: f64, sharing: Sharing) -> bool {
        let floor = p_floor(self.seeds.len());
        p <= floor && floor >= self.alpha() / sharing.k as f64
    }

    /// Below alpha just where `p` decides.
    fn adjusted(&self, p: f64, direction: Direction, sharing: Sharing) -> f64 {
        let t_test = |slot: &SlotResult| match direction {
            _ if slot.is_negligible => 1.0,
            Direction::Worse => slot.verdict.p_value,
            Direction::Better => slot.verdict.improved_p_value,
        };
        let t_tests_agree = || sharing.changed as f64 * simes(self.changed_slots().map(t_test)) < self.alpha();
        let stands = self.is_at_floor(p, sharing) && (self.rule == Rule::Severity || t_tests_agree());
        if stands { p } else { (sharing.k as f64 * p).min(1.0) }
    }

    /// Whether some mean fell by more than chance, or because of seeds that clipping hides.
    fn has_a_worse_mean(&self) -> bool {
        let (changed, last_steps) = (self.changed_slots().count() as f64, self.slots.iter().rev());
        let is_worse = |slot: &&SlotResult| !slot.is_negligible && slot.verdict.p_value < 0.5;
        let is_clear = |slot: &SlotResult| {
            slot.flagged_better || !slot.fallen.is_empty() || changed * slot.verdict.p_value < self.alpha()
        };
        let mut last_steps = last_steps.unique_by(|slot| &slot.verdict.slot.metric).filter(is_worse);
        self.rule == Rule::Combined
            && (self.slots.iter().filter(is_worse).any(is_clear) || last_steps.any(|slot| slot.verdict.flagged))
    }

    /// For a PASS that has no reserve left.
    fn doubt(&self, p: &PValues, tail_p: f64, sharing: Sharing) -> Option<Warning> {
        let level = self.alpha() / sharing.changed as f64;
        if self.is_at_floor(p.worse, sharing.among(self.pair.look.count)) {
            return Some(Warning::Unconfirmed { needed: seeds_to_reach(level).max(self.seeds.len() + 1) });
        }
        let lowest_t = self.slots.iter().map(|slot| slot.verdict.t).fold(0.0, f64::min);
        let metrics = self.changed_slots().unique_by(|slot| &slot.verdict.slot.metric).count();
        let needed = || seeds_to_settle(self.seeds.len(), lowest_t, level / metrics as f64);
        (p.lean.min(tail_p) <= CLOSE).then(|| Warning::CloseCall { needed: needed() })
    }

    fn too_few_for_suite(&self, sharing: Sharing) -> Option<Warning> {
        let (look, benchmarks) = (self.pair.look, sharing.changed);
        let is_out_of_reach = p_floor(look.most_seeds) >= self.alpha() / sharing.among(look.count).k as f64;
        let needed = seeds_to_reach(self.alpha() / sharing.among(look.count).changed as f64);
        is_out_of_reach.then_some(Warning::FewSeedsForSuite { seeds: look.most_seeds, benchmarks, needed })
    }

    fn named<'p>(&self, positions: impl Iterator<Item = &'p usize>) -> Vec<u32> {
        positions.map(|&i| self.seeds[i]).sorted_unstable().dedup().collect()
    }

    fn ranking(&self) -> Vec<usize> {
        let order = |&a: &usize, &b: &usize| {
            let ruin = |slot: &SlotResult| {
                (!slot.diverged.is_empty(), slot.verdict.collapsed, slot.verdict.interval.is_some())
            };
            let (a, b) = (&self.slots[a], &self.slots[b]);
            ruin(b).cmp(&ruin(a)).then(a.verdict.t.total_cmp(&b.verdict.t))
        };
        (0..self.slots.len()).sorted_by(order).collect()
    }

    fn worst_seeds(&self, index: usize) -> Vec<SeedChange> {
        let (slot, (old, new)) = (&self.slots[index], self.positions[index]);
        let value = |scores: &Scores, slot: usize, seed: u32| {
            scores.column(slot)[scores.seeds.iter().position(|&own| own == seed).expect("the seed is shared")]
        };
        let worse = (0..self.seeds.len()).filter(|&i| slot.differences[i] < 0.0);
        let worse = worse
            .k_smallest_by(WORST_SEEDS, |&a, &b| slot.differences[a].total_cmp(&slot.differences[b]).then(a.cmp(&b)));
        let change = |seed| SeedChange {
            seed,
            baseline: value(self.pair.baseline, old, seed),
            current: value(self.pair.current, new, seed),
        };
        slot.diverged.iter().copied().chain(worse).take(WORST_SEEDS).map(|i| change(self.seeds[i])).collect()
    }

    fn warnings(&self, status: Status) -> Vec<Warning> {
        let slots_where = |holds: fn(&SlotResult) -> bool| {
            let slots = self.slots.iter().filter(|slot| holds(slot)).map(|slot| slot.verdict.slot.clone());
            Some(slots.collect_vec()).filter(|slots| !slots.is_empty())
        };
        let mut warnings = Vec::new();
        warnings.extend(slots_where(|slot| slot.spread_grew).map(Warning::SpreadGrew));
        warnings.extend(
            slots_where(|slot| slot.pairs > 0 && slot.verdict.effect_size.is_none()).map(Warning::MeanNearZero),
        );
        if status == Status::Fail || !self.pair.is_repeatable {
            return warnings;
        }
        let fallen = self.named(self.slots.iter().flat_map(|slot| &slot.fallen));
        let moved = self.changed_seeds;
        let too_few = self.slots.iter().any(|slot| !slot.is_negligible) || p_floor(moved) >= self.alpha();
        let all_worse = |slot: &SlotResult| slot.recovered.is_empty() && slot.differences.iter().all(|&d| d <= 0.0);
        if !fallen.is_empty() {
            warnings.push(Warning::SeedsCollapsed(fallen));
        } else if moved > 0 && too_few && self.slots.iter().all(all_worse) {
            warnings.push(Warning::AllMovedSeedsWorse { moved });
        }
        warnings
    }
}
