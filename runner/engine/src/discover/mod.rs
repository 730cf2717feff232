//! Finds the functions that the sources under some paths define.

mod naming;
mod package;
mod walk;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use pybench_core::model::{Declaration, Failure, Fault, Filter, Label, OrFault, Problem, limits};
use pybench_core::plan::Scope;
use pybench_core::settings::Layers;

pub use self::naming::{Found, Names};
use self::walk::{Source, Terrain, Walked, about};
pub use self::walk::{SuiteSearch, path_of, source_at};
use crate::backend::Program;
use crate::backend::native::Native;
use crate::backend::wasm::Sandbox;
use crate::config::NativeFiles;
use crate::files;
use crate::toolchain::{Builder, Form, Lookalike, Pedigree, Product};

/// Where benchmarks are looked for.
#[derive(Clone)]
pub struct Places {
    pub paths: Vec<PathBuf>,
    /// With one, the paths need not exist.
    pub suites: Option<SuiteSearch>,
}

impl Places {
    pub fn at(paths: &[PathBuf]) -> Self {
        Self { paths: paths.to_vec(), suites: None }
    }

    pub fn gated_suites(&self) -> impl Iterator<Item = String> {
        self.suites.iter().flat_map(|search| search.gated.clone())
    }
}

/// One guest of a source.
pub struct BuiltGuest {
    /// The path that the user would name to get it again.
    pub path: PathBuf,
    pub product: Product,
    pub pedigree: Pedigree,
    label: Label,
    must_define_benchmarks: bool,
}

/// A function, before it has its name in the suite.
pub struct Definition {
    pub declaration: Declaration,
    pub path: PathBuf,
    pub label: Label,
    pub package: Option<String>,
    pub program: Program,
}

#[derive(Default)]
pub struct Survey {
    pub definitions: Vec<Definition>,
    pub problems: Vec<Problem>,
    /// What was searched, found and left unread.
    pub scope: Scope,
    /// Of the files that `pybench build` wrote.
    pedigrees: Vec<Pedigree>,
}

pub struct Discovery<'a> {
    pub builder: Builder,
    pub sandbox: &'a Arc<Sandbox>,
    pub native: &'a Arc<Native>,
    pub native_files: &'a NativeFiles,
    pub layers: &'a Layers,
}

impl Survey {
    pub fn of(definition: Definition) -> Self {
        Self { definitions: vec![definition], ..Self::default() }
    }

    fn functions(&self) -> Vec<String> {
        self.definitions.iter().map(|definition| definition.declaration.name.clone()).collect()
    }

    /// A whole build stands for the paths that it was made from, so that a deleted source shows.
    fn cover_whole_builds(&mut self) {
        let builds = self.pedigrees.iter().counts_by(|pedigree| &pedigree.build);
        let whole = builds.into_iter().filter(|(build, found)| *found == build.components);
        self.scope.paths.extend(whole.flat_map(|(build, _)| build.paths.clone()));
    }
}

impl Discovery<'_> {
    fn walk(&self, Places { paths, suites }: &Places) -> Walked {
        let checkout = self.builder.checkout.as_ref();
        let paths = paths.iter().filter(|path| suites.is_none() || path.symlink_metadata().is_ok());
        let terrain = if checkout.is_some() { Terrain::Revision } else { Terrain::WorkingTree };
        let mut walked = Walked::of(&paths.cloned().collect_vec(), terrain);
        if let Some(search) = suites {
            walked.add_suites(&self.builder.project_root, search);
        }
        let is_lent = |path: &Path| checkout.is_some_and(|checkout| checkout.is_lent(path));
        walked.sources.retain(|path, source| source.is_named || !is_lent(source.link.as_ref().unwrap_or(path)));
        walked.sources.retain(|path, _| !self.builder.is_excluded(path));
        walked
    }

    /// The sources that could hold what a filter chooses, or else all.
    pub fn sources(&self, places: &Places, filter: &Filter) -> Vec<PathBuf> {
        let mut sources = self.walk(places).sources;
        if sources.iter().any(|(path, source)| source.could_hold(path, filter)) {
            sources.retain(|path, source| source.could_hold(path, filter));
        }
        sources.into_keys().collect()
    }

    /// As stored files name it.
    pub fn stored_path(&self, path: &Path) -> String {
        files::from_root(path_of(path), &self.builder.project_root)
    }

    /// With a filter, sources that cannot hold what it chooses fail nothing, and are built only as a last resort.
    pub fn survey(&self, places: &Places, filter: &Filter) -> Survey {
        let (walked, paths) = (self.walk(places), &places.paths);
        let mut survey = Survey { problems: walked.problems.clone(), ..Survey::default() };
        survey.scope.paths = paths.iter().map(|path| self.stored_path(&files::resolved(path))).collect();
        survey.scope.sources.extend(places.gated_suites());
        let could_hold = |(path, source): &(&PathBuf, &Source)| source.could_hold(path, filter);
        let (likely, unlikely): (Vec<_>, Vec<_>) = walked.sources.iter().partition(could_hold);
        self.ask_each(&likely, &walked, &mut survey);
        if !filter.is_satisfied_by(&survey.functions()) {
            let problems = survey.problems.len();
            self.ask_each(&unlikely, &walked, &mut survey);
            survey.problems.truncate(problems);
        }
        if survey.definitions.is_empty() && survey.problems.is_empty() && filter.is_empty() {
            let cause = "no benchmark found. `pybench init --lang rust|python|js|c` writes a first one";
            survey.problems.push(Problem::new(
                paths.iter().map(|path| about(path)).join(", "),
                Fault::NoBenchmark,
                cause,
            ));
        }
        survey.cover_whole_builds();
        survey
    }

    /// Asks the sources at `paths`, and with `searches_project` all others, that could hold one of `names`.
    pub fn look_for(&self, names: &[String], paths: &[PathBuf], searches_project: bool) -> Survey {
        let mut walked = Walked::default();
        if searches_project {
            walked = Walked::of(std::slice::from_ref(&self.builder.project_root), Terrain::WholeProject);
            // It is its source that defines a benchmark, and a stale build must not keep one alive.
            walked.sources.retain(|path, source| !source.toolchain.is_built_from_source(path));
        }
        for path in paths {
            walked.sources.extend(Walked::of(&[source_at(path.clone())], Terrain::WorkingTree).sources);
        }
        let filter = Filter::new(names);
        let could_hold = |(path, source): &(&PathBuf, &Source)| source.is_named || source.could_hold(path, &filter);
        let mut survey = Survey::default();
        self.ask_each(&walked.sources.iter().filter(could_hold).collect_vec(), &walked, &mut survey);
        survey
    }

    fn ask_each(&self, sources: &[(&PathBuf, &Source)], walked: &Walked, survey: &mut Survey) {
        for (path, source) in sources.iter().sorted_by_key(|(_, source)| !source.only_imports.is_empty()) {
            if !source.only_imports.is_empty() && !imports_more(source, walked, &survey.functions()) {
                continue;
            }
            let problems = match self.build_source(path, source, walked) {
                Ok(guests) => {
                    let ask = |built: BuiltGuest| {
                        let about = built
                            .product
                            .suite_file
                            .as_ref()
                            .map_or_else(|| about(path), |file| about(&self.builder.project_root.join(file)));
                        self.ask(built, survey).err().map(|failure| Problem { about, failure })
                    };
                    guests.into_iter().filter_map(ask).collect()
                }
                Err(failure) => vec![Problem { about: about(path), failure }],
            };
            if problems.is_empty() { &mut survey.scope.sources } else { &mut survey.scope.unread }
                .push(self.stored_path(path));
            survey.problems.extend(problems);
            if let Err(error) = limits::check_count(
                survey.definitions.iter().map(Definition::points).sum(),
                limits::BENCHMARKS,
                "benchmarks",
            ) {
                let scope = Scope { unread: vec![self.stored_path(path)], ..Scope::default() };
                *survey = Survey {
                    problems: vec![Problem::new(about(path), Fault::PastLimit, error)],
                    scope,
                    ..Survey::default()
                };
                return;
            }
        }
    }

    /// Asks a guest what it defines.
    fn ask(&self, built: BuiltGuest, survey: &mut Survey) -> Result<(), Failure> {
        let BuiltGuest { path, product, pedigree, label, must_define_benchmarks } = built;
        survey.pedigrees.extend(product.pedigree);
        let program = match product.form {
            Form::Guest(guest) => {
                let departures = self.builder.checkout.as_ref().and_then(|checkout| checkout.departures.clone());
                self.sandbox.adopt(guest.with_departures(departures), &self.builder.project_root)
            }
            Form::Script(script) => self.native.adopt(script),
        };
        let declared = program.backend.worker().declare(&program, self.layers.timeout());
        if declared.is_ok() { &mut survey.scope.sources } else { &mut survey.scope.unread }
            .extend(label.also_in.clone());
        let mut declarations = declared?;
        let names: HashSet<String> = declarations.iter().map(|declaration| declaration.name.clone()).collect();
        let strays = pedigree.lookalikes.into_iter().filter(|lookalike| !names.contains(&lookalike.name));
        declarations.extend(strays.map(|Lookalike { name, cause }| Declaration::refused(&name, cause)));
        if declarations.is_empty() && must_define_benchmarks {
            // It was read, so what it used to define is gone.
            survey.problems.push(Problem::new(
                about(&path),
                Fault::NoBenchmark,
                "it defines no benchmark: their names start with `bench_`",
            ));
        }
        for declaration in declarations {
            let mut label = label.clone();
            label.also_in.extend(declaration.imported_from.clone());
            let path = self.builder.checkout.as_ref().map_or(path.clone(), |checkout| checkout.original(&path));
            let (package, program) = (pedigree.package.clone(), program.clone());
            survey.definitions.push(Definition { declaration, path, label, package, program });
        }
        Ok(())
    }

    /// Builds every source, and says what could not be built.
    pub fn build(&self, places: &Places) -> (Vec<BuiltGuest>, Vec<Problem>) {
        let (walked, mut guests) = (self.walk(places), Vec::new());
        let mut problems = walked.problems.clone();
        let definers = walked.sources.iter().filter(|(_, source)| source.only_imports.is_empty());
        let words = definers.flat_map(|(path, source)| source.toolchain.benchmark_words(path)).flatten().collect_vec();
        for (path, source) in &walked.sources {
            if source.only_imports.is_empty() || imports_more(source, &walked, &words) {
                match self.build_source(path, source, &walked) {
                    Ok(built) => guests.extend(built),
                    Err(failure) => problems.push(Problem { about: about(path), failure }),
                }
            }
        }
        (guests, problems)
    }

    fn build_source(&self, path: &Path, source: &Source, walked: &Walked) -> Result<Vec<BuiltGuest>, Failure> {
        let is_native = self.native_files.include(self.stored_path(path).as_ref());
        let native = is_native.then(|| source.toolchain.native_build(&self.builder, path)).flatten();
        self.builder.check_input(path).or_fault(Fault::BuildFailed)?;
        let products = native
            .unwrap_or_else(|| source.toolchain.build(&self.builder, path))
            .map_err(|error| Failure::new(Fault::BuildFailed, error))?;
        let (root, mut guests) = (&self.builder.project_root, Vec::new());
        for mut product in products {
            let pedigree = product.pedigree.clone().unwrap_or_else(|| Pedigree {
                source: self.stored_path(product.made_from.as_deref().unwrap_or(path)),
                package: product.suite_file.clone().or_else(|| package::package_of(path_of(path), root)),
                lookalikes: std::mem::take(&mut product.lookalikes),
                build: Default::default(),
            });
            // A source's own build output may be stale, so the source stands for both.
            let is_found =
                |made_from: &PathBuf| made_from != path && walked.sources.keys().any(|own| path_of(own) == made_from);
            if product.made_from.as_ref().is_some_and(is_found) {
                continue;
            }
            let own = self.stored_path(path);
            let others = source.link.iter().map(|link| self.stored_path(link)).chain([pedigree.source.clone()]);
            let label = Label {
                also_in: others.filter(|other| *other != own).collect(),
                source: Some(own),
                is_of_suite: product.suite_file.is_some() || source.toolchain.is_existing_suite(path),
                ..Label::default()
            };
            let must_define_benchmarks = source.is_named && source.toolchain.expects_benchmarks();
            guests.push(BuiltGuest {
                path: path_of(path).to_owned(),
                product,
                pedigree,
                label,
                must_define_benchmarks,
            });
        }
        Ok(guests)
    }
}

/// Whether a file imports a `bench_` name that is neither a known function nor the name of a source.
fn imports_more(source: &Source, walked: &Walked, functions: &[String]) -> bool {
    let modules: BTreeSet<_> = walked.sources.keys().filter_map(|path| path.file_stem()?.to_str()).collect();
    source.only_imports.iter().any(|name| !functions.contains(name) && !modules.contains(name.as_str()))
}

impl Definition {
    fn points(&self) -> usize {
        self.declaration.point_count().min(limits::BENCHMARKS)
    }
}
