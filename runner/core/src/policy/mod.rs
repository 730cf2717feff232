//! What a command makes of its outcomes: which become errors, and what is to be stored.

mod advice;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::model::{
    BackendKind, Cost, Failure, Fault, Identity, Kind, Outcome, Problem, Provenance, Record, Report, Scores, Status,
    Warning, some_of,
};
use crate::plan::{Inventory, Missing, Plan, Reseeding, ScoredTrial};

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
}

#[derive(Debug, PartialEq)]
pub struct SaveScores {
    pub id: Identity,
    pub scores: Arc<Scores>,
    /// Otherwise a record that another process has saved meanwhile is left alone.
    pub overwrites: bool,
    pub is_repeatable: bool,
}

impl SaveScores {
    pub fn record(&self, provenance: &Provenance) -> Record {
        Record { is_repeatable: self.is_repeatable, ..Record::new(&self.id, self.scores.clone(), provenance) }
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
    /// For `update`: each benchmark's scores on its [`seeds_to_store`].
    pub scores_to_store: BTreeMap<String, Result<Arc<Scores>, Failure>>,
    /// For `--prune`: what is stored, and defined nowhere.
    pub undefined: Vec<Missing>,
    /// The flags that a suggested command needs to recreate this run.
    pub flags: &'a [String],
}

/// The seeds on which `update` stores each benchmark that gave scores.
pub fn seeds_to_store<'a>(
    plan: &'a Plan,
    old: &Inventory,
    outcomes: &[Outcome],
    reseeding: Reseeding,
) -> Vec<(&'a ScoredTrial, Vec<u32>)> {
    let scored = outcomes.iter().filter(|outcome| outcome.scored().is_some() && outcome.status != Status::Error);
    let statuses: HashMap<&String, Status> = scored.map(|outcome| (&outcome.id.name, outcome.status)).collect();
    let mut wanted = Vec::new();
    for trial in &plan.scored {
        let Some(&status) = statuses.get(&trial.id.name) else { continue };
        let resample = reseeding.resample && old.records.contains_key(&trial.id.name);
        wanted.push((trial, Reseeding { resample, ..reseeding }.seeds(trial, status == Status::Improved)));
    }
    wanted
}

pub fn decide(situation: &Situation, outcomes: Vec<Outcome>) -> Proposal {
    let &Situation { mode, plan, old, .. } = situation;
    let mut proposal = Proposal { report: Report { outcomes, ..Report::default() }, changes: Changes::default(), mode };
    proposal.add_problems(plan, old, mode);
    match mode {
        Mode::Run { accepts_goldens } => {
            proposal.save_what_is_new(accepts_goldens);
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

    fn save_what_is_new(&mut self, accepts_goldens: bool) {
        for outcome in &self.report.outcomes {
            if let Some(scored) = outcome.scored().filter(|_| outcome.status == Status::New) {
                let (id, scores) = (outcome.id.clone(), scored.current.clone());
                self.changes.scores.push(SaveScores {
                    id,
                    scores,
                    overwrites: false,
                    is_repeatable: scored.is_repeatable,
                });
            }
            self.changes.goldens.extend(goldens_for_run(outcome, accepts_goldens));
        }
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

    fn mention_what_update_would_do(&mut self, plan: &Plan, old: &Inventory) {
        let trials: HashMap<&String, &ScoredTrial> = plan.scored.iter().map(|trial| (&trial.id.name, trial)).collect();
        for outcome in &mut self.report.outcomes {
            if let Some(trial) = trials.get(&outcome.id.name)
                && let Some(declared) = trial.settings.n_seeds.filter(|&declared| declared > trial.seeds.len())
            {
                outcome.warnings.push(Warning::MoreSeedsDeclared { declared, stored: trial.seeds.len() });
            }
            if let Some(stored) = outcome.kind.and_then(|kind| old.stored_label(&outcome.id.name, kind))
                && outcome.status != Status::Error
                && outcome.id.label.source.is_some()
                && !stored.is_same_code_as(&outcome.id.label)
            {
                outcome.warnings.extend(stored.source.clone().map(|from| Warning::Moved { from }));
            }
        }
    }

    fn mention_other_backends(&mut self, old: &Inventory) {
        let makers = [
            (None, "by the Python pybench or another tool"),
            (Some(BackendKind::Sandbox), "in the sandbox"),
            (Some(BackendKind::Native), "natively"),
        ];
        for (backend, how) in makers {
            let differs = |outcome: &&Outcome| {
                let is_theirs = old.records.get(&outcome.id.name).is_some_and(|record| record.backend == backend);
                is_theirs && outcome.verdict().is_some() && outcome.id.backend().is_some_and(|own| Some(own) != backend)
            };
            let names: Vec<&String> =
                self.report.outcomes.iter().filter(differs).map(|outcome| &outcome.id.name).collect();
            if !names.is_empty() {
                let (names, effect) =
                    (some_of(&names, ", "), "last digits can differ here, which redraws a chaotic run");
                self.report.notes.push(format!("the baseline of {names} was made {how}: {effect}"));
            }
        }
    }

    fn mention_other_numpy(&mut self) {
        let mut numpys = self.report.outcomes.iter().filter_map(|outcome| outcome.id.numpy());
        let differing =
            numpys.find_map(|own| Some((&own.version, own.installed.as_ref().filter(|&other| *other != own.version)?)));
        self.report.notes.extend(differing.map(|(version, installed)| {
            format!("the sandbox runs NumPy {version}, and you have {installed} installed: `--native` runs yours")
        }));
    }

    fn mention_missing(&mut self, missing: &[Missing]) {
        let names: Vec<&String> = missing.iter().map(|missing| &missing.id.name).collect();
        if !names.is_empty() {
            let names = some_of(&names, ", ");
            self.report.notes.push(format!("no benchmark defines {names}: {WAYS_OUT}"));
        }
    }

    fn overwrite(&mut self, situation: &Situation) {
        for outcome in &mut self.report.outcomes {
            let id = outcome.id.clone();
            let stored = situation.old.records.get(&id.name);
            match situation.scores_to_store.get(&id.name) {
                Some(Ok(scores)) => {
                    let is_repeatable = outcome.scored().is_some_and(|scored| scored.is_repeatable);
                    let save = SaveScores { id, scores: scores.clone(), overwrites: true, is_repeatable };
                    match stored.filter(|record| record.says_the_same_as(&save.record(&Provenance::default()))) {
                        Some(record) if record.label.is_same_code_as(&save.id.label) => {}
                        Some(_) => self.changes.relabels.extend(save.id.label.source.is_some().then_some(save.id)),
                        None => self.changes.scores.push(save),
                    }
                }
                Some(Err(failure)) => outcome.fail(failure.clone()),
                None => {
                    let cost = outcome.timed().map(|timed| timed.current.cost.clone());
                    self.changes.goldens.extend(cost.map(|cost| SaveGoldens { id, cost, status_when_saved: None }));
                }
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

/// `run` stores the goldens that a benchmark lacks, unless it failed by those that it has.
fn goldens_for_run(outcome: &Outcome, accepts: bool) -> Option<SaveGoldens> {
    let timed = outcome.timed()?;
    if outcome.status == Status::Error || (outcome.status == Status::Fail && !accepts) {
        return None;
    }
    let Cost { time, counts } = timed.current.cost.clone();
    let cost = Cost {
        time: time.filter(|_| accepts || timed.golden.time.is_none()),
        counts: counts.filter(|_| accepts || timed.golden.counts.is_none()),
    };
    let status_when_saved = (accepts || outcome.status == Status::Skip).then_some(Status::New);
    (cost != Cost::default()).then(|| SaveGoldens { id: outcome.id.clone(), cost, status_when_saved })
}

#[cfg(test)]
mod tests;
