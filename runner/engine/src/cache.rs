//! The user's cache folder. Anything in it may be missing, damaged or in use by another process.

use std::fs::{self, File, FileTimes};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result};
use blake3::{Hash, OUT_LEN};
use bytesize::ByteSize;
use pybench_core::model::fingerprint;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Stop;
use crate::config::CacheConfig;
use crate::files::{self, Durability};
use crate::platform::{self, Stamp};
use crate::scratch::Scratch;

/// The version of the layout, which also keeps clearing away from whatever else the folder holds.
const LAYOUT: &str = "pybench-1";
/// The cache may outgrow its last trim by this share of its bound before it is scanned again.
const SLACK_SHARE: u64 = 16;
/// Keeps the tally itself small, where commands write little.
const MOST_TALLY_LINES: usize = 4096;
/// From this size on, looking up a file's hash is quicker than hashing it.
pub(crate) const LARGE_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Compiled,
    Built,
    Results,
    /// A build folder for each repository whose commits have been built.
    Revisions,
    /// Outside the size bound: a few pinned toolchains, slow to fetch again.
    Toolchains,
}

impl Shelf {
    pub const ALL: [Self; 5] = [Self::Compiled, Self::Built, Self::Results, Self::Revisions, Self::Toolchains];

    pub fn name(self) -> &'static str {
        match self {
            Self::Compiled => "compiled",
            Self::Built => "built",
            Self::Results => "results",
            Self::Revisions => "revisions",
            Self::Toolchains => "toolchains",
        }
    }
}

/// One file of a shelf, or a folder that is kept or dropped whole.
pub struct Entry {
    path: PathBuf,
    pub size: u64,
    last_used: SystemTime,
}

pub struct Cache {
    pub root: PathBuf,
    pub bound: ByteSize,
    /// Takes what the cache cannot.
    pub(crate) scratch: Scratch,
    pub(crate) stop: Arc<Stop>,
    written: AtomicU64,
}

impl Cache {
    pub fn new(config: &CacheConfig, stop: Arc<Stop>) -> Self {
        let CacheConfig { root, bound } = config.clone();
        Self { root, bound, scratch: Scratch::new(stop.clone()), stop, written: AtomicU64::new(0) }
    }

    pub fn clear(&self, shelf: Shelf) -> Result<()> {
        let folder = self.shelf(shelf);
        if folder.exists() {
            fs::remove_dir_all(&folder).with_context(|| format!("cannot clear {}", folder.display()))?;
        }
        Ok(())
    }

    pub(crate) fn shelf(&self, shelf: Shelf) -> PathBuf {
        self.root.join(LAYOUT).join(shelf.name())
    }

    pub(crate) fn path(&self, shelf: Shelf, key: Hash) -> PathBuf {
        self.shelf(shelf).join(key.to_hex().as_str())
    }

    /// Opens an entry and marks it as recently used.
    pub(crate) fn open_entry(&self, shelf: Shelf, key: Hash) -> Option<File> {
        let file = File::open(self.path(shelf, key)).ok()?;
        _ = file.set_times(FileTimes::new().set_accessed(SystemTime::now()));
        Some(file)
    }

    pub(crate) fn get(&self, shelf: Shelf, key: Hash) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_entry(shelf, key)?.read_to_end(&mut bytes).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(OUT_LEN)?);
        (blake3::keyed_hash(key.as_bytes(), &bytes) == checksum[..]).then_some(bytes)
    }

    pub(crate) fn get_value<T: DeserializeOwned>(&self, key: Hash) -> Option<T> {
        postcard::from_bytes(&self.get(Shelf::Built, key)?).ok()
    }

    /// For what only saves time in a later run.
    pub(crate) fn put_value(&self, key: Hash, value: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(value) {
            _ = self.put(Shelf::Built, key, &bytes);
        }
    }

    /// The path of an entry that is whole. Its checksum follows the contents.
    pub(crate) fn verified_path(&self, shelf: Shelf, key: Hash) -> Option<PathBuf> {
        let mut file = self.open_entry(shelf, key)?;
        let metadata = file.metadata().ok()?;
        let (length, modified) = (metadata.len().checked_sub(OUT_LEN as u64)?, metadata.modified().ok()?);
        // A large entry is checked once, until it is written to or the machine, which may have crashed, starts again.
        let seal = (length >= LARGE_FILE_BYTES && platform::unsettled_for(modified).is_zero())
            .then(|| fingerprint(&(key, platform::file_id(&metadata), length, modified, platform::boot_time())));
        if seal.is_none_or(|seal| self.get_value::<()>(seal).is_none()) {
            let (mut hasher, mut checksum) = (blake3::Hasher::new_keyed(key.as_bytes()), [0; OUT_LEN]);
            hasher.update_reader((&mut file).take(length)).ok()?;
            file.read_exact(&mut checksum).ok()?;
            (hasher.finalize() == checksum).then_some(())?;
            seal.inspect(|&seal| self.put_value(seal, &()));
        }
        Some(self.path(shelf, key))
    }

    /// A large file is hashed once for as long as it stays the same.
    pub(crate) fn hash_of_file(&self, path: &Path) -> std::io::Result<Hash> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let hash_it = || Ok(blake3::Hasher::new().update_reader(&file)?.finalize());
        if metadata.len() < LARGE_FILE_BYTES {
            return hash_it();
        }
        let key = fingerprint(&("hash", platform::file_id(&metadata), Stamp::of(&metadata)));
        self.get_value(key).map(Ok).unwrap_or_else(|| {
            Stamp::settle([Stamp::of(&metadata)].into_iter());
            hash_it().inspect(|hash| self.put_value(key, hash))
        })
    }

    /// Stores an entry, for this command alone if the cache is read-only or full.
    pub(crate) fn put(&self, shelf: Shelf, key: Hash, contents: &[u8]) -> Result<PathBuf> {
        self.stop.check()?;
        let bytes = [contents, blake3::keyed_hash(key.as_bytes(), contents).as_bytes()].concat();
        self.note_written(bytes.len());
        let (path, name) = (self.path(shelf, key), key.to_hex());
        if files::replace(&path, &bytes, Durability::Disposable).is_ok() {
            return Ok(path);
        }
        let folder = self.scratch.fill_folder(|folder| files::write_tree(folder, [(name.as_str(), &bytes[..])]))?;
        Ok(folder.join(name.as_str()))
    }

    pub(crate) fn get_or_make(
        &self,
        shelf: Shelf,
        key: Hash,
        make: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        if let Some(bytes) = self.get(shelf, key) {
            return Ok(bytes);
        }
        let bytes = make()?;
        self.put(shelf, key, &bytes)?;
        Ok(bytes)
    }

    pub(crate) fn note_written(&self, bytes: usize) {
        self.written.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    /// For a folder that other programs have written to.
    pub(crate) fn note_folder_used(&self, folder: &Path) {
        self.written.fetch_add(files_in(folder).map(|file| file.size).sum(), Ordering::Relaxed);
    }

    pub fn entries(&self, shelf: Shelf) -> impl Iterator<Item = Entry> + use<> {
        files_in(&self.shelf(shelf))
    }

    fn build_folders(&self) -> impl Iterator<Item = Entry> + use<> {
        self.shelf(Shelf::Revisions).read_dir().into_iter().flatten().flatten().filter_map(|folder| {
            let (path, last_used) = (folder.path(), folder.metadata().ok()?.modified().ok()?);
            Some(Entry { size: files_in(&path).map(|file| file.size).sum(), path, last_used })
        })
    }

    fn slack(&self) -> u64 {
        self.bound.as_u64() / SLACK_SHARE
    }

    /// Adds what this command wrote to a tally, which spares most commands the scan, and says if one is due.
    fn is_due_for_trimming(&self) -> std::io::Result<bool> {
        let path = self.root.join(LAYOUT).join("written");
        let mut tally = File::options().append(true).create(true).open(&path)?;
        writeln!(tally, "{}", self.written.load(Ordering::Relaxed))?;
        // A damaged tally asks for a scan.
        let amounts: Option<Vec<u64>> =
            fs::read_to_string(&path).ok().and_then(|text| text.lines().map(|line| line.parse().ok()).collect());
        let is_due = amounts.is_none_or(|amounts| {
            amounts.len() >= MOST_TALLY_LINES || amounts.into_iter().fold(0, u64::saturating_add) >= self.slack()
        });
        if is_due {
            tally.set_len(0)?;
        }
        Ok(is_due)
    }

    /// Drops the least recently used entries, leaving room for the slack.
    fn trim(&self) {
        let files = [Shelf::Compiled, Shelf::Built, Shelf::Results].into_iter().flat_map(|shelf| self.entries(shelf));
        let mut entries: Vec<Entry> = files.chain(self.build_folders()).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        let mut size = self.slack();
        for entry in entries {
            size += entry.size;
            if size > self.bound.as_u64() && fs::remove_file(&entry.path).is_err() {
                // A folder is locked while it is in use. One too large to keep must not push out all that is older.
                let lock = File::open(&entry.path).ok().filter(|folder| folder.try_lock().is_ok());
                lock.inspect(|_| _ = fs::remove_dir_all(&entry.path));
                size -= entry.size;
            }
        }
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = Entry> + use<> {
    ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let last_used = metadata.accessed().ok()?.max(metadata.modified().ok()?);
        Some(Entry { path: entry.into_path(), size: metadata.len(), last_used })
    })
}

impl Drop for Cache {
    fn drop(&mut self) {
        if *self.written.get_mut() > 0 && self.is_due_for_trimming().unwrap_or(false) {
            self.trim();
        }
    }
}
