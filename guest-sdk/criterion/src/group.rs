//! Groups, and the names of their benchmarks.

use std::fmt::Display;
use std::marker::PhantomData;
use std::time::Duration;

use crate::measurement::Measurement;
use crate::suite::{self, Offer};
use crate::{Bencher, PlotConfiguration, SamplingMode};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Throughput {
    Bits(u64),
    Bytes(u64),
    BytesDecimal(u64),
    Elements(u64),
    ElementsAndBytes { elements: u64, bytes: u64 },
}

impl Throughput {
    pub(crate) fn as_setting(&self) -> String {
        match self {
            Self::Bits(bits) => format!("0.125 * {bits} bytes"),
            Self::Bytes(bytes) | Self::BytesDecimal(bytes) | Self::ElementsAndBytes { bytes, .. } => {
                format!("{bytes} bytes")
            }
            Self::Elements(items) => format!("{items} items"),
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct BenchmarkId {
    pub(crate) function: Option<String>,
    pub(crate) parameter: Option<String>,
}

impl BenchmarkId {
    pub fn new<S: Into<String>, P: Display>(function: S, parameter: P) -> Self {
        Self { function: Some(function.into()), parameter: Some(parameter.to_string()) }
    }

    pub fn from_parameter<P: Display>(parameter: P) -> Self {
        Self { function: None, parameter: Some(parameter.to_string()) }
    }
}

pub trait IntoBenchmarkId {
    fn into_benchmark_id(self) -> BenchmarkId;
}

impl IntoBenchmarkId for BenchmarkId {
    fn into_benchmark_id(self) -> BenchmarkId {
        self
    }
}

impl<S: Into<String>> IntoBenchmarkId for S {
    fn into_benchmark_id(self) -> BenchmarkId {
        BenchmarkId { function: Some(self.into()), parameter: None }
    }
}

pub struct BenchmarkGroup<'a, M: Measurement> {
    name: String,
    throughput: Option<Throughput>,
    criterion: PhantomData<&'a mut M>,
}

impl<M: Measurement> BenchmarkGroup<'_, M> {
    ignored!(borrowed:
        confidence_level(f64), measurement_time(Duration), noise_threshold(f64), nresamples(usize),
        plot_config(PlotConfiguration), sample_size(usize), sampling_mode(SamplingMode), significance_level(f64),
        warm_up_time(Duration)
    );

    pub(crate) fn new(name: String) -> Self {
        Self { name, throughput: None, criterion: PhantomData }
    }

    pub fn throughput(&mut self, throughput: Throughput) -> &mut Self {
        self.throughput = Some(throughput);
        self
    }

    pub fn bench_function<ID: IntoBenchmarkId, F>(&mut self, id: ID, mut routine: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        self.offer(id.into_benchmark_id(), &mut routine)
    }

    pub fn bench_with_input<ID: IntoBenchmarkId, F, I: ?Sized>(
        &mut self,
        id: ID,
        input: &I,
        mut routine: F,
    ) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        self.offer(id.into_benchmark_id(), &mut |bencher| routine(bencher, std::hint::black_box(input)))
    }

    /// Out of line, so that what surrounds a benchmark has no say in how it is compiled.
    #[inline(never)]
    fn offer(&mut self, id: BenchmarkId, routine: &mut dyn FnMut(&mut Bencher<'_, M>)) -> &mut Self {
        let parts = [Some(self.name.clone()), id.function, id.parameter];
        let name = Vec::from_iter(parts.into_iter().flatten()).join("/");
        let offer = Offer { name, group: &self.name, throughput: self.throughput.as_ref(), is_of_time: M::IS_TIME };
        if let Some(iterations) = suite::offer(offer) {
            let mut bencher = Bencher::new(iterations);
            std::hint::black_box(routine)(&mut bencher);
            suite::conclude(bencher.result);
        }
        self
    }

    pub fn finish(self) {}
}
