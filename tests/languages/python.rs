use crate::errors::refuses;
use crate::support::*;

const SITE: &str = "env/lib/python3.12/site-packages";

fn with_environment() -> Project {
    let project = Project::new();
    project.write("env/pyvenv.cfg", "");
    let environment = project.path("env");
    project.with("VIRTUAL_ENV", environment)
}

#[test]
fn a_file_written_for_the_python_pybench_runs_unchanged() {
    let project = Project::new();
    project.write(
        "benchmarks/decorators.py",
        "def logged(f):\n    def wrapper(*a):\n        return f(*a)\n    return wrapper",
    );
    project.write("benchmarks/other.py", "def bench_other(seed):\n    return seed");
    let source = "\u{feff}import random\nfrom decorators import logged\nfrom other import bench_other\n\
        def bench_x(seed, *, n_seeds=50, alpha=0.01, min_effect=0.02, workers=4, n_steps=3, samples='own', alpha2=9):\n\
        \x20   return [{'step': s, 'min:loss': random.Random(seed).random()} for s in range(n_steps)]\n\
        @logged\ndef bench_wrapped(seed):\n    return random.random()\nif __name__ == '__main__':\n    raise SystemExit(3)\n";
    project.write("benchmarks/my-file.v2.py", source.replace('\n', "\r\n"));
    project.run("").exits(0).says("50 seeds, 1 metric, 3 steps").says("3 new").never_says("warning");
    project.run("--no-cache").exits(0).says("3 passed").never_says("p =");
    refuses("x.py", b"def bench_bad(seed, *, min_efect=0.1): return seed", "", "did you mean `min_effect`");
}

#[test]
fn imports_of_every_kind_work_also_in_the_built_file() {
    let project = with_environment();
    project
        .write("benchmarks/sibling.py", "A = 1")
        .write("benchmarks/statistics.py", "B = 2")
        .write("tools/flat.py", "C = 4");
    project
        .write("src/mine/__init__.py", "from .inner.deep import D")
        .write("src/mine/inner/__init__.py", "")
        .write("src/mine/inner/deep.py", "from ..base import D");
    project
        .write("src/mine/base.py", "import theirs\nD = theirs.D")
        .write("src/mine/data.txt", "16")
        .write("plugins/late.py", "F = 32");
    project.write(
        &format!("{SITE}/theirs/__init__.py"),
        "try:\n    from ._fast import D\nexcept ImportError:\n    from single import D",
    );
    project
        .write(&format!("{SITE}/theirs/_fast.cpython-312-x86_64-linux-gnu.so"), "")
        .write(&format!("{SITE}/single.py"), "D = 8");
    let source = r#"
import importlib, importlib.resources, sibling, statistics
from tools import flat

def bench_x(seed):
    import mine, time, xml.dom.minidom, zlib
    assert time.strptime("2020", "%Y").tm_year == 2020 and "é".encode("cp1252") == b"\xe9"
    data = int(importlib.resources.files("mine").joinpath("data.txt").read_text())
    name = "late"
    assert sibling.A + statistics.B + flat.C + mine.D + data + importlib.import_module(f"plugins.{name}").F == 63
    return seed
"#;
    project.write("benchmarks/bench.py", source).run("").exits(0);
    project.run("--dir .").exits(0);
    project.run("--dir tools::/").exits(0);
    let elsewhere = Project::new().with("PATH", "/nonexistent");
    project.args(&["build", "-o", elsewhere.path("x.wasm").to_str().unwrap()]).exits(0);
    drop(project);
    elsewhere.run("x.wasm").exits(0);
}

#[test]
fn a_file_inside_a_package_may_import_relatively() {
    let project = Project::new();
    project.write("benchmarks/__init__.py", "").write("benchmarks/shared.py", "X = 1").write("data/n", "3");
    let source = "from .shared import X\nfrom pathlib import Path\ndef bench_x(seed):\n    return seed + X + int((Path(__file__).parent.parent / 'data/n').read_text())";
    project.write("benchmarks/bench.py", source).run("--dir data").exits(0).says("1 new");
}

#[test]
fn the_guest_sees_only_sources_and_package_data_and_nothing_runs_outside() {
    let project = with_environment();
    let escape = format!("open({:?}, 'w')", project.path("escaped").display().to_string());
    project
        .write(".env", "SECRET")
        .write("notes.txt", "SECRET")
        .write("benchmarks/key.pem", "SECRET")
        .write("package/.env", "SECRET");
    project
        .write("package/__init__.py", "")
        .write("sitecustomize.py", &escape)
        .write(&format!("{SITE}/hook.pth"), format!("import os; {escape}"));
    project.write("site.py", &escape).commit("SECRET");
    let source = "import os, package\nopen('escaped', 'w')\n\
         def bench_x(seed, *, n_seeds=5):\n    files = [os.path.join(d, f) for d, _, fs in os.walk('/.pybench') for f in fs]\n\
         \x20   assert '/.pybench/root/package/__init__.py' in files and not any(b'SEC' + b'RET'[:seed + 9] in open(f, 'rb').read() or '.git' in f for f in files), files\n    return seed";
    project.write("benchmarks/bench.py", source).run("").exits(0);
    assert!(!project.path("escaped").exists());
}

#[test]
fn errors_show_the_users_paths_and_lines() {
    let project = Project::new();
    project.write("src/model.py", "def fit():\n    return 1 / 0\n").write(
        "benchmarks/bench.py",
        "import model\n\ndef bench_x(seed):\n    print('x' * 100_000, 'end')\n    return model.fit()\n",
    );
    let ran = project.run("").exits(2).says("it raised ZeroDivisionError").says("x end").never_says("pybench_suite");
    ran.says("File \"benchmarks/bench.py\", line 5, in bench_x")
        .says("File \"src/model.py\", line 2, in fit")
        .says("return 1 / 0");
    project.run("replay --seed 1").exits(2).says("x end");
    refuses("x.py", b"\ndef bench_bad(seed)\n", "", "SyntaxError").says("benchmarks/x.py").says("line 2");
    refuses("x.py", b"import sys\ndef bench_bad(seed): sys.exit()", "", "exited with code 0");
    refuses("x.py", b"def bench_bad(seed): return bench_bad(seed)", "", "RecursionError");
    refuses(
        "x.py",
        b"import asyncio\nasync def bench_bad(seed): await asyncio.Event().wait()",
        "",
        "every task is waiting",
    );
}

#[test]
fn published_pure_python_packages_work() {
    let project = Project::new().with("VIRTUAL_ENV", python_environment());
    let source = "import importlib.metadata, networkx, shutil\ndef bench_x(seed, *, n_seeds=5):\n\
        \x20   assert importlib.metadata.version('networkx') == networkx.__version__\n\
        \x20   return networkx.gnp_random_graph(30, 0.5, seed).number_of_edges()";
    project.write("x.py", source).run("x.py").exits(0).never_says("warning");
}

#[test]
fn a_native_extension_is_explained() {
    let project = Project::new().with("VIRTUAL_ENV", python_environment());
    project.write("x.py", "import scipy\ndef bench_x(seed): return 1");
    project.run("x.py").exits(2).says("scipy needs a native extension").says("--native");
}

#[test]
fn timed_shapes_keep_set_up_outside() {
    let source = r#"
import os
def make():
    sum(range(int(os.environ["SET_UP"])))
    return list(range(300, 0, -1))
def bench_argument(data, *, input=make, iterations=2): return sorted(data)
def bench_fresh(data, *, fresh=make, iterations=2):
    assert data[0] == 300
    data.sort()
def bench_lazy(*, iterations=2): return (n * n for n in range(300))
"#;
    let project = Project::new();
    project.write("x.py", source);
    let fuels = |set_up: u32| {
        let mut command = project.command(&format!("x.py --env SET_UP={set_up} --format json"));
        Ran::of(command.env("PYBENCH_ARCH", set_up.to_string())).exits(0).benchmarks()
    };
    for (light, heavy) in fuels(10_000).iter().zip(fuels(90_000)) {
        let [light, heavy] = [light, &heavy].map(|benchmark| benchmark["fuel"].as_f64().unwrap());
        assert!(light > 10_000.0 && (heavy / light - 1.0).abs() < 0.01, "{light} and {heavy}");
    }
}

#[test]
fn an_unrelated_edit_hardly_moves_the_fuel() {
    let fuel = |junk: u32| {
        let source = format!(
            "JUNK = [[str(n)] for n in range({junk})]\ndef bench_x(*, samples=1): return len([{{'k': [n]}} for n in range(150)])"
        );
        Project::new().write("x.py", source).json("x.py").exits(0).benchmark("bench_x")["fuel"].as_f64().unwrap()
    };
    let fuels = [0, 7, 150, 700, 4000].map(fuel);
    assert!(fuels.iter().all(|fuel| (fuel / fuels[0] - 1.0).abs() < 0.005), "{fuels:?}");
}

#[test]
fn two_caches_built_from_nothing_give_the_same_scores_and_fuel() {
    let source = r#"
WORDS = [f"word{n}" for n in range(200)]
def bench_order(seed):
    return {"order": sum(i * int(word[4:]) for i, word in enumerate(set(WORDS))) + seed, "id": id(object()), "hash": hash("x")}
def bench_timed(*, samples=1):
    return sorted(set(WORDS)), {object() for _ in range(50)}
"#;
    let [shared, own] = [Project::new(), Project::new().with_own_cache()].map(|project| {
        let timed = project.write("x.py", source).json("x.py").exits(0).benchmark("bench_timed");
        (project.records(BASELINE)[0]["scores"].clone(), timed["fuel"].clone(), timed["peak_memory"].clone())
    });
    assert_eq!(shared, own);
}
