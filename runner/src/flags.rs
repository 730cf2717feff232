//! The groups of flags that commands share, and what each adds to the engine's [`Flags`].

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use pybench_core::judge::{Correction, Rule, SuiteOptions};
use pybench_core::model::{Filter, limits};
use pybench_core::settings::Assignment;
use pybench_engine::config::Flags;
use pybench_engine::report::Format;
use pybench_engine::{Selection, Starter};

/// Each is a process, and no machine has more cores.
const MOST_JOBS: usize = 4096;

pub fn count(most: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most as u64)
}

/// Gives the command line its own copy of an engine's enum, with help for each value.
macro_rules! choices {
    ($choices:ident => $engines:ident { $($(#[$meta:meta])* $value:ident,)* }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $choices {
            $($(#[$meta])* $value,)*
        }

        impl From<$choices> for $engines {
            fn from(choice: $choices) -> Self {
                match choice {
                    $($choices::$value => Self::$value,)*
                }
            }
        }
    };
}

choices!(RuleChoice => Rule {
    /// Severity, the worst step, drift, tails and collapsed seeds, in rounds
    Combined,
    /// Severity alone, as the Python pybench judges
    Severity,
});

choices!(CorrectionChoice => Correction {
    /// Share alpha among the benchmarks that changed
    Tarone,
    /// Give each benchmark all of alpha
    None,
});

choices!(FormatChoice => Format {
    Human,
    Json,
    Junit,
    Markdown,
    /// Version 0 of the Bencher Metric Format
    Bencher,
    /// Version 1, which new Bencher projects take
    BencherV1,
});

choices!(StarterChoice => Starter { Rust, Python, Js, C, });

pub fn add_setting(flags: &mut Flags, name: &str, value: Option<impl ToString>) {
    flags.settings.extend(value.map(|value| Assignment::new(name, value)));
}

#[derive(Args)]
pub struct SelectionArgs {
    /// Components, sources, folders or score files [default: `paths` in pybench.toml, or benchmarks, or the
    /// criterion and pytest-benchmark suites]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only the benchmarks with this name or glob; repeatable
    #[arg(long = "bench", value_name = "NAME")]
    pub benches: Vec<String>,
}

impl SelectionArgs {
    pub fn resolve(&self) -> Selection {
        Selection { paths: self.paths.clone(), filter: Filter::new(&self.benches) }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Stored files")]
pub struct StoreArgs {
    /// The baseline file [default: .pybench/baselines.jsonl]
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// The folder of golden files [default: .golden]
    #[arg(long, value_name = "DIR")]
    pub golden_dir: Option<PathBuf>,
}

impl StoreArgs {
    pub fn add_to(&self, flags: &mut Flags) {
        (flags.baseline, flags.golden_dir) = (self.baseline.clone(), self.golden_dir.clone());
    }
}

#[derive(Args)]
#[command(next_help_heading = "Verdict")]
pub struct JudgeArgs {
    /// The accepted rate of false alarms [default: 0.05]
    #[arg(long, allow_negative_numbers = true)]
    alpha: Option<String>,
    /// Ignore relative changes up to this size, such as 1% or 0.01
    #[arg(long, allow_negative_numbers = true)]
    min_effect: Option<String>,
    /// The most seeds for a close call, with the reserve [default: up to 8 times as many]
    #[arg(long, value_name = "N")]
    max_seeds: Option<String>,
    /// Judge a curve that stops early with its last value
    #[arg(long)]
    carry_forward: bool,
    /// Pair score files on the seeds that both sides have
    #[arg(long)]
    common_seeds: bool,
    /// How many sign patterns to draw [default: at least 4096]
    #[arg(long, value_parser = count(limits::PATTERNS))]
    n_perm: Option<usize>,
    #[arg(long, value_enum, default_value = "combined")]
    rule: RuleChoice,
    #[arg(long, value_enum, default_value = "tarone")]
    correction: CorrectionChoice,
}

impl JudgeArgs {
    pub fn add_to(&self, flags: &mut Flags) {
        add_setting(flags, "alpha", self.alpha.as_ref());
        add_setting(flags, "min_effect", self.min_effect.as_ref());
        add_setting(flags, "max_seeds", self.max_seeds.as_ref());
        add_setting(flags, "carry_forward", self.carry_forward.then_some(true));
        flags.pairs_common_seeds = self.common_seeds;
        flags.suite_options = SuiteOptions {
            rule: self.rule.into(),
            correction: self.correction.into(),
            n_perm: self.n_perm,
            rival_variants: 0,
        };
    }
}

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxArgs {
    /// How many seeds to run at once [default: all cores; natively 1]
    #[arg(short, long, value_parser = count(MOST_JOBS))]
    jobs: Option<usize>,
    /// The time for one seed, one timed batch or discovery [default: 5min]
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
    /// The memory of one instance [default: 2GiB]
    #[arg(long, value_name = "SIZE")]
    max_memory: Option<ByteSize>,
    /// A folder that benchmarks may read; repeatable
    #[arg(long = "dir", value_name = "HOST[::GUEST]")]
    dirs: Vec<String>,
    /// An environment variable for benchmarks; repeatable
    #[arg(long = "env", value_name = "KEY[=VALUE]")]
    variables: Vec<String>,
    /// Reuse no results; compiled code is still reused
    #[arg(long)]
    no_cache: bool,
    /// Run Python files in your own interpreter, outside the sandbox
    #[arg(long)]
    native: bool,
    #[command(flatten)]
    cargo: CargoArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Cargo")]
pub struct CargoArgs {
    /// Features to turn on, separated by commas or spaces; repeatable
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Leave the default features off
    #[arg(long)]
    no_default_features: bool,
    /// Turn all features on
    #[arg(long)]
    all_features: bool,
}

impl CargoArgs {
    pub fn add_to(&self, flags: &mut Flags) {
        self.features.iter().for_each(|text| flags.features.add_named(text));
        flags.features.leaves_out_default = self.no_default_features;
        flags.features.has_all = self.all_features;
    }
}

impl SandboxArgs {
    pub fn add_to(&self, flags: &mut Flags) {
        add_setting(flags, "timeout", self.timeout.as_ref());
        flags.jobs = self.jobs;
        flags.max_memory = self.max_memory.map(|size| size.as_u64());
        flags.dirs = self.dirs.clone();
        flags.variables = self.variables.clone();
        flags.no_cache = self.no_cache;
        flags.native = self.native;
        self.cargo.add_to(flags);
    }
}

#[derive(Clone)]
pub struct ReportFile {
    pub path: PathBuf,
    pub format: Format,
}

fn report_file(text: &str) -> Result<ReportFile> {
    Ok(ReportFile { path: text.into(), format: Format::of_file(text.as_ref())? })
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Show every step and metric, worst first
    #[arg(short, long)]
    pub verbose: bool,
    /// What to print on standard output
    #[arg(long, value_enum, default_value = "human")]
    pub format: FormatChoice,
    /// Also write a report: .json, .xml (JUnit), .md or .html; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = report_file)]
    pub reports: Vec<ReportFile>,
}

impl OutputArgs {
    pub fn add_to(&self, flags: &mut Flags) {
        flags.outputs.extend(self.reports.iter().map(|report| report.path.clone()));
    }
}
