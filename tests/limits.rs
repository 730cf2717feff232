//! Just past each limit comes a refusal, under caps on memory and time; ten times the usual size works.

use crate::support::*;

#[track_caller]
fn refused_under_caps(project: &Project, arguments: &str, message: &str) {
    let jobs = if arguments.contains(".jsonl") { "" } else { "-j 2" };
    project.shell(&format!("ulimit -v 3000000 -t 60; pybench {arguments} {jobs}")).exits(2).says(message);
    assert!(!project.path(BASELINE).exists());
}

#[test]
fn a_component_file() {
    let project = Project::new();
    std::fs::File::create(project.path("big.wasm")).unwrap().set_len((512 << 20) + 1).unwrap();
    refused_under_caps(&project, "big.wasm", "limit of 512 MiB");
}

#[test]
fn seeds_slots_and_values() {
    let project = Project::zoo();
    refused_under_caps(&project, "zoo.wasm --bench bench_score --env SEEDS=100001", "limit of 100000");
    refused_under_caps(
        &project,
        "zoo.wasm --bench bench_curve_rate=2 --env STEPS=500001",
        "1000002 values for one seed (steps x metrics) is past the limit of 1000000",
    );
    let wide = "update --yes zoo.wasm --bench bench_curve_rate=2 --env STEPS=251 --n-seeds 100000";
    refused_under_caps(&project, wide, "50200000 values (seeds x steps x metrics) is past the limit of 50000000");
    project.write("many.jsonl", record("bench_x", &vec![1.0; 100_001]));
    refused_under_caps(&project, "compare many.jsonl many.jsonl", "100001 seeds is past the limit");
}

#[test]
fn benchmarks_and_names() {
    let project = Project::new();
    let sweep = |name: &str, values: &str| {
        format!("export const {name} = (seed, x) => seed; {name}.settings = {{ sweep: {{ x: {values} }} }};")
    };
    project.write("x.js", sweep("bench_a", "[1]")).run("list x.js").exits(0);
    project.write("x.js", sweep("bench_a", "[...Array(50000).keys()]") + &sweep("bench_b", "[...Array(50001).keys()]"));
    refused_under_caps(&project, "x.js", "100001 benchmarks is past the limit of 100000");
    project.write("x.js", sweep("bench_a", "['x'.repeat(1015)]"));
    refused_under_caps(&project, "x.js", "1025 bytes, past the limit of 1024");
    project.write("x.js", "export const bench_a = (seed) => ({ ['x'.repeat(1025)]: 1 });");
    refused_under_caps(&project, "x.js", "1025 bytes, past the limit of 1024");
    project.write("x.js", sweep("bench_a", "['x'.repeat(1014)]")).run("x.js").exits(0);
}

#[test]
fn memory_by_default() {
    let huge = component(&[("x", 0.0)]).replace("(core module $m", "(core module $m (memory 32769)");
    let project = Project::new();
    refused_under_caps(project.write("x.wat", &huge), "x.wat", "past the limit of 2.0 GiB");
    project.run("x.wat --max-memory 3GiB").exits(0);
    let tables = huge.replace("(memory 32769)", "(table 300000000 funcref)");
    project.write("x.wat", tables).run("x.wat").exits(2).says("past the limit of 2.0 GiB");
}

#[test]
fn ten_times_the_usual_size_works() {
    let project = Project::zoo();
    let large = "zoo.wasm --bench bench_score --bench bench_curve_rate=2 --env SEEDS=3000 --env STEPS=10000 --no-cache";
    project.run(large).exits(0);
    project.run(&format!("{large} --env SHIFT=-0.01")).exits(1).says("2 failed");
    let names: Vec<String> = (0..200).map(|index| format!("n{index}")).collect();
    let many = |offset| component(&names.iter().map(|name| (name.as_str(), offset)).collect::<Vec<_>>());
    project.write("many.wat", many(0.0)).run("many.wat").exits(0);
    project.write("many.wat", many(-0.1)).run("many.wat").exits(1).says("200 failed");
}
