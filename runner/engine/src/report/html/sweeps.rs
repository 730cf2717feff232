//! The charts that put all the values of a sweep together.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::chart::{Axis, Chart, Scale, Shape};
use super::figures::{axis, layer, line_and_band, mean_curve, plain};
use crate::report::text::{inert, quantity};
use pybench_core::model::{Measure, Outcome, Scores, Status, Unit, curves};

/// They differ in colour and in dashes.
const SERIES: [&str; 8] = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"];

/// A name, an old value and a new one.
type Figure = (String, Option<f64>, f64);

/// What stands for a sweep point: its time, or its first metric's last mean.
fn point_figure(outcome: &Outcome) -> Option<Figure> {
    if let Some(timed) = outcome.timed() {
        return Some(("time".to_owned(), Measure::Mean.of(&timed.golden), Measure::Mean.of(&timed.current.cost)?));
    }
    let scored = outcome.scored()?;
    let slot = &scored.current.slots[*curves(&scored.current.slots).first()?.1.last()?];
    let mean = |scores: &Scores| Some(scores.mean_std(scores.position(slot)?).0).filter(|mean| mean.is_finite());
    Some((slot.metric.clone(), scored.baseline.as_deref().and_then(mean), mean(&scored.current)?))
}

/// Each sweep's result against its parameter.
pub fn by_value(outcomes: &[Outcome]) -> Vec<Chart> {
    let points =
        outcomes.iter().filter_map(|outcome| Some((outcome.id.point.as_ref()?, outcome, point_figure(outcome)?)));
    let by_sweep = points.into_group_map_by(|(point, ..)| &point.function);
    let chart = |(function, mut points): (&String, Vec<(&pybench_core::model::Point, &Outcome, Figure)>)| {
        points.sort_by_key(|(point, ..)| point.position);
        let labels = points.iter().map(|(point, ..)| inert(&point.value)).collect_vec();
        let numbers: Option<Vec<f64>> =
            labels.iter().map(|label| label.parse().ok().filter(|&x: &f64| x > 0.0 && x.is_finite())).collect();
        let x_scale = if numbers.is_some() { Scale::Log } else { Scale::Named(&labels) };
        let xs = numbers.unwrap_or_else(|| (0..labels.len()).map(|index| index as f64).collect());
        let placed = xs.into_iter().zip(&points).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        let old = placed.iter().filter_map(|(x, (_, _, figure))| Some((*x, figure.1?))).collect_vec();
        let new = placed.iter().map(|(x, (_, _, figure))| (*x, figure.2)).collect_vec();
        let failed: BTreeSet<usize> =
            placed.iter().positions(|(_, (_, outcome, _))| outcome.status == Status::Fail).collect();
        let y_scale = if old.iter().chain(&new).all(|point| point.1 > 0.0) { Scale::Log } else { Scale::Linear };
        let layers = vec![
            layer("old", "baseline", Shape::Line(old)),
            layer("new", "current", Shape::Line(new.clone())),
            layer(
                "new",
                "",
                Shape::Dots(
                    new.iter()
                        .enumerate()
                        .filter(|(index, _)| !failed.contains(index))
                        .map(|(_, point)| *point)
                        .collect(),
                ),
            ),
            layer("bad", "failed", Shape::Crosses(failed.iter().map(|&index| new[index]).collect())),
        ];
        let (point, outcome, (figure, ..)) = &points[0];
        let format =
            |value: f64| if outcome.timed().is_some() { quantity(value, Unit::Milliseconds) } else { plain(value) };
        Chart::new(
            axis(&point.parameter, x_scale),
            Axis { format: &format, ..axis(format!("{function}: {figure}"), y_scale) },
            layers,
        )
    };
    by_sweep.into_iter().sorted_by_key(|(function, _)| *function).map(chart).collect()
}

/// For each sweep and metric, the mean curve of each value. A chart takes as many as can be told apart.
pub fn curves_together(outcomes: &[Outcome]) -> Vec<Chart> {
    let mut lines = Vec::new();
    for (point, scored) in outcomes.iter().filter_map(|own| own.id.point.as_ref().zip(own.scored())) {
        for (metric, slots) in curves(&scored.current.slots).into_iter().filter(|(_, slots)| slots.len() > 1) {
            lines.push(((&point.function, metric), (point, mean_curve(&scored.current, scored, &slots))));
        }
    }
    let mut charts = Vec::new();
    for ((function, metric), mut values) in
        lines.into_iter().into_group_map().into_iter().sorted_by_key(|(key, _)| *key)
    {
        values.sort_by_key(|(point, _)| point.position);
        for some in values.chunks(SERIES.len()).filter(|_| values.len() > 1) {
            let layers = some.iter().zip(SERIES).map(|((point, curve), class)| {
                let [_, line] = line_and_band(class, &inert(&format!("{}={}", point.parameter, point.value)), curve);
                line
            });
            let title = format!("{function}: {metric} of each value");
            charts.push(Chart::new(axis("step", Scale::Whole), axis(title, Scale::Linear), layers.collect()));
        }
    }
    charts
}
