//! The bytes of one file: on the host, or in memory once the guest has written to it.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use pybench_core::model::{Fault, limits};
use wasmtime_wasi::p2::{FsError, FsResult};

use super::super::failure::Refusal;
use crate::backend::wasm::worker::meter;
use crate::platform::FileExt;

/// The most that one read returns. WASI lets it return less than was asked for.
const READ_BYTES: u64 = 1 << 20;

/// How much one instance has written and not removed.
#[derive(Clone, Default)]
pub struct Quota(Arc<AtomicU64>);

impl Quota {
    /// Going past it ends the guest, which might otherwise carry on without what it meant to save.
    pub fn take(&self, bytes: u64) -> FsResult<()> {
        if bytes > limits::WRITTEN_BYTES - self.0.load(Ordering::Relaxed) {
            let cause = format!("the files that it wrote are past the limit of {} MiB", limits::WRITTEN_BYTES >> 20);
            return Err(FsError::trap(Refusal(Fault::PastLimit, cause)));
        }
        self.0.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }

    pub fn give_back(&self, bytes: u64) {
        self.0.fetch_sub(bytes, Ordering::Relaxed);
    }
}

pub struct Buffer {
    bytes: Vec<u8>,
    quota: Quota,
}

impl Buffer {
    fn resize(&mut self, length: u64) -> FsResult<()> {
        let before = self.bytes.len() as u64;
        self.quota.take(length.saturating_sub(before))?;
        self.quota.give_back(before.saturating_sub(length));
        self.bytes.resize(length as usize, 0);
        if length < before {
            self.bytes.shrink_to_fit();
        }
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.quota.give_back(self.bytes.len() as u64);
    }
}

#[derive(Clone)]
pub enum Contents {
    /// Opened for reading alone. With no length, it is the whole file.
    OnHost {
        file: Arc<File>,
        offset: u64,
        length: Option<u64>,
    },
    InMemory(Arc<Mutex<Buffer>>),
    /// `/dev/null`.
    Nothing,
}

impl Contents {
    pub fn empty(quota: &Quota) -> Self {
        Self::InMemory(Arc::new(Mutex::new(Buffer { bytes: Vec::new(), quota: quota.clone() })))
    }

    /// The same bytes in a form that can be written to.
    pub fn writable(self, quota: &Quota) -> FsResult<Self> {
        let Self::OnHost { file, offset, .. } = &self else { return Ok(self) };
        let mut buffer = Buffer { bytes: Vec::new(), quota: quota.clone() };
        buffer.resize(self.length()?)?;
        file.read_exact_at(&mut buffer.bytes, *offset)?;
        Ok(Self::InMemory(Arc::new(Mutex::new(buffer))))
    }

    pub fn length(&self) -> FsResult<u64> {
        Ok(match self {
            Self::OnHost { length: Some(length), .. } => *length,
            Self::OnHost { file, .. } => file.metadata()?.len(),
            Self::InMemory(buffer) => buffer.lock().unwrap().bytes.len() as u64,
            Self::Nothing => 0,
        })
    }

    /// Empty at the end of the file.
    pub fn read(&self, offset: u64, length: u64) -> FsResult<Vec<u8>> {
        let mut bytes = vec![0; length.min(READ_BYTES).min(self.length()?.saturating_sub(offset)) as usize];
        match self {
            _ if bytes.is_empty() => {}
            Self::OnHost { file, offset: start, .. } => file.read_exact_at(&mut bytes, start + offset)?,
            Self::InMemory(buffer) => {
                let range = offset as usize..offset as usize + bytes.len();
                bytes.copy_from_slice(&buffer.lock().unwrap().bytes[range]);
            }
            Self::Nothing => {}
        }
        meter::charge_bytes(bytes.len());
        Ok(bytes)
    }

    /// With no offset, at the end.
    pub fn write(&self, offset: Option<u64>, bytes: &[u8]) -> FsResult<()> {
        meter::charge_bytes(bytes.len());
        let Self::InMemory(buffer) = self else { return Ok(()) };
        let mut buffer = buffer.lock().unwrap();
        let length = buffer.bytes.len() as u64;
        let start = offset.unwrap_or(length);
        buffer.resize(length.max(start.saturating_add(bytes.len() as u64)))?;
        buffer.bytes[start as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    pub fn resize(&self, length: u64) -> FsResult<()> {
        if let Self::InMemory(buffer) = self { buffer.lock().unwrap().resize(length) } else { Ok(()) }
    }
}
