//! The files that a suite from another harness reads. It cannot ask for a `--dir`, so they go into its bundle.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::lookalike::{captured, pattern};
use super::{Builder, is_generated};
use crate::backend::wasm::Bundle;
use crate::files;
use crate::source::git::Repository;

/// They are copied into the cache. What is past this needs a `--dir`, which is read in place.
const MOST_BYTES: u64 = 256 << 20;

/// The paths that the strings in `text` spell, up to a placeholder.
fn spelt_paths(text: &str) -> Vec<String> {
    let starts = captured(pattern!(r#"["']/?([[:word:].][[:word:]./-]*[{"'])"#), text);
    let path = |start: &str| match start.strip_suffix('{') {
        Some(fixed) => Some(fixed.rsplit_once('/')?.0.to_owned()),
        None => Some(start[..start.len() - 1].to_owned()),
    };
    starts.iter().filter_map(|start| path(start)).collect()
}

impl Builder {
    /// What lies beside `source`, and what `text` names from there or a folder above. Nothing is taken that is hidden,
    /// that git ignores, or that lies outside the project.
    pub(super) fn data_of(&self, source: &Path, text: &str) -> Result<Bundle> {
        let root = &self.project_root;
        let bases = source.ancestors().skip(1).take_while(|folder| folder.starts_with(root)).collect_vec();
        let named =
            spelt_paths(text).into_iter().cartesian_product(&bases).map(|(way, base)| files::tidied(&base.join(way)));
        let mut wanted = named.filter(|path| !source.starts_with(path) && path.exists()).collect_vec();
        wanted.extend(bases.first().filter(|folder| **folder != root).map(|folder| folder.to_path_buf()));
        let is_wanted = move |entry: &ignore::DirEntry| {
            let path = entry.path();
            wanted.iter().any(|own| own.starts_with(path) || path.starts_with(own)) && !is_generated(path)
        };
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).hidden(true).filter_entry(is_wanted).sort_by_file_name(Ord::cmp);
        let mut found = walk.build().flatten().map(ignore::DirEntry::into_path).collect_vec();
        let repository = Repository::containing(root).filter(|_| self.checkout.is_none());
        let ignored =
            repository.map(|own| own.ignored(found.iter().map(AsRef::as_ref))).transpose()?.unwrap_or_default();
        let is_lent = |file: &Path| self.checkout.as_ref().is_some_and(|checkout| checkout.is_lent(file));
        found.retain(|file| !ignored.contains(file) && !is_lent(file) && files::resolved(file).starts_with(root));
        let mut room = MOST_BYTES;
        found.retain(|file| {
            let rest = file.metadata().ok().filter(|own| own.is_file()).and_then(|own| room.checked_sub(own.len()));
            rest.inspect(|&rest| room = rest).is_some()
        });
        if found.is_empty() {
            return Ok(Bundle::new());
        }
        let names = found.iter().map(|file| format!("root/{}", files::from_root(file, root)));
        Ok(names.zip(self.cache.archive_files(&found)?).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_string_spells_a_path_up_to_its_first_placeholder() {
        let text = r#"read("data/a.json"); format!("texts/en_{name}.txt"); concat!(DIR, "/b.bin"); "{x}" "not one""#;
        assert_eq!(super::spelt_paths(text), ["data/a.json", "texts", "b.bin"]);
    }
}
