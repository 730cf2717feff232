//! The measured region of a timed benchmark.

use std::time::Duration;

use cpu_time::ThreadTime;
use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut, bail, ensure};

use super::instance::Host;

#[derive(Clone, Copy, Default)]
pub struct Spent {
    pub time: Duration,
    pub fuel: u64,
}

#[derive(Default)]
pub struct Region {
    /// The time and the fuel left when it began.
    open: Option<(Duration, u64)>,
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

fn fuel_left(store: &StoreContextMut<Host>) -> u64 {
    if store.data().is_metered { store.get_fuel().unwrap_or(0) } else { 0 }
}

pub fn start(mut store: StoreContextMut<Host>) -> Result<()> {
    ensure!(!store.data().region.is_open(), "it started its measured region twice without stopping it");
    let fuel = fuel_left(&store);
    store.data_mut().region.open = Some((ThreadTime::now().as_duration(), fuel));
    Ok(())
}

pub fn stop(mut store: StoreContextMut<Host>) -> Result<()> {
    let (now, fuel) = (ThreadTime::now().as_duration(), fuel_left(&store));
    let region = &mut store.data_mut().region;
    let Some((started, fuel_before)) = region.open.take() else {
        bail!("it stopped its measured region, which it never started");
    };
    let spent = region.spent.get_or_insert_default();
    spent.time += now - started;
    spent.fuel += fuel_before - fuel;
    Ok(())
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    let mut region = linker.instance("pybench:suite/region@1.0.0")?;
    region.func_wrap("start", |store, ()| start(store))?;
    region.func_wrap("stop", |store, ()| stop(store))
}
