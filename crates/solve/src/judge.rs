//! Decides, by running tests, what a change achieves.
//!
//! A candidate is screened by as few and as cheap runs as will reject it. Only [`Judge::confirm`],
//! which runs the user's own command on the whole suite, lets a change be called a fix.

use kinglet_model::Cancel;
use kinglet_runner::{Coverage, Failure, Report, Run, TestId, Tester};
use kinglet_workspace::{ChangeSet, Ending, ProjectPath};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::project::Project;
use crate::{Proposal, RepairError};

/// Not valid in any language.
const WRECK: &str = ")(]} wrecked on purpose\n";
const PROBE_TESTS: usize = 4;
const MOST_NAMED_TESTS: usize = 50;
/// Repeating a run to catch a flaky test is worth this much time.
const REPEAT_TIME: Duration = Duration::from_millis(1500);
const MOST_REPEATS: usize = 5;
/// A suite this short is run on every candidate that gets past the chosen tests.
const SHORT_SUITE: Duration = Duration::from_secs(5);
const COVERAGE_TIME: Duration = Duration::from_secs(4);
const SLOW_PROBE: Duration = Duration::from_millis(700);
const TIME_SLACK: Duration = Duration::from_millis(120);

pub enum Verdict {
    Rejected,
    TimedOut,
    /// Holds the chosen tests that pass: more than before, with no other test seen to break.
    Fixes(Vec<TestId>),
}

pub struct Judge<'a, 'w> {
    pub tester: &'a mut Tester<'w>,
    pub chosen: Vec<Failure>,
    /// Tests that a candidate broke, which later ones must face early.
    guards: Vec<TestId>,
    flaky: Vec<TestId>,
    /// The whole suite without any change, run when first needed.
    before: Option<Report>,
    probe_size: usize,
    loaded: BTreeMap<ProjectPath, bool>,
    /// How long the probe takes after an edit, rebuilding included.
    pub usual_time: Duration,
}

impl<'a, 'w> Judge<'a, 'w> {
    pub fn new(tester: &'a mut Tester<'w>, chosen: Vec<Failure>, before: Option<Report>) -> Self {
        Self {
            tester,
            chosen,
            guards: Vec::new(),
            flaky: Vec::new(),
            before,
            probe_size: PROBE_TESTS,
            loaded: BTreeMap::new(),
            usual_time: Duration::ZERO,
        }
    }

    pub fn chosen_ids(&self) -> Vec<TestId> {
        self.chosen.iter().map(|failure| failure.id.clone()).collect()
    }

    pub fn flaky(&self) -> &[TestId] {
        &self.flaky
    }

    fn run(
        &mut self,
        changes: &ChangeSet,
        tests: &[TestId],
        time: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<Report, RepairError> {
        let tests = if tests.len() > MOST_NAMED_TESTS { &[] } else { tests };
        Ok(self.tester.run(changes, Run { tests, time, quick: true }, cancel)?)
    }

    /// Makes sure that the chosen tests fail every time, also when run the quick way. Those that
    /// do not are set aside as flaky.
    pub fn settle(&mut self, cancel: &Cancel) -> Result<(), RepairError> {
        self.check_shared_session(cancel)?;
        let chosen = self.chosen_ids();
        let unsteady = loop {
            let (started, mut reports) = (Instant::now(), Vec::new());
            while reports.is_empty() || (reports.len() < MOST_REPEATS && started.elapsed() < REPEAT_TIME) {
                reports.push(self.run(&ChangeSet::default(), &chosen, None, cancel)?);
            }
            let failed = |test: &TestId| reports.iter().filter(|report| report.failing().contains(test)).count();
            let never_fails = chosen.iter().any(|test| failed(test) == 0);
            if !never_fails || !self.tester.be_more_faithful() {
                if reports.iter().all(|report| report.outcome.elapsed > SLOW_PROBE) {
                    self.probe_size = 1;
                }
                break chosen.iter().filter(|test| failed(test) < reports.len()).cloned().collect::<Vec<_>>();
            }
        };
        self.chosen.retain(|failure| !unsteady.contains(&failure.id));
        self.flaky = unsteady;
        match self.flaky.first() {
            Some(test) if self.chosen.is_empty() => Err(RepairError::Flaky(test.clone())),
            _ => Ok(()),
        }
    }

    /// A suite may leave something behind that its next run trips over.
    fn check_shared_session(&mut self, cancel: &Cancel) -> Result<(), RepairError> {
        if self.tester.shares_session() && self.before.is_some() {
            let (unchanged, time) = (ChangeSet::default(), Some(COVERAGE_TIME));
            // The first run only shows which libraries to keep; the shared session begins with the second.
            for _ in 0..2 {
                self.run(&unchanged, &self.probe(&[]), None, cancel)?;
            }
            let report = self.run(&unchanged, &self.neighbours(), time, cancel)?;
            if report.finished() && !self.new_failures(&report).is_empty() {
                self.tester.be_more_faithful();
            }
        }
        Ok(())
    }

    /// The failing tests' own files, or none, which means the whole suite, if that is short.
    fn neighbours(&self) -> Vec<TestId> {
        let is_short = self.before.as_ref().is_some_and(|before| before.outcome.elapsed < COVERAGE_TIME / 2);
        let files = self.chosen.iter().take(MOST_NAMED_TESTS).filter_map(|it| Some(TestId(it.id.file()?.to_owned())));
        BTreeSet::from_iter(files.filter(|_| !is_short)).into_iter().collect()
    }

    pub fn coverage(&mut self, cancel: &Cancel) -> Result<Coverage, RepairError> {
        let failing = Vec::from_iter(self.chosen_ids().into_iter().take(MOST_NAMED_TESTS));
        Ok(self.tester.coverage(&failing, &self.neighbours(), COVERAGE_TIME, cancel)?)
    }

    fn probe(&self, fixed: &[TestId]) -> Vec<TestId> {
        self.chosen_ids().into_iter().filter(|test| !fixed.contains(test)).take(self.probe_size).collect()
    }

    /// Whether the tests notice when a file is wrecked. Also times a run after a harmless edit.
    pub fn loads(&mut self, project: &Project, path: &ProjectPath, cancel: &Cancel) -> Result<bool, RepairError> {
        if let Some(&known) = self.loaded.get(path) {
            return Ok(known);
        }
        let probe = self.probe(&[]);
        let mut run = |text: String| {
            let changes = project.changes(&[(path.clone(), text)].into()).unwrap_or_default();
            self.run(&changes, &probe, None, cancel)
        };
        let (wrecked, usual) = (run(WRECK.to_owned())?, run(format!("{}\n", project.original(path)))?);
        self.usual_time = self.usual_time.max(usual.outcome.elapsed);
        // Times and addresses differ between any two runs.
        let gist = |report: &Report| {
            let words = report.outcome.output.split(|c: char| !c.is_alphanumeric());
            let words = words.filter(|word| word.chars().all(char::is_alphabetic)).map(str::to_owned);
            (report.outcome.ending, words.collect::<BTreeSet<_>>())
        };
        Ok(*self.loaded.entry(path.clone()).or_insert(gist(&wrecked) != gist(&usual)))
    }

    /// Lets several candidates be probed at once, where runs are short enough for that to be safe.
    pub fn widen(&mut self, cancel: &Cancel) -> Result<(), RepairError> {
        if self.usual_time < SLOW_PROBE {
            let files =
                BTreeSet::from_iter(self.probe(&[]).iter().filter_map(|test| Some(TestId(test.file()?.to_owned()))));
            self.tester.widen(Run { tests: &Vec::from_iter(files), time: Some(COVERAGE_TIME), quick: true }, cancel)?;
        }
        Ok(())
    }

    /// At most as many as the tester is wide. `fixed` are the tests that pass already, with the edits that they build on.
    pub fn try_candidates(
        &mut self,
        candidates: &[&ChangeSet],
        fixed: &[TestId],
        patience: u32,
        cancel: &Cancel,
    ) -> Result<Vec<Verdict>, RepairError> {
        let (time, probe) = ((self.usual_time * 2 + TIME_SLACK) * patience, self.probe(fixed));
        let reports = self.tester.run_each(candidates, Run { tests: &probe, time: Some(time), quick: true }, cancel)?;
        let verdicts = candidates.iter().zip(reports).map(|(changes, report)| match report.outcome.ending {
            Ending::TimedOut => Ok(Verdict::TimedOut),
            _ if probe.iter().any(|test| report.passes(test)) => self.examine(changes, fixed, time, cancel),
            _ => Ok(Verdict::Rejected),
        });
        verdicts.collect()
    }

    /// For a candidate that has got past the probe, which had `time`.
    fn examine(
        &mut self,
        changes: &ChangeSet,
        fixed: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Verdict, RepairError> {
        let short_suite =
            self.before.as_ref().map(|before| before.outcome.elapsed).filter(|&elapsed| elapsed < SHORT_SUITE);
        let named = [self.chosen_ids(), self.guards.clone()].concat();
        let report = match short_suite {
            Some(elapsed) => self.run(changes, &[], Some(time + elapsed * 2), cancel)?,
            None => self.run(changes, &named, Some(time * named.len() as u32), cancel)?,
        };
        let now_fixed = self.fixed_in(&report);
        let holds = match short_suite {
            Some(_) => self.is_no_worse(&report),
            None => self.guards.iter().all(|test| report.passes(test)),
        };
        let is_progress = now_fixed.len() > fixed.len() && fixed.iter().all(|test| now_fixed.contains(test));
        Ok(if holds && is_progress { Verdict::Fixes(now_fixed) } else { Verdict::Rejected })
    }

    fn fixed_in(&self, report: &Report) -> Vec<TestId> {
        self.chosen_ids().into_iter().filter(|test| report.passes(test)).collect()
    }

    fn new_failures(&self, report: &Report) -> Vec<TestId> {
        let old = self.before.iter().flat_map(Report::failing).chain(self.flaky.iter().cloned()).collect::<Vec<_>>();
        report.failing().into_iter().filter(|test| !old.iter().any(|old| old.covers(test))).collect()
    }

    /// No test newly fails, and none went missing: skipped, or cut off by an early exit.
    fn is_no_worse(&self, report: &Report) -> bool {
        let passed_before = self.before.as_ref().and_then(|before| before.passed);
        let expected =
            passed_before.map(|passed| (passed + self.fixed_in(report).len()).saturating_sub(self.flaky.len()));
        report.finished() && self.new_failures(report).is_empty() && report.passed >= expected
    }

    /// `None` if the change does not hold up.
    pub fn confirm(
        &mut self,
        changes: ChangeSet,
        fixed: &[TestId],
        cancel: &Cancel,
    ) -> Result<Option<Proposal>, RepairError> {
        let unchanged = ChangeSet::default();
        let before = match &self.before {
            Some(before) => before,
            None => self.before.insert(self.tester.run(&unchanged, Run::default(), cancel)?),
        };
        if !before.finished() {
            return Err(RepairError::SuiteUnfinished);
        }
        // A suite that could not start says nothing of how long it takes.
        let has_run = !self.chosen.iter().any(|failure| failure.id.is_whole_command());
        let time = has_run.then(|| before.outcome.elapsed * 3 + self.usual_time * 3 + SHORT_SUITE);
        let report = self.tester.run(&changes, Run { time, ..Run::default() }, cancel)?;
        if !self.is_no_worse(&report) || self.fixed_in(&report) != fixed {
            let broken = self.new_failures(&report).into_iter().filter(|test| !test.is_whole_command());
            self.guards.extend(broken.take(PROBE_TESTS));
            return Ok(None);
        }
        // Among hundreds of candidates, a test that passes now and then will favour one.
        let started = Instant::now();
        for _ in (0..MOST_REPEATS).take_while(|&round| round == 0 || started.elapsed() < REPEAT_TIME) {
            let (with, without) =
                (self.run(&changes, fixed, time, cancel)?, self.run(&unchanged, fixed, time, cancel)?);
            if let Some(test) = fixed.iter().find(|test| !with.passes(test) || without.passes(test)) {
                return Err(RepairError::Flaky(test.clone()));
            }
        }
        let unfixed: Vec<_> = self.chosen_ids().into_iter().filter(|test| !fixed.contains(test)).collect();
        let old_failures =
            report.failing().iter().filter(|test| !unfixed.iter().any(|chosen| chosen.covers(test))).count();
        Ok(Some(Proposal {
            changes,
            fixed: fixed.to_vec(),
            unfixed,
            old_failures,
            passed: report.passed,
            rivals: 0,
            may_hide_the_fault: false,
        }))
    }
}
