//! The examples pass against their committed baselines, and each planted regression leads to its cause.

use crate::support::*;

fn checkout() -> Project {
    need("wasm32-wasip2");
    let mut project = Project::new().with("CI", "1").with("PYBENCH_ARCH", "no-time-golden");
    project.root = repository().to_owned();
    project
}

#[test]
fn they_pass_unchanged() {
    let ran = checkout().json("examples").exits(0);
    assert!(ran.benchmarks().iter().all(|benchmark| benchmark["status"] == "PASS"), "{}", ran.stdout);
    assert_eq!(ran.benchmarks().len(), 14);
}

#[test]
fn each_planted_regression_leads_to_its_seed() {
    let project = checkout().with("PLANT", "1");
    for (example, metric) in [
        ("rust/mlp", "accuracy"),
        ("rust/annealing", "min:length"),
        ("rust/hyperloglog", "min:relative_error"),
        ("python", "min:regret"),
        ("numpy", "min:loss"),
        ("js", "min:inertia"),
        ("c --bench bench_bin_packing", "min:waste"),
    ] {
        let failed = project
            .run(&format!("examples/{example} --env PLANT"))
            .exits(1)
            .never_says("passed")
            .says(metric)
            .says("worst seed");
        project.shell(&failed.suggestion()).exits(0).says("worse");
    }
}

#[test]
fn each_planted_slowdown_leads_to_its_function() {
    let (project, scratch) = (checkout().with("PLANT", "1"), Project::new());
    for (example, function) in [("rust/sorting", "assert_each_is_found"), ("rust/json", "example_json::validate")] {
        let failed = project.json(&format!("examples/{example} --env PLANT")).exits(1).benchmarks().remove(0);
        let (name, profile) = (failed["name"].as_str().unwrap(), scratch.path("profile.json"));
        let command = format!("replay examples/{example} --bench {name} --env PLANT --profile '{}'", profile.display());
        project.run(&command).exits(0).says(function);
    }
}
