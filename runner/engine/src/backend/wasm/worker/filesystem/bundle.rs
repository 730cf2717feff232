//! A guest's bundle: files that lie, many together, in the cache and the scratch folder.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use itertools::Itertools;
use pybench_core::model::Fault;
use wasmtime_wasi::p2::{FsError, FsResult};

use super::super::failure::Refusal;
use super::contents::Contents;
use super::layer::Shape;
use crate::backend::wasm::guest::MAIN;
use crate::backend::wasm::protocol::{Extent, Manifest};

impl Manifest {
    pub fn is_for_interpreter(&self) -> bool {
        self.extents.contains_key(MAIN)
    }

    /// The files below a folder, by their paths from there.
    fn below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.extents.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&prefix))
    }

    pub(super) fn shape(&self, path: &str) -> io::Result<Shape> {
        match self.extents.get(path) {
            Some(extent) => Ok(Shape::File { length: extent.length }),
            None => self.below(path).next().map(|_| Shape::Folder).ok_or(ErrorKind::NotFound.into()),
        }
    }

    pub(super) fn list(&self, folder: &str) -> Vec<(String, Shape)> {
        let entries = self.below(folder).map(|path| match path.split_once('/') {
            Some((name, _)) => (name, Shape::Folder),
            None => (path, Shape::File { length: 0 }),
        });
        entries.dedup().map(|(name, shape)| (name.to_owned(), shape)).collect()
    }

    /// A guest must not take a file that the cache has lost for one that never was.
    pub(super) fn open(&self, path: &str) -> FsResult<Contents> {
        let &Extent { file, offset, length } = self.extents.get(path).ok_or(io::Error::from(ErrorKind::NotFound))?;
        let lost = |error| FsError::trap(Refusal(Fault::System, format!("cannot read the copy of {path}: {error}")));
        Ok(Contents::OnHost {
            file: Arc::new(File::open(&self.files[file]).map_err(lost)?),
            offset,
            length: Some(length),
        })
    }
}
