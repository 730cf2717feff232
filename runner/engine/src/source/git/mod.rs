//! Git, read through gix. Nothing here changes a repository, though a partial clone fetches what it lacks.

mod commits;
mod history;
mod program;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::status::UntrackedFiles;

pub use commits::Lineage;
pub use history::ChangedFile;
pub use program::TreeEntry;

use crate::files;

/// Walking history looks up the same trees over and over.
const OBJECT_CACHE_BYTES: usize = 16 << 20;
/// As git abbreviates an id by default.
const SHORT_ID: usize = 7;

pub struct Repository {
    repository: gix::Repository,
    /// The top of the working tree.
    pub root: PathBuf,
}

impl Repository {
    /// The repository whose working tree holds `folder`.
    pub fn containing(folder: &Path) -> Option<Self> {
        let mut repository = gix::discover(folder).ok()?;
        repository.object_cache_size_if_unset(OBJECT_CACHE_BYTES);
        Some(Self { root: repository.workdir()?.canonicalize().ok()?, repository })
    }

    /// The short id of HEAD, if there is a commit.
    pub fn head(&self) -> Option<String> {
        Some(self.commit_named("HEAD").ok()?.to_hex_with_len(SHORT_ID).to_string())
    }

    pub fn is_shallow(&self) -> bool {
        self.repository.is_shallow().unwrap_or(false)
    }

    /// Whether any file is changed or untracked, apart from those at or under `own`.
    pub fn is_dirty(&self, own: &[PathBuf]) -> Result<bool> {
        let own: Vec<PathBuf> = own.iter().map(|path| files::resolved(path)).collect();
        let is_change = |path: PathBuf| {
            let is_leftover =
                path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(files::TEMPORARY_PREFIX));
            !is_leftover && !own.iter().any(|own| path.starts_with(own))
        };
        if self.has_reftable() {
            return Ok(self.changes_by_git()?.into_iter().any(is_change));
        }
        let status = self.repository.status(gix::progress::Discard)?.untracked_files(UntrackedFiles::Files);
        for item in status.into_iter([])? {
            if is_change(self.root.join(item?.location().to_string())) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// gix cannot read references from one.
    fn has_reftable(&self) -> bool {
        self.repository.common_dir().join("reftable").is_dir()
    }

    /// Those of these files and folders that git ignores. It ignores none that it tracks.
    pub fn ignored<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Result<HashSet<PathBuf>> {
        let index = self.repository.index_or_empty()?;
        let mut rules = self.repository.excludes(&index, None, Default::default())?;
        let mut ignored = HashSet::new();
        for path in paths {
            let Ok(inside) = path.strip_prefix(&self.root) else { continue };
            let name = gix::bstr::BStr::new(inside.as_os_str().as_encoded_bytes());
            let is_tracked = index.entry_by_path(name).is_some() || index.path_is_directory(name);
            let mode = path.is_dir().then_some(gix::index::entry::Mode::DIR);
            if !is_tracked && rules.at_path(inside, mode)?.is_excluded() {
                ignored.insert(path.to_owned());
            }
        }
        Ok(ignored)
    }

    pub fn relative(&self, path: &Path) -> Result<PathBuf> {
        let inside = files::resolved(path).strip_prefix(&self.root).map(Path::to_owned);
        inside.ok().with_context(|| format!("{} is outside the git repository", path.display()))
    }
}
