//! Builds the interpreter, so that any two builds give the same scores and burn the same fuel.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::pythons_on_path;
use crate::cache::Shelf;
use crate::files;
use crate::toolchain::tools::Package;
use crate::toolchain::{Builder, SUITE_WIT};
use pybench_core::model::fingerprint;

const COMPONENTIZE: Package = Package::Python { name: "componentize-py", version: "0.25.1" };
const ENVIRONMENT: &str = embedded!("python/environment.wat");
const SOURCES: [(&str, &str); 12] = [
    ("first/pybench_calls.py", embedded!("python/pybench_calls.py")),
    ("first/pybench_finder.py", embedded!("python/pybench_finder.py")),
    ("first/pybench_loop.py", embedded!("python/pybench_loop.py")),
    ("first/pybench_signature.py", embedded!("python/pybench_signature.py")),
    ("first/pybench_heap.py", embedded!("python/pybench_heap.py")),
    ("first/pybench_library.py", embedded!("python/pybench_library.py")),
    ("first/pybench_modules.py", embedded!("python/pybench_modules.py")),
    ("first/pybench_sampler.py", embedded!("python/pybench_sampler.py")),
    ("first/pybench_suite.py", embedded!("python/pybench_suite.py")),
    ("wit/suite.wit", SUITE_WIT),
    ("wit/python.wit", include_str!("../../../wit/python.wit")),
    // An empty environment: code that runs during the build can write to site-packages.
    ("venv/site-packages/.keep", ""),
];

impl Builder {
    pub(super) fn python_interpreter(&self) -> Result<Vec<u8>> {
        self.cache.get_or_make(Shelf::Built, fingerprint(&(COMPONENTIZE.id(), SOURCES, ENVIRONMENT)), || {
            let package = self.provide(&COMPONENTIZE)?;
            self.observer.note("building the Python interpreter, once; this takes about half a minute");
            let work = self.workspace(SOURCES)?;
            self.componentize(&package, &work, "first", "pybench_library")?;
            let library = files::read(&work.join("first/library.zip"))?;
            let environment = wat::parse_str(ENVIRONMENT)?;
            files::write_tree(
                &work,
                [("second/library.zip", &library[..]), ("second/environment.abi3.so", &environment)],
            )?;
            self.componentize(&package, &work, "second", "pybench_suite")?;
            files::read(&work.join("python.wasm"))
        })
    }

    fn componentize(&self, package: &Path, work: &Path, folder: &str, module: &str) -> Result<()> {
        // Isolated and without `site`, so that no `.pth` file or customisation of the user's runs.
        let launch =
            "import sys; sys.path.append(sys.argv.pop(1)); import componentize_py; sys.exit(componentize_py.script())";
        let mut command = Command::new(pythons_on_path(&self.environment).next().unwrap_or("python3".into()));
        command.args(["-I", "-S", "-c", launch]).arg(files::folder_of(package));
        command.args([
            "--wit-path",
            "wit",
            "--world",
            "python",
            "componentize",
            "--python-path",
            folder,
            module,
            "--output",
            "python.wasm",
        ]);
        self.observer.status("building the Python interpreter");
        self.run(command.current_dir(work).env("VIRTUAL_ENV", work.join("venv"))).map(drop)
    }
}
