//! A cost against the goldens of an earlier run.

use super::machine::{Speed, explains};
use super::rule::{Case, centre};
use super::{TimedVerdict, excuse_fuel, other_compiler, time_warnings};
use crate::model::{Check, Cost, Counts, Failure, Fault, Measure, Status, Warning};
use crate::settings::TimedSettings;

/// How the verdict would go by a time that noise may have moved. `None` if it does not hang on the time.
pub fn verdict_by_time(golden: &Cost, current: &Cost, settings: &TimedSettings) -> Option<Status> {
    let case = Case { old: golden, new: current, settings };
    let findings = case.findings();
    let moved = findings.checks.iter().filter(|check| check.measure.is_time() && check.status != Status::Pass);
    let has_more_fuel =
        findings.checks.iter().any(|check| check.measure == Measure::Fuel && check.status == Status::Fail);
    let moved = moved.map(|check| check.status).min().filter(|_| findings.status != Some(Status::Pass));
    moved.or((has_more_fuel && is_quicker(case)).then_some(Status::Improved))
}

pub fn judge(golden: &Cost, current: &Cost, settings: &TimedSettings) -> TimedVerdict {
    let case = Case { old: golden, new: current, settings };
    let mut verdict = TimedVerdict::of(case);
    if verdict.status == Status::Fail && verdict.checks.iter().any(is_failed_time) {
        match disturbance(golden, current, settings) {
            Some(factor) => verdict = without_time(case, verdict.checks, factor),
            None => verdict.warnings.extend(time_warnings(case)),
        }
    }
    // A golden from a busy machine must excuse nothing.
    if is_quicker(case) && disturbance(current, golden, settings).is_none() {
        let is_excused = excuse_fuel(&mut verdict, settings);
        verdict.warnings.extend(is_excused.then_some(Warning::FuelExcused));
    }
    if let Some((old, new)) = golden.counts.as_ref().zip(current.counts.as_ref()) {
        check_provenance(case, old, new, &mut verdict);
    }
    verdict
}

/// The part of a time's growth that its tolerance does not cover.
fn excess(quiet: &Cost, other: &Cost, settings: &TimedSettings) -> Option<f64> {
    centre(settings)
        .of_both(quiet, other)
        .map(|(quiet, other)| other / quiet / (1.0 + settings.tolerance_percent / 100.0))
}

/// How many times as slow the machine was for `other` as for `quiet`, if it is known to have been.
pub fn disturbance(quiet: &Cost, other: &Cost, settings: &TimedSettings) -> Option<f64> {
    Speed::of(other.time.as_ref()?).disturbance(Speed::of(quiet.time.as_ref()?), excess(quiet, other, settings))
}

fn is_failed_time(check: &Check) -> bool {
    check.measure.is_time() && check.status == Status::Fail
}

/// Than the version whose fuel the golden holds. A time golden may be older, if that was renewed on another machine.
fn is_quicker(Case { old, new, settings }: Case) -> bool {
    let fuels = old.time.as_ref().and_then(|time| time.fuel).zip(Measure::Fuel.of(old));
    let is_stale =
        fuels.is_some_and(|(timed, counted)| timed as f64 > counted * (1.0 + settings.fuel_tolerance_percent / 100.0));
    let limit = 1.0 - settings.tolerance_percent / 100.0;
    !is_stale && centre(settings).of_both(old, new).is_some_and(|(old, new)| new < old * limit)
}

/// The verdict on a machine that was `factor` times as slow as the golden's.
fn without_time(case: Case, checks: Vec<Check>, factor: f64) -> TimedVerdict {
    let mut verdict = TimedVerdict::of(Case { old: &Cost { time: None, counts: case.old.counts.clone() }, ..case });
    let times = checks.into_iter().filter(|check| check.measure.is_time());
    verdict.checks.splice(0..0, times.map(|check| Check { status: Status::Skip, ..check }));
    let slow = Warning::MachineSlow { percent: 100.0 * (factor - 1.0) };
    let (old, new) = centre(case.settings).of_both(case.old, case.new).expect("both were timed");
    if case.new.counts.is_none()
        || excess(case.old, case.new, case.settings).is_some_and(|excess| !explains(factor, excess))
    {
        let cause = format!("it took {:.2} times as long, but {slow}", new / old);
        verdict.unjudged = Some(Failure::new(Fault::TimeUndecided, cause));
    } else {
        verdict.warnings.push(slow);
    }
    verdict
}

/// Counts that were made in another way say nothing of the code.
fn check_provenance(case: Case, old: &Counts, new: &Counts, verdict: &mut TimedVerdict) {
    let is_moved = |check: &Check| !check.measure.is_time() && check.status != Status::Pass;
    if let Some((old, new)) = other_compiler(case) {
        if verdict.checks.iter().any(is_moved) {
            let cause = format!(
                "its counts moved, but so did the compiler: the golden's was {old}, and this is {new}\n\
                 `pybench compare --against REV` builds both sides with this one, and `pybench update` accepts the counts"
            );
            (verdict.status, verdict.unjudged) = (Status::Error, Some(Failure::new(Fault::CompilerChanged, cause)));
            verdict.warnings.retain(|warning| *warning != Warning::FuelExcused);
            return;
        }
        verdict.warnings.extend((verdict.status == Status::Fail).then_some(Warning::CompilerChanged { old, new }));
    }
    let cause = match (&old.fuel_model, &new.fuel_model) {
        (old, new) if old != new => {
            format!(
                "its golden counts fuel by the cost model {old}, and this pybench by {new}: run `pybench update` once"
            )
        }
        _ if !old.are_like(new) => {
            "the heap was seen only in its golden or only now, as when a build is stripped: run `pybench update`"
                .to_owned()
        }
        _ => return,
    };
    verdict.unjudged = Some(Failure::new(Fault::FuelModelChanged, cause));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Heap;
    use crate::testing::{USUAL_FUEL, cost, timed_settings, usual_cost};

    fn status(golden: &Cost, current: &Cost, pairs: &[(&str, &str)]) -> Status {
        judge(golden, current, &timed_settings(pairs)).status
    }

    fn counted(edit: impl FnOnce(&mut Counts)) -> Cost {
        let mut cost = usual_cost(1.0);
        edit(cost.counts.as_mut().unwrap());
        cost
    }

    fn beside_loops(milliseconds: f64, core: f64, memory: f64) -> Cost {
        let mut cost = usual_cost(milliseconds);
        let time = cost.time.as_mut().unwrap();
        (time.reference_loop, time.reference_walk) = (Some(core), Some(memory));
        cost
    }

    #[test]
    fn time_passes_within_a_percentage_or_a_floor_that_never_hides_twice_the_time() {
        for (golden, current, expected) in [
            (1.0, 1.14, Status::Pass),
            (1.0, 1.16, Status::Fail),
            (1.0, 0.84, Status::Improved),
            (0.02, 0.029, Status::Pass),
            (0.0004, 0.0006, Status::Pass),
            (0.0004, 0.0008, Status::Fail),
            (0.0004, 0.0002, Status::Improved),
            (0.0, 0.0, Status::Pass),
        ] {
            assert_eq!(status(&usual_cost(golden), &usual_cost(current), &[]), expected, "{golden} to {current}");
        }
        let with_floor =
            |floor, current| status(&usual_cost(0.001), &usual_cost(current), &[("absolute_tolerance_ms", floor)]);
        assert_eq!([with_floor("off", 0.0012), with_floor("0.01", 0.01)], [Status::Fail, Status::Pass]);
    }

    #[test]
    fn any_worse_measure_fails_but_fuel_beside_a_clearly_better_time() {
        let against = |time, fuel, memory| status(&usual_cost(1.0), &cost(&[time], fuel, memory), &[]);
        assert_eq!(against(1.0, 101_000, 1 << 24), Status::Pass);
        assert_eq!(against(0.9, 101_100, 1 << 24), Status::Fail);
        assert_eq!(against(0.5, 150_000, 1 << 24), Status::Improved);
        assert_eq!(against(1.0, 98_900, 1 << 24), Status::Improved);
        assert_eq!(against(0.5, 50_000, 18 << 20), Status::Fail);
        assert_eq!(against(2.0, USUAL_FUEL, 1 << 24), Status::Fail);
        assert_eq!(status(&cost(&[1.0], 0, 1 << 16), &cost(&[1.0], 0, 2 << 16), &[]), Status::Pass);
        let quick = Cost { time: beside_loops(0.5, 1.0, 1.0).time, ..counted(|counts| counts.fuel *= 2) };
        assert_eq!(status(&beside_loops(1.0, 2.0, 1.0), &quick, &[]), Status::Fail);
        let mut stale = usual_cost(1.0);
        stale.time.as_mut().unwrap().fuel = Some(3 * USUAL_FUEL);
        assert_eq!(status(&stale, &quick, &[]), Status::Fail);
    }

    #[test]
    fn a_few_instructions_are_no_failure_unless_no_tolerance_is_asked_for() {
        let [old, new] = [500, 700].map(|fuel| cost(&[1.0], fuel, 0));
        assert_eq!(status(&old, &new, &[]), Status::Pass);
        assert_eq!(status(&old, &new, &[("fuel_tolerance_percent", "0")]), Status::Fail);
    }

    #[test]
    fn a_first_call_counts_only_where_it_costs_far_more_than_the_rest() {
        let first = |fuel| counted(|counts| counts.first_call = Some(fuel));
        let against = |old, new| status(&first(old), &first(new), &[]);
        assert_eq!([against(100_000, 290_000), against(5_000_000, 5_200_000)], [Status::Pass; 2]);
        assert_eq!([against(100_000, 400_000), against(5_000_000, 6_000_000)], [Status::Fail; 2]);
    }

    #[test]
    fn each_figure_of_the_heap_is_gated_and_the_size_of_linear_memory_then_is_not() {
        let usual = Heap { allocations: 2.0, allocated: 1000.0, peak: 500, retained: 0.0 };
        let with =
            |heap, linear_memory| counted(|counts| (counts.heap, counts.linear_memory) = (Some(heap), linear_memory));
        assert_eq!(status(&with(usual, 1 << 20), &with(usual, 1 << 30), &[]), Status::Pass);
        for worse in [
            Heap { allocations: 3.0, ..usual },
            Heap { allocated: 1100.0, ..usual },
            Heap { peak: 600, ..usual },
            Heap { retained: 8.0, ..usual },
        ] {
            assert_eq!(status(&with(usual, 0), &with(worse, 0), &[]), Status::Fail, "{worse:?}");
        }
    }

    #[test]
    fn a_time_on_a_disturbed_machine_is_not_judged_and_far_beyond_that_is_an_error() {
        let against = |current: Cost| judge(&beside_loops(1.0, 1.0, 1.0), &current, &timed_settings(&[]));
        assert_eq!(against(beside_loops(1.5, 1.05, 1.1)).status, Status::Fail);
        assert_eq!(against(beside_loops(3.0, 1.0, 1.2)).status, Status::Fail);
        assert_eq!(against(beside_loops(1.5, 1.0, 1.2)).status, Status::Pass);
        for disturbed in [beside_loops(1.5, 1.5, 1.0), beside_loops(1.5, 1.0, 1.5)] {
            let verdict = against(disturbed.clone());
            assert_eq!(
                (verdict.status, verdict.warnings),
                (Status::Pass, vec![Warning::MachineSlow { percent: 50.0 }])
            );
            assert_eq!(against(Cost { counts: None, ..disturbed }).unjudged.unwrap().fault, Fault::TimeUndecided);
        }
        assert_eq!(against(beside_loops(10.0, 1.5, 1.0)).unjudged.unwrap().fault, Fault::TimeUndecided);
    }

    #[test]
    fn noise_is_mentioned_only_beside_a_failed_time() {
        let disturbed = cost(&[0.98, 0.99, 1.0, 1.0, 1.0, 1.01, 1.01, 1.02, 0.99, 30.0], USUAL_FUEL, 1 << 24);
        let plain = judge(&usual_cost(1.0), &disturbed, &timed_settings(&[]));
        assert_eq!(plain.status, Status::Fail);
        assert!(matches!(plain.warnings[..], [Warning::TimeSpreadMoved { .. }, Warning::NoisyTimes]));
        let robust = judge(&usual_cost(1.0), &disturbed, &timed_settings(&[("robust", "true")]));
        assert_eq!((robust.status, robust.warnings), (Status::Pass, vec![]));
    }

    #[test]
    fn expectations_replace_the_default_rule() {
        let current = cost(&[2.0; 10], 80_000, 1 << 24);
        for (expectation, expected) in [
            ("fuel improves 20%", Status::Pass),
            ("fuel improves by 21%", Status::Fail),
            ("fuel within 1%", Status::Improved),
            ("median regresses 50% and memory within 0B", Status::Pass),
            ("p99 within 10% or 1000us", Status::Pass),
            ("p99 within 10% or 999us", Status::Fail),
            ("mean within 10% or fuel improves 10%", Status::Pass),
            ("fuel improves 10% or mean within 1% and max within 1%", Status::Pass),
            ("(fuel improves 10% or mean within 1%) and max within 1%", Status::Fail),
        ] {
            assert_eq!(status(&usual_cost(1.0), &current, &[("expect", expectation)]), expected, "{expectation}");
        }
    }

    #[test]
    fn an_expectation_that_cannot_be_judged_falls_back_to_the_default_counts() {
        let no_time = Cost { time: None, ..usual_cost(1.0) };
        for (expectation, fuel, memory, expected) in [
            ("mean within 1%", USUAL_FUEL, 1 << 24, Status::Pass),
            ("mean within 1%", 110_000, 1 << 24, Status::Fail),
            ("mean within 1% or fuel improves 50%", USUAL_FUEL, 1 << 24, Status::Pass),
            ("mean within 1% or fuel improves 50%", 110_000, 1 << 24, Status::Fail),
            ("mean within 1% and fuel within 20%", 110_000, 1 << 24, Status::Pass),
            ("mean within 1% and fuel within 20%", 110_000, 1 << 25, Status::Fail),
        ] {
            assert_eq!(
                status(&no_time, &cost(&[1.0], fuel, memory), &[("expect", expectation)]),
                expected,
                "{expectation}"
            );
        }
    }

    #[test]
    fn moved_fuel_under_another_compiler_is_an_error_either_way() {
        let fault = |fuel| {
            let current = counted(|counts| (counts.fuel, counts.compiler) = (fuel, Some("rustc 2".to_owned())));
            judge(&usual_cost(1.0), &current, &timed_settings(&[])).unjudged.map(|failure| failure.fault)
        };
        assert_eq!(
            [90_000, USUAL_FUEL, 110_000].map(fault),
            [Some(Fault::CompilerChanged), None, Some(Fault::CompilerChanged)]
        );
    }

    #[test]
    fn a_golden_of_another_model_is_judged_on_time_alone() {
        let old = counted(|counts| (counts.fuel, counts.fuel_model) = (1, "older".to_owned()));
        for (current, expected) in
            [(usual_cost(1.0), Status::Pass), (usual_cost(2.0), Status::Fail), (cost(&[1.0], 1, 1 << 25), Status::Pass)]
        {
            let verdict = judge(&old, &current, &timed_settings(&[]));
            assert_eq!((verdict.status, verdict.unjudged.unwrap().fault), (expected, Fault::FuelModelChanged));
        }
    }
}
