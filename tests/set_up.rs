//! Imports and inputs are done once for all seeds, and each seed still scores as in a fresh instance.

use std::mem::MaybeUninit;

use rustix::fs::inotify;
use serde_json::Value;

use crate::support::*;

const REPEATED: &str = "is set up anew for each seed, because";
/// It counts as a use of the generator, and so has each seed start from nothing. It changes no draw.
const FORCE_FRESH: &str = "import random as _r; _r.getstate()\n";

fn scores(project: &Project, line: &str) -> Vec<Value> {
    project.run(&format!("{line} --save-scores out.jsonl --baseline none.jsonl")).exits(0);
    std::fs::remove_file(project.path("none.jsonl")).unwrap();
    project.records("out.jsonl").into_iter().map(|record| record["scores"].clone()).collect()
}

fn values(scores: &Value) -> Vec<f64> {
    serde_json::from_value(scores["0"].as_object().unwrap().values().next().unwrap().clone()).unwrap()
}

fn distinct(scores: &Value) -> usize {
    values(scores).into_iter().map(f64::to_bits).collect::<std::collections::HashSet<_>>().len()
}

/// How often a file is opened while a command runs.
fn openings(project: &Project, file: &str, line: &str) -> usize {
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
    // Equal events in a row would be merged.
    inotify::add_watch(&watcher, project.path(file), inotify::WatchFlags::OPEN | inotify::WatchFlags::CLOSE).unwrap();
    project.run(line).exits(0);
    let mut room = [MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(&watcher, &mut room);
    std::iter::from_fn(|| events.next().ok().map(|event| event.events()))
        .filter(|kinds| kinds.contains(inotify::ReadFlags::OPEN))
        .count()
}

/// With the source of an installed package `lib`.
pub fn with_package(source: &str) -> Project {
    let project = Project::new();
    project.write(".venv/pyvenv.cfg", "").write(".venv/lib/python3.12/site-packages/lib/__init__.py", source);
    project
}

/// Each `(set_up, draw)` must score as it does when each seed imports it anew. Returns what `-v` says of each.
pub fn same_as_fresh(head: &str, cases: &[(&str, &str)]) -> Vec<String> {
    let check = |&(set_up, draw): &(&str, &str)| {
        let project = with_package(&format!("{head}\n{set_up}"));
        let source = format!("from lib import *\ndef bench_x(seed, n_seeds=6): return {draw}\n");
        let shared = scores(project.write("x.py", &source), "x.py");
        assert_eq!(shared, scores(&project, "x.py --no-cache"), "from the cached memory: {set_up}");
        let said = project.run("x.py -v --no-cache").exits(0).stdout;
        assert_eq!(shared, scores(project.write("x.py", format!("{FORCE_FRESH}{source}")), "x.py"), "{set_up}");
        assert_eq!(distinct(&shared[0]), 6, "{set_up}");
        said
    };
    cases.iter().map(check).collect()
}

#[test]
fn generators_made_at_import_follow_the_seed() {
    let cases = [
        ("", "random.random()"),
        ("a, b = random.Random(), random.Random()", "b.random() + 2 * a.random() + os.urandom(2)[1]"),
        ("from random import gauss, seed as reseed; reseed()", "gauss(0, 1)"),
        ("random.seed(3); x = random.random()", "x + random.random() + os.urandom(1)[0] + seed"),
        ("a = random.Random(); a.seed(1); x = a.random(); b = random.Random()", "x + a.random() + b.random()"),
        ("import multiprocessing; a = random.Random()", "a.random()"),
        ("class Own(random.Random): pass\na = Own()", "a.random() + random.Random().random()"),
    ];
    for said in same_as_fresh("import os, random", &cases) {
        assert!(!said.contains(REPEATED), "{said}");
    }
}

#[test]
fn set_up_that_draws_is_repeated_and_says_why() {
    let cases = [
        ("x = random.random()", "x"),
        ("x = random.random(); random.seed(1)", "x"),
        ("state = random.getstate(); x = random.random(); random.setstate(state)", "x"),
        ("x = random.Random().random()", "x"),
        ("a = copy.deepcopy(random.Random())", "a.random()"),
        ("x = uuid.uuid4().int % 10**9", "x"),
        ("x = random.SystemRandom().random()", "x"),
    ];
    let said = same_as_fresh("import copy, random, uuid", &cases);
    let causes =
        [["the `random` module"; 3].as_slice(), &["a `Random()`"; 2], &["the system's random bytes"; 2]].concat();
    for (said, cause) in said.iter().zip(causes) {
        assert!(said.contains(&format!("bench_x {REPEATED} importing its file draws from {cause}")), "{said}");
    }
}

#[test]
fn no_seed_sees_what_another_did() {
    let project = with_package("import os\nseen = [0] * 10**5\nos.makedirs('/tmp/made')");
    let body = "lib.seen.append(1); data.append(1); open('/tmp/made/x', 'a').write('x'); \
                return len(lib.seen) + len(data) + len(open('/tmp/made/x').read())";
    project.write("x.py", format!("import lib\ndef bench_x(seed, data, input=list): {body}"));
    assert_eq!(values(&scores(&project, "x.py")[0]), [100_003.0; 30]);
}

#[test]
fn addresses_are_the_same_from_cached_memory_in_a_replay_and_on_any_number_of_cores() {
    let project =
        with_package("import os, time\nkept = [object() for _ in range(10**4)]\nos.stat(__file__)\ntime.time()");
    project.write(
        "x.py",
        "import lib\ndef bench_x(seed): return id([object() for _ in range(seed % 999)]) + id(bytes(10**7))",
    );
    let first = scores(&project, "x.py");
    assert_eq!(first, scores(&project, "x.py --no-cache -j1"));
    project.run("x.py").exits(0);
    let seed = project.records(BASELINE)[0]["seeds"][0].clone();
    project.run(&format!("replay x.py --seed {seed}")).exits(0).says("same");
}

#[test]
fn data_is_read_once_at_import_and_for_an_input_in_each_language() {
    need("wasm32-wasip2");
    let project = Project::new();
    project.write("data/n.txt", "7");
    let slow = "sum(range(10**6))";
    project.write(
        "a.py",
        format!("N = int(open('data/n.txt').read()); {slow}\ndef bench_a(seed): return N\ndef bench_b(seed): return N"),
    );
    project.write(
        "b.py",
        format!("def load(): {slow}; return [int(open('data/n.txt').read())]\ndef bench_c(data, seed, *, input=load): return data.pop()"),
    );
    project.write(
        "c.js",
        "import fs from 'fs';\nexport const bench_d = (seed, data) => data.pop();\n\
         bench_d.settings = { input: async () => { for (let i = 0; i < 1e6; i++); return [+fs.readFileSync('data/n.txt', 'utf8')] } };",
    );
    project.write(
        "d.c",
        "#include <stdio.h>\n#include \"pybench.h\"\n\
         PYBENCH_INPUT(bench_e) { static int n; for (volatile int i = 0; i < 2e7; i++); fscanf(fopen(\"data/n.txt\", \"r\"), \"%d\", &n); return &n; }\n\
         PYBENCH_SCORED(bench_e) { return (*(int *)pybench_input())++; }",
    );
    project.run("init --lang rust").exits(0);
    project.write(
        "benchmarks/src/lib.rs",
        "use std::collections::HashMap;\n\
         fn load() -> HashMap<u8, f64> {\n\
             (0..20_000_000).for_each(|i| _ = std::hint::black_box(i));\n\
             [(0, std::fs::read_to_string(\"data/n.txt\").unwrap().parse().unwrap())].into()\n\
         }\n\
         #[pybench::bench(input = load())]\nfn bench_f(_seed: u32, data: &HashMap<u8, f64>) -> f64 { data[&0] }",
    );
    for source in ["a.py", "b.py", "c.js", "d.c", "benchmarks"] {
        assert_eq!(openings(&project, "data/n.txt", &format!("{source} --dir data --no-cache")), 1, "{source}");
        assert_eq!(values(&scores(&project, &format!("{source} --dir data"))[0]), [7.0; 30], "{source}");
        project.write("data/n.txt", "6").run(&format!("{source} --dir data")).exits(1);
        project.write("data/n.txt", "7");
    }
    let natively = project.with("VIRTUAL_ENV", python_environment());
    natively.write("e.py", "def bench_g(seed, data, input=lambda: int(open('data/n.txt').read())): return data");
    // A second worker checks that a seed repeats.
    assert_eq!(openings(&natively, "data/n.txt", "e.py --native"), 2);
}

#[test]
fn an_input_follows_its_sweep_and_is_repeated_if_it_draws() {
    let project = Project::new();
    project.write("x.py", "def bench_x(seed, data, n, input=lambda n: 10 * n, sweep={'n': [1, 2]}): return data + n");
    assert_eq!(scores(&project, "x.py").iter().map(|scores| values(scores)[0]).collect::<Vec<_>>(), [11.0, 22.0]);
    project.write("y.py", "import random\ndef bench_y(seed, data, input=random.random): return data");
    project.write(
        "z.js",
        "export const bench_z = (seed, data) => data;\nbench_z.settings = { input: () => Math.random() };",
    );
    for source in ["y.py", "z.js"] {
        project.run(&format!("{source} -v")).exits(0).says(&format!("{REPEATED} making its input draws"));
        project.run(&format!("{source} --no-cache")).exits(0).never_says(REPEATED);
        assert_eq!(distinct(&scores(&project, source)[0]), 30);
    }
    project.write("x.py", "def bench_x(seed, data, input=lambda: 1 / 0): return data");
    project.run("x.py").exits(2).says("ZeroDivisionError");
}

#[test]
fn a_score_that_depends_on_the_clock_at_import_is_still_refused() {
    let project = with_package("import time\nstarted = time.time()\nsum(range(10**5))\ntook = time.time() - started");
    project.write("x.py", "import lib\ndef bench_x(seed): return seed").run("x.py").exits(0);
    project.write("y.py", "import lib\ndef bench_y(seed): return lib.took").run("y.py").exits(2).says("clock");
}

#[test]
fn cached_packages_follow_every_change_that_their_import_can_see() {
    const PACKAGE: &str = ".venv/lib/python3.12/site-packages/lib";
    let source =
        "import os\nn = int(os.environ.get('N', 1))\ntry: from . import extra; n += extra.n\nexcept ImportError: pass";
    let project = with_package(source);
    let score = |line: &str| values(&scores(&project, line)[0])[0];
    project.write("x.py", "from lib import n\ndef bench_x(seed, n_seeds=5): return n");
    assert_eq!([score("x.py"), score("x.py --env N=2")], [1.0, 2.0]);
    project.write(&format!("{PACKAGE}/extra.py"), "n = 10");
    assert_eq!(score("x.py"), 11.0);
    project.write(&format!("{PACKAGE}/extra.py"), "n = 20");
    assert_eq!(score("x.py"), 21.0);
    // What the file does before its import comes first.
    project
        .write("y.py", "import os\nos.environ['N'] = '5'\nfrom lib import n\ndef bench_y(seed, n_seeds=5): return n");
    assert_eq!(score("y.py"), 25.0);
    for (reading, file, text) in
        [("n = int(open('n.txt').read())", "n.txt", ""), ("from own import n", "own.py", "n = ")]
    {
        project.write(&format!("{PACKAGE}/extra.py"), reading);
        for n in [30, 40] {
            project.write(file, format!("{text}{n}"));
            assert_eq!(score("x.py --dir n.txt"), f64::from(n + 1), "{reading}");
        }
    }
}

#[test]
fn no_secret_reaches_the_cache() {
    let project = with_package(&format!("n = {}", std::process::id())).with("TOKEN", "correct-horse-battery");
    project.write("x.py", "import lib\ndef bench_x(seed): return lib.n").run("x.py --env TOKEN").exits(0);
    // Other tests share the cache, so its files come and go.
    let new = format!("find '{}'/*/built -ignore_readdir_race -type f -newer x.py", shared_cache().display());
    assert_ne!(project.shell(&new).exits(0).stdout, "");
    assert_eq!(project.shell(&format!("{new} -exec grep -lsF correct-horse-battery {{}} +")).stdout, "");
}

#[test]
fn what_a_file_declares_follows_its_data() {
    let project = Project::new();
    project.write("x.py", "def bench_x(seed, n, sweep={'n': open('data/ns.txt').read().split()}): return 1");
    project.write("data/ns.txt", "a").run("list x.py --dir data").exits(0).says("n=a");
    project.write("data/ns.txt", "b").run("list x.py --dir data").exits(0).says("n=b");
    assert_eq!(openings(&project, "data/ns.txt", "list x.py --dir data"), 0);
}
