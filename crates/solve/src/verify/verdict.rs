//! What is known about a change once it has been judged.

use kinglet_base::{ChangeSet, FileChange};
use kinglet_runner::{Failure, Frame};

use crate::listing::last_lines;

/// How much of a program's output is kept for each thing that fails.
const DETAIL_BYTES: usize = 900;

/// A change to be judged.
#[derive(Clone, Copy)]
pub struct Change<'c> {
    /// Each changed file, as it is before and after the change.
    pub files: &'c ChangeSet,
    /// Whether the change has already been written to the project's own files.
    pub is_applied: bool,
    /// What the user asked for, which decides whether tests may be changed.
    pub request: &'c str,
}

impl Change<'_> {
    /// Returns a change set that takes each changed file from its state on disk to the bytes that `content` returns.
    pub(super) fn state(&self, content: impl Fn(&FileChange) -> Option<Vec<u8>>) -> ChangeSet {
        let differences = self.files.0.iter().map(|file| {
            let on_disk = if self.is_applied { &file.after } else { &file.before };
            FileChange { path: file.path.clone(), before: on_disk.clone(), after: content(file) }
        });
        ChangeSet(differences.filter(|file| file.before != file.after).collect())
    }

    /// Returns the changes that put a trial copy of the project in its state before this change.
    pub(super) fn before(&self) -> ChangeSet {
        self.state(|file| file.before.clone())
    }

    /// Returns the changes that put a trial copy of the project in its state after this change.
    pub(super) fn after(&self) -> ChangeSet {
        self.state(|file| file.after.clone())
    }
}

/// The result of checking and testing a change.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Verdict {
    /// The files, checks and tests that fail with the change and did not before.
    pub regressions: Vec<Regression>,
    /// The checks and suites that ran and are no worse, worded for the user.
    pub passed: Vec<String>,
    /// What could not be run or judged, each with its reason, worded for the user.
    pub unverified: Vec<String>,
    /// Whether passing tests were seen to run all the changed code. Only then may it be called checked.
    pub is_checked: bool,
}

/// Something that fails with a change, and did not before.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Regression {
    /// The name of the file, check or test that fails.
    pub subject: String,
    /// The end of the output or message that says how it fails.
    pub detail: String,
    /// Where a test failed, innermost first.
    pub frames: Vec<Frame>,
}

impl Regression {
    pub(super) fn new(subject: impl ToString, detail: &str) -> Self {
        Self { subject: subject.to_string(), detail: last_lines(detail, DETAIL_BYTES).to_owned(), frames: Vec::new() }
    }

    /// Describes a failing test. `command` is the subject of a failure that names no test.
    pub(super) fn of_test(failure: Failure, command: &str) -> Self {
        let subject = if failure.id.is_whole_command() { command } else { &failure.id.0 };
        Self { frames: failure.frames, ..Self::new(subject, &failure.detail) }
    }
}
