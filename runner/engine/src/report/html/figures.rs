//! Which charts an outcome gets, and their data.

use itertools::Itertools;

use super::chart::{Axis, Chart, Layer, Point, SINGLE_SEED, Scale, Shape};
use crate::report::scored::{interval_title, value_interval};
use crate::report::summary::Trend;
use crate::report::text::{digits, inert, quantity};
use crate::report::variants::{Standing, standings};
use pybench_core::model::{Measure, Outcome, Report, Scored, Scores, Slot, SlotVerdict, Status, Timed, Unit, curves};
use pybench_core::settings::Bound;
use pybench_core::stats::mean_std;

/// Two rows of them.
const MOST_CHARTS: usize = 6;
/// Longer curves are drawn in this many buckets, so that the page stays small.
const BUCKETS: usize = 120;
/// More would cover each other.
const MOST_DOTS: usize = 500;
const MOST_SINGLE_SEEDS: usize = 12;
/// One row.
const MOST_DIFFERENCES: usize = 3;

pub fn plain(value: f64) -> String {
    digits(value, 6)
}

pub fn axis<'a>(title: impl AsRef<str>, scale: Scale<'a>) -> Axis<'a> {
    Axis { title: inert(title.as_ref()), scale, format: &plain }
}

pub fn layer(class: &'static str, legend: &str, shape: Shape) -> Layer {
    Layer { class, legend: legend.to_owned(), shape }
}

pub fn of_outcome(outcome: &Outcome, trends: &[Trend]) -> Vec<Chart> {
    let mut charts = Vec::new();
    if let Some(scored) = outcome.scored() {
        // The worst metrics come first.
        let worst = scored
            .verdict
            .iter()
            .flat_map(|verdict| verdict.ranked())
            .map(|slot| slot.slot.metric.as_str())
            .unique()
            .take(MOST_CHARTS)
            .collect_vec();
        let mut long = curves(&scored.current.slots).into_iter().filter(|(_, slots)| slots.len() > 1).collect_vec();
        long.sort_by_key(|(metric, _)| worst.iter().position(|own| own == metric).unwrap_or(usize::MAX));
        charts.extend(long.iter().take(MOST_CHARTS).map(|(metric, slots)| curve(scored, metric, slots)));
        charts.extend(worst.iter().take(MOST_DIFFERENCES).filter_map(|metric| difference(scored, metric)));
        charts.extend(seeds(scored));
    }
    charts.extend(outcome.timed().and_then(samples));
    charts.extend(outcome.timed().and_then(time_ratio));
    charts.extend(trends.iter().take(MOST_CHARTS).map(|trend| history(outcome, trend)));
    charts
}

/// The mean as a line, and one deviation each way as a band, from (x, mean, deviation).
pub fn line_and_band(class: &'static str, legend: &str, points: &[(f64, f64, f64)]) -> [Layer; 2] {
    let (mut line, mut band) = (Vec::new(), Vec::new());
    for bucket in points.chunks(points.len().div_ceil(BUCKETS).max(1)) {
        let x = bucket[bucket.len() / 2].0;
        let (low, high) = bucket
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), (_, mean, std)| (low.min(mean - std), high.max(mean + std)));
        line.push((x, mean_std(&bucket.iter().map(|point| point.1).collect_vec()).0));
        band.push((x, low, high));
    }
    [layer(class, "", Shape::Band(band)), layer(class, legend, Shape::Line(line))]
}

/// Step, mean and deviation in `scores`, at some of the current side's slots.
pub fn mean_curve(scores: &Scores, scored: &Scored, slots: &[usize]) -> Vec<(f64, f64, f64)> {
    let point = |slot: &Slot| {
        let (mean, std) = scores.mean_std(scores.position(slot)?);
        mean.is_finite().then_some((slot.step as f64, mean, std))
    };
    slots.iter().filter_map(|&slot| point(&scored.current.slots[slot])).collect()
}

/// The worst seeds come first.
fn single_seeds(Scored { current, verdict, .. }: &Scored, slots: &[usize]) -> Vec<Layer> {
    let worst = verdict.iter().flat_map(|verdict| &verdict.worst_seeds).map(|change| change.seed);
    let seeds = worst.chain(current.seeds.iter().copied()).unique().take(MOST_SINGLE_SEEDS).collect_vec();
    let curve = |(seed, position): (&u32, usize)| {
        let some = slots.iter().step_by(slots.len().div_ceil(BUCKETS));
        let points = some.map(|&slot| (current.slots[slot].step as f64, current.column(slot)[position]));
        layer(SINGLE_SEED, &format!("seed {seed}"), Shape::Line(points.filter(|(_, y)| y.is_finite()).collect()))
    };
    seeds.iter().zip(current.seed_positions(&seeds).unwrap_or_default()).map(curve).collect()
}

/// An estimate with its interval at each x, beside the value that means no change.
fn change_layers(unchanged: f64, points: &[(f64, f64, [f64; 2])]) -> Vec<Layer> {
    let line = points.iter().map(|&(x, estimate, _)| (x, estimate)).collect_vec();
    let (ends, interval, estimate) = match *points {
        [(x, _, ends)] => ([x - 0.5, x + 0.5], Shape::Line(ends.map(|end| (x, end)).into()), Shape::Dots(line)),
        _ => {
            let band = points.iter().map(|&(x, _, [low, high])| (x, low, high)).collect();
            ([points[0].0, points[points.len() - 1].0], Shape::Band(band), Shape::Line(line))
        }
    };
    vec![
        layer("old", "no change", Shape::Line(ends.map(|x| (x, unchanged)).into())),
        layer("new", "interval", interval),
        layer("new", "estimate", estimate),
    ]
}

/// New less old, seed by seed. Pairing makes this far sharper than the two bands suggest.
fn difference(scored: &Scored, metric: &str) -> Option<Chart> {
    let verdict = scored.verdict.as_ref()?;
    let steps = verdict.slots.iter().filter(|slot| slot.slot.metric == metric).collect_vec();
    steps.iter().find(|slot| slot.interval.is_some())?;
    let point = |slot: &&SlotVerdict| {
        let ends = slot.interval.map(|own| value_interval(slot, own)).map_or([0.0; 2], |own| [own.low, own.high]);
        Some((slot.slot.step as f64, slot.current_mean - slot.baseline_mean, ends)).filter(|own| own.1.is_finite())
    };
    let points = steps.iter().rev().step_by(steps.len().div_ceil(BUCKETS)).rev().filter_map(point).collect_vec();
    let title = format!("{metric}: paired difference, {}", interval_title(verdict.alpha));
    (!points.is_empty())
        .then(|| Chart::new(axis("step", Scale::Whole), axis(title, Scale::Linear), change_layers(0.0, &points)))
}

fn time_ratio(timed: &Timed) -> Option<Chart> {
    let (ratio, name) = (timed.ratio?, ["new / old".to_owned()]);
    let layers = change_layers(1.0, &[(0.0, ratio.estimate, [ratio.low, ratio.high])]);
    Some(Chart::new(axis("", Scale::Named(&name)), axis("time: paired ratio", Scale::Linear), layers))
}

fn curve(scored: &Scored, metric: &str, slots: &[usize]) -> Chart {
    let series = |scores: &Scores| mean_curve(scores, scored, slots);
    let mut layers = single_seeds(scored, slots);
    layers.extend(line_and_band("old", "baseline", &scored.baseline.as_deref().map(series).unwrap_or_default()));
    layers.extend(line_and_band(
        "new",
        if scored.baseline.is_some() { "current" } else { "mean" },
        &series(&scored.current),
    ));
    let steps = scored
        .verdict
        .iter()
        .flat_map(|verdict| &verdict.slots)
        .filter(|slot| slot.slot.metric == metric)
        .collect_vec();
    let worst_flagged = steps.chunks(steps.len().div_ceil(BUCKETS / 3).max(1)).filter_map(|bucket| {
        bucket.iter().filter(|slot| slot.flagged || slot.collapsed).min_by(|a, b| a.t.total_cmp(&b.t))
    });
    layers.push(layer(
        "bad",
        "flagged step",
        Shape::Crosses(worst_flagged.map(|slot| (slot.slot.step as f64, slot.current_mean)).collect()),
    ));
    let better = if scored.metrics.sign(metric) < 0.0 { "lower" } else { "higher" };
    Chart::new(
        axis("step (bands: ± one deviation)", Scale::Whole),
        axis(format!("{metric}, {better} is better"), Scale::Linear),
        layers,
    )
}

/// Each seed's old value against its new one, in the worst slot.
fn seeds(scored: &Scored) -> Option<Chart> {
    let verdict = scored.verdict.as_ref().filter(|verdict| verdict.changed_seeds > 0)?;
    let slot =
        &if verdict.status == Status::Improved { verdict.ranked().next_back() } else { verdict.ranked().next() }?.slot;
    let (baseline, current) = (scored.baseline.as_ref()?, &scored.current);
    let (old, new) = (baseline.column(baseline.position(slot)?), current.column(current.position(slot)?));
    let loss = |&(old, new): &Point| (old - new) * scored.metrics.sign(&slot.metric);
    let pairs = old.iter().zip(current.seed_positions(&baseline.seeds)?).map(|(&old, position)| (old, new[position]));
    let pairs = pairs.filter(|(old, new)| old.is_finite() && new.is_finite());
    let points = pairs.sorted_by(|a, b| loss(b).total_cmp(&loss(a))).step_by(old.len().div_ceil(MOST_DOTS));
    let (worse, rest) = points.partition(|point| loss(point) > 0.0);
    let (low, high) = old.iter().copied().filter(|x| x.is_finite()).minmax().into_option()?;
    let layers = vec![
        layer("old", "no change", Shape::Line(vec![(low, low), (high, high)])),
        layer("new", "seed no worse", Shape::Dots(rest)),
        layer("bad", "seed worse", Shape::Crosses(worse)),
    ];
    Some(Chart::new(
        axis("baseline value", Scale::Linear),
        axis(format!("{} at step {}: each seed now", slot.metric, slot.step), Scale::Linear),
        layers,
    ))
}

fn samples(timed: &Timed) -> Option<Chart> {
    let samples = &timed.current.samples;
    let points = (1..)
        .map(f64::from)
        .zip(samples.iter().copied())
        .step_by(samples.len().div_ceil(MOST_DOTS).max(1))
        .collect_vec();
    let ends = [0.5, points.last()?.0 + 0.5];
    let check = timed.checks.iter().find(|check| check.measure.is_time());
    let mut layers = Vec::new();
    if let Some(golden) = check.map(|check| check.golden).or(Measure::Mean.of(&timed.golden)) {
        if let Some(Bound::Within { percent, absolute }) = check.map(|check| check.bound) {
            let reach = (golden * percent / 100.0).max(absolute);
            layers.push(layer(
                "old",
                "tolerance",
                Shape::Band(ends.map(|x| (x, (golden - reach).max(0.0), golden + reach)).into()),
            ));
        }
        layers.push(layer("old", "baseline", Shape::Line(ends.map(|x| (x, golden)).into())));
    }
    layers.push(layer("new", "sample", Shape::Dots(points)));
    let time = Axis { format: &|ms| quantity(ms, Unit::Milliseconds), ..axis("time of one iteration", Scale::Linear) };
    Some(Chart::new(axis("batch", Scale::Whole), time, layers))
}

fn history(outcome: &Outcome, trend: &Trend) -> Chart {
    let commits = outcome.history.iter().map(|entry| entry.commit.id.clone()).collect_vec();
    let points =
        trend.points.iter().map(|&(index, value)| (index as f64, value.mean, value.std.unwrap_or(0.0))).collect_vec();
    let mut layers: Vec<Layer> = line_and_band("new", "", &points).into();
    if points.len() <= BUCKETS {
        layers.push(layer("new", "commit", Shape::Dots(points.iter().map(|point| (point.0, point.1)).collect())));
    }
    let unit = trend.points[0].1.unit.filter(|&unit| unit != Unit::Count);
    let format = |value: f64| unit.map_or_else(|| plain(value), |unit| quantity(value, unit));
    Chart::new(
        axis("commit", Scale::Named(&commits)),
        Axis { format: &format, ..axis(&trend.label, Scale::Linear) },
        layers,
    )
}

/// Each variant's last mean, with the interval of its change from the first's.
pub fn variants(report: &Report) -> Vec<Chart> {
    let chart = |group: &Vec<Standing>| {
        let Standing { variant, slot: first, .. } = group[0];
        let labels =
            group.iter().map(|own| inert(own.variant.label.rsplit('/').next().unwrap_or_default())).collect_vec();
        let across = [-0.5, group.len() as f64 - 0.5];
        let mut layers = vec![layer("old", "the first", Shape::Line(across.map(|x| (x, first.baseline_mean)).into()))];
        let (mut failed, mut others) = (Vec::new(), Vec::new());
        for (own @ Standing { slot, .. }, x) in group.iter().zip((0..).map(f64::from)) {
            let (class, marks) =
                if own.status() == Some(Status::Fail) { ("bad", &mut failed) } else { ("new", &mut others) };
            marks.push((x, slot.current_mean));
            let ends =
                slot.interval.map(|own| value_interval(slot, own)).into_iter().flat_map(|own| [own.low, own.high]);
            layers.push(layer(class, "", Shape::Line(ends.map(|end| (x, slot.baseline_mean + end)).collect())));
        }
        layers.extend([
            layer("new", "mean and interval", Shape::Dots(others)),
            layer("bad", "failed", Shape::Crosses(failed)),
        ]);
        let title = format!("{}: {}", variant.benchmark, first.slot.metric);
        Chart::new(axis("variant", Scale::Named(&labels)), axis(title, Scale::Linear), layers)
    };
    standings(report).iter().take(MOST_CHARTS).map(chart).collect()
}
