//! Where sources are read from: the working tree, or a copy of a commit that has the same surroundings.

mod borrowing;
mod checkout;
mod copy;
mod departures;
pub mod git;
mod lending;
mod node_modules;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use self::checkout::Checkout;
pub use self::copy::{RevisionFolder, mirror_surroundings};
pub use self::departures::Departures;

/// The working tree's files as git sorts them, those of submodules too. Paths are from the root.
#[derive(Default)]
pub struct WorkingFiles {
    pub root: PathBuf,
    pub tracked: BTreeSet<PathBuf>,
    /// A folder with no tracked file stands for all that is in it, here and in `ignored`.
    pub untracked: BTreeSet<PathBuf>,
    pub ignored: BTreeSet<PathBuf>,
}
