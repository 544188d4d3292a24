//! Runs a suite, or some of its tests, on the project with a change applied.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use tokio_util::sync::CancellationToken as Cancel;

use crate::detect::{PYTEST, PYTHON};
use crate::homes::Homes;
use crate::narrow::{self, Framework};
use crate::observe::{self, Observation, Trace};
use crate::python::{self, Interpreter};
use crate::station::{Job, Launcher, Station};
use crate::warm::{DECLINED, Kept, NOT_HELD, Request, TRACE_OPTION};
use crate::{Report, Suite, TestId};
use crate::{junit, parse};
use kinglet_workspace::platform;
use kinglet_workspace::{ChangeSet, Ending, Limits, Outcome, ProjectPath, RunPermit, TrialTree, WorkspaceError};

const LONGEST_RUN: Duration = Duration::from_secs(60 * 60);
const LEAST_MEMORY: u64 = 256 << 20;
const MOST_SPARES: usize = 3;
const MEMORY_FOR_A_SPARE: u64 = 512 << 20;

#[derive(Debug, Clone, Copy)]
pub struct TestLimits {
    /// How long a run may print nothing before it counts as hung.
    pub silence: Duration,
    /// `None` allows most of what is free when the run starts.
    pub memory_bytes: Option<u64>,
}

impl TestLimits {
    fn for_run(self, time: Option<Duration>) -> Limits {
        let most_of_free = || (platform::free_memory() / 5 * 4).max(LEAST_MEMORY);
        Limits {
            time: time.unwrap_or(LONGEST_RUN),
            silence: self.silence,
            memory_bytes: self.memory_bytes.unwrap_or_else(most_of_free),
        }
    }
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
    editable: Vec<ProjectPath>,
    limits: TestLimits,
    kept: Kept,
    takes_shortcuts: bool,
    narrows: bool,
    homes: Homes,
}

impl<'a> Tester<'a> {
    pub fn new(
        tree: TrialTree<'a>,
        mut suite: Suite,
        permit: RunPermit,
        limits: TestLimits,
        cancel: &Cancel,
    ) -> Result<Self, WorkspaceError> {
        let mut python = String::new();
        let mut editable = Vec::new();
        if suite.may_run_python(tree.workspace) {
            let interpreter = Interpreter::find(&tree, &suite.folder, permit.clone(), limits.for_run(None), cancel)?;
            if interpreter.lacks_pytest && suite.test == PYTEST {
                suite.test = python::unittest_command(tree.workspace, &suite.folder)?.unwrap_or(suite.test);
            }
            python = interpreter.command;
            editable = interpreter.editable;
        }
        let main = Station::new(tree, &suite.folder, &editable, permit)?;
        Ok(Self {
            spares: Vec::new(),
            main,
            suite,
            python,
            editable,
            limits,
            kept: Kept::Session,
            takes_shortcuts: true,
            narrows: true,
            homes: Homes::default(),
        })
    }

    /// Runs any command line in the unchanged tree, with the surroundings that the tests have.
    pub fn run_line(&mut self, line: &str, limits: Limits, cancel: &Cancel) -> Result<Outcome, WorkspaceError> {
        self.main.tree.set(&ChangeSet::default())?;
        let outcome = self.main.launcher.shell.run(line, limits, cancel)?;
        Ok(Outcome { output: self.main.locator.relative_paths(&outcome.output), ..outcome })
    }

    /// The test command, as a user would type it.
    pub fn command(&self) -> String {
        self.suite.test.replace(PYTHON, "python")
    }

    pub fn suite(&self) -> &Suite {
        &self.suite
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
        // What a screening run has left there is of another state.
        junit::take_pytest_report(&self.main.tree.temporary());
        let (job, narrowed) = self.job(run);
        let started = SystemTime::now();
        let outcome = self.main.launcher.run(&job, self.limits.for_run(run.time), cancel)?;
        let mut cases = junit::take_pytest_report(&self.main.tree.temporary());
        if self.suite.is_for_java() {
            cases.extend(junit::java_reports(&self.main.launcher.shell.directory, started));
        }
        let report = parse::report_with(outcome, &cases, narrowed, &self.main.locator);
        if let Some(framework) = Framework::of(self.direct_command()).filter(|_| changes.0.is_empty()) {
            if !narrowed {
                self.homes.learn(framework, &self.suite.folder, &report);
            } else if run.quick && self.homes.forget_if_belied(&report) {
                return self.run(changes, run, cancel);
            }
        }
        Ok(report)
    }

    /// Whether the command can be told to run less than all, with these tests among it.
    pub fn can_select(&self, tests: &[TestId]) -> bool {
        self.job(Run { tests, ..Run::default() }).1
    }

    /// With whether it runs only some of the tests.
    fn job(&self, run: Run) -> (Job, bool) {
        let (quick, direct) = (run.quick && self.takes_shortcuts, narrow::runner_for(self.direct_command(), run.tests));
        let framework = Framework::of(direct).filter(|_| self.narrows);
        let selection = framework.map_or(Vec::new(), |framework| framework.arguments(run.tests));
        let selection = if quick { self.homes.narrow(direct, run.tests, selection) } else { selection };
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
        Job::WarmPytest { python: self.python.clone(), kept: self.kept, request: Request::Run, arguments }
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
            Some(Framework::Pytest | Framework::Unittest | Framework::Node | Framework::Mocha)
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
                &self.editable,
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

    /// Screens several changes side by side. A warm pytest swaps changed functions into tests that it has
    /// already loaded, which is several times faster, but no more than a first opinion.
    pub fn run_each(
        &mut self,
        changes: &[&ChangeSet],
        run: Run,
        cancel: &Cancel,
    ) -> Result<Vec<Report>, WorkspaceError> {
        let (job, narrowed) = self.job(run);
        let mut limits = self.limits.for_run(run.time);
        if self.limits.memory_bytes.is_none() {
            limits.memory_bytes /= changes.len().max(1) as u64;
        }
        let mut stations: Vec<_> = [&mut self.main].into_iter().chain(&mut self.spares).zip(changes).collect();
        for (station, changes) in &mut stations {
            station.tree.set(changes)?;
        }
        let launchers = stations.iter_mut().map(|(station, _)| &mut station.launcher);
        let outcomes = side_by_side(launchers, |launcher| swap_or_run(launcher, &job, limits, cancel));
        let reports = stations.into_iter().zip(outcomes).map(|((station, changes), outcome)| {
            let mut outcome = outcome?;
            if let Some(hold) = job.as_request(Request::Hold).filter(|_| outcome.ending == NOT_HELD) {
                station.tree.set(&ChangeSet::default())?;
                station.launcher.run(&hold, limits, cancel)?;
                station.tree.set(changes)?;
                outcome = station.launcher.run(&job, limits, cancel)?;
            }
            Ok(parse::report(outcome, narrowed, &station.locator))
        });
        reports.collect()
    }

    /// The lines that each of `tests`, or of all tests, runs in the unchanged project, and how the run went. If time
    /// runs out, the tests that had ended are still given. `None` for a runner with no tracer, where probes must do.
    pub fn trace(
        &mut self,
        tests: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Option<(Vec<Trace>, Report)>, WorkspaceError> {
        if !cfg!(unix) || self.suite.test != PYTEST {
            return Ok(None);
        }
        self.main.tree.set(&ChangeSet::default())?;
        let log = self.probe_log();
        let mut arguments = vec![format!("{TRACE_OPTION}{}", log.display())];
        arguments.extend(Framework::Pytest.arguments(tests));
        let job = self.warm_job(arguments);
        let outcome = self.main.launcher.run(&job, self.limits.for_run(Some(time)), cancel)?;
        let report = parse::report(outcome, !tests.is_empty(), &self.main.locator);
        Ok(Some((observe::take_traces(&log, &self.suite.folder), report)))
    }

    /// Where probes are to report.
    pub fn probe_log(&self) -> PathBuf {
        self.main.tree.temporary().join("probes.jsonl")
    }

    /// What the probes in `changes` see, in order, as `tests` or all tests run. Such a run verifies nothing.
    pub fn observe(
        &mut self,
        changes: &ChangeSet,
        tests: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        let run = Run { tests, time: Some(time), quick: true };
        let job = match narrow::node_by_name(narrow::runner_for(self.direct_command(), tests), tests) {
            Some(line) => Job::Line(line),
            None => self.job(run).0,
        };
        self.main.tree.set(changes)?;
        self.main.launcher.run(&job, self.limits.for_run(run.time), cancel)?;
        if !self.works_on_copy() {
            // The user may be asked a question next, and must not find probes in their files.
            self.main.tree.set(&ChangeSet::default())?;
        }
        Ok(observe::take_observations(&self.probe_log()))
    }

    /// The same as [`Self::run`], with more variables in the environment.
    pub fn run_with(
        &mut self,
        variables: &[(&'static str, &str)],
        changes: &ChangeSet,
        run: Run,
        cancel: &Cancel,
    ) -> Result<Report, WorkspaceError> {
        let usual = self.main.launcher.shell.environment.len();
        self.main.launcher.shell.environment.extend(variables.iter().map(|&(name, value)| (name, value.into())));
        let report = self.run(changes, run, cancel);
        self.main.launcher.shell.environment.truncate(usual);
        report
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
            let limits = self.limits.for_run(None);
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
}

/// Does `work` with each launcher on a thread of its own.
fn side_by_side<'l, T: Send>(
    launchers: impl Iterator<Item = &'l mut Launcher>,
    work: impl Fn(&mut Launcher) -> T + Sync,
) -> Vec<T> {
    std::thread::scope(|scope| {
        let running: Vec<_> = launchers.map(|launcher| scope.spawn(|| work(launcher))).collect();
        running.into_iter().map(|run| run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

fn swap_or_run(launcher: &mut Launcher, job: &Job, limits: Limits, cancel: &Cancel) -> Result<Outcome, WorkspaceError> {
    let swapped = job.as_request(Request::Swap).map(|swap| launcher.run(&swap, limits, cancel)).transpose()?;
    swapped.filter(|outcome| outcome.ending != DECLINED).map_or_else(|| launcher.run(job, limits, cancel), Ok)
}
