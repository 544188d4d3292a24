//! Catches flaky tests by repeating runs, both before a search and after it has found a patch.

use kinglet_base::Cancel;
use kinglet_runner::{Report, TestId};
use kinglet_workspace::WorkspaceError;
use std::time::{Duration, Instant};

use super::{Verifier, failure_of};
use crate::edit::Patch;
use crate::error::RepairError;

/// The time budget for repeating a run to detect flaky tests.
const REPEAT_TIME: Duration = Duration::from_millis(600);
const MAX_REPEATS: usize = 5;

impl Verifier<'_, '_> {
    /// Moves the chosen tests that do not fail in every quick run to `flaky`, and times such a run.
    pub(super) fn set_flaky_aside(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let chosen = self.chosen_ids();
        let reports = self.reproduce_failures(&chosen, cancel)?;
        self.chosen.clear();
        for test in chosen {
            let always_fails = reports.iter().all(|report| failure_of(report, &test).is_some());
            match reports.last().and_then(|report| failure_of(report, &test)) {
                Some(failure) if always_fails => self.chosen.push(failure.clone()),
                _ => self.flaky.push(test),
            }
        }
        self.run_time = reports.iter().map(|report| report.outcome.elapsed).min().unwrap_or_default();
        Ok(())
    }

    /// Runs `tests` repeatedly. A quick run's optimisations can hide a failure, so they are disabled one at a time
    /// until every test is seen to fail or none is left.
    fn reproduce_failures(&mut self, tests: &[TestId], cancel: &Cancel) -> Result<Vec<Report>, WorkspaceError> {
        loop {
            let reports = self.run_repeatedly(tests, cancel)?;
            let ever_fails = |test: &TestId| reports.iter().any(|report| failure_of(report, test).is_some());
            if tests.iter().all(ever_fails) || !self.harness.tester.drop_a_shortcut() {
                return Ok(reports);
            }
        }
    }

    fn run_repeatedly(&mut self, tests: &[TestId], cancel: &Cancel) -> Result<Vec<Report>, WorkspaceError> {
        let started = Instant::now();
        // A shared test session starts only with the second run; the first finds out which libraries to keep loaded.
        let least = if self.harness.tester.shares_session() { 2 } else { 1 };
        let mut reports = Vec::new();
        while reports.len() < least || (reports.len() < MAX_REPEATS && started.elapsed() < REPEAT_TIME) {
            reports.push(self.harness.run(&Patch::new(), tests, None, cancel)?);
        }
        Ok(reports)
    }

    /// Checks that the `fixed` tests keep passing with `patch` and keep failing without it.
    ///
    /// Over hundreds of candidates, a flaky test is bound to pass for one of them by chance.
    pub(super) fn check_repeatable(
        &mut self,
        patch: &Patch,
        fixed: &[TestId],
        timeout: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<(), RepairError> {
        let started = Instant::now();
        for _ in 0..MAX_REPEATS {
            let with = self.harness.run(patch, fixed, timeout, cancel)?;
            let without = self.harness.run(&Patch::new(), fixed, timeout, cancel)?;
            if let Some(test) = fixed.iter().find(|test| !with.passes(test) || without.passes(test)) {
                return Err(RepairError::Flaky(test.clone()));
            }
            if started.elapsed() >= REPEAT_TIME {
                break;
            }
        }
        Ok(())
    }
}
