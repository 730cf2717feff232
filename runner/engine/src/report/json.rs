//! The report for programs. A key that does not apply is left out.

use std::path::Path;

use serde::Serialize;

use super::text::{inert_json, shell_command};
use pybench_core::model::{
    BackendKind, Check, Fault, Kind, Outcome, PastEntry, Report, Scored, Status, TimeStats, Warning,
};
use pybench_core::stats::mean_std;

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
        name: &'a str, kind: Kind, status: &'a str, backend: BackendKind, source: &'a Path, error: String, error_code: Fault, seed: u32,
        cached: bool, cached_seeds: usize, seeds: &'a [u32],
        p: f64, adjusted_p: f64, meta_p: f64, alpha: f64, collapsed_seeds: &'a [u32], worst_seeds: Vec<u32>, n_flagged: usize, n_slots: usize,
        slots: Vec<Figures<'a>>,
        fuel: u64, peak_memory: u64, time: &'a TimeStats, samples: &'a [f64], checks: Vec<Measure<'a>>, time_ratio: serde_json::Value,
        timestamp: &'a str, git_commit: &'a str, git_dirty: bool, history: Vec<Past<'a>>,
        warnings: &'a [Warning], warning_codes: Vec<&'a str>, next_command: String,
    }
    struct Figures {
        step: i64, metric: &'a str, mean: f64, std: f64, baseline_mean: f64, baseline_std: f64, current_mean: f64, current_std: f64,
        effect_size: f64, p_value: f64, flagged: bool, denom_at_floor: bool,
    }
    struct Measure { measure: String, baseline: f64, current: f64, status: &'a str }
    struct Past { commit: &'a str, date: &'a str, subject: &'a str, slots: Vec<Figures<'a>> }
}

pub fn render(report: &Report) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        version: u32,
        benchmarks: Vec<Benchmark<'a>>,
        notes: &'a [String],
    }
    let document =
        Document { version: 1, benchmarks: report.outcomes.iter().map(benchmark).collect(), notes: &report.notes };
    inert_json(&serde_json::to_string(&document).expect("a report is plain data"))
}

fn benchmark(outcome: &Outcome) -> Benchmark<'_> {
    let (scored, verdict, timed) = (outcome.scored(), outcome.verdict(), outcome.timed());
    let counts = timed.and_then(|timed| timed.current.cost.counts.as_ref());
    let (provenance, is_stored) = (outcome.provenance.as_ref(), outcome.status == Status::Stored);
    let ran = scored.filter(|_| !is_stored);
    Benchmark {
        name: Some(&outcome.id.name),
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
        alpha: verdict.map(|verdict| verdict.alpha),
        collapsed_seeds: verdict.map(|verdict| &verdict.collapsed_seeds[..]),
        worst_seeds: verdict.map(|verdict| verdict.worst_seeds.iter().map(|change| change.seed).collect()),
        n_flagged: verdict.map(|verdict| verdict.n_flagged()),
        n_slots: verdict.map(|verdict| verdict.slots.len()).or(scored.map(|scored| scored.current.slots.len())),
        slots: scored.map(|scored| slots(scored, is_stored)),
        fuel: counts.map(|counts| counts.fuel),
        peak_memory: counts.map(|counts| counts.peak_memory),
        time: timed.and_then(|timed| timed.current.cost.time.as_ref()),
        samples: timed.map(|timed| &timed.current.samples[..]).filter(|samples| !samples.is_empty()),
        checks: timed.filter(|timed| !timed.checks.is_empty()).map(|timed| timed.checks.iter().map(check).collect()),
        time_ratio: timed
            .and_then(|timed| timed.ratio)
            .map(|r| serde_json::json!({"estimate": r.estimate, "low": r.low, "high": r.high})),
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
            let (mean, std) = mean_std(scored.current.column(index));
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
        p_value: Some(slot.p_value),
        flagged: Some(slot.flagged),
        denom_at_floor: Some(slot.effect_size.is_none()),
        ..Figures::default()
    });
    figures.collect()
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
