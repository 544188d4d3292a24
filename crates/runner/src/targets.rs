//! Remembers the target (the test binary or file) of each failing test, for runners whose ids do not name it. Building
//! or loading only that target is much faster than building or loading the whole suite.

use kinglet_base::ProjectPath;
use std::collections::BTreeMap;

use crate::runners::Runner;
use crate::{Failure, Report, TestId};

/// The target of each test that has failed in a run of the whole suite.
#[derive(Default)]
pub struct TestTargets(BTreeMap<TestId, TestTarget>);

struct TestTarget {
    /// The arguments that select the target, such as a Cargo test program or a Mocha file.
    arguments: Vec<String>,
    /// The test's [`stable_message`] from the run of the whole suite.
    message: String,
}

impl TestTargets {
    /// Learns from `report`, which is of all the tests in `folder`, in the unchanged project.
    pub fn learn(&mut self, runner: &dyn Runner, folder: &ProjectPath, report: &Report) {
        for failure in &report.failures {
            if let Some(arguments) = runner.target_of(failure, &report.outcome.output, folder) {
                self.0.insert(failure.id.clone(), TestTarget { arguments, message: stable_message(failure) });
            }
        }
    }

    /// Forgets every target if `report`, from a partial run of the unchanged project, has a failure that differs from
    /// the full run. That happens when a test relies on setup in another file. Returns whether the targets were
    /// forgotten.
    pub fn forget_if_contradicted(&mut self, report: &Report) -> bool {
        let fails_differently =
            |failure: &Failure| self.0.get(&failure.id).is_none_or(|target| target.message != stable_message(failure));
        let is_contradicted = !self.0.is_empty() && report.failures.iter().any(fails_differently);
        if is_contradicted {
            self.0.clear();
        }
        is_contradicted
    }

    /// The arguments that select the one target of all of `tests`, if they are known to share one.
    pub fn shared_by(&self, tests: &[TestId]) -> Option<&[String]> {
        let first = self.arguments_for(tests.first()?)?;
        tests.iter().all(|test| self.arguments_for(test) == Some(first)).then_some(first)
    }

    fn arguments_for(&self, test: &TestId) -> Option<&[String]> {
        self.0.get(test).map(|target| target.arguments.as_slice())
    }
}

/// The first line of a failure without its digits, which may be a time or a thread's number.
fn stable_message(failure: &Failure) -> String {
    let first_line = failure.detail.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    first_line.replace(|character: char| character.is_ascii_digit(), "")
}
