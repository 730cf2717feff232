//! The installed packages' part of a bundle. It is kept in the cache for as long as no file of theirs changes.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use pybench_core::model::fingerprint;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::imports::{Collector, Side, Wanted};
use super::metadata::{Distribution, normalised};
use super::pytest::PLUGIN_GROUP;
use super::search::Root;
use crate::backend::wasm::{Bundle, Code};
use crate::contents::Archive;
use crate::platform::Stamp;

/// No distribution or group of entry points has a longer name.
const LONGEST_QUOTED: usize = 100;

#[derive(Default)]
pub struct Installed {
    pub bundle: Bundle,
    pub facts: Facts,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    /// What a package imports from outside itself, which the project may have.
    pub foreign: BTreeSet<Wanted>,
    pub native: BTreeSet<String>,
    pub uses_numpy: bool,
}

/// All of the project's side that matters here.
#[derive(Serialize)]
struct Order {
    wanted: BTreeSet<Wanted>,
    hidden: BTreeSet<String>,
    uses_metadata: bool,
    /// The project's modules and quoted texts, as far as the metadata of a distribution has them too.
    modules: BTreeSet<String>,
    quoted: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    watched: Vec<(OsString, Option<Stamp>)>,
    archives: Vec<(Archive, Vec<String>)>,
    facts: Facts,
}

/// What the project's side has asked for so far.
pub fn collect(project: &Collector, interpreter: &Code) -> Result<Arc<Installed>> {
    if project.passed_on.is_empty() && !project.uses_metadata {
        return Ok(Arc::default());
    }
    let (builder, sites) = (project.builder, project.search.sites().collect_vec());
    let distributions = sites.iter().map(|site| builder.distributions(&site.folder)).collect_vec();
    let order = Order::of(project, distributions.iter().flat_map(|own| own.iter()))?;
    let folders = sites.iter().map(|site| site.folder.as_os_str()).collect_vec();
    let key = fingerprint(&(interpreter.contents.hash, folders, &distributions, &order));
    if let Some(installed) = builder.python_memory.installed.lock().unwrap().get(&key) {
        return Ok(installed.clone());
    }
    let recalled = builder.cache.get_value::<Stored>(key).and_then(|stored| stored.open(project));
    let installed = Arc::new(recalled.map(Ok).unwrap_or_else(|| {
        let side = Side::Installed { hidden: order.hidden.clone() };
        let mut collector = Collector::new(builder, project.search, interpreter, side);
        collector.watched.extend(sites.iter().map(|site| (site.folder.clone(), Stamp::at(&site.folder))));
        collector.fill(order)?;
        let (stored, bundle) = collector.into_stored()?;
        builder.cache.put_value(key, &stored);
        anyhow::Ok(Installed { bundle, facts: stored.facts })
    })?);
    builder.python_memory.installed.lock().unwrap().insert(key, installed.clone());
    Ok(installed)
}

impl Order {
    fn of<'a>(project: &Collector, distributions: impl Iterator<Item = &'a Distribution> + Clone) -> Result<Self> {
        let is_installed_too = |name: &&String| !project.search.site_roots_of(name).is_empty();
        let modules: HashSet<&String> = distributions.clone().flat_map(|distribution| &distribution.modules).collect();
        let words: HashSet<&String> = distributions.flat_map(Distribution::words).collect();
        let mut quoted = project.quoted_in(project.modules.keys())?;
        quoted.retain(|text| words.contains(text));
        Ok(Self {
            wanted: project.passed_on.clone(),
            hidden: project.top_modules.iter().filter(is_installed_too).cloned().collect(),
            uses_metadata: project.uses_metadata,
            modules: project.top_modules.iter().filter(|name| modules.contains(name)).cloned().collect(),
            quoted,
        })
    }
}

impl Stored {
    fn open(self, project: &Collector) -> Option<Installed> {
        self.watched.par_iter().all(|(path, stamp)| Stamp::at(Path::new(path)) == *stamp).then_some(())?;
        let mut files = Vec::new();
        for (archive, paths) in self.archives {
            files.extend(paths.into_iter().zip(archive.open(&project.builder.cache)?));
        }
        Some(Installed { bundle: files.into_iter().collect(), facts: self.facts })
    }
}

impl Collector<'_> {
    /// Short pieces between quotes in the sources at these paths of the bundle.
    fn quoted_in<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<BTreeSet<String>> {
        let mut quoted = BTreeSet::new();
        for path in paths {
            let source = self.bundle[path].read()?;
            let pieces = source.split(|byte| b"\"'".contains(byte)).filter(|piece| piece.len() <= LONGEST_QUOTED);
            quoted.extend(pieces.flat_map(str::from_utf8).map(normalised));
        }
        Ok(quoted)
    }

    fn fill(&mut self, Order { wanted, uses_metadata, modules, mut quoted, .. }: Order) -> Result<()> {
        self.uses_metadata = uses_metadata;
        self.top_modules = modules;
        wanted.into_iter().try_for_each(|wanted| self.import(wanted))?;
        self.finish()?;
        let mut read = HashSet::new();
        while self.uses_metadata {
            quoted.extend(self.quoted_in(self.modules.keys().filter(|&path| read.insert(path.clone())))?);
            for site in self.search.sites() {
                let distributions = self.builder.distributions(&site.folder);
                distributions.iter().try_for_each(|distribution| self.add_metadata(site, distribution, &quoted))?;
            }
            self.finish()?;
            if read.len() == self.modules.len() {
                break;
            }
        }
        Ok(())
    }

    /// Adds the metadata of what is bundled, and the plugins of each group that a module names in quotes.
    fn add_metadata(&mut self, site: &Root, distribution: &Distribution, quoted: &BTreeSet<String>) -> Result<()> {
        for plugin in
            distribution.plugins.iter().filter(|plugin| quoted.contains(&plugin.group) && plugin.group != PLUGIN_GROUP)
        {
            let wanted = Wanted { name: plugin.module.clone(), is_standard: false, is_certain: false };
            self.passed_on.insert(wanted.clone());
            self.import(wanted)?;
        }
        let files = distribution.files(&site.folder);
        if distribution.modules.iter().any(|module| self.top_modules.contains(module)) {
            for file in files.iter().filter(|file| file.is_file()) {
                self.bundle.insert(site.bundle_path(file), self.builder.read_once(file)?);
            }
        } else if quoted.contains(&distribution.name) {
            self.bundle.insert(site.bundle_path(&files[0]), (&distribution.name_and_version).into());
        }
        Ok(())
    }

    fn into_stored(mut self) -> Result<(Stored, Bundle)> {
        let archived: HashSet<&String> = self.archives.iter().flat_map(|(_, paths)| paths).collect();
        let loose = self.bundle.keys().filter(|path| !archived.contains(path)).cloned().collect_vec();
        let bytes: Vec<_> = loose.iter().map(|path| self.bundle[path].read()).try_collect()?;
        let contents = self.builder.cache.archive(&bytes)?;
        self.archives.push((Archive::of(&contents), loose.clone()));
        self.bundle.extend(loose.into_iter().zip(contents));
        Stamp::settle(self.watched.values().flatten().copied());
        let watched = self.watched.into_iter().map(|(path, stamp)| (path.into(), stamp)).collect();
        let facts = Facts { foreign: self.passed_on, native: self.native, uses_numpy: self.uses_numpy };
        Ok((Stored { watched, archives: self.archives, facts }, self.bundle))
    }
}
