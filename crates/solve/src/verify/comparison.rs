//! Runs tests with a change and without it, and says what the difference shows.

use kinglet_base::{Cancel, ProjectPath};
use kinglet_runner::{Failure, Obstacle, Report, RunOptions, Suite, TestId, Tester};
use kinglet_workspace::WorkspaceError;
use lazy_regex::regex;

use super::affected::test_ids;
use super::reach::ChangeCoverage;
use super::{Change, Regression, TestSetup, Verdict, checks, tampering};

/// A run with the change may always take this many times as long as the run without it. A suite that only just fits
/// the timeout must not seem to hang because the machine is busier now.
const TOLERATED_SLOWDOWN: u32 = 2;

/// The runs of the unchanged project, which are kept so that each is made only once.
pub type Baselines = Vec<BaselineRun>;

/// One run of the unchanged project.
pub struct BaselineRun {
    suite: Suite,
    /// The tests that were selected. It is empty for the whole suite.
    tests: Vec<TestId>,
    report: Report,
}

/// The runs of one change through one suite after another.
pub struct Comparison<'h, 's, 'w> {
    change: &'h Change<'h>,
    setup: TestSetup<'s, 'w>,
    /// The test files that are likeliest to run the change.
    affected: Vec<ProjectPath>,
    /// Tracks which of the changed lines passing tests were seen to run.
    reach: ChangeCoverage,
    /// What the runs have shown so far.
    pub verdict: Verdict,
    has_tests: bool,
    has_passes: bool,
    cancel: &'h Cancel,
}

impl<'h, 's, 'w> Comparison<'h, 's, 'w> {
    /// Starts a comparison that adds to `verdict`, which holds what is known already.
    pub fn new(
        change: &'h Change<'h>,
        setup: TestSetup<'s, 'w>,
        affected: Vec<ProjectPath>,
        verdict: Verdict,
        cancel: &'h Cancel,
    ) -> Self {
        let reach = ChangeCoverage::of(change);
        Self { change, setup, affected, reach, verdict, has_tests: false, has_passes: false, cancel }
    }

    /// Records that a suite exists but could not be run.
    pub fn cannot_run(&mut self, why: &str) {
        self.has_tests = true;
        self.verdict.unverified.push(format!("checks and tests ({why})"));
    }

    /// Runs the checks and the whole suite, or the likeliest tests if the whole takes too long.
    pub fn add_suite(
        &mut self,
        tester: &mut Tester,
        suite: &Suite,
        baselines: &mut Baselines,
    ) -> Result<(), WorkspaceError> {
        (self.setup.on_step)("Running the project's checks".to_owned());
        checks::judge_checks(tester, self.change, &mut self.verdict, self.cancel)?;

        let command = describe_command(tester);
        (self.setup.on_step)(format!("Running {command}"));
        for tests in self.selections(tester) {
            let before = self.baseline(tester, suite, &tests, baselines)?;
            if before.finished() {
                return self.compare(tester, &tests, &before);
            }
            if tests.is_empty() {
                let seconds = self.setup.time.as_secs();
                self.has_tests = true;
                self.verdict.unverified.push(format!("all of {command}, which does not end within {seconds} s"));
            }
        }
        Ok(())
    }

    /// Completes the verdict with what no test has covered.
    pub fn conclude(mut self) -> Verdict {
        if !self.has_tests {
            self.verdict.unverified.push("behaviour, since no tests were found".to_owned());
        } else if self.has_passes
            && let Some(lines) = self.reach.missed()
        {
            self.verdict.unverified.push(format!("{lines}, which no passing test in the project was seen to run"));
        }
        self.verdict.is_checked = self.has_passes && self.reach.is_whole();
        self.verdict
    }

    /// Lists the selections of tests to try in turn: the whole suite, and then the tests likeliest to be affected.
    fn selections(&self, tester: &Tester) -> Vec<Vec<TestId>> {
        let whole_suite = Vec::new();
        let likeliest = test_ids(tester, self.affected.iter().filter(|path| self.exists_before_and_after(path)));
        if tester.can_select(&likeliest) { vec![whole_suite, likeliest] } else { vec![whole_suite] }
    }

    fn exists_before_and_after(&self, path: &ProjectPath) -> bool {
        self.change.files.0.iter().all(|file| file.path != *path || (file.before.is_some() && file.after.is_some()))
    }

    /// Returns the report of `tests` on the unchanged project, and runs them only if `baselines` lacks it.
    fn baseline(
        &self,
        tester: &mut Tester,
        suite: &Suite,
        tests: &[TestId],
        baselines: &mut Baselines,
    ) -> Result<Report, WorkspaceError> {
        if let Some(known) = baselines.iter().find(|known| known.suite == *suite && known.tests == tests) {
            return Ok(known.report.clone());
        }
        let run = RunOptions { tests, time: Some(self.setup.time), quick: false };
        let report = tester.run(&self.change.before(), run, self.cancel)?;
        baselines.push(BaselineRun { suite: suite.clone(), tests: tests.to_vec(), report: report.clone() });
        Ok(report)
    }

    /// Runs `tests` with the change, and records how that differs from `before`.
    fn compare(&mut self, tester: &mut Tester, tests: &[TestId], before: &Report) -> Result<(), WorkspaceError> {
        let command = describe_command(tester);
        let timeout = self.setup.time.max(before.outcome.elapsed * TOLERATED_SLOWDOWN);
        let run = RunOptions { tests, time: Some(timeout), quick: false };
        let after = tester.run(&self.change.after(), run, self.cancel)?;
        if !after.finished() {
            self.verdict.regressions.push(Regression::new(command, "it no longer comes to an end"));
            return Ok(());
        }
        let new_failures = after.new_failures(before).into_iter();
        let mut regressions: Vec<_> = new_failures.map(|failure| Regression::of_test(failure, &command)).collect();
        if regressions.is_empty() && !tampering::is_asked_for(self.change) {
            regressions = self.evaded_tests(tester, run, before, &after)?;
        }
        if regressions.is_empty() && !after.found_no_tests() {
            self.record_passes(tester, tests, &after)?;
        }
        self.verdict.regressions.extend(regressions);
        Ok(())
    }

    /// Finds the tests that no longer run, or else those that pass only because they have been edited.
    fn evaded_tests(
        &self,
        tester: &mut Tester,
        run: RunOptions,
        before: &Report,
        after: &Report,
    ) -> Result<Vec<Regression>, WorkspaceError> {
        let command = describe_command(tester);
        let lost = after.lost_tests(before);
        if !lost.is_empty() {
            return Ok(lost.into_iter().map(|test| lost_test_regression(test, &command)).collect());
        }
        let Some(with_old_tests) = tampering::with_old_tests(self.change) else { return Ok(Vec::new()) };
        let hidden_failures = tester.run(&with_old_tests, run, self.cancel)?.new_failures(before);
        Ok(hidden_failures.into_iter().map(|failure| edited_test_regression(failure, &command)).collect())
    }

    /// Records what a run without regressions has verified.
    fn record_passes(&mut self, tester: &mut Tester, tests: &[TestId], after: &Report) -> Result<(), WorkspaceError> {
        self.has_tests = true;
        let command = describe_command(tester);
        if let Some(note) = sandbox_note(after) {
            self.verdict.unverified.push(note);
        }
        let has_passes = match after.passed {
            Some(passed) => passed > 0,
            None => after.failures.iter().all(|failure| failure.id.name().is_some()),
        };
        if !has_passes && !after.failures.is_empty() {
            self.verdict.unverified.push(format!("{command}, which fails without the change too"));
            return Ok(());
        }
        self.verdict.passed.push(with_counts(command, after));
        self.has_passes |= has_passes;
        self.observe_reach(tester, tests, after)
    }

    /// Watches which changed lines the passing tests run: first the likeliest tests, and then all of `tests`.
    fn observe_reach(&mut self, tester: &mut Tester, tests: &[TestId], after: &Report) -> Result<(), WorkspaceError> {
        let mut failing = after.failing();
        failing.retain(|test| test.name().is_some());
        let mut selections = vec![test_ids(tester, &self.affected), tests.to_vec()];
        selections.dedup();
        for selection in selections {
            if self.reach.is_open() && (selection.is_empty() || tester.can_select(&selection)) {
                self.reach.observe(tester, self.change, [&selection, &failing], self.setup.time, self.cancel)?;
            }
        }
        Ok(())
    }
}

/// Words the tester's command and its folder for a message.
fn describe_command(tester: &Tester) -> String {
    match tester.folder().as_str() {
        "" => format!("`{}`", tester.command()),
        folder => format!("`{}` in {folder}", tester.command()),
    }
}

/// Adds to `command` how many tests passed and how many failed, as far as `report` says.
fn with_counts(command: String, report: &Report) -> String {
    let mut counts = Vec::new();
    if let Some(passed) = report.passed {
        counts.push(format!("{passed} passed"));
    }
    if !report.failures.is_empty() {
        counts.push(format!("{} failing as before", report.failures.len()));
    }
    if counts.is_empty() { command } else { format!("{command} ({})", counts.join(", ")) }
}

fn lost_test_regression(test: TestId, command: &str) -> Regression {
    if test.is_whole_command() {
        Regression::new(command, "fewer tests pass than before, so some are skipped or gone. Put them back.")
    } else {
        Regression::new(test, "it passed before, and is now skipped or gone. Put it back, and correct the code.")
    }
}

fn edited_test_regression(failure: Failure, command: &str) -> Regression {
    let regression = Regression::of_test(failure, command);
    let advice =
        "It fails as it was written, and the user did not ask to change it. Put it back, and correct the code.";
    Regression { detail: format!("{}\n{advice}", regression.detail.trim_end()), ..regression }
}

/// Returns a note about a test that may be failing only because of the sandbox. Such a test may pass for the user, so
/// its failure here says nothing about the change.
fn sandbox_note(report: &Report) -> Option<String> {
    let note = |failure: &Failure, need: &str| format!("{}, to which the sandbox may have refused {need}", failure.id);
    let refusal = regex!(r"Permission denied|EACCES|Read-only file system");
    if let Some(failure) = report.failures.iter().find(|failure| refusal.is_match(&failure.detail)) {
        return Some(note(failure, "a file; see the setting sandbox.readable"));
    }
    let failure = report.failures.iter().find(|failure| matches!(failure.obstacle, Some(Obstacle::Network(_))))?;
    Some(note(failure, "the network; see --allow-network"))
}
