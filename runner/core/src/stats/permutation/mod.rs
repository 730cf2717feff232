//! The sign-flip test over all the slots of a benchmark.
//!
//! If a change did nothing, each seed's differences are as likely to have the opposite sign. So every
//! pattern of flips gets the statistics that the observed one gets, and p says how unusual those are.

mod kernel;
mod shares;

use rayon::prelude::*;

use self::kernel::{Block, LANES, Lanes};
pub use self::kernel::{Column, SlotColumns};
use self::shares::Statistics;

/// Below this many multiplications, threads cost more than they save.
pub(crate) const WORK_PER_TASK: usize = 1 << 20;
/// At 256 bytes a row, the signs of a group of blocks then stay in the second-level cache.
const SIGN_ROWS_AT_ONCE: usize = 1024;
/// Larger groups would leave too few of them to share among threads.
const MOST_BLOCKS_AT_ONCE: usize = 16;
/// So many slots' differences stay in cache while they meet each block of a group.
const SLOTS_AT_ONCE: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Worse,
    /// The mirror image, with all differences negated.
    Better,
}

/// The smallest p that so many seeds can give.
pub fn p_floor(seeds: usize) -> f64 {
    0.5f64.powi(seeds as i32)
}

/// The fewest seeds whose smallest possible p is below `level`.
pub fn seeds_to_reach(level: f64) -> usize {
    (1..).find(|&n| p_floor(n) < level || p_floor(n) == 0.0).expect("the floor falls to 0")
}

/// Whether all `2^seeds` patterns fit in `n_perm`.
pub fn enumerates(seeds: usize, n_perm: usize) -> bool {
    seeds < usize::BITS as usize && 1 << seeds <= n_perm
}

/// The three statistics under every pattern.
pub struct NullDistribution {
    blocks: Vec<Block>,
    patterns: usize,
}

impl NullDistribution {
    pub fn new(slots: &[SlotColumns], seeds: usize, n_perm: usize, t_crit: f64) -> Self {
        let enumerate = enumerates(seeds, n_perm);
        let patterns = if enumerate { 1 << seeds } else { n_perm + 1 };
        let mut blocks = vec![Block::default(); patterns.div_ceil(LANES)];
        let group_size = (SIGN_ROWS_AT_ONCE / seeds).clamp(1, MOST_BLOCKS_AT_ONCE);
        let groups_per_task = WORK_PER_TASK.div_ceil(group_size * LANES * seeds * slots.len());
        blocks.par_chunks_mut(group_size).enumerate().with_min_len(groups_per_task).for_each_init(
            || vec![[0.0; LANES]; group_size * seeds],
            |signs, (index, group)| {
                kernel::draw_signs(signs, seeds, index * group_size, enumerate);
                score_group(group, slots, signs, seeds, t_crit);
            },
        );
        Self { blocks, patterns }
    }

    /// The observed pattern's share under severity.
    pub fn severity_p(&self, direction: Direction) -> f64 {
        shares::observed_share(&self.severity(direction))
    }

    /// See [`Statistics::combined_p`].
    pub fn combined_p(&self, direction: Direction) -> f64 {
        let drift_sign = if direction == Direction::Worse { -1.0 } else { 1.0 };
        let statistics = Statistics {
            severity: self.severity(direction),
            worst: self.statistic(|block| block.worst[direction as usize]),
            drift: self.statistic(|block| block.t_sum.map(|sum| drift_sign * sum)),
        };
        statistics.combined_p()
    }

    /// As p, from drift and the worst slot alone, with no need for a flagged slot.
    pub fn lean(&self) -> f64 {
        let drift = self.statistic(|block| block.t_sum.map(|sum| -sum));
        shares::best_of_two_p(&drift, &self.statistic(|block| block.depth))
    }

    fn severity(&self, direction: Direction) -> Vec<f64> {
        self.statistic(|block| block.severity[direction as usize])
    }

    /// One value for each pattern, the observed one first.
    fn statistic(&self, lanes: impl Fn(&Block) -> Lanes) -> Vec<f64> {
        let mut values = self.blocks.iter().map(lanes).collect::<Vec<_>>().into_flattened();
        values.truncate(self.patterns);
        values
    }
}

/// A few slots at a time meet a whole group of blocks, so that each comes from memory once.
fn score_group(group: &mut [Block], slots: &[SlotColumns], signs: &[Lanes], seeds: usize, t_crit: f64) {
    for slots in slots.chunks(SLOTS_AT_ONCE) {
        for (block, signs) in group.iter_mut().zip(signs.chunks(seeds)) {
            kernel::add_slots(block, slots, signs, t_crit);
        }
    }
}
