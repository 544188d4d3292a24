//! Runs the project's checks and tests on candidates, and keeps count of why they were rejected.

use kinglet_model::Cancel;
use kinglet_runner::{Failure, Report, Run, TestId, Tester};
use kinglet_workspace::{ChangeSet, ProjectPath, Workspace, WorkspaceError};
use std::collections::BTreeMap;
use std::time::Duration;

use super::{Guide, Guided, Offer};
use crate::edit::Patch;
use crate::verify::{Comparison, Verdict, affected_tests, is_prose, test_ids};

const TIME_SLACK: Duration = Duration::from_secs(5);

/// Sets up the suite for a file, or says what goes unverified and why.
pub type Testers<'g, 'w> = &'g dyn Fn(&ProjectPath) -> Result<Tester<'w>, String>;

pub struct Trials<'g, 'w> {
    workspace: &'w Workspace,
    testers: Testers<'g, 'w>,
    time: Duration,
    /// With the kind of file that it was set up for.
    tester: Option<(String, Result<Tester<'w>, String>)>,
    /// The unchanged project, by the test files that were run.
    baselines: BTreeMap<Vec<TestId>, Report>,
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
    /// `time` is for one run.
    pub fn new(workspace: &'w Workspace, testers: Testers<'g, 'w>, time: Duration) -> Self {
        Self { workspace, testers, time, tester: None, baselines: BTreeMap::new(), rejected: BTreeMap::new() }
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

    /// `None` if only prose changes.
    fn tester(&mut self, changes: &ChangeSet) -> Option<&mut Result<Tester<'w>, String>> {
        let path = changes.paths().find(|path| !is_prose(path))?;
        let is_its = |(kind, tester): &(String, Result<Tester, String>)| {
            *kind == path.extension() && tester.as_ref().map_or(true, |tester| path.within(tester.folder()).is_some())
        };
        if !self.tester.as_ref().is_some_and(is_its) {
            // There is one scratch copy at a time.
            (self.tester, self.baselines) = (None, BTreeMap::new());
            self.tester = Some((path.extension(), (self.testers)(path)));
        }
        self.tester.as_mut().map(|(_, tester)| tester)
    }

    /// What fails already, of the tests that `changes` affect. Unlike a quick run, this keeps their tracebacks.
    pub(super) fn old_failures(
        &mut self,
        changes: &ChangeSet,
        cancel: &Cancel,
    ) -> Result<Vec<Failure>, WorkspaceError> {
        let (affected, time) = (affected_tests(self.workspace, changes)?, Some(self.time));
        let Some(Ok(tester)) = self.tester(changes) else { return Ok(Vec::new()) };
        let tests = test_ids(tester, &affected);
        Ok(tester.run(&ChangeSet::default(), Run { tests: &tests, time, quick: false }, cancel)?.failures)
    }

    /// `None` if no tests can run.
    pub(super) fn screen(&mut self, changes: &ChangeSet, cancel: &Cancel) -> Result<Option<Screening>, WorkspaceError> {
        let (affected, root) = (affected_tests(self.workspace, changes)?, self.workspace.root());
        if !matches!(self.tester(changes), Some(Ok(_))) {
            return Ok(None);
        }
        let Some((_, Ok(tester))) = &mut self.tester else { return Ok(None) };
        let tests = test_ids(tester, &affected);
        let old = test_ids(tester, affected.iter().filter(|path| path.under(root).exists()));
        // With only new files to run, there is nothing to compare but the whole suite.
        let tests = if old.is_empty() { Vec::new() } else { tests };
        if !self.baselines.contains_key(&old) {
            let run = Run { tests: &old, time: Some(self.time), quick: true };
            self.baselines.insert(old.clone(), tester.run(&ChangeSet::default(), run, cancel)?);
        }
        let before = self.baselines[&old].clone();
        if !before.finished() {
            return Ok(None);
        }
        let time = Some(before.outcome.elapsed * 3 + TIME_SLACK);
        Ok(Some(Screening { after: tester.run(changes, Run { tests: &tests, time, quick: true }, cancel)?, before }))
    }

    fn verdict(&mut self, changes: &ChangeSet, cancel: &Cancel) -> Result<Verdict, WorkspaceError> {
        let (mut verdict, tests, time) = (Verdict::default(), affected_tests(self.workspace, changes)?, self.time);
        verdict.add_syntax(changes);
        let is_endless = self.baselines.values().any(|baseline| !baseline.finished());
        let comparison = Comparison { before: &ChangeSet::default(), after: changes, tests: &tests, time };
        match self.tester(changes).filter(|_| verdict.regressions.is_empty()) {
            Some(Ok(_)) if is_endless => {
                verdict.unverified.push(format!("the tests, which take over {} s", time.as_secs()))
            }
            Some(Ok(tester)) => {
                verdict.add_checks(tester, &comparison, cancel)?;
                verdict.add_tests(tester, &comparison, cancel)?;
            }
            Some(Err(why)) => verdict.unverified.push(why.clone()),
            None => {}
        }
        Ok(verdict)
    }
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
            None => self.confirmed(patch, |_| false),
        }
    }

    /// Runs the checks and the user's own test command. `is_outdated` tells, by its output, a failure that is to be expected.
    pub(super) fn confirmed(&mut self, patch: &Patch, is_outdated: impl Fn(&str) -> bool) -> Guided<Option<Offer>> {
        let Some(changes) = self.files.changes(patch).filter(|changes| !changes.0.is_empty()) else {
            return Ok(self.means.trials.reject("could not be written in the file's encoding"));
        };
        self.doing("Running the checks and tests");
        let verdict = self.means.trials.verdict(&changes, self.means.cancel)?;
        Ok(match verdict.regressions.iter().find(|regression| !is_outdated(&regression.detail)) {
            Some(regression) => self.means.trials.reject(format!("failed {}", regression.subject)),
            None => Some(Offer { changes, verdict, caveats: Vec::new() }),
        })
    }
}
