//! Scores that another program made: records, CSV or ordinary JSON.

mod cells;
mod columns;
mod delimited;
mod json;
mod table;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use pybench_core::model::{Fault, Identity, Problem, Provenance, Record, Sample};
use pybench_core::plan::Inventory;
use pybench_core::settings::Layers;

use self::table::Table;
use super::baseline::{self, Baselines};
use crate::{Observer, files};

const ENDINGS: [&str; 5] = ["csv", "tsv", "json", "jsonl", "ndjson"];

/// What a table leaves unsaid.
pub struct Context<'a> {
    /// For a table with no column of benchmarks.
    pub name: String,
    /// Names of benchmarks and metrics whose letter case a table need not match.
    pub spellings: BTreeSet<String>,
    pub layers: &'a Layers,
    pub observer: &'a dyn Observer,
}

impl<'a> Context<'a> {
    /// Takes spellings from the project file, and from the side that the table is to be compared with.
    pub fn new(name: String, other: &Inventory, layers: &'a Layers, observer: &'a dyn Observer) -> Self {
        let slots = other.records.values().flat_map(|record| record.scores.slots.iter());
        let names = slots.map(|slot| &slot.metric).chain(other.records.keys()).chain(other.benchmarks.keys());
        let names: BTreeSet<&String> = names.collect();
        let is_free = |rule: &&String| !names.iter().any(|name| name.eq_ignore_ascii_case(rule));
        let spellings = layers.ruled_metrics().filter(is_free).chain(names.iter().copied()).cloned().collect();
        Self { name, spellings, layers, observer }
    }
}

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether `run` takes this path for scores.
pub fn has_score_ending(path: &Path) -> bool {
    ENDINGS.contains(&&*ending(path)) && !path.is_dir()
}

/// The name of the benchmark in a table that names none.
pub fn default_name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A file, parsed as far as it can be on its own.
pub enum ScoreFile {
    Records(Baselines),
    Table(Table),
}

impl ScoreFile {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = files::shown(path).display().to_string();
        ensure!(path.exists(), "{shown} does not exist");
        let bytes = files::read(path)?;
        let parse = || {
            let text = files::decode(&bytes).context("save the scores as CSV or JSON, in UTF-8")?;
            ensure!(!text.trim().is_empty(), "it holds no scores");
            let is_json = match &*ending(path) {
                "csv" | "tsv" => false,
                "json" | "jsonl" | "ndjson" => true,
                _ => text.trim_start().starts_with(['{', '[', '<']),
            };
            if is_json { json::parse(&text, path) } else { delimited::parse(&text).map(Self::Table) }
        };
        parse().context(shown)
    }

    pub fn names_its_benchmarks(&self) -> bool {
        match self {
            Self::Records(_) => true,
            Self::Table(table) => table.names_its_benchmarks(),
        }
    }

    /// What cannot be trusted becomes a problem, or is refused by name.
    pub fn into_inventory(self, path: &Path, context: &Context) -> Result<Inventory> {
        let table = match self {
            Self::Records(records) => return Ok(inventory_of(records, path)),
            Self::Table(table) => table,
        };
        let mut inventory = Inventory::default();
        for (name, scores) in table.scores(context).with_context(|| files::shown(path).display().to_string())? {
            let sample = scores.map(|scores| Sample { scores: Arc::new(scores), reserve: None });
            match sample.map(|sample| Record::new(&Identity::named(&name), sample, &Provenance::default())) {
                Ok(record) => _ = inventory.records.insert(name, record),
                Err(failure) => _ = inventory.refused.insert(name, failure),
            }
        }
        Ok(inventory)
    }
}

/// The records that can be trusted, and a problem if there are others.
pub fn inventory_of(file: Baselines, path: &Path) -> Inventory {
    let damage = file.check_whole().err();
    let problem = damage.map(|damage| Problem::new(files::shown(path).display(), Fault::DamagedFile, damage));
    Inventory { records: file.records, problems: problem.into_iter().collect(), ..Inventory::default() }
}

/// As a table if the name asks for one, and else as records.
pub fn write(path: &Path, records: impl Iterator<Item = Record>) -> Result<()> {
    let bytes = match &*ending(path) {
        "csv" => delimited::format(records, b',')?,
        "tsv" => delimited::format(records, b'\t')?,
        _ => baseline::format(records).into_bytes(),
    };
    files::write_named(path, &bytes)
}
