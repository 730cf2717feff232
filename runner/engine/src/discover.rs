//! Finds the benchmarks under some paths.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use pybench_core::model::{Benchmark, Failure, Fault, Home, Problem, limits};
use pybench_core::plan::Inventory;
use pybench_core::settings::Layers;

use crate::backend::Program;
use crate::backend::wasm::{Guest, Sandbox};
use crate::execute::{Runnable, Runnables};
use crate::files;
use crate::toolchain::{Builder, Toolchain, is_generated, toolchain_of};

const BUILD_FOLDERS: [&str; 5] = ["target", "build", "dist", "site-packages", "pybench-sdk"];
/// A name past the limit is refused, and cut to this length for saying so.
const LONGEST_SHOWN_NAME: usize = 2 * limits::NAME_BYTES;

/// Something to build: a file, or a Cargo package's manifest.
struct Source {
    toolchain: &'static dyn Toolchain,
    /// The user named it, rather than its folder.
    is_named: bool,
}

/// One guest of a source.
pub struct BuiltGuest {
    /// The path that the user would name to get it again.
    pub path: PathBuf,
    pub guest: Guest,
    must_define_benchmarks: bool,
}

#[derive(Default)]
pub struct Found {
    pub inventory: Inventory,
    pub runnables: Runnables,
}

/// What some function of a program turned out to be.
struct Definition {
    path: PathBuf,
    benchmark: Result<(Benchmark, Program), Failure>,
}

pub struct Discovery<'a> {
    pub builder: Builder,
    pub sandbox: &'a Arc<Sandbox>,
    pub layers: &'a Layers,
}

/// A Cargo package goes by its folder.
fn path_of(source: &Path) -> &Path {
    if source.ends_with("Cargo.toml") { files::folder_of(source) } else { source }
}

fn about(path: &Path) -> String {
    files::shown(path_of(path)).display().to_string()
}

impl Discovery<'_> {
    pub fn find(&self, paths: &[PathBuf]) -> Found {
        let (guests, mut problems) = self.build(paths);
        let mut definitions: Vec<(String, Definition)> = Vec::new();
        for built in guests {
            let about = about(&built.path);
            match self.define(built) {
                Ok(own) => definitions.extend(own),
                Err(failure) => problems.push(Problem { about: about.clone(), failure }),
            }
            if let Err(error) = limits::check_count(definitions.len(), limits::BENCHMARKS, "benchmarks") {
                return gather(Vec::new(), vec![Problem::new(about, Fault::PastLimit, error)]);
            }
        }
        if definitions.is_empty() && problems.is_empty() {
            let cause = "no benchmark found. `pybench init --lang rust|python|js|c` writes a first one";
            problems.push(Problem::new(paths.iter().map(|path| about(path)).join(", "), Fault::NoBenchmark, cause));
        }
        gather(definitions, problems)
    }

    /// Asks a guest what it defines. Each definition comes with its name.
    fn define(&self, built: BuiltGuest) -> Result<Vec<(String, Definition)>, Failure> {
        let program = self.sandbox.adopt(built.guest);
        let declarations = program.backend.worker().declare(program.hash, self.layers.timeout())?;
        if declarations.is_empty() && built.must_define_benchmarks {
            return Err(Failure::new(Fault::NoBenchmark, "it defines no benchmark: their names start with `bench_`"));
        }
        let home = Home { path: files::shown(&built.path), program: program.hash.to_string() };
        let definition = |benchmark| Definition { path: built.path.clone(), benchmark };
        let mut definitions = Vec::new();
        for declaration in declarations {
            match declaration.resolve(&home, self.layers) {
                Ok(points) => definitions.extend(
                    points.into_iter().map(|point| (point.id.name.clone(), definition(Ok((point, program.clone()))))),
                ),
                Err(error) => {
                    let name = format!("{:.LONGEST_SHOWN_NAME$}", declaration.name);
                    definitions.push((name, definition(Err(Failure::new(Fault::BadDeclaration, error)))));
                }
            }
        }
        Ok(definitions)
    }

    /// Builds every source under `paths`, and says what could not be built.
    pub fn build(&self, paths: &[PathBuf]) -> (Vec<BuiltGuest>, Vec<Problem>) {
        let (mut sources, mut problems) = (BTreeMap::new(), Vec::new());
        for path in paths {
            if let Err(error) = add_sources(path, &mut sources) {
                problems.push(Problem::new(about(path), Fault::BadPath, error));
            }
        }
        let found: BTreeSet<&Path> = sources.keys().map(|source| path_of(source)).collect();
        let mut guests = Vec::new();
        for (source, Source { toolchain, is_named }) in &sources {
            let products = toolchain.build(&self.builder, source).unwrap_or_else(|error| {
                problems.push(Problem::new(about(source), Fault::BuildFailed, error));
                Vec::new()
            });
            for product in products {
                // A source's own build output may be stale, so the source stands for both.
                if product.made_from.is_none_or(|made_from| made_from == *source || !found.contains(&*made_from)) {
                    let must_define_benchmarks = *is_named && toolchain.expects_benchmarks();
                    guests.push(BuiltGuest {
                        path: path_of(source).to_owned(),
                        guest: product.guest,
                        must_define_benchmarks,
                    });
                }
            }
        }
        (guests, problems)
    }
}

fn gather(definitions: Vec<(String, Definition)>, problems: Vec<Problem>) -> Found {
    let mut found = Found { inventory: Inventory { problems, ..Inventory::default() }, runnables: HashMap::new() };
    for (name, namesakes) in definitions.into_iter().into_group_map() {
        let benchmark = match namesakes.into_iter().exactly_one() {
            Ok(definition) => definition.benchmark,
            Err(several) => {
                let places = several.map(|definition| about(&definition.path)).join(" and in ");
                Err(Failure::new(Fault::DefinedTwice, format!("it is defined twice, in {places}")))
            }
        };
        match benchmark {
            Ok((benchmark, program)) => {
                found.runnables.insert(name.clone(), Runnable { program, entry: benchmark.entry.clone() });
                found.inventory.benchmarks.insert(name, benchmark);
            }
            Err(failure) => _ = found.inventory.refused.insert(name, failure),
        }
    }
    found
}

fn add_sources(path: &Path, sources: &mut BTreeMap<PathBuf, Source>) -> Result<()> {
    let path = path
        .canonicalize()
        .map_err(|error| anyhow!("cannot read it: {error}. `pybench init --lang L` writes a first benchmark"))?;
    if !path.is_dir() {
        ensure!(path.is_file(), "it is not a file");
        let toolchain = toolchain_of(&path)
            .context("it is not a component (.wasm, .wat) or a source (Cargo package, .py, .js, .ts, .c, .cpp)")?;
        sources.insert(toolchain.source_of(path)?, Source { toolchain, is_named: true });
        return Ok(());
    }
    let is_searched = |entry: &ignore::DirEntry| {
        !entry.path().is_dir()
            || !(BUILD_FOLDERS.iter().any(|name| entry.file_name() == *name) || is_generated(entry.path()))
    };
    let mut walk = ignore::WalkBuilder::new(&path);
    for entry in walk.standard_filters(false).hidden(true).follow_links(true).filter_entry(is_searched).build() {
        let file = entry?.into_path();
        if let Some(toolchain) = toolchain_of(&file)
            && file.is_file()
            && toolchain.may_define_benchmarks(&file)
        {
            let source = toolchain.source_of(files::resolved(&file))?;
            sources.entry(source).or_insert(Source { toolchain, is_named: false });
        }
    }
    Ok(())
}
