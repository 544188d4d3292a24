//! Finds the definitions that a test may reach, by following the names that each definition uses.
//!
//! This needs no test run, so it works in any language. It also finds what coverage cannot: constants, tables, and
//! functions that should have been called.

use kinglet_lang::{Definition, WordKind, line_end, line_offset, words};
use kinglet_runner::{Failure, Frame};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use crate::evidence::failing_test;
use crate::project::SourceFile;

/// The share of its weight that a definition passes to those that it names.
const FLOW: f32 = 0.6;
/// A weight no greater than this is not passed on.
const MIN_WEIGHT: f32 = 0.01;
/// The innermost frame of a traceback has this much weight beyond 1, the next frame half as much, and so on.
const INNERMOST_FRAME_BONUS: f32 = 2.0;
/// The weight of a name that a test uses before its failing line. One on that line has a weight of 1.
const BEFORE_FAILURE_WEIGHT: f32 = 0.8;
/// The weight of a name that a test uses after its failing line, in code that never ran.
const AFTER_FAILURE_WEIGHT: f32 = 0.25;
/// The weight of every test when the failing one is unknown.
const ANY_TEST_WEIGHT: f32 = 0.5;
/// Divides the weight of a definition in another file when the referring file defines the same name itself.
const SHADOWED_DIVISOR: f32 = 3.0;
/// How many tests are followed, apart from the failing ones.
const MAX_OTHER_TESTS: usize = 200;
/// How many of the names in a failure's output are followed.
const MAX_PRINTED_NAMES: usize = 2000;
/// These methods run without being named, whenever their type is used.
const IMPLICIT_METHODS: [&str; 3] = ["constructor", "fmt", "from_str"];

/// A weight for some of a graph's nodes.
pub type Weights = BTreeMap<usize, f32>;

/// Every definition of a project. A node is an index into `nodes`.
pub struct Graph<'s> {
    pub nodes: Vec<(&'s Rc<SourceFile>, &'s Definition)>,
    sources: &'s [Rc<SourceFile>],
    /// The nodes that each name may refer to.
    by_name: HashMap<&'s str, Vec<usize>>,
}

impl<'s> Graph<'s> {
    pub fn new(sources: &'s [Rc<SourceFile>]) -> Self {
        let mut nodes = Vec::new();
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for source in sources {
            for definition in &source.definitions {
                by_name.entry(reached_by(definition)).or_default().push(nodes.len());
                nodes.push((source, definition));
            }
        }
        Self { nodes, sources, by_name }
    }

    /// Finds the definition that a traceback's frame is in.
    fn node_at(&self, frame: &Frame) -> Option<usize> {
        let first = self.nodes.iter().position(|(source, _)| source.path == frame.path)?;
        let (source, _) = self.nodes[first];
        let offset = line_offset(&source.text, frame.line);
        Some(first + source.definitions.iter().position(|definition| definition.span.contains(&offset))?)
    }

    fn node_of(&self, definition: &Definition) -> Option<usize> {
        self.nodes.iter().position(|(_, other)| std::ptr::eq(*other, definition))
    }

    fn is_test(&self, node: usize) -> bool {
        let (source, definition) = self.nodes[node];
        source.is_test(definition)
    }

    fn tests(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.is_test(node))
    }

    fn share_a_file(&self, node: usize, other: usize) -> bool {
        Rc::ptr_eq(self.nodes[node].0, self.nodes[other].0)
    }

    /// Weighs how strongly a failure leads to each definition, from its traceback and from its test's code.
    pub fn reach_of_failure(&self, failure: &Failure) -> Weights {
        let traced = failure.frames.iter().filter_map(|frame| self.node_at(frame)).filter(|&node| !self.is_test(node));
        let mut seeds: Vec<_> =
            traced.zip(1..).map(|(node, depth)| (node, 1.0 + INNERMOST_FRAME_BONUS / depth as f32)).collect();
        if let Some(test) = failing_test(failure, self.sources)
            && let Some(node) = self.node_of(test.definition)
        {
            seeds.extend(self.named_by_test(node, test.failed_at));
        } else {
            seeds.extend(self.named_by_output(&failure.detail));
        }
        self.spread(seeds)
    }

    /// Weighs the definitions that a failing test names, by whether each name comes before, on or after the failing
    /// line. `failed_at` is the offset at which that line starts.
    fn named_by_test(&self, test: usize, failed_at: Option<usize>) -> Vec<(usize, f32)> {
        let (source, definition) = self.nodes[test];
        let failing_line = failed_at.map(|start| start..line_end(&source.text, start));
        let weight = |offset: usize| match &failing_line {
            Some(line) if offset > line.end => AFTER_FAILURE_WEIGHT,
            Some(line) if offset < line.start => BEFORE_FAILURE_WEIGHT,
            _ => 1.0,
        };
        source.mentions(definition).flat_map(|(name, offset)| self.targets(name, Some(test), weight(offset))).collect()
    }

    /// Weighs the definitions that a failure's output names. Tests are included too, since the failing one is unknown.
    fn named_by_output(&self, output: &str) -> Vec<(usize, f32)> {
        let printed = words(output).filter(|word| word.kind == WordKind::Name).take(MAX_PRINTED_NAMES);
        let mut seeds: Vec<_> = printed.flat_map(|word| self.targets(word.text, None, 1.0)).collect();
        seeds.extend(self.tests().take(MAX_OTHER_TESTS).map(|test| (test, ANY_TEST_WEIGHT)));
        seeds
    }

    /// Weighs how much the other tests in the failing tests' files lean on each definition.
    pub fn reach_of_neighbours<'f>(&self, failures: impl Iterator<Item = &'f Failure>) -> Weights {
        let failing: Vec<_> =
            failures.filter_map(|failure| self.node_of(failing_test(failure, self.sources)?.definition)).collect();
        let is_neighbour = |node: usize| failing.iter().any(|&test| self.share_a_file(test, node));
        let passing = self.tests().filter(|&node| is_neighbour(node) && !failing.contains(&node));
        let mut total = Weights::new();
        for test in passing.take(MAX_OTHER_TESTS) {
            for (node, weight) in self.spread(vec![(test, 1.0)]) {
                *total.entry(node).or_default() += weight;
            }
        }
        total
    }

    /// Divides `weight` among the definitions that `name` may refer to when the node `from` uses it.
    pub fn targets(&self, name: &str, from: Option<usize>, weight: f32) -> Vec<(usize, f32)> {
        let Some(namesakes) = self.by_name.get(name) else { return Vec::new() };
        let is_local = |node: usize| from.is_some_and(|from| self.share_a_file(from, node));
        let has_local = namesakes.iter().any(|&node| is_local(node) && Some(node) != from);
        let share = weight / (namesakes.len() as f32).sqrt();
        let share_of = |node: usize| if has_local && !is_local(node) { share / SHADOWED_DIVISOR } else { share };
        namesakes.iter().map(|&node| (node, share_of(node))).collect()
    }

    /// Gives each definition the weight of the strongest path to it from any seed.
    fn spread(&self, seeds: Vec<(usize, f32)>) -> Weights {
        let mut frontier = seeds;
        let mut reach = Weights::new();
        while !frontier.is_empty() {
            for (node, weight) in std::mem::take(&mut frontier) {
                if weight > *reach.get(&node).unwrap_or(&MIN_WEIGHT) {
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

/// Returns the name whose use leads to a definition: its own, or its type's for a method that is called implicitly.
fn reached_by(definition: &Definition) -> &str {
    let is_implicit = definition.name.starts_with("__") || IMPLICIT_METHODS.contains(&definition.name.as_str());
    match &definition.owner {
        Some(owner) if is_implicit => owner.as_str(),
        _ => definition.name.as_str(),
    }
}
