//! The same components on another processor. `scripts/check-arm.sh` builds what this needs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

const COUNTS: [&str; 8] =
    ["fuel", "calls", "first_call", "peak_memory", "linear_memory", "allocations", "allocated", "retained"];
/// Workers are started by their file, so the kernel has to know of qemu. It is told in a namespace of our own.
const UNDER_QEMU: &str = r#"
    printf '#!/bin/sh\nexec %s -L /usr/aarch64-linux-gnu "$@"' "$(command -v qemu-aarch64)" > ../qemu && chmod +x ../qemu &&
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
    printf '%s' ":arm:M:18:\xb7\x00::$PWD/../qemu:" > /proc/sys/fs/binfmt_misc/register && exec "$@""#;

/// With Python, Node and Rust for Arm, and a cache of its own, so that it installs the other toolchains for Arm too.
fn on_arm(project: &Project, arguments: &[&str]) -> Ran {
    let tools = repository().join("target/tools/arm");
    let rust = tools.join("rustup/toolchains").read_dir().unwrap().next().unwrap().unwrap().path();
    let path = format!("{}/bin:{}/bin:{}", tools.display(), rust.display(), std::env::var("PATH").unwrap());
    let mut command = project.program("unshare");
    command.env("PATH", path).env("LD_LIBRARY_PATH", tools.join("lib")).env_remove("RUSTC");
    command.env("PYBENCH_CACHE_DIR", tools.join("cache")).env("CARGO_TARGET_DIR", tools.join("target"));
    command.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
    command.args(["--map-root-user", "--mount", "sh", "-c", UNDER_QEMU, "sh"]);
    Ran::of(command.arg(repository().join("target/aarch64-unknown-linux-gnu/release/pybench")).args(arguments))
}

/// With the components of all languages in `built`.
fn with_components() -> Project {
    need("wasm32-wasip2");
    let project = Project::new();
    project.args(&["build", &fixture("processors"), &examples(), "-o", "built"]).exits(0);
    // The emulator's times mean nothing, and it is slow to compile.
    project.write("pybench.toml", "[defaults]\nn_seeds = 12\nmax_seeds = 12\nsamples = 1\ntimeout = '1h'");
    project
}

fn examples() -> String {
    repository().join("examples").display().to_string()
}

/// Each benchmark's counts and scores. `run` gets the arguments.
fn results(project: &Project, folder: &str, run: impl Fn(&[&str]) -> Ran) -> BTreeMap<String, Value> {
    project.shell("rm -rf .pybench .golden").exits(0);
    let benchmarks = run(&[folder, "--format", "json"]).exits(0).benchmarks();
    let records = project.records(BASELINE);
    let result = |benchmark: &Value| {
        let scores = records.iter().find(|own| own["bench"] == benchmark["name"]).map(|own| &own["scores"]);
        assert!(benchmark["fuel"].is_u64() || scores.is_some(), "{benchmark}");
        (benchmark["name"].as_str().unwrap().to_owned(), json!([COUNTS.map(|key| &benchmark[key]), scores]))
    };
    assert!(benchmarks.len() > 25);
    benchmarks.iter().map(result).collect()
}

#[track_caller]
fn assert_same(here: &BTreeMap<String, Value>, there: &BTreeMap<String, Value>) {
    assert!(here.keys().eq(there.keys()));
    let differing = here.iter().zip(there.values()).filter(|((_, own), other)| own != other);
    let differing = differing.map(|((name, own), other)| format!("{name}: {own:.200} here, {other:.200} there"));
    assert_eq!(Vec::from_iter(differing), [""; 0]);
}

#[test]
#[ignore = "needs a build for Arm; scripts/check-arm.sh runs it"]
fn scores_counts_and_verdicts_are_the_same_under_qemu() {
    let project = with_components();
    let here = results(&project, "built", |arguments| project.args(arguments));
    assert_same(&here, &results(&project, "built", |arguments| on_arm(&project, arguments)));

    for case in ["redrawn", "small-drop", "two-seeds-break", "last-loss-rises"] {
        let [old, new] = ["old", "new"].map(|side| fixture(&format!("verdict-cases/{case}.{side}.jsonl")));
        let arguments = ["compare", &old, &new, "--format", "json"];
        assert_eq!(project.args(&arguments).benchmarks(), on_arm(&project, &arguments).benchmarks(), "{case}");
    }
}

#[test]
#[ignore = "needs a build for Arm; scripts/check-arm.sh runs it"]
fn sources_that_are_built_under_qemu_give_the_same_scores_and_counts() {
    let project = with_components();
    on_arm(&project, &["build", &fixture("processors"), &examples(), "-o", "built-on-arm"]).exits(0);
    let [here, there] = ["built", "built-on-arm"].map(|folder| results(&project, folder, |line| project.args(line)));
    assert_same(&here, &there);
}
