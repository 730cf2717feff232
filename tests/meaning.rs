//! What is measured is what was meant: clocks, files, directions and flags.

use serde_json::json;

use crate::support::*;

const SEARCH: &str = "import random, time
WORK = 50
def bench_rate(seed, *, n_seeds=8):
    n, start = random.Random(seed).randint(50, 100), time.perf_counter()
    for _ in range(n): sum(range(WORK))
    return {'items': n, 'items_per_s': n / (time.perf_counter() - start)}
def bench_deadline(seed, *, n_seeds=8):
    rng, end, tries = random.Random(seed), time.monotonic() + 0.002, seed % 3
    while time.monotonic() < end: tries += sum(range(WORK)) > 0
    return tries
def bench_limit(seed, *, n_seeds=8):
    end = time.time() + 600
    return seed % 3 + sum(time.time() < end for _ in range(5))
def bench_logged(seed, *, n_seeds=8):
    print(time.time())
    return seed % 3
";

#[test]
fn a_result_that_depends_on_the_virtual_clock_is_an_error_and_the_work_clock_gates_it() {
    let project = Project::new();
    project.write("benchmarks/b.py", SEARCH);
    let ran = project.json("").exits(2).has("bench_logged", "NEW").says("items_per_s").says("clock = \\\"work\\\"");
    for name in ["bench_rate", "bench_deadline", "bench_limit"] {
        assert_eq!(ran.benchmark(name)["error_code"], "virtual_clock");
    }
    project.write("pybench.toml", "[defaults]\nclock = 'work'").run("").exits(0);
    assert_eq!(project.json("list").benchmark("bench_rate")["settings"]["min_effect"], 0.01);
    project.run("--no-cache").exits(0).says("4 passed").never_says("p =");
    project.edit("benchmarks/b.py", "WORK = 50", "WORK = 100");
    project.json("").exits(1).has("bench_rate", "FAIL").has("bench_deadline", "FAIL").has("bench_limit", "PASS");
    project.write("pybench.toml", "").json("--check").exits(2).has("bench_rate", "ERROR");
}

const READER: &str = "import os, pkgutil, importlib.metadata
from pathlib import Path
DATA = Path(__file__).parent / 'data'
def bench_optional(seed): return seed % 3 + (len((DATA / 'a.txt').read_text()) if (DATA / 'a.txt').exists() else 0)
def bench_glob(seed): return seed % 3 + len(list(DATA.parent.glob('*.csv')))
def bench_search(seed):
    try: __import__('un' + 'bundled')
    except ImportError: pass
    list(pkgutil.iter_modules()), list(importlib.metadata.distributions())
    return seed % 3 + os.path.exists('nowhere')
";

#[test]
fn a_look_at_what_the_project_has_but_did_not_grant_is_an_error_even_if_cached() {
    let project = Project::new();
    project.write("benchmarks/b.py", READER).run("").exits(0);
    project.write("benchmarks/data/a.txt", "1234").write("benchmarks/t.csv", "").write("benchmarks/unbundled.py", "");
    let ran = project.json("").exits(2).has("bench_search", "PASS").says("--dir benchmarks/data/a.txt");
    assert!(["bench_optional", "bench_glob"].iter().all(|name| ran.benchmark(name)["error_code"] == "not_granted"));
    project.run("--bench bench_optional --dir benchmarks/data/a.txt").exits(0).says("IMPROVED");
    project.run("update --yes --dir benchmarks").exits(0);
    for line in
        ["pybench --dir \"$PWD/benchmarks\"", "cd benchmarks/data; pybench --dir ..", "pybench --dir ./benchmarks/"]
    {
        project.shell(&format!("{line} --check")).exits(0).says("3 passed");
    }
    let script = "import { readFileSync } from 'node:fs';\n\
        export function bench_js(seed) { try { return readFileSync('benchmarks/t.csv').length } catch { return 0 } }";
    let c = "#include <stdio.h>\n#include \"pybench.h\"\nPYBENCH_SCORED(bench_c) { return !fopen(\"benchmarks/t.csv\", \"r\"); }";
    project
        .write("x.js", script)
        .write("x.c", c)
        .run("x.js x.c")
        .exits(2)
        .says("2 errors")
        .says("--dir benchmarks/t.csv");
}

#[test]
fn a_metric_that_sounds_lower_needs_a_direction_unless_it_is_stored() {
    let project = Project::new();
    project.write("benchmarks/b.py", "def bench_a(seed): return {'val_loss': 1 + seed % 3}");
    assert_eq!(project.json("").exits(2).benchmark("bench_a")["error_code"], "no_direction");
    assert!(!project.path(BASELINE).exists());
    project.write("pybench.toml", "[bench.bench_a.metrics]\nval_loss = { better = 'lower' }").run("").exits(0);
    project.edit("benchmarks/b.py", "1 +", "2 +");
    project.run("").exits(1).says("+43.5%").says("worse");
    project.run("--partition 1/1 --save-scores 1.part").exits(0);
    project.run("merge 1.part").exits(1);
    project.edit("pybench.toml", "val_loss", "val_los");
    project.run("").exits(2).says("`val_los`");
    let unruled = project.write("pybench.toml", "").json("").exits(0).benchmark("bench_a");
    assert_eq!(unruled["warning_codes"], json!(["no_direction"]));
    project.run(&format!("compare {BASELINE} benchmarks")).exits(2).says("min:");
}

#[test]
fn switches_shares_and_idle_flags_are_never_guessed_at() {
    let project = Project::new();
    project.write("benchmarks/a.wat", component(&[("a", 9.0)])).run("--save-scores s.jsonl").exits(0);
    project.write("benchmarks/a.wat", component(&[("a", 8.8)]));
    project.run("--min-effect 5%").exits(0);
    project.run("--min-effect 1% --alpha 0.01").exits(1).says("alpha = 0.01");
    project.run("--min-effect 5").exits(2).says("Write `5%`");
    project.shell("PYBENCH_ACCEPT=maybe pybench").exits(2).says("PYBENCH_ACCEPT=maybe");
    project.shell("PYBENCH_ACCEPT=No pybench --check").exits(1).never_says("PYBENCH_ACCEPT");
    project.shell("PYBENCH_ACCEPT=on pybench --check").exits(1).says("PYBENCH_ACCEPT");
    for line in [
        "--partition 1/2 --save-scores p --report r.json",
        "list --rule severity",
        "replay --seed 1 -j 2",
        "compare s.jsonl s.jsonl --dir benchmarks",
        "compare s.jsonl benchmarks --n-seeds 9",
        "merge p --yes",
        "cache --toolchains",
    ] {
        project.run(line).exits(2).says("has no effect");
    }
}

#[test]
fn javascript_gets_node_env_and_python_its_entry_points() {
    let project = Project::new().with("VIRTUAL_ENV", "env");
    project.write("benchmarks/a.js", "export const bench_js = (seed) => Number(process.env.NODE_ENV === 'production')");
    let site = "env/lib/python3.12/site-packages";
    project.write("env/pyvenv.cfg", "").write(&format!("{site}/fast.py"), "VALUE = 1");
    project.write(&format!("{site}/fast-1.dist-info/METADATA"), "Name: fast\nVersion: 1");
    project.write(&format!("{site}/fast-1.dist-info/entry_points.txt"), "[app.solvers]\nfast = fast:VALUE");
    project.write(&format!("{site}/private-1.dist-info/METADATA"), "Name: private\nVersion: 1\nSummary: MADE_UP");
    let source = "from importlib.metadata import entry_points\n\
        def bench_py(seed): return sum(plugin.load() for plugin in entry_points(group='app.solvers'))";
    let ran = project.write("benchmarks/b.py", source).json("--env NODE_ENV=production").exits(0);
    assert!(ran.benchmarks().iter().all(|benchmark| benchmark["slots"][0]["current_mean"] == 1.0));
    project.shell("pybench build benchmarks/b.py -o b.wasm; ! grep -q MADE_UP b.wasm").exits(0);
}
