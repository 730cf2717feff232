//! CSV and TSV.

use anyhow::{Context, Result, bail};
use csv::{ReaderBuilder, StringRecord, WriterBuilder};
use itertools::Itertools;
use pybench_core::model::Record;

use super::cells::Decimals;
use super::columns::{NO_SEEDS, names_seeds};
use super::table::{Row, Table};
use crate::store::inert_cell;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A title or a few lines of comment may stand above the header.
const LINES_SEARCHED: usize = 100;

fn rows(text: &str, separator: u8) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    reader.from_reader(text.as_bytes()).into_records()
}

/// The separator, and the index among its rows of the one that names the columns.
fn find_header(text: &str) -> Option<(u8, usize)> {
    let is_header = |row: &StringRecord| {
        let names = || row.iter().map(str::trim).filter(|cell| !cell.is_empty());
        // A line such as `seed,42` above the header is a remark.
        names().any(names_seeds)
            && (names().count() > 2 || names().filter(|cell| cell.parse::<f64>().is_err()).count() > 1)
    };
    let header = |separator| rows(text, separator).take(LINES_SEARCHED).flatten().position(|row| is_header(&row));
    SEPARATORS.into_iter().find_map(|separator| Some((separator, header(separator)?)))
}

pub fn parse(text: &str) -> Result<Table> {
    let first_line =
        || format!("{NO_SEEDS}. Its first line is `{:.80}`", text.trim_start().lines().next().unwrap_or_default());
    let (separator, position) = find_header(text).with_context(first_line)?;
    let mut all = rows(text, separator).skip(position);
    let mut header = all.next().expect("it was just found")?;
    // Files that were joined repeat their header.
    let is_data = |row: &StringRecord| {
        row.iter().any(|cell| !cell.trim().is_empty()) && !row[0].starts_with('#') && *row != header
    };
    let rows: Vec<StringRecord> = all.filter_ok(is_data).try_collect()?;
    let width =
        |row: &StringRecord| row.iter().positions(|cell| !cell.trim().is_empty()).last().map_or(0, |last| last + 1);
    // R's `write.table` gives the rows' names no header.
    if separator != b',' && rows.iter().all(|row| width(row) == header.len() + 1) {
        header = [""].into_iter().chain(&header).collect();
    }
    let mut lines = LineCounter { text, offset: 0, line: 1 };
    let (named, mut table_rows) = (width(&header), Vec::with_capacity(rows.len()));
    for cells in rows {
        let number = lines.line_of(&cells);
        if cells.len() < named || width(&cells) > header.len() {
            let hint = if cells.len() > named && separator == b',' {
                ": a decimal comma needs quotes, or semicolons between cells"
            } else {
                ""
            };
            bail!("line {number} has {} cells, but the header has {named}{hint}", cells.len());
        }
        table_rows.push(Row { number, cells });
    }
    let usual_decimals = if separator == b';' { Decimals::Comma } else { Decimals::Unknown };
    Ok(Table {
        header: header.iter().map(|name| name.trim().to_owned()).collect(),
        rows: table_rows,
        row_word: "line",
        usual_decimals,
    })
}

/// The reader places a row before the empty lines that it skipped.
struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl LineCounter<'_> {
    fn line_of(&mut self, row: &StringRecord) -> usize {
        let rest = &self.text[row.position().map_or(self.offset, |position| position.byte() as usize)..];
        let start = self.text.len() - rest.trim_start_matches(['\r', '\n']).len();
        self.line += self.text[self.offset..start].matches('\n').count();
        self.offset = start;
        self.line
    }
}

/// One row a value.
pub fn format(records: impl Iterator<Item = Record>, separator: u8) -> Result<Vec<u8>> {
    let mut table = WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    table.write_record(["benchmark", "seed", "step", "metric", "value"])?;
    for record in records {
        let (name, scores) = (inert_cell(&record.name), record.all_scores());
        for (index, slot) in scores.slots.iter().enumerate() {
            let metric = inert_cell(&slot.metric);
            for (seed, value) in scores.seeds.iter().zip(scores.column(index)) {
                table.serialize((&name, seed, slot.step, &metric, value))?;
            }
        }
    }
    Ok(table.into_inner()?)
}
