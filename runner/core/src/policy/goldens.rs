//! Which of a timed benchmark's goldens are written.

use serde::{Deserialize, Serialize};

use super::SaveGoldens;
use crate::model::{Check, Cost, Counts, Label, Outcome, Status, Timed};

/// Which goldens a command writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Renewal {
    Missing,
    /// Those that pass stay, or else many steps inside the tolerance would add up.
    Moved,
    All,
}

/// Whether counts that were judged by `checks` no longer agree with their golden.
pub fn have_counts_moved(golden: &Cost, current: &Cost, checks: &[Check]) -> bool {
    let is_moved = |check: &Check| !check.measure.is_time() && check.status != Status::Pass;
    current
        .counts
        .as_ref()
        .is_some_and(|new| golden.counts.as_ref().is_none_or(|old| !old.are_like(new)) || checks.iter().any(is_moved))
}

/// `stored` is the label that its goldens have.
pub fn to_save(outcome: &Outcome, renewal: Renewal, stored: Option<&Label>) -> Option<SaveGoldens> {
    let Timed { current, golden, checks, .. } = outcome.timed().filter(|_| outcome.status != Status::Error)?;
    let Cost { time, counts } = current.cost.clone();
    let cost = match renewal {
        Renewal::Missing if outcome.status == Status::Fail => return None,
        Renewal::Missing => {
            Cost { time: time.filter(|_| golden.time.is_none()), counts: counts.filter(|_| golden.counts.is_none()) }
        }
        Renewal::All => Cost { time, counts },
        Renewal::Moved if outcome.status != Status::Pass && have_counts_moved(golden, &current.cost, checks) => {
            Cost { time, counts }
        }
        Renewal::Moved => {
            let is_moved = |check: &Check| check.measure.is_time() && check.status == outcome.status;
            let has_time_moved =
                matches!(outcome.status, Status::Fail | Status::Improved) && checks.iter().any(is_moved);
            let is_relabelled =
                stored.is_some_and(|stored| !stored.is_same_code_as(&outcome.id.label) || stored.source.is_none());
            let is_relabelled = is_relabelled && outcome.id.label.source.is_some();
            // The figures stand, and from now on stand for this compiler.
            let kept = golden.counts.clone().zip(counts).map(|(old, new)| Counts { compiler: new.compiler, ..old });
            Cost {
                time: time
                    .filter(|_| has_time_moved || golden.time.is_none())
                    .or(golden.time.clone().filter(|_| is_relabelled)),
                counts: kept.clone().filter(|_| is_relabelled || kept != golden.counts),
            }
        }
    };
    (cost != Cost::default()).then(|| SaveGoldens { id: outcome.id.clone(), cost, status_when_saved: None })
}
