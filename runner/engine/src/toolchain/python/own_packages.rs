//! The repository's packages of which `pip install .` has put a copy among the installed ones. Where revisions are
//! compared, each side must import its own version in place of that copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::metadata::Distribution;
use crate::files;
use crate::source::WorkingFiles;
use crate::toolchain::{Builder, has_ending};

#[derive(Clone, Default)]
pub struct OwnPackages {
    /// The folders that hold them on this side.
    pub folders: Vec<PathBuf>,
    /// The names of those that this side does not have.
    pub lacking: Vec<String>,
}

/// The Python files at or under each path that could be imported under its last part.
fn importable(tracked: &BTreeSet<PathBuf>) -> BTreeMap<&Path, Vec<&Path>> {
    let mut found: BTreeMap<&Path, Vec<&Path>> = BTreeMap::new();
    for file in tracked.iter().filter(|file| has_ending(file, &["py"])) {
        let is_outside_packages = |place: &&Path| !tracked.contains(&place.with_file_name("__init__.py"));
        for place in file.ancestors().filter(|place| place.file_name().is_some()).filter(is_outside_packages) {
            found.entry(place).or_default().push(file);
        }
    }
    found
}

/// Of the places with this name, the one that has the most files in common with the installed copy.
fn original<'a>(places: &'a BTreeMap<&Path, Vec<&Path>>, copy: &Path) -> Option<(&'a Path, &'a [&'a Path])> {
    let namesakes = places.iter().filter(|(place, _)| place.file_name() == copy.file_name());
    let shared =
        |place: &Path, files: &[&Path]| files.iter().filter(|file| counterpart(file, place, copy).is_file()).count();
    let counted = namesakes
        .map(|(place, files)| (shared(place, files), std::cmp::Reverse(place.iter().count()), *place, &files[..]));
    counted.max().filter(|best| best.0 > 0).map(|best| (best.2, best.3))
}

fn counterpart(file: &Path, place: &Path, copy: &Path) -> PathBuf {
    files::tidied(&copy.join(file.strip_prefix(place).expect("it is inside")))
}

impl Builder {
    /// For the environment of the files in a folder.
    pub(super) fn own_packages(&self, folder: &Path) -> OwnPackages {
        let Some(working) = &self.working_files else { return OwnPackages::default() };
        let prefix = self.python_prefix(folder);
        let mut known = self.python_memory.own_packages.lock().unwrap();
        known
            .entry(prefix.clone())
            .or_insert_with(|| self.find_own_packages(working, &self.site_packages(prefix)))
            .clone()
    }

    fn find_own_packages(&self, working: &WorkingFiles, sites: &[PathBuf]) -> OwnPackages {
        let (todays, mut own) = (importable(&working.tracked), OwnPackages::default());
        let revisions = self.checkout.as_ref().map(|checkout| (&checkout.copy, importable(&checkout.tracked)));
        let (root, places) = revisions.as_ref().map_or((&working.root, &todays), |(root, places)| (root, places));
        let names: BTreeSet<_> = todays.keys().flat_map(|place| place.file_name()).collect();
        for copy in sites.iter().flat_map(|site| names.iter().map(|name| site.join(name))) {
            let is_there = copy.symlink_metadata().is_ok_and(|entry| !entry.is_symlink());
            let Some((place, files)) = is_there.then(|| original(&todays, &copy)).flatten() else { continue };
            let (site, name) =
                (files::folder_of(&copy), copy.file_stem().unwrap_or_default().to_string_lossy().into_owned());
            let is_from_here =
                |own: &Distribution| own.modules.contains(&name) && own.is_installed_from(site, &working.root);
            let texts = |file: &&Path| {
                [working.root.join(file), counterpart(file, place, &copy)].map(|path| std::fs::read(path).ok())
            };
            let is_identical = || files.iter().map(texts).all(|[own, installed]| own == installed);
            if self.distributions(site).iter().any(is_from_here) || is_identical() {
                match original(places, &copy) {
                    Some((place, _)) => own.folders.push(files::folder_of(&root.join(place)).to_owned()),
                    None => own.lacking.push(name),
                }
            }
        }
        own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_inside_a_package_has_no_name_of_its_own() {
        let tracked = ["lib/a/__init__.py", "lib/a/b.py", "lib/c.py", "README"].map(PathBuf::from).into();
        assert_eq!(Vec::from_iter(importable(&tracked).into_keys()), ["lib", "lib/a", "lib/c.py"].map(Path::new));
    }
}
