//! The commands and their arguments.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use pybench_core::plan::Partition;
use pybench_engine::SLURM_TASK_COMMAND;
use pybench_engine::config::{Flags, Slurm};

use crate::flags::{
    CargoArgs, JudgeArgs, OutputArgs, SandboxArgs, SelectionArgs, StarterChoice, StoreArgs, add_setting, count,
};

/// The largest job array that Slurm can be set up for.
const MOST_SLURM_TASKS: usize = 4_000_000;

/// Tells you whether a change made your code worse. With no command, `run` is meant.
#[derive(Parser)]
#[command(
    name = "pybench",
    version,
    after_help = "Exit code: 2 if anything could not be judged, else 1 if a benchmark regressed, else 0."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run benchmarks and judge them against their baselines; save those that are new
    Run(RunArgs),
    /// Rerun benchmarks and overwrite their baselines and goldens
    Update(UpdateArgs),
    /// Keep what is stored for a benchmark or a sweep under its new name
    Rename(RenameArgs),
    /// Show the stored baselines and goldens
    Show(ShowArgs),
    /// List benchmarks and their settings, running none
    List(ListArgs),
    /// Judge builds, score files or git revisions against each other, touching no baseline
    Compare(CompareArgs),
    /// Find the commit that made a benchmark worse, by running today's benchmarks on each commit's code
    Bisect(BisectArgs),
    /// Run one seed with its output live, or profile a benchmark
    Replay(ReplayArgs),
    /// Build a source into one component file that needs no toolchain to run
    Build(BuildArgs),
    /// Write a first benchmark
    Init(InitArgs),
    /// Join the files of `run --partition` and judge them as one run
    Merge(MergeArgs),
    /// Show or clear the cache
    Cache(CacheArgs),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    #[command(name = SLURM_TASK_COMMAND, hide = true)]
    SlurmTask { task: usize },
}

/// What `run`, `update` and `merge` share.
#[derive(Args)]
pub struct VerdictArgs {
    /// Write the scores to this file: one row a value for .csv or .tsv, and else in the baseline's format
    #[arg(long, value_name = "FILE")]
    pub save_scores: Option<PathBuf>,
    /// Overwrite without asking, when updating
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub store: StoreArgs,
    #[command(flatten)]
    pub judge: JudgeArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Many machines")]
pub struct ClusterArgs {
    /// Run only this share of the seeds, and write it to --save-scores for `pybench merge`
    #[arg(long, value_name = "M/N", requires = "save_scores", conflicts_with = "slurm")]
    pub partition: Option<Partition>,
    /// Run as a Slurm job array of N tasks
    #[arg(long, value_name = "N", value_parser = count(MOST_SLURM_TASKS))]
    pub slurm: Option<usize>,
    /// An option for sbatch, such as --sbatch=--time=20; repeatable
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, requires = "slurm")]
    pub sbatch: Vec<String>,
}

/// What `run` and `update` share.
#[derive(Args)]
pub struct SuiteArgs {
    #[command(flatten)]
    pub selection: SelectionArgs,
    #[command(flatten)]
    pub verdict: VerdictArgs,
    #[command(flatten)]
    pub sandbox: SandboxArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub struct RunArgs {
    /// Store nothing, and make a missing baseline an error; on when CI is set
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub suite: SuiteArgs,
}

#[derive(Args)]
pub struct UpdateArgs {
    /// Store fresh seeds
    #[arg(long)]
    pub resample: bool,
    /// Store this many seeds
    #[arg(long, value_name = "N")]
    pub n_seeds: Option<usize>,
    /// Drop the baselines and goldens that no source defines any longer
    #[arg(long, conflicts_with_all = ["benches", "partition"])]
    pub prune: bool,
    #[command(flatten)]
    pub suite: SuiteArgs,
}

#[derive(Args)]
pub struct MergeArgs {
    /// The files that `--partition M/N --save-scores PART` wrote
    #[arg(value_name = "PART", required = true)]
    pub parts: Vec<PathBuf>,
    /// Accept the result, as `update` would
    #[arg(long, conflicts_with = "check")]
    pub update: bool,
    /// Store nothing, and make a missing baseline an error; on when CI is set
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub verdict: VerdictArgs,
}

#[derive(Args)]
pub struct RenameArgs {
    pub old: String,
    pub new: String,
    /// Overwrite what is stored under NEW
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub store: StoreArgs,
}

#[derive(Args)]
pub struct ShowArgs {
    /// Also show each commit that changed them, oldest first
    #[arg(long)]
    pub history: bool,
    /// Only the benchmarks with this name or glob; repeatable
    #[arg(long = "bench", value_name = "NAME")]
    pub benches: Vec<String>,
    #[command(flatten)]
    pub store: StoreArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
pub struct ListArgs {
    #[command(flatten)]
    pub selection: SelectionArgs,
    /// Print only the seeds to run, as CSV
    #[arg(long, conflicts_with = "format")]
    pub seeds: bool,
    #[arg(long, value_parser = ["human", "json"], default_value = "human")]
    pub format: String,
    #[command(flatten)]
    pub judge: JudgeArgs,
    #[command(flatten)]
    pub sandbox: SandboxArgs,
}

/// What `compare` and `bisect` share.
#[derive(Args)]
pub struct SidesArgs {
    /// Only the benchmarks with this name or glob; repeatable
    #[arg(long = "bench", value_name = "NAME")]
    pub benches: Vec<String>,
    /// Run this many seeds
    #[arg(long, value_name = "N")]
    pub n_seeds: Option<usize>,
    #[command(flatten)]
    pub judge: JudgeArgs,
    #[command(flatten)]
    pub sandbox: SandboxArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
pub struct CompareArgs {
    /// OLD and one or more NEW, each a benchmark path or a score file; with --against, the paths to compare
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Compare the working tree with this git revision
    #[arg(long, value_name = "REV")]
    pub against: Option<String>,
    /// Write NEW's scores to this file: one row a value for .csv or .tsv, and else in the baseline's format
    #[arg(long, value_name = "FILE")]
    pub save_scores: Option<PathBuf>,
    #[command(flatten)]
    pub sides: SidesArgs,
}

#[derive(Args)]
pub struct BisectArgs {
    /// A revision at which all was well
    pub good: String,
    /// A later one that is worse
    #[arg(default_value = "HEAD")]
    pub bad: String,
    /// Today's benchmark files or folders [default: `paths` in pybench.toml, or benchmarks]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Measure every commit, and list each that moved a result
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub sides: SidesArgs,
}

#[derive(Args)]
pub struct ReplayArgs {
    #[command(flatten)]
    pub selection: SelectionArgs,
    /// The seed of a scored benchmark
    #[arg(long)]
    pub seed: Option<u32>,
    /// Write a profile for https://profiler.firefox.com, and print the hottest functions
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    pub store: StoreArgs,
    #[command(flatten)]
    pub sandbox: SandboxArgs,
}

#[derive(Args)]
pub struct BuildArgs {
    /// Sources or folders [default: `paths` in pybench.toml, or benchmarks]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A .wasm file for one component, or a folder [default: the working directory]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Also pack files that git ignores, and the targets of links that leave the project
    #[arg(long)]
    pub include_private: bool,
    #[command(flatten)]
    pub cargo: CargoArgs,
}

#[derive(Args)]
pub struct InitArgs {
    #[arg(long, value_enum)]
    pub lang: StarterChoice,
    /// Where to write it [default: `paths` in pybench.toml, or benchmarks]
    pub folder: Option<PathBuf>,
}

#[derive(Args)]
pub struct CacheArgs {
    #[arg(value_parser = ["show", "clear"], default_value = "show")]
    pub action: String,
    /// When clearing, remove the installed toolchains too
    #[arg(long)]
    pub toolchains: bool,
}

impl VerdictArgs {
    pub fn flags(&self) -> Flags {
        let mut flags = Flags { outputs: self.save_scores.iter().cloned().collect(), ..Flags::default() };
        self.store.add_to(&mut flags);
        self.judge.add_to(&mut flags);
        self.output.add_to(&mut flags);
        flags
    }
}

impl SuiteArgs {
    pub fn flags(&self, n_seeds: Option<usize>) -> Flags {
        let mut flags = Flags { inputs: self.selection.paths.clone(), ..self.verdict.flags() };
        self.sandbox.add_to(&mut flags);
        add_setting(&mut flags, "n_seeds", n_seeds);
        flags.slurm = self.cluster.slurm.map(|tasks| Slurm { tasks, sbatch_options: self.cluster.sbatch.clone() });
        flags
    }
}

impl SidesArgs {
    pub fn flags(&self, paths: &[PathBuf], scores_file: Option<&PathBuf>) -> Flags {
        let mut flags =
            Flags { inputs: paths.into(), outputs: Vec::from_iter(scores_file.cloned()), ..Flags::default() };
        self.judge.add_to(&mut flags);
        self.sandbox.add_to(&mut flags);
        self.output.add_to(&mut flags);
        add_setting(&mut flags, "n_seeds", self.n_seeds);
        flags
    }
}

impl ShowArgs {
    pub fn flags(&self) -> Flags {
        let mut flags = Flags::default();
        self.store.add_to(&mut flags);
        self.output.add_to(&mut flags);
        flags
    }
}

impl BuildArgs {
    pub fn flags(&self) -> Flags {
        let mut flags = Flags { inputs: self.paths.clone(), ..Flags::default() };
        self.cargo.add_to(&mut flags);
        flags
    }
}

impl ListArgs {
    pub fn flags(&self) -> Flags {
        let mut flags = Flags { inputs: self.selection.paths.clone(), ..Flags::default() };
        self.judge.add_to(&mut flags);
        self.sandbox.add_to(&mut flags);
        flags
    }
}

impl ReplayArgs {
    pub fn flags(&self) -> Flags {
        let mut flags = Flags {
            inputs: self.selection.paths.clone(),
            outputs: self.profile.iter().cloned().collect(),
            ..Flags::default()
        };
        self.store.add_to(&mut flags);
        self.sandbox.add_to(&mut flags);
        flags
    }
}
