//! A stand-in for criterion, through which its benchmarks run under pybench as they are.
//!
//! What only steers criterion's own statistics and plots is accepted and ignored.
#![cfg(target_family = "wasm")]

/// Builder methods that change nothing. The first form takes `self`, and the second `&mut self`.
macro_rules! ignored {
    (owned: $($name:ident($($type:ty),*)),*) => {$(
        pub fn $name(self, $(_: $type),*) -> Self {
            self
        }
    )*};
    (borrowed: $($name:ident($($type:ty),*)),*) => {$(
        pub fn $name(&mut self, $(_: $type),*) -> &mut Self {
            self
        }
    )*};
}

#[path = "../../rust/src/abi.rs"]
mod abi;
pub mod async_executor;
mod bencher;
mod group;
pub mod measurement;
mod options;
mod suite;

use std::path::Path;
use std::time::Duration;

pub use std::hint::black_box;

pub use self::bencher::{AsyncBencher, BatchSize, Bencher};
pub use self::group::{BenchmarkGroup, BenchmarkId, IntoBenchmarkId, Throughput};
use self::measurement::{Measurement, WallTime};
pub use self::options::*;
#[doc(hidden)]
pub use self::suite::run_target as __run_target;

pub struct Criterion<M: Measurement = WallTime> {
    _measurement: M,
}

impl Default for Criterion {
    fn default() -> Self {
        Self { _measurement: WallTime }
    }
}

impl<M: Measurement> Criterion<M> {
    ignored!(owned:
        confidence_level(f64), configure_from_args(), measurement_time(Duration), noise_threshold(f64),
        nresamples(usize), output_directory(&Path), plotting_backend(PlottingBackend), profile_time(Option<Duration>),
        retain_baseline(String, bool), sample_size(usize), save_baseline(String), significance_level(f64),
        warm_up_time(Duration), with_filter(impl Into<String>), with_output_color(bool), with_plots(), without_plots(),
        with_profiler(impl profiler::Profiler)
    );

    pub fn with_measurement<N: Measurement>(self, measurement: N) -> Criterion<N> {
        Criterion { _measurement: measurement }
    }

    pub fn final_summary(&self) {}

    pub fn benchmark_group<S: Into<String>>(&mut self, name: S) -> BenchmarkGroup<'_, M> {
        BenchmarkGroup::new(name.into())
    }

    pub fn bench_function<F: FnMut(&mut Bencher<'_, M>)>(&mut self, id: &str, routine: F) -> &mut Self {
        self.benchmark_group(id).bench_function(BenchmarkId::default(), routine);
        self
    }

    pub fn bench_with_input<F, I: ?Sized>(&mut self, id: BenchmarkId, input: &I, routine: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        let BenchmarkId { function, parameter } = id;
        let id = BenchmarkId { function: None, parameter };
        self.benchmark_group(function.unwrap_or_default()).bench_with_input(id, input, routine);
        self
    }
}

#[macro_export]
macro_rules! criterion_group {
    (name = $name:ident; config = $config:expr; targets = $($target:path),+ $(,)*) => {
        pub fn $name() {
            let mut criterion: $crate::Criterion<_> = $config;
            $($crate::__run_target(&mut || {
                $target(&mut criterion);
            });)+
        }
    };
    ($name:ident, $($target:path),+ $(,)*) => {
        $crate::criterion_group! { name = $name; config = $crate::Criterion::default(); targets = $($target),+ }
    };
}

#[macro_export]
macro_rules! criterion_main {
    ($($group:path),+ $(,)*) => {
        fn main() {
            $($group();)+
        }
    };
}
