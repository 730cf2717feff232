//! Runs toolchains, and installs pinned ones into the cache.

use std::env::consts::{ARCH, OS};
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Builder;
use super::python::pythons_on_path;
use crate::cache::Shelf;
use crate::{files, platform};

/// Holds a compiler's first error with its notes.
const ERROR_LINES: usize = 60;
const NOEXEC_ADVICE: &str = " (if the cache is on a `noexec` file system, set PYBENCH_CACHE_DIR to another place)";

const WASM_PLATFORM: &str = "pyemscripten_2026_0_wasm32";
/// For those who have only uv, which does not know that platform.
const PIP: Package = Package::Python { name: "pip", version: "25.3" };

/// A toolchain as its makers publish it.
pub enum Package {
    Python {
        name: &'static str,
        version: &'static str,
    },
    /// For the interpreter in the sandbox. The requirement has its hash.
    WasmWheel {
        name: &'static str,
        version: &'static str,
        requirement: &'static str,
    },
    Npm {
        name: &'static str,
        version: &'static str,
    },
}

impl Package {
    pub fn id(&self) -> String {
        match self {
            Self::WasmWheel { name, version, .. } => format!("{name}-{version}-{WASM_PLATFORM}"),
            Self::Python { name, version } | Self::Npm { name, version } => {
                format!("{}-{version}", name.trim_start_matches('@').replace('/', "-"))
            }
        }
    }

    /// The command that installs it into `folder`. `pip` is one that takes the arguments of `pip`.
    fn install_command(&self, pip: &[String], folder: &Path) -> Vec<String> {
        let folder = folder.display().to_string();
        let (program, words, requirement) = match self {
            Self::Python { name, version } => {
                (pip.into(), vec!["install", "--only-binary", ":all:", "--target"], format!("{name}=={version}"))
            }
            Self::WasmWheel { name, version, .. } => {
                let mut words = vec!["install", "--only-binary", ":all:", "--no-compile", "--python-version", "3.14"];
                words.extend(["--ignore-requires-python", "--platform", WASM_PLATFORM, "--target"]);
                (pip.into(), words, format!("{name}=={version}"))
            }
            Self::Npm { name, version } => {
                let words = vec!["install", "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact", "--prefix"];
                (vec!["npm".to_owned()], words, format!("{name}@{version}"))
            }
        };
        program.into_iter().chain(words.into_iter().map(str::to_owned)).chain([folder, requirement]).collect()
    }

    /// The package's own folder under an installation's.
    fn within(&self, installation: &Path) -> PathBuf {
        match self {
            Self::Python { name, .. } | Self::WasmWheel { name, .. } => installation.join(name.replace('-', "_")),
            Self::Npm { name, .. } => installation.join("node_modules").join(name),
        }
    }

    /// The same version, if the user has it in their Python environment or project.
    fn find(&self, builder: &Builder) -> Option<PathBuf> {
        match self {
            Self::Python { name, version } => {
                let record = format!("{}-{version}.dist-info", name.replace('-', "_"));
                builder.trusted_site_packages().into_iter().find(|site| site.join(&record).is_dir())
            }
            Self::WasmWheel { .. } => None,
            Self::Npm { version, .. } => {
                let manifest = std::fs::read(self.within(&builder.project_root).join("package.json")).ok()?;
                let manifest: serde_json::Value = serde_json::from_slice(&manifest).ok()?;
                (manifest["version"] == *version).then(|| builder.project_root.clone())
            }
        }
    }
}

impl Builder {
    /// The folder of a package, which is installed first if need be.
    pub(super) fn provide(&self, package: &Package) -> Result<PathBuf> {
        // A cluster or a container may share one cache among kinds of machine.
        let shelf = self.cache.shelf(Shelf::Toolchains).join(format!("{ARCH}-{OS}"));
        let installation = shelf.join(package.id());
        let home = package.within(&installation);
        if home.exists() {
            return Ok(home);
        }
        if let Some(found) = package.find(self) {
            return Ok(package.within(&found));
        }
        let install = || {
            let pip = match package {
                Package::Npm { .. } => Vec::new(),
                Package::Python { .. } => self.pip()?,
                Package::WasmWheel { .. } => self.pip_itself()?,
            };
            let _lock = files::lock_folder(&shelf)?;
            if !home.exists() {
                self.observer.note(&format!("installing {} into {}", package.id(), shelf.display()));
                // An interrupted installation must not pass for a whole one.
                let staging = tempfile::tempdir_in(&shelf)?;
                let mut words = package.install_command(&pip, staging.path());
                if let Package::WasmWheel { requirement, .. } = package {
                    // Only a file of requirements can give a hash.
                    std::fs::write(staging.path().join("pinned.txt"), requirement)?;
                    words.splice(
                        words.len() - 1..,
                        ["--require-hashes", "--requirement", "pinned.txt"].map(str::to_owned),
                    );
                }
                self.run(Command::new(&words[0]).args(&words[1..]).current_dir(&staging))?;
                _ = std::fs::remove_dir_all(&installation);
                std::fs::rename(staging.path(), &installation)?;
            }
            anyhow::Ok(())
        };
        install().map_err(|error| {
            let command = shlex::try_join(
                package
                    .install_command(&["python3", "-m", "pip"].map(str::to_owned), &installation)
                    .iter()
                    .map(String::as_str),
            )
            .unwrap_or_default();
            anyhow::anyhow!("cannot install {}: {error:#}\nTo install it yourself, run: {command}", package.id())
        })?;
        Ok(home)
    }

    /// An environment that uv made has no pip, so this takes any Python's, or uv, or the one that Python carries.
    fn pip(&self) -> Result<Vec<String>> {
        let of = |python: &Path| vec![python.display().to_string(), "-m".to_owned(), "pip".to_owned()];
        let has_pip = |python: &PathBuf| self.run(Command::new(python).args(["-I", "-c", "import pip"])).is_ok();
        let own = pythons_on_path(&self.environment).next().context("there is no `python3` on PATH")?;
        if has_pip(&own) {
            return Ok(of(&own));
        }
        if let Ok(uv) = which::which_in("uv", self.environment.raw("PATH"), &self.environment.folder) {
            return Ok(vec![uv.display().to_string(), "pip".to_owned()]);
        }
        if let Some(other) = pythons_on_path(&self.environment).skip(1).find(has_pip) {
            return Ok(of(&other));
        }
        let environment = self.workspace([])?;
        self.run(Command::new(own).args(["-I", "-m", "venv"]).arg(&environment))
            .context("there is neither pip nor uv")?;
        Ok(of(&environment.join("bin/python")))
    }

    fn pip_itself(&self) -> Result<Vec<String>> {
        let pip = self.pip()?;
        let Some(python) = pythons_on_path(&self.environment).next().filter(|_| pip[1] != "-m") else { return Ok(pip) };
        Ok([python, self.provide(&PIP)?.join("__pip-runner__.py")].map(|path| path.display().to_string()).into())
    }

    /// Runs a tool, showing what it is doing. Returns its standard output.
    pub(super) fn run(&self, command: &mut Command) -> Result<Vec<u8>> {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let is_denied = spawned.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        let mut child =
            spawned.with_context(|| format!("cannot run `{program}`{}", if is_denied { NOEXEC_ADVICE } else { "" }))?;
        let id = child.id();
        let _duty = self.cache.stop.on_stop(move || platform::kill_with_descendants(id));
        if self.cache.stop.is_requested() {
            platform::kill_with_descendants(id);
        }
        let (mut stdout, stderr) =
            (child.stdout.take().expect("it is piped"), child.stderr.take().expect("it is piped"));
        let mut output = Vec::new();
        let complaints: Vec<String> = std::thread::scope(|scope| {
            scope.spawn(|| stdout.read_to_end(&mut output));
            let lines = BufReader::new(stderr).split(b'\n').map_while(Result::ok);
            lines
                .map(|line| String::from_utf8_lossy(&line).into_owned())
                .inspect(|line| self.observer.status(line.trim()))
                .collect()
        });
        let first_error = complaints.iter().position(|line| line.starts_with("error") || line.contains(" error: "));
        let from = first_error.unwrap_or(complaints.len().saturating_sub(ERROR_LINES));
        let shown = &complaints[from..complaints.len().min(from + ERROR_LINES)];
        let is_unmappable = shown.iter().any(|line| line.contains("failed to map segment") || line.contains("EACCES"));
        let advice = if is_unmappable { NOEXEC_ADVICE } else { "" };
        ensure!(child.wait()?.success(), "`{program}` failed{advice}:\n{}", shown.join("\n"));
        Ok(output)
    }
}
