//! From rows of text to each benchmark's scores.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use csv::StringRecord;
use itertools::Itertools;
use pybench_core::model::{Failure, Identity, Rows, Scores, SeedResults, Slot, limits};
use pybench_core::settings::{Better, ScoredSettings};

use super::Context;
use super::cells::Decimals;
use super::columns::{Columns, Values};
use crate::store::number::{Number, SEED_RANGE, Seed};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub number: usize,
    cells: &'a StringRecord,
    start: usize,
}

impl<'a> Row<'a> {
    pub fn cell(self, column: usize) -> &'a str {
        &self.cells[self.start + column]
    }
}

pub struct Table {
    pub header: Vec<String>,
    /// Of all rows, in one allocation.
    cells: StringRecord,
    numbers: Vec<usize>,
    /// What a row's number counts.
    row_word: &'static str,
    usual_decimals: Decimals,
}

/// One value of a seed.
struct Cell<'a> {
    step: i64,
    metric: &'a str,
    value: Option<f64>,
    row: usize,
}

/// The cells of one benchmark, by seed.
struct Gathered<'a> {
    settings: ScoredSettings,
    /// In the order of the file.
    seeds: Vec<u32>,
    cells: HashMap<u32, Vec<Cell<'a>>>,
}

fn ignoring(metric: &str) -> String {
    format!("If `{metric}` is no score, set it to \"ignore\" under `metrics` in pybench.toml")
}

/// Each of some names as pybench spells it.
fn spellings<'a>(names: impl Iterator<Item = &'a str>, context: &Context) -> HashMap<&'a str, String> {
    let names: HashSet<&str> = names.collect();
    let known = context.spellings.iter().filter(|known| !names.contains(known.as_str()));
    let known: HashMap<String, &String> = known.map(|known| (known.to_lowercase(), known)).collect();
    let spell = |name: &str| {
        // As `--save-scores` guards what looks like a formula.
        let name =
            name.strip_prefix('\'').filter(|rest| rest.trim_start().starts_with(['=', '+', '-', '@'])).unwrap_or(name);
        let (lower, respell) =
            (name.to_lowercase(), |own: &str| known.get(&own.to_lowercase()).map_or(own, |known| known).to_owned());
        match name.split_once(':').filter(|_| Better::by_prefix(&lower).is_some() && !known.contains_key(&lower)) {
            Some((prefix, rest)) => format!("{}:{}", prefix.to_lowercase(), respell(rest)),
            None => respell(name),
        }
    };
    names.iter().map(|&name| (name, spell(name))).collect()
}

impl Table {
    pub fn new(header: Vec<String>, row_word: &'static str, usual_decimals: Decimals) -> Self {
        Self { header, cells: StringRecord::new(), numbers: Vec::new(), row_word, usual_decimals }
    }

    /// It is cut or filled to the header's length.
    pub fn push<'a>(&mut self, number: usize, cells: impl Iterator<Item = &'a str>) {
        self.cells.extend(cells.map(str::trim).chain(std::iter::repeat("")).take(self.header.len()));
        self.numbers.push(number);
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.numbers.iter().enumerate().map(|(index, &number)| Row {
            number,
            cells: &self.cells,
            start: index * self.header.len(),
        })
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows().map(move |row| row.cell(column))
    }

    /// A benchmark whose seeds do not fit together fails alone.
    pub fn scores(&self, context: &Context) -> Result<Vec<(String, Result<Scores, Failure>)>> {
        ensure!(!self.numbers.is_empty(), "it holds no scores");
        let columns = self.columns()?;
        for &column in &columns.remarks {
            context.observer.note(&format!("the column `{}` holds text, and is not judged", self.header[column]));
        }
        let metrics = match &columns.values {
            Values::Long { metric, .. } => spellings(self.cells(*metric), context),
            Values::Wide(own) => spellings(own.iter().map(|&column| &*self.header[column]), context),
        };
        let benchmarks = self.gather(&columns, &metrics, context)?;
        benchmarks.into_iter().map(|(name, gathered)| Ok((name, gathered.scores(self.row_word)?))).collect()
    }

    fn gather<'a>(
        &self,
        columns: &Columns,
        metrics: &'a HashMap<&str, String>,
        context: &Context,
    ) -> Result<BTreeMap<String, Gathered<'a>>> {
        let value_columns = match &columns.values {
            Values::Long { value, .. } => std::slice::from_ref(value),
            Values::Wide(own) => own,
        };
        let numeric =
            |cell: &&str| cell.bytes().all(|byte| !byte.is_ascii_alphabetic() || byte.eq_ignore_ascii_case(&b'e'));
        let decimals = Decimals::of(
            value_columns.iter().flat_map(|&column| self.cells(column)).filter(numeric),
            self.usual_decimals,
        );
        let names = spellings(columns.benchmark.into_iter().flat_map(|column| self.cells(column)), context);
        let mut benchmarks = BTreeMap::new();
        for row in self.rows() {
            let place = |column: usize| format!("{} {}, column `{}`", self.row_word, row.number, self.header[column]);
            let read = |column: usize| decimals.read(row.cell(column)).with_context(|| place(column));
            let refusal =
                |column: usize, what: &str| format!("{}: `{:.60}` is not {what}", place(column), row.cell(column));
            let seed = read(columns.seed).ok().flatten().and_then(|seed| Seed::try_from(Number(seed)).ok());
            let Seed(seed) = seed.with_context(|| refusal(columns.seed, SEED_RANGE))?;
            let step = |column| {
                let step = read(column).ok().flatten().filter(|step| step.fract() == 0.0);
                step.map(|step| step as i64).with_context(|| refusal(column, "a whole number"))
            };
            let step = columns.step.map_or(Ok(0), step)?;
            let name = columns.benchmark.map_or(&context.name, |column| &names[row.cell(column)]);
            if !benchmarks.contains_key(name) {
                ensure!(!name.is_empty(), "{} {} names no benchmark", self.row_word, row.number);
                limits::check_name(name)?;
                let settings = context.layers.for_stored(&Identity::named(name));
                if let Values::Long { strays, .. } = &columns.values
                    && let Some(stray) =
                        strays.iter().map(|&column| &self.header[column]).find(|own| !settings.metrics.ignores(own))
                {
                    bail!(
                        "its scores are in the column `{}`, so `{stray}` would not be judged. {}",
                        self.header[value_columns[0]],
                        ignoring(stray)
                    );
                }
                benchmarks.insert(name.clone(), Gathered { settings, seeds: Vec::new(), cells: HashMap::new() });
            }
            let Gathered { settings, seeds, cells } = benchmarks.get_mut(name).expect("it was just made");
            let cells = cells.entry(seed).or_insert_with(|| {
                seeds.push(seed);
                Vec::new()
            });
            for &column in value_columns {
                let metric = &metrics[if let Values::Long { metric, .. } = columns.values {
                    row.cell(metric)
                } else {
                    &self.header[column]
                }];
                ensure!(!metric.is_empty(), "{} {} names no metric", self.row_word, row.number);
                match read(column) {
                    Ok(value) => cells.push(Cell { step, metric, value, row: row.number }),
                    Err(_) if settings.metrics.ignores(metric) => {}
                    Err(error) => bail!("{error:#}. {}", ignoring(metric)),
                }
            }
        }
        Ok(benchmarks)
    }
}

impl Gathered<'_> {
    /// An empty cell is NaN, as pandas writes it, unless no seed logs that metric at that step.
    fn scores(mut self, row_word: &str) -> Result<Result<Scores, Failure>> {
        let all = || self.cells.values().flatten();
        let (mut logged, mut logged_metrics) = (HashSet::new(), HashSet::new());
        if all().any(|cell| cell.value.is_none()) {
            logged = all().filter(|cell| cell.value.is_some()).map(|cell| (cell.step, cell.metric)).collect();
            logged_metrics = logged.iter().map(|&(_, metric)| metric).collect();
        }
        let is_slot = |cell: &Cell| {
            cell.value.is_some() || logged.contains(&(cell.step, cell.metric)) || !logged_metrics.contains(cell.metric)
        };
        let (mut results, mut slots) = (SeedResults::default(), Arc::<Vec<Slot>>::default());
        for &seed in &self.seeds {
            let mut cells = self.cells.remove(&seed).expect("each seed has its cells");
            cells.retain(is_slot);
            // A logger may give each metric of a step a row of its own.
            cells.sort_by_key(|cell| (cell.step, cell.metric, cell.value.is_none()));
            cells.dedup_by(|later, first| (later.step, later.metric, later.value) == (first.step, first.metric, None));
            if let Some((a, b)) = cells.iter().tuple_windows().find(|(a, b)| (a.step, a.metric) == (b.step, b.metric)) {
                bail!(
                    "{row_word}s {} and {} both give `{}` for seed {seed} at step {}: a `benchmark` or `step` column must tell them apart",
                    a.row,
                    b.row,
                    a.metric,
                    a.step
                );
            }
            ensure!(!cells.is_empty(), "seed {seed} has no scores");
            if !slots
                .iter()
                .map(|slot| (slot.step, &*slot.metric))
                .eq(cells.iter().map(|cell| (cell.step, cell.metric)))
            {
                cells.iter().try_for_each(|cell| limits::check_name(cell.metric))?;
                slots = Arc::new(
                    cells.iter().map(|cell| Slot { step: cell.step, metric: cell.metric.to_owned() }).collect(),
                );
            }
            let values = cells.iter().map(|cell| cell.value.unwrap_or(f64::NAN)).collect();
            results.add_rows(Rows { slots: slots.clone(), seeds: vec![seed], values });
        }
        Ok(results.scores(&self.seeds, self.settings.carry_forward))
    }
}
