//! What pybench decides, as pure functions: which seeds to run, what the numbers mean, and what to store.
//!
//! Nothing here reads a file, a clock or the environment. `docs/architecture.md` has the glossary.

pub mod judge;
pub mod model;
pub mod plan;
pub mod policy;
pub mod settings;
pub mod stats;
#[cfg(test)]
mod testing;
