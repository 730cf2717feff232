//! Virtual time: it advances by a fixed step on each read, and a sleep moves it without waiting.

use std::time::Duration;

use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};

use super::instance::Host;
use super::linker::WASI_VERSION;
use crate::backend::Clock;

/// 2020-01-01T00:00:00Z.
const WALL_CLOCK_START: Duration = Duration::from_secs(1_577_836_800);

/// Small enough to stay out of a sleep's way, and large enough that every language sees it move.
const USUAL_STEP: Duration = Duration::from_micros(1);
/// Large enough to show in a time that is rounded to whole seconds, and prime, to show in a remainder.
const FAST_STEP: Duration = Duration::from_micros(1_000_003);

pub struct VirtualClock {
    nanoseconds: u64,
    step: u64,
    pub was_read: bool,
}

impl VirtualClock {
    pub fn new(clock: Clock) -> Self {
        let step = if clock == Clock::Fast { FAST_STEP } else { USUAL_STEP };
        Self { nanoseconds: 0, step: step.as_nanos() as u64, was_read: false }
    }

    fn read(&mut self) -> u64 {
        self.was_read = true;
        self.nanoseconds = self.nanoseconds.saturating_add(self.step);
        self.nanoseconds
    }
}

struct Elapsed;

#[async_trait::async_trait]
impl Pollable for Elapsed {
    async fn ready(&mut self) {}
}

fn sleep_until(host: &mut Host, nanoseconds: u64) -> Result<(Resource<DynPollable>,)> {
    host.clock.nanoseconds = host.clock.nanoseconds.max(nanoseconds);
    let elapsed = host.table.push(Elapsed)?;
    Ok((subscribe(&mut host.table, elapsed)?,))
}

fn datetime(time: Duration) -> Result<(Datetime,)> {
    Ok((Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() },))
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    type Store<'a> = StoreContextMut<'a, Host>;
    let mut monotonic = linker.instance(&format!("wasi:clocks/monotonic-clock@{WASI_VERSION}"))?;
    monotonic.func_wrap("now", |mut store: Store, ()| Ok((store.data_mut().clock.read(),)))?;
    monotonic.func_wrap("resolution", |_, ()| Ok((1u64,)))?;
    monotonic
        .func_wrap("subscribe-instant", |mut store: Store, (when,): (u64,)| sleep_until(store.data_mut(), when))?;
    monotonic.func_wrap("subscribe-duration", |mut store: Store, (length,): (u64,)| {
        let when = store.data().clock.nanoseconds.saturating_add(length);
        sleep_until(store.data_mut(), when)
    })?;
    let mut wall = linker.instance(&format!("wasi:clocks/wall-clock@{WASI_VERSION}"))?;
    wall.func_wrap("now", |mut store: Store, ()| {
        datetime(WALL_CLOCK_START + Duration::from_nanos(store.data_mut().clock.read()))
    })?;
    wall.func_wrap("resolution", |_, ()| datetime(Duration::from_nanos(1)))
}
