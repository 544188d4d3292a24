//! Whether passing tests run the lines that a change touches. If they do not, their passing says nothing about it.

use kinglet_base::{Cancel, FileChange, ProjectPath, differences, indentation};
use kinglet_lang::{Anatomy, Probe, Span, line_end, line_offset};
use kinglet_runner::{Observation, TestId, Tester};
use kinglet_workspace::WorkspaceError;
use lazy_regex::regex;
use similar::{DiffOp, DiffTag};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use super::Change;
use super::affected::is_prose;
use crate::project::SourceFile;

/// How many ranges of lines a message names.
const MAX_NAMED_RANGES: usize = 4;

/// The changed code, and how much of it tests have yet to run.
#[derive(Default)]
pub struct ChangeCoverage {
    sources: Vec<SourceFile>,
    /// The blocks with changed lines. Each one's index is the number of its probe.
    blocks: Vec<WatchedBlock>,
    /// Whether some of the change is of a kind that cannot be watched, such as a setting or a line of Java.
    has_blind_spots: bool,
}

/// Statements that all run if the first does.
struct WatchedBlock {
    /// The index of its file in [`ChangeCoverage::sources`].
    source: usize,
    span: Span,
    /// The changed lines that it stands for, counting from 1.
    lines: Vec<usize>,
    /// Whether it runs as its file is loaded, which any test of that file does.
    is_top_level: bool,
    has_run: bool,
}

/// When a line runs.
enum Execution {
    /// It runs whenever this basic block does.
    WithBlock(Span),
    /// It runs as its file is loaded.
    AtLoad,
    /// No probe can tell.
    Unknown,
}

impl ChangeCoverage {
    /// Finds the blocks that a change touches outside tests and prose. None of them has run yet.
    pub fn of(change: &Change) -> Self {
        let mut reach = Self::default();
        for file in &change.files.0 {
            if file.after.is_some() && !file.path.is_test() && !is_prose(&file.path) {
                let [before, after] = file.views();
                let source = SourceFile::new(file.path.clone(), after);
                reach.watch_lines(&source, changed_lines(&before, &source.text));
                reach.sources.push(source);
            }
        }
        reach
    }

    /// Finds the blocks of the given `lines`, which are numbered as they are after the change.
    pub fn of_lines(change: &Change, lines: &[(&ProjectPath, usize)]) -> Self {
        let mut reach = Self::default();
        for file in &change.files.0 {
            let [_, after] = file.views();
            let source = SourceFile::new(file.path.clone(), after);
            let numbers = lines.iter().filter(|(path, _)| **path == file.path).map(|&(_, number)| number);
            reach.watch_lines(&source, numbers.map(|number| (number, code_of_line(&source.text, number))).collect());
            reach.sources.push(source);
        }
        reach
    }

    /// Whether a passing test was seen to run a line. A line of a Rust test, which takes no probe, counts as run.
    pub fn has_run(&self, path: &ProjectPath, line: usize) -> bool {
        let Some(index) = self.sources.iter().position(|source| source.path == *path) else { return false };
        let source = &self.sources[index];
        let is_run = |block: &WatchedBlock| block.source == index && block.has_run && block.lines.contains(&line);
        source.is_in_test(code_of_line(&source.text, line).start) || self.blocks.iter().any(is_run)
    }

    /// Watches `lines`, each a number with the span of its code. The caller must push `source` onto `sources` next.
    fn watch_lines(&mut self, source: &SourceFile, lines: Vec<(usize, Span)>) {
        let syntax = source.syntax();
        if !syntax.takes_probes() {
            self.has_blind_spots = true;
            return;
        }
        let anatomy = syntax.anatomy(&(0..source.text.len()));
        let blocks = syntax.basic_blocks();
        let known_blocks = self.blocks.len();
        for (number, line) in lines {
            if line.is_empty() || anatomy.is_prose(line.start) || source.is_in_test(line.start) {
                continue;
            }
            self.has_blind_spots |= branches_within(&source.text[line.clone()]);
            match execution_of(&line, &blocks, &anatomy) {
                Execution::WithBlock(block) => self.watch(block, number, false),
                Execution::AtLoad if let Some(last) = syntax.end_of_loading() => self.watch(last, number, true),
                Execution::AtLoad | Execution::Unknown => self.has_blind_spots = true,
            }
        }
        self.has_blind_spots |= self.blocks.len() == known_blocks;
    }

    fn watch(&mut self, span: Span, line: usize, is_top_level: bool) {
        let source = self.sources.len();
        match self.blocks.iter_mut().find(|block| block.source == source && block.span == span) {
            Some(block) => block.lines.push(line),
            None => self.blocks.push(WatchedBlock { source, span, lines: vec![line], is_top_level, has_run: false }),
        }
    }

    /// Whether some watched block has not yet been seen to run.
    pub fn is_open(&self) -> bool {
        self.blocks.iter().any(|block| !block.has_run)
    }

    /// Whether all of the change is known to have run.
    pub fn is_whole(&self) -> bool {
        !self.is_open() && !self.has_blind_spots
    }

    /// Notes which blocks passing tests run. `selections` holds the tests to run, and then those of them that fail.
    pub fn observe(
        &mut self,
        tester: &mut Tester,
        change: &Change,
        selections: [&[TestId]; 2],
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<(), WorkspaceError> {
        let [tests, failing] = selections;
        let probe_changes = change.state(|file| self.with_probes(file, tester).or_else(|| file.after.clone()));
        let by_all = count_hits(&tester.observe(&probe_changes, tests, timeout, cancel)?);
        let by_failing = if failing.is_empty() || by_all.is_empty() {
            BTreeMap::new()
        } else {
            count_hits(&tester.observe(&probe_changes, failing, timeout, cancel)?)
        };
        for (probe, block) in self.blocks.iter_mut().enumerate() {
            // A block counts as run if all tests together hit it more often than the failing ones do. Top-level code
            // runs once however many tests there are, so for it any hit counts.
            let discounted = if block.is_top_level { None } else { by_failing.get(&probe) };
            block.has_run |= by_all.get(&probe) > discounted;
        }
        Ok(())
    }

    /// Returns a changed file with a probe before each watched block, or `None` if it has none.
    fn with_probes(&self, file: &FileChange, tester: &Tester) -> Option<Vec<u8>> {
        let index = self.sources.iter().position(|source| source.path == file.path)?;
        let blocks = self.blocks.iter().enumerate().filter(|(_, block)| block.source == index);
        let probes: Vec<_> = blocks.map(|(number, block)| (number, Probe::Reach(block.span.clone()))).collect();
        if probes.is_empty() {
            return None;
        }
        self.sources[index].syntax().with_probes(&probes, &tester.probe_log()).map(String::into_bytes)
    }

    /// Lists the lines that have not run, as `a.py:3-5, b.py:9`, or returns `None` if all that can be watched have.
    pub fn missed(&self) -> Option<String> {
        let mut lines = BTreeSet::new();
        for block in self.blocks.iter().filter(|block| !block.has_run) {
            let path = &self.sources[block.source].path;
            lines.extend(block.lines.iter().map(|&line| (path, line)));
        }
        let lines: Vec<_> = lines.into_iter().collect();
        let ranges = lines.chunk_by(|(path, line), (next_path, next_line)| path == next_path && line + 1 == *next_line);
        let mut named: Vec<_> = ranges.filter_map(name_range).collect();
        if named.len() > MAX_NAMED_RANGES {
            named.truncate(MAX_NAMED_RANGES);
            named.push("and more".to_owned());
        }
        (!named.is_empty()).then(|| named.join(", "))
    }
}

/// Writes consecutive lines of one file as `a.py:3-5`.
fn name_range(lines: &[(&ProjectPath, usize)]) -> Option<String> {
    match lines {
        [(path, first), .., (_, last)] => Some(format!("{path}:{first}-{last}")),
        [(path, only)] => Some(format!("{path}:{only}")),
        [] => None,
    }
}

/// Adds up how often each probe was reached.
fn count_hits(observations: &[Observation]) -> BTreeMap<usize, u32> {
    let mut hits: BTreeMap<usize, u32> = BTreeMap::new();
    for observation in observations {
        let count = hits.entry(observation.probe).or_default();
        *count = count.saturating_add(observation.count);
    }
    hits
}

/// Returns the number of each line that is new in `after`, with the span of its code.
fn changed_lines(before: &str, after: &str) -> Vec<(usize, Span)> {
    let old: Vec<_> = before.split_inclusive('\n').collect();
    let new: Vec<_> = after.split_inclusive('\n').collect();
    let touched = differences(&old, &new).into_iter().flat_map(|op| touched_lines(&op, &old));
    touched.map(|index| (index + 1, code_of_line(after, index + 1))).collect()
}

/// Returns the span of a line without its indentation.
fn code_of_line(text: &str, number: usize) -> Span {
    let start = line_offset(text, number);
    start + indentation(&text[start..]).len()..line_end(text, start)
}

/// Returns the indexes of the new lines that one diff operation touches. A deletion touches the line above it, unless
/// the deleted code was at the top level.
fn touched_lines(op: &DiffOp, old: &[&str]) -> Range<usize> {
    match op.tag() {
        DiffTag::Equal => 0..0,
        DiffTag::Delete if indentation(old[op.old_range().start]).is_empty() => 0..0,
        DiffTag::Delete => op.new_range().start.saturating_sub(1)..op.new_range().start,
        DiffTag::Insert | DiffTag::Replace => op.new_range(),
    }
}

/// Whether a line has code that need not run when its block does, such as an arm of a `match` without braces.
fn branches_within(line: &str) -> bool {
    regex!(r"=> *[^ {]|\blambda\b|^(?:if|else|case)\b.*\b(?:return|throw|raise)\b").is_match(line)
}

fn execution_of(line: &Span, blocks: &[Span], anatomy: &Anatomy) -> Execution {
    if let Some(innermost) = blocks.iter().rfind(|block| block.contains(&line.start)) {
        return Execution::WithBlock(innermost.clone());
    }
    let opened = anatomy.functions.iter().find(|function| line.contains(&function.span.start));
    let around = anatomy.functions.iter().rfind(|function| function.span.contains(&line.start));
    let Some(function) = opened.or(around) else { return Execution::AtLoad };
    // A signature counts as run when the first block of the body does. An expression body cannot hold a probe.
    match blocks.iter().find(|block| function.body.contains(&block.start)) {
        Some(first) => Execution::WithBlock(first.clone()),
        None => Execution::Unknown,
    }
}
