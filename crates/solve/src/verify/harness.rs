//! Runs the tests on a patched project and leaves the results for callers to interpret.
//!
//! A run may include probes, which are statements inserted into the code to log what runs and with which values.

use kinglet_base::{Cancel, ChangeSet};
use kinglet_lang::{Probe, Span, line_number};
use kinglet_runner::{Observation, Report, RunOptions, TestId, Tester};
use kinglet_workspace::WorkspaceError;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use crate::edit::{Patch, to_change_set};
use crate::evidence::{Coverage, LineCounts};
use crate::project::{Project, SourceFile};

/// If more tests than this are selected, the whole suite is run instead.
pub const MAX_NAMED_TESTS: usize = 50;
/// The hit count given to a line that runs only while its module loads. It is above zero because such a line may still
/// set up the state that makes the test fail.
const LOAD_ONLY_COUNT: f32 = 0.02;
/// The most source code, in bytes, that is instrumented with probes to measure coverage.
const MAX_PROBED_BYTES: usize = 3 << 20;

/// A tester, and the sources that patches are made to.
pub struct Harness<'a, 'w> {
    pub tester: &'a mut Tester<'w>,
    pub project: Rc<Project>,
}

/// Which tests to measure the coverage of, and how long each run may take.
pub struct CoveragePlan<'p> {
    /// The tests to explain, of which there is at least one.
    pub failing: &'p [TestId],
    /// The tests to compare the failing ones with. An empty list selects the whole suite.
    pub neighbours: &'p [TestId],
    pub timeout: Duration,
    /// How much longer a run may take if it has to build the code with probes.
    pub build_time: Duration,
}

/// A basic block with a probe before it.
struct ProbedBlock {
    source: Rc<SourceFile>,
    span: Span,
}

impl Harness<'_, '_> {
    /// Encodes a patch as file changes. A patch that cannot be encoded gives no changes, but the screen has already
    /// rejected such patches.
    pub fn changes(&self, patch: &Patch) -> ChangeSet {
        to_change_set(&self.project, patch).unwrap_or_default()
    }

    /// Makes a quick run of `tests`, or of the whole suite if there are none.
    pub fn run(
        &mut self,
        patch: &Patch,
        tests: &[TestId],
        timeout: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<Report, WorkspaceError> {
        let tests = if tests.len() > MAX_NAMED_TESTS { &[] } else { tests };
        self.tester.run(&self.changes(patch), RunOptions { tests, time: timeout, quick: true }, cancel)
    }

    /// Runs `tests` with `probes` inserted in `source`, and returns their observations, numbered by probe index. `base`
    /// has the edits to the other files.
    pub fn observe(
        &mut self,
        base: &Patch,
        source: &SourceFile,
        probes: &[Probe],
        tests: &[TestId],
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        if probes.is_empty() {
            return Ok(Vec::new());
        }
        let numbered: Vec<_> = probes.iter().cloned().enumerate().collect();
        let Some(probed) = source.syntax().with_probes(&numbered, &self.tester.probe_log()) else {
            return Ok(Vec::new());
        };
        let mut patch = base.clone();
        patch.insert(source.path.clone(), probed);
        self.tester.observe(&self.changes(&patch), tests, timeout, cancel)
    }

    /// Measures coverage with the runner's tracer if it has one, and then also returns how the traced tests went.
    /// Otherwise it puts probes in as many of `sources` as is reasonable.
    pub fn coverage(
        &mut self,
        sources: &[Rc<SourceFile>],
        plan: &CoveragePlan,
        cancel: &Cancel,
    ) -> Result<(Coverage, Option<Report>), WorkspaceError> {
        let Some((mut traces, report)) = self.tester.trace(plan.neighbours, plan.timeout, cancel)? else {
            return Ok((self.coverage_by_probes(sources, plan, cancel)?, None));
        };
        let mut missed = plan.failing.to_vec();
        missed.retain(|test| traces.iter().all(|trace| !test.covers(&trace.test)));
        if !missed.is_empty()
            && let Some((more_traces, _)) = self.tester.trace(&missed, plan.timeout, cancel)?
        {
            traces.extend(more_traces);
        }
        Ok((Coverage::ByTest(traces), Some(report)))
    }

    /// Counts lines in up to four runs: of the first failing test, of all failing ones, of their neighbours, and
    /// of no test at all.
    fn coverage_by_probes(
        &mut self,
        sources: &[Rc<SourceFile>],
        plan: &CoveragePlan,
        cancel: &Cancel,
    ) -> Result<Coverage, WorkspaceError> {
        let (patch, blocks) = self.with_block_probes(sources);
        if blocks.is_empty() {
            return Ok(Coverage::Unknown);
        }
        let changes = self.changes(&patch);
        let mut count = |tests: &[TestId], timeout: Duration| -> Result<LineCounts, WorkspaceError> {
            Ok(line_counts(&blocks, &self.tester.observe(&changes, tests, timeout, cancel)?))
        };

        let first = plan.failing[0].clone();
        let in_first = count(&plan.failing[..1], plan.timeout + plan.build_time)?;
        if in_first.values().flat_map(BTreeMap::values).all(|hits| *hits == 0.0) {
            return Ok(Coverage::Unknown);
        }
        let mut failing = if plan.failing.len() > 1 { count(plan.failing, plan.timeout)? } else { in_first.clone() };
        // The counts are totals over all failing tests. Keep only the lines that the first one runs, since no other
        // line can explain its failure.
        for (path, lines) in &mut failing {
            lines.retain(|line, _| in_first[path][line] > 0.0);
        }
        let Some(name) = first.name() else {
            return Ok(Coverage::ByRun { first, all: failing.clone(), failing });
        };
        let no_test = TestId(first.0.replace(name, "kinglet_no_test"));

        // Allow time to build the other tests. If this run timed out, its low counts would make every line seem
        // suspect.
        let mut all = count(plan.neighbours, plan.timeout + plan.build_time)?;
        let at_load = count(&[no_test], plan.timeout)?;
        subtract_loading(&mut failing, &at_load, LOAD_ONLY_COUNT);
        subtract_loading(&mut all, &at_load, 1.0);
        Ok(Coverage::ByRun { first, failing, all })
    }

    /// Puts a probe before each basic block outside the tests. Each block's index is the number of its probe.
    fn with_block_probes(&self, sources: &[Rc<SourceFile>]) -> (Patch, Vec<ProbedBlock>) {
        let mut patch = Patch::new();
        let mut blocks = Vec::new();
        let mut bytes = 0;
        for source in sources {
            bytes += source.text.len();
            if bytes > MAX_PROBED_BYTES {
                break;
            }
            let syntax = source.syntax();
            let mut spans = syntax.basic_blocks();
            spans.retain(|span| !source.is_in_test(span.start));
            let probes: Vec<_> = (blocks.len()..).zip(spans.iter().cloned().map(Probe::Reach)).collect();
            if !spans.is_empty()
                && let Some(probed) = syntax.with_probes(&probes, &self.tester.probe_log())
            {
                patch.insert(source.path.clone(), probed);
                blocks.extend(spans.into_iter().map(|span| ProbedBlock { source: source.clone(), span }));
            }
        }
        (patch, blocks)
    }
}

/// Subtracts the hits that occur while modules load, which would otherwise seem specific to any test that is run alone.
/// A line that ran keeps a count of at least `least`.
fn subtract_loading(counts: &mut LineCounts, at_load: &LineCounts, least: f32) {
    for (path, lines) in counts {
        for (line, count) in lines.iter_mut().filter(|(_, count)| **count > 0.0) {
            *count = (*count - at_load[path][line]).max(least);
        }
    }
}

/// Gives each line the count of the innermost block that holds it.
fn line_counts(blocks: &[ProbedBlock], observations: &[Observation]) -> LineCounts {
    let mut hits = vec![0.0_f32; blocks.len()];
    for observation in observations {
        if let Some(count) = hits.get_mut(observation.probe) {
            *count += observation.count as f32;
        }
    }
    let mut counts = LineCounts::new();
    for (ProbedBlock { source, span }, count) in blocks.iter().zip(hits) {
        let first = line_number(&source.text, span.start);
        let last = first + source.text[span.clone()].matches('\n').count();
        // A block that starts in the middle of a line shares it with the code around it.
        let shares_first_line = !source.text[..span.start].trim_end_matches([' ', '\t']).ends_with('\n');
        let lines = counts.entry(source.path.clone()).or_default();
        for line in first..=last {
            let known = lines.entry(line).or_default();
            *known = if line == first && shares_first_line { count.max(*known) } else { count };
        }
    }
    counts
}
