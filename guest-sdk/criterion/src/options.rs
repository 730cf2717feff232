//! The types of the options that are ignored.

#[derive(Clone, Copy, Debug)]
pub enum AxisScale {
    Linear,
    Logarithmic,
}

#[derive(Clone, Debug, Default)]
pub struct PlotConfiguration {}

impl PlotConfiguration {
    ignored!(owned: summary_scale(AxisScale));
}

#[derive(Clone, Copy, Debug)]
pub enum PlottingBackend {
    Gnuplot,
    Plotters,
    None,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum SamplingMode {
    #[default]
    Auto,
    Linear,
    Flat,
}

pub mod profiler {
    use std::path::Path;

    pub trait Profiler {
        fn start_profiling(&mut self, benchmark: &str, folder: &Path);
        fn stop_profiling(&mut self, benchmark: &str, folder: &Path);
    }
}
