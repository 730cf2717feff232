//! Cargo packages: a `cdylib`, or the files in `benches/`.

mod build;
mod criterion;
mod features;
mod flags;
mod freshness;
mod shadow;
mod targets;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_metadata::{Dependency, Metadata, Package, Target};
use itertools::Itertools;

use self::build::PackageBuild;
use self::targets::Selected;
use super::lookalike::{Lookalike, benchmark_words, pattern, text_of};
use super::{Builder, Product, Toolchain, has_ending, text_passes};
use crate::backend::wasm::Guest;
use crate::config::CargoFeatures;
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
                text.contains("pybench::")
                    || text.contains("::bench]")
                    || text.contains("::bench(")
                    || is_criterion_program(text)
                    || text.contains("use criterion")
            })
    }

    fn benchmark_words(&self, manifest: &Path) -> Option<Vec<String>> {
        let text = targets::package_files(files::folder_of(manifest)).iter().map(|file| text_of(file)).join("\n");
        (!is_criterion_program(&text)).then(|| benchmark_words(&text).unique().map(str::to_owned).collect())
    }

    fn is_existing_suite(&self, manifest: &Path) -> bool {
        if !manifest.ends_with("Cargo.toml") {
            return false;
        }
        let text = text_of(manifest);
        let has_benches = manifest.with_file_name("benches").is_dir() || text.contains("[[bench]]");
        let is_vendored = manifest.with_file_name(".cargo-checksum.json").exists();
        has_benches && !is_vendored && (text.contains("criterion") || text.contains("pybench"))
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

pub fn is_criterion_program(text: &str) -> bool {
    ["criterion_main!", "criterion_group!", "Criterion::default"].iter().any(|word| text.contains(word))
}

/// Its name in the manifest.
fn key_of(dependency: &Dependency) -> &str {
    dependency.rename.as_ref().unwrap_or(&dependency.name)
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
        let features = features::for_package(&self.options.features, package);
        let targets = self.targets_to_run(package, &features)?;
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        // A revision may be from before a feature.
        if self.checkout.is_none() {
            features::check_known(&self.options.features, &metadata)?;
        }
        self.cargo_products(&PackageBuild { builder: self, rust, metadata: &metadata, package, features }, &targets)
    }

    /// Tells of each that the user might take for one of them.
    fn targets_to_run<'a>(&self, package: &'a Package, features: &CargoFeatures) -> Result<Vec<Selected<'a>>> {
        let (mut targets, enabled) = (targets::select(package)?, features::enabled(features, package));
        let has_criterion = targets.iter().any(|own| own.is_criterion);
        let lacking =
            |target: &Target| target.required_features.iter().filter(|name| !enabled.contains(*name)).join(",");
        let is_wanted = |target: &Target| !self.is_excluded(target.src_path.as_ref());
        for target in package.targets.iter().filter(|target| self.checkout.is_none() && is_wanted(target)) {
            let why = match targets.iter().any(|own| own.target == target) {
                true if !lacking(target).is_empty() => format!("needs `--features {}`", lacking(target)),
                false if has_criterion && target.is_bench() => "is for another harness".to_owned(),
                _ => continue,
            };
            self.observer.note(&format!("not run: {} {why}", files::shown(target.src_path.as_ref()).display()));
        }
        targets.retain(|own| is_wanted(own.target) && lacking(own.target).is_empty());
        Ok(targets)
    }

    /// A target that cannot be built is an error under its file's name, and hides no other.
    fn cargo_products(&self, build: &PackageBuild, targets: &[Selected]) -> Result<Vec<Product>> {
        let guests = match build.guests(targets) {
            Ok(guests) => guests.into_iter().map(anyhow::Ok).collect_vec(),
            Err(error) if targets.len() == 1 || !targets.iter().any(|own| own.is_criterion) => return Err(error),
            Err(_) => targets.chunks(1).map(|alone| Ok(build.guests(alone)?.remove(0))).collect(),
        };
        let (mut products, mut unbuilt) = (Vec::new(), Vec::new());
        for (selected, guest) in targets.iter().zip(guests) {
            match guest {
                Ok(guest) => products.push(self.cargo_product(selected, guest)?),
                Err(error) => unbuilt.push(Lookalike { name: self.name_of(selected), cause: format!("{error:#}") }),
            }
        }
        match products.first_mut() {
            Some(first) => first.lookalikes.extend(unbuilt),
            None => bail!(unbuilt.remove(0).cause),
        }
        Ok(products)
    }

    fn cargo_product(&self, selected: &Selected, guest: Guest) -> Result<Product> {
        let Selected { target, lookalikes, is_criterion, code, text, .. } = selected;
        if !is_criterion {
            return Ok(Product { lookalikes: lookalikes.clone(), ..guest.into() });
        }
        let for_other_machines = pattern!(r"cfg\w*!?\s*\([^\]]*\b(?:target_\w+|unix|windows)\b");
        if self.checkout.is_none() && for_other_machines.is_match(code) {
            self.observer.note(&format!(
                "{} has code for some platforms only: what is off for {TARGET} is not run",
                self.name_of(selected)
            ));
        }
        let guest = Guest::with_bundle(guest.code, self.data_of(target.src_path.as_ref(), text)?);
        Ok(Product { lookalikes: lookalikes.clone(), suite_file: Some(self.name_of(selected)), ..guest.into() })
    }

    fn name_of(&self, selected: &Selected) -> String {
        files::from_root(selected.target.src_path.as_ref(), &self.project_root)
    }
}
