use crate::errors::refuses;
use crate::support::*;

#[test]
fn local_and_npm_modules_are_bundled_and_a_changed_one_is_noticed() {
    let project = Project::new();
    project
        .write("node_modules/old-style/package.json", r#"{"main": "lib.js"}"#)
        .write("node_modules/old-style/lib.js", "exports.two = 2;");
    project
        .write("src/offset.ts", "export const offset: number = 0;")
        .write("benchmarks/other.js", "export function bench_other(seed) { return seed; }");
    let source = "\u{feff}import { two } from 'old-style';\r\nimport { offset } from '../src/offset';\r\nexport { bench_other } from './other.js';\r\n\
        export function bench_x(seed: number = 1): number { return /é/.test('é') ? two * seed + offset : NaN; }\r\n";
    project.write("benchmarks/x.ts", source).run("").exits(0).says("2 new").never_says("time");
    project.run("--bench bench_x").exits(0).says("(cached)");
    project.write("src/offset.ts", "export const offset: number = -1e6;").run("").exits(1);
}

#[test]
fn a_commonjs_file_is_found_in_a_folder() {
    Project::new()
        .write("benchmarks/x.cjs", "exports.bench_x = (seed) => seed;")
        .json("")
        .exits(0)
        .has("bench_x", "NEW");
}

#[test]
fn math_random_follows_the_seed_even_at_the_top_level() {
    let scores = || {
        let project = Project::new();
        project
            .write(
                "x.js",
                "const early = Math.random(); export const bench_x = (seed) => ({ early, late: Math.random() });",
            )
            .run("x.js --no-cache")
            .exits(0);
        project.records(BASELINE)[0]["scores"]["0"].take()
    };
    let first = scores();
    assert_eq!(first, scores());
    assert!(first["early"][0] != first["early"][1] && first["early"][0] != first["late"][0]);
}

#[test]
fn it_can_log_and_read_its_inputs() {
    let project = Project::new();
    let source = "import { readFileSync } from 'node:fs';
        export function bench_x(seed) { console.log(readFileSync('data/word', 'utf8'), { a: [1] }, process.env.KEY); return seed; }";
    project.write("x.js", source).write("data/word", "größe");
    project.run("replay x.js --seed 1 --dir data --env KEY=value").exits(0).says("│ größe {\"a\":[1]} value");
    project.run("x.js").exits(2).says("--dir data/word");
}

#[test]
fn errors_name_the_users_lines() {
    let source = b"// one\ntype T = 1;\nfunction fit() {\n  throw new RangeError('diverged');\n}\nexport function bench_bad(seed) {\n  return fit();\n}";
    refuses("x.ts", source, "", "it threw RangeError: diverged")
        .says("at fit (benchmarks/x.ts:4)")
        .says("benchmarks/x.ts:7");
    refuses("x.js", b"export function bench_bad(seed) {", "", "x.js:1");
    refuses("x.js", b"import 'absent'; export function bench_bad(seed) {}", "", "Could not resolve");
    refuses("x.js", b"export const bench_bad = (seed) => new Promise(() => {})", "", "still pending");
    refuses("x.js", b"export function bench_bad(seed) { return 1 + bench_bad(seed); }", "", "stack");
    refuses(
        "x.js",
        b"export const bench_bad = (seed) => ({ 'min:ms': -performance.now() + performance.now() });",
        "",
        "depends on the clock",
    );
}

#[test]
fn an_unrelated_edit_passes_and_more_work_fails() {
    let project = Project::new();
    let edit = |junk: u32, length: u32| {
        let source = format!(
            "globalThis.junk = Array.from({{ length: {junk} }}, (_, n) => ({{ [`name${{n}}`]: [String(n)] }}));
            export const bench_x = () => Array.from({{ length: {length} }}, (_, n) => ({{ k: [n] }})).length;
            bench_x.settings = {{ samples: 1, absolute_tolerance_ms: 1e9, memory_tolerance_percent: 1e9 }};"
        );
        project.write("x.js", source).json("x.js")
    };
    edit(0, 150).exits(0);
    for junk in [1, 7, 50, 150, 700, 4000] {
        edit(junk, 150).exits(0).has("bench_x", "PASS");
    }
    edit(0, 154).exits(1);
}

#[test]
fn two_caches_built_from_nothing_give_the_same_fuel() {
    let source =
        "export function bench_x() { return new Map([...Array(100).keys()].map((n) => [n % 2 ? `k${n}` : {}, n])); }";
    let [shared, own] = [Project::new(), Project::new().with_own_cache()]
        .map(|project| project.write("x.js", source).json("x.js").exits(0).benchmark("bench_x"));
    assert_eq!([&shared["fuel"], &shared["peak_memory"]], [&own["fuel"], &own["peak_memory"]]);
}

#[test]
fn the_usual_globals_are_there() {
    let source = r#"
        export function bench_x(seed) {
          const url = new globalThis.URL("../b?q=é#top", "https://User@Example.com:443/a/c");
          const copy = structuredClone({ map: new Map([[1, new Date(5)]]), bytes: new TextEncoder().encode("é€") });
          console.log(url.href, url.searchParams.get("q"), URL.canParse("no"), copy.map instanceof Map, +copy.map.get(1));
          console.log(copy.bytes.length, new TextDecoder().decode(copy.bytes), atob(btoa("a")), [...new URLSearchParams("a=1")]);
          return Math.random();
        }"#;
    let project = Project::new();
    let ran = project.write("x.js", source).run("replay x.js --bench bench_x --seed 1").exits(0);
    ran.says("https://User@example.com/b?q=%C3%A9#top é false true 5")
        .says(r#"5 é€ a [["a","1"]]"#)
        .never_says("0.5\n");
}
