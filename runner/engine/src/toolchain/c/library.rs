//! The code that a benchmark is linked with, and the flags that each source gets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use globset::GlobBuilder;
use itertools::Itertools;

use super::compile::{Compiler, Unit};
use super::{database, is_cpp, is_source, lacks_symbols};
use crate::config::COptions;
use crate::files;
use crate::toolchain::is_generated;

const USUAL_DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];
/// What lies in a folder that starts so is not the library, and can take minutes to compile.
const OTHER_FOLDERS: [&str; 6] = ["test", "example", "bench", "fuzz", "sample", "demo"];

#[derive(Default)]
pub struct Library {
    /// Linked whole.
    pub whole: Vec<Unit>,
    /// Linked as far as it is needed.
    pub pool: Vec<Unit>,
    /// For a source that has none of its own.
    shared_flags: Vec<String>,
    /// From the project file, for all sources.
    own_flags: Vec<String>,
}

/// A standard is one language's.
fn flags_for<'a>(source: &Path, flags: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let fits = |flag: &&String| !flag.starts_with("-std=") || flag.contains("++") == is_cpp(source);
    flags.into_iter().filter(fits).cloned().collect()
}

fn is_of_library(source: &Path) -> bool {
    let is_other = |folder: &std::ffi::OsStr| {
        OTHER_FOLDERS.iter().any(|own| folder.to_string_lossy().to_lowercase().starts_with(own))
    };
    source.is_absolute() || !files::folder_of(source).iter().any(is_other)
}

/// The sources at or under a path, in order.
fn sources_under(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(path);
    walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| !is_generated(entry.path()) && !entry.path().join("CMakeCache.txt").exists());
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|file| is_source(file))
}

/// `pattern` is a file, a folder or a glob.
fn matching(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let path = files::tidied(&root.join(pattern));
    if path.exists() {
        return Ok(sources_under(&path).collect());
    }
    let way = files::from_root(&path, root);
    let glob = GlobBuilder::new(&way)
        .literal_separator(true)
        .build()
        .context("in `sources` of pybench.toml")?
        .compile_matcher();
    let top = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(root);
    Ok(sources_under(top).filter(|file| glob.is_match(files::from_root(file, root))).collect())
}

impl Compiler<'_> {
    /// A path as the compiler is given it, so that nothing of this machine's gets into the build.
    pub fn way_to(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.base).map_or(path.to_owned(), |inside| Path::new(".").join(inside))
    }
}

impl Library {
    pub fn configured(compiler: &Compiler) -> Result<Self> {
        let (builder, root) = (compiler.builder, &compiler.builder.project_root);
        let COptions { sources, include, defines, flags, compile_commands } = &builder.options.c;
        // A revision may be from before a path.
        let is_revision = builder.checkout.is_some();
        let mut library = Self::default();
        for folder in include {
            ensure!(
                is_revision || root.join(folder).is_dir(),
                "`include` in pybench.toml names `{folder}`, which is no folder"
            );
            library.own_flags.push(format!("-I{}", compiler.way_to(&files::tidied(&root.join(folder))).display()));
        }
        library.own_flags.extend(defines.iter().map(|define| format!("-D{}", define.trim_start_matches("-D"))));
        library
            .own_flags
            .extend(flags.iter().filter(|flag| !flag.starts_with("-Wl,") && !flag.starts_with("-l")).cloned());
        if let Some(path) = compile_commands {
            library.add_database(compiler, path)?;
        }
        for pattern in sources {
            let found = matching(root, pattern)?;
            ensure!(
                is_revision || !found.is_empty(),
                "`sources` in pybench.toml has `{pattern}`, which matches no C or C++ source"
            );
            let units = found.iter().map(|file| library.unit_of(&compiler.way_to(file))).collect_vec();
            library.whole.extend(units);
        }
        library.whole = library.whole.into_iter().unique_by(|unit| unit.source.clone()).collect();
        Ok(library)
    }

    /// What to try once a build that names no source has failed.
    pub fn guessed(compiler: &Compiler, mut library: Self, error: &anyhow::Error) -> Result<Option<Self>> {
        let builder = compiler.builder;
        if let Some(path) = USUAL_DATABASES.iter().find(|path| builder.working_root.join(path).is_file()) {
            library.add_database(compiler, path.as_ref())?;
        } else if lacks_symbols(error) {
            let found = sources_under(&builder.project_root.join("src")).map(|file| compiler.way_to(&file));
            library.pool =
                found.filter(|source| is_of_library(source)).map(|source| library.unit_of(&source)).collect();
        }
        Ok(Some(library).filter(|own| !own.names_no_source()))
    }

    fn add_database(&mut self, compiler: &Compiler, path: &Path) -> Result<()> {
        let units =
            database::units(compiler, path)?.into_iter().filter(|unit| is_of_library(&unit.source)).collect_vec();
        // The benchmark keeps its assertions.
        let is_shared =
            |flag: &&String| ["-I", "-D", "-std="].iter().any(|own| flag.starts_with(own)) && *flag != "-DNDEBUG";
        self.shared_flags = units.iter().flat_map(|unit| &unit.flags).filter(is_shared).unique().cloned().collect();
        let with_own =
            |Unit { source, flags }| Unit { flags: flags_for(&source, flags.iter().chain(&self.own_flags)), source };
        self.pool = units.into_iter().map(with_own).collect();
        Ok(())
    }

    pub fn names_no_source(&self) -> bool {
        self.whole.is_empty() && self.pool.is_empty()
    }

    pub fn unit_of(&self, source: &Path) -> Unit {
        let known = self.pool.iter().find(|unit| unit.source == source).cloned();
        known.unwrap_or_else(|| Unit {
            source: source.to_owned(),
            flags: flags_for(source, self.shared_flags.iter().chain(&self.own_flags)),
        })
    }
}
