//! One fresh instance, and what it is given.

use std::path::Path;
use std::sync::Arc;

use pybench_core::model::limits;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wasmtime::component::{InstancePre, ResourceTable};
use wasmtime::{Error, Result, Store, Trap, UpdateDeadline};
use wasmtime_wasi::p2::bindings::random::{insecure::Host as _, random::Host as _};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::batches::Line;
use super::calls::CallWatch;
use super::clock::VirtualClock;
use super::failure::GuestStack;
use super::filesystem::Tree;
use super::heap::HeapWatch;
use super::memory::MemoryBudget;
use super::output::{self, Sink};
use super::profiler::{self, Profiler};
use super::region::Region;
use super::set_up::Stage;
use super::{meter, watchdog};
use crate::backend::wasm::instrument::{MESSENGER_FUEL, Signal};
use crate::backend::wasm::protocol::{Clock, Manifest};
use crate::config::Grants;
use crate::source::Departures;

/// Bounds what the host copies out of a guest in one call. A result at the limit on slots fits.
pub const RESULT_BYTES: usize = 256 << 20;

pub struct Host {
    wasi: WasiCtx,
    pub table: ResourceTable,
    pub clock: VirtualClock,
    pub tree: Tree,
    pub budget: MemoryBudget,
    pub region: Region,
    /// For a guest that has a thread of its own.
    pub line: Option<Line>,
    pub heap: HeapWatch,
    pub calls: Option<Box<CallWatch>>,
    pub is_metered: bool,
    /// What the signals so far have burnt.
    pub signal_fuel: u64,
    pub profiler: Option<Box<Profiler>>,
    /// The stack that a traced interpreter last reported, outermost first.
    pub traced: Option<Vec<String>>,
}

impl Host {
    pub fn hear(&mut self, signal: Signal, value: u32) {
        self.signal_fuel += signal.fuel();
        match &mut self.calls {
            Some(calls) => {
                let reading = (calls.reading + MESSENGER_FUEL).saturating_sub(signal.fuel());
                calls.hear(signal, value, reading, self.budget.memory_bytes);
            }
            None => self.heap.hear(signal, value, self.region.is_open()),
        }
    }
}

impl WasiView for Host {
    /// Each of WASI's functions starts here.
    fn ctx(&mut self) -> WasiCtxView<'_> {
        meter::charge_call();
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// All that an instance can observe.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub grants: &'a Grants,
    pub bundle: Option<&'a Arc<Manifest>>,
    pub project: &'a Path,
    pub departures: Option<&'a Departures>,
    pub seed: u32,
    pub clock: Clock,
    pub live_output: bool,
    /// Have an interpreter report its lines.
    pub traces: bool,
}

pub struct Instance {
    pub store: Store<Host>,
    pub exports: wasmtime::component::Instance,
    pub stage: Stage,
}

impl Instance {
    /// Starts its random streams anew.
    pub fn reseed(&mut self, surroundings: &Surroundings) {
        self.store.data_mut().wasi = surroundings.wasi();
    }

    /// Since it was last seeded. The key of a hash table is no draw.
    pub fn has_drawn(&mut self, surroundings: &Surroundings) -> Result<bool> {
        let next = |wasi: &mut WasiCtx| {
            Ok::<_, Error>([wasi.random().get_random_u64()?, wasi.random().get_insecure_random_u64()?])
        };
        let has_drawn = next(&mut self.store.data_mut().wasi)? != next(&mut surroundings.wasi())?;
        if !has_drawn {
            self.reseed(surroundings);
        }
        Ok(has_drawn)
    }
}

impl Surroundings<'_> {
    fn wasi(&self) -> WasiCtx {
        let random = |stream: u64| ChaCha8Rng::seed_from_u64(stream << 32 | u64::from(self.seed));
        let (sink, mut insecure) = (Sink { live: self.live_output }, random(1));
        let mut wasi = WasiCtx::builder();
        wasi.stdout(sink)
            .stderr(sink)
            .envs(self.departures.and_then(|own| own.variables.as_ref()).unwrap_or(&self.grants.variables))
            .secure_random(random(0))
            .insecure_random_seed(insecure.random())
            .insecure_random(insecure)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false);
        wasi.build()
    }

    pub fn instantiate(&self, component: &InstancePre<Host>) -> Result<Instance> {
        output::clear();
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits::HANDLES);
        let is_metered = component.engine().get_consume_fuel();
        let mut tree = Tree::new(self.bundle, &self.grants.mounts, self.project);
        self.departures.map(|departures| tree.depart(departures)).transpose()?;
        let host = Host {
            wasi: self.wasi(),
            table,
            clock: VirtualClock::new(self.clock),
            tree,
            budget: MemoryBudget::new(self.grants.instance_memory()),
            region: Region::default(),
            line: None,
            heap: HeapWatch::default(),
            calls: None,
            is_metered,
            signal_fuel: 0,
            profiler: None,
            traced: None,
        };
        let mut store = Store::new(component.engine(), host);
        store.limiter(|host| host);
        store.set_hostcall_fuel(RESULT_BYTES);
        if is_metered {
            store.set_fuel(u64::MAX)?;
            store.set_epoch_deadline(1);
            store.epoch_deadline_callback(|mut store| {
                profiler::tick(&mut store);
                if watchdog::overdue().is_some() {
                    let lines = store.data_mut().traced.take().filter(|lines| !lines.is_empty());
                    return Err(lines.map_or(Trap::Interrupt.into(), |lines| Error::new(GuestStack(lines))));
                }
                Ok(UpdateDeadline::Continue(1))
            });
        }
        let exports = component.instantiate(&mut store)?;
        if self.traces
            && let Ok(start) = exports.get_typed_func::<(), ()>(&mut store, "start-tracing")
        {
            store.data_mut().traced = Some(Vec::new());
            start.call(&mut store, ())?;
        }
        Ok(Instance { store, exports, stage: Stage::Fresh })
    }
}
