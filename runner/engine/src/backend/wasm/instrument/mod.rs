//! Edits a component before it is compiled, so that it tells the host what it does.

mod allocators;
mod calls;
mod module;
mod quickjs;
mod signal;

use anyhow::Result;
use wasmparser::{Parser, Payload};

use self::module::Module;
pub use self::signal::{MESSENGER_FUEL, Signal};
use super::memory_access::with_inner_memory_access;

/// What was compiled is cached, and goes stale with these.
pub const SOURCES: [&str; 6] = [
    include_str!("allocators.rs"),
    include_str!("calls.rs"),
    include_str!("quickjs.rs"),
    include_str!("module.rs"),
    include_str!("signal.rs"),
    include_str!("mod.rs"),
];

fn modules(component: &[u8]) -> impl Iterator<Item = Module<'_>> {
    Parser::new(0).parse_all(component).map_while(Result::ok).filter_map(|payload| {
        let Payload::ModuleSection { unchecked_range, .. } = payload else { return None };
        Module::parse(component.get(unchecked_range)?).ok()
    })
}

pub fn with_heap_signals(component: &[u8]) -> Result<Vec<u8>> {
    module::rewrite_component(component, &mut |module| match quickjs::is_engine(module) {
        true => quickjs::with_heap_signals(module),
        false => allocators::with_signals(module),
    })
}

pub fn has_allocator(component: &[u8]) -> bool {
    modules(component).any(|module| allocators::has_allocator(&module) || quickjs::is_engine(&module))
}

/// Its functions are numbered as `function_names` lists them.
pub fn with_call_signals(component: &[u8]) -> Result<Vec<u8>> {
    let mut numbered = 0;
    module::rewrite_component(component, &mut |module| {
        let first = numbered;
        numbered += module.functions.len() as u32;
        calls::with_call_signals(module, first)
    })
}

/// For one of our interpreters, whose frames the host reads from its memory.
pub fn with_frame_signals(component: &[u8]) -> Result<Vec<u8>> {
    let mut is_javascript = false;
    let edited = module::rewrite_component(component, &mut |module| {
        is_javascript |= quickjs::is_engine(module);
        match quickjs::is_engine(module) {
            true => calls::with_javascript_frames(module),
            false if calls::is_python(module) => calls::with_python_frames(module),
            false => Ok(None),
        }
    })?;
    if is_javascript { with_inner_memory_access(&edited) } else { Ok(edited) }
}

pub fn is_javascript(component: &[u8]) -> bool {
    modules(component).any(|module| quickjs::is_engine(&module))
}

pub fn function_names(component: &[u8]) -> Vec<String> {
    modules(component).flat_map(|module| Vec::from_iter(module.functions.iter().map(calls::readable_name))).collect()
}
