//! What is measured. Any measurement compiles, but only a benchmark of time runs.

use std::time::{Duration, Instant};

use crate::Throughput;

pub trait ValueFormatter {
    fn format_value(&self, value: f64) -> String {
        value.to_string()
    }
    fn format_throughput(&self, _: &Throughput, value: f64) -> String {
        value.to_string()
    }
    fn scale_values(&self, typical: f64, values: &mut [f64]) -> &'static str;
    fn scale_throughputs(&self, typical: f64, throughput: &Throughput, values: &mut [f64]) -> &'static str;
    fn scale_for_machines(&self, values: &mut [f64]) -> &'static str;
}

pub trait Measurement {
    #[doc(hidden)]
    const IS_TIME: bool = false;
    type Intermediate;
    type Value;

    fn start(&self) -> Self::Intermediate;
    fn end(&self, start: Self::Intermediate) -> Self::Value;
    fn add(&self, first: &Self::Value, second: &Self::Value) -> Self::Value;
    fn zero(&self) -> Self::Value;
    fn to_f64(&self, value: &Self::Value) -> f64;
    fn formatter(&self) -> &dyn ValueFormatter;
}

pub struct WallTime;

impl Measurement for WallTime {
    const IS_TIME: bool = true;
    type Intermediate = Instant;
    type Value = Duration;

    fn start(&self) -> Instant {
        Instant::now()
    }
    fn end(&self, start: Instant) -> Duration {
        start.elapsed()
    }
    fn add(&self, first: &Duration, second: &Duration) -> Duration {
        *first + *second
    }
    fn zero(&self) -> Duration {
        Duration::ZERO
    }
    fn to_f64(&self, value: &Duration) -> f64 {
        value.as_nanos() as f64
    }
    fn formatter(&self) -> &dyn ValueFormatter {
        &Nanoseconds
    }
}

struct Nanoseconds;

impl ValueFormatter for Nanoseconds {
    fn scale_values(&self, _: f64, _: &mut [f64]) -> &'static str {
        "ns"
    }
    fn scale_throughputs(&self, _: f64, _: &Throughput, _: &mut [f64]) -> &'static str {
        "ns"
    }
    fn scale_for_machines(&self, _: &mut [f64]) -> &'static str {
        "ns"
    }
}
