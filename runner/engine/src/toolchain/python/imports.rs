//! Follows imports, and collects those modules with their packages' data and nothing else.
//!
//! One collector takes the project's side, and another the installed packages. Each leaves the other's names alone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::bytecode::{self, Compiled};
use super::private::Privacy;
use super::search::{Root, SearchPath, has_extension, is_extension, package_files};
use crate::backend::wasm::{Bundle, Code};
use crate::contents::Archive;
use crate::platform::Stamp;
use crate::toolchain::Builder;

/// A package with more extension modules than this is native through and through. With fewer, they
/// may be optional speed-ups.
const MOST_OPTIONAL_EXTENSIONS: usize = 3;
const METADATA_READERS: [&str; 2] = ["importlib.metadata", "importlib_metadata"];

/// An absolute dotted name that something imports. Its end may be an attribute, or `*`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Wanted {
    pub name: String,
    pub is_standard: bool,
    /// The project names it, or a chain of imports that cannot be left out leads to it.
    pub is_certain: bool,
}

impl Wanted {
    pub fn top(&self) -> &str {
        top_of(&self.name)
    }
}

pub enum Side {
    Project,
    /// The project has modules of these names.
    Installed {
        hidden: BTreeSet<String>,
    },
}

pub struct Module {
    /// Dotted; a package's is that of its `__init__`.
    pub name: String,
    pub compiled: Arc<Compiled>,
}

struct Pending {
    name: String,
    /// In the bundle.
    path: String,
    is_certain: bool,
}

/// Where a name led, on the project's side.
#[derive(Default)]
pub struct Destination {
    /// The project's modules along it, by their paths in the bundle.
    pub modules: Vec<String>,
    /// As much of it as names an installed module.
    pub installed: Option<String>,
}

pub struct Collector<'a> {
    pub builder: &'a Builder,
    pub search: &'a SearchPath<'a>,
    interpreter: &'a Code,
    side: Side,
    pub bundle: Bundle,
    /// By their paths in the bundle.
    pub modules: BTreeMap<String, Module>,
    pub destinations: HashMap<String, Destination>,
    /// What is, or may be, on the other side.
    pub passed_on: BTreeSet<Wanted>,
    pub native: BTreeSet<String>,
    pub top_modules: BTreeSet<String>,
    /// By their positions in the search.
    pub search_entries: BTreeMap<usize, String>,
    pub uses_metadata: bool,
    pub uses_numpy: bool,
    pub hides_standard_module: bool,
    pub privacy: Privacy<'a>,
    /// The installed packages, each with the paths of its files in the bundle.
    pub archives: Vec<(Archive, Vec<String>)>,
    /// The installed files and folders that all this follows from.
    pub watched: BTreeMap<PathBuf, Option<Stamp>>,
    pending: Vec<Pending>,
    seen: HashSet<Wanted>,
    followed: HashSet<(String, bool)>,
    packages: BTreeMap<PathBuf, bool>,
}

pub fn top_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(top, _)| top)
}

/// Resolves the leading dots of an import in the module `within`.
pub fn absolute(name: &str, within: &str) -> Option<String> {
    let rest = name.trim_start_matches('.');
    let parts = within.split('.').collect_vec();
    match name.len() - rest.len() {
        0 => Some(name.to_owned()),
        level => {
            Some(parts[..parts.len().checked_sub(level).filter(|&kept| kept > 0)?].iter().chain([&rest]).join("."))
        }
    }
}

impl<'a> Collector<'a> {
    pub fn new(builder: &'a Builder, search: &'a SearchPath<'a>, interpreter: &'a Code, side: Side) -> Self {
        let (bundle, modules, destinations, passed_on, native, top_modules, search_entries) = Default::default();
        let (uses_metadata, uses_numpy, hides_standard_module, archives, watched) = Default::default();
        let (pending, seen, followed, packages) = Default::default();
        Self {
            builder,
            search,
            interpreter,
            side,
            bundle,
            modules,
            destinations,
            passed_on,
            native,
            top_modules,
            search_entries,
            uses_metadata,
            uses_numpy,
            hides_standard_module,
            privacy: Privacy::new(builder),
            archives,
            watched,
            pending,
            seen,
            followed,
            packages,
        }
    }

    /// Compiles what has been reached, and follows its imports to their end.
    pub fn finish(&mut self) -> Result<()> {
        while !self.pending.is_empty() {
            let pending = std::mem::take(&mut self.pending);
            let sources = pending.iter().map(|module| (&*module.path, &self.bundle[&module.path])).collect_vec();
            let compiled = bytecode::compile(self.builder, self.interpreter, &sources)?;
            for (Pending { name, path, is_certain }, compiled) in pending.into_iter().zip(compiled) {
                for import in &compiled.imports.all {
                    let Some(imported) = absolute(&import.name, &name) else { continue };
                    let is_certain = matches!(self.side, Side::Project) || (is_certain && import.is_certain);
                    let wanted = Wanted { name: imported, is_standard: import.is_standard, is_certain };
                    if matches!(self.side, Side::Installed { .. }) && wanted.top() != top_of(&name) {
                        self.passed_on.insert(wanted.clone());
                    }
                    self.import(wanted)?;
                }
                self.bundle.extend(compiled.bytecode.clone().map(|bytecode| (bytecode::path_for(&path), bytecode)));
                self.modules.insert(path, Module { name, compiled });
            }
        }
        Ok(())
    }

    /// Adds each module along a dotted name.
    pub fn import(&mut self, wanted: Wanted) -> Result<()> {
        if !self.seen.insert(wanted.clone()) {
            return Ok(());
        }
        self.uses_metadata |= METADATA_READERS.iter().any(|reader| wanted.name.starts_with(reader));
        // The interpreter brings its own NumPy, which like a standard module only the project can hide.
        let (search, top) = (self.search, wanted.top());
        let is_provided = wanted.is_standard || top == "numpy";
        let roots = match &self.side {
            Side::Project => search.roots_of(top, is_provided),
            Side::Installed { hidden } if is_provided || hidden.contains(top) => Vec::new(),
            Side::Installed { .. } => search.site_roots_of(top),
        };
        self.uses_numpy |= top == "numpy" && wanted.is_certain && roots.is_empty();
        self.hides_standard_module |= wanted.is_standard && !roots.is_empty();
        let mut destination = Destination::default();
        for (position, root) in roots {
            if root.is_site && matches!(self.side, Side::Project) {
                let name = destination.installed.insert(root.module_along(&wanted.name)).clone();
                self.passed_on.insert(Wanted { name, ..wanted.clone() });
            } else {
                self.search_entries.insert(position, root.search_entry());
                self.top_modules.insert(top.to_owned());
                destination.modules.extend(self.descend(root, &wanted)?);
            }
        }
        self.destinations.insert(wanted.name, destination);
        Ok(())
    }

    /// Returns the paths in the bundle of the modules along the name.
    fn descend(&mut self, root: &Root, wanted: &Wanted) -> Result<Vec<String>> {
        let (parts, mut place, mut along) = (wanted.name.split('.').collect_vec(), root.folder.clone(), Vec::new());
        for (depth, part) in parts.iter().enumerate() {
            self.watch(root, &place);
            if *part == "*" {
                let files = place.read_dir()?.flatten().map(|entry| entry.path());
                for file in files.filter(|file| file.extension() == Some("py".as_ref())).sorted() {
                    self.follow(root, &file, false)?;
                }
                break;
            }
            let Some(folder) = root.step(&place, &parts[..=depth]) else { break };
            if root.is_above(depth + 1) {
                continue;
            }
            let file = folder.with_added_extension("py");
            if folder.join("__init__.py").is_file() {
                if !self.add_package(root, &folder)? {
                    break;
                }
                along.push(self.follow(root, &folder.join("__init__.py"), wanted.is_certain)?);
            } else if file.is_file() {
                along.push(self.follow(root, &file, wanted.is_certain)?);
                break;
            } else if !folder.is_dir() {
                self.native.extend(has_extension(&place, part).then(|| parts[..=depth].join(".")));
                break;
            }
            place = folder;
        }
        Ok(along)
    }

    fn watch(&mut self, root: &Root, path: &Path) {
        if root.is_site && !self.watched.contains_key(path) {
            self.watched.insert(path.to_owned(), Stamp::at(path));
        }
    }

    pub fn add_file(&mut self, root: &Root, file: &Path) -> Result<String> {
        let path = root.bundle_path(file);
        if !self.bundle.contains_key(&path) {
            self.watch(root, file);
            self.bundle.insert(path.clone(), self.builder.read_once(file)?);
        }
        Ok(path)
    }

    /// Returns the module's path in the bundle.
    pub fn follow(&mut self, root: &Root, file: &Path, is_certain: bool) -> Result<String> {
        if !root.is_site {
            self.privacy.check_module(file, &root.folder)?;
            self.privacy.imported_after_all(file);
        }
        let (path, is_certain) = (self.add_file(root, file)?, is_certain && root.is_site);
        if !self.followed.contains(&(path.clone(), true)) && self.followed.insert((path.clone(), is_certain)) {
            self.pending.push(Pending { name: root.module_name(file), path: path.clone(), is_certain });
        }
        Ok(path)
    }

    /// Adds a package's sources and data. False if it is native.
    fn add_package(&mut self, root: &Root, folder: &Path) -> Result<bool> {
        if let Some(&is_usable) = folder.ancestors().find_map(|package| self.packages.get(package)) {
            return Ok(is_usable);
        }
        self.watch(root, folder);
        let (extensions, mut contents): (Vec<PathBuf>, Vec<PathBuf>) =
            package_files(folder)?.into_iter().partition(|file| is_extension(file));
        let twin = |file: &PathBuf| file.with_file_name(file.file_prefix().unwrap_or_default()).with_extension("py");
        let needed = extensions.iter().map(twin).filter(|twin| !twin.exists()).collect_vec();
        let is_usable = !root.is_site || needed.len() <= MOST_OPTIONAL_EXTENSIONS;
        self.packages.insert(folder.to_owned(), is_usable);
        if !is_usable {
            self.native.insert(root.module_name(folder));
            return Ok(false);
        }
        self.native.extend(needed.iter().map(|twin| root.module_name(twin)));
        if root.is_site {
            return self.add_installed_files(root, folder, &contents).map(|()| true);
        }
        self.privacy.sift(&mut contents, &root.folder)?;
        for file in contents {
            // The project's modules may be imported by computed names; an installed package's are too many to follow.
            if file.extension() == Some("py".as_ref()) {
                self.follow(root, &file, true)?;
            }
            self.add_file(root, &file)?;
        }
        Ok(true)
    }

    fn add_installed_files(&mut self, root: &Root, package: &Path, files: &[PathBuf]) -> Result<()> {
        for path in files.iter().flat_map(|file| file.ancestors().take_while(|path| *path != package)) {
            self.watch(root, path);
        }
        files.iter().filter(|file| file.is_symlink()).try_for_each(|file| self.builder.check_input(file))?;
        let (contents, paths) =
            (self.builder.cache.archive_files(files)?, files.iter().map(|file| root.bundle_path(file)).collect_vec());
        self.archives.push((Archive::of(&contents), paths.clone()));
        self.bundle.extend(paths.into_iter().zip(contents));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_dots_climb_from_the_modules_own_package() {
        let within = |name| absolute(name, "a.b.c");
        assert_eq!(["x.y", ".x", "..x"].map(within), ["x.y", "a.b.x", "a.x"].map(|name| Some(name.to_owned())));
        assert_eq!(within("...x"), None);
    }
}
