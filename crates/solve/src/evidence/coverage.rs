//! Which lines the failing tests run, and how far those lines are peculiar to them.

use kinglet_runner::{TestId, Trace};
use kinglet_workspace::ProjectPath;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// How often each line ran, by file. A file that was measured is there even if nothing in it ran.
pub type LineCounts = BTreeMap<ProjectPath, BTreeMap<usize, f32>>;

/// What the unchanged project's tests were seen to run.
#[derive(Debug, Default)]
pub enum Coverage {
    #[default]
    Unknown,
    /// A tracer has told the tests apart, in every Python file.
    ByTest(Vec<Trace>),
    /// Probes have counted in a run of the failing tests, and in one of those and their neighbours.
    /// Only the lines that `first` runs are kept.
    ByRun { first: TestId, failing: LineCounts, all: LineCounts },
}

/// What speaks against one line that a failing test runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LineScore {
    /// From 0 to 1, by Ochiai's measure: 1 if every failing test runs it and no other does.
    pub peculiarity: f32,
    /// From 0 to 1: how late in a failing test it last ran. Setting up comes early, and the fault late.
    pub lateness: f32,
}

/// The score of each line that a failing test runs.
#[derive(Debug, Clone, Default)]
pub struct Spectrum {
    files: BTreeMap<ProjectPath, BTreeMap<usize, LineScore>>,
    /// Whether it comes from a tracer, which sees every Python file and tells the tests apart.
    pub is_traced: bool,
    /// False once a patch may have led the tests into lines that they did not run before.
    pub is_exact: bool,
}

impl Coverage {
    /// How the lines stand if `failing` are the tests to explain.
    pub fn spectrum(&self, failing: &[TestId]) -> Spectrum {
        let files = match self {
            Self::ByTest(traces) => scores_by_test(traces, failing),
            Self::ByRun { first, failing: counts, all } if failing.first() == Some(first) => scores_by_run(counts, all),
            Self::ByRun { .. } | Self::Unknown => BTreeMap::new(),
        };
        let is_traced = matches!(self, Self::ByTest(_)) && !files.is_empty();
        Spectrum { files, is_traced, is_exact: true }
    }

    /// The tests that run any of `lines`; `None` if tests were not told apart.
    pub fn tests_through(&self, path: &ProjectPath, lines: &RangeInclusive<usize>) -> Option<Vec<&TestId>> {
        let Self::ByTest(traces) = self else { return None };
        let runs_them =
            |trace: &&Trace| trace.lines.get(path).is_some_and(|ran| ran.range(lines.clone()).next().is_some());
        Some(traces.iter().filter(runs_them).map(|trace| &trace.test).collect())
    }

    /// The tests among `failing` that run the line which best explains them; `None` if that cannot be told.
    pub fn sharing_a_cause(&self, failing: &[TestId]) -> Option<Vec<TestId>> {
        let spectrum = self.spectrum(failing);
        let code = spectrum.files.iter().filter(|(path, _)| !path.is_test());
        let lines = code.flat_map(|(path, lines)| lines.iter().map(move |(line, score)| (path, *line, score)));
        let (path, line, _) = lines.max_by(|a, b| a.2.peculiarity.total_cmp(&b.2.peculiarity))?;
        let through = self.tests_through(path, &(line..=line))?;
        Some(failing.iter().filter(|test| through.iter().any(|other| test.covers(other))).cloned().collect())
    }
}

fn scores_by_test(traces: &[Trace], failing: &[TestId]) -> BTreeMap<ProjectPath, BTreeMap<usize, LineScore>> {
    let failed: Vec<_> = traces.iter().filter(|trace| failing.iter().any(|test| test.covers(&trace.test))).collect();
    let runs = |trace: &Trace, path: &ProjectPath, line: usize| trace.lines.get(path)?.get(&line).copied();
    let orders: Vec<_> = failed.iter().map(|trace| steps_in_code(trace)).collect();
    let places: BTreeSet<_> = failed
        .iter()
        .flat_map(|trace| trace.lines.iter().flat_map(|(path, lines)| lines.keys().map(move |line| (path, *line))))
        .collect();
    let mut files: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (path, line) in places {
        let ranks = failed.iter().zip(&orders).filter_map(|(trace, order)| {
            let step = runs(trace, path, line)?;
            Some(order.partition_point(|&other| other <= step) as f32 / order.len().max(1) as f32)
        });
        let ranks: Vec<_> = ranks.collect();
        let by_all = traces.iter().filter(|trace| runs(trace, path, line).is_some()).count();
        let score = LineScore {
            peculiarity: ranks.len() as f32 / ((failed.len() * by_all) as f32).sqrt(),
            lateness: ranks.iter().sum::<f32>() / ranks.len() as f32,
        };
        files.entry(path.clone()).or_default().insert(line, score);
    }
    files
}

/// The last step of each line outside the tests, in order.
fn steps_in_code(trace: &Trace) -> Vec<u64> {
    let code = trace.lines.iter().filter(|(path, _)| !path.is_test());
    let mut steps: Vec<_> = code.flat_map(|(_, lines)| lines.values().copied()).collect();
    steps.sort_unstable();
    steps
}

/// Counts say nothing of order, so every line is taken to be midway.
fn scores_by_run(failing: &LineCounts, all: &LineCounts) -> BTreeMap<ProjectPath, BTreeMap<usize, LineScore>> {
    let score = |path: &ProjectPath, line: usize, count: f32| {
        let total = all.get(path).and_then(|lines| lines.get(&line)).map_or(count, |total| total.max(count));
        LineScore { peculiarity: (count / total).sqrt(), lateness: 0.5 }
    };
    let files = failing.iter().map(|(path, lines)| {
        let ran = lines.iter().filter(|(_, count)| **count > 0.0);
        (path.clone(), ran.map(|(&line, &count)| (line, score(path, line, count))).collect())
    });
    files.collect()
}

impl Spectrum {
    /// Whether nothing was measured.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The scores of those of `lines` that ran; `None` if their file was not measured.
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
