//! The names of tests, and which of them lie inside which.

use std::fmt;

/// The id of the failure of a command whose output names no test.
const WHOLE_COMMAND: &str = "the test command";
/// An id whose first part ends in one of these starts with a file.
const FILE_EXTENSIONS: [&str; 11] = [".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".rs", ".go"];
/// What comes between the id of a group and the rest of the id of something inside it.
const SEPARATORS: [&str; 4] = ["::", "[", "/", "."];

/// A test or a group of tests, as its runner names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestId(
    /// The id as text, which is `file::group::name` where the runner names files.
    pub String,
);

impl TestId {
    /// The id that stands for every test of a command whose output names none.
    pub fn whole_command() -> Self {
        Self(WHOLE_COMMAND.to_owned())
    }

    /// Whether this id stands for every test of the command, as [`Self::whole_command`] does.
    pub fn is_whole_command(&self) -> bool {
        self.0 == WHOLE_COMMAND
    }

    /// The path with which the id starts, if it starts with one.
    pub fn file(&self) -> Option<&str> {
        let first = self.0.split("::").next()?;
        let is_path = first.contains('/') || FILE_EXTENSIONS.iter().any(|extension| first.ends_with(extension));
        is_path.then_some(first)
    }

    /// The last part of the id, without parameters, or `None` if it stands for a whole file or the whole command.
    pub fn name(&self) -> Option<&str> {
        if self.is_whole_command() || self.file() == Some(&self.0) {
            return None;
        }
        let may_be_python = self.file().is_none_or(|file| file.ends_with(".py"));
        let without_parameters = if may_be_python { self.0.split('[').next()? } else { &self.0 };
        without_parameters.rsplit("::").next()
    }

    /// Whether `other` is this test or lies inside it.
    pub fn covers(&self, other: &Self) -> bool {
        if self.is_whole_command() {
            return true;
        }
        let Some(rest) = other.0.strip_prefix(&self.0) else { return false };
        rest.is_empty() || SEPARATORS.iter().any(|separator| rest.starts_with(separator))
    }

    /// Whether this id, as typed by a user, could refer to `other`. The user may omit leading parts such as the file.
    pub fn could_mean(&self, other: &Self) -> bool {
        if other.covers(self) || self.covers(other) {
            return true;
        }
        let mut tails = other.0.match_indices([':', '.', '/']).map(|(separator, _)| &other.0[separator + 1..]);
        tails.any(|tail| self.covers(&Self(tail.to_owned())))
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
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
