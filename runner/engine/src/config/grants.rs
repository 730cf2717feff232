//! What benchmarks are given: folders, variables and memory.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pybench_core::model::fingerprint;
use serde::{Deserialize, Serialize};

use super::{Environment, Flags, Mount, ProjectFile, Secrets};

/// Half of what WebAssembly can address, so that a few runaway guests do not exhaust a small machine.
const DEFAULT_MAX_MEMORY: u64 = 2 << 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grants {
    pub mounts: Vec<Mount>,
    /// Sorted, so that the order of flags changes no result.
    pub variables: Vec<(String, String)>,
    /// The keys of those that were passed on from the environment.
    pub passed_on: Vec<String>,
    /// The keys of those that flags gave.
    pub flagged: Vec<String>,
    /// If the user chose one.
    pub max_memory: Option<u64>,
}

impl Grants {
    /// Flags add to the project file, and win where both name one variable or one place.
    pub(super) fn resolve(flags: &Flags, file: &ProjectFile, root: &Path, environment: &Environment) -> Result<Self> {
        let mut mounts = file.mounts.clone();
        for dir in &flags.dirs {
            let mount = Mount::parse(dir, &environment.folder, root, format!("--dir {dir}"))?;
            mounts.retain(|earlier| earlier.place != mount.place);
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
        let passed_on = flags.variables.iter().filter(|text| !text.contains('=')).cloned().sorted().collect();
        let flagged = flags.variables.iter().flat_map(|text| text.split('=').next()).map(str::to_owned).collect();
        Ok(Self {
            mounts,
            variables: variables.into_iter().collect(),
            passed_on,
            flagged,
            max_memory: flags.max_memory,
        })
    }

    /// The variables under the project file at another root. Today's benchmark files may need today's too.
    pub(crate) fn variables_at(&self, root: &Path, keeps_todays: bool) -> Result<Vec<(String, String)>> {
        let (flagged, todays): (Vec<_>, Vec<_>) =
            self.variables.iter().cloned().partition(|(key, _)| self.flagged.contains(key));
        let own = todays.into_iter().filter(|_| keeps_todays).chain(ProjectFile::variables_at(root)?).chain(flagged);
        Ok(BTreeMap::from_iter(own).into_iter().collect())
    }

    /// Only a command that runs benchmarks needs the folders, which git may not hold.
    pub(crate) fn check_folders(&self) -> Result<()> {
        for Mount { host, asked_by, .. } in &self.mounts {
            let kind = host.metadata().with_context(|| asked_by.clone())?.file_type();
            ensure!(kind.is_dir() || kind.is_file(), "{asked_by}: expected a folder or a file, as HOST or HOST::GUEST");
        }
        Ok(())
    }

    /// Leaves out this machine's paths, so that the machines of one run agree.
    pub(crate) fn identity(&self) -> blake3::Hash {
        let places = self.mounts.iter().map(|mount| Some(&mount.place).filter(|place| !place.starts_with("../")));
        fingerprint(&(places.collect_vec(), &self.variables, self.instance_memory()))
    }

    pub(crate) fn instance_memory(&self) -> u64 {
        self.max_memory.unwrap_or(DEFAULT_MAX_MEMORY)
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::new(
            self.variables.iter().filter(|(key, _)| self.passed_on.contains(key)).map(|(_, value)| value.clone()),
        )
    }
}

fn passed_on<'a>(key: &str, environment: &'a Environment) -> Result<&'a str> {
    let value = environment.raw(key);
    let value =
        value.with_context(|| format!("--env {key}: {key} is not set here; set it, or pass --env {key}=VALUE"))?;
    value.to_str().with_context(|| format!("--env {key}: its value is not UTF-8"))
}
