//! Decides whether a test run has regressed from an earlier run of the same tests.

use kinglet_workspace::ExitReason;
use lazy_regex::regex;

use crate::{Failure, Report, TestId, TestStatus};

impl Report {
    /// What fails in this run and did not in `before`. Both must have finished.
    ///
    /// A worse exit status or pass count is a regression too, even if no newly failing test is named.
    pub fn new_failures(&self, before: &Self) -> Vec<Failure> {
        if self.found_no_tests() && before.found_no_tests() {
            return Vec::new();
        }
        let named: Vec<_> = self.failures.iter().filter(|failure| self.is_new(failure, before)).cloned().collect();
        if !named.is_empty() {
            return named;
        }
        let failing_more = self.cases.iter().filter(|(id, status)| fails_more(**status, before.cases.get(id)));
        let mut ids: Vec<_> = failing_more.map(|(id, _)| id.clone()).collect();
        ids.extend(newly_failing_subtests(&before.outcome.output, &self.outcome.output));
        if ids.is_empty() && self.ends_worse_than(before) {
            ids.push(TestId::whole_command());
        }
        ids.into_iter().map(|id| failure_with_whole_output(id, &self.outcome.output)).collect()
    }

    /// The tests that passed in `before` and are now skipped or missing. Without a structured report only the pass
    /// counts can be compared, so a drop is returned as [`TestId::whole_command`].
    pub fn lost_tests(&self, before: &Self) -> Vec<TestId> {
        let fewer_pass = self.passed < before.passed;
        if before.cases.is_empty() {
            return if fewer_pass { vec![TestId::whole_command()] } else { Vec::new() };
        }
        let is_lost = |id: &&TestId| match self.cases.get(id) {
            Some(status) => *status == TestStatus::Skipped,
            None => fewer_pass && !self.has_case_with_any_parameters(id),
        };
        let passed = before.cases.iter().filter(|(_, status)| **status == TestStatus::Passed);
        passed.map(|(id, _)| id).filter(is_lost).cloned().collect()
    }

    /// Whether `failure`, which is one of this run's, is a regression from `before`.
    fn is_new(&self, failure: &Failure, before: &Self) -> bool {
        let has_lost_tests = failure.id.name().is_none() && before.passed > self.passed;
        before.passes(&failure.id) || before.found_no_tests() || has_lost_tests
    }

    /// Whether this run has the test `id`, ignoring its parameters, which may be derived from the code that changed.
    fn has_case_with_any_parameters(&self, id: &TestId) -> bool {
        self.cases.keys().any(|other| without_parameters(other) == without_parameters(id))
    }

    /// Whether this run failed with a different exit reason than `before`. Some runners use the number of failures as
    /// their exit status, so a different status does not count if fewer tests fail.
    fn ends_worse_than(&self, before: &Self) -> bool {
        let ending = self.outcome.ending;
        ending != ExitReason::Exited(0)
            && ending != before.outcome.ending
            && self.failures.len() >= before.failures.len()
    }
}

/// The subtests that fail more often in the output `after` than in the output `before`.
///
/// Occurrences are counted rather than compared as sets, because Go tests in different packages may share a name.
fn newly_failing_subtests(before: &str, after: &str) -> Vec<TestId> {
    let mut known = failing_subtests(before);
    let mut new = Vec::new();
    for subtest in failing_subtests(after) {
        if let Some(index) = known.iter().position(|old| *old == subtest) {
            known.swap_remove(index);
        } else {
            new.push(TestId(subtest.to_owned()));
        }
    }
    new
}

/// The failing tests and subtests named in Go or unittest output. A [`Report`] merges a test's subtests under one id,
/// which would hide a new subtest failure in a test that already failed.
fn failing_subtests(output: &str) -> Vec<&str> {
    let heading = regex!(r"(?m)^ *--- FAIL: (\S+)|^={20,}\n(?:FAIL|ERROR): (\S+ \(.+)$");
    let names = heading.captures_iter(output).map(|found| {
        let (_, [name]) = found.extract();
        name
    });
    names.collect()
}

/// Whether a test that was known `before` has more failures `now`.
fn fails_more(now: TestStatus, before: Option<&TestStatus>) -> bool {
    match (now, before) {
        (TestStatus::Failed(now), Some(TestStatus::Failed(before))) => now > *before,
        (TestStatus::Failed(_), Some(_)) => true,
        _ => false,
    }
}

fn without_parameters(id: &TestId) -> Option<&str> {
    id.0.split('[').next()
}

/// A failure whose detail is all of `output`, for a test with no section of its own.
fn failure_with_whole_output(id: TestId, output: &str) -> Failure {
    Failure { id, detail: output.to_owned(), frames: Vec::new(), obstacle: None }
}
