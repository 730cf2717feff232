//! Scores seeds, on all cores and from the cache.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use blake3::Hash;
use itertools::Itertools;
use pybench_core::model::{BackendKind, Failure, Fault, SeedResults, limits};
use pybench_core::plan::ScoredJob;
use rayon::prelude::*;

use super::queue::{Queue, Waiting};
use super::result_cache::ResultCache;
use super::{Executor, Runnable, Runnables};
use crate::backend::{Backend, Call, Scoring};

/// A job, and what it has given so far.
struct Underway<'a> {
    job: &'a ScoredJob,
    runnable: &'a Runnable,
    /// `None` where its results are not cached.
    cache_key: Option<Hash>,
    results: Mutex<SeedResults>,
}

pub struct Scored {
    pub results: Vec<(String, SeedResults)>,
    pub cpu_time: Duration,
}

impl Executor {
    pub(super) fn score(&self, jobs: &[ScoredJob], runnables: &Runnables) -> BTreeMap<String, SeedResults> {
        let backend_of = |job: &ScoredJob| &runnables[&job.name].program.backend;
        let mut results = BTreeMap::new();
        for backend in jobs.iter().map(backend_of).unique_by(|backend| Arc::as_ptr(backend).addr()) {
            let own = jobs.iter().filter(|job| Arc::ptr_eq(backend_of(job), backend)).collect_vec();
            results.extend(match backend.capabilities().kind {
                BackendKind::Sandbox => self.score_on(&**backend, &own, runnables, self.parallelism).results,
                BackendKind::Native => self.score_natively(&**backend, &own, runnables),
            });
        }
        self.result_cache.iter().for_each(ResultCache::finish);
        results
    }

    pub(super) fn score_on(
        &self,
        backend: &dyn Backend,
        jobs: &[&ScoredJob],
        runnables: &Runnables,
        parallelism: usize,
    ) -> Scored {
        let identity = self.result_cache.as_ref().filter(|_| backend.capabilities().is_reproducible).and_then(|_| {
            backend
                .identity()
                .inspect_err(|error| self.observer.note(&format!("results are not cached: {error:#}")))
                .ok()
        });
        let jobs: Vec<Underway> =
            jobs.par_iter().map(|job| self.recall(job, &runnables[&job.name], identity)).collect();
        let waiting = jobs.iter().map(|Underway { job, results, .. }| Waiting {
            seeds: results.lock().unwrap().lacking(&job.seeds),
            most_workers: job.settings.workers,
        });
        let queue = Queue::new(waiting, parallelism);
        let (workers, queue) = (parallelism.min(queue.remaining()), Mutex::new(queue));
        let cpu_time = std::thread::scope(|scope| {
            let threads = (0..workers).map(|_| scope.spawn(|| self.work_through(backend, &queue, &jobs))).collect_vec();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .sum()
        });
        let results =
            jobs.into_iter().map(|Underway { job, results, .. }| (job.name.clone(), results.into_inner().unwrap()));
        Scored { results: results.collect(), cpu_time }
    }

    /// Starts a job with what the result cache has for it.
    fn recall<'a>(&self, job: &'a ScoredJob, runnable: &'a Runnable, backend: Option<Hash>) -> Underway<'a> {
        let (mut results, mut cache_key) = (SeedResults::default(), None);
        if let Some((cache, backend)) = self.result_cache.as_ref().zip(backend) {
            let key = *cache_key.insert(cache.key(backend, job, runnable));
            for (rows, seed_time) in cache.load(key, &runnable.program.project) {
                results.seconds.extend(rows.seeds.iter().map(|_| seed_time.as_secs_f64()));
                results.add_rows(rows);
            }
            results.keep_only(&job.seeds);
            results.cached = results.rows.iter().map(|rows| rows.seeds.len()).sum();
            self.observer.advance(results.cached);
        }
        Underway { job, runnable, cache_key, results: Mutex::new(results) }
    }

    /// Returns the CPU time that the backend reports.
    fn work_through(&self, backend: &dyn Backend, queue: &Mutex<Queue>, jobs: &[Underway]) -> Duration {
        let (mut worker, mut total_cpu_time) = (backend.worker(), Duration::ZERO);
        let take = || queue.lock().unwrap().take();
        while let Some(taken) = take() {
            let (Underway { job, runnable, cache_key, results }, started) = (&jobs[taken.job], Instant::now());
            let call = Call { ignored: &job.settings.metrics.ignored(), ..runnable.call(job.settings.timeout) };
            let Scoring { results: mut batch, probes, cpu_time } = worker.score(call, &taken.seeds, job.settings.clock);
            total_cpu_time += cpu_time;
            let seed_time = started.elapsed() / taken.seeds.len() as u32;
            // The first rows already show whether all of them would be too many.
            if let Some(Err(error)) =
                batch.rows.first().map(|rows| limits::check_shape(job.seeds.len(), rows.slots.len()))
            {
                batch = SeedResults::failed(Failure::new(Fault::PastLimit, error));
            }
            let cancelled = {
                let mut queue = queue.lock().unwrap();
                queue.finish(taken.job, seed_time);
                if batch.failures.is_empty() { 0 } else { queue.cancel(taken.job) }
            };
            if let Some((cache, key)) = self.result_cache.as_ref().zip(*cache_key) {
                batch.rows.iter().for_each(|rows| cache.keep(key, rows, seed_time, &probes));
            }
            batch.seconds = vec![seed_time.as_secs_f64(); taken.seeds.len()];
            results.lock().unwrap().absorb(batch);
            self.observer.advance(taken.seeds.len() + cancelled);
        }
        total_cpu_time
    }
}
