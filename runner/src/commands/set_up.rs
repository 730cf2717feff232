//! The commands around benchmarks: `init`, `build`, `rename`, `cache` and `completions`.

use std::path::Path;

use anyhow::Result;
use bytesize::ByteSize;
use clap::CommandFactory;
use pybench_core::model::Report;
use pybench_engine::cache::{Cache, Shelf};
use pybench_engine::config::{CacheConfig, Config, Environment, Flags};
use pybench_engine::report::human;
use pybench_engine::report::text::{inert, plural, shell_command, unrecognisable};
use pybench_engine::{Built, Renamed, Starter, files};

use super::Shell;
use crate::Exit;
use crate::args::{BuildArgs, CacheArgs, Cli, InitArgs, RenameArgs};

impl Shell {
    pub(super) fn init(&self, args: &InitArgs) -> Result<Exit> {
        let project = Config::resolve(&Flags::default(), Environment::of_this_process()?)?.project;
        let starter = Starter::from(args.lang).write(args.folder.as_ref().unwrap_or(&project.default_paths[0]))?;
        let mut command = vec!["pybench".to_owned()];
        command.extend(args.folder.iter().map(|folder| folder.display().to_string()));
        let starter = inert(&files::shown(&starter).display().to_string());
        self.terminal.print(&format!("wrote {starter}\nrun it with: {}\n", shell_command(&command)))?;
        Ok(Exit::Success)
    }

    pub(super) fn build(&self, args: &BuildArgs) -> Result<Exit> {
        match self.runner(&args.flags())?.build(
            &args.paths,
            args.output.as_deref().unwrap_or(Path::new("")),
            args.include_private,
        )? {
            Built::Files(paths) => {
                for path in paths {
                    self.terminal.print(&(unrecognisable(&inert(&path.display().to_string())) + "\n"))?;
                }
                Ok(Exit::Success)
            }
            Built::Problems(problems) => {
                self.terminal.log(&human::render(&Report::of_problems(problems), self.terminal.style()));
                Ok(Exit::Unjudged)
            }
        }
    }

    pub(super) fn rename(&self, args: &RenameArgs) -> Result<Exit> {
        let mut flags = Flags::default();
        args.store.add_to(&mut flags);
        for Renamed { from, to } in self.runner(&flags)?.rename(&args.old, &args.new, args.yes)? {
            self.terminal.print(&(inert(&format!("renamed {from} to {to}")) + "\n"))?;
        }
        Ok(Exit::Success)
    }

    pub(super) fn cache(&self, args: &CacheArgs) -> Result<Exit> {
        let cache = Cache::new(&CacheConfig::resolve(&Environment::of_this_process()?)?, self.stop.clone());
        let mut text = format!("{}\n", inert(&cache.root.display().to_string()));
        for shelf in Shelf::ALL {
            if args.action == "clear" && (shelf != Shelf::Toolchains || args.toolchains) {
                cache.clear(shelf)?;
            }
            let sizes: Vec<u64> = cache.entries(shelf).map(|entry| entry.size).collect();
            let size = ByteSize(sizes.iter().sum()).to_string();
            text += &format!("  {:<10} {size:>10}  {}\n", shelf.name(), plural(sizes.len(), "file"));
        }
        self.terminal.print(&format!("{text}bound: {}, toolchains apart (PYBENCH_CACHE_SIZE)\n", cache.bound))?;
        Ok(Exit::Success)
    }

    pub(super) fn completions(&self, shell: clap_complete::Shell) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "pybench", &mut script);
        self.terminal.print(&String::from_utf8_lossy(&script)).map(|()| Exit::Success)
    }
}
