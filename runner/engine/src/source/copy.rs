//! The folder in which one commit after another is checked out.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use gix::ObjectId;
use pybench_core::model::fingerprint;

use super::git::{Repository, TreeEntry};
use super::{Checkout, WorkingFiles, lending};
use crate::cache::{Cache, Shelf};
use crate::stop::Duty;
use crate::{files, platform};

/// Further commands at once on one repository build in a temporary folder.
const FOLDERS_A_REPOSITORY: usize = 2;

pub struct RevisionFolder {
    cache: Arc<Cache>,
    working: Arc<WorkingFiles>,
    folder: PathBuf,
    /// The working tree's whole path, under `passing`.
    copy: PathBuf,
    /// What is in the copy that git did not put there, or that it would not take away.
    added: Vec<PathBuf>,
    _duty: Duty,
    lock: Option<File>,
}

/// Holds all that lasts for one command.
fn passing(folder: &Path) -> PathBuf {
    folder.join("target")
}

pub(super) fn remove(path: &Path) {
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

fn claim(cache: &Cache, root: &Path, number: usize) -> Option<(PathBuf, File)> {
    let name = format!("{:.16}", fingerprint(&(root.as_os_str(), number)).to_hex());
    let folder = files::resolved(&cache.shelf(Shelf::Revisions).join(name));
    // Nothing is written into the working tree, even if the cache is there.
    fs::create_dir_all(Some(&folder).filter(|folder| !folder.starts_with(root))?).ok()?;
    fs::set_permissions(&folder, platform::private_permissions()).ok()?;
    let lock = File::open(&folder).ok().filter(|handle| handle.try_lock().is_ok())?;
    remove(&passing(&folder));
    fs::create_dir(passing(&folder)).ok().map(|()| (folder, lock))
}

impl RevisionFolder {
    /// Cargo builds anew under another path, so it gets a folder of the cache. Others get a temporary one.
    pub fn new(cache: Arc<Cache>, working: Arc<WorkingFiles>, is_for_cargo: bool) -> Result<Self> {
        let mut numbers = (0..FOLDERS_A_REPOSITORY).filter(|_| is_for_cargo);
        let (folder, lock) = match numbers.find_map(|number| claim(&cache, &working.root, number)) {
            Some((folder, lock)) => (folder, Some(lock)),
            None => (cache.scratch.fill_folder(|_| Ok(()))?, None),
        };
        // Cargo looks for no workspace above a `target/package`.
        let (top, doomed) = (passing(&folder).join("package"), passing(&folder));
        let (copy, _duty) = (top.join(working.root.strip_prefix("/")?), cache.stop.on_stop(move || remove(&doomed)));
        cache.stop.unless_stopped(|| {
            fs::create_dir_all(&copy)?;
            mirror_surroundings(&working.root, &copy);
            Ok(())
        })?;
        Ok(Self { cache, working, folder, copy, added: Vec::new(), _duty, lock })
    }

    /// Touches only the files that differ from the last commit's. Nothing is lent that holds one of `benchmarks`.
    pub fn switch(&mut self, repository: &Repository, commit: ObjectId, benchmarks: &[PathBuf]) -> Result<Checkout> {
        let stop = self.cache.stop.clone();
        stop.unless_stopped(|| {
            self.added.drain(..).for_each(|path| remove(&path));
            let mut tracked = BTreeSet::new();
            self.write(repository, &repository.git_folder(), commit, Path::new(""), &mut tracked)?;
            let checkout = Checkout {
                working: self.working.clone(),
                copy: self.copy.clone(),
                commit: commit.to_string(),
                tracked: Arc::new(tracked),
                build_folder: self.folder.join("build"),
                departures: None,
            };
            lending::lend(&checkout, benchmarks, &self.cache.root, &mut self.added).map(|()| checkout)
        })
    }

    /// Puts today's version of these sources into the copy.
    pub fn borrow(&mut self, checkout: &Checkout, sources: &[PathBuf]) -> Result<()> {
        self.cache.stop.unless_stopped(|| super::borrowing::borrow(checkout, sources, &mut self.added))
    }

    /// Writes a commit of the repository, or of a submodule at `place`.
    fn write(
        &mut self,
        repository: &Repository,
        git_folder: &Path,
        commit: ObjectId,
        place: &Path,
        tracked: &mut BTreeSet<PathBuf>,
    ) -> Result<()> {
        let index = passing(&self.folder).join(fingerprint(&place.as_os_str()).to_hex().as_str());
        if !place.as_os_str().is_empty() {
            self.added.extend([self.copy.join(place), index.clone()]);
        }
        fs::create_dir_all(self.copy.join(place))?;
        for (path, entry) in repository.check_out(git_folder, commit, &self.copy.join(place), &index)? {
            let path = place.join(path);
            match entry {
                TreeEntry::File => {}
                TreeEntry::Link => self.keep_link_inside(&path)?,
                TreeEntry::Submodule(commit) => {
                    if let Some(own) = repository.submodule_with(commit, &path)? {
                        let written = self.write(repository, &own, commit, &path, tracked);
                        written.with_context(|| format!("in the submodule {}", path.display()))?;
                    }
                    continue;
                }
            }
            tracked.insert(path);
        }
        Ok(())
    }

    /// A link that leads back into the working tree must lead to the commit's file.
    fn keep_link_inside(&self, path: &Path) -> Result<()> {
        let link = self.copy.join(path);
        let Ok(target) = link.read_link() else { return Ok(()) };
        let target = files::tidied(&files::folder_of(&self.working.root.join(path)).join(target));
        let way_in = target.ancestors().find(|folder| files::resolved(folder) == self.working.root);
        if let Some(inside) = way_in.and_then(|folder| target.strip_prefix(folder).ok()) {
            let way = files::from_root(&self.copy.join(inside), files::folder_of(&link));
            fs::remove_file(&link)?;
            platform::symlink(way, &link)?;
        }
        Ok(())
    }
}

/// Links to all that lies beside a path and beside each folder above it, such as path dependencies and
/// Cargo's configuration.
pub fn mirror_surroundings(root: &Path, copy: &Path) {
    // Cargo reads the configuration in its home anyway, and would read it twice.
    let cargo_home = cargo_config2::Config::load_with_cwd(files::folder_of(root))
        .ok()
        .and_then(|own| own.cargo_home().map(Path::to_owned));
    for (folder, mirror) in root.ancestors().zip(copy.ancestors()).skip(1) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_name() != ".git" && Some(entry.path()) != cargo_home {
                _ = platform::symlink(entry.path(), mirror.join(entry.file_name()));
            }
        }
    }
}

impl Drop for RevisionFolder {
    fn drop(&mut self) {
        remove(&passing(&self.folder));
        // Only a build folder is worth keeping.
        if fs::remove_dir(&self.folder).is_err() && self.lock.is_some() {
            self.cache.note_folder_used(&self.folder);
        }
    }
}
