//! A package with a manifest and a lock file of its own, so that the user's are left as they are.
//!
//! It lies in the build folder. All else in it and around it is a link, for as long as a build takes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use cargo_metadata::{Dependency, Metadata, Package};

use super::criterion;
use crate::source::mirror_surroundings;
use crate::toolchain::text_of;
use crate::{files, platform};

/// Benchmarks find their data by `env!("CARGO_MANIFEST_DIR")`, which must not name the shadow.
const WRAPPER: &str = "#!/bin/sh\nCARGO_MANIFEST_DIR=${CARGO_MANIFEST_DIR#\"$PYBENCH_SHADOW\"} exec \"$@\"\n";

pub struct Shadow {
    /// What `/` is to the real package.
    top: PathBuf,
    pub manifest: PathBuf,
    pub wrapper: PathBuf,
    _lock: File,
}

impl Shadow {
    /// `code` is that of the targets that will be built.
    pub fn new(
        home: &Path,
        project: &Path,
        metadata: &Metadata,
        package: &Package,
        criterion: &Dependency,
        code: &str,
    ) -> Result<Self> {
        // Cargo looks for no workspace above a `target/package`.
        let (top, real) = (home.join("target/package"), package.manifest_path.as_std_path());
        let manifest = top.join(real.strip_prefix("/")?);
        let shadow = Self { _lock: files::lock_folder(home)?, wrapper: home.join("rustc-wrapper"), top, manifest };
        shadow.remove_links();
        if files::replace_if_other(&shadow.wrapper, WRAPPER.as_bytes())? {
            fs::set_permissions(&shadow.wrapper, platform::file_permissions(true))?;
        }
        let real_lock = metadata.workspace_root.as_std_path().join("Cargo.lock");
        let (lock, own_lock) = (text_of(&real_lock), shadow.place_of(&real_lock));
        let edited = criterion::manifest_with_stand_in(&text_of(real), package, criterion, code)?;
        // Cargo drops from a lock file what the manifest does not need.
        let has_changed = files::replace_if_other(&shadow.manifest, edited.as_bytes())?
            | files::replace_if_other(&own_lock.with_added_extension("copied"), lock.as_bytes())?;
        if !own_lock.exists() || (has_changed && !lock.is_empty()) {
            files::replace_if_other(&own_lock, lock.as_bytes())?;
        }
        for (name, bytes) in criterion::stand_in(criterion, &lock, &files::from_root(files::folder_of(real), project))?
        {
            files::replace_if_other(
                &files::tidied(&shadow.manifest.with_file_name(criterion::FOLDER).join(name)),
                &bytes,
            )?;
        }
        mirror_surroundings(real, &shadow.manifest);
        Ok(shadow)
    }

    pub fn place_of(&self, real: &Path) -> PathBuf {
        self.top.join(real.strip_prefix("/").unwrap_or(real))
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// From the top down, so that none that a killed build has left is followed into the user's folders.
    fn remove_links(&self) {
        let folders = self.manifest.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top));
        for entry in Vec::from_iter(folders)
            .into_iter()
            .rev()
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten())
        {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        self.remove_links();
    }
}
