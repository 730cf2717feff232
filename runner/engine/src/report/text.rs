//! Numbers and users' text, as every format shows them.

use std::fmt::Write;

use itertools::Itertools;

use pybench_core::model::Unit;
use pybench_core::settings::{Work, WorkUnit};

/// `x` to some significant digits, at any scale.
pub fn digits(x: f64, significant: usize) -> String {
    let scientific = format!("{x:.*e}", significant - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    match exponent.parse::<i32>() {
        Ok(exponent @ -4..=6) => trim(&format!("{x:.*}", (significant as i32 - 1 - exponent).max(0) as usize)),
        _ => format!("{}e{exponent}", trim(mantissa)),
    }
}

pub fn number(x: f64) -> String {
    digits(x, 4)
}

pub fn signed(x: f64) -> String {
    format!("{}{}", if x > 0.0 { "+" } else { "" }, digits(x + 0.0, 3))
}

pub fn percent(fraction: f64) -> String {
    format!("{}%", signed(100.0 * fraction))
}

pub fn spread(mean: f64, std: f64) -> String {
    format!("{} ± {}", number(mean), digits(std, 2))
}

pub fn quantity(x: f64, unit: Unit) -> String {
    match unit {
        Unit::Count if x < 100.0 => digits(x, 3),
        Unit::Count => indicatif::HumanCount(x as u64).to_string(),
        Unit::Bytes => bytesize::ByteSize(x as u64).to_string(),
        Unit::Milliseconds => {
            let (scale, name) = [(1e3, "s"), (1.0, "ms"), (1e-3, "µs")]
                .into_iter()
                .find(|(scale, _)| x >= *scale)
                .unwrap_or((1e-6, "ns"));
            format!("{} {name}", digits(x / scale, 3))
        }
    }
}

/// The work of one second.
pub fn rate(Work { amount, unit }: Work) -> String {
    if unit == WorkUnit::Bytes {
        return format!("{}/s", quantity(amount, Unit::Bytes));
    }
    let (scale, prefix) =
        [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|own| amount >= own.0).unwrap_or((1.0, ""));
    format!("{}{prefix} items/s", digits(amount / scale, 3))
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Characters that move a cursor, reorder a line, or are illegal in XML.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

/// One line on which nothing acts: not on a terminal, and not as a command in a CI log.
pub fn inert(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line.replace("##[", "##\\[")
}

pub fn inert_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| inert(&line.replace('\t', "    ")))
}

/// A line that CI runners will not read as a `::command::`, which they look for after leading space.
pub fn unrecognisable(line: &str) -> String {
    if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line.to_owned() }
}

/// A command that can be pasted into a shell.
pub fn shell_command(words: &[String]) -> String {
    let quote = |word: &String| {
        if inert(word) == *word {
            return shlex::try_quote(word).expect("it has no control character").into_owned();
        }
        // Plain quotes would print control characters as they are.
        let mut quoted = "$'".to_owned();
        for byte in word.bytes() {
            _ = if byte.is_ascii_alphanumeric() || byte == b'_' {
                write!(quoted, "{}", byte as char)
            } else {
                write!(quoted, "\\x{byte:02x}")
            };
        }
        quoted + "'"
    };
    words.iter().map(quote).join(" ")
}

/// JSON text in which nothing acts on a terminal or a CI log.
pub fn inert_json(json: &str) -> String {
    let mut text = String::with_capacity(json.len() + 1);
    for c in json.replace("##[", "#\\u0023[").chars() {
        if c > '~' && is_active(c) { _ = write!(text, "\\u{:04x}", c as u32) } else { text.push(c) }
    }
    text + "\n"
}

/// Series as bars on one scale, averaged down to at most `width` each.
pub fn sparklines<const N: usize>(series: [&[f64]; N], width: usize) -> [String; N] {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let shrink = |values: &[f64]| {
        values
            .chunks(values.len().div_ceil(width).max(1))
            .map(|chunk| pybench_core::stats::finite_mean_std(chunk).0)
            .collect_vec()
    };
    let series = series.map(shrink);
    let (low, high) = series.iter().flatten().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let bar = |x: &f64| BARS[((x / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) * 7.0).round() as usize];
    series.map(|values| values.iter().map(bar).collect())
}
