//! Which definitions a test leads to, going by the names that each one uses.
//!
//! It needs no run, so it works in any language, and it reaches what coverage cannot: constants, tables,
//! and functions that should have been called.

use kinglet_lang::{Definition, WordKind, line_end, line_offset, words};
use kinglet_runner::{Failure, Frame};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use crate::evidence::failing_test;
use crate::project::Source;

/// The share of its weight that a definition passes to those that it names.
const FLOW: f32 = 0.6;
/// A lighter weight is not passed on.
const FAINTEST: f32 = 0.01;
const MOST_PASSING_TESTS: usize = 200;
const MOST_PRINTED_NAMES: usize = 2000;
/// These run without being named, whenever their type is used.
const IMPLICIT: [&str; 3] = ["constructor", "fmt", "from_str"];

/// A weight for some of a graph's nodes.
pub type Weights = BTreeMap<usize, f32>;

/// Every definition of a project, numbered.
pub struct Graph<'s> {
    pub nodes: Vec<(&'s Rc<Source>, &'s Definition)>,
    sources: &'s [Rc<Source>],
    named: HashMap<&'s str, Vec<usize>>,
}

impl<'s> Graph<'s> {
    pub fn new(sources: &'s [Rc<Source>]) -> Self {
        let nodes: Vec<_> =
            sources.iter().flat_map(|source| source.definitions.iter().map(move |it| (source, it))).collect();
        let mut named: HashMap<_, Vec<_>> = HashMap::new();
        for (node, (_, definition)) in nodes.iter().enumerate() {
            let is_implicit = definition.name.starts_with("__") || IMPLICIT.contains(&definition.name.as_str());
            let owner = definition.owner.as_deref().filter(|_| is_implicit);
            named.entry(owner.unwrap_or(&definition.name)).or_default().push(node);
        }
        Self { nodes, sources, named }
    }

    /// The definitions that `name` may refer to.
    pub fn named(&self, name: &str) -> &[usize] {
        self.named.get(name).map_or(&[], Vec::as_slice)
    }

    /// The definition that a traceback's frame is in.
    pub fn at(&self, frame: &Frame) -> Option<usize> {
        let first = self.nodes.iter().position(|(source, _)| source.path == frame.path)?;
        let source = self.nodes[first].0;
        let offset = line_offset(&source.text, frame.line);
        Some(first + source.definitions.iter().position(|definition| definition.span.contains(&offset))?)
    }

    fn is_test(&self, node: usize) -> bool {
        let (source, definition) = self.nodes[node];
        source.is_test(definition)
    }

    fn test_of(&self, failure: &Failure) -> Option<(usize, Option<usize>)> {
        let test = failing_test(failure, self.sources)?;
        let node = self.nodes.iter().position(|(_, definition)| std::ptr::eq(*definition, test.definition))?;
        Some((node, test.failed_at))
    }

    /// How strongly a failure leads to each definition, from its traceback and from its test's code.
    pub fn reach_of_failure(&self, failure: &Failure) -> Weights {
        let traced = failure.frames.iter().filter_map(|frame| self.at(frame)).filter(|&node| !self.is_test(node));
        let mut seeds: Vec<_> = traced.zip(1..).map(|(node, depth)| (node, 1.0 + 2.0 / depth as f32)).collect();
        match self.test_of(failure) {
            Some((test, failed_at)) => seeds.extend(self.named_by_test(test, failed_at)),
            None => seeds.extend(self.named_by_output(&failure.detail)),
        }
        self.spread(seeds)
    }

    /// What the failing line names counts most, and what comes after it, which never ran, least.
    fn named_by_test(&self, test: usize, failed_at: Option<usize>) -> Vec<(usize, f32)> {
        let (source, definition) = self.nodes[test];
        let failing_line = failed_at.map(|start| start..line_end(&source.text, start));
        let weight = |offset: usize| match &failing_line {
            Some(line) if offset > line.end => 0.25,
            Some(line) if offset < line.start => 0.8,
            _ => 1.0,
        };
        source.mentions(definition).flat_map(|(name, offset)| self.targets(name, Some(test), weight(offset))).collect()
    }

    /// Where the failing test is unknown, any test may be it.
    fn named_by_output(&self, output: &str) -> Vec<(usize, f32)> {
        let printed = words(output).filter(|word| word.kind == WordKind::Name).take(MOST_PRINTED_NAMES);
        let tests = (0..self.nodes.len()).filter(|&node| self.is_test(node)).take(MOST_PASSING_TESTS);
        printed.flat_map(|word| self.targets(word.text, None, 1.0)).chain(tests.map(|test| (test, 0.5))).collect()
    }

    /// How much the other tests in the failing tests' files lean on each definition.
    pub fn reach_of_neighbours<'f>(&self, failures: impl Iterator<Item = &'f Failure>) -> Weights {
        let failing: Vec<_> = failures.filter_map(|failure| Some(self.test_of(failure)?.0)).collect();
        let is_neighbour = |node: usize| failing.iter().any(|&test| self.share_a_file(test, node));
        let passing =
            (0..self.nodes.len()).filter(|&node| is_neighbour(node) && self.is_test(node) && !failing.contains(&node));
        let mut total = Weights::new();
        for (node, weight) in passing.take(MOST_PASSING_TESTS).flat_map(|test| self.spread(vec![(test, 1.0)])) {
            *total.entry(node).or_default() += weight;
        }
        total
    }

    fn share_a_file(&self, a: usize, b: usize) -> bool {
        Rc::ptr_eq(self.nodes[a].0, self.nodes[b].0)
    }

    /// What `name` may refer to. Namesakes share the weight, and one in the same file hides others.
    pub fn targets(&self, name: &str, from: Option<usize>, weight: f32) -> Vec<(usize, f32)> {
        let all = self.named(name);
        let is_near = |node: usize| from.is_some_and(|from| self.share_a_file(from, node));
        let any_near = all.iter().any(|&node| is_near(node) && Some(node) != from);
        let share = weight / (all.len() as f32).sqrt();
        all.iter().map(|&node| (node, if any_near && !is_near(node) { share / 3.0 } else { share })).collect()
    }

    /// The strongest path from any seed to each definition.
    fn spread(&self, mut frontier: Vec<(usize, f32)>) -> Weights {
        let mut reach = Weights::new();
        while !frontier.is_empty() {
            for (node, weight) in std::mem::take(&mut frontier) {
                if weight > *reach.get(&node).unwrap_or(&FAINTEST) {
                    reach.insert(node, weight);
                    let (source, definition) = self.nodes[node];
                    let names: HashSet<_> = source.mentions(definition).map(|(name, _)| name).collect();
                    frontier.extend(names.into_iter().flat_map(|name| self.targets(name, Some(node), weight * FLOW)));
                }
            }
            frontier.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        reach
    }
}
