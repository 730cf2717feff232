//! Timed guests. `WORK_PERCENT`, at build time, scales their work.

use std::hint::black_box;

use pybench::rand::seq::SliceRandom;

fn scaled(work: u64) -> u64 {
    work * option_env!("WORK_PERCENT").map_or(100, |percent| percent.parse().expect("it is a number")) / 100
}

pub fn mix(mut state: u64, rounds: u64) -> u64 {
    for _ in 0..rounds {
        state = (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).wrapping_add(1);
    }
    state
}

#[pybench::bench(input = scaled(80))]
pub fn bench_timed_tiny(rounds: &u64) -> u64 {
    mix(black_box(1), *rounds)
}

/// A cycle through an array: in order, or at random with `--env HOSTILE=1`.
fn cycle() -> Vec<u32> {
    let mut order: Vec<u32> = (0..1 << 20).collect();
    if std::env::var_os("HOSTILE").is_some() {
        order.shuffle(&mut pybench::rng(0));
    }
    let mut next = vec![0; order.len()];
    order.iter().zip(order.iter().cycle().skip(1)).for_each(|(&from, &to)| next[from as usize] = to);
    next
}

#[pybench::bench(input = cycle())]
fn bench_timed_walk(next: &[u32]) -> u32 {
    next.iter().fold(0, |at, _| next[at as usize])
}
