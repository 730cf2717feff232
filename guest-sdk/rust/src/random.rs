//! Random numbers that follow from a seed.

/// The generator of [`rng`]. Its stream is the same on every platform, and it is quick in WebAssembly.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// A random number generator that follows from `seed`.
pub fn rng(seed: u32) -> Rng {
    rand::SeedableRng::seed_from_u64(seed.into())
}
