//! Each command: its arguments go to the engine, and what comes back goes to the user.

mod inspect;
mod set_up;
mod verdict;

use std::sync::Arc;

use anyhow::Result;
use pybench_engine::config::{Config, Environment, Flags};
use pybench_engine::{Runner, Stop};

use crate::Exit;
use crate::args::Command;
use crate::terminal::Terminal;

/// What every command has around it.
pub struct Shell {
    pub terminal: Arc<Terminal>,
    pub stop: Arc<Stop>,
}

impl Shell {
    pub fn run(&self, command: Command) -> Result<Exit> {
        match command {
            Command::Run(args) => self.run_suite(&args),
            Command::Update(args) => self.update(&args),
            Command::Merge(args) => self.merge(&args),
            Command::Compare(args) => self.compare(&args),
            Command::Bisect(args) => self.bisect(&args),
            Command::Rename(args) => self.rename(&args),
            Command::Show(args) => self.show(&args),
            Command::List(args) => self.list(&args),
            Command::Replay(args) => self.replay(&args),
            Command::Build(args) => self.build(&args),
            Command::Init(args) => self.init(&args),
            Command::Cache(args) => self.cache(&args),
            Command::Completions { shell } => self.completions(shell),
            Command::SlurmTask { task } => {
                pybench_engine::slurm_task(
                    task,
                    Environment::of_this_process()?,
                    self.terminal.clone(),
                    self.stop.clone(),
                )?;
                Ok(Exit::Success)
            }
        }
    }

    fn runner(&self, flags: &Flags) -> Result<Runner> {
        let config = Config::resolve(flags, Environment::of_this_process()?)?;
        Ok(Runner::new(config, self.terminal.clone(), self.stop.clone()))
    }
}
