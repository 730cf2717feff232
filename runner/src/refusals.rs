//! Refuses the flags that a command shares with others and would ignore.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches};
use pybench_engine::{has_score_ending, is_score_file};

use crate::args::{Cli, Command};

const JUDGING: [&str; 4] = ["n-perm", "rule", "correction", "common-seeds"];
const REPORTING: [&str; 4] = ["report", "format", "verbose", "check"];
const RUNNING: [&str; 8] = ["n-seeds", "jobs", "timeout", "max-memory", "dir", "env", "no-cache", "native"];

/// The flags that do nothing in this command, and why.
fn ignored(command: &Command) -> (Vec<&'static str>, &'static str) {
    let in_a_part =
        ([&JUDGING[..], &REPORTING].concat(), "with --partition, which judges nothing: give it to `pybench merge`");
    match command {
        Command::Run(args) if args.suite.cluster.partition.is_some() => in_a_part,
        Command::Update(args) if args.suite.cluster.partition.is_some() => in_a_part,
        Command::Update(args) if args.suite.selection.paths.iter().any(|path| has_score_ending(path)) => {
            (vec!["n-seeds", "max-seeds", "resample"], "on a score file, whose own seeds are stored")
        }
        Command::Merge(args) if !args.update => (vec!["yes"], "without --update"),
        Command::List(_) => {
            ([&JUDGING[..], &["no-cache", "jobs"]].concat(), "on `list`, which runs and judges nothing")
        }
        Command::Replay(_) => {
            (vec!["no-cache", "jobs", "golden-dir"], "on `replay`, which always runs one seed afresh")
        }
        Command::Cache(args) if args.action != "clear" => (vec!["toolchains"], "without `clear`"),
        Command::Compare(args) if args.against.is_none() && args.paths.iter().all(|path| is_score_file(path)) => {
            (RUNNING.into(), "on score files, where nothing is run")
        }
        Command::Compare(args) if args.against.is_none() && args.paths.iter().any(|path| is_score_file(path)) => {
            (vec!["n-seeds"], "beside a score file, whose seeds are the ones that are run")
        }
        Command::Compare(_) | Command::Bisect(_) | Command::Merge(_) => (vec!["common-seeds"], "without score files"),
        _ => (Vec::new(), ""),
    }
}

pub fn parse(arguments: Vec<OsString>) -> Result<Command> {
    let mut definition = Cli::command();
    let matches = definition.try_get_matches_from_mut(arguments).unwrap_or_else(|error| error.exit());
    let command = Cli::from_arg_matches(&matches)?.command;
    let (name, given) = matches.subcommand().expect("a command is required");
    let (flags, reason) = ignored(&command);
    for argument in definition.find_subcommand(name).expect("it was just parsed").get_arguments() {
        if let Some(flag) = argument.get_long().filter(|flag| flags.contains(flag))
            && given.value_source(argument.get_id().as_str()) == Some(ValueSource::CommandLine)
        {
            bail!("--{flag} has no effect {reason}");
        }
    }
    Ok(command)
}
