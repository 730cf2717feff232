use std::hint::black_box;

use super::{Data, Pair};

fn sum_of(data: &Data, each: impl Fn(u32) -> u64) -> u64 {
    data.numbers.iter().map(|&number| each(number)).fold(0, u64::wrapping_add)
}

/// Rounded, since the two ways may differ in the last bits.
fn mean_of(data: &Data, each: impl Fn(f64) -> f64) -> u64 {
    (data.reals.iter().map(|&real| each(real)).sum::<f64>() * 100.0) as u64
}

fn chain(data: &Data, step: impl Fn(u64) -> u64) -> u64 {
    data.numbers.iter().fold(1, |state, &number| step(state).wrapping_add(number.into()))
}

fn euclid(mut a: u32, mut b: u32) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.into()
}

fn binary_gcd(mut a: u32, mut b: u32) -> u64 {
    let shift = (a | b).trailing_zeros();
    a >>= a.trailing_zeros();
    while b != 0 {
        b >>= b.trailing_zeros();
        (a, b) = (a.min(b), a.abs_diff(b));
    }
    (a << shift).into()
}

fn fibonacci(n: u32) -> u64 {
    if n < 2 { n.into() } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

fn digits(mut number: u32, base: u32) -> u64 {
    let mut count = 0;
    while number > 0 {
        (number, count) = (number / base, count + 1);
    }
    count
}

fn crc_step(crc: u32) -> u32 {
    (0..8).fold(crc, |crc, _| crc >> 1 ^ (0xedb8_8320 * (crc & 1)))
}

#[inline(never)]
fn scramble_apart(state: u64) -> u64 {
    state ^ state >> 7
}

const TERMS: [f64; 6] = [0.5, -1.25, 2.0, 0.75, -0.125, 3.0];

pub const PAIRS: &[Pair] = &[
    (
        "remainder_or_mask",
        |data| {
            let size = black_box(1024);
            chain(data, |state| state % size)
        },
        |data| {
            let mask = black_box(1023);
            chain(data, |state| state & mask)
        },
    ),
    (
        "divide_or_multiply_and_shift",
        |data| {
            let ten = black_box(10);
            chain(data, |state| (state as u32 / ten).into())
        },
        |data| {
            let magic = black_box(0xcccc_cccd);
            chain(data, |state| (u64::from(state as u32) * magic) >> 35)
        },
    ),
    (
        "divide_or_reciprocal",
        |data| {
            let by = black_box(4.0);
            data.reals.iter().fold(0.0, |sum, real| (sum + real) / by).to_bits()
        },
        |data| {
            let by = black_box(0.25);
            data.reals.iter().fold(0.0, |sum, real| (sum + real) * by).to_bits()
        },
    ),
    (
        "count_bits",
        |data| sum_of(data, |number| (0..black_box(32)).map(|bit| u64::from(number >> bit & 1)).sum()),
        |data| sum_of(data, |number| number.count_ones().into()),
    ),
    (
        "greatest_common_divisor",
        |data| sum_of(data, |number| euclid(number | 1, 3_000_000_019)),
        |data| sum_of(data, |number| binary_gcd(number | 1, 3_000_000_019)),
    ),
    (
        "power_or_products",
        |data| {
            let three = black_box(3.0);
            mean_of(data, |real| real.powf(three))
        },
        |data| mean_of(data, |real| real * real * real),
    ),
    (
        "polynomial",
        |data| {
            mean_of(data, |x| (0..).zip(black_box(TERMS)).map(|(power, term)| term * x.powi(black_box(power))).sum())
        },
        |data| mean_of(data, |x| black_box(TERMS).iter().rev().fold(0.0, |sum, term| sum * x + term)),
    ),
    (
        "root_or_square",
        |data| data.reals.iter().filter(|real| real.sqrt() < 0.5).count() as u64,
        |data| data.reals.iter().filter(|&&real| real < 0.25).count() as u64,
    ),
    ("recursion_or_loop", |_| fibonacci(black_box(16)), |_| (0..black_box(16)).fold((0, 1), |(a, b), _| (b, a + b)).0),
    (
        "count_digits",
        |data| sum_of(data, |number| digits(number | 1, black_box(10))),
        |data| sum_of(data, |number| u64::from((number | 1).ilog10()) + 1),
    ),
    (
        "checksum_by_bits_or_table",
        |data| data.text.bytes().fold(0, |crc, byte| crc_step(crc ^ u32::from(byte))).into(),
        |data| {
            let table: [u32; 256] = std::array::from_fn(|byte| crc_step(byte as u32));
            data.text.bytes().fold(0, |crc, byte| crc >> 8 ^ table[usize::from(crc as u8 ^ byte)]).into()
        },
    ),
    (
        "reduce_each_or_once",
        |data| data.numbers.iter().fold(0, |sum, &number| (sum + u64::from(number)) % 65521),
        |data| sum_of(data, u64::from) % 65521,
    ),
    ("call_or_inline", |data| chain(data, scramble_apart), |data| chain(data, |state| state ^ state >> 7)),
    (
        "dynamic_or_static_call",
        |data| sum_of(data, black_box(&(|number: u32| u64::from(number >> 3)) as &dyn Fn(u32) -> u64)),
        |data| sum_of(data, |number| u64::from(number >> 3)),
    ),
    (
        "wide_or_narrow_remainder",
        |data| {
            let modulus = black_box(1_000_000_007u64);
            chain(data, |state| (u128::from(state) * 31 % u128::from(modulus)) as u64)
        },
        |data| {
            let modulus = black_box(1_000_000_007u64);
            chain(data, |state| state * 31 % modulus)
        },
    ),
    (
        "logarithm_or_leading_zeros",
        |data| sum_of(data, |number| f64::from(number | 1).log2() as u64),
        |data| sum_of(data, |number| (number | 1).ilog2().into()),
    ),
];
