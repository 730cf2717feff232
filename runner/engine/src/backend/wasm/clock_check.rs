//! Makes sure that no score depends on the virtual clock.

use itertools::izip;
use pybench_core::model::{Failure, Fault, Rows, Slot, depends_on_clock, is_same_value};
use pybench_core::settings::MetricRules;

use super::protocol::{Clock, SeedRun};

/// A seed that has read the usual clock runs again on a fast one, and must give the same result.
pub fn checked(
    seed: u32,
    clock: Clock,
    ignored: &[String],
    mut run: impl FnMut(Clock) -> Result<SeedRun, Failure>,
) -> Result<Rows, Failure> {
    let SeedRun { rows, clock_reads } = run(clock)?;
    if clock_reads == 0 || clock == Clock::Work {
        return Ok(rows);
    }
    let rerun = match run(Clock::Fast { reads: clock_reads }) {
        Ok(rerun) => rerun.rows,
        Err(failure) if failure.fault == Fault::TimedOut => return Err(failure),
        Err(failure) => {
            let output = format!("on a faster clock, {}\n{}", failure.cause, failure.output);
            return Err(Failure { output, ..depends_on_clock(None).at(seed) });
        }
    };
    if rows.slots != rerun.slots {
        return Err(depends_on_clock(None).at(seed));
    }
    let moved = izip!(rows.slots.iter(), &rows.values, &rerun.values)
        .filter(|(_, usual, fast)| !is_same_value(**usual, **fast));
    let is_judged = |slot: &&Slot| !MetricRules::keys_for(&slot.metric).any(|key| ignored.iter().any(|own| own == key));
    match moved.map(|(slot, ..)| slot).find(is_judged) {
        Some(slot) => Err(depends_on_clock(Some(slot)).at(seed)),
        None => Ok(rows),
    }
}
