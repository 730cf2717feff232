//! The pinned build of QuickJS has no names, and its allocator is inlined all over. But it keeps the size of its heap
//! in its runtime, so every store that may write that field signals.

use anyhow::Result;
use wasm_encoder::InstructionSink;
use wasmparser::Operator;

use super::module::{Draft, Function, Module};
use super::signal::Signal;

/// `JS_RunGC`, which takes the runtime and which the shim calls before each measured region.
const RUN_COLLECTOR: u32 = 35;
/// Of its body, which tells this build from any other.
const RUN_COLLECTOR_HASH: &str = "cb16fa1b66c356d1";
/// Of `malloc_state.malloc_size` in `JSRuntime`.
const HEAP_SIZE_OFFSET: u64 = 24;

pub fn is_engine(module: &Module) -> bool {
    let collector = module.functions.iter().find(|function| function.index == RUN_COLLECTOR);
    collector.is_some_and(|own| blake3::hash(own.body.as_bytes()).to_hex().starts_with(RUN_COLLECTOR_HASH))
}

pub fn with_heap_signals(module: &Module) -> Result<Option<Vec<u8>>> {
    module.edited(|function| signalling(function, module.signal_table).map(Some))
}

fn signalling(function: &Function, table: u32) -> Result<Vec<u8>> {
    let Draft { mut code, spare, instructions } = function.draft()?;
    if function.index == RUN_COLLECTOR {
        Signal::Runtime.send(0, table, &mut code);
    }
    let mut is_sum = false;
    for (operator, bytes) in instructions {
        if is_sum && matches!(operator, Operator::I32Store { memarg } if memarg.offset == HEAP_SIZE_OFFSET) {
            let (address, value) = (spare, spare + 1);
            InstructionSink::new(&mut code).local_set(value).local_tee(address).local_get(value);
            Signal::StoringAt.send(address, table, &mut code);
            Signal::HeapSize.send(value, table, &mut code);
        }
        is_sum = matches!(operator, Operator::I32Add | Operator::I32Sub)
            || (is_sum && matches!(operator, Operator::LocalTee { .. }));
        code.extend(bytes);
    }
    Ok(code)
}
