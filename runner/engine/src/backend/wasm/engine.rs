//! How wasmtime is set up.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use wasmtime::{Config, Enabled, Engine, Inlining, PoolingAllocationConfig, WasmBacktraceDetails};

use super::fuel::{Class, operator_cost};
use super::{Guest, instrument};
use crate::platform::address_space_is_limited;

/// A native program's usual stack, so that code which recurses deeply outside does so here too.
pub const WASM_STACK: usize = 8 << 20;

/// The ways in which a component is compiled to native code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variant {
    /// Impossible to interrupt. Every NaN that arithmetic makes has the same bits, which costs an interpreter little.
    Plain,
    /// As `Plain`, with the processor's own NaNs: making them alike would take up to twice the time.
    Numeric,
    /// As `Numeric`, with tiny functions inlined: library ones such as `fmaxf` are calls in WebAssembly.
    Inlined,
    /// Counts fuel, and can be interrupted for a backtrace or a profile.
    Metered,
    /// As `Metered`, with signals from the allocator.
    Counted,
    /// As `Metered`, with a signal at each end of a function.
    WithCalls,
    /// As `Metered`, with a signal whenever an interpreter changes its frame.
    WithFrames,
}

impl Variant {
    /// Those after `Metered` share its engine.
    pub const ENGINES: usize = Self::Metered as usize + 1;

    /// Inlining gains an interpreter nothing, and triples the time to compile it.
    pub fn fastest(guest: &Guest) -> Self {
        match (guest.is_interpreted(), &guest.numpy) {
            _ if guest.needs_canonical_nans => Self::Plain,
            (true, None) => Self::Plain,
            (true, Some(_)) => Self::Numeric,
            (false, _) => Self::Inlined,
        }
    }

    pub fn has_canonical_nans(self) -> bool {
        !matches!(self, Self::Numeric | Self::Inlined)
    }

    pub fn following_calls(guest: &Guest) -> Self {
        if guest.is_interpreted() { Self::WithFrames } else { Self::WithCalls }
    }

    /// The variant whose engine it shares.
    pub fn engine(self) -> Self {
        if matches!(self, Self::Counted | Self::WithCalls | Self::WithFrames) { Self::Metered } else { self }
    }

    /// The component as this variant compiles it.
    pub fn edited(self, component: &[u8]) -> Result<Cow<'_, [u8]>> {
        let edited = match self {
            Self::Counted => instrument::with_heap_signals(component),
            Self::WithCalls => instrument::with_call_signals(component),
            Self::WithFrames => instrument::with_frame_signals(component),
            _ => return Ok(component.into()),
        };
        edited.map(Cow::Owned).context("not a valid component")
    }
}

fn config(variant: Variant) -> Config {
    let mut config = Config::new();
    config
        .max_wasm_stack(WASM_STACK)
        .async_stack_size(2 * WASM_STACK)
        .relaxed_simd_deterministic(true)
        .cranelift_nan_canonicalization(variant.has_canonical_nans())
        .wasm_wide_arithmetic(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .native_unwind_info(false)
        // Signals outlast a fork, and Mach ports do not.
        .macos_use_mach_ports(false)
        .compiler_inlining(if variant == Variant::Inlined { Inlining::Yes } else { Inlining::No })
        // An interpreter makes so many indirect calls that filling its table first is cheaper than checking it.
        .table_lazy_init(!matches!(variant, Variant::Plain | Variant::Numeric))
        .consume_fuel(variant == Variant::Metered)
        .epoch_interruption(variant == Variant::Metered);
    if variant == Variant::Metered {
        config.operator_cost(operator_cost(Class::weight));
    }
    if address_space_is_limited() {
        // Bounds checks in place of 4 GiB of address space for each memory.
        config.memory_reservation(0).memory_guard_size(1 << 16).memory_reservation_for_growth(16 << 20);
    }
    config
}

pub fn on_demand(variant: Variant) -> Engine {
    Engine::new(&config(variant)).expect("the engine's settings are valid")
}

/// An engine that reuses its instances' memory, if there is address space for that.
pub fn pooled(variant: Variant) -> Option<Engine> {
    if address_space_is_limited() {
        return None;
    }
    // Resetting a page costs less than faulting it in again, if the kernel can tell which ones were used.
    let kept_resident = if PoolingAllocationConfig::is_pagemap_scan_available() { 64 << 20 } else { 2 << 20 };
    let mut pool = PoolingAllocationConfig::new();
    // Room for two instances that are being timed and a third.
    pool.total_component_instances(3)
        .max_memories_per_component(2)
        .total_memories(9)
        .total_gc_heaps(3)
        .max_tables_per_component(8)
        .max_tables_per_module(8)
        .total_tables(24)
        .table_elements(1 << 20)
        .total_stacks(0)
        .linear_memory_keep_resident(kept_resident)
        .table_keep_resident(1 << 16)
        .pagemap_scan(Enabled::Auto);
    Engine::new(config(variant).allocation_strategy(pool)).ok()
}

pub fn compile(engine: &Engine, component: &[u8]) -> Result<Vec<u8>> {
    // Callers hold a lock that other rayon tasks want. On their pool, a thread waiting for a piece of
    // the compilation could take up such a task, and wait for itself.
    let pool = rayon::ThreadPoolBuilder::new().build()?;
    let compiled =
        std::thread::scope(|scope| scope.spawn(|| pool.install(|| engine.precompile_component(component))).join());
    compiled.expect("the compiler does not panic").map_err(|error| anyhow!("not a valid component: {error:#}"))
}
