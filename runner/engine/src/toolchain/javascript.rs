//! JavaScript and TypeScript: esbuild bundles the sources, and one QuickJS component runs any bundle.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER;
use wit_component::WitPrinter;

use super::lookalike::{Lookalike, benchmark_words, captured, pattern, text_of, unused};
use super::tools::Package;
use super::{Builder, Product, Relative, SUITE_WIT, Toolchain, has_ending, text_passes};
use crate::backend::wasm::{Bundle, Guest, MAIN};
use crate::files;
use pybench_core::model::fingerprint;

const COMPONENTIZE: Package = Package::Npm { name: "componentize-qjs", version: "0.5.0" };
/// The native program itself, which starts faster than its Node wrapper.
const ESBUILD: Package = Package::Npm {
    name: match (cfg!(target_os = "macos"), cfg!(target_arch = "aarch64")) {
        (false, false) => "@esbuild/linux-x64",
        (false, true) => "@esbuild/linux-arm64",
        (true, false) => "@esbuild/darwin-x64",
        (true, true) => "@esbuild/darwin-arm64",
    },
    version: "0.28.2",
};
const POLYFILLS: [Package; 3] = [
    Package::Npm { name: "@exodus/bytes", version: "1.16.0" },
    Package::Npm { name: "@ungap/structured-clone", version: "1.4.1" },
    Package::Npm { name: "core-js-pure", version: "3.52.0" },
];
const SHIM: [(&str, &str); 13] = [
    ("polyfills.js", embedded!("js/polyfills.js")),
    ("steady-random.js", embedded!("js/steady-random.js")),
    ("jobs.js", embedded!("js/jobs.js")),
    ("promise.js", embedded!("js/promise.js")),
    ("exports.js", embedded!("js/exports.js")),
    ("signature.js", embedded!("js/signature.js")),
    ("suite.js", embedded!("js/suite.js")),
    ("unmeasured.js", embedded!("js/unmeasured.js")),
    ("heap.js", embedded!("js/heap.js")),
    ("runtime.js", embedded!("js/runtime.js")),
    ("source-map.js", embedded!("js/source-map.js")),
    ("wit/world.wit", embedded!("js/world.wit")),
    ("wit/deps/suite.wit", SUITE_WIT),
];
const BUNDLE_FLAGS: [&str; 13] = [
    // Async code has to run on the promises of the shim.
    "--supported:async-await=false",
    "--supported:async-generator=false",
    "--supported:for-await=false",
    // For a browser, esbuild would otherwise write "development" in its place.
    "--define:process.env.NODE_ENV=process.env.NODE_ENV",
    "--bundle",
    "--format=iife",
    "--global-name=exported",
    "--target=es2023",
    "--external:fs",
    "--external:node:fs",
    "--sourcemap=inline",
    "--sources-content=false",
    "--log-level=error",
];

pub struct JavaScript;

impl Toolchain for JavaScript {
    fn handles(&self, file: &Path) -> bool {
        has_ending(file, &["js", "mjs", "cjs", "ts", "mts", "cts", "jsx", "tsx"])
    }

    fn may_define_benchmarks(&self, file: &Path) -> bool {
        let is_named_so = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"bench_"));
        let looks_so = |text: &str| match text.contains("bench_") {
            true => text.contains("export") || !lookalikes(text).is_empty(),
            false => is_named_so && text.contains("export default"),
        };
        !file.to_string_lossy().ends_with(".d.ts") && text_passes(file, looks_so)
    }

    fn imported_benchmarks(&self, file: &Path) -> Vec<String> {
        let text = text_of(file);
        let modules = if text.contains("export *") {
            captured(pattern!(r#"export \*\s*from\s*["'](\.[^"']*)"#), &text)
        } else {
            Vec::new()
        };
        let places = modules.iter().map(|module| files::folder_of(file).join(module)).flat_map(|path| {
            let endings = ["js", "ts", "mjs", "jsx", "tsx"];
            endings
                .into_iter()
                .flat_map(move |ending| [path.with_extension(ending), path.join("index").with_extension(ending)])
        });
        places.flat_map(|place| benchmark_words(&text_of(&place)).map(str::to_owned).collect::<Vec<_>>()).collect()
    }

    fn build(&self, builder: &Builder, source: &Path) -> Result<Vec<Product>> {
        Ok(vec![Product { lookalikes: lookalikes(&text_of(source)), ..builder.javascript_file(source)?.into() }])
    }
}

fn lookalikes(text: &str) -> Vec<Lookalike> {
    // Comments, strings, and the mentions that make no helper of a function.
    let ignored = pattern!(
        r#"(?s)//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|(?-u:\b)bench_[[:word:]]+\.settings(?-u:\b)|(?-u:\b)export\s*\{[^}]*\}"#
    );
    let definition = pattern!(
        r"(?-u:\b)function\s*\*?\s*(bench_[[:word:]]+)|(?-u:\b)(bench_[[:word:]]+)\s*(?:[=:]\s*(?:async\s*)?(?:function(?-u:\b)|\([^()]*\)[^=;]*=>|[[:word:]]+\s*=>)|\([^()]*\)[[:word:]\s:]*\{)"
    );
    let advice = "nothing runs it: export it as a function of the file, or give it a name without `bench_`";
    unused(definition, &ignored.replace_all(text, " "), advice)
}

impl Builder {
    fn javascript_file(&self, path: &Path) -> Result<Guest> {
        let Relative { base, path: main } = self.relative_to_project(path);
        let output = String::from_utf8(self.bundle(&base, &main)?)?;
        let (script, map) = output
            .rsplit_once("//# sourceMappingURL=data:application/json;base64,")
            .context("esbuild made no source map")?;
        let name = main.strip_prefix(".")?.to_string_lossy();
        let bundle: Bundle = [(MAIN, &*name), ("main.js", script), ("main.js.map", map.trim())]
            .map(|(name, text)| (name.to_owned(), text.into()))
            .into();
        let key = fingerprint(&(COMPONENTIZE.id(), ESBUILD.id(), POLYFILLS.map(|own| own.id()), SHIM));
        let engine = self.javascript.get(|| self.cache.archive_one(key, || self.build_engine()))?;
        Ok(Guest::with_bundle(engine, bundle))
    }

    fn bundle(&self, base: &Path, main: &Path) -> Result<Vec<u8>> {
        let program = self.provide(&ESBUILD)?.join("bin/esbuild");
        let esbuild = |flags: &[String]| {
            self.run(Command::new(&program).current_dir(base).args(BUNDLE_FLAGS).arg(main).args(flags))
        };
        if let Some(working) = &self.working_files {
            let work = self.workspace([])?;
            let (listing, script) = (work.join("inputs.json"), work.join("bundle.js"));
            let list_inputs = || {
                esbuild(&[format!("--metafile={}", listing.display()), format!("--outfile={}", script.display())])?;
                let listing: serde_json::Value = serde_json::from_slice(&files::read(&listing)?)?;
                let ways = listing["inputs"].as_object().into_iter().flat_map(|inputs| inputs.keys());
                anyhow::Ok(Vec::from_iter(ways.map(|way| files::tidied(&base.join(way)))))
            };
            let mut inputs = list_inputs()?;
            match &self.checkout {
                Some(checkout) => {
                    while checkout.take_in_packages(&inputs)? {
                        inputs = list_inputs()?;
                    }
                    inputs.iter().try_for_each(|file| checkout.check_input(file))?;
                }
                None => working.check_installed_copies(&inputs)?,
            }
        }
        esbuild(&[])
    }

    fn build_engine(&self) -> Result<Vec<u8>> {
        let program = self.provide(&COMPONENTIZE)?.join("cli.mjs");
        self.observer.note("building the JavaScript engine, once");
        let work = self.workspace(SHIM)?;
        let homes: Vec<PathBuf> = POLYFILLS.iter().map(|package| self.provide(package)).try_collect()?;
        let folders = homes.iter().filter_map(|home| home.ancestors().find(|folder| folder.ends_with("node_modules")));
        let mut esbuild = Command::new(self.provide(&ESBUILD)?.join("bin/esbuild"));
        // For a browser they would count on its own. Minified, they hold none of this machine's paths.
        esbuild.args(["polyfills.js", "--bundle", "--format=iife", "--platform=neutral", "--main-fields=module,main"]);
        esbuild.args(["--minify-whitespace", "--minify-identifiers", "--log-level=error"]);
        let polyfills = self.run(esbuild.current_dir(&work).env("NODE_PATH", std::env::join_paths(folders)?))?;
        std::fs::write(work.join("polyfills.js"), polyfills)?;
        // The adapter describes WASI, so no copy of its WIT is kept here.
        let wasi = wit_component::metadata::decode(WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?.1.resolve;
        for (id, package) in wasi.packages.iter().filter(|(_, package)| package.name.namespace == "wasi") {
            let mut printer = WitPrinter::default();
            printer.print(&wasi, id, &[])?;
            std::fs::write(work.join(format!("wit/deps/wasi-{}.wit", package.name.name)), printer.output.to_string())?;
        }
        let arguments = ["--sync", "--wit", "wit", "--js", "suite.js", "--output", "engine.wasm"];
        self.run(Command::new("node").arg(program).args(arguments).current_dir(&work))?;
        files::read(&work.join("engine.wasm"))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn helpers_data_and_comments_do_not_look_like_benchmarks() {
        let text = "function bench_a(seed) { return bench_helper() }\nbench_a.settings = {};\nconst bench_helper = () => 1;\n\
                    const bench_sizes = [1];\n// function bench_off() {}\nconst bench_b = async (seed: number): number => 1;\n\
                    class Suite { bench_c(seed) { return 'function bench_text() {}' } }";
        let names: Vec<String> = super::lookalikes(text).into_iter().map(|lookalike| lookalike.name).collect();
        assert_eq!(names, ["bench_a", "bench_b", "bench_c"]);
    }
}
