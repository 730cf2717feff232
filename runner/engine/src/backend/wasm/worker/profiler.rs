//! Records a profile for the Firefox Profiler: of WebAssembly's stack, or of Python's.

use std::time::{Duration, Instant};

use wasmtime::component::{Component, ComponentExportIndex, Linker};
use wasmtime::{AsContext, GuestProfiler, Result, StoreContextMut, WasmBacktrace};

use super::instance::{Host, Instance};
use super::watchdog::{self, PROFILE_TICK};
use crate::backend::stacks::{PROFILE_NAME, StackProfile};

/// A function's share is then good to a percent or two.
const ENOUGH_SAMPLES: usize = 1000;
/// How long a benchmark is repeated to get them, at most.
const PATIENCE: Duration = Duration::from_secs(3);
/// CPython calls the hooks of `pybench_sampler.py` through functions that start so.
const PYTHON_HOOK: &str = "_Py_call_instrumentation";

pub struct Profiler {
    recorder: Recorder,
    /// Leave a timed benchmark's set-up out.
    region_only: bool,
    samples: usize,
    deadline: Instant,
}

enum Recorder {
    Wasm(GuestProfiler),
    Python(PythonRecorder),
}

/// Python's stack can be read only from inside. So samples wait for the next call or return, up to
/// which the stack stays the same.
struct PythonRecorder {
    start_sampling: ComponentExportIndex,
    profile: StackProfile,
    waiting: usize,
}

impl Profiler {
    pub fn new(component: &Component, region_only: bool, timeout: Duration) -> Result<Self> {
        let recorder = match component.get_export_index(None, "start-sampling") {
            Some(start_sampling) => Recorder::Python(PythonRecorder {
                start_sampling,
                profile: StackProfile::new(PROFILE_TICK),
                waiting: 0,
            }),
            None => Recorder::Wasm(GuestProfiler::new_component(
                component.engine(),
                PROFILE_NAME,
                PROFILE_TICK,
                component.clone(),
                [],
            )?),
        };
        Ok(Self { recorder, region_only, samples: 0, deadline: Instant::now() + PATIENCE.min(timeout / 2) })
    }

    pub fn wants_more(&self) -> bool {
        self.samples < ENOUGH_SAMPLES && Instant::now() < self.deadline
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let mut json = Vec::new();
        match self.recorder {
            Recorder::Wasm(profiler) => profiler.finish(&mut json)?,
            Recorder::Python(recorder) => json = recorder.profile.finish()?,
        }
        Ok(json)
    }
}

impl Instance {
    /// Has the profiler that this instance holds sample Python's functions, if it runs any.
    pub fn start_sampling(&mut self) -> Result<()> {
        let Some(Recorder::Python(recorder)) = self.store.data().profiler.as_ref().map(|own| &own.recorder) else {
            return Ok(());
        };
        let index = recorder.start_sampling;
        self.exports.get_typed_func::<(), ()>(&mut self.store, index)?.call(&mut self.store, ())
    }
}

/// Takes a sample, if the instance has a profiler.
pub fn tick(store: &mut StoreContextMut<Host>) {
    let is_outside_region = !store.data().region.is_open();
    let is_wanted = |profiler: &mut Box<Profiler>| !(profiler.region_only && is_outside_region);
    let Some(mut profiler) = store.data_mut().profiler.take_if(is_wanted) else { return };
    match &mut profiler.recorder {
        Recorder::Wasm(recorder) => {
            recorder.sample(store.as_context(), PROFILE_TICK);
            profiler.samples += 1;
        }
        Recorder::Python(recorder) => {
            // Counting the hooks would make small functions look slow.
            let trace = WasmBacktrace::force_capture(&*store);
            let mut names = trace.frames().iter().filter_map(|frame| frame.func_name());
            recorder.waiting += usize::from(!names.any(|name| name.starts_with(PYTHON_HOOK)));
        }
    }
    store.data_mut().profiler = Some(profiler);
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    let mut sampler = linker.instance("pybench:suite/sampler@1.0.0")?;
    sampler.func_wrap("is-due", |store, ()| {
        if store.data().traced.is_some() {
            return Ok((watchdog::is_half_spent(),));
        }
        let recorder = store.data().profiler.as_ref().map(|profiler| &profiler.recorder);
        Ok((matches!(recorder, Some(Recorder::Python(PythonRecorder { waiting: 1.., .. }))),))
    })?;
    sampler.func_wrap("report", |mut store, (names,): (Vec<String>,)| {
        if let Some(Profiler { recorder: Recorder::Python(recorder), samples, .. }) =
            store.data_mut().profiler.as_deref_mut()
        {
            recorder.profile.add(&names, std::mem::take(&mut recorder.waiting));
            *samples = recorder.profile.samples;
        } else if let Some(traced) = &mut store.data_mut().traced {
            *traced = names;
        }
        Ok(())
    })
}
