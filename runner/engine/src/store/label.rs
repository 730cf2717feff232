//! The keys that say whose a record or a golden is.

use anyhow::Result;
use pybench_core::model::{Identity, Label};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entries::Entries;

const KEYS: [&str; 5] = ["source", "also", "suite", "sweep", "formerly"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LabelFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    suite: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    sweep: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    formerly: Vec<String>,
}

impl From<Label> for LabelFile {
    fn from(Label { source, also_in, is_of_suite, sweep, former_names }: Label) -> Self {
        Self { source, also: also_in, suite: is_of_suite, sweep, formerly: former_names }
    }
}

impl From<LabelFile> for Label {
    fn from(LabelFile { source, also, suite, sweep, formerly }: LabelFile) -> Self {
        Self { source, also_in: also, is_of_suite: suite, sweep, former_names: formerly }
    }
}

/// A stored object with another name and label. Its other keys stay, also those that pybench does not know.
pub fn relabelled(text: &str, name_key: &str, id: &Identity) -> Result<impl Serialize + use<>> {
    let Entries::<String, Value>(mut entries) = serde_json::from_str(text)?;
    entries.retain(|(key, _)| key != name_key && !KEYS.contains(&key.as_str()));
    let Entries(label) = serde_json::from_str(&serde_json::to_string(&LabelFile::from(id.label.clone()))?)?;
    let name = (name_key.to_owned(), id.name.as_str().into());
    Ok(Entries(std::iter::once(name).chain(label).chain(entries).collect()))
}
