//! The two ways to export benchmarks: the suite interface, and bare `bench-*` functions.

use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, ComponentType, InstancePre, Lift, Type};
use wasmtime::{AsContextMut, Result, format_err};

use self::bindings::exports::pybench::suite::benchmarks as wit;
use super::failure::GuestError;
use super::instance::{Host, Instance};
use super::region;
use crate::backend::wasm::protocol::{CompiledSource, Import, Imports};
use pybench_core::model::{Declaration, Entry, Kind, Metrics, Returned, Sweep, Value};
use pybench_core::settings::{Assignment, Declared};

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "suite" });
}

const SUITE: &str = "pybench:suite/benchmarks";

type BareMetrics = Vec<(String, f64)>;

#[derive(ComponentType, Lift)]
#[component(record)]
struct Compiled {
    bytecode: Vec<u8>,
    imports: Vec<Import>,
    #[component(name = "opening-imports")]
    opening: Vec<String>,
    #[component(name = "is-inert")]
    is_inert: bool,
}

/// The shapes that a bare export may have.
#[derive(Clone, Copy)]
pub enum Bare {
    Number,
    Metrics,
    Steps,
    Timed,
}

fn pair_list(ty: &Type) -> Option<(Type, Type)> {
    let Type::List(list) = ty else { return None };
    let Type::Tuple(tuple) = list.ty() else { return None };
    itertools::Itertools::collect_tuple(tuple.types())
}

fn bare_shape(function: &ComponentFunc) -> Option<Bare> {
    let is_metrics = |ty: &Type| matches!(pair_list(ty), Some((Type::String, Type::Float64)));
    let parameters: Vec<Type> = function.params().map(|(_, ty)| ty).collect();
    match (&parameters[..], function.results().next()) {
        ([], None) => Some(Bare::Timed),
        ([Type::U32], Some(Type::Float64)) => Some(Bare::Number),
        ([Type::U32], Some(ty)) if is_metrics(&ty) => Some(Bare::Metrics),
        ([Type::U32], Some(ty)) => {
            matches!(pair_list(&ty), Some((Type::S64, step)) if is_metrics(&step)).then_some(Bare::Steps)
        }
        _ => None,
    }
}

fn bare_declaration(export: &str, item: &ComponentItem) -> Declaration {
    let shape = if let ComponentItem::ComponentFunc(function) = item { bare_shape(function) } else { None };
    let kind = match shape {
        Some(Bare::Timed) => Ok(Kind::Timed),
        Some(_) => Ok(Kind::Scored),
        None => Err(format!(
            "the export `{export}` has the wrong signature. It must be `func()`, or `func(seed: u32)` returning \
             `f64`, `list<tuple<string, f64>>` or `list<tuple<s64, list<tuple<string, f64>>>>`"
        )),
    };
    let name = export.replace('-', "_");
    Declaration { bare_export: Some(export.to_owned()), ..Declaration::plain(&name, kind) }
}

fn suite_declaration(declared: wit::Declaration) -> Declaration {
    let assignments = declared.settings.into_iter().map(|(name, text)| Assignment { name, text }).collect();
    let kind = if declared.kind == wit::Kind::Scored { Kind::Scored } else { Kind::Timed };
    let sweep = declared.sweep.map(|sweep| Sweep { parameter: sweep.parameter, values: sweep.values });
    Declaration::of_suite(
        declared.name,
        kind,
        Declared { assignments, has_own_keywords: declared.has_own_keywords },
        sweep,
    )
}

fn suite_function(component: &Component, name: &str) -> Result<ComponentExportIndex> {
    let suite = component.get_export_index(None, format!("{SUITE}@1.0.0"));
    let function = suite.and_then(|suite| component.get_export_index(Some(&suite), name));
    function
        .ok_or_else(|| format_err!("it was built for a version of `{SUITE}` that this pybench lacks: upgrade pybench"))
}

pub fn declare(
    component: &InstancePre<Host>,
    ask: impl FnOnce(ComponentExportIndex) -> Result<Vec<Declaration>>,
) -> Result<Vec<Declaration>> {
    let (ty, engine) = (component.component().component_type(), component.engine());
    let bare = ty.exports(engine).filter(|(name, _)| name.starts_with("bench-"));
    let mut declarations: Vec<_> = bare.map(|(name, export)| bare_declaration(name, &export.ty)).collect();
    for (interface, export) in ty.exports(engine) {
        let ComponentItem::ComponentInstance(instance) = export.ty else { continue };
        for (name, _) in instance.exports(engine).filter(|(name, _)| name.starts_with("bench-")) {
            let cause = format!("it is inside the interface `{interface}`: export it from the world itself");
            declarations.push(Declaration::refused(&name.replace('-', "_"), cause));
        }
    }
    if ty.exports(engine).any(|(name, _)| name.starts_with(SUITE)) {
        declarations.extend(ask(suite_function(component.component(), "declare")?)?);
    }
    Ok(declarations)
}

/// A benchmark's function, looked up once for all instances.
pub enum Target<'a> {
    Suite {
        score: ComponentExportIndex,
        run: ComponentExportIndex,
        function: &'a str,
        point: u32,
        has_input: bool,
        is_adopted: bool,
    },
    Bare(ComponentExportIndex, Bare),
}

impl<'a> Target<'a> {
    pub fn find(component: &Component, entry: &'a Entry) -> Result<Self> {
        match entry {
            &Entry::Suite { ref function, point, has_input, is_adopted } => {
                let (score, run) = (suite_function(component, "score")?, suite_function(component, "run")?);
                Ok(Self::Suite { score, run, function, point, has_input, is_adopted })
            }
            Entry::Bare { export } => match component.get_export(None, export.as_str()) {
                Some((ComponentItem::ComponentFunc(function), index)) => {
                    bare_shape(&function).map(|shape| Self::Bare(index, shape))
                }
                _ => None,
            }
            .ok_or_else(|| format_err!("it has no benchmark `{export}`")),
        }
    }
}

fn numbers(metrics: BareMetrics) -> Metrics {
    metrics.into_iter().map(|(name, x)| (name, Value::Number(x))).collect()
}

fn value(value: wit::Value) -> Value {
    match value {
        wit::Value::Number(x) => Value::Number(x),
        wit::Value::Integer(x) => Value::Integer(x),
        wit::Value::Other(what) => Value::Other(what),
    }
}

fn values(metrics: wit::Metrics) -> Metrics {
    metrics.into_iter().map(|(name, x)| (name, value(x))).collect()
}

impl Instance {
    pub fn call<Parameters, Output>(&mut self, index: ComponentExportIndex, parameters: Parameters) -> Result<Output>
    where
        Parameters: wasmtime::component::ComponentNamedList + wasmtime::component::Lower,
        Output: Lift,
    {
        let function = self.exports.get_typed_func::<Parameters, (Output,)>(&mut self.store, index)?;
        Ok(function.call(&mut self.store, parameters)?.0)
    }

    pub fn declare(&mut self, function: ComponentExportIndex) -> Result<Vec<Declaration>> {
        let declared: Result<Vec<wit::Declaration>, String> = self.call(function, ())?;
        Ok(declared.map_err(GuestError)?.into_iter().map(suite_declaration).collect())
    }

    pub fn score(&mut self, target: &Target, seed: u32) -> Result<Returned> {
        Ok(match *target {
            Target::Suite { score, function, point, .. } => {
                let scores: Result<wit::Scores, String> = self.call(score, (function, point, seed))?;
                match scores.map_err(GuestError)? {
                    wit::Scores::Single(x) => Returned::Single(value(x)),
                    wit::Scores::Metrics(metrics) => Returned::Metrics(values(metrics)),
                    wit::Scores::Steps(steps) => Returned::Steps(steps.into_iter().map(values).collect()),
                }
            }
            Target::Bare(index, Bare::Metrics) => Returned::Metrics(numbers(self.call(index, (seed,))?)),
            Target::Bare(index, Bare::Steps) => {
                let steps: Vec<(i64, BareMetrics)> = self.call(index, (seed,))?;
                let with_step = |(step, metrics)| {
                    numbers(metrics).into_iter().chain([("step".to_owned(), Value::Integer(step))]).collect()
                };
                Returned::Steps(steps.into_iter().map(with_step).collect())
            }
            Target::Bare(index, _) => Returned::Single(Value::Number(self.call(index, (seed,))?)),
        })
    }

    pub fn call_run(&mut self, run: ComponentExportIndex, function: &str, point: u32, iterations: u32) -> Result<()> {
        Ok(self.call::<_, Result<(), String>>(run, (function, point, iterations))?.map_err(GuestError)?)
    }

    /// One batch of a timed benchmark.
    pub fn run(&mut self, target: &Target, iterations: u32) -> Result<()> {
        match *target {
            Target::Suite { run, function, point, .. } => self.call_run(run, function, point, iterations),
            Target::Bare(index, _) => {
                let function = self.exports.get_typed_func::<(), ()>(&mut self.store, index)?;
                region::start(self.store.as_context_mut())?;
                (0..iterations).try_for_each(|_| function.call(&mut self.store, ()))?;
                region::stop(self.store.as_context_mut())
            }
        }
    }

    pub fn compile_source(&mut self, component: &Component, path: &str, source: &[u8]) -> Result<CompiledSource> {
        let index = component.get_export_index(None, "compile-source");
        let index = index.ok_or_else(|| format_err!("it is not the Python interpreter"))?;
        let Compiled { bytecode, imports, opening, is_inert } = self.call(index, (path, source))?;
        Ok(CompiledSource { bytecode, imports: Imports { all: imports, opening, is_inert } })
    }
}
