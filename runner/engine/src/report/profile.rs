//! The hottest functions of a Firefox Profiler profile.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use super::human::{Page, Style};
use super::summary::Table;

/// Two tables of this many fit on one screen.
const FUNCTIONS: usize = 10;

#[derive(Deserialize)]
struct Profile {
    threads: Vec<Thread>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    samples: Samples,
    stack_table: Stacks,
    frame_table: Frames,
    func_table: Functions,
    string_array: Vec<String>,
}

#[derive(Deserialize)]
struct Samples {
    stack: Vec<Option<usize>>,
}

#[derive(Deserialize)]
struct Stacks {
    prefix: Vec<Option<usize>>,
    frame: Vec<usize>,
}

#[derive(Deserialize)]
struct Frames {
    func: Vec<usize>,
}

#[derive(Deserialize)]
struct Functions {
    name: Vec<usize>,
}

pub fn hottest(profile: &[u8], style: Style) -> Result<String> {
    let profile: Profile = serde_json::from_slice(profile)?;
    let thread = profile.threads.first().context("the profile is empty")?;
    let function = |stack: usize| thread.func_table.name[thread.frame_table.func[thread.stack_table.frame[stack]]];
    let samples = thread.samples.stack.iter().flatten().counts();
    // Samples in the function itself, and in it or anything that it calls.
    let mut counts: HashMap<usize, (usize, usize)> = HashMap::new();
    for (&&top, &count) in &samples {
        counts.entry(function(top)).or_default().0 += count;
        let callers: HashSet<usize> =
            std::iter::successors(Some(top), |&stack| thread.stack_table.prefix[stack]).map(function).collect();
        callers.into_iter().for_each(|caller| counts.entry(caller).or_default().1 += count);
    }
    let total: usize = samples.values().sum();
    let share = |count: usize| format!("{:.1}%", 100.0 * count as f64 / total as f64);
    let table = |title: &str, key: fn(&(usize, usize)) -> usize, below: usize| {
        let hot = counts.iter().filter(|(_, counts)| (1..below).contains(&key(counts)));
        let hottest = hot.k_largest_by_key(FUNCTIONS, |&(name, counts)| (key(counts), name));
        let row = |(&name, &(own, within)): (&usize, &(usize, usize))| {
            [share(own), share(within), readable(&thread.string_array[name])]
        };
        Table::new(["self", "total", title], hottest.map(row), FUNCTIONS)
    };
    let mut page = Page::new(style);
    page.line("", &format!("profile of {total} samples"));
    page.table(&table("hottest functions", |counts| counts.0, usize::MAX));
    // What is on every stack says nothing about where the time goes.
    let callers = table("hottest with what they call", |counts| counts.1, total - total / 50);
    if !callers.rows.is_empty() {
        page.table(&callers);
    }
    Ok(page.text)
}

/// Without the hashes in a Rust symbol.
fn readable(name: &str) -> String {
    static HASH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"::h[0-9a-f]{16}$|\[[0-9a-f]{12,16}\]").expect("it is valid"));
    HASH.replace_all(name, "").into_owned()
}
