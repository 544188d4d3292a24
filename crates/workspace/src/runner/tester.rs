//! Runs a suite, or some of its tests, on the project with a change applied.

use std::time::Duration;
use tokio_util::sync::CancellationToken as Cancel;

use super::coverage::{self, Coverage};
use super::detect::{self, PYTEST, PYTHON};
use super::narrow::{self, Framework};
use super::parse::{self, Locator};
use super::warm::{COVERAGE_OPTION, WarmPytest};
use super::{Report, Suite, TestId};
use crate::platform::{self, quote};
use crate::{ChangeSet, Ending, Limits, Outcome, ProjectPath, RunPermit, Shell, TrialTree, WorkspaceError};

const LONGEST_RUN: Duration = Duration::from_secs(60 * 60);
const LEAST_MEMORY: u64 = 256 << 20;
/// Undoes project options that hide failures or stop at the first. A command line still wins.
const PYTEST_OPTIONS: &str = "-rfE --verbosity=0 --tb=short --color=no --maxfail=0 --continue-on-collection-errors";
const PYTEST_CACHE_ELSEWHERE: &str = "-o cache_dir=$TMPDIR/pytest-cache";
const PYTHON_PROBE: &str =
    "import sys, importlib.util as u; print('python', u.find_spec('pytest') is not None, sys.executable)";

#[derive(Debug, Clone, Copy)]
pub struct TestLimits {
    /// How long a run may print nothing before it counts as hung.
    pub silence: Duration,
    /// `None` allows most of what is free when the run starts.
    pub memory_bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Run<'a> {
    /// None means the whole suite.
    pub tests: &'a [TestId],
    pub time: Option<Duration>,
    /// Allows shortcuts that make the run cheaper and its tracebacks poorer.
    pub quick: bool,
}

pub struct Tester<'a> {
    // Before `tree`, so that the server is gone when the tree is removed.
    warm: Option<WarmPytest>,
    tree: TrialTree<'a>,
    shell: Shell,
    suite: Suite,
    python: String,
    locator: Locator,
    limits: TestLimits,
    takes_shortcuts: bool,
    narrows: bool,
}

impl<'a> Tester<'a> {
    pub fn new(
        tree: TrialTree<'a>,
        suite: Suite,
        permit: RunPermit,
        limits: TestLimits,
        cancel: &Cancel,
    ) -> Result<Self, WorkspaceError> {
        let mut shell = tree.shell(&suite.folder, permit);
        let inherited = |name| std::env::var_os(name).unwrap_or_default();
        let tools = suite.folder.ancestors().map(|folder| folder.under(tree.root()).join("node_modules/.bin"));
        let tools: Vec<_> =
            tools.filter(|folder| folder.exists()).chain(std::env::split_paths(&inherited("PATH"))).collect();
        let cache = if tree.is_copy() { "" } else { PYTEST_CACHE_ELSEWHERE };
        shell.environment.extend([
            ("PATH", std::env::join_paths(tools).unwrap_or_else(|_| inherited("PATH"))),
            ("PYTEST_ADDOPTS", format!("{} {PYTEST_OPTIONS} {cache}", inherited("PYTEST_ADDOPTS").display()).into()),
            ("PYTHONDONTWRITEBYTECODE", if tree.is_copy() { "" } else { "1" }.into()),
            ("PYTHONUNBUFFERED", "1".into()),
            // Keeps jest and vitest from watching, and from writing snapshots.
            ("CI", "true".into()),
        ]);
        let locator = Locator::new(tree.root(), &suite.folder, tree.workspace.files()?);
        let python = detect::python_launcher(tree.workspace, &suite.folder);
        let mut tester =
            Self { warm: None, tree, shell, suite, python, locator, limits, takes_shortcuts: true, narrows: true };
        if tester.suite.test.contains(PYTHON) {
            tester.find_python(cancel)?;
        }
        Ok(tester)
    }

    /// Looks behind launchers and shims, and falls back to unittest for a project written for it.
    fn find_python(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let workspace = self.tree.workspace;
        let mut in_project = self.tree.shell(&self.suite.folder, self.shell.permit.clone());
        in_project.directory = self.suite.folder.under(workspace.root());
        let probe =
            in_project.run(&format!("{} -c {}", self.python, quote(PYTHON_PROBE)), self.run_limits(None), cancel)?;
        let answer = probe.output.lines().find_map(|line| line.strip_prefix("python ")?.split_once(' '));
        let Some((has_pytest, python)) = answer else { return Ok(()) };
        self.python = quote(python);
        if has_pytest == "False" && self.suite.test == PYTEST {
            let is_python_test = |file: &ProjectPath| file.is_test() && file.extension() == "py";
            let tests: Vec<_> = workspace.files()?.into_iter().filter(is_python_test).collect();
            let mention = |word| {
                let mut texts = tests.iter().filter_map(|file| workspace.read(file).ok()?);
                texts.any(|bytes| String::from_utf8_lossy(&bytes).contains(word))
            };
            if mention("unittest") && !mention("pytest") {
                let plain_folder = ["tests", "test"].into_iter().find(|name| {
                    let folder = self.shell.directory.join(name);
                    folder.is_dir() && !folder.join("__init__.py").exists()
                });
                let start = plain_folder.map_or(String::new(), |name| format!(" discover -s {name}"));
                self.suite.test = format!("{PYTHON} -m unittest{start}");
            }
        }
        Ok(())
    }

    /// The test command, as a user would type it.
    pub fn command(&self) -> String {
        self.suite.test.replace(PYTHON, "python")
    }

    pub fn folder(&self) -> &ProjectPath {
        &self.suite.folder
    }

    pub fn works_on_copy(&self) -> bool {
        self.tree.is_copy()
    }

    pub fn limits(&self) -> TestLimits {
        self.limits
    }

    pub fn checks(&self) -> Vec<String> {
        self.suite.checks.iter().map(|check| check.replace(PYTHON, "python")).collect()
    }

    pub fn permit(&self) -> &RunPermit {
        &self.shell.permit
    }

    pub fn set_permit(&mut self, permit: RunPermit) {
        self.warm = None;
        self.shell.permit = permit;
    }

    /// Gives up one way in which quick runs differ from the user's own; false when none is left.
    pub fn be_more_faithful(&mut self) -> bool {
        self.warm = None;
        std::mem::take(&mut self.takes_shortcuts) || std::mem::take(&mut self.narrows)
    }

    pub fn run(&mut self, changes: &ChangeSet, run: Run, cancel: &Cancel) -> Result<Report, WorkspaceError> {
        self.tree.set(changes)?;
        let limits = self.run_limits(run.time);
        let quick = run.quick && self.takes_shortcuts;
        let direct = self.suite.script.as_ref().filter(|_| self.takes_shortcuts).unwrap_or(&self.suite.test);
        let framework = Framework::of(direct).filter(|_| self.narrows);
        let selection = framework.map_or(Vec::new(), |framework| framework.arguments(run.tests));
        let outcome = if quick && cfg!(unix) && self.suite.test == PYTEST {
            self.run_warm(&selection, limits, cancel)?
        } else {
            let line = if quick || !selection.is_empty() { direct } else { &self.suite.test };
            self.shell.run(&narrow::with_arguments(&line.replace(PYTHON, &self.python), &selection), limits, cancel)?
        };
        Ok(parse::report(outcome, !selection.is_empty(), &self.locator))
    }

    /// Of the unchanged project, from `failing` and the tests `among` which they stand, or all if none are given.
    /// Empty where the runner cannot tell cheaply.
    pub fn coverage(
        &mut self,
        failing: &[TestId],
        among: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Coverage, WorkspaceError> {
        self.tree.set(&ChangeSet::default())?;
        let (limits, reports) = (self.run_limits(Some(time)), self.tree.temporary().join("coverage"));
        let direct = self.suite.script.clone().unwrap_or_else(|| self.suite.test.clone());
        if cfg!(unix) && self.suite.test == PYTEST {
            for tests in [failing, among] {
                let arguments =
                    [vec![format!("{COVERAGE_OPTION}{}", reports.display())], Framework::Pytest.arguments(tests)]
                        .concat();
                self.run_warm(&arguments, limits, cancel)?;
            }
            let report = reports.is_file().then(|| std::fs::read_to_string(&reports).ok()).flatten();
            return Ok(Coverage::of_pytest(&report.unwrap_or_default(), &self.suite.folder, failing));
        } else if Framework::of(&direct) != Some(Framework::Node) || direct.contains("tsx") {
            return Ok(Coverage::default());
        }
        // A test inside a group runs only if the pattern matches the group too.
        let names = failing.iter().flat_map(|test| test.0.split("::").skip(1)).map(regex::escape);
        let pattern =
            format!("--test --test-name-pattern {}", quote(&format!("^({})$", Vec::from_iter(names).join("|"))));
        let mut counts = |line: String, tests: &[TestId], name: &str| {
            self.shell.environment.push(("NODE_V8_COVERAGE", reports.join(name).into()));
            let outcome =
                self.shell.run(&narrow::with_arguments(&line, &Framework::Node.arguments(tests)), limits, cancel);
            self.shell.environment.pop();
            outcome.map(|_| coverage::v8_counts(&reports.join(name), self.tree.root()))
        };
        Ok(Coverage::of_runs(
            counts(direct.replacen("--test", &pattern, 1), failing, "failing")?,
            &counts(direct, among, "all")?,
        ))
    }

    fn run_warm(&mut self, arguments: &[String], limits: Limits, cancel: &Cancel) -> Result<Outcome, WorkspaceError> {
        let options = ["-q", "--tb=no", "--assert=plain"].map(str::to_owned);
        let server = self.warm.take().map_or_else(|| WarmPytest::start(&self.shell, &self.python), Ok)?;
        let outcome;
        (outcome, self.warm) = server.run(&[&options[..], arguments].concat(), limits, cancel)?;
        Ok(outcome)
    }

    /// Each check that fails with `changes`, with its outcomes with them and with `baseline`.
    pub fn failing_checks(
        &mut self,
        changes: &ChangeSet,
        baseline: &ChangeSet,
        cancel: &Cancel,
    ) -> Result<Vec<(String, Outcome, Outcome)>, WorkspaceError> {
        let mut failing = Vec::new();
        for check in &self.suite.checks {
            let limits = self.run_limits(None);
            let mut run = |changes| {
                self.tree.set(changes)?;
                self.shell.run(&check.replace(PYTHON, &self.python), limits, cancel)
            };
            let outcome = run(changes)?;
            if outcome.ending != Ending::Exited(0) {
                let before = if changes == baseline { outcome.clone() } else { run(baseline)? };
                failing.push((check.replace(PYTHON, "python"), outcome, before));
            }
        }
        Ok(failing)
    }

    fn run_limits(&self, time: Option<Duration>) -> Limits {
        let most_of_free = || (platform::free_memory() / 5 * 4).max(LEAST_MEMORY);
        Limits {
            time: time.unwrap_or(LONGEST_RUN),
            silence: self.limits.silence,
            memory_bytes: self.limits.memory_bytes.unwrap_or_else(most_of_free),
        }
    }
}
