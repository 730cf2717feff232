//! Flags, `pybench.toml` and the environment, resolved once into all that a runner goes by.

mod build_options;
mod environment;
mod grants;
mod mount;
mod outputs;
mod project;
mod project_file;
mod secrets;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use etcetera::BaseStrategy;
use globset::GlobMatcher;
use pybench_core::judge::SuiteOptions;
use pybench_core::policy::Mode;
use pybench_core::settings::{Assignment, Layers};

pub use self::build_options::{BuildOptions, COptions, CargoFeatures};
pub use self::environment::Environment;
pub use self::grants::Grants;
pub use self::mount::Mount;
pub use self::project::Project;
use self::project_file::ProjectFile;
pub(crate) use self::secrets::Secrets;

/// Holds the interpreters' compiled code and a great many results, and is small beside a Cargo build folder.
const DEFAULT_CACHE_BOUND: ByteSize = ByteSize::gib(2);

/// What a command line says, as it was typed. Paths are from the working folder.
#[derive(Clone, Default)]
pub struct Flags {
    pub baseline: Option<PathBuf>,
    pub golden_dir: Option<PathBuf>,
    pub settings: Vec<Assignment>,
    pub suite_options: SuiteOptions,
    pub pairs_common_seeds: bool,
    pub jobs: Option<usize>,
    /// Each is `HOST` or `HOST::GUEST`.
    pub dirs: Vec<String>,
    /// Each is `KEY` or `KEY=VALUE`.
    pub variables: Vec<String>,
    pub max_memory: Option<u64>,
    pub no_cache: bool,
    /// Run all Python files outside the sandbox.
    pub native: bool,
    pub features: CargoFeatures,
    pub slurm: Option<Slurm>,
    /// The paths that the command will read, which no output may overwrite.
    pub inputs: Vec<PathBuf>,
    /// Files that the command will write.
    pub outputs: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Slurm {
    pub tasks: usize,
    pub sbatch_options: Vec<String>,
}

/// The Python files that run outside the sandbox.
pub struct NativeFiles {
    are_all: bool,
    globs: Vec<GlobMatcher>,
}

impl NativeFiles {
    /// `path` is from the project's root. A glob that matches a folder matches all in it.
    pub(crate) fn include(&self, path: &Path) -> bool {
        self.are_all || self.globs.iter().any(|glob| path.ancestors().any(|part| glob.is_match(part)))
    }
}

#[derive(Clone)]
pub struct CacheConfig {
    pub root: PathBuf,
    pub bound: ByteSize,
}

pub struct Config {
    pub project: Project,
    pub layers: Layers,
    pub suite_options: SuiteOptions,
    pub pairs_common_seeds: bool,
    pub grants: Grants,
    /// How many seeds to run at once, if the user chose.
    pub jobs: Option<usize>,
    /// How many the machine gives this process, where that is not all that it has.
    pub cores: Option<usize>,
    pub native_files: NativeFiles,
    pub build: BuildOptions,
    /// The part of it that flags gave.
    pub flagged_features: CargoFeatures,
    pub reuses_results: bool,
    pub slurm: Option<Slurm>,
    pub cache: CacheConfig,
    /// The name that the user chose for this machine's time goldens.
    pub architecture: Option<String>,
    pub skips_timed: bool,
    is_ci: bool,
    accepts_goldens: bool,
    /// Files that the command will write, which do not make the tree dirty.
    pub outputs: Vec<PathBuf>,
    /// The flags with which a suggested command gets the same sandbox, without the values of `--env`.
    pub sandbox_flags: Vec<String>,
    /// And those with which it gets the same stores.
    pub store_flags: Vec<String>,
    pub environment: Environment,
}

impl Config {
    pub fn resolve(flags: &Flags, environment: Environment) -> Result<Self> {
        flags.settings.iter().try_for_each(Assignment::check)?;
        let root = Project::root_above(&environment.folder);
        let file = ProjectFile::load(&root)?;
        let project = Project::new(root, flags, &file, &environment);
        let outputs: Vec<PathBuf> = flags.outputs.iter().map(|path| environment.resolve(path)).collect();
        let grants = Grants::resolve(flags, &file, &project.root, &environment)?;
        let inputs: Vec<PathBuf> = flags.inputs.iter().map(|path| environment.resolve(path)).collect();
        outputs::check(&outputs, &inputs, &project, &grants)?;
        Ok(Self {
            grants,
            layers: Layers {
                defaults: file.defaults,
                bench_entries: file.bench_entries,
                flags: flags.settings.clone(),
                excluded: file.excluded,
            },
            project,
            suite_options: flags.suite_options,
            pairs_common_seeds: flags.pairs_common_seeds,
            jobs: flags.jobs,
            cores: None,
            native_files: NativeFiles { are_all: flags.native, globs: file.native },
            build: file.build.with_flags(&flags.features),
            flagged_features: flags.features.clone(),
            reuses_results: !flags.no_cache,
            slurm: flags.slurm.clone(),
            cache: CacheConfig::resolve(&environment)?,
            architecture: environment.text(&["PYBENCH_ARCH", "GOLDS_GYM_ARCH"]),
            skips_timed: environment.switch(&["PYBENCH_SKIP", "GOLDS_GYM_SKIP"])?,
            is_ci: environment.is_marked("CI"),
            accepts_goldens: environment.switch(&["PYBENCH_ACCEPT", "GOLDS_GYM_ACCEPT"])?,
            outputs,
            sandbox_flags: flags.sandbox_words(),
            store_flags: flags.store_words(),
            environment,
        })
    }

    /// The mode of `run`, with or without `--check`.
    pub fn run_mode(&self, check: bool) -> Mode {
        match check || self.is_ci {
            true => Mode::Check { ignores_accept: self.accepts_goldens },
            false => Mode::Run { accepts_goldens: self.accepts_goldens },
        }
    }

    /// What pybench itself writes, which is no change to the user's files.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        let Self { project, outputs, cache, .. } = self;
        let stores = [&project.root.join(".pybench"), &project.baseline, &project.golden_folder, &cache.root];
        stores.into_iter().chain(outputs).map(|path| crate::files::resolved(path)).collect()
    }

    pub(crate) fn parallelism(&self) -> usize {
        self.jobs.or(self.cores).unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }
}

impl CacheConfig {
    pub fn resolve(environment: &Environment) -> Result<Self> {
        let root = match environment.path("PYBENCH_CACHE_DIR") {
            Some(folder) => folder,
            None => etcetera::choose_base_strategy().context("set PYBENCH_CACHE_DIR")?.cache_dir().join("pybench"),
        };
        let bound = match environment.text(&["PYBENCH_CACHE_SIZE"]) {
            Some(size) => {
                size.parse().ok().with_context(|| format!("PYBENCH_CACHE_SIZE={size} is no size such as 2GiB"))?
            }
            None => DEFAULT_CACHE_BOUND,
        };
        Ok(Self { root, bound })
    }
}

impl Flags {
    fn sandbox_words(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.native.then(|| "--native".to_owned()));
        words.extend(self.features.words());
        for dir in &self.dirs {
            push_flag(&mut words, "--dir", dir);
        }
        for variable in &self.variables {
            push_flag(&mut words, "--env", variable.split('=').next().unwrap_or_default());
        }
        if let Some(timeout) = self.settings.iter().find(|setting| setting.name == "timeout") {
            push_flag(&mut words, "--timeout", &timeout.text);
        }
        if let Some(bytes) = self.max_memory {
            push_flag(&mut words, "--max-memory", &bytes.to_string());
        }
        words
    }

    fn store_words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (flag, path) in [("--baseline", &self.baseline), ("--golden-dir", &self.golden_dir)] {
            path.iter().for_each(|path| push_flag(&mut words, flag, &path.to_string_lossy()));
        }
        words
    }
}

/// Joins the two where the value would pass for another flag.
fn push_flag(words: &mut Vec<String>, flag: &str, value: &str) {
    match value.starts_with('-') {
        true => words.push(format!("{flag}={value}")),
        false => words.extend([flag.to_owned(), value.to_owned()]),
    }
}
