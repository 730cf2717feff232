//! Follows a file's imports, and bundles those modules with their packages' data and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use rayon::prelude::*;

use super::metadata::{Distribution, normalised};
use super::private::Privacy;
use super::search::{Root, SearchPath, has_extension, is_extension, package_files};
use crate::backend::wasm::{Bundle, Code, CompiledSource, Guest};
use crate::cache::Shelf;
use crate::toolchain::Builder;
use pybench_core::model::fingerprint;
use pybench_core::settings::DEFAULT_TIMEOUT;

/// A package with more extension modules than this is native through and through. With fewer, they
/// may be optional speed-ups.
const MOST_OPTIONAL_EXTENSIONS: usize = 3;
const METADATA_READERS: [&str; 2] = ["importlib.metadata", "importlib_metadata"];
/// No distribution or group of entry points has a longer name.
const LONGEST_QUOTED: usize = 100;
const BYTECODE_ENDING: &str = "cpython-314.pyc";

struct Module {
    /// Dotted; a package's is that of its `__init__`.
    name: String,
    /// In the bundle.
    path: String,
}

struct Collector<'a> {
    builder: &'a Builder,
    bundle: Bundle,
    /// Modules whose imports are still to be followed.
    pending: Vec<Module>,
    followed: BTreeSet<String>,
    packages: BTreeMap<PathBuf, bool>,
    native: BTreeSet<String>,
    uses_metadata: bool,
    top_modules: BTreeSet<String>,
    /// Short pieces of the followed sources between quotes, and the sources that they are from.
    quoted: BTreeSet<String>,
    read_for_quotes: BTreeSet<String>,
    privacy: Privacy<'a>,
    project_paths: BTreeMap<usize, String>,
    site_paths: BTreeMap<usize, String>,
    project_modules: BTreeSet<String>,
}

pub fn guest(builder: &Builder, interpreter: Arc<Code>, main: &Path) -> Result<Guest> {
    let search = SearchPath::new(builder, main);
    let (mut collector, root) = (Collector::new(builder), search.first());
    let name = root.module_name(main);
    collector.project_paths.insert(0, root.search_entry());
    collector.import(&search, &name, true)?;
    // Its file's name need not be a module's.
    collector.follow(root, main)?;
    let (main_path, mut main_bytecode) = (root.bundle_path(main), Vec::new());
    while !collector.pending.is_empty() {
        let modules = std::mem::take(&mut collector.pending);
        let sources =
            modules.iter().map(|module| (guest_path(&module.path), &collector.bundle[&module.path][..])).collect_vec();
        for (module, CompiledSource { bytecode, imports }) in
            modules.iter().zip(compile(builder, &interpreter, &sources)?)
        {
            for import in imports {
                if let Some(name) = absolute(&import.name, &module.name) {
                    collector.import(&search, &name, import.is_standard)?;
                }
            }
            if module.path == main_path {
                main_bytecode = bytecode.clone();
            }
            if !bytecode.is_empty() {
                collector.bundle.insert(
                    format!("bytecode{}{BYTECODE_ENDING}", guest_path(&module.path).trim_end_matches("py")),
                    bytecode.into(),
                );
            }
        }
        if collector.pending.is_empty() && collector.uses_metadata {
            collector.add_metadata(&search)?;
        }
    }
    collector.privacy.tell();
    // A `--dir` may hide the project's files, but not those in the bundle's own folder.
    let hidden = collector
        .project_paths
        .values()
        .filter(|path| !path.starts_with("/.pybench"))
        .map(|path| format!("/.pybench/root{path}"));
    let header = serde_json::json!({
        "name": name,
        "file": guest_path(&main_path),
        "project_paths": collector.project_paths.values().cloned().chain(hidden).collect_vec(),
        "site_paths": collector.site_paths.values().collect_vec(),
        "project_modules": collector.project_modules,
        "native": collector.native,
    });
    collector.bundle.insert("main".to_owned(), [header.to_string().as_bytes(), b"\n", &main_bytecode].concat().into());
    Ok(Guest { searched: Some(search.in_words()), ..Guest::interpreted(interpreter, collector.bundle) })
}

/// Where the guest sees a file of the bundle.
pub fn guest_path(bundle_path: &str) -> String {
    match bundle_path.strip_prefix("root") {
        Some(rest) => format!("/{}", rest.trim_start_matches('/')),
        None => format!("/.pybench/{bundle_path}"),
    }
}

/// Resolves the leading dots of an import in the module `within`.
fn absolute(name: &str, within: &str) -> Option<String> {
    let rest = name.trim_start_matches('.');
    let parts = within.split('.').collect_vec();
    match name.len() - rest.len() {
        0 => Some(name.to_owned()),
        level => {
            Some(parts[..parts.len().checked_sub(level).filter(|&kept| kept > 0)?].iter().chain([&rest]).join("."))
        }
    }
}

/// Compiles in the sandbox, and only what the cache lacks.
fn compile(builder: &Builder, interpreter: &Code, sources: &[(String, &[u8])]) -> Result<Vec<CompiledSource>> {
    let compile = |(path, source): &(String, &[u8])| {
        let key = fingerprint(&(interpreter.hash, path, blake3::hash(source)));
        let compiled = builder.cache.get_or_make(Shelf::Built, key, || {
            let compiled = builder.sandbox.compile_source(interpreter, path, source, DEFAULT_TIMEOUT);
            Ok(postcard::to_stdvec(&compiled.map_err(|failure| anyhow!("cannot compile {path}: {}", failure.cause))?)?)
        })?;
        Ok(postcard::from_bytes(&compiled)?)
    };
    sources.par_iter().map(compile).collect()
}

impl<'a> Collector<'a> {
    fn new(builder: &'a Builder) -> Self {
        let (bundle, pending, followed, packages, native, top_modules, quoted, read_for_quotes) = Default::default();
        let (project_paths, site_paths, project_modules, uses_metadata) = Default::default();
        let privacy = Privacy::new(builder);
        Self {
            builder,
            bundle,
            pending,
            followed,
            packages,
            native,
            uses_metadata,
            top_modules,
            quoted,
            read_for_quotes,
            privacy,
            project_paths,
            site_paths,
            project_modules,
        }
    }

    /// Adds each module along a dotted name. Its end may be an attribute, or `*`.
    fn import(&mut self, search: &SearchPath, name: &str, is_standard: bool) -> Result<()> {
        let parts = name.split('.').collect_vec();
        self.uses_metadata |= METADATA_READERS.iter().any(|reader| name.starts_with(reader));
        for (position, root) in search.roots_of(parts[0], is_standard) {
            let paths = if root.is_site { &mut self.site_paths } else { &mut self.project_paths };
            paths.insert(position, root.search_entry());
            self.top_modules.insert(parts[0].to_owned());
            self.project_modules.extend((!root.is_site).then(|| parts[0].to_owned()));
            let mut place = root.folder.clone();
            for (depth, part) in parts.iter().enumerate() {
                if *part == "*" {
                    let modules = place
                        .read_dir()?
                        .flatten()
                        .map(|entry| entry.path())
                        .filter(|file| file.extension() == Some("py".as_ref()));
                    modules.sorted().try_for_each(|file| self.follow(root, &file))?;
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
                    self.follow(root, &folder.join("__init__.py"))?;
                } else if file.is_file() {
                    self.follow(root, &file)?;
                    break;
                } else if !folder.is_dir() {
                    self.native.extend(has_extension(&place, part).then(|| parts[..=depth].join(".")));
                    break;
                }
                place = folder;
            }
        }
        Ok(())
    }

    /// Adds the metadata of what is bundled, and the plugins of each group that a module names in quotes.
    fn add_metadata(&mut self, search: &SearchPath) -> Result<()> {
        for path in self.followed.iter().filter(|path| !self.read_for_quotes.contains(*path)) {
            let source = String::from_utf8_lossy(&self.bundle[path]);
            self.quoted.extend(source.split(['"', '\'']).filter(|text| text.len() <= LONGEST_QUOTED).map(normalised));
        }
        self.read_for_quotes = self.followed.clone();
        for (position, root) in search.all().filter(|(_, root)| root.is_site) {
            for distribution in Distribution::all_in(&root.folder) {
                for plugin in &distribution.plugins {
                    if self.quoted.contains(&normalised(&plugin.group)) {
                        self.import(search, &plugin.module, false)?;
                    }
                }
                let [metadata, entry_points] =
                    ["METADATA", "entry_points.txt"].map(|name| distribution.folder.join(name));
                if distribution.modules.iter().any(|module| self.top_modules.contains(module)) {
                    for file in [metadata, entry_points].iter().filter(|file| file.is_file()) {
                        self.bundle.insert(root.bundle_path(file), self.builder.read_once(file)?);
                    }
                } else if self.quoted.contains(&distribution.name) {
                    self.bundle.insert(root.bundle_path(&metadata), distribution.name_and_version().as_bytes().into());
                } else {
                    continue;
                }
                self.site_paths.insert(position, root.search_entry());
            }
        }
        Ok(())
    }

    fn add_file(&mut self, root: &Root, file: &Path) -> Result<String> {
        let path = root.bundle_path(file);
        if !self.bundle.contains_key(&path) {
            self.bundle.insert(path.clone(), self.builder.read_once(file)?);
        }
        Ok(path)
    }

    fn follow(&mut self, root: &Root, file: &Path) -> Result<()> {
        if !root.is_site {
            self.privacy.check_module(file, &root.folder)?;
            self.privacy.imported_after_all(file);
        }
        let path = self.add_file(root, file)?;
        if self.followed.insert(path.clone()) {
            self.pending.push(Module { name: root.module_name(file), path });
        }
        Ok(())
    }

    /// Adds a package's sources and data. False if it is native.
    fn add_package(&mut self, root: &Root, folder: &Path) -> Result<bool> {
        if let Some(&is_usable) = folder.ancestors().find_map(|package| self.packages.get(package)) {
            return Ok(is_usable);
        }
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
        if !root.is_site {
            self.privacy.sift(&mut contents, &root.folder)?;
        }
        for file in contents {
            // The project's modules may be imported by computed names; an installed package's are too many to follow.
            if !root.is_site && file.extension() == Some("py".as_ref()) {
                self.follow(root, &file)?;
            }
            self.add_file(root, &file)?;
        }
        Ok(true)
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
