//! What each column of a table is for.

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::cells::Decimals;
use super::table::Table;

pub const NO_SEEDS: &str = "it has no `seed` column beside the scores. A table of scores, in CSV or JSON, has one, and a column for each metric";

// Within each list, the earlier name wins.
const SEED_NAMES: [&str; 5] = ["seed", "seeds", "random_seed", "random_state", "rng_seed"];
const BENCHMARK_NAMES: [&str; 3] = ["benchmark", "bench", "benchmark_name"];
/// These are metrics in a table that has one row a seed.
const OTHER_STEP_NAMES: [&str; 7] = ["global_step", "epoch", "iteration", "iter", "episode", "generation", "timestep"];
const METRIC_NAMES: [&str; 5] = ["metric", "metric_name", "variable", "key", "name"];
const VALUE_NAMES: [&str; 3] = ["value", "score", "val"];
/// Under these, data frames save the numbers of their rows.
const INDEX_NAMES: [&str; 8] = ["index", "idx", "level_0", "row", "id", "x", "#", "...1"];

/// Experiment trackers add these to a long table.
const CLOCK_NAMES: [&str; 2] = ["timestamp", "wall_time"];

fn plain(name: &str) -> String {
    name.to_lowercase().replace([' ', '-'], "_")
}

pub fn names_seeds(name: &str) -> bool {
    SEED_NAMES.contains(&&*plain(name))
}

pub fn names_steps(name: &str) -> bool {
    ["step"].iter().chain(&OTHER_STEP_NAMES).contains(&&*plain(name))
}

pub enum Values {
    /// A row holds one value, and its metric's name. Further columns of numbers have no place there.
    Long { metric: usize, value: usize, strays: Vec<usize> },
    /// Each of these columns is a metric.
    Wide(Vec<usize>),
}

pub struct Columns {
    pub benchmark: Option<usize>,
    pub seed: usize,
    pub step: Option<usize>,
    pub values: Values,
    /// Columns of words, which are no scores.
    pub remarks: Vec<usize>,
}

impl Table {
    fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header.iter().position(|own| plain(own) == *name))
    }

    pub fn names_its_benchmarks(&self) -> bool {
        self.find(&BENCHMARK_NAMES).is_some()
    }

    fn is_index(&self, column: usize, seed: usize) -> bool {
        let name = plain(&self.header[column]);
        let is_unnamed = name.is_empty() || name.starts_with("unnamed:");
        let counts_rows =
            || self.cells(column).all(|cell| cell.parse::<usize>().is_ok()) && self.cells(column).all_unique();
        (is_unnamed && (column < seed || self.cells(column).all(str::is_empty)))
            || (INDEX_NAMES.contains(&&*name) && column < seed && counts_rows())
    }

    /// A column with a figure anywhere may be meant as scores, and one of NaN has diverged.
    fn holds_words(&self, column: usize) -> bool {
        let has_value = |cell: &str| {
            cell.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(char::is_numeric)
                || matches!(Decimals::Point.read(cell), Ok(Some(_)))
        };
        !self.cells(column).any(has_value) && self.cells(column).any(|cell| Decimals::Point.read(cell).is_err())
    }

    pub fn columns(&self) -> Result<Columns> {
        if let Some(name) = self.header.iter().filter(|name| !name.is_empty()).duplicates().next() {
            bail!("two columns are called `{name}`");
        }
        let (benchmark, seed) = (self.find(&BENCHMARK_NAMES), self.find(&SEED_NAMES).context(NO_SEEDS)?);
        let has_text = |&column: &usize| self.cells(column).any(|cell| cell.parse::<f64>().is_err());
        // `name` beside `score` may as well label the runs of a wide table.
        let is_metric = |&column: &usize| {
            plain(&self.header[column]) != "name"
                || !self.rows().map(|row| [benchmark, Some(seed)].map(|key| key.map(|key| row.cell(key)))).all_unique()
        };
        let long = self.find(&METRIC_NAMES).filter(has_text).filter(is_metric).zip(self.find(&VALUE_NAMES));
        let keys = [benchmark, Some(seed), long.map(|(metric, _)| metric)];
        let seeds_repeat = || !self.rows().map(|row| keys.map(|key| key.map(|key| row.cell(key)))).all_unique();
        let step = self.find(&["step"]).or_else(|| self.find(&OTHER_STEP_NAMES).filter(|_| seeds_repeat()));
        let is_other =
            |&column: &usize| ![benchmark, Some(seed), step].contains(&Some(column)) && !self.is_index(column, seed);
        let others = (0..self.header.len())
            .filter(is_other)
            .filter(|&column| long.is_none_or(|(metric, value)| column != metric && column != value));
        let (remarks, mut others): (Vec<usize>, Vec<usize>) = others.partition(|&column| self.holds_words(column));
        if let Some(column) = others.iter().find(|&&column| self.header[column].is_empty()) {
            bail!("column {} has values, but no name", column + 1);
        }
        let values = match long {
            Some((metric, value)) => {
                others.retain(|&column| !CLOCK_NAMES.contains(&&*plain(&self.header[column])));
                Values::Long { metric, value, strays: others }
            }
            None if others.is_empty() => bail!("it has no column of scores"),
            None => Values::Wide(others),
        };
        Ok(Columns { benchmark, seed, step, values, remarks })
    }
}
