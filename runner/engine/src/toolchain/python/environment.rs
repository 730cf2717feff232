//! Which Python environment a file belongs to. Finding and reading one runs none of its code.

use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;

use crate::config::Environment;
use crate::toolchain::lookalike::text_of;

/// `-S` keeps `.pth` files from running, and before Python 3.14 also hides a virtual environment.
const SITE_QUERY: &str = "import site, sys; print(site.getusersitepackages(), *site.getsitepackages(), sep='\\n')";
const USUAL_FOLDERS: [&str; 2] = [".venv", "venv"];

/// Where the packages are.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Prefix {
    /// One that the user chose.
    Active(PathBuf),
    /// One that lies in the project, and is no more trusted than the project is.
    Unactivated(PathBuf),
    /// Those of the `python3` on PATH.
    System,
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted()
}

/// The first is the user's own.
pub fn pythons_on_path(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let named = |name| which::which_in_all(name, environment.raw("PATH"), &environment.folder).into_iter().flatten();
    named("python3").chain(named("python"))
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() || folder.join("conda-meta").is_dir()
}

fn output_lines(command: &mut Command) -> Vec<PathBuf> {
    let output = command.output().ok().filter(|output| output.status.success());
    output
        .iter()
        .flat_map(|output| String::from_utf8_lossy(&output.stdout).lines().map(PathBuf::from).collect_vec())
        .collect()
}

/// Poetry keeps its environments in a cache of its own, under names that only it knows.
fn poetry_environment(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    let uses_poetry =
        folder.join("poetry.lock").is_file() || text_of(&folder.join("pyproject.toml")).contains("[tool.poetry");
    let poetry = uses_poetry.then(|| which::which_in("poetry", environment.raw("PATH"), folder).ok())??;
    output_lines(Command::new(poetry).args(["--no-plugins", "env", "info", "--path"]).current_dir(folder)).pop()
}

impl Prefix {
    pub fn active(environment: &Environment) -> Option<PathBuf> {
        let beside_program = || Some(pythons_on_path(environment).next()?.ancestors().nth(2)?.to_owned());
        let named_conda = || {
            environment
                .path("CONDA_PREFIX")
                .filter(|_| environment.text(&["CONDA_DEFAULT_ENV"]).as_deref() != Some("base"))
        };
        environment
            .path("VIRTUAL_ENV")
            .or_else(|| beside_program().filter(|prefix| prefix.join("pyvenv.cfg").is_file()))
            .or_else(named_conda)
    }

    /// An active one, or else the nearest of a project that holds `folder`, which is in the working tree.
    pub fn of(folder: &Path, root: &Path, environment: &Environment) -> Self {
        if let Some(prefix) = Self::active(environment) {
            return Self::Active(prefix);
        }
        // A workspace's environment may lie above the project's root, at the top of the repository.
        let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        let folders = folder.ancestors().filter(|folder| folder.starts_with(top)).chain([root]).unique().collect_vec();
        let chosen = environment.raw("UV_PROJECT_ENVIRONMENT").filter(|name| !name.is_empty());
        let names = chosen.into_iter().chain(USUAL_FOLDERS.map(AsRef::as_ref)).collect_vec();
        let own = |folder: &&Path| {
            let beside = names.iter().map(|name| folder.join(name)).find(|place| is_environment(place));
            beside.or_else(|| poetry_environment(folder, environment))
        };
        let conda_base = || environment.path("CONDA_PREFIX").map_or(Self::System, Self::Active);
        folders.iter().find_map(own).map_or_else(conda_base, Self::Unactivated)
    }

    fn folder(&self) -> Option<&Path> {
        match self {
            Self::Active(folder) | Self::Unactivated(folder) => Some(folder),
            Self::System => None,
        }
    }

    pub fn interpreter(&self, environment: &Environment) -> Option<PathBuf> {
        match self.folder() {
            Some(folder) => Some(folder.join("bin/python")),
            None => pythons_on_path(environment).next(),
        }
    }

    pub fn site_packages(&self, root: &Path, environment: &Environment) -> Vec<PathBuf> {
        let libraries = self.folder().into_iter().flat_map(|prefix| children(&prefix.join("lib")));
        let mut folders = libraries.map(|library| library.join("site-packages")).collect_vec();
        let settings = self.folder().map(|prefix| text_of(&prefix.join("pyvenv.cfg")));
        if settings.is_none_or(|settings| settings.contains("include-system-site-packages = true")) {
            // A pyenv shim chooses its Python by the working folder.
            let ask =
                |python| output_lines(Command::new(python).args(["-I", "-S", "-c", SITE_QUERY]).current_dir(root));
            folders.extend(pythons_on_path(environment).next().into_iter().flat_map(ask));
        }
        folders.iter().flat_map(|folder| folder.canonicalize()).unique().collect()
    }
}
