//! A folder or file of the host, as a part of the tree. No path or link leads out of it.

use std::cell::OnceCell;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cap_primitives::fs::{self as confined, FileType, FollowSymlinks, OpenOptions};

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
    /// As opposed to a part of the bundle.
    pub is_granted: bool,
    host: PathBuf,
    /// Opened on first use: the folder, or for a file its folder and its name.
    opened: OnceCell<(File, PathBuf)>,
}

fn shape(kind: FileType, length: u64) -> Shape {
    match (kind.is_dir(), kind.is_symlink()) {
        (true, _) => Shape::Folder,
        (_, true) => Shape::Link,
        _ => Shape::File { length },
    }
}

impl Layer {
    pub fn new(place: &str, host: &Path, is_listed: bool, is_granted: bool) -> Self {
        Self { place: place.into(), host: host.to_owned(), is_listed, is_granted, opened: OnceCell::new() }
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.strip_prefix(&self.place).is_ok_and(|inside| !inside.starts_with(".."))
    }

    /// Calls `work` with the folder and the way from there to a path that this layer covers.
    fn at<T>(&self, path: &Path, work: impl FnOnce(&File, &Path) -> io::Result<T>) -> io::Result<T> {
        if self.opened.get().is_none() {
            let (folder, name) = match self.host.file_name().filter(|_| self.host.is_file()) {
                Some(name) => (files::folder_of(&self.host), name),
                None => (&*self.host, ".".as_ref()),
            };
            _ = self.opened.set((File::open(folder)?, name.into()));
        }
        let (folder, name) = self.opened.get().expect("it was just opened");
        let inside = path.strip_prefix(&self.place).map_err(io::Error::other)?;
        work(folder, &name.components().chain(inside.components()).collect::<PathBuf>())
    }

    pub fn shape(&self, path: &Path, follows_link: bool) -> io::Result<Shape> {
        let follow = if follows_link { FollowSymlinks::Yes } else { FollowSymlinks::No };
        let metadata = self.at(path, |folder, way| confined::stat(folder, way, follow))?;
        Ok(shape(metadata.file_type(), metadata.len()))
    }

    pub fn open(&self, path: &Path) -> io::Result<File> {
        self.at(path, |folder, way| confined::open(folder, way, OpenOptions::new().read(true)))
    }

    pub fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.at(path, confined::read_link)
    }

    /// Files have no length here. A name that is not UTF-8 cannot pass through WASI.
    pub fn list(&self, path: &Path) -> io::Result<Vec<(String, Shape)>> {
        let mut listing = Vec::new();
        for entry in self.at(path, confined::read_dir)? {
            let entry = entry?;
            let name = entry.file_name().into_string().map_err(|_| io::ErrorKind::InvalidData)?;
            listing.push((name, shape(entry.file_type()?, 0)));
        }
        Ok(listing)
    }
}
