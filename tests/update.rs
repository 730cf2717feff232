use serde_json::Value;

use crate::support::*;

const SCORE: &str = "zoo.wasm --bench bench_score";

fn seeds(project: &Project) -> Vec<Value> {
    project.records(BASELINE)[0]["seeds"].as_array().unwrap().clone()
}

fn saved() -> (Project, Vec<Value>) {
    let project = Project::zoo();
    project.run(SCORE).exits(0);
    let seeds = seeds(&project);
    (project, seeds)
}

#[test]
fn it_accepts_a_regression_on_the_same_seeds() {
    let (project, before) = saved();
    project.run(&format!("update {SCORE} --env SHIFT=-1")).exits(2).says("--yes");
    project
        .run(&format!("update {SCORE} --env SHIFT=-1 --yes"))
        .exits(0)
        .says("FAIL")
        .says("baseline")
        .says("saved 1 baseline");
    assert_eq!(seeds(&project), before);
    project.run(&format!("{SCORE} --env SHIFT=-1")).exits(0).says("PASS");
}

#[test]
fn on_a_terminal_it_shows_progress_and_colour_and_asks() {
    let (project, _) = saved();
    let before = project.read(BASELINE);
    need("script");
    let on_terminal = |answer: &str, variables: &str| {
        project.shell(&format!("echo {answer} | TERM=xterm {variables} script -qec 'pybench update {SCORE} --env SHIFT=-1 --no-cache' /dev/null"))
    };
    on_terminal("n", "")
        .exits(1)
        .says("Overwrite the baselines? [y/N]")
        .says("nothing was stored")
        .says("\x1b[31m")
        .says("left");
    assert_eq!(project.read(BASELINE), before);
    on_terminal("y", "NO_COLOR=1").exits(0).never_says("\x1b[31m");
    assert_ne!(project.read(BASELINE), before);
}

#[test]
fn an_improvement_or_resample_is_stored_on_fresh_seeds() {
    for flags in ["--env SHIFT=1", "--resample"] {
        let (project, before) = saved();
        project.run(&format!("update {SCORE} --yes {flags}")).exits(0);
        let after = seeds(&project);
        assert!(after.len() == 30 && after.iter().all(|seed| !before.contains(seed)), "{flags}");
    }
}

#[test]
fn more_seeds_extend_the_stored_ones() {
    let (project, before) = saved();
    project.run(&format!("{SCORE} --env SEEDS=40")).exits(0).says("declares 40 seeds, but its baseline has 30");
    project.run(&format!("update {SCORE} --yes --env SEEDS=40")).exits(0);
    assert_eq!((seeds(&project).len(), &seeds(&project)[..30]), (40, &before[..]));
    project.run(&format!("update {SCORE} --yes --n-seeds 8")).exits(0);
    assert_eq!(seeds(&project), before[..8]);
    project.run(&format!("update {SCORE} --yes --n-seeds 3")).exits(2).says("at least 5 seeds");
}

#[test]
fn it_replaces_a_baseline_that_run_cannot_judge_by() {
    let project = Project::zoo();
    project.write(BASELINE, record("bench_score", &[1.0, 2.0])).run(SCORE).exits(2).says("--n-seeds");
    project.run(&format!("update {SCORE} --yes")).exits(0);
    project.run("zoo.wasm --bench bench_curve").exits(0);
    project.run("update zoo.wasm --bench bench_curve --env STEPS=2 --yes").exits(0).says("missing: step 3");
    project.run(&format!("{SCORE} --bench bench_curve --env STEPS=2")).exits(0).says("3 passed");
}

#[test]
fn untouched_and_unchanged_records_keep_their_bytes() {
    let project = Project::new();
    project.write("benchmarks/x.wat", component(&[("a", 0.0), ("b", 0.0), ("c", 0.0)])).run("").exits(0);
    let odd = project.read(BASELINE).replace("\"n\":30", "\"n\":  30, \"note\": \"é\"").replace('\n', "\r\n");
    project.write(BASELINE, &odd).run("update --yes").exits(0).says("no stored file changed");
    assert_eq!(project.read(BASELINE), odd);
    project
        .write("benchmarks/x.wat", component(&[("a", -1.0), ("b", -1.0), ("c", -1.0)]))
        .run("update --yes --bench bench_b")
        .exits(0);
    let same: Vec<bool> =
        project.read(BASELINE).split('\n').zip(odd.split('\n')).map(|(now, before)| now == before).collect();
    assert_eq!(same, [true, true, false, true, true, true]);
}

#[test]
fn prune_drops_orphans_only_when_all_benchmarks_are_known() {
    let project = Project::new();
    project
        .write("benchmarks/a.wat", component(&[("a", 0.0)]))
        .write("benchmarks/shapes.wat", std::fs::read(fixture("shapes.wat")).unwrap());
    project.run("").exits(0);
    project.write("benchmarks/shapes.wat", "(broken");
    let before = project.files();
    project.run("update --yes --prune").exits(2).says("refused");
    project.run("update --yes --prune --bench bench_a").exits(2).says("cannot be used with");
    assert_eq!(project.files(), before);
    std::fs::remove_file(project.path("benchmarks/shapes.wat")).unwrap();
    project.run("update --yes --prune").exits(0).says("dropped bench_top_5").says("dropped bench_timed");
    assert_eq!(project.json("show").benchmarks().len(), 1);
}

#[test]
fn prune_asks_even_when_there_is_nothing_to_overwrite() {
    let project = Project::new().with("PYBENCH_SKIP", "1");
    project.write("benchmarks/x.js", "export function bench_timed() {}").write(BASELINE, record("bench_old", &[1.0]));
    need("script");
    project.shell("echo n | script -qec 'pybench update --prune' /dev/null").exits(0).says("and drop bench_old?");
    assert!(project.read(BASELINE).contains("bench_old"));
}
