//! The one way from two sides to a proposal: plan, measure, judge, decide.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use pybench_core::judge::{self, Rounds, SuiteOptions};
use pybench_core::model::{Failure, Fault, Outcome, Results};
use pybench_core::plan::{Jobs, Plan, Rules};
use pybench_core::policy::{self, Mode, OldCode, Proposal, Situation};

use super::Runner;
use super::elsewhere::Pruning;
use super::side::Side;
use crate::config::Config;
use crate::execute::result_cache::ResultCache;
use crate::execute::slurm::Cluster;
use crate::execute::{Executor, Machine, Runnables};
use crate::files;
use crate::inputs::Inputs;
use crate::store::golden::{self, Goldens};

/// How much is measured of two builds of a timed benchmark.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    Counts,
    Times,
    /// And the functions whose fuel differs.
    Full,
}

/// Two sides on their way to a verdict.
pub struct Comparison {
    pub old: Side,
    pub new: Side,
    pub mode: Mode,
    pub plan: Plan,
    pub options: SuiteOptions,
    /// Where the old side can be run from, if it is no stored one.
    pub old_code: Option<OldCode>,
    /// What a suggested command needs to get the same sandbox.
    pub sandbox_flags: Vec<String>,
    pub depth: Depth,
}

impl Runner {
    pub(super) fn plan(&self, old: Side, new: Side, mode: Mode) -> Comparison {
        let Config { layers, skips_timed, pairs_common_seeds, suite_options: options, .. } = &self.config;
        let rules = Rules { mode, layers, skips_timed: *skips_timed, pairs_common_seeds: *pairs_common_seeds };
        let plan = Plan::new(&old.inventory, &new.inventory, new.scope.clone(), rules);
        Comparison {
            old,
            new,
            mode,
            plan,
            options: *options,
            old_code: None,
            depth: Depth::Full,
            sandbox_flags: self.config.sandbox_flags.clone(),
        }
    }

    /// Runs what the plan asks of each side that can be run.
    pub(super) fn measure(&self, Comparison { old, new, mode, plan, depth, .. }: &mut Comparison) -> Result<()> {
        let mut jobs = Jobs::of(plan, *mode);
        let (mut old_results, mut new_results) = (Results::default(), Results::default());
        if let Some(old_runnables) = old.runnables() {
            let mut shared = jobs.clone();
            shared.retain(|name| old_runnables.contains_key(name));
            let timed = std::mem::take(&mut shared.timed);
            shared.skip_known(&old.results);
            old_results = self.execute(&shared, old_runnables, None)?;
            // Two builds are timed together, or else the machine's drift would pass for a change.
            if let Some(new_runnables) = new.runnables().filter(|_| !timed.is_empty()) {
                let (executor, inputs) = (self.executor(false, *depth > Depth::Counts)?, self.inputs());
                let all_turns = match depth {
                    Depth::Counts => executor.count_both(&timed, old_runnables, new_runnables),
                    _ => executor.time_in_turns(&timed, old_runnables, new_runnables),
                };
                let change = changed(&inputs);
                for (job, turns) in timed.into_iter().zip(all_turns) {
                    let turns = change.clone().map_or(turns, Err);
                    old_results.timed.extend(turns.iter().map(|turns| (job.name.clone(), Ok(turns.old.clone()))));
                    new_results.timed.insert(job.name, turns.map(|turns| turns.new));
                }
                jobs.timed.retain(|job| !new_results.timed.contains_key(&job.name));
            }
        }
        if let Some(runnables) = new.runnables() {
            jobs.retain(|name| runnables.contains_key(name));
            new_results.absorb(self.execute(&jobs, runnables, old.goldens())?);
        }
        old.results.absorb(old_results);
        new.results.absorb(new_results);
        Ok(())
    }

    /// Runs those of some seeds that a side has not given yet, if it can be run.
    pub(super) fn measure_more(&self, side: &mut Side, mut jobs: Jobs) -> Result<()> {
        if let Some(runnables) = side.runnables() {
            jobs.retain(|name| runnables.contains_key(name));
            jobs.skip_known(&side.results);
            let more = self.execute(&jobs, runnables, None)?;
            side.results.absorb(more);
        }
        Ok(())
    }

    /// Judges what was measured, and measures more for close calls.
    fn judge(&self, Comparison { old, new, mode, plan, options, .. }: &mut Comparison) -> Result<Vec<Outcome>> {
        let (goldens, none) = (old.goldens_for(&new.results), BTreeMap::new());
        let mut rounds = Rounds::new(&plan.scored, *mode, *options);
        while let Some(jobs) = rounds.look(old.evidence(&goldens), new.evidence(&none)) {
            self.measure_more(old, jobs.clone())?;
            self.measure_more(new, jobs)?;
        }
        Ok(judge::outcomes(plan, old.evidence(&goldens), new.evidence(&none), *mode, rounds))
    }

    /// Judges, and says what is to be stored.
    pub(super) fn propose(&self, comparison: &mut Comparison) -> Result<Proposal> {
        let mut outcomes = self.judge(comparison)?;
        let samples = self.samples_to_store(comparison, &mut outcomes)?;
        let (Comparison { old, plan, sandbox_flags, .. }, mode) = (&*comparison, comparison.mode);
        let flags = [&sandbox_flags[..], &self.config.store_flags].concat();
        let prunes = matches!(mode, Mode::Update { prunes: true, .. });
        let Pruning { undefined, note } = if prunes { self.pruning(plan, &old.inventory)? } else { Pruning::default() };
        let situation = Situation { mode, plan, old: &old.inventory, samples, undefined, flags: &flags };
        let mut proposal = policy::decide(&situation, outcomes);
        self.advise_on_close_calls(comparison, &mut proposal.report);
        self.advise_on_fuel(comparison, &mut proposal.report);
        proposal.report.notes.extend(note);
        proposal.report.details.extend(self.sandbox.get().into_iter().flat_map(|sandbox| sandbox.remarks()));
        Ok(proposal)
    }

    /// Runs jobs here or on the cluster. `goldens` tell which times are worth retaking.
    pub(super) fn execute(&self, jobs: &Jobs, runnables: &Runnables, goldens: Option<&Goldens>) -> Result<Results> {
        if jobs.pieces() == 0 {
            return Ok(Results::default());
        }
        let inputs = self.inputs();
        let results = match &self.config.slurm {
            Some(slurm) => Cluster { slurm, config: &self.config, observer: &*self.observer, stop: &self.stop }
                .run(jobs, runnables)?,
            None => {
                let executor = self.executor(!jobs.scored.is_empty(), !jobs.timed.is_empty())?;
                // A golden that cannot be read is reported when it is judged by.
                let load = |name: &String| {
                    Some((name.clone(), goldens?.load(name, &executor.architecture_of(&runnables[name])).ok()?))
                };
                let goldens: HashMap<_, _> = jobs.timed.iter().filter_map(|job| load(&job.name)).collect();
                executor.run(jobs, runnables, &goldens)
            }
        };
        self.stop.check()?;
        Ok(changed(&inputs).map_or(results, |failure| jobs.all_failed(&failure)))
    }

    /// Reading the granted folders and asking for the processor's name are slow, and left out if not needed.
    pub(super) fn executor(&self, scores: bool, times: bool) -> Result<Executor> {
        let result_cache =
            (scores && self.config.reuses_results).then(|| ResultCache::new(self.cache.clone(), self.inputs()));
        let tell = |error: &anyhow::Error| self.observer.note(&format!("results are not cached: {error:#}"));
        Ok(Executor {
            result_cache: result_cache.and_then(|made| made.inspect_err(tell).ok()),
            parallelism: self.config.parallelism(),
            is_parallelism_chosen: self.config.jobs.is_some(),
            architecture: if times { golden::architecture(self.config.architecture.clone())? } else { String::new() },
            observer: self.observer.clone(),
            machine: Machine::REAL,
        })
    }

    pub(super) fn inputs(&self) -> Arc<Inputs> {
        let watch = || {
            let inputs = Inputs::watch(&self.config.grants.mounts, self.config.own_files());
            self.sandbox.get().inspect(|sandbox| sandbox.forget_stale_set_ups());
            Arc::new(inputs)
        };
        self.inputs.get_or_init(watch).clone()
    }
}

fn changed(inputs: &Inputs) -> Option<Failure> {
    let path = files::shown(inputs.change()?);
    let cause = format!("{} changed during the run, under a --dir: run again when it is at rest", path.display());
    Some(Failure::new(Fault::InputsChanged, cause))
}
