//! The table of a timed sweep, for spreadsheets and plotting.

use anyhow::Result;
use itertools::Itertools;

use super::golden::{Goldens, architecture_stem, file_stem};
use super::inert_cell;
use crate::files::{self, Durability};
use pybench_core::model::{Counts, Point, TimeStats};

const FIGURES: [&str; 10] = [
    "mean_ms",
    "stddev_ms",
    "median_ms",
    "min_ms",
    "max_ms",
    "trimmed_mean_ms",
    "mad_ms",
    "iqr_ms",
    "fuel",
    "peak_memory",
];

pub struct SweepRow<'a> {
    pub point: &'a Point,
    pub time: &'a TimeStats,
    pub counts: Option<&'a Counts>,
}

/// Writes a table for each sweep and architecture.
pub fn write<'a>(goldens: &Goldens, rows: impl Iterator<Item = SweepRow<'a>>) -> Result<()> {
    let rows = rows.sorted_by_key(|row| row.point.position);
    let sweeps = rows.into_group_map_by(|row| (&row.point.function, &row.time.architecture));
    sweeps.values().try_for_each(|rows| write_table(goldens, rows))
}

fn write_table(goldens: &Goldens, rows: &[SweepRow]) -> Result<()> {
    let SweepRow { point: sweep, time, .. } = rows[0];
    let path =
        goldens.folder.join(format!("{}-{}.csv", file_stem(&sweep.function), architecture_stem(&time.architecture)));
    let mut table = csv::Writer::from_writer(Vec::new());
    let parameters = sweep.assignments().into_iter().map(|(name, _)| name).collect_vec();
    let header = ["timestamp"].iter().chain(&parameters).chain(&FIGURES);
    table.write_record(header.map(|name| inert_cell(name)))?;
    for SweepRow { point, time: t, counts } in rows {
        let times = [t.mean, t.stddev, t.median, t.min, t.max, t.trimmed_mean, t.mad, t.iqr].map(|ms| ms.to_string());
        let counts =
            counts.map_or(Default::default(), |counts| [counts.fuel, counts.memory()].map(|count| count.to_string()));
        let values = parameters.iter().map(|name| inert_cell(point.value_of(name).unwrap_or_default()));
        table.write_record([inert_cell(&t.timestamp)].into_iter().chain(values).chain(times).chain(counts))?;
    }
    files::replace(&path, &table.into_inner()?, Durability::Disposable)
}
