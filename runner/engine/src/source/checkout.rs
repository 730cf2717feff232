//! A commit's files, as a build sees them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Departures, WorkingFiles};
use crate::files;
use crate::toolchain::is_generated;

/// A copy of the repository as of a commit, whose build must not read the working tree's code.
#[derive(Clone)]
pub struct Checkout {
    pub working: Arc<WorkingFiles>,
    pub copy: PathBuf,
    pub commit: String,
    /// The commit's files, from the root.
    pub tracked: Arc<BTreeSet<PathBuf>>,
    /// Outlasts the copy, so that a build can be incremental.
    pub build_folder: PathBuf,
    pub departures: Option<Arc<Departures>>,
}

impl Checkout {
    /// Where a path of the copy is in the working tree. Any other path stays.
    pub fn original(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.copy).map_or_else(|_| path.to_owned(), |inside| self.working.root.join(inside))
    }

    /// The other way round.
    pub fn relocate(&self, path: &Path) -> PathBuf {
        self.in_working_tree(path).map_or_else(|| path.to_owned(), |inside| self.copy.join(inside))
    }

    /// The way from the working tree's root, which may have the temporary folder in it.
    pub(super) fn in_working_tree<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.working.root).ok().filter(|_| !path.starts_with(&self.copy))
    }

    /// Whether a path of the copy is in something that git ignores, and that the commit does not have.
    pub fn is_lent(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(&self.copy).ok().filter(|inside| !self.tracked.contains(*inside));
        inside.is_some_and(|inside| inside.ancestors().any(|own| self.working.ignored.contains(own)))
    }

    /// Whether a file, from the root, is not the same in the commit and in the working tree.
    pub(super) fn differs(&self, file: &Path) -> bool {
        let [old, new] = [&self.copy, &self.working.root].map(|root| root.join(file));
        let [old_length, new_length] =
            [&old, &new].map(|path| path.metadata().ok().map(|own| own.is_file().then_some(own.len())));
        old_length != new_length || std::fs::read(old).ok() != std::fs::read(new).ok()
    }

    /// Whether any tracked file of some kind is not the same in the commit and in the working tree.
    pub fn has_other(&self, is_of_kind: impl Fn(&Path) -> bool) -> bool {
        self.tracked_under(Path::new("")).into_iter().any(|file| is_of_kind(file) && self.differs(file))
    }

    /// Those that the commit or the working tree tracks at or under a path from the root.
    pub(super) fn tracked_under<'a>(&'a self, path: &'a Path) -> BTreeSet<&'a PathBuf> {
        let under =
            |files: &'a BTreeSet<PathBuf>| files.range(path.to_owned()..).take_while(|own| own.starts_with(path));
        under(&self.tracked).chain(under(&self.working.tracked)).collect()
    }

    /// Refuses a file that a build has read, if it is the working tree's and the commit has it otherwise.
    pub fn check_input(&self, file: &Path) -> Result<()> {
        let real = files::resolved(file);
        let Some(inside) = self.in_working_tree(&real) else { return Ok(()) };
        let is_installed = || real.ancestors().take_while(|folder| *folder != self.working.root).any(is_generated);
        ensure!(
            !self.differs(inside) || (!self.working.tracked.contains(inside) && is_installed()),
            "it reaches the working tree's {}, by an absolute path or a link, so it would run the new code",
            files::shown(&real).display()
        );
        Ok(())
    }
}
