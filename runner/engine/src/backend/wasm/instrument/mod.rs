//! Edits a component before it is compiled, so that it tells the host what it does.

mod allocators;
mod module;
mod quickjs;
mod signal;

use anyhow::Result;
use wasmparser::{Parser, Payload};

use self::module::Module;
pub use self::signal::Signal;

/// What was compiled is cached, and goes stale with these.
pub const SOURCES: [&str; 4] =
    [include_str!("allocators.rs"), include_str!("quickjs.rs"), include_str!("module.rs"), include_str!("signal.rs")];

pub fn with_heap_signals(component: &[u8]) -> Result<Vec<u8>> {
    module::rewrite_component(component, &mut |module| match quickjs::is_engine(module) {
        true => quickjs::with_heap_signals(module),
        false => allocators::with_signals(module),
    })
}

pub fn has_allocator(component: &[u8]) -> bool {
    Parser::new(0).parse_all(component).map_while(Result::ok).any(|payload| {
        let Payload::ModuleSection { unchecked_range, .. } = payload else { return false };
        let module = component.get(unchecked_range).and_then(|bytes| Module::parse(bytes).ok());
        module.is_some_and(|module| allocators::has_allocator(&module) || quickjs::is_engine(&module))
    })
}
