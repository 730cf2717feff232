//! Where editable installs lead, read from the files that each build tool leaves in site-packages.

use std::path::{Path, PathBuf};

use super::environment::children;
use crate::files;
use crate::toolchain::lookalike::{pattern, text_of};

#[derive(Debug, PartialEq)]
pub struct Editable {
    pub folder: PathBuf,
    /// The parts of the dotted name that the folder itself has. With none, it holds top-level modules.
    pub package: Vec<String>,
}

impl Editable {
    /// A package under its own name is found from the folder above, where its data may lie too.
    fn of_module(name: &str, place: &Path) -> Self {
        let place = if place.ends_with("__init__.py") { files::folder_of(place) } else { place };
        let way: PathBuf = name.split('.').collect();
        match place.with_extension("").ends_with(&way) {
            true => Self {
                folder: place.ancestors().nth(way.iter().count()).unwrap_or(place).to_owned(),
                package: Vec::new(),
            },
            false => Self { folder: place.to_owned(), package: name.split('.').map(str::to_owned).collect() },
        }
    }
}

/// setuptools writes `MAPPING = {'name': '/place'}`, and hatch and PDM write `F.map_module('name', '/place')`.
fn mapped(finder: &str) -> Vec<Editable> {
    let lines = finder.lines().filter(|line| line.starts_with("MAPPING") || line.contains(".map_module("));
    let pairs =
        lines.flat_map(|line| pattern!(r#"['"]([^'"]+)['"][:,] (?:'(/[^']+)'|"(/[^"]+)")"#).captures_iter(line));
    pairs
        .filter_map(|pair| Some(Editable::of_module(&pair[1], pair.get(2).or(pair.get(3))?.as_str().as_ref())))
        .collect()
}

pub fn editables(site: &Path) -> Vec<Editable> {
    let mut found = Vec::new();
    for file in children(site) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".pth") {
            let text = text_of(&file);
            let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
            found.extend(lines.map(|line| Editable { folder: site.join(line), package: Vec::new() }));
        } else if name.trim_start_matches('_').starts_with("editable_") && name.ends_with(".py") {
            found.extend(mapped(&text_of(&file)));
        } else if file.is_symlink() && (file.join("__init__.py").is_file() || name.ends_with(".py")) {
            // As `flit install --symlink` leaves it. Stores of installed packages are linked to as well.
            let target = files::resolved(&file);
            found.extend(
                (!target.iter().any(|part| part == "site-packages"))
                    .then(|| Editable::of_module(name.trim_end_matches(".py"), &target)),
            );
        }
    }
    found
        .into_iter()
        .filter_map(|editable| Some(Editable { folder: editable.folder.canonicalize().ok()?, ..editable }))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_may_be_in_a_folder_of_another_name() {
        let finder =
            "MAPPING: dict[str, str] = {'a': '/p/lib', 'b': '/p/src/b'}\nF.map_module('c', '/q/c/__init__.py')";
        let expected = [("/p/lib", vec!["a".to_owned()]), ("/p/src", vec![]), ("/q", vec![])];
        assert_eq!(mapped(finder), expected.map(|(folder, package)| Editable { folder: folder.into(), package }));
    }
}
