//! The fuel that a guest has burnt, with what the host did for it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wasmtime::StoreContextMut;

use super::instance::Host;
use crate::backend::wasm::fuel::{HOST_BYTE, HOST_CALL};

/// Global, because streams have no way to their instance. Only differences mean anything.
static CHARGED: AtomicU64 = AtomicU64::new(0);

fn charge(fuel: u64) {
    CHARGED.store(CHARGED.load(Relaxed) + fuel, Relaxed);
}

pub fn charge_call() {
    charge(HOST_CALL);
}

pub fn charge_bytes(count: usize) {
    charge(count as u64 * HOST_BYTE);
}

/// By its own instructions, since the instance was made.
pub fn of_instructions(store: &StoreContextMut<Host>) -> u64 {
    let left = store.data().is_metered.then(|| store.get_fuel().ok()).flatten();
    left.map_or(0, |left| (u64::MAX - left).saturating_sub(store.data().signal_fuel))
}

pub fn reading(store: &StoreContextMut<Host>) -> u64 {
    of_instructions(store) + CHARGED.load(Relaxed)
}
