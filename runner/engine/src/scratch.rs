//! A private folder that lasts as long as one runner.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::platform;
use crate::stop::{Duty, Stop};

pub struct Scratch {
    stop: Arc<Stop>,
    /// Made on first use, which most runs never come to.
    root: Mutex<Option<(TempDir, Duty)>>,
}

impl Scratch {
    pub fn new(stop: Arc<Stop>) -> Self {
        Self { stop, root: Mutex::default() }
    }

    /// Makes a new folder and has `fill` write to it. A stop waits for that, and so leaves nothing behind.
    pub fn fill_folder(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.stop.unless_stopped(|| {
            let folder = self.new_folder().context("cannot make a temporary folder")?;
            fill(&folder).map(|()| folder)
        })
    }

    fn new_folder(&self) -> std::io::Result<PathBuf> {
        let mut root = self.root.lock().unwrap();
        if root.is_none() {
            let made =
                tempfile::Builder::new().prefix("pybench-").permissions(platform::private_permissions()).tempdir()?;
            let path = made.path().to_owned();
            *root = Some((made, self.stop.on_stop(move || _ = std::fs::remove_dir_all(path))));
        }
        let (root, _) = root.as_ref().expect("it was just made");
        tempfile::tempdir_in(root)?.keep().canonicalize()
    }
}
