//! Decides what is to be run and judged, given what the two sides have.

mod bisection;
mod inventory;
mod jobs;
mod reserve;
mod retakes;
mod scope;
mod seeds;
mod trial;

use std::collections::{HashMap, HashSet};

pub use self::bisection::{Bisection, Finding};
pub use self::inventory::Inventory;
pub use self::jobs::{Jobs, Partition, ScoredJob, TimedJob};
pub use self::reserve::{Intent, cheap_reserves};
pub use self::retakes::{Patience, Retakes};
pub use self::scope::Scope;
pub use self::seeds::{Reseeding, first_seeds};
use self::trial::Known;
pub use self::trial::ScoredTrial;
use crate::judge::{Correction, check_power};
use crate::model::{Benchmark, Failure, Fault, Identity, Kind, Problem, Record};
use crate::policy::Mode;
use crate::settings::{Layers, Settings, TimedSettings};

/// A timed benchmark that is to be judged.
#[derive(Clone, Debug)]
pub struct TimedTrial {
    pub id: Identity,
    pub settings: TimedSettings,
    /// The part of its alpha that is left to it, where two builds are timed.
    pub alpha_share: f64,
}

/// A benchmark that is not run.
#[derive(Clone, Debug)]
pub struct Held {
    pub id: Identity,
    pub kind: Kind,
    pub hold: Hold,
}

#[derive(Clone, Debug)]
pub enum Hold {
    Skipped,
    Refused(Failure),
}

/// A benchmark that the old side has and the new one lacks.
#[derive(Clone, Debug, PartialEq)]
pub struct Missing {
    pub id: Identity,
    pub kind: Kind,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub scored: Vec<ScoredTrial>,
    pub timed: Vec<TimedTrial>,
    pub held: Vec<Held>,
    /// Faults of the new side that were found before anything ran.
    pub problems: Vec<Problem>,
    pub scope: Scope,
}

/// All that a plan depends on, apart from the two sides.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub mode: Mode,
    pub layers: &'a Layers,
    pub skips_timed: bool,
    /// Score files are paired on the seeds that both have.
    pub pairs_common_seeds: bool,
}

impl Plan {
    pub fn new(old: &Inventory, new: &Inventory, scope: Scope, rules: Rules) -> Self {
        let mut plan = Self { problems: new.all_problems(), scope, ..Self::default() };
        let points = old.records.values().filter(|record| record.name.contains('='));
        let sweeps: HashMap<String, &Record> =
            points.map(|record| (record.id().function().to_owned(), record)).collect();
        let known = |id: &Identity, new| Known {
            old: old.records.get(&id.name),
            new,
            sibling: id.point.as_ref().and_then(|point| sweeps.get(&point.function).copied()),
            is_old_runnable: old.benchmarks.contains_key(&id.name),
        };
        for Benchmark { id, settings, .. } in new.benchmarks.values() {
            plan.add(id.clone(), settings.clone(), old, known(id, None), rules);
        }
        for (name, record) in &new.records {
            // A score file has no settings, so a runnable old side lends its own.
            let lent = old.benchmarks.get(name).filter(|benchmark| benchmark.settings.kind() == Kind::Scored);
            let (id, settings) = match lent {
                Some(benchmark) => (Identity { home: None, ..benchmark.id.clone() }, benchmark.settings.clone()),
                None => (record.id(), Settings::Scored(rules.layers.for_stored(&record.id()))),
            };
            plan.add(id.clone(), settings, old, known(&id, Some(record)), rules);
        }
        plan
    }

    fn add(&mut self, id: Identity, settings: Settings, old: &Inventory, known: Known, rules: Rules) {
        let kind = settings.kind();
        if let Err(failure) = check_counterpart(&id, kind, old, rules.mode) {
            return self.held.push(Held { id, kind, hold: Hold::Refused(failure) });
        }
        match settings {
            Settings::Timed(_) if rules.skips_timed => self.held.push(Held { id, kind, hold: Hold::Skipped }),
            Settings::Timed(settings) => self.timed.push(TimedTrial { id, settings, alpha_share: 1.0 }),
            Settings::Scored(settings) => {
                let trial = ScoredTrial::new(id, settings, known, rules);
                match check_seeds(&trial, old, rules.mode) {
                    Ok(()) => self.scored.push(trial),
                    Err(failure) => self.held.push(Held { id: trial.id, kind, hold: Hold::Refused(failure) }),
                }
            }
        }
    }

    /// Shares alpha among the benchmarks that are timed in turns with `old`, and among `rivals` more sides.
    pub fn share_alpha_of_times(&mut self, old: &Inventory, correction: Correction, rivals: usize) {
        let paired = self.timed.iter().filter(|trial| old.benchmarks.contains_key(&trial.id.name)).count();
        let tests = (1 + rivals) * if correction == Correction::None { 1 } else { paired.max(1) };
        self.timed.iter_mut().for_each(|trial| trial.alpha_share = 1.0 / tests as f64);
    }

    /// Every benchmark of the new side.
    pub fn benchmarks(&self) -> impl Iterator<Item = (&Identity, Kind)> {
        let scored = self.scored.iter().map(|trial| (&trial.id, Kind::Scored));
        let timed = self.timed.iter().map(|trial| (&trial.id, Kind::Timed));
        scored.chain(timed).chain(self.held.iter().map(|held| (&held.id, held.kind)))
    }

    /// All that the old side has and this run did not find, wherever its source is.
    pub fn unseen(&self, old: &Inventory) -> Vec<Missing> {
        let defined: HashMap<&String, Kind> = self.benchmarks().map(|(id, kind)| (&id.name, kind)).collect();
        let refused: HashSet<&str> = self.problems.iter().map(|problem| problem.about.as_str()).collect();
        let was_seen = |(id, kind): &(Identity, Kind)| {
            defined.get(&id.name) == Some(kind) || refused.contains(id.name.as_str()) || refused.contains(id.function())
        };
        old.entries().filter(|entry| !was_seen(entry)).map(|(id, kind)| Missing { id, kind }).collect()
    }

    /// What this run should have found and did not.
    pub fn missing(&self, old: &Inventory) -> Vec<Missing> {
        self.unseen(old).into_iter().filter(|missing| self.scope.holds(&missing.id)).collect()
    }
}

/// Refuses a benchmark whose namesake on the old side of a comparison is of no use.
fn check_counterpart(id: &Identity, kind: Kind, old: &Inventory, mode: Mode) -> Result<(), Failure> {
    if mode != Mode::Compare {
        return Ok(());
    }
    if let Some(failure) = old.refused.get(&id.name).or(old.refused.get(id.function())) {
        return Err(failure.clone().in_old());
    }
    let old_backend = old.benchmarks.get(&id.name).and_then(|benchmark| benchmark.id.backend());
    if kind == Kind::Timed && old_backend.is_some_and(|backend| Some(backend) != id.backend()) {
        return Err(Failure::new(
            Fault::KindChanged,
            "one side is native and the other is not, so their times differ anyway",
        ));
    }
    let runnable = old.benchmarks.get(&id.name).map(|benchmark| benchmark.settings.kind());
    match runnable.or(old.records.get(&id.name).map(|_| Kind::Scored)) {
        Some(old_kind) if old_kind != kind => {
            let cause = format!("it is {} in OLD but {} in NEW", old_kind.label(), kind.label());
            Err(Failure::new(Fault::KindChanged, cause))
        }
        _ => Ok(()),
    }
}

/// Refuses seeds that are too few for this verdict, or for those that will rest on what is stored.
fn check_seeds(trial: &ScoredTrial, old: &Inventory, mode: Mode) -> Result<(), Failure> {
    let (name, alpha) = (&trial.id.name, trial.settings.alpha);
    let count = match mode {
        _ if trial.unpaired.is_some() && !mode.overwrites(Kind::Scored) => return Ok(()),
        Mode::Compare if old.records.contains_key(name) || old.benchmarks.contains_key(name) => {
            return check_power(trial.seeds.len(), alpha);
        }
        Mode::Compare => return Ok(()),
        Mode::Update { reseeding, .. } if trial.id.home.is_some() => reseeding.count(trial),
        _ => trial.seeds.len(),
    };
    let advice = match old.records.contains_key(name) {
        _ if trial.id.home.is_none() => "put more in the file",
        true => "`pybench update --n-seeds N` stores more seeds",
        false => "raise n_seeds",
    };
    check_power(count, alpha).map_err(|failure| Failure { cause: format!("{}; {advice}", failure.cause), ..failure })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{benchmark, ramp, record, scores};

    const RUN: Mode = Mode::Run { accepts_goldens: false };

    fn runnable(benchmarks: &[(&str, Kind)]) -> Inventory {
        let benchmarks = benchmarks.iter().map(|&(name, kind)| (name.to_owned(), benchmark(name, kind)));
        Inventory { benchmarks: benchmarks.collect(), ..Inventory::default() }
    }

    fn stored(name: &str, scores: crate::model::Scores) -> Inventory {
        Inventory { records: [(name.to_owned(), record(name, scores))].into(), ..Inventory::default() }
    }

    fn plan(old: &Inventory, new: &Inventory, mode: Mode) -> Plan {
        let scope = Scope { paths: vec![".".into()], ..Scope::default() };
        Plan::new(
            old,
            new,
            scope,
            Rules { mode, layers: &Layers::default(), skips_timed: false, pairs_common_seeds: false },
        )
    }

    fn refusal(plan: &Plan) -> Option<Fault> {
        plan.held
            .iter()
            .find_map(|held| if let Hold::Refused(failure) = &held.hold { Some(failure.fault) } else { None })
    }

    #[test]
    fn whichever_side_is_stored_gives_the_seeds() {
        let (code, file) = (runnable(&[("bench_a", Kind::Scored)]), stored("bench_a", ramp(0.0)));
        assert_eq!(plan(&file, &code, RUN).scored[0].seeds, ramp(0.0).seeds);
        assert_eq!(plan(&code, &file, Mode::Compare).scored[0].seeds, ramp(0.0).seeds);
        assert_eq!(plan(&code, &code, Mode::Compare).scored[0].seeds.len(), 30);
    }

    #[test]
    fn too_few_stored_seeds_stop_a_run_but_not_an_update_that_stores_more() {
        let (old, new) = (stored("bench_a", scores(&[vec![1.0, 2.0]])), runnable(&[("bench_a", Kind::Scored)]));
        let update = Mode::Update { reseeding: Reseeding { resample: false, n_seeds: Some(5) }, prunes: false };
        assert_eq!(refusal(&plan(&old, &new, RUN)), Some(Fault::TooFewSeeds));
        assert_eq!(refusal(&plan(&old, &new, update)), None);
    }

    #[test]
    fn a_benchmark_that_changed_its_kind_is_missing_as_what_it_was() {
        let (old, new) = (stored("bench_a", ramp(0.0)), runnable(&[("bench_a", Kind::Timed)]));
        assert_eq!(
            plan(&old, &new, RUN).missing(&old),
            [Missing { id: old.records["bench_a"].id(), kind: Kind::Scored }]
        );
        assert_eq!(refusal(&plan(&old, &new, Mode::Compare)), Some(Fault::KindChanged));
    }
}
