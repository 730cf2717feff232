//! The folders in which a benchmark's imports are looked for.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::editable::{Editable, editables};
use super::environment::children;
use super::pytest::Companions;
use crate::files;
use crate::toolchain::lookalike::{captured, pattern, text_of};
use crate::toolchain::{Builder, is_generated};

const MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];

/// Where the guest sees a file of the bundle.
pub fn guest_path(bundle_path: &str) -> String {
    match bundle_path.strip_prefix("root") {
        Some(rest) => format!("/{}", rest.trim_start_matches('/')),
        None => format!("/.pybench/{bundle_path}"),
    }
}

/// One entry of `sys.path`.
pub struct Root {
    pub folder: PathBuf,
    /// Its place in the bundle, which holds nothing of this machine's paths.
    place: PathBuf,
    /// It comes after the standard library.
    pub is_site: bool,
    /// The dotted name that the folder itself has, where an editable install renames it.
    package: Vec<String>,
    /// Those of its files and folders, up to their first dot.
    names: OnceCell<HashSet<OsString>>,
}

impl Root {
    fn new(folder: PathBuf, place: PathBuf, is_site: bool) -> Self {
        Self { folder, place, is_site, package: Vec::new(), names: OnceCell::new() }
    }

    /// The way to a path from the entry of `sys.path`.
    fn inside(&self, path: &Path) -> PathBuf {
        self.package
            .iter()
            .map(Path::new)
            .chain([path.strip_prefix(&self.folder).expect("it was found under this root")])
            .collect()
    }

    pub fn bundle_path(&self, path: &Path) -> String {
        self.place.iter().chain(&self.inside(path)).map(|part| part.to_string_lossy()).join("/")
    }

    /// Where the first parts of a dotted name lead, given where those before the last do.
    pub fn step(&self, place: &Path, parts: &[&str]) -> Option<PathBuf> {
        match self.package.get(parts.len() - 1) {
            Some(own) => (own == parts[parts.len() - 1]).then(|| self.folder.clone()),
            None => Some(place.join(parts[parts.len() - 1])),
        }
    }

    /// Whether a name of this many parts is that of a namespace above the folder.
    pub fn is_above(&self, parts: usize) -> bool {
        parts < self.package.len()
    }

    pub fn search_entry(&self) -> String {
        guest_path(&self.place.iter().map(|part| part.to_string_lossy()).join("/"))
    }

    pub fn module_name(&self, path: &Path) -> String {
        self.inside(path).with_extension("").iter().map(|part| part.to_string_lossy().replace('.', "_")).join(".")
    }

    /// A dotted name without an end that is only an attribute.
    pub fn module_along(&self, name: &str) -> String {
        let mut place = self.folder.clone();
        let mut parts = name.split('.').take_while(|part| {
            let folder = place.clone();
            place.push(part);
            *part == "*" && folder.is_dir()
                || place.is_dir()
                || place.with_added_extension("py").is_file()
                || has_extension(&folder, part)
        });
        parts.join(".")
    }

    /// Spares most searches a look at the disk.
    fn may_have(&self, name: &str) -> bool {
        let list = || children(&self.folder).filter_map(|path| Some(path.file_prefix()?.to_owned())).collect();
        !self.package.is_empty() || self.names.get_or_init(list).contains(OsStr::new(name))
    }

    fn has_module(&self, name: &str) -> bool {
        let is_module =
            |place: PathBuf| place.join("__init__.py").is_file() || place.with_added_extension("py").is_file();
        self.may_have(name) && !self.is_above(1) && self.step(&self.folder, &[name]).is_some_and(is_module)
    }

    fn has_part_of(&self, name: &str) -> bool {
        self.may_have(name)
            && self.step(&self.folder, &[name]).is_some_and(|place| place.is_dir() || has_extension(&self.folder, name))
    }
}

pub struct SearchPath<'a> {
    builder: &'a Builder,
    /// The benchmark file's folder.
    own: PathBuf,
    project: Vec<Root>,
    /// One of our own, after the user's.
    last_site: Option<PathBuf>,
    /// Found only when an import needs it, because asking Python is slow.
    installed: OnceCell<Vec<Root>>,
}

impl<'a> SearchPath<'a> {
    pub fn new(builder: &'a Builder, main: &Path, pytest: Option<&Companions>) -> Self {
        let project_root = &builder.project_root;
        let own = files::folder_of(main);
        let variable = builder.environment.raw("PYTHONPATH").unwrap_or_default();
        let named = std::env::split_paths(variable)
            .filter(|folder| !folder.as_os_str().is_empty())
            .flat_map(|folder| builder.environment.folder.join(folder).canonicalize())
            .map(|folder| relocated(builder, &folder));
        // In a monorepo, the file's own package comes before the repository's.
        let in_project = own.ancestors().take_while(|folder| folder.starts_with(project_root));
        let packages = in_project
            .filter(|folder| MANIFESTS.iter().any(|name| folder.join(name).is_file()))
            .chain([&**project_root]);
        let folders = [above_packages(main, project_root), own]
            .map(Path::to_owned)
            .into_iter()
            .chain(pytest.iter().flat_map(|own| own.folders.clone()))
            .chain(named)
            .chain(added_by_hand(main, project_root))
            .chain(packages.flat_map(|folder| [folder.to_owned(), folder.join("src")]))
            .chain(builder.own_packages(own).folders);
        let root = |(index, folder): (usize, PathBuf)| {
            Root::new(folder.clone(), place(builder, &folder, format!("path-{index}")), false)
        };
        Self {
            builder,
            own: own.to_owned(),
            project: folders.unique().enumerate().map(root).collect(),
            last_site: pytest.and_then(|own| own.site.clone()),
            installed: OnceCell::new(),
        }
    }

    /// The one that a module of the project is imported from.
    pub fn root_of(&self, file: &Path) -> Option<&Root> {
        self.project.iter().find(|root| root.folder == above_packages(file, &self.builder.project_root))
    }

    pub fn project_folders(&self) -> impl Iterator<Item = &Path> {
        self.project.iter().map(|root| &*root.folder)
    }

    /// For the error about a module that is nowhere.
    pub fn in_words(&self) -> String {
        let roots =
            self.project.iter().chain(self.installed.get().into_iter().flatten()).filter(|root| root.folder.is_dir());
        let folders = roots.map(|root| files::shown(&root.folder).display().to_string()).join(", ");
        format!(
            "pybench looked in: {folders}\nInstall it there, activate its environment, or add its folder to PYTHONPATH."
        )
    }

    /// The root of the benchmark file itself.
    pub fn first(&self) -> &Root {
        &self.project[0]
    }

    fn installed(&self) -> &[Root] {
        self.installed.get_or_init(|| {
            let sites = self.builder.site_packages(self.builder.python_prefix(&self.own));
            let editable = |Editable { folder, package }| {
                let folder = relocated(self.builder, &folder);
                let place = if package.is_empty() {
                    place(self.builder, &folder, "editable".into())
                } else {
                    "editable".into()
                };
                Root { package, ..Root::new(folder, place, false) }
            };
            // A link among the installed packages must be read as the editable install that it is.
            let editables = sites.iter().flat_map(|site| editables(site)).map(editable);
            let (linked, added): (Vec<_>, Vec<_>) =
                editables.partition(|root| sites.iter().any(|site| links_into(site, &root.folder, self.builder)));
            let sites = sites
                .iter()
                .chain(&self.last_site)
                .map(|folder| Root::new(folder.clone(), "site-packages".into(), true));
            linked.into_iter().chain(sites).chain(added).collect()
        })
    }

    /// Each root, with its position in the search.
    fn all(&self) -> impl Iterator<Item = (usize, &Root)> {
        self.project.iter().chain(std::iter::once_with(|| self.installed()).flatten()).enumerate()
    }

    /// The root that has a top-level module, or else all that have a part of such a namespace.
    /// Only the project can hide a standard module.
    pub fn roots_of(&self, name: &str, is_standard: bool) -> Vec<(usize, &Root)> {
        if is_standard {
            return Vec::from_iter(self.project.iter().enumerate().find(|(_, root)| root.has_module(name)));
        }
        roots_among(self.all(), name)
    }

    /// The same, as if there were installed packages alone.
    pub fn site_roots_of(&self, name: &str) -> Vec<(usize, &Root)> {
        roots_among(self.all().filter(|(_, root)| root.is_site), name)
    }

    pub fn sites(&self) -> impl Iterator<Item = &Root> {
        self.installed().iter().filter(|root| root.is_site)
    }
}

fn roots_among<'a>(roots: impl Iterator<Item = (usize, &'a Root)>, name: &str) -> Vec<(usize, &'a Root)> {
    let mut namespace = Vec::new();
    for (position, root) in roots {
        if root.has_module(name) {
            return vec![(position, root)];
        }
        if root.has_part_of(name) {
            namespace.push((position, root));
        }
    }
    namespace
}

pub fn above_packages<'a>(file: &'a Path, project_root: &Path) -> &'a Path {
    let is_package = |folder: &&Path| *folder != project_root && folder.join("__init__.py").is_file();
    file.ancestors().skip(1).find(|folder| !is_package(folder)).unwrap_or(files::folder_of(file))
}

/// The project's folders that a file seems to put on `sys.path`, by the strings on those lines.
pub fn added_by_hand(file: &Path, root: &Path) -> Vec<PathBuf> {
    let text = text_of(file);
    let lines = text.lines().filter(|line| line.contains("sys.path.insert(") || line.contains("sys.path.append("));
    let folder_of_line = |line| {
        let way: PathBuf =
            captured(pattern!(r#"["']([^"']+)["']"#), line).iter().map(|part| part.trim_start_matches('/')).collect();
        // `.parent` and `dirname` each climb one folder from the file.
        let climbs = line.matches(".parent").count() + line.matches("dirname(").count();
        let indexed: usize =
            captured(pattern!(r"\.parents\[([0-9]+)\]"), line).iter().flat_map(|index| index.parse::<usize>()).sum();
        let likeliest = if line.contains("__file__") { file.ancestors().nth(climbs + indexed) } else { Some(root) };
        let places = likeliest.into_iter().chain(file.ancestors().skip(1)).map(|base| files::tidied(&base.join(&way)));
        places.into_iter().find(|place| place.starts_with(root) && place.is_dir())
    };
    lines.filter_map(folder_of_line).collect()
}

fn links_into(site: &Path, folder: &Path, builder: &Builder) -> bool {
    children(site).any(|entry| entry.is_symlink() && relocated(builder, &files::resolved(&entry)).starts_with(folder))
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
