//! The results as JUnit XML, for CI.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Outcome, Results, Status};

/// Formats the results. Durations are omitted, so that equal results give equal bytes.
pub(crate) fn to_xml(results: &[Results]) -> Result<String> {
    let mut report = Report::new("topopatch");
    report.add_test_suites(results.iter().map(|results| {
        let name = results.folder.display().to_string();
        let mut suite = TestSuite::new(&name);
        suite.add_test_cases(results.outcomes.iter().map(|outcome| case(&name, outcome)));
        if !results.gaps.is_empty() {
            suite.set_system_out(format!("Not exercised:\n{}", results.gaps.join("\n")));
        }
        suite
    }));
    Ok(report.to_string()?)
}

fn case(suite: &str, outcome: &Outcome) -> TestCase {
    let mut status = match outcome.status {
        Status::Passed | Status::Updated | Status::Removed => TestCaseStatus::success(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status
        .set_message(&outcome.summary)
        .set_description(&outcome.details);
    let mut case = TestCase::new(outcome.path.display().to_string(), status);
    case.set_classname(suite);
    case
}
