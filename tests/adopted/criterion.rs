use super::statuses;
use crate::support::*;

const MANIFEST: &str = r#"
[package]
name = "sums"
version = "0.1.0"
edition = "2021"
[features]
default = ["short"]
short = []
extra = []
[dev-dependencies]
native-only = { path = "../native-only" }
[target.'cfg(not(target_arch = "wasm32"))'.dev-dependencies]
criterion = { version = "0.8", default-features = false, features = ["html_reports"] }
[[bench]]
name = "forms"
harness = false
[[bench]]
name = "extra"
harness = false
required-features = ["extra"]
"#;

const LIBRARY: &str = "pub fn sum(bytes: &[u8]) -> u64 {
    let rounds = if cfg!(feature = \"short\") { 100 } else { 200 };
    (0..rounds).map(|_| std::hint::black_box(bytes).iter().map(|&byte| u64::from(byte)).sum::<u64>()).sum()
}";

const FORMS: &str = r#"
use criterion::*;
static ONCE: std::sync::OnceLock<()> = std::sync::OnceLock::new();

fn grouped(c: &mut Criterion) {
    ONCE.set(()).expect("a set-up runs once");
    let mut group = c.benchmark_group("sum");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for name in ["small", "large"] {
        let data = std::fs::read(format!("benches/data/{name}")).unwrap();
        group.throughput(Throughput::Bytes(data.len() as u64));
        group.bench_with_input(BenchmarkId::from_parameter(name), &data[..], |b, data| b.iter(|| sums::sum(data)));
    }
    group.finish();
}

fn forms(c: &mut Criterion) {
    let data = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/text")).unwrap();
    let costly = || (sums::sum(&data), vec![3u8, 1, 2]).1;
    c.bench_function("Vec::sort/n=3", |b| b.iter_batched(costly, |mut own| { own.sort(); own }, BatchSize::SmallInput));
    c.bench_function("by reference", |b| b.iter_batched_ref(costly, |own| own.pop().unwrap(), BatchSize::PerIteration));
    c.bench_function("twin", |b| b.iter_with_setup(costly, |own| own.len()));
    c.bench_function("twin", |b| b.to_async(async_executor::FuturesExecutor).iter(|| async { sums::sum(&data) }));
    c.bench_function("custom", |b| b.iter_custom(std::time::Duration::from_nanos));
    c.bench_function("checked", |b| { let mut last = 0; b.iter(|| last = sums::sum(&data)); assert_eq!(last, 1); });
}

criterion_group! { name = all; config = Criterion::default().without_plots(); targets = grouped, forms }
criterion_main!(all);"#;

const OWN_MAIN: &str = r#"
fn main() {
    let mut c = criterion::Criterion::default().configure_from_args();
    c.bench_function("extra", |b| b.iter(|| sums::sum(b"abc")));
    c.final_summary();
}"#;

/// A member of a workspace, with a dev-dependency that cannot be built.
fn workspace() -> Project {
    need("wasm32-wasip2");
    let project = Project::new();
    project
        .write("Cargo.toml", "[workspace]\nmembers = ['sums', 'native-only']\nresolver = '2'")
        .write(".gitignore", "target");
    project.write("native-only/Cargo.toml", "[package]\nname = 'native-only'\nversion = '1.0.0'");
    project.write("native-only/src/lib.rs", "compile_error!(\"not for WebAssembly\");");
    project.write("Cargo.lock", std::fs::read(repository().join("Cargo.lock")).unwrap());
    project
        .write("sums/Cargo.toml", MANIFEST)
        .write("sums/src/lib.rs", LIBRARY)
        .write("sums/corpus/text", "abc".repeat(30));
    project.write("sums/benches/data/small", [1; 10]).write("sums/benches/data/large", [1; 1000]);
    project
}

#[test]
fn a_suite_is_gated_as_it_is_and_the_users_files_are_left_alone() {
    let project = workspace();
    project.write("sums/benches/forms.rs", FORMS).write("sums/benches/extra.rs", OWN_MAIN).commit("first");
    let ran = project.json("").exits(2).says("needs `--features extra`").says("`iter_custom` takes its own time");
    let expected = "Vec::sort/n=3 NEW\nby reference NEW\nchecked ERROR\ncustom ERROR\nsum/large NEW\nsum/small NEW\ntwin #2 NEW\ntwin NEW";
    assert_eq!(statuses(&ran), expected);
    assert_eq!(project.git("status --short").trim(), "?? .golden/");
    let (large, fuel) = (ran.benchmark("sum/large"), |name| ran.benchmark(name)["fuel"].as_u64().unwrap());
    assert_eq!((&large["group"], &large["throughput"]["per_call"]), (&"sum".into(), &1000.0.into()));
    assert!(
        fuel("twin") * 10 < fuel("twin #2") && fuel("Vec::sort/n=3") * 10 < fuel("twin #2"),
        "set-up is not measured"
    );

    project.write("pybench.toml", "exclude = ['custom', 'checked']").commit("goldens");
    project.run("--check").exits(0).says("6 passed").says("× best").says("B/s");
    project.run("--bench sum --no-default-features").exits(1).says("2 failed");
    project.run("--features extr").exits(2).says("no package of the workspace has the feature `extr`");
    project.json("--bench extra --all-features").exits(0).has("extra", "NEW");
    project.run("build -o ../built").exits(0);
    project.json("../built --bench sum/large").exits(0).has("sum/large", "PASS");

    // Once a suite has goldens, a folder of other benchmarks does not end its gate.
    project.write("benchmarks/a.wat", component(&[("a", 0.0)])).edit("sums/src/lib.rs", "100", "103");
    project.json("--bench sum/large").exits(1).has("sum/large", "FAIL");
    project.run("compare --against HEAD --bench sum/large").exits(1).says("sums::sum");
}

#[test]
fn a_target_that_cannot_be_built_hides_no_other_and_history_gets_todays_files() {
    let project = workspace();
    let benches = MANIFEST.find("[dev-dependencies]").unwrap();
    project.write("sums/Cargo.toml", &MANIFEST[..benches]).commit("first");
    project.edit("sums/src/lib.rs", "100", "150");
    project.commit("slower");
    project
        .write("sums/Cargo.toml", MANIFEST)
        .write("sums/benches/extra.rs", OWN_MAIN)
        .write("pybench.toml", "features = ['extra']");
    project.write("sums/benches/forms.rs", format!("use native_only;{FORMS}"));
    assert_eq!(
        statuses(&project.json("").exits(2).says("not for WebAssembly")),
        "extra NEW\nsums/benches/forms.rs ERROR"
    );
    project.write("pybench.toml", "features = ['extra']\nexclude = ['sums/benches/forms.rs']");
    project.run("bisect HEAD~1").exits(1).says("first bad commit").says("slower");
}
