//! The executor on the fake backend, where times and crashes are what a test says they are.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytesize::ByteSize;
use pybench_core::model::{BackendKind, Cost, Entry, SeedResults, Timing};
use pybench_core::plan::{Jobs, ScoredJob, TimedJob};
use pybench_core::policy::Renewal;
use pybench_core::settings::{ScoredSettings, TimedSettings};

use super::result_cache::ResultCache;
use super::{Executor, Machine, Runnable};
use crate::Unobserved;
use crate::backend::Capabilities;
use crate::backend::fake::{Fake, Spell};
use crate::cache::Cache;
use crate::config::CacheConfig;
use crate::inputs::Inputs;

const NAME: &str = "bench_x";

fn executor(parallelism: usize) -> Executor {
    Executor {
        result_cache: None,
        parallelism,
        is_parallelism_chosen: false,
        architecture: "here".into(),
        observer: Arc::new(Unobserved),
        machine: Machine { pause: |_| (), reference_walk: |_| Duration::from_millis(1) },
    }
}

fn caching(folder: &tempfile::TempDir) -> Executor {
    let cache = Cache::new(&CacheConfig { root: folder.path().into(), bound: ByteSize::gib(1) }, Arc::default());
    let result_cache = ResultCache::new(Arc::new(cache), Arc::new(Inputs::watch(&[], Vec::new()))).unwrap();
    Executor { result_cache: Some(result_cache), ..executor(2) }
}

fn runnable(fake: &Arc<Fake>) -> Runnable {
    Runnable { program: fake.program(), entry: Entry::Bare { export: NAME.into() } }
}

fn score(executor: &Executor, fake: &Arc<Fake>, seeds: u32, workers: Option<usize>) -> SeedResults {
    let settings = ScoredSettings { workers, ..ScoredSettings::default() };
    let job = ScoredJob { name: NAME.into(), settings, seeds: (0..seeds).collect(), repeated_seed: Some(seeds - 1) };
    let jobs = Jobs { scored: vec![job], timed: Vec::new() };
    executor.run(&jobs, &[(NAME.into(), runnable(fake))].into(), &HashMap::new()).scored.remove(NAME).unwrap()
}

#[test]
fn each_seed_runs_once_and_a_cap_on_workers_holds() {
    let fake = Arc::new(Fake::default());
    let results = score(&executor(8), &fake, 200, Some(2));
    assert_eq!(results.scores(&[199, 0], false).unwrap().values, [199.0, 0.0]);
    let log = fake.log.lock().unwrap();
    assert!(log.seeds.len() == 200 && log.most_busy_workers <= 2);
}

#[test]
fn a_crash_cancels_the_seeds_that_wait() {
    let fake = Arc::new(Fake { score: |seed| if seed == 3 { Err("boom") } else { Ok(0.0) }, ..Fake::default() });
    let failure = score(&executor(1), &fake, 1000, None).scores(&[0, 3, 999], false).unwrap_err();
    assert_eq!((failure.seed, fake.log.lock().unwrap().seeds.len()), (Some(3), 4));
}

#[test]
fn only_a_reproducible_backend_is_cached() {
    for (is_reproducible, cached) in [(true, 10), (false, 0)] {
        let folder = tempfile::tempdir().unwrap();
        let fake = Arc::new(Fake {
            capabilities: Capabilities { kind: BackendKind::Sandbox, is_reproducible, counts: true },
            ..Fake::default()
        });
        score(&caching(&folder), &fake, 10, None);
        assert_eq!(score(&caching(&folder), &fake, 15, None).cached, cached);
        assert_eq!(fake.log.lock().unwrap().seeds.len(), 25 - cached);
    }
}

#[test]
fn a_native_benchmark_gets_one_worker_unless_it_asks_and_repeats_a_seed() {
    for (workers, most) in [(None, 1), (Some(3), 3)] {
        let capabilities = Capabilities { kind: BackendKind::Native, is_reproducible: false, counts: false };
        let fake = Arc::new(Fake { capabilities, ..Fake::default() });
        assert!(!score(&executor(8), &fake, 100, workers).is_unrepeatable);
        let log = fake.log.lock().unwrap();
        assert!(log.most_busy_workers <= most && log.seeds.len() == 101 && log.seeds[100] == 99);
    }
}

/// Takes the microseconds of an iteration and of the reference loop, for each instance in turn.
fn machine(spells: &[(u64, u64)]) -> Arc<Fake> {
    let spell = |&(iteration, reference_loop): &(u64, u64)| Spell {
        iteration: Duration::from_micros(iteration),
        reference_loop: Duration::from_micros(reference_loop),
    };
    Arc::new(Fake { spells: Mutex::new(spells.iter().map(spell).collect()), ..Fake::default() })
}

fn timed_job() -> TimedJob {
    TimedJob { name: NAME.into(), settings: TimedSettings::default(), renewal: Renewal::Missing, alpha_share: 1.0 }
}

fn time(fake: &Arc<Fake>, golden: Option<Cost>) -> Timing {
    let jobs = Jobs { scored: Vec::new(), timed: vec![timed_job()] };
    let goldens = golden.into_iter().map(|golden| (NAME.to_owned(), golden)).collect();
    executor(1).run(&jobs, &[(NAME.into(), runnable(fake))].into(), &goldens).timed.remove(NAME).unwrap().unwrap()
}

/// The microseconds that were kept, and how many attempts that took.
fn against_100_microseconds(spells: &[(u64, u64)]) -> (f64, usize) {
    let (golden, fake) = (time(&machine(&[(100, 50)]), None).cost, machine(spells));
    let kept = time(&fake, Some(golden)).cost.time.unwrap().mean;
    ((kept * 1e3).round(), fake.log.lock().unwrap().fresh_instances)
}

#[test]
fn fuel_is_counted_on_no_more_workers_than_are_allowed() {
    let (fake, names) = (machine(&[(10, 50)]), ["a", "b", "c", "d"].map(str::to_owned));
    let timed = names.iter().map(|name| TimedJob { name: name.clone(), ..timed_job() }).collect();
    let runnables = names.map(|name| (name, runnable(&fake))).into();
    executor(1).run(&Jobs { scored: Vec::new(), timed }, &runnables, &HashMap::new());
    assert_eq!(fake.log.lock().unwrap().most_busy_workers, 1);
}

#[test]
fn a_batch_grows_to_about_five_milliseconds() {
    let fake = machine(&[(10, 50)]);
    assert_eq!(time(&fake, None).samples.len(), 10);
    assert_eq!(fake.log.lock().unwrap().batches.last().unwrap().iterations, 500);
}

#[test]
fn a_new_golden_is_the_middle_of_three() {
    let fake = machine(&[(300, 50), (100, 50), (200, 50)]);
    let kept = time(&fake, None).cost.time.unwrap().mean;
    assert_eq!(((kept * 1e3).round(), fake.log.lock().unwrap().fresh_workers), (200.0, 2));
}

#[test]
fn a_time_counts_at_once_if_it_agrees_and_else_only_if_it_stays_out() {
    assert_eq!(against_100_microseconds(&[(105, 50)]), (105.0, 1));
    assert_eq!(against_100_microseconds(&[(200, 50), (200, 50), (105, 50)]), (105.0, 3));
    assert_eq!(
        against_100_microseconds(&[(400, 50), (200, 50), (300, 50), (500, 50), (200, 50), (100, 50)]),
        (300.0, 5)
    );
}

#[test]
fn a_disturbed_machine_is_waited_for_but_not_for_ever() {
    let mut spells = vec![(200, 100); 10];
    assert_eq!(against_100_microseconds(&[&spells[..], &[(100, 50)]].concat()), (100.0, 11));
    spells.truncate(1);
    let (kept, attempts) = against_100_microseconds(&spells);
    assert!(kept == 200.0 && (20..40).contains(&attempts), "{kept} after {attempts}");
}

#[test]
fn a_backend_that_cannot_count_gives_time_alone() {
    let mut fake = Arc::into_inner(machine(&[(10, 50)])).unwrap();
    fake.capabilities.counts = false;
    let cost = time(&Arc::new(fake), None).cost;
    assert!(cost.counts.is_none() && cost.time.is_some());
}

#[test]
fn fuel_is_counted_over_as_many_calls_as_its_golden_was() {
    let mut golden = time(&machine(&[(10, 50)]), None).cost;
    golden.counts.as_mut().unwrap().calls = Some(8);
    assert_eq!(time(&machine(&[(10, 50)]), Some(golden)).cost.counts.unwrap().calls, Some(8));
}

/// Takes the microseconds of OLD and NEW in each process. Returns the processes used, and NEW's samples in the verdict.
fn in_turns(processes: &[(u64, u64)]) -> (usize, Vec<f64>) {
    let in_order = |(index, &(old, new)): (usize, &(u64, u64))| if index % 2 == 0 { [old, new] } else { [new, old] };
    let fake = machine(&Vec::from_iter(processes.iter().enumerate().flat_map(in_order).map(|time| (time, 50))));
    let runnables = [(NAME.into(), runnable(&fake))].into();
    let turns = executor(1).time_in_turns(&[timed_job()], &runnables, &runnables).remove(0).unwrap();
    (fake.log.lock().unwrap().fresh_workers, turns.new.samples)
}

#[test]
fn two_builds_get_fresh_processes_until_their_ratio_is_clear() {
    assert_eq!(in_turns(&[(1000, 1000)]), (6, vec![1.0; 30]));
    // NEW is 2% slower on average, which is the limit itself.
    assert_eq!(in_turns(&[(1000, 1071), (1000, 971)].repeat(24)).0, 48);
}

#[test]
fn a_suspect_time_is_judged_on_new_processes_alone() {
    assert_eq!(in_turns(&[[(1000, 1100); 6], [(1000, 1000); 6]].concat()), (12, vec![1.0; 30]));
}

#[test]
fn a_failure_of_the_old_build_is_marked() {
    let runnables = [(NAME.into(), runnable(&machine(&[])))].into();
    assert!(executor(1).time_in_turns(&[timed_job()], &runnables, &runnables).remove(0).err().unwrap().in_old);
}
