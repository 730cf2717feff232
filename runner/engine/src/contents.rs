//! The bytes of a file, hashed once. Large sets of them stay in the cache, and no run reads them unasked.

use std::borrow::Cow;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use blake3::Hash;
use itertools::Itertools;
use pybench_core::model::fingerprint;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Shelf};
use crate::files;
use crate::platform::{FileExt, Stamp};

#[derive(Clone)]
pub struct Contents {
    pub hash: Hash,
    pub length: u64,
    pub place: Place,
}

#[derive(Clone)]
pub enum Place {
    InMemory(Arc<[u8]>),
    InFile { file: Arc<Path>, offset: u64 },
}

/// Some contents, which lie one after the other in an entry of the cache.
#[derive(Clone, Serialize, Deserialize)]
pub struct Archive {
    hashes: Vec<Hash>,
    lengths: Vec<u64>,
}

impl<T: AsRef<[u8]>> From<T> for Contents {
    fn from(bytes: T) -> Self {
        let bytes = bytes.as_ref();
        Self { hash: blake3::hash(bytes), length: bytes.len() as u64, place: Place::InMemory(bytes.into()) }
    }
}

impl Contents {
    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        match &self.place {
            Place::InMemory(bytes) => Ok(Cow::Borrowed(bytes)),
            Place::InFile { file, offset } => {
                let mut bytes = vec![0; self.length as usize];
                let read = File::open(file).and_then(|file| file.read_exact_at(&mut bytes, *offset));
                read.with_context(|| format!("cannot read {}", file.display())).map(|()| bytes.into())
            }
        }
    }
}

impl Archive {
    /// Follows from the contents, so that equal ones are stored once.
    fn key(&self) -> Hash {
        fingerprint(&self.hashes)
    }

    fn contents(&self, file: &Path) -> Vec<Contents> {
        let (file, mut end) = (Arc::<Path>::from(file), 0);
        let next = |(&hash, &length)| {
            end += length;
            Contents { hash, length, place: Place::InFile { file: file.clone(), offset: end - length } }
        };
        self.hashes.iter().zip(&self.lengths).map(next).collect()
    }

    /// `None` if the cache has lost it.
    pub fn open(&self, cache: &Cache) -> Option<Vec<Contents>> {
        cache.verified_path(Shelf::Built, self.key()).map(|file| self.contents(&file))
    }

    pub fn of(contents: &[Contents]) -> Self {
        let (hashes, lengths) = contents.iter().map(|contents| (contents.hash, contents.length)).unzip();
        Self { hashes, lengths }
    }
}

impl Cache {
    pub(crate) fn archive(&self, items: &[impl AsRef<[u8]> + Sync]) -> Result<Vec<Contents>> {
        let (hashes, lengths) =
            items.par_iter().map(|item| (blake3::hash(item.as_ref()), item.as_ref().len() as u64)).unzip();
        let archive = Archive { hashes, lengths };
        let store = || self.put(Shelf::Built, archive.key(), &items.iter().map(AsRef::as_ref).collect_vec().concat());
        archive.open(self).map_or_else(|| Ok(archive.contents(&store()?)), Ok)
    }

    /// What `make` gives, now or in an earlier run.
    fn archive_once(&self, key: Hash, make: impl FnOnce() -> Result<Vec<Vec<u8>>>) -> Result<Vec<Contents>> {
        if let Some(contents) = self.get_value::<Archive>(key).and_then(|archive| archive.open(self)) {
            return Ok(contents);
        }
        let contents = self.archive(&make()?)?;
        self.put_value(key, &Archive::of(&contents));
        Ok(contents)
    }

    pub(crate) fn archive_one(&self, key: Hash, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Contents> {
        Ok(self.archive_once(key, || Ok(vec![make()?]))?.remove(0))
    }

    /// Reads the files only if one of them has changed.
    pub(crate) fn archive_files(&self, paths: &[PathBuf]) -> Result<Vec<Contents>> {
        let stamps = paths.iter().map(|path| Stamp::at(path)).collect_vec();
        let names = paths.iter().map(|path| path.as_os_str()).collect_vec();
        self.archive_once(fingerprint(&("files", names, &stamps)), || {
            Stamp::settle(stamps.iter().flatten().copied());
            paths.iter().map(|path| files::read(path)).collect()
        })
    }
}
