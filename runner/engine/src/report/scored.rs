//! The headline and the tables of a scored benchmark.

use itertools::Itertools;
use pybench_core::model::{Breach, Interval, Scored, Scores, SlotVerdict, Status, Verdict, curves, some_of};
use pybench_core::settings::DEFAULT_ALPHA;

use super::summary::Table;
use super::text::{digits, number, percent, plural, signed, spread};

pub fn headline(scored: &Scored, status: Status) -> String {
    let n = scored.current.seeds.len();
    let mut parts = scored.breaches.iter().map(breach).collect_vec();
    match &scored.verdict {
        None => parts.push(shape(&scored.current)),
        Some(verdict) if verdict.status != status && status == Status::Fail => {}
        Some(verdict) => parts.push(decision(verdict, n)),
    }
    let alpha = scored.verdict.as_ref().map(|verdict| verdict.alpha).filter(|&alpha| alpha != DEFAULT_ALPHA);
    parts.extend(alpha.map(|alpha| format!("alpha = {alpha}")));
    parts.extend((scored.reserve_seeds > 0).then(|| format!("on {n} seeds")));
    let figure = parts.join(", ");
    match scored.cached_seeds {
        0 => figure,
        cached if cached >= n => format!("{figure} (cached)"),
        cached => format!("{figure} ({cached} cached)"),
    }
}

fn shape(scores: &Scores) -> String {
    let steps = scores.slots.iter().map(|slot| slot.step).dedup().count();
    let metrics = plural(scores.slots.iter().map(|slot| &slot.metric).unique().count(), "metric");
    let steps = if steps > 1 { format!(", {steps} steps") } else { String::new() };
    format!("{}, {metrics}{steps}", plural(scores.seeds.len(), "seed"))
}

pub fn breach(Breach { slot, mean, key, limit }: &Breach) -> String {
    // With fewer digits, a near miss would read as the limit itself.
    let shown = (4..17).map(|count| digits(*mean, count)).find(|shown| shown.parse() != Ok(*limit));
    format!(
        "{} is {}, and must be {} {}",
        slot.metric,
        shown.unwrap_or_default(),
        key.replace('_', " "),
        digits(*limit, 15)
    )
}

/// What gave the verdict its status.
pub fn decision(verdict: &Verdict, n: usize) -> String {
    let seeds = |own: &[u32], what: &str| format!("{} of {n} seeds {what}: {}", own.len(), some_of(own, ", "));
    match verdict.status {
        _ if verdict.changed_seeds == 0 && verdict.has_tolerated_changes => format!("within tolerance on {n} seeds"),
        _ if verdict.changed_seeds == 0 => format!("identical on {}", plural(n, "seed")),
        Status::Improved => format!("better, p = {}", digits(verdict.improved_p, 2)),
        Status::Fail if !verdict.diverged_seeds.is_empty() => {
            let rest = if verdict.adjusted_p < verdict.alpha {
                format!("; in the rest, {}", worse(verdict))
            } else {
                String::new()
            };
            format!(
                "{} of {n} seeds diverged: {}{rest}",
                verdict.diverged_seeds.len(),
                verdict.diverged_seeds.iter().join(", ")
            )
        }
        Status::Fail if verdict.adjusted_p < verdict.alpha => worse(verdict),
        Status::Fail if verdict.collapsed_seeds.is_empty() => seeds(&verdict.outlying_seeds, "fell too far for noise"),
        Status::Fail => seeds(&verdict.collapsed_seeds, "collapsed"),
        _ => ruled_out(verdict),
    }
}

fn worse(verdict: &Verdict) -> String {
    let flagged = || verdict.ranked().filter(|slot| slot.flagged).map(|slot| &slot.slot);
    let metrics = flagged().map(|slot| &slot.metric).unique().collect_vec();
    let judged = verdict.slots.iter().map(|slot| &slot.slot).filter(|slot| metrics.contains(&&slot.metric));
    let (steps, all) =
        (flagged().map(|slot| slot.step).unique().count(), judged.map(|slot| slot.step).unique().count());
    let place = if all > 1 { format!(" at {steps} of {all} steps") } else { String::new() };
    format!("p = {}, {} worse{place}", digits(verdict.adjusted_p, 2), some_of(&metrics, ", "))
}

/// The far end of the widest interval, in which a share comes before a plain amount.
fn ruled_out(verdict: &Verdict) -> String {
    let changes = verdict.last_changes();
    let bound = |slot: &SlotVerdict| Some(slot.relative_interval().or(slot.interval)?.low).filter(|&low| low < 0.0);
    let (shares, amounts): (Vec<_>, Vec<_>) =
        changes.iter().filter_map(|&slot| Some((slot, bound(slot)?))).partition(|(slot, _)| slot.effect_size.is_some());
    let widest = shares.into_iter().min_by(|a, b| a.1.total_cmp(&b.1));
    let say = |(slot, low): (&SlotVerdict, f64)| {
        let size = if slot.effect_size.is_some() { format!("{}%", rounded_up(-100.0 * low)) } else { rounded_up(-low) };
        let steps = verdict.slots.iter().filter(|own| own.slot.metric == slot.slot.metric).count();
        match (steps, verdict.slots.len()) {
            (_, 1) => format!("at most {size} worse"),
            (1, _) => format!("at most {size} worse in {}", slot.slot.metric),
            _ => format!("at most {size} worse in {} at step {}", slot.slot.metric, slot.slot.step),
        }
    };
    let bounds = widest.into_iter().chain(amounts).map(say).collect_vec();
    if bounds.is_empty() { "no worse on average".to_owned() } else { some_of(&bounds, ", ") }
}

/// To two digits, so that a bound stays true.
fn rounded_up(size: f64) -> String {
    let unit = 10f64.powf(size.log10().floor() - 1.0);
    digits((size / unit * (1.0 - 1e-12)).ceil() * unit, 2)
}

pub fn tables(scored: &Scored, limit: usize) -> Vec<Table> {
    match &scored.verdict {
        Some(verdict) => [slot_table(verdict, limit)].into_iter().chain(seed_table(verdict)).collect(),
        None => vec![score_table(&scored.current, limit)],
    }
}

/// The change of the value itself, so that a loss that rose reads as a rise.
pub fn change(slot: &SlotVerdict) -> String {
    slot.effect_size
        .map_or_else(|| signed(slot.current_mean - slot.baseline_mean), |effect| percent(effect * slot.sign))
}

/// In the direction of the value, as [`change`] is.
pub fn value_interval(slot: &SlotVerdict, Interval { low, high }: Interval) -> Interval {
    if slot.sign < 0.0 { Interval { low: -high, high: -low } } else { Interval { low, high } }
}

pub fn interval(slot: &SlotVerdict) -> String {
    let show = if slot.effect_size.is_some() { percent } else { signed };
    let own = slot.relative_interval().or(slot.interval).map(|own| value_interval(slot, own));
    own.map_or(String::new(), |Interval { low, high }| format!("{} to {}", show(low), show(high)))
}

pub fn interval_title(alpha: f64) -> String {
    format!("{}% interval", digits(100.0 * (1.0 - alpha), 6))
}

/// Each changed metric has a row. A failure or an improvement fills the rest with its clearest steps.
fn slot_table(verdict: &Verdict, limit: usize) -> Table {
    let is_improved = verdict.status == Status::Improved;
    let row = |slot: &SlotVerdict| {
        let mark = match slot {
            _ if verdict.status != Status::Fail => "",
            SlotVerdict { collapsed: true, .. } => " collapsed",
            SlotVerdict { flagged: true, .. } => " worse",
            _ => "",
        };
        [
            slot.slot.step.to_string(),
            slot.slot.metric.clone(),
            spread(slot.baseline_mean, slot.baseline_std),
            spread(slot.current_mean, slot.current_std),
            format!("{}{mark}", change(slot)),
            interval(slot),
            digits(if is_improved { slot.improved_p_value } else { slot.p_value }, 2),
        ]
    };
    let mut ranked = verdict.ranked().collect_vec();
    if is_improved {
        ranked.sort_by(|a, b| b.interval.is_some().cmp(&a.interval.is_some()).then(b.t.total_cmp(&a.t)));
    }
    let shown = match verdict.status {
        _ if ranked.len() <= limit => ranked,
        Status::Pass => verdict.last_changes(),
        _ => {
            let leads = ranked.iter().filter(|slot| slot.interval.is_some()).unique_by(|slot| &slot.slot.metric);
            let leads = leads.map(|slot| &slot.slot).collect_vec();
            let others = ranked.iter().map(|slot| &slot.slot).filter(|slot| !leads.contains(slot));
            let chosen = leads.iter().copied().chain(others).take(limit.max(leads.len())).collect_vec();
            ranked.iter().copied().filter(|slot| chosen.contains(&&slot.slot)).collect()
        }
    };
    let header = ["step", "metric", "baseline", "current", "change", &interval_title(verdict.alpha), "p"];
    Table { more: verdict.slots.len() - shown.len(), ..Table::new(header, shown.into_iter().map(row), usize::MAX) }
}

fn seed_table(verdict: &Verdict) -> Option<Table> {
    let slot = &verdict.ranked().next().filter(|_| verdict.status == Status::Fail)?.slot;
    let rows = verdict.worst_seeds.iter().map(|seed| {
        [seed.seed.to_string(), slot.step.to_string(), slot.metric.clone(), number(seed.baseline), number(seed.current)]
    });
    Some(Table::new(["worst seed", "step", "metric", "baseline", "current"], rows, usize::MAX))
}

/// Every slot if they fit, or else the last step of each metric.
fn score_table(scores: &Scores, limit: usize) -> Table {
    let shown: Vec<usize> = match scores.slots.len() <= limit {
        true => (0..scores.slots.len()).collect(),
        false => curves(&scores.slots).iter().filter_map(|(_, slots)| slots.last().copied()).take(limit).collect(),
    };
    let row = |&index: &usize| {
        let (mean, std) = scores.mean_std(index);
        [scores.slots[index].step.to_string(), scores.slots[index].metric.clone(), spread(mean, std)]
    };
    Table {
        more: scores.slots.len() - shown.len(),
        ..Table::new(["step", "metric", "mean ± deviation"], shown.iter().map(row), limit)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bound_is_rounded_outwards() {
        assert_eq!([1.21, 1.2, 0.0991, 1234.0].map(super::rounded_up), ["1.3", "1.2", "0.1", "1300"]);
    }
}
