//! Fixed work whose time shows how much of the machine a benchmark had. CPU time does not show that.

use std::hint::black_box;
use std::time::Duration;

use cpu_time::ThreadTime;

/// Larger than a core's own caches, so that it lives in the shared one and in memory.
const WALKED_BYTES: usize = 32 << 20;
const STEPS: usize = 100_000;
const WALKS: usize = 5;
/// Each step lands on another page and another line, where no prefetcher follows.
const STRIDE: usize = 4096 + 64;

/// Times a loop that only the core's issue rate limits. It slows by up to half, as guests do, while the core's other
/// hardware thread is busy.
pub fn reference_loop() -> Duration {
    let started = ThreadTime::now();
    for _ in 0..50_000 {
        // SAFETY: these instructions do nothing.
        unsafe { std::arch::asm!(".rept 64", "nop", ".endr", options(nomem, nostack, preserves_flags)) };
    }
    started.elapsed()
}

/// Times a walk through memory, which slows while others use the shared cache or the way to memory.
/// `memory` may be kept from one walk to the next, since getting it takes longer than the walk.
pub fn reference_walk(memory: &mut Vec<u8>) -> Duration {
    memory.resize(WALKED_BYTES, 1);
    let mut at = 0;
    let mut times = [(); WALKS].map(|()| {
        let started = ThreadTime::now();
        for _ in 0..STEPS {
            at = (at + STRIDE) % WALKED_BYTES;
            memory[at] = memory[at].wrapping_add(1);
        }
        black_box(&mut *memory);
        started.elapsed()
    });
    times.sort();
    times[WALKS / 2]
}
