//! What the user tells compilers.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ProjectFile;

#[derive(Clone, Default, PartialEq)]
pub struct CargoFeatures {
    pub named: Vec<String>,
    pub leaves_out_default: bool,
    pub has_all: bool,
}

/// Paths are from the project's root.
#[derive(Clone, Default, PartialEq)]
pub struct COptions {
    /// Each is a file, a folder or a glob.
    pub sources: Vec<String>,
    pub include: Vec<String>,
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    pub compile_commands: Option<PathBuf>,
}

#[derive(Clone, Default, PartialEq)]
pub struct BuildOptions {
    pub features: CargoFeatures,
    pub c: COptions,
}

impl CargoFeatures {
    /// As Cargo reads its flag, where commas and spaces separate names.
    pub fn add_named(&mut self, text: &str) {
        self.named.extend(text.split([',', ' ']).filter(|name| !name.is_empty()).map(str::to_owned));
    }

    /// Its flags, for Cargo and for pybench alike.
    pub fn words(&self) -> Vec<String> {
        let named = self.named.iter().map(|name| format!("--features={name}"));
        let switches = [("--no-default-features", self.leaves_out_default), ("--all-features", self.has_all)];
        named.chain(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned())).collect()
    }
}

impl BuildOptions {
    /// Flags add to the project file.
    pub(super) fn with_flags(mut self, flagged: &CargoFeatures) -> Self {
        self.features.named.extend(flagged.named.iter().cloned());
        self.features.leaves_out_default |= flagged.leaves_out_default;
        self.features.has_all |= flagged.has_all;
        self
    }

    /// Those of the project file at a revision's root. One that has none gets today's.
    pub(crate) fn at(&self, root: &Path, flagged: &CargoFeatures, is_borrowed: bool) -> Result<Self> {
        let own = ProjectFile::build_options_at(root)?.filter(|own| !is_borrowed || *own != Self::default());
        Ok(own.map_or_else(|| self.clone(), |own| own.with_flags(flagged)))
    }
}
