//! Finds the project's modules that a file takes benchmarks, bases or fixtures from.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::outline::{EVERYTHING, Import, bases, from_statements, functions, head_of, imports};
use crate::toolchain::lookalike::{benchmark_words, captured, pattern, text_of};

/// A circle of aliases could lengthen a dotted name for ever.
const MOST_NAME_PARTS: usize = 6;

/// A name in the module that has it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub module: PathBuf,
    /// Dotted, or `*`.
    pub name: String,
}

/// The file of a module that `file` imports, if it is in a folder above that, or in `src` there.
pub fn module_near(file: &Path, module: &str) -> Option<PathBuf> {
    let way = module.trim_start_matches('.').replace('.', "/");
    let places = file.ancestors().skip(1).flat_map(|folder| [folder.join(&way), folder.join("src").join(&way)]);
    let forms = |place: PathBuf| {
        [place.join("__init__.py")].into_iter().chain((!way.is_empty()).then(|| place.with_extension("py")))
    };
    places.flat_map(forms).find(|place| place.is_file())
}

/// Splits a dotted name after the longest start that is a module.
fn locate(file: &Path, dotted: &str) -> Option<Origin> {
    dotted.rmatch_indices('.').find_map(|(dot, _)| {
        Some(Origin { module: module_near(file, &dotted[..dot])?, name: dotted[dot + 1..].to_owned() })
    })
}

fn sounds_like_tests(name: &str) -> bool {
    pattern!("(?i-u)test|bench|perf|fixture").is_match(name)
}

/// Where a name leads in one step.
fn steps_from(Origin { module, name }: &Origin) -> Vec<Origin> {
    let (text, head) = (text_of(module), head_of(name));
    let own = bases(&text, head).into_iter().map(|base| Origin { module: module.clone(), name: base.to_owned() });
    let parameters =
        LazyCell::new(|| functions(&text).flat_map(|own| own.required_parameters()).collect::<HashSet<_>>());
    // pytest may make a test, a class of tests or a fixture of it.
    let may_be_collected = |bound: &str| {
        let is_unused_class = || bound.starts_with(char::is_uppercase) && text.matches(bound).nth(1).is_none();
        sounds_like_tests(bound) || parameters.contains(bound) || is_unused_class()
    };
    let lead_of = |Import { bound, target }: Import| match target.strip_suffix(EVERYTHING) {
        Some(starred) => Some(format!("{starred}{name}")),
        None if name == EVERYTHING => may_be_collected(&bound).then_some(target),
        None => (bound == head).then(|| target + &name[head.len()..]),
    };
    own.chain(imports(&text).into_iter().filter_map(lead_of).filter_map(|dotted| locate(module, &dotted))).collect()
}

/// Whether a module belongs to the tests around `file`, rather than to the library that they test.
fn supports(module: &Path, file: &Path) -> bool {
    let own_way = module.iter().skip(module.iter().zip(file).take_while(|(one, other)| one == other).count());
    let shared = module.ancestors().find(|folder| file.starts_with(folder)).and_then(Path::file_name);
    module.starts_with(file.parent().unwrap_or(file))
        || own_way.chain(shared).any(|part| sounds_like_tests(&part.to_string_lossy()))
}

/// What a file inherits, or imports for pytest to find. Names are followed through any number of modules of tests, but
/// only one step into a library.
pub fn borrowed_by(file: &Path) -> Vec<Origin> {
    let start = Origin { module: file.to_owned(), name: EVERYTHING.to_owned() };
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(origin) = pending.pop() {
        let is_new = |next: &Origin| next.name.split('.').count() <= MOST_NAME_PARTS && seen.insert(next.clone());
        pending.extend(steps_from(&origin).into_iter().filter(is_new).filter(|next| supports(&next.module, file)));
    }
    seen.into_iter().filter(|origin| origin.module != file).collect()
}

/// The `bench_` functions that a file imports.
pub fn imported_benchmarks(file: &Path) -> Vec<String> {
    let (text, mut names) = (text_of(file), Vec::new());
    if !text.contains("bench_") && !text.contains("import *") {
        return names;
    }
    for [module, list] in from_statements(&text) {
        let is_function = |name: &&str| module_near(file, &format!("{module}.{name}")).is_none();
        names.extend(benchmark_words(list).filter(is_function).map(str::to_owned));
        if let Some(starred) = list.starts_with('*').then(|| module_near(file, module)).flatten() {
            names.extend(captured(pattern!(r"(?m)^(?:async )?def (bench_\w+)"), &text_of(&starred)));
        }
    }
    names.into_iter().unique().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_is_followed_through_aliases_packages_and_other_bases() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("kit")).unwrap();
        for (file, text) in [
            ("own.py", "import kit as k\nfrom other import tool\nclass Big(k.Sized): tool()"),
            ("other.py", ""),
            ("kit/__init__.py", "from .middle import Middle as Sized\nfrom .apart import Apart"),
            ("kit/middle.py", "from .root import *\nclass Middle(Root): ..."),
            ("kit/root.py", "from . import Sized\nclass Root: ..."),
            ("kit/apart.py", ""),
        ] {
            std::fs::write(root.path().join(file), text).unwrap();
        }
        let modules = borrowed_by(&root.path().join("own.py")).into_iter().map(|origin| origin.module).dedup();
        let expected = ["kit/__init__.py", "kit/middle.py", "kit/root.py"].map(|file| root.path().join(file));
        assert_eq!(modules.collect_vec(), expected);
    }
}
