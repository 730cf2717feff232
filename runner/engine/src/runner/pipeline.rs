//! The one way from two sides to a proposal: plan, measure, judge, decide.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use pybench_core::judge::{self, Evidence};
use pybench_core::model::{Failure, Fault, Outcome, Results, Scores};
use pybench_core::plan::{Jobs, Plan, Reseeding, Rules};
use pybench_core::policy::{self, Mode, Proposal, Situation};

use super::Runner;
use super::elsewhere::Pruning;
use super::side::{Side, Supply};
use crate::execute::result_cache::ResultCache;
use crate::execute::slurm::Cluster;
use crate::execute::{Executor, Runnables};
use crate::files;
use crate::inputs::Inputs;
use crate::store::golden::{self, Goldens};

/// Two sides on their way to a verdict.
pub struct Comparison {
    pub old: Side,
    pub new: Side,
    pub mode: Mode,
    pub plan: Plan,
    /// What a suggested command needs to get the same sandbox.
    pub sandbox_flags: Vec<String>,
}

impl Runner {
    pub(super) fn plan(&self, old: Side, new: Side, mode: Mode) -> Comparison {
        let rules = Rules { mode, layers: &self.config.layers, skips_timed: self.config.skips_timed };
        let plan = Plan::new(&old.inventory, &new.inventory, new.scope.clone(), rules);
        Comparison { old, new, mode, plan, sandbox_flags: self.config.sandbox_flags.clone() }
    }

    /// Runs what the plan asks of each side that can be run.
    pub(super) fn measure(&self, Comparison { old, new, mode, plan, .. }: &mut Comparison) -> Result<()> {
        let mut jobs = Jobs::of(plan, *mode);
        let (mut old_results, mut new_results) = (Results::default(), Results::default());
        if let Some(old_runnables) = old.runnables() {
            let mut shared = jobs.clone();
            shared.retain(|name| old_runnables.contains_key(name));
            let timed = std::mem::take(&mut shared.timed);
            old_results = self.execute(&shared, old_runnables, None)?;
            // Two builds are timed together, or else the machine's drift would pass for a change.
            if let Some(new_runnables) = new.runnables().filter(|_| !timed.is_empty()) {
                let (executor, inputs) = (self.executor(false, true)?, self.inputs());
                for job in timed {
                    let turns = executor.time_in_turns(&job, &old_runnables[&job.name], &new_runnables[&job.name]);
                    let turns = changed(&inputs).map_or(turns, Err);
                    old_results.timed.extend(turns.iter().map(|turns| (job.name.clone(), Ok(turns.old.clone()))));
                    new_results.timed.insert(job.name, turns.map(|turns| turns.new));
                }
                jobs.timed.retain(|job| !new_results.timed.contains_key(&job.name));
            }
        }
        if let Some(runnables) = new.runnables() {
            new_results.absorb(self.execute(&jobs, runnables, old.goldens())?);
        }
        old.results.absorb(old_results);
        new.results.absorb(new_results);
        Ok(())
    }

    /// Judges what was measured, and says what is to be stored.
    pub(super) fn propose(&self, mut comparison: Comparison) -> Result<Proposal> {
        let Comparison { old, new, mode, plan, .. } = &comparison;
        let goldens = old.goldens_for(&new.results);
        let old_evidence = Evidence { records: &old.inventory.records, goldens: &goldens, results: &old.results };
        let new_evidence =
            Evidence { records: &new.inventory.records, goldens: &BTreeMap::new(), results: &new.results };
        let outcomes = judge::outcomes(plan, old_evidence, new_evidence, *mode, self.config.suite_options);
        let scores_to_store = match *mode {
            Mode::Update { reseeding, .. } => self.scores_to_store(&mut comparison, &outcomes, reseeding)?,
            _ => BTreeMap::new(),
        };
        let Comparison { old, mode, plan, sandbox_flags, .. } = comparison;
        let flags = [sandbox_flags, self.config.store_flags.clone()].concat();
        let prunes = matches!(mode, Mode::Update { prunes: true, .. });
        let Pruning { undefined, note } =
            if prunes { self.pruning(&plan, &old.inventory)? } else { Pruning::default() };
        let situation = Situation { mode, plan: &plan, old: &old.inventory, scores_to_store, undefined, flags: &flags };
        let mut proposal = policy::decide(&situation, outcomes);
        proposal.report.notes.extend(note);
        proposal.report.details.extend(self.sandbox.get().into_iter().flat_map(|sandbox| sandbox.repeated_set_ups()));
        Ok(proposal)
    }

    /// Runs whatever seeds `update` is to store but did not judge.
    fn scores_to_store(
        &self,
        Comparison { old, new, plan, .. }: &mut Comparison,
        outcomes: &[Outcome],
        reseeding: Reseeding,
    ) -> Result<BTreeMap<String, Result<Arc<Scores>, Failure>>> {
        let wanted = policy::seeds_to_store(plan, &old.inventory, outcomes, reseeding);
        let mut jobs = Jobs::default();
        for (trial, seeds) in &wanted {
            let lacking = new.results.scored[&trial.id.name].lacking(seeds);
            jobs.scored.extend((!lacking.is_empty()).then(|| trial.job(lacking)));
        }
        let more = match &new.supply {
            Supply::Programs(runnables) => self.execute(&jobs, runnables, None)?,
            _ => lacking_from_parts(&jobs),
        };
        new.results.absorb(more);
        let scores = wanted.into_iter().map(|(trial, seeds)| {
            (trial.id.name.clone(), new.results.scored[&trial.id.name].scores(&seeds).map(Arc::new))
        });
        Ok(scores.collect())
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
    fn executor(&self, scores: bool, times: bool) -> Result<Executor> {
        let result_cache =
            (scores && self.config.reuses_results).then(|| ResultCache::new(self.cache.clone(), self.inputs()));
        let tell = |error: &anyhow::Error| self.observer.note(&format!("results are not cached: {error:#}"));
        Ok(Executor {
            result_cache: result_cache.and_then(|made| made.inspect_err(tell).ok()),
            parallelism: self.config.parallelism(),
            is_parallelism_chosen: self.config.jobs.is_some(),
            architecture: if times { golden::architecture(self.config.architecture.clone())? } else { String::new() },
            observer: self.observer.clone(),
            pause: std::thread::sleep,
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

fn lacking_from_parts(jobs: &Jobs) -> Results {
    let cause = "it improved or declares more seeds, so it is stored on seeds that these parts lack: \
                 make the parts with `pybench update --partition M/N`";
    jobs.all_failed(&Failure::new(Fault::NotRun, cause))
}
