//! pybench as a library. A [`Runner`] takes a [`config::Config`], tells an [`Observer`] how the work is
//! going, and returns reports and proposed changes. It prints nothing and asks nothing.

mod backend;
pub mod cache;
pub mod config;
mod contents;
mod discover;
mod execute;
pub mod files;
mod inputs;
pub mod platform;
pub mod report;
mod runner;
mod scratch;
mod source;
mod stop;
mod store;
mod toolchain;

pub use backend::wasm::{fuel, worker};
pub use execute::slurm::TASK_COMMAND as SLURM_TASK_COMMAND;
pub use runner::{Built, Listing, PartSummary, Renamed, Replay, Runner, Selection, Span, is_score_file, slurm_task};
pub use stop::{Ending, Stop};
pub use store::score_file::has_score_ending;
pub use toolchain::starter::Starter;

/// Hears how the work is going.
pub trait Observer: Send + Sync {
    /// Something that the user should know, such as a toolchain being installed.
    fn note(&self, _text: &str) {}
    /// What is happening now, in a stage of unknown length.
    fn status(&self, _text: &str) {}
    fn begin(&self, _steps: usize) {}
    fn advance(&self, _steps: usize) {}
}

/// Hears nothing.
pub struct Unobserved;

impl Observer for Unobserved {}
