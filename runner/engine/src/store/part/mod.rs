//! The file that one partition of a run writes, and the joining of them all.

mod format;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use pybench_core::model::{Kind, Results, Scores, fingerprint, some_of};
use pybench_core::plan::{Inventory, Partition, Plan, Reseeding};
use rayon::prelude::*;

use self::format::{MadeFrom, OutlineFile, PartFile, PlannedFile, VERSION};
use super::golden::Goldens;
use super::parse_json;
use crate::files;

/// A message names a few missing parts and counts the rest, but not those of an absurd count.
const MOST_MISSING_COUNTED: usize = 1000;

/// What the whole run consists of.
pub struct Outline {
    pub plan: Plan,
    /// For the parts of `update`.
    pub reseeding: Option<Reseeding>,
    /// The sandbox's flags for a suggested command.
    pub sandbox_flags: Vec<String>,
}

/// What the run is judged against.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub inventory: &'a Inventory,
    pub goldens: &'a Goldens,
}

/// Hashes what the planned benchmarks will be judged against. Released parts hold this hash, so the
/// values that go into it, and their order, are part of the format.
fn baselines_hash(planned: &[PlannedFile], stored: Stored) -> String {
    let hash = |PlannedFile { spec, .. }: &PlannedFile| match spec.kind {
        Kind::Scored => fingerprint(&stored.inventory.records.get(&spec.name).map(|record| {
            let slots: Vec<_> = record.scores.slots.iter().map(|slot| (slot.step, &slot.metric)).collect();
            let Scores { seeds, values, .. } = Arc::unwrap_or_clone(record.all_scores());
            (seeds, slots, values)
        })),
        Kind::Timed => fingerprint(&stored.goldens.counts(&spec.name).ok().map(|counts| {
            counts.map(|counts| (counts.fuel, counts.linear_memory, counts.fuel_model, counts.compiler))
        })),
    };
    fingerprint(&planned.iter().map(hash).collect::<Vec<_>>()).to_string()
}

/// `inputs` covers what the benchmarks were granted.
pub fn format(
    partition: Partition,
    outline: &Outline,
    inputs: blake3::Hash,
    stored: Stored,
    results: Results,
) -> String {
    let outline = OutlineFile::from(outline);
    let planned = &outline.planned;
    let components: Vec<_> = planned.iter().map(|planned| (&planned.spec.name, &planned.spec.component)).collect();
    let settings: Vec<_> =
        planned.iter().map(|planned| (&planned.spec.settings, &planned.spec.metrics, planned.hold.is_some())).collect();
    let made_from = MadeFrom {
        pybench: env!("CARGO_PKG_VERSION").to_owned(),
        components: fingerprint(&(components, outline.problems.len())).to_string(),
        settings: fingerprint(&(settings, &outline.update)).to_string(),
        inputs: inputs.to_string(),
        baselines: baselines_hash(planned, stored),
    };
    let part = PartFile {
        version: VERSION,
        partition: partition.into(),
        made_from,
        outline: (partition.index == 1).then_some(outline),
        results: format::write_results(results),
    };
    serde_json::to_string(&part).expect("a part is plain data") + "\n"
}

struct Part {
    path: PathBuf,
    file: PartFile,
}

impl Part {
    fn read(path: &Path) -> Result<Self> {
        let bytes = files::read(path)?;
        let file =
            files::decode(&bytes).and_then(|text| parse_json(&text, VERSION, |file: &PartFile| Some(file.version)));
        let path = files::shown(path);
        let file =
            file.with_context(|| format!("{} is not a whole part of `pybench run --partition`", path.display()))?;
        Ok(Self { path, file })
    }
}

/// Joins the parts of one run, or says which part does not belong.
pub fn merge(paths: &[PathBuf], stored: Stored) -> Result<(Outline, Results)> {
    // Collected twice, so that the first bad part is named and not the one that a thread met first.
    let read: Vec<Result<Part>> = paths.par_iter().map(|path| Part::read(path)).collect();
    let mut parts = read.into_iter().collect::<Result<Vec<Part>>>()?;
    parts.sort_by_key(|part| part.file.partition.index);
    check_belonging(&parts)?;
    let Part { path, file: first } = &mut parts[0];
    let outline = first.outline.take().with_context(|| format!("{} lacks the outline of the run", path.display()))?;
    ensure!(
        first.made_from.baselines == baselines_hash(&outline.planned, stored),
        "{} and the other parts were made from other baselines than those here",
        path.display()
    );
    let outline = Outline::try_from(outline).with_context(|| path.display().to_string())?;
    let mut results = Results::default();
    let timed = outline.plan.timed.iter().map(|trial| &trial.id.name).collect();
    for part in parts {
        results.absorb(format::read_results(part.file.results, &timed));
    }
    Ok((outline, results))
}

impl MadeFrom {
    fn difference_from(&self, other: &Self) -> Option<&'static str> {
        [
            (self.pybench != other.pybench, "another version of pybench"),
            (self.components != other.components, "other components or sources, or another choice of benchmarks"),
            (self.settings != other.settings, "other settings"),
            (self.inputs != other.inputs, "other inputs (--dir, --env or --max-memory) or native sources"),
            (self.baselines != other.baselines, "other baselines"),
        ]
        .into_iter()
        .find_map(|(differs, what)| differs.then_some(what))
    }
}

/// Takes parts that are sorted by index.
fn check_belonging(parts: &[Part]) -> Result<()> {
    let first = parts.first().context("no part is given")?;
    let (first_path, count) = (first.path.display(), first.file.partition.count);
    for Part { path, file } in parts {
        let (path, index, own_count) = (path.display(), file.partition.index, file.partition.count);
        ensure!(
            own_count == count && (1..=count).contains(&index),
            "{path} is part {index} of {own_count}, but {first_path} is one of {count}"
        );
        if let Some(what) = file.made_from.difference_from(&first.file.made_from) {
            bail!("{path} (part {index}) was made from {what} than {first_path}");
        }
    }
    let index_of = |part: &Part| part.file.partition.index;
    if let Some([one, other]) = parts.windows(2).find(|pair| index_of(&pair[0]) == index_of(&pair[1])) {
        bail!("part {} is repeated: {} and {}", index_of(one), one.path.display(), other.path.display());
    }
    let missing = (1..=count).filter(|index| parts.binary_search_by_key(index, index_of).is_err());
    let missing: Vec<String> = missing.take(MOST_MISSING_COUNTED).map(|index| format!("{index}/{count}")).collect();
    ensure!(missing.is_empty(), "missing part {}", some_of(&missing, ", "));
    Ok(())
}
