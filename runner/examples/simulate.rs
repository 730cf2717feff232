//! Prints how often each rule fails each kind of change: `cargo run --release --example simulate`.

#[path = "../../tests/simulation.rs"]
mod simulation;

use pybench_core::judge::{Correction, Rule};

const TRIALS: u64 = 2000;

fn main() {
    println!("| Change | `severity` | `combined` |\n| --- | --- | --- |");
    for scenario in simulation::SCENARIOS {
        let [severity, combined] = [Rule::Severity, Rule::Combined].map(|rule| scenario.failure_rate(rule, TRIALS));
        println!("| {} | {severity:.2} | {combined:.2} |", scenario.change);
    }
    let [corrected, plain] =
        [Correction::Tarone, Correction::None].map(|correction| simulation::suite_alarm_rate(correction, TRIALS));
    println!(
        "\nA harmless change to 20 benchmarks turns the suite red {corrected:.2} of the time; uncorrected, {plain:.2}."
    );
}
