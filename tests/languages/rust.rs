use crate::support::*;

/// These share one build folder, so that the SDK's dependencies are compiled once.
fn cargo_project() -> Project {
    need("wasm32-wasip2");
    Project::new().with("CARGO_TARGET_DIR", shared_cache().with_file_name("cargo"))
}

fn starter() -> Project {
    let project = cargo_project();
    project.run("init --lang rust").exits(0);
    // The versions that this repository is tested with.
    project.write("benchmarks/Cargo.lock", std::fs::read(repository().join("Cargo.lock")).unwrap());
    project
}

/// One test, because packages of one name in one build folder would overwrite each other.
#[test]
fn the_starter_builds_the_same_anywhere_runs_against_a_revision_and_explains_misuse() {
    let project = starter();
    let elsewhere = starter().with("CARGO_INCREMENTAL", "1").with("RUSTFLAGS", "-Ctarget-cpu=native");
    let [here, there] = [&project, &elsewhere].map(|project| {
        let fuel =
            project.json("").exits(0).has("bench_estimate_pi", "NEW").benchmark("bench_sum_squares")["fuel"].take();
        (fuel, project.records(BASELINE)[0]["component"].take())
    });
    assert_eq!(here, there);
    project.run("init --lang rust").exits(2).says("exists already");
    project.commit("starter");
    project.edit("benchmarks/src/lib.rs", "2000", "20");
    project.run("compare --against HEAD --bench bench_estimate_pi").exits(1);

    let misuses = [
        ("#[pybench::bench] fn fit(seed: u32) -> u32 { seed }", "rename it `bench_fit`"),
        ("#[pybench::bench] fn bench_a(seed: u64) -> u64 { seed }", "a scored benchmark takes `seed: u32`"),
        (
            "#[pybench::bench] fn bench_b(seed: u32) -> char { char::from(seed as u8) }",
            "a scored benchmark cannot return `char`",
        ),
        ("#[pybench::bench] fn bench_c(_seed: u32) {}", "a scored benchmark cannot return `()`"),
        ("#[pybench::bench] async fn bench_d() {}", "block on the future inside it"),
        ("#[pybench::bench] fn bench_e<T>() {}", "write one for each type"),
        ("#[pybench::bench] fn bench_f(_a: u32, _b: u32) {}", "use a tuple for more"),
        ("#[pybench::bench(robust)] fn bench_g() {}", "give it a value"),
        ("#[pybench::bench(input = 1)] fn bench_h() {}", "give the function a parameter for it"),
        ("#[pybench::bench(input = vec![1])] fn bench_i(_v: Vec<u8>) {}", "take it by `&`"),
        ("#[pybench::bench(sweep = [1])] fn bench_j() {}", "write a sweep as `sweep(n = [10, 100])`"),
        ("#[pybench::bench(alpha = 0.1, alpha = 0.1)] fn bench_k() {}", "given twice"),
        ("#[pybench::bench] struct Bench;", "goes on a function"),
    ];
    for (source, advice) in misuses {
        project.write("benchmarks/src/lib.rs", source).run("").exits(2).says(advice);
    }
    let scoring = |offset: u32| format!("#[pybench::bench]\nfn bench_x(seed: u32) -> u32 {{ {offset} + seed % 3 }}");
    project.write("worse.rs", scoring(1)).write("benchmarks/src/lib.rs", scoring(9)).run("").exits(0);
    project.shell("touch -d '1 hour ago' worse.rs; mv worse.rs benchmarks/src/lib.rs; pybench").exits(1);
    project.edit("benchmarks/Cargo.toml", "cdylib", "lib");
    project.run("").exits(2).says("would never run");
}

#[test]
fn the_benches_folder_of_an_existing_crate_works() {
    let project = cargo_project();
    let sdk = repository().join("guest-sdk/rust");
    let manifest = format!(
        "[package]\nname = \"existing\"\nversion = \"1.0.0\"\nedition = \"2021\"\n[dev-dependencies]\npybench = {{ path = {sdk:?} }}\n\
         [[bench]]\nname = \"own_main\"\nharness = false\n"
    );
    project.write("Cargo.toml", manifest).write("Cargo.lock", std::fs::read(repository().join("Cargo.lock")).unwrap());
    project
        .write("src/lib.rs", "pub fn solve(seed: u32) -> f64 { seed.into() }")
        .write("benches/other_tool.rs", "compile_error!(\"not ours\");");
    project.write(".cargo/config.toml", "[build]\nrustflags = [\"--cfg\", \"configured\"]");
    project.write("benches/plain.rs", "#[cfg(all(configured, target_feature = \"simd128\"))]\n#[pybench::bench]\nfn bench_plain(seed: u32) -> f64 { existing::solve(seed) }");
    project.write(
        "benches/own_main.rs",
        "#[pybench::bench]\nfn bench_main(seed: u32) -> f64 { existing::solve(seed) }\nfn main() {}",
    );
    project.run(".").exits(0).says("2 new");
    project.edit("src/lib.rs", "seed.into()", "f64::from(seed) / 2.0");
    project.run("benches").exits(1).says("2 failed");
    project
        .write("benches/outer.rs", "mod cases;")
        .write("benches/orphans/lost.rs", "#[pybench::bench] fn bench_lost() {}");
    let cases =
        "#[pybench::bench] fn bench_inner(seed: u32) -> u32 { seed }\nfn bench_forgotten(seed: u32) -> u32 { seed }";
    let ran = project.write("benches/cases/mod.rs", cases).json(".").exits(2);
    ran.has("bench_inner", "NEW").has("bench_forgotten", "ERROR").has("bench_lost", "ERROR");
    project.run("build -o one.wasm .").exits(2).says("-o must name a folder");
}
