//! Finds out which files the tests load, which lines they run, and what probes see as they do.
//!
//! Invariant: nothing here judges a candidate, since code with probes in it is not the code that the user gets.

use kinglet_base::{Cancel, ProjectPath};
use kinglet_lang::Probe;
use kinglet_runner::{Observation, Report, TestId};
use kinglet_workspace::{ExitReason, WorkspaceError};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use super::{Verifier, files_of, ids};
use crate::edit::Patch;
use crate::project::SourceFile;
use crate::site::Site;
use crate::verify::harness::{CoveragePlan, MAX_NAMED_TESTS};

/// A file with this text is not valid in any language.
const CORRUPT_TEXT: &str = ")(]} wrecked on purpose\n";
/// A survey, which is a run that watches many tests, may take as long as this many candidates do.
const CANDIDATES_PER_SURVEY: u32 = 20;
const MIN_SURVEY_TIMEOUT: Duration = Duration::from_secs(6);
const MAX_SURVEY_TIMEOUT: Duration = Duration::from_secs(30);
/// A run of named tests with probes may take this many times the usual time, and [`PROBE_SLACK`] more.
const PROBE_SLOWDOWN: u32 = 3;
const PROBE_SLACK: Duration = Duration::from_secs(3);

impl Verifier<'_, '_> {
    /// Finds out what the tests run. `sources` are the files to measure, likeliest first.
    pub fn measure_coverage(&mut self, sources: &[Rc<SourceFile>], cancel: &Cancel) -> Result<(), WorkspaceError> {
        let plan = CoveragePlan {
            failing: &ids(&self.chosen[..MAX_NAMED_TESTS.min(self.chosen.len())]),
            neighbours: &self.neighbours(),
            timeout: self.survey_timeout(),
            // A build with probes may take far longer than a suite that had nothing to build.
            build_time: self.suite_timeout().max(self.survey_timeout()),
        };
        let (coverage, traced) = self.harness.coverage(sources, &plan, cancel)?;
        self.coverage = coverage;
        match traced {
            Some(report) => self.check_shared_session(&report, cancel),
            None => Ok(()),
        }
    }

    /// Stops sharing a test session between runs if state left by one run makes tests fail in the next.
    fn check_shared_session(&mut self, traced: &Report, cancel: &Cancel) -> Result<(), WorkspaceError> {
        if self.harness.tester.shares_session() && self.baseline.is_some() && self.finished_worse(traced) {
            // The tracer itself may have caused the new failures, so run again without it.
            let report = self.harness.run(&Patch::new(), &self.neighbours(), Some(self.survey_timeout()), cancel)?;
            if self.finished_worse(&report) {
                self.harness.tester.drop_a_shortcut();
            }
        }
        Ok(())
    }

    fn finished_worse(&self, report: &Report) -> bool {
        report.finished() && !self.new_failures(report).is_empty()
    }

    fn survey_timeout(&self) -> Duration {
        (self.run_time * CANDIDATES_PER_SURVEY).clamp(MIN_SURVEY_TIMEOUT, MAX_SURVEY_TIMEOUT)
    }

    /// Selects the tests for a survey: the whole suite (an empty list) if it is short, or the failing tests' files.
    fn neighbours(&self) -> Vec<TestId> {
        if self.suite_time().is_some_and(|time| time < self.survey_timeout() / 2) {
            return Vec::new();
        }
        files_of(&self.chosen_ids())
    }

    /// Whether the tests load a file, which is found out by corrupting the file and checking whether their output
    /// changes.
    ///
    /// `has_run` means that coverage already shows the file to be loaded. The first call also measures `usual_time`.
    pub fn loads(&mut self, path: &ProjectPath, has_run: bool, cancel: &Cancel) -> Result<bool, WorkspaceError> {
        if !self.usual_time.is_zero() {
            match self.loaded.get(path) {
                Some(&loads) => return Ok(loads),
                None if has_run => return Ok(true),
                None => {}
            }
        }
        let corrupted = if has_run { None } else { Some(self.run_with_file(path, CORRUPT_TEXT.to_owned(), cancel)?) };
        let harmless_edit = format!("{}\n", self.harness.project.original(path));
        let usual = self.run_with_file(path, harmless_edit, cancel)?;
        let loads = corrupted.is_none_or(|corrupted| gist(&corrupted) != gist(&usual));
        self.usual_time = self.usual_time.max(usual.outcome.elapsed);
        self.loaded.insert(path.clone(), loads);
        Ok(loads)
    }

    /// Runs the first tests with `text` in place of one file.
    fn run_with_file(&mut self, path: &ProjectPath, text: String, cancel: &Cancel) -> Result<Report, WorkspaceError> {
        let tests = self.first_tests(&self.chosen);
        self.harness.run(&Patch::from([(path.clone(), text)]), &tests, None, cancel)
    }

    /// Returns what probes in `source` see as `tests` run. `base` has the edits to the other files.
    pub fn observe(
        &mut self,
        base: &Patch,
        source: &SourceFile,
        probes: &[Probe],
        tests: &[TestId],
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        let timeout = self.usual_time * PROBE_SLOWDOWN + PROBE_SLACK;
        self.harness.observe(base, source, probes, tests, timeout, cancel)
    }

    /// Returns what probes in `source` see as the passing tests that reach `site` run.
    pub fn observe_passing(
        &mut self,
        base: &Patch,
        site: &Site,
        source: &SourceFile,
        probes: &[Probe],
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        match self.passing_tests_through(site) {
            Some(tests) if tests.is_empty() => Ok(Vec::new()),
            Some(tests) => self.observe(base, source, probes, &tests, cancel),
            None if self.chosen[0].id.is_whole_command() => Ok(Vec::new()),
            None => self.observe_all_but_failing(base, source, probes, cancel),
        }
    }

    /// Returns the observations from all neighbouring tests minus those from the failing tests. This is the fallback
    /// for when the passing tests cannot be selected by name.
    fn observe_all_but_failing(
        &mut self,
        base: &Patch,
        source: &SourceFile,
        probes: &[Probe],
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        let mut seen = self.harness.observe(base, source, probes, &self.neighbours(), self.survey_timeout(), cancel)?;
        for failing in self.observe(base, source, probes, &self.chosen_ids(), cancel)? {
            if let Some(index) = seen.iter().position(|observation| *observation == failing) {
                seen.swap_remove(index);
            }
        }
        Ok(seen)
    }

    /// Returns an even sample of the passing tests that run `site`, or `None` if coverage does not tell tests apart.
    fn passing_tests_through(&self, site: &Site) -> Option<Vec<TestId>> {
        let mut tests = self.coverage.tests_through(&site.source.path, &site.lines())?;
        let failing: Vec<_> = self.baseline.iter().flat_map(Report::failing).chain(self.chosen_ids()).collect();
        tests.retain(|test| !failing.iter().chain(&self.flaky).any(|failed| failed.covers(test)));
        let step = tests.len().div_ceil(MAX_NAMED_TESTS).max(1);
        Some(tests.into_iter().step_by(step).cloned().collect())
    }
}

/// Returns how a run ended and the words that it printed, without the times and addresses that always differ.
fn gist(report: &Report) -> (ExitReason, BTreeSet<&str>) {
    let words = report.outcome.output.split(|character: char| !character.is_alphanumeric());
    (report.outcome.ending, words.filter(|word| word.chars().all(char::is_alphabetic)).collect())
}
