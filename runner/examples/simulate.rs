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

    println!("\n| Change | 30 seeds | With a reserve to 240 | Seeds run, on average |\n| --- | --- | --- | --- |");
    for scenario in simulation::ROUND_SCENARIOS {
        let [alone, reserved] = scenario.in_rounds(TRIALS);
        println!("| {} | {:.2} | {:.2} | {:.0} |", scenario.change, alone.red, reserved.red, reserved.seeds);
    }

    println!(
        "\n| Seeds | With the reserve | One metric | Three metrics | Uncorrected |\n| --- | --- | --- | --- | --- |"
    );
    for seeds in simulation::SUITE_SEEDS {
        let [one, three, plain] = [(1, Correction::Tarone), (3, Correction::Tarone), (1, Correction::None)]
            .map(|(metrics, correction)| simulation::harmless_suite(seeds, metrics, correction, TRIALS).red);
        println!("| {} | {} | {one:.3} | {three:.3} | {plain:.2} |", seeds.first, seeds.most);
    }
}
