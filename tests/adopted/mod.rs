//! Suites that were written for other harnesses, and libraries that have builds of their own.

mod c_library;
mod criterion;
mod pytest;

use itertools::Itertools;

use crate::support::Ran;

/// Each benchmark's name and status.
fn statuses(ran: &Ran) -> String {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    ran.benchmarks().iter().map(|own| format!("{} {}", text(&own["name"]), text(&own["status"]))).sorted().join("\n")
}
