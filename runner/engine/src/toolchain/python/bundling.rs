//! Makes a guest of a file: its bundle, and the interpreter that it needs.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::imports::{Collector, Side, Wanted, absolute};
use super::installed::{self, Installed};
use super::numpy;
use super::pytest::{self, Companions};
use super::search::{SearchPath, guest_path};
use crate::backend::wasm::{Code, Guest, MAIN, NUMPY_VERSION, OPENING_IMPORTS};
use crate::files;
use crate::toolchain::{Builder, text_of};

pub fn guest(builder: &Builder, main: &Path, pytest: Option<&Companions>) -> Result<Guest> {
    let interpreter = builder.python.get(|| builder.python_interpreter())?;
    let search = SearchPath::new(builder, main, pytest);
    let (mut project, root) = (Collector::new(builder, &search, &interpreter, Side::Project), search.first());
    let name = root.module_name(main);
    project.import(Wanted { name: name.clone(), is_standard: true, is_certain: true })?;
    // That flag only kept the search inside the project.
    project.hides_standard_module = false;
    // Its file's name need not be a module's.
    let main_path = project.follow(root, main, true)?;
    project.search_entries.insert(0, root.search_entry());
    pytest.map(|companions| add_companions(&mut project, main, companions)).transpose()?;
    let (installed, wanted_by_packages) = collect_both_sides(&mut project, &interpreter)?;
    project.privacy.tell();
    let lacking = builder.own_packages(files::folder_of(main)).lacking;
    if let Some(wanted) = project.passed_on.iter().find(|wanted| lacking.iter().any(|name| name == wanted.top())) {
        bail!("the revision has no `{}`, and the installed one is a copy of the working tree's", wanted.top());
    }

    let site_paths = Vec::from_iter((!installed.bundle.is_empty()).then(|| guest_path("site-packages")));
    let mut bundle = installed.bundle.clone();
    // A conftest.py comes before the file, and may do anything.
    let imports =
        if pytest.is_some() { vec!["pybench_pytest".to_owned()] } else { opening_imports(&project, &name, &main_path) };
    if !imports.is_empty() && !project.hides_standard_module {
        let facts = serde_json::json!({ "imports": imports, "project_modules": wanted_by_packages, "site_paths": site_paths, "native": installed.facts.native });
        bundle.insert(OPENING_IMPORTS.to_owned(), facts.to_string().into());
    }
    // A `--dir` may hide the project's files, but not those in the bundle's own folder.
    let shown = project.search_entries.values();
    let hidden =
        shown.clone().filter(|path| !path.starts_with("/.pybench")).map(|path| format!("/.pybench/root{path}"));
    let mut header = serde_json::json!({
        "name": name,
        "file": guest_path(&main_path),
        "project_paths": shown.cloned().chain(hidden).collect_vec(),
        "site_paths": site_paths,
        "project_modules": project.top_modules,
        "native": project.native.union(&installed.facts.native).collect_vec(),
    });
    if pytest.is_some() {
        header["is_for_pytest"] = true.into();
    }
    let bytecode = project.modules[&main_path].compiled.bytecode.as_ref().map(|own| own.read()).transpose()?;
    bundle
        .insert(MAIN.to_owned(), [header.to_string().as_bytes(), b"\n", &bytecode.unwrap_or_default()].concat().into());
    let uses_numpy = project.uses_numpy || installed.facts.uses_numpy;
    bundle.extend(project.bundle);

    let mut guest = if uses_numpy {
        bundle.insert(NUMPY_VERSION.to_owned(), numpy::VERSION.into());
        Guest::with_bundle(builder.python_with_numpy.get(|| builder.numpy_interpreter())?, bundle)
    } else {
        Guest::with_bundle(interpreter.clone(), bundle)
    };
    if let Some(numpy) = &mut guest.numpy {
        numpy.installed = search.sites().find_map(|site| {
            let distributions = builder.distributions(&site.folder);
            distributions.iter().find(|own| own.name == "numpy").map(|own| own.version.clone())
        });
    }
    Ok(Guest { searched: Some(search.in_words()), ..guest })
}

/// Adds what pytest imports and reads, and the tests' data.
fn add_companions(project: &mut Collector, main: &Path, companions: &Companions) -> Result<()> {
    let (builder, search) = (project.builder, project.search);
    for name in pytest::MODULES.into_iter().chain(companions.plugins.iter().map(AsRef::as_ref)) {
        project.import(Wanted { name: name.to_owned(), is_standard: false, is_certain: true })?;
    }
    for (conftest, root) in companions.conftests.iter().filter_map(|own| Some((own, search.root_of(own)?))) {
        project.import(Wanted { name: root.module_name(conftest), is_standard: false, is_certain: true })?;
        project.follow(root, conftest, true)?;
    }
    for file in &companions.configurations {
        project
            .bundle
            .insert(format!("root/{}", files::from_root(file, &builder.project_root)), builder.read_once(file)?);
    }
    let text = companions.conftests.iter().map(AsRef::as_ref).chain([main]).map(text_of).join("\n");
    for (path, contents) in builder.data_of(main, &text)? {
        project.bundle.entry(path).or_insert(contents);
    }
    Ok(())
}

/// Also returns the names of the project's modules that an installed package may import.
fn collect_both_sides(project: &mut Collector, interpreter: &Code) -> Result<(Arc<Installed>, BTreeSet<String>)> {
    loop {
        project.finish()?;
        let (installed, known) = (installed::collect(project, interpreter)?, project.modules.len());
        let mut wanted_by_packages = BTreeSet::new();
        for (_, wanted) in &installed.facts.foreign.iter().chunk_by(|wanted| wanted.top()) {
            let wanted = wanted.collect_vec();
            let roots = project.search.roots_of(wanted[0].top(), wanted[0].is_standard);
            if roots.iter().any(|(_, root)| !root.is_site) {
                wanted_by_packages.insert(wanted[0].top().to_owned());
                wanted.into_iter().try_for_each(|wanted| project.import(wanted.clone()))?;
            }
        }
        project.finish()?;
        if project.modules.len() == known {
            return Ok((installed, wanted_by_packages));
        }
    }
}

/// The installed modules that importing the file comes to while the project has only defined names.
/// Importing them first changes nothing, and what that leaves outlasts an edit.
fn opening_imports(project: &Collector, name: &str, main_path: &str) -> Vec<String> {
    let mut walk = Opening { project, entered: HashSet::new(), imports: Vec::new() };
    let packages = project.destinations[name].modules.iter().map(String::as_str);
    _ = packages.chain([main_path]).try_for_each(|path| walk.enter(path));
    walk.imports.into_iter().unique().collect()
}

struct Opening<'a> {
    project: &'a Collector<'a>,
    entered: HashSet<&'a str>,
    imports: Vec<String>,
}

impl<'a> Opening<'a> {
    /// Breaks at the first statement that may do more than define a name.
    fn enter(&mut self, path: &'a str) -> ControlFlow<()> {
        if !self.entered.insert(path) {
            return ControlFlow::Continue(());
        }
        let module = &self.project.modules[path];
        for spelled in &module.compiled.imports.opening {
            let name = absolute(&spelled.replace(':', "."), &module.name);
            let Some(destination) = name.as_ref().and_then(|name| self.project.destinations.get(name)) else {
                continue;
            };
            destination.modules.iter().try_for_each(|path| self.enter(path))?;
            // Of `from a import b`, a member that is no module is left out, so that more edits keep the list.
            let is_module = destination.installed == name && !spelled.ends_with('*');
            let kept = if is_module { spelled } else { spelled.split(':').next().unwrap_or_default() };
            self.imports
                .extend((destination.installed.is_some() && destination.modules.is_empty()).then(|| kept.to_owned()));
        }
        if module.compiled.imports.is_inert { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
