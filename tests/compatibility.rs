//! Files that users have stored or built. Every later release must open them, so they are never remade.

use crate::support::*;

fn stored() -> Project {
    copy_of("format-1")
}

fn copy_of(samples: &str) -> Project {
    let project = Project::new().with("PYBENCH_ARCH", "sample");
    project.shell(&format!("cp -R '{}/.' .", fixture(samples))).exits(0);
    project
}

#[test]
fn baselines_and_goldens_open_whole() {
    let shown = stored().json("show").exits(0);
    assert_eq!(shown.benchmarks().len(), 7);
    assert_eq!(shown.benchmark("bench_steps_rate=0.5")["n_slots"], 21);
    let timed = shown.benchmark("bench_timed");
    assert!(timed["fuel"] == 13503 && timed["time"]["percentiles"][8][1].is_f64());
}

#[test]
fn components_of_each_style_give_their_stored_scores() {
    let project = stored().with("PYBENCH_SKIP", "1");
    for (component, filter, count) in
        [("bare.wasm", "", 3), ("suite.wasm", "--bench 'bench_[!i]*'", 4), ("bundle.wasm", "--bench 'bench_[!i]*'", 4)]
    {
        let baseline = if filter.is_empty() { "--baseline bare.jsonl" } else { "" };
        let ran = project.run(&format!("{component} --check {filter} {baseline}")).exits(0);
        assert_eq!(ran.stdout.matches("identical").count(), count, "{}", ran.stdout);
        let timed = stored().json(&format!("{component} --bench bench_timed --golden-dir new")).exits(0);
        assert!(timed.benchmarks()[0]["fuel"].as_u64() > Some(0));
    }
}

#[test]
fn parts_merge() {
    stored().run("merge 1.part 2.part --check").exits(2).says("1 error, 3 passed").says("is NaN");
}

#[test]
fn what_version_0_2_wrote_opens_whole() {
    let project = copy_of("format-2");
    let shown = project.json("show").exits(0);
    assert_eq!(shown.benchmarks().len(), 7);
    assert_eq!(shown.benchmark("bench_curve")["n_slots"], 2);
    let adopted = shown.benchmark("Sum/small");
    assert!(adopted["fuel"] == 5041 && adopted["peak_memory"] == 400 && adopted["time"]["mean"].is_f64());
    project.run("merge 1.part 2.part --check").exits(0).says("4 passed");

    // Rewriting the file loses nothing.
    let records = || project.write("plain.jsonl", project.read(BASELINE).replace("NaN", "null")).records("plain.jsonl");
    let before = records();
    project.run("rename bench_grid bench_lattice").exits(0);
    for (old, new) in before.iter().zip(records()) {
        assert!(["seeds", "scores", "reserve", "source", "backend"].iter().all(|key| old[key] == new[key]), "{new}");
    }
}

#[test]
fn components_of_version_0_2_give_their_stored_results() {
    let project = copy_of("format-2").with("PYBENCH_ARCH", "another");
    let ran = project.json("suite.wasm criterion.wasm --check").exits(0);
    assert_eq!(ran.benchmarks().iter().filter(|own| own["status"] == "PASS").count(), 5);
    assert_eq!(
        (&ran.benchmark("Sum/small")["fuel"], &ran.benchmark("bench_timed")["fuel"]),
        (&5041.into(), &762.into())
    );
    assert_eq!(project.run("suite.wasm --check").stdout.matches("identical").count(), 3);
}
