//! A baseline or score file: records, one a line.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use super::number::{with_bare_words, with_quoted_words};
use super::{label, lock_store, record};
use crate::files::{self, Durability};
use pybench_core::model::{Identity, Label, Record, some_of};

/// The records that can be trusted, and what is wrong with the rest.
#[derive(Default)]
pub struct Baselines {
    pub records: BTreeMap<String, Record>,
    faults: Vec<String>,
    lines: BTreeMap<String, usize>,
}

impl Baselines {
    /// A missing file has no records.
    pub fn load(path: &Path) -> Self {
        match read_text(path) {
            Ok(text) => Self::parse(&text, path),
            Err(error) => Self { faults: vec![format!("{error:#}")], ..Self::default() },
        }
    }

    pub fn parse(text: &str, path: &Path) -> Self {
        let lines: Vec<(usize, &str)> = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect();
        let parsed: Vec<Result<Record>> = lines.par_iter().map(|(_, line)| record::parse(line)).collect();
        let mut baselines = Self::default();
        for (&(number, _), record) in lines.iter().zip(parsed) {
            if let Err(error) = record.and_then(|record| baselines.insert(record, number)) {
                baselines.faults.push(format!("{}, line {number}: {error:#}", files::shown(path).display()));
            }
        }
        baselines
    }

    fn insert(&mut self, record: Record, line: usize) -> Result<()> {
        if let Some(first) = self.lines.insert(record.name.clone(), line) {
            self.records.remove(&record.name);
            bail!("{} is given twice, first on line {first}", record.name);
        }
        self.records.insert(record.name.clone(), record);
        Ok(())
    }

    pub fn check_whole(&self) -> Result<()> {
        match self.faults.is_empty() {
            true => Ok(()),
            false => bail!("{}", some_of(&self.faults, "\n")),
        }
    }
}

/// Parses no other record, since this comes before a run can start. Damage is for [`Baselines::load`] to report.
pub fn labels_of_suites(path: &Path) -> Vec<Label> {
    let text = read_text(path).unwrap_or_default();
    let lines = text.lines().filter(|line| line.contains("\"suite\""));
    lines.flat_map(record::parse).map(|record| record.label).collect()
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = files::read_if_present(path)?.unwrap_or_default();
    Ok(files::decode(&bytes).with_context(|| files::shown(path).display().to_string())?.into_owned())
}

/// A blank line between records lets git merge changes to neighbouring ones.
fn join(lines: impl IntoIterator<Item = impl std::fmt::Display>, newline: &str) -> String {
    lines.into_iter().map(|line| format!("{line}{newline}")).join(newline)
}

pub(super) fn format(records: impl Iterator<Item = Record>) -> String {
    join(records.map(|record| record::format(&record)), "\n")
}

pub enum Edit {
    /// Leaves alone a record that another process has saved meanwhile.
    Add(Record),
    Replace(Record),
    /// Gives the record of that name another name or label.
    Relabel(String, Identity),
    Remove(String),
}

/// Applies the edits to the file as it is now, under its lock. Other records keep their bytes.
pub fn edit(path: &Path, edits: &[Edit]) -> Result<()> {
    if edits.is_empty() {
        return Ok(());
    }
    let path = files::resolved(path);
    let _lock = lock_store(files::folder_of(&path))?;
    let text = read_text(&path)?;
    let stored = Baselines::parse(&text, &path);
    stored.check_whole()?;
    let old_lines: Vec<&str> = text.lines().collect();
    let old_line = |(name, &number): (&String, &usize)| (name.clone(), old_lines[number - 1].to_owned());
    let mut lines: BTreeMap<String, String> = stored.lines.iter().map(old_line).collect();
    let mut changed = false;
    for edit in edits {
        match edit {
            Edit::Add(new) if stored.records.contains_key(&new.name) => continue,
            Edit::Replace(new) if stored.records.get(&new.name).is_some_and(|old| old.says_the_same_as(new)) => {
                continue;
            }
            Edit::Add(new) | Edit::Replace(new) => lines.insert(new.name.clone(), record::format(new)),
            Edit::Relabel(name, id) => {
                let Some(line) = lines.remove(name) else { continue };
                let line = serde_json::to_string(&label::relabelled(&with_quoted_words(&line), "bench", id)?)?;
                lines.insert(id.name.clone(), with_bare_words(&line).into_owned())
            }
            Edit::Remove(name) => lines.remove(name),
        };
        changed = true;
    }
    if !changed {
        return Ok(());
    }
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    files::replace(&path, join(lines.values(), newline).as_bytes(), Durability::Synced)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;
    use pybench_core::model::{Provenance, Scores, Slot};

    use super::*;
    use crate::store::seeded;

    fn any_record() -> impl Strategy<Value = Record> {
        let slots = prop::collection::btree_set((any::<i64>(), any::<String>()), 1..5);
        (any::<String>(), prop::collection::hash_set(any::<u32>(), 1..6), slots).prop_flat_map(
            |(name, seeds, slots)| {
                let value = prop::num::f64::NORMAL
                    | prop::num::f64::INFINITE
                    | prop::num::f64::SUBNORMAL
                    | prop::num::f64::ZERO
                    | prop::num::f64::NEGATIVE
                    | prop::num::f64::POSITIVE;
                let slots = Arc::new(slots.into_iter().map(|(step, metric)| Slot { step, metric }).collect::<Vec<_>>());
                prop::collection::vec(value, seeds.len() * slots.len()).prop_map(move |values| {
                    let scores = Scores { seeds: seeds.iter().copied().collect(), slots: slots.clone(), values };
                    Record {
                        name: name.clone(),
                        label: Default::default(),
                        provenance: Provenance::default(),
                        program: None,
                        backend: None,
                        numpy: None,
                        is_repeatable: true,
                        scores: Arc::new(scores),
                        reserve: None,
                    }
                })
            },
        )
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn records_round_trip_bit_for_bit(original in any_record()) {
            let parsed = record::parse(&record::format(&original)).unwrap();
            let bits = |record: &Record| record.scores.values.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
            prop_assert_eq!(bits(&parsed), bits(&original));
            prop_assert_eq!((parsed.name, parsed.scores), (original.name, original.scores));
        }

        #[test]
        fn a_mangled_record_is_refused_or_whole(original in any_record(), place: prop::sample::Index, cut in 0..4usize, junk in "[-\\[\\]{},:\"0-9eN\n]{0,3}") {
            let mut text: Vec<char> = record::format(&original).chars().collect();
            let at = place.index(text.len());
            text.splice(at..text.len().min(at + cut), junk.chars());
            let file = Baselines::parse(&String::from_iter(text), Path::new("file"));
            prop_assert!(file.check_whole().is_err() || file.records.len() == 1);
            for scores in file.records.values().map(|record| &record.scores) {
                prop_assert!(scores.values.len() == scores.seeds.len() * scores.slots.len());
            }
        }
    }
}
