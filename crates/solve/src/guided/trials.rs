//! Runs the project's checks and tests on candidates, and keeps count of why they were rejected.

use kinglet_model::Cancel;
use kinglet_runner::{Failure, Report, Run, TestId, Tester};
use kinglet_workspace::{ChangeSet, ProjectPath, Workspace, WorkspaceError};
use std::collections::BTreeMap;
use std::time::Duration;

use super::{Guide, Guided, Offer};
use crate::edit::Patch;
use crate::verify::{Change, Suites, affected_tests, is_prose, test_ids};

const TIME_SLACK: Duration = Duration::from_secs(5);

/// The tests that a request's candidates face.
pub struct Trials<'g, 'w> {
    workspace: &'w Workspace,
    suites: Suites<'g, 'w>,
    /// Quick runs of the unchanged project, by the folder, the command and the test files.
    baselines: BTreeMap<(ProjectPath, String, Vec<TestId>), Report>,
    rejected: BTreeMap<String, usize>,
}

/// A quick run with a change, and one without.
pub struct Screening {
    pub before: Report,
    pub after: Report,
}

impl Screening {
    pub fn broken(&self) -> Option<String> {
        let Self { before, after } = self;
        let is_new = |test: &TestId| before.failing().iter().all(|old| !old.covers(test));
        match after.failing().into_iter().find(is_new) {
            _ if !before.finished() => None,
            _ if !after.finished() => Some("made the tests hang".to_owned()),
            _ if after.found_no_tests() && before.found_no_tests() => None,
            Some(test) if test.is_whole_command() => Some("did not build".to_owned()),
            Some(test) => Some(format!("failed {test}")),
            None => (after.passed < before.passed).then(|| "stopped tests from running".to_owned()),
        }
    }
}

impl<'g, 'w> Trials<'g, 'w> {
    pub fn new(workspace: &'w Workspace, suites: Suites<'g, 'w>) -> Self {
        Self { workspace, suites, baselines: BTreeMap::new(), rejected: BTreeMap::new() }
    }

    pub(super) fn reject<T>(&mut self, why: impl Into<String>) -> Option<T> {
        *self.rejected.entry(why.into()).or_default() += 1;
        None
    }

    pub(super) fn rejections(&self) -> String {
        let mut reasons = Vec::from_iter(&self.rejected);
        reasons.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let reasons = Vec::from_iter(reasons.iter().take(4).map(|(why, count)| format!("{count} {why}")));
        if reasons.is_empty() { "the model changed nothing".to_owned() } else { reasons.join(", ") }
    }

    /// What fails already, of the tests that `changes` affect. Unlike a quick run, this keeps their tracebacks.
    pub(super) fn old_failures(
        &mut self,
        changes: &ChangeSet,
        cancel: &Cancel,
    ) -> Result<Vec<Failure>, WorkspaceError> {
        let affected = affected_tests(self.workspace, changes)?;
        let Some((tester, time)) = nearest(&mut self.suites, changes) else { return Ok(Vec::new()) };
        let tests = test_ids(tester, &affected);
        Ok(tester.run(&ChangeSet::default(), Run { tests: &tests, time: Some(time), quick: false }, cancel)?.failures)
    }

    /// `None` if no tests can run.
    pub(super) fn screen(&mut self, changes: &ChangeSet, cancel: &Cancel) -> Result<Option<Screening>, WorkspaceError> {
        let affected = affected_tests(self.workspace, changes)?;
        let Some((tester, time)) = nearest(&mut self.suites, changes) else { return Ok(None) };
        let old = test_ids(tester, affected.iter().filter(|path| path.under(self.workspace.root()).exists()));
        // With only new files to run, there is nothing to compare but the whole suite.
        let tests = if old.is_empty() { Vec::new() } else { test_ids(tester, &affected) };
        let key = (tester.folder().clone(), tester.command(), old.clone());
        if !self.baselines.contains_key(&key) {
            let run = Run { tests: &old, time: Some(time), quick: true };
            self.baselines.insert(key.clone(), tester.run(&ChangeSet::default(), run, cancel)?);
        }
        let before = self.baselines[&key].clone();
        if !before.finished() {
            return Ok(None);
        }
        let time = Some(before.outcome.elapsed * 3 + TIME_SLACK);
        Ok(Some(Screening { after: tester.run(changes, Run { tests: &tests, time, quick: true }, cancel)?, before }))
    }
}

fn nearest<'t, 'w>(suites: &'t mut Suites<'_, 'w>, changes: &ChangeSet) -> Option<(&'t mut Tester<'w>, Duration)> {
    suites.nearest(changes.paths().find(|path| !is_prose(path))?)
}

impl Guide<'_, '_> {
    pub(super) fn screened(&mut self, patch: &Patch) -> Guided<Option<Screening>> {
        self.doing("Testing a candidate");
        let Some(changes) = self.files.changes(patch) else { return Ok(None) };
        Ok(self.means.trials.screen(&changes, self.means.cancel)?)
    }

    /// `None` if something newly fails.
    pub(super) fn verified(&mut self, patch: &Patch) -> Guided<Option<Offer>> {
        match self.screened(patch)?.and_then(|screening| screening.broken()) {
            Some(why) => Ok(self.means.trials.reject(why)),
            None => self.confirmed(patch),
        }
    }

    /// The same, without a quick run first.
    pub(super) fn confirmed(&mut self, patch: &Patch) -> Guided<Option<Offer>> {
        Ok(self.judged(patch)?.and_then(|offer| self.unless_failing(offer)))
    }

    pub(super) fn unless_failing(&mut self, offer: Offer) -> Option<Offer> {
        match offer.verdict.regressions.first() {
            Some(regression) => self.means.trials.reject(format!("failed {}", regression.subject)),
            None => Some(offer),
        }
    }

    /// Runs the checks and the user's own test commands. The verdict may hold regressions.
    pub(super) fn judged(&mut self, patch: &Patch) -> Guided<Option<Offer>> {
        let Some(changes) = self.files.changes(patch).filter(|changes| !changes.0.is_empty()) else {
            return Ok(self.means.trials.reject("could not be written, as the file is not UTF-8"));
        };
        let change = Change { files: &changes, is_applied: false, request: &self.request.brief };
        let verdict = self.means.trials.suites.judge(&change, self.means.cancel)?;
        Ok(Some(Offer { changes, verdict, caveats: Vec::new() }))
    }
}
