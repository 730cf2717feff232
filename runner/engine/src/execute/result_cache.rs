//! The result cache: one append-only file of checksummed batches for each benchmark and its inputs.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use blake3::{Hash, OUT_LEN};
use pybench_core::model::{Rows, fingerprint};
use pybench_core::plan::ScoredJob;

use super::Runnable;
use crate::backend::Probe;
use crate::cache::{Cache, Shelf};
use crate::inputs::Inputs;

/// An interrupted run loses no more than this, or than the wait below.
const LEAST_WAIT: Duration = Duration::from_millis(10);
/// Checking a large folder before each write is slow, so the wait after it is this many times as long.
const WAIT_PER_CHECK: u32 = 20;

pub struct ResultCache {
    cache: Arc<Cache>,
    inputs: Arc<Inputs>,
    inputs_hash: Hash,
    pending: Mutex<Pending>,
}

/// The time is that of one seed.
type Frame = (Rows, Duration, Vec<Probe>);

struct Pending {
    frames: Vec<(Hash, Vec<u8>)>,
    due: Instant,
}

impl ResultCache {
    pub fn new(cache: Arc<Cache>, inputs: Arc<Inputs>) -> anyhow::Result<Self> {
        let pending = Pending { frames: Vec::new(), due: Instant::now() };
        Ok(Self { inputs_hash: inputs.hash(&cache)?, cache, inputs, pending: Mutex::new(pending) })
    }

    /// `backend` is the identity of the one that runs it.
    pub fn key(&self, backend: Hash, job: &ScoredJob, Runnable { program, entry }: &Runnable) -> Hash {
        fingerprint(&(
            backend,
            self.inputs_hash,
            program.hash,
            &job.name,
            entry,
            job.settings.timeout,
            job.settings.clock,
            job.settings.metrics.ignored(),
        ))
    }

    /// All that is cached for a benchmark, of whatever seeds.
    pub fn load(&self, key: Hash, project: &Path) -> Vec<(Rows, Duration)> {
        let mut bytes = Vec::new();
        if let Some(mut file) = self.cache.open_entry(Shelf::Results, key) {
            _ = file.read_to_end(&mut bytes);
        }
        let (mut rest, mut batches) = (&bytes[..], Vec::new());
        while let Some(((rows, seed_time, probes), after)) = read_frame(key, rest) {
            batches.extend(probes.iter().all(|probe| probe.withheld(project).is_none()).then_some((rows, seed_time)));
            rest = after;
        }
        if !rest.is_empty() {
            // Frames appended after damage could never be read.
            let whole = (bytes.len() - rest.len()) as u64;
            _ = File::options()
                .write(true)
                .open(self.cache.path(Shelf::Results, key))
                .and_then(|file| file.set_len(whole));
        }
        batches
    }

    /// Keeps a batch, soon enough that an interrupted run loses little.
    pub fn keep(&self, key: Hash, rows: &Rows, seed_time: Duration, probes: &BTreeSet<Probe>) {
        let body = postcard::to_stdvec(&(rows, seed_time, probes)).expect("rows are plain data");
        let frame =
            [&(body.len() as u64).to_le_bytes()[..], blake3::keyed_hash(key.as_bytes(), &body).as_bytes(), &body]
                .concat();
        let mut pending = self.pending.lock().unwrap();
        pending.frames.push((key, frame));
        if Instant::now() >= pending.due {
            self.write(&mut pending);
        }
    }

    pub fn finish(&self) {
        self.write(&mut self.pending.lock().unwrap());
    }

    fn write(&self, pending: &mut Pending) {
        let started = Instant::now();
        let inputs_changed = self.inputs.change().is_some();
        pending.due = Instant::now() + LEAST_WAIT.max(started.elapsed() * WAIT_PER_CHECK);
        let frames = std::mem::take(&mut pending.frames);
        // A stop clears the scratch folder away, under seeds that are still running.
        if inputs_changed || frames.is_empty() || self.cache.stop.is_requested() {
            return;
        }
        _ = std::fs::create_dir_all(self.cache.shelf(Shelf::Results));
        for (key, frame) in frames {
            self.cache.note_written(frame.len());
            let file = File::options().append(true).create(true).open(self.cache.path(Shelf::Results, key));
            _ = file.and_then(|mut file| file.write_all(&frame));
        }
    }
}

fn read_frame(key: Hash, bytes: &[u8]) -> Option<(Frame, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk::<OUT_LEN>()?;
    let (body, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    (blake3::keyed_hash(key.as_bytes(), body) == *checksum).then_some(())?;
    Some((postcard::from_bytes(body).ok()?, rest))
}
