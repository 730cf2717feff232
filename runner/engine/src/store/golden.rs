//! Golden files: time per architecture, fuel and memory under `wasm32`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode_byte, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::label::{LabelFile, relabelled};
use super::{FORMAT_VERSION, lock_store, parse_json};
use crate::files::{self, Durability};
use pybench_core::model::{BackendKind, Cost, Counts, Identity, Label};

pub const PORTABLE: &str = "wasm32";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'=').remove(b'.');
/// With its ending, the longest name that every common file system takes, encrypted ones too.
const LONGEST_STEM: usize = 140;
/// It ignores itself too, so that writing it never changes what git sees.
const GITIGNORE: &str = "*.actual\n*.csv\n.pybench-tmp*\n/.gitignore\n";

#[derive(Default, Serialize, Deserialize)]
pub struct GoldenFile<T> {
    version: Option<u64>,
    name: Option<String>,
    #[serde(flatten)]
    label: LabelFile,
    #[serde(flatten)]
    pub measures: T,
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<GoldenFile<T>> {
    parse_json(&files::decode(bytes)?, FORMAT_VERSION, |file: &GoldenFile<T>| file.version)
}

impl<T> GoldenFile<T> {
    /// golds-gym keeps its files in the same folders, with no version.
    pub fn is_ours(&self) -> bool {
        self.version.is_some() && self.name.is_some()
    }

    /// The benchmark's name, which the file's own name holds only when short enough.
    pub fn name(&self, path: &Path) -> String {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let stored = self.name.clone().filter(|name| file_stem(name) == stem);
        stored.unwrap_or_else(|| percent_decode_str(&stem).decode_utf8_lossy().into_owned())
    }
}

/// A file name that no other benchmark shares, even where letter case is ignored.
pub fn file_stem(name: &str) -> String {
    let escape = |c: char| match c {
        'A'..='Z' => percent_encode_byte(c as u8).to_owned(),
        _ => utf8_percent_encode(c.encode_utf8(&mut [0; 4]), ESCAPED).to_string(),
    };
    let stem: String = name.chars().map(escape).collect();
    match stem.len() > LONGEST_STEM {
        true => format!("{stem:.100}~{:.32}", blake3::hash(name.as_bytes()).to_hex()),
        false => stem,
    }
}

pub fn architecture_stem(architecture: &str) -> String {
    utf8_percent_encode(architecture, ESCAPED).to_string()
}

/// The name of this machine's time goldens, or the one that the user `chose`.
pub fn architecture(chosen: Option<String>) -> Result<String> {
    let name = chosen.unwrap_or_else(|| {
        let refresh = sysinfo::RefreshKind::nothing().with_cpu(sysinfo::CpuRefreshKind::nothing());
        let system = sysinfo::System::new_with_specifics(refresh);
        let brand = system.iter().flat_map(|system| system.cpus()).next().map_or("unknown", sysinfo::Cpu::brand);
        let words: Vec<&str> =
            brand.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        format!("{}-{}-{}", std::env::consts::ARCH, std::env::consts::OS, words.join("_"))
    });
    ensure!(
        !name.eq_ignore_ascii_case(PORTABLE) && !name.starts_with('.') && architecture_stem(&name).len() <= 100,
        "PYBENCH_ARCH cannot be `{PORTABLE}`, start with a dot, or have over 100 bytes"
    );
    Ok(name)
}

/// Native times are not those of the sandbox, so they have a folder of their own.
pub fn architecture_for(architecture: &str, backend: BackendKind) -> String {
    if backend == BackendKind::Native { format!("{architecture}-native") } else { architecture.to_owned() }
}

pub struct Goldens {
    pub folder: PathBuf,
}

impl Goldens {
    fn path(&self, architecture: &str, name: &str, extension: &str) -> PathBuf {
        self.folder.join(architecture_stem(architecture)).join(format!("{}.{extension}", file_stem(name)))
    }

    pub fn load(&self, name: &str, architecture: &str) -> Result<Cost> {
        let time = read(&self.path(architecture, name, "golden"))?.map(|file| file.measures);
        Ok(Cost { time, counts: self.counts(name)? })
    }

    pub fn counts_path(&self, name: &str) -> PathBuf {
        self.path(PORTABLE, name, "golden")
    }

    pub fn counts(&self, name: &str) -> Result<Option<Counts>> {
        Ok(read(&self.counts_path(name))?.map(|file| file.measures))
    }

    /// Writes the parts that are given.
    pub fn save(&self, id: &Identity, cost: &Cost) -> Result<()> {
        self.write(id, cost, "golden", Durability::Synced)
    }

    pub fn save_actual(&self, id: &Identity, cost: &Cost) -> Result<()> {
        self.ignore_scratch_files()?;
        self.write(id, cost, "actual", Durability::Disposable)
    }

    fn ignore_scratch_files(&self) -> Result<()> {
        let path = self.folder.join(".gitignore");
        if path.exists() { Ok(()) } else { files::replace(&path, GITIGNORE.as_bytes(), Durability::Disposable) }
    }

    fn write(&self, id: &Identity, cost: &Cost, extension: &str, durability: Durability) -> Result<()> {
        let time = cost.time.as_ref().map(|time| (time.architecture.as_str(), format(id, time)));
        let counts = cost.counts.as_ref().map(|counts| (PORTABLE, format(id, counts)));
        for (architecture, text) in time.into_iter().chain(counts) {
            let path = self.path(architecture, &id.name, extension);
            let _lock = (durability == Durability::Synced).then(|| lock_store(files::folder_of(&path))).transpose()?;
            files::replace(&path, text.as_bytes(), durability)?;
        }
        Ok(())
    }

    /// The folders of all architectures, `wasm32` among them.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// The benchmarks that have a golden on any architecture. The portable one's label counts.
    pub fn labels(&self) -> BTreeMap<String, Label> {
        let folders = self.folders().sorted_by_key(|folder| (folder.ends_with(PORTABLE), folder.clone()));
        let paths =
            folders.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten()).map(|entry| entry.path());
        let goldens = paths.filter(|path| path.extension() == Some("golden".as_ref()));
        goldens.filter_map(|path| heading(&path).map(|file| (file.name(&path), file.label.into()))).collect()
    }

    /// A benchmark's goldens on all architectures.
    fn files_of(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.folders().map(|folder| folder.join(format!("{}.golden", file_stem(name))));
        paths.filter(|path| path.exists() && heading(path).is_some()).collect()
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.files_of(name).iter().try_for_each(|path| remove_with_actual(path))
    }

    /// All are written before any is removed, so that a failure loses nothing.
    pub fn rename(&self, name: &str, id: &Identity) -> Result<()> {
        let mut renamed = BTreeMap::new();
        for path in self.files_of(name) {
            let shown = || files::shown(&path).display().to_string();
            let golden = files::decode(&files::read(&path)?)
                .and_then(|text| relabelled(&text, "name", id))
                .with_context(shown)?;
            let new_path = path.with_file_name(format!("{}.golden", file_stem(&id.name)));
            renamed.insert(new_path, serde_json::to_string_pretty(&golden)? + "\n");
        }
        renamed.iter().try_for_each(|(path, text)| files::replace(path, text.as_bytes(), Durability::Synced))?;
        let replaced = self.files_of(&id.name).into_iter().filter(|path| !renamed.contains_key(path));
        replaced.chain(self.files_of(name)).try_for_each(|path| remove_with_actual(&path))
    }
}

fn remove_with_actual(golden: &Path) -> Result<()> {
    _ = std::fs::remove_file(golden.with_extension("actual"));
    std::fs::remove_file(golden).with_context(|| format!("cannot remove {}", golden.display()))
}

/// `None` for another tool's file. All in the portable folder are ours, also damaged ones.
fn heading(path: &Path) -> Option<GoldenFile<NoMeasures>> {
    let file = read::<NoMeasures>(path).ok().flatten();
    match files::folder_of(path).ends_with(PORTABLE) {
        true => Some(file.unwrap_or_default()),
        false => file.filter(GoldenFile::is_ours),
    }
}

#[derive(Default, Deserialize)]
struct NoMeasures {}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<GoldenFile<T>>> {
    let parse = |bytes: Vec<u8>| parse(&bytes).with_context(|| files::shown(path).display().to_string());
    files::read_if_present(path)?.map(parse).transpose()
}

fn format(id: &Identity, measures: &impl Serialize) -> String {
    let file = GoldenFile {
        version: Some(FORMAT_VERSION),
        name: Some(id.name.clone()),
        label: id.label.clone().into(),
        measures,
    };
    serde_json::to_string_pretty(&file).expect("measures are plain data") + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::seeded;

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn different_names_never_share_a_file(prefix in "(x{150})?", one in "[aA/%4_1.é]{1,4}", other in "[aA/%4_1.é]{1,4}") {
            let [first, second] = [&one, &other].map(|name| file_stem(&format!("bench_{prefix}{name}")));
            prop_assert_eq!(first.to_lowercase() == second.to_lowercase(), one == other);
            prop_assert!(!first.contains('/') && first.len() <= 140);
        }
    }
}
