//! What a test run showed.

use std::collections::BTreeMap;
use std::fmt;

use kinglet_workspace::{Ending, Outcome, ProjectPath};

/// A test or a group of tests, as its framework names it: `file::group::name` where it has files.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId(pub String);

const WHOLE_COMMAND: &str = "the test command";

impl TestId {
    /// Stands for every test of a command whose output names none.
    pub fn whole_command() -> Self {
        Self(WHOLE_COMMAND.to_owned())
    }

    pub fn is_whole_command(&self) -> bool {
        self.0 == WHOLE_COMMAND
    }

    pub fn file(&self) -> Option<&str> {
        let first = self.0.split("::").next()?;
        let extensions = [".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".rs", ".go"];
        (first.contains('/') || extensions.iter().any(|end| first.ends_with(end))).then_some(first)
    }

    /// The last part, without parameters; `None` for a whole file.
    pub fn name(&self) -> Option<&str> {
        if self.is_whole_command() || self.file() == Some(&self.0) {
            return None;
        }
        let is_python = self.file().is_none_or(|file| file.ends_with(".py"));
        let plain = if is_python { self.0.split('[').next()? } else { &self.0 };
        plain.rsplit("::").next()
    }

    /// Whether `other` is this test or lies inside it.
    pub fn covers(&self, other: &Self) -> bool {
        let rest = other.0.strip_prefix(&self.0);
        let is_part = |rest: &str| rest.is_empty() || ["::", "[", "/", "."].iter().any(|s| rest.starts_with(s));
        self.is_whole_command() || rest.is_some_and(is_part)
    }

    /// Whether a user who typed this could mean `other`, given as in full or by its last parts.
    pub fn could_mean(&self, other: &Self) -> bool {
        let starts = other.0.match_indices([':', '.', '/']).map(|(at, _)| at + 1).chain([0]);
        other.covers(self) || starts.into_iter().any(|at| self.covers(&Self(other.0[at..].to_owned())))
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    pub path: ProjectPath,
    /// From 1.
    pub line: usize,
}

/// Why a failure says nothing about the code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    /// The test could not start. Holds the line of output that says why.
    Setup(String),
    /// The test tried to reach a service and could not.
    Network(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    pub id: TestId,
    /// The part of the output about this test.
    pub detail: String,
    /// Places in the project, innermost first.
    pub frames: Vec<Frame>,
    pub obstacle: Option<Obstacle>,
}

/// How one test ended, by a runner's structured report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Passed,
    Skipped,
    /// With the number of its failures, since each of its subtests can have one.
    Failed(usize),
}

#[derive(Debug, Clone)]
pub struct Report {
    pub outcome: Outcome,
    /// `None` if the output does not count tests.
    pub passed: Option<usize>,
    pub failures: Vec<Failure>,
    /// Every test, as `class::name`. Empty if the runner wrote no structured report.
    pub cases: BTreeMap<TestId, Status>,
    /// Whether only some of the suite's tests were run.
    pub narrowed: bool,
}

impl Report {
    pub fn finished(&self) -> bool {
        matches!(self.outcome.ending, Ending::Exited(_))
    }

    pub fn found_no_tests(&self) -> bool {
        let names_no_cause = |failure: &Failure| failure.id.is_whole_command() && failure.obstacle.is_none();
        self.passed == Some(0) && self.failures.iter().all(names_no_cause)
    }

    /// Whether the run came to its end with no failure in or around `test`. A program can exit
    /// early and look like that, so a verdict also compares `passed` with an earlier run.
    pub fn passes(&self, test: &TestId) -> bool {
        self.finished() && !self.failures.iter().any(|failure| failure.id.covers(test) || test.covers(&failure.id))
    }

    pub fn failing(&self) -> Vec<TestId> {
        self.failures.iter().map(|failure| failure.id.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_name_a_test_in_full_by_its_group_or_by_its_end() {
        let id = |text: &str| TestId(text.to_owned());
        for (typed, test, expected) in [
            ("tests", "tests/a.py::B::test_c[1]", true),
            ("tests/a.py::B", "tests/a.py::B::test_c[1]", true),
            ("test_c", "tests/a.py::B::test_c[1]", true),
            ("B.test_c", "tests.a.B.test_c", true),
            ("tests/a.py::test_c", "tests/a.py", true),
            ("test_c", "tests/a.py::test_cart", false),
            ("a.py", "tests/data.py::test_c", false),
        ] {
            assert_eq!(id(typed).could_mean(&id(test)), expected, "{typed} {test}");
        }
    }
}
