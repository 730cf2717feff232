//! The contents of the `--dir` folders, as part of a cache key.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use crate::platform::Stamp;
use pybench_core::model::fingerprint;

/// The resolution of change times on file systems that keep whole seconds, and a little over the kernel's tick.
const COARSE_TICK: Duration = Duration::from_secs(2);
const FINE_TICK: Duration = Duration::from_millis(20);

/// A file, folder or link under one of the folders.
#[derive(PartialEq)]
struct Item {
    folder: usize,
    path: PathBuf,
    kind: std::fs::FileType,
    stamp: Stamp,
}

pub struct Inputs {
    folders: Vec<PathBuf>,
    items: Vec<Item>,
    pub hash: blake3::Hash,
}

impl Inputs {
    pub fn read(folders: Vec<PathBuf>) -> Result<Self> {
        let items = items(&folders)?;
        // A later write within the same tick of the file system's clock would go unseen.
        if let Some(newest) = items.iter().map(|item| item.stamp.changed).max() {
            let is_coarse = newest.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
            let tick = if is_coarse { COARSE_TICK } else { FINE_TICK };
            std::thread::sleep(tick.saturating_sub(newest.elapsed().unwrap_or_default()));
        }
        let entry = |item: &Item| {
            let name = item.path.strip_prefix(&folders[item.folder])?.as_os_str().as_encoded_bytes().to_vec();
            let contents = contents(item).with_context(|| format!("cannot read {}", item.path.display()))?;
            Ok((item.folder, name, item.kind.is_symlink(), contents))
        };
        let hash = fingerprint(&items.par_iter().map(entry).collect::<Result<Vec<_>>>()?);
        Ok(Self { folders, items, hash })
    }

    pub fn are_unchanged(&self) -> bool {
        items(&self.folders).is_ok_and(|now| now == self.items)
    }
}

fn items(folders: &[PathBuf]) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for (folder, root) in folders.iter().enumerate() {
        for entry in ignore::WalkBuilder::new(root).standard_filters(false).sort_by_file_name(Ord::cmp).build() {
            let path = entry?.into_path();
            let metadata = path.symlink_metadata()?;
            items.push(Item { folder, path, kind: metadata.file_type(), stamp: Stamp::of(&metadata) });
        }
    }
    Ok(items)
}

fn contents(item: &Item) -> Result<Option<blake3::Hash>> {
    Ok(match item.kind {
        kind if kind.is_dir() => None,
        kind if kind.is_symlink() => Some(blake3::hash(item.path.read_link()?.as_os_str().as_encoded_bytes())),
        kind if kind.is_file() => Some(blake3::Hasher::new().update_reader(File::open(&item.path)?)?.finalize()),
        _ => bail!("it is neither a file nor a folder"),
    })
}
