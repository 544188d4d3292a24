//! Runs compilers, type checkers and linters on the project with a change applied.

use kinglet_base::{Cancel, ChangeSet};
use kinglet_workspace::{CommandOutput, ExitReason, Limits, WorkspaceError};
use lazy_regex::regex_captures;
use std::time::Duration;

use super::Tester;
use crate::diagnostics::{Diagnostic, new_diagnostics, read_diagnostics};
use crate::folder::ProjectFolder;
use crate::python::{self, PYTHON};
use crate::runners::CommandLine;
use crate::{Checker, checkers};

/// The result of one run of a checker.
#[derive(Debug, Clone)]
pub struct CheckRun {
    /// The command, as a user would type it.
    pub command: String,
    /// How it ended, and what it printed.
    pub outcome: CommandOutput,
    /// What it found in the project's files.
    pub diagnostics: Vec<Diagnostic>,
}

impl CheckRun {
    /// Whether the command ended with status 0, which some checkers do despite their warnings.
    pub fn passes(&self) -> bool {
        self.outcome.ending == ExitReason::Exited(0)
    }

    /// Whether its findings can be relied on: it came to its end, and either passed or said why not.
    pub fn is_conclusive(&self) -> bool {
        self.passes() || (matches!(self.outcome.ending, ExitReason::Exited(_)) && !self.diagnostics.is_empty())
    }

    /// What is wrong in this run and was not in `before`. If the output names no places, it is compared by lines.
    pub fn worse_than(&self, before: &Self) -> Option<String> {
        let new: Vec<_> = new_diagnostics(&before.diagnostics, &self.diagnostics);
        if !new.is_empty() {
            return Some(new.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
        }
        let says_more = self.outcome.output.lines().count() > before.outcome.output.lines().count();
        let is_worse = self.outcome.ending != before.outcome.ending || says_more;
        (!self.is_conclusive() && is_worse).then(|| new_lines(&before.outcome.output, &self.outcome.output))
    }
}

impl Tester<'_> {
    /// Runs the command `check` with `changes` applied. Without a `timeout`, it may take an hour.
    pub fn check(
        &mut self,
        check: &str,
        changes: &ChangeSet,
        timeout: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<CheckRun, WorkspaceError> {
        self.main.tree.set(changes)?;
        let line = checkers::structured(check, &self.project_folder());
        // Most checkers print nothing until they are done.
        let limits = Limits { silence: Duration::MAX, ..self.limits.for_run(timeout) };
        let usual_count = self.main.launcher.shell.environment.len();
        if Checker::started_by(check).is_some() {
            // The tests' search path would make the checker import the project in place of its own libraries.
            self.main
                .launcher
                .shell
                .environment
                .push(("PYTHONPATH", std::env::var_os("PYTHONPATH").unwrap_or_default()));
        }
        let outcome = self.run_checker(&line, limits, cancel);
        self.main.launcher.shell.environment.truncate(usual_count);
        let outcome = outcome?;
        let mut diagnostics = self.diagnostics_in(&outcome.output);
        // Only the command tells the errors of Go's compiler from the findings of `go vet`.
        if CommandLine::new(check).is_some_and(|command| command.has("go") && !command.has("vet")) {
            diagnostics.iter_mut().for_each(|diagnostic| diagnostic.stops_build = true);
        }
        Ok(CheckRun { command: python::as_typed(check), outcome, diagnostics })
    }

    /// Reads the findings about the project's files in the output of any command.
    pub fn diagnostics_in(&self, output: &str) -> Vec<Diagnostic> {
        read_diagnostics(output, &self.main.locator)
    }

    /// The commands that could have reported `diagnostics`, likeliest first.
    pub fn checks_reporting(&self, diagnostics: &[Diagnostic]) -> Vec<String> {
        checkers::commands_reporting(&self.project_folder(), diagnostics)
    }

    /// The suite's command for `checker`, or else its usual one.
    pub fn check_with(&self, checker: &Checker) -> String {
        let folder = self.project_folder();
        let runs_it = |check: &&String| {
            let line = checkers::structured(check, &folder);
            line.split(" && ").filter_map(Checker::started_by).any(|started| started.name == checker.name)
        };
        self.suite.checks.iter().find(runs_it).cloned().unwrap_or_else(|| checker.usual_command(&folder))
    }

    /// The quickest command that lists all that keeps the tests from building.
    pub fn build_check(&self) -> String {
        checkers::build_check(&self.suite.test)
    }

    fn run_checker(&self, line: &str, limits: Limits, cancel: &Cancel) -> Result<CommandOutput, WorkspaceError> {
        let shell = &self.main.launcher.shell;
        let python = if self.python.is_empty() { "python3" } else { &self.python };
        let outcome = shell.run(&line.replace(PYTHON, python), limits, cancel)?;
        match as_own_program(line, &outcome) {
            Some(own_program) => shell.run(own_program, limits, cancel),
            None => Ok(outcome),
        }
    }

    fn project_folder(&self) -> ProjectFolder<'_> {
        ProjectFolder::new(self.main.tree.workspace, self.suite.folder.clone())
    }
}

/// Returns `line` without `python -m`, if the project's Python lacks that module and it is installed as a program.
fn as_own_program<'l>(line: &'l str, outcome: &CommandOutput) -> Option<&'l str> {
    let (_, command, tool) = regex_captures!(r"^\{python\} -m ((\w+).*)", line)?;
    let is_missing = outcome.output.trim_end().ends_with(&format!("No module named {tool}"));
    (is_missing && which::which(tool).is_ok()).then_some(command)
}

/// Returns the lines of `after` that `before` lacks. Digits are ignored, since an edit shifts line numbers.
fn new_lines(before: &str, after: &str) -> String {
    let without_digits = |line: &str| line.replace(|character: char| character.is_ascii_digit(), "").trim().to_owned();
    let known: Vec<_> = before.lines().map(without_digits).collect();
    after.lines().filter(|line| !known.contains(&without_digits(line))).collect::<Vec<_>>().join("\n")
}
