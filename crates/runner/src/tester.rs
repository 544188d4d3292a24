//! Runs a suite, or some of its tests, on the project with a change applied.

use std::time::Duration;
use tokio_util::sync::CancellationToken as Cancel;

use crate::coverage::{self, Coverage};
use crate::detect::{self, PYTEST, PYTHON};
use crate::narrow::{self, Framework};
use crate::parse;
use crate::station::{Job, Station};
use crate::warm::{COVERAGE_OPTION, Kept};
use crate::{Report, Suite, TestId};
use kinglet_workspace::platform::{self, quote};
use kinglet_workspace::{ChangeSet, Ending, Limits, Outcome, ProjectPath, RunPermit, TrialTree, WorkspaceError};

const LONGEST_RUN: Duration = Duration::from_secs(60 * 60);
const LEAST_MEMORY: u64 = 256 << 20;
const MOST_SPARES: usize = 3;
const MEMORY_FOR_A_SPARE: u64 = 512 << 20;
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
    /// Further copies, in which quick runs go on side by side.
    spares: Vec<Station<'a>>,
    main: Station<'a>,
    suite: Suite,
    python: String,
    limits: TestLimits,
    kept: Kept,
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
        let python = detect::python_launcher(tree.workspace, &suite.folder);
        let (main, spares) = (Station::new(tree, &suite.folder, permit)?, Vec::new());
        let mut tester =
            Self { spares, main, suite, python, limits, kept: Kept::Session, takes_shortcuts: true, narrows: true };
        if tester.suite.test.contains(PYTHON) {
            tester.find_python(cancel)?;
        }
        Ok(tester)
    }

    /// Looks behind launchers and shims, and falls back to unittest for a project written for it.
    fn find_python(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let workspace = self.main.tree.workspace;
        let mut in_project = self.main.tree.shell(&self.suite.folder, self.main.launcher.shell.permit.clone());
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
                    let folder = self.main.launcher.shell.directory.join(name);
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
        self.main.tree.is_copy()
    }

    pub fn limits(&self) -> TestLimits {
        self.limits
    }

    pub fn checks(&self) -> Vec<String> {
        self.suite.checks.iter().map(|check| check.replace(PYTHON, "python")).collect()
    }

    pub fn permit(&self) -> &RunPermit {
        &self.main.launcher.shell.permit
    }

    pub fn set_permit(&mut self, permit: RunPermit) {
        (self.spares, self.main.launcher.warm) = (Vec::new(), None);
        self.main.launcher.shell.permit = permit;
    }

    /// Gives up one way in which quick runs differ from the user's own; false when none is left.
    pub fn be_more_faithful(&mut self) -> bool {
        (self.spares, self.main.launcher.warm) = (Vec::new(), None);
        self.keep_less() || std::mem::take(&mut self.takes_shortcuts) || std::mem::take(&mut self.narrows)
    }

    /// Whether quick runs share a test session, which a suite may not bear.
    pub fn shares_session(&self) -> bool {
        self.is_warm() && self.kept == Kept::Session
    }

    fn keep_less(&mut self) -> bool {
        self.is_warm() && std::mem::replace(&mut self.kept, Kept::Imports) == Kept::Session
    }

    fn is_warm(&self) -> bool {
        cfg!(unix) && self.takes_shortcuts && self.suite.test == PYTEST
    }

    pub fn run(&mut self, changes: &ChangeSet, run: Run, cancel: &Cancel) -> Result<Report, WorkspaceError> {
        self.main.tree.set(changes)?;
        let ((job, narrowed), limits) = (self.job(run), self.run_limits(run.time));
        Ok(parse::report(self.main.launcher.run(&job, limits, cancel)?, narrowed, &self.main.locator))
    }

    /// With whether it runs only some of the tests.
    fn job(&self, run: Run) -> (Job, bool) {
        let (quick, direct) = (run.quick && self.takes_shortcuts, narrow::runner_for(self.direct_command(), run.tests));
        let framework = Framework::of(direct).filter(|_| self.narrows);
        let selection = framework.map_or(Vec::new(), |framework| framework.arguments(run.tests));
        let narrowed = !selection.is_empty();
        let job = if quick && self.is_warm() {
            self.warm_job(selection)
        } else if let Some(line) = narrow::without_node_runner(direct, &selection).filter(|_| quick && cfg!(unix)) {
            // Reading further certificates can take Node longer than the test does.
            Job::Line(format!("{} exec {line}", if self.permit().has_network() { "" } else { "NODE_EXTRA_CA_CERTS=" }))
        } else {
            let line = if quick || narrowed { direct } else { &self.suite.test };
            Job::Line(narrow::with_arguments(&line.replace(PYTHON, &self.python), &selection))
        };
        (job, narrowed)
    }

    fn warm_job(&self, arguments: Vec<String>) -> Job {
        Job::WarmPytest { python: self.python.clone(), kept: self.kept, arguments }
    }

    fn direct_command(&self) -> &str {
        self.suite.script.as_ref().filter(|_| self.takes_shortcuts).unwrap_or(&self.suite.test)
    }

    /// How many changes [`Self::run_each`] takes at once.
    pub fn width(&self) -> usize {
        1 + self.spares.len()
    }

    /// Adds a copy for each further core, if the runner uses one core and builds nothing. They are kept only if
    /// `run`, in all of them at once, goes as it does alone.
    pub fn widen(&mut self, run: Run, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let is_light = matches!(
            Framework::of(narrow::runner_for(self.direct_command(), run.tests)),
            Some(Framework::Pytest | Framework::Unittest | Framework::Node)
        );
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let count = (cores - 1).min(MOST_SPARES).min((platform::free_memory() / MEMORY_FOR_A_SPARE) as usize);
        if !is_light || !self.works_on_copy() || self.permit().has_network() || count == 0 {
            return Ok(());
        }
        for number in 0..count {
            self.spares.push(Station::new(
                self.main.tree.spare(number, cancel)?,
                &self.suite.folder,
                self.permit().clone(),
            )?);
        }
        let (unchanged, gist) =
            (ChangeSet::default(), |report: &Report| (report.finished(), report.passed, report.failing()));
        let alone = self.run(&unchanged, run, cancel)?;
        let together = self.run_each(&vec![&unchanged; self.width()], run, cancel)?;
        if !alone.finished() || together.iter().any(|report| gist(report) != gist(&alone)) {
            self.spares.clear();
        }
        Ok(())
    }

    pub fn run_each(
        &mut self,
        changes: &[&ChangeSet],
        run: Run,
        cancel: &Cancel,
    ) -> Result<Vec<Report>, WorkspaceError> {
        let ((job, narrowed), mut limits) = (self.job(run), self.run_limits(run.time));
        limits.memory_bytes /= if self.limits.memory_bytes.is_none() { changes.len().max(1) as u64 } else { 1 };
        std::thread::scope(|scope| {
            let mut running = Vec::new();
            for (Station { launcher, tree, locator }, changes) in
                [&mut self.main].into_iter().chain(&mut self.spares).zip(changes)
            {
                tree.set(changes)?;
                let (job, locator) = (&job, &*locator);
                running.push(
                    scope.spawn(move || Ok(parse::report(launcher.run(job, limits, cancel)?, narrowed, locator))),
                );
            }
            running.into_iter().map(|run| run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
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
        self.main.tree.set(&ChangeSet::default())?;
        let (limits, reports) = (self.run_limits(Some(time)), self.main.tree.temporary().join("coverage"));
        let direct = narrow::runner_for(self.suite.script.as_ref().unwrap_or(&self.suite.test), failing).to_owned();
        if cfg!(unix) && self.suite.test == PYTEST {
            for tests in [failing, among] {
                let arguments =
                    [vec![format!("{COVERAGE_OPTION}{}", reports.display())], Framework::Pytest.arguments(tests)]
                        .concat();
                let job = self.warm_job(arguments);
                self.main.launcher.run(&job, limits, cancel)?;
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
            self.main.launcher.shell.environment.push(("NODE_V8_COVERAGE", reports.join(name).into()));
            let outcome = self.main.launcher.shell.run(
                &narrow::with_arguments(&line, &Framework::Node.arguments(tests)),
                limits,
                cancel,
            );
            self.main.launcher.shell.environment.pop();
            outcome.map(|_| coverage::v8_counts(&reports.join(name), self.main.tree.root()))
        };
        Ok(Coverage::of_runs(
            counts(direct.replacen("--test", &pattern, 1), failing, "failing")?,
            &counts(direct, among, "all")?,
        ))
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
                self.main.tree.set(changes)?;
                self.main.launcher.shell.run(&check.replace(PYTHON, &self.python), limits, cancel)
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
