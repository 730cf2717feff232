//! Compiles sources: in the sandbox, and only those that the cache lacks.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use pybench_core::model::fingerprint;
use pybench_core::settings::DEFAULT_TIMEOUT;
use rayon::prelude::*;

use super::search::guest_path;
use crate::backend::wasm::{Code, CompiledSource, Imports};
use crate::cache::Shelf;
use crate::contents::Contents;
use crate::toolchain::Builder;

pub struct Compiled {
    /// `None` for a source with a syntax error.
    pub bytecode: Option<Contents>,
    pub imports: Imports,
}

/// Where the interpreter looks for the bytecode of a source. Both paths are in the bundle.
pub fn path_for(source: &str) -> String {
    format!("bytecode{}cpython-314.pyc", guest_path(source).trim_end_matches("py"))
}

pub fn compile(builder: &Builder, interpreter: &Code, sources: &[(&str, &Contents)]) -> Result<Vec<Arc<Compiled>>> {
    let compile = |&(path, source): &(&str, &Contents)| {
        let (path, known) = (guest_path(path), &builder.python_memory.compiled);
        let key = fingerprint(&(interpreter.contents.hash, &path, source.hash));
        if let Some(compiled) = known.lock().unwrap().get(&key) {
            return Ok(compiled.clone());
        }
        let stored = builder.cache.get_or_make(Shelf::Built, key, || {
            let compiled = builder.sandbox.compile_source(interpreter, &path, &source.read()?, DEFAULT_TIMEOUT);
            Ok(postcard::to_stdvec(&compiled.map_err(|failure| anyhow!("cannot compile {path}: {}", failure.cause))?)?)
        })?;
        let CompiledSource { bytecode, imports } = postcard::from_bytes(&stored)?;
        let compiled = Arc::new(Compiled { bytecode: (!bytecode.is_empty()).then(|| bytecode.into()), imports });
        known.lock().unwrap().insert(key, compiled.clone());
        Ok(compiled)
    };
    sources.par_iter().map(compile).collect()
}
