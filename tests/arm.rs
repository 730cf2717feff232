//! The same components on another processor. `scripts/check-arm.sh` builds what this needs.

use serde_json::Value;

use crate::support::*;

const COUNTS: [&str; 8] =
    ["fuel", "calls", "first_call", "peak_memory", "linear_memory", "allocations", "allocated", "retained"];
/// Workers are started by their file, so the kernel has to know of qemu. It is told in a namespace of our own.
const UNDER_QEMU: &str = r#"
    printf '#!/bin/sh\nexec %s -L /usr/aarch64-linux-gnu "$@"' "$(command -v qemu-aarch64)" > qemu && chmod +x qemu &&
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
    printf '%s' ":arm:M:18:\xb7\x00::$PWD/qemu:" > /proc/sys/fs/binfmt_misc/register && exec "$@""#;

fn on_arm(project: &Project, line: &str) -> Ran {
    let mut command = project.program("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", UNDER_QEMU, "sh"]);
    command.arg(repository().join("target/aarch64-unknown-linux-gnu/release/pybench"));
    Ran::of(command.args(line.split(' ')).args(["--format", "json"]))
}

#[test]
#[ignore = "needs a build for Arm; scripts/check-arm.sh runs it"]
fn scores_counts_and_verdicts_are_the_same_under_qemu() {
    need("wasm32-wasip2");
    let (project, examples) = (Project::new(), repository().join("examples"));
    project.args(&["build", &fixture("processors"), examples.to_str().unwrap(), "-o", "built"]).exits(0);
    // The emulator's times mean nothing, and it is slow to compile.
    project.write("pybench.toml", "[defaults]\nn_seeds = 12\nmax_seeds = 12\nsamples = 1\ntimeout = '1h'");
    let line = |side: &str| format!("built --baseline {side}.jsonl --golden-dir {side}");
    let (here, there) = (project.json(&line("here")).exits(0), on_arm(&project, &line("there")).exits(0));
    assert!(here.benchmarks().len() > 25 && here.benchmarks().len() == there.benchmarks().len());
    let counts = |benchmark: &Value| COUNTS.map(|key| benchmark[key].clone());
    let scores = |side: &str, name: &str| {
        project
            .records(&format!("{side}.jsonl"))
            .into_iter()
            .find(|own| own["bench"] == name)
            .map(|own| own["scores"].clone())
    };
    let mut differing = Vec::new();
    for benchmark in here.benchmarks() {
        let name = benchmark["name"].as_str().unwrap();
        assert!(benchmark["fuel"].is_u64() || scores("here", name).is_some_and(|own| !own.is_null()), "{name}");
        if counts(&benchmark) != counts(&there.benchmark(name)) || scores("here", name) != scores("there", name) {
            differing.push(name.to_owned());
        }
    }
    // The limit that docs/sandbox.md states.
    assert_eq!(differing, ["bench_c_nan_sign", "bench_numpy_nan_sign"]);

    let cases = fixture("verdict-cases");
    for case in ["redrawn", "small-drop", "two-seeds-break", "last-loss-rises"] {
        let line = format!("compare {cases}/{case}.old.jsonl {cases}/{case}.new.jsonl");
        assert_eq!(project.json(&line).stdout, on_arm(&project, &line).stdout, "{case}");
    }
}
