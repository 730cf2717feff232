//! Finding what the user's own `python` would import, with the real tools.

use crate::support::*;

const IMPORTER: &str = "import lib\ndef bench_a(seed): return lib.VALUE + seed % 2 / 9";

fn uv(project: &Project, line: &str) {
    project.shell(&format!("'{}/bin/uv' --quiet {line}", python_environment().display())).exits(0);
}

#[test]
fn editable_installs_in_an_unactivated_environment_lead_each_side_to_its_own_code() {
    for (backend, settings, file) in [
        (
            "setuptools.build_meta",
            "[tool.setuptools]\npackages = ['lib']\npackage-dir = { lib = 'code' }",
            "code/__init__.py",
        ),
        (
            "hatchling.build",
            "[tool.hatch.build.targets.wheel]\npackages = ['code/lib']\ndev-mode-exact = true",
            "code/lib/__init__.py",
        ),
        ("flit_core.buildapi", "", "src/lib/__init__.py"),
    ] {
        let project = Project::new();
        let manifest = format!(
            "[build-system]\nrequires = ['{}']\nbuild-backend = '{backend}'\n[project]\nname = 'lib'\nversion = '1'\ndescription = ''\n{settings}",
            backend.split('.').next().unwrap()
        );
        let file = format!("package/{file}");
        project.write("package/pyproject.toml", manifest).write(&file, "VALUE = 9").write("benchmarks/a.py", IMPORTER);
        uv(&project, "venv --python python3");
        uv(&project, "pip install editables --editable package");
        project.commit("first");
        project.write(&file, "VALUE = 1");
        for flags in ["", "--native"] {
            let compared = project.json(&format!("compare --against HEAD {flags}")).exits(1).benchmark("bench_a");
            assert!(compared["slots"][0]["baseline_mean"].as_f64().unwrap() >= 9.0, "{backend} {flags}");
        }
    }
}

#[test]
fn a_toolchain_installs_from_an_environment_that_has_no_pip() {
    let project = Project::new().with_own_cache();
    uv(&project, "venv --python python3");
    project.write("benchmarks/a.py", "def bench_a(seed): return seed").shell("test ! -e .venv/bin/pip").exits(0);
    let script = "P=$(command -v pybench); export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin; $P";
    project.shell(script).exits(0).says("installing componentize-py").says("1 new");
}

#[test]
fn an_active_environment_wins_and_a_missing_module_says_where_it_was_looked_for() {
    let project = Project::new();
    for (environment, marker, value) in [(".venv", "pyvenv.cfg", 1), ("../conda", "conda-meta/history", 2)] {
        project.write(&format!("{environment}/{marker}"), "");
        project.write(&format!("{environment}/lib/python3.12/site-packages/lib.py"), format!("VALUE = {value}"));
    }
    project.write("benchmarks/a.py", IMPORTER).run("").exits(0);
    project.shell("CONDA_PREFIX=../conda CONDA_DEFAULT_ENV=base pybench").exits(0).says("identical");
    project.shell("CONDA_PREFIX=../conda CONDA_DEFAULT_ENV=mine pybench").exits(0).says("IMPROVED");
    project.write("benchmarks/a.py", IMPORTER.replace("import lib", "import absent"));
    project.run("").exits(2).says(".venv/lib/python3.12/site-packages").says("PYTHONPATH").never_says("native");
}

#[test]
fn a_members_own_package_and_a_folder_put_on_the_path_by_hand_are_found() {
    let project = Project::new();
    project
        .write("packages/a/pyproject.toml", "")
        .write("packages/a/src/lib.py", "VALUE = 1")
        .write("packages/a/benchmarks/a.py", IMPORTER);
    let by_hand = "import os, sys\nsys.path.insert(0, os.path.join(os.path.dirname(__file__), '..', 'code'))\nimport solver\n\
        def bench_b(seed): return solver.VALUE + seed";
    project.write("code/solver.py", "VALUE = 1").write("benchmarks/b.py", by_hand);
    let at_root = "import pathlib, sys\nsys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1]))\nimport top\n\
        def bench_c(seed): return top.VALUE + seed";
    project.write("top.py", "VALUE = 1").write("benchmarks/c.py", at_root);
    project.run(".").exits(0).says("3 new");
    project.run(". --native").exits(0).says("3 passed");
}
