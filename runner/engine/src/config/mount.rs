//! A folder or file that benchmarks may read, and where they find it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::files;

/// A guest's root and working folder both stand for the project's root. Places are from there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mount {
    #[serde(with = "files::any_path")]
    pub host: PathBuf,
    pub place: String,
    /// Other paths that lead to it. No listing shows them, since they differ between machines.
    pub aliases: Vec<String>,
    /// The flag or the line that asked for it, for messages.
    pub asked_by: String,
}

fn place_of(path: &Path) -> String {
    files::tidied(path).to_string_lossy().trim_start_matches('/').to_owned()
}

impl Mount {
    /// Reads `HOST` or `HOST::GUEST`, where `HOST` is from `base`.
    pub(super) fn parse(text: &str, base: &Path, root: &Path, asked_by: String) -> Result<Self> {
        let (spelt, guest) = text.split_once("::").map_or((text, None), |(host, guest)| (host, Some(guest)));
        ensure!(!spelt.is_empty() && guest != Some(""), "{asked_by}: expected a folder, as HOST or HOST::GUEST");
        let host = files::resolved(&base.join(spelt));
        if let Some(guest) = guest {
            return Ok(Self { host, place: place_of(guest.as_ref()), aliases: Vec::new(), asked_by });
        }
        // Code reads a link by the link's own name, so only the way to the project is followed.
        let typed = files::tidied(&base.join(spelt));
        let way_in = typed.ancestors().find(|folder| files::resolved(folder) == root);
        let inside = way_in.and_then(|folder| typed.strip_prefix(folder).ok());
        let real_place = place_of(files::from_root(&host, root).as_ref());
        let place = inside.map_or_else(|| real_place.clone(), place_of);
        // Making a path absolute in the guest drops its leading `..`.
        let flattened = Some(place.trim_start_matches("../").to_owned()).filter(|place| !root.join(place).exists());
        let aliases = [real_place, place_of(&host), place_of(&typed)].into_iter().chain(flattened);
        let aliases = aliases.filter(|alias| *alias != place).unique().collect();
        Ok(Self { host, place, aliases, asked_by })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mount(text: &str, base: &str) -> Mount {
        Mount::parse(text, base.as_ref(), "/no/project".as_ref(), String::new()).unwrap()
    }

    #[test]
    fn the_place_is_the_same_however_it_is_spelt() {
        for (text, base) in [("a/b", "/no/project"), ("./b/", "/no/project/a"), ("/no/project/c/../a/b", "/")] {
            assert_eq!(mount(text, base).place, "a/b");
        }
        assert_eq!([".", "x::/sets/", "x::."].map(|text| mount(text, "/no/project").place), ["", "sets", ""]);
    }

    #[test]
    fn a_folder_outside_is_found_by_its_absolute_path_too() {
        let Mount { place, aliases, .. } = mount("/no/sets", "/");
        assert_eq!((place.as_str(), aliases), ("../sets", vec!["no/sets".to_owned(), "sets".to_owned()]));
    }
}
