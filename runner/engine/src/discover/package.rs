//! The package that a source belongs to, which tells namesakes in a workspace apart.

use std::path::Path;

use toml::de::DeTable;

use crate::toolchain::text_of;

fn toml_name(path: &Path, tables: &[&str]) -> Option<String> {
    let text = text_of(path);
    let document = DeTable::parse(&text).ok()?;
    let table = tables.iter().try_fold(document.get_ref(), |table, key| table.get(*key)?.get_ref().as_table())?;
    Some(table.get("name")?.get_ref().as_str()?.to_owned())
}

fn npm_name(path: &Path) -> Option<String> {
    Some(serde_json::from_str::<serde_json::Value>(&text_of(path)).ok()?["name"].as_str()?.to_owned())
}

/// By the nearest manifest that has a name, not above the project's root.
pub fn package_of(source: &Path, root: &Path) -> Option<String> {
    let name_in = |folder: &Path| {
        toml_name(&folder.join("Cargo.toml"), &["package"])
            .or_else(|| npm_name(&folder.join("package.json")))
            .or_else(|| toml_name(&folder.join("pyproject.toml"), &["project"]))
            .or_else(|| toml_name(&folder.join("pyproject.toml"), &["tool", "poetry"]))
    };
    source.ancestors().take_while(|folder| folder.starts_with(root) || !root.starts_with(folder)).find_map(name_in)
}
