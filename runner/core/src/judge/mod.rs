//! Verdicts from numbers.

mod benchmark;
mod outcomes;
mod slot;
mod suite;
pub mod timed;

pub use benchmark::check_power;
pub use outcomes::{Evidence, outcomes};
pub use suite::{Correction, Pair, Rule, SuiteOptions, judge_suite};
