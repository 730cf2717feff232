//! The plain data in which the stages meet.

mod benchmark;
mod failure;
mod functions;
mod label;
pub mod limits;
mod outcome;
mod pattern;
mod record;
mod results;
mod returned;
mod scores;
mod timing;
mod warning;

pub use benchmark::*;
pub use failure::*;
pub use functions::*;
pub use label::*;
pub use outcome::*;
pub use pattern::*;
pub use record::*;
pub use results::*;
pub use returned::*;
pub use scores::*;
pub use timing::*;
pub use warning::*;

/// Hashes any serialisable value; the encoding keeps neighbouring fields apart.
pub fn fingerprint(value: &impl serde::Serialize) -> blake3::Hash {
    blake3::hash(&postcard::to_stdvec(value).expect("plain data serialises"))
}
