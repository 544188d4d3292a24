//! Ranks the definitions that a failure may come from.
//!
//! Coverage says what ran, and how peculiar that is to the failing tests. Names say what the tests are
//! about, and which tables and constants the code that ran has read. Each other sign multiplies.

mod graph;
mod misspelling;

pub use misspelling::misspelt_fields;

use kinglet_index::name_parts;
use kinglet_lang::{Definition, Family, Kind, line_number, words};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use crate::evidence::{Clues, Evidence, LineScore};
use crate::project::Source;
use graph::{Graph, Weights};

const MOST_SUSPECTS: usize = 60;
/// Code that nothing leads to may still be reached by dispatch.
const UNREACHED: f32 = 0.0005;
/// Stands in for the names' weight where code is seen to run, though no name leads to it.
const RUN_UNNAMED: f32 = 0.5;
/// Code that was not seen to run may do so in another process, or as its module loads.
const NOT_RUN: f32 = 0.02;
/// What a table or a constant gets of the suspicion on a line that reads it.
const READ: f32 = 0.5;
/// Little can be wrong with the declaration of a field, or with a type that a compiler has checked.
const SHAPE: f32 = 0.1;
/// A class's member with more words than this is a table or a pattern.
const LONG_FIELD: usize = 14;
/// Code with more words than this has no more room for a fault.
const LONG: usize = 200;
/// Multiplies the chance of a function that an error about its arguments names.
const BLAMED_BOOST: f32 = 200.0;
/// Multiplies the chance of code that the user has changed since the last commit.
const CHANGED_BOOST: f32 = 50.0;
/// Multiplies the chance of code that reads a field which looks misspelt.
const MISSPELT_BOOST: f32 = 3.0;
/// Flattens the chances, since the order of suspects is surer than the gaps between them.
const MODESTY: f32 = 0.75;

/// A definition that may hold the fault.
pub struct Suspect {
    pub source: Rc<Source>,
    pub definition: Definition,
    /// The chance that the fault is here, if it is in any suspect.
    pub chance: f32,
}

/// The likeliest definitions, best first. Tests are never among them.
pub fn locate(evidence: &Evidence, clues: &Clues) -> Vec<Suspect> {
    let locator = Locator::new(evidence, clues);
    let mut suspects: Vec<_> = (0..locator.graph.nodes.len()).filter_map(|node| locator.suspect(node)).collect();
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    suspects.truncate(MOST_SUSPECTS);
    boost_misspellings(&mut suspects);
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    let total: f32 = suspects.iter().map(|suspect| suspect.chance.powf(MODESTY)).sum();
    for suspect in &mut suspects {
        suspect.chance = suspect.chance.powf(MODESTY) / total;
    }
    suspects
}

/// The score of each line of a function's body that ran; `None` if that was not measured.
pub fn lines_run(evidence: &Evidence, source: &Source, definition: &Definition) -> Option<BTreeMap<usize, LineScore>> {
    if definition.kind != Kind::Function {
        return None;
    }
    let first = line_number(&source.text, definition.span.start);
    let last = first + source.text[definition.span.clone()].matches('\n').count();
    let lines = evidence.spectrum.lines(&source.path, first..=last)?;
    // An arrow function without braces has no statement before which a probe could stand.
    let has_no_block =
        source.language.family() == Family::JavaScript && !source.text[definition.span.clone()].contains("{\n");
    (!lines.is_empty() || !has_no_block).then_some(lines)
}

struct Locator<'e> {
    evidence: &'e Evidence,
    clues: &'e Clues,
    graph: Graph<'e>,
    /// By names, from each failure.
    reaches: Vec<Weights>,
    /// By names, from the passing tests beside the failing ones.
    neighbours: Weights,
    /// For tables and constants, from the lines that read them.
    reads: Weights,
    title_stems: HashSet<String>,
}

impl<'e> Locator<'e> {
    fn new(evidence: &'e Evidence, clues: &'e Clues) -> Self {
        let graph = Graph::new(&evidence.sources);
        let failures = || evidence.symptoms.iter().map(|symptom| &symptom.failure);
        Self {
            reaches: failures().map(|failure| graph.reach_of_failure(failure)).collect(),
            neighbours: graph.reach_of_neighbours(failures()),
            reads: reads(&graph, evidence),
            title_stems: failures().flat_map(|failure| stems(failure.id.name().unwrap_or_default())).collect(),
            graph,
            evidence,
            clues,
        }
    }

    fn suspect(&self, node: usize) -> Option<Suspect> {
        let (source, definition) = self.graph.nodes[node];
        let focus = &self.clues.focus;
        let in_focus = focus.is_empty() || focus.iter().any(|path| source.path.within(path).is_some());
        if source.is_test(definition) || !in_focus {
            return None;
        }
        let chance = self.involvement(node) * room(source, definition) * self.signs(source, definition);
        Some(Suspect { source: source.clone(), definition: definition.clone(), chance })
    }

    /// How much the failing tests have to do with a definition, and the passing ones not.
    fn involvement(&self, node: usize) -> f32 {
        let (source, definition) = self.graph.nodes[node];
        let weights: Vec<_> = self.reaches.iter().filter_map(|reach| reach.get(&node)).collect();
        let failures = self.reaches.len() as f32;
        let named = weights.len() as f32 / failures * weights.into_iter().sum::<f32>() / failures;
        let named_peculiarly = named / (1.0 + self.neighbours.get(&node).unwrap_or(&0.0));
        match lines_run(self.evidence, source, definition) {
            Some(lines) if !lines.is_empty() => (named + RUN_UNNAMED) * lines.values().map(weight).fold(0.0, f32::max),
            Some(_) => named_peculiarly * NOT_RUN + UNREACHED,
            None if self.evidence.spectrum.is_empty() => named_peculiarly + UNREACHED,
            None => match self.reads.get(&node) {
                Some(read) => (named + RUN_UNNAMED) * read,
                None if definition.kind == Kind::Function => named_peculiarly / 2.0 + UNREACHED,
                None => named_peculiarly * NOT_RUN + UNREACHED,
            },
        }
    }

    /// The product of the other signs that point to a definition.
    fn signs(&self, source: &Source, definition: &Definition) -> f32 {
        let in_title = stems(&definition.name).iter().filter(|stem| self.title_stems.contains(*stem)).count();
        let mut product = 1.0 + in_title as f32 / 2.0 + self.likeness(source, definition);
        let recent = self.clues.recent.iter().filter(|change| change.path == source.path);
        if recent.into_iter().any(|change| change.touches(&source.text, &definition.span)) {
            product *= CHANGED_BOOST;
        }
        if self.is_blamed(definition) {
            product *= BLAMED_BOOST;
        }
        product
    }

    /// From 0 to 1: how well the map finds a definition for the failures' words.
    fn likeness(&self, source: &Source, definition: &Definition) -> f32 {
        let mut hits = self.clues.hits.iter().filter(|hit| !hit.region.is_test).peekable();
        let best = hits.peek().map_or(1.0, |hit| hit.score);
        let own = hits.find(|hit| hit.region.path == source.path && hit.region.name == definition.name);
        own.filter(|_| !definition.name.is_empty()).map_or(0.0, |hit| hit.score / best)
    }

    /// A function that refuses its arguments never runs, but the error names it.
    fn is_blamed(&self, definition: &Definition) -> bool {
        let Some((callee, _)) = self.evidence.symptom().message.split_once("() ") else { return false };
        let mut path = callee.rsplit(' ').next().unwrap_or(callee).rsplit('.');
        path.next() == Some(&definition.name)
            && path.next().is_none_or(|owner| definition.owner.as_deref() == Some(owner))
    }
}

/// How strongly one line that ran speaks against the code around it.
fn weight(line: &LineScore) -> f32 {
    line.peculiarity * line.peculiarity * (0.5 + line.lateness)
}

/// From 0 to 1. Longer code has more room for a fault.
fn room(source: &Source, definition: &Definition) -> f32 {
    let is_compiled = matches!(source.language.family(), Family::Rust | Family::Go | Family::C);
    let length = words(&source.text[definition.span.clone()]).take(LONG).count();
    let room = (length as f32 / LONG as f32).sqrt();
    let is_field = definition.kind == Kind::Value && definition.owner.is_some() && length < LONG_FIELD;
    if is_field || (definition.kind == Kind::Type && is_compiled) { room * SHAPE } else { room }
}

/// The suspicion on each table and constant, from the lines that read it and the constants made of it.
fn reads(graph: &Graph, evidence: &Evidence) -> Weights {
    let mut waiting = Vec::new();
    for (node, &(source, definition)) in graph.nodes.iter().enumerate() {
        let lines = lines_run(evidence, source, definition).filter(|lines| !lines.is_empty());
        let Some(lines) = lines else { continue };
        // A table is read in the same way whatever it holds, so the function's most peculiar line speaks for it.
        let strongest = lines.values().map(weight).fold(0.0, f32::max);
        let first = line_number(&source.text, definition.span.start);
        let line_of = |offset: usize| first + source.text[definition.span.start..offset].matches('\n').count();
        for (name, _) in source.mentions(definition).filter(|&(_, offset)| lines.contains_key(&line_of(offset))) {
            waiting.extend(graph.targets(name, Some(node), strongest * READ));
        }
    }
    let mut reads = Weights::new();
    while let Some((node, weight)) = waiting.pop() {
        let (source, definition) = graph.nodes[node];
        if definition.kind == Kind::Value && weight > *reads.get(&node).unwrap_or(&0.0) {
            reads.insert(node, weight);
            waiting.extend(
                source.mentions(definition).flat_map(|(name, _)| graph.targets(name, Some(node), weight * READ)),
            );
        }
    }
    reads
}

fn boost_misspellings(suspects: &mut [Suspect]) {
    let mut by_file = BTreeMap::new();
    for Suspect { source, definition, chance } in suspects {
        let misspelt = by_file.entry(source.path.clone()).or_insert_with(|| {
            misspelt_fields(&source.text).into_iter().map(|(span, _)| span.start).collect::<Vec<_>>()
        });
        if misspelt.iter().any(|offset| definition.span.contains(offset)) {
            *chance *= MISSPELT_BOOST;
        }
    }
}

/// The words of a name or a title, cut short so that their endings do not matter.
fn stems(name: &str) -> Vec<String> {
    let parts = name_parts(name).into_iter().filter(|part| part.len() > 2 && part != "test");
    parts.map(|part| part.trim_end_matches('s').chars().take(5).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::{Coverage, Spectrum};
    use kinglet_runner::{Failure, Frame, TestId, Trace};
    use kinglet_workspace::ProjectPath;

    const SHOP: &str = "def load(x):\n    return x + 1\ndef total(x):\n    return tax(x) + 1\n\
        def tax(x):\n    return x + RATE\ndef unused(x):\n    return x + OTHER\nRATE = 1\nOTHER = 1\n";
    const TESTS: &str =
        "def test_a():\n    assert load(1)\ndef test_b():\n    cart = load(1)\n    assert total(cart) == 5\n";
    const FAILING: &str = "test_shop.py::test_b";

    fn path(path: &str) -> ProjectPath {
        ProjectPath::new(path).unwrap()
    }

    fn ranked(frames: &[(&str, usize)], spectrum: Spectrum) -> Vec<String> {
        let files = [("shop.py", SHOP), ("test_shop.py", TESTS)];
        let sources = files.map(|(name, text)| Rc::new(Source::new(path(name), text.into())));
        let frames = frames.iter().map(|&(file, line)| Frame { path: path(file), line }).collect();
        let failure = Failure { id: TestId(FAILING.into()), detail: String::new(), frames, obstacle: None };
        let evidence = Evidence::new(sources.into(), &[failure], spectrum);
        locate(&evidence, &Clues::default()).into_iter().map(|suspect| suspect.definition.name).collect()
    }

    #[test]
    fn what_only_the_failing_test_uses_comes_first_and_tests_never_come() {
        let names = ranked(&[("test_shop.py", 5)], Spectrum::default());
        assert_eq!(names, ["total", "tax", "load", "RATE", "unused", "OTHER"]);
    }

    #[test]
    fn the_innermost_frame_outranks_names() {
        assert_eq!(ranked(&[("shop.py", 6), ("shop.py", 4), ("test_shop.py", 5)], Spectrum::default())[0], "tax");
    }

    #[test]
    fn a_constant_is_suspect_only_if_the_failing_test_reads_it() {
        let lines = [(path("shop.py"), [(2, 1), (4, 2), (6, 3)].into())].into();
        let failing = TestId(FAILING.into());
        let coverage = Coverage::ByTest(vec![Trace { test: failing.clone(), lines }]);
        let names = ranked(&[("test_shop.py", 5)], coverage.spectrum(&[failing]));
        assert_eq!(names[3..], ["RATE", "unused", "OTHER"]);
    }
}
