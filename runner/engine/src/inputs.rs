//! The contents of the `--dir` folders, as part of a cache key, and whether they change during a run.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use crate::cache::Cache;
use crate::config::Mount;
use crate::execute::slurm::WORK_FOLDER_PREFIX;
use crate::files;
use crate::platform::{self, Stamp};
use pybench_core::model::fingerprint;

/// A file, folder or link under one of the folders.
#[derive(PartialEq)]
struct Item {
    folder: usize,
    path: PathBuf,
    kind: std::fs::FileType,
    /// `None` for a folder, whose own stamp also moves when pybench writes into it.
    stamp: Option<Stamp>,
    is_own_stream: bool,
}

pub struct Inputs {
    folders: Vec<PathBuf>,
    /// What pybench itself writes.
    own: Vec<PathBuf>,
    items: Vec<Item>,
    /// The first path that was seen to have changed.
    changed: OnceLock<PathBuf>,
}

impl Inputs {
    /// Notes how the folders stand now.
    pub fn watch(mounts: &[Mount], own: Vec<PathBuf>) -> Self {
        let folders = mounts.iter().map(|mount| mount.host.clone()).collect_vec();
        let items = items(&folders);
        Stamp::settle(items.iter().filter_map(|item| item.stamp));
        Self { folders, own, items, changed: OnceLock::new() }
    }

    pub fn hash(&self, cache: &Cache) -> Result<blake3::Hash> {
        let entry = |item: &&Item| {
            let name = item.path.strip_prefix(&self.folders[item.folder])?.as_os_str().as_encoded_bytes().to_vec();
            let contents = contents(item, cache).with_context(|| format!("cannot read {}", item.path.display()))?;
            Ok((item.folder, name, item.kind.is_symlink(), contents))
        };
        let items: Vec<&Item> = self.items.iter().filter(|item| !item.is_own_stream).collect();
        Ok(fingerprint(&items.par_iter().map(entry).collect::<Result<Vec<_>>>()?))
    }

    /// Stands for the contents on this machine alone, and takes no reading.
    pub fn stamp(&self) -> blake3::Hash {
        let items = self.items.iter().filter(|item| !self.is_own(item));
        fingerprint(&items.map(|item| (item.path.as_os_str(), item.stamp)).collect_vec())
    }

    /// A path that has changed since the watch began.
    pub fn change(&self) -> Option<&Path> {
        if self.changed.get().is_none() {
            let now = items(&self.folders);
            let [before, now] = [&self.items, &now].map(|items| items.iter().filter(|item| !self.is_own(item)));
            let differing =
                before.zip_longest(now).find(|pair| pair.as_ref().both().is_none_or(|(before, now)| before != now))?;
            _ = self
                .changed
                .set(differing.reduce(|before, now| std::cmp::min_by_key(before, now, |item| &item.path)).path.clone());
        }
        self.changed.get().map(PathBuf::as_path)
    }

    fn is_own(&self, item: &Item) -> bool {
        let is_within = |own: &PathBuf| item.path.starts_with(own) && !self.folders[item.folder].starts_with(own);
        // An editor has git refresh its index at any time.
        item.path.iter().any(|part| part == ".git")
            || item.is_own_stream
            || self.own.iter().any(|own| is_within(own) || (item.kind.is_dir() && own.starts_with(&item.path)))
    }
}

/// pybench's own work folders come and go. What cannot be listed here, no guest can list.
fn items(folders: &[PathBuf]) -> Vec<Item> {
    let is_data = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with(WORK_FOLDER_PREFIX) && !name.starts_with(files::TEMPORARY_PREFIX)
    };
    let (mut items, streams) = (Vec::new(), platform::own_streams());
    for (folder, root) in folders.iter().enumerate() {
        let mut walk = ignore::WalkBuilder::new(root);
        for entry in walk.standard_filters(false).filter_entry(is_data).sort_by_file_name(Ord::cmp).build().flatten() {
            let Ok(metadata) = entry.path().symlink_metadata() else { continue };
            let (kind, is_own_stream) = (metadata.file_type(), streams.contains(&platform::file_id(&metadata)));
            let stamp = (!kind.is_dir()).then(|| Stamp::of(&metadata));
            items.push(Item { folder, path: entry.into_path(), kind, stamp, is_own_stream });
        }
    }
    items
}

fn contents(item: &Item, cache: &Cache) -> Result<Option<blake3::Hash>> {
    Ok(match item.kind {
        kind if kind.is_dir() => None,
        kind if kind.is_symlink() => Some(blake3::hash(item.path.read_link()?.as_os_str().as_encoded_bytes())),
        kind if kind.is_file() => Some(cache.hash_of_file(&item.path)?),
        _ => bail!("it is neither a file nor a folder"),
    })
}
