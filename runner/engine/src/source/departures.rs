//! Where a commit's guests must get something other than today's grants: tracked files under a `--dir`, and `env`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use blake3::Hash;
use pybench_core::model::fingerprint;
use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::cache::Cache;
use crate::config::Grants;
use crate::contents::Place;
use crate::files;

#[derive(Clone, Serialize, Deserialize)]
pub struct Departures {
    /// All of them, if any is not today's.
    pub variables: Option<Vec<(String, String)>>,
    /// By the guest's path: where the commit's version is in the archive, or `None` if it has none.
    pub files: BTreeMap<String, Option<Range<u64>>>,
    pub archive: Option<OsString>,
    pub hash: Hash,
}

impl Departures {
    /// `variables` are the commit's. `None` where there is no difference.
    pub fn of(
        checkout: &Checkout,
        grants: &Grants,
        variables: Vec<(String, String)>,
        cache: &Cache,
    ) -> Result<Option<Self>> {
        let (root, mut found, mut texts) = (&checkout.working.root, Vec::new(), Vec::new());
        for mount in &grants.mounts {
            let above = root.starts_with(&mount.host).then_some(Path::new(""));
            let Some(folder) = checkout.in_working_tree(&mount.host).or(above) else { continue };
            for file in checkout.tracked_under(folder) {
                let (own, todays) = (checkout.copy.join(file), root.join(file));
                let is_other_folder =
                    own.is_dir() && checkout.original(&files::resolved(&own)) != files::resolved(&todays);
                ensure!(
                    !is_other_folder,
                    "{} leads to another folder there, under a --dir",
                    files::shown(&todays).display()
                );
                if !checkout.differs(file) || own.is_dir() {
                    continue;
                }
                let position = files::read_if_present(&own)?.map(|text| {
                    texts.push(text);
                    texts.len() - 1
                });
                let inside = todays.strip_prefix(&mount.host)?;
                let places = [&mount.place].into_iter().chain(&mount.aliases);
                found.extend(
                    places.map(|place| (files::tidied(&Path::new(place).join(inside)).display().to_string(), position)),
                );
            }
        }
        let variables = Some(variables).filter(|own| *own != grants.variables);
        if found.is_empty() && variables.is_none() {
            return Ok(None);
        }
        let (contents, mut archive, mut ranges) = (cache.archive(&texts)?, None, Vec::new());
        for own in &contents {
            let Place::InFile { file, offset } = &own.place else { unreachable!("an archive is a file") };
            archive = Some(file.as_os_str().to_owned());
            ranges.push(*offset..offset + own.length);
        }
        let hash = fingerprint(&(&variables, &found, Vec::from_iter(contents.iter().map(|own| own.hash))));
        let files = found.into_iter().map(|(path, position)| (path, position.map(|own| ranges[own].clone()))).collect();
        Ok(Some(Self { variables, files, archive, hash }))
    }
}
