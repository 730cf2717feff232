//! The arithmetic of the sign-flip test, on a block of patterns at a time.
//!
//! Each pattern has a vector lane to itself and adds up its slots in one fixed order, with no fused
//! operations. So neither the vector width nor the number of threads changes a single bit.

use multiversion::multiversion;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Direction::{Better, Worse};
use crate::stats::max_abs;

/// One random word gives a sign to each, and their sums fill four of the widest registers.
pub const LANES: usize = 32;
/// Fixed, so that a verdict is the same on every run.
const PATTERN_KEY: [u8; 32] = *b"pybench sign-flip patterns, v1..";
/// The variance cancels badly when the differences are nearly constant. This floor, as a share of
/// their sum of squares, lies well above that rounding.
const LEAST_VARIANCE: f64 = 1e-12;

pub type Lanes = [f64; LANES];

/// One slot's paired differences, scaled to at most 1.
pub struct Column {
    differences: Vec<f64>,
    /// `n` times the sum of squares, which no flip changes.
    squares: f64,
    /// A signed sum no larger than this counts as t = 0.
    negligible_sum: f64,
}

pub struct SlotColumns {
    pub plain: Column,
    /// Only where clipping changed something.
    pub clipped: Option<Column>,
}

/// The statistics of `LANES` patterns; the pairs are by `Direction`.
#[derive(Clone, Copy)]
pub struct Block {
    pub severity: [Lanes; 2],
    pub worst: [Lanes; 2],
    pub t_sum: Lanes,
    /// Minus the lowest t, plain or clipped.
    pub depth: Lanes,
}

impl Default for Block {
    fn default() -> Self {
        let zeros = [0.0; LANES];
        Self { severity: [zeros; 2], worst: [zeros; 2], t_sum: zeros, depth: [f64::MIN; LANES] }
    }
}

impl Column {
    /// `min_mean` is the size that the mean difference must exceed to count. Some difference is not 0.
    pub fn new(differences: &[f64], min_mean: f64) -> Self {
        let (n, scale) = (differences.len() as f64, max_abs(differences));
        let differences: Vec<f64> = differences.iter().map(|d| d / scale).collect();
        let squares = n * differences.iter().map(|d| d * d).sum::<f64>();
        Self { differences, squares, negligible_sum: min_mean / scale * n }
    }

    /// The t of the observed pattern, bit for bit as the kernel gets it.
    pub fn observed_t(&self) -> f64 {
        let root_of_degrees = ((self.differences.len() - 1) as f64).sqrt();
        self.t(self.differences.iter().sum(), root_of_degrees)
    }

    #[inline(always)]
    fn t(&self, sum: f64, root_of_degrees: f64) -> f64 {
        let t = sum * root_of_degrees / larger(self.squares - sum * sum, LEAST_VARIANCE * self.squares).sqrt();
        if sum.abs() > self.negligible_sum { t } else { 0.0 }
    }

    #[inline(always)]
    fn t_lanes(&self, signs: &[Lanes], root_of_degrees: f64) -> Lanes {
        let mut sums = [0.0; LANES];
        for (signs, difference) in signs.iter().zip(&self.differences) {
            for lane in 0..LANES {
                sums[lane] += signs[lane] * difference;
            }
        }
        for sum in &mut sums {
            *sum = self.t(*sum, root_of_degrees);
        }
        sums
    }
}

/// Unlike `f64::max`, one instruction: no NaN gets here.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Adds slots to a block's statistics. `signs` has a row for each seed.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn add_slots(block: &mut Block, slots: &[SlotColumns], signs: &[Lanes], t_crit: f64) {
    add_slots_at_any_width(block, slots, signs, t_crit);
}

/// Inlined, so that it is compiled anew for each caller's instruction set.
#[inline(always)]
fn add_slots_at_any_width(block: &mut Block, slots: &[SlotColumns], signs: &[Lanes], t_crit: f64) {
    let root_of_degrees = ((signs.len() - 1) as f64).sqrt();
    let (worse, better) = (Worse as usize, Better as usize);
    for slot in slots {
        let mut t = slot.plain.t_lanes(signs, root_of_degrees);
        for (lane, t) in t.iter().enumerate() {
            block.severity[worse][lane] += larger(t_crit - t, 0.0);
            block.severity[better][lane] += larger(t_crit + t, 0.0);
            block.depth[lane] = larger(-t, block.depth[lane]);
        }
        if let Some(clipped) = &slot.clipped {
            t = clipped.t_lanes(signs, root_of_degrees);
            block.depth.iter_mut().zip(t).for_each(|(depth, t)| *depth = larger(-t, *depth));
        }
        for (lane, t) in t.iter().enumerate() {
            block.worst[worse][lane] = larger(t_crit - t, block.worst[worse][lane]);
            block.worst[better][lane] = larger(t_crit + t, block.worst[better][lane]);
            block.t_sum[lane] += t;
        }
    }
}

/// Fills in the signs of some blocks, a row for each seed. Pattern 0 is the observed one.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn draw_signs(signs: &mut [Lanes], seeds: usize, first_block: usize, enumerate: bool) {
    const SIGN_BIT: u32 = 63;
    let mut stream = ChaCha8Rng::from_seed(PATTERN_KEY);
    stream.set_word_pos((first_block * seeds) as u128);
    for (rows, block) in signs.chunks_mut(seeds).zip(first_block..) {
        for (seed, row) in rows.iter_mut().enumerate() {
            // A bit for each lane.
            let flips = if enumerate {
                // Pattern number `p` flips the seeds whose bits are set in `p`.
                (0..LANES).map(|lane| (((block * LANES + lane) >> seed & 1) as u32) << lane).sum()
            } else {
                stream.next_u32() & !u32::from(block == 0)
            };
            for (lane, sign) in row.iter_mut().enumerate() {
                *sign = f64::from_bits(1f64.to_bits() | (u64::from(flips) >> lane) << SIGN_BIT);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::RngExt;

    use super::*;

    const T_CRIT: f64 = -1.7;

    fn bits(block: &Block) -> Vec<u64> {
        let all = block.severity.iter().chain(&block.worst).chain([&block.t_sum, &block.depth]);
        all.flatten().map(|value| value.to_bits()).collect()
    }

    /// The same sums, one pattern at a time and hidden from the vectoriser.
    fn scalar(block: &mut Block, slots: &[SlotColumns], signs: &[Lanes]) {
        let t = |column: &Column, lane: usize| {
            let terms = signs.iter().zip(&column.differences).map(|(row, difference)| row[lane] * difference);
            let sum = terms.fold(0.0, |sum, term| std::hint::black_box(sum + term));
            column.t(sum, ((signs.len() - 1) as f64).sqrt())
        };
        for (lane, slot) in (0..LANES).cartesian_product(slots) {
            let (plain, clipped) = (t(&slot.plain, lane), t(slot.clipped.as_ref().unwrap_or(&slot.plain), lane));
            for (side, sign) in [(0, 1.0), (1, -1.0)] {
                block.severity[side][lane] += (T_CRIT - sign * plain).max(0.0);
                block.worst[side][lane] = block.worst[side][lane].max(T_CRIT - sign * clipped);
            }
            block.t_sum[lane] += clipped;
            block.depth[lane] = larger(-clipped, larger(-plain, block.depth[lane]));
        }
    }

    type Kernel = fn(&mut Block, &[SlotColumns], &[Lanes]);

    /// Every width that this processor can run.
    fn kernels() -> Vec<(&'static str, Kernel)> {
        #[allow(unused_mut, reason = "only x86-64 has more")]
        let mut kernels: Vec<(&str, Kernel)> = vec![
            ("baseline", |block, slots, signs| add_slots_at_any_width(block, slots, signs, T_CRIT)),
            ("dispatched", |block, slots, signs| add_slots(block, slots, signs, T_CRIT)),
        ];
        #[cfg(target_arch = "x86_64")]
        macro_rules! add_if_present {
            ($feature:tt) => {
                if is_x86_feature_detected!($feature) {
                    #[target_feature(enable = $feature)]
                    fn kernel(block: &mut Block, slots: &[SlotColumns], signs: &[Lanes]) {
                        add_slots_at_any_width(block, slots, signs, T_CRIT);
                    }
                    // SAFETY: the processor has the feature.
                    kernels.push(($feature, |block, slots, signs| unsafe { kernel(block, slots, signs) }));
                }
            };
        }
        #[cfg(target_arch = "x86_64")]
        {
            add_if_present!("avx2");
            add_if_present!("avx512f");
        }
        kernels
    }

    #[test]
    fn every_vector_width_gives_the_bits_of_scalar_arithmetic() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for seeds in [2, 5, 30, 67] {
            let mut column = |min_mean| {
                Column::new(&(0..seeds).map(|_| rng.random_range(-1.0..0.7f64).powi(3)).collect_vec(), min_mean)
            };
            let slots = (0..100).map(|index| SlotColumns {
                plain: column(if index % 3 == 0 { 0.05 } else { 0.0 }),
                clipped: (index % 2 == 0).then(|| column(0.0)),
            });
            let (slots, mut signs) = (slots.collect_vec(), vec![[0.0; LANES]; seeds]);
            draw_signs(&mut signs, seeds, 3, false);
            let mut expected = Block::default();
            scalar(&mut expected, &slots, &signs);
            for (name, kernel) in kernels() {
                let mut actual = Block::default();
                kernel(&mut actual, &slots, &signs);
                assert_eq!(bits(&actual), bits(&expected), "{name} on {seeds} seeds");
            }
        }
    }

    #[test]
    fn enumerated_patterns_are_all_different_and_start_with_the_observed_one() {
        let (seeds, blocks) = (7, 4);
        let mut signs = vec![[0.0; LANES]; blocks * seeds];
        draw_signs(&mut signs, seeds, 0, true);
        let pattern = |(rows, lane): (&[Lanes], usize)| rows.iter().map(|row| row[lane] < 0.0).collect_vec();
        let patterns = signs.chunks(seeds).cartesian_product(0..LANES).map(pattern).collect_vec();
        assert_eq!((patterns.iter().unique().count(), &patterns[0]), (1 << seeds, &vec![false; seeds]));
    }

    #[test]
    fn drawn_patterns_do_not_depend_on_how_blocks_are_grouped() {
        let seeds = 11;
        let (mut together, mut alone) = (vec![[0.0; LANES]; 3 * seeds], vec![[0.0; LANES]; seeds]);
        draw_signs(&mut together, seeds, 0, false);
        draw_signs(&mut alone, seeds, 2, false);
        assert_eq!(alone, together[2 * seeds..]);
        assert!(together[..seeds].iter().all(|row| row[0] == 1.0));
    }
}
