//! Compares a run with the baseline, and remembers the tests that candidates break.
//!
//! Wrong candidates tend to break the same few tests, so running those first saves most runs of the suite.

use kinglet_base::Cancel;
use kinglet_runner::{Report, TestId};
use kinglet_workspace::WorkspaceError;
use std::time::Duration;

use super::Verifier;
use crate::edit::Patch;

/// How many of the tests that candidates have broken are kept to try others on.
const MAX_REGRESSION_TESTS: usize = 12;
/// How many of those tests may come from one run.
const MAX_FROM_ONE_RUN: usize = 2;

impl Verifier<'_, '_> {
    /// Whether `patch` breaks one of the tests that earlier candidates broke.
    pub(super) fn breaks_a_regression_test(
        &mut self,
        patch: &Patch,
        timeout: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<bool, WorkspaceError> {
        if self.regression_tests.is_empty() {
            return Ok(false);
        }
        let report = self.harness.run(patch, &self.regression_tests, timeout, cancel)?;
        Ok(!self.regression_tests.iter().all(|test| report.passes(test)))
    }

    /// Remembers some of the tests that newly fail in `report`, and forgets the oldest if there are too many.
    pub(super) fn add_regression_tests(&mut self, report: &Report) {
        let broken = self.new_failures(report).into_iter().filter(|test| test.name().is_some());
        self.regression_tests.splice(..0, broken.take(MAX_FROM_ONE_RUN));
        self.regression_tests.truncate(MAX_REGRESSION_TESTS);
    }

    /// Returns the chosen tests that pass in `report`.
    pub(super) fn fixed_in(&self, report: &Report) -> Vec<TestId> {
        self.chosen_ids().into_iter().filter(|test| report.passes(test)).collect()
    }

    /// Returns the tests that fail in `report`, and are neither flaky nor failing in the baseline.
    pub(super) fn new_failures(&self, report: &Report) -> Vec<TestId> {
        let known: Vec<_> = self.baseline.iter().flat_map(Report::failing).chain(self.flaky.iter().cloned()).collect();
        report.failing().into_iter().filter(|test| !known.iter().any(|old| old.covers(test))).collect()
    }

    /// Whether no test in a run of the whole suite newly fails, and none was skipped or cut off by an early exit.
    pub(super) fn is_no_worse(&self, report: &Report) -> bool {
        let passed_before = self.baseline.as_ref().and_then(|baseline| baseline.passed);
        let expected =
            passed_before.map(|passed| (passed + self.fixed_in(report).len()).saturating_sub(self.flaky.len()));
        report.finished() && self.new_failures(report).is_empty() && report.passed >= expected
    }

    /// Whether a structured report or the exit status shows a new failure or a lost test that the list of failing tests
    /// misses. Flaky tests are ignored.
    pub(super) fn hides_failures(&self, report: &Report) -> bool {
        let Some(baseline) = &self.baseline else { return false };
        let worse = report.new_failures(baseline).into_iter().map(|failure| failure.id);
        let lost = report.lost_tests(baseline).into_iter().filter(|test| !test.is_whole_command());
        worse.chain(lost).any(|test| self.flaky.iter().all(|flaky| flaky.name() != test.name()))
    }
}
