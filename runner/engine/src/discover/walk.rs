//! Finds the sources under some paths. One that cannot be looked at hides no other.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use pybench_core::model::{Fault, Filter, Problem};

use crate::files;
use crate::source::git::Repository;
use crate::toolchain::{MANIFESTS, Toolchain, is_generated, toolchain_of};

const INSTALLED_FOLDERS: [&str; 2] = ["site-packages", "pybench-sdk"];
/// People keep sources under these names too, so the name alone decides nothing.
const BUILD_FOLDERS: [&str; 3] = ["target", "build", "dist"];
const BUILD_MARKERS: [&str; 2] = ["CMakeCache.txt", ".rustc_info.json"];

/// Something to build: a file, or a Cargo package's manifest.
pub struct Source {
    pub toolchain: &'static dyn Toolchain,
    /// The user named it, rather than its folder.
    pub is_named: bool,
    /// The path that it was met under, if that goes through a link.
    pub link: Option<PathBuf>,
    /// For a file that defines no benchmark, those that it imports. It matters only if nothing else has them.
    pub only_imports: Vec<String>,
}

impl Source {
    /// Whether its text leaves room for a benchmark that the filter chooses.
    pub fn could_hold(&self, path: &Path, filter: &Filter) -> bool {
        filter.is_empty() || self.toolchain.benchmark_words(path).is_none_or(|words| filter.could_choose_from(&words))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Terrain {
    WorkingTree,
    /// A copy of a commit, whose only build output is what it was lent.
    Revision,
    /// The whole project, less what git ignores.
    WholeProject,
    /// The same, and only the suites in it.
    Suites,
}

/// A search of the whole project for the suites that it already has.
#[derive(Clone)]
pub struct SuiteSearch {
    /// Those that have stored results, from the project's root.
    pub gated: Vec<String>,
}

#[derive(Default)]
pub struct Walked {
    pub sources: BTreeMap<PathBuf, Source>,
    pub problems: Vec<Problem>,
}

/// A Cargo package goes by its folder.
pub fn path_of(source: &Path) -> &Path {
    if source.ends_with("Cargo.toml") { files::folder_of(source) } else { source }
}

/// The reverse of [`path_of`].
pub fn source_at(path: PathBuf) -> PathBuf {
    if path.is_dir() { path.join("Cargo.toml") } else { path }
}

pub fn about(path: &Path) -> String {
    files::shown(path_of(path)).display().to_string()
}

fn is_build_output(folder: &Path) -> bool {
    if !BUILD_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        return false;
    }
    let is_marked = BUILD_MARKERS.iter().any(|marker| folder.join(marker).exists());
    let is_ignored = || match Repository::containing(folder) {
        Some(repository) => repository.ignored([folder]).is_ok_and(|ignored| !ignored.is_empty()),
        None => MANIFESTS.iter().any(|manifest| folder.with_file_name(manifest).exists()),
    };
    is_marked || is_ignored()
}

fn path_in(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_in(err),
        _ => None,
    }
}

impl Walked {
    pub fn of(paths: &[PathBuf], terrain: Terrain) -> Self {
        let mut walked = Self::default();
        for path in paths {
            let added = walked.add_path(path, terrain);
            walked.note(path, added);
        }
        walked
    }

    /// Whatever else is wrong in a project is not the business of a search that nobody asked for.
    pub fn add_suites(&mut self, root: &Path, search: &SuiteSearch) {
        let mut found = Self::of(&[root.to_owned()], Terrain::Suites);
        // They may be hidden, or ignored by git.
        for source in search.gated.iter().map(|path| source_at(root.join(path))) {
            _ = found.add_file(&source, Terrain::Suites);
        }
        found.sources.append(&mut self.sources);
        self.sources = found.sources;
    }

    fn note(&mut self, path: &Path, result: Result<()>) {
        self.problems.extend(result.err().map(|error| Problem::new(about(path), Fault::BadPath, error)));
    }

    fn add_path(&mut self, given: &Path, terrain: Terrain) -> Result<()> {
        let path = given
            .canonicalize()
            .map_err(|error| anyhow!("cannot read it: {error}. `pybench init --lang L` writes a first benchmark"))?;
        if path.is_dir() {
            self.add_folder(&path, terrain);
            return Ok(());
        }
        ensure!(path.is_file(), "it is not a file");
        let toolchain = toolchain_of(&path)
            .context("it is not a component (.wasm, .wat), a source (Cargo package, .py, .js, .ts, .c, .cpp) or a score file (.csv, .tsv, .json, .jsonl)")?;
        let source = Source { toolchain, is_named: true, link: None, only_imports: Vec::new() };
        self.sources.insert(toolchain.source_of(path)?, source);
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, terrain: Terrain) {
        let is_searched = move |entry: &ignore::DirEntry| {
            let path = entry.path();
            let is_installed = || INSTALLED_FOLDERS.iter().any(|name| path.ends_with(name)) || is_generated(path);
            !path.is_dir() || !(is_installed() || (terrain != Terrain::Revision && is_build_output(path)))
        };
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false)
            .hidden(true)
            .git_ignore(matches!(terrain, Terrain::WholeProject | Terrain::Suites));
        for entry in walk.follow_links(true).filter_entry(is_searched).build() {
            match entry {
                Ok(entry) => {
                    let added = self.add_file(entry.path(), terrain);
                    self.note(entry.path(), added);
                }
                Err(error) => self.note_unreadable(&error),
            }
        }
    }

    /// A link in a circle leads nowhere new, and a dangling one matters only if it is named like a source.
    fn note_unreadable(&mut self, error: &ignore::Error) {
        let (Some(path), Some(cause)) = (path_in(error), error.io_error()) else { return };
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if !is_hidden && (cause.kind() == ErrorKind::PermissionDenied || toolchain_of(path).is_some()) {
            self.note(path, Err(anyhow!("cannot read it: {}", cause.kind())));
        }
    }

    fn add_file(&mut self, file: &Path, terrain: Terrain) -> Result<()> {
        let Some(toolchain) = toolchain_of(file).filter(|_| file.is_file()) else { return Ok(()) };
        if terrain == Terrain::Suites && !toolchain.is_existing_suite(file) {
            return Ok(());
        }
        let may_define = toolchain.may_define_benchmarks(file);
        let only_imports = if may_define { Vec::new() } else { toolchain.imported_benchmarks(file) };
        if may_define || !only_imports.is_empty() {
            let real = files::resolved(file);
            let link = (real != file).then(|| file.to_owned());
            self.sources.entry(toolchain.source_of(real)?).or_insert(Source {
                toolchain,
                is_named: false,
                link,
                only_imports,
            });
        }
        Ok(())
    }
}
