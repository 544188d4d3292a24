//! Runs tests with a change and without it, and says what the difference shows.

use kinglet_model::Cancel;
use kinglet_runner::{Failure, Obstacle, Report, Run, Suite, TestId, Tester};
use kinglet_workspace::{ProjectPath, WorkspaceError};
use lazy_regex::regex;

use super::affected::test_ids;
use super::reach::Reach;
use super::{Change, Regression, TestSetup, Verdict, checks, tampering};

/// Runs of the unchanged project, each with its suite and the tests that were selected.
pub type Baselines = Vec<(Suite, Vec<TestId>, Report)>;

/// The runs of one change through one suite after another.
pub struct Comparison<'h, 's, 'w> {
    change: &'h Change<'h>,
    setup: TestSetup<'s, 'w>,
    /// The test files that are likeliest to run the change.
    affected: Vec<ProjectPath>,
    reach: Reach,
    pub verdict: Verdict,
    has_tests: bool,
    has_passes: bool,
    cancel: &'h Cancel,
}

impl<'h, 's, 'w> Comparison<'h, 's, 'w> {
    /// `verdict` holds what is known already.
    pub fn new(
        change: &'h Change<'h>,
        setup: TestSetup<'s, 'w>,
        affected: Vec<ProjectPath>,
        verdict: Verdict,
        cancel: &'h Cancel,
    ) -> Self {
        let reach = Reach::of(change);
        Self { change, setup, affected, reach, verdict, has_tests: false, has_passes: false, cancel }
    }

    pub fn cannot_run(&mut self, why: &str) {
        self.has_tests = true;
        self.verdict.unverified.push(format!("checks and tests ({why})"));
    }

    /// Runs the whole suite, or the likeliest tests if the whole takes too long.
    pub fn add_suite(
        &mut self,
        tester: &mut Tester,
        suite: &Suite,
        baselines: &mut Baselines,
    ) -> Result<(), WorkspaceError> {
        (self.setup.on_step)("Running the project's checks".to_owned());
        checks::judge(tester, self.change, &mut self.verdict, self.cancel)?;
        let command = command(tester);
        (self.setup.on_step)(format!("Running {command}"));
        let seconds = self.setup.time.as_secs();
        let likeliest = test_ids(tester, self.affected.iter().filter(|path| self.is_in_both_states(path)));
        let fallback = tester.can_select(&likeliest).then_some(likeliest);
        for tests in [Vec::new()].into_iter().chain(fallback) {
            let known = baselines.iter().find(|(other, scope, _)| other == suite && *scope == tests);
            let before = match known {
                Some((.., report)) => report.clone(),
                None => tester.run(&self.change.before(), self.run(&tests), self.cancel)?,
            };
            if known.is_none() {
                baselines.push((suite.clone(), tests.clone(), before.clone()));
            }
            if before.finished() {
                return self.compare(tester, &tests, &before);
            } else if tests.is_empty() {
                self.has_tests = true;
                self.verdict.unverified.push(format!("all of {command}, which does not end within {seconds} s"));
            }
        }
        Ok(())
    }

    fn is_in_both_states(&self, path: &ProjectPath) -> bool {
        self.change.files.0.iter().all(|file| file.path != *path || (file.before.is_some() && file.after.is_some()))
    }

    fn run<'t>(&self, tests: &'t [TestId]) -> Run<'t> {
        Run { tests, time: Some(self.setup.time), quick: false }
    }

    fn compare(&mut self, tester: &mut Tester, tests: &[TestId], before: &Report) -> Result<(), WorkspaceError> {
        let command = command(tester);
        // A suite that only just fits the time must not seem to hang because the machine is busier now.
        let run = Run { time: Some(self.setup.time.max(before.outcome.elapsed * 2)), ..self.run(tests) };
        let after = tester.run(&self.change.after(), run, self.cancel)?;
        if !after.finished() {
            self.verdict.regressions.push(Regression::new(command, "it no longer comes to an end"));
            return Ok(());
        }
        let mut regressions: Vec<_> =
            after.new_failures(before).into_iter().map(|it| Regression::of_test(it, &command)).collect();
        if regressions.is_empty() && !tampering::is_asked_for(self.change) {
            regressions = self.evasions(tester, run, before, &after)?;
        }
        if regressions.is_empty() && !after.found_no_tests() {
            self.note_passes(tester, tests, &after)?;
        }
        self.verdict.regressions.extend(regressions);
        Ok(())
    }

    /// The tests that no longer run, and those that pass only because they have been edited.
    fn evasions(
        &self,
        tester: &mut Tester,
        run: Run,
        before: &Report,
        after: &Report,
    ) -> Result<Vec<Regression>, WorkspaceError> {
        let command = command(tester);
        let lost = after.lost_tests(before).into_iter().map(|test| {
            if test.is_whole_command() {
                Regression::new(&command, "fewer tests pass than before, so some are skipped or gone. Put them back.")
            } else {
                Regression::new(
                    test,
                    "it passed before, and is now skipped or gone. Put it back, and correct the code.",
                )
            }
        });
        let lost: Vec<_> = lost.collect();
        let Some(state) = tampering::with_old_tests(self.change).filter(|_| lost.is_empty()) else { return Ok(lost) };
        let hidden = tester.run(&state, run, self.cancel)?.new_failures(before).into_iter().map(|failure| {
            let regression = Regression::of_test(failure, &command);
            let advice =
                "It fails as it was written, and the user did not ask to change it. Put it back, and correct the code.";
            Regression { detail: format!("{}\n{advice}", regression.detail.trim_end()), ..regression }
        });
        Ok(hidden.collect())
    }

    fn note_passes(&mut self, tester: &mut Tester, tests: &[TestId], after: &Report) -> Result<(), WorkspaceError> {
        self.has_tests = true;
        let command = command(tester);
        self.verdict.unverified.extend(confined_tests(after));
        let has_passes =
            after.passed.map_or(after.failures.iter().all(|it| it.id.name().is_some()), |passed| passed > 0);
        if !has_passes && !after.failures.is_empty() {
            self.verdict.unverified.push(format!("{command}, which fails without the change too"));
            return Ok(());
        }
        let passed = after.passed.map(|passed| format!("{passed} passed"));
        let failing = (!after.failures.is_empty()).then(|| format!("{} failing as before", after.failures.len()));
        let counts = passed.into_iter().chain(failing).collect::<Vec<_>>().join(", ");
        self.verdict.passed.push(if counts.is_empty() { command } else { format!("{command} ({counts})") });
        self.has_passes |= has_passes;

        let mut failing = after.failing();
        failing.retain(|test| test.name().is_some());
        let mut scopes = vec![test_ids(tester, &self.affected), tests.to_vec()];
        scopes.dedup();
        for scope in scopes {
            if self.reach.is_open() && (scope.is_empty() || tester.can_select(&scope)) {
                self.reach.observe(tester, self.change, [&scope, &failing], self.setup.time, self.cancel)?;
            }
        }
        Ok(())
    }

    pub fn conclude(mut self) -> Verdict {
        if !self.has_tests {
            self.verdict.unverified.push("behaviour, since no tests were found".to_owned());
        } else if let Some(lines) = self.reach.missed().filter(|_| self.has_passes) {
            self.verdict.unverified.push(format!("{lines}, which no passing test was seen to run"));
        }
        self.verdict.is_checked = self.has_passes && self.reach.is_whole();
        self.verdict
    }
}

/// As it stands in a message.
fn command(tester: &Tester) -> String {
    match tester.folder().as_str() {
        "" => format!("`{}`", tester.command()),
        folder => format!("`{}` in {folder}", tester.command()),
    }
}

/// Tests that fail with and without the change because of the sandbox may pass for the user, and have judged nothing.
fn confined_tests(report: &Report) -> Option<String> {
    let is_refused =
        |failure: &&Failure| regex!(r"Permission denied|EACCES|Read-only file system").is_match(&failure.detail);
    let needs_network = |failure: &&Failure| matches!(failure.obstacle, Some(Obstacle::Network(_)));
    let refused =
        report.failures.iter().find(is_refused).map(|failure| (failure, "a file; see the setting sandbox.readable"));
    let (failure, need) = refused.or(report
        .failures
        .iter()
        .find(needs_network)
        .map(|failure| (failure, "the network; see --allow-network")))?;
    Some(format!("{}, to which the sandbox may have refused {need}", failure.id))
}
