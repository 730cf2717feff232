//! Python: one interpreter component runs any file, which it gets as data with all that it imports.

mod environment;
mod imports;
mod interpreter;
mod metadata;
mod private;
mod search;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::environment::PythonEnvironment;
use super::lookalike::{benchmark_words, captured, pattern, text_of};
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

    fn imported_benchmarks(&self, file: &Path) -> Vec<String> {
        let (text, mut names) = (text_of(file), Vec::new());
        if !text.contains("bench_") && !text.contains("import *") {
            return names;
        }
        for import in pattern!(r"(?m)^from\s+(\S+)\s+import\s*(\([^)]*\)|.*)").captures_iter(&text) {
            let is_function = |name: &&str| module_near(file, &format!("{}.{name}", &import[1])).is_none();
            names.extend(benchmark_words(&import[2]).filter(is_function).map(str::to_owned));
            let starred = import[2].starts_with('*').then(|| module_near(file, &import[1])).flatten();
            names.extend(
                starred
                    .iter()
                    .flat_map(|module| captured(pattern!(r"(?m)^(?:async )?def (bench_\w+)"), &text_of(module))),
            );
        }
        names
    }

    fn build(&self, builder: &Builder, source: &Path) -> Result<Vec<Product>> {
        let interpreter = builder.python.get(|| builder.python_interpreter())?;
        let bundle = imports::bundle(builder, &interpreter, source)?;
        Ok(vec![Guest::interpreted(interpreter, bundle).into()])
    }
}

/// Whether a `bench_` name is defined or assigned, as opposed to imported or mentioned.
fn binds_benchmark_name(source: &str) -> bool {
    let binding = || pattern!(r#"(?m-u)\b(?:def|class|as)\s+bench_|^\s*bench_\w*\s*[=:]|,\s*bench_\w*\s*=|["']bench_"#);
    source.contains("def bench_") || (source.contains("bench_") && binding().is_match(source))
}

/// The file of a module that `file` imports, if it is in a folder above that, or in `src` there.
fn module_near(file: &Path, module: &str) -> Option<PathBuf> {
    let way = module.trim_start_matches('.').replace('.', "/");
    let places = file.ancestors().skip(1).flat_map(|folder| [folder.join(&way), folder.join("src").join(&way)]);
    places.flat_map(|place| [place.with_extension("py"), place.join("__init__.py")]).find(|place| place.is_file())
}

impl Builder {
    pub(super) fn python_environment(&self) -> &PythonEnvironment {
        self.python_environment.get_or_init(|| PythonEnvironment::active(&self.environment))
    }
}
