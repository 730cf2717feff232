//! The command to try next.

use crate::model::{Kind, Outcome, Status};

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
    let path = if path.starts_with('-') { format!("./{path}") } else { path };
    let start = ["pybench", command, &path, "--bench", &outcome.id.name].map(str::to_owned);
    Some(start.into_iter().chain(details).chain(flags.iter().cloned()).collect())
}
