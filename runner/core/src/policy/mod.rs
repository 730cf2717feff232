//! What a command makes of its outcomes: which become errors, and what is to be stored.

mod advice;
mod goldens;
mod notes;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub use self::advice::{OldCode, comparing_step};
pub use self::goldens::{Renewal, have_counts_moved};
pub use self::notes::reserve_notes;
use crate::model::{
    Cost, Failure, Fault, Identity, Kind, Outcome, Problem, Provenance, Record, Report, Sample, Status,
};
use crate::plan::{Inventory, Missing, Plan, Reseeding};
use crate::settings::MetricRules;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Stores only what has no baseline yet, and goldens if they are accepted.
    Run { accepts_goldens: bool },
    /// Stores nothing, and needs a baseline for everything.
    Check { ignores_accept: bool },
    /// Overwrites, whatever the verdict.
    Update { reseeding: Reseeding, prunes: bool },
    /// Has no store.
    Compare,
}

impl Mode {
    /// Whether results of this kind replace what is stored.
    pub fn overwrites(self, kind: Kind) -> bool {
        match self {
            Self::Update { .. } => true,
            Self::Run { accepts_goldens } => accepts_goldens && kind == Kind::Timed,
            Self::Check { .. } | Self::Compare => false,
        }
    }

    pub fn renewal(self) -> Renewal {
        match self {
            Self::Update { reseeding: Reseeding { resample: true, .. }, .. } => Renewal::All,
            _ if self.overwrites(Kind::Timed) => Renewal::Moved,
            _ => Renewal::Missing,
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct SaveScores {
    pub id: Identity,
    pub sample: Sample,
    /// Otherwise a record that another process has saved meanwhile is left alone.
    pub overwrites: bool,
    pub is_repeatable: bool,
}

impl SaveScores {
    pub fn record(&self, provenance: &Provenance) -> Record {
        Record { is_repeatable: self.is_repeatable, ..Record::new(&self.id, self.sample.clone(), provenance) }
    }
}

#[derive(Debug, PartialEq)]
pub struct SaveGoldens {
    pub id: Identity,
    /// The parts to write.
    pub cost: Cost,
    /// The benchmark's status once they are written, if that changes it.
    pub status_when_saved: Option<Status>,
}

/// What is to happen to the stores. Nothing does until the engine applies this.
#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    pub scores: Vec<SaveScores>,
    /// Records whose scores stand, and whose source is not the one that they name.
    pub relabels: Vec<Identity>,
    pub goldens: Vec<SaveGoldens>,
    pub drops: Vec<Missing>,
}

pub struct Proposal {
    pub report: Report,
    pub changes: Changes,
    pub mode: Mode,
}

/// All that policy looks at, apart from the outcomes.
pub struct Situation<'a> {
    pub mode: Mode,
    pub plan: &'a Plan,
    pub old: &'a Inventory,
    /// What to store for each benchmark that [`is_to_be_stored`].
    pub samples: BTreeMap<String, Result<Sample, Failure>>,
    /// For `--prune`: what is stored, and defined nowhere.
    pub undefined: Vec<Missing>,
    /// The flags that a suggested command needs to recreate this run.
    pub flags: &'a [String],
}

impl Situation<'_> {
    fn goldens_to_save(&self, outcome: &Outcome) -> Option<SaveGoldens> {
        goldens::to_save(outcome, self.mode.renewal(), self.old.stored_label(&outcome.id.name, Kind::Timed))
    }
}

/// Whether the command stores this outcome's scores.
pub fn is_to_be_stored(outcome: &Outcome, mode: Mode) -> bool {
    let is_due = match mode {
        Mode::Update { .. } => outcome.status != Status::Error,
        Mode::Run { .. } => outcome.status == Status::New,
        Mode::Check { .. } | Mode::Compare => false,
    };
    is_due && outcome.scored().is_some()
}

pub fn decide(situation: &Situation, outcomes: Vec<Outcome>) -> Proposal {
    let &Situation { mode, plan, old, .. } = situation;
    let mut proposal = Proposal { report: Report { outcomes, ..Report::default() }, changes: Changes::default(), mode };
    proposal.add_problems(plan, old, mode);
    match mode {
        Mode::Run { accepts_goldens } => {
            proposal.save_what_is_new(situation, accepts_goldens);
            proposal.mention_what_update_would_do(plan, old);
            proposal.mention_missing(&plan.missing(old));
        }
        Mode::Check { ignores_accept } => {
            proposal.require_baselines(ignores_accept);
            proposal.mention_what_update_would_do(plan, old);
            proposal.refuse_missing(plan.missing(old), no_longer_found);
        }
        Mode::Update { prunes, .. } => {
            proposal.overwrite(situation);
            if prunes {
                proposal.prune(situation.undefined.clone());
            } else {
                proposal.mention_missing(&plan.missing(old));
            }
        }
        Mode::Compare => proposal.refuse_missing(plan.missing(old), |_| "it is in OLD but not in NEW".to_owned()),
    }
    proposal.refuse_unused_limits(plan);
    proposal.mention_reserves();
    proposal.mention_other_backends(old);
    proposal.mention_other_numpy();
    proposal.changes.keep_former_names(old);
    let offers_update = matches!(mode, Mode::Run { .. } | Mode::Check { .. });
    for outcome in &mut proposal.report.outcomes {
        outcome.next_step = advice::next_step(outcome, situation.flags, offers_update);
    }
    proposal.report.outcomes.sort_by(|a, b| a.id.name.cmp(&b.id.name));
    proposal
}

const WAYS_OUT: &str = "`pybench update --prune` drops what is stored, and `pybench rename OLD NEW` follows a new name";

fn no_longer_found(id: &Identity) -> String {
    match &id.label.source {
        Some(source) => format!("it is stored, from {source}, but no longer found, so it is not gated\n{WAYS_OUT}"),
        None => format!(
            "it is stored but no longer found, so it is not gated\n{WAYS_OUT}. If it is run from another PATH, \
             `pybench update PATH` records that"
        ),
    }
}

impl Changes {
    /// Only the store knows them, and history needs them.
    fn keep_former_names(&mut self, old: &Inventory) {
        let scored = self.scores.iter_mut().map(|save| &mut save.id).chain(&mut self.relabels);
        let timed = self.goldens.iter_mut().map(|save| (&mut save.id, Kind::Timed));
        for (id, kind) in scored.map(|id| (id, Kind::Scored)).chain(timed) {
            id.label.former_names =
                old.stored_label(&id.name, kind).map_or(Vec::new(), |label| label.former_names.clone());
        }
    }
}

impl Proposal {
    fn add_problems(&mut self, plan: &Plan, old: &Inventory, mode: Mode) {
        let mut problems = plan.problems.clone();
        let planned = plan.benchmarks().flat_map(|(id, _)| [id.name.as_str(), id.function()]);
        let reported: HashSet<&str> = planned.chain(plan.problems.iter().map(|problem| &*problem.about)).collect();
        let refused = old.refused.iter().filter(|(name, _)| !reported.contains(name.as_str()));
        let refused = refused.map(|(name, failure)| Problem { about: name.clone(), failure: failure.clone() });
        for Problem { about, failure } in old.problems.iter().cloned().chain(refused) {
            problems.push(Problem { about, failure: if mode == Mode::Compare { failure.in_old() } else { failure } });
        }
        self.report.outcomes.extend(problems.into_iter().map(Outcome::from));
    }

    fn save_what_is_new(&mut self, situation: &Situation, accepts_goldens: bool) {
        for outcome in &mut self.report.outcomes {
            let (id, is_repeatable) = (outcome.id.clone(), outcome.scored().is_some_and(|scored| scored.is_repeatable));
            match situation.samples.get(&id.name).cloned() {
                Some(Ok(sample)) => {
                    self.changes.scores.push(SaveScores { id, sample, overwrites: false, is_repeatable })
                }
                Some(Err(failure)) => outcome.fail(failure),
                None => {}
            }
            let is_accepted = accepts_goldens && outcome.status != Status::Pass;
            let save = situation.goldens_to_save(outcome);
            let status_when_saved = is_accepted.then_some(Status::New);
            self.changes.goldens.extend(save.map(|save| SaveGoldens { status_when_saved, ..save }));
        }
    }

    /// A misspelt name under `[defaults]` or a glob would gate nothing.
    fn refuse_unused_limits(&mut self, plan: &Plan) {
        if !plan.scope.is_whole_suite || self.report.has(Status::Error) {
            return;
        }
        let scored = || self.report.outcomes.iter().filter_map(Outcome::scored);
        let limits = scored().flat_map(|scored| &scored.metrics.0).filter(|(_, rule)| rule.has_limit());
        let mut unused: BTreeSet<&str> = limits.map(|(name, _)| name.as_str()).collect();
        for scored in scored().filter(|scored| !scored.metrics.0.is_empty()) {
            let keys = scored.current.slots.iter().flat_map(|slot| MetricRules::keys_for(&slot.metric));
            keys.filter(|key| scored.metrics.0.contains_key(*key)).for_each(|key| _ = unused.remove(key));
        }
        let cause = |name| format!("it limits the metric `{name}`, which none of the benchmarks that it is for has");
        let problems =
            Vec::from_iter(unused.into_iter().map(|name| Problem::new("pybench.toml", Fault::NoMatch, cause(name))));
        self.report.outcomes.extend(problems.into_iter().map(Outcome::from));
    }

    fn require_baselines(&mut self, ignores_accept: bool) {
        let cause = "it has no baseline, and CI mode saves none: run `pybench update` and commit the result";
        for outcome in self.report.outcomes.iter_mut().filter(|outcome| outcome.status == Status::New) {
            outcome.fail(Failure::new(Fault::NoBaseline, cause));
        }
        if ignores_accept {
            let note = "PYBENCH_ACCEPT has no effect with --check or in CI; `pybench update --yes` has";
            self.report.notes.push(note.to_owned());
        }
    }

    fn overwrite(&mut self, situation: &Situation) {
        for outcome in &mut self.report.outcomes {
            let id = outcome.id.clone();
            let stored = situation.old.records.get(&id.name);
            match situation.samples.get(&id.name) {
                Some(Ok(sample)) => {
                    let is_repeatable = outcome.scored().is_some_and(|scored| scored.is_repeatable);
                    let save = SaveScores { id, sample: sample.clone(), overwrites: true, is_repeatable };
                    match stored.filter(|record| record.says_the_same_as(&save.record(&Provenance::default()))) {
                        Some(record) if record.label.is_same_code_as(&save.id.label) => {}
                        Some(_) => self.changes.relabels.extend(save.id.label.source.is_some().then_some(save.id)),
                        None => self.changes.scores.push(save),
                    }
                }
                Some(Err(failure)) => outcome.fail(failure.clone()),
                None => self.changes.goldens.extend(situation.goldens_to_save(outcome)),
            }
        }
    }

    fn prune(&mut self, missing: Vec<Missing>) {
        if self.report.has(Status::Error) {
            let cause = "refused, because an error may hide a benchmark";
            self.report.outcomes.push(Problem::new("--prune", Fault::PruneRefused, cause).into());
        } else {
            self.changes.drops = missing;
        }
    }

    fn refuse_missing(&mut self, missing: Vec<Missing>, cause: impl Fn(&Identity) -> String) {
        // One that changed its kind may be an error already.
        let errors = self.report.outcomes.iter().filter(|outcome| outcome.status == Status::Error);
        let reported: HashSet<String> = errors.map(|outcome| outcome.id.name.clone()).collect();
        for Missing { id, kind } in missing.into_iter().filter(|missing| !reported.contains(&missing.id.name)) {
            let failure = Failure::new(Fault::Missing, cause(&id));
            self.report.outcomes.push(Outcome::failed(&Identity { home: None, ..id }, kind, failure));
        }
    }
}

#[cfg(test)]
mod tests;
