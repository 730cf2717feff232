//! What is left to the `git` program: checkouts, which need its filters, and what gix cannot read or fetch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use gix::ObjectId;

use super::Repository;
use crate::source::WorkingFiles;
use crate::{files, platform};

/// The user's settings that would leave files out of a checkout, or reach beyond it.
const PLAIN_CHECKOUT: [&str; 5] = [
    "core.sparseCheckout=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
];
/// Undo `git lfs install --skip-smudge`.
const LFS_FILTERS: [&str; 2] = ["filter.lfs.smudge=git-lfs smudge -- %f", "filter.lfs.process=git-lfs filter-process"];

pub enum TreeEntry {
    File,
    Link,
    Submodule(ObjectId),
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    // A hook that runs pybench has these set for its own repository.
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LFS_SKIP_SMUDGE"]
        .iter()
        .for_each(|name| _ = command.env_remove(name));
    command
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context("cannot run `git`, which this needs: install it")?;
    ensure!(output.status.success(), "git says: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

fn records(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// The entries of the index that `command` reads.
fn staged(mut command: Command) -> Result<Vec<(PathBuf, TreeEntry)>> {
    let entry = |record: &[u8]| {
        let tab = record.iter().position(|&byte| byte == b'\t')?;
        let mut fields = record[..tab].split(|&byte| byte == b' ');
        let entry = match fields.next()? {
            b"120000" => TreeEntry::Link,
            b"160000" => TreeEntry::Submodule(ObjectId::from_hex(fields.next()?).ok()?),
            _ => TreeEntry::File,
        };
        Some((platform::path_from_bytes(&record[tab + 1..]).to_owned(), entry))
    };
    let listing = output(command.args(["ls-files", "--stage", "-z"]))?;
    records(&listing).map(entry).collect::<Option<_>>().context("cannot read git's list of files")
}

/// Adds the files of the repository or submodule at `place`.
fn list_files(found: &mut WorkingFiles, place: &Path) -> Result<()> {
    let folder = found.root.join(place);
    let others = |flags: &[&str]| -> Result<BTreeSet<PathBuf>> {
        let listing =
            output(git(&folder).args(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]).args(flags))?;
        Ok(records(&listing).map(|path| files::tidied(&place.join(platform::path_from_bytes(path)))).collect())
    };
    let (untracked, ignored) = (others(&["--no-empty-directory"])?, others(&["--ignored"])?);
    found.untracked.extend(untracked);
    found.ignored.extend(ignored);
    for (path, entry) in staged(git(&folder))? {
        match entry {
            TreeEntry::Submodule(_) if folder.join(&path).join(".git").exists() => {
                list_files(found, &place.join(path))?
            }
            TreeEntry::Submodule(_) => {}
            _ => _ = found.tracked.insert(place.join(path)),
        }
    }
    Ok(())
}

impl Repository {
    pub fn working_files(&self) -> Result<WorkingFiles> {
        let mut found = WorkingFiles { root: self.root.clone(), ..WorkingFiles::default() };
        list_files(&mut found, Path::new("")).map(|()| found)
    }

    pub fn git_folder(&self) -> PathBuf {
        files::resolved(self.repository.git_dir())
    }

    /// Makes `folder` hold a commit, as `git checkout` would. `index` is ours, and says what it held before.
    pub fn check_out(
        &self,
        git_folder: &Path,
        commit: ObjectId,
        folder: &Path,
        index: &Path,
    ) -> Result<Vec<(PathBuf, TreeEntry)>> {
        let smudge = self.repository.config_snapshot().string("filter.lfs.smudge");
        let filters = smudge.is_some_and(|own| own.to_string().contains("--skip")).then_some(LFS_FILTERS);
        let command = || {
            let mut command = git(folder);
            command.env("GIT_DIR", git_folder).env("GIT_WORK_TREE", folder).env("GIT_INDEX_FILE", index);
            command.args(PLAIN_CHECKOUT.into_iter().chain(filters.into_iter().flatten()).flat_map(|own| ["-c", own]));
            command
        };
        output(command().args(["read-tree", "--reset", "-u", &commit.to_string()]))?;
        staged(command())
    }

    /// The git folder that has a submodule's commit, wherever that submodule is today. `None` if it was never fetched.
    pub fn submodule_with(&self, commit: ObjectId, place: &Path) -> Result<Option<PathBuf>> {
        let folder = self.root.join(place);
        let checked_out = Self::containing(&folder).filter(|own| own.root == folder).map(|own| own.git_folder());
        let stores = [self.git_folder(), files::resolved(self.repository.common_dir())].map(|own| own.join("modules"));
        let kept = stores.iter().flat_map(|store| {
            let mut walk = ignore::WalkBuilder::new(store);
            walk.standard_filters(false)
                .filter_entry(|entry| entry.file_name() != "objects" && entry.file_name() != "refs");
            walk.build().flatten().map(ignore::DirEntry::into_path).filter(|own| own.join("objects").is_dir())
        });
        let has_commit = |own: &PathBuf| {
            let mut command = git(&self.root);
            command.env("GIT_DIR", own).env("GIT_WORK_TREE", &self.root).args(["cat-file", "-e", &commit.to_string()]);
            output(&mut command).is_ok()
        };
        let found = checked_out.clone().into_iter().chain(kept).find(has_commit);
        let advice = format!("the submodule {} lacks commit {commit}: fetch it there", place.display());
        ensure!(found.is_some() || checked_out.is_none(), advice);
        Ok(found)
    }

    /// For references in a reftable.
    pub(super) fn resolve_with_git(&self, revision: &str) -> Result<ObjectId> {
        let commit = format!("{revision}^{{commit}}");
        let id = output(git(&self.root).args(["rev-parse", "--verify", "--end-of-options", &commit]))?;
        Ok(ObjectId::from_hex(id.trim_ascii())?)
    }

    pub(super) fn changes_by_git(&self) -> Result<Vec<PathBuf>> {
        let arguments = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let listing = output(git(&self.root).args(arguments))?;
        Ok(records(&listing).map(|record| self.root.join(platform::path_from_bytes(&record["XY ".len()..]))).collect())
    }

    /// Has a partial clone fetch every version of the files at or under a path.
    pub(super) fn fetch_versions(&self, path: &Path) -> Result<()> {
        let settings = self.repository.config_snapshot();
        let mut remotes = self.repository.remote_names().into_iter();
        if remotes.any(|name| settings.boolean(format!("remote.{name}.promisor").as_str()) == Some(true)) {
            let arguments =
                ["--literal-pathspecs", "log", "--full-history", "-m", "--numstat", "--format=", "HEAD", "--"];
            output(git(&self.root).args(arguments).arg(path)).context("this partial clone cannot fetch its history")?;
        }
        Ok(())
    }
}
