//! The report for programs. A key that does not apply is left out.

use std::path::Path;

use serde::Serialize;

use super::bisected;
use super::scored::value_interval;
use super::text::{inert_json, shell_command};
use pybench_core::model::{
    BackendKind, Bisected, Breach, Check, Commit, Fault, FunctionFuel, Interval, Kind, Move, Outcome, PastEntry,
    Report, Scored, Status, TimeStats, Warning,
};

macro_rules! sparse {
    ($(struct $name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Default, Serialize)]
        struct $name<'a> {
            $(#[serde(skip_serializing_if = "Option::is_none")] $field: Option<$type>,)*
        }
    )*};
}

sparse! {
    struct Benchmark {
        name: &'a str, variant: &'a str, group: &'a str, kind: Kind, status: &'a str, backend: BackendKind, source: &'a Path, error: String, error_code: Fault, seed: u32,
        cached: bool, cached_seeds: usize, seeds: &'a [u32],
        p: f64, adjusted_p: f64, meta_p: f64, improved_p: f64, tail_p: f64, alpha: f64, collapsed_seeds: &'a [u32], worst_seeds: Vec<u32>, n_flagged: usize, n_slots: usize,
        outlying_seeds: &'a [u32], diverged_seeds: &'a [u32], reserve_seeds: usize, seeds_to_settle: usize, broken_limits: Vec<Limit<'a>>,
        slots: Vec<Figures<'a>>,
        fuel: u64, calls: u32, first_call: u64, sleep_ms: f64, peak_memory: u64, linear_memory: u64, allocations: f64, allocated: f64, retained: f64,
        time: &'a TimeStats, samples: &'a [f64], checks: Vec<Measure<'a>>, time_ratio: serde_json::Value, throughput: serde_json::Value, functions: Vec<Function<'a>>,
        timestamp: &'a str, git_commit: &'a str, git_dirty: bool, history: Vec<Past<'a>>,
        warnings: &'a [Warning], warning_codes: Vec<&'a str>, next_command: String,
    }
    struct Figures {
        step: i64, metric: &'a str, mean: f64, std: f64, baseline_mean: f64, baseline_std: f64, current_mean: f64, current_std: f64,
        effect_size: f64, interval: [f64; 2], effect_interval: [f64; 2], p_value: f64, improved_p_value: f64, flagged: bool, denom_at_floor: bool,
    }
    struct Limit { step: i64, metric: &'a str, mean: f64, key: &'a str, limit: f64 }
    struct Measure { measure: String, baseline: f64, current: f64, status: &'a str }
    struct Function { name: &'a str, old: i64, new: i64 }
    struct Step { commit: &'a str, date: &'a str, subject: &'a str, benchmark: &'a str, status: &'a str, change: String, reason: &'a str }
    struct Past { commit: &'a str, date: &'a str, subject: &'a str, slots: Vec<Figures<'a>> }
}

#[derive(Serialize)]
struct Search<'a> {
    first_bad: Option<&'a str>,
    suspects: Vec<Step<'a>>,
    skipped: Vec<Step<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moves: Option<Vec<Step<'a>>>,
}

fn step(commit: &Commit) -> Step<'_> {
    Step { commit: Some(&commit.full_id), date: Some(&commit.date), subject: Some(&commit.subject), ..Step::default() }
}

fn moved(Move { commit, outcome }: &Move) -> Step<'_> {
    let change = Some(bisected::change(outcome));
    Step { benchmark: Some(&outcome.id.name), status: Some(outcome.status.label()), change, ..step(commit) }
}

fn search(found: &Bisected) -> Search<'_> {
    Search {
        first_bad: found.first_bad().map(|commit| &*commit.full_id),
        suspects: found.suspects.iter().map(step).collect(),
        skipped: found.skipped.iter().map(|(commit, why)| Step { reason: Some(why), ..step(commit) }).collect(),
        moves: found.moves.as_ref().map(|moves| moves.iter().map(moved).collect()),
    }
}

fn function(FunctionFuel { name, old, new }: &FunctionFuel) -> Function<'_> {
    Function { name: Some(name), old: Some(*old), new: Some(*new) }
}

pub fn render(report: &Report) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        version: u32,
        benchmarks: Vec<Benchmark<'a>>,
        notes: &'a [String],
        #[serde(flatten)]
        search: Option<Search<'a>>,
    }
    let (benchmarks, search) = (report.outcomes.iter().map(benchmark).collect(), report.bisected.as_ref().map(search));
    let document = Document { version: 1, benchmarks, notes: &report.notes, search };
    inert_json(&serde_json::to_string(&document).expect("a report is plain data"))
}

fn benchmark(outcome: &Outcome) -> Benchmark<'_> {
    let (scored, verdict, timed) = (outcome.scored(), outcome.verdict(), outcome.timed());
    let counts = timed.and_then(|timed| timed.current.cost.counts.as_ref());
    let heap = counts.and_then(|counts| counts.heap);
    let (provenance, is_stored) = (outcome.provenance.as_ref(), outcome.status == Status::Stored);
    let ran = scored.filter(|_| !is_stored);
    Benchmark {
        name: Some(outcome.variant.as_ref().map_or(&outcome.id.name, |variant| &variant.benchmark)),
        variant: outcome.variant.as_ref().map(|variant| &*variant.label),
        group: super::groups::group_of(outcome),
        kind: outcome.kind,
        backend: outcome.id.backend(),
        status: (!is_stored).then(|| outcome.status.label()),
        source: outcome
            .id
            .home
            .as_ref()
            .map(|home| &*home.path)
            .or(outcome.id.label.source.as_ref().map(Path::new))
            .filter(|path| path.to_str().is_some()),
        error: outcome.error.as_ref().map(|failure| failure.full_text()),
        error_code: outcome.error.as_ref().map(|failure| failure.fault),
        seed: outcome.error.as_ref().and_then(|failure| failure.seed),
        cached: ran.map(|scored| scored.cached_seeds >= scored.current.seeds.len()),
        cached_seeds: ran.map(|scored| scored.cached_seeds),
        seeds: scored.map(|scored| &scored.current.seeds[..]),
        p: verdict.map(|verdict| verdict.p),
        adjusted_p: verdict.map(|verdict| verdict.adjusted_p),
        meta_p: verdict.map(|verdict| verdict.meta_p),
        improved_p: verdict.map(|verdict| verdict.improved_p),
        tail_p: verdict.map(|verdict| verdict.tail_p),
        outlying_seeds: verdict.map(|verdict| &verdict.outlying_seeds[..]),
        diverged_seeds: verdict.map(|verdict| &verdict.diverged_seeds[..]),
        reserve_seeds: verdict.and(scored).map(|scored| scored.reserve_seeds),
        seeds_to_settle: verdict.and_then(|verdict| verdict.seeds_to_settle()),
        broken_limits: scored
            .filter(|scored| !scored.breaches.is_empty())
            .map(|scored| scored.breaches.iter().map(limit).collect()),
        alpha: verdict.map(|verdict| verdict.alpha),
        collapsed_seeds: verdict.map(|verdict| &verdict.collapsed_seeds[..]),
        worst_seeds: verdict.map(|verdict| verdict.worst_seeds.iter().map(|change| change.seed).collect()),
        n_flagged: verdict.map(|verdict| verdict.n_flagged()),
        n_slots: verdict.map(|verdict| verdict.slots.len()).or(scored.map(|scored| scored.current.slots.len())),
        slots: scored.map(|scored| slots(scored, is_stored)),
        fuel: counts.map(|counts| counts.fuel),
        calls: counts.and_then(|counts| counts.calls),
        first_call: counts.and_then(|counts| counts.first_call),
        sleep_ms: counts.and_then(|counts| counts.sleep),
        peak_memory: counts.map(|counts| counts.memory()),
        linear_memory: counts.map(|counts| counts.linear_memory),
        allocations: heap.map(|heap| heap.allocations),
        allocated: heap.map(|heap| heap.allocated),
        retained: heap.map(|heap| heap.retained),
        time: timed.and_then(|timed| timed.current.cost.time.as_ref()),
        samples: timed.map(|timed| &timed.current.samples[..]).filter(|samples| !samples.is_empty()),
        checks: timed.filter(|timed| !timed.checks.is_empty()).map(|timed| timed.checks.iter().map(check).collect()),
        time_ratio: timed
            .and_then(|timed| timed.ratio)
            .map(|r| serde_json::json!({"estimate": r.estimate, "low": r.low, "high": r.high})),
        throughput: timed.and_then(|timed| {
            let (work, second) = (timed.work?, timed.throughput().map(|own| own.amount));
            Some(serde_json::json!({"unit": work.unit, "per_call": work.amount, "per_second": second}))
        }),
        functions: timed
            .and_then(|timed| timed.attribution.as_ref())
            .map(|own| own.functions.iter().map(function).collect()),
        timestamp: provenance.and_then(|provenance| provenance.timestamp.as_deref()),
        git_commit: provenance.and_then(|provenance| provenance.git_commit.as_deref()),
        git_dirty: provenance.and_then(|provenance| provenance.git_dirty),
        history: (!outcome.history.is_empty()).then(|| outcome.history.iter().map(past).collect()),
        warnings: Some(&outcome.warnings),
        warning_codes: Some(outcome.warnings.iter().map(Warning::code).collect()),
        next_command: outcome.next_step.as_deref().map(shell_command),
    }
}

fn slots(scored: &Scored, is_stored: bool) -> Vec<Figures<'_>> {
    let Some(verdict) = &scored.verdict else {
        let figures = scored.current.slots.iter().enumerate().map(|(index, slot)| {
            let (mean, std) = scored.current.mean_std(index);
            let named = Figures { step: Some(slot.step), metric: Some(&slot.metric), ..Figures::default() };
            match is_stored {
                true => Figures { baseline_mean: Some(mean), baseline_std: Some(std), ..named },
                false => Figures { current_mean: Some(mean), current_std: Some(std), ..named },
            }
        });
        return figures.collect();
    };
    let figures = verdict.slots.iter().map(|slot| Figures {
        step: Some(slot.slot.step),
        metric: Some(&slot.slot.metric),
        baseline_mean: Some(slot.baseline_mean),
        baseline_std: Some(slot.baseline_std),
        current_mean: Some(slot.current_mean),
        current_std: Some(slot.current_std),
        effect_size: slot.effect_size,
        interval: slot.interval.map(|own| ends(value_interval(slot, own))),
        effect_interval: slot.relative_interval().map(ends),
        p_value: Some(slot.p_value),
        improved_p_value: Some(slot.improved_p_value),
        flagged: Some(slot.flagged),
        denom_at_floor: Some(slot.effect_size.is_none()),
        ..Figures::default()
    });
    figures.collect()
}

fn ends(Interval { low, high }: Interval) -> [f64; 2] {
    [low, high]
}

fn limit(Breach { slot, mean, key, limit }: &Breach) -> Limit<'_> {
    Limit { step: Some(slot.step), metric: Some(&slot.metric), mean: Some(*mean), key: Some(key), limit: Some(*limit) }
}

fn check(check: &Check) -> Measure<'_> {
    Measure {
        measure: Some(check.measure.to_string()),
        baseline: Some(check.golden),
        current: Some(check.current),
        status: Some(check.status.label()),
    }
}

fn past(entry: &PastEntry) -> Past<'_> {
    let figures = entry.values.iter().map(|v| Figures {
        step: v.step,
        metric: Some(&v.metric),
        mean: Some(v.mean),
        std: v.std,
        ..Figures::default()
    });
    let commit = &entry.commit;
    Past {
        commit: Some(&commit.id),
        date: Some(&commit.date),
        subject: Some(&commit.subject),
        slots: Some(figures.collect()),
    }
}
