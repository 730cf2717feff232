//! Builds the interpreter, so that any two builds give the same scores and burn the same fuel.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use blake3::Hash;
use itertools::Itertools;

use super::pythons_on_path;
use crate::backend::wasm::memory_access::with_memory_access;
use crate::contents::Contents;
use crate::files;
use crate::toolchain::tools::Package;
use crate::toolchain::{Builder, SUITE_WIT};
use pybench_core::model::fingerprint;

const COMPONENTIZE: Package = Package::Python { name: "componentize-py", version: "0.25.1" };
const ENVIRONMENT: &str = embedded!("python/environment.wat");
const IDENTITY: &str = embedded!("python/identity.wat");
const SOURCES: [(&str, &str); 17] = [
    ("first/pybench_compiler.py", embedded!("python/pybench_compiler.py")),
    ("first/pybench_entropy.py", embedded!("python/pybench_entropy.py")),
    ("first/pybench_calls.py", embedded!("python/pybench_calls.py")),
    ("first/pybench_finder.py", embedded!("python/pybench_finder.py")),
    ("first/pybench_fixture.py", embedded!("python/pybench_fixture.py")),
    ("first/pybench_pytest.py", embedded!("python/pybench_pytest.py")),
    ("first/pybench_loop.py", embedded!("python/pybench_loop.py")),
    ("first/pybench_signature.py", embedded!("python/pybench_signature.py")),
    ("first/pybench_heap.py", embedded!("python/pybench_heap.py")),
    ("first/pybench_library.py", embedded!("python/pybench_library.py")),
    ("first/pybench_modules.py", embedded!("python/pybench_modules.py")),
    ("first/pybench_sampler.py", embedded!("python/pybench_sampler.py")),
    ("first/pybench_stand_ins.py", embedded!("python/pybench_stand_ins.py")),
    ("first/pybench_suite.py", embedded!("python/pybench_suite.py")),
    ("wit/suite.wit", SUITE_WIT),
    ("wit/python.wit", include_str!("../../../wit/python.wit")),
    // An empty environment: code that runs during the build can write to site-packages.
    ("venv/site-packages/.keep", ""),
];

/// What an interpreter has besides the standard library.
#[derive(Default)]
pub struct Additions {
    /// By their paths.
    pub sources: Vec<(String, Vec<u8>)>,
    /// By their dotted names.
    pub extensions: Vec<(String, Vec<u8>)>,
}

impl Builder {
    pub(super) fn python_interpreter(&self) -> Result<Contents> {
        self.interpreter_with(None, || {
            self.provide(&COMPONENTIZE)?;
            self.observer.note("building the Python interpreter, once; this takes about half a minute");
            Ok(Additions::default())
        })
    }

    /// `recipe` stands for the additions.
    pub(super) fn interpreter_with(
        &self,
        recipe: Option<Hash>,
        make: impl FnOnce() -> Result<Additions>,
    ) -> Result<Contents> {
        self.cache.archive_one(fingerprint(&(COMPONENTIZE.id(), SOURCES, ENVIRONMENT, IDENTITY, recipe)), || {
            let (Additions { sources, extensions }, package) = (make()?, self.provide(&COMPONENTIZE)?);
            let (work, environment) = (self.workspace(SOURCES)?, wat::parse_str(ENVIRONMENT)?);
            files::write_tree(&work.join("first"), sources.iter().map(|(path, bytes)| (&**path, &bytes[..])))?;
            self.componentize(&package, &work, &["first".to_owned()], "pybench_library")?;
            let library = files::read(&work.join("first/library.zip"))?;
            let listing = extensions.iter().map(|(name, _)| name).join("\n");
            let second = [
                ("library.zip", &library[..]),
                ("environment.abi3.so", &environment),
                ("extensions.txt", listing.as_bytes()),
            ];
            files::write_tree(&work.join("second"), second)?;
            // The libraries of one folder would be linked in the order of its listing, which file systems choose.
            let mut folders = vec!["second".to_owned()];
            for (name, bytes) in extensions.into_iter().chain([("identity".to_owned(), wat::parse_str(IDENTITY)?)]) {
                files::write_tree(&work.join(&name), [("module.abi3.so", &bytes[..])])?;
                folders.push(name);
            }
            self.componentize(&package, &work, &folders, "pybench_suite")?;
            with_memory_access(files::read(&work.join("python.wasm"))?)
        })
    }

    fn componentize(&self, package: &Path, work: &Path, folders: &[String], module: &str) -> Result<()> {
        // Isolated and without `site`, so that no `.pth` file or customisation of the user's runs.
        let launch =
            "import sys; sys.path.append(sys.argv.pop(1)); import componentize_py; sys.exit(componentize_py.script())";
        let mut command = Command::new(pythons_on_path(&self.environment).next().unwrap_or("python3".into()));
        command.args(["-I", "-S", "-c", launch]).arg(files::folder_of(package));
        command.args(["--wit-path", "wit", "--world", "python", "componentize"]);
        command.args(folders.iter().flat_map(|folder| ["--python-path", folder])).args([
            module,
            "--output",
            "python.wasm",
        ]);
        self.observer.status("building the Python interpreter");
        self.run(command.current_dir(work).env("VIRTUAL_ENV", work.join("venv"))).map(drop)
    }
}
