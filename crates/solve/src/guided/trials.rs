//! Runs the project's checks and tests on candidates, and keeps count of why they were rejected.

use kinglet_base::{Cancel, ChangeSet, ProjectPath};
use kinglet_runner::{Failure, Report, RunOptions, TestId, Tester};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::{Guide, GuideResult, ProposedChange};
use crate::edit::Patch;
use crate::verify::{Change, Suites, affected_tests, is_prose, test_ids};

/// A quick run with a change may take this many times as long as the one without it.
const TIMEOUT_FACTOR: u32 = 3;
/// Added to the scaled timeout, so that a very fast suite is not mistaken for hung on a busy machine.
const TIMEOUT_SLACK: Duration = Duration::from_secs(5);
/// The user is told of at most this many reasons for which candidates were rejected.
const MAX_REPORTED_REASONS: usize = 4;

/// Tests one request's candidates, and counts the reasons for rejecting them.
pub struct CandidateTester<'g, 'w> {
    workspace: &'w Workspace,
    suites: Suites<'g, 'w>,
    /// The quick runs of the unchanged project, which are kept so that each is made only once.
    baselines: BTreeMap<BaselineKey, Report>,
    /// How many candidates were rejected for each reason.
    rejections: BTreeMap<String, usize>,
}

/// Tells one quick run of the unchanged project from another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct BaselineKey {
    folder: ProjectPath,
    command: String,
    tests: Vec<TestId>,
}

/// A quick run of the affected tests without a change, and one with it.
pub struct QuickRuns {
    /// The report on the unchanged project.
    pub before: Report,
    /// The report on the project with the change.
    pub after: Report,
}

impl QuickRuns {
    /// Describes what the change broke, if anything, phrased as a reason for [`CandidateTester::reject`].
    pub fn breakage(&self) -> Option<String> {
        let Self { before, after } = self;
        if !before.finished() {
            return None;
        }
        if !after.finished() {
            return Some("made the tests hang".to_owned());
        }
        if after.found_no_tests() && before.found_no_tests() {
            return None;
        }
        let failed_before = before.failing();
        let new_failure = after.failing().into_iter().find(|test| failed_before.iter().all(|old| !old.covers(test)));
        match new_failure {
            Some(test) if test.is_whole_command() => Some("did not build".to_owned()),
            Some(test) => Some(format!("failed {test}")),
            None if after.passed < before.passed => Some("stopped tests from running".to_owned()),
            None => None,
        }
    }
}

impl<'g, 'w> CandidateTester<'g, 'w> {
    /// Prepares to try one request's candidates with the project's `suites`. Nothing is run yet.
    pub fn new(workspace: &'w Workspace, suites: Suites<'g, 'w>) -> Self {
        Self { workspace, suites, baselines: BTreeMap::new(), rejections: BTreeMap::new() }
    }

    /// Counts one more rejected candidate. `why` is printed after the count, as in "3 did not parse".
    pub(super) fn reject(&mut self, why: impl Into<String>) {
        *self.rejections.entry(why.into()).or_default() += 1;
    }

    /// Lists the commonest reasons for which candidates were rejected, with their counts.
    pub(super) fn rejection_summary(&self) -> String {
        if self.rejections.is_empty() {
            return "the model changed nothing".to_owned();
        }
        let mut reasons: Vec<_> = self.rejections.iter().collect();
        reasons.sort_by_key(|(_, count)| Reverse(**count));
        reasons.truncate(MAX_REPORTED_REASONS);
        reasons.iter().map(|(why, count)| format!("{count} {why}")).collect::<Vec<_>>().join(", ")
    }

    /// Runs the tests that `changes` affect on the unchanged project, and returns their failures with full tracebacks.
    pub(super) fn existing_failures(
        &mut self,
        changes: &ChangeSet,
        cancel: &Cancel,
    ) -> Result<Vec<Failure>, WorkspaceError> {
        let affected = affected_tests(self.workspace, changes)?;
        let Some((tester, timeout)) = nearest_tester(&mut self.suites, changes) else { return Ok(Vec::new()) };
        let tests = test_ids(tester, &affected);
        let run = RunOptions { tests: &tests, time: Some(timeout), quick: false };
        Ok(tester.run(&ChangeSet::default(), run, cancel)?.failures)
    }

    /// Runs the tests that `changes` affect, without them and with them. Returns `None` if no tests can run.
    fn run_quickly(&mut self, changes: &ChangeSet, cancel: &Cancel) -> Result<Option<QuickRuns>, WorkspaceError> {
        let affected = affected_tests(self.workspace, changes)?;
        let Some((tester, timeout)) = nearest_tester(&mut self.suites, changes) else { return Ok(None) };
        let old_tests = test_ids(tester, affected.iter().filter(|path| path.under(self.workspace.root()).exists()));
        // New test files cannot run in the baseline. If all the affected ones are new, both runs use the whole suite.
        let tests = if old_tests.is_empty() { Vec::new() } else { test_ids(tester, &affected) };

        let key = BaselineKey { folder: tester.folder().clone(), command: tester.command(), tests: old_tests };
        if !self.baselines.contains_key(&key) {
            let run = RunOptions { tests: &key.tests, time: Some(timeout), quick: true };
            self.baselines.insert(key.clone(), tester.run(&ChangeSet::default(), run, cancel)?);
        }
        let before = self.baselines[&key].clone();
        if !before.finished() {
            return Ok(None);
        }

        let time = Some(before.outcome.elapsed * TIMEOUT_FACTOR + TIMEOUT_SLACK);
        let after = tester.run(changes, RunOptions { tests: &tests, time, quick: true }, cancel)?;
        Ok(Some(QuickRuns { before, after }))
    }
}

/// Returns the tester for the first changed file that is not prose, with its timeout for one run.
fn nearest_tester<'t, 'w>(
    suites: &'t mut Suites<'_, 'w>,
    changes: &ChangeSet,
) -> Option<(&'t mut Tester<'w>, Duration)> {
    suites.nearest(changes.paths().find(|path| !is_prose(path))?)
}

impl Guide<'_, '_> {
    /// Runs the tests that `patch` affects. Returns `None` if it cannot be written, or no tests can run.
    pub(super) fn quick_test(&mut self, patch: &Patch) -> GuideResult<Option<QuickRuns>> {
        self.report_doing("Testing a candidate");
        let Some(changes) = self.files.changes(patch) else { return Ok(None) };
        Ok(self.resources.trials.run_quickly(&changes, self.resources.cancel)?)
    }

    /// Gives `patch` a quick test and then the full one. Returns `None` if something newly fails.
    pub(super) fn verify(&mut self, patch: &Patch) -> GuideResult<Option<ProposedChange>> {
        if let Some(why) = self.quick_test(patch)?.and_then(|runs| runs.breakage()) {
            self.resources.trials.reject(why);
            return Ok(None);
        }
        self.confirm(patch)
    }

    /// Gives `patch` the full test, without a quick one first. Returns `None` if something newly fails.
    pub(super) fn confirm(&mut self, patch: &Patch) -> GuideResult<Option<ProposedChange>> {
        Ok(self.judge(patch)?.and_then(|offer| self.reject_if_regressed(offer)))
    }

    /// Returns `offer` if it has no regressions, and otherwise counts it as rejected.
    pub(super) fn reject_if_regressed(&mut self, offer: ProposedChange) -> Option<ProposedChange> {
        if let Some(regression) = offer.verdict.regressions.first() {
            self.resources.trials.reject(format!("failed {}", regression.subject));
            return None;
        }
        Some(offer)
    }

    /// Runs the checks and the user's own test commands. The verdict may hold regressions.
    pub(super) fn judge(&mut self, patch: &Patch) -> GuideResult<Option<ProposedChange>> {
        let Some(changes) = self.files.changes(patch).filter(|changes| !changes.0.is_empty()) else {
            self.resources.trials.reject("could not be written, as the file is not UTF-8");
            return Ok(None);
        };
        let change = Change { files: &changes, is_applied: false, request: &self.request.brief };
        let verdict = self.resources.trials.suites.judge(&change, self.resources.cancel)?;
        Ok(Some(ProposedChange { changes, verdict, caveats: Vec::new() }))
    }
}
