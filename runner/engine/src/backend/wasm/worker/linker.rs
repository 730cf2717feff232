//! Loads compiled code and links it, once for all its instances.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, InstancePre, Linker, LinkerInstance, ResourceType};
use wasmtime::{Engine, Result, bail, format_err};

use super::instance::Host;
use super::{clock, filesystem, profiler, region};
use crate::backend::wasm::engine::{self, Variant};
use crate::backend::wasm::protocol::{Loadable, Manifest};

/// The version under which wasmtime-wasi defines WASI. Overrides have to use the same.
pub const WASI_VERSION: &str = "0.2.12";
/// Each loaded component holds a file open.
const KEPT_LOADED: usize = 64;

#[derive(Default)]
pub struct Loader {
    /// By variant, and by whether the engine pools its memory.
    linkers: HashMap<(Variant, bool), Option<Linker<Host>>>,
    loaded: HashMap<PathBuf, Rc<InstancePre<Host>>>,
    manifests: HashMap<OsString, Arc<Manifest>>,
}

impl Loader {
    pub fn linker(&mut self, variant: Variant, pooled: bool) -> Option<&Linker<Host>> {
        let make = || {
            let engine = if pooled { engine::pooled(variant)? } else { engine::on_demand(variant) };
            Some(host_linker(&engine).expect("the host's imports are consistent"))
        };
        self.linkers.entry((variant, pooled)).or_insert_with(make).as_ref()
    }

    pub fn manifest(&mut self, path: &OsStr) -> Result<Arc<Manifest>> {
        if !self.manifests.contains_key(path) {
            if self.manifests.len() == KEPT_LOADED {
                self.manifests.clear();
            }
            self.manifests.insert(path.to_owned(), Arc::new(postcard::from_bytes(&std::fs::read(path)?)?));
        }
        Ok(self.manifests[path].clone())
    }

    pub fn load(&mut self, code: &Loadable) -> Result<Rc<InstancePre<Host>>> {
        if let Some(loaded) = self.loaded.get(&code.artifact) {
            return Ok(loaded.clone());
        }
        let mut load = |pooled| {
            let linker =
                self.linker(code.variant.engine(), pooled).ok_or_else(|| format_err!("no address space for a pool"))?;
            // SAFETY: the artifact comes from the user's own cache, where pybench compiled it and has just
            // verified its checksum. Cache entries are replaced by renaming, never changed in place.
            let component = unsafe {
                // Code cannot be mapped from a `noexec` file system, but it can be copied.
                Component::deserialize_file(linker.engine(), &code.artifact)
                    .or_else(|_| Component::deserialize(linker.engine(), std::fs::read(&code.artifact)?))
            }?;
            linker.instantiate_pre(&component).or_else(|_| with_stubs(linker.clone(), &component))
        };
        // A component with many memories or tables does not fit the pool.
        let loaded = Rc::new(load(true).or_else(|_| load(false))?);
        if self.loaded.len() == KEPT_LOADED {
            self.loaded.clear();
        }
        self.loaded.insert(code.artifact.clone(), loaded.clone());
        Ok(loaded)
    }
}

fn host_linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    linker.allow_shadowing(true);
    clock::link(&mut linker)?;
    filesystem::link(&mut linker)?;
    profiler::link(&mut linker)?;
    region::link(&mut linker)?;
    Ok(linker)
}

fn is_provided(import: &str) -> bool {
    let (interface, version) = import.split_once('@').unwrap_or((import, ""));
    match interface.split('/').next() {
        Some("wasi:cli" | "wasi:clocks" | "wasi:filesystem" | "wasi:io" | "wasi:random" | "wasi:sockets") => {
            version.starts_with("0.2.") && interface != "wasi:clocks/timezone"
        }
        _ => {
            matches!(interface.strip_prefix("pybench:suite/"), Some("region" | "sampler" | "modules" | "timers"))
                && version.starts_with("1.")
        }
    }
}

/// Links imports that the host lacks to functions that fail when called. wasmtime's own helper would
/// replace WASI too, whenever the guest names another patch version.
fn with_stubs(mut linker: Linker<Host>, component: &Component) -> Result<InstancePre<Host>> {
    let (engine, ty) = (component.engine(), component.component_type());
    for (name, import) in ty.imports(engine).filter(|(name, _)| !is_provided(name)) {
        stub(&mut linker.root(), engine, name, name.to_owned(), import.ty)?;
    }
    linker.instantiate_pre(component)
}

fn stub(
    linker: &mut LinkerInstance<Host>,
    engine: &Engine,
    name: &str,
    full_name: String,
    item: ComponentItem,
) -> Result<()> {
    match item {
        ComponentItem::ComponentFunc(_) => linker
            .func_new(name, move |_, _, _, _| bail!("it called `{full_name}`, which the sandbox does not provide")),
        ComponentItem::ComponentInstance(instance) => {
            let mut linker = linker.instance(name)?;
            let mut exports = instance.exports(engine);
            exports.try_for_each(|(name, export)| {
                stub(&mut linker, engine, name, format!("{full_name}#{name}"), export.ty)
            })
        }
        ComponentItem::Resource(_) => linker.resource(name, ResourceType::host::<()>(), |_, _| Ok(())),
        _ => Ok(()),
    }
}
