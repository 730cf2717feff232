//! Pairs of functions that give the same result in different ways, to show whether fuel follows time.

mod arithmetic;
mod collections;
mod memory;
mod text;

use pybench::rand::RngExt;

pub struct Data {
    /// Words of lower-case letters, in lines.
    text: String,
    numbers: Vec<u32>,
    reals: Vec<f64>,
}

impl Default for Data {
    fn default() -> Self {
        let mut rng = pybench::rng(1);
        let letter = |_| match rng.random_range(0..100) {
            0 => '\n',
            1..16 => ' ',
            _ => rng.random_range('a'..='z'),
        };
        Self {
            text: (0..8192).map(letter).collect(),
            numbers: pybench::rng(2).random_iter().take(2048).collect(),
            reals: pybench::rng(3).random_iter().take(2048).collect(),
        }
    }
}

pub type Way = fn(&Data) -> u64;
type Pair = (&'static str, Way, Way);

/// Each way by its name. The two of a pair follow each other.
pub fn ways() -> impl Iterator<Item = (String, Way)> {
    let pairs = [arithmetic::PAIRS, memory::PAIRS, text::PAIRS, collections::PAIRS].into_iter().flatten();
    pairs.flat_map(|&(name, a, b)| [(format!("{name}/a"), a), (format!("{name}/b"), b)])
}

fn prepare(name: &str) -> (Way, Data) {
    (ways().find(|(own, _)| own == name).expect("the sweep names it").1, Data::default())
}

#[pybench::bench(sweep(way = ways().map(|(name, _)| name)), input = prepare(&way))]
fn bench_pair((run, data): &(Way, Data)) -> u64 {
    run(data)
}
