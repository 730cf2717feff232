//! Where a command looks for benchmarks.

use std::path::PathBuf;

use itertools::Itertools;
use pybench_core::model::is_under;

use super::Runner;
use crate::discover::{Places, SuiteSearch};
use crate::files;
use crate::store::baseline;

impl Runner {
    /// The paths that the user gave, or else the project's own.
    pub(super) fn paths(&self, given: &[PathBuf]) -> Vec<PathBuf> {
        match given {
            [] => self.config.project.default_paths.clone(),
            given => given.iter().map(|path| self.config.environment.folder.join(path)).collect(),
        }
    }

    pub(super) fn places(&self, given: &[PathBuf]) -> Places {
        Places { paths: self.paths(given), suites: self.suite_search(given) }
    }

    /// Where nothing names a path, the project is searched if it has no `benchmarks` folder. Once a suite is gated the
    /// search goes on, or a new folder would end that gate.
    fn suite_search(&self, given: &[PathBuf]) -> Option<SuiteSearch> {
        let project = &self.config.project;
        if !given.is_empty() || project.names_its_paths {
            return None;
        }
        let folder = files::from_root(&files::resolved(&project.default_paths[0]), &project.root);
        let labels = self.goldens().labels().into_values().chain(baseline::labels_of_suites(&project.baseline));
        let sources = labels.filter(|label| label.is_of_suite).filter_map(|label| label.source);
        let gated = sources.filter(|source| !is_under(source, &folder)).unique().collect_vec();
        (!gated.is_empty() || project.lacks_its_folder()).then_some(SuiteSearch { gated })
    }
}
