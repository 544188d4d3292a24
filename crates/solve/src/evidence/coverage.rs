//! Which lines the failing tests run, and how specific those lines are to the failing tests.
//!
//! This is spectrum-based fault localisation, with Ochiai's measure.

use kinglet_base::ProjectPath;
use kinglet_runner::{TestId, Trace};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// The lateness of every line when only hit counts are known, since those say nothing about order.
const UNKNOWN_LATENESS: f32 = 0.5;

/// How often each line ran, by file. A file that was measured is there even if nothing in it ran.
pub type LineCounts = BTreeMap<ProjectPath, BTreeMap<usize, f32>>;
type LineScores = BTreeMap<ProjectPath, BTreeMap<usize, LineScore>>;

/// What the unchanged project's tests were seen to run.
#[derive(Debug, Default)]
pub enum Coverage {
    /// Nothing could be measured.
    #[default]
    Unknown,
    /// A tracer recorded the lines that each test ran, in every Python file.
    ByTest(Vec<Trace>),
    /// Probes counted the hits per line in one run of the failing tests (`failing`), and in one that also had their
    /// neighbours (`all`). `failing` keeps only the lines that the test `first` runs.
    ByRun { first: TestId, failing: LineCounts, all: LineCounts },
}

/// How suspect a line is, given that a failing test runs it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LineScore {
    /// Ochiai's measure, from 0 to 1. It is 1 if every failing test runs the line and no other does.
    pub ochiai: f32,
    /// How late in a failing test the line last ran, from 0 to 1. Setup code tends to run early, and faulty code late.
    pub lateness: f32,
}

/// The score of each line that a failing test runs.
#[derive(Debug, Clone, Default)]
pub struct Spectrum {
    files: LineScores,
    /// Whether it comes from a tracer, which sees every Python file and tells the tests apart.
    pub is_traced: bool,
    /// False once a patch may have led the tests into lines that they did not run before.
    pub is_exact: bool,
}

impl Coverage {
    /// Scores the lines, taking `failing` as the tests to explain.
    pub fn spectrum(&self, failing: &[TestId]) -> Spectrum {
        let files = match self {
            Self::ByTest(traces) => scores_by_test(traces, failing),
            Self::ByRun { first, failing: counts, all } if failing.first() == Some(first) => scores_by_run(counts, all),
            Self::ByRun { .. } | Self::Unknown => LineScores::new(),
        };
        let is_traced = matches!(self, Self::ByTest(_)) && !files.is_empty();
        Spectrum { files, is_traced, is_exact: true }
    }

    /// Returns the tests that run any of `lines`, or `None` if tests were not told apart.
    pub fn tests_through(&self, path: &ProjectPath, lines: &RangeInclusive<usize>) -> Option<Vec<&TestId>> {
        let Self::ByTest(traces) = self else { return None };
        let runs_them =
            |trace: &&Trace| trace.lines.get(path).is_some_and(|ran| ran.range(lines.clone()).next().is_some());
        Some(traces.iter().filter(runs_them).map(|trace| &trace.test).collect())
    }

    /// Returns the tests among `failing` that run the line which best explains them, or `None` if that cannot be told.
    pub fn sharing_a_cause(&self, failing: &[TestId]) -> Option<Vec<TestId>> {
        let spectrum = self.spectrum(failing);
        let code = spectrum.files.iter().filter(|(path, _)| !path.is_test());
        let lines = code.flat_map(|(path, lines)| lines.iter().map(move |(line, score)| (path, *line, score)));
        let (path, line, _) = lines.max_by(|(.., a), (.., b)| a.ochiai.total_cmp(&b.ochiai))?;
        let through = self.tests_through(path, &(line..=line))?;
        Some(failing.iter().filter(|test| through.iter().any(|other| test.covers(other))).cloned().collect())
    }
}

fn scores_by_test(traces: &[Trace], failing: &[TestId]) -> LineScores {
    let is_failing = |trace: &&Trace| failing.iter().any(|test| test.covers(&trace.test));
    let failed: Vec<_> = traces.iter().filter(is_failing).map(FailingTrace::new).collect();
    let mut lines_run = BTreeSet::new();
    for (path, lines) in failed.iter().flat_map(|failing| &failing.trace.lines) {
        lines_run.extend(lines.keys().map(|&line| (path, line)));
    }

    let mut files = LineScores::new();
    for (path, line) in lines_run {
        let latenesses: Vec<_> = failed.iter().filter_map(|failing| failing.lateness(path, line)).collect();
        let run_by_failing = latenesses.len() as f32;
        let run_by_any = traces.iter().filter(|trace| last_step(trace, path, line).is_some()).count();
        let score = LineScore {
            ochiai: run_by_failing / ((failed.len() * run_by_any) as f32).sqrt(),
            lateness: latenesses.iter().sum::<f32>() / run_by_failing,
        };
        files.entry(path.clone()).or_default().insert(line, score);
    }
    files
}

/// The trace of a failing test, with the order in which it ran the code.
struct FailingTrace<'t> {
    trace: &'t Trace,
    /// The last step of each line outside the tests, in order.
    steps: Vec<u64>,
}

impl<'t> FailingTrace<'t> {
    fn new(trace: &'t Trace) -> Self {
        let code = trace.lines.iter().filter(|(path, _)| !path.is_test());
        let mut steps: Vec<_> = code.flat_map(|(_, lines)| lines.values().copied()).collect();
        steps.sort_unstable();
        Self { trace, steps }
    }

    /// Returns the share of the test's lines that last ran no later than this one, or `None` if it did not run.
    fn lateness(&self, path: &ProjectPath, line: usize) -> Option<f32> {
        let step = last_step(self.trace, path, line)?;
        Some(self.steps.partition_point(|&other| other <= step) as f32 / self.steps.len().max(1) as f32)
    }
}

/// Returns the step of a test at which a line last ran, if it ran at all.
fn last_step(trace: &Trace, path: &ProjectPath, line: usize) -> Option<u64> {
    trace.lines.get(path)?.get(&line).copied()
}

/// Scores each line by the share of its hits that the failing tests account for.
fn scores_by_run(failing: &LineCounts, all: &LineCounts) -> LineScores {
    let mut files = LineScores::new();
    for (path, counts) in failing {
        let scores = files.entry(path.clone()).or_default();
        for (&line, &count) in counts.iter().filter(|(_, count)| **count > 0.0) {
            let total = all.get(path).and_then(|lines| lines.get(&line)).map_or(count, |total| total.max(count));
            scores.insert(line, LineScore { ochiai: (count / total).sqrt(), lateness: UNKNOWN_LATENESS });
        }
    }
    files
}

impl Spectrum {
    /// Whether nothing was measured.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Returns the scores of those of `lines` that ran, or `None` if their file was not measured.
    pub fn lines(&self, path: &ProjectPath, lines: RangeInclusive<usize>) -> Option<BTreeMap<usize, LineScore>> {
        match self.files.get(path) {
            Some(scores) => Some(scores.range(lines).map(|(line, score)| (*line, *score)).collect()),
            None => (self.is_traced && path.extension() == "py").then(BTreeMap::new),
        }
    }

    /// Whether the failing tests were seen to run some of a file, which proves that they load it.
    pub fn ran(&self, path: &ProjectPath) -> bool {
        self.files.get(path).is_some_and(|lines| !lines.is_empty())
    }

    /// Moves a file's scores to its lines after a patch. `origins` gives the old line for each new one.
    pub fn follow(&mut self, path: &ProjectPath, origins: &BTreeMap<usize, usize>) {
        self.is_exact = false;
        if let Some(scores) = self.files.get_mut(path) {
            *scores = origins.iter().filter_map(|(new, old)| Some((*new, *scores.get(old)?))).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace(test: &str, lines: &[usize]) -> Trace {
        let lines = lines.iter().copied().zip(1..).collect();
        Trace { test: TestId(test.to_owned()), lines: [(ProjectPath::new("a.py").unwrap(), lines)].into() }
    }

    #[test]
    fn failures_that_run_one_peculiar_line_share_a_cause() {
        let traces = vec![trace("a", &[1, 2]), trace("b", &[1, 2]), trace("c", &[1, 3])];
        let passing = ["d", "e", "f"].map(|test| trace(test, &[1]));
        let coverage = Coverage::ByTest(traces.into_iter().chain(passing).collect());
        let failing = ["a", "b", "c"].map(|test| TestId(test.to_owned()));
        assert_eq!(coverage.sharing_a_cause(&failing).as_deref(), Some(&failing[..2]));
    }
}
