//! Sweeps over several parameters, throughput, and members side by side.

use crate::support::*;

const PYTHON: &str = r#"
def bench_grid(seed, m, n, *, sweep={"n": [1, 2], "m": [10, 20, 30]}): return n + m
def bench_copy(data, *, input=lambda n, m: [0] * n * m, sweep={"n": [100, 900], "m": [4]}, throughput="n * m items"): return sum(data)
"#;
const JAVASCRIPT: &str = r#"
export const bench_grid = (seed, n, m) => n + m;
bench_grid.settings = { sweep: { n: [1, 2], m: [10, 20, 30] } };
export const bench_copy = (data) => [...data];
bench_copy.settings = { input: (n, m) => Array(n * m).fill(0), sweep: { n: [100, 900], m: [4] }, throughput: "n * m items" };
"#;
const C: &str = r#"
#include <pybench.h>
PYBENCH_SCORED(bench_grid, sweep(n, 1, 2), n_seeds = 30, sweep(m, 10, 20, 30)) { return pybench_number_of("n") + pybench_number_of("m"); }
PYBENCH_TIMED(bench_copy, sweep(n, 100, 900), sweep(m, 4), throughput = "n * m items") {
  int count = (int)(pybench_number_of("n") * pybench_number_of("m"));
  PYBENCH_MEASURE { for (int i = 0; i < count; i++) PYBENCH_KEEP(i); }
}"#;
const RUST: &str = r#"
#[pybench::bench(sweep(n = [1, 2], m = (10..=30).step_by(10)))]
fn bench_grid(m: u32, _seed: u32, n: u32) -> u32 { n + m }
#[pybench::bench(sweep(n = [100, 900], m = [4]), input = vec![0u32; n * m], throughput = "n * m items")]
fn bench_copy(buffer: &mut [u32]) { buffer.iter_mut().for_each(|own| *own += 1) }
"#;

fn sweeps_alike(project: &Project) {
    let ran = project.json("").exits(0);
    assert_eq!(ran.benchmarks().len(), 8);
    assert_eq!(ran.benchmark("bench_grid_n=2,m=10")["slots"][0]["current_mean"], 12.0);
    assert_eq!(ran.benchmark("bench_grid_n=1,m=30")["slots"][0]["current_mean"], 31.0);
    let [small, large] = ["bench_copy_n=100,m=4", "bench_copy_n=900,m=4"].map(|name| ran.benchmark(name));
    assert!(large["fuel"].as_u64().unwrap() > 3 * small["fuel"].as_u64().unwrap());
    let per_second = 3600.0 * 1e3 / large["time"]["mean"].as_f64().unwrap();
    assert_close(&large["throughput"]["per_second"], &per_second.into(), "throughput");
    project.shell("cut -d, -f2,3 .golden/bench_copy-*.csv").exits(0).says("n,m\n100,4\n900,4\n");
    let ran = project.run("--check").exits(0).says("items/s");
    let row = |start: &str| {
        ran.stdout.lines().find(|line| line.trim().starts_with(start)).unwrap().split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!((row("n=2,m=30")[2], row("n=1,m=10")[2], row("n=100,m=4")[5]), ("best", "-65.6%", "1.00"));
}

#[test]
fn several_parameters_and_throughput_work_alike_in_each_language() {
    for (file, source) in [("a.py", PYTHON), ("a.js", JAVASCRIPT), ("a.c", C)] {
        sweeps_alike(Project::new().write(&format!("benchmarks/{file}"), source));
    }
}

#[test]
fn in_rust_too_where_a_buffer_is_reused_and_the_sdk_is_light() {
    need("wasm32-wasip2");
    let project = Project::new().with("CARGO_TARGET_DIR", shared_cache().with_file_name("cargo"));
    let sdk = repository().join("guest-sdk/rust");
    let manifest = format!(
        "[package]\nname = 'grid'\nversion = '1.0.0'\nedition = '2021'\n[dev-dependencies]\npybench = {{ path = {sdk:?} }}"
    );
    project.write("Cargo.toml", manifest).write("src/lib.rs", "").write("benches/grid.rs", RUST);
    sweeps_alike(project.write("Cargo.lock", std::fs::read(repository().join("Cargo.lock")).unwrap()));
    assert!(project.read("Cargo.lock").matches("[[package]]").count() <= 11);
    project.shell("cargo tree").exits(0).says("pybench-macros").never_says("rand").never_says("inventory");
}

#[test]
fn a_throughput_that_cannot_be_reckoned_is_an_error() {
    let project = Project::new();
    project.write("benchmarks/a.js", JAVASCRIPT.replace("n * m items", "k items"));
    project.run("--bench bench_copy").exits(2).says("`k` is neither a number nor a sweep");
}
