//! Copies a commit out of the repository.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use gix::ObjectId;

use super::Repository;
use crate::{files, platform};

impl Repository {
    pub fn resolve(&self, revision: &str) -> Result<ObjectId> {
        let commit = || -> Result<_> { Ok(self.repository.rev_parse_single(revision)?.object()?.peel_to_commit()?.id) };
        commit().map_err(|_| match self.is_shallow() {
            true => anyhow!(
                "this shallow clone has no revision `{revision}`. Fetch it with `git fetch --unshallow origin \
                 '+refs/heads/*:refs/remotes/origin/*'`, or on GitHub Actions check out with `fetch-depth: 0`"
            ),
            false => anyhow!("this repository has no revision `{revision}`: check the name, or run `git fetch`"),
        })
    }

    /// Writes the files of a commit, and of its submodules that are checked out, into an empty folder.
    pub fn export(&self, commit: ObjectId, folder: &Path) -> Result<()> {
        let mut entries = self.repository.find_commit(commit)?.tree()?.traverse().breadthfirst.files()?;
        // Links come last, so that nothing is written through one.
        entries.sort_by_key(|entry| entry.mode.is_link());
        for entry in entries {
            let name = entry.filepath.to_string();
            let path = files::inside(folder, &name)?;
            if entry.mode.is_link() {
                platform::symlink(platform::path_from_bytes(&self.contents(entry.oid)?), &path)?;
            } else if entry.mode.is_blob() {
                fs::write(&path, self.contents(entry.oid)?)?;
                if entry.mode.is_executable() {
                    fs::set_permissions(&path, platform::file_permissions(true))?;
                }
            } else {
                fs::create_dir_all(&path)?;
                let checkout = self.root.join(&name);
                let submodule = entry.mode.is_commit().then(|| Self::containing(&checkout)).flatten();
                if let Some(submodule) = submodule.filter(|submodule| submodule.root == checkout) {
                    let advice = || format!("the submodule {name} lacks commit {}: fetch it there", entry.oid);
                    submodule.export(entry.oid, &path).with_context(advice)?;
                }
            }
        }
        Ok(())
    }
}
