//! Counts what one call of a timed benchmark uses, as an average over as many calls as a budget of fuel allows.

use pybench_core::model::{Counts, Heap};
use wasmtime::Result;

use super::batches::Batches;
use super::exports::Target;
use super::{meter, watchdog};
use crate::backend::Counting;
use crate::backend::wasm::fuel::{FUEL_A_NANOSECOND, FUEL_MODEL};

/// About 40 ms. The calls double for as long as they fit, so that work which comes at a power of two is spread evenly.
const BUDGET: u64 = 2 << 30;
const MOST_CALLS: u32 = 1 << 14;
/// These are made one at a time, since a batch holds all its results at once, which would pass for the peak.
const FEWEST_CALLS: u32 = 4;
/// Code that has burnt this many budgets before its golden's number of calls has plainly changed.
const MOST_BUDGETS: u64 = 16;
/// A batch stops growing once its inputs and results have taken this much memory.
const BATCH_BYTES: u64 = 16 << 20;

/// What one batch used inside the measured region.
#[derive(Default)]
struct Used {
    fuel: u64,
    slept: u64,
    peak: u64,
    /// Outside the region too.
    all_fuel: u64,
}

struct Counter<'a> {
    batches: &'a mut Batches,
    target: &'a Target<'a>,
    /// What a batch of no calls uses, which is the SDK's own cost.
    idle: Used,
}

impl Counter<'_> {
    fn batch(&mut self, calls: u32) -> Result<Used> {
        watchdog::restart();
        self.batches.store().data_mut().heap.most_held = 0;
        let before = meter::reading(&self.batches.store());
        let spent = self.batches.run(self.target, calls)?;
        let all_fuel = meter::reading(&self.batches.store()) - before;
        Ok(Used {
            fuel: spent.fuel.saturating_sub(self.idle.fuel),
            slept: spent.slept,
            peak: self.batches.store().data().heap.most_held.saturating_sub(spent.held_before),
            all_fuel: all_fuel.saturating_sub(self.idle.all_fuel),
        })
    }

    /// By node, where calls are followed.
    fn take_fuel_of_calls(&mut self) -> Vec<f64> {
        self.batches.store().data_mut().calls.as_mut().map(|calls| calls.take_fuel()).unwrap_or_default()
    }

    fn linear_memory(&mut self) -> u64 {
        self.batches.store().data().budget.memory_bytes
    }
}

/// The compiler is left for the caller to name. Where calls are followed, it also gives the fuel of each node.
pub fn count(batches: &mut Batches, target: &Target, counting: Counting) -> Result<(Counts, Vec<f64>)> {
    let Counting { warmup, calls: wanted } = counting;
    let mut counter = Counter { batches, target, idle: Used::default() };
    counter.batch(0)?;
    counter.idle = counter.batch(0)?;
    let first = counter.batch(1)?;
    (1..warmup).try_for_each(|_| counter.batch(1).map(drop))?;
    // An empty batch also has a collector free the results of the one before.
    counter.idle = Used::default();
    counter.take_fuel_of_calls();
    counter.idle = counter.batch(0)?;
    let idle_nodes = counter.take_fuel_of_calls().into_iter().chain(std::iter::repeat(0.0));
    let before = counter.batches.store().data().heap.tally;

    let mut used = (0..FEWEST_CALLS).map(|_| counter.batch(1)).collect::<Result<Vec<_>>>()?;
    let (peak, linear_memory) = (used.iter().map(|own| own.peak).max().unwrap_or(0), counter.linear_memory());
    let (mut calls, mut size) = (FEWEST_CALLS, FEWEST_CALLS);
    let total = |used: &[Used], figure: fn(&Used) -> u64| used.iter().map(figure).sum::<u64>();
    // The sleeps of one batch may overlap.
    let slept_alone = total(&used, |own| own.slept) as f64 / f64::from(calls);
    while match (wanted, total(&used, |own| own.all_fuel)) {
        (Some(wanted), burnt) => calls < wanted.min(MOST_CALLS) && burnt <= MOST_BUDGETS * BUDGET,
        (None, burnt) => calls < MOST_CALLS && 2 * burnt <= BUDGET,
    } {
        if counter.linear_memory() - linear_memory < BATCH_BYTES {
            size = calls;
        }
        for _ in 0..calls / size {
            used.push(counter.batch(size)?);
        }
        calls *= 2;
    }
    let after = counter.batches.store().data().heap.tally;
    let less_idle = |(fuel, idle): (f64, f64)| (fuel - idle * used.len() as f64) / f64::from(calls);
    let nodes = counter.take_fuel_of_calls().into_iter().zip(idle_nodes).map(less_idle).collect();
    counter.batch(0)?;
    let (held, grown) = (counter.batches.store().data().heap.tally.held, counter.batches.store().data().heap.grown);
    let each = |amount: u64| amount as f64 / f64::from(calls);
    let counts = Counts {
        fuel: each(total(&used, |own| own.fuel)).round() as u64,
        linear_memory,
        fuel_model: FUEL_MODEL.to_owned(),
        compiler: None,
        calls: Some(calls),
        first_call: Some(first.fuel.saturating_add(first.slept.saturating_mul(FUEL_A_NANOSECOND))),
        sleep: Some(each(total(&used, |own| own.slept)).max(slept_alone) / 1e6),
        heap: Some(Heap {
            allocations: each(after.allocations - before.allocations),
            allocated: each(after.allocated - before.allocated),
            peak: peak + grown,
            retained: each(held.saturating_sub(before.held)),
        }),
    };
    Ok((counts, nodes))
}
