//! Puts our stand-in in criterion's place, in a manifest.

use std::path::Path;

use anyhow::Result;
use cargo_metadata::{Dependency, DependencyKind, Package};
use toml::{Table, Value};

use super::key_of;
use crate::toolchain::RUST_WORLD;

/// Where the stand-in is, from the package that uses it.
pub const FOLDER: &str = "pybench-stand-in/criterion";
const PACKAGES: [&str; 2] = ["criterion", "codspeed-criterion-compat"];
const DEV_TABLES: [&str; 2] = ["dev-dependencies", "dev_dependencies"];
const SOURCES: [(&str, &[u8]); 9] = [
    ("src/async_executor.rs", embedded!("criterion-src/async_executor.rs").as_bytes()),
    ("src/bencher.rs", embedded!("criterion-src/bencher.rs").as_bytes()),
    ("src/group.rs", embedded!("criterion-src/group.rs").as_bytes()),
    ("src/lib.rs", embedded!("criterion-src/lib.rs").as_bytes()),
    ("src/measurement.rs", embedded!("criterion-src/measurement.rs").as_bytes()),
    ("src/options.rs", embedded!("criterion-src/options.rs").as_bytes()),
    ("src/suite.rs", embedded!("criterion-src/suite.rs").as_bytes()),
    ("../rust/src/abi.rs", embedded!("rust-src/abi.rs").as_bytes()),
    ("../rust/src/world.bin", RUST_WORLD),
];

pub fn dependency_of(package: &Package) -> Option<&Dependency> {
    package.dependencies.iter().find(|own| PACKAGES.contains(&&*own.name) && own.kind != DependencyKind::Build)
}

/// The stand-in's files, by their paths from its folder. It has the version that the lock file has, so that it also
/// serves a helper package that depends on criterion. `working_folder` is from the project's root.
pub fn stand_in(dependency: &Dependency, lock: &str, working_folder: &str) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let mut manifest: Table = embedded!("criterion.toml").parse()?;
    let locked = lock.split("name = \"criterion\"\nversion = \"").skip(1).filter_map(|rest| rest.split('"').next());
    let locked = locked.into_iter().find(|version| version.parse().is_ok_and(|own| dependency.req.matches(&own)));
    let asked = dependency.req.comparators.first().map(|own| (own.major, own.minor.unwrap_or(0))).unwrap_or_default();
    manifest["package"]["name"] = "criterion".into();
    manifest["package"]["version"] = locked.map_or(format!("{}.{}.99", asked.0, asked.1), str::to_owned).into();
    if !dependency.features.iter().any(|name| name == "async_tokio") {
        // Even an optional dependency would have to be looked up in the registry.
        manifest.remove("dependencies");
        manifest["features"]["async_tokio"] = Value::Array(Vec::new());
    }
    if let Value::Table(features) = &mut manifest["features"] {
        dependency.features.iter().for_each(|name| _ = features.entry(name).or_insert(Value::Array(Vec::new())));
    }
    let sources = SOURCES.iter().map(|(name, bytes)| (*name, bytes.to_vec()));
    let made = [("Cargo.toml", manifest.to_string()), ("src/working-folder", format!("/{working_folder}"))];
    Ok(sources.chain(made.map(|(name, text)| (name, text.into_bytes()))).collect())
}

/// Without what tells a package's name from that of its library.
fn squeezed(text: &str) -> String {
    text.replace(['-', '_'], "").to_lowercase()
}

/// Also drops the dev-dependencies that `code` has no use for. Cargo would build them, and many cannot be built for
/// WebAssembly.
pub fn manifest_with_stand_in(text: &str, package: &Package, dependency: &Dependency, code: &str) -> Result<String> {
    let (mut manifest, key): (Table, _) = (text.parse()?, key_of(dependency));
    let mentions = squeezed(code);
    let is_needed = |name: &str| {
        let normal = package.dependencies.iter().find(|own| own.kind == DependencyKind::Normal && key_of(own) == name);
        let is_in_feature =
            || package.features.values().flatten().any(|own| own.split(['/', '?']).next() == Some(name));
        // One that the library has too is there to turn on its features.
        let is_for_library = normal.map_or_else(is_in_feature, |own| !own.optional);
        name != key
            && (is_for_library
                || mentions.contains(&squeezed(name.trim_start_matches("rust-").trim_end_matches("-rs"))))
    };
    let sift = |tables: &mut Table| {
        for (_, table) in tables.iter_mut().filter(|(name, _)| DEV_TABLES.contains(&name.as_str())) {
            table.as_table_mut().into_iter().for_each(|table| table.retain(|name, _| is_needed(name)));
        }
        tables.get_mut("dependencies").and_then(Value::as_table_mut).and_then(|table| table.remove(key));
    };
    sift(&mut manifest);
    let platforms = manifest.get_mut("target").and_then(Value::as_table_mut).into_iter().flatten();
    platforms.filter_map(|(_, tables)| tables.as_table_mut()).for_each(sift);

    let dev_table = DEV_TABLES.into_iter().find(|name| manifest.contains_key(*name)).unwrap_or(DEV_TABLES[0]);
    let mut add = |dependency: &Dependency, mut entry: Table| {
        entry.entry("features").or_insert(dependency.features.clone().into());
        entry.extend(dependency.optional.then(|| ("optional".to_owned(), true.into())));
        let table = if dependency.kind == DependencyKind::Normal { "dependencies" } else { dev_table };
        if let Value::Table(table) = manifest.entry(table).or_insert(Table::new().into()) {
            table.insert(key_of(dependency).to_owned(), entry.into());
        }
    };
    add(dependency, toml::toml! { package = "criterion" path = FOLDER });
    // It often makes the inputs. Its default features start processes.
    let is_proptest = |own: &&Dependency| key_of(own) == "proptest" && own.kind == DependencyKind::Development;
    if let Some(proptest) = package.dependencies.iter().find(is_proptest).filter(|_| is_needed("proptest")) {
        let version = proptest.req.to_string();
        add(proptest, toml::toml! { version = version default-features = false features = ["std", "bit-set"] });
    }
    Ok(manifest.to_string())
}

/// Cargo's flags for it.
pub fn patch(package_folder: &Path) -> [String; 2] {
    let path = Value::from(package_folder.join(FOLDER).to_string_lossy().into_owned());
    ["--config".to_owned(), format!("patch.crates-io.criterion.path={path}")]
}
