//! One seed, or a timed benchmark, with its output live.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pybench_core::judge::check_finite;
use pybench_core::model::{Benchmark, Failure, Outcome, Report, Scores, some_of};
use pybench_core::plan::first_seeds;
use pybench_core::settings::{MetricRules, ScoredSettings, Settings};

use super::{Runner, Selection};
use crate::backend::Replaying;

/// A guest that never ends its line still gets shown.
const LONGEST_LINE: usize = 1 << 16;

#[derive(Default)]
pub struct Replay {
    pub name: String,
    /// Of the one seed, if it gave any.
    pub scores: Option<Scores>,
    pub baseline: Option<Arc<Scores>>,
    pub metrics: MetricRules,
    /// For the Firefox Profiler.
    pub profile: Option<Vec<u8>>,
    /// Whatever went wrong.
    pub errors: Report,
}

impl Runner {
    /// `on_output` gets whole lines.
    pub fn replay(
        &self,
        selection: &Selection,
        seed: Option<u32>,
        profiles: bool,
        on_output: &mut dyn FnMut(&str),
    ) -> Result<Replay> {
        self.code_places(&selection.paths)?;
        let (stored, side) = self.stored_and_working_sides(selection, true)?;
        let benchmark = match side.inventory.benchmarks.values().at_most_one() {
            Ok(None) => {
                return Ok(Replay { errors: Report::of_problems(side.inventory.all_problems()), ..Replay::default() });
            }
            Ok(Some(benchmark)) => benchmark,
            Err(several) => {
                bail!(
                    "choose one with --bench: {}",
                    some_of(&several.map(|benchmark| &benchmark.id.name).collect_vec(), ", ")
                )
            }
        };
        let (name, stored) = (&benchmark.id.name, stored.inventory);
        let baseline = stored.records.get(name).map(|record| record.all_scores());
        let seed = choose_seed(benchmark, seed, profiles, baseline.as_deref())?;

        let runnable = &side.runnables().expect("it was discovered")[name];
        let call = runnable.call(benchmark.settings.timeout());
        let ScoredSettings { clock, metrics, .. } =
            if let Settings::Scored(own) = &benchmark.settings { own.clone() } else { Default::default() };
        let (secrets, mut unfinished) = (self.config.grants.secrets(), Vec::new());
        let mut show = |bytes: &[u8]| on_output(&secrets.mask_text(&String::from_utf8_lossy(bytes)));
        let replayed =
            runnable.program.backend.worker().replay(call, Replaying { seed, clock, profiles }, &mut |bytes| {
                unfinished.extend_from_slice(bytes);
                let line_end = unfinished.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
                let end = if unfinished.len() > LONGEST_LINE { unfinished.len() } else { line_end };
                show(unfinished.drain(..end).as_slice());
            });
        show(&unfinished);
        let scores = seed.and_then(|seed| replayed.results.scores(&[seed], false).ok());
        let mut errors = Report::of_problems(stored.problems);
        let failed = |failure| Outcome::failed(&benchmark.id, benchmark.settings.kind(), failure);
        errors.outcomes.extend(replayed.results.failures.into_iter().next().map(failed));
        let diverged = scores.as_ref().and_then(|scores| check_finite(scores, &metrics).err());
        let headline = |failure: Failure| Failure { cause: failure.cause.lines().take(1).collect(), ..failure };
        errors.outcomes.extend(diverged.map(headline).map(failed));
        Ok(Replay { name: name.clone(), scores, baseline, metrics, profile: replayed.profile, errors })
    }
}

fn choose_seed(
    benchmark: &Benchmark,
    given: Option<u32>,
    profiles: bool,
    baseline: Option<&Scores>,
) -> Result<Option<u32>> {
    let name = &benchmark.id.name;
    let Settings::Scored(settings) = &benchmark.settings else {
        ensure!(given.is_none(), "{name} is timed, so it takes no --seed");
        return Ok(None);
    };
    // Any seed will do for a profile.
    let first = || baseline.map_or_else(|| first_seeds(&benchmark.id, settings)[0], |scores| scores.seeds[0]);
    given.or(profiles.then(first)).map(Some).with_context(|| format!("{name} is scored: choose a seed with --seed"))
}
