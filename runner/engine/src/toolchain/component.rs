//! Components, which need no building.

use std::path::Path;

use anyhow::Result;

use super::{Builder, Product, Toolchain, has_ending};
use crate::backend::wasm::component;

pub struct Components;

impl Toolchain for Components {
    fn handles(&self, file: &Path) -> bool {
        has_ending(file, &["wasm", "wat"])
    }

    fn may_define_benchmarks(&self, _: &Path) -> bool {
        true
    }

    fn benchmark_words(&self, _: &Path) -> Option<Vec<String>> {
        None
    }

    fn is_built_from_source(&self, file: &Path) -> bool {
        component::load(file).is_ok_and(|loaded| loaded.source.is_some())
    }

    fn build(&self, _: &Builder, source: &Path) -> Result<Vec<Product>> {
        let loaded = component::load(source)?;
        Ok(vec![Product { made_from: loaded.source, pedigree: loaded.pedigree, ..loaded.guest.into() }])
    }
}
