//! Each format, parsed back by a parser that did not write it.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use crate::support::*;

pub const NASTY: &str =
    "=<script>alert(1)</script>|]]>`*_[x](y)\\|&amp;'\"\n::error::x ##[error]y\x1b[31m\u{202e}\r@team";

/// A failure, an error, a pass and a skip, with hostile text wherever a guest can put some.
pub fn hostile_project() -> Project {
    let project = Project::new().with("PYBENCH_SKIP", "1");
    let script = r#"
        export const bench_fail = (seed, x) => ({ [NASTY]: seed - Number(process.env.DROP ?? 0) });
        bench_fail.settings = { sweep: { x: [NASTY] } };
        export function bench_broken(seed) { if (process.env.DROP) { console.log(NASTY + "\n```\n  ::warning::z"); throw new Error(NASTY); } return seed; }
        export const bench_pass = (seed) => seed;
        export function bench_skip() {}"#;
    let rule = Value::from(NASTY);
    project.write("pybench.toml", format!("[defaults.metrics]\n{rule} = {{ better = 'higher' }}"));
    project.write("benchmarks/x.js", script.replace("NASTY", &Value::from(NASTY).to_string())).run("").exits(0);
    project
}

#[track_caller]
fn assert_inert(text: &str) {
    assert!(!text.contains(['\x1b', '\r', '\u{202e}']) && !text.contains("##["), "{text}");
    assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
}

#[test]
fn the_terminal_shows_hostile_text_inertly_and_its_command_still_works() {
    let project = hostile_project();
    for columns in ["", "40", "80"] {
        assert_inert(&Ran::of(project.command("-v --env DROP=1e9").env("COLUMNS", columns)).exits(2).stdout);
    }
    for command in ["show", "list"] {
        assert_inert(&project.run(command).exits(0).stdout);
    }
    let replay = project.run("--bench bench_fail --env DROP=1e9").exits(1).suggestion();
    assert_inert(&project.shell(&format!("DROP=1e9 {replay}")).exits(0).says("worse").stdout);
    let live = project.run("replay --bench bench_broken --seed 1 --env DROP=1").exits(2);
    assert_inert(&(live.stdout + &live.stderr));
}

#[test]
fn json_keeps_names_exactly() {
    let ran = hostile_project()
        .json("--env DROP=1e9")
        .exits(2)
        .has(&format!("bench_fail_x={NASTY}"), "FAIL")
        .has("bench_skip", "SKIP");
    assert_inert(&ran.stdout);
    let keys = |name: &str| ran.benchmark(name).as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    for key in "name kind status cached p adjusted_p meta_p collapsed_seeds n_flagged n_slots slots warnings".split(' ')
    {
        assert!(keys("bench_pass").contains(&key.to_owned()), "{key}");
    }
    assert!(!keys("bench_broken").contains(&"p".to_owned()) && !keys("bench_pass").contains(&"error".to_owned()));
}

#[test]
fn junit_counts_and_classifies_each_benchmark() {
    let project = hostile_project();
    let xml = project.run("--env DROP=1e9 --format junit --report out.xml").exits(2).stdout;
    assert_eq!(xml, project.read("out.xml"));
    assert_inert(&xml);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let suite = document.root_element().first_element_child().unwrap();
    assert_eq!([document.root_element().tag_name().name(), suite.tag_name().name()], ["testsuites", "testsuite"]);
    assert_eq!(["tests", "failures", "errors"].map(|count| suite.attribute(count).unwrap()), ["4", "1", "1"]);
    let cases: Vec<_> = suite.children().filter(|node| node.has_tag_name("testcase")).collect();
    let kinds: Vec<_> = cases.iter().map(|case| case.first_element_child().unwrap().tag_name().name()).collect();
    assert_eq!(kinds, ["error", "failure", "system-out", "skipped"]);
    assert!(cases[1].attribute("name").unwrap().starts_with("bench_fail_x==<script>alert(1)</script>|]]>"));
    assert!(cases[1].first_element_child().unwrap().text().unwrap().contains("pybench replay"));
}

#[test]
fn markdown_has_only_its_own_structure() {
    let markdown = hostile_project().run("--env DROP=1e9 --format markdown").exits(2).stdout;
    assert_inert(&markdown);
    let (mut cells, mut blocks, mut text) = (0, 0, String::new());
    for event in
        Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_MATH | Options::ENABLE_STRIKETHROUGH)
    {
        match event {
            Event::Start(Tag::TableCell) => cells += 1,
            Event::Start(Tag::CodeBlock(_)) => blocks += 1,
            Event::Text(piece) => text += &piece,
            Event::InlineHtml(tag) => assert!(["<code>", "</code>"].contains(&&*tag), "{tag}"),
            Event::Start(Tag::Heading { .. } | Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::Strong)
            | Event::End(_) => {}
            other => panic!("{other:?} in\n{markdown}"),
        }
    }
    assert_eq!((cells, blocks), (3 * 6, 2));
    assert!(text.contains("FAILbench_fail_x==<script>alert(1)</script>|]]>`*_[x](y)\\|&amp;"), "{text}");
    assert!(markdown.find("FAIL") < markdown.find("PASS"));
}

#[test]
fn bencher_version_1_has_a_variant_for_each_point_that_fits_its_limits() {
    let source = "export const bench_grid = (seed, n, how) => ({ hits: seed % 2 });\n\
                  bench_grid.settings = { sweep: { n: [16, '16.0'], how: ['a,b', 'x'.repeat(65)] } };\n\
                  export const bench_sort = () => [3, 1, 2].sort();";
    let ran = Project::new().write("a.js", source).run("a.js --format bencher-v1").exits(0);
    let document: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let parameters =
        Vec::from_iter(document["bench_grid"].as_array().unwrap().iter().map(|own| own["parameters"].to_string()));
    assert_eq!(parameters, [r#"{"n":16.0,"how":"a,b"}"#, r#"{"n":"16.0","how":"a,b"}"#]);
    assert_eq!(document[format!("bench_grid_n=16,how={}", "x".repeat(65))][0]["parameters"], serde_json::json!({}));
    assert!(document["bench_grid"][0]["measures"]["hits"]["std_dev"].as_f64() > Some(0.4));
    let timed = &document["bench_sort"][0]["measures"];
    assert!(timed["latency"]["mean"].is_f64() && timed["fuel"]["value"].is_u64());
}

#[test]
fn markdown_fits_a_comment_and_keeps_what_failed() {
    let project = Project::new();
    let scores = |last: f64| {
        let records = (0..3000)
            .map(|number| record(&format!("bench_{number:04}"), &[if number == 2999 { last } else { 9.0 }; 30]));
        records.collect::<Vec<_>>().join("\n")
    };
    project.write("old.jsonl", scores(9.0)).write("new.jsonl", scores(1.0));
    project.run("compare old.jsonl new.jsonl --report comment.md").exits(1);
    let comment = project.read("comment.md");
    assert!(
        (60_000..=65_536).contains(&comment.len()) && comment.contains("bench_2999") && comment.contains("left out")
    );
}

#[test]
fn bencher_format_follows_its_schema() {
    let project = Project::zoo();
    project.write(
        "long.js",
        "export const bench_long = (seed) => ({ ['é'.repeat(40) + 1]: seed, ['é'.repeat(40) + 2]: seed });",
    );
    let text = project
        .run("zoo.wasm long.js --bench bench_long --bench bench_curve --bench bench_timed_work --format bencher")
        .exits(0)
        .stdout;
    let report: std::collections::BTreeMap<String, std::collections::BTreeMap<String, Value>> =
        serde_json::from_str(&text).unwrap();
    for (measure, metric) in report.values().flatten() {
        assert!((1..=64).contains(&measure.len()) && metric["value"].is_number());
        assert!(
            metric.as_object().unwrap().iter().all(|(key, value)| ["value", "lower_value", "upper_value"]
                .contains(&key.as_str())
                && value.is_number())
        );
    }
    assert_eq!(report["bench_timed_work"].keys().collect::<Vec<_>>(), ["fuel", "latency", "peak-memory"]);
    assert_eq!((report["bench_curve_rate=2"].len(), report["bench_long"].len()), (2, 2));
    assert_inert(&hostile_project().run("--format bencher").exits(0).stdout);
}

#[test]
fn github_gets_one_annotation_a_failure_and_a_summary_within_its_limit() {
    let project = hostile_project().with("GITHUB_ACTIONS", "true").with("GITHUB_STEP_SUMMARY", "summary");
    let stdout = project.run("--env DROP=1e9").exits(2).stdout;
    let (commands, rest): (Vec<&str>, Vec<&str>) = stdout.lines().partition(|line| line.starts_with("::"));
    assert_inert(&rest.join("\n"));
    assert_eq!(commands.len(), 2);
    for command in commands {
        let (properties, message) = command.strip_prefix("::error ").unwrap().split_once("::").unwrap();
        let properties: Vec<_> = properties.split(',').map(|property| property.split_once('=').unwrap()).collect();
        assert_eq!((properties.len(), properties[0], properties[1].0), (2, ("file", "benchmarks/x.js"), "title"));
        assert!(percent_encoding::percent_decode_str(message).decode_utf8().unwrap().contains("\n$ pybench replay"));
    }
    assert!(project.read("summary").contains("## pybench: 1 failed, 1 error"));
    assert_eq!(project.json("--env DROP=1e9").says("::error").benchmarks().len(), 4);

    project.write("summary", "x".repeat((1 << 20) - 900)).run("--env DROP=1e9").exits(2);
    let summary = project.read("summary");
    assert!(summary.len() <= 1 << 20 && summary.contains("**FAIL**") && summary.contains("left out"));
}

#[test]
fn a_report_that_cannot_be_written_is_exit_2_after_the_verdict() {
    let project = Project::new();
    project.write("x.wat", component(&[("x", 0.0)])).run("x.wat").exits(0);
    project
        .run("x.wat --report x.wat/out.html --report fine/out.md")
        .exits(2)
        .says("PASS")
        .says("cannot write x.wat/out.html");
    assert!(project.read("fine/out.md").contains("PASS"));
    project.run("x.wat --save-scores /dev/full").exits(2).says("PASS").says("No space left");
}

#[test]
fn the_layout_holds_at_80_columns_with_long_and_wide_names() {
    let project = Project::new().with("COLUMNS", "80");
    let script = r#"
        const curve = (seed, name) => [1, 2, 3, 4].map((step) => ({ step, [name]: seed / step - Number(process.env.DROP ?? 0), 精度: seed }));
        export const bench_x = (seed, name) => curve(seed, name);
        bench_x.settings = { sweep: { name: ["非常に長い名前".repeat(9), "long_".repeat(30), "короткий"] } };"#;
    project.write("benchmarks/x.js", script).run("").exits(0);
    project.commit("A subject that is really far too long to fit into what is left of a line of the table");
    for command in ["--env DROP=1e8 -v", "show --history", "list"] {
        let text = project.run(command).stdout;
        let too_wide = text.lines().find(|line| console::measure_text_width(line) > 80 && !line.starts_with("  $ "));
        assert_eq!(too_wide, None, "{text}");
    }
    project.run("--env DROP=1e8").exits(1).says("короткий  █▄▂▁ → █▃▂▁");
}
