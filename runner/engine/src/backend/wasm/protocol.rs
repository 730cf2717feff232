//! What passes through the pipes between pybench and its workers.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use pybench_core::model::{Declaration, Entry, Failure, Slot};
use pybench_core::settings::ClockSetting;

use super::engine::Variant;
use crate::backend::{Batch, KeptInstance, Pace, Replayed, Replaying, Scoring};
use crate::config::Grants;
use crate::files::any_path;

/// What a worker is told first.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub parent: u32,
    pub grants: Grants,
}

#[derive(Serialize, Deserialize)]
pub struct CompiledSource {
    /// Empty if the source has a syntax error, which importing it reports.
    pub bytecode: Vec<u8>,
    pub imports: Vec<Import>,
}

/// A module that a source may import.
#[derive(Serialize, Deserialize)]
pub struct Import {
    /// Dotted; a relative one has its leading dots.
    pub name: String,
    pub is_standard: bool,
}

/// What one iteration used.
#[derive(Serialize, Deserialize)]
pub struct Usage {
    pub fuel: u64,
    pub peak_memory: u64,
}

/// A guest as files.
#[derive(Serialize, Deserialize)]
pub struct Loadable {
    #[serde(with = "any_path")]
    pub artifact: PathBuf,
    pub variant: Variant,
    pub bundle: Option<OsString>,
    #[serde(with = "any_path")]
    pub project: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub code: Loadable,
    pub timeout: Duration,
    pub task: Task,
    /// It has timed out before, and runs only to show where.
    pub traces: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Task {
    Declare,
    Score { entry: Entry, seeds: Vec<u32>, clock: ClockSetting },
    Count { entry: Entry },
    Time { entry: Entry, instance: KeptInstance, pace: Pace },
    Replay { entry: Entry, how: Replaying },
    CompileSource { path: String, source: Vec<u8> },
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The worker is still at work.
    Alive,
    /// Live output, with the real reply still to come.
    Output(Vec<u8>),
    Declared(Vec<Declaration>),
    Scored(Scoring),
    Counted(Usage),
    Timed(Batch),
    Replayed(Replayed),
    CompiledSource(CompiledSource),
    Failed(Failure),
    /// The worker's last words.
    Killed(Failure),
}

/// The slots that last went through a pipe. A long curve's are larger than its values, so each end
/// keeps them, and the same ones travel as an empty list.
#[derive(Default)]
pub struct LastSlots(Arc<Vec<Slot>>);

impl LastSlots {
    pub fn leave_out(&mut self, reply: &mut Reply) {
        let Reply::Scored(Scoring { results, .. }) = reply else { return };
        for rows in &mut results.rows {
            if rows.slots == self.0 { rows.slots = Arc::default() } else { self.0 = rows.slots.clone() }
        }
    }

    pub fn fill_in(&mut self, reply: &mut Reply) {
        let Reply::Scored(Scoring { results, .. }) = reply else { return };
        for rows in &mut results.rows {
            if rows.slots.is_empty() { rows.slots = self.0.clone() } else { self.0 = rows.slots.clone() }
        }
    }
}

/// Writes a message behind its length, in one piece.
pub fn send(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let length = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&length.to_le_bytes());
    pipe.write_all(&frame)
}

pub fn receive<T: DeserializeOwned>(mut pipe: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    pipe.read_exact(&mut length)?;
    let mut frame = vec![0; u64::from_le_bytes(length) as usize];
    pipe.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
