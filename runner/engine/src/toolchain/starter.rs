//! The files that `pybench init` writes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::RUST_WORLD;
use crate::files;

#[derive(Clone, Copy)]
pub enum Starter {
    Rust,
    Python,
    Js,
    C,
}

/// The SDK comes along, since it is on no registry.
const RUST: &[(&str, &[u8])] = &[
    ("src/lib.rs", embedded!("starters/bench_example.rs").as_bytes()),
    ("Cargo.toml", embedded!("starters/package.toml").as_bytes()),
    ("pybench-sdk/Cargo.toml", embedded!("rust.toml").as_bytes()),
    ("pybench-sdk/src/abi.rs", embedded!("rust-src/abi.rs").as_bytes()),
    ("pybench-sdk/src/lib.rs", embedded!("rust-src/lib.rs").as_bytes()),
    ("pybench-sdk/src/random.rs", embedded!("rust-src/random.rs").as_bytes()),
    ("pybench-sdk/src/scores.rs", embedded!("rust-src/scores.rs").as_bytes()),
    ("pybench-sdk/src/suite.rs", embedded!("rust-src/suite.rs").as_bytes()),
    ("pybench-sdk/src/timing.rs", embedded!("rust-src/timing.rs").as_bytes()),
    ("pybench-sdk/src/world.bin", RUST_WORLD),
    ("pybench-sdk/macros/Cargo.toml", embedded!("rust-macros.toml").as_bytes()),
    ("pybench-sdk/macros/src/lib.rs", embedded!("rust-macros-src/lib.rs").as_bytes()),
    ("pybench-sdk/macros/src/arguments.rs", embedded!("rust-macros-src/arguments.rs").as_bytes()),
];

impl Starter {
    /// Writes all of the starter or, if any of its files exists, nothing. Returns the file to edit.
    pub fn write(self, folder: &Path) -> Result<PathBuf> {
        let starter = match self {
            Self::Rust => RUST,
            Self::Python => &[("bench_example.py", embedded!("starters/bench_example.py").as_bytes())],
            Self::Js => &[("bench_example.js", embedded!("starters/bench_example.js").as_bytes())],
            Self::C => &[("bench_example.c", embedded!("starters/bench_example.c").as_bytes())],
        };
        if let Some(taken) =
            starter.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
        {
            bail!("{} exists already, so nothing was written", files::shown(&taken).display());
        }
        let ignore_target = Some((".gitignore", "/target\n".as_bytes()))
            .filter(|(name, _)| matches!(self, Self::Rust) && !folder.join(name).exists());
        files::write_tree(folder, starter.iter().copied().chain(ignore_target))?;
        Ok(folder.join(starter[0].0))
    }
}
