//! Prints the name of each way of the pairs, and its nanoseconds outside the sandbox.

use std::hint::black_box;
use std::time::{Duration, Instant};

use published::pairs::{Data, Way, ways};

const BATCH: Duration = Duration::from_millis(2);
const BATCHES: usize = 15;

fn nanoseconds(way: Way, data: &Data) -> f64 {
    let batch = |calls: u32| {
        let started = Instant::now();
        (0..calls).for_each(|_| _ = black_box(way(black_box(data))));
        started.elapsed()
    };
    let calls = (0..).map(|power| 1 << power).find(|&calls| batch(calls) > BATCH).expect("the numbers do not end");
    let best = (0..BATCHES).map(|_| batch(calls)).min().expect("there are batches");
    best.as_secs_f64() * 1e9 / f64::from(calls)
}

fn main() {
    let (data, ways) = (Data::default(), Vec::from_iter(ways()));
    for pair in ways.chunks(2) {
        assert_eq!(pair[0].1(&data), pair[1].1(&data), "{} has another result than its partner", pair[0].0);
        pair.iter().for_each(|(name, way)| println!("{name} {}", nanoseconds(*way, &data)));
    }
}
