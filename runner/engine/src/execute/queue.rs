//! One queue of seeds across all benchmarks, so that no core idles behind a slow one.

use std::collections::VecDeque;
use std::time::Duration;

/// Quick seeds travel in batches of about this length, which hides the trip to the worker.
const BATCH: Duration = Duration::from_millis(10);

/// The seeds of one job that are still to be run.
pub struct Waiting {
    pub seeds: Vec<u32>,
    pub most_workers: Option<usize>,
}

/// Seeds that one worker is to run.
#[derive(Debug, PartialEq)]
pub struct Taken {
    /// A position among the jobs that the queue was made of.
    pub job: usize,
    pub seeds: Vec<u32>,
}

struct Backlog {
    seeds: VecDeque<u32>,
    /// How many more workers may take it up at once.
    free_places: usize,
    seed_time: Option<Duration>,
}

pub struct Queue {
    backlogs: Vec<Backlog>,
    /// The jobs that may have a seed to give out.
    ready: VecDeque<usize>,
    remaining: usize,
    workers: usize,
}

impl Queue {
    pub fn new(jobs: impl Iterator<Item = Waiting>, workers: usize) -> Self {
        let backlog = |Waiting { seeds, most_workers }| Backlog {
            seeds: seeds.into(),
            free_places: most_workers.unwrap_or(workers).min(workers),
            seed_time: None,
        };
        let backlogs: Vec<Backlog> = jobs.map(backlog).collect();
        let mut ready: Vec<usize> = (0..backlogs.len()).collect();
        // Capped jobs cannot speed up at the end, so they start first.
        ready.sort_by_key(|&job| backlogs[job].free_places);
        let remaining = backlogs.iter().map(|backlog| backlog.seeds.len()).sum();
        Self { backlogs, ready: ready.into(), remaining, workers }
    }

    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// After `None` the workers that are busy suffice for all that is left.
    pub fn take(&mut self) -> Option<Taken> {
        loop {
            let job = *self.ready.front()?;
            let backlog = &mut self.backlogs[job];
            if backlog.seeds.is_empty() || backlog.free_places == 0 {
                self.ready.pop_front();
                continue;
            }
            let fits = backlog.seed_time.map_or(1, |time| BATCH.div_duration_f64(time) as usize);
            let count = fits.min(self.remaining.div_ceil(self.workers)).clamp(1, backlog.seeds.len());
            backlog.free_places -= 1;
            self.remaining -= count;
            return Some(Taken { job, seeds: backlog.seeds.drain(..count).collect() });
        }
    }

    pub fn finish(&mut self, job: usize, seed_time: Duration) {
        let backlog = &mut self.backlogs[job];
        backlog.free_places += 1;
        backlog.seed_time = Some(seed_time);
        if backlog.free_places == 1 {
            self.ready.push_front(job);
        }
    }

    /// Drops a job's waiting seeds, and says how many there were.
    pub fn cancel(&mut self, job: usize) -> usize {
        let dropped = std::mem::take(&mut self.backlogs[job].seeds).len();
        self.remaining -= dropped;
        dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(jobs: &[(u32, Option<usize>)]) -> Queue {
        Queue::new(jobs.iter().map(|&(seeds, most_workers)| Waiting { seeds: (0..seeds).collect(), most_workers }), 2)
    }

    #[test]
    fn quick_seeds_go_in_batches_that_leave_the_other_worker_its_half() {
        let mut queue = queue(&[(101, None)]);
        let mut next = |seed_time| {
            let count = queue.take().unwrap().seeds.len();
            queue.finish(0, seed_time);
            count
        };
        assert_eq!([next(BATCH / 10), next(Duration::ZERO), next(BATCH * 2), next(BATCH)], [1, 10, 45, 1]);
    }

    #[test]
    fn a_capped_job_starts_first_and_comes_back_when_it_has_room() {
        let mut queue = queue(&[(1, None), (2, Some(1))]);
        assert_eq!([(); 3].map(|()| queue.take().map(|taken| taken.job)), [Some(1), Some(0), None]);
        queue.finish(1, BATCH);
        assert_eq!(queue.take(), Some(Taken { job: 1, seeds: vec![1] }));
    }

    #[test]
    fn a_cancelled_job_gives_out_nothing_more() {
        let mut queue = queue(&[(5, None)]);
        queue.take();
        assert_eq!((queue.cancel(0), queue.remaining(), queue.take()), (4, 0, None));
    }
}
