//! Chooses the objects of a library that a benchmark needs, as a linker does from an archive, but never one of two.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo, TypeRef};

use super::compile::Object;

#[derive(Default)]
struct Symbols {
    strong: Vec<String>,
    weak: Vec<String>,
    undefined: Vec<String>,
}

impl Symbols {
    fn of(object: &[u8]) -> Result<Self> {
        let (mut symbols, mut imported) = (Self::default(), Vec::new());
        for payload in Parser::new(0).parse_all(object) {
            match payload? {
                Payload::ImportSection(imports) => {
                    let functions = imports.into_imports().flatten().filter(|own| matches!(own.ty, TypeRef::Func(_)));
                    imported.extend(functions.map(|own| own.name));
                }
                Payload::CustomSection(section) => {
                    let KnownCustom::Linking(parts) = section.as_known() else { continue };
                    for part in parts {
                        let Linking::SymbolTable(table) = part? else { continue };
                        table.into_iter().flatten().for_each(|symbol| symbols.add(symbol, &imported));
                    }
                }
                _ => {}
            }
        }
        Ok(symbols)
    }

    fn add(&mut self, symbol: SymbolInfo, imported: &[&str]) {
        let (flags, name) = match symbol {
            SymbolInfo::Func { flags, index, name } => (flags, name.or(imported.get(index as usize).copied())),
            SymbolInfo::Data { flags, name, .. } => (flags, Some(name)),
            _ => return,
        };
        let list = match (flags.contains(SymbolFlags::UNDEFINED), flags.contains(SymbolFlags::BINDING_WEAK)) {
            _ if flags.contains(SymbolFlags::BINDING_LOCAL) => return,
            (true, _) => &mut self.undefined,
            (false, true) => &mut self.weak,
            (false, false) => &mut self.strong,
        };
        list.extend(name.map(str::to_owned));
    }

    fn defined(&self) -> impl Iterator<Item = &String> {
        self.strong.iter().chain(&self.weak)
    }

    fn is_program(&self) -> bool {
        self.strong.iter().any(|name| name == "main" || name.starts_with("__main_"))
    }
}

/// Adds to `objects` those of `pool` that define what they lack. `shown` names a source to the user.
pub fn with_needed(
    mut objects: Vec<Object>,
    pool: Vec<Object>,
    shown: impl Fn(&Path) -> PathBuf,
) -> Result<Vec<Object>> {
    let read = |objects: &[Object]| objects.iter().map(|object| Symbols::of(&object.bytes)).collect::<Result<Vec<_>>>();
    let (own, offered) = (read(&objects)?, read(&pool)?);
    let libraries = offered.iter().enumerate().filter(|(_, symbols)| !symbols.is_program());
    let definers: HashMap<&String, Vec<usize>> =
        libraries.flat_map(|(position, symbols)| symbols.defined().map(move |name| (name, position))).into_group_map();
    let mut defined: BTreeSet<&String> = own.iter().flat_map(Symbols::defined).collect();
    let (mut wanted, mut taken) = (own.iter().flat_map(|symbols| &symbols.undefined).collect_vec(), BTreeSet::new());
    while let Some(name) = wanted.pop() {
        let Some(candidates) = definers.get(name).filter(|_| !defined.contains(name)) else { continue };
        let chosen = match candidates.iter().filter(|&&own| offered[own].strong.contains(name)).collect_vec()[..] {
            [] => candidates[0],
            [&only] => only,
            [&first, &second, ..] => bail!(
                "both {} and {} define `{name}`: name the library's `sources` under [c] in pybench.toml",
                shown(&pool[first].source).display(),
                shown(&pool[second].source).display()
            ),
        };
        taken.insert(chosen);
        defined.extend(offered[chosen].defined());
        wanted.extend(&offered[chosen].undefined);
    }
    objects.extend(
        pool.into_iter().enumerate().filter(|(position, _)| taken.contains(position)).map(|(_, object)| object),
    );
    Ok(objects)
}
