//! What `importlib.metadata` can see of the installed distributions.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::toolchain::lookalike::text_of;

/// These name programs, which no import loads.
const SCRIPT_GROUPS: [&str; 2] = ["console_scripts", "gui_scripts"];

pub struct Distribution {
    pub folder: PathBuf,
    /// In lower case, with `_` for `-` and `.`.
    pub name: String,
    /// The top-level modules that it installs.
    pub modules: Vec<String>,
    pub plugins: Vec<Plugin>,
}

#[derive(Debug, PartialEq)]
pub struct Plugin {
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
            plugins.push(Plugin { group: group.to_owned(), module: module.to_owned() });
        }
    }
    plugins
}

impl Distribution {
    pub fn all_in(site: &Path) -> Vec<Self> {
        let folders = site.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        folders.filter(|folder| folder.join("METADATA").is_file()).sorted().map(Self::read).collect()
    }

    fn read(folder: PathBuf) -> Self {
        let stem = folder.file_name().unwrap_or_default().to_string_lossy();
        let name = normalised(stem.split('-').next().unwrap_or_default());
        let listings = ["RECORD", "top_level.txt"].map(|file| text_of(&folder.join(file)));
        let modules =
            listings.iter().flat_map(|text| text.lines()).filter_map(|line| line.split(['/', '.', ',']).next());
        let modules = modules.map(str::to_owned).chain([name.clone()]).dedup().collect();
        Self { name, modules, plugins: plugins(&text_of(&folder.join("entry_points.txt"))), folder }
    }

    /// Its metadata less all that could be private, for one that is only asked for its version.
    pub fn name_and_version(&self) -> String {
        let text = text_of(&self.folder.join("METADATA"));
        let is_kept = |line: &&str| ["Metadata-Version:", "Name:", "Version:"].iter().any(|key| line.starts_with(key));
        text.lines().take_while(|line| !line.is_empty()).filter(is_kept).map(|line| format!("{line}\n")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_is_an_entry_point_that_is_no_script() {
        let found = plugins("[console_scripts]\nrun = a.cli:main\n\n[app.solvers]\nfast = b.fast:Solver [extra]\n");
        assert_eq!(found, [Plugin { group: "app.solvers".into(), module: "b.fast".into() }]);
    }
}
