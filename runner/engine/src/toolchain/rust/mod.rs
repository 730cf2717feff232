//! Cargo packages: a `cdylib`, or the files in `benches/`.

mod flags;
mod freshness;
mod targets;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_metadata::{Artifact, Message, Metadata};
use itertools::Itertools;

use self::flags::rustflags;
use self::freshness::Freshness;
use self::targets::Selected;
use super::lookalike::{benchmark_words, text_of};
use super::{Builder, Product, Toolchain, has_ending, text_passes};
use crate::backend::wasm::component;
use crate::cache::Shelf;
use crate::files;

const TARGET: &str = "wasm32-wasip2";

pub struct Cargo;

impl Toolchain for Cargo {
    fn handles(&self, file: &Path) -> bool {
        has_ending(file, &["rs"]) || file.ends_with("Cargo.toml")
    }

    fn may_define_benchmarks(&self, file: &Path) -> bool {
        file.ends_with("Cargo.toml")
            || text_passes(file, |text| {
                text.contains("pybench::") || text.contains("::bench]") || text.contains("::bench(")
            })
    }

    fn benchmark_words(&self, manifest: &Path) -> Option<Vec<String>> {
        let text = targets::package_files(files::folder_of(manifest)).iter().map(|file| text_of(file)).join("\n");
        Some(benchmark_words(&text).unique().map(str::to_owned).collect())
    }

    /// The manifest of the file's package.
    fn source_of(&self, file: PathBuf) -> Result<PathBuf> {
        let manifest =
            file.ancestors().skip(1).map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.is_file());
        let shown = files::shown(&file);
        manifest.with_context(|| {
            format!("{} is in no Cargo package; `pybench init --lang rust` writes one", shown.display())
        })
    }

    /// One of a package's targets may have none.
    fn expects_benchmarks(&self) -> bool {
        false
    }

    fn build(&self, builder: &Builder, manifest: &Path) -> Result<Vec<Product>> {
        builder.cargo_package(manifest)
    }
}

fn cargo(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder).env("CARGO_TERM_COLOR", "never");
    command
}

fn artifacts(messages: &[u8]) -> Vec<Artifact> {
    let artifact = |message| if let Ok(Message::CompilerArtifact(artifact)) = message { Some(artifact) } else { None };
    Message::parse_stream(messages).filter_map(artifact).collect()
}

impl Builder {
    /// Builds the package whose manifest is `manifest`. A workspace's own manifest has none.
    fn cargo_package(&self, manifest: &Path) -> Result<Vec<Product>> {
        let folder = files::folder_of(manifest);
        which::which("cargo")
            .ok()
            .context("building Rust needs cargo: install it with rustup, from https://rustup.rs")?;
        let metadata = self.run(cargo(folder).args(["metadata", "--no-deps", "--format-version=1"]))?;
        let metadata: Metadata = serde_json::from_slice(&metadata).context("cannot read cargo's metadata")?;
        let package =
            metadata.packages.iter().find(|package| files::resolved(package.manifest_path.as_ref()) == manifest);
        let Some(package) = package else { return Ok(Vec::new()) };
        let targets = targets::select(package)?;
        if targets.is_empty() {
            return Ok(Vec::new());
        }

        let mut build = cargo(folder);
        build.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
        build
            .args(["--manifest-path", package.manifest_path.as_str()])
            .args(targets.iter().flat_map(|selected| &selected.flags));
        build.env("CARGO_ENCODED_RUSTFLAGS", rustflags(folder, &metadata, package)?);
        // How code is split into units decides what is inlined. Split, an unrelated edit moves fuel by over 1%.
        build.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1").env("CARGO_INCREMENTAL", "0");
        // The allocator and the functions that burn fuel are known by their names.
        build.env("CARGO_PROFILE_RELEASE_STRIP", "false");
        // Revisions share one build folder, so that the macros' dependencies are compiled once.
        let shared = self.cache.shelf(Shelf::Toolchains).join("cargo-revisions");
        let lock = self.checkout.as_ref().and_then(|_| files::lock_folder(&shared).ok());
        let build_folder = match (&self.checkout, &lock) {
            (None, _) => metadata.target_directory.clone().into(),
            (_, Some(_)) => shared,
            (_, None) => folder.join("target"),
        };
        build.arg("--target-dir").arg(&build_folder);
        let messages = match self.run(&mut build) {
            Err(error) if error.to_string().contains("target may not be installed") => {
                self.observer.note(&format!("adding the Rust target {TARGET} with rustup"));
                let added = self.run(Command::new("rustup").current_dir(folder).args(["target", "add", TARGET]));
                added.with_context(|| format!("Rust lacks its WebAssembly target; run: rustup target add {TARGET}"))?;
                build.env("CARGO_ENCODED_RUSTFLAGS", rustflags(folder, &metadata, package)?);
                self.run(&mut build)?
            }
            messages => messages?,
        };

        let mut artifacts = artifacts(&messages);
        let freshness = Freshness::of(&artifacts, metadata.workspace_root.as_ref(), &build_folder);
        if !freshness.stale.is_empty() {
            let packages = freshness.stale.iter().flat_map(|id| ["--package", &id.repr]).collect_vec();
            // Macros and build scripts are built for this machine.
            for platform in [&["--target", TARGET][..], &[]] {
                self.run(
                    cargo(folder)
                        .args(["clean", "--release", "--target-dir"])
                        .arg(&build_folder)
                        .args(platform)
                        .args(&packages),
                )?;
            }
            artifacts = self::artifacts(&self.run(&mut build)?);
        }
        freshness.record();
        artifacts.retain(|artifact| artifact.package_id == package.id);
        let guest = |Selected { target, lookalikes, .. }| {
            let own = artifacts
                .iter()
                .filter(|artifact| artifact.target.name == target.name && artifact.target.kind == target.kind);
            let Some(file) = own.flat_map(|artifact| &artifact.filenames).find(|file| file.extension() == Some("wasm"))
            else {
                bail!("cargo made no component of the target `{}`", target.name);
            };
            Ok(Product { lookalikes, ..component::load(file.as_ref())?.guest.into() })
        };
        targets.into_iter().map(guest).collect()
    }
}
