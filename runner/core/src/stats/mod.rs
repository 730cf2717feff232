//! Numerics. No I/O, and the same answer on any processor and any number of threads.

mod describe;
pub mod permutation;
mod student;

pub use describe::*;
pub use student::*;
