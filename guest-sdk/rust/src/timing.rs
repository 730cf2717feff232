//! The loop of a timed benchmark. Inputs are made before the measured region, and results dropped after it.

use std::any::type_name;
use std::fmt::Debug;
use std::hint::black_box;
use std::mem::needs_drop;

/// Runs some iterations.
pub type Runner = Box<dyn FnMut(u32) -> Result<(), String>>;

/// Calls `call` on each of `iterations` inputs from `make`.
pub fn measure<I, O>(
    iterations: u32,
    mut make: impl FnMut() -> I,
    mut call: impl FnMut(&mut I) -> Result<O, String>,
) -> Result<(), String> {
    if is_undone(type_name::<O>()) {
        return Err(format!("it returns work that nothing runs, in a `{}`: finish that inside it", type_name::<O>()));
    }
    let mut inputs: Vec<I> = (0..iterations).map(|_| make()).collect();
    let mut outputs = Vec::with_capacity(if needs_drop::<O>() { inputs.len() } else { 0 });
    #[cfg(target_family = "wasm")]
    crate::abi::start_region();
    for input in &mut inputs {
        let output = black_box(call(black_box(input))?);
        if needs_drop::<O>() {
            outputs.push(output);
        }
    }
    #[cfg(target_family = "wasm")]
    crate::abi::stop_region();
    Ok(())
}

/// Whether a type holds a closure or an async block of the benchmark's own, or an iterator's adapter.
fn is_undone(name: &str) -> bool {
    let is_own_closure = |path: &str| {
        let owner = path.rsplit("::").find(|part| *part != "{{closure}}");
        path.ends_with("{{closure}}") && owner.is_some_and(|owner| owner.starts_with("bench_"))
    };
    name.contains("::iter::adapters::") || name.split(['<', '>', '(', ')', ',', ' ', ';']).any(is_own_closure)
}

pub fn check_input(was_empty: bool, is_empty: bool) -> Result<(), String> {
    if is_empty && !was_empty {
        return Err("it has used up its `input`, so later calls do nothing: make that `fresh`".to_owned());
    }
    Ok(())
}

/// Method lookup prefers this to [`IsOpaque`] in `(&input).is_known_empty()`.
pub trait IsCollection<'a> {
    fn is_known_empty(&'a self) -> bool;
}
impl<'a, T: 'a> IsCollection<'a> for T
where
    &'a T: IntoIterator,
{
    // The hint takes nothing out, and waits for nothing.
    fn is_known_empty(&'a self) -> bool {
        self.into_iter().size_hint().1 == Some(0)
    }
}

pub trait IsOpaque {
    fn is_known_empty(&self) -> bool {
        false
    }
}
impl<T> IsOpaque for &T {}

/// Picks how to finish a result from its type: `(&result).finisher().finish(result)`.
/// Method lookup prefers the first two traits, which take one reference fewer.
pub trait IsLazy {
    fn finisher(&self) -> Exhaust {
        Exhaust
    }
}
impl<T: Iterator> IsLazy for T {}

pub trait IsFallible {
    fn finisher(&self) -> Propagate {
        Propagate
    }
}
impl<T, E: Debug> IsFallible for Result<T, E> {}

pub trait IsPlain {
    fn finisher(&self) -> Keep {
        Keep
    }
}
impl<T> IsPlain for &T {}

pub struct Exhaust;
pub struct Propagate;
pub struct Keep;

impl Exhaust {
    pub fn finish(self, items: impl Iterator) -> Result<(), String> {
        items.for_each(|item| drop(black_box(item)));
        Ok(())
    }
}

impl Propagate {
    /// Failing fast must not pass for being fast.
    pub fn finish<T, E: Debug>(self, result: Result<T, E>) -> Result<T, String> {
        result.map_err(|error| format!("{error:?}"))
    }
}

impl Keep {
    pub fn finish<T>(self, result: T) -> Result<T, String> {
        Ok(result)
    }
}
