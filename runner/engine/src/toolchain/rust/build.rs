//! Runs Cargo on some targets of a package.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_metadata::{Artifact, Message, Metadata, Package};
use itertools::Itertools;

use super::flags::rustflags;
use super::freshness::{self, Freshness};
use super::shadow::Shadow;
use super::targets::Selected;
use super::{Rust, TARGET, criterion};
use crate::backend::wasm::{Guest, component};
use crate::config::CargoFeatures;
use crate::files;
use crate::toolchain::Builder;

pub struct PackageBuild<'a> {
    pub builder: &'a Builder,
    pub rust: Rust<'a>,
    pub metadata: &'a Metadata,
    pub package: &'a Package,
    pub features: CargoFeatures,
}

fn artifacts(messages: &[u8]) -> Vec<Artifact> {
    let artifact = |message| if let Ok(Message::CompilerArtifact(artifact)) = message { Some(artifact) } else { None };
    Message::parse_stream(messages).filter_map(artifact).collect()
}

/// Where one build takes place.
struct Site {
    shadow: Option<Shadow>,
    manifest: PathBuf,
    workspace: PathBuf,
    build_folder: PathBuf,
}

impl PackageBuild<'_> {
    /// A guest for each target.
    pub fn guests(&self, targets: &[Selected]) -> Result<Vec<Guest>> {
        let site = self.site(targets)?;
        let artifacts = self.fresh_artifacts(&site, targets).map_err(|error| match &site.shadow {
            Some(shadow) => anyhow::anyhow!(format!("{error:#}").replace(&*shadow.top().to_string_lossy(), "")),
            None => error,
        })?;
        if let Some(checkout) = &self.builder.checkout {
            let local = artifacts.iter().filter(|artifact| freshness::is_local(artifact));
            let inputs = local.flat_map(|artifact| freshness::sources(artifact, &site.workspace));
            let is_ours = |file: &PathBuf| files::resolved(file).starts_with(&site.build_folder);
            inputs.filter(|file| !is_ours(file)).try_for_each(|file| checkout.check_input(&file))?;
        }
        let guest = |Selected { target, .. }: &Selected| {
            let own = artifacts.iter().filter(|artifact| {
                artifact.manifest_path == site.manifest
                    && artifact.target.name == target.name
                    && artifact.target.kind == target.kind
            });
            let file = own.flat_map(|artifact| &artifact.filenames).find(|file| file.extension() == Some("wasm"));
            let file = file.with_context(|| format!("cargo made no component of the target `{}`", target.name))?;
            Ok(component::load(file.as_ref())?.guest)
        };
        targets.iter().map(guest).collect()
    }

    fn site(&self, targets: &[Selected]) -> Result<Site> {
        let Self { builder, metadata, package, .. } = self;
        let (manifest, workspace) = (package.manifest_path.as_std_path(), metadata.workspace_root.as_std_path());
        let build_folder =
            builder.checkout.as_ref().map_or(metadata.target_directory.as_std_path(), |own| &own.build_folder);
        let Some(criterion) =
            criterion::dependency_of(package).filter(|_| targets.iter().any(|own| own.target.is_bench()))
        else {
            let [manifest, workspace, build_folder] = [manifest, workspace, build_folder].map(Path::to_owned);
            return Ok(Site { shadow: None, manifest, workspace, build_folder });
        };
        let (home, code) =
            (build_folder.join("pybench").join(package.name.as_str()), targets.iter().map(|own| &own.code).join(";"));
        let shadow = Shadow::new(&home, &builder.project_root, metadata, package, criterion, &code)?;
        let (manifest, workspace) = (shadow.manifest.clone(), shadow.place_of(workspace));
        Ok(Site { shadow: Some(shadow), manifest, workspace, build_folder: home.join("build") })
    }

    fn cargo(&self, site: &Site, command: &str) -> Command {
        let mut cargo = self.rust.cargo();
        let profile = if site.shadow.is_some() { "bench" } else { "release" };
        cargo
            .args([command, "--profile", profile, "--manifest-path"])
            .arg(&site.manifest)
            .arg("--target-dir")
            .arg(&site.build_folder);
        let setting = |name: &str| format!("CARGO_PROFILE_{}_{name}", profile.to_uppercase());
        // How code is split into units decides what is inlined. Split, an unrelated edit moves fuel by over 1%.
        cargo.env(setting("CODEGEN_UNITS"), "1").env("CARGO_INCREMENTAL", "0");
        // The allocator and the functions that burn fuel are known by their names.
        cargo.env(setting("STRIP"), "false");
        if let Some(shadow) = &site.shadow {
            cargo
                .env(setting("DEBUG"), "false")
                .env("RUSTC_WRAPPER", &shadow.wrapper)
                .env("PYBENCH_SHADOW", shadow.top());
            cargo.args(criterion::patch(files::folder_of(&site.manifest)));
        }
        cargo
    }

    fn artifacts(&self, site: &Site, targets: &[Selected]) -> Result<Vec<Artifact>> {
        let mut build = self.cargo(site, "build");
        build.args(["--target", TARGET, "--message-format=json-render-diagnostics"]);
        build.arg(format!("--package={}@{}", self.package.name, self.package.version));
        build.args(self.features.words()).args(targets.iter().flat_map(|selected| &selected.flags));
        build.env("CARGO_ENCODED_RUSTFLAGS", rustflags(&self.rust, self.metadata, self.package, site.shadow.as_ref())?);
        Ok(artifacts(&self.builder.run(&mut build)?))
    }

    fn fresh_artifacts(&self, site: &Site, targets: &[Selected]) -> Result<Vec<Artifact>> {
        let builder = self.builder;
        let mut artifacts = match self.artifacts(site, targets) {
            Err(error) if error.to_string().contains("target may not be installed") => {
                builder.observer.note(&format!("adding the Rust target {TARGET} with rustup"));
                let added = builder.run(self.rust.command(Command::new("rustup")).args(["target", "add", TARGET]));
                added.with_context(|| format!("Rust lacks its WebAssembly target; run: rustup target add {TARGET}"))?;
                self.artifacts(site, targets)?
            }
            artifacts => artifacts?,
        };
        let freshness = Freshness::of(&artifacts, &site.workspace, &site.build_folder);
        if !freshness.stale.is_empty() {
            let packages = freshness.stale.iter().flat_map(|id| ["--package", &id.repr]).collect_vec();
            // Macros and build scripts are built for this machine.
            for platform in [&["--target", TARGET][..], &[]] {
                builder.run(self.cargo(site, "clean").args(platform).args(&packages))?;
            }
            artifacts = self.artifacts(site, targets)?;
        }
        freshness.record();
        Ok(artifacts)
    }
}
