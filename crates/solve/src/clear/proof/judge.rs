//! Runs the checkers and the tests on drafts, and remembers what they said.

use kinglet_base::{Cancel, ChangeSet};
use kinglet_lang::Probe;
use kinglet_runner::{CheckRun, Diagnostic, Observation, Obstacle, Report, RunOptions, Tester};
use std::time::Duration;

use crate::clear::ledger::{Ledger, Step};
use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::project::SourceFile;
use crate::trials::changes_of;
use crate::verify::{Change, ChangeCoverage};

/// A run may take this many times as long as that of the unchanged project, and [`TIMEOUT_SLACK`] more.
const TIMEOUT_FACTOR: u32 = 3;
const TIMEOUT_SLACK: Duration = Duration::from_secs(60);
/// The timeout of tests that could not run before, and so may have all their dependencies to build.
const FIRST_RUN_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub struct Judge<'j, 'w> {
    tester: &'j mut Tester<'w>,
    /// The commands whose findings are being cleared.
    checks: Vec<String>,
    /// The project's other checks, each with its run on the unchanged project. They run only when the tests do.
    other_checks: Vec<(String, CheckRun)>,
    /// The run of the tests on the unchanged project, unless there are none or they cannot start.
    baseline: Option<Report>,
    has_tests: bool,
    diagnostics: Vec<(ChangeSet, Option<Vec<Diagnostic>>)>,
    reports: Vec<(ChangeSet, Report)>,
    /// What could not be run, worded for the user.
    pub unverified: Vec<String>,
    cancel: &'j Cancel,
    on_step: &'j dyn Fn(String),
}

impl<'j, 'w> Judge<'j, 'w> {
    /// Runs the tests and the other checks on the unchanged project, if `checks` show that it builds.
    pub fn new(
        tester: &'j mut Tester<'w>,
        checks: Vec<(String, CheckRun)>,
        cancel: &'j Cancel,
        on_step: &'j dyn Fn(String),
    ) -> RequestResult<Self> {
        let builds = !checks.iter().flat_map(|(_, run)| &run.diagnostics).any(|diagnostic| diagnostic.stops_build);
        let mut judge = Self {
            has_tests: !tester.suite().test.is_empty(),
            tester,
            checks: checks.into_iter().map(|(check, _)| check).collect(),
            other_checks: Vec::new(),
            baseline: None,
            diagnostics: Vec::new(),
            reports: Vec::new(),
            unverified: Vec::new(),
            cancel,
            on_step,
        };
        if builds {
            judge.run_other_checks_unchanged()?;
            judge.run_tests_unchanged()?;
        }
        Ok(judge)
    }

    fn run_other_checks_unchanged(&mut self) -> RequestResult<()> {
        let mut others = self.tester.suite().checks.clone();
        others.retain(|check| !self.checks.contains(check));
        for check in others {
            let run = self.tester.check(&check, &ChangeSet::default(), None, self.cancel)?;
            if run.is_conclusive() {
                self.other_checks.push((check, run));
            } else {
                self.unverified.push(format!("`{}`, which fails without the change too", run.command));
            }
        }
        Ok(())
    }

    fn run_tests_unchanged(&mut self) -> RequestResult<()> {
        let report = self.report_of(&ChangeSet::default())?;
        self.has_tests = report.as_ref().is_some_and(|report| !report.found_no_tests());
        self.baseline = report.filter(|report| self.has_tests && has_run_tests(report));
        Ok(())
    }

    pub fn has_tests(&self) -> bool {
        self.has_tests
    }

    /// Whether the tests could be run on the unchanged project.
    pub fn has_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    /// Words how far the work has come.
    pub fn progress(&self, ledger: &Ledger) -> String {
        format!("Cleared {} of {}", ledger.cleared.len(), ledger.cleared.len() + ledger.wanted().count())
    }

    pub fn report_progress(&self, ledger: &Ledger, activity: String) {
        self.tell(format!("{}; {activity}", self.progress(ledger)));
    }

    pub fn tell(&self, step: String) {
        (self.on_step)(step);
    }

    /// What the checkers find in `draft`, or `None` if one of them does not come to a result.
    pub fn diagnostics(&mut self, draft: &Draft) -> RequestResult<Option<Vec<Diagnostic>>> {
        let Some(changes) = draft.changes_with(&Patch::new()) else { return Ok(None) };
        if let Some((_, known)) = self.diagnostics.iter().find(|(known, _)| *known == changes) {
            return Ok(known.clone());
        }
        let mut runs = Vec::new();
        for check in &self.checks {
            runs.push(self.tester.check(check, &changes, None, self.cancel)?);
        }
        let is_conclusive = runs.iter().all(CheckRun::is_conclusive);
        let found = is_conclusive.then(|| Vec::from_iter(runs.into_iter().flat_map(|run| run.diagnostics)));
        self.diagnostics.push((changes, found.clone()));
        Ok(found)
    }

    /// Says what is worse in `draft` than in the unchanged project, by the other checks and by the tests.
    pub fn regression(&mut self, draft: &Draft) -> RequestResult<Option<String>> {
        let changes = changes_of(draft)?;
        for (check, before) in &self.other_checks {
            let after = self.tester.check(check, &changes, None, self.cancel)?;
            if after.worse_than(before).is_some() {
                return Ok(Some(format!("with the edit, `{}` finds something new", after.command)));
            }
        }
        let Some(before) = self.baseline.clone() else { return Ok(None) };
        let Some(after) = self.report_of(&changes)?.filter(Report::finished) else {
            return Ok(Some("with the edit, the tests do not end".to_owned()));
        };
        let failing = after.new_failures(&before).into_iter().map(|failure| failure.id);
        Ok(failing.chain(after.lost_tests(&before)).next().map(|test| match test.is_whole_command() {
            true => "with the edit, the tests fail".to_owned(),
            false => format!("with the edit, {test} fails"),
        }))
    }

    /// Counts the tests that fail for `ledger`. Returns `None` if none can run.
    pub fn failures(&mut self, ledger: &Ledger) -> RequestResult<Option<usize>> {
        if !ledger.builds() {
            return Ok(None);
        }
        let report = self.report_of(&changes_of(&ledger.draft)?)?;
        Ok(report.filter(has_run_tests).map(|report| report.failures.len()))
    }

    /// The run of the tests with `changes`, if there has been one.
    pub fn known_report(&self, changes: &ChangeSet) -> Option<&Report> {
        let (_, report) = self.reports.iter().find(|(known, _)| known == changes)?;
        Some(report).filter(|report| has_run_tests(report))
    }

    /// Returns those of `steps` whose lines in `draft` no passing test was seen to run.
    pub fn not_run<'s, 'd>(&mut self, draft: &Draft, steps: Vec<&'s Step<'d>>) -> RequestResult<Vec<&'s Step<'d>>> {
        let changes = changes_of(draft)?;
        let Some(report) = self.known_report(&changes).filter(|_| !steps.is_empty()) else { return Ok(steps) };
        let mut failing = report.failing();
        failing.retain(|test| test.name().is_some());
        let change = Change { files: &changes, is_applied: false, request: "" };
        let lines: Vec<_> = steps.iter().map(|step| (&step.finding.path, step.finding.start.line)).collect();
        let mut coverage = ChangeCoverage::of_lines(&change, &lines);
        if coverage.is_open() {
            self.tell("Watching which edits the tests run".to_owned());
            let timeout = self.timeout();
            coverage.observe(self.tester, &change, [&[], &failing], timeout, self.cancel)?;
        }
        Ok(steps.into_iter().filter(|step| !coverage.has_run(&step.finding.path, step.finding.start.line)).collect())
    }

    /// Runs the tests on `draft` with `probes` in `source`.
    pub fn observe(&mut self, draft: &Draft, source: &SourceFile, probes: &[Probe]) -> RequestResult<Vec<Observation>> {
        let numbered: Vec<_> = probes.iter().cloned().enumerate().collect();
        let probed = source.syntax().with_probes(&numbered, &self.tester.probe_log());
        let Some(probed) = probed.filter(|_| self.baseline.is_some()) else { return Ok(Vec::new()) };
        self.tell(format!("Watching the values in {}", source.path));
        let changes = changes_of(&draft.with(Patch::from([(source.path.clone(), probed)])))?;
        Ok(self.tester.observe(&changes, &[], self.timeout(), self.cancel)?)
    }

    fn report_of(&mut self, changes: &ChangeSet) -> RequestResult<Option<Report>> {
        if !self.has_tests {
            return Ok(None);
        }
        if let Some((_, report)) = self.reports.iter().find(|(known, _)| known == changes) {
            return Ok(Some(report.clone()));
        }
        self.tell(format!("Running `{}`", self.tester.command()));
        let options = RunOptions { time: Some(self.timeout()), ..RunOptions::default() };
        let report = self.tester.run(changes, options, self.cancel)?;
        self.reports.push((changes.clone(), report.clone()));
        Ok(Some(report))
    }

    fn timeout(&self) -> Duration {
        self.baseline
            .as_ref()
            .map_or(FIRST_RUN_TIMEOUT, |before| before.outcome.elapsed * TIMEOUT_FACTOR + TIMEOUT_SLACK)
    }
}

/// Whether the suite came to its end, and got as far as running a test.
fn has_run_tests(report: &Report) -> bool {
    let could_not_start = |failure: &kinglet_runner::Failure| matches!(failure.obstacle, Some(Obstacle::Setup(_)));
    let has_started = report.failures.is_empty() || !report.failures.iter().all(could_not_start);
    report.finished() && !report.found_no_tests() && (report.passed > Some(0) || has_started)
}
