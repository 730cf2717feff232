//! The active Python environment, read without running any of its code.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::config::Environment;
use crate::files;

/// `-S` keeps `.pth` files from running, and before Python 3.14 also hides a virtual environment.
const SITE_QUERY: &str = "import site, sys; print(site.getusersitepackages(), *site.getsitepackages(), sep='\\n')";

#[derive(Default)]
pub struct PythonEnvironment {
    pub program: Option<PathBuf>,
    pub site_packages: Vec<PathBuf>,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted()
}

impl PythonEnvironment {
    pub fn active(environment: &Environment) -> Self {
        let program = which::which_in("python3", environment.raw("PATH"), &environment.folder).ok();
        let beside_program = program
            .as_ref()
            .and_then(|program| program.ancestors().nth(2))
            .filter(|prefix| prefix.join("pyvenv.cfg").exists());
        let variable = |name| environment.path(name);
        let prefix = variable("VIRTUAL_ENV").or(beside_program.map(Path::to_owned)).or(variable("CONDA_PREFIX"));
        let mut site_packages: Vec<PathBuf> = prefix
            .iter()
            .flat_map(|prefix| children(&prefix.join("lib")))
            .map(|lib| lib.join("site-packages"))
            .collect();
        let settings =
            prefix.as_ref().map(|prefix| std::fs::read_to_string(prefix.join("pyvenv.cfg")).unwrap_or_default());
        if settings.is_none_or(|settings| settings.contains("include-system-site-packages = true")) {
            let answer = program
                .as_ref()
                .and_then(|program| Command::new(program).args(["-I", "-S", "-c", SITE_QUERY]).output().ok());
            site_packages.extend(
                answer.iter().flat_map(|answer| {
                    String::from_utf8_lossy(&answer.stdout).lines().map(PathBuf::from).collect_vec()
                }),
            );
        }
        Self {
            program,
            site_packages: site_packages.iter().flat_map(|folder| folder.canonicalize()).unique().collect(),
        }
    }

    /// The folders that editable installs add to the search path.
    pub fn editable_folders(&self) -> Vec<PathBuf> {
        // setuptools writes a finder with `MAPPING = {'package': '/its/folder'}` where a path would expose too much.
        static MAPPED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"': '(/[^']+)'").expect("it is valid"));
        let mut folders = Vec::new();
        for file in self.site_packages.iter().flat_map(|site| children(site)) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let lines = || std::fs::read_to_string(&file).unwrap_or_default().lines().map(str::to_owned).collect_vec();
            if name.ends_with(".pth") {
                folders.extend(
                    lines()
                        .iter()
                        .filter(|line| !line.trim().is_empty())
                        .map(|line| files::folder_of(&file).join(line.trim_end())),
                );
            } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
                for line in lines().iter().filter(|line| line.starts_with("MAPPING")) {
                    folders
                        .extend(MAPPED.captures_iter(line).map(|found| files::folder_of(found[1].as_ref()).to_owned()));
                }
            }
        }
        folders.iter().flat_map(|folder| folder.canonicalize()).collect()
    }
}
