//! What a guest looked for and was not given. If the project has it, the guest ran without its data.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::toolchain::is_generated;

/// Bundles leave these out, and no benchmark reads them as data.
const BUILT_ENDINGS: [&str; 4] = ["pyc", "pyd", "so", "wasm"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Probe {
    /// From the project's root.
    pub path: String,
    /// For a folder that was listed, what the guest saw in it, sorted. Otherwise it found nothing there.
    pub listed: Option<Vec<String>>,
}

impl Probe {
    /// What the project has there and the guest did not see.
    pub fn withheld(&self, project: &Path) -> Option<String> {
        let place = project.join(&self.path);
        let Some(seen) = &self.listed else { return place.exists().then(|| self.path.clone()) };
        let is_data = |name: &String| {
            let path = place.join(name);
            let is_built =
                is_generated(&path) || BUILT_ENDINGS.iter().any(|ending| path.extension() == Some(ending.as_ref()));
            !name.starts_with('.') && !is_built && path.exists()
        };
        let names = place.read_dir().ok()?.flatten().flat_map(|entry| entry.file_name().into_string());
        let unseen = names.filter(|name| seen.binary_search(name).is_err()).filter(is_data).min()?;
        Some(Path::new(&self.path).join(unseen).display().to_string())
    }

    /// The message for a run in which something was withheld.
    pub fn complaint(&self, project: &Path) -> Option<String> {
        let withheld = self.withheld(project)?;
        let path = if self.path.is_empty() { "." } else { &self.path };
        let what = match self.listed {
            Some(_) => format!("it listed `{path}`, where the project has `{withheld}`, which was not granted"),
            None => format!("it looked for `{path}`, which is in the project but was not granted"),
        };
        let typed = crate::files::shown(&project.join(&self.path));
        Some(format!("{what}: pass `--dir {}`, or add it to `dirs` in pybench.toml", typed.display()))
    }
}
