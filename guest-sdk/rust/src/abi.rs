//! `suite.wit` in the canonical ABI, in front of the functions of `crate::suite`.
//!
//! Generated bindings would add thirty packages to every user's lock file. An instance is short-lived or only ever
//! asked to `run`, so results are not freed.

// It is the runner that reads the fields.
#![allow(dead_code)]

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::suite;

/// The linker makes a component of a module that says which world it has.
#[link_section = "component-type:pybench-suite"]
#[used]
static WORLD: [u8; include_bytes!("world.bin").len()] = *include_bytes!("world.bin");

#[link(wasm_import_module = "pybench:suite/region@1.0.0")]
extern "C" {
    #[link_name = "start"]
    fn import_start();
    #[link_name = "stop"]
    fn import_stop();
    #[link_name = "next-batch"]
    fn import_next_batch(option: *mut [u32; 2]);
}

extern "C" {
    fn __wasm_call_ctors();
}

/// Only a program's own entry point would do this by itself.
fn construct_statics() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if !IS_DONE.swap(true, Ordering::Relaxed) {
        // SAFETY: the linker provides it, and this is its one call.
        unsafe { __wasm_call_ctors() }
    }
}

pub fn next_batch() -> Option<u32> {
    let mut option = [0; 2];
    // SAFETY: the runner writes a tag and a number there.
    unsafe { import_next_batch(&mut option) };
    (option[0] != 0).then_some(option[1])
}

#[inline]
pub fn start_region() {
    // SAFETY: the runner's function takes and returns nothing.
    unsafe { import_start() }
}

#[inline]
pub fn stop_region() {
    // SAFETY: the same.
    unsafe { import_stop() }
}

#[repr(C)]
pub struct List<T>(*const T, usize);

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = Vec::from_iter(items).leak();
        Self(items.as_ptr(), items.len())
    }
}

pub type Text = List<u8>;

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.bytes().collect()
    }
}

#[repr(C)]
pub struct Named<T>(pub Text, pub T);

#[repr(C, u8)]
pub enum Value {
    Number(f64),
    Integer(i64),
}

#[repr(C, u8)]
pub enum Scores {
    Single(Value),
    Metrics(List<Named<Value>>),
    Steps(List<List<Named<Value>>>),
}

#[repr(C)]
pub struct Declaration {
    name: Text,
    is_timed: bool,
    settings: List<Named<Text>>,
    has_own_keywords: bool,
    /// Always absent: sweeps go among the settings, where there can be several.
    sweep: Absent<Named<List<Text>>>,
}

#[repr(C)]
struct Absent<T>(bool, MaybeUninit<T>);

impl<T> Absent<T> {
    fn new() -> Self {
        Self(false, MaybeUninit::uninit())
    }
}

impl Declaration {
    pub fn new(name: &str, is_timed: bool, settings: &[(&str, String)]) -> Self {
        let settings = settings.iter().map(|(name, text)| Named((*name).into(), text.as_str().into())).collect();
        Self { name: name.into(), is_timed, settings, has_own_keywords: false, sweep: Absent::new() }
    }
}

#[repr(C, u8)]
enum Answer<T> {
    Ok(T),
    Err(Text),
}

fn answer<T>(result: Result<T, String>) -> *const Answer<T> {
    Box::into_raw(Box::new(result.map_or_else(|error| Answer::Err(error.as_str().into()), Answer::Ok)))
}

/// # Safety
/// The runner has put this text into memory from the global allocator, and gives it away.
unsafe fn received(bytes: *mut u8, length: usize) -> String {
    String::from_raw_parts(bytes, length, length)
}

#[export_name = "pybench:suite/benchmarks@1.0.0#declare"]
extern "C" fn declare() -> *const Answer<List<Declaration>> {
    construct_statics();
    answer(suite::declare().map(List::from_iter))
}

#[export_name = "pybench:suite/benchmarks@1.0.0#score"]
unsafe extern "C" fn score(name: *mut u8, length: usize, point: usize, seed: u32) -> *const Answer<Scores> {
    construct_statics();
    answer(suite::score(&received(name, length), point, seed))
}

#[export_name = "pybench:suite/benchmarks@1.0.0#run"]
unsafe extern "C" fn run(name: *mut u8, length: usize, point: usize, iterations: u32) -> *const Answer<()> {
    // One that were left on the heap for each call would count as the benchmark's leak.
    const DONE: &Answer<()> = &Answer::Ok(());
    construct_statics();
    match suite::run(&received(name, length), point, iterations) {
        Ok(()) => DONE,
        error => answer(error),
    }
}

#[export_name = "pybench:suite/set-up@1.0.0#load"]
extern "C" fn load() -> *const Answer<Absent<Text>> {
    answer(Ok(Absent::new()))
}

#[export_name = "pybench:suite/set-up@1.0.0#make-input"]
unsafe extern "C" fn make_input(name: *mut u8, length: usize, point: usize) -> *const Answer<Absent<Text>> {
    construct_statics();
    answer(suite::make_input(&received(name, length), point).map(|()| Absent::new()))
}
