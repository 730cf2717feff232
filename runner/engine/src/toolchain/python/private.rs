//! The files that `pybench build` keeps out of a component, which is made to be handed on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pybench_core::model::some_of;

use crate::files;
use crate::source::git::Repository;
use crate::toolchain::Builder;

const WAY_OUT: &str = "`pybench build --include-private` packs";

pub struct Privacy<'a> {
    builder: &'a Builder,
    left_out: BTreeSet<PathBuf>,
}

impl<'a> Privacy<'a> {
    pub fn new(builder: &'a Builder) -> Self {
        Self { builder, left_out: BTreeSet::new() }
    }

    /// `root` is the folder on the search path that holds the file.
    fn leads_outside(&self, file: &Path, root: &Path) -> bool {
        let target = files::resolved(file);
        !target.starts_with(&self.builder.project_root) && !target.starts_with(root)
    }

    /// A module that is imported by name cannot be left out. One that git ignores is generated code.
    pub fn check_module(&self, file: &Path, root: &Path) -> Result<()> {
        let is_private = self.builder.keeps_private_files_out && self.leads_outside(file, root);
        ensure!(!is_private, "{} leads outside the project through a link: {WAY_OUT} it", files::shown(file).display());
        Ok(())
    }

    /// Drops the private ones among a package's files.
    pub fn sift(&mut self, package_files: &mut Vec<PathBuf>, root: &Path) -> Result<()> {
        if self.builder.keeps_private_files_out {
            // A link may lead to an ignored file.
            let paths: Vec<PathBuf> =
                package_files.iter().flat_map(|file| [file.clone(), files::resolved(file)]).collect();
            let ignored =
                Repository::containing(root).map(|repository| repository.ignored(paths.iter().map(AsRef::as_ref)));
            let ignored = ignored.transpose()?.unwrap_or_default();
            let is_ignored = |file: &PathBuf| ignored.contains(file) || ignored.contains(&files::resolved(file));
            let private: Vec<PathBuf> =
                package_files.extract_if(.., |file| is_ignored(file) || self.leads_outside(file, root)).collect();
            self.left_out.extend(private);
        }
        Ok(())
    }

    pub fn imported_after_all(&mut self, file: &Path) {
        self.left_out.remove(file);
    }

    pub fn tell(&self) {
        let names: Vec<String> = self.left_out.iter().map(|file| files::shown(file).display().to_string()).collect();
        if !names.is_empty() {
            let names = some_of(&names, ", ");
            self.builder.observer.note(&format!(
                "left out {names}, which git ignores or a link puts outside the project: {WAY_OUT} them"
            ));
        }
    }
}
