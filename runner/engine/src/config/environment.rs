//! Where a command runs: the only view that the engine has of its process.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pybench_core::settings::parse;

use crate::{files, platform};

#[derive(Clone)]
pub struct Environment {
    /// The working folder, as an absolute path.
    pub folder: PathBuf,
    pub variables: HashMap<OsString, OsString>,
    /// The pybench program, which also serves as a worker process.
    pub executable: PathBuf,
}

impl Environment {
    pub fn of_this_process() -> Result<Self> {
        Ok(Self {
            folder: std::env::current_dir().context("cannot find the working directory")?,
            variables: std::env::vars_os().collect(),
            executable: platform::own_executable().context("cannot find pybench's own file")?,
        })
    }

    /// A path as the user typed it, made absolute and with its links followed.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        files::resolved(&self.folder.join(path))
    }

    pub fn raw(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// The first of these variables that is set and not empty.
    pub fn text(&self, names: &[&str]) -> Option<String> {
        let mut values = names.iter().filter_map(|name| self.raw(name));
        values.find(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.raw(name).filter(|value| !value.is_empty()).map(|value| self.folder.join(value))
    }

    /// One of ours, which is off unless set.
    pub fn switch(&self, names: &[&str]) -> Result<bool> {
        let first = names.iter().find_map(|name| Some((name, self.text(&[name])?)));
        first.map_or(Ok(false), |(name, value)| parse::switch(value.trim()).with_context(|| format!("{name}={value}")))
    }

    /// One that a CI service sets, perhaps to its own name.
    pub fn is_marked(&self, name: &str) -> bool {
        self.text(&[name]).is_some_and(|value| parse::switch(value.trim()).unwrap_or(true))
    }
}
