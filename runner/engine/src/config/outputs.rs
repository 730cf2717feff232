//! Keeps a report, a score file or a profile from overwriting what it was made from.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::project_file::FILE_NAME;
use super::{Grants, Project};
use crate::files;
use crate::toolchain::toolchain_of;

const MANIFESTS: [&str; 6] =
    [FILE_NAME, "Cargo.lock", "package.json", "package-lock.json", "pyproject.toml", "tsconfig.json"];
/// How score files, parts, each kind of report, and profiles begin.
const OWN_BEGINNINGS: [&str; 8] = [
    "benchmark,seed,step,metric,value\n",
    "benchmark\tseed\tstep\tmetric\tvalue\n",
    "{\"bench\":",
    "{\"version\":",
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites",
    "## pybench",
    "<!doctype html>",
    "{\"meta\":",
];
/// Holds a record's keys up to its seeds.
const BEGINNING_BYTES: u64 = 4096;

/// All paths are resolved.
pub fn check(outputs: &[PathBuf], inputs: &[PathBuf], project: &Project, grants: &Grants) -> Result<()> {
    // A device such as `/dev/stdout` loses nothing.
    let outputs = outputs.iter().filter(|output| output.is_file() || !output.exists()).collect_vec();
    if let Some(repeated) = outputs.iter().duplicates().next() {
        bail!("{} is named for two outputs", files::shown(repeated).display());
    }
    for output in outputs {
        if let Some(role) = role_of(output, inputs, project, grants) {
            bail!("{} is {role}: write to another file", files::shown(output).display());
        }
    }
    Ok(())
}

fn role_of(output: &Path, inputs: &[PathBuf], project: &Project, grants: &Grants) -> Option<&'static str> {
    let beginning = beginning(output);
    let baselines =
        [&project.baseline, &project.root.join(".pybench/baselines.jsonl")].map(|path| files::resolved(path));
    let is_record = beginning.starts_with("{\"bench\":") && beginning.contains(",\"component\":\"");
    let is_manifest = MANIFESTS.iter().any(|name| output.ends_with(name));
    let is_granted = grants.mounts.iter().any(|mount| output.starts_with(&mount.host));
    if is_record || baselines.iter().any(|baseline| baseline == output) {
        Some("the baseline, which only `pybench update` overwrites")
    } else if output.extension() == Some("golden".as_ref()) {
        Some("a golden, which only `pybench update` overwrites")
    } else if inputs.iter().any(|input| input == output)
        || project.default_paths.iter().any(|path| inputs.is_empty() && files::resolved(path) == output)
    {
        Some("an input of this command")
    } else if beginning.is_empty() {
        None
    } else if is_manifest || toolchain_of(output).is_some() {
        Some("a source")
    } else {
        let is_own = OWN_BEGINNINGS.iter().any(|own| beginning.starts_with(own));
        (is_granted && !is_own).then_some("an input of the benchmarks, through --dir")
    }
}

/// Empty for a file that is not there.
fn beginning(path: &Path) -> String {
    let Ok(file) = std::fs::File::open(path) else { return String::new() };
    String::from_utf8_lossy(BufReader::new(file.take(BEGINNING_BYTES)).fill_buf().unwrap_or_default()).into_owned()
}
