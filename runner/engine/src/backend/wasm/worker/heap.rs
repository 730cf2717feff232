//! Follows the blocks that a guest allocates inside its measured region.

use rustc_hash::FxHashMap;

use crate::backend::wasm::instrument::Signal;

/// Since the instance was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub allocations: u64,
    pub allocated: u64,
    pub held: u64,
}

#[derive(Default)]
pub struct HeapWatch {
    pub tally: Tally,
    /// The most that has been held since someone last set this.
    pub most_held: u64,
    /// Memory that was grown with no allocator at work: one of the guest's own, under names that we do not know.
    pub grown: u64,
    /// Sizes by address.
    blocks: FxHashMap<u32, u64>,
    /// An allocator may stand on another. Only the outermost one counts.
    depth: u32,
    wanted: u64,
    replaced: Option<u32>,
    runtime: Option<u32>,
    is_at_runtime: bool,
}

impl HeapWatch {
    pub fn hear(&mut self, signal: Signal, value: u32, is_measured: bool) {
        match (signal, self.depth) {
            (Signal::Allocating, 0) => (self.wanted, self.replaced, self.depth) = (value.into(), None, 1),
            (Signal::Allocating, _) => self.depth += 1,
            (Signal::Times, 1) => self.wanted *= u64::from(value),
            (Signal::Replacing, 1) => self.replaced = Some(value),
            (Signal::Allocated | Signal::AllocatedAt, 1..) => {
                self.depth -= 1;
                if self.depth == 0 && (value != 0 || self.wanted == 0) {
                    self.finish(value, is_measured);
                }
            }
            (Signal::Freeing, 0) => self.free(value),
            (Signal::Runtime, _) => self.runtime = Some(value),
            (Signal::StoringAt, _) => self.is_at_runtime = self.runtime == Some(value),
            (Signal::HeapSize, _) if self.is_at_runtime => self.resize(value.into(), is_measured),
            _ => {}
        }
    }

    pub fn hear_growth(&mut self, bytes: u64, is_measured: bool) {
        self.grown += if is_measured && self.depth == 0 && self.runtime.is_none() { bytes } else { 0 };
    }

    fn finish(&mut self, block: u32, is_measured: bool) {
        self.replaced.inspect(|&old| self.free(old));
        if is_measured && block != 0 {
            self.tally.allocations += 1;
            self.tally.allocated += self.wanted;
            self.tally.held += self.wanted;
            self.tally.held -= self.blocks.insert(block, self.wanted).unwrap_or(0);
            self.most_held = self.most_held.max(self.tally.held);
        }
    }

    /// A runtime's own figure covers all its blocks, those of the set-up too.
    fn resize(&mut self, size: u64, is_measured: bool) {
        if is_measured && size > self.tally.held {
            self.tally.allocations += 1;
            self.tally.allocated += size - self.tally.held;
            self.most_held = self.most_held.max(size);
        }
        self.tally.held = size;
    }

    fn free(&mut self, block: u32) {
        self.tally.held -= self.blocks.remove(&block).unwrap_or(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allocator_on_top_of_another_counts_once_and_set_up_not_at_all() {
        use Signal::*;
        let mut heap = HeapWatch::default();
        let mut hear = |is_measured, signals: &[(Signal, u32)]| {
            signals.iter().for_each(|&(signal, value)| heap.hear(signal, value, is_measured));
        };
        hear(false, &[(Allocating, 999), (Allocated, 8)]);
        hear(true, &[(Allocating, 10), (Allocating, 4096), (Allocated, 5000), (Allocated, 5016), (Freeing, 8)]);
        hear(true, &[(Allocating, 3), (Times, 10), (Allocated, 64)]);
        hear(true, &[(Allocating, 100), (Replacing, 64), (Freeing, 64), (Allocated, 128)]);
        hear(false, &[(Freeing, 128)]);
        assert_eq!((heap.tally, heap.most_held), (Tally { allocations: 3, allocated: 140, held: 10 }, 110));
    }
}
