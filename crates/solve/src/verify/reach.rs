//! Whether passing tests run the lines that a change touches. If they do not, their passing says nothing about it.

use kinglet_lang::{Anatomy, Probe, Span, line_end};
use kinglet_model::Cancel;
use kinglet_runner::{TestId, Tester};
use kinglet_workspace::edit::indentation;
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath, WorkspaceError, differences};
use lazy_regex::regex;
use similar::DiffTag;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Change;
use super::affected::is_prose;
use crate::project::Source;

/// How many runs of lines a message names.
const MOST_NAMED: usize = 4;

/// The changed code, and how much of it tests have yet to run.
#[derive(Default)]
pub struct Reach {
    sources: Vec<Source>,
    /// Each one's index is the number of its probe.
    blocks: Vec<Block>,
    /// Whether some of the change is of a kind that cannot be watched, such as a setting or a line of Java.
    has_blind_spots: bool,
}

/// Statements that all run if the first does.
struct Block {
    source: usize,
    span: Span,
    /// The changed lines that it stands for, from 1.
    lines: Vec<usize>,
    /// It runs as its file is loaded, which any test of that file does.
    is_top_level: bool,
    has_run: bool,
}

/// When a line runs.
enum Runs {
    With(Span),
    AtLoad,
    Unknown,
}

impl Reach {
    pub fn of(change: &Change) -> Self {
        let mut reach = Self::default();
        for file in change.files.0.iter().filter(|file| file.after.is_some()) {
            if !file.path.is_test() && !is_prose(&file.path) {
                reach.add(file);
            }
        }
        reach
    }

    fn add(&mut self, file: &FileChange) {
        let [before, after] = file.views();
        let source = Source::new(file.path.clone(), after);
        let syntax = source.syntax();
        if !syntax.takes_probes() {
            self.has_blind_spots = true;
            return;
        }
        let anatomy = syntax.anatomy(&(0..source.text.len()));
        let blocks = syntax.basic_blocks();
        let is_test = |offset: usize| source.definitions.iter().any(|it| it.is_test && it.span.contains(&offset));
        let known_blocks = self.blocks.len();
        for (number, line) in changed_lines(&before, &source.text) {
            if line.is_empty() || anatomy.is_prose(line.start) || is_test(line.start) {
                continue;
            }
            self.has_blind_spots |= branches_within(&source.text[line.clone()]);
            match runs(&line, &blocks, &anatomy) {
                Runs::With(block) => self.watch(block, number, false),
                Runs::AtLoad if let Some(last) = syntax.end_of_loading() => self.watch(last, number, true),
                Runs::AtLoad | Runs::Unknown => self.has_blind_spots = true,
            }
        }
        self.has_blind_spots |= self.blocks.len() == known_blocks;
        drop(syntax);
        self.sources.push(source);
    }

    fn watch(&mut self, span: Span, line: usize, is_top_level: bool) {
        let source = self.sources.len();
        match self.blocks.iter_mut().find(|block| block.source == source && block.span == span) {
            Some(block) => block.lines.push(line),
            None => self.blocks.push(Block { source, span, lines: vec![line], is_top_level, has_run: false }),
        }
    }

    /// Whether another run could show more.
    pub fn is_open(&self) -> bool {
        self.blocks.iter().any(|block| !block.has_run)
    }

    /// Whether all of the change is known to have run.
    pub fn is_whole(&self) -> bool {
        !self.is_open() && !self.has_blind_spots
    }

    /// Notes what `tests` run, apart from the `failing` ones.
    pub fn observe(
        &mut self,
        tester: &mut Tester,
        change: &Change,
        [tests, failing]: [&[TestId]; 2],
        time: Duration,
        cancel: &Cancel,
    ) -> Result<(), WorkspaceError> {
        let probed = self.probed(tester, change);
        let mut count = |tests: &[TestId]| -> Result<BTreeMap<usize, u32>, WorkspaceError> {
            let mut counts = BTreeMap::new();
            for observation in tester.observe(&probed, tests, time, cancel)? {
                let count: &mut u32 = counts.entry(observation.probe).or_default();
                *count = count.saturating_add(observation.count);
            }
            Ok(counts)
        };
        let all = count(tests)?;
        let of_failing = if failing.is_empty() || all.is_empty() { BTreeMap::new() } else { count(failing)? };
        for (probe, block) in self.blocks.iter_mut().enumerate() {
            block.has_run |= all.get(&probe) > of_failing.get(&probe).filter(|_| !block.is_top_level);
        }
        Ok(())
    }

    fn probed(&self, tester: &Tester, change: &Change) -> ChangeSet {
        change.state(|file| {
            let index = self.sources.iter().position(|source| source.path == file.path);
            let own = self.blocks.iter().enumerate().filter(|(_, block)| Some(block.source) == index);
            let probes: Vec<_> = own.map(|(number, block)| (number, Probe::Reach(block.span.clone()))).collect();
            let source = index.filter(|_| !probes.is_empty()).map(|index| &self.sources[index]);
            let text = source.and_then(|source| source.syntax().with_probes(&probes, &tester.probe_log()));
            text.map(String::into_bytes).or_else(|| file.after.clone())
        })
    }

    /// As `a.py:3-5, b.py:9`; `None` if every line that could be watched has run.
    pub fn missed(&self) -> Option<String> {
        let blocks = self.blocks.iter().filter(|block| !block.has_run);
        let lines: BTreeSet<(&ProjectPath, usize)> =
            blocks.flat_map(|block| block.lines.iter().map(|line| (&self.sources[block.source].path, *line))).collect();
        let lines: Vec<_> = lines.into_iter().collect();
        let runs = lines.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1).filter_map(|run| match run {
            [(path, first), .., (_, last)] => Some(format!("{path}:{first}-{last}")),
            [(path, only)] => Some(format!("{path}:{only}")),
            [] => None,
        });
        let mut named: Vec<_> = runs.collect();
        if named.len() > MOST_NAMED {
            named.splice(MOST_NAMED.., ["and more".to_owned()]);
        }
        (!named.is_empty()).then(|| named.join(", "))
    }
}

/// The number of each line that is new in `after`, and its code. Where lines have only gone, it is the one above.
fn changed_lines(before: &str, after: &str) -> Vec<(usize, Span)> {
    let old: Vec<_> = before.split_inclusive('\n').collect();
    let new: Vec<_> = after.split_inclusive('\n').collect();
    let starts: Vec<_> = new.iter().scan(0, |end, line| Some(std::mem::replace(end, *end + line.len()))).collect();
    let indexes = differences(&old, &new).into_iter().flat_map(|run| match run.tag() {
        DiffTag::Equal => 0..0,
        DiffTag::Delete if indentation(old[run.old_range().start]).is_empty() => 0..0,
        DiffTag::Delete => run.new_range().start.saturating_sub(1)..run.new_range().start,
        DiffTag::Insert | DiffTag::Replace => run.new_range(),
    });
    let code = |index: usize| {
        let end = line_end(after, starts[index]);
        (starts[index] + indentation(new[index]).len()).min(end)..end
    };
    indexes.map(|index| (index + 1, code(index))).collect()
}

/// Whether a line has code that need not run when its block does, such as an arm of a `match` without braces.
fn branches_within(line: &str) -> bool {
    regex!(r"=> *[^ {]|\blambda\b|^(?:if|else|case)\b.*\b(?:return|throw|raise)\b").is_match(line)
}

fn runs(line: &Span, blocks: &[Span], anatomy: &Anatomy) -> Runs {
    let opened = anatomy.functions.iter().find(|function| line.contains(&function.span.start));
    let around = anatomy.functions.iter().rfind(|function| function.span.contains(&line.start));
    let innermost = blocks.iter().rfind(|block| block.contains(&line.start));
    match (innermost, opened.or(around)) {
        (Some(block), _) => Runs::With(block.clone()),
        // A heading goes with the start of its body. A body that is only an expression has no room for a probe.
        (None, Some(function)) => {
            blocks.iter().find(|block| function.body.contains(&block.start)).cloned().map_or(Runs::Unknown, Runs::With)
        }
        (None, None) => Runs::AtLoad,
    }
}
