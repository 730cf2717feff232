//! What is kept in files: baselines, goldens and the parts of a run.

pub mod baseline;
mod entries;
pub mod golden;
pub mod history;
mod label;
pub mod part;
pub mod record;
pub mod sweep_csv;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use crate::files;

/// The version of the format of records and goldens.
const FORMAT_VERSION: u64 = 1;
/// No write takes this long, so a temporary file of this age has lost its writer.
const STALE: Duration = Duration::from_secs(60);

pub fn timestamp() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

/// Parses a stored JSON object, and puts into words the ways in which files get damaged.
fn parse_json<'a, T: Deserialize<'a>>(text: &'a str, newest: u64, version_of: impl Fn(&T) -> Option<u64>) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u64>,
    }
    let parsed = serde_json::from_str(text);
    let version = match &parsed {
        Ok(value) => version_of(value),
        Err(_) => serde_json::from_str::<Versioned>(text).ok().and_then(|object| object.version),
    };
    let version = version.unwrap_or(1);
    ensure!(version <= newest, "format version {version} is newer than this pybench reads ({newest}): upgrade pybench");
    parsed.map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        if ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|marker| line.starts_with(marker)) {
            anyhow!("an unresolved git conflict marker")
        } else if rest.starts_with("NaN") || rest.starts_with("Infinity") {
            anyhow!("NaN or infinity where a finite number should be")
        } else if error.is_eof() {
            anyhow!("it is truncated")
        } else {
            anyhow!("{}", error.to_string().replace(" at line 1 column ", " at column "))
        }
    })
}

/// Locks a folder of stored files, and clears away what a killed writer left there.
fn lock_store(folder: &Path) -> Result<File> {
    let lock = files::lock_folder(folder)?;
    for entry in folder.read_dir()?.flatten() {
        let is_stale = || entry.metadata().ok()?.modified().ok()?.elapsed().ok().map(|age| age > STALE);
        if entry.file_name().to_string_lossy().starts_with(files::TEMPORARY_PREFIX) && is_stale() == Some(true) {
            _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(lock)
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
