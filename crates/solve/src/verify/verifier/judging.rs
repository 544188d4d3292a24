//! Judges attempts with as few runs as will reject them: first a few of the failing tests, then the tests that
//! earlier attempts broke, and only then the failing tests' files or the whole suite.

use kinglet_base::Cancel;
use kinglet_runner::{Failure, Report, RunOptions, TestId};
use kinglet_workspace::{ExitReason, WorkspaceError};
use std::time::Duration;

use super::{SLOW_RUN, Verifier, failure_of, files_of};
use crate::edit::Patch;
use crate::evidence::{Effect, effect, is_further, is_nearer};
use crate::verify::{Attempt, variants};

/// A suite is run whole on every attempt that gets past the first tests if it takes less than this, or less than
/// [`SHORT_SUITE_RUNS`] runs of those tests.
const SHORT_SUITE: Duration = Duration::from_secs(3);
const SHORT_SUITE_RUNS: u32 = 3;
/// An attempt may take this many times as long as the unchanged code, and [`ATTEMPT_SLACK`] more.
const ATTEMPT_SLOWDOWN: u32 = 2;
const ATTEMPT_SLACK: Duration = Duration::from_millis(150);
/// A build with many variants may take this many times the usual time, and [`BUILD_SLACK`] more.
const BUILD_SLOWDOWN: u32 = 10;
const BUILD_SLACK: Duration = Duration::from_secs(3);
/// The timeout of the run that shows whether several copies of the project can run side by side.
const WIDENING_TIMEOUT: Duration = Duration::from_secs(6);

/// What came of an attempt.
pub enum Judgement {
    /// The first test still fails.
    Fails(Effect),
    /// The first tests did not end in time.
    TimedOut,
    /// It makes a failing test pass, and a passing one fail.
    BreaksOthers,
    /// The attempt makes progress, and no test was seen to break. Holds the chosen tests that still fail.
    Holds(Vec<Failure>),
}

impl Judgement {
    /// Whether every chosen test passes, and no other was seen to break.
    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Holds(failures) if failures.is_empty())
    }

    /// Returns a word for the log.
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

impl Verifier<'_, '_> {
    /// Lets several attempts run at once, where runs are short enough for that to be safe.
    pub fn widen(&mut self, cancel: &Cancel) -> Result<(), WorkspaceError> {
        if self.usual_time < SLOW_RUN {
            let files = files_of(&self.first_tests(&self.chosen));
            self.harness
                .tester
                .widen(RunOptions { tests: &files, time: Some(WIDENING_TIMEOUT), quick: true }, cancel)?;
        }
        Ok(())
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
            judgements.push(match report {
                Some(report) => self.judge_first_run(attempt, &report, &tests, failures, cancel)?,
                None => Judgement::Fails(Effect::OtherFailure),
            });
        }
        Ok(judgements)
    }

    /// Returns a report for each attempt, or `None` for one that does not compile.
    fn run_first_tests(
        &mut self,
        base: &Patch,
        tests: &[TestId],
        attempts: &[Attempt],
        cancel: &Cancel,
    ) -> Result<Vec<Option<Report>>, WorkspaceError> {
        let mut reports = vec![None; attempts.len()];
        let mut waiting: Vec<_> = (0..attempts.len()).collect();

        // Attempts that can share one build are run from it, and need no time to compile.
        let building = RunOptions { tests, time: Some(self.usual_time * BUILD_SLOWDOWN + BUILD_SLACK), quick: true };
        if let Some(build) = variants::build(&mut self.harness, base, attempts, building, cancel)? {
            for &index in &build.compiled {
                let timeout = attempt_timeout(self.run_time, &attempts[index]);
                reports[index] = Some(build.run(&mut self.harness, index, tests, timeout, cancel)?);
            }
            waiting.retain(|index| !build.compiled.contains(index) && !build.rejected.contains(index));
        }

        for together in waiting.chunks(self.harness.tester.width()) {
            let changes: Vec<_> = together.iter().map(|&index| self.harness.changes(&attempts[index].patch)).collect();
            let changes: Vec<_> = changes.iter().collect();
            let time = together.iter().map(|&index| attempt_timeout(self.usual_time, &attempts[index])).max();
            let ran = self.harness.tester.run_each(&changes, RunOptions { tests, time, quick: true }, cancel)?;
            for (&index, report) in together.iter().zip(ran) {
                reports[index] = Some(report);
            }
        }
        Ok(reports)
    }

    /// Judges an attempt by its run of the first `tests`, and runs more if that shows progress.
    fn judge_first_run(
        &mut self,
        attempt: &Attempt,
        report: &Report,
        tests: &[TestId],
        failures: &[Failure],
        cancel: &Cancel,
    ) -> Result<Judgement, WorkspaceError> {
        if report.outcome.ending == ExitReason::TimedOut {
            return Ok(Judgement::TimedOut);
        }
        if is_cut_short(report) {
            return Ok(Judgement::Fails(Effect::OtherFailure));
        }
        if tests.iter().any(|test| report.passes(test)) {
            return self.judge_by_more_tests(attempt, failures, cancel);
        }
        let before = &failures[0];
        let Some(now) = failure_of(report, &before.id) else { return Ok(Judgement::Fails(Effect::OtherFailure)) };
        if !advances(attempt, before, now) {
            return Ok(Judgement::Fails(effect(before, now)));
        }
        match self.judge_by_more_tests(attempt, failures, cancel)? {
            // `BreaksOthers` implies that a failing test now passes, but this attempt only made one get further.
            Judgement::BreaksOthers => Ok(Judgement::Fails(Effect::OtherValues)),
            judgement => Ok(judgement),
        }
    }

    /// Finds out whether an attempt that has got past the first tests breaks others, and which it fixes.
    fn judge_by_more_tests(
        &mut self,
        attempt: &Attempt,
        failures: &[Failure],
        cancel: &Cancel,
    ) -> Result<Judgement, WorkspaceError> {
        let timeout = Some(attempt_timeout(self.usual_time, attempt) + self.suite_timeout());
        if self.breaks_a_regression_test(&attempt.patch, timeout, cancel)? {
            return Ok(Judgement::BreaksOthers);
        }

        let runs_whole_suite = self.has_short_suite();
        let tests = if runs_whole_suite { Vec::new() } else { self.chosen_files_or_ids() };
        let report = self.harness.run(&attempt.patch, &tests, timeout, cancel)?;
        let is_worse = !report.finished()
            || (runs_whole_suite && !self.is_no_worse(&report))
            || (self.baseline.is_some() && !self.new_failures(&report).is_empty());
        if is_worse {
            self.add_regression_tests(&report);
            return Ok(Judgement::BreaksOthers);
        }

        let remaining = self.still_failing(&report, failures);
        let undoes_a_fix = remaining.iter().any(|now| failures.iter().all(|earlier| earlier.id != now.id));
        Ok(if undoes_a_fix { Judgement::BreaksOthers } else { Judgement::Holds(remaining) })
    }

    fn has_short_suite(&self) -> bool {
        self.suite_time().is_some_and(|time| time < SHORT_SUITE.max(self.usual_time * SHORT_SUITE_RUNS))
    }

    /// Selects the chosen tests' files, or the tests themselves if their ids name no file.
    fn chosen_files_or_ids(&self) -> Vec<TestId> {
        let chosen = self.chosen_ids();
        let files = files_of(&chosen);
        if files.is_empty() { chosen } else { files }
    }

    /// Returns the chosen tests that `report` does not show to pass, each as it fails now.
    /// A run that was cut short clears none of the `earlier` failures.
    fn still_failing(&self, report: &Report, earlier: &[Failure]) -> Vec<Failure> {
        let remaining: Vec<&Failure> = if is_cut_short(report) {
            earlier.iter().collect()
        } else {
            self.chosen.iter().filter(|failure| !report.passes(&failure.id)).collect()
        };
        remaining.into_iter().map(|failure| failure_of(report, &failure.id).unwrap_or(failure).clone()).collect()
    }
}

/// Returns the timeout for a run of `attempt`, given that the run takes `expected` without the edit.
fn attempt_timeout(expected: Duration, attempt: &Attempt) -> Duration {
    (expected * ATTEMPT_SLOWDOWN + ATTEMPT_SLACK) * attempt.timeout_factor
}

/// Whether the test that failed as `before` has come further, though it still fails.
fn advances(attempt: &Attempt, before: &Failure, now: &Failure) -> bool {
    let is_answered = attempt.counts_any_change && !is_further(now, before) && is_nearer(before, now);
    now.obstacle.is_none() && (is_further(before, now) || is_answered)
}

/// Whether a panic in Go ended the run. The tests that never started then look as if they had passed.
fn is_cut_short(report: &Report) -> bool {
    report.passed.is_none() && report.outcome.output.contains("\npanic: ")
}
