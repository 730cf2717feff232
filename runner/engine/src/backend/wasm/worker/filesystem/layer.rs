//! A folder or file of the host or of the bundle, as a part of the tree. No path or link leads out of it.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_primitives::fs::{self as confined, FileType, FollowSymlinks, OpenOptions};
use wasmtime_wasi::p2::FsResult;

use super::contents::Contents;
use crate::backend::wasm::protocol::Manifest;
use crate::files;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    File { length: u64 },
    Folder,
    Link,
}

pub struct Layer {
    pub place: PathBuf,
    /// It shows in the listing of the folder above it.
    pub is_listed: bool,
    source: Source,
}

enum Source {
    Granted(Granted),
    /// A folder of the bundle.
    Bundled(Arc<Manifest>, &'static str),
}

struct Granted {
    host: PathBuf,
    /// Opened on first use: the folder, or for a file its folder and its name.
    opened: OnceCell<(File, PathBuf)>,
    has_been_read: Cell<bool>,
}

fn shape(kind: FileType, length: u64) -> Shape {
    match (kind.is_dir(), kind.is_symlink()) {
        (true, _) => Shape::Folder,
        (_, true) => Shape::Link,
        _ => Shape::File { length },
    }
}

impl Granted {
    /// Calls `work` with the folder and the way from there to a path inside.
    fn at<T>(&self, inside: &Path, work: impl FnOnce(&File, &Path) -> io::Result<T>) -> io::Result<T> {
        if self.opened.get().is_none() {
            let (folder, name) = match self.host.file_name().filter(|_| self.host.is_file()) {
                Some(name) => (files::folder_of(&self.host), name),
                None => (&*self.host, ".".as_ref()),
            };
            _ = self.opened.set((File::open(folder)?, name.into()));
        }
        let (folder, name) = self.opened.get().expect("it was just opened");
        work(folder, &name.components().chain(inside.components()).collect::<PathBuf>())
    }
}

fn in_bundle(folder: &str, inside: &Path) -> String {
    format!("{folder}/{}", inside.display()).trim_matches('/').to_owned()
}

impl Layer {
    pub fn granted(place: &str, host: &Path, is_listed: bool) -> Self {
        let granted = Granted { host: host.to_owned(), opened: OnceCell::new(), has_been_read: Cell::new(false) };
        Self { place: place.into(), is_listed, source: Source::Granted(granted) }
    }

    pub fn bundled(place: &str, bundle: &Arc<Manifest>, folder: &'static str, is_listed: bool) -> Self {
        Self { place: place.into(), is_listed, source: Source::Bundled(bundle.clone(), folder) }
    }

    pub fn is_granted(&self) -> bool {
        matches!(self.source, Source::Granted(_))
    }

    pub fn has_been_read(&self) -> bool {
        matches!(&self.source, Source::Granted(granted) if granted.has_been_read.get())
    }

    pub fn covers(&self, path: &Path) -> bool {
        self.inside(path).is_ok_and(|inside| !inside.starts_with(".."))
    }

    fn inside<'a>(&self, path: &'a Path) -> io::Result<&'a Path> {
        path.strip_prefix(&self.place).map_err(|_| io::ErrorKind::NotFound.into())
    }

    pub fn shape(&self, path: &Path, follows_link: bool) -> io::Result<Shape> {
        let (inside, follow) =
            (self.inside(path)?, if follows_link { FollowSymlinks::Yes } else { FollowSymlinks::No });
        match &self.source {
            Source::Bundled(bundle, folder) => bundle.shape(&in_bundle(folder, inside)),
            Source::Granted(granted) => {
                let metadata = granted.at(inside, |folder, way| confined::stat(folder, way, follow))?;
                Ok(shape(metadata.file_type(), metadata.len()))
            }
        }
    }

    pub fn open(&self, path: &Path) -> FsResult<Contents> {
        let inside = self.inside(path)?;
        match &self.source {
            Source::Bundled(bundle, folder) => bundle.open(&in_bundle(folder, inside)),
            Source::Granted(granted) => {
                let file =
                    granted.at(inside, |folder, way| confined::open(folder, way, OpenOptions::new().read(true)))?;
                granted.has_been_read.set(true);
                Ok(Contents::OnHost { file: Arc::new(file), offset: 0, length: None })
            }
        }
    }

    pub fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        match &self.source {
            Source::Bundled(..) => Err(io::ErrorKind::InvalidInput.into()),
            Source::Granted(granted) => granted.at(self.inside(path)?, confined::read_link),
        }
    }

    /// Files have no length here. A name that is not UTF-8 cannot pass through WASI.
    pub fn list(&self, path: &Path) -> io::Result<Vec<(String, Shape)>> {
        let (inside, mut listing) = (self.inside(path)?, Vec::new());
        let granted = match &self.source {
            Source::Bundled(bundle, folder) => return Ok(bundle.list(&in_bundle(folder, inside))),
            Source::Granted(granted) => granted,
        };
        for entry in granted.at(inside, confined::read_dir)? {
            let entry = entry?;
            let name = entry.file_name().into_string().map_err(|_| io::ErrorKind::InvalidData)?;
            listing.push((name, shape(entry.file_type()?, 0)));
        }
        Ok(listing)
    }
}
