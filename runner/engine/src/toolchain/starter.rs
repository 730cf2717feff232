//! The files that `pybench init` writes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::SUITE_WIT;
use crate::files;

#[derive(Clone, Copy)]
pub enum Starter {
    Rust,
    Python,
    Js,
    C,
}

/// The SDK comes along, since it is on no registry.
const RUST: &[(&str, &str)] = &[
    ("src/lib.rs", embedded!("starters/bench_example.rs")),
    ("Cargo.toml", embedded!("starters/package.toml")),
    ("pybench-sdk/Cargo.toml", embedded!("rust.toml")),
    ("pybench-sdk/wit/suite.wit", SUITE_WIT),
    ("pybench-sdk/src/lib.rs", embedded!("rust-src/lib.rs")),
    ("pybench-sdk/src/scores.rs", embedded!("rust-src/scores.rs")),
    ("pybench-sdk/src/suite.rs", embedded!("rust-src/suite.rs")),
    ("pybench-sdk/src/timing.rs", embedded!("rust-src/timing.rs")),
    ("pybench-sdk/macros/Cargo.toml", embedded!("rust-macros.toml")),
    ("pybench-sdk/macros/src/lib.rs", embedded!("rust-macros-src/lib.rs")),
    ("pybench-sdk/macros/src/arguments.rs", embedded!("rust-macros-src/arguments.rs")),
];

impl Starter {
    /// Writes all of the starter or, if any of its files exists, nothing. Returns the file to edit.
    pub fn write(self, folder: &Path) -> Result<PathBuf> {
        let starter = match self {
            Self::Rust => RUST,
            Self::Python => &[("bench_example.py", embedded!("starters/bench_example.py"))],
            Self::Js => &[("bench_example.js", embedded!("starters/bench_example.js"))],
            Self::C => &[("bench_example.c", embedded!("starters/bench_example.c"))],
        };
        if let Some(taken) =
            starter.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
        {
            bail!("{} exists already, so nothing was written", files::shown(&taken).display());
        }
        let ignore_target = Some((".gitignore", "/target\n"))
            .filter(|(name, _)| matches!(self, Self::Rust) && !folder.join(name).exists());
        files::write_tree(
            folder,
            starter.iter().copied().chain(ignore_target).map(|(name, text)| (name, text.as_bytes())),
        )?;
        Ok(folder.join(starter[0].0))
    }
}
