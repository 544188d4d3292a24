//! Makes a [`Report`] of a command's output and its structured reports. Formats are recognised by the output alone, so
//! they are also read through `make test` or a script.

mod frames;
mod obstacles;

use kinglet_workspace::{CommandOutput, ExitReason};
use lazy_regex::regex;
use std::collections::BTreeMap;

use crate::junit::TestCase;
use crate::runners::{self, ParsedFailure};
use crate::{Failure, Report, TestId, TestStatus};
pub use frames::FrameLocator;

/// Reads what a command's output shows. `narrowed` says that it ran only some of the tests.
pub fn report(outcome: CommandOutput, narrowed: bool, locator: &FrameLocator) -> Report {
    report_with_cases(outcome, &[], narrowed, locator)
}

/// Reads what a command's output shows together with the `cases` of its structured reports.
pub(crate) fn report_with_cases(
    outcome: CommandOutput,
    cases: &[TestCase],
    narrowed: bool,
    locator: &FrameLocator,
) -> Report {
    let output = locator.relative_paths(&outcome.output.replace('\t', "    "));
    let parsed = runners::parse(&output);
    let passed = parsed.passed.or_else(|| count_passing(cases));

    let mut failed = without_duplicates(parsed.failures);
    let only_in_reports = failures_not_in(&failed, cases, locator);
    failed.extend(only_in_reports);
    if failed.is_empty() && outcome.ending != ExitReason::Exited(0) && !(narrowed && only_lacks_coverage(&output)) {
        failed.push(ParsedFailure::of_whole_command(&output));
    }
    let failures = failed.into_iter().map(|failure| diagnose(failure, outcome.ending, locator)).collect();
    Report { passed, narrowed, failures, cases: statuses(cases), outcome: CommandOutput { output, ..outcome } }
}

/// How many of `cases` passed, or `None` if there was no structured report.
fn count_passing(cases: &[TestCase]) -> Option<usize> {
    if cases.is_empty() {
        return None;
    }
    Some(cases.iter().filter(|case| case.status == TestStatus::Passed).count())
}

/// Keeps the first failure of each test.
fn without_duplicates(failures: Vec<ParsedFailure>) -> Vec<ParsedFailure> {
    let mut distinct: Vec<ParsedFailure> = Vec::new();
    for failure in failures {
        if distinct.iter().all(|known| known.id != failure.id) {
            distinct.push(failure);
        }
    }
    distinct
}

/// The failed `cases` that are not among the failures in the output. Those are preferred, since they have the ids by
/// which tests are selected.
fn failures_not_in(in_output: &[ParsedFailure], cases: &[TestCase], locator: &FrameLocator) -> Vec<ParsedFailure> {
    let failed = cases.iter().filter(|case| matches!(case.status, TestStatus::Failed(_)));
    let missed = failed.filter(|case| !in_output.iter().any(|known| names_case(&known.id, &case.id)));
    missed.map(|case| ParsedFailure { id: case.id.clone(), detail: locator.relative_paths(&case.detail) }).collect()
}

/// Whether `id`, from the output, means the same test as `case`, from a report. A report gives a test no file, and
/// names a file that cannot be loaded as a module.
fn names_case(id: &TestId, case: &TestId) -> bool {
    match id.name() {
        Some(name) => case.name() == Some(name),
        None => !case.0.contains("::"),
    }
}

/// A threshold for coverage fails any run of only some tests.
fn only_lacks_coverage(output: &str) -> bool {
    regex!(r"(?i)required test coverage of .* not reached|coverage .*threshold").is_match(output)
}

/// Finds where in the project a test failed, and whether something kept it from running.
fn diagnose(failure: ParsedFailure, ending: ExitReason, locator: &FrameLocator) -> Failure {
    let ParsedFailure { id, detail } = failure;
    let frames = locator.frames(&detail);
    let obstacle = obstacles::find(&id, &detail, &frames, ending);
    Failure { id, detail, frames, obstacle }
}

/// The status of each test. Tests may share a name, and then the worst counts.
fn statuses(cases: &[TestCase]) -> BTreeMap<TestId, TestStatus> {
    let mut statuses = BTreeMap::new();
    for case in cases {
        let known = statuses.entry(case.id.clone()).or_insert(TestStatus::Passed);
        *known = match (*known, case.status) {
            (TestStatus::Failed(earlier), TestStatus::Failed(more)) => TestStatus::Failed(earlier + more),
            (TestStatus::Failed(_), _) | (_, TestStatus::Passed) => *known,
            (_, worse) => worse,
        };
    }
    statuses
}
