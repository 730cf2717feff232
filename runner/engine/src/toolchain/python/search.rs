//! The folders in which a benchmark's imports are looked for.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::imports::guest_path;
use crate::files;
use crate::toolchain::{Builder, is_generated};

/// One entry of `sys.path`.
pub struct Root {
    pub folder: PathBuf,
    /// Its place in the bundle, which holds nothing of this machine's paths.
    place: PathBuf,
    /// It comes after the standard library.
    pub is_site: bool,
}

impl Root {
    fn inside<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.folder).expect("it was found under this root")
    }

    pub fn bundle_path(&self, path: &Path) -> String {
        self.place.iter().chain(self.inside(path)).map(|part| part.to_string_lossy()).join("/")
    }

    pub fn search_entry(&self) -> String {
        // CPython fails to find bytecode for a module directly in `/`.
        Some(guest_path(&self.bundle_path(&self.folder))).filter(|path| path != "/").unwrap_or("/.".to_owned())
    }

    pub fn module_name(&self, path: &Path) -> String {
        self.inside(path).with_extension("").iter().map(|part| part.to_string_lossy().replace('.', "_")).join(".")
    }

    fn has_module(&self, name: &str) -> bool {
        self.folder.join(name).join("__init__.py").is_file() || self.folder.join(format!("{name}.py")).is_file()
    }
}

pub struct SearchPath<'a> {
    builder: &'a Builder,
    project: Vec<Root>,
    /// Found only when an import needs it, because asking Python is slow.
    installed: OnceCell<Vec<Root>>,
}

impl<'a> SearchPath<'a> {
    pub fn new(builder: &'a Builder, main: &Path) -> Self {
        let project_root = &builder.project_root;
        let is_package = |folder: &Path| folder != project_root && folder.join("__init__.py").is_file();
        let own = files::folder_of(main);
        let above_packages = own.ancestors().find(|folder| !is_package(folder)).unwrap_or(own);
        let variable = builder.environment.raw("PYTHONPATH").unwrap_or_default();
        let named = std::env::split_paths(variable)
            .filter(|folder| !folder.as_os_str().is_empty())
            .flat_map(|folder| builder.environment.folder.join(folder).canonicalize())
            .map(|folder| relocated(builder, &folder));
        let folders = [above_packages, own]
            .map(Path::to_owned)
            .into_iter()
            .chain(named)
            .chain([project_root.clone(), project_root.join("src")]);
        let root = |(index, folder): (usize, PathBuf)| Root {
            place: place(builder, &folder, format!("path-{index}")),
            folder,
            is_site: false,
        };
        Self { builder, project: folders.unique().enumerate().map(root).collect(), installed: OnceCell::new() }
    }

    /// The root of the benchmark file itself.
    pub fn first(&self) -> &Root {
        &self.project[0]
    }

    fn installed(&self) -> &[Root] {
        self.installed.get_or_init(|| {
            let environment = self.builder.python_environment();
            let sites = environment.site_packages.iter().map(|folder| Root {
                folder: folder.clone(),
                place: "site-packages".into(),
                is_site: true,
            });
            let editable = environment.editable_folders().into_iter().map(|folder| relocated(self.builder, &folder));
            sites
                .chain(editable.map(|folder| Root {
                    place: place(self.builder, &folder, "editable".into()),
                    folder,
                    is_site: false,
                }))
                .collect()
        })
    }

    /// Each root, with its position in the search.
    pub fn all(&self) -> impl Iterator<Item = (usize, &Root)> {
        self.project.iter().chain(std::iter::once_with(|| self.installed()).flatten()).enumerate()
    }

    /// The root that has a top-level module, or else all that have a part of such a namespace.
    /// Only the project can hide a standard module.
    pub fn roots_of(&self, name: &str, is_standard: bool) -> Vec<(usize, &Root)> {
        let mut namespace = Vec::new();
        for (position, root) in self.all().take(if is_standard { self.project.len() } else { usize::MAX }) {
            if root.has_module(name) {
                return vec![(position, root)];
            }
            if !is_standard && (root.folder.join(name).is_dir() || has_extension(&root.folder, name)) {
                namespace.push((position, root));
            }
        }
        namespace
    }
}

pub fn has_extension(folder: &Path, name: &str) -> bool {
    let mut files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.any(|file| is_extension(&file) && file.file_prefix() == Some(name.as_ref()))
}

pub fn is_extension(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "so" || ending == "pyd")
}

fn relocated(builder: &Builder, folder: &Path) -> PathBuf {
    builder.checkout.as_ref().map_or(folder.to_owned(), |checkout| checkout.relocate(folder))
}

fn place(builder: &Builder, folder: &Path, otherwise: String) -> PathBuf {
    folder.strip_prefix(&builder.project_root).map_or(otherwise.into(), |inside| Path::new("root").join(inside))
}

/// A package's files, without hidden ones and what tools have left in it.
pub fn package_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_kept = |entry: &ignore::DirEntry| match entry.file_type().is_some_and(|kind| kind.is_dir()) {
        true => !is_generated(entry.path()),
        false => !entry.path().extension().is_some_and(|ending| ending == "wasm" || ending == "pyc"),
    };
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .filter_entry(is_kept)
        .sort_by_file_name(Ord::cmp)
        .build();
    Ok(walk.map_ok(ignore::DirEntry::into_path).filter_ok(|path| path.is_file()).try_collect()?)
}
