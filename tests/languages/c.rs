use crate::errors::refuses;
use crate::support::*;

#[test]
fn a_changed_header_or_its_implementation_is_always_rebuilt() {
    let project = Project::new();
    project
        .write("include/solver.h", "#define OFFSET 9e9\ndouble solve(unsigned);")
        .write("src/solver.c", "double solve(unsigned x) { return x; }");
    project.write(
        "benchmarks/x.c",
        "#include <pybench.h>\n#include \"solver.h\"\nPYBENCH_SCORED(bench_x) { return solve(seed) + OFFSET; }",
    );
    project.run("").exits(0);
    project.run("").exits(0).says("(cached)");
    for (file, from, to) in [("include/solver.h", "9e9", "1e9"), ("src/solver.c", "return x", "return -1.0*x")] {
        project.edit(file, from, to);
        project.run("").exits(1);
        project.edit(file, to, from);
    }
    project.write("benchmarks/solver.h", "#define OFFSET 0\n#define solve(x) x").run("").exits(1);
}

#[test]
fn cpp_has_its_standard_library() {
    let source = r#"
        #include <pybench.h>
        #include <algorithm>
        #include <iostream>
        #include <random>
        #include <vector>
        static const std::vector<int> sizes{3, 1, 2};
        PYBENCH_SCORED(bench_x) { std::cout << "size " << sizes.size() << std::endl; return std::mt19937(seed)(); }
        PYBENCH_TIMED(bench_sort) {
          std::vector<std::vector<int>> inputs(pybench_iterations(), sizes);
          pybench_start();
          for (auto &input : inputs) { std::sort(input.begin(), input.end()); PYBENCH_KEEP(input.data()); }
          pybench_stop();
        }"#;
    let project = Project::new();
    project.write("x.cpp", source).run("x.cpp").exits(0).says("2 new");
    project.run("replay x.cpp --bench bench_x --seed 1").exits(0).says("size 3");
}

#[test]
fn errors_are_the_compilers_or_the_guests() {
    refuses("x.c", b"#include <pybench.h>\nPYBENCH_SCORED(bench_bad) { return oops; }", "", "benchmarks/x.c:2");
    refuses(
        "x.c",
        b"#include <assert.h>\n#include <pybench.h>\nPYBENCH_SCORED(bench_bad) { assert(!seed); return 1; }",
        "",
        "Assertion failed",
    );
    refuses("x.c", b"#include <pybench.h>\nPYBENCH_SCORED(bad) { return seed; }", "", "must start with `bench_`");
}

#[test]
fn the_headers_reader_of_settings_survives_any_text() {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let pieces = ["sweep", "(", ")", ",", "=", "\\\"", " ", "n_seeds", "7", "é"];
    let register = |index| {
        let settings: String = (0..rng.random_range(1..10)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        format!(
            "{{ static pybench_benchmark b = {{\"bench_{index}\", \"{settings}\", f, 0, 0, 0}}; pybench_register(&b); }}\n"
        )
    };
    let source = "#include <pybench.h>\nstatic double f(uint32_t seed) { return seed; }\n__attribute__((constructor)) static void all(void) {";
    let listed = Project::new()
        .write("x.c", format!("{source}{}}}", (0..3000).map(register).collect::<String>()))
        .json("list x.c")
        .benchmarks();
    assert!(
        listed.len() >= 3000
            && listed.iter().all(|benchmark| benchmark["name"].as_str().unwrap().starts_with("bench_"))
    );
}

#[test]
fn a_changed_embedded_file_is_rebuilt() {
    let project = Project::new();
    let source = "#include <pybench.h>\nstatic const char text[] = {\n#embed \"text\"\n};\nPYBENCH_SCORED(bench_x) { return text[0]; }";
    project.write("benchmarks/x.c", source).write("benchmarks/text", "z").run("").exits(0);
    project.write("benchmarks/text", "a").run("").exits(1);
}
