//! Makes sure that no score depends on the virtual clock.

use pybench_core::model::{Failure, Fault, Rows, depends_on_clock, is_same_value};

use super::protocol::{Clock, SeedRun};

/// A seed that has read the usual clock runs again on a fast one, and must give the same result.
pub fn checked(
    seed: u32,
    clock: Clock,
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
    match rows.values.iter().zip(&rerun.values).position(|(usual, fast)| !is_same_value(*usual, *fast)) {
        _ if rows.slots != rerun.slots => Err(depends_on_clock(None).at(seed)),
        Some(position) => Err(depends_on_clock(Some(&rows.slots[position])).at(seed)),
        None => Ok(rows),
    }
}
