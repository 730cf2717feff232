//! What is kept in files: baselines, goldens and the parts of a run.

pub mod baseline;
mod entries;
pub mod golden;
pub mod history;
mod label;
mod number;
pub mod part;
pub mod record;
pub mod score_file;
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

/// The JSON library names Rust's types.
const PLAIN_WORDS: [(&str, &str); 10] = [
    (" at line 1 column ", " at column "),
    ("expected u32", "expected a whole number"),
    ("expected u64", "expected a whole number"),
    ("expected usize", "expected a whole number"),
    ("expected i64", "expected a whole number"),
    ("expected f64", "expected a number"),
    ("a sequence", "a list"),
    ("type: sequence", "type: a list"),
    ("type: map", "type: an object"),
    ("floating point `", "the number `"),
];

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
            anyhow!("{}", PLAIN_WORDS.iter().fold(error.to_string(), |text, (from, to)| text.replace(from, to)))
        }
    })
}

/// Keeps a spreadsheet from taking text for a formula.
pub fn inert_cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}") } else { text.to_owned() }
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
