//! Work that would escape a timed benchmark's measured region is run, or else the benchmark is refused.

use crate::support::*;

/// `file` has 300 for its size, and names each benchmark after what must become of it.
fn check(project: &Project, file: &str, count: usize, refusals: &[(&str, &str)]) {
    let first = project.json("").exits(2);
    for (name, cause) in refusals {
        assert!(first.benchmark(name)["error"].as_str().is_some_and(|own| own.contains(cause)), "{}", first.stdout);
    }
    project.edit(file, "300", "400");
    let failed = project.json("--bench 'bench_runs*'").exits(1).benchmarks();
    assert!(failed.len() == count && failed.iter().all(|own| own["status"] == "FAIL"), "{failed:?}");
    assert_eq!(first.benchmarks().len(), count + refusals.len(), "{}", first.stdout);
}

#[test]
fn python() {
    let source = r#"
import functools
def work(): return sum(n * n for n in range(300))
def bench_runs_in_tuple(): return 1, (work() for _ in "ab")
def bench_runs_in_dict(): return {"a": map(lambda _: work(), "ab")}
def bench_runs_with_others_function(): return work() and work
def bench_closure(): return lambda: work()
def bench_partial(): return functools.partial(work)
def bench_pops(rows, *, input=lambda: [1, 2]):
    while rows: rows.pop()
def bench_streams(rows, *, input=lambda: (n for n in "ab")): list(rows)
def bench_metrics(): return {"min:loss": 0.1}
def bench_accuracy(): return {"val_accuracy": 0.9}
def bench_final_loss(seed): return seed"#;
    let refusals = [
        ("bench_closure", "nothing calls"),
        ("bench_partial", "nothing calls"),
        ("bench_pops", "used up"),
        ("bench_streams", "used up"),
        ("bench_metrics", "takes no seed"),
        ("bench_accuracy", "takes no seed"),
        ("bench_final_loss", "a lower number is better"),
    ];
    check(Project::new().write("benchmarks/a.py", source), "benchmarks/a.py", 3, &refusals);
}

#[test]
fn javascript() {
    let source = r#"
const work = () => Array.from({ length: 300 }, (_, n) => n * n).length;
function* lazily() { yield work(); }
export const bench_runs_in_array = () => [1, lazily()];
export const bench_runs_in_object = () => ({ all: lazily() });
export async function* bench_runs_async() { yield work(); }
export const bench_runs_with_others_function = () => work() && work;
export const bench_closure = () => () => work();
export function bench_pops(rows) { while (rows.pop()); }
bench_pops.settings = { input: () => [1, 2] };
export const bench_metrics = () => ({ "min:loss": 0.1 });
export const bench_accuracy = () => ({ accuracy: 0.9 });
export const bench_runs_as_iterable = () => ({ [Symbol.iterator]: lazily });
export const benchCamel = () => work();"#;
    let refusals = [
        ("bench_closure", "nothing calls"),
        ("bench_pops", "used up"),
        ("bench_metrics", "takes no seed"),
        ("bench_accuracy", "takes no seed"),
        ("benchCamel", "starts with `bench_`"),
    ];
    check(Project::new().write("benchmarks/a.js", source), "benchmarks/a.js", 5, &refusals);
}

#[test]
fn rust() {
    need("wasm32-wasip2");
    let project = Project::new().with("CARGO_TARGET_DIR", shared_cache().with_file_name("cargo-unmeasured"));
    project.run("init --lang rust").exits(0);
    let source = r#"
fn pure(n: u32) -> u32 { (0..n).fold(1, |own, n| own.wrapping_mul(31) ^ (own >> 3) ^ n) }
fn work() -> u32 { pure(std::hint::black_box(300)) }
#[pybench::bench] fn bench_runs_in_result() -> Result<impl Iterator<Item = u32>, String> { Ok((0..3).map(|_| work())) }
#[pybench::bench] fn bench_closure() -> impl Fn() -> u32 { || work() }
#[pybench::bench] fn bench_future() -> impl Future<Output = u32> { async { work() } }
#[pybench::bench] fn bench_in_option() -> Option<impl Iterator<Item = u32>> { Some((0..3).map(pure)) }
#[pybench::bench(input = vec![1, 2])] fn bench_drains(rows: &mut Vec<u32>) -> u32 { rows.drain(..).map(pure).sum() }
#[pybench::bench(input = Default::default())] fn bench_runs_on_buffer(rows: &mut Vec<u32>) { rows.push(work()); std::hint::black_box(rows).clear() }
#[pybench::bench(input = 0u32)] fn bench_runs_on_number(total: &mut u32) { *total ^= work() }
#[pybench::bench] fn bench_dropped() { pure(99); }"#;
    let undone = ["bench_closure", "bench_future", "bench_in_option"].map(|name| (name, "nothing runs"));
    let refusals = [&undone[..], &[("bench_dropped", "does no work"), ("bench_drains", "used up")]].concat();
    check(project.write("benchmarks/src/lib.rs", source), "benchmarks/src/lib.rs", 3, &refusals);
}

#[test]
fn c() {
    let project = Project::new();
    let source = r#"
#include <pybench.h>
static unsigned work(unsigned n) { unsigned own = 1; while (n--) own = own * 31 + (own >> 3); return own; }
static volatile unsigned size = 300;
#include "included.h"
PYBENCH_TIMED(bench_dropped) { PYBENCH_MEASURE { work(99); } }
PYBENCH_TIMED(bench_breaks) { PYBENCH_MEASURE { PYBENCH_KEEP(work(size)); break; } }"#;
    let timed = |name| format!("PYBENCH_TIMED({name}) {{ PYBENCH_MEASURE {{ PYBENCH_KEEP(work(size)); }} }}");
    project.write("benchmarks/a.c", source).write("benchmarks/included.h", timed("bench_runs_from_header"));
    project.write("benchmarks/alone.h", timed("bench_alone"));
    let refusals = [("bench_dropped", "does no work"), ("bench_breaks", "`break`"), ("benchmarks/alone.h", "a header")];
    check(&project, "benchmarks/a.c", 1, &refusals);

    project.run("update --yes --bench bench_dropped").exits(0);
    project.run("--check --bench bench_dropped").exits(0).says("optimised away");
    project.write("other/a.c++", "#include <pybench.h>\nPYBENCH_SCORED(bench_a) { return bool{seed > 9}; }");
    project.run("other").exits(0).says("1 new");
}
