//! Plan, judge and policy together, on one suite that has a benchmark in each state.

use std::sync::Arc;

use super::*;
use crate::judge::{self, Evidence, Rounds, SuiteOptions};
use crate::model::{Results, Timing};
use crate::plan::{Rules, Scope};
use crate::settings::Layers;
use crate::testing::{benchmark, cost, label, ramp, record, results_of, usual_cost};

fn store() -> Inventory {
    let records = ["bench_gone", "bench_same", "bench_worse"].map(|name| (name.to_owned(), record(name, ramp(0.0))));
    let goldens = ["bench_slower", "bench_untimed_here"].map(|name| (name.to_owned(), label("x.py")));
    Inventory { records: records.into(), goldens: goldens.into(), ..Inventory::default() }
}

fn propose(mode: Mode, problems: Vec<Problem>) -> Proposal {
    let scored = [("bench_new", ramp(0.0)), ("bench_same", ramp(0.0)), ("bench_worse", ramp(-1.0))];
    let timed = [("bench_slower", cost(&[1.0], 200_000, 1 << 24)), ("bench_untimed_here", usual_cost(1.0))];
    let benchmarks = scored.iter().map(|(name, _)| benchmark(name, Kind::Scored));
    let benchmarks = benchmarks.chain(timed.iter().map(|(name, _)| benchmark(name, Kind::Timed)));
    let benchmarks = benchmarks.map(|benchmark| (benchmark.id.name.clone(), benchmark)).collect();
    let (old, new) = (store(), Inventory { benchmarks, problems, ..Inventory::default() });
    let mut plan = Plan::new(
        &old,
        &new,
        Scope { paths: vec![".".into()], ..Scope::default() },
        Rules { mode, layers: &Layers::default(), skips_timed: false, pairs_common_seeds: false },
    );
    plan.scored.iter_mut().for_each(|trial| trial.seeds = ramp(0.0).seeds);

    let results = Results {
        scored: scored.iter().map(|(name, scores)| (name.to_string(), results_of(scores))).collect(),
        timed: timed.map(|(name, cost)| (name.to_owned(), Ok(Timing { cost, samples: Vec::new() }))).into(),
    };
    let goldens = [("bench_slower", usual_cost(1.0)), ("bench_untimed_here", Cost { time: None, ..usual_cost(1.0) })];
    let goldens = goldens.map(|(name, cost)| (name.to_owned(), Ok(cost))).into();
    let stored = Evidence { records: &old.records, goldens: &goldens, results: &Results::default() };
    let measured = Evidence { records: &BTreeMap::new(), goldens: &BTreeMap::new(), results: &results };
    let mut rounds = Rounds::new(&plan.scored, mode, SuiteOptions::default());
    assert!(rounds.look(stored, measured).is_none());
    let outcomes = judge::outcomes(&plan, stored, measured, mode, rounds);
    let samples = outcomes.iter().filter(|outcome| is_to_be_stored(outcome, mode)).map(|outcome| {
        let scores = Arc::clone(&outcome.scored().unwrap().current);
        (outcome.id.name.clone(), Ok(Sample { scores, reserve: None }))
    });
    let samples = samples.collect();
    decide(&Situation { mode, plan: &plan, old: &old, samples, undefined: plan.missing(&old), flags: &[] }, outcomes)
}

fn statuses(proposal: &Proposal) -> String {
    let each = proposal.report.outcomes.iter().map(|outcome| format!("{} {}", outcome.id.name, outcome.status.label()));
    each.collect::<Vec<_>>().join(", ").replace("bench_", "")
}

fn changes(Proposal { changes, .. }: &Proposal) -> String {
    let scores = changes.scores.iter().map(|save| format!("{} scores", save.id.name));
    let goldens = changes
        .goldens
        .iter()
        .map(|save| format!("{} {}", save.id.name, if save.cost.counts.is_some() { "goldens" } else { "time" }));
    let drops = changes.drops.iter().map(|missing| format!("{} dropped", missing.id.name));
    scores.chain(goldens).chain(drops).collect::<Vec<_>>().join(", ").replace("bench_", "")
}

fn update(prunes: bool) -> Mode {
    Mode::Update { reseeding: Reseeding::default(), prunes }
}

#[test]
fn run_stores_only_what_is_lacking() {
    let proposal = propose(Mode::Run { accepts_goldens: false }, vec![]);
    assert_eq!(statuses(&proposal), "new NEW, same PASS, slower FAIL, untimed_here PASS, worse FAIL");
    assert_eq!(changes(&proposal), "new scores, untimed_here time");
    assert!(proposal.report.notes[0].contains("bench_gone"));
}

#[test]
fn accepting_overwrites_goldens_but_no_scores() {
    let proposal = propose(Mode::Run { accepts_goldens: true }, vec![]);
    assert_eq!(changes(&proposal), "new scores, slower goldens, untimed_here time");
}

#[test]
fn check_stores_nothing_and_needs_both_sides() {
    let proposal = propose(Mode::Check { ignores_accept: false }, vec![]);
    assert!(statuses(&proposal).starts_with("gone ERROR, new ERROR, same PASS"));
    assert_eq!(proposal.changes, Changes::default());
}

#[test]
fn update_overwrites_what_changed_and_drops_only_when_asked() {
    let overwritten = "new scores, worse scores, slower goldens, untimed_here time";
    assert_eq!(changes(&propose(update(false), vec![])), overwritten);
    assert_eq!(changes(&propose(update(true), vec![])), format!("{overwritten}, gone dropped"));
}

#[test]
fn an_error_stops_pruning() {
    let proposal = propose(update(true), vec![Problem::new("x.py", Fault::BuildFailed, "broken")]);
    assert!(statuses(&proposal).starts_with("--prune ERROR") && proposal.changes.drops.is_empty());
}

#[test]
fn compare_stores_nothing_and_refuses_what_is_missing() {
    let proposal = propose(Mode::Compare, vec![]);
    assert!(statuses(&proposal).starts_with("gone ERROR, new NEW"));
    assert_eq!(proposal.changes, Changes::default());
}
