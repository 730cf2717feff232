//! The timing loops. Each measures what criterion's measures: `iter` its result's drop too, and the others not.

use std::future::Future;
use std::hint::black_box;
use std::marker::PhantomData;

use crate::abi::{start_region, stop_region};
use crate::async_executor::AsyncExecutor;
use crate::measurement::{Measurement, WallTime};
use crate::suite::Order;

const CUSTOM: &str = "`iter_custom` takes its own time, so there is nothing that pybench could count. \
                      Use another form of `iter`, or name it under `exclude` in pybench.toml";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BatchSize {
    SmallInput,
    LargeInput,
    PerIteration,
    NumBatches(u64),
    NumIterations(u64),
}

/// Calls whose inputs exist at once.
#[derive(Clone, Copy)]
struct Batch {
    calls: usize,
    is_measured: bool,
}

impl Batch {
    fn inputs<I>(self, make: impl FnMut() -> I) -> Vec<I> {
        black_box(std::iter::repeat_with(make).take(self.calls).collect())
    }

    fn start(self) {
        if self.is_measured {
            start_region();
        }
    }

    fn stop(self) {
        if self.is_measured {
            stop_region();
        }
    }
}

/// Each form is written once for plain routines and for async ones, whose calls are followed by `.await`.
macro_rules! run_batches {
    (dropping $order:expr, $routine:ident $($wait:tt)*) => {
        for batch in batches($order, BatchSize::NumBatches(1)) {
            batch.start();
            for _ in 0..batch.calls {
                // What it has captured is hidden too, or work on a constant input is moved out of the loop.
                black_box(black_box(&mut $routine)()$($wait)*);
            }
            batch.stop();
        }
    };
    ($inputs:ident.$take:ident($($range:tt)?) of $order:expr, $size:ident, $make:ident, $routine:ident $($wait:tt)*) => {
        for batch in batches($order, $size) {
            let (mut $inputs, mut outputs) = (batch.inputs(&mut $make), Vec::with_capacity(batch.calls));
            batch.start();
            for input in $inputs.$take($($range)?) {
                outputs.push(black_box(&mut $routine)(input)$($wait)*);
            }
            batch.stop();
            black_box((outputs, $inputs));
        }
    };
}

#[inline(never)]
fn batches(Order { iterations, warms_up }: Order, size: BatchSize) -> Box<dyn Iterator<Item = Batch>> {
    let total = iterations as usize;
    let most = match size {
        BatchSize::SmallInput => total.div_ceil(10),
        BatchSize::LargeInput => total.div_ceil(1000),
        BatchSize::PerIteration => 1,
        BatchSize::NumBatches(count) => u64::from(iterations).div_ceil(count.max(1)) as usize,
        BatchSize::NumIterations(calls) => calls.clamp(1, iterations.into()) as usize,
    };
    let batch = move |done: usize| Batch { calls: most.min(total - done), is_measured: true };
    let warm_up = warms_up.then_some(Batch { calls: 1, is_measured: false });
    Box::new(warm_up.into_iter().chain((0..total).step_by(most).map(batch)))
}

pub struct Bencher<'a, M: Measurement = WallTime> {
    order: Order,
    pub(crate) result: Result<(), &'static str>,
    measurement: PhantomData<&'a M>,
}

impl<'a, M: Measurement> Bencher<'a, M> {
    pub(crate) fn new(order: Order) -> Self {
        Self { order, result: Err("it never calls `iter`, or another form of it"), measurement: PhantomData }
    }

    fn take_order(&mut self) -> Order {
        if self.result != Err(CUSTOM) {
            self.result = Ok(());
        }
        self.order
    }

    #[inline(never)]
    pub fn iter<O, R: FnMut() -> O>(&mut self, mut routine: R) {
        run_batches!(dropping self.take_order(), routine);
    }

    #[inline(never)]
    pub fn iter_batched<I, O, S: FnMut() -> I, R: FnMut(I) -> O>(
        &mut self,
        mut setup: S,
        mut routine: R,
        size: BatchSize,
    ) {
        run_batches!(inputs.drain(..) of self.take_order(), size, setup, routine);
    }

    #[inline(never)]
    pub fn iter_batched_ref<I, O, S, R>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> O,
    {
        run_batches!(inputs.iter_mut() of self.take_order(), size, setup, routine);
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
        let order = self.bencher.take_order();
        self.executor.block_on(async { run_batches!(dropping order, routine.await) });
    }

    pub fn iter_batched<I, O, S, R, F>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(I) -> F,
        F: Future<Output = O>,
    {
        let order = self.bencher.take_order();
        self.executor.block_on(async { run_batches!(inputs.drain(..) of order, size, setup, routine.await) });
    }

    pub fn iter_batched_ref<I, O, S, R, F>(&mut self, mut setup: S, mut routine: R, size: BatchSize)
    where
        S: FnMut() -> I,
        R: FnMut(&mut I) -> F,
        F: Future<Output = O>,
    {
        let order = self.bencher.take_order();
        self.executor.block_on(async { run_batches!(inputs.iter_mut() of order, size, setup, routine.await) });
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
