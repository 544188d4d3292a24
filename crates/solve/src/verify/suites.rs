//! Checks that a change leaves the project no worse: it parses, and no check or test that it could affect newly fails.
//!
//! Invariant: a failure that predates the change is never blamed on it, and anything that could not be run is reported.

use kinglet_base::{Cancel, ProjectPath};
use kinglet_runner::{Suite, SuiteCommands, Tester};
use kinglet_workspace::{Workspace, WorkspaceError};
use std::collections::BTreeMap;
use std::time::Duration;

use super::affected::{affected_tests, bears_on_tests};
use super::comparison::{Baselines, Comparison};
use super::{Change, Verdict, syntax, tampering};

/// How a project's tests are found and started.
#[derive(Clone, Copy)]
pub struct TestSetup<'s, 'w> {
    /// The commands that settings give to folders.
    pub folders: &'s BTreeMap<ProjectPath, SuiteCommands>,
    /// Gets a suite ready to run, or says why that cannot be.
    pub open: &'s dyn Fn(Suite) -> Result<Tester<'w>, String>,
    /// Receives a description of each long step as it begins.
    pub on_step: &'s dyn Fn(String),
    /// The timeout for one run of a suite.
    pub time: Duration,
}

/// A project's suites, each opened when it is needed.
pub struct Suites<'s, 'w> {
    workspace: &'w Workspace,
    /// How to start the tests or, if they cannot be run, what to list as unverified.
    setup: Result<TestSetup<'s, 'w>, &'static str>,
    /// The suite that is open. There is one copy of the project, and so one tester at a time.
    current: Option<(Suite, Result<Tester<'w>, String>)>,
    baselines: Baselines,
}

impl<'s, 'w> Suites<'s, 'w> {
    /// Opens no suite yet. An `Err` for `setup` holds what a verdict lists as unverified in place of the tests.
    pub fn new(workspace: &'w Workspace, setup: Result<TestSetup<'s, 'w>, &'static str>) -> Self {
        Self { workspace, setup, current: None, baselines: Baselines::default() }
    }

    /// Returns the tester for the suite nearest to `path`, with the timeout for one run.
    pub(crate) fn nearest(&mut self, path: &ProjectPath) -> Option<(&mut Tester<'w>, Duration)> {
        let setup = self.setup.ok()?;
        let suite = Suite::find(self.workspace, path, setup.folders).or_else(|| Suite::usual_for(path))?;
        Some((open(&mut self.current, &setup, &suite).ok()?, setup.time))
    }

    /// Judges a change by every suite that it could affect, and stops at the first in which something newly fails.
    pub fn judge(&mut self, change: &Change, cancel: &Cancel) -> Result<Verdict, WorkspaceError> {
        self.judge_except(None, change, cancel)
    }

    /// Judges a change as [`Self::judge`] does, but skips the folder of `done`, a suite that has already run on it.
    pub fn judge_except(
        &mut self,
        done: Option<&Suite>,
        change: &Change,
        cancel: &Cancel,
    ) -> Result<Verdict, WorkspaceError> {
        let verdict = judge_statically(change);
        let tested = self.files_to_test(change)?;
        if tested.is_empty() || !verdict.regressions.is_empty() {
            return Ok(verdict);
        }
        let setup = match self.setup {
            Ok(setup) => setup,
            Err(what) => return Ok(Verdict { unverified: vec![what.to_owned()], ..verdict }),
        };
        let mut suites = Suite::affected_by(self.workspace, &tested, setup.folders)?;
        suites.retain(|suite| done.is_none_or(|done| done.folder != suite.folder));
        let affected = affected_tests(self.workspace, change.files)?;
        let mut comparison = Comparison::new(change, setup, affected, verdict, cancel);
        for suite in &suites {
            let opened = open(&mut self.current, &setup, suite);
            if cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled);
            }
            match opened {
                Ok(tester) => comparison.add_suite(tester, suite, &mut self.baselines)?,
                Err(why) => comparison.cannot_run(&why),
            }
            if !comparison.verdict.regressions.is_empty() {
                return Ok(comparison.verdict);
            }
        }
        Ok(if done.is_some() { comparison.verdict } else { comparison.conclude() })
    }

    /// Returns the changed files that could make a test fail.
    fn files_to_test<'c>(&self, change: &Change<'c>) -> Result<Vec<&'c ProjectPath>, WorkspaceError> {
        let mut paths = Vec::new();
        for file in &change.files.0 {
            if bears_on_tests(self.workspace, file)? {
                paths.push(&file.path);
            }
        }
        Ok(paths)
    }
}

/// Makes `suite` the current one. Any other is closed first, since both would use the same copy of the project.
fn open<'c, 'w>(
    current: &'c mut Option<(Suite, Result<Tester<'w>, String>)>,
    setup: &TestSetup<'_, 'w>,
    suite: &Suite,
) -> Result<&'c mut Tester<'w>, String> {
    current.take_if(|(opened, _)| opened != suite);
    let (_, tester) = current.get_or_insert_with(|| (suite.clone(), (setup.open)(suite.clone())));
    tester.as_mut().map_err(|why| why.clone())
}

/// Judges what can be told without running anything: whether the files parse, and whether a test was weakened.
fn judge_statically(change: &Change) -> Verdict {
    let mut verdict = Verdict::default();
    verdict.regressions.extend(change.files.0.iter().filter_map(syntax::syntax_error));
    if let Some(regression) = tampering::lost_assertion(change)
        && !tampering::is_asked_for(change)
    {
        verdict.regressions.push(regression);
    }
    if change.files.paths().any(syntax::can_parse) {
        verdict.passed.push("syntax".to_owned());
    }
    verdict
}
