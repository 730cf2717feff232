//! Gives each function its name in the suite. No two functions ever share one.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use pybench_core::model::{Benchmark, Failure, Fault, Home, Label, Problem, limits, qualified};
use pybench_core::plan::{Inventory, Scope};
use pybench_core::settings::Layers;

use super::{Definition, Survey, about};
use crate::backend::Program;
use crate::execute::{Runnable, Runnables};
use crate::files;

/// A name past the limit is refused, and cut to this length for saying so.
const LONGEST_SHOWN_NAME: usize = 2 * limits::NAME_BYTES;

#[derive(Default)]
pub struct Found {
    pub inventory: Inventory,
    pub runnables: Runnables,
    pub scope: Scope,
}

/// What lies outside one survey and bears on its names.
#[derive(Default)]
pub struct Names {
    /// What is stored, by function.
    stored: HashMap<String, Label>,
    /// Functions that several packages define on the other side of a comparison.
    pub shared: HashSet<String>,
    /// The same functions in sources that are not being run.
    pub rivals: Vec<Definition>,
}

impl Definition {
    fn qualified_name(&self) -> Option<String> {
        Some(qualified(self.package.as_ref()?, &self.declaration.name))
    }

    fn is_runnable(&self) -> bool {
        self.declaration.kind.is_ok()
    }

    fn is_rival_of(&self, other: &Self) -> bool {
        self.declaration.name == other.declaration.name && !self.label.is_same_code_as(&other.label)
    }
}

fn are_told_apart<'a>(namesakes: impl IntoIterator<Item = &'a Definition>) -> bool {
    namesakes.into_iter().map(|definition| &definition.package).all_unique()
}

impl Names {
    pub fn of(stored: &Inventory) -> Self {
        let mut names = Self::default();
        for (id, _) in stored.entries() {
            // A sweep that was stored in part before sources were has both kinds of label.
            let label = names.stored.entry(id.function().to_owned()).or_default();
            if label.source.is_none() {
                *label = id.label;
            }
        }
        names
    }

    /// What is stored under a definition's name, if it came from other code.
    pub fn foreign_label(&self, definition: &Definition) -> Option<&Label> {
        let own = definition.qualified_name().and_then(|name| self.stored.get(&name));
        let stored = own.or_else(|| self.stored.get(&definition.declaration.name))?;
        (stored.source.is_some() && !stored.is_same_code_as(&definition.label)).then_some(stored)
    }

    /// `namesakes` holds the definition itself.
    fn name(&self, definition: &Definition, namesakes: &[Definition]) -> Result<String, Failure> {
        let function = &definition.declaration.name;
        let is_foreign = self.foreign_label(definition).is_some();
        let rivals =
            self.rivals.iter().filter(|rival| is_foreign && namesakes.iter().all(|own| rival.is_rival_of(own)));
        let all = namesakes.iter().chain(rivals).collect_vec();
        if !are_told_apart(all.iter().copied()) {
            let places = all.iter().map(|definition| about(&definition.path)).join(" and in ");
            let cause = format!(
                "it is defined twice, in {places}\nTwo sources cannot share a baseline: rename one function. \
                 To judge one by the other, use `pybench compare`"
            );
            return Err(Failure::new(Fault::DefinedTwice, cause));
        }
        let owns_plain_name = self.stored.get(function).is_some_and(|stored| stored.is_same_code_as(&definition.label));
        let is_shared = all.len() > 1 || self.shared.contains(function);
        match definition.qualified_name() {
            Some(name) if self.stored.contains_key(&name) || (is_shared && !owns_plain_name) => Ok(name),
            None if is_foreign && all.len() > 1 => {
                let cause = "another package has its baseline, and it is in no package itself: rename the function";
                Err(Failure::new(Fault::DefinedTwice, cause))
            }
            _ => Ok(function.clone()),
        }
    }
}

impl Survey {
    /// The functions that several packages define.
    pub fn shared_functions(&self) -> impl Iterator<Item = String> {
        let pairs = self.definitions.iter().map(|definition| (&definition.declaration.name, &definition.package));
        pairs.unique().map(|(name, _)| name.clone()).duplicates()
    }

    pub fn resolve(self, names: &Names, layers: &Layers) -> Found {
        let inventory = Inventory { problems: self.problems, ..Inventory::default() };
        let mut found = Found { inventory, runnables: Runnables::new(), scope: self.scope };
        let groups = without_inherited(self.definitions)
            .into_iter()
            .into_group_map_by(|definition| definition.declaration.name.clone());
        for (function, namesakes) in BTreeMap::from_iter(groups) {
            let (mut namesakes, mut broken): (Vec<_>, Vec<_>) =
                without_re_exports(namesakes).into_iter().partition(Definition::is_runnable);
            if namesakes.is_empty() {
                namesakes.push(broken.remove(0));
            }
            for Definition { declaration, path, .. } in broken {
                let cause = declaration.kind.expect_err("it is not runnable");
                found.inventory.problems.push(Problem::new(
                    format!("{function} in {}", about(&path)),
                    Fault::BadDeclaration,
                    cause,
                ));
            }
            for definition in &namesakes {
                match names.name(definition, &namesakes) {
                    Ok(name) => found.add(&name, definition, layers),
                    Err(failure) => found.refuse(&function, failure),
                }
            }
        }
        found.inventory.exclude(&layers.excluded);
        found
    }
}

/// pytest collects the test of a base class only where that is inherited, which may be in another file.
fn without_inherited(mut definitions: Vec<Definition>) -> Vec<Definition> {
    let runnable = definitions.iter().filter(|own| own.is_runnable());
    let in_use: HashSet<String> = runnable.flat_map(|own| own.declaration.written_at.clone()).collect();
    definitions
        .retain(|own| own.is_runnable() || !own.declaration.written_at.iter().any(|place| in_use.contains(place)));
    definitions
}

/// A function that is found both where it is defined and where it is imported is one benchmark.
fn without_re_exports(namesakes: Vec<Definition>) -> Vec<Definition> {
    let mut kept: Vec<Definition> = Vec::new();
    for definition in namesakes.into_iter().sorted_by_key(|definition| definition.declaration.imported_from.is_some()) {
        let origin = definition.declaration.imported_from.as_ref();
        if !origin.is_some_and(|origin| kept.iter().any(|earlier| earlier.label.files().contains(origin))) {
            kept.push(definition);
        }
    }
    kept
}

impl Found {
    fn refuse(&mut self, name: &str, failure: Failure) {
        self.inventory.refused.insert(format!("{name:.LONGEST_SHOWN_NAME$}"), failure);
    }

    fn add(&mut self, name: &str, Definition { declaration, path, label, program, .. }: &Definition, layers: &Layers) {
        let home = Home {
            path: files::shown(path),
            program: program.hash.to_string(),
            backend: program.backend.capabilities().kind,
            numpy: program.numpy.clone(),
        };
        match declaration.resolve(name, &home, label, layers) {
            Ok(points) => points.into_iter().for_each(|point| self.add_point(point, program)),
            Err(error) => self.refuse(name, Failure::new(Fault::BadDeclaration, error)),
        }
    }

    /// Two sweeps can spell one name: `bench_a` over `b_n`, and `bench_a_b` over `n`.
    fn add_point(&mut self, benchmark: Benchmark, program: &Program) {
        let name = benchmark.id.name.clone();
        if let Some(earlier) = self.inventory.benchmarks.remove(&name) {
            let cause = format!("it is defined twice, by {} and by {}", earlier.id.function(), benchmark.id.function());
            return self.refuse(&name, Failure::new(Fault::DefinedTwice, cause));
        }
        self.runnables.insert(name.clone(), Runnable { program: program.clone(), entry: benchmark.entry.clone() });
        self.inventory.benchmarks.insert(name, benchmark);
    }
}
