//! What passes through the pipes between pybench and its workers.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift};

use pybench_core::model::{Counts, Declaration, Entry, Failure, Rows, Slot};
use pybench_core::settings::ClockSetting;

use super::engine::Variant;
use crate::backend::{Batch, Counting, KeptInstance, Pace, Probe, Replayed, Replaying, Scoring};
use crate::files::any_path;
use crate::source::Departures;

#[derive(Serialize, Deserialize)]
pub struct CompiledSource {
    /// Empty if the source has a syntax error, which importing it reports.
    pub bytecode: Vec<u8>,
    pub imports: Imports,
}

/// As `compiled` in python.wit has them.
#[derive(Serialize, Deserialize)]
pub struct Imports {
    pub all: Vec<Import>,
    pub opening: Vec<String>,
    pub is_inert: bool,
}

#[derive(Serialize, Deserialize, ComponentType, Lift)]
#[component(record)]
pub struct Import {
    pub name: String,
    #[component(name = "is-standard")]
    pub is_standard: bool,
    #[component(name = "is-certain")]
    pub is_certain: bool,
}

/// How an instance's clock moves.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Clock {
    Usual,
    /// Shows whether a result depends on the clock, which a run on the usual one read this often.
    Fast {
        reads: u64,
    },
    Work,
}

impl From<ClockSetting> for Clock {
    fn from(setting: ClockSetting) -> Self {
        if setting == ClockSetting::Work { Self::Work } else { Self::Usual }
    }
}

/// What one seed's instance gave.
#[derive(Serialize, Deserialize)]
pub struct SeedRun {
    pub rows: Rows,
    pub clock_reads: u64,
}

/// What to do about the memory that importing installed packages leaves.
#[derive(Clone, Serialize, Deserialize)]
pub enum Image {
    Restore(OsString),
    Save,
    Neither,
}

#[derive(Serialize, Deserialize)]
pub struct SetUpReport {
    /// Why it cannot be shared.
    pub draw: Option<String>,
    pub clock_reads: u64,
    pub memory_bytes: u64,
    /// From now on the worker takes only sockets, and serves each with a copy of itself.
    pub is_template: bool,
    pub image: Option<Vec<u8>>,
}

/// Whose calls are followed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Followed {
    /// Those in the measured region, for as many calls as are counted.
    Timed(Counting),
    Seed(u32, Clock),
}

/// A function, as a worker knows it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    Compiled { number: u32 },
    Python { name: String, file: String },
    JavaScript { name: String, line_in_bundle: u32 },
}

/// A function as reached by one chain of calls. The first of a list is the root, and each comes after its caller.
#[derive(Clone, Serialize, Deserialize)]
pub struct CallNode {
    /// A position in the list, and the function. `None` for the root.
    pub call: Option<(usize, Callee)>,
    /// What it burns itself.
    pub fuel: f64,
}

/// Where the files of a bundle are.
#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    pub files: Vec<OsString>,
    pub extents: BTreeMap<String, Extent>,
}

#[derive(Serialize, Deserialize)]
pub struct Extent {
    /// A position among the manifest's files.
    pub file: usize,
    pub offset: u64,
    pub length: u64,
}

impl Manifest {
    pub fn has_opening_imports(&self) -> bool {
        self.extents.contains_key(super::OPENING_IMPORTS)
    }
}

/// A guest as files.
#[derive(Serialize, Deserialize)]
pub struct Loadable {
    #[serde(with = "any_path")]
    pub artifact: PathBuf,
    pub variant: Variant,
    /// The path of its manifest.
    pub bundle: Option<OsString>,
    #[serde(with = "any_path")]
    pub project: PathBuf,
    pub departures: Option<Arc<Departures>>,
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
    /// Each seed in a fresh instance.
    Score {
        entry: Entry,
        seeds: Vec<u32>,
        clock: Clock,
        ignored: Vec<String>,
    },
    SetUp {
        input_of: Option<Entry>,
        clock: Clock,
        image: Image,
    },
    /// One seed, after as much of the shared set-up as this worker has not done.
    Seed {
        entry: Entry,
        seed: u32,
        clock: Clock,
        set_up_clock: Clock,
    },
    Count {
        entry: Entry,
        counting: Counting,
        image: Image,
    },
    FollowCalls {
        entry: Entry,
        work: Followed,
        image: Image,
    },
    Time {
        entry: Entry,
        instance: KeptInstance,
        pace: Pace,
        image: Image,
    },
    Replay {
        entry: Entry,
        how: Replaying,
        shares_set_up: bool,
    },
    CompileSource {
        path: String,
        source: Vec<u8>,
    },
}

impl Task {
    pub fn gives_scores(&self) -> bool {
        matches!(
            self,
            Self::Score { .. } | Self::Seed { .. } | Self::Replay { how: Replaying { seed: Some(_), .. }, .. }
        )
    }

    /// `None` where the code can run at full speed.
    pub fn variant(&self) -> Option<Variant> {
        let is_metered = match self {
            Self::Count { .. } => return Some(Variant::Counted),
            Self::Score { clock, .. } | Self::SetUp { clock, .. } | Self::Seed { clock, .. } => *clock == Clock::Work,
            Self::Replay { how, .. } => how.profiles || how.clock == ClockSetting::Work,
            _ => false,
        };
        is_metered.then_some(Variant::Metered)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The worker is still at work.
    Alive,
    /// Live output, with the real reply still to come.
    Output(Vec<u8>),
    Declared((Vec<Declaration>, BTreeSet<Probe>)),
    SetUp(SetUpReport),
    Seeded((SeedRun, BTreeSet<Probe>)),
    Scored(Scoring),
    Counted((Counts, BTreeSet<Probe>)),
    FollowedCalls(Vec<CallNode>),
    Timed(Batch),
    Replayed(Replayed),
    CompiledSource(CompiledSource),
    /// The seeds have to run again, on code with canonical NaNs.
    MadeNan,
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
