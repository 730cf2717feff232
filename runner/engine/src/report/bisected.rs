//! What the formats for people say about a search of history.

use super::summary::{self, Table};
use super::text::{inert, percent};
use pybench_core::model::{Bisected, Commit, Measure, Move, Outcome, Status};

fn line(commit: &Commit) -> String {
    format!("{} {:.10} {:.72}", commit.id, commit.date, commit.subject)
}

/// `None` where nothing got worse.
pub fn conclusion(found: &Bisected) -> Option<String> {
    Some(inert(&match &found.suspects[..] {
        [] => return None,
        [commit] => format!("first bad commit: {}", line(commit)),
        several => {
            format!("the first bad commit is one of {}, of which only the last could be measured", several.len())
        }
    }))
}

pub fn change(outcome: &Outcome) -> String {
    let fuel = outcome.timed().and_then(|timed| Measure::Fuel.of_both(&timed.golden, &timed.current.cost));
    match fuel.filter(|_| outcome.status == Status::Pass) {
        Some((old, new)) => format!("fuel {}", percent(new / old - 1.0)),
        None => summary::headline(outcome),
    }
}

/// `limit` is for the commits that were skipped.
pub fn tables(found: &Bisected, limit: usize) -> Vec<Table> {
    let suspects = if found.suspects.len() > 1 { &found.suspects[..] } else { &[] };
    let moved = |Move { commit, outcome }: &Move| {
        [line(commit), outcome.id.name.clone(), change(outcome), outcome.status.label().to_owned()]
    };
    let skipped = found.skipped.iter().map(|(commit, why)| [commit.id.clone(), format!("{why:.200}")]);
    let mut tables = vec![
        Table::new(["suspect"], suspects.iter().map(|commit| [line(commit)]), usize::MAX),
        Table::new(
            ["commit", "benchmark", "change", ""],
            found.moves.as_deref().unwrap_or_default().iter().map(moved),
            usize::MAX,
        ),
        Table::new(["skipped", "because"], skipped, limit),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}
