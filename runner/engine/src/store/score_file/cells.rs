//! Numbers as spreadsheets and data frames write them.

use anyhow::{Context, Result, bail};
use itertools::Itertools;

/// What R, Julia, pandas and spreadsheets write where there is no number, in lower case.
const NOT_AVAILABLE: [&str; 12] =
    ["", "na", "n/a", "<na>", "null", "none", "nothing", "missing", "#n/a", "#num!", "#div/0!", "#value!"];

/// Which sign a file puts before decimals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decimals {
    Point,
    Comma,
    /// No cell tells.
    Unknown,
}

/// Whether `sign` could be grouping thousands, as in 12,345.
fn could_group(text: &str, sign: char) -> bool {
    let mut groups = text.trim_start_matches(['-', '+']).trim_end_matches('%').split(sign);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let starts_well = |first: &str| (1..=3).contains(&first.len()) && !first.starts_with('0') && is_digits(first);
    text.contains(sign)
        && groups.next().is_some_and(starts_well)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// The sign before the decimals, if this one cell shows it.
fn shown_by(text: &str) -> Option<Decimals> {
    let sign = text.chars().rfind(|c| ['.', ','].contains(c)).filter(|&sign| !could_group(text, sign))?;
    Some(if sign == '.' { Decimals::Point } else { Decimals::Comma })
}

impl Decimals {
    /// `usual` holds where no cell tells.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, usual: Self) -> Self {
        cells.filter_map(shown_by).dedup().at_most_one().map_or(Self::Unknown, |shown| shown.unwrap_or(usual))
    }

    /// `None` for a cell that says that it has no value.
    pub fn read(self, cell: &str) -> Result<Option<f64>> {
        if let Some(value) = cell.parse().ok().filter(|_| self != Self::Comma || !could_group(cell, '.')) {
            return Ok(Some(value));
        }
        let text = cell.to_lowercase().replace(['\u{a0}', '\u{202f}'], "").replace('−', "-");
        match &*text {
            "true" => return Ok(Some(1.0)),
            "false" => return Ok(Some(0.0)),
            text if NOT_AVAILABLE.contains(&text) => return Ok(None),
            _ => {}
        }
        let (digits, exponent) = text.strip_suffix('%').map_or((&*text, ""), |digits| (digits.trim_end(), "e-2"));
        let is_grouped_twice = |sign| could_group(digits, sign) && digits.matches(sign).count() > 1;
        let (decimal, group) = match shown_by(digits).unwrap_or(self) {
            _ if is_grouped_twice(',') => ('.', ','),
            _ if is_grouped_twice('.') => (',', '.'),
            Self::Unknown if could_group(digits, ',') => {
                bail!("`{cell}` may hold decimals or thousands: {PLAIN_ADVICE}")
            }
            Self::Comma if could_group(digits, '.') => bail!("`{cell}` stands among decimal commas: {PLAIN_ADVICE}"),
            Self::Comma => (',', '.'),
            _ => ('.', ','),
        };
        let whole = digits.split(decimal).next().unwrap_or_default();
        let plain = digits.replace(group, "").replace(decimal, ".") + exponent;
        let value = plain.parse().ok().filter(|_| !digits.contains(group) || could_group(whole, group));
        value.map(Some).with_context(|| format!("`{cell:.60}` is not a number"))
    }
}

const PLAIN_ADVICE: &str = "save numbers with one decimal sign throughout, and no separator of thousands";

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str]) -> Result<Vec<Option<f64>>> {
        let decimals = Decimals::of(cells.iter().copied(), Decimals::Unknown);
        cells.iter().map(|cell| decimals.read(cell)).collect()
    }

    #[test]
    fn other_cells_say_what_a_comma_means() {
        assert_eq!(read(&["1,234", "0,5", "1.234,5"]).unwrap(), [1.234, 0.5, 1234.5].map(Some));
        assert_eq!(read(&["1,234", "0.5", "1,234,567"]).unwrap(), [1234.0, 0.5, 1_234_567.0].map(Some));
        assert!(read(&["1,234", "7"]).is_err() && read(&["1.234", "0,5"]).is_err() && read(&["1,2,3"]).is_err());
    }

    #[test]
    fn words_and_percentages_are_numbers() {
        let values = read(&["TRUE", "false", "91.1 %", "−2", "-Inf", "1E-3"]).unwrap();
        assert_eq!(values, [1.0, 0.0, 0.911, -2.0, f64::NEG_INFINITY, 0.001].map(Some));
        assert_eq!(read(&["", "NA", "#DIV/0!"]).unwrap(), [None; 3]);
    }
}
