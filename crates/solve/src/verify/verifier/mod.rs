//! Decides, by running tests, what a change achieves.
//!
//! This file holds the state that all of the verifier's work shares. The work itself is in `flaky` (do the tests
//! give the same result each time?), `observing` (what do they run and see?), `judging` (what does one candidate
//! do?), `regressions` (does it break anything?) and `confirming` (may it be called a fix?).

mod confirming;
mod flaky;
mod judging;
mod observing;
mod regressions;

pub use confirming::Verified;
pub use judging::Judgement;

use kinglet_base::{Cancel, ProjectPath};
use kinglet_runner::{Failure, Report, TestId};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::harness::Harness;
use crate::error::RepairError;
use crate::evidence::Coverage;

/// How many of the failing tests are run first on each candidate. These are called the first tests.
const FIRST_TESTS: usize = 4;
/// If the first tests take longer than this, only one of them is used, and candidates are not run in parallel.
const SLOW_RUN: Duration = Duration::from_millis(700);
/// The whole suite is taken to need this long until it has been run.
const ASSUMED_SUITE_TIME: Duration = Duration::from_secs(30);

/// Runs the tests on a repair's candidates, and decides what each candidate achieves.
pub struct Verifier<'a, 'w> {
    pub harness: Harness<'a, 'w>,
    /// The tests to fix, as they fail in a quick run.
    pub chosen: Vec<Failure>,
    /// The tests that were set aside because they do not fail every time.
    pub flaky: Vec<TestId>,
    pub coverage: Coverage,
    /// A run of the whole suite without any change, made when it is first needed.
    baseline: Option<Report>,
    /// Tests that earlier candidates broke, newest first. They are run early on later candidates.
    regression_tests: Vec<TestId>,
    /// Whether the tests load each file that has been checked.
    loaded: BTreeMap<ProjectPath, bool>,
    /// How long the first tests take when nothing is rebuilt.
    run_time: Duration,
    /// How long the first tests take after an edit, which may include a build. It is zero until it is measured.
    pub usual_time: Duration,
}

impl<'a, 'w> Verifier<'a, 'w> {
    /// Makes sure that the chosen tests fail every time, also when run the quick way. Those that do not
    /// are set aside as flaky. `baseline` is a run of the whole suite, if there has been one.
    pub fn new(
        harness: Harness<'a, 'w>,
        chosen: Vec<Failure>,
        baseline: Option<Report>,
        cancel: &Cancel,
    ) -> Result<Self, RepairError> {
        let mut verifier = Self {
            harness,
            chosen,
            flaky: Vec::new(),
            coverage: Coverage::Unknown,
            baseline,
            regression_tests: Vec::new(),
            loaded: BTreeMap::new(),
            run_time: Duration::ZERO,
            usual_time: Duration::ZERO,
        };
        verifier.set_flaky_aside(cancel)?;
        match verifier.flaky.first() {
            Some(test) if verifier.chosen.is_empty() => Err(RepairError::Flaky(test.clone())),
            _ => Ok(verifier),
        }
    }

    /// Returns the ids of the tests to fix.
    pub fn chosen_ids(&self) -> Vec<TestId> {
        ids(&self.chosen)
    }

    /// Returns how long the whole suite takes, if it has been run.
    fn suite_time(&self) -> Option<Duration> {
        self.baseline.as_ref().map(|baseline| baseline.outcome.elapsed)
    }

    /// Returns a timeout that a run of the whole suite, with its build, should fit in.
    fn suite_timeout(&self) -> Duration {
        self.suite_time().unwrap_or(ASSUMED_SUITE_TIME) * 2
    }

    /// Picks the few of `failures` that are run first on every candidate.
    fn first_tests(&self, failures: &[Failure]) -> Vec<TestId> {
        let count = if self.run_time > SLOW_RUN { 1 } else { FIRST_TESTS };
        ids(&failures[..count.min(failures.len())])
    }
}

fn ids(failures: &[Failure]) -> Vec<TestId> {
    failures.iter().map(|failure| failure.id.clone()).collect()
}

/// Returns ids that select the whole of each file that holds one of `tests`.
fn files_of(tests: &[TestId]) -> Vec<TestId> {
    let files: BTreeSet<_> = tests.iter().filter_map(TestId::file).collect();
    files.into_iter().map(|file| TestId(file.to_owned())).collect()
}

fn failure_of<'r>(report: &'r Report, test: &TestId) -> Option<&'r Failure> {
    report.failures.iter().find(|failure| failure.id == *test)
}
