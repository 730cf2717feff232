//! The features that the user chose, as they bear on one package.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use cargo_metadata::{Metadata, Package};
use itertools::Itertools;

use super::key_of;
use crate::config::CargoFeatures;

/// How `package` spells a feature, if it has it. `NAME/FEATURE` is that of a package or of a dependency.
fn spelling<'a>(package: &Package, feature: &'a str) -> Option<&'a str> {
    let own = feature.strip_prefix(package.name.as_str()).and_then(|rest| rest.strip_prefix('/')).unwrap_or(feature);
    let is_known = match own.split_once('/') {
        Some((name, _)) => package.dependencies.iter().any(|dependency| key_of(dependency) == name),
        None => package.features.contains_key(own),
    };
    is_known.then_some(own)
}

pub fn check_known(chosen: &CargoFeatures, metadata: &Metadata) -> Result<()> {
    let is_known = |feature: &&String| metadata.packages.iter().any(|package| spelling(package, feature).is_some());
    if let Some(unknown) = chosen.named.iter().find(|feature| !is_known(feature)) {
        let known = metadata.packages.iter().flat_map(|package| package.features.keys()).unique().join(", ");
        bail!(
            "no package of the workspace has the feature `{unknown}`: they have {}",
            if known.is_empty() { "none" } else { &known }
        );
    }
    Ok(())
}

/// Without those that are for other packages.
pub fn for_package(chosen: &CargoFeatures, package: &Package) -> CargoFeatures {
    let named = chosen.named.iter().filter_map(|feature| spelling(package, feature)).map(str::to_owned).collect();
    CargoFeatures { named, ..*chosen }
}

/// All that are on, with those that they turn on.
pub fn enabled(chosen: &CargoFeatures, package: &Package) -> BTreeSet<String> {
    let mut pending = chosen.named.clone();
    pending.extend(package.features.keys().filter(|_| chosen.has_all).cloned());
    pending.extend((!chosen.leaves_out_default).then(|| "default".to_owned()));
    for dependency in package.dependencies.iter().filter(|own| !own.optional) {
        // A package may turn on its own features by depending on itself.
        let prefix = if dependency.name == *package.name { String::new() } else { format!("{}/", key_of(dependency)) };
        pending.extend(dependency.features.iter().map(|feature| format!("{prefix}{feature}")));
    }
    let mut enabled = BTreeSet::new();
    while let Some(feature) = pending.pop() {
        if enabled.insert(feature.replace('?', "")) {
            pending.extend(package.features.get(&feature).into_iter().flatten().cloned());
            pending
                .extend(feature.split_once('/').map(|(name, _)| name.to_owned()).filter(|name| !name.ends_with('?')));
        }
    }
    enabled
}
