//! What rustc is told.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use cargo_metadata::{Metadata, Package};
use itertools::Itertools;

use super::shadow::Shadow;
use super::{Rust, TARGET};

/// Benchmarks that were written for this machine count on the stack of its main thread.
const NATIVE_STACK: &str = "-Clink-arg=-zstack-size=8388608";

/// SIMD for speed, and remapped paths, so that the same source burns the same fuel anywhere.
pub(super) fn rustflags(
    rust: &Rust,
    metadata: &Metadata,
    package: &Package,
    shadow: Option<&Shadow>,
) -> Result<String> {
    let config = cargo_config2::Config::load_with_cwd(rust.folder)?;
    let rustlib = Path::new(ask_rustc(&config, rust, "--print=sysroot")?.trim()).join("lib/rustlib");
    let path_dependencies =
        package.dependencies.iter().filter_map(|dependency| Some((dependency.path.as_ref()?, &dependency.name)));
    // The last match wins, so the wider folders come first.
    let places = path_dependencies
        .map(|(path, name)| (PathBuf::from(path), format!("/crates/{name}")))
        .filter(|(path, _)| !path.starts_with(&metadata.workspace_root))
        .chain(standard_library_sources(&config, rust, &rustlib)?)
        .chain(config.cargo_home().map(|home| (home.to_owned(), "/cargo".to_owned())))
        .chain([
            (metadata.workspace_root.clone().into(), ".".to_owned()),
            (metadata.target_directory.clone().into(), "/target".to_owned()),
        ])
        .flat_map(|(path, name)| {
            shadow.map(|own| (own.place_of(&path), name.clone())).into_iter().chain([(path, name)])
        })
        .sorted_by_key(|(path, _)| path.as_os_str().len());
    let remaps = places.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()));
    // Whichever way flags are passed hides the user's own, so those are read and passed along.
    let own = config.rustflags(TARGET)?.unwrap_or_default().flags;
    // A `target-cpu=native` that was meant for the host would turn off WebAssembly's default features.
    let features = ["-Ctarget-cpu=generic", "-Ctarget-feature=+simd128"]
        .into_iter()
        .chain(shadow.map(|_| NATIVE_STACK))
        .map(str::to_owned);
    Ok(own.into_iter().chain(features).chain(allocator_out_of_line(&rustlib)).chain(remaps).join("\x1f"))
}

fn ask_rustc(config: &cargo_config2::Config, rust: &Rust, question: &str) -> Result<String> {
    Ok(String::from_utf8(rust.command(Command::from(config.rustc())).arg(question).output()?.stdout)?)
}

/// With the `rust-src` component, rustc writes the sources' real path where it would write a fixed one.
fn standard_library_sources(
    config: &cargo_config2::Config,
    rust: &Rust,
    rustlib: &Path,
) -> Result<Option<(PathBuf, String)>> {
    let sources = rustlib.join("src/rust");
    if !sources.is_dir() {
        return Ok(None);
    }
    let version = ask_rustc(config, rust, "-vV")?;
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: "));
    Ok(commit.map(|commit| (sources, format!("/rustc/{commit}"))))
}

/// A global allocator of the user's own would be inlined, and its work unseen. The symbols of its entry points differ
/// from one compiler to the next, and the standard library's `alloc` has them.
fn allocator_out_of_line(rustlib: &Path) -> Vec<String> {
    let files = rustlib.join(TARGET).join("lib").read_dir().into_iter().flatten().flatten();
    let is_alloc = |name: &str| name.starts_with("liballoc-") && name.ends_with(".rlib");
    let library = files
        .filter(|file| is_alloc(&file.file_name().to_string_lossy()))
        .find_map(|file| std::fs::read(file.path()).ok());
    let symbol = regex::bytes::Regex::new(r"(?-u)(_RNvCs[[:alnum:]]+_7___rustc)12___rust_alloc").expect("it is valid");
    let prefix = library.and_then(|bytes| String::from_utf8(symbol.captures(&bytes)?[1].to_vec()).ok());
    let flag = |name: &str| {
        let symbol = prefix.as_ref().map_or(name.to_owned(), |prefix| format!("{prefix}{}_{name}", name.len()));
        format!("-Cllvm-args=-force-attribute={symbol}:noinline")
    };
    ["__rust_alloc", "__rust_alloc_zeroed", "__rust_realloc", "__rust_dealloc"].map(flag).into()
}
