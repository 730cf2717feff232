//! C and C++, through the clang and wasi-libc that ship in Zig.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding};

use super::lookalike::{Lookalike, captured, code_of, pattern, text_of, unused};
use super::tools::Package;
use super::{Builder, Product, Relative, SUITE_WIT, Toolchain, has_ending, text_passes};
use crate::backend::wasm::{Code, Guest};
use crate::cache::Shelf;
use crate::{files, platform};
use pybench_core::model::fingerprint;

const ZIG: Package = Package::Python { name: "ziglang", version: "0.16.0" };
const SDK: [(&str, &str); 2] = [("pybench.h", embedded!("c/pybench.h")), ("pybench.c", embedded!("c/pybench.c"))];
/// Zig would otherwise define NDEBUG, and a failed assertion must not pass.
const COMPILE_FLAGS: [&str; 10] = [
    "-target",
    "wasm32-wasi",
    "-O2",
    "-msimd128",
    "-UNDEBUG",
    "-fno-exceptions",
    "-ffp-contract=off",
    "-I.",
    "-Iinclude",
    "-Isrc",
];
const LINK_FLAGS: [&str; 2] = ["-mexec-model=reactor", "-Wl,-z,stack-size=1048576"];

pub struct Clang;

impl Toolchain for Clang {
    fn handles(&self, file: &Path) -> bool {
        has_ending(file, &["c", "cc", "cpp", "cxx"])
    }

    fn may_define_benchmarks(&self, file: &Path) -> bool {
        text_passes(file, |text| {
            text.contains("PYBENCH_")
                || text.contains("pybench.h")
                || (text.contains("seed") && !lookalikes(text).is_empty())
        })
    }

    fn build(&self, builder: &Builder, source: &Path) -> Result<Vec<Product>> {
        Ok(vec![Product { lookalikes: lookalikes(&text_of(source)), ..builder.c_file(source)?.into() }])
    }
}

fn lookalikes(text: &str) -> Vec<Lookalike> {
    let code = code_of(&pattern!(r"(?s)#\s*if\s+0\b.*?#\s*e(?:ndif|lse)").replace_all(text, " "));
    let declared = captured(pattern!(r"(?m)^\s*PYBENCH_(?:SCORED|METRICS|TIMED)\s*\(\s*(bench_\w+)\s*[,)]"), &code);
    let left_out =
        |name| Lookalike { name, cause: "it is not in the build: is it behind an `#if` that is off?".to_owned() };
    let plain = pattern!(r"\b(bench_\w+)\s*\(\s*(?:void|[\w: ]+\bseed)?\s*\)\s*\{");
    let advice = "nothing runs it: define it with a macro of pybench.h, such as PYBENCH_SCORED, or give it a name without `bench_`";
    declared.into_iter().map(left_out).chain(unused(plain, &code, advice)).collect()
}

fn is_cpp(source: &Path) -> bool {
    source.extension() != Some("c".as_ref())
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

/// The source that implements a header: beside it, or in `src` for one in `include`.
fn implementation(base: &Path, header: &Path) -> Option<PathBuf> {
    let in_src = header.iter().map(|part| if part == "include" { "src".as_ref() } else { part }).collect();
    let candidates = [header.to_owned(), in_src]
        .into_iter()
        .flat_map(|stem| ["c", "cpp", "cc", "cxx"].map(|ending| stem.with_extension(ending)));
    candidates.filter(|_| !Clang.handles(header)).find(|source| base.join(source).is_file())
}

impl Builder {
    /// Zig's own cache would miss a new header that hides an old one, so only its libraries are kept.
    pub(super) fn zig(&self, work: &Path) -> Result<Command> {
        let mut command = Command::new(self.provide(&ZIG)?.join("zig"));
        let libraries = self.cache.shelf(Shelf::Toolchains).join("zig-libraries");
        command.env("ZIG_LOCAL_CACHE_DIR", work).env("ZIG_GLOBAL_CACHE_DIR", libraries);
        Ok(command)
    }

    fn c_file(&self, path: &Path) -> Result<Guest> {
        let Relative { base, path: main } = self.relative_to_project(path);
        let work = self.workspace(SDK)?;
        let compiler = |cpp: bool| {
            let mut command = self.zig(&work)?;
            command
                .arg(if cpp { "c++" } else { "cc" })
                .args(COMPILE_FLAGS)
                .arg("-isystem")
                .arg(&work)
                .current_dir(&base);
            anyhow::Ok(command)
        };

        // Preprocessed text holds every header, so it tells exactly when to rebuild.
        let (mut sources, mut texts) = (vec![main], Vec::new());
        let mut seen = BTreeSet::new();
        while let Some(source) = sources.get(texts.len()) {
            let text =
                String::from_utf8_lossy(&self.run(compiler(is_cpp(source))?.arg("-E").arg(source))?).into_owned();
            let mut included = included_files(&text);
            included.iter().try_for_each(|file| self.check_input(&base.join(file)))?;
            included.retain(|file| file.is_relative());
            seen.extend(included.iter().map(|file| files::resolved(&base.join(file))));
            let implementations = included.iter().filter_map(|header| implementation(&base, header));
            sources.extend(implementations.filter(|source| seen.insert(files::resolved(&base.join(source)))));
            texts.push(text.replace(&*work.to_string_lossy(), ""));
        }

        let key = fingerprint(&(ZIG.id(), SDK, SUITE_WIT, COMPILE_FLAGS, LINK_FLAGS, texts));
        let component = self.cache.get_or_make(Shelf::Built, key, || {
            self.observer.status(&format!("compiling {}", files::shown(path).display()));
            let module = work.join("module.wasm");
            let mut link = compiler(sources.iter().any(|source| is_cpp(source)))?;
            self.run(link.args(LINK_FLAGS).args(&sources).arg(work.join("pybench.c")).arg("-o").arg(&module))?;
            componentize(&files::read(&module)?)
        })?;
        Ok(Guest::compiled(Code::new(component)))
    }
}

fn componentize(module: &[u8]) -> Result<Vec<u8>> {
    // Debug information holds this machine's paths, and backtraces need only the names.
    let mut stripped = wasm_encoder::Module::new();
    for payload in wasmparser::Parser::new(0).parse_all(module) {
        let payload = payload?;
        let is_debug =
            matches!(&payload, wasmparser::Payload::CustomSection(section) if section.name().starts_with(".debug"));
        if let Some((id, range)) = payload.as_section().filter(|_| !is_debug) {
            stripped.section(&wasm_encoder::RawSection { id, data: &module[range] });
        }
    }
    let (mut module, mut resolve) = (stripped.finish(), wit_parser::Resolve::new());
    let package = resolve.push_str("suite.wit", SUITE_WIT)?;
    let world = resolve.select_world(&[package], Some("suite-with-set-up"))?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    let encoder = ComponentEncoder::default().validate(true).module(&module)?;
    encoder.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?.encode()
}
