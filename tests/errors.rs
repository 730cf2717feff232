//! Each kind of bad input: a clear message, exit 2, the other benchmarks judged, and nothing stored.

use crate::support::*;

#[track_caller]
pub fn refuses(name: &str, contents: &[u8], flags: &str, message: &str) -> Ran {
    let project = Project::new();
    project.write("benchmarks/good.wat", component(&[("good", 0.0)])).run("").exits(0);
    project.write(&format!("benchmarks/{name}"), contents);
    let before = project.files();
    let ran = project.json(flags).exits(2).has("bench_good", "PASS").says(message);
    assert_eq!(project.files(), before);
    ran
}

fn script(settings: &str, parameters: &str) -> Vec<u8> {
    format!(
        "export function bench_bad({parameters}) {{ return Math.random(); }}\nbench_bad.settings = {{ {settings} }};"
    )
    .into()
}

#[test]
fn files_that_are_no_components() {
    refuses("x.wasm", b"just text", "", "not a WebAssembly component");
    refuses("x.wasm", b"", "", "not a WebAssembly component");
    refuses("x.wat", b"(component", "", "text format");
    refuses("x.wat", b"(module)", "", "core WebAssembly module").says("wasm-tools component new");
    refuses("x.wasm", &wat::parse_str(component(&[("x", 0.0)])).unwrap()[..40], "", "not a valid component");
    refuses("x.wat", b"(component (core module (func (result i32))))", "", "not a valid component");
}

#[test]
fn paths_that_hold_no_benchmark() {
    refuses("x.txt", b"", "benchmarks missing.wasm", "cannot read it");
    refuses("x.txt", b"", "benchmarks benchmarks/x.txt", "it is not a component");
    refuses("x.wat", b"(component)", "benchmarks benchmarks/x.wat", "it defines no benchmark");
    refuses("x.txt", b"", "--bench bench_good --bench bench_typo", "matches no benchmark");
    Project::new().write("benchmarks/x.txt", "").run("").exits(2).says("no benchmark found");
}

#[test]
fn a_name_defined_twice() {
    let twice = "export const bench_twice = (seed) => seed;";
    let project = Project::new();
    project.write("benchmarks/a.wat", component(&[("twice", 0.0), ("once", 0.0)])).write("benchmarks/b.js", twice);
    project
        .json("")
        .exits(2)
        .has("bench_once", "NEW")
        .says("defined twice, in benchmarks/a.wat and in benchmarks/b.js");
}

#[test]
fn a_bare_export_with_another_signature() {
    let wrong = component(&[("bad", 0.0)]).replace("\"seed\" u32", "\"seed\" s32");
    refuses("x.wat", wrong.as_bytes(), "", "`bench-bad` has the wrong signature").has("bench_bad", "ERROR");
}

#[test]
fn a_trap_and_a_missing_import() {
    refuses(
        "x.wat",
        component(&[("bad", 0.0)]).replace("(f64.const 0x1p-32)", "(unreachable)").as_bytes(),
        "",
        "unreachable",
    )
    .says("--seed");
    refuses(
        "x.wat",
        component(&[("bad", 0.0)]).replace("(f64.const 0x1p-32)", "(call 0 (i32.const 0))").as_bytes(),
        "",
        "call stack exhausted",
    );
    let importing = r#"(component
        (import "acme:gpu/device" (instance $gpu (export "launch" (func))))
        (import "wasi:random/random@0.2.0" (instance $random (export "get-random-u64" (func (result u64)))))
        (core func $launch (canon lower (func $gpu "launch")))
        (core func $draw (canon lower (func $random "get-random-u64")))
        (core module $m (import "" "launch" (func $launch)) (import "" "draw" (func $draw (result i64)))
          (func (export "f") (param i32) (result f64) (drop (call $draw)) (call $launch) (f64.const 1)))
        (core instance $i (instantiate $m (with "" (instance (export "launch" (func $launch)) (export "draw" (func $draw))))))
        (func (export "bench-bad") (param "seed" u32) (result f64) (canon lift (core func $i "f"))))"#;
    refuses("x.wat", importing.as_bytes(), "", "it called `acme:gpu/device#launch`");
    Project::new().write("x.wat", importing.replace("(call $launch)", "")).run("x.wat").exits(0);
}

#[test]
fn invalid_results() {
    for (result, message) in [
        ("NaN", "step 0, metric `score` is NaN"),
        ("({ x: Infinity })", "step 0, metric `x` is NaN or infinite"),
        ("'1'", "is text, not a number"),
        ("({})", "step 0 has no metrics"),
        ("[]", "there are no steps"),
        ("[{ step: 3, x: 1 }, { step: 3, x: 1 }]", "step 3 is given twice"),
        ("({ [seed % 2]: 1 })", "differ from those of seed"),
    ] {
        let ran = refuses("x.js", format!("export const bench_bad = (seed) => {result};").as_bytes(), "", message);
        assert!(ran.benchmark("bench_bad")["error"].as_str().unwrap().starts_with("seed "));
    }
}

#[test]
fn invalid_settings() {
    for (settings, message) in [
        ("alpha: 0.5", "alpha = 0.5: it must be a number above 0 and below 0.5"),
        ("n_seeds: 4", "at least 5 seeds"),
        ("n_seeds: 2.5", "whole number"),
        ("min_effect: -1", "0 or more"),
        ("workers: 0", "whole number from 1"),
        ("timeout: 'soon'", "such as 30s"),
        ("min_efect: 1", "did you mean `min_effect`"),
        ("colour: 1", "unknown setting `colour`"),
        ("warmup: 1", "unknown setting `warmup`"),
    ] {
        refuses("x.js", &script(settings, "seed"), "", message);
    }
}

#[test]
fn invalid_timing_settings_and_sweeps() {
    for (settings, message) in [
        ("iterations: 0", "iterations = 0"),
        ("samples: 0", "samples = 0"),
        ("tolerance_percent: -1", "tolerance_percent = -1"),
        ("fuel_tolerance_percent: NaN", "fuel_tolerance_percent = NaN"),
        ("trim_percent: 50", "below 50"),
        ("robust: 2", "true or false"),
        ("expect: 'mean within'", "it ends where an amount should come"),
        ("expect: 'speed within 5%'", "`speed` is not one of mean"),
        ("sweep: { n: [] }", "has no values"),
        ("sweep: { n: [''] }", "has an empty value"),
        ("sweep: { n: [1, 2, 1] }", "repeats the value `1`"),
    ] {
        refuses("x.js", &script(settings, ""), "", message);
    }
}

#[test]
fn a_measured_region_that_never_starts_or_stops() {
    for (body, message) in [
        ("", "never started its measured region"),
        ("pybench_start();", "never stopped its measured region"),
        ("pybench_start(); pybench_start();", "started its measured region twice"),
        ("pybench_stop();", "which it never started"),
    ] {
        refuses("x.c", format!("#include <pybench.h>\nPYBENCH_TIMED(bench_bad) {{ {body} }}").as_bytes(), "", message);
    }
}

#[test]
fn invalid_flags_stop_before_anything_runs() {
    let project = Project::new();
    project.write("benchmarks/x.wat", component(&[("x", 0.0)]));
    for (flags, message) in [
        ("--alpha 0", "alpha = 0"),
        ("--min-effect -1", "min_effect = -1"),
        ("--timeout 0", "timeout = 0"),
        ("--max-memory lots", "--max-memory"),
        ("-j 0", "--jobs"),
        ("--dir missing", "--dir missing"),
        ("--env NEVER_SET", "NEVER_SET is not set"),
        ("--report out.pdf", ".json, .xml, .md or .html"),
        ("--partition 3/2 --save-scores p", "M from 1 to N"),
        ("--partition 1/2", "--save-scores"),
    ] {
        project.run(flags).exits(2).says(message);
    }
    assert_eq!(project.files().len(), 1);
}
