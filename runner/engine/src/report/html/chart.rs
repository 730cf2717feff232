//! Lays data out as SVG paths and ticks. The page's style sheet gives each class its look.

use std::fmt::Write;

use itertools::Itertools;
use serde::Serialize;

// The plot's edges within the page's 420 by 212 view box, which leave room for the labels.
const LEFT: f64 = 66.0;
const RIGHT: f64 = 404.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 176.0;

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
    pub legend: &'static str,
    pub shape: Shape,
}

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
    x_ticks: Vec<(i32, String)>,
    y_ticks: Vec<(i32, String)>,
    /// Class and path data.
    paths: Vec<(String, String)>,
    /// Class, a sample's path data, and text.
    legend: Vec<(String, &'static str, &'static str)>,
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
        ((self.transform(value) / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0)).clamp(0.0, 1.0)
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
        let label = |value: f64| match self.axis.scale {
            Scale::Named(labels) => {
                labels.get(value as usize).map(|label| format!("{label:.12}")).filter(|_| value >= 0.0)
            }
            _ => Some((self.axis.format)(value)),
        };
        values.into_iter().filter_map(|value| Some((self.fraction(value), label(value)?))).collect()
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

impl Chart {
    /// The y axis's title is the chart's.
    pub fn new(x: Axis, y: Axis, mut layers: Vec<Layer>) -> Self {
        layers.retain(|layer| !layer.shape.points().is_empty());
        let points = || layers.iter().flat_map(|layer| layer.shape.points());
        let (xs, ys) = (Span::new(&x, points().map(|point| point.0)), Span::new(&y, points().map(|point| point.1)));
        let (across, down) =
            (|fraction: f64| LEFT + fraction * (RIGHT - LEFT), |fraction: f64| BOTTOM - fraction * (BOTTOM - TOP));
        let class = |layer: &Layer| format!("{} {}", layer.class, layer.shape.look().0);
        let path = |layer: &Layer| {
            let mut data = String::new();
            let places = layer
                .shape
                .points()
                .into_iter()
                .filter(|(_, y)| !y.is_nan())
                .map(|(x, y)| format!("{:.1} {:.1}", across(xs.fraction(x)), down(ys.fraction(y))));
            for (index, place) in places.dedup().enumerate() {
                _ = match layer.shape {
                    Shape::Dots(_) => write!(data, "M{place}h0"),
                    Shape::Crosses(_) => write!(data, "M{place}m-3-3l6 6m0-6l-6 6"),
                    _ => write!(data, "{}{place}", if index == 0 { 'M' } else { 'L' }),
                };
            }
            (class(layer), data)
        };
        let placed = |span: &Span, place: &dyn Fn(f64) -> f64| {
            span.ticks().into_iter().map(|(at, label)| (place(at).round() as i32, label)).collect()
        };
        Self {
            x_ticks: placed(&xs, &across),
            y_ticks: placed(&ys, &down),
            paths: layers.iter().map(path).collect(),
            legend: layers
                .iter()
                .filter(|layer| !layer.legend.is_empty())
                .map(|layer| (class(layer), layer.shape.look().1, layer.legend))
                .collect(),
            title: y.title.clone(),
            x_title: x.title.clone(),
        }
    }
}
