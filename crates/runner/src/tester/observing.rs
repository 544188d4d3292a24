//! Runs tests in order to see what the code does, under pytest's tracer or with probes.

use kinglet_base::{Cancel, ChangeSet};
use kinglet_workspace::WorkspaceError;
use std::path::PathBuf;
use std::time::Duration;

use super::{RunOptions, Tester};
use crate::observe::{self, Observation, Trace};
use crate::runners::{self, pytest, selection};
use crate::warm::TRACE_OPTION;
use crate::worker::TestInvocation;
use crate::{Report, TestId, parse};

impl Tester<'_> {
    /// Traces the lines that each of `tests` (or every test, if empty) executes in the unchanged project, and returns
    /// them with the run's report. After a timeout, the traces of the finished tests are still returned. Returns `None`
    /// if the runner has no tracer, in which case the caller must use probes.
    pub fn trace(
        &mut self,
        tests: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Option<(Vec<Trace>, Report)>, WorkspaceError> {
        if !cfg!(unix) || self.suite.test != pytest::COMMAND {
            return Ok(None);
        }
        self.main.tree.set(&ChangeSet::default())?;
        let log = self.probe_log();
        let mut arguments = vec![format!("{TRACE_OPTION}{}", log.display())];
        arguments.extend(selection::arguments(&pytest::Pytest, tests));
        let invocation = self.warm_invocation(arguments);
        let outcome = self.main.launcher.run(&invocation, self.limits.for_run(Some(time)), cancel)?;
        let report = parse::report(outcome, !tests.is_empty(), &self.main.locator);
        Ok(Some((observe::take_traces(&log, &self.suite.folder), report)))
    }

    /// The file to which probes are to report.
    pub fn probe_log(&self) -> PathBuf {
        self.main.tree.temporary().join("probes.jsonl")
    }

    /// Runs `tests` (or every test, if empty) and returns the observations of the probes in `changes`, in order. The
    /// test results are discarded.
    pub fn observe(
        &mut self,
        changes: &ChangeSet,
        tests: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        let run = RunOptions { tests, time: Some(time), quick: true };
        let direct = self.direct_command_for(tests);
        let invocation = match runners::recognise(direct).and_then(|runner| runner.exact_command(direct, tests)) {
            Some(line) => TestInvocation::Shell(line),
            None => self.plan(run).invocation,
        };
        self.main.tree.set(changes)?;
        self.main.launcher.run(&invocation, self.limits.for_run(run.time), cancel)?;
        if !self.works_on_copy() {
            // The user may be asked a question next, and must not find probes in their files.
            self.main.tree.set(&ChangeSet::default())?;
        }
        Ok(observe::take_observations(&self.probe_log()))
    }
}
