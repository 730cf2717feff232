//! The fixed limits. Time and memory are flags instead.

use anyhow::{Result, ensure};

/// The host allocates for each open handle, outside the guest's own limit on memory.
pub const HANDLES: usize = 10_000;
/// What one instance has written is held in memory, for each core at once.
pub const WRITTEN_BYTES: u64 = 256 << 20;
/// A component is read and compiled whole, in memory.
pub const COMPONENT_BYTES: u64 = 512 << 20;
/// These three lie far beyond real use, and turn a runaway loop into a quick refusal.
pub const BENCHMARKS: usize = 100_000;
pub const SEEDS: usize = 100_000;
pub const SLOTS: usize = 1_000_000;
/// Seeds times slots: 400 MB as doubles, of which judging holds a few copies.
pub const VALUES: usize = 50_000_000;
/// A name is repeated in every report and record.
pub const NAME_BYTES: usize = 1024;
/// Each sign pattern takes 64 bytes while a benchmark is judged, so this is 1 GiB.
pub const PATTERNS: usize = 1 << 24;

pub fn check_count(count: usize, limit: usize, what: &str) -> Result<()> {
    ensure!(count <= limit, "{count} {what} is past the limit of {limit}");
    Ok(())
}

pub fn check_name(name: &str) -> Result<()> {
    ensure!(
        name.len() <= NAME_BYTES,
        "the name `{name:.40}...` has {} bytes, past the limit of {NAME_BYTES}",
        name.len()
    );
    Ok(())
}

pub fn check_shape(seeds: usize, slots: usize) -> Result<()> {
    check_count(seeds, SEEDS, "seeds")?;
    check_count(slots, SLOTS, "values for one seed (steps x metrics)")?;
    check_count(seeds * slots, VALUES, "values (seeds x steps x metrics)")
}
