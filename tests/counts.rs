//! What the sandbox counts of a timed benchmark. Each change is judged on a machine that has no time golden.

use serde_json::{Value, json};

use crate::support::*;
use crate::timed::set;

const GOLDEN: &str = ".golden/wasm32/bench_t.golden";

fn saved(file: &str, text: &str) -> Project {
    let project = Project::new();
    project
        .write("pybench.toml", "[defaults]\nsamples = 1")
        .write(&format!("benchmarks/{file}"), text)
        .run("")
        .exits(0);
    project
}

fn check(project: &Project) -> Ran {
    Ran::of(project.command("--check --format json").env("PYBENCH_ARCH", "another"))
}

fn failed_measures(benchmark: &Value) -> Vec<&str> {
    let failed = benchmark["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "FAIL");
    failed.map(|check| check["measure"].as_str().unwrap()).collect()
}

fn in_c(definitions: &str, settings: &str, body: &str) -> String {
    format!(
        "#include <pybench.h>\n#include <stdio.h>\n#include <string.h>\n#include <time.h>\n#include <unistd.h>\n\
         static unsigned calls; static volatile unsigned sink; {definitions}\n\
         static void spin(int rounds) {{ for (int i = 0; i < rounds; i++) sink += i; }}\n\
         PYBENCH_TIMED(bench_t, {settings}) {{ PYBENCH_MEASURE {{ calls++; {body} }} }}"
    )
}

#[test]
fn work_that_few_calls_do_is_seen() {
    for (settings, body, from, to, measure) in [
        ("", "spin(1000); if (calls % 1000 == 0) spin(1);", "spin(1)", "spin(100000)", "fuel"),
        ("warmup = 50", "spin(100); if (calls == 30) spin(10000000);", "spin(100)", "spin(110)", "fuel"),
        ("", "spin(100); if (calls == 1) spin(10000);", "spin(10000)", "spin(20000)", "first_call"),
        ("", "spin(100000); usleep(1000);", "usleep(1000)", "usleep(2000)", "sleep"),
        ("", "spin(1000); /**/", "/**/", "time(NULL);", "fuel"),
    ] {
        let project = saved("t.c", &in_c("", settings, body));
        project.write("benchmarks/t.c", in_c("", settings, &body.replace(from, to)));
        assert!(failed_measures(&check(&project).exits(1).benchmark("bench_t")).contains(&measure), "{body}");
    }
}

#[test]
fn fuel_points_the_way_that_time_does() {
    let fuel = |body: &str| {
        let buffers = "static char from[4096], to[4096]; static volatile uint64_t by = 1024;";
        check(&saved("t.c", &in_c(buffers, "", body))).exits(0).benchmark("bench_t")["fuel"].as_u64().unwrap()
    };
    assert!(fuel("PYBENCH_KEEP(sink % by);") > fuel("PYBENCH_KEEP((sink * by + 1) >> 35);"));
    let copy = fuel("PYBENCH_KEEP(&from[0]); memcpy(to, from, by * 4); PYBENCH_KEEP(&to[0]);");
    assert!(2 * copy < fuel("for (int i = 0; i < 1024; i++) ((volatile int *)to)[i] = ((volatile int *)from)[i];"));
}

/// Each has a large set-up, a temporary block of SIZE bytes, and a block of LEAK bytes that it keeps.
const HEAPS: [(&str, &str); 3] = [
    (
        "t.py",
        "import os\nSIZE, LEAK, kept = int(os.environ['SIZE']), int(os.environ['LEAK']), [bytes(int(os.environ['SET_UP']))]\n\
         def bench_t():\n    if LEAK: kept.append(bytes(LEAK))\n    return len(bytearray(SIZE))",
    ),
    (
        "t.js",
        "const [size, leak] = [+process.env.SIZE, +process.env.LEAK], kept = [new ArrayBuffer(+process.env.SET_UP)];\n\
         export function bench_t() { if (leak) kept.push(new ArrayBuffer(leak)); return new ArrayBuffer(size).byteLength; }",
    ),
    (
        "t.c",
        "#include <pybench.h>\n#include <stdlib.h>\nPYBENCH_TIMED(bench_t) {\n\
         int size = atoi(getenv(\"SIZE\")), leak = atoi(getenv(\"LEAK\")); void *corpus = malloc(atoi(getenv(\"SET_UP\")));\n\
         PYBENCH_KEEP(corpus); PYBENCH_MEASURE { void *block = 0; if (leak) PYBENCH_KEEP(malloc(leak));\n\
         posix_memalign(&block, 64, size); PYBENCH_KEEP(block); free(block); } free(corpus); }",
    ),
];

/// Its allocator calls `malloc` only for small blocks, such as the environment's, which wasi-libc frees with `free`.
const RUST_HEAP: &str = "
use std::{alloc::{GlobalAlloc, Layout, System}, hint::black_box, sync::atomic::{AtomicUsize, Ordering::Relaxed}};
struct Stack([std::cell::UnsafeCell<u128>; 1 << 21], AtomicUsize);
unsafe impl Sync for Stack {}
unsafe impl GlobalAlloc for Stack {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() < 100 { return System.alloc(layout) }
        self.0[self.1.fetch_add(layout.size().div_ceil(16), Relaxed) % (1 << 20)].get().cast()
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() < 100 { return System.dealloc(block, layout) }
        let start = self.1.load(Relaxed) - layout.size().div_ceil(16);
        if self.0[start % (1 << 20)].get().cast() == block { self.1.store(start, Relaxed) }
    }
}
#[global_allocator]
static STACK: Stack = Stack([const { std::cell::UnsafeCell::new(0) }; 1 << 21], AtomicUsize::new(0));
fn number(name: &str) -> usize { std::env::var(name).unwrap().parse().unwrap() }
#[pybench::bench(input = (number(\"SIZE\"), number(\"LEAK\"), vec![1u8; number(\"SET_UP\")]), iterations = 100)]
fn bench_t(&(size, leak, _): &(usize, usize, Vec<u8>)) -> usize {
    std::mem::forget(black_box(Vec::<u8>::with_capacity(leak)));
    black_box(Vec::<u8>::with_capacity(size)).capacity()
}";

fn check_heap(project: &Project) {
    let run = |size: u32, leak: u32, set_up: u32, architecture: &str| {
        let line = format!("--format json --env SIZE={size} --env LEAK={leak} --env SET_UP={set_up}");
        Ran::of(project.command(&line).env("PYBENCH_ARCH", architecture))
    };
    let first = run(100, 0, 1 << 20, "a").exits(0).benchmark("bench_t");
    assert!(
        (100..500).contains(&first["peak_memory"].as_u64().unwrap()) && first["retained"].as_f64() < Some(1.0),
        "{first}"
    );
    run(100, 0, 4 << 20, "b").exits(0).has("bench_t", "PASS");
    let larger = run(100_000, 0, 1 << 20, "c").exits(1).benchmark("bench_t");
    assert!(["memory", "allocated"].iter().all(|measure| failed_measures(&larger).contains(measure)), "{larger}");
    let leaking = run(100, 200, 1 << 20, "c").exits(1).benchmark("bench_t");
    assert!(["allocations", "retained"].iter().all(|measure| failed_measures(&leaking).contains(measure)), "{leaking}");
    assert!((200.0..400.0).contains(&leaking["retained"].as_f64().unwrap()), "{leaking}");
}

#[test]
fn memory_is_the_heap_inside_the_measured_region() {
    for (file, text) in HEAPS {
        check_heap(Project::new().write(&format!("benchmarks/{file}"), text));
    }
}

#[test]
fn the_heap_is_seen_through_a_users_own_allocator_in_a_stripped_and_optimised_build() {
    need("wasm32-wasip2");
    let project = Project::new().with("CARGO_TARGET_DIR", shared_cache().with_file_name("whole-program"));
    project.run("init --lang rust").exits(0);
    let manifest = project.read("benchmarks/Cargo.toml") + "\n[profile.release]\nlto = true\nstrip = true\n";
    check_heap(project.write("benchmarks/Cargo.toml", manifest).write("benchmarks/src/lib.rs", RUST_HEAP));
}

#[test]
fn a_wait_for_a_timer_is_a_sleep() {
    for (file, text) in [
        ("t.js", "export async function bench_t() { await new Promise((done) => setTimeout(done, 250)); }"),
        ("t.py", "import asyncio\nasync def bench_t():\n    await asyncio.sleep(0.25)"),
    ] {
        let slept = check(&saved(file, text)).exits(0).benchmark("bench_t")["sleep_ms"].as_f64().unwrap();
        assert!((249.0..251.0).contains(&slept), "{file}: {slept}");
    }
}

#[test]
fn unused_python_code_moves_fuel_by_under_three_in_a_thousand() {
    let text = "class Node: pass\nNODES = [Node() for _ in range(50)]\ndef bench_t(): return len(set(NODES))\n\
                def bench_by_id(nodes, *, input=lambda: [Node() for _ in range(50)]): return {id(node): 1 for node in nodes}";
    let project = saved("t.py", text);
    for unused in ["'A docstring.'", "def helper(a): return a + 1", "import heapq, difflib", "class Unused: pass"] {
        project.write("benchmarks/t.py", format!("{unused}\n{text}"));
        for benchmark in check(&project).exits(0).benchmarks() {
            let [old, new] = ["baseline", "current"].map(|side| benchmark["checks"][0][side].as_f64().unwrap());
            assert!((new / old - 1.0).abs() < 0.003, "{unused}: {benchmark}");
        }
    }
}

#[test]
fn an_expectation_about_time_leaves_no_machine_ungated() {
    let project = saved("t.c", &in_c("", "expect = \"p95 within 20%\"", "spin(100);"));
    check(&project).exits(0).has("bench_t", "PASS").says("expectation_unjudged");
    project.edit("benchmarks/t.c", "spin(100)", "spin(200)");
    check(&project).exits(1);
}

#[test]
fn counts_that_move_under_another_compiler_are_an_error() {
    let project = saved("t.c", &in_c("", "", "spin(1000);"));
    let fuel = check(&project).benchmark("bench_t")["fuel"].as_u64().unwrap();
    set(&project, GOLDEN, "compiler", json!("clang 3"));
    check(&project).exits(0);
    set(&project, GOLDEN, "fuel", json!(fuel * 97 / 100));
    check(&project).exits(2).says("compiler_changed").says("clang 3").says("compare --against").says("pybench update");
    project.run("update --yes").exits(0);
    check(&project).exits(0).has("bench_t", "PASS");
}

#[test]
fn a_golden_of_the_old_cost_model_fails_on_no_count_and_asks_for_one_update() {
    let project = saved("t.c", &in_c("", "", "spin(1000);"));
    let compiler = serde_json::from_str::<Value>(&project.read(GOLDEN)).unwrap()["compiler"].clone();
    let old = |memory: u64| json!({"version": 1, "name": "bench_t", "fuel": 1, "peakMemory": memory, "fuelModel": "wasmtime-48", "compiler": compiler});
    for memory in [65536, 1 << 30] {
        project.write(GOLDEN, old(memory).to_string());
        check(&project).exits(2).has("bench_t", "ERROR").says("cost model wasmtime-48").says("pybench update");
    }
    project.run("update --yes").exits(0);
    check(&project).exits(0).has("bench_t", "PASS");
}

/// If a new weight or an engine upgrade breaks this, give `FUEL_MODEL` a new name and pin the new figure.
#[test]
fn the_fuel_of_a_fixture_is_pinned_to_its_cost_model() {
    let project = Project::new();
    project.args(&[&fixture("shapes.wat"), "--bench", "bench_timed"]).exits(0);
    let golden: Value = serde_json::from_str(&project.read(".golden/wasm32/bench_timed.golden")).unwrap();
    assert_eq!(json!([golden["fuelModel"], golden["fuel"], golden["peakMemory"]]), json!(["pybench-1", 120201, 65536]));
}
