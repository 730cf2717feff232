//! Lays data out as SVG paths and ticks. The page's style sheet gives each class its look.

use std::fmt::Write;

use itertools::Itertools;
use serde::Serialize;

// The plot's edges within the page's 420 by 212 view box, which leave room for the labels.
const LEFT: f64 = 66.0;
const RIGHT: f64 = 404.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 176.0;

/// The most points of one layer that show their values under the pointer.
const MOST_TIPS: usize = 40;
/// The class of a layer that is hidden until the reader asks for it.
pub const SINGLE_SEED: &str = "seed";

pub type Point = (f64, f64);

pub enum Shape {
    Line(Vec<Point>),
    /// (x, low, high)
    Band(Vec<(f64, f64, f64)>),
    Dots(Vec<Point>),
    /// Marks that differ from dots in form, not in colour alone.
    Crosses(Vec<Point>),
}

pub struct Layer {
    pub class: &'static str,
    /// With none, it is not in the legend and shows no values.
    pub legend: String,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub enum Scale<'a> {
    Linear,
    Whole,
    Log,
    /// Position `i` is named by label `i`.
    Named(&'a [String]),
}

pub struct Axis<'a> {
    pub title: String,
    pub scale: Scale<'a>,
    pub format: &'a dyn Fn(f64) -> String,
}

#[derive(Serialize)]
pub struct Chart {
    title: String,
    x_title: String,
    plot: Plot,
    /// The same on a log axis, for the reader to switch to.
    log_plot: Option<Plot>,
    has_single_seeds: bool,
    /// Class, a sample's path data, and text.
    legend: Vec<(String, &'static str, String)>,
}

#[derive(Serialize)]
struct Plot {
    x_ticks: Vec<(i32, String)>,
    y_ticks: Vec<(i32, String)>,
    /// Class, path data, and what it is called under the pointer.
    paths: Vec<(String, String, String)>,
    /// A place, and the values there.
    tips: Vec<(i32, i32, String)>,
}

impl Layer {
    fn classes(&self) -> String {
        format!("{} {}", self.class, self.shape.look().0)
    }
}

impl Shape {
    fn points(&self) -> Vec<Point> {
        match self {
            Self::Line(points) | Self::Dots(points) | Self::Crosses(points) => points.clone(),
            Self::Band(spans) => spans
                .iter()
                .map(|&(x, low, _)| (x, low))
                .chain(spans.iter().rev().map(|&(x, _, high)| (x, high)))
                .collect(),
        }
    }

    /// Its class, and its path in a legend.
    fn look(&self) -> (&'static str, &'static str) {
        match self {
            Self::Line(_) => ("line", "M0 6H22"),
            Self::Band(_) => ("band", "M0 1H22V11H0Z"),
            Self::Dots(_) => ("dots", "M11 6h0"),
            Self::Crosses(_) => ("crosses", "M8 3l6 6m0-6l-6 6"),
        }
    }
}

/// An axis with its range, after taking logarithms if it is a log axis.
struct Span<'a> {
    axis: &'a Axis<'a>,
    low: f64,
    high: f64,
}

impl<'a> Span<'a> {
    fn new(axis: &'a Axis<'a>, values: impl Iterator<Item = f64>) -> Self {
        let mut span = Self { axis, low: 0.0, high: 1.0 };
        let values = values.map(|value| span.transform(value)).filter(|value| value.is_finite());
        let (low, high) = values.minmax().into_option().unwrap_or((0.0, 1.0));
        let margin = [high / 20.0 - low / 20.0, high.abs() / 100.0, 1.0]
            .into_iter()
            .find(|&margin| margin > high.abs() * 1e-12)
            .unwrap_or(1.0);
        (span.low, span.high) = ((low - margin).max(f64::MIN), (high + margin).min(f64::MAX));
        span
    }

    fn transform(&self, value: f64) -> f64 {
        if matches!(self.axis.scale, Scale::Log) { value.log10() } else { value }
    }

    fn fraction(&self, value: f64) -> f64 {
        // A band may reach below what a log axis can show.
        let value = self.transform(value).max(f64::MIN);
        ((value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0)).clamp(0.0, 1.0)
    }

    fn label(&self, value: f64) -> Option<String> {
        match self.axis.scale {
            Scale::Named(labels) => {
                labels.get(value as usize).map(|label| format!("{label:.12}")).filter(|_| value >= 0.0)
            }
            _ => Some((self.axis.format)(value)),
        }
    }

    fn ticks(&self) -> Vec<(f64, String)> {
        let values = match self.axis.scale {
            Scale::Linear => round_numbers(self.low, self.high, 0.0),
            Scale::Whole | Scale::Named(_) => round_numbers(self.low, self.high, 1.0),
            Scale::Log if self.high - self.low < 0.7 => round_numbers(10f64.powf(self.low), 10f64.powf(self.high), 0.0),
            Scale::Log if self.high - self.low < 2.0 => {
                let values = (0..3).flat_map(|power| {
                    [1.0, 2.0, 5.0].map(|factor| factor * 10f64.powf(self.low.floor() + f64::from(power)))
                });
                values.filter(|value| (self.low..=self.high).contains(&value.log10())).collect()
            }
            Scale::Log => round_numbers(self.low, self.high, 1.0).into_iter().map(|power| 10f64.powf(power)).collect(),
        };
        values.into_iter().filter_map(|value| Some((self.fraction(value), self.label(value)?))).collect()
    }
}

/// A few multiples of 1, 2 or 5 times a power of ten.
fn round_numbers(low: f64, high: f64, least_step: f64) -> Vec<f64> {
    let rough = high / 5.5 - low / 5.5;
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|&step| step >= rough)
        .unwrap_or(10.0 * power)
        .max(least_step);
    (0..7).map(|index| ((low / step).ceil() + f64::from(index)) * step + 0.0).filter(|&value| value <= high).collect()
}

fn across(fraction: f64) -> f64 {
    LEFT + fraction * (RIGHT - LEFT)
}

fn down(fraction: f64) -> f64 {
    BOTTOM - fraction * (BOTTOM - TOP)
}

fn path_data(shape: &Shape, xs: &Span, ys: &Span) -> String {
    let (mut data, points) = (String::new(), shape.points().into_iter().filter(|(_, y)| !y.is_nan()));
    let places = points.map(|(x, y)| format!("{:.1} {:.1}", across(xs.fraction(x)), down(ys.fraction(y))));
    for (index, place) in places.dedup().enumerate() {
        _ = match shape {
            Shape::Dots(_) => write!(data, "M{place}h0"),
            Shape::Crosses(_) => write!(data, "M{place}m-3-3l6 6m0-6l-6 6"),
            _ => write!(data, "{}{place}", if index == 0 { 'M' } else { 'L' }),
        };
    }
    data
}

fn tips(layer: &Layer, xs: &Span, ys: &Span) -> Vec<(i32, i32, String)> {
    let has_values = !layer.legend.is_empty() && layer.class != SINGLE_SEED && !matches!(layer.shape, Shape::Band(_));
    let points = if has_values { layer.shape.points() } else { Vec::new() };
    let tip = |&(x, y): &Point| {
        let text = format!("{}: {} at {}", layer.legend, ys.label(Some(y).filter(|y| y.is_finite())?)?, xs.label(x)?);
        Some((across(xs.fraction(x)).round() as i32, down(ys.fraction(y)).round() as i32, text))
    };
    points.iter().rev().step_by(points.len().div_ceil(MOST_TIPS).max(1)).filter_map(tip).collect()
}

impl Plot {
    fn new(x: &Axis, y: &Axis, layers: &[Layer]) -> Self {
        let points = || layers.iter().flat_map(|layer| layer.shape.points());
        let (xs, ys) = (Span::new(x, points().map(|point| point.0)), Span::new(y, points().map(|point| point.1)));
        let placed = |span: &Span, place: fn(f64) -> f64| {
            span.ticks().into_iter().map(|(at, label)| (place(at).round() as i32, label)).collect()
        };
        Self {
            x_ticks: placed(&xs, across),
            y_ticks: placed(&ys, down),
            paths: layers
                .iter()
                .map(|own| (own.classes(), path_data(&own.shape, &xs, &ys), own.legend.clone()))
                .collect(),
            tips: layers.iter().flat_map(|layer| tips(layer, &xs, &ys)).collect(),
        }
    }
}

impl Chart {
    /// The y axis's title is the chart's.
    pub fn new(x: Axis, y: Axis, mut layers: Vec<Layer>) -> Self {
        layers.retain(|layer| !layer.shape.points().is_empty());
        let marks = layers.iter().filter(|layer| !matches!(layer.shape, Shape::Band(_)));
        let is_positive = marks.flat_map(|layer| layer.shape.points()).all(|(_, y)| y > 0.0 || y.is_nan());
        let log_axis = Axis { title: String::new(), scale: Scale::Log, format: y.format };
        let listed = layers.iter().filter(|layer| !layer.legend.is_empty() && layer.class != SINGLE_SEED);
        Self {
            plot: Plot::new(&x, &y, &layers),
            log_plot: (is_positive && matches!(y.scale, Scale::Linear)).then(|| Plot::new(&x, &log_axis, &layers)),
            has_single_seeds: layers.iter().any(|layer| layer.class == SINGLE_SEED),
            legend: listed.map(|layer| (layer.classes(), layer.shape.look().1, layer.legend.clone())).collect(),
            title: y.title,
            x_title: x.title,
        }
    }

    /// Without what answers to the pointer, which makes most of its size.
    pub fn plain(mut self) -> Self {
        self.plot.tips.clear();
        self.plot.paths.retain(|(classes, ..)| !classes.starts_with(SINGLE_SEED));
        Self { log_plot: None, has_single_seeds: false, ..self }
    }
}
