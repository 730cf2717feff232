//! What benchmarks are given: folders, variables and memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pybench_core::model::fingerprint;
use serde::{Deserialize, Serialize};

use super::{Environment, Flags, ProjectFile};

/// Half of what WebAssembly can address, so that a few runaway guests do not exhaust a small machine.
const DEFAULT_MAX_MEMORY: u64 = 2 << 30;

/// A folder that benchmarks may read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mount {
    pub host: PathBuf,
    pub guest: String,
    /// The flag or the line that asked for it, for messages.
    pub asked_by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grants {
    pub mounts: Vec<Mount>,
    /// Sorted, so that the order of flags changes no result.
    pub variables: Vec<(String, String)>,
    pub max_memory: u64,
}

impl Mount {
    /// Reads `HOST` or `HOST::GUEST`, where `HOST` is from `base`.
    pub(super) fn parse(text: &str, base: &Path, asked_by: String) -> Result<Self> {
        let (host, guest) = text.split_once("::").unwrap_or((text, text));
        ensure!(!host.is_empty() && !guest.is_empty(), "{asked_by}: expected a folder, as HOST or HOST::GUEST");
        Ok(Self { host: crate::files::resolved(&base.join(host)), guest: guest.to_owned(), asked_by })
    }
}

impl Grants {
    /// Flags add to the project file, and win where both name one variable or one place.
    pub(super) fn resolve(flags: &Flags, file: &ProjectFile, environment: &Environment) -> Result<Self> {
        let mut mounts = file.mounts.clone();
        for dir in &flags.dirs {
            let mount = Mount::parse(dir, &environment.folder, format!("--dir {dir}"))?;
            mounts.retain(|earlier| earlier.guest != mount.guest);
            mounts.push(mount);
        }
        let mut variables: BTreeMap<String, String> = file.variables.iter().cloned().collect();
        for text in &flags.variables {
            let (key, value) = match text.split_once('=') {
                Some((key, value)) => (key, value),
                None => (text.as_str(), passed_on(text, environment)?),
            };
            ensure!(!key.is_empty(), "--env needs a key, as KEY or KEY=VALUE");
            variables.insert(key.to_owned(), value.to_owned());
        }
        let max_memory = flags.max_memory.unwrap_or(DEFAULT_MAX_MEMORY);
        Ok(Self { mounts, variables: variables.into_iter().collect(), max_memory })
    }

    /// Only a command that runs benchmarks needs the folders, which git may not hold.
    pub(crate) fn check_folders(&self) -> Result<()> {
        for Mount { host, asked_by, .. } in &self.mounts {
            let is_folder = host.metadata().with_context(|| asked_by.clone())?.is_dir();
            ensure!(is_folder, "{asked_by}: expected a folder, as HOST or HOST::GUEST");
        }
        Ok(())
    }

    /// Leaves out the folders' paths on the host, which a guest cannot see.
    pub(crate) fn identity(&self) -> blake3::Hash {
        let mounted_at: Vec<&str> = self.mounts.iter().map(|mount| mount.guest.as_str()).collect();
        fingerprint(&(mounted_at, &self.variables, self.max_memory))
    }
}

fn passed_on<'a>(key: &str, environment: &'a Environment) -> Result<&'a str> {
    let value = environment.raw(key);
    let value =
        value.with_context(|| format!("--env {key}: {key} is not set here; set it, or pass --env {key}=VALUE"))?;
    value.to_str().with_context(|| format!("--env {key}: its value is not UTF-8"))
}
