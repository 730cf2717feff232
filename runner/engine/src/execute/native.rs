//! Scores seeds outside the sandbox, where they share a machine's devices and may not repeat.

use std::time::{Duration, Instant};

use pybench_core::model::SeedResults;
use pybench_core::plan::ScoredJob;

use super::{Executor, Runnables};
use crate::backend::Backend;

/// A shorter run is not worth a word about its speed.
const LONG_RUN: Duration = Duration::from_secs(10);
/// A second worker would pay if the first keeps no more than this share of the cores busy.
const IDLE_SHARE: f64 = 0.6;

impl Executor {
    /// One benchmark at a time, since each decides how many of its seeds can run at once.
    pub(super) fn score_natively(
        &self,
        backend: &dyn Backend,
        jobs: &[&ScoredJob],
        runnables: &Runnables,
    ) -> Vec<(String, SeedResults)> {
        let (mut results, mut alone, mut cpu_time) = (Vec::new(), Duration::ZERO, Duration::ZERO);
        for job in jobs {
            let chosen = self.is_parallelism_chosen.then_some(self.parallelism).or(job.settings.workers);
            let started = Instant::now();
            let scored = self.score_on(backend, &[job], runnables, chosen.unwrap_or(1));
            results.extend(scored.results);
            if chosen.is_none() {
                (alone, cpu_time) = (alone + started.elapsed(), cpu_time + scored.cpu_time);
            }
        }
        let cores = self.parallelism;
        if alone >= LONG_RUN && cores > 1 && cpu_time < alone.mul_f64(IDLE_SHARE * cores as f64) {
            self.observer.note(&format!(
                "native seeds ran one at a time and left cores idle: try `-j {cores}`, or the setting `workers`"
            ));
        }
        repeat_seeds(backend, jobs, runnables, &mut results);
        results
    }
}

/// `results` are in the order of `jobs`.
fn repeat_seeds(
    backend: &dyn Backend,
    jobs: &[&ScoredJob],
    runnables: &Runnables,
    results: &mut [(String, SeedResults)],
) {
    let mut worker = None;
    for (job, (_, results)) in jobs.iter().zip(results) {
        let Some(seed) = job.repeated_seed.filter(|_| results.failures.is_empty()) else { continue };
        let call = runnables[&job.name].call(job.settings.timeout);
        let again =
            worker.get_or_insert_with(|| backend.fresh_worker()).score(call, &[seed], job.settings.clock).results;
        match again.scores(&[seed], false) {
            Ok(scores) => results.is_unrepeatable = results.scores(&[seed], false) != Ok(scores),
            Err(failure) => *results = SeedResults::failed(failure),
        }
    }
}
