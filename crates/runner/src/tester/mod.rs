//! Runs a suite, or some of its tests, on the project with a change applied.
//!
//! A quick run may take shortcuts that the user's own command does not, such as reusing a running ("warm") pytest. If a
//! suite behaves differently under them, [`Tester::drop_a_shortcut`] disables them one at a time.

mod checking;
mod limits;
mod observing;
mod parallel;
mod planning;

use kinglet_base::{Cancel, ChangeSet, ProjectPath};
use kinglet_workspace::{CommandOutput, Limits, RunPermit, TrialTree, WorkspaceError};
use std::time::{Duration, SystemTime};

use crate::python::{self, PythonInterpreter};
use crate::runners::{self, FinishedRun, pytest, unittest};
use crate::targets::TestTargets;
use crate::warm::Reuse;
use crate::worker::TestWorker;
use crate::{Report, Suite, TestId, parse};
pub use checking::CheckRun;
pub use limits::TestLimits;

/// Which tests to run, and how. The default is the whole suite, as the user would run it.
#[derive(Debug, Clone, Copy, Default)]
pub struct RunOptions<'a> {
    /// The tests to run. An empty list means the whole suite.
    pub tests: &'a [TestId],
    /// The timeout for the run. Without one, a run may take an hour.
    pub time: Option<Duration>,
    /// Allows shortcuts that make the run faster, at the cost of less detailed tracebacks.
    pub quick: bool,
}

/// Runs one suite's tests and checks in a trial tree, with whatever changes it is given.
pub struct Tester<'a> {
    /// Extra workers, each with its own copy of the project, for parallel quick runs.
    spares: Vec<TestWorker<'a>>,
    main: TestWorker<'a>,
    suite: Suite,
    /// The command that starts the project's Python. It is empty if the suite needs none.
    python: String,
    /// The project's folders from which that Python has packages installed as editable.
    editable: Vec<ProjectPath>,
    limits: TestLimits,
    /// How much of a warm pytest is used again by the next run.
    reuse: Reuse,
    /// Whether runs may bypass the package's `test` script, and quick runs may use a warm pytest or a single target.
    takes_shortcuts: bool,
    /// Whether a command may be told to run only some of the tests.
    narrows: bool,
    targets: TestTargets,
}

impl<'a> Tester<'a> {
    /// Prepares to run `suite` in `tree`. If the suite may need Python, this runs the project's interpreter to learn
    /// about it, and falls back on unittest where that has no pytest.
    pub fn new(
        tree: TrialTree<'a>,
        mut suite: Suite,
        permit: RunPermit,
        limits: TestLimits,
        cancel: &Cancel,
    ) -> Result<Self, WorkspaceError> {
        let interpreter = if suite.may_run_python(tree.workspace) {
            PythonInterpreter::find(&tree, &suite.folder, permit.clone(), limits.for_run(None), cancel)?
        } else {
            PythonInterpreter::default()
        };
        if interpreter.lacks_pytest
            && suite.test == pytest::COMMAND
            && let Some(command) = unittest::command(tree.workspace, &suite.folder)?
        {
            suite.test = command;
        }
        let main = TestWorker::new(tree, &suite.folder, &interpreter.editable, permit)?;
        Ok(Self {
            spares: Vec::new(),
            main,
            suite,
            python: interpreter.command,
            editable: interpreter.editable,
            limits,
            reuse: Reuse::Session,
            takes_shortcuts: true,
            narrows: true,
            targets: TestTargets::default(),
        })
    }

    /// The test command, as a user would type it.
    pub fn command(&self) -> String {
        python::as_typed(&self.suite.test)
    }

    /// The commands of the linters and type checkers, as a user would type them.
    pub fn checks(&self) -> Vec<String> {
        self.suite.checks.iter().map(|check| python::as_typed(check)).collect()
    }

    /// The suite that is run, whose command may have fallen back from pytest to unittest.
    pub fn suite(&self) -> &Suite {
        &self.suite
    }

    /// The project's folder in which the commands run.
    pub fn folder(&self) -> &ProjectPath {
        &self.suite.folder
    }

    /// Whether changes are tried in a copy of the project, and not in the user's own files.
    pub fn works_on_copy(&self) -> bool {
        self.main.tree.is_copy()
    }

    /// The limits on silence and memory that every run has.
    pub fn limits(&self) -> TestLimits {
        self.limits
    }

    /// The permit that says in which sandbox the commands run, and whether they reach the network.
    pub fn permit(&self) -> &RunPermit {
        &self.main.launcher.shell.permit
    }

    /// Runs later commands under `permit`. Whatever was started under the old one is stopped.
    pub fn set_permit(&mut self, permit: RunPermit) {
        self.stop_spares_and_warm_pytest();
        self.main.launcher.shell.permit = permit;
    }

    /// The changes that every run builds on.
    pub fn base(&self) -> &ChangeSet {
        self.main.tree.base()
    }

    /// Makes later runs build on `base`, as if the project had those changes already.
    pub fn set_base(&mut self, base: ChangeSet) {
        self.stop_spares_and_warm_pytest();
        self.main.tree.set_base(base);
    }

    /// Disables the next shortcut: first the shared pytest session, then the other speed-ups, and finally test
    /// selection. Returns false if all are already disabled.
    pub fn drop_a_shortcut(&mut self) -> bool {
        self.stop_spares_and_warm_pytest();
        if self.shares_session() {
            self.reuse = Reuse::Imports;
        } else if self.takes_shortcuts {
            self.takes_shortcuts = false;
        } else if self.narrows {
            self.narrows = false;
        } else {
            return false;
        }
        true
    }

    /// Whether quick runs share one pytest session, which some suites do not tolerate.
    pub fn shares_session(&self) -> bool {
        self.uses_warm_pytest() && self.reuse == Reuse::Session
    }

    /// Runs the tests that `run` names with `changes` applied, and reads what they report.
    pub fn run(&mut self, changes: &ChangeSet, run: RunOptions, cancel: &Cancel) -> Result<Report, WorkspaceError> {
        let report = self.run_once(changes, run, cancel)?;
        let is_unchanged = changes.0.is_empty();
        if is_unchanged && let Some(runner) = runners::recognise(self.direct_command()) {
            if !report.narrowed {
                self.targets.learn(runner, &self.suite.folder, &report);
            } else if run.quick && self.targets.forget_if_contradicted(&report) {
                // Running a single target changed the result, so run again now that the targets are forgotten.
                return self.run(changes, run, cancel);
            }
        }
        Ok(report)
    }

    /// Runs tests as [`Self::run`] does, with `variables` added to their environment.
    pub fn run_with(
        &mut self,
        variables: &[(&'static str, &str)],
        changes: &ChangeSet,
        run: RunOptions,
        cancel: &Cancel,
    ) -> Result<Report, WorkspaceError> {
        let usual_count = self.main.launcher.shell.environment.len();
        self.main.launcher.shell.environment.extend(variables.iter().map(|&(name, value)| (name, value.into())));
        let report = self.run(changes, run, cancel);
        self.main.launcher.shell.environment.truncate(usual_count);
        report
    }

    /// Runs any command line in the unchanged tree, with the environment that the tests have.
    pub fn run_line(&mut self, line: &str, limits: Limits, cancel: &Cancel) -> Result<CommandOutput, WorkspaceError> {
        self.main.tree.set(&ChangeSet::default())?;
        let outcome = self.main.launcher.shell.run(line, limits, cancel)?;
        Ok(CommandOutput { output: self.main.locator.relative_paths(&outcome.output), ..outcome })
    }

    /// Runs the tests in the main worker, and reads both their output and their structured reports.
    fn run_once(&mut self, changes: &ChangeSet, run: RunOptions, cancel: &Cancel) -> Result<Report, WorkspaceError> {
        self.main.tree.set(changes)?;
        let temporary = self.main.tree.temporary();
        // `run_each` may have left a report for different changes, which must not be read as this run's.
        pytest::remove_report(&temporary);
        let plan = self.plan(run);
        let started = SystemTime::now();
        let outcome = self.main.launcher.run(&plan.invocation, self.limits.for_run(run.time), cancel)?;
        let cases = runners::reported_cases(&FinishedRun {
            output: &outcome.output,
            directory: &self.main.launcher.shell.directory,
            temporary: &temporary,
            started,
        });
        Ok(parse::report_with_cases(outcome, &cases, plan.narrowed, &self.main.locator))
    }

    fn stop_spares_and_warm_pytest(&mut self) {
        self.spares.clear();
        self.main.launcher.warm = None;
    }
}
