//! Which targets of a package hold benchmarks, and which functions only look as if they were in one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use cargo_metadata::{DependencyKind, Package, Target};
use itertools::Itertools;

use super::{criterion, is_criterion_program, key_of};
use crate::files;
use crate::toolchain::is_generated;
use crate::toolchain::lookalike::{Lookalike, captured, code_of, pattern, text_of, unused};

pub struct Selected<'a> {
    pub target: &'a Target,
    /// Cargo's flags for it.
    pub flags: Vec<&'a str>,
    pub lookalikes: Vec<Lookalike>,
    pub is_criterion: bool,
    /// Of all its modules.
    pub text: String,
    /// The same without comments and strings.
    pub code: String,
}

/// The Rust files of the package in `folder`, without those of packages inside it.
pub fn package_files(folder: &Path) -> Vec<PathBuf> {
    let is_own = |entry: &ignore::DirEntry| !is_generated(entry.path()) && !entry.path().join("Cargo.toml").exists();
    let walk = ignore::WalkBuilder::new(folder).filter_entry(is_own).sort_by_file_name(Ord::cmp).build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|path| path.extension() == Some("rs".as_ref())).collect()
}

/// A crate's root, and every file that it may take in as a module.
fn module_files(root: &Path) -> BTreeSet<PathBuf> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![root.to_owned()]);
    while let Some(file) = pending.pop() {
        if !file.is_file() || !found.insert(files::resolved(&file)) {
            continue;
        }
        let (text, folder) = (text_of(&file), files::folder_of(&file));
        let named = captured(pattern!(r#"#\[path\s*=\s*"([^"]+)"|include!\s*\(\s*"([^"]+)""#), &text);
        pending.extend(named.iter().map(|name| folder.join(name)));
        let code = code_of(&text);
        let inline = captured(pattern!(r"\bmod\s+(?:r#)?(\w+)\s*\{"), &code);
        let bases = [folder.to_owned(), file.with_extension("")];
        let bases =
            bases.iter().flat_map(|base| inline.iter().map(|name| base.join(name)).chain([base.clone()])).collect_vec();
        for name in captured(pattern!(r"\bmod\s+(?:r#)?(\w+)\s*;"), &code) {
            pending.extend(
                bases.iter().flat_map(|base| [base.join(format!("{name}.rs")), base.join(&name).join("mod.rs")]),
            );
        }
    }
    found
}

/// The functions under the attribute. `sdk` is what the package calls the crate.
fn annotated(code: &str, sdk: &str) -> Vec<String> {
    let functions = pattern!(r"(?s)#\[\s*(\w+)::bench\b.*?\bfn\s+(\$?\w+)").captures_iter(code);
    functions.filter(|found| found[1] == *sdk && !found[2].starts_with('$')).map(|found| found[2].to_owned()).collect()
}

fn lookalikes(code: &str, sdk: &str) -> Vec<Lookalike> {
    let left_out = "it is not in the build: is it behind a `cfg` that is off for wasm32-wasip2 or these features?";
    let left_out = annotated(code, sdk).into_iter().map(|name| Lookalike { name, cause: left_out.to_owned() });
    // Tests, and other harnesses' benchmarks, have an attribute or take a `&mut` of their own.
    let plain = pattern!(r"(?:^|[;{}])\s*(?:pub\s+)?fn\s+(bench_\w+)\s*\(\s*(?:\)|\w+\s*:\s*u32)");
    let advice = "nothing runs it: put `#[pybench::bench]` on it, or give it a name without `bench_`";
    left_out.chain(unused(plain, code, advice)).unique_by(|lookalike| lookalike.name.clone()).collect()
}

pub fn select(package: &Package) -> Result<Vec<Selected<'_>>> {
    let dependency = |name: &'static str| package.dependencies.iter().filter(move |dependency| dependency.name == name);
    let library_uses = |name| dependency(name).any(|dependency| dependency.kind == DependencyKind::Normal);
    let sdk = dependency("pybench").next().map(|own| key_of(own).replace('-', "_"));
    let has_criterion = criterion::dependency_of(package).is_some();
    let (mut selected, mut reached) = (Vec::new(), BTreeSet::new());
    for target in &package.targets {
        let is_component = target.is_cdylib() && (library_uses("pybench") || library_uses("wit-bindgen"));
        if !is_component && !(target.is_bench() && (sdk.is_some() || has_criterion)) {
            continue;
        }
        let (modules, sdk) = (module_files(target.src_path.as_ref()), sdk.as_deref().unwrap_or("pybench"));
        let texts = modules.iter().map(|file| text_of(file)).collect_vec();
        let code = texts.iter().map(|text| code_of(text)).join(";");
        let uses_sdk = is_component || code.contains(&format!("{sdk}::")) || code.contains(&format!("crate {sdk}"));
        let is_criterion =
            has_criterion && !is_component && (is_criterion_program(&code) || code.contains("Criterion"));
        if uses_sdk && is_criterion {
            let file = files::shown(target.src_path.as_ref());
            bail!("{} has benchmarks for both pybench and criterion: give each kind a file of its own", file.display());
        }
        if uses_sdk || is_criterion {
            let flags = if is_component { vec!["--lib"] } else { vec!["--bench", &target.name] };
            let lookalikes = if is_criterion { Vec::new() } else { lookalikes(&code, sdk) };
            selected.push(Selected { target, flags, lookalikes, is_criterion, text: texts.concat(), code });
            reached.extend(modules);
        }
    }
    let Some(sdk) = sdk else { return Ok(selected) };
    let cause = |file: &Path| {
        format!(
            "{} is in no benchmark target, so it would never run: move it to `benches/`, or into a library with \
             `crate-type = [\"cdylib\"]`, or declare it with `mod`",
            files::shown(file).display()
        )
    };
    for file in package_files(files::folder_of(package.manifest_path.as_ref())) {
        let strays = if reached.contains(&files::resolved(&file)) {
            Vec::new()
        } else {
            annotated(&code_of(&text_of(&file)), &sdk)
        };
        match selected.first_mut() {
            Some(first) => {
                first.lookalikes.extend(strays.into_iter().map(|name| Lookalike { name, cause: cause(&file) }))
            }
            None if strays.is_empty() => {}
            None => bail!(cause(&file)),
        }
    }
    Ok(selected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_tests_and_comments_do_not_look_like_benchmarks() {
        let text = "#[pb::bench(sweep(n = [1]))]\npub fn bench_a(n: u32) { bench_helper(n) }\nfn bench_helper(n: u32) {}\n\
                    // #[pb::bench] fn bench_off() {}\n#[test] fn bench_test() {}\nfn bench_other(c: &mut Criterion) {}\n\
                    fn bench_forgotten(seed: u32) -> f64 { 0.0 }";
        let names = lookalikes(&code_of(text), "pb").into_iter().map(|lookalike| lookalike.name).collect_vec();
        assert_eq!(names, ["bench_a", "bench_forgotten"]);
    }
}
