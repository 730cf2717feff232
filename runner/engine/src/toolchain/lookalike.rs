//! Reads sources as text, for what looks like a benchmark and may never have become one.

use std::path::Path;

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("it is valid"));
        &*PATTERN
    }};
}

pub(super) use pattern;

/// It is an error unless the built guest declares a benchmark of this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookalike {
    pub name: String,
    pub cause: String,
}

/// Empty for a file that cannot be read, since building it says why.
pub fn text_of(file: &Path) -> String {
    encoding_rs::UTF_8.decode(&std::fs::read(file).unwrap_or_default()).0.into_owned()
}

/// Each word that starts with `bench_`, as often as it occurs.
pub fn benchmark_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with("bench_"))
}

/// Rust or C without its comments and strings.
pub fn code_of(text: &str) -> String {
    pattern!(r#"(?s)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'\\?"'"#).replace_all(text, " ").into_owned()
}

/// The names that a pattern's groups capture.
pub fn captured(pattern: &Regex, code: &str) -> Vec<String> {
    let names = pattern.captures_iter(code).filter_map(|found| found.iter().skip(1).flatten().next());
    names.map(|name| name.as_str().to_owned()).unique().collect()
}

/// The functions that `definition` captures and that nothing else in `code` mentions, unlike helpers.
pub fn unused(definition: &Regex, code: &str, cause: &str) -> Vec<Lookalike> {
    let mentions = benchmark_words(code).counts();
    let names = captured(definition, code).into_iter().filter(|name| mentions.get(name.as_str()) == Some(&1));
    names.map(|name| Lookalike { name, cause: cause.to_owned() }).collect()
}
