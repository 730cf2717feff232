//! Python files in the project's own interpreter, with NumPy and scikit-learn.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const FOREST: &str = "import numpy as np
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from model import DEPTH
X, y = make_classification(400, n_informative=8)
def bench_tree(seed, *, n_seeds=12):
    order = np.random.permutation(len(y))
    tree = DecisionTreeClassifier(max_depth=DEPTH).fit(X[order[:300]], y[order[:300]])
    return {'fit': np.float32(tree.score(X[order[:300]], y[order[:300]])), 'leaves': np.array(tree.get_n_leaves())}
";

fn project() -> Project {
    Project::new().with("VIRTUAL_ENV", python_environment())
}

fn is_running(project: &Project, id_file: &str) -> bool {
    need("pgrep");
    project.shell(&format!("ps -o stat= -p $(cat {id_file})")).stdout.starts_with(['S', 'R', 'T'])
}

#[test]
fn scikit_learn_goes_through_every_command_beside_a_sandboxed_file() {
    let project = project();
    project.write("benchmarks/ml/tree.py", FOREST).write("src/model.py", "DEPTH = 6");
    project.write(
        "benchmarks/pure.py",
        "import sys\ndef bench_pure(seed): return (sys.platform == 'wasi') + seed % 2 / 9",
    );
    project.run("").exits(2).says("--native").says("1 new");
    project.write("pybench.toml", "native = ['benchmarks/ml/**']").run("").exits(0).never_says("warning");
    let backends: Vec<_> = project.records(BASELINE).iter().map(|record| record["backend"].clone()).collect();
    assert_eq!(backends, ["sandbox", "native"]);
    project.commit("first");
    let again = project.json("-j 2").exits(0).benchmark("bench_tree");
    assert_eq!((&again["p"], &again["cached_seeds"], &again["backend"]), (&json!(1.0), &json!(0), &json!("native")));
    // Of the same length, and within the second, which Python's own bytecode would miss.
    project.write("src/model.py", "DEPTH = 2");
    let failed = project.run("").exits(1);
    project.shell(&failed.suggestion()).exits(0).says("worse");
    project.json("compare --against HEAD").exits(1).has("bench_tree", "FAIL").has("bench_pure", "PASS");
    project
        .shell("for n in 1 2; do pybench --partition $n/2 --save-scores ../$n.part; done; pybench merge ../*.part")
        .exits(1);
    project.write("src/model.py", "DEPTH = 3").run("--partition 2/2 --save-scores ../2.part").exits(0);
    project.run("merge ../1.part ../2.part").exits(2).says("native sources");
    project.run("build").exits(2).says("has no component");
    assert!(!project.path("src/__pycache__").exists());
}

#[test]
fn there_is_one_long_lived_worker_unless_more_are_asked_for() {
    let project = project();
    let source = "import os, time\nprint(os.getpid(), file=open('imports', 'a'), flush=True)\n\
        def bench_a(seed, *, n_seeds=8, workers=None):\n    time.sleep(0.1)\n    return seed % 5 + hash('text') % 1000";
    project.write("benchmarks/a.py", source);
    let imports = |line: &str| {
        project.write("imports", "").run(line).exits(0).never_says("p =");
        project.read("imports").lines().count()
    };
    // The second is the fresh worker that repeats a seed.
    assert_eq!([imports("--native"), imports("--native"), imports("--native -j 2")], [2, 1, 2]);
    project.edit("benchmarks/a.py", "workers=None", "workers=3");
    assert_eq!([imports("--native"), imports("--native -j 1")], [3, 1]);
}

#[test]
fn a_benchmark_may_spawn_a_process_pool() {
    let source = "import multiprocessing\ndef square(x): return x * x\ndef bench_a(seed, *, n_seeds=5):\n    \
        with multiprocessing.get_context('spawn').Pool(1) as pool: return pool.map(square, [seed % 99])[0]";
    project().write("benchmarks/a.py", source).run("--native").exits(0);
}

#[test]
fn a_long_run_that_left_cores_idle_suggests_more_workers() {
    let project = project();
    project.write("benchmarks/a.py", "import time\ndef bench_a(seed, *, n_seeds=20): return time.sleep(0.51) or seed");
    let has_cores = std::thread::available_parallelism().unwrap().get() > 1;
    assert_eq!(project.run("--native").exits(0).stderr.contains("try `-j"), has_cores);
}

#[test]
fn each_way_of_dying_names_the_seed_and_takes_child_processes_along() {
    let project = project();
    let source = "import ctypes, os, subprocess, sys
def bench_a(seed):
    print(subprocess.Popen(['sleep', '600']).pid, file=open('child', 'w'), flush=True)
    exec(os.environ['HOW'])
def bench_b(seed):
    os.write(1, b'{\"answer\": 1}\\n\\xff'); os.system('echo noise; cat')
    return seed % 3 + len(sys.stdin.read())";
    project.write("benchmarks/a.py", source);
    for (how, code, message) in [
        ("ctypes.string_at(0)", "crashed", "SIGSEGV"),
        ("os._exit(0)", "crashed", "exit status: 0"),
        ("os.kill(os.getpid(), 9)", "out_of_memory", "out of memory"),
        ("while True: pass", "timed_out", "a.py\\\", line 4"),
        ("hoard = b\"x\" * (600 << 20); os.system(\"sleep 9\")", "out_of_memory", "--max-memory"),
        ("1 / 0", "crashed", "ZeroDivisionError"),
    ] {
        let ran = project
            .json(&format!("--native --max-memory 300MiB --timeout 3s --env 'HOW={how}'"))
            .exits(2)
            .says(message);
        assert!(ran.benchmark("bench_a")["error_code"] == code && ran.benchmark("bench_a")["seed"].is_u64(), "{how}");
        assert_ne!(ran.benchmark("bench_b")["status"], "ERROR");
        wait_until("the child has ended", || !is_running(&project, "child"));
    }
    for ending in [Signal::TERM, Signal::KILL] {
        project.write("child", "");
        let mut run = project.command("--native --env 'HOW=while True: pass'").stdout(Stdio::null()).spawn().unwrap();
        wait_until("the child runs", || project.read("child").ends_with('\n'));
        signal(run.id(), ending);
        run.wait().unwrap();
        wait_until("the child has ended", || !is_running(&project, "child"));
    }
}

#[test]
fn a_seed_that_does_not_repeat_is_reported_and_spares_the_benchmark_the_rule_of_collapse() {
    for (noise, exit) in [("0", 1), ("os.getpid() * 1e-10", 0)] {
        let project = project();
        let source = format!(
            "import os\nBROKEN = os.environ.get('BROKEN')\ndef bench_a(seed): return -99 if str(seed) == BROKEN else seed % 1000 / 100 + {noise}"
        );
        let saved = project.write("benchmarks/a.py", source).json("--native").exits(0).benchmark("bench_a");
        assert_eq!(saved["warning_codes"] == json!(["not_repeatable"]), exit == 0);
        assert_eq!(project.records(BASELINE)[0]["repeatable"] == false, exit == 0);
        // With an effect to reach, the noise itself cannot fail.
        project.run(&format!("--native --min-effect 1% --env BROKEN={}", saved["seeds"][0])).exits(exit);
    }
}

#[test]
fn a_baseline_from_elsewhere_is_judged_with_a_note_until_it_is_updated() {
    let project = project();
    project
        .write("benchmarks/a.py", "def bench_a(seed): return seed")
        .write(BASELINE, record("bench_a", &[1.0, 2.0, 3.0, 4.0, 5.0]));
    project.run("").exits(0).says("made by the Python pybench").says("last digits");
    project.run("update --yes").exits(0);
    project.run("").exits(0).never_says("last digits");
    project.run("--native").exits(0).says("1 passed").says("made in the sandbox");
}

#[test]
fn a_timed_benchmark_is_gated_on_time_alone_and_apart_from_the_sandbox() {
    let project = project().with("PYBENCH_ARCH", "here");
    let source = "import time\nWAIT = 0.002\ndef wait(): time.sleep(WAIT)\ndef bench_t(*, tolerance_percent=1000, samples=2, warmup=1): wait()";
    project.write("benchmarks/t.py", source).run("").exits(0);
    project.run("--native --check").exits(2).says("no baseline");
    assert!(project.json("--native").exits(0).has("bench_t", "NEW").benchmark("bench_t").get("fuel").is_none());
    assert!(project.path(".golden/here-native/bench_t.golden").exists());
    project.json("--native --check").exits(0).has("bench_t", "PASS");
    crate::timed::forget_the_machine(&project, ".golden/here-native/bench_t.golden");
    project.commit("first");
    project.edit("benchmarks/t.py", "0.002", "0.1");
    let failed = project.run("--native").exits(1);
    project.shell(&failed.suggestion()).exits(0).says("wait (benchmarks/t.py:3)");
    project.run("compare --against HEAD --native").exits(1);
    project
        .write("pybench.toml", "[defaults]\nexpect = 'fuel within 1%'")
        .run("--native")
        .exits(2)
        .says("only the sandbox");
}
