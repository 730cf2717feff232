//! Scores that other programs made.

use itertools::Itertools;

use crate::support::*;

/// Eight seeds, each as `row` makes it of the seed, an accuracy and a loss.
fn rows(drop: f64, row: impl Fn(u32, f64, f64) -> String) -> String {
    (1..=8).map(|seed| row(seed, f64::from(90 + seed) / 100.0 - drop, f64::from(seed) / 4.0)).join("\n")
}

fn clean(drop: f64) -> String {
    format!("seed,acc,min:loss\n{}\n", rows(drop, |seed, acc, loss| format!("{seed},{acc},{loss}")))
}

#[test]
fn a_table_gives_one_result_however_it_was_saved() {
    let project = Project::new();
    project.write("clean.csv", clean(0.0));
    let utf16 = |text: String| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect_vec();
    let lines = |header: &str, row: fn(u32, f64, f64) -> String| format!("{header}\n{}", rows(0.0, row));
    let json_rows = rows(0.0, |seed, acc, loss| format!(r#"{{"seed": {seed}, "acc": {acc}, "min:loss": {loss}}}"#));
    let by_seed = rows(0.0, |seed, acc, loss| format!(r#""{seed}": {{"acc": {acc}, "min:loss": {loss}}}"#));
    let column = |value: fn(u32, f64, f64) -> String| rows(0.0, value).replace('\n', ",");
    let (accs, losses) = (column(|_, acc, _| acc.to_string()), column(|_, _, loss| loss.to_string()));
    for (name, bytes) in [
        (
            "a.csv",
            format!("\u{feff}My results;;\r\n;;\r\n{}", clean(0.0).replace(',', ";").replace('.', ",").to_uppercase())
                .into(),
        ),
        ("a.tsv", utf16(clean(0.0).replace(',', "\t"))),
        (
            "a.csv",
            lines(",seed,acc,min:loss", |seed, acc, loss| format!("{seed},{seed}.0,\"{acc}\", {loss}\n,,,")).into(),
        ),
        ("a.txt", lines("seed\tacc\tmin:loss", |seed, acc, loss| format!("\"{seed}\"\t{seed}\t{acc}\t{loss}")).into()),
        (
            "a.csv",
            lines("Seed,variable,value", |seed, acc, loss| format!("{seed},acc,{acc}\n{seed},min:loss,{loss}")).into(),
        ),
        (
            "a.csv",
            lines("step,seed,acc,min:loss", |seed, acc, loss| format!("0,{seed},{acc},\n0,{seed},,{loss}")).into(),
        ),
        ("a.csv", lines("name,seed,acc,min:loss", |seed, acc, loss| format!("gpu7,{seed},{acc},{loss}")).into()),
        ("a.jsonl", json_rows.clone().into()),
        ("a.json", format!("[{}]", json_rows.replace('\n', ",\n")).into()),
        ("a.json", format!(r#"{{"bench_a": {{{}}}}}"#, by_seed.replace('\n', ",")).into()),
        ("a.json", format!(r#"{{"seeds": [1,2,3,4,5,6,7,8], "acc": [{accs}], "min:loss": [{losses}]}}"#).into()),
    ] {
        project.write(name, bytes).run(&format!("compare clean.csv {name}")).exits(0).says("identical on 8 seeds");
    }
}

#[test]
fn a_table_that_cannot_be_read_names_the_cause() {
    let project = Project::new();
    project.write("clean.csv", clean(0.0));
    for (text, cause) in [
        ("run,acc\n1,0.5", "no `seed` column"),
        ("seed,acc\n1,0,5", "line 2 has 3 cells"),
        ("seed,acc\n\n1,0.5\nmean,0.5", "line 4, column `seed`: `mean` is not a whole number"),
        ("seed,acc\n1,0.5\n1,0.6", "lines 2 and 3 both give `acc` for seed 1"),
        ("seed,acc,took\n1,0.5,7 ms", "`7 ms` is not a number. If `took` is no score"),
        ("seed,metric,value,size\n1,acc,0.5,7", "`size` would not be judged"),
        ("seed,acc\n1,\"1,234\"", "decimals or thousands"),
        ("seed,acc,acc\n1,1,1", "two columns are called `acc`"),
        ("seed,acc\n", "holds no scores"),
    ] {
        project.write("bad.csv", text).run("compare clean.csv bad.csv").exits(2).says("bad.csv").says(cause);
    }
    project
        .write("old.jsonl", record("bench_a", &[1.0; 5]))
        .write("new.jsonl", record("bench_a", &[1.0; 5]).replace("[1,", "[-1,"));
    project.run("compare old.jsonl new.jsonl").exits(2).says("the seed -1 is not").never_says("not in NEW");
}

#[test]
fn a_score_file_gets_a_baseline_and_its_job_gets_the_seeds() {
    let project = Project::new();
    assert_eq!(project.run("list --seeds out/fit.csv").exits(0).stdout.lines().count(), 31);
    project.write("out/fit.csv", clean(0.0)).run("out/fit.csv").exits(0).says("NEW      fit");
    project.write("pybench.toml", "[defaults]\nn_seeds = 50").run("out/fit.csv").exits(0).never_says("declares");
    project.run("update --yes out/fit.csv").exits(0).says("no stored file changed");
    project.write("out/fit.csv", clean(0.1));
    for path in ["out/fit.csv", "out"] {
        project.run(&format!("--check {path}")).exits(1);
    }
    project.write("benchmarks/x.wat", component(&[("x", 0.0)])).run("update --yes --prune").exits(0).says("kept fit");
    project.write("pybench.toml", "paths = ['benchmarks', 'out/fit.csv']\n[bench.fit.metrics]\nacc = 'ignore'");
    project.run("--check").exits(0).says("2 passed");
    std::fs::remove_file(project.path("out/fit.csv")).unwrap();
    project.run("--check").exits(2).says("out/fit.csv does not exist");
    project.run("list --seeds --bench fit").exits(0).says("benchmark,seed\nfit,1\nfit,2\n");
}

#[test]
fn files_that_differ_in_seeds_say_which() {
    let project = Project::new();
    project.write("old.csv", clean(0.0)).write("new.csv", clean(0.1).replace("\n8,", "\n80,"));
    project
        .run("compare old.csv new.csv")
        .exits(2)
        .says("only OLD has: 8\n")
        .says("only NEW has: 80")
        .says("pairs the 7");
    project.run("compare old.csv new.csv --common-seeds").exits(1).says("left out: 2");
}

#[test]
fn saved_tables_read_back_and_hold_no_formula() {
    let project = Project::new();
    project.write(
        "benchmarks/bench_x.py",
        "def bench_x(seed):\n    return [{'step': 3, '=a,b': seed / 7, 'R': 1, 'r': 2}]",
    );
    for file in ["x.csv", "x.tsv"] {
        project.run(&format!("--save-scores {file}")).exits(0);
        project.run(&format!("--check {file}")).exits(0).says("identical on 30 seeds");
    }
    let table = project.read("x.csv");
    assert!(table.starts_with("benchmark,seed,step,metric,value\nbench_x,") && table.contains(",3,\"'=a,b\","));
    assert_eq!(table.lines().count(), 1 + 30 * 3);
}

#[test]
fn variants_are_judged_against_the_first_and_share_alpha() {
    let project = Project::new();
    project
        .write("a.csv", clean(0.0))
        .write("b.csv", clean(0.1))
        .write("c.csv", clean(0.0))
        .write("d.csv", clean(-0.1));
    let ran = project.json("compare a.csv b.csv c.csv d.csv --report page.html").exits(1);
    let verdicts = ran.benchmarks().into_iter().map(|own| format!("{} {}", own["variant"], own["status"])).join(", ");
    assert_eq!(verdicts.replace('"', ""), "b.csv FAIL, c.csv PASS, d.csv IMPROVED");
    assert_eq!(ran.benchmarks()[0]["adjusted_p"], 3.0 / 256.0);
    assert!(project.read("page.html").contains("mean and interval"));
    assert_eq!(project.run("compare a.csv b.csv c.csv d.csv").stdout.matches("95% interval").count(), 1);
}
