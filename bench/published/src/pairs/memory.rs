use std::hint::black_box;

use super::{Data, Pair};

const SIDE: usize = 32;

fn last<T: Copy + Into<u64>>(items: &[T]) -> u64 {
    black_box(items)[items.len() - 1].into()
}

/// One item at a time, which the optimiser cannot turn into a call of `memcpy`.
fn copy_each<T: Copy>(from: &[T], to: &mut [T]) {
    // SAFETY: a reference is valid for a write.
    to.iter_mut().zip(from).for_each(|(to, &from)| unsafe { std::ptr::write_volatile(to, from) });
}

fn copied<T: Copy + Default + Into<u64>, const N: usize>(from: &[T], copy: fn(&[T], &mut [T])) -> u64 {
    let mut to = [T::default(); N];
    (0..4).for_each(|_| copy(black_box(&from[..N]), black_box(&mut to)));
    last(&to)
}

fn product(data: &Data, multiply: fn(&[u32], &[u32], &mut [u32])) -> u64 {
    let (mut result, (a, b)) = ([0; SIDE * SIDE], data.numbers.split_at(SIDE * SIDE));
    multiply(a, b, &mut result);
    last(&result)
}

fn by_columns(a: &[u32], b: &[u32], result: &mut [u32]) {
    let side = black_box(SIDE);
    for (cell, own) in result.iter_mut().enumerate() {
        let terms = (0..side).map(|k| a[cell / SIDE * side + k].wrapping_mul(b[k * side + cell % SIDE]));
        *own = terms.fold(0, u32::wrapping_add);
    }
}

fn by_rows(a: &[u32], b: &[u32], result: &mut [u32]) {
    for (row, own) in a.chunks(SIDE).zip(result.chunks_mut(SIDE)) {
        for (factor, other) in row.iter().zip(b.chunks(SIDE)) {
            own.iter_mut().zip(other).for_each(|(sum, term)| *sum = sum.wrapping_add(factor.wrapping_mul(*term)));
        }
    }
}

pub const PAIRS: &[Pair] = &[
    (
        "copy_bytes",
        |data| copied::<u8, 8192>(data.text.as_bytes(), copy_each),
        |data| copied::<u8, 8192>(data.text.as_bytes(), |from, to| to.copy_from_slice(from)),
    ),
    (
        "copy_words",
        |data| copied::<u32, 2048>(&data.numbers, copy_each),
        |data| copied::<u32, 2048>(&data.numbers, |from, to| to.copy_from_slice(from)),
    ),
    (
        "push_or_extend",
        |data| {
            let mut all = Vec::new();
            data.numbers.iter().for_each(|&number| all.push(number));
            last(&all)
        },
        |data| last(&data.numbers.clone()),
    ),
    (
        "fill",
        |_| {
            let mut words = Vec::with_capacity(4096);
            (0..4096).for_each(|_| words.push(black_box(0u32)));
            last(&words)
        },
        |_| {
            let mut words = Vec::with_capacity(4096);
            words.resize(black_box(4096), 0u32);
            last(&words)
        },
    ),
    (
        "rotate",
        |data| {
            let mut all = data.numbers.clone();
            for _ in 0..8 {
                (1..all.len()).for_each(|at| all.swap(at - 1, at));
            }
            last(&all)
        },
        |data| {
            let mut all = data.numbers.clone();
            (0..8).for_each(|_| black_box(&mut all).rotate_left(1));
            last(&all)
        },
    ),
    (
        "clone_or_borrow",
        |data| data.numbers.chunks(64).map(|chunk| last(&black_box(chunk.to_vec()))).sum(),
        |data| data.numbers.chunks(64).map(last).sum(),
    ),
    (
        "clear_all_or_what_was_used",
        |data| {
            let mut seen = [0u8; 16384];
            let mark = |chunk: &[u32]| {
                black_box(&mut seen).fill(0);
                chunk
                    .iter()
                    .map(|&number| u64::from(std::mem::replace(&mut seen[number as usize % 16384], 1)))
                    .sum::<u64>()
            };
            data.numbers.chunks(32).map(mark).sum()
        },
        |data| {
            let mut seen = [0u8; 16384];
            let mark = |chunk: &[u32]| {
                let repeats =
                    chunk.iter().map(|&number| u64::from(std::mem::replace(&mut seen[number as usize % 16384], 1)));
                let repeats = repeats.sum::<u64>();
                chunk.iter().for_each(|&number| seen[number as usize % 16384] = 0);
                repeats
            };
            data.numbers.chunks(32).map(mark).sum()
        },
    ),
    ("matrix_product", |data| product(data, by_columns), |data| product(data, by_rows)),
    (
        "box_each_or_none",
        |data| data.numbers.iter().map(|&number| u64::from(*black_box(Box::new(number)))).sum(),
        |data| data.numbers.iter().map(|&number| u64::from(black_box(number))).sum(),
    ),
    (
        "vec_or_smallvec",
        |data| data.numbers.chunks(4).map(|chunk| last(&black_box(chunk.to_vec()))).sum(),
        |data| data.numbers.chunks(4).map(|chunk| last(&smallvec::SmallVec::<[u32; 4]>::from_slice(chunk))).sum(),
    ),
    (
        "checked_or_wrapping_sum",
        |data| data.numbers.iter().try_fold(0u32, |sum, number| sum.checked_add(number >> 12)).unwrap_or(0).into(),
        |data| data.numbers.iter().fold(0u32, |sum, number| sum.wrapping_add(number >> 12)).into(),
    ),
    (
        "insert_at_the_front_or_reverse",
        |data| {
            let mut all = Vec::new();
            data.numbers[..512].iter().for_each(|&number| all.insert(0, number));
            last(&all)
        },
        |data| last(&Vec::from_iter(data.numbers[..512].iter().rev().copied())),
    ),
];
