//! Sources as component files that need no toolchain to run.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use pybench_core::model::Problem;

use super::Runner;
use crate::backend::wasm::component;
use crate::discover::BuiltGuest;
use crate::files;
use crate::toolchain::{Build, Form, Pedigree};

/// All of the files, or none.
pub enum Built {
    Files(Vec<PathBuf>),
    Problems(Vec<Problem>),
}

impl Runner {
    /// `output` is a `.wasm` file for one component, or a folder.
    pub fn build(&self, paths: &[PathBuf], output: &Path, includes_private: bool) -> Result<Built> {
        let (mut discovery, places) = (self.discovery(None)?, self.code_places(paths)?);
        discovery.builder.keeps_private_files_out = !includes_private;
        let (mut guests, problems) = discovery.build(&places);
        self.stop.check()?;
        if !problems.is_empty() {
            return Ok(Built::Problems(problems));
        }
        guests.retain(|built| built.path.extension() != Some("wasm".as_ref()));
        if let Some(built) = guests.iter().find(|built| matches!(built.product.form, Form::Script(_))) {
            bail!(
                "pybench.toml makes {} native, so it has no component: name the other sources",
                files::shown(&built.path).display()
            );
        }
        ensure!(!guests.is_empty(), "there is no benchmark source to build");
        let outputs: Vec<PathBuf> = if output.extension() == Some("wasm".as_ref()) {
            ensure!(guests.len() == 1, "there are {} components to build, so -o must name a folder", guests.len());
            vec![output.to_owned()]
        } else {
            file_names(&guests).into_iter().map(|name| output.join(name)).collect()
        };
        for output in outputs.iter().map(|output| self.config.environment.resolve(output)) {
            let is_input =
                places.paths.iter().any(|path| output.starts_with(files::resolved(path))) && output.is_file();
            let is_foreign =
                || component::load(&output).is_ok_and(|loaded| loaded.source.is_none() && loaded.pedigree.is_none());
            ensure!(
                !(is_input && is_foreign()),
                "{} is an input that pybench did not build: write to another file",
                files::shown(&output).display()
            );
        }
        let paths = places.paths.iter().map(|path| discovery.stored_path(&files::resolved(path)));
        let build = Build { paths: paths.chain(places.gated_suites()).collect(), components: guests.len() };
        for (built, output) in guests.iter().zip(&outputs) {
            let output = self.config.environment.resolve(output);
            let source = pathdiff::diff_paths(&built.path, files::folder_of(&output));
            let Form::Guest(guest) = &built.product.form else { unreachable!("native files were refused") };
            let pedigree = Pedigree { build: build.clone(), ..built.pedigree.clone() };
            self.stop
                .unless_stopped(|| files::write_named(&output, &component::pack(guest, source, Some(&pedigree))?))?;
        }
        Ok(Built::Files(outputs))
    }
}

/// Named after their sources, and numbered where those names clash.
fn file_names(guests: &[BuiltGuest]) -> Vec<String> {
    let stems = guests.iter().map(|built| built.path.file_stem().unwrap_or_default().to_string_lossy()).collect_vec();
    let counts = stems.iter().counts_by(|stem| stem.to_lowercase());
    let name = |(stem, number): (_, usize)| match counts[&str::to_lowercase(stem)] {
        1 => format!("{stem}.wasm"),
        _ => format!("{stem}.{number}.wasm"),
    };
    stems.iter().map(AsRef::as_ref).zip(1..).map(name).collect()
}
