//! Decides, by running tests, what a change achieves.

use kinglet_lang::Probe;
use kinglet_model::Cancel;
use kinglet_runner::{Failure, Observation, Report, Run, TestId};
use kinglet_workspace::{ChangeSet, Ending, ProjectPath, WorkspaceError};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::harness::{MOST_NAMED_TESTS, Survey};
use super::{Harness, variants};
use crate::RepairError;
use crate::edit::{Edit, Patch};
use crate::evidence::{Coverage, Effect, effect, is_further, is_nearer};
use crate::project::Source;
use crate::site::Site;

/// Not valid in any language.
const WRECK: &str = ")(]} wrecked on purpose\n";
/// How many of the failing tests each candidate faces first.
const FIRST_TESTS: usize = 4;
/// Where those take longer than this, it faces only one, and no copies are made to run side by side.
const SLOW_RUN: Duration = Duration::from_millis(700);
/// How many of the tests that candidates have broken are kept to try others on.
const MOST_GUARDS: usize = 12;
/// Repeating a run to catch a flaky test is worth this much time.
const REPEAT_TIME: Duration = Duration::from_millis(600);
const MOST_REPEATS: usize = 5;
/// A suite this short is run on every candidate that gets past the failing tests.
const SHORT_SUITE: Duration = Duration::from_secs(3);
/// A run that watches many tests may take as long as twenty candidates do, within these bounds.
const SURVEY_TIME: [Duration; 2] = [Duration::from_secs(6), Duration::from_secs(30)];
const TIME_SLACK: Duration = Duration::from_millis(150);

/// A screened candidate, ready to run.
pub struct Attempt {
    /// The file before the edit, with the edits that this one builds on.
    pub source: Rc<Source>,
    pub edit: Edit,
    /// All edits together.
    pub patch: Patch,
    /// Whether it is progress for the first test to fail in another way.
    pub counts_any_change: bool,
    /// Multiplies its time limit.
    pub patience: u32,
}

/// What came of an attempt.
pub enum Judgement {
    /// The first test still fails.
    Fails(Effect),
    TimedOut,
    /// It makes a failing test pass, and a passing one fail.
    BreaksOthers,
    /// It is progress, and no test was seen to break. Holds the chosen tests that still fail.
    Holds(Vec<Failure>),
}

impl Judgement {
    /// A word for the log.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Fails(_) => "fails",
            Self::TimedOut => "timed-out",
            Self::BreaksOthers => "breaks-others",
            Self::Holds(failures) if failures.is_empty() => "passes",
            Self::Holds(_) => "helps",
        }
    }
}

/// A change with which the user's own command ran on the whole suite, and nothing newly failed.
#[derive(Debug)]
#[non_exhaustive]
pub struct Verified {
    pub changes: ChangeSet,
    pub fixed: Vec<TestId>,
    /// Chosen tests that the change does not fix.
    pub unfixed: Vec<TestId>,
    /// Tests that were not chosen, and fail with and without the change.
    pub old_failures: usize,
    /// `None` if the runner does not count tests.
    pub passed: Option<usize>,
}

/// The one judge of a repair's candidates.
pub struct Verifier<'a, 'w> {
    pub harness: Harness<'a, 'w>,
    /// The tests to fix, as they fail in a quick run.
    pub chosen: Vec<Failure>,
    pub flaky: Vec<TestId>,
    pub coverage: Coverage,
    /// The whole suite without any change, run when first needed.
    before: Option<Report>,
    /// Tests that a candidate broke, which later ones must face early.
    guards: Vec<TestId>,
    loaded: BTreeMap<ProjectPath, bool>,
    /// How long the first tests take when nothing is rebuilt.
    run_time: Duration,
    /// The same after an edit.
    pub usual_time: Duration,
}

impl<'a, 'w> Verifier<'a, 'w> {
    /// Makes sure that the chosen tests fail every time, also when run the quick way. Those that do not
    /// are set aside as flaky. `before` is a run of the whole suite, if there has been one.
    pub fn new(
        harness: Harness<'a, 'w>,
        chosen: Vec<Failure>,
        before: Option<Report>,
        cancel: &Cancel,
    ) -> Result<Self, RepairError> {
        let mut verifier = Self {
            harness,
            chosen,
            flaky: Vec::new(),
            coverage: Coverage::Unknown,
            before,
            guards: Vec::new(),
            loaded: BTreeMap::new(),
            run_time: Duration::ZERO,
            usual_time: Duration::ZERO,
        };
        verifier.set_flaky_aside(cancel)?;
        match verifier.flaky.first() {
            Some(test) if verifier.chosen.is_empty() => Err(RepairError::Flaky(test.clone())),
            _ => Ok(verifier),
        }
    }

    /// The ids of the tests to fix.
    pub fn chosen_ids(&self) -> Vec<TestId> {
        ids(&self.chosen)
    }

    /// A suite may leave something behind that its next run in a shared session trips over.
    fn check_shared_session(&mut self, traced: &Report, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let has_new_failures =
            |verifier: &Self, report: &Report| report.finished() && !verifier.new_failures(report).is_empty();
        if self.harness.tester.shares_session() && self.before.is_some() && has_new_failures(self, traced) {
            // The tracer itself may have been the cause.
            let report = self.harness.run(&Patch::new(), &self.neighbours(), Some(self.survey_time()), cancel)?;
            if has_new_failures(self, &report) {
                self.harness.tester.be_more_faithful();
            }
        }
        Ok(())
    }

    fn set_flaky_aside(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        let chosen = self.chosen_ids();
        let failure_in = |report: &Report, test: &TestId| report.failures.iter().find(|it| it.id == *test).cloned();
        let reports = loop {
            let started = Instant::now();
            let mut reports = Vec::new();
            // The first run only shows which libraries to keep; a shared session begins with the second.
            let least = if self.harness.tester.shares_session() { 2 } else { 1 };
            while reports.len() < least || (reports.len() < MOST_REPEATS && started.elapsed() < REPEAT_TIME) {
                reports.push(self.harness.run(&Patch::new(), &chosen, None, cancel)?);
            }
            let ever_fails = |test: &TestId| reports.iter().any(|report| failure_in(report, test).is_some());
            if chosen.iter().all(ever_fails) || !self.harness.tester.be_more_faithful() {
                break reports;
            }
        };
        self.chosen.clear();
        for test in chosen {
            match reports.iter().map(|report| failure_in(report, &test)).collect::<Option<Vec<_>>>() {
                Some(mut failures) => self.chosen.extend(failures.pop()),
                None => self.flaky.push(test),
            }
        }
        self.run_time = reports.iter().map(|report| report.outcome.elapsed).min().unwrap_or_default();
        Ok(())
    }

    fn suite_time(&self) -> Option<Duration> {
        self.before.as_ref().map(|before| before.outcome.elapsed)
    }

    fn survey_time(&self) -> Duration {
        (self.run_time * 20).clamp(SURVEY_TIME[0], SURVEY_TIME[1])
    }

    /// The failing tests' own files, or none, which means the whole suite, if that is short enough to watch.
    fn neighbours(&self) -> Vec<TestId> {
        if self.suite_time().is_some_and(|time| time < self.survey_time() / 2) {
            return Vec::new();
        }
        files_of(&self.chosen_ids())
    }

    fn first_tests(&self, failures: &[Failure]) -> Vec<TestId> {
        let count = if self.run_time > SLOW_RUN { 1 } else { FIRST_TESTS };
        ids(&failures[..count.min(failures.len())])
    }

    /// Finds out what the tests run. `sources` are the files to watch, likeliest first.
    pub fn measure_coverage(&mut self, sources: &[Rc<Source>], cancel: &Cancel) -> Result<(), WorkspaceError> {
        let survey = Survey {
            failing: &ids(&self.chosen[..MOST_NAMED_TESTS.min(self.chosen.len())]),
            neighbours: &self.neighbours(),
            time: self.survey_time(),
            build_time: self.suite_time().unwrap_or(SURVEY_TIME[1]) * 2,
        };
        let (coverage, traced) = self.harness.coverage(sources, &survey, cancel)?;
        self.coverage = coverage;
        traced.map_or(Ok(()), |report| self.check_shared_session(&report, cancel))
    }

    /// Whether the tests notice when a file is wrecked. `has_run` says that coverage has shown as much.
    /// The first time, it also measures a run after a harmless edit.
    pub fn loads(&mut self, path: &ProjectPath, has_run: bool, cancel: &Cancel) -> Result<bool, WorkspaceError> {
        let known = self.loaded.get(path).copied().or(has_run.then_some(true));
        if let Some(known) = known.filter(|_| !self.usual_time.is_zero()) {
            return Ok(known);
        }
        let tests = self.first_tests(&self.chosen);
        let harmless = format!("{}\n", self.harness.project.original(path));
        let mut run = |text: String| self.harness.run(&[(path.clone(), text)].into(), &tests, None, cancel);
        let wrecked = (!has_run).then(|| run(WRECK.to_owned())).transpose()?;
        let usual = run(harmless)?;
        let loads = wrecked.is_none_or(|wrecked| gist(&wrecked) != gist(&usual));
        self.usual_time = self.usual_time.max(usual.outcome.elapsed);
        self.loaded.insert(path.clone(), loads);
        Ok(loads)
    }

    /// Lets several candidates run at once, where runs are short enough for that to be safe.
    pub fn widen(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        if self.usual_time < SLOW_RUN {
            let files = files_of(&self.first_tests(&self.chosen));
            self.harness.tester.widen(Run { tests: &files, time: Some(SURVEY_TIME[0]), quick: true }, cancel)?;
        }
        Ok(())
    }

    /// What probes in `source` see as `tests` run.
    pub fn observe(
        &mut self,
        base: &Patch,
        source: &Source,
        probes: &[Probe],
        tests: &[TestId],
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        self.harness.observe(base, (source, probes), tests, self.usual_time * 3 + SHORT_SUITE, cancel)
    }

    /// What probes in `source` see as the passing tests run that reach `site`.
    pub fn observe_passing(
        &mut self,
        base: &Patch,
        site: &Site,
        source: &Source,
        probes: &[Probe],
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        match self.passing_tests_through(site) {
            Some(tests) if tests.is_empty() => Ok(Vec::new()),
            Some(tests) => self.observe(base, source, probes, &tests, cancel),
            None if self.chosen[0].id.is_whole_command() => Ok(Vec::new()),
            // The passing tests cannot be named, so what the failing ones see is taken away from what all see.
            None => {
                let mut seen =
                    self.harness.observe(base, (source, probes), &self.neighbours(), self.survey_time(), cancel)?;
                for failing in self.observe(base, source, probes, &self.chosen_ids(), cancel)? {
                    if let Some(index) = seen.iter().position(|observation| *observation == failing) {
                        seen.swap_remove(index);
                    }
                }
                Ok(seen)
            }
        }
    }

    /// As many as can be named, spread evenly over them; `None` if coverage does not tell tests apart.
    fn passing_tests_through(&self, site: &Site) -> Option<Vec<TestId>> {
        let mut tests = self.coverage.tests_through(&site.source.path, &site.lines())?;
        let failing: Vec<_> = self.before.iter().flat_map(Report::failing).chain(self.chosen_ids()).collect();
        tests.retain(|test| !failing.iter().chain(&self.flaky).any(|failed| failed.covers(test)));
        let step = tests.len().div_ceil(MOST_NAMED_TESTS).max(1);
        Some(tests.into_iter().step_by(step).cloned().collect())
    }

    /// Judges attempts that all build on `base`, with which `failures` still fail.
    pub fn judge(
        &mut self,
        base: &Patch,
        failures: &[Failure],
        attempts: &[Attempt],
        cancel: &Cancel,
    ) -> Result<Vec<Judgement>, WorkspaceError> {
        let tests = self.first_tests(failures);
        let reports = self.run_first_tests(base, &tests, attempts, cancel)?;
        let mut judgements = Vec::new();
        for (attempt, report) in attempts.iter().zip(reports) {
            let now = report.as_ref().and_then(|report| report.failures.iter().find(|now| now.id == failures[0].id));
            judgements.push(match (&report, now) {
                (Some(report), _) if report.outcome.ending == Ending::TimedOut => Judgement::TimedOut,
                (Some(report), _) if is_cut_short(report) => Judgement::Fails(Effect::OtherFailure),
                (Some(report), _) if tests.iter().any(|test| report.passes(test)) => {
                    self.examine(attempt, failures, cancel)?
                }
                (_, Some(now)) if advances(attempt, &failures[0], now) => {
                    match self.examine(attempt, failures, cancel)? {
                        Judgement::BreaksOthers => Judgement::Fails(Effect::OtherValues),
                        judgement => judgement,
                    }
                }
                (_, now) => Judgement::Fails(now.map_or(Effect::OtherFailure, |now| effect(&failures[0], now))),
            });
        }
        Ok(judgements)
    }

    /// A report for each attempt, or `None` for one that does not compile.
    fn run_first_tests(
        &mut self,
        base: &Patch,
        tests: &[TestId],
        attempts: &[Attempt],
        cancel: &Cancel,
    ) -> Result<Vec<Option<Report>>, WorkspaceError> {
        let mut reports = vec![None; attempts.len()];
        let mut waiting: Vec<_> = (0..attempts.len()).collect();
        let building = Run { tests, time: Some(self.usual_time * 10 + SHORT_SUITE), quick: true };
        if let Some(build) = variants::build(&mut self.harness, base, attempts, building, cancel)? {
            for &index in &build.held {
                let time = (self.run_time * 2 + TIME_SLACK) * attempts[index].patience;
                reports[index] = Some(build.run(&mut self.harness, index, tests, time, cancel)?);
            }
            waiting.retain(|index| !build.held.contains(index) && !build.struck.contains(index));
        }
        for together in waiting.chunks(self.harness.tester.width()) {
            let changes: Vec<_> = together.iter().map(|&index| self.harness.changes(&attempts[index].patch)).collect();
            let time = together.iter().map(|&index| self.time_for(&attempts[index])).max();
            let run = Run { tests, time, quick: true };
            let ran = self.harness.tester.run_each(&changes.iter().collect::<Vec<_>>(), run, cancel)?;
            for (&index, report) in together.iter().zip(ran) {
                reports[index] = Some(report);
            }
        }
        Ok(reports)
    }

    fn time_for(&self, attempt: &Attempt) -> Duration {
        (self.usual_time * 2 + TIME_SLACK) * attempt.patience
    }

    /// For an attempt that has got past the first tests: does it break others, and which does it fix?
    fn examine(
        &mut self,
        attempt: &Attempt,
        failures: &[Failure],
        cancel: &Cancel,
    ) -> Result<Judgement, WorkspaceError> {
        let time = Some(self.time_for(attempt) + self.suite_time().unwrap_or(SURVEY_TIME[1]) * 2);
        if self.breaks_a_guard(&attempt.patch, time, cancel)? {
            return Ok(Judgement::BreaksOthers);
        }
        let is_short = self.suite_time().is_some_and(|time| time < SHORT_SUITE.max(self.usual_time * 3));
        let tests = if is_short { Vec::new() } else { files_of(&self.chosen_ids()) };
        let tests = if is_short || !tests.is_empty() { tests } else { self.chosen_ids() };
        let report = self.harness.run(&attempt.patch, &tests, time, cancel)?;
        let is_compared = self.before.is_some();
        if !report.finished()
            || (is_short && !self.is_no_worse(&report))
            || (is_compared && !self.new_failures(&report).is_empty())
        {
            self.learn_guards(&report);
            return Ok(Judgement::BreaksOthers);
        }
        let mut remaining = if is_cut_short(&report) { failures.to_vec() } else { self.chosen.clone() };
        remaining.retain(|failure| is_cut_short(&report) || !report.passes(&failure.id));
        for failure in &mut remaining {
            if let Some(now) = report.failures.iter().find(|now| now.id == failure.id) {
                now.clone_into(failure);
            }
        }
        let undoes_a_fix = remaining.iter().any(|now| failures.iter().all(|earlier| earlier.id != now.id));
        Ok(if undoes_a_fix { Judgement::BreaksOthers } else { Judgement::Holds(remaining) })
    }

    fn breaks_a_guard(
        &mut self,
        patch: &Patch,
        time: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<bool, WorkspaceError> {
        if self.guards.is_empty() {
            return Ok(false);
        }
        let report = self.harness.run(patch, &self.guards, time, cancel)?;
        Ok(!self.guards.iter().all(|test| report.passes(test)))
    }

    fn learn_guards(&mut self, report: &Report) {
        let broken = self.new_failures(report).into_iter().filter(|test| test.name().is_some());
        self.guards.splice(..0, broken.take(2));
        self.guards.truncate(MOST_GUARDS);
    }

    fn fixed_in(&self, report: &Report) -> Vec<TestId> {
        self.chosen_ids().into_iter().filter(|test| report.passes(test)).collect()
    }

    fn new_failures(&self, report: &Report) -> Vec<TestId> {
        let old: Vec<_> = self.before.iter().flat_map(Report::failing).chain(self.flaky.iter().cloned()).collect();
        report.failing().into_iter().filter(|test| !old.iter().any(|old| old.covers(test))).collect()
    }

    /// No test of a whole run newly fails, and none went missing: skipped, or cut off by an early exit.
    fn is_no_worse(&self, report: &Report) -> bool {
        let passed_before = self.before.as_ref().and_then(|before| before.passed);
        let expected =
            passed_before.map(|passed| (passed + self.fixed_in(report).len()).saturating_sub(self.flaky.len()));
        report.finished() && self.new_failures(report).is_empty() && report.passed >= expected
    }

    /// Whether a structured report or the exit status shows what the list of failing tests does not.
    fn hides_failures(&self, report: &Report) -> bool {
        let Some(before) = &self.before else { return false };
        let worse = report.new_failures(before).into_iter().map(|failure| failure.id);
        let lost = report.lost_tests(before).into_iter().filter(|test| !test.is_whole_command());
        worse.chain(lost).any(|test| self.flaky.iter().all(|flaky| flaky.name() != test.name()))
    }

    /// Runs the user's own command on the whole suite. `None` if the patch does not hold up there.
    pub fn confirm(
        &mut self,
        patch: &Patch,
        unfixed: &[Failure],
        cancel: &Cancel,
    ) -> Result<Option<Verified>, RepairError> {
        if self.before.is_none() {
            self.before = Some(self.harness.tester.run(&ChangeSet::default(), Run::default(), cancel)?);
        }
        let Some(before) = self.before.as_ref().filter(|before| before.finished()) else {
            return Err(RepairError::SuiteUnfinished);
        };
        // A suite that could not start says nothing of how long it takes.
        let has_run = !self.chosen.iter().any(|failure| failure.id.is_whole_command());
        let time = has_run.then(|| (before.outcome.elapsed + self.usual_time) * 3 + SURVEY_TIME[0]);
        if self.breaks_a_guard(patch, time, cancel)? {
            return Ok(None);
        }
        let changes = self.harness.changes(patch);
        let report = self.harness.tester.run(&changes, Run { time, ..Run::default() }, cancel)?;
        let unfixed = ids(unfixed);
        let fixed: Vec<_> = self.chosen_ids().into_iter().filter(|test| !unfixed.contains(test)).collect();
        if !self.is_no_worse(&report) || self.hides_failures(&report) || self.fixed_in(&report) != fixed {
            self.learn_guards(&report);
            return Ok(None);
        }
        self.check_repeatable(patch, &fixed, time, cancel)?;
        let old_failures = report.failing().iter().filter(|test| !unfixed.iter().any(|it| it.covers(test))).count();
        Ok(Some(Verified { changes, fixed, unfixed, old_failures, passed: report.passed }))
    }

    /// Among hundreds of candidates, a test that passes now and then will favour one.
    fn check_repeatable(
        &mut self,
        patch: &Patch,
        fixed: &[TestId],
        time: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<(), RepairError> {
        let started = Instant::now();
        for _ in (0..MOST_REPEATS).take_while(|&round| round == 0 || started.elapsed() < REPEAT_TIME) {
            let with = self.harness.run(patch, fixed, time, cancel)?;
            let without = self.harness.run(&Patch::new(), fixed, time, cancel)?;
            if let Some(test) = fixed.iter().find(|test| !with.passes(test) || without.passes(test)) {
                return Err(RepairError::Flaky(test.clone()));
            }
        }
        Ok(())
    }
}

fn ids(failures: &[Failure]) -> Vec<TestId> {
    failures.iter().map(|failure| failure.id.clone()).collect()
}

fn files_of(tests: &[TestId]) -> Vec<TestId> {
    let files: BTreeSet<_> = tests.iter().filter_map(TestId::file).collect();
    files.into_iter().map(|file| TestId(file.to_owned())).collect()
}

/// Whether the test that failed as `before` has come further, though it still fails.
fn advances(attempt: &Attempt, before: &Failure, now: &Failure) -> bool {
    let is_answered = attempt.counts_any_change && !is_further(now, before) && is_nearer(before, now);
    now.obstacle.is_none() && (is_further(before, now) || is_answered)
}

/// A panic in Go ends the run, and the tests that never started look as if they had passed.
fn is_cut_short(report: &Report) -> bool {
    report.passed.is_none() && report.outcome.output.contains("\npanic: ")
}

/// How a run ended, and its words, without the times and addresses that differ between any two runs.
fn gist(report: &Report) -> (Ending, BTreeSet<&str>) {
    let words = report.outcome.output.split(|c: char| !c.is_alphanumeric());
    (report.outcome.ending, words.filter(|word| word.chars().all(char::is_alphabetic)).collect())
}
