//! CSV and TSV.

use anyhow::{Context, Result, bail};
use csv::{Reader, ReaderBuilder, StringRecord, WriterBuilder};
use pybench_core::model::Record;

use super::cells::Decimals;
use super::columns::{NO_SEEDS, names_seeds};
use super::table::Table;
use crate::store::inert_cell;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A title or a few lines of comment may stand above the header.
const LINES_SEARCHED: usize = 100;

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Up to its last cell that is not empty.
fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

/// The separator, and the index among its rows of the one that names the columns.
fn find_header(text: &str) -> Option<(u8, usize)> {
    let is_header = |row: &StringRecord| {
        let names = || row.iter().map(str::trim).filter(|cell| !cell.is_empty());
        // A line such as `seed,42` above the header is a remark.
        names().any(names_seeds)
            && (names().count() > 2 || names().filter(|cell| cell.parse::<f64>().is_err()).count() > 1)
    };
    let header =
        |separator| reader(text, separator).records().take(LINES_SEARCHED).flatten().position(|row| is_header(&row));
    SEPARATORS.into_iter().find_map(|separator| Some((separator, header(separator)?)))
}

pub fn parse(text: &str) -> Result<Table> {
    let first_line =
        || format!("{NO_SEEDS}. Its first line is `{:.80}`", text.trim_start().lines().next().unwrap_or_default());
    let (separator, position) = find_header(text).with_context(first_line)?;
    let mut reader = reader(text, separator);
    let header = reader.records().nth(position).expect("it was just found")?;
    let names = header.iter().map(|name| name.trim().to_owned()).collect();
    let mut table = Table::new(names, "line", if separator == b';' { Decimals::Comma } else { Decimals::Unknown });
    let (mut lines, mut named, mut row) =
        (LineCounter { text, offset: 0, line: 1 }, width(&header), StringRecord::new());
    while reader.read_record(&mut row)? {
        // Files that were joined repeat their header.
        if width(&row) == 0 || row[0].starts_with('#') || row == header {
            continue;
        }
        // R's `write.table` gives the rows' names no header.
        if separator != b',' && width(&row) == header.len() + 1 && table.rows().next().is_none() {
            table.header.insert(0, String::new());
            named += 1;
        }
        let number = lines.line_of(&row);
        if row.len() < named || width(&row) > table.header.len() {
            let is_split = row.len() > named && separator == b',';
            let hint = if is_split { ": a decimal comma needs quotes, or semicolons between cells" } else { "" };
            bail!("line {number} has {} cells, but the header has {named}{hint}", row.len());
        }
        table.push(number, row.iter());
    }
    Ok(table)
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
