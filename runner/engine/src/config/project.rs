//! Where the project and its stores are.

use std::path::{Path, PathBuf};

use super::project_file::FILE_NAME;
use super::{Environment, Flags, ProjectFile};
use crate::files;
use crate::toolchain::MANIFESTS;

pub struct Project {
    pub root: PathBuf,
    pub baseline: PathBuf,
    pub golden_folder: PathBuf,
    /// Where benchmarks are looked for when no PATH is given. Never empty.
    pub default_paths: Vec<PathBuf>,
    /// The default paths are from the project file.
    pub names_its_paths: bool,
}

impl Project {
    /// The nearest folder that is marked as a root, not past the top of the git repository.
    pub(super) fn root_above(folder: &Path) -> PathBuf {
        let is_root = |folder: &Path| {
            folder.join(FILE_NAME).is_file() || folder.join(".pybench").is_dir() || folder.join(".golden").is_dir()
        };
        let stop = folder.ancestors().find(|folder| is_root(folder) || folder.join(".git").exists());
        files::resolved(stop.filter(|folder| is_root(folder)).unwrap_or(folder))
    }

    pub(super) fn new(root: PathBuf, flags: &Flags, file: &ProjectFile, environment: &Environment) -> Self {
        let chosen = |flag: &Option<PathBuf>| flag.as_ref().map(|path| environment.folder.join(path));
        Self {
            baseline: chosen(&flags.baseline).unwrap_or_else(|| root.join(".pybench/baselines.jsonl")),
            golden_folder: chosen(&flags.golden_dir).unwrap_or_else(|| root.join(".golden")),
            default_paths: file.paths.clone().unwrap_or_else(|| vec![root.join("benchmarks")]),
            names_its_paths: file.paths.is_some(),
            root,
        }
    }

    /// Whether it has no `benchmarks`, and is a project rather than any folder.
    pub(crate) fn lacks_its_folder(&self) -> bool {
        let has = |name: &&str| self.root.join(name).exists();
        let is_project = || MANIFESTS.iter().chain(&[".git", FILE_NAME, ".golden", "conftest.py", "tests"]).any(has);
        self.default_paths[0].symlink_metadata().is_err() && is_project()
    }

    /// Whether these paths hold all that a run with no PATH would find.
    pub(crate) fn is_covered_by(&self, paths: &[PathBuf]) -> bool {
        let covers = |default: PathBuf| paths.iter().any(|path| default.starts_with(files::resolved(path)));
        self.default_paths.iter().map(|default| files::resolved(default)).all(covers)
    }
}
