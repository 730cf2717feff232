//! What is at each path. Paths here are tidy and relative, and the root is the empty one.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pybench_core::model::Fault;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::{FsError, FsResult};

use super::super::failure::Refusal;
use super::contents::{Contents, Quota};
use super::layer::{Layer, Shape};
use crate::backend::Probe;
use crate::backend::wasm::guest::PACKAGE_FOLDERS;
use crate::backend::wasm::protocol::Manifest;
use crate::config::Mount;
use crate::files;
use crate::source::Departures;

const BUNDLE: &str = ".pybench";
const NULL_DEVICE: &str = "dev/null";
/// These are there for every guest, and in no listing.
const STANDING_FOLDERS: [&str; 3] = ["", "tmp", "dev"];
/// What a name costs of the limit on writes, besides its own length.
const ENTRY_BYTES: u64 = 256;

/// What the guest did to a path.
enum Change {
    File(Contents),
    Folder,
    Removed,
}

/// Where something is found.
enum Found<'a> {
    Written(&'a Contents),
    OnHost(&'a Layer, Shape),
    /// One that the guest made, or that leads to a layer.
    Folder,
}

pub struct Tree {
    /// The first that has a path wins.
    layers: Vec<Layer>,
    changes: BTreeMap<PathBuf, Change>,
    /// How many of them make the tree a revision's, and are not the guest's doing.
    departures: usize,
    quota: Quota,
    has_looked_around: Cell<bool>,
    project: PathBuf,
    /// Off while an interpreter searches for modules.
    pub is_watched: bool,
    pub probes: BTreeSet<Probe>,
}

fn is_among_packages(path: &Path) -> bool {
    path.strip_prefix(BUNDLE).is_ok_and(|inside| PACKAGE_FOLDERS.iter().any(|folder| inside.starts_with(folder)))
}

/// Also true of the interpreter's own library, which is in its memory.
fn leads_to_packages(path: &Path) -> bool {
    is_among_packages(path) || Path::new(BUNDLE).starts_with(path) || path.starts_with("0/library.zip")
}

/// A stand-in for an inode number.
pub fn identity(path: &Path) -> u64 {
    let hash = blake3::hash(path.as_os_str().as_encoded_bytes());
    u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("a hash is longer")) >> 1
}

fn entry_cost(path: &Path) -> u64 {
    ENTRY_BYTES + path.as_os_str().len() as u64
}

impl Tree {
    pub fn new(bundle: Option<&Arc<Manifest>>, mounts: &[Mount], project: &Path) -> Self {
        let sources = bundle.filter(|bundle| bundle.shape("root").is_ok());
        let mut layers = Vec::from_iter(bundle.map(|bundle| Layer::bundled(BUNDLE, bundle, "", false)));
        layers.extend(sources.map(|bundle| Layer::bundled("", bundle, "root", true)));
        // Compiled code knows its package by the absolute path that it was built under.
        let (data, absolute) = (sources.filter(|bundle| !bundle.is_for_interpreter()), project.to_string_lossy());
        layers.extend(data.map(|bundle| Layer::bundled(absolute.trim_start_matches('/'), bundle, "root", false)));
        layers.extend(mounts.iter().map(|mount| Layer::granted(&mount.place, &mount.host, true)));
        for Mount { aliases, host, .. } in mounts {
            layers.extend(aliases.iter().map(|alias| Layer::granted(alias, host, false)));
        }
        layers.sort_by_key(|layer| std::cmp::Reverse(layer.place.iter().count()));
        let (changes, quota, has_looked_around, probes) = Default::default();
        // An interpreter that has sources to search says when it has finished.
        Self {
            layers,
            changes,
            departures: 0,
            quota,
            has_looked_around,
            project: project.to_owned(),
            is_watched: sources.is_none() || data.is_some(),
            probes,
        }
    }

    /// Puts a revision's versions of granted files in the place of today's.
    pub fn depart(&mut self, departures: &Departures) -> wasmtime::Result<()> {
        let archive = departures.archive.as_ref().map(std::fs::File::open).transpose()?.map(Arc::new);
        for (path, range) in &departures.files {
            let path = Path::new(path);
            let Some((range, file)) = range.as_ref().zip(archive.clone()) else {
                self.record(path, Change::Removed)?;
                continue;
            };
            for folder in path.ancestors().skip(1) {
                if !matches!(self.peek(folder, true), Ok(Some(Shape::Folder))) {
                    self.record(folder, Change::Folder)?;
                }
            }
            let (offset, length) = (range.start, Some(range.end - range.start));
            self.record(path, Change::File(Contents::OnHost { file, offset, length }))?;
        }
        self.departures = self.changes.len();
        self.has_looked_around.set(false);
        Ok(())
    }

    fn find(&self, path: &Path, follows_link: bool) -> FsResult<Option<Found<'_>>> {
        self.has_looked_around.update(|has| has || !leads_to_packages(path));
        match self.changes.get(path) {
            Some(Change::File(contents)) => return Ok(Some(Found::Written(contents))),
            Some(Change::Folder) => return Ok(Some(Found::Folder)),
            Some(Change::Removed) => return Ok(None),
            None if path == NULL_DEVICE => return Ok(Some(Found::Written(&Contents::Nothing))),
            None => {}
        }
        for layer in self.layers.iter().filter(|layer| layer.covers(path)) {
            match layer.shape(path, follows_link) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                shape => return Ok(Some(Found::OnHost(layer, shape?))),
            }
        }
        let is_standing = STANDING_FOLDERS.iter().any(|folder| path == *folder);
        Ok((is_standing || self.layers.iter().any(|layer| layer.place.starts_with(path))).then_some(Found::Folder))
    }

    /// `None` where nothing is, which is no probe.
    pub fn peek(&self, path: &Path, follows_link: bool) -> FsResult<Option<Shape>> {
        Ok(match self.find(path, follows_link)? {
            Some(Found::Written(contents)) => Some(Shape::File { length: contents.length()? }),
            Some(Found::OnHost(_, shape)) => Some(shape),
            Some(Found::Folder) => Some(Shape::Folder),
            None => None,
        })
    }

    pub fn shape(&mut self, path: &Path, follows_link: bool) -> FsResult<Shape> {
        match self.peek(path, follows_link)? {
            Some(shape) => Ok(shape),
            None => self.probe(path, None).and(Err(ErrorCode::NoEntry.into())),
        }
    }

    /// Ends a guest that would go on without something that the project has.
    pub fn probe(&mut self, path: &Path, listed: Option<Vec<String>>) -> FsResult<()> {
        let is_granted = self.layers.iter().any(|layer| layer.is_granted() && layer.covers(path));
        let is_removed = matches!(self.changes.get(path), Some(Change::Removed));
        if !self.is_watched || is_granted || is_removed || path.starts_with(BUNDLE) || path.starts_with("..") {
            return Ok(());
        }
        let absolute = Path::new("/").join(path);
        let path = absolute.strip_prefix(&self.project).unwrap_or(path).display().to_string();
        let probe = Probe { path, listed };
        if !self.probes.contains(&probe) {
            if let Some(cause) = probe.complaint(&self.project) {
                return Err(FsError::trap(Refusal(Fault::NotGranted, cause)));
            }
            self.probes.insert(probe);
        }
        Ok(())
    }

    pub fn has_read_granted(&self) -> bool {
        self.layers.iter().any(Layer::has_been_read)
    }

    /// Whether the guest has written anything, or looked at more than the installed packages.
    pub fn has_left_packages(&self) -> bool {
        self.has_looked_around.get() || self.changes.len() != self.departures
    }

    pub fn read_link(&mut self, path: &Path) -> FsResult<PathBuf> {
        self.shape(path, false)?;
        match self.find(path, false)? {
            Some(Found::OnHost(layer, Shape::Link)) => Ok(layer.read_link(path)?),
            _ => Err(ErrorCode::Invalid.into()),
        }
    }

    pub fn contents(&self, path: &Path) -> FsResult<Contents> {
        match self.find(path, true)? {
            Some(Found::Written(contents)) => Ok(contents.clone()),
            Some(Found::OnHost(layer, Shape::File { .. })) => layer.open(path),
            Some(_) => Err(ErrorCode::IsDirectory.into()),
            None => Err(ErrorCode::NoEntry.into()),
        }
    }

    pub fn list(&self, folder: &Path) -> FsResult<BTreeMap<String, Shape>> {
        self.has_looked_around.update(|has| has || !is_among_packages(folder));
        let mut listing = BTreeMap::new();
        for layer in self.layers.iter().rev() {
            if layer.covers(folder) && layer.shape(folder, true).is_ok_and(|shape| shape == Shape::Folder) {
                listing.extend(layer.list(folder)?);
            } else if let Some(name) = layer.place.strip_prefix(folder).ok().and_then(|below| below.iter().next())
                && layer.is_listed
                && name != ".."
            {
                listing.extend(self.peek(&folder.join(name), true)?.map(|shape| (name.display().to_string(), shape)));
            }
        }
        let below = self.changes.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
        for (path, change) in below.filter(|(path, _)| path.parent() == Some(folder)) {
            let name = path.file_name().unwrap_or_default().display().to_string();
            match change {
                Change::File(_) => listing.insert(name, Shape::File { length: 0 }),
                Change::Folder => listing.insert(name, Shape::Folder),
                Change::Removed => listing.remove(&name),
            };
        }
        Ok(listing)
    }

    fn record(&mut self, path: &Path, change: Change) -> FsResult<()> {
        if self.changes.insert(path.to_owned(), change).is_none() {
            self.quota.take(entry_cost(path))?;
        }
        Ok(())
    }

    /// Only a folder takes a new name.
    fn add(&mut self, path: &Path, change: Change) -> FsResult<()> {
        match self.shape(path.parent().ok_or(ErrorCode::Exist)?, true)? {
            Shape::Folder => self.record(path, change),
            _ => Err(ErrorCode::NotDirectory.into()),
        }
    }

    /// Makes the file if need be. One of the host's is copied first, unless it is to be emptied.
    pub fn open_to_write(&mut self, path: &Path, empties: bool) -> FsResult<Contents> {
        let contents = match self.find(path, true)? {
            Some(Found::Written(Contents::OnHost { .. }) | Found::OnHost(_, Shape::File { .. })) if empties => {
                Contents::empty(&self.quota)
            }
            Some(_) => self.contents(path)?.writable(&self.quota)?,
            None => Contents::empty(&self.quota),
        };
        if empties {
            contents.resize(0)?;
        }
        self.add(path, Change::File(contents.clone())).map(|()| contents)
    }

    pub fn make_folder(&mut self, path: &Path) -> FsResult<()> {
        match self.peek(path, false)? {
            Some(_) => Err(ErrorCode::Exist.into()),
            None => self.add(path, Change::Folder),
        }
    }

    pub fn remove(&mut self, path: &Path, is_folder: bool) -> FsResult<()> {
        match (self.peek(path, false)?.ok_or(ErrorCode::NoEntry)? == Shape::Folder, is_folder) {
            (true, false) => Err(ErrorCode::IsDirectory.into()),
            (false, true) => Err(ErrorCode::NotDirectory.into()),
            (true, true) if !self.list(path)?.is_empty() => Err(ErrorCode::NotEmpty.into()),
            _ => self.forget(path),
        }
    }

    fn forget(&mut self, path: &Path) -> FsResult<()> {
        if self.changes.remove(path).is_some() {
            self.quota.give_back(entry_cost(path));
        }
        let is_still_there = self.peek(path, false)?.is_some() || self.project.join(path).exists();
        if is_still_there { self.record(path, Change::Removed) } else { Ok(()) }
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> FsResult<()> {
        let is_folder = self.shape(from, true)? == Shape::Folder;
        if to.starts_with(from) {
            return if to == from { Ok(()) } else { Err(ErrorCode::Invalid.into()) };
        }
        if self.peek(to, false)?.is_some() {
            self.remove(to, is_folder)?;
        }
        if is_folder {
            self.add(to, Change::Folder)?;
            self.list(from)?.keys().try_for_each(|name| self.rename(&from.join(name), &to.join(name)))?;
        } else {
            self.add(to, Change::File(self.contents(from)?))?;
        }
        self.forget(from)
    }
}

/// The tidy form of a path that a guest gives from one of its folders.
pub fn joined(folder: &Path, path: &str) -> FsResult<PathBuf> {
    /// Linux's limit.
    const LONGEST_PATH: usize = 4096;
    match path {
        "" => Err(ErrorCode::NoEntry.into()),
        _ if path.starts_with('/') => Err(ErrorCode::NotPermitted.into()),
        _ if folder.as_os_str().len() + path.len() > LONGEST_PATH => Err(ErrorCode::NameTooLong.into()),
        _ => Ok(files::tidied(&folder.join(path))),
    }
}
