//! What a project tells pytest, read as text.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use itertools::Itertools;

use crate::toolchain::lookalike::{captured, pattern, text_of};

pub const CONFIGURATIONS: [&str; 7] =
    ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];

/// Those of these names in the file's folder and above it, as far as its repository goes.
pub fn files_above(file: &Path, names: &[&str]) -> Vec<PathBuf> {
    let folders = file.ancestors().skip(1).take_while_inclusive(|folder| !folder.join(".git").exists());
    folders.cartesian_product(names).map(|(folder, name)| folder.join(name)).filter(|path| path.is_file()).collect()
}

/// The words of a list such as `pythonpath` in one of pytest's configurations.
pub fn listed(configuration: &Path, key: &str) -> Vec<String> {
    let (text, setting) = (text_of(configuration), pattern!(r"(?m)^(python\w+)\s*=\s*(\[[^\]]*|.*(?:\n[ \t]+.*)*)"));
    let lists = setting.captures_iter(&text).filter(|found| found[1] == *key);
    lists.flat_map(|found| captured(pattern!(r"([[:word:]./*?-]+)"), &found[2])).collect()
}

/// The modules that `pytest_plugins` names.
pub fn plugins_in(text: &str) -> Vec<String> {
    let lists = captured(pattern!(r"(?m)^pytest_plugins[^=\n]*=\s*([\[(][^\])]*|.*)"), text);
    lists.iter().flat_map(|list| captured(pattern!(r#"["']([[:word:].]+)["']"#), list)).collect()
}

/// What `python_files` or `python_functions` matches for a file. A word with no wildcard is a prefix.
pub fn configured(file: &Path, key: &str) -> GlobSet {
    let words = files_above(file, &CONFIGURATIONS).into_iter().flat_map(|own| listed(&own, key));
    let globs = words.map(|word| format!("**/{word}{}", if word.contains(['*', '?']) { "" } else { "*" }));
    GlobSet::new(globs.filter_map(|glob| Glob::new(&glob).ok()).collect_vec()).unwrap_or_default()
}
