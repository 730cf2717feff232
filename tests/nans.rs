//! A NaN has the same bits on every processor. Those that x86 makes by itself are negative.

use crate::support::*;

const C: &str = r#"
#include <math.h>
#include <pybench.h>
#include <stdlib.h>
static double divided(double above) { volatile double zero = 0; return above / zero; }
static double sign(double number) { return signbit(number) ? -1 : 1; }
PYBENCH_SCORED(bench_one_seed_in_five) { return sign(divided(seed % 5)); }
PYBENCH_INPUT(bench_input) { double *own = malloc(8); *own = divided(0); return own; }
PYBENCH_SCORED(bench_input) { return sign(*(double *)pybench_input()); }
PYBENCH_SCORED(bench_traps) { if (signbit(divided(0))) abort(); return 1; }
PYBENCH_SCORED(bench_without) { return sign(divided(1)); }"#;

fn assert_all_positive(project: &Project, count: usize) {
    let records = project.records(BASELINE);
    assert_eq!(records.len(), count);
    for record in records {
        assert!(record["scores"]["0"]["score"].as_array().unwrap().iter().all(|score| score == 1.0), "{record}");
    }
}

#[test]
fn compiled_code_gets_positive_ones_and_only_pays_if_it_makes_any() {
    let project = Project::new();
    project.write("benchmarks/signs.c", C);
    project.run("-v --no-cache").exits(0).says("bench_input makes a NaN").never_says("bench_without makes");
    assert_all_positive(&project, 4);
    project.run("replay --bench bench_traps --seed 1").exits(0).says("starts again");
}

#[test]
fn so_does_numpy_also_from_a_packages_cached_import() {
    let project = crate::set_up::with_package("import numpy as np\nmade = np.zeros(5) / 0");
    let sign = "1 - 2 * int(np.signbit(made).any())";
    project.write(
        "benchmarks/a.py",
        format!("import numpy as np\nfrom lib import made\ndef bench_a(seed): return {sign}"),
    );
    project.write(
        "benchmarks/b.py",
        format!("import numpy as np\ndef bench_b(seed):\n    made = np.sqrt(-np.ones(5))\n    return {sign}"),
    );
    project.write(
        "benchmarks/c.py",
        "import numpy as np\ndef bench_c(seed): return np.exp(np.zeros((5, 5)) @ np.ones(5)).max()",
    );
    for _ in 0..2 {
        project.run("update --yes -v --no-cache").exits(0).says("bench_a makes a NaN").never_says("bench_c makes");
        assert_all_positive(&project, 3);
    }
}
