//! What `importlib.metadata` can see of the installed distributions.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use pybench_core::model::fingerprint;
use serde::{Deserialize, Serialize};

use super::environment::children;
use crate::cache::Cache;
use crate::platform::Stamp;
use crate::toolchain::lookalike::text_of;

const FILES: [&str; 4] = ["METADATA", "entry_points.txt", "RECORD", "top_level.txt"];
/// These name programs, which no import loads.
const SCRIPT_GROUPS: [&str; 2] = ["console_scripts", "gui_scripts"];

#[derive(Serialize, Deserialize)]
pub struct Distribution {
    /// Of its folder.
    stem: String,
    /// Covers its files.
    hash: blake3::Hash,
    pub version: String,
    /// Its metadata less all that could be private, for one that is only asked for its version.
    pub name_and_version: String,
    /// In lower case, with `_` for `-` and `.`.
    pub name: String,
    /// The top-level modules that it installs.
    pub modules: Vec<String>,
    pub plugins: Vec<Plugin>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Plugin {
    /// Normalised as a name is.
    pub group: String,
    pub module: String,
}

pub fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

fn plugins(entry_points: &str) -> Vec<Plugin> {
    let (mut group, mut plugins) = ("", Vec::new());
    for line in entry_points.lines().map(str::trim) {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            group = name;
        } else if let Some((_, target)) = line.split_once('=').filter(|_| !SCRIPT_GROUPS.contains(&group)) {
            let module = target.split([':', '[']).next().unwrap_or_default().trim();
            plugins.push(Plugin { group: normalised(group), module: module.to_owned() });
        }
    }
    plugins
}

impl Distribution {
    /// Reads them only if one has changed.
    pub fn all_in(site: &Path, cache: &Cache) -> Vec<Self> {
        let is_metadata = |folder: &PathBuf| folder.extension().is_some_and(|ending| ending == "dist-info");
        let stamped = |folder: PathBuf| (FILES.map(|name| Stamp::at(&folder.join(name))), folder.into_os_string());
        let folders =
            children(site).filter(is_metadata).map(stamped).filter(|(stamps, _)| stamps[0].is_some()).collect_vec();
        let key = fingerprint(&("distributions", &folders));
        cache.get_value(key).unwrap_or_else(|| {
            Stamp::settle(folders.iter().flat_map(|(stamps, _)| stamps).flatten().copied());
            let all = folders.iter().map(|(_, folder)| Self::read(folder.as_ref())).collect();
            cache.put_value(key, &all);
            all
        })
    }

    fn read(folder: &Path) -> Self {
        let stem = folder.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (name, version) = stem.split_once('-').unwrap_or((&stem, ""));
        let (name, version) = (normalised(name), version.to_owned());
        let [metadata, entry_points, listings @ ..] = FILES.map(|file| text_of(&folder.join(file)));
        let modules =
            listings.iter().flat_map(|text| text.lines()).filter_map(|line| line.split(['/', '.', ',']).next());
        let modules = modules.map(str::to_owned).chain([name.clone()]).unique().collect();
        let is_kept = |line: &&str| ["Metadata-Version:", "Name:", "Version:"].iter().any(|key| line.starts_with(key));
        let heading = metadata.lines().take_while(|line| !line.is_empty()).filter(is_kept);
        Self {
            name_and_version: heading.map(|line| format!("{line}\n")).collect(),
            hash: fingerprint(&(&metadata, &entry_points)),
            plugins: plugins(&entry_points),
            stem,
            name,
            version,
            modules,
        }
    }

    /// Its metadata and its entry points.
    pub fn files(&self, site: &Path) -> [PathBuf; 2] {
        [FILES[0], FILES[1]].map(|name| site.join(format!("{}.dist-info/{name}", self.stem)))
    }

    /// Whether it was built from something in a folder.
    pub fn is_installed_from(&self, site: &Path, folder: &Path) -> bool {
        let text = text_of(&site.join(format!("{}.dist-info/direct_url.json", self.stem)));
        let origin: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let path = origin["url"].as_str().and_then(|url| url.strip_prefix("file://"));
        let path = path.map(|path| percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned());
        path.is_some_and(|path| crate::files::resolved(path.as_ref()).starts_with(folder))
    }

    /// What a source may quote to ask for it.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.plugins.iter().map(|plugin| &plugin.group).chain([&self.name])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_is_an_entry_point_that_is_no_script() {
        let found = plugins("[console_scripts]\nrun = a.cli:main\n\n[app.solvers]\nfast = b.fast:Solver [extra]\n");
        assert_eq!(found, [Plugin { group: "app_solvers".into(), module: "b.fast".into() }]);
    }
}
