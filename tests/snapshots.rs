//! Every report format, byte for byte. `fixtures/reported-run` holds the part of a run with each kind
//! of outcome, so that even its times are fixed. `INSTA_UPDATE=always ./test.sh snapshots` accepts a change.

use insta::assert_snapshot;

use crate::support::*;

fn reported_run() -> Project {
    let project = Project::new().with("PYBENCH_ARCH", "sample");
    project.shell(&format!("cp -R '{}/.' .", fixture("reported-run"))).exits(0);
    project
}

/// One key a line, so that a change is easy to read.
fn pretty(json: &str) -> String {
    serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(json).unwrap()).unwrap()
}

#[test]
fn a_run_in_each_format() {
    let printed = |flags: &str| reported_run().run(&format!("merge run.part {flags}")).exits(2).stdout;
    assert_snapshot!("human", printed(""));
    assert_snapshot!("verbose", printed("-v"));
    assert_snapshot!("ci", printed("--check"));
    assert_snapshot!("junit", printed("--format junit"));
    assert_snapshot!("markdown", printed("--format markdown"));
    assert_snapshot!("json", pretty(&printed("--format json")));
    assert_snapshot!("bencher", pretty(&printed("--format bencher")));
}

#[test]
fn the_page_and_the_annotations() {
    let project = reported_run().with("GITHUB_ACTIONS", "true");
    let stdout = project.run("merge run.part --report out.html").exits(2).stdout;
    let page = project.read("out.html");
    assert_snapshot!("html", Vec::from_iter(page.lines().filter(|line| !line.contains("faint occasion"))).join("\n"));
    assert_snapshot!("github", stdout.lines().filter(|line| line.starts_with("::")).collect::<Vec<_>>().join("\n"));
}

#[test]
fn what_is_stored() {
    assert_snapshot!("show", reported_run().run("show").exits(0).stdout);
    assert_snapshot!("show_json", pretty(&reported_run().json("show --bench 'bench_[st]*k'").exits(0).stdout));
}

#[test]
fn a_listing_and_a_replay() {
    let project = Project::zoo();
    let suite = "zoo.wasm --bench bench_curve --bench bench_timed_work --alpha 0.01";
    assert_snapshot!("list", project.run(&format!("list {suite}")).exits(0).stdout);
    assert_snapshot!("list_json", pretty(&project.json(&format!("list {suite}")).exits(0).stdout));
    let seed = project.json("zoo.wasm --bench bench_curve_rate=2").benchmarks()[0]["seeds"][0].take();
    let replay = format!("replay zoo.wasm --bench bench_curve_rate=2 --seed {seed} --env SHIFT=0.1");
    assert_snapshot!("replay", project.run(&replay).exits(0).stdout);
}
