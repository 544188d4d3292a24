//! Builds a [`Report`] from a command's output and its structured (JUnit XML) reports. The format is recognised from
//! the output rather than the command, so a runner started by `make test` or a script is parsed too.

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

/// The failed `cases` that are missing from `in_output`. When a failure is in both, the one parsed from the output is
/// kept, because its id can be passed back to the runner to select the test.
fn failures_not_in(in_output: &[ParsedFailure], cases: &[TestCase], locator: &FrameLocator) -> Vec<ParsedFailure> {
    let failed = cases.iter().filter(|case| matches!(case.status, TestStatus::Failed(_)));
    let missed = failed.filter(|case| !in_output.iter().any(|known| names_case(&known.id, &case.id)));
    missed.map(|case| ParsedFailure { id: case.id.clone(), detail: locator.relative_paths(&case.detail) }).collect()
}

/// Whether `id`, from the output, means the same test as `case`, from a structured report. Report ids have no file
/// path, so only the test names are compared. A file that failed to load appears in a report as a bare module name.
fn names_case(id: &TestId, case: &TestId) -> bool {
    match id.name() {
        Some(name) => case.name() == Some(name),
        None => !case.0.contains("::"),
    }
}

/// Whether `output` reports a missed coverage threshold, which is expected when only some tests are run.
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

/// The status of each test. If several cases share an id, the worst status wins and their failure counts are added.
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
