//! The timing loops. Each measures what criterion's measures: `iter` its result's drop too, and the others not.

use std::future::Future;
use std::hint::black_box;
use std::marker::PhantomData;

use crate::abi::{next_batch, start_region, stop_region};
use crate::async_executor::AsyncExecutor;
use crate::measurement::{Measurement, WallTime};

const CUSTOM: &str = "`iter_custom` takes its own time, so there is nothing that pybench could count. \
                      Use another form of `iter`, or name it under `exclude` in pybench.toml";
const TWICE: &str = "it calls `iter` twice, and criterion would report only the second: make two benchmarks of it";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BatchSize {
    SmallInput,
    LargeInput,
    PerIteration,
    NumBatches(u64),
    NumIterations(u64),
}

/// Each form is written once for plain routines and for async ones, whose calls are followed by `.await`.
///
/// What a routine has captured is hidden from the optimiser, which would move work on a constant out of the loop.
macro_rules! run_batches {
    (dropping $first:expr, $routine:ident $($wait:tt)*) => {
        for calls in regions($first, BatchSize::NumBatches(1)) {
            start_region();
            for _ in 0..calls {
                black_box(black_box(&mut $routine)()$($wait)*);
            }
            stop_region();
        }
    };
    ($inputs:ident.$take:ident($($range:tt)?) of $first:expr, $size:ident, $make:ident, $routine:ident $($wait:tt)*) => {
        for calls in regions($first, $size) {
            let mut $inputs = black_box(Vec::from_iter(std::iter::repeat_with(&mut $make).take(calls)));
            let mut outputs = Vec::with_capacity(calls);
            start_region();
            for input in $inputs.$take($($range)?) {
                outputs.push(black_box(&mut $routine)(input)$($wait)*);
            }
            stop_region();
            black_box((outputs, $inputs));
        }
    };
}

/// The calls of each measured region, for as long as the runner asks for batches. `first` is that of the first batch.
#[inline(never)]
fn regions(first: Option<u32>, size: BatchSize) -> Box<dyn Iterator<Item = usize>> {
    let split = move |iterations: u32| {
        let most = match size {
            BatchSize::SmallInput => iterations.div_ceil(10).into(),
            BatchSize::LargeInput => iterations.div_ceil(1000).into(),
            BatchSize::PerIteration => 1,
            BatchSize::NumBatches(count) => u64::from(iterations).div_ceil(count.max(1)),
            BatchSize::NumIterations(calls) => calls.min(iterations.into()),
        };
        let (total, most) = (iterations as usize, most.max(1) as usize);
        (0..total.max(1)).step_by(most).map(move |done| most.min(total - done))
    };
    Box::new(
        first
            .into_iter()
            .flat_map(|first| std::iter::once(first).chain(std::iter::from_fn(next_batch)))
            .flat_map(split),
    )
}

pub struct Bencher<'a, M: Measurement = WallTime> {
    first_batch: Option<u32>,
    pub(crate) result: Result<(), &'static str>,
    measurement: PhantomData<&'a M>,
}

impl<'a, M: Measurement> Bencher<'a, M> {
    pub(crate) fn new(iterations: u32) -> Self {
        let result = Err("it never calls `iter`, or another form of it");
        Self { first_batch: Some(iterations), result, measurement: PhantomData }
    }

    fn begin(&mut self) -> Option<u32> {
        self.result = self.first_batch.map(drop).ok_or(TWICE);
        self.first_batch.take()
    }

    #[inline(never)]
    pub fn iter<O, R: FnMut() -> O>(&mut self, mut routine: R) {
        run_batches!(dropping self.begin(), routine);
    }

    #[inline(never)]
    pub fn iter_batched<I, O, S: FnMut() -> I, R: FnMut(I) -> O>(
        &mut self,
        mut setup: S,
        mut routine: R,
        size: BatchSize,
    ) {
        run_batches!(inputs.drain(..) of self.begin(), size, setup, routine);
    }

    #[inline(never)]
    pub fn iter_batched_ref<I, O, S, R>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> O,
    {
        run_batches!(inputs.iter_mut() of self.begin(), size, setup, routine);
    }

    pub fn iter_with_setup<I, O, S: FnMut() -> I, R: FnMut(I) -> O>(&mut self, setup: S, routine: R) {
        self.iter_batched(setup, routine, BatchSize::PerIteration);
    }

    pub fn iter_with_large_setup<I, O, S: FnMut() -> I, R: FnMut(I) -> O>(&mut self, setup: S, routine: R) {
        self.iter_batched(setup, routine, BatchSize::NumBatches(1));
    }

    pub fn iter_with_large_drop<O, R: FnMut() -> O>(&mut self, mut routine: R) {
        self.iter_batched(|| (), |()| routine(), BatchSize::SmallInput);
    }

    pub fn iter_custom<R: FnMut(u64) -> M::Value>(&mut self, _: R) {
        self.result = Err(CUSTOM);
    }

    pub fn to_async<'b, A: AsyncExecutor>(&'b mut self, executor: A) -> AsyncBencher<'a, 'b, A, M> {
        AsyncBencher { bencher: self, executor }
    }
}

pub struct AsyncBencher<'a, 'b, A: AsyncExecutor, M: Measurement = WallTime> {
    bencher: &'b mut Bencher<'a, M>,
    executor: A,
}

impl<A: AsyncExecutor, M: Measurement> AsyncBencher<'_, '_, A, M> {
    pub fn iter<O, R: FnMut() -> F, F: Future<Output = O>>(&mut self, mut routine: R) {
        let first = self.bencher.begin();
        self.executor.block_on(async { run_batches!(dropping first, routine.await) });
    }

    pub fn iter_batched<I, O, S, R, F>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> F,
        F: Future<Output = O>,
    {
        let first = self.bencher.begin();
        self.executor.block_on(async { run_batches!(inputs.drain(..) of first, size, setup, routine.await) });
    }

    pub fn iter_batched_ref<I, O, S, R, F>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> F,
        F: Future<Output = O>,
    {
        let first = self.bencher.begin();
        self.executor.block_on(async { run_batches!(inputs.iter_mut() of first, size, setup, routine.await) });
    }

    pub fn iter_with_setup<I, O, S: FnMut() -> I, R: FnMut(I) -> F, F: Future<Output = O>>(
        &mut self,
        setup: S,
        routine: R,
    ) {
        self.iter_batched(setup, routine, BatchSize::PerIteration);
    }

    pub fn iter_with_large_drop<O, R: FnMut() -> F, F: Future<Output = O>>(&mut self, mut routine: R) {
        self.iter_batched(|| (), |()| routine(), BatchSize::SmallInput);
    }

    pub fn iter_custom<R: FnMut(u64) -> F, F: Future<Output = M::Value>>(&mut self, _: R) {
        self.bencher.result = Err(CUSTOM);
    }
}
