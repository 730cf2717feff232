//! Compiles one source at a time, and keeps the objects in the cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use blake3::Hash;
use itertools::Itertools;
use pybench_core::model::fingerprint;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{ZIG, is_cpp};
use crate::cache::Shelf;
use crate::toolchain::lookalike::{pattern, text_of};
use crate::toolchain::{Builder, has_ending, is_generated};
use crate::{files, platform};

const OWN_HEADERS: [(&str, &str); 2] =
    [("pybench.h", embedded!("c/pybench.h")), ("pybench_libcxx.h", embedded!("c/pybench_libcxx.h"))];
const RUNTIME: [(&str, &str); 2] =
    [("pybench.c", embedded!("c/pybench.c")), ("pybench_libcxx.c", embedded!("c/pybench_libcxx.c"))];
const TARGET_FLAGS: [&str; 4] = ["-target", "wasm32-wasi", "-O2", "-msimd128"];
/// Zig would otherwise define NDEBUG, and a failed assertion must not pass.
const FIRST_FLAGS: [&str; 3] = ["-UNDEBUG", "-ffp-contract=off", "-g0"];
/// The user's own folders are searched before these.
const LAST_FLAGS: [&str; 3] = ["-I.", "-Iinclude", "-Isrc"];
pub const HEADER_ENDINGS: [&str; 9] = ["h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "tpp", "def"];

/// A source, from the compiler's folder.
#[derive(Clone)]
pub struct Unit {
    pub source: PathBuf,
    pub flags: Vec<String>,
}

pub struct Object {
    pub source: PathBuf,
    pub key: Hash,
    pub bytes: Vec<u8>,
    /// The source and the headers, but not the compiler's or ours.
    pub inputs: Vec<PathBuf>,
}

/// What preprocessing a unit gave. It holds for as long as its inputs do.
#[derive(Serialize, Deserialize)]
struct Preprocessed {
    inputs: Vec<(std::ffi::OsString, Option<Hash>)>,
    object_key: Hash,
}

pub struct Compiler<'a> {
    pub builder: &'a Builder,
    /// Where it runs.
    pub base: PathBuf,
    pub work: PathBuf,
    /// Stands for the names of the headers there are, since a new one may hide an old one.
    headers: Hash,
}

/// The files that preprocessed text came from, by its line markers.
fn included_files(preprocessed: &str) -> BTreeSet<PathBuf> {
    let names: BTreeSet<&str> =
        preprocessed.lines().filter_map(|line| line.strip_prefix("# ")?.split('"').nth(1)).collect();
    names.into_iter().map(unescaped).collect()
}

/// Clang writes each byte that is not ASCII in octal.
fn unescaped(name: &str) -> PathBuf {
    let mut pieces = name.split('\\');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.split_at_checked(3).and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend(piece.bytes()),
        }
    }
    platform::path_from_bytes(&bytes).to_owned()
}

/// The markers hold paths, and say nothing of the code.
fn without_markers(preprocessed: &str) -> Vec<&str> {
    preprocessed.lines().filter(|line| !pattern!(r#"^# [0-9]+ ""#).is_match(line)).collect()
}

impl<'a> Compiler<'a> {
    pub fn new(builder: &'a Builder, base: PathBuf) -> Result<Self> {
        let mut walk = ignore::WalkBuilder::new(&base);
        walk.standard_filters(false)
            .hidden(true)
            .filter_entry(|entry| !entry.path().is_dir() || !is_generated(entry.path()));
        let is_header = |path: &PathBuf| has_ending(path, &HEADER_ENDINGS);
        let found = walk.build().flatten().map(ignore::DirEntry::into_path).filter(is_header);
        let headers = fingerprint(&found.map(|path| files::from_root(&path, &base)).sorted().collect_vec());
        Ok(Self { builder, work: builder.workspace(RUNTIME.into_iter().chain(OWN_HEADERS))?, base, headers })
    }

    pub fn command(&self, is_cpp: bool) -> Result<Command> {
        let mut command = self.builder.zig(&self.work)?;
        command.arg(if is_cpp { "c++" } else { "cc" }).args(TARGET_FLAGS).current_dir(&self.base);
        Ok(command)
    }

    fn command_for(&self, Unit { source, flags }: &Unit) -> Result<Command> {
        let mut command = self.command(is_cpp(source))?;
        command.args(is_cpp(source).then_some("--include=pybench_libcxx.h"));
        command.args(FIRST_FLAGS).args(flags).args(LAST_FLAGS).arg("-isystem").arg(&self.work).arg(source);
        Ok(command)
    }

    pub fn objects(&self, units: &[Unit]) -> Vec<Result<Object>> {
        units.par_iter().map(|unit| self.object(unit)).collect()
    }

    /// Our own part of every component.
    pub fn runtime(&self) -> Result<Vec<Object>> {
        let object = |(name, text): (&str, &str)| {
            let unit = Unit { source: self.work.join(name), flags: Vec::new() };
            self.compiled(unit, fingerprint(&(ZIG.id(), TARGET_FLAGS, FIRST_FLAGS, OWN_HEADERS, text)), Vec::new())
        };
        RUNTIME.into_iter().map(object).collect()
    }

    fn object(&self, unit: &Unit) -> Result<Object> {
        let cache = &self.builder.cache;
        let hash_of = |file: &Path| std::fs::read(self.base.join(file)).ok().map(|bytes| blake3::hash(&bytes));
        let own = (unit.source.as_os_str(), hash_of(&unit.source), &unit.flags);
        let key = fingerprint(&(ZIG.id(), TARGET_FLAGS, FIRST_FLAGS, LAST_FLAGS, OWN_HEADERS, self.headers, own));
        let holds = |known: &Preprocessed| {
            known.inputs.iter().all(|(file, hash)| hash.is_some() && hash_of(file.as_ref()) == *hash)
        };
        let Preprocessed { inputs, object_key } = match cache.get_value(key).filter(holds) {
            Some(known) => known,
            None => {
                let (inputs, object_key) = self.preprocess(unit)?;
                // No marker names a file that is embedded.
                let embeds =
                    inputs.iter().any(|file| pattern!(r"#[ \t]*embed").is_match(&text_of(&self.base.join(file))));
                let inputs = inputs.into_iter().map(|file| (file.clone().into(), hash_of(&file))).collect();
                let found = Preprocessed { inputs, object_key };
                if !embeds {
                    cache.put_value(key, &found);
                }
                found
            }
        };
        let inputs = inputs.into_iter().map(|(file, _)| PathBuf::from(file)).collect_vec();
        inputs.iter().try_for_each(|file| self.check_input(file))?;
        self.compiled(unit.clone(), object_key, inputs)
    }

    /// A revision has the headers that the build system has made for the working tree, unless it is configured anew.
    fn check_input(&self, file: &Path) -> Result<()> {
        let file = self.base.join(file);
        let is_configured = files::resolved(&file)
            .ancestors()
            .any(|folder| folder.join("CMakeCache.txt").exists() && !folder.join("CMakeLists.txt").exists());
        if is_configured { Ok(()) } else { self.builder.check_input(&file) }
    }

    /// Preprocessed text holds every header, so it tells exactly when to compile again.
    fn preprocess(&self, unit: &Unit) -> Result<(Vec<PathBuf>, Hash)> {
        let text = String::from_utf8_lossy(&self.builder.run(self.command_for(unit)?.arg("-E"))?).into_owned();
        let zig = self.builder.provide(&ZIG)?;
        let is_own = |file: &PathBuf| {
            let place = files::tidied(&self.base.join(file));
            !place.starts_with(&zig) && !place.starts_with(&self.work) && place.is_file()
        };
        let code_flags = unit.flags.iter().filter(|flag| !flag.starts_with("-I")).collect_vec();
        let key = fingerprint(&(
            ZIG.id(),
            TARGET_FLAGS,
            FIRST_FLAGS,
            code_flags,
            is_cpp(&unit.source),
            without_markers(&text),
        ));
        Ok((included_files(&text).into_iter().filter(is_own).collect(), key))
    }

    fn compiled(&self, unit: Unit, key: Hash, inputs: Vec<PathBuf>) -> Result<Object> {
        let bytes = self.builder.cache.get_or_make(Shelf::Built, key, || {
            self.builder
                .observer
                .status(&format!("compiling {}", files::shown(&self.base.join(&unit.source)).display()));
            let object = tempfile::Builder::new().suffix(".o").tempfile_in(&self.work)?;
            self.builder.run(self.command_for(&unit)?.arg("-c").arg("-o").arg(object.path()))?;
            files::read(object.path())
        })?;
        Ok(Object { source: unit.source, key, bytes, inputs })
    }
}
