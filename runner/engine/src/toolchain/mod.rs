//! Turns sources into guests, with a file or folder for each language.

/// A file of an SDK. `embedded` links to them, so that `cargo package` takes them along.
macro_rules! embedded {
    ($path:expr) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/embedded/", $path))
    };
}

mod c;
mod component;
mod data;
mod javascript;
mod lookalike;
mod python;
mod rust;
pub mod starter;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use pybench_core::model::{Filter, Identity};
use serde::{Deserialize, Serialize};

pub use self::lookalike::{Lookalike, text_of};
pub use self::python::{NATIVE_SOURCES, python_sources_hash};
pub use self::rust::is_criterion_program;
use crate::backend::native::Script;
use crate::backend::wasm::{Code, Guest, Sandbox};
use crate::cache::Cache;
use crate::config::{BuildOptions, Config, Environment};
use crate::contents::Contents;
use crate::source::{Checkout, WorkingFiles};
use crate::{Observer, files};

const SUITE_WIT: &str = include_str!("../../wit/suite.wit");
/// The same, as the Rust SDK tells the linker of it.
const RUST_WORLD: &[u8] = include_bytes!("../../embedded/rust-src/world.bin");

/// The files that mark the folder of a package.
pub const MANIFESTS: [&str; 5] = ["Cargo.toml", "package.json", "pyproject.toml", "setup.py", "CMakeLists.txt"];

const TOOLCHAINS: [&dyn Toolchain; 5] =
    [&component::Components, &rust::Cargo, &python::Python, &javascript::JavaScript, &c::Clang];

/// What pybench needs to know of a language.
pub trait Toolchain: Sync {
    /// By the file's name alone.
    fn handles(&self, file: &Path) -> bool;

    /// Whether a file met in a folder may define a benchmark. Helpers are then not built for nothing.
    fn may_define_benchmarks(&self, file: &Path) -> bool;

    /// The benchmarks that a file which defines none takes from other files.
    fn imported_benchmarks(&self, _file: &Path) -> Vec<String> {
        Vec::new()
    }

    /// The words of a source that start with `bench_`. `None` where they say nothing of its benchmarks.
    fn benchmark_words(&self, source: &Path) -> Option<Vec<String>> {
        Some(words_of(self, source))
    }

    /// Whether a file is the source of a suite that lies where another harness would look for it.
    fn is_existing_suite(&self, _file: &Path) -> bool {
        false
    }

    /// Whether `pybench build` wrote it.
    fn is_built_from_source(&self, _file: &Path) -> bool {
        false
    }

    /// The source that gets built for a file, which for most languages is that file.
    fn source_of(&self, file: PathBuf) -> Result<PathBuf> {
        Ok(file)
    }

    /// Whether a source that the user named is expected to define a benchmark in each of its guests.
    fn expects_benchmarks(&self) -> bool {
        true
    }

    /// The source as it runs outside the sandbox, in a language that can.
    fn native_build(&self, _builder: &Builder, _source: &Path) -> Option<Result<Vec<Product>>> {
        None
    }

    /// A source may have several guests, or none.
    fn build(&self, builder: &Builder, source: &Path) -> Result<Vec<Product>>;
}

fn words_of(toolchain: &(impl Toolchain + ?Sized), source: &Path) -> Vec<String> {
    let text = text_of(source);
    lookalike::benchmark_words(&text).unique().map(str::to_owned).chain(toolchain.imported_benchmarks(source)).collect()
}

pub fn toolchain_of(file: &Path) -> Option<&'static dyn Toolchain> {
    TOOLCHAINS.into_iter().find(|toolchain| toolchain.handles(file))
}

/// What a backend takes on.
pub enum Form {
    Guest(Guest),
    Script(Script),
}

pub struct Product {
    pub form: Form,
    /// For a file that `pybench build` wrote, what it was made from.
    pub made_from: Option<PathBuf>,
    pub pedigree: Option<Pedigree>,
    pub lookalikes: Vec<Lookalike>,
    /// For a suite from another harness, its file from the project's root. That tells its benchmarks from namesakes.
    pub suite_file: Option<String>,
}

/// What a built file keeps of its source, so that running either gates the same things.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pedigree {
    /// From the project's root.
    pub source: String,
    pub package: Option<String>,
    pub lookalikes: Vec<Lookalike>,
    pub build: Build,
}

/// One call of `pybench build`.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Build {
    pub paths: Vec<String>,
    pub components: usize,
}

impl From<Form> for Product {
    fn from(form: Form) -> Self {
        Self { form, made_from: None, pedigree: None, lookalikes: Vec::new(), suite_file: None }
    }
}

impl From<Guest> for Product {
    fn from(guest: Guest) -> Self {
        Form::Guest(guest).into()
    }
}

impl From<Script> for Product {
    fn from(script: Script) -> Self {
        Form::Script(script).into()
    }
}

pub fn has_ending(file: &Path, endings: &[&str]) -> bool {
    file.extension().is_some_and(|ending| endings.iter().any(|own| ending == *own))
}

/// True also of a file that cannot be read, since building it says why.
fn text_passes(file: &Path, test: impl Fn(&str) -> bool) -> bool {
    std::fs::read(file).map_or(true, |bytes| test(&encoding_rs::UTF_8.decode(&bytes).0))
}

/// Whether a folder is a tool's cache or an installed environment.
pub fn is_generated(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || folder.ends_with("__pycache__")
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|marker| folder.join(marker).exists())
}

/// What toolchains work with, for one tree of sources.
pub struct Builder {
    cache: Arc<Cache>,
    sandbox: Arc<Sandbox>,
    observer: Arc<dyn Observer>,
    environment: Environment,
    pub options: BuildOptions,
    excluded: Filter,
    /// In the checkout, if there is one.
    pub project_root: PathBuf,
    /// In the working tree.
    working_root: PathBuf,
    pub checkout: Option<Checkout>,
    /// On both sides of a comparison of revisions.
    pub working_files: Option<Arc<WorkingFiles>>,
    /// The guests are for others' eyes, so git-ignored files and links out of the project stay out.
    pub keeps_private_files_out: bool,
    python_memory: python::Memory,
    python: Interpreter,
    python_with_numpy: Interpreter,
    javascript: Interpreter,
}

/// Made or loaded once, for all the files that need it.
#[derive(Default)]
struct Interpreter(OnceLock<Result<Arc<Code>, String>>);

impl Interpreter {
    fn get(&self, make: impl FnOnce() -> Result<Contents>) -> Result<Arc<Code>> {
        let made = self.0.get_or_init(|| make().map(Code::new).map_err(|error| format!("{error:#}")));
        made.clone().map_err(|error| anyhow!(error))
    }
}

/// A source as a compiler is given it, so that nothing of this machine's paths gets into the build.
struct Relative {
    /// Where the compiler runs.
    base: PathBuf,
    path: PathBuf,
}

impl Builder {
    pub fn new(
        cache: Arc<Cache>,
        sandbox: Arc<Sandbox>,
        observer: Arc<dyn Observer>,
        config: &Config,
        checkout: Option<Checkout>,
    ) -> Self {
        let working_root = config.project.root.clone();
        let project_root = checkout.as_ref().map_or(working_root.clone(), |checkout| checkout.relocate(&working_root));
        let (python_memory, python, python_with_numpy, javascript) = Default::default();
        Self {
            cache,
            sandbox,
            observer,
            environment: config.environment.clone(),
            options: config.build.clone(),
            excluded: Filter::new(&config.layers.excluded),
            project_root,
            working_root,
            working_files: checkout.as_ref().map(|checkout| checkout.working.clone()),
            checkout,
            keeps_private_files_out: false,
            python_memory,
            python,
            python_with_numpy,
            javascript,
        }
    }

    /// A new folder in the scratch one, with these files in it.
    fn workspace<'f>(&self, texts: impl IntoIterator<Item = (&'f str, &'f str)>) -> Result<PathBuf> {
        let contents = texts.into_iter().map(|(name, text)| (name, text.as_bytes()));
        self.cache.scratch.fill_folder(|folder| files::write_tree(folder, contents))
    }

    /// Whether the project file leaves out a whole source.
    pub fn is_excluded(&self, file: &Path) -> bool {
        !self.excluded.is_empty() && self.excluded.admits(&Identity::named(&files::from_root(file, &self.project_root)))
    }

    /// Refuses a revision's build that has read the working tree's code.
    pub fn check_input(&self, file: &Path) -> Result<()> {
        self.checkout.as_ref().map_or(Ok(()), |checkout| checkout.check_input(file))
    }

    fn relative_to_project(&self, source: &Path) -> Relative {
        let base = if source.starts_with(&self.project_root) { &self.project_root } else { files::folder_of(source) };
        Relative { base: base.to_owned(), path: Path::new(".").join(source.strip_prefix(base).expect("it is inside")) }
    }
}

/// The world of the SDKs for compiled languages.
fn suite_world() -> Result<(wit_parser::Resolve, wit_parser::WorldId)> {
    let mut resolve = wit_parser::Resolve::new();
    let package = resolve.push_str("suite.wit", SUITE_WIT)?;
    let world = resolve.select_world(&[package], Some("suite-with-set-up"))?;
    Ok((resolve, world))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rust_sdk_has_the_world_of_the_wit_file() {
        let (resolve, world) = super::suite_world().unwrap();
        let encoded = wit_component::metadata::encode(&resolve, world, Default::default(), None).unwrap();
        if encoded != super::RUST_WORLD {
            let fresh = std::env::temp_dir().join("world.bin");
            std::fs::write(&fresh, encoded).unwrap();
            panic!("copy {} to guest-sdk/rust/src", fresh.display());
        }
    }
}
