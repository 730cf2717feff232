//! Whose a stored result is.

use std::path::{Component, Path};

/// Stored beside scores and goldens. Paths are from the project root, which is `.`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    /// `None` in files that the Python pybench or version 0.1 wrote.
    pub source: Option<String>,
    /// Other paths that stand for the same code: a built component's source, the file that a re-export
    /// comes from, or a link.
    pub also_in: Vec<String>,
    /// Its source is a suite that a search of the project finds: a crate's `benches`, or pytest's files.
    pub is_of_suite: bool,
    /// The function, for a point of a sweep. Its name does not tell where the parameter begins.
    pub sweep: Option<String>,
    /// Oldest first.
    pub former_names: Vec<String>,
}

impl Label {
    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.source.iter().chain(&self.also_in)
    }

    /// Only a label that has a source says whether it is.
    pub fn may_be_of_sweep(&self) -> bool {
        self.sweep.is_some() || self.source.is_none()
    }

    pub fn is_same_code_as(&self, other: &Self) -> bool {
        self.files().any(|file| other.files().any(|own| own == file))
    }
}

/// Whether `path` is `folder` or lies under it. Both are from the project root, and may climb out of it.
pub fn is_under(path: &str, folder: &str) -> bool {
    let climbs = |path: &str| Path::new(path).components().take_while(|part| *part == Component::ParentDir).count();
    let is_above_root = Path::new(folder).components().all(|part| !matches!(part, Component::Normal(_)));
    if is_above_root { climbs(path) <= climbs(folder) } else { Path::new(path).starts_with(folder) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_under_the_folders_that_hold_it() {
        for (path, folder) in [("a/b.py", "a"), ("a", "a"), ("a", "."), (".", "."), ("../x/a", ".."), ("a", "..")] {
            assert!(is_under(path, folder), "{path} in {folder}");
        }
        for (path, folder) in [("ab/c", "a"), ("../a", "."), ("a", "../a"), (".", "a")] {
            assert!(!is_under(path, folder), "{path} in {folder}");
        }
    }
}
