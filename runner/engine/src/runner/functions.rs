//! Names the functions that account for a difference in fuel between two builds.

use pybench_core::model::{Attribution, Detail, Measure, Outcome, Report, Stacks, Status, Timed};
use pybench_core::settings::Settings;

use super::Runner;
use super::pipeline::Comparison;
use crate::backend::Counting;

/// Following calls takes up to twenty times as long as running them. Past about a second, only a failure is worth it.
const MOST_FUEL_WITHOUT_FAILURE: f64 = 5e10;

fn deserves_functions(outcome: &Outcome) -> bool {
    let Some(timed) = outcome.timed() else { return false };
    let Some((old, new)) = Measure::Fuel.of_both(&timed.golden, &timed.current.cost) else { return false };
    let calls = timed.current.cost.counts.as_ref().and_then(|counts| counts.calls).unwrap_or(1);
    let is_affordable = outcome.status == Status::Fail || old.max(new) * f64::from(calls) <= MOST_FUEL_WITHOUT_FAILURE;
    old != new && is_affordable && (outcome.status != Status::Pass || timed.has_fuel_moved())
}

/// An interpreter's functions have their files in their names, which must agree where two builds lie apart.
fn with_shared_paths(stacks: Stacks, source: &str, new_source: &str) -> Stacks {
    let folder = source.rsplit_once('/').map_or(String::new(), |(folder, _)| format!("{folder}/"));
    let (own, shared) = (format!(" ({source})"), format!(" ({})", new_source.rsplit('/').next().unwrap_or_default()));
    let name = |name: &String| name.replace(&own, &shared).replace(&format!(" ({folder}"), " (");
    stacks.iter().map(|(stack, fuel)| (stack.iter().map(name).collect(), *fuel)).collect()
}

impl Runner {
    pub(super) fn name_functions(
        &self,
        Comparison { old: old_side, new: new_side, .. }: &Comparison,
        report: &mut Report,
    ) {
        let (Some(runnables), Ok(executor)) =
            (old_side.runnables().zip(new_side.runnables()), self.executor(false, false))
        else {
            return;
        };
        let chosen: Vec<&mut Outcome> = report.outcomes.iter_mut().filter(|own| deserves_functions(own)).collect();
        let mut work = Vec::new();
        for (outcome, Timed { golden, current, .. }) in chosen.iter().filter_map(|own| Some((own, own.timed()?))) {
            let name = &outcome.id.name;
            let Settings::Timed(settings) = &new_side.inventory.benchmarks[name].settings else { continue };
            for (runnables, cost) in [(runnables.0, golden), (runnables.1, &current.cost)] {
                let counts = cost.counts.as_ref().expect("it has fuel");
                let counting = Counting { warmup: settings.warmup, calls: counts.calls };
                work.push((runnables[name].call(settings.timeout), counting, counts.fuel));
            }
            self.observer.status("following calls");
        }
        let followed = executor.on_all_cores(&work, |&(call, counting, total)| {
            call.program.backend.worker().follow_calls(call, counting).map(|stacks| (stacks, total))
        });
        let mut followed = followed.into_iter();
        for outcome in chosen {
            let (Some(old), Some(new), Detail::Timed(timed)) = (followed.next(), followed.next(), &mut outcome.detail)
            else {
                continue;
            };
            match old.and_then(|old| Ok((old, new?))) {
                Ok(((old, old_total), (new, new_total))) => {
                    let sources = [old_side, new_side]
                        .map(|side| side.inventory.benchmarks[&outcome.id.name].id.label.source.as_deref());
                    let [old, new] = match sources {
                        [Some(a), Some(b)] if a != b => {
                            [(old, a), (new, b)].map(|(stacks, own)| with_shared_paths(stacks, own, b))
                        }
                        _ => [old, new],
                    };
                    timed.attribution = Some(Attribution::new(old, old_total, new, new_total));
                }
                Err(failure) => {
                    report.notes.push(format!("{} has no functions: {}", outcome.id.name, failure.headline()))
                }
            }
        }
    }
}
