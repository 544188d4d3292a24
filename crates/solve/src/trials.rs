//! Runs the project's tests on the drafts of one request.

use kinglet_base::{Cancel, ChangeSet, ProjectPath};
use kinglet_lang::Probe;
use kinglet_runner::{Failure, Observation, Report, RunOptions, TestId, Tester};
use std::time::Duration;

use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::{RequestResult, decline};
use crate::operation::Sandbox;
use crate::project::SourceFile;
use crate::verify::{Change, Suites, Verdict, affected_tests, is_prose, test_ids};

/// A run may take this many times as long as the slowest that has finished, and [`TIMEOUT_SLACK`] more.
const TIMEOUT_FACTOR: u32 = 3;
const TIMEOUT_SLACK: Duration = Duration::from_secs(8);

/// How much a run has to say about a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only that the test fails, which allows a quicker run.
    Brief,
    /// The whole message and traceback.
    Full,
}

/// The project's suites, with what is known about how they run.
pub struct Trials<'t, 'w> {
    suites: Suites<'t, 'w>,
    cancel: &'t Cancel,
    /// The quick runs of the unchanged project, by their command and tests, so that each is made only once.
    baselines: Vec<(String, Vec<TestId>, Report)>,
    /// How long the slowest run that finished took.
    slowest: Option<Duration>,
}

impl<'t, 'w> Trials<'t, 'w> {
    /// Runs nothing yet.
    pub fn new(suites: Suites<'t, 'w>, cancel: &'t Cancel) -> Self {
        Self { suites, cancel, baselines: Vec::new(), slowest: None }
    }

    /// Returns the tester of the suite that `path` belongs to, if that can be run.
    pub(crate) fn tester(&mut self, path: &ProjectPath) -> Option<&mut Tester<'w>> {
        Some(self.suites.nearest(path)?.0)
    }

    /// Runs some tests of the file at `path` on `draft`. `select` is given that path as the runner knows it. Returns
    /// `None` if no tests can run.
    pub(crate) fn run(
        &mut self,
        draft: &Draft,
        path: &ProjectPath,
        select: impl FnOnce(&ProjectPath) -> Vec<TestId>,
        detail: Detail,
    ) -> RequestResult<Option<Report>> {
        let Some(file) = self.tester(path).and_then(|tester| path.within(tester.folder())) else { return Ok(None) };
        self.run_tests(&changes_of(draft)?, path, &select(&file), detail)
    }

    /// Runs the tests that `draft` affects, without it and with it, and says what it breaks.
    pub(crate) fn breakage(&mut self, draft: &Draft) -> RequestResult<Option<String>> {
        let changes = changes_of(draft)?;
        let Some(path) = changes.paths().find(|path| !is_prose(path)) else { return Ok(None) };
        let mut affected = affected_tests(draft.workspace, &changes)?;
        affected.retain(|file| file.under(draft.workspace.root()).exists());
        let Some(tester) = self.tester(path) else { return Ok(None) };
        let tests = test_ids(tester, &affected);
        let Some(before) = self.baseline(path, &tests)?.filter(Report::finished) else { return Ok(None) };
        let Some(after) = self.run_tests(&changes, path, &tests, Detail::Brief)? else { return Ok(None) };
        if !after.finished() {
            return Ok(Some("made the tests hang".to_owned()));
        }
        // A runner that ends without a word has failed by itself, so the project's own command has to decide.
        if after.outcome.output.trim().is_empty() {
            return Ok(None);
        }
        Ok(after.new_failures(&before).first().map(|failure| match &failure.id {
            test if test.is_whole_command() => "did not build".to_owned(),
            test => format!("failed {test}"),
        }))
    }

    /// Runs the tests of the file at `path` on the unchanged project, and returns their failures.
    pub(crate) fn existing_failures(&mut self, draft: &Draft, path: &ProjectPath) -> RequestResult<Vec<Failure>> {
        let tests = self.tests_of(draft, path)?;
        Ok(self.run_tests(&ChangeSet::default(), path, &tests, Detail::Full)?.map_or(Vec::new(), |run| run.failures))
    }

    /// Runs the checks and the user's own test commands on `draft`, which was made for `request`.
    pub(crate) fn judge(&mut self, draft: &Draft, request: &str) -> RequestResult<(ChangeSet, Verdict)> {
        let changes = changes_of(draft)?;
        let verdict = self.suites.judge(&Change { files: &changes, is_applied: false, request }, self.cancel)?;
        Ok((changes, verdict))
    }

    /// Selects the tests that a change to the file at `path` would affect.
    fn tests_of(&mut self, draft: &Draft, path: &ProjectPath) -> RequestResult<Vec<TestId>> {
        let touched = draft.with(Patch::from([(path.clone(), format!("{}\n", draft.original(path)?.text))]));
        let affected = affected_tests(draft.workspace, &changes_of(&touched)?)?;
        Ok(self.tester(path).map_or(Vec::new(), |tester| test_ids(tester, &affected)))
    }

    fn baseline(&mut self, path: &ProjectPath, tests: &[TestId]) -> RequestResult<Option<Report>> {
        let Some(suite) = self.tester(path).map(|tester| format!("{} in {}", tester.command(), tester.folder())) else {
            return Ok(None);
        };
        if let Some((.., report)) = self.baselines.iter().find(|known| known.0 == suite && known.1 == tests) {
            return Ok(Some(report.clone()));
        }
        // The time that a few tests took says nothing about these.
        self.slowest = None;
        let report = self.run_tests(&ChangeSet::default(), path, tests, Detail::Brief)?;
        self.baselines.extend(report.clone().map(|report| (suite, tests.to_vec(), report)));
        Ok(report)
    }

    fn run_tests(
        &mut self,
        changes: &ChangeSet,
        path: &ProjectPath,
        tests: &[TestId],
        detail: Detail,
    ) -> RequestResult<Option<Report>> {
        let Some((tester, longest)) = self.suites.nearest(path) else { return Ok(None) };
        let time = self.slowest.map_or(longest, |slowest| slowest * TIMEOUT_FACTOR + TIMEOUT_SLACK);
        let options = RunOptions { tests, time: Some(time), quick: detail == Detail::Brief };
        let report = tester.run(changes, options, self.cancel)?;
        if report.finished() {
            self.slowest = self.slowest.max(Some(report.outcome.elapsed));
        }
        Ok(Some(report))
    }
}

impl Sandbox for Trials<'_, '_> {
    fn holds(&mut self, draft: &Draft, patch: &Patch) -> RequestResult<bool> {
        Ok(self.breakage(&draft.with(patch.clone()))?.is_none())
    }

    fn observe(&mut self, draft: &Draft, source: &SourceFile, probes: &[Probe]) -> RequestResult<Vec<Observation>> {
        let tests = self.tests_of(draft, &source.path)?;
        let Some((tester, time)) = self.suites.nearest(&source.path) else { return Ok(Vec::new()) };
        // Made-up inputs must not reach a real service.
        let makes_up_inputs = probes.iter().any(|probe| matches!(probe, Probe::Calls { nearby: true, .. }));
        let numbered: Vec<_> = probes.iter().cloned().enumerate().collect();
        let probed = source.syntax().with_probes(&numbered, &tester.probe_log());
        let Some(probed) = probed.filter(|_| !(makes_up_inputs && tester.permit().has_network())) else {
            return Ok(Vec::new());
        };
        let changes = changes_of(&draft.with(Patch::from([(source.path.clone(), probed)])))?;
        Ok(tester.observe(&changes, &tests, time, self.cancel)?)
    }
}

/// Returns the changes of bytes that `draft` makes.
pub fn changes_of(draft: &Draft) -> RequestResult<ChangeSet> {
    match draft.changes_with(&Patch::new()) {
        Some(changes) => Ok(changes),
        None => decline("the change cannot be written in the file's own encoding; save the file as UTF-8"),
    }
}
