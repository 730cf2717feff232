//! NumPy in the sandbox.

use crate::set_up::{same_as_fresh, with_package};
use crate::support::*;

fn with_libraries() -> Project {
    Project::new().with("VIRTUAL_ENV", python_environment())
}

#[test]
fn it_agrees_with_native_numpy() {
    let project = with_libraries();
    let source = fixture("numpy/bench_differential.py");
    let [ours, native] = ["", "--native"].map(|flag| {
        project.run(&format!("{source} {flag} --baseline b{flag}.jsonl")).exits(0);
        project.records(&format!("b{flag}.jsonl"))
    });
    assert_eq!((ours.len(), native.len()), (4, 4));
    for (ours, native) in ours.iter().zip(&native) {
        let name = ours["bench"].as_str().unwrap();
        let tolerance = [("float32", 1e-5), ("float64", 1e-13)]
            .iter()
            .find(|(kind, _)| name.ends_with(kind))
            .map_or(0.0, |own| own.1);
        for (case, values) in native["scores"]["0"].as_object().unwrap() {
            for (position, value) in values.as_array().unwrap().iter().enumerate() {
                let difference = ours["scores"]["0"][case][position].as_f64().unwrap() - value.as_f64().unwrap();
                assert!(difference.abs() <= tolerance, "{name}: {case} differs for seed {}", ours["seeds"][position]);
            }
        }
    }
}

#[test]
fn what_it_cannot_get_right_is_an_error_that_says_what_to_do() {
    let project = Project::new();
    for (code, advice) in [
        ("with np.errstate(all='raise'): np.ones(2) / 0", "np.isfinite"),
        ("try: np.seterr(over='raise')\n    except Exception: pass", "np.isfinite"),
        ("np.ones(3).take([np.int64(2**32 + 1)] * np.ones(1, int), mode='wrap')", "make it smaller"),
        ("np.random.poisson(1e10)", "default_rng"),
        ("np.random.RandomState(1).geometric(1e-12, 3)", "default_rng"),
        ("np.random.zipf(1.1)", "default_rng"),
        ("np.random.RandomState(1).tomaxint()", "default_rng"),
        ("exec('from numpy import *; f2py.run_main', {})", "has no numpy.f2py.run_main"),
    ] {
        project.write("x.py", format!("import numpy as np\ndef bench_x(seed):\n    {code}\n    return 1"));
        project.run("x.py").exits(2).says(advice);
    }
    let quiet = "with np.errstate(all='ignore'): np.ones(2) / 0\n    np.ma.array([1.0]).filled(); np.linalg.inv(np.zeros((2, 2)))";
    project
        .write("x.py", format!("import numpy as np\ndef bench_x(seed):\n    {quiet}"))
        .run("x.py")
        .exits(2)
        .says("Singular");
}

#[test]
fn its_generators_follow_the_seed() {
    let shared = [
        ("", "np.random.rand()"),
        (
            "rng = np.random.default_rng(); own = random.Random()",
            "rng.random() + own.random() + rng.spawn(1)[0].random()",
        ),
        ("np.random.seed(1); x = np.random.rand()", "x + np.random.rand() + np.random.default_rng().random()"),
    ];
    let repeated = [
        ("x = np.random.rand()", "x"),
        ("x = np.random.rand(); np.random.seed(1)", "x"),
        ("x = np.random.default_rng().random()", "x"),
        ("[rng] = np.random.default_rng().spawn(1)", "rng.random()"),
        ("bits = np.random.default_rng().bit_generator", "np.random.Generator(bits).random()"),
        ("rng = np.random.RandomState()", "rng.rand()"),
    ];
    for (cases, is_repeated) in [(&shared[..], false), (&repeated, true)] {
        for said in same_as_fresh("import numpy as np, random", cases) {
            assert_eq!(said.contains("set up anew"), is_repeated, "{said}");
        }
    }
}

#[test]
fn only_files_that_need_it_get_it_and_their_records_name_its_version() {
    let project = with_package("def lazily():\n    import numpy\n    return numpy.pi");
    project.write(".venv/lib/python3.12/site-packages/numpy-1.26.4.dist-info/METADATA", "Name: numpy");
    project.write("x.py", "import lib\ndef bench_x(seed): return 1").run("x.py").exits(0).never_says("NumPy");
    project
        .write("y.py", "import lib\ndef bench_y(seed): return lib.lazily()")
        .run("y.py")
        .exits(2)
        .says("Add `import numpy`");
    project.write("y.py", "import lib, numpy\ndef bench_y(seed): return lib.lazily()");
    project.run("y.py").exits(0).says("the sandbox runs NumPy 2.6.0, and you have 1.26.4 installed");
    project.run("build y.py -o y.wasm").exits(0);
    project.run("y.wasm --baseline built.jsonl").exits(0);
    let versions = [project.records(BASELINE), project.records("built.jsonl")].concat();
    assert_eq!(
        versions.iter().map(|record| record["numpy"].as_str()).collect::<Vec<_>>(),
        [None, Some("2.6.0"), Some("2.6.0")]
    );
}

#[test]
fn arrays_are_saved_and_loaded_and_timed_work_has_fuel() {
    let project = Project::new();
    let source = "import numpy as np\n\
                  def bench_files(seed):\n    np.save('/tmp/a.npy', np.arange(9, dtype='i4')); np.savez('/tmp/b.npz', b=[2**40])\n    \
                  a = np.load('/tmp/a.npy'); assert a.dtype == np.int32 and np.load('/tmp/b.npz')['b'] == 2**40; return a.sum()\n\
                  def bench_product(a, input=lambda: np.ones((64, 64)), tolerance_percent=1000): return a @ a";
    project.write("x.py", source).run("x.py").exits(0);
    project.run("x.py").exits(0).says("2 passed");
    project.edit("x.py", "(64, 64)", "(68, 68)");
    project.run("x.py").exits(1).says("fuel +");
}

#[test]
fn gymnasium_and_deap_score_as_they_do_natively() {
    let project = with_libraries();
    let source = fixture("numpy/bench_packages.py");
    project.run(&format!("{source} --native")).exits(0);
    project.run(&format!("{source} -v --save-scores ours.jsonl")).exits(0).never_says("set up anew");
    for (native, ours) in project.records(BASELINE).iter().zip(project.records("ours.jsonl")) {
        assert_eq!(native["scores"], ours["scores"]);
    }
}
