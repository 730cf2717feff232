//! The engine with no command line.

use std::sync::Arc;

use pybench_core::model::{Report, Status};
use pybench_core::policy::Proposal;
use pybench_engine::config::{Config, Environment, Flags};
use pybench_engine::{Runner, Selection, Unobserved};

use crate::support::*;

fn runner(project: &Project, shift: f64) -> Runner {
    let variables = [("PYBENCH_CACHE_DIR".into(), shared_cache().into())].into();
    let environment = Environment { folder: project.root.clone(), variables, executable: BINARY.into() };
    let flags = Flags { variables: vec![format!("SHIFT={shift}")], ..Flags::default() };
    Runner::new(Config::resolve(&flags, environment).unwrap(), Arc::new(Unobserved), Arc::default())
}

fn propose(runner: &Runner) -> Proposal {
    runner.run(&Selection::default(), runner.config().run_mode(false)).unwrap()
}

fn statuses(report: &Report) -> Vec<(&str, Status)> {
    report.outcomes.iter().map(|outcome| (outcome.id.name.as_str(), outcome.status)).collect()
}

#[test]
fn two_suites_run_at_once_in_one_process_and_store_only_what_is_accepted() {
    let suite = |name: &str, sign: f64, expected: Status| {
        let project = Project::new();
        let script = format!("export const {name} = (seed) => Math.random() + {sign} * process.env.SHIFT;");
        project.write("benchmarks/x.js", script);
        let first = runner(&project, 0.0);
        let proposal = propose(&first);
        assert_eq!((statuses(&proposal.report), proposal.changes.scores.len()), (vec![(name, Status::New)], 1));
        assert!(!project.path(BASELINE).exists());
        first.accept(proposal).unwrap();
        // Dropping one runner must leave the other's scratch folder and workers alone.
        drop(first);
        assert_eq!(statuses(&propose(&runner(&project, 0.5)).report), [(name, expected)]);
        assert_eq!(project.records(BASELINE).len(), 1);
    };
    std::thread::scope(|scope| {
        scope.spawn(|| suite("bench_up", 1.0, Status::Improved));
        scope.spawn(|| suite("bench_down", -1.0, Status::Fail));
    });
}
