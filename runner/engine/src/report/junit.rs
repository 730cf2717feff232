use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::text::inert;
use super::{human, summary};
use pybench_core::model::{Outcome, Report, Status};

pub fn render(report: &Report) -> Result<String> {
    let mut suite = TestSuite::new("pybench");
    suite.add_test_cases(report.outcomes.iter().map(test_case));
    let mut document = quick_junit::Report::new("pybench");
    document.add_test_suite(suite);
    Ok(document.to_string()?)
}

fn test_case(outcome: &Outcome) -> TestCase {
    let (headline, details) = (summary::headline(outcome), human::details(outcome));
    let mut status = match outcome.status {
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Skip => TestCaseStatus::skipped(),
        _ => TestCaseStatus::success(),
    };
    status.set_type(outcome.status.label()).set_message(&headline).set_description(&details);
    let mut case = TestCase::new(inert(&outcome.id.name), status);
    case.set_classname(format!("pybench.{}", outcome.kind.map_or("suite", |kind| kind.label())));
    if outcome.status > Status::Error {
        case.set_system_out(format!("{}: {headline}\n{details}", outcome.status.label()).trim_end());
    }
    case
}
