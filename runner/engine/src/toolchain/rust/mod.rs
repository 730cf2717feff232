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

/// Runs Rust's tools for one package.
struct Rust<'a> {
    folder: &'a Path,
    /// For a revision, the one that rustup chooses in the working tree.
    toolchain: Option<String>,
}

impl Rust<'_> {
    fn command(&self, mut command: Command) -> Command {
        command.current_dir(self.folder).envs(self.toolchain.iter().map(|name| ("RUSTUP_TOOLCHAIN", name)));
        command
    }

    fn cargo(&self) -> Command {
        let mut command = self.command(Command::new("cargo"));
        command.env("CARGO_TERM_COLOR", "never");
        command
    }
}

fn artifacts(messages: &[u8]) -> Vec<Artifact> {
    let artifact = |message| if let Ok(Message::CompilerArtifact(artifact)) = message { Some(artifact) } else { None };
    Message::parse_stream(messages).filter_map(artifact).collect()
}

impl Builder {
    fn working_trees_toolchain(&self, folder: &Path) -> Option<String> {
        let original = self.checkout.as_ref()?.original(folder);
        let mut rustup = Command::new("rustup");
        rustup.current_dir(original.ancestors().find(|folder| folder.is_dir())?).args(["show", "active-toolchain"]);
        Some(String::from_utf8(self.run(&mut rustup).ok()?).ok()?.split_whitespace().next()?.to_owned())
    }

    /// Builds the package whose manifest is `manifest`. A workspace's own manifest has none.
    fn cargo_package(&self, manifest: &Path) -> Result<Vec<Product>> {
        let folder = files::folder_of(manifest);
        which::which("cargo")
            .ok()
            .context("building Rust needs cargo: install it with rustup, from https://rustup.rs")?;
        let rust = Rust { folder, toolchain: self.working_trees_toolchain(folder) };
        let metadata = self.run(rust.cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
        let metadata: Metadata = serde_json::from_slice(&metadata).context("cannot read cargo's metadata")?;
        let package =
            metadata.packages.iter().find(|package| files::resolved(package.manifest_path.as_ref()) == manifest);
        let Some(package) = package else { return Ok(Vec::new()) };
        let targets = targets::select(package)?;
        if targets.is_empty() {
            return Ok(Vec::new());
        }

        let mut build = rust.cargo();
        build.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
        build
            .args(["--manifest-path", package.manifest_path.as_str()])
            .args(targets.iter().flat_map(|selected| &selected.flags));
        build.env("CARGO_ENCODED_RUSTFLAGS", rustflags(&rust, &metadata, package)?);
        // How code is split into units decides what is inlined. Split, an unrelated edit moves fuel by over 1%.
        build.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1").env("CARGO_INCREMENTAL", "0");
        // The allocator and the functions that burn fuel are known by their names.
        build.env("CARGO_PROFILE_RELEASE_STRIP", "false");
        let build_folder =
            self.checkout.as_ref().map_or(metadata.target_directory.clone().into(), |own| own.build_folder.clone());
        build.arg("--target-dir").arg(&build_folder);
        let messages = match self.run(&mut build) {
            Err(error) if error.to_string().contains("target may not be installed") => {
                self.observer.note(&format!("adding the Rust target {TARGET} with rustup"));
                let added = self.run(rust.command(Command::new("rustup")).args(["target", "add", TARGET]));
                added.with_context(|| format!("Rust lacks its WebAssembly target; run: rustup target add {TARGET}"))?;
                build.env("CARGO_ENCODED_RUSTFLAGS", rustflags(&rust, &metadata, package)?);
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
                    rust.cargo()
                        .args(["clean", "--release", "--target-dir"])
                        .arg(&build_folder)
                        .args(platform)
                        .args(&packages),
                )?;
            }
            artifacts = self::artifacts(&self.run(&mut build)?);
        }
        freshness.record();
        if let Some(checkout) = &self.checkout {
            let local = artifacts.iter().filter(|artifact| freshness::is_local(artifact));
            let mut inputs = local.flat_map(|artifact| freshness::sources(artifact, metadata.workspace_root.as_ref()));
            inputs.try_for_each(|file| checkout.check_input(&file))?;
        }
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
