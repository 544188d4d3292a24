//! What is known about a change once it has been judged.

use kinglet_runner::{Failure, Frame};
use kinglet_workspace::{ChangeSet, FileChange};

use crate::listing::last_lines;

/// How much of a program's output is kept for each thing that fails.
const DETAIL_BYTES: usize = 900;

/// A change to be judged.
#[derive(Clone, Copy)]
pub struct Change<'c> {
    pub files: &'c ChangeSet,
    /// Whether the project's own files already have it.
    pub is_applied: bool,
    /// What the user asked for, which decides whether tests may be changed.
    pub request: &'c str,
}

impl Change<'_> {
    /// The project with `content` in each changed file, as its difference from the files on disk.
    pub(super) fn state(&self, content: impl Fn(&FileChange) -> Option<Vec<u8>>) -> ChangeSet {
        let differences = self.files.0.iter().map(|file| {
            let on_disk = if self.is_applied { &file.after } else { &file.before };
            FileChange { path: file.path.clone(), before: on_disk.clone(), after: content(file) }
        });
        ChangeSet(differences.filter(|file| file.before != file.after).collect())
    }

    pub(super) fn before(&self) -> ChangeSet {
        self.state(|file| file.before.clone())
    }

    pub(super) fn after(&self) -> ChangeSet {
        self.state(|file| file.after.clone())
    }
}

/// How a change leaves the project.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub regressions: Vec<Regression>,
    /// What ran, and is no worse.
    pub passed: Vec<String>,
    /// What did not run, and why.
    pub unverified: Vec<String>,
    /// Whether passing tests were seen to run all the changed code. Only then may it be called checked.
    pub is_checked: bool,
}

/// Something that fails with a change, and did not before.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Regression {
    /// A file, a check or a test.
    pub subject: String,
    pub detail: String,
    /// Where a test failed, innermost first.
    pub frames: Vec<Frame>,
}

impl Regression {
    pub(super) fn new(subject: impl ToString, detail: &str) -> Self {
        Self { subject: subject.to_string(), detail: last_lines(detail, DETAIL_BYTES).to_owned(), frames: Vec::new() }
    }

    /// `command` stands for a failure that names no test.
    pub(super) fn of_test(failure: Failure, command: &str) -> Self {
        let subject = if failure.id.is_whole_command() { command } else { &failure.id.0 };
        Self { frames: failure.frames, ..Self::new(subject, &failure.detail) }
    }
}
