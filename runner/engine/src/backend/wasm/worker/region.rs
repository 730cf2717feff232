//! The measured region of a timed benchmark.

use std::time::Duration;

use cpu_time::ThreadTime;
use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut, bail, ensure};

use super::batches::next_batch;
use super::instance::Host;
use super::meter;

#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub time: Duration,
    pub fuel: u64,
    /// In nanoseconds.
    pub slept: u64,
    /// What earlier calls still held on the heap when the region first began.
    pub held_before: u64,
}

#[derive(Default)]
pub struct Region {
    /// The readings when it began.
    open: Option<Spent>,
    spent: Option<Spent>,
}

impl Region {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// What the regions of one call added up to.
    pub fn take(&mut self) -> Result<Spent> {
        ensure!(!self.is_open(), "it never stopped its measured region");
        match self.spent.take() {
            Some(spent) => Ok(spent),
            None => bail!("it never started its measured region"),
        }
    }
}

pub fn start(mut store: StoreContextMut<Host>) -> Result<()> {
    let (fuel, host) = (meter::reading(&store), store.data_mut());
    ensure!(!host.region.is_open(), "it started its measured region twice without stopping it");
    host.calls.iter_mut().for_each(|calls| calls.start(fuel));
    let (slept, held_before) = (host.clock.slept, host.heap.tally.held);
    host.region.open = Some(Spent { time: ThreadTime::now().as_duration(), fuel, slept, held_before });
    Ok(())
}

pub fn stop(mut store: StoreContextMut<Host>) -> Result<()> {
    let (now, fuel, host) = (ThreadTime::now().as_duration(), meter::reading(&store), store.data_mut());
    let Some(before) = host.region.open.take() else {
        bail!("it stopped its measured region, which it never started");
    };
    host.calls.iter_mut().for_each(|calls| calls.stop(fuel));
    let spent = host.region.spent.get_or_insert(Spent { held_before: before.held_before, ..Spent::default() });
    spent.time += now - before.time;
    spent.fuel += fuel.saturating_sub(before.fuel);
    spent.slept = spent.slept.saturating_add(host.clock.slept.wrapping_sub(before.slept));
    Ok(())
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    let mut region = linker.instance("pybench:suite/region@1.0.0")?;
    region.func_wrap("start", |store, ()| start(store))?;
    region.func_wrap("next-batch", |store, ()| Ok((next_batch(store)?,)))?;
    region.func_wrap("stop", |store, ()| stop(store))
}
