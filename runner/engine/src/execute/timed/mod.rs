//! Measures time, fuel and memory. Counts are taken on all cores, and then times on one.

mod builds;
mod goldens;
mod sampler;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use pybench_core::model::{Counts, Failure};
use pybench_core::settings::TimedSettings;

use super::{Executor, Runnable};
use crate::backend::Counting;

/// `None` on a backend that cannot count.
pub fn count(runnable: &Runnable, settings: &TimedSettings, calls: Option<u32>) -> Result<Option<Counts>, Failure> {
    let (backend, counting) = (&runnable.program.backend, Counting { warmup: settings.warmup, calls });
    let count = || backend.worker().count(runnable.call(settings.timeout), counting);
    backend.capabilities().counts.then(count).transpose()
}

impl Executor {
    pub fn on_all_cores<T: Sync, U: Send + Sync>(&self, items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
        let (next, results) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| OnceLock::new())));
        let take_turns = || {
            let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for (position, item) in positions.map_while(|position| Some((position, items.get(position)?))) {
                _ = results[position].set(work(item));
            }
        };
        std::thread::scope(|scope| (0..self.parallelism.min(items.len())).for_each(|_| _ = scope.spawn(take_turns)));
        results.into_iter().map(|result| result.into_inner().expect("each had its turn")).collect()
    }
}
