//! A Python file as the user's own interpreter runs it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use pybench_core::model::fingerprint;

use super::pytest::Companions;
use super::search::SearchPath;
use crate::backend::native::{Greeting, Revision, Script};
use crate::files;
use crate::toolchain::{Builder, is_generated};

pub const NATIVE_SOURCES: [(&str, &str); 7] = [
    ("pybench_calls.py", embedded!("python/pybench_calls.py")),
    ("pybench_finder.py", embedded!("python/pybench_finder.py")),
    ("pybench_fixture.py", embedded!("python/pybench_fixture.py")),
    ("pybench_pytest.py", embedded!("python/pybench_pytest.py")),
    ("pybench_imports.py", embedded!("python/native/pybench_imports.py")),
    ("pybench_signature.py", embedded!("python/pybench_signature.py")),
    ("pybench_worker.py", embedded!("python/native/pybench_worker.py")),
];

pub fn script(builder: &Builder, file: &Path, pytest: Option<&Companions>) -> Result<Script> {
    ensure!(file.to_str().is_some(), "native mode needs a path that is UTF-8");
    let search = SearchPath::new(builder, file, pytest);
    let interpreter = builder.python_prefix(files::folder_of(file)).interpreter(&builder.environment);
    let greeting = Greeting {
        interpreter: interpreter
            .context("native mode needs a Python: there is no `python3` on PATH, and no `.venv`")?,
        search_path: search.project_folders().filter(|folder| folder.is_dir()).map(Path::to_owned).collect(),
        last_path: Vec::from_iter(pytest.and_then(|own| own.site.clone())),
        is_for_pytest: pytest.is_some(),
        project: builder.project_root.clone(),
        working_tree: builder.working_files.as_ref().map(|working| working.root.clone()),
        revision: builder.checkout.as_ref().map(|checkout| Revision {
            copy: checkout.copy.clone(),
            commit: checkout.commit.clone(),
            lacking: builder.own_packages(files::folder_of(file)).lacking,
            variables: checkout.departures.as_ref().and_then(|own| own.variables.clone()),
        }),
    };
    let hash = fingerprint(&(files::from_root(file, &builder.project_root), files::read(file)?, pytest.is_some()));
    Ok(Script { greeting, module: (search.first().module_name(file), file.to_owned()), hash })
}

/// Of all the project's Python files that git does not ignore.
pub fn python_sources_hash(root: &Path) -> blake3::Hash {
    let walk = ignore::WalkBuilder::new(root)
        .filter_entry(|entry| !is_generated(entry.path()))
        .sort_by_file_name(Ord::cmp)
        .build();
    let sources = walk.flatten().filter(|entry| entry.path().extension() == Some("py".as_ref()));
    let hashed = sources.map(|entry| {
        (files::from_root(entry.path(), root), blake3::hash(&std::fs::read(entry.path()).unwrap_or_default()))
    });
    fingerprint(&hashed.collect::<Vec<_>>())
}
