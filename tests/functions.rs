//! Which function a difference in fuel is in.

use serde_json::Value;

use crate::support::*;

const FUNCTIONS: usize = 50;
const PLANTED: usize = 37;

/// How a language spells a function, a call, and the file around them.
struct Spelling {
    file: &'static str,
    function: &'static str,
    call: &'static str,
    whole: &'static str,
}

impl Spelling {
    /// `steps` is of the planted function. The others take a hundred.
    fn source(&self, steps: usize) -> String {
        let each = |pattern: &str| -> String {
            let own = |number| (if number == PLANTED { steps } else { 100 }).to_string();
            (0..FUNCTIONS)
                .map(|number| pattern.replace('@', &format!("{}", number + 100)).replace("STEPS", &own(number)))
                .collect()
        };
        self.whole.replace("FUNCTIONS", &each(self.function)).replace("CALLS", &each(self.call))
    }
}

fn sum(functions: &[Value], side: &str) -> f64 {
    functions.iter().map(|function| function[side].as_f64().unwrap()).sum()
}

/// Returns the name that leads.
fn finds_the_planted_one(project: &Project, spelling: &Spelling) -> String {
    project.write(spelling.file, spelling.source(100)).run("").exits(0);
    project.commit("first");
    project.write("NOTES", "").commit("second");
    // Three percent of the whole.
    let command = project.write(spelling.file, spelling.source(250)).run("").exits(1).suggestion();
    assert!(command.contains(&format!("compare --against {}", project.git("rev-parse --short=7 HEAD~1"))), "{command}");
    project.shell(&format!("{command} --report out.json")).exits(1).says("old fuel").says("f137");
    let report: Value = serde_json::from_str(&project.read("out.json")).unwrap();
    let benchmark = &report["benchmarks"][0];
    let fuel = benchmark["checks"].as_array().unwrap().iter().find(|check| check["measure"] == "fuel").unwrap();
    let functions = benchmark["functions"].as_array().unwrap();
    let [old, new] = ["baseline", "current"].map(|side| fuel[side].as_f64().unwrap());
    assert_eq!((sum(functions, "old"), sum(functions, "new")), (old, new));
    let share = (sum(&functions[..1], "new") - sum(&functions[..1], "old")) / (new - old);
    assert!((0.95..1.05).contains(&share) && functions.len() > FUNCTIONS, "{functions:?}");
    let rest = functions.iter().find(|function| function["name"] == "(rest)");
    assert!(rest.is_none_or(|rest| rest["new"].as_f64().unwrap().abs() < new / 100.0), "{rest:?}");
    functions[0]["name"].as_str().unwrap().to_owned()
}

#[test]
fn in_rust() {
    need("wasm32-wasip2");
    let project = Project::new();
    project.run("init --lang rust").exits(0);
    let spelling = Spelling {
        file: "benchmarks/src/lib.rs",
        function: "#[inline(never)] fn f@() -> u32 { (0..black_box(STEPS)).map(|i| black_box(i ^ @)).sum() }\n",
        call: "f@() + ",
        whole: "use std::hint::black_box;\nFUNCTIONS#[pybench::bench] fn bench_all() -> u32 { CALLS0 }",
    };
    assert_eq!(finds_the_planted_one(&project, &spelling), "benchmarks::f137");
}

#[test]
fn in_cpp() {
    let spelling = Spelling {
        file: "benchmarks/b.cpp",
        function: "__attribute__((noinline)) int f@() { volatile int s = @, n = STEPS; for (int i = 0; i < n; i++) s = s + i; return s; }\n",
        call: "own::f@() + ",
        whole: "#include <pybench.h>\nnamespace own {\nFUNCTIONS}\nPYBENCH_TIMED(bench_all) { PYBENCH_MEASURE { PYBENCH_KEEP(CALLS0); } }",
    };
    assert_eq!(finds_the_planted_one(&Project::new(), &spelling), "own::f137()");
}

#[test]
fn in_python() {
    let spelling = Spelling {
        file: "benchmarks/b.py",
        function: "def f@():\n    s = @\n    for i in range(STEPS):\n        s ^= i\n    return s\n",
        call: "f@() + ",
        whole: "FUNCTIONSdef bench_all():\n    return CALLS0",
    };
    assert_eq!(finds_the_planted_one(&Project::new(), &spelling), "f137 (benchmarks/b.py)");
}

#[test]
fn in_javascript_and_in_its_profile() {
    let spelling = Spelling {
        file: "benchmarks/b.js",
        function: "function f@() { let s = @; for (let i = 0; i < STEPS; i++) s ^= Math.abs(i); return s; }\n",
        call: "f@() + ",
        whole: "FUNCTIONSexport function bench_all() { return CALLS0; }",
    };
    let project = Project::new();
    assert_eq!(finds_the_planted_one(&project, &spelling), "f137 (benchmarks/b.js)");
    project.run("replay --profile p.json").exits(0).says("f137 (benchmarks/b.js)");
    project.edit("benchmarks/b.js", "bench_all()", "bench_all(seed)");
    project.run("replay --profile p.json").exits(0).says("f137 (benchmarks/b.js)");
}

#[test]
fn generators_recursion_exceptions_and_callbacks_keep_their_own_fuel() {
    let python = "def items(n):\n    for i in range(n): yield sum(range(WORK))\nclass Node:\n    def __init__(self, depth):\n        \
                  self.next = Node(depth - 1) if depth else None\ndef fail(): raise KeyError\ndef bench_all():\n    Node(30)\n    \
                  try: fail()\n    except KeyError: pass\n    return sorted(items(20), key=lambda x: 1)";
    let javascript = "function* items(n) { for (let i = 0; i < n; i++) { for (let j = 0; j < WORK; j++); yield i; } }\n\
                      class Node { constructor(depth) { this.next = depth && new Node(depth - 1); } }\nfunction fail() { throw 1; }\n\
                      export function bench_all() { new Node(30); try { fail(); } catch {} return [...items(20)].sort((a, b) => b - a); }";
    for (ending, source, class) in [("py", python, "Node.__init__ ("), ("js", javascript, "Node.constructor (")] {
        let project = Project::new();
        project
            .write(&format!("old/b.{ending}"), source.replace("WORK", "10"))
            .write(&format!("new/b.{ending}"), source.replace("WORK", "90"));
        let functions = project.json("compare old new").exits(1).benchmark("bench_all")["functions"].clone();
        let moved =
            |function: &&Value| function["new"].as_f64().unwrap() > 1.2 * function["old"].as_f64().unwrap() + 1000.0;
        let moved =
            Vec::from_iter(functions.as_array().unwrap().iter().filter(moved).map(|function| &function["name"]));
        assert_eq!(moved, [&format!("items (b.{ending})")], "{functions}");
        assert!(
            [class, "fail (", "bench_all ("].iter().all(|name| functions.to_string().contains(name)),
            "{functions}"
        );
    }
}
