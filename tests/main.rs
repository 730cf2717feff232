//! One test program, so that the runner is linked once. Most tests drive the real `pybench` binary.

mod support;

mod baselines;
mod cache;
mod compare;
mod compatibility;
mod docs;
mod environments;
mod errors;
mod examples;
mod faults;
mod git;
mod html;
mod languages;
mod library;
mod limits;
mod meaning;
mod native;
mod numpy;
mod partitions;
mod project_file;
mod replay;
mod reports;
mod safety;
mod sandbox;
mod set_up;
mod simulation;
mod slurm;
mod snapshots;
mod sources;
mod statistics;
mod timed;
mod update;
mod verdict;
