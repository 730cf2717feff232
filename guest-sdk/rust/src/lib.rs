//! Write pybench benchmarks in Rust, in a `cdylib` or in the `benches/` folder of a crate.
//!
//! A function of a seed is scored. It returns a number, metrics, steps, or a `Result` of these.
//!
//! ```
//! use pybench::rand::RngExt;
//!
//! #[pybench::bench(n_seeds = 50, min_effect = 0.01)]
//! fn bench_guess(seed: u32) -> [(&'static str, f64); 1] {
//!     [("min:error", pybench::rng(seed).random_range(0.0..1.0))]
//! }
//! // It is still an ordinary function.
//! assert_eq!(bench_guess(7), bench_guess(7));
//! ```
//!
//! What all seeds need, such as a dataset, is made once by `input`.
//!
//! ```
//! #[pybench::bench(input = vec![0.5, 0.25])]
//! fn bench_pick(seed: u32, weights: &[f64]) -> f64 {
//!     weights[seed as usize % weights.len()]
//! }
//! assert_eq!(bench_pick(1, &[0.5, 0.25]), 0.25);
//! ```
//!
//! Any other function is timed. Its argument is made once by `input`, and may be a buffer that it takes by `&mut`.
//! Or it is made for each call by `fresh`.
//!
//! ```
//! #[pybench::bench(sweep(n = [100, 1000]), fresh = (0..n).rev().collect())]
//! fn bench_sort(mut numbers: Vec<u32>) -> Vec<u32> {
//!     numbers.sort();
//!     numbers
//! }
//! assert_eq!(bench_sort(vec![2, 1]), [1, 2]);
//! ```

#[cfg(target_family = "wasm")]
mod abi;
#[cfg(any(target_family = "wasm", feature = "rand"))]
mod random;
mod scores;
#[cfg(target_family = "wasm")]
mod suite;
mod timing;

pub use pybench_macros::bench;
pub use scores::{IntoScores, Number};
#[cfg(any(target_family = "wasm", feature = "rand"))]
pub use {rand, random::*};

/// What generated code uses. Not for people.
#[doc(hidden)]
pub mod __private {
    pub use crate::scores::Scores;
    pub use crate::timing::*;

    pub struct Benchmark {
        pub name: &'static str,
        pub settings: fn() -> Vec<(&'static str, String)>,
        pub sweeps: fn() -> Vec<(&'static str, Vec<String>)>,
        pub body: Body,
    }

    /// Scores a seed on the input that it holds.
    pub type Scorer = Box<dyn Fn(u32) -> Result<Scores, String>>;

    /// Each takes the position of a sweep's point first.
    pub enum Body {
        Scored(fn(usize, u32) -> Result<Scores, String>),
        ScoredOnInput(fn(usize) -> Scorer),
        Timed(fn(usize) -> Runner),
    }

    #[cfg(target_family = "wasm")]
    pub use inventory::submit as register;

    /// Outside WebAssembly a benchmark is only type-checked.
    #[cfg(not(target_family = "wasm"))]
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __register {
        ($benchmark:expr) => {
            #[used]
            static BENCHMARK: $crate::__private::Benchmark = $benchmark;
        };
    }
    #[cfg(not(target_family = "wasm"))]
    pub use __register as register;
}
