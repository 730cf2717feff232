//! What each way of writing a benchmark comes to, as tables of cases.

use crate::support::*;

enum Becomes {
    /// It returns 1 if its arguments were what its author meant.
    Scored,
    Timed,
    /// Benchmarks whose names end so.
    Points(&'static [&'static str]),
    Refused(&'static str),
    Nothing,
}

use Becomes::*;

/// Each case calls its benchmark `bench_X`.
fn check(file: &str, flags: &str, preamble: &str, cases: &[(&str, Becomes)]) {
    let name = |index: usize| format!("bench_case{index}x");
    let sources = cases.iter().enumerate().map(|(index, (source, _))| source.replace("bench_X", &name(index)));
    let project = Project::new();
    project.write(file, format!("{preamble}\n{}\n", sources.collect::<Vec<_>>().join("\n")));
    let ran = project.json(&format!("{file} {flags}")).benchmarks();
    for (index, (source, expected)) in cases.iter().enumerate() {
        let own: Vec<_> =
            ran.iter().filter(|found| found["name"].as_str().unwrap().starts_with(&name(index))).collect();
        let gave_one = |found: &serde_json::Value| found["slots"][0]["current_mean"] == 1.0;
        let is_right = match (expected, &own[..]) {
            (Scored, [found]) => gave_one(found),
            (Timed, [found]) => found["kind"] == "timed" && found["status"] == "NEW",
            (Refused(cause), [found]) => found["error"].as_str().is_some_and(|error| error.contains(cause)),
            (Points(endings), found) => {
                let is_point = |(found, ending): (&&serde_json::Value, &&str)| {
                    found["name"].as_str().unwrap().ends_with(ending) && gave_one(found)
                };
                found.len() == endings.len() && found.iter().zip(*endings).all(is_point)
            }
            (Nothing, []) => true,
            _ => false,
        };
        assert!(is_right, "{source}\nbecame {:.2000}", format!("{own:?} among {ran:?}"));
    }
}

#[test]
fn python_in_the_sandbox() {
    python("");
}

#[test]
fn python_natively() {
    python("--native");
}

fn python(flags: &str) {
    let preamble = "import functools\ndef ok(seed): return float(seed > 10000)\ndef greedy(): pass\nclass Beam: pass\n\
        def bare(f):\n    def wrapper(*a, **k): return f(*a, **k)\n    return wrapper";
    check(
        "cases.py",
        flags,
        preamble,
        &[
            ("def bench_X(size=1000, seed=0): return ok(seed) * (size == 1000)", Scored),
            ("def bench_X(*, seed): return ok(seed)", Scored),
            ("def bench_X(size=1000, seed=0, /): return ok(seed) * (size == 1000)", Scored),
            ("def bench_X(s, data_seed=3): return ok(s) * (data_seed == 3)", Scored),
            ("def bench_X(size=5, rng_seed=0): return ok(rng_seed) * (size == 5)", Scored),
            ("@bare\ndef bench_X(size=5, seed=0): return ok(seed) * (size == 5)", Scored),
            ("bench_X = functools.partial(lambda seed, k: ok(seed) * k, k=1)", Scored),
            ("bench_X = ok", Scored),
            ("def bench_X(seed, *, alpha=0.9, timeout=1e-9): return ok(seed) * (alpha > timeout)", Scored),
            ("def bench_X(seed, *, alphas=(1, 2)): return ok(seed) * alphas[0]", Scored),
            ("def bench_X(seed, *, alpha=7): return (lambda: ok(seed) * alpha / 7)()", Scored),
            ("async def bench_X(seed): return ok(seed)", Scored),
            ("def bench_X(n=10): assert n == 10", Timed),
            ("def bench_X(n_seeds=5): pass", Timed),
            ("@bare\ndef bench_X(): pass", Timed),
            ("def bench_X(n, xs, *, input=lambda n: [n], sweep={'n': [1]}): assert xs == [n]", Timed),
            ("def bench_X(n, seed, *, sweep={'n': [1]}): return ok(seed) * n", Points(&["_n=1"])),
            ("def bench_X(seed, f, *, sweep={'f': [greedy, Beam()]}): return 1", Points(&["=Beam", "=greedy"])),
            ("def bench_X(seed, f, *, sweep={'f': [lambda: 1]}): return 1", Refused("no lasting name")),
            ("def bench_X(seed, f, *, sweep={'f': [(greedy, 1)]}): return 1", Refused("no lasting name")),
            ("def bench_X(seed, f, *, sweep={'f': [Beam(), Beam()]}): return 1", Refused("have one name")),
            ("def bench_X(seed, *, sweep={'copy': [1, 2]}): return 1", Points(&["=1", "=2"])),
            ("def bench_X(seed, size=1, *, sweep={'sizes': [1]}): return 1", Refused("its parameter is `size`")),
            ("def bench_X(seed, a, b, *, sweep={'a': [1], 'b': []}): return 1", Refused("`b` has no values")),
            ("def bench_X(seed, *, alpha=7): return 1", Refused("alpha")),
            ("def bench_X(seed, *, min_effect=5): return min_effect", Refused("5%")),
            ("def bench_X(loops): return 1", Refused("`loops` would get the seed")),
            ("def bench_X(random_state=0): return 1", Refused("Name it `seed`")),
            ("def bench_X(size, seed): return 1", Refused("`size`")),
            ("class Suite:\n    def bench_X(self, seed): return 1", Refused("method of Suite")),
            ("@(lambda f: None)\ndef bench_X(seed): return 1", Refused("replaced")),
            ("if __name__ == '__main__':\n    def bench_X(seed): return 1", Refused("does not define it")),
            ("def bench_X(seed): return 0\ndef bench_X(seed): return 1", Refused("twice")),
            ("bench_X = [1, 2]", Nothing),
            ("class Tool:\n    def bench_X(self): pass\n    def use(self): self.bench_X()", Nothing),
        ],
    );
}

#[test]
fn javascript() {
    let preamble = "const ok = (seed) => Number(seed > 10000); const wrap = (f) => (...args) => f(...args);\n\
        function greedy() {} class Beam {}";
    check(
        "cases.tsx",
        "",
        preamble,
        &[
            ("export function bench_X(s) { return ok(s) }", Scored),
            ("export const bench_X = (seed = 0) => ok(seed);", Scored),
            ("export const bench_X = async (seed = 0) => ok(await seed);", Scored),
            ("export async function bench_X(seed, k = 1) { return ok(await seed) * k }", Scored),
            ("export const bench_X = ok;", Scored),
            ("export const bench_X = wrap(ok); bench_X.settings = { kind: 'scored' };", Scored),
            ("export default function bench_X(seed) { return ok(seed) }", Scored),
            ("export function bench_X(n = 10) { if (n !== 10) throw n }", Timed),
            ("export async function bench_X(n = 10) { if (n !== 10) throw n }", Timed),
            ("export const bench_X = wrap(greedy); bench_X.settings = { kind: 'timed' };", Timed),
            (
                "export const bench_X = (seed, f) => 1; bench_X.settings = { sweep: { f: [greedy, new Beam(), { k: 1 }] } };",
                Points(&["=Beam", "=greedy", r#"={"k":1}"#]),
            ),
            (
                "export const bench_X = (seed, f) => 1; bench_X.settings = { sweep: { f: [() => 1] } };",
                Refused("has no name"),
            ),
            ("export const bench_X = wrap(ok);", Refused("kind")),
            ("export function bench_X() { return ok(arguments[0]) }", Refused("kind")),
            ("export const bench_X = greedy.bind(null);", Refused("kind")),
            ("export const bench_X = ({ seed }) => 1;", Refused("pattern")),
            ("export const bench_X = (size, seed) => 1;", Refused("to the front")),
            ("export const bench_X = (loops) => 1;", Refused("`loops` would get the seed")),
            ("export const bench_X = () => 1; bench_X.settings = { kind: 'fast' };", Refused("`kind` must be")),
            ("export const bench_X = greedy();", Refused("no function")),
            ("function bench_X(seed) { return 1 }", Refused("export it")),
            ("export class Suite { bench_X(seed) { return 1 } }", Refused("member of `Suite`")),
            ("export const bench_X = [1, 2];", Nothing),
            ("function bench_X() { return 1 } export const used = bench_X();", Nothing),
        ],
    );
}

#[test]
fn a_re_export_runs_once_and_shares_the_baseline_of_its_definition() {
    let project = Project::new();
    project
        .write("lib/one.py", "def bench_py(seed): return seed")
        .write("lib/two.py", "def bench_star(seed): return seed");
    project
        .write("lib/one.js", "export const bench_js = (seed) => seed")
        .write("lib/two.ts", "export const bench_all = (seed) => seed");
    project.write("benchmarks/a.py", "from lib.one import bench_py").write("benchmarks/b.py", "from lib.two import *");
    project
        .write("benchmarks/a.js", "export { bench_js } from '../lib/one.js'")
        .write("benchmarks/b.js", "export * from '../lib/two'");
    project.run("").exits(0).says("4 new");
    project.run(". --check").exits(0).says("4 passed").never_says("warning");
}

#[test]
fn a_c_function_that_no_macro_declares_is_reported() {
    let project = Project::new();
    let source = "#include \"pybench.h\"\nstatic double bench_helper(void) { return 1; }\n\
        PYBENCH_SCORED(bench_a) { return seed + bench_helper(); }\ndouble bench_plain(uint32_t seed) { return seed; }\n\
        #ifdef ABSENT\nPYBENCH_SCORED(bench_hidden) { return seed; }\n#endif\n";
    project.write("benchmarks/x.c", source).run("build -o x.wasm").exits(0);
    for path in ["benchmarks", "x.wasm"] {
        project.json(path).exits(2).has("bench_plain", "ERROR").has("bench_hidden", "ERROR").never_says("bench_helper");
    }
}
