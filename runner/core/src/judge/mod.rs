//! Verdicts from numbers.

mod benchmark;
mod metrics;
mod outcomes;
mod power;
mod rounds;
mod slot;
mod suite;
mod tails;
pub mod timed;

pub use metrics::check_finite;
pub use outcomes::{Evidence, outcomes};
pub use power::check_power;
pub use rounds::Rounds;
use suite::Pair;
pub use suite::{Correction, Rule, SuiteOptions};
