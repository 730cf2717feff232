use crate::support::*;

const BENCHMARK: &str =
    "#include <pybench.h>\n#include \"codec.h\"\nPYBENCH_SCORED(bench_x) { return seed % 3 + encode() + decode(); }";

/// One header, whose functions are in two sources that share a file-local name.
fn library(folder: &str) -> Project {
    let project = Project::new();
    project
        .write(&format!("{folder}/codec.h"), "int encode(void); int decode(void);")
        .write("benchmarks/x.c", BENCHMARK);
    for name in ["encode", "decode"] {
        let source = format!(
            "#ifndef GAIN\n#define GAIN 100\n#endif\nstatic int own(void) {{ return GAIN; }}\nint {name}(void) {{ return own(); }}"
        );
        project.write(&format!("{folder}/{name}.c"), source);
    }
    project
}

fn mean(project: &Project) -> f64 {
    project.json("--baseline ../scratch.jsonl").benchmark("bench_x")["slots"][0]["current_mean"]
        .as_f64()
        .unwrap()
        .round()
}

#[test]
fn what_a_benchmark_lacks_is_taken_from_src_unless_two_sources_have_it() {
    let project = library("src");
    project
        .write("src/tool.c", "int encode(void) { return 0; } int main(void) {}")
        .write("src/other_system.c", "#include <windows.h>");
    assert_eq!(mean(&project), 201.0);
    project.write("src/encode_old.c", "int encode(void) { return 0; }");
    project.run("").exits(2).says("both src/encode.c and src/encode_old.c define `encode`");
}

#[test]
fn the_project_file_names_sources_and_flags_and_a_revision_has_its_own() {
    let project = library("lib");
    let options = |gain: u32| {
        format!(
            "[c]\nsources = ['lib/*.c']\ninclude = ['lib']\ndefines = ['GAIN={gain}']\nflags = ['-std=c11', '-std=c++17']"
        )
    };
    project
        .write("pybench.toml", "[c]\ninclude = ['lib']")
        .run("")
        .exits(2)
        .says("undefined symbol: encode")
        .says("under [c]");
    project.write("pybench.toml", options(500)).commit("first");
    assert_eq!(mean(&project), 1001.0);
    project.write("pybench.toml", options(400)).run("compare --against HEAD").exits(1);
    project.write("pybench.toml", "[c]\nsources = ['source']").run("").exits(2).says("`source`, which matches no C");
}

#[test]
fn a_cmake_library_is_gated_with_its_own_flags_and_generated_headers() {
    need("cmake");
    let project = library("lib");
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(codec C)\nset(GAIN 500)\nconfigure_file(gain.h.in gain.h)\n\
                 add_library(codec lib/encode.c lib/decode.c)\ntarget_include_directories(codec PUBLIC lib ${CMAKE_BINARY_DIR})\n\
                 set_source_files_properties(lib/decode.c PROPERTIES COMPILE_DEFINITIONS GAIN=7)\nadd_executable(check tests/check.c)";
    project
        .write("CMakeLists.txt", lists)
        .write("gain.h.in", "#define GAIN @GAIN@")
        .write("tests/check.c", "#error not the library");
    project.edit("lib/encode.c", "#ifndef", "#include \"gain.h\"\n#ifndef");
    project.write("pybench.toml", "[c]\ncompile_commands = 'build/compile_commands.json'").write(".gitignore", "build");
    project.run("").exits(2).says("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    project.shell("cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_C_FLAGS=-march=native").exits(0);
    assert_eq!(mean(&project), 508.0);
    project.commit("first");
    project.edit("lib/decode.c", "return GAIN", "return -GAIN");
    project.run("compare --against HEAD").exits(1);
    project.git("checkout .");
    project.edit("CMakeLists.txt", "500", "300");
    assert_eq!(mean(&project), 308.0);
    project.shell("cmake -B build && pybench compare --against HEAD").exits(1);

    project.edit("CMakeLists.txt", "GAIN 300", "GAIN 300 CACHE STRING gain");
    project.commit("an option");
    project.edit("CMakeLists.txt", "300", "200");
    project
        .shell("rm -r build; cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON && pybench compare --against HEAD")
        .exits(1);
}

#[test]
fn cpp_with_exceptions_streams_and_mutexes_builds_and_a_throw_is_an_error_of_its_own() {
    let source = r#"
        #include <pybench.h>
        #include <fstream>
        #include <mutex>
        #include <stdexcept>
        static std::mutex guard;
        static int parse(int x) { std::lock_guard<std::mutex> held(guard); if (x < 0) throw std::domain_error("below zero"); return x; }
        static int tried(int x) { try { return parse(x); } catch (const std::exception &) { return 0; } }
        PYBENCH_SCORED(bench_fine) { int x = 0; std::ofstream("own") << seed % 9; std::ifstream("own") >> x; return tried(x); }
        PYBENCH_SCORED(bench_throws) { return tried(-1 - int(seed % 9)); }"#;
    let ran = Project::new()
        .write("x.cpp", source)
        .json("x.cpp")
        .exits(2)
        .has("bench_fine", "NEW")
        .has("bench_throws", "ERROR");
    assert!(ran.benchmark("bench_fine")["slots"][0]["current_std"].as_f64().unwrap() > 1.0);
    ran.says("cannot be caught in the sandbox").says("below zero");
}
