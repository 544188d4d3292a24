//! What a test run showed.

use kinglet_base::ProjectPath;
use kinglet_workspace::{CommandOutput, ExitReason};
use std::collections::BTreeMap;

use crate::TestId;

/// A line of the project that a stack trace passes through.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    /// The project's file that the line is in.
    pub path: ProjectPath,
    /// The number of the line, counted from 1.
    pub line: usize,
}

/// Why a failure says nothing about the code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    /// The test could not start. This holds the line of output that says why.
    Setup(String),
    /// The test tried to reach a service and could not. This holds the line of output that says so.
    Network(String),
}

/// One failing test, with what the output says about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// The test that failed. It may also be a whole file, or the whole command.
    pub id: TestId,
    /// The part of the output about this test.
    pub detail: String,
    /// The lines of the project in the stack trace, innermost first.
    pub frames: Vec<Frame>,
    /// What kept the test from running properly, if the failure is not the fault of the code.
    pub obstacle: Option<Obstacle>,
}

/// How one test ended, by a runner's structured report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestStatus {
    /// The test ran, and nothing in it failed.
    Passed,
    /// The runner found the test but skipped it.
    Skipped,
    /// The test failed this many times, since each of its subtests can fail.
    Failed(usize),
}

/// The results of one run of a test command.
#[derive(Debug, Clone)]
pub struct Report {
    /// How the command ended and what it printed, with paths relative to the suite's folder.
    pub outcome: CommandOutput,
    /// How many tests passed, or `None` if the output does not count tests.
    pub passed: Option<usize>,
    /// The failing tests. A command that fails without naming one has a failure for the whole command.
    pub failures: Vec<Failure>,
    /// The status of every test, by `class::name`. It is empty if the runner wrote no structured report.
    pub cases: BTreeMap<TestId, TestStatus>,
    /// Whether only some of the suite's tests were run.
    pub narrowed: bool,
}

impl Report {
    /// Whether the command exited, with any status, and was not stopped by a limit.
    pub fn finished(&self) -> bool {
        matches!(self.outcome.ending, ExitReason::Exited(_))
    }

    /// Whether the runner started and had no tests to run.
    pub fn found_no_tests(&self) -> bool {
        let names_no_cause = |failure: &Failure| failure.id.is_whole_command() && failure.obstacle.is_none();
        self.passed == Some(0) && self.failures.iter().all(names_no_cause)
    }

    /// Whether the run finished with no failure in `test`, in a test inside it, or in a group that contains it. This is
    /// also true if the program exited before running `test`, so callers should also compare `passed` with an earlier
    /// run.
    pub fn passes(&self, test: &TestId) -> bool {
        self.finished() && !self.failures.iter().any(|failure| failure.id.covers(test) || test.covers(&failure.id))
    }

    /// The id of each failure, in the order of [`Self::failures`].
    pub fn failing(&self) -> Vec<TestId> {
        self.failures.iter().map(|failure| failure.id.clone()).collect()
    }
}
