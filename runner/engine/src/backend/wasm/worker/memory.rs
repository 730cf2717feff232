use bytesize::ByteSize;
use pybench_core::model::Fault;
use wasmtime::{Error, ResourceLimiter, Result};

use super::failure::Refusal;
use super::instance::Host;
use crate::backend::wasm::instrument::Signal;

fn out_of_memory<T>(cause: String) -> Result<T> {
    Err(Error::new(Refusal(Fault::OutOfMemory, format!("out of memory{cause}"))))
}

/// Caps the memories and tables of one instance together, and tracks the size of its memories.
pub struct MemoryBudget {
    limit: u64,
    pub memory_bytes: u64,
    table_bytes: u64,
}

impl MemoryBudget {
    pub fn new(limit: u64) -> Self {
        Self { limit, memory_bytes: 0, table_bytes: 0 }
    }

    // A trap names the cause, where a refusal would surface as some crash inside the guest.
    fn check(&self) -> Result<bool> {
        let wanted = self.memory_bytes.saturating_add(self.table_bytes);
        if wanted > self.limit {
            let (wanted, limit) = (ByteSize(wanted), ByteSize(self.limit));
            return out_of_memory(format!(
                ": it asked for {wanted}, past the limit of {limit} (--max-memory raises it)"
            ));
        }
        Ok(true)
    }
}

impl ResourceLimiter for Host {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        let added = (desired - current) as u64;
        self.heap.hear_growth(added, self.region.is_open());
        self.budget.memory_bytes = self.budget.memory_bytes.saturating_add(added);
        self.budget.check()
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        if let Some((signal, value)) = Signal::read(desired) {
            self.hear(signal, value);
            return Ok(false);
        }
        let added = ((desired - current) as u64).saturating_mul(size_of::<usize>() as u64);
        self.budget.table_bytes = self.budget.table_bytes.saturating_add(added);
        self.budget.check()
    }

    fn memory_grow_failed(&mut self, error: Error) -> Result<()> {
        out_of_memory(format!(": {error}"))
    }

    fn table_grow_failed(&mut self, error: Error) -> Result<()> {
        out_of_memory(format!(" for a table: {error}"))
    }
}
