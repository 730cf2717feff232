//! Files of tests that use pytest-benchmark's fixture, and what pytest reads along with them.

mod configuration;
mod recognition;

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use self::configuration::{CONFIGURATIONS, files_above, listed, plugins_in};
pub use self::recognition::{has_own_benchmarks, is_suite};
use super::search::{above_packages, added_by_hand};
use crate::files;
use crate::toolchain::Builder;
use crate::toolchain::lookalike::text_of;
use crate::toolchain::tools::Package;

/// For an environment that has none.
const PYTEST: Package = Package::Python { name: "pytest", version: "9.2.0" };
/// The group of pytest's plugins, which the sandbox does not load.
pub const PLUGIN_GROUP: &str = "pytest11";
/// pytest imports these by name.
pub const MODULES: [&str; 2] = ["pytest", "_pytest.*"];

/// What pytest needs besides the file itself.
#[derive(Default)]
pub struct Companions {
    pub conftests: Vec<PathBuf>,
    pub configurations: Vec<PathBuf>,
    /// The modules that `pytest_plugins` names.
    pub plugins: Vec<String>,
    /// Those that it puts on `sys.path`.
    pub folders: Vec<PathBuf>,
    /// Holds pytest, where the user's environment does not.
    pub site: Option<PathBuf>,
}

impl Companions {
    pub fn of(builder: &Builder, file: &Path) -> Result<Self> {
        let root = &builder.project_root;
        let in_project =
            |names: &[&str]| files_above(file, names).into_iter().filter(|own| own.starts_with(root)).collect_vec();
        let (conftests, configurations) = (in_project(&["conftest.py"]), in_project(&CONFIGURATIONS));
        let mut folders = Vec::new();
        for conftest in &conftests {
            folders.push(above_packages(conftest, root).to_owned());
            folders.extend(added_by_hand(conftest, root));
        }
        for configuration in &configurations {
            let ways = listed(configuration, "pythonpath").into_iter();
            folders.extend(ways.map(|way| files::tidied(&configuration.with_file_name(way))));
        }
        let text = conftests.iter().map(AsRef::as_ref).chain([file]).map(text_of).join("\n");
        let plugins = plugins_in(&text);
        let sites = builder.site_packages(builder.python_prefix(files::folder_of(file)));
        let is_installed = sites.iter().any(|site| site.join("pytest").is_dir());
        let site =
            (!is_installed).then(|| builder.provide(&PYTEST)).transpose()?.map(|own| files::folder_of(&own).to_owned());
        Ok(Self { conftests, configurations, plugins, folders, site })
    }
}
