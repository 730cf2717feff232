//! Python: one interpreter component runs any file, which it gets as data with all that it imports.

mod environment;
mod imports;
mod interpreter;
mod search;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

pub use self::environment::PythonEnvironment;
use super::{Builder, Product, Toolchain, has_ending, text_passes};
use crate::backend::wasm::Guest;

pub struct Python;

impl Toolchain for Python {
    fn handles(&self, file: &Path) -> bool {
        has_ending(file, &["py"])
    }

    fn may_define_benchmarks(&self, file: &Path) -> bool {
        text_passes(file, binds_benchmark_name)
    }

    fn build(&self, builder: &Builder, source: &Path) -> Result<Vec<Product>> {
        let interpreter = builder.python.get(|| builder.python_interpreter())?;
        let bundle = imports::bundle(builder, &interpreter, source)?;
        Ok(vec![Guest::interpreted(interpreter, bundle).into()])
    }
}

/// Whether a `bench_` name is defined or assigned, as opposed to imported or mentioned.
fn binds_benchmark_name(source: &str) -> bool {
    static BINDING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m-u)\bdef\s+bench_|^\s*bench_|["']bench_"#).expect("it is valid"));
    source.contains("def bench_") || BINDING.is_match(source)
}

impl Builder {
    pub(super) fn python_environment(&self) -> &PythonEnvironment {
        self.python_environment.get_or_init(|| PythonEnvironment::active(&self.environment))
    }
}
