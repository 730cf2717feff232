//! Puts today's benchmark files on a commit's code, which may be from before they were written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::Checkout;
use super::lending::copy_with_time;
use crate::files;
use crate::toolchain::{has_ending, is_criterion_program, is_generated, text_of};

/// What lies in a folder with one of these in its name helps benchmarks, and is not what they measure.
const HELPERS_FOLDERS: [&str; 3] = ["bench", "perf", "test"];
const MANIFEST: &str = "Cargo.toml";

struct Borrower<'a> {
    checkout: &'a Checkout,
    added: &'a mut Vec<PathBuf>,
}

/// `sources` are in the working tree. What the commit did not have is noted in `added`.
pub fn borrow(checkout: &Checkout, sources: &[PathBuf], added: &mut Vec<PathBuf>) -> Result<()> {
    let mut borrower = Borrower { checkout, added };
    // A component holds the code that it measures.
    for source in sources.iter().filter(|source| !has_ending(source, &["wasm", "wat"])) {
        if checkout.in_working_tree(source).is_some() {
            let borrowed =
                if source.ends_with(MANIFEST) { borrower.cargo_package(source) } else { borrower.file(source) };
            borrowed.with_context(|| format!("cannot lend it {}", files::shown(source).display()))?;
        }
    }
    Ok(())
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).filter_entry(|entry| !is_generated(entry.path()));
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file())
}

fn defines_benchmarks(file: &Path, package: &Path) -> bool {
    let text = text_of(file);
    // A library's own source may speak of criterion, and must stay the commit's.
    text.contains("pybench::") || (is_criterion_program(&text) && !file.starts_with(package.join("src")))
}

fn read_manifest(path: &Path) -> Result<Table> {
    Ok(files::decode(&files::read(path)?)?.parse()?)
}

impl Borrower<'_> {
    fn lacks(&self, path: &Path) -> bool {
        let inside = self.checkout.in_working_tree(path);
        inside.is_some_and(|own| {
            !self.checkout.tracked.range(own.to_owned()..).next().is_some_and(|next| next.starts_with(own))
        })
    }

    fn take(&mut self, file: &Path) -> Result<()> {
        let own = self.checkout.relocate(file);
        // Nothing is written through a link to what was lent.
        if files::resolved(files::folder_of(&own)).starts_with(&self.checkout.copy) {
            let made = own.ancestors().take_while(|path| path.symlink_metadata().is_err()).last();
            self.added.extend(made.map(Path::to_owned));
            copy_with_time(file, &own)?;
        }
        Ok(())
    }

    fn take_missing(&mut self, folder: &Path) -> Result<()> {
        let is_built = |file: &Path| has_ending(file, &["wasm"]);
        let missing: Vec<PathBuf> = files_in(folder).filter(|file| !self.checkout.relocate(file).exists()).collect();
        missing.iter().filter(|file| !is_built(file)).try_for_each(|file| self.take(file))
    }

    fn file(&mut self, source: &Path) -> Result<()> {
        let is_for_helpers = |folder: &&Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            HELPERS_FOLDERS.iter().any(|word| name.contains(word))
        };
        let folders = source.ancestors().skip(1).take_while(|folder| *folder != self.checkout.working.root);
        if let Some(folder) = folders.filter(is_for_helpers).last() {
            self.take_missing(folder)?;
        }
        self.take(source)
    }

    fn cargo_package(&mut self, manifest: &Path) -> Result<()> {
        let (folder, today) = (files::folder_of(manifest), read_manifest(manifest)?);
        let sdk = |table: &str| today.get(table)?.get("pybench");
        match sdk("dependencies").or(sdk("dev-dependencies")) {
            Some(sdk) => self.take_dependency(folder, sdk)?,
            None if today.to_string().contains("criterion") => {}
            None => return Ok(()),
        }
        if self.lacks(manifest) {
            self.take_missing(folder)?;
        }
        self.take_missing(&folder.join("benches"))?;
        let has_benchmarks = |file: &PathBuf| {
            let is_own = file.ancestors().find(|own| own.join(MANIFEST).exists()) == Some(folder);
            is_own && has_ending(file, &["rs"]) && defines_benchmarks(file, folder)
        };
        files_in(folder).filter(has_benchmarks).try_for_each(|file| self.take(&file))?;
        self.edit_manifest(manifest, |own| add_benches(own, &today))?;
        let manifests = folder.ancestors().filter(|above| above.starts_with(&self.checkout.working.root));
        let workspace =
            |above: &Path| Some((above.to_owned(), read_manifest(&above.join(MANIFEST)).ok()?.remove("workspace")?));
        match manifests.into_iter().find_map(workspace) {
            Some((root, workspace)) => self.join_workspace(&root, &workspace),
            None => Ok(()),
        }
    }

    /// The SDK is often kept in the repository.
    fn take_dependency(&mut self, base: &Path, dependency: &Value) -> Result<()> {
        let folder = dependency.get("path").and_then(Value::as_str).map(|way| files::tidied(&base.join(way)));
        folder.filter(|folder| self.lacks(folder)).map_or(Ok(()), |folder| self.take_missing(&folder))
    }

    fn join_workspace(&mut self, root: &Path, today: &Value) -> Result<()> {
        if let Some(sdk) = today.get("dependencies").and_then(|table| table.get("pybench")) {
            self.take_dependency(root, sdk)?;
        }
        if !self.checkout.relocate(&root.join(MANIFEST)).exists() {
            return Ok(());
        }
        let copy = self.checkout.relocate(root);
        let is_there =
            |member: &&Value| member.as_str().is_some_and(|way| way.contains('*') || copy.join(way).exists());
        self.edit_manifest(&root.join(MANIFEST), |own| {
            let Value::Table(own) = own.entry("workspace").or_insert(Table::new().into()) else { return };
            for key in ["members", "exclude"] {
                let members = today.get(key).and_then(Value::as_array).into_iter().flatten().filter(is_there);
                add_to_list(own, key, members, |a, b| a == b);
            }
            for key in ["dependencies", "package", "lints"] {
                add_to_table(own, key, today.get(key).and_then(Value::as_table).into_iter().flatten());
            }
        })
    }

    fn edit_manifest(&self, manifest: &Path, edit: impl FnOnce(&mut Table)) -> Result<()> {
        let own = self.checkout.relocate(manifest);
        let before = read_manifest(&own)?;
        let mut after = before.clone();
        edit(&mut after);
        if after != before {
            files::replace(&own, after.to_string().as_bytes(), files::Durability::Disposable)?;
        }
        Ok(())
    }
}

/// Adds what today's benchmarks need, and changes nothing that the library itself is built with.
fn add_benches(own: &mut Table, today: &Table) {
    let table = |key: &str| today.get(key).and_then(Value::as_table).into_iter().flatten();
    add_to_table(own, "dev-dependencies", table("dev-dependencies"));
    add_to_table(own, "dependencies", table("dependencies").filter(|(name, _)| *name == "pybench"));
    // criterion is often for some platforms only.
    let platforms = table("target").filter_map(|(_, tables)| tables.get("dev-dependencies")?.as_table());
    add_to_table(own, "dev-dependencies", platforms.flatten().filter(|(name, _)| *name == "criterion"));
    let benches = today.get("bench").and_then(Value::as_array).into_iter().flatten();
    add_to_list(own, "bench", benches, |a, b| a.get("name") == b.get("name"));
}

fn add_to_table<'a>(own: &mut Table, key: &str, entries: impl Iterator<Item = (&'a String, &'a Value)>) {
    for (name, value) in entries {
        if let Value::Table(table) = own.entry(key).or_insert(Table::new().into()) {
            table.entry(name).or_insert_with(|| value.clone());
        }
    }
}

fn add_to_list<'a>(
    own: &mut Table,
    key: &str,
    items: impl Iterator<Item = &'a Value>,
    is_same: fn(&Value, &Value) -> bool,
) {
    for item in items {
        if let Value::Array(list) = own.entry(key).or_insert(Value::Array(Vec::new())) {
            list.extend((!list.iter().any(|known| is_same(known, item))).then(|| item.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_gains_what_benchmarks_need_and_keeps_its_own_versions() {
        let mut own: Table = "[dependencies]\na = '1'\n[dev-dependencies]\nb = '1'".parse().unwrap();
        let today =
            "[dependencies]\na = '2'\nc = '1'\n[dev-dependencies]\nb = '2'\npybench = '1'\n[[bench]]\nname = 'x'";
        add_benches(&mut own, &today.parse().unwrap());
        let expected = "[dependencies]\na = '1'\n[dev-dependencies]\nb = '1'\npybench = '1'\n[[bench]]\nname = 'x'";
        assert_eq!(own, expected.parse().unwrap());
    }
}
