//! Runs the tests on a patched project, with or without probes. It draws no conclusions.

use kinglet_lang::{Probe, Span, line_number};
use kinglet_model::Cancel;
use kinglet_runner::{Observation, Report, Run, TestId, Tester};
use kinglet_workspace::{ChangeSet, WorkspaceError};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use crate::edit::Patch;
use crate::evidence::{Coverage, LineCounts};
use crate::project::{Project, Source};

/// More tests than this are run as the whole suite.
pub const MOST_NAMED_TESTS: usize = 50;
/// The count of a line that runs only as its module loads. It may still set up what the failing test trips over.
const LOAD_ONLY: f32 = 0.02;
/// How much code gets probes to measure coverage.
const MOST_PROBED_BYTES: usize = 3 << 20;

/// A tester, and the sources that patches are made to.
pub struct Harness<'a, 'w> {
    pub tester: &'a mut Tester<'w>,
    pub project: Rc<Project>,
}

/// Which tests to measure the coverage of, and how long each run may take.
pub struct Survey<'s> {
    pub failing: &'s [TestId],
    /// The tests among which they stand; none for the whole suite.
    pub neighbours: &'s [TestId],
    pub time: Duration,
    /// What the first run with probes may take besides, to build them.
    pub build_time: Duration,
}

impl Harness<'_, '_> {
    /// A patch that cannot be written changes nothing. The screen has turned such candidates away.
    pub fn changes(&self, patch: &Patch) -> ChangeSet {
        self.project.changes(patch).unwrap_or_default()
    }

    /// A quick run of `tests`, or of all if there are none.
    pub fn run(
        &mut self,
        patch: &Patch,
        tests: &[TestId],
        time: Option<Duration>,
        cancel: &Cancel,
    ) -> Result<Report, WorkspaceError> {
        let tests = if tests.len() > MOST_NAMED_TESTS { &[] } else { tests };
        self.tester.run(&self.changes(patch), Run { tests, time, quick: true }, cancel)
    }

    /// What `probes` in `source` see, each under its index. `base` has the edits to the other files.
    pub fn observe(
        &mut self,
        base: &Patch,
        (source, probes): (&Source, &[Probe]),
        tests: &[TestId],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<Vec<Observation>, WorkspaceError> {
        let numbered: Vec<_> = probes.iter().cloned().enumerate().collect();
        let probed = source.syntax().with_probes(&numbered, &self.tester.probe_log());
        let Some(probed) = probed.filter(|_| !probes.is_empty()) else { return Ok(Vec::new()) };
        let mut patch = base.clone();
        patch.insert(source.path.clone(), probed);
        self.tester.observe(&self.changes(&patch), tests, time, cancel)
    }

    /// Uses the runner's tracer if it has one, and then also tells how the traced tests went. Otherwise it puts
    /// probes in as many of `sources` as is reasonable.
    pub fn coverage(
        &mut self,
        sources: &[Rc<Source>],
        survey: &Survey,
        cancel: &Cancel,
    ) -> Result<(Coverage, Option<Report>), WorkspaceError> {
        let Some((mut traces, report)) = self.tester.trace(survey.neighbours, survey.time, cancel)? else {
            return Ok((self.coverage_by_probes(sources, survey, cancel)?, None));
        };
        let mut missed = survey.failing.to_vec();
        missed.retain(|test| traces.iter().all(|trace| !test.covers(&trace.test)));
        if !missed.is_empty() {
            traces.extend(self.tester.trace(&missed, survey.time, cancel)?.into_iter().flat_map(|(traces, _)| traces));
        }
        Ok((Coverage::ByTest(traces), Some(report)))
    }

    fn coverage_by_probes(
        &mut self,
        sources: &[Rc<Source>],
        survey: &Survey,
        cancel: &Cancel,
    ) -> Result<Coverage, WorkspaceError> {
        let (patch, blocks) = self.with_block_probes(sources);
        let changes = self.changes(&patch);
        let mut count = |tests: &[TestId], time: Duration| -> Result<LineCounts, WorkspaceError> {
            Ok(line_counts(&blocks, &self.tester.observe(&changes, tests, time, cancel)?))
        };
        let first = if blocks.is_empty() {
            LineCounts::new()
        } else {
            count(&survey.failing[..1], survey.time + survey.build_time)?
        };
        if first.values().flat_map(BTreeMap::values).all(|count| *count == 0.0) {
            return Ok(Coverage::Unknown);
        }
        let mut failing = if survey.failing.len() > 1 { count(survey.failing, survey.time)? } else { first.clone() };
        // Counts do not tell tests apart, and a line that the first failure does not run cannot explain it.
        for (path, lines) in &mut failing {
            lines.retain(|line, _| first[path][line] > 0.0);
        }
        let Some(name) = survey.failing[0].name() else {
            return Ok(Coverage::ByRun { first: survey.failing[0].clone(), all: failing.clone(), failing });
        };
        // The run may have to build the other tests, and counts that are cut short would make all lines seem peculiar.
        let mut all = count(survey.neighbours, survey.time + survey.build_time)?;
        let no_test = TestId(survey.failing[0].0.replace(name, "kinglet_no_test"));
        let at_load = count(&[no_test], survey.time)?;
        discount(&mut failing, &at_load, LOAD_ONLY);
        discount(&mut all, &at_load, 1.0);
        Ok(Coverage::ByRun { first: survey.failing[0].clone(), failing, all })
    }

    /// A probe before each basic block outside the tests. Each block's index is the number of its probe.
    fn with_block_probes(&self, sources: &[Rc<Source>]) -> (Patch, Vec<(Rc<Source>, Span)>) {
        let mut patch = Patch::new();
        let mut blocks = Vec::new();
        let mut bytes = 0;
        for source in sources {
            bytes += source.text.len();
            if bytes > MOST_PROBED_BYTES {
                break;
            }
            let syntax = source.syntax();
            let mut own = syntax.basic_blocks();
            own.retain(|block| !source.definitions.iter().any(|it| it.is_test && it.span.contains(&block.start)));
            let probes: Vec<_> = (blocks.len()..).zip(own.iter().cloned().map(Probe::Reach)).collect();
            if let Some(probed) = syntax.with_probes(&probes, &self.tester.probe_log()).filter(|_| !own.is_empty()) {
                patch.insert(source.path.clone(), probed);
                blocks.extend(own.into_iter().map(|block| (source.clone(), block)));
            }
        }
        (patch, blocks)
    }
}

/// Takes away what runs as the modules load, which looks peculiar to any test that is run alone.
fn discount(counts: &mut LineCounts, at_load: &LineCounts, least: f32) {
    for (path, lines) in counts {
        for (line, count) in lines.iter_mut().filter(|(_, count)| **count > 0.0) {
            *count = (*count - at_load[path][line]).max(least);
        }
    }
}

/// A line has the count of the innermost block that holds it.
fn line_counts(blocks: &[(Rc<Source>, Span)], observations: &[Observation]) -> LineCounts {
    let mut hits = vec![0.0; blocks.len()];
    for observation in observations {
        if let Some(count) = hits.get_mut(observation.probe) {
            *count += observation.count as f32;
        }
    }
    let mut counts = LineCounts::new();
    for ((source, block), count) in blocks.iter().zip(hits) {
        let first = line_number(&source.text, block.start);
        let last = first + source.text[block.clone()].matches('\n').count();
        let lines = counts.entry(source.path.clone()).or_default();
        for line in first..=last {
            // A block that starts in the middle of a line shares it with the code around it.
            let is_shared = line == first && !source.text[..block.start].trim_end_matches([' ', '\t']).ends_with('\n');
            let known = lines.entry(line).or_default();
            *known = if is_shared { count.max(*known) } else { count };
        }
    }
    counts
}
