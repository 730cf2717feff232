//! Where sources are read from: the working tree, or a commit.

pub mod git;

use std::path::{Path, PathBuf};

/// A copy of the repository as of another revision, whose build must not read the working tree.
#[derive(Clone)]
pub struct Checkout {
    pub working_tree: PathBuf,
    pub copy: PathBuf,
}

impl Checkout {
    /// The other way round.
    pub fn original(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.copy).map_or_else(|_| path.to_owned(), |inside| self.working_tree.join(inside))
    }

    /// Where a path of the working tree is in the copy. Any other path stays.
    pub fn relocate(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.working_tree).map_or_else(|_| path.to_owned(), |inside| self.copy.join(inside))
    }
}
