//! Virtual time: it advances by a fixed step on each read, perhaps with fuel too, and a sleep moves it without waiting.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};

use super::instance::Host;
use super::linker::WASI_VERSION;
use super::meter;
use crate::backend::wasm::fuel::FUEL_A_NANOSECOND;
use crate::backend::wasm::protocol::Clock;

/// 2020-01-01T00:00:00Z.
const WALL_CLOCK_START: Duration = Duration::from_secs(1_577_836_800);
/// Small enough to stay out of a sleep's way, and large enough that every language sees it move.
const USUAL_STEP: Duration = Duration::from_micros(1);
/// Large enough to show in a time that is rounded to whole seconds, and prime, to show in a remainder.
const FAST_STEP: Duration = Duration::from_micros(1_000_003);
/// A fast clock covers at least this, to pass a deadline that is looked at only a few times.
const FAST_SPAN: Duration = Duration::from_secs(24 * 60 * 60);
/// About what a read costs outside the sandbox.
const WORK_STEP: Duration = Duration::from_nanos(25);
/// A guest that times out after this many reads is probably waiting for a deadline.
const MANY_READS: u64 = 1000;

/// Global, because the watchdog reads it while the guest's thread is stuck.
static IDLE_READS: AtomicU64 = AtomicU64::new(0);

/// How far a clock has come.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// From reads and sleeps.
    nanoseconds: u64,
    pub reads: u64,
}

impl Reading {
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.nanoseconds) << 64 | u128::from(self.reads)).to_le_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let both = u128::from_le_bytes(bytes);
        Self { nanoseconds: (both >> 64) as u64, reads: both as u64 }
    }
}

#[derive(Default)]
pub struct VirtualClock {
    pub reading: Reading,
    /// In nanoseconds.
    pub slept: u64,
    step: u64,
    follows_fuel: bool,
}

impl VirtualClock {
    pub fn new(clock: Clock) -> Self {
        IDLE_READS.store(0, Ordering::Relaxed);
        let mut own = Self::default();
        own.set_pace(clock);
        own
    }

    pub fn set_pace(&mut self, clock: Clock) {
        let step = match clock {
            Clock::Usual => USUAL_STEP,
            Clock::Fast { reads } => FAST_STEP * (1 + FAST_SPAN.as_secs() / reads) as u32,
            Clock::Work => WORK_STEP,
        };
        (self.step, self.follows_fuel) = (step.as_nanos() as u64, clock == Clock::Work);
    }
}

/// Whether the running guest keeps looking at a clock that its work does not move.
pub fn is_being_watched() -> bool {
    IDLE_READS.load(Ordering::Relaxed) >= MANY_READS
}

type Store<'a> = StoreContextMut<'a, Host>;

/// The nanoseconds that the work so far stands for.
fn worked(store: &Store) -> u64 {
    if store.data().clock.follows_fuel { meter::of_instructions(store) / FUEL_A_NANOSECOND } else { 0 }
}

fn read(mut store: Store) -> u64 {
    meter::charge_call();
    let (worked, clock) = (worked(&store), &mut store.data_mut().clock);
    clock.reading.reads += 1;
    if !clock.follows_fuel {
        IDLE_READS.store(clock.reading.reads, Ordering::Relaxed);
    }
    clock.reading.nanoseconds = clock.reading.nanoseconds.saturating_add(clock.step);
    clock.reading.nanoseconds.saturating_add(worked)
}

struct Elapsed;

#[async_trait::async_trait]
impl Pollable for Elapsed {
    async fn ready(&mut self) {}
}

fn sleep_until(host: &mut Host, nanoseconds: u64) -> Result<(Resource<DynPollable>,)> {
    meter::charge_call();
    let length = nanoseconds.saturating_sub(host.clock.reading.nanoseconds);
    host.clock.reading.nanoseconds += length;
    host.clock.slept = host.clock.slept.wrapping_add(length);
    let elapsed = host.table.push(Elapsed)?;
    Ok((subscribe(&mut host.table, elapsed)?,))
}

fn datetime(time: Duration) -> Result<(Datetime,)> {
    Ok((Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() },))
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    let peek = |store: Store, ()| Ok((store.data().clock.reading.nanoseconds.saturating_add(worked(&store)),));
    linker.instance("pybench:suite/timers@1.0.0")?.func_wrap("peek", peek)?;
    let mut monotonic = linker.instance(&format!("wasi:clocks/monotonic-clock@{WASI_VERSION}"))?;
    monotonic.func_wrap("now", |store: Store, ()| Ok((read(store),)))?;
    monotonic.func_wrap("resolution", |_, ()| Ok((1u64,)))?;
    monotonic.func_wrap("subscribe-instant", |mut store: Store, (when,): (u64,)| {
        let when = when.saturating_sub(worked(&store));
        sleep_until(store.data_mut(), when)
    })?;
    monotonic.func_wrap("subscribe-duration", |mut store: Store, (length,): (u64,)| {
        let when = store.data().clock.reading.nanoseconds.saturating_add(length);
        sleep_until(store.data_mut(), when)
    })?;
    let mut wall = linker.instance(&format!("wasi:clocks/wall-clock@{WASI_VERSION}"))?;
    wall.func_wrap("now", |store: Store, ()| datetime(WALL_CLOCK_START + Duration::from_nanos(read(store))))?;
    wall.func_wrap("resolution", |_, ()| datetime(Duration::from_nanos(1)))
}
