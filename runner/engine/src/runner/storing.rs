//! Runs the seeds that a baseline is stored on, beyond those that were judged.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;
use pybench_core::model::{Failure, Fault, Outcome, Record, Sample, Status, Warning};
use pybench_core::plan::{Intent, Inventory, Jobs, Partition, Plan, cheap_reserves};
use pybench_core::policy::{Mode, is_to_be_stored};

use super::Runner;
use super::pipeline::Comparison;
use super::side::Side;

const LACKING_FROM_PARTS: &str = "it improved or declares more seeds, so it is stored on seeds that these parts lack: \
                                  make the parts with `pybench update --partition M/N`";

fn jobs_for<'a>(wanted: impl Iterator<Item = (&'a Intent<'a>, Vec<u32>)>) -> Jobs {
    let by_name = wanted.into_group_map_by(|(intent, _)| &intent.trial.id.name);
    let job = |(_, own): (_, Vec<(&Intent, Vec<u32>)>)| {
        own[0].0.trial.job(own.iter().flat_map(|own| &own.1).copied().unique().collect())
    };
    Jobs { scored: by_name.into_iter().sorted_by_key(|(name, _)| *name).map(job).collect(), timed: Vec::new() }
}

/// All that a merge might store, whatever its verdicts.
pub(super) fn possible_intents<'a>(plan: &'a Plan, stored: &Inventory, mode: Mode) -> Vec<Intent<'a>> {
    let mut intents = Vec::new();
    for trial in &plan.scored {
        let record = stored.records.get(&trial.id.name);
        let verdicts: &[bool] = match (mode, record) {
            (Mode::Update { .. }, Some(_)) => &[false, true],
            (Mode::Update { .. } | Mode::Run { .. }, None) => &[false],
            _ => &[],
        };
        intents.extend(verdicts.iter().map(|&improved| Intent::new(trial, record, mode, improved)));
    }
    intents
}

/// An automatic reserve stays as it is while the scores before it do, so that an update of unchanged code changes nothing.
fn unchanged_sample(intent: &Intent, stored: Option<&Record>, outcome: &Outcome) -> Option<Sample> {
    let record = stored.filter(|record| intent.is_automatic && record.reserve.is_some())?;
    (record.scores.seeds == intent.seeds && record.scores == outcome.scored()?.current).then(|| record.sample())
}

impl Runner {
    /// For each outcome that is to be stored. One that loses its reserve to a failing seed gets a warning.
    pub(super) fn samples_to_store(
        &self,
        Comparison { old, new, plan, mode, .. }: &mut Comparison,
        outcomes: &mut [Outcome],
    ) -> Result<BTreeMap<String, Result<Sample, Failure>>> {
        let due = outcomes.iter_mut().filter(|outcome| is_to_be_stored(outcome, *mode));
        let mut due: HashMap<String, &mut Outcome> = due.map(|outcome| (outcome.id.name.clone(), outcome)).collect();
        let (mut samples, mut intents) = (BTreeMap::new(), Vec::new());
        for trial in &plan.scored {
            let (name, stored) = (&trial.id.name, old.inventory.records.get(&trial.id.name));
            let Some(outcome) = due.get(name) else { continue };
            let intent = Intent::new(trial, stored, *mode, outcome.status == Status::Improved);
            match new
                .inventory
                .records
                .get(name)
                .map(Record::sample)
                .or_else(|| unchanged_sample(&intent, stored, outcome))
            {
                Some(sample) => _ = samples.insert(name.clone(), Ok(sample)),
                None => intents.push(intent),
            }
        }
        self.measure_more(new, jobs_for(intents.iter().map(|intent| (intent, intent.needed()))))?;
        self.measure_reserves(new, &intents, Partition { index: 1, count: 1 })?;
        for intent in &intents {
            let name = &intent.trial.id.name;
            let sample = intent.sample(&new.results.scored[name], *mode).map(|(sample, lost)| {
                due.get_mut(name).expect("it is due").warnings.extend(lost.map(Warning::NoReserve));
                sample
            });
            let explain = |failure: Failure| match failure.fault {
                Fault::NotRun => Failure::new(Fault::NotRun, LACKING_FROM_PARTS),
                _ => failure,
            };
            samples.insert(name.clone(), sample.map_err(explain));
        }
        Ok(samples)
    }

    /// Runs a share of the automatic reserves that are cheap. A seed falls to the same part whatever the others choose.
    pub(super) fn measure_reserves(&self, side: &mut Side, intents: &[Intent], partition: Partition) -> Result<()> {
        let share = |intent: &Intent, count: usize| {
            intent.reserve[..count].iter().copied().skip(partition.index - 1).step_by(partition.count).collect()
        };
        let granted = cheap_reserves(intents, &side.results);
        self.measure_more(side, jobs_for(granted.into_iter().map(|(intent, count)| (intent, share(intent, count)))))
    }
}
