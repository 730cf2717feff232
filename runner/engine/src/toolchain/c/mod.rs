//! C and C++, through the clang and wasi-libc that ship in Zig.

mod compile;
mod database;
mod library;
mod symbols;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use pybench_core::model::fingerprint;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding};

use self::compile::{Compiler, HEADER_ENDINGS, Object, Unit};
use self::library::Library;
use super::lookalike::{Lookalike, captured, code_of, pattern, text_of, unused};
use super::tools::Package;
use super::{Builder, Product, Relative, SUITE_WIT, Toolchain, has_ending, suite_world, text_passes};
use crate::backend::wasm::{Code, Guest};
use crate::cache::Shelf;
use crate::contents::Contents;
use crate::files;

const ZIG: Package = Package::Python { name: "ziglang", version: "0.16.0" };
const LINK_FLAGS: [&str; 2] = ["-mexec-model=reactor", "-Wl,-z,stack-size=1048576"];
const LINK_ADVICE: &str = "Name the library's `sources`, or its `compile_commands`, under [c] in pybench.toml";

pub struct Clang;

impl Toolchain for Clang {
    fn handles(&self, file: &Path) -> bool {
        is_source(file) || has_ending(file, &HEADER_ENDINGS)
    }

    fn may_define_benchmarks(&self, file: &Path) -> bool {
        if !is_source(file) {
            return has_stranded_benchmarks(file);
        }
        text_passes(file, |text| {
            text.contains("PYBENCH_")
                || text.contains("pybench.h")
                || (text.contains("seed") && !lookalikes(text).is_empty())
        })
    }

    fn build(&self, builder: &Builder, source: &Path) -> Result<Vec<Product>> {
        ensure!(
            is_source(source),
            "it is a header, so its benchmarks run only from a .c or .cpp file that includes it"
        );
        Ok(vec![Product { lookalikes: lookalikes(&text_of(source)), ..builder.c_file(source)?.into() }])
    }
}

const SOURCE_ENDINGS: [&str; 6] = ["c", "cpp", "cc", "cxx", "c++", "C"];

fn is_source(file: &Path) -> bool {
    has_ending(file, &SOURCE_ENDINGS)
}

fn declared_names(code: &str) -> Vec<String> {
    captured(pattern!(r"(?m)^\s*PYBENCH_(?:SCORED|METRICS|TIMED)\s*\(\s*(bench_\w+)\s*[,)]"), code)
}

/// Whether a header defines benchmarks, and no file under the folder above its own names it.
fn has_stranded_benchmarks(header: &Path) -> bool {
    let (text, name) = (text_of(header), header.file_name().unwrap_or_default().to_string_lossy());
    let names_it = |file: &Path| file != header && Clang.handles(file) && text_of(file).contains(&*name);
    let nearby = || ignore::Walk::new(files::folder_of(files::folder_of(header))).flatten();
    text.contains("PYBENCH_")
        && !declared_names(&code_of(&text)).is_empty()
        && !nearby().any(|own| names_it(own.path()))
}

fn lookalikes(text: &str) -> Vec<Lookalike> {
    let code = code_of(&pattern!(r"(?s)#\s*if\s+0\b.*?#\s*e(?:ndif|lse)").replace_all(text, " "));
    let left_out =
        |name| Lookalike { name, cause: "it is not in the build: is it behind an `#if` that is off?".to_owned() };
    let plain = pattern!(r"\b(bench_\w+)\s*\(\s*(?:void|[\w: ]+\bseed)?\s*\)\s*\{");
    let advice = "nothing runs it: define it with a macro of pybench.h, such as PYBENCH_SCORED, or give it a name without `bench_`";
    declared_names(&code).into_iter().map(left_out).chain(unused(plain, &code, advice)).collect()
}

fn is_cpp(source: &Path) -> bool {
    source.extension() != Some("c".as_ref())
}

/// The source that implements a header: beside it, or in `src` for one in `include`.
fn implementation(base: &Path, header: &Path) -> Option<PathBuf> {
    let in_src = header.iter().map(|part| if part == "include" { "src".as_ref() } else { part }).collect();
    let candidates = [header.to_owned(), in_src]
        .into_iter()
        .flat_map(|stem| SOURCE_ENDINGS.map(|ending| stem.with_extension(ending)));
    candidates.filter(|_| !is_source(header)).find(|source| base.join(source).is_file())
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
        let compiler = Compiler::new(self, base)?;
        let library = Library::configured(&compiler)?;
        let component = match compiler.component(&main, &library) {
            Err(error) if library.names_no_source() => match Library::guessed(&compiler, library, &error)? {
                Some(library) => compiler.component(&main, &library),
                None => Err(error),
            },
            component => component,
        };
        let advised = |error: anyhow::Error| match lacks_symbols(&error) {
            true => anyhow!("{error:#}\n{LINK_ADVICE}"),
            false => error,
        };
        Ok(Guest::compiled(Code::new(component.map_err(advised)?)))
    }
}

fn lacks_symbols(error: &anyhow::Error) -> bool {
    error.to_string().contains("undefined symbol")
}

impl Compiler<'_> {
    fn component(&self, main: &Path, library: &Library) -> Result<Contents> {
        let mut objects = self.with_implementations(main, library)?;
        objects.extend(self.runtime()?);
        let pool = self.objects(&library.pool);
        let (pool, uncompiled): (Vec<_>, Vec<_>) = pool.into_iter().partition_result();
        let objects = symbols::with_needed(objects, pool, |file| files::shown(&self.base.join(file)))?;
        let flags = &self.builder.options.c.flags;
        let key =
            fingerprint(&(ZIG.id(), SUITE_WIT, LINK_FLAGS, flags, objects.iter().map(|own| own.key).collect_vec()));
        let linked = self.builder.cache.get_or_make(Shelf::Built, key, || {
            let mut link = self.command(objects.iter().any(|own| is_cpp(&own.source)))?;
            let module = self.work.join("module.wasm");
            for (number, object) in objects.iter().enumerate() {
                let file = self.work.join(format!("{number}.o"));
                std::fs::write(&file, &object.bytes)?;
                link.arg(file);
            }
            let for_linker = flags.iter().filter(|flag| flag.starts_with("-Wl,") || flag.starts_with("-l"));
            self.builder.run(link.args(LINK_FLAGS).args(for_linker).arg("-o").arg(&module))?;
            componentize(&files::read(&module)?)
        });
        linked.map(Into::into).map_err(|error| match uncompiled.first() {
            Some(cause) => anyhow!("{error:#}\nA source that may have what is missing cannot be compiled: {cause:#}"),
            None => error,
        })
    }

    /// The benchmark and the sources that are named. With none of those, the source of each header that it includes.
    fn with_implementations(&self, main: &Path, library: &Library) -> Result<Vec<Object>> {
        let real = |file: &Path| files::resolved(&self.base.join(file));
        let named = library.whole.iter().filter(|unit| real(&unit.source) != real(main)).cloned();
        let mut units = [library.unit_of(main)].into_iter().chain(named).collect_vec();
        let (mut objects, mut seen) = (Vec::<Object>::new(), BTreeSet::new());
        while !units.is_empty() {
            let done = objects.len();
            objects.extend(self.objects(&units).into_iter().collect::<Result<Vec<_>>>()?);
            let included = objects[done..].iter().flat_map(|object| &object.inputs).filter(|file| file.is_relative());
            seen.extend(included.clone().map(|file| real(file)));
            let found =
                included.filter_map(|header| implementation(&self.base, header)).filter(|_| library.names_no_source());
            units = found
                .filter(|source| seen.insert(real(source)))
                .map(|source| library.unit_of(&source))
                .collect::<Vec<Unit>>();
        }
        // A source that the benchmark includes is in it already.
        let inlined: BTreeSet<PathBuf> = objects[0].inputs.iter().map(|file| real(file)).collect();
        let others = objects.split_off(1).into_iter().filter(|object| !inlined.contains(&real(&object.source)));
        Ok(objects.into_iter().chain(others).collect())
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
    let (mut module, (resolve, world)) = (stripped.finish(), suite_world()?);
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    let encoder = ComponentEncoder::default().validate(true).module(&module)?;
    encoder.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?.encode()
}
