//! A backend that runs nothing: tests script what it answers, and read what it was asked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use blake3::Hash;
use pybench_core::model::{Counts, Declaration, Failure, Fault, Rows, SeedResults, Slot};
use pybench_core::settings::ClockSetting;

use super::{
    Backend, Batch, Call, Capabilities, Counting, KeptInstance, Pace, Program, Replayed, Replaying, Scoring, Worker,
};

/// How fast the machine is for as long as one instance lasts.
#[derive(Clone, Copy)]
pub struct Spell {
    pub iteration: Duration,
    pub reference_loop: Duration,
}

pub struct Fake {
    pub capabilities: Capabilities,
    /// A seed's one score, or why it crashes.
    pub score: fn(u32) -> Result<f64, &'static str>,
    /// One for each fresh instance; the last one stays.
    pub spells: Mutex<VecDeque<Spell>>,
    pub log: Mutex<Log>,
}

#[derive(Default)]
pub struct Log {
    pub seeds: Vec<u32>,
    pub fresh_instances: usize,
    pub fresh_workers: usize,
    pub batches: Vec<Pace>,
    pub busy_workers: usize,
    pub most_busy_workers: usize,
}

impl Default for Fake {
    fn default() -> Self {
        Self {
            capabilities: Capabilities { kind: Default::default(), is_reproducible: true, counts: true },
            score: |seed| Ok(seed.into()),
            spells: Mutex::default(),
            log: Mutex::default(),
        }
    }
}

impl Fake {
    pub fn program(self: &Arc<Self>) -> Program {
        Program {
            backend: self.clone(),
            hash: blake3::hash(b"fake"),
            project: std::path::Path::new("").into(),
            numpy: None,
        }
    }

    /// Stays busy for a moment, so that workers that can overlap do.
    fn work(&self) {
        {
            let mut log = self.log.lock().unwrap();
            log.busy_workers += 1;
            log.most_busy_workers = log.most_busy_workers.max(log.busy_workers);
        }
        std::thread::sleep(Duration::from_millis(1));
        self.log.lock().unwrap().busy_workers -= 1;
    }
}

impl Backend for Fake {
    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    fn identity(&self) -> anyhow::Result<Hash> {
        Ok(blake3::hash(b"fake"))
    }

    fn worker(&self) -> Box<dyn Worker + '_> {
        Box::new(FakeWorker { fake: self, kept: [None; 2] })
    }

    fn fresh_worker(&self) -> Box<dyn Worker + '_> {
        self.log.lock().unwrap().fresh_workers += 1;
        self.worker()
    }

    fn pack(&self, _: &Program) -> anyhow::Result<Vec<u8>> {
        Ok(Vec::new())
    }
}

struct FakeWorker<'a> {
    fake: &'a Fake,
    kept: [Option<Spell>; 2],
}

impl Worker for FakeWorker<'_> {
    fn declare(&mut self, _: &Program, _: Duration) -> Result<Vec<Declaration>, Failure> {
        Ok(Vec::new())
    }

    fn score(&mut self, _: Call, seeds: &[u32], _: ClockSetting) -> Scoring {
        self.fake.work();
        let (mut results, slots) = (SeedResults::default(), Arc::new(vec![Slot { step: 0, metric: "score".into() }]));
        for &seed in seeds {
            self.fake.log.lock().unwrap().seeds.push(seed);
            match (self.fake.score)(seed) {
                Ok(score) => results.add_rows(Rows { slots: slots.clone(), seeds: vec![seed], values: vec![score] }),
                Err(cause) => {
                    results.failures.push(Failure::new(Fault::Crashed, cause).at(seed));
                    break;
                }
            }
        }
        Scoring { results, ..Scoring::default() }
    }

    fn count(&mut self, _: Call, counting: Counting) -> Result<Counts, Failure> {
        self.fake.work();
        Ok(Counts { fuel: 100_000, calls: counting.calls.or(Some(64)), ..Counts::default() })
    }

    fn time(&mut self, _: Call, instance: KeptInstance, pace: Pace) -> Result<Batch, Failure> {
        let mut log = self.fake.log.lock().unwrap();
        if instance.is_fresh {
            let mut spells = self.fake.spells.lock().unwrap();
            self.kept[instance.index] = if spells.len() > 1 { spells.pop_front() } else { spells.front().copied() };
            log.fresh_instances += 1;
        }
        log.batches.push(pace);
        let spell = self.kept[instance.index].ok_or_else(|| Failure::new(Fault::Crashed, "there is no spell"))?;
        let measured = spell.iteration * pace.iterations as u32;
        Ok(Batch { measured, total: measured, reference_loop: spell.reference_loop })
    }

    fn replay(&mut self, call: Call, how: Replaying, _: &mut dyn FnMut(&[u8])) -> Replayed {
        Replayed { results: self.score(call, how.seed.as_slice(), how.clock).results, profile: None }
    }
}
