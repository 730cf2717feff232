//! Cargo takes a file that is older than its last build for unchanged. This goes by contents.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cargo_metadata::{Artifact, PackageId};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::platform::Stamp;
use crate::toolchain::lookalike::text_of;

/// The local files of each package that was built into one folder, as they were then.
#[derive(Default, Serialize, Deserialize)]
struct Ledger(BTreeMap<PackageId, BTreeMap<PathBuf, Option<blake3::Hash>>>);

/// rustc lists each file that it read on a line of its own, which ends in a colon.
pub fn sources(artifact: &Artifact, workspace: &Path) -> Vec<PathBuf> {
    let listing = |output: &Path| {
        let stem = output.file_stem()?.to_str()?;
        let folder = files::folder_of(output);
        let names = [stem, stem.trim_start_matches("lib")].map(|stem| format!("{stem}.d"));
        let places = names.iter().flat_map(|name| [folder.join("deps").join(name), folder.join(name)]);
        places.into_iter().find(|place| place.is_file())
    };
    let text = artifact.filenames.iter().find_map(|output| listing(output.as_ref())).map(|path| text_of(&path));
    let lines = text.iter().flat_map(|text| text.lines()).filter_map(|line| line.strip_suffix(':'));
    lines
        .map(|line| workspace.join(line.replace("\\ ", " ")))
        .chain([artifact.target.src_path.clone().into()])
        .collect()
}

pub fn is_local(artifact: &Artifact) -> bool {
    artifact.package_id.repr.starts_with("path+")
}

fn hash_of(file: &Path) -> Option<blake3::Hash> {
    std::fs::read(file).ok().map(|bytes| blake3::hash(&bytes))
}

fn built_at(artifact: &Artifact) -> Option<SystemTime> {
    artifact.filenames.first()?.metadata().ok()?.modified().ok()
}

pub struct Freshness {
    ledger_path: PathBuf,
    now: Ledger,
    /// The packages that Cargo did not rebuild, though a file of theirs is not what it was.
    pub stale: Vec<PackageId>,
}

impl Freshness {
    pub fn of(artifacts: &[Artifact], workspace: &Path, build_folder: &Path) -> Self {
        let ledger_path = build_folder.join("pybench-sources.json");
        let mut ledger: Ledger = serde_json::from_str(&text_of(&ledger_path)).unwrap_or_default();
        let (before, mut stale) = (ledger.0.clone(), Vec::new());
        for artifact in artifacts.iter().filter(|artifact| is_local(artifact)) {
            for file in sources(artifact, workspace) {
                let hash = hash_of(&file);
                let has_changed = match before.get(&artifact.package_id).and_then(|files| files.get(&file)) {
                    Some(known) => *known != hash,
                    // Something else built it. Replacing a file moves its change time, whatever its own time says.
                    None => file.metadata().ok().map(|file| Stamp::of(&file).changed) > built_at(artifact),
                };
                if artifact.fresh && has_changed && !stale.contains(&artifact.package_id) {
                    stale.push(artifact.package_id.clone());
                }
                ledger.0.entry(artifact.package_id.clone()).or_default().insert(file, hash);
            }
        }
        Self { ledger_path, now: ledger, stale }
    }

    /// Once nothing is stale. Without the ledger, the next build goes by change times.
    pub fn record(&self) {
        let text = serde_json::to_string(&self.now).unwrap_or_default();
        _ = files::replace_if_other(&self.ledger_path, text.as_bytes());
    }
}
