//! Answers the runner by calling the program's own `main`, and hearing of each benchmark as that comes to it.
//!
//! A benchmark's point says which target of a `criterion_group!` defines it, and the others are passed over.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::abi::{Declaration, Scores};
use crate::Throughput;

/// A point is the target's number times this, plus the number of earlier namesakes in that target.
const POINTS_A_TARGET: usize = 1 << 16;
/// Stands before the number that tells namesakes apart.
const NUMBERING: &str = " #";

extern "C" {
    /// The name that `main` has under WASI.
    fn __main_void() -> i32;
}

pub struct Offer<'a> {
    pub name: String,
    pub group: &'a str,
    pub throughput: Option<&'a Throughput>,
    pub is_of_time: bool,
}

enum Task {
    Declare { found: Vec<Declaration>, targets_by_name: BTreeMap<String, Vec<usize>> },
    Run { name: String, target: usize, namesakes_to_pass: Option<usize>, iterations: u32 },
}

thread_local! {
    static TASK: RefCell<Option<Task>> = const { RefCell::new(None) };
    static RESULT: Cell<Option<Result<(), &'static str>>> = const { Cell::new(None) };
    static TARGETS_MET: Cell<usize> = const { Cell::new(0) };
    /// Counted from 1. It is 0 in a `main` that calls its benchmarks itself.
    static TARGET: Cell<usize> = const { Cell::new(0) };
}

fn run_main(task: Task) -> Option<Task> {
    TASK.set(Some(task));
    TARGETS_MET.set(0);
    // Cargo runs a benchmark in its package's folder. If the sandbox has none of that, a read says what it lacks.
    _ = std::env::set_current_dir(include_str!("working-folder").trim_end());
    // SAFETY: a benchmark target is a program, and nothing else calls its entry point.
    unsafe { __main_void() };
    TASK.take()
}

pub fn run_target(target: &mut dyn FnMut()) {
    if TARGET.get() != 0 {
        return target();
    }
    let number = TARGETS_MET.get() + 1;
    TARGETS_MET.set(number);
    if TASK.with_borrow(|task| !matches!(task, Some(Task::Run { target, .. }) if *target != number)) {
        TARGET.set(number);
        std::hint::black_box(target)();
        TARGET.set(0);
    }
}

/// Returns the iterations of the first batch, if this is the benchmark that is to be run.
pub fn offer(offer: Offer) -> Option<u32> {
    TASK.with_borrow_mut(|task| match task.as_mut()? {
        Task::Declare { found, targets_by_name } => {
            let earlier = targets_by_name.entry(offer.name.clone()).or_default();
            found.push(declaration(&offer, earlier));
            earlier.push(TARGET.get());
            None
        }
        Task::Run { name, target, namesakes_to_pass, iterations } => {
            let is_namesake =
                name.strip_prefix(&offer.name).is_some_and(|rest| rest.is_empty() || rest.starts_with(NUMBERING));
            let left = namesakes_to_pass.filter(|_| is_namesake && *target == TARGET.get())?;
            *namesakes_to_pass = left.checked_sub(1);
            (left == 0).then_some(*iterations)
        }
    })
}

pub fn conclude(result: Result<(), &'static str>) {
    RESULT.set(Some(result));
}

/// `earlier` has the target of each namesake so far.
fn declaration(Offer { name, group, throughput, is_of_time }: &Offer, earlier: &[usize]) -> Declaration {
    let point = TARGET.get() * POINTS_A_TARGET + earlier.iter().filter(|target| **target == TARGET.get()).count();
    let mut settings = vec![("pybench.adopted", point.to_string())];
    settings.extend((name != group).then(|| ("default.group", group.to_string())));
    settings.extend(throughput.map(|own| ("default.throughput", own.as_setting())));
    let other_measurement =
        "it has a measurement of its own, which pybench cannot take. Name it under `exclude` in pybench.toml";
    settings.extend((!is_of_time).then(|| ("pybench.error", other_measurement.to_owned())));
    let name = if earlier.is_empty() { name.clone() } else { format!("{name}{NUMBERING}{}", earlier.len() + 1) };
    Declaration::new(&name, true, &settings)
}

pub fn declare() -> Result<Vec<Declaration>, String> {
    match run_main(Task::Declare { found: Vec::new(), targets_by_name: BTreeMap::new() }) {
        Some(Task::Declare { found, .. }) if !found.is_empty() => Ok(found),
        _ => {
            Err("its `main` comes to no benchmark: does it lack `harness = false`, or is all behind a `cfg`?"
                .to_owned())
        }
    }
}

pub fn run(name: &str, point: usize, iterations: u32) -> Result<(), String> {
    let (target, namesakes_to_pass) = (point / POINTS_A_TARGET, Some(point % POINTS_A_TARGET));
    run_main(Task::Run { name: name.to_owned(), target, namesakes_to_pass, iterations });
    RESULT.take().unwrap_or(Err("it was not defined again when its function ran alone")).map_err(str::to_owned)
}

pub fn score(name: &str, _: usize, _: u32) -> Result<Scores, String> {
    Err(format!("{name} is timed"))
}

pub fn make_input(name: &str, _: usize) -> Result<(), String> {
    Err(format!("{name} is timed"))
}
