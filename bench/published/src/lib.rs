//! Timed guests on published crates. `ITEMS`, at build time, scales their work.

pub mod pairs;

use std::hint::black_box;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

fn items() -> usize {
    option_env!("ITEMS").map_or(100, |count| count.parse().expect("it is a number"))
}

#[pybench::bench(input = items())]
fn bench_strsim(items: &usize) -> usize {
    (0..*items).map(|_| strsim::damerau_levenshtein(black_box("Friedrich Nietzsche"), "Jean-Paul Sartre")).sum()
}

#[pybench::bench(input = items())]
fn bench_itoa(items: &usize) -> usize {
    (0..*items as u64).map(|item| black_box(itoa::Buffer::new().format(black_box(u64::MAX - item))).len()).sum()
}

#[pybench::bench(input = vec![STANDARD.encode([7; 300]); items()])]
fn bench_base64(texts: &[String]) -> usize {
    texts.iter().flat_map(|text| STANDARD.decode(text)).map(|bytes| bytes.len()).sum()
}
