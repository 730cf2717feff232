//! Python: one interpreter component runs any file, which it gets as data with all that it imports.

mod bundling;
mod bytecode;
mod editable;
mod environment;
mod imports;
mod installed;
mod interpreter;
mod metadata;
mod native;
mod numpy;
mod origins;
mod outline;
mod own_packages;
mod private;
mod pytest;
mod search;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use blake3::Hash;

use self::bytecode::Compiled;
use self::environment::Prefix;
pub use self::environment::pythons_on_path;
use self::installed::Installed;
use self::metadata::Distribution;
pub use self::native::{NATIVE_SOURCES, python_sources_hash};
use self::own_packages::OwnPackages;
use super::lookalike::pattern;
use super::{Builder, Product, Toolchain, has_ending, text_passes};
use crate::cache::LARGE_FILE_BYTES;
use crate::contents::Contents;
use crate::files;

/// What is found once for all the files of a tree.
#[derive(Default)]
pub struct Memory {
    /// By folder.
    prefixes: Mutex<HashMap<PathBuf, Prefix>>,
    site_packages: Arc<Mutex<HashMap<Prefix, Vec<PathBuf>>>>,
    own_packages: Mutex<HashMap<Prefix, OwnPackages>>,
    files: Mutex<HashMap<PathBuf, Contents>>,
    /// By folder of installed packages.
    distributions: Mutex<HashMap<PathBuf, Arc<Vec<Distribution>>>>,
    /// By their keys in the cache.
    compiled: Mutex<HashMap<Hash, Arc<Compiled>>>,
    installed: Mutex<HashMap<Hash, Arc<Installed>>>,
}

pub struct Python;

impl Toolchain for Python {
    fn handles(&self, file: &Path) -> bool {
        has_ending(file, &["py"])
    }

    fn may_define_benchmarks(&self, file: &Path) -> bool {
        text_passes(file, binds_benchmark_name) || pytest::is_suite(file)
    }

    fn benchmark_words(&self, file: &Path) -> Option<Vec<String>> {
        (!pytest::is_suite(file)).then(|| super::words_of(self, file))
    }

    fn is_existing_suite(&self, file: &Path) -> bool {
        pytest::is_suite(file)
    }

    fn imported_benchmarks(&self, file: &Path) -> Vec<String> {
        origins::imported_benchmarks(file)
    }

    fn build(&self, builder: &Builder, source: &Path) -> Result<Vec<Product>> {
        products(builder, source, |pytest| Ok(bundling::guest(builder, source, pytest)?.into()))
    }

    fn native_build(&self, builder: &Builder, source: &Path) -> Option<Result<Vec<Product>>> {
        Some(products(builder, source, |pytest| Ok(native::script(builder, source, pytest)?.into())))
    }
}

/// One for pytest's benchmarks, and one for pybench's own. A file may have both.
fn products(
    builder: &Builder,
    file: &Path,
    make: impl Fn(Option<&pytest::Companions>) -> Result<Product>,
) -> Result<Vec<Product>> {
    if !pytest::is_suite(file) {
        return Ok(vec![make(None)?]);
    }
    let suite_file = Some(files::from_root(file, &builder.project_root));
    let tests = Product { suite_file, ..make(Some(&pytest::Companions::of(builder, file)?))? };
    Ok([tests].into_iter().chain(pytest::has_own_benchmarks(file).then(|| make(None)).transpose()?).collect())
}

/// Whether a `bench_` name is defined or assigned, as opposed to imported or mentioned.
fn binds_benchmark_name(source: &str) -> bool {
    let binding = || pattern!(r#"(?m-u)\b(?:def|class|as)\s+bench_|^\s*bench_\w*\s*[=:]|,\s*bench_\w*\s*=|["']bench_"#);
    source.contains("def bench_") || (source.contains("bench_") && binding().is_match(source))
}

impl Builder {
    /// Asking Python where they are is slow, and every revision gets the same answer.
    pub fn share_site_packages(&mut self, other: &Self) {
        self.python_memory.site_packages = other.python_memory.site_packages.clone();
    }

    /// The environment of the files in a folder.
    fn python_prefix(&self, folder: &Path) -> Prefix {
        let folder = self.checkout.as_ref().map_or(folder.to_owned(), |checkout| checkout.original(folder));
        let mut known = self.python_memory.prefixes.lock().unwrap();
        known
            .entry(folder)
            .or_insert_with_key(|folder| Prefix::of(folder, &self.working_root, &self.environment))
            .clone()
    }

    fn site_packages(&self, prefix: Prefix) -> Vec<PathBuf> {
        let mut known = self.python_memory.site_packages.lock().unwrap();
        known
            .entry(prefix)
            .or_insert_with_key(|prefix| prefix.site_packages(&self.working_root, &self.environment))
            .clone()
    }

    /// Those that the user has chosen, from which a toolchain may be run.
    pub(super) fn trusted_site_packages(&self) -> Vec<PathBuf> {
        self.site_packages(Prefix::active(&self.environment).map_or(Prefix::System, Prefix::Active))
    }

    fn distributions(&self, site: &Path) -> Arc<Vec<Distribution>> {
        let mut known = self.python_memory.distributions.lock().unwrap();
        known.entry(site.to_owned()).or_insert_with(|| Arc::new(Distribution::all_in(site, &self.cache))).clone()
    }

    fn read_once(&self, file: &Path) -> Result<Contents> {
        self.check_input(file)?;
        Ok(match self.python_memory.files.lock().unwrap().entry(file.to_owned()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) if file.metadata().is_ok_and(|metadata| metadata.len() >= LARGE_FILE_BYTES) => {
                place.insert(self.cache.archive_files(&[file.to_owned()])?.remove(0)).clone()
            }
            Entry::Vacant(place) => place.insert(files::read(file)?.into()).clone(),
        })
    }
}
