//! Confirms a patch by running the user's own command on the whole suite.
//!
//! Invariant: only this file can make a [`Verified`], because that is what lets a change be called a fix.

use kinglet_base::{Cancel, ChangeSet};
use kinglet_runner::{Failure, RunOptions, TestId};
use std::time::Duration;

use super::{Verifier, ids};
use crate::edit::Patch;
use crate::error::RepairError;

/// With a patch, the suite and its build may take this many times as long as without, and [`SUITE_SLACK`] more.
const SUITE_SLOWDOWN: u32 = 3;
const SUITE_SLACK: Duration = Duration::from_secs(6);

/// A change with which the user's own command ran on the whole suite, and nothing newly failed.
#[derive(Debug)]
pub struct Verified {
    /// The files exactly as they were tested.
    pub changes: ChangeSet,
    /// The chosen tests that pass with the change, and fail without it.
    pub fixed: Vec<TestId>,
    /// The chosen tests that the change does not fix.
    pub unfixed: Vec<TestId>,
    /// How many tests that were not chosen fail both with and without the change.
    pub old_failures: usize,
    /// How many tests pass with the change, or `None` if the runner does not count them.
    pub passed: Option<usize>,
    _seal: Seal,
}

/// Keeps all other modules, in this crate too, from constructing a [`Verified`].
#[derive(Debug)]
struct Seal;

impl Verifier<'_, '_> {
    /// Runs the user's own command on the whole suite, and returns `None` if the patch does not hold up there.
    /// `unfixed` are the chosen tests that are expected to go on failing.
    pub fn confirm(
        &mut self,
        patch: &Patch,
        unfixed: &[Failure],
        cancel: &Cancel,
    ) -> Result<Option<Verified>, RepairError> {
        let baseline_time = self.ensure_baseline(cancel)?;
        let timeout = self.confirmation_timeout(baseline_time);
        if self.breaks_a_regression_test(patch, timeout, cancel)? {
            return Ok(None);
        }

        let changes = self.harness.changes(patch);
        let report =
            self.harness.tester.run(&changes, RunOptions { time: timeout, ..RunOptions::default() }, cancel)?;
        let unfixed = ids(unfixed);
        let fixed: Vec<_> = self.chosen_ids().into_iter().filter(|test| !unfixed.contains(test)).collect();
        if !self.is_no_worse(&report) || self.hides_failures(&report) || self.fixed_in(&report) != fixed {
            self.add_regression_tests(&report);
            return Ok(None);
        }

        self.check_repeatable(patch, &fixed, timeout, cancel)?;
        let is_chosen = |test: &TestId| unfixed.iter().any(|chosen| chosen.covers(test));
        let old_failures = report.failing().iter().filter(|test| !is_chosen(test)).count();
        Ok(Some(Verified { changes, fixed, unfixed, old_failures, passed: report.passed, _seal: Seal }))
    }

    /// Runs the whole suite on the unchanged project unless that has been done, and returns how long it took.
    fn ensure_baseline(&mut self, cancel: &Cancel) -> Result<Duration, RepairError> {
        if self.baseline.is_none() {
            self.baseline = Some(self.harness.tester.run(&ChangeSet::default(), RunOptions::default(), cancel)?);
        }
        match &self.baseline {
            Some(baseline) if baseline.finished() => Ok(baseline.outcome.elapsed),
            _ => Err(RepairError::SuiteUnfinished),
        }
    }

    /// Returns the timeout for the confirming run. It is `None` if the baseline failed as a whole command, since the
    /// suite may never have started and its real duration is unknown.
    fn confirmation_timeout(&self, baseline_time: Duration) -> Option<Duration> {
        if self.chosen.iter().any(|failure| failure.id.is_whole_command()) {
            return None;
        }
        Some((baseline_time + self.usual_time) * SUITE_SLOWDOWN + SUITE_SLACK)
    }
}
