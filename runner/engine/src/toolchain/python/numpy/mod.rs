//! The second interpreter, which has NumPy's own WebAssembly wheel linked in.

mod integers;
mod side_module;

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use itertools::Itertools;
use pybench_core::model::fingerprint;

use super::interpreter::Additions;
use super::search::{is_extension, package_files};
use crate::contents::Contents;
use crate::files;
use crate::toolchain::Builder;
use crate::toolchain::tools::Package;

pub const VERSION: &str = "2.6.0";
/// The requirement pins the wheel by its hash, on which the edits and the extension's layouts rest.
const WHEEL: Package =
    Package::WasmWheel { name: "numpy", version: VERSION, requirement: embedded!("python/numpy/requirements.txt") };
const PYTHON_SOURCES: [(&str, &str); 3] = [
    ("pybench_extensions.py", embedded!("python/numpy/pybench_extensions.py")),
    ("pybench_numpy.py", embedded!("python/numpy/pybench_numpy.py")),
    ("pybench_numpy_entropy.py", embedded!("python/numpy/pybench_numpy_entropy.py")),
];
const EXTENSION_SOURCES: [(&str, &str); 10] = [
    ("emscripten.c", embedded!("python/numpy/emscripten.c")),
    ("extension.cpp", embedded!("python/numpy/extension.cpp")),
    ("abi.hpp", embedded!("python/numpy/abi.hpp")),
    ("exponential.hpp", embedded!("python/numpy/exponential.hpp")),
    ("hooks.hpp", embedded!("python/numpy/hooks.hpp")),
    ("integers.hpp", embedded!("python/numpy/integers.hpp")),
    ("loops.hpp", embedded!("python/numpy/loops.hpp")),
    ("products.hpp", embedded!("python/numpy/products.hpp")),
    ("sorting.hpp", embedded!("python/numpy/sorting.hpp")),
    ("vectors.hpp", embedded!("python/numpy/vectors.hpp")),
];
/// Changes to these change the interpreter too.
const OWN_SOURCES: [&str; 2] = [include_str!("integers.rs"), include_str!("side_module.rs")];
const COMPILE: &str = "-target wasm32-wasi -c -O2 -g0 -fPIC -fvisibility=hidden -msimd128 -ffp-contract=off -fno-math-errno \
                       -fwrapv -fno-strict-aliasing -fno-sanitize=all -fno-exceptions";
/// `zig cc -shared` cannot make a WebAssembly library.
const LINK: &str = "build-lib -target wasm32-wasi -dynamic -fPIC -fcompiler-rt -O ReleaseFast -fstrip -rdynamic \
                    --import-symbols --import-memory emscripten.o extension.o -femit-bin=extension.so";
/// Tools, and NumPy's own tests. The small extensions that those need stay, so that they can be run.
const LEFT_OUT_FOLDERS: [&str; 4] = ["tests", "f2py", "_pyinstaller", "_examples"];
const LEFT_OUT_EXTENSIONS: [&str; 2] = ["._simd", ".lapack_lite"];

impl Builder {
    pub(super) fn numpy_interpreter(&self) -> Result<Contents> {
        let recipe = fingerprint(&(WHEEL.id(), PYTHON_SOURCES, EXTENSION_SOURCES, OWN_SOURCES, COMPILE, LINK));
        self.interpreter_with(Some(recipe), || {
            let wheel = self.provide(&WHEEL)?;
            let extension = self.numpy_extension()?;
            self.observer.note("building the Python interpreter with NumPy, once; this takes about a minute");
            let mut additions = Additions {
                sources: PYTHON_SOURCES.map(|(name, text)| (name.to_owned(), text.into())).into(),
                extensions: vec![("_pybench_numpy".to_owned(), extension.clone())],
            };
            for file in package_files(&wheel)? {
                additions.add_from_wheel(&file, file.strip_prefix(files::folder_of(&wheel))?, &extension)?;
            }
            Ok(additions)
        })
    }

    fn numpy_extension(&self) -> Result<Vec<u8>> {
        let work = self.workspace(EXTENSION_SOURCES)?;
        let zig = |words: String| -> Result<Command> {
            let mut command = self.zig(&work)?;
            command.args(words.split_whitespace()).current_dir(&work);
            Ok(command)
        };
        self.run(&mut zig(format!("cc {COMPILE} emscripten.c -o emscripten.o"))?)?;
        self.run(&mut zig(format!("c++ {COMPILE} -std=c++20 extension.cpp -o extension.o"))?)?;
        self.run(&mut zig(LINK.to_owned())?)?;
        files::read(&work.join("extension.so"))
    }
}

impl Additions {
    fn add_from_wheel(&mut self, file: &Path, inside: &Path, extension: &[u8]) -> Result<()> {
        let name = inside.with_file_name(inside.file_prefix().unwrap_or_default());
        let module = name.iter().map(|part| part.to_string_lossy()).join(".");
        if is_extension(file) && !LEFT_OUT_EXTENSIONS.iter().any(|ending| module.ends_with(ending)) {
            let mut bytes = files::read(file)?;
            if module == integers::MODULE {
                integers::widen(&mut bytes)?;
            }
            self.extensions.push((module.clone(), side_module::adapt(&bytes, &module, extension)?));
        } else if file.extension() == Some("py".as_ref())
            && !module.split('.').any(|part| LEFT_OUT_FOLDERS.contains(&part))
        {
            self.sources.push((inside.display().to_string(), files::read(file)?));
        }
        Ok(())
    }
}
