//! The command to try next.

use crate::model::{Kind, Outcome, Status, Verdict};

fn as_operand(path: String) -> String {
    if path.starts_with('-') { format!("./{path}") } else { path }
}

/// Where the old side's code can be run from.
#[derive(Clone)]
pub enum OldCode {
    Path(String),
    Revision(String),
}

/// The comparison that settles a close call, or names the functions whose fuel has moved.
pub fn comparing_step(outcome: &Outcome, old: OldCode, flags: &[String]) -> Option<Vec<String>> {
    let (seeds, new) =
        (outcome.verdict().and_then(Verdict::seeds_to_settle), outcome.id.home.as_ref()?.path.display().to_string());
    let old = match old {
        OldCode::Path(path) => vec![as_operand(path)],
        OldCode::Revision(revision) => vec!["--against".to_owned(), revision],
    };
    let mut rest = vec![as_operand(new), "--bench".to_owned(), outcome.id.name.clone()];
    rest.extend(seeds.into_iter().flat_map(|seeds| ["--n-seeds".to_owned(), seeds.to_string()]));
    Some([&["pybench".to_owned(), "compare".to_owned()], &old[..], &rest, flags].concat())
}

/// `flags` recreate the run's sandbox and stores.
pub fn next_step(outcome: &Outcome, flags: &[String], offers_update: bool) -> Option<Vec<String>> {
    let path = outcome.id.home.as_ref()?.path.display().to_string();
    let error = outcome.error.as_ref();
    if error.is_some_and(|failure| failure.in_old) {
        return None;
    }
    let failed_verdict = outcome.verdict().filter(|verdict| verdict.status == Status::Fail);
    let worst_seed = failed_verdict.and_then(|verdict| verdict.worst_seeds.first()).map(|change| change.seed);
    let seed = error.and_then(|failure| failure.seed).or(worst_seed);
    let (command, details) = match (outcome.status, outcome.kind, seed) {
        (Status::Improved, ..) if offers_update => ("update", vec![]),
        (_, _, Some(seed)) => ("replay", vec!["--seed".to_owned(), seed.to_string()]),
        (Status::Fail, Some(Kind::Timed), _) => ("replay", vec!["--profile".to_owned(), "profile.json".to_owned()]),
        (Status::Error, Some(Kind::Timed), _) if error.is_some_and(|failure| failure.is_guests()) => ("replay", vec![]),
        _ => return None,
    };
    let start = ["pybench", command, &as_operand(path), "--bench", &outcome.id.name].map(str::to_owned);
    Some(start.into_iter().chain(details).chain(flags.iter().cloned()).collect())
}
