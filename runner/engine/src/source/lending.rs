//! Lends a commit what git does not hold: lock files, generated code, data and installed packages.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Checkout;
use crate::cache::LARGE_FILE_BYTES;
use crate::toolchain::{MANIFESTS, has_ending, is_generated, toolchain_of};
use crate::{files, platform};

const OUTPUT_FOLDERS: [&str; 8] = ["dist", "build", "lib", "out", "esm", "cjs", "generated", "gen"];
const EXTENSION_MODULES: [&str; 2] = ["so", "pyd"];
const OTHER_BINARIES: [&str; 4] = ["wasm", "a", "o", "dylib"];
const COMPILED_SOURCES: [&str; 12] = ["c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "rs", "f90", "cu", "go"];
const SCHEMAS: [&str; 5] = ["proto", "fbs", "vue", "svelte", "in"];

fn is_source(file: &Path) -> bool {
    toolchain_of(file).is_some() || has_ending(file, &COMPILED_SOURCES)
}

fn holds_source(path: &Path) -> bool {
    let walk = ignore::WalkBuilder::new(path).standard_filters(false).build();
    walk.flatten().any(|entry| is_source(entry.path()))
}

/// Adds what it has made to `added`. New code is not lent, nor what may have been built from new code.
pub fn lend(checkout: &Checkout, benchmarks: &[PathBuf], cache: &Path, added: &mut Vec<PathBuf>) -> Result<()> {
    let working = &checkout.working;
    let data = working.untracked.iter().filter(|path| !holds_source(&working.root.join(path)));
    for path in working.ignored.iter().chain(data) {
        let (from, to) = (working.root.join(path), checkout.copy.join(path));
        let is_ours = from.starts_with(cache) || checkout.copy.starts_with(&from);
        let is_homeless = (is_source(path) || is_generated(&from)) && !files::folder_of(&to).is_dir();
        let is_taken = to.symlink_metadata().is_ok() || benchmarks.iter().any(|own| own.starts_with(&from));
        if is_ours || is_homeless || is_taken {
            continue;
        }
        let lent = if path.ends_with("node_modules") {
            super::node_modules::link_entries(checkout, &from)
        } else if is_generated(&from) {
            continue;
        } else if !is_built_from_new_code(checkout, path, benchmarks) {
            lend_one(checkout, &from, &to)
        } else if has_ending(path, &EXTENSION_MODULES) {
            // Importing an empty one is refused aloud, where a missing one may have a slow fallback.
            fs::write(&to, "")
        } else {
            continue;
        };
        added.push(to);
        lent.with_context(|| format!("cannot lend it {}", files::shown(&from).display()))?;
    }
    Ok(())
}

fn lend_one(checkout: &Checkout, from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(files::folder_of(to))?;
    match from.symlink_metadata() {
        Ok(own) if own.is_symlink() => platform::symlink(checkout.relocate(&files::resolved(from)), to),
        // A build may rewrite a lock file, and compilers follow a link to where its neighbours are.
        Ok(own)
            if own.is_file() && (own.len() < LARGE_FILE_BYTES || is_source(from) || has_ending(from, &["lock"])) =>
        {
            copy_with_time(from, to).or_else(|_| platform::symlink(from, to))
        }
        // A Python package is gathered without following links to folders.
        Ok(own) if own.is_dir() && from.with_file_name("__init__.py").exists() || is_output(from) && from.is_dir() => {
            let mut entries = from.read_dir()?.flatten().filter(|entry| !is_generated(&entry.path()));
            match from.join("CMakeCache.txt").exists() {
                true => platform::symlink(from, to),
                false => entries.try_for_each(|entry| lend_one(checkout, &entry.path(), &to.join(entry.file_name()))),
            }
        }
        _ => platform::symlink(from, to),
    }
}

/// So that Cargo sees no change where there is none.
pub(super) fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(files::folder_of(to))?;
    super::copy::remove(to);
    fs::copy(from, to)?;
    fs::File::open(to)?.set_modified(from.metadata()?.modified()?)
}

fn is_output(folder: &Path) -> bool {
    OUTPUT_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// Whether a path looks like the output of a build, and its likely sources are not the commit's.
fn is_built_from_new_code(checkout: &Checkout, path: &Path, benchmarks: &[PathBuf]) -> bool {
    let root = &checkout.working.root;
    let has_manifest = |folder: &&Path| MANIFESTS.iter().any(|name| root.join(folder).join(name).exists());
    let package = path.ancestors().skip(1).find(has_manifest).unwrap_or(Path::new(""));
    let stem = |file: &Path| file.file_prefix().map(|own| own.to_string_lossy().trim_end_matches("_pb2").to_owned());
    let is_input = |file: &Path| match path {
        _ if has_ending(path, &EXTENSION_MODULES) || has_ending(path, &OTHER_BINARIES) => {
            has_ending(file, &COMPILED_SOURCES)
        }
        _ if is_output(path) => is_source(file) || has_ending(file, &SCHEMAS),
        _ => stem(file) == stem(path) && (file.parent() == path.parent() || has_ending(file, &SCHEMAS)),
    };
    let is_benchmark = |file: &Path| benchmarks.contains(&root.join(file)) && !has_ending(path, &OTHER_BINARIES);
    let may_be_built =
        is_source(path) || is_output(path) || has_ending(path, &EXTENSION_MODULES) || has_ending(path, &OTHER_BINARIES);
    may_be_built
        && checkout
            .tracked_under(package)
            .into_iter()
            .any(|file| is_input(file) && !is_benchmark(file) && checkout.differs(file))
}
