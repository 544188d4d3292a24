//! The trait that a test runner implements, and the values that pass through it.

use kinglet_base::ProjectPath;
use std::path::Path;
use std::time::SystemTime;

use super::ParsedOutput;
use crate::folder::ProjectFolder;
use crate::junit::TestCase;
use crate::{Failure, TestId};

/// What Kinglet knows about one way of running tests.
///
/// Every method is optional. A launcher such as `make` implements only `detect`. A framework that is started through a
/// launcher, such as Jest, omits `detect` but recognises its command and parses its output.
pub trait Runner: Sync {
    /// The command that runs the tests of `folder`, if the folder is set up for this runner.
    fn detect(&self, _folder: &ProjectFolder) -> Option<TestCommand> {
        None
    }

    /// Whether `command` starts this runner, in a form to which the arguments from [`Self::select`] can be added.
    fn recognises(&self, _command: &CommandLine) -> bool {
        false
    }

    /// The arguments that select `tests`, or `None` if they cannot be selected. The arguments may run more tests than
    /// requested, but never fewer.
    ///
    /// The caller guarantees that `tests` is not empty and that no id starts with a dash.
    fn select(&self, _tests: &[TestId]) -> Option<Vec<String>> {
        None
    }

    /// Reads the runner's results from `output`, or returns `None` if it has printed none there.
    ///
    /// This is called on every runner for every command. Tabs in `output` have been replaced by four spaces, and paths
    /// made relative to the suite's folder.
    fn parse(&self, _output: &str) -> Option<ParsedOutput> {
        None
    }

    /// The cases in the structured reports that this runner has written during `run`.
    fn reported_cases(&self, _run: &FinishedRun) -> Vec<TestCase> {
        Vec::new()
    }

    /// Whether the runner uses one core and builds nothing, so that several runs can go on side by side.
    fn is_lightweight(&self) -> bool {
        false
    }

    /// A form of the command `line` that runs just `tests`, where [`Self::select`] would run their whole files.
    fn exact_command(&self, _line: &str, _tests: &[TestId]) -> Option<String> {
        None
    }

    /// The arguments that build or load only the target (the test binary or file) of a failed test, for runners whose
    /// ids do not name it. `output` is from a run of all the tests in `folder`.
    fn target_of(&self, _failure: &Failure, _output: &str, _folder: &ProjectPath) -> Option<Vec<String>> {
        None
    }

    /// Confines `arguments`, which [`Self::select`] gave for the command `line`, to a `target` from
    /// [`Self::target_of`].
    fn confine(&self, _line: &str, arguments: Vec<String>, _target: &[String]) -> Vec<String> {
        arguments
    }
}

/// A command that was detected in a folder.
pub struct TestCommand {
    /// The command line that runs all of the tests.
    pub line: String,
    /// The extensions of the code that it tests, by which one of a folder's several commands is chosen.
    pub extensions: &'static [&'static str],
}

impl TestCommand {
    pub fn new(line: impl Into<String>, extensions: &'static [&'static str]) -> Self {
        Self { line: line.into(), extensions }
    }
}

/// A shell line that runs a single command.
pub struct CommandLine<'a> {
    pub text: &'a str,
    /// Each word without its folders, so that `.venv/bin/pytest` counts as `pytest`.
    words: Vec<&'a str>,
}

impl<'a> CommandLine<'a> {
    /// Returns `None` for a line that has several commands, a redirection or a comment.
    pub fn new(text: &'a str) -> Option<Self> {
        if text.contains(['&', '|', ';', '<', '>', '\n', '#']) {
            return None;
        }
        let words = text.split_whitespace().map(|word| word.rsplit('/').next().unwrap_or(word)).collect();
        Some(Self { text, words })
    }

    /// Whether `word` is the command's program or one of its arguments.
    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }
}

/// What is needed to find the reports of a run that has just ended.
pub struct FinishedRun<'a> {
    /// What the command printed.
    pub output: &'a str,
    /// The folder of the trial tree in which the command ran.
    pub directory: &'a Path,
    /// The trial tree's temporary folder, which the command knew as `$TMPDIR`.
    pub temporary: &'a Path,
    /// When the run began. An older report is from another run.
    pub started: SystemTime,
}
