//! Ranks the definitions that a failure may come from.
//!
//! There are two main sources of evidence. Coverage shows what ran, and how specific that is to the failing tests. The
//! names used in the code show what the tests refer to, and which tables and constants were read. Other signs, such as
//! a recent change, multiply the resulting score.

mod graph;
mod misspelling;

pub use misspelling::misspelt_fields;

use kinglet_index::name_parts;
use kinglet_lang::{Definition, DefinitionKind, Family, line_number, words};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use crate::evidence::{Clues, FaultEvidence, LineScore};
use crate::project::SourceFile;
use graph::{Graph, Weights};

const MAX_SUSPECTS: usize = 60;
/// The weight of code that nothing leads to, which may still be reached by dynamic dispatch.
const UNREACHED_WEIGHT: f32 = 0.0005;
/// Added to the name-based weight of code that was seen to run or be read, so that it counts even if no name leads to
/// it.
const SEEN_WEIGHT: f32 = 0.5;
/// Multiplies the weight of code that was not seen to run. It may still have run in another process, or at load time.
const NOT_RUN_FACTOR: f32 = 0.02;
/// Multiplies the weight of a function that coverage could not watch, though it watched others.
const UNMEASURED_FACTOR: f32 = 0.5;
/// Adds to a line's lateness, so that the earliest line still counts for something.
const EARLIEST_LINE_WEIGHT: f32 = 0.5;
/// The share of the suspicion on a line that goes to a table or a constant which it reads.
const READ_SHARE: f32 = 0.5;
/// Multiplies the chance of a field's declaration, or of a type that a compiler has checked. Little can be wrong there.
const DECLARATION_FACTOR: f32 = 0.1;
/// A class's member with this many words is a table or a pattern, and no mere declaration.
const LONG_FIELD_WORDS: usize = 14;
/// A definition's chance of holding the fault grows with its length, up to this many words.
const LONG_DEFINITION_WORDS: usize = 200;
/// Adds to a definition's multiplier for each word that its name shares with that of a failing test.
const TITLE_WORD_BONUS: f32 = 0.5;
/// Multiplies the chance of a function that an error about its arguments names.
const BLAMED_BOOST: f32 = 200.0;
/// Multiplies the chance of code that the user has changed since the last commit.
const CHANGED_BOOST: f32 = 50.0;
/// Multiplies the chance of code that reads a field which looks misspelt.
const MISSPELT_BOOST: f32 = 3.0;
/// The chances are raised to this power to even them out, since the ranking is more reliable than the gaps in it.
const FLATTENING: f32 = 0.75;
/// Shorter words in a name say nothing of its subject.
const MIN_WORD_BYTES: usize = 3;
/// Words are compared by this many letters, so that their endings do not matter.
const STEM_LENGTH: usize = 5;

/// A definition that may hold the fault.
pub struct Suspect {
    pub source: Rc<SourceFile>,
    pub definition: Definition,
    /// The chance that the fault is here, if it is in any suspect.
    pub chance: f32,
}

/// Returns the likeliest definitions, best first. Tests are never among them.
pub fn locate(evidence: &FaultEvidence, clues: &Clues) -> Vec<Suspect> {
    let locator = Locator::new(evidence, clues);
    let mut suspects: Vec<_> = (0..locator.graph.nodes.len()).filter_map(|node| locator.suspect(node)).collect();
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    suspects.truncate(MAX_SUSPECTS);
    boost_misspellings(&mut suspects);
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    let total: f32 = suspects.iter().map(|suspect| suspect.chance.powf(FLATTENING)).sum();
    for suspect in &mut suspects {
        suspect.chance = suspect.chance.powf(FLATTENING) / total;
    }
    suspects
}

/// Returns the score of each line of a function that ran, or `None` if that was not measured.
pub fn lines_run(
    evidence: &FaultEvidence,
    source: &SourceFile,
    definition: &Definition,
) -> Option<BTreeMap<usize, LineScore>> {
    if definition.kind != DefinitionKind::Function {
        return None;
    }
    let code = &source.text[definition.span.clone()];
    let first = line_number(&source.text, definition.span.start);
    let last = first + code.matches('\n').count();
    let lines = evidence.spectrum.lines(&source.path, first..=last)?;
    // An arrow function without braces has no statement before which a probe could stand.
    let has_no_block = source.language.family() == Family::JavaScript && !code.contains("{\n");
    if lines.is_empty() && has_no_block { None } else { Some(lines) }
}

/// Holds all the evidence by which definitions are ranked.
struct Locator<'e> {
    evidence: &'e FaultEvidence,
    clues: &'e Clues,
    graph: Graph<'e>,
    /// For each failure, how strongly names lead from it to each definition.
    from_failures: Vec<Weights>,
    /// How strongly names lead to each definition from the passing tests beside the failing ones.
    from_neighbours: Weights,
    /// The suspicion that tables and constants get from the lines that read them.
    from_reads: Weights,
    /// The stems of the words in the failing tests' names.
    title_stems: HashSet<String>,
}

impl<'e> Locator<'e> {
    fn new(evidence: &'e FaultEvidence, clues: &'e Clues) -> Self {
        let graph = Graph::new(&evidence.sources);
        let failures = || evidence.symptoms.iter().map(|symptom| &symptom.failure);
        Self {
            from_failures: failures().map(|failure| graph.reach_of_failure(failure)).collect(),
            from_neighbours: graph.reach_of_neighbours(failures()),
            from_reads: weigh_values(&graph, evidence),
            title_stems: failures().flat_map(|failure| stems(failure.id.name().unwrap_or_default())).collect(),
            graph,
            evidence,
            clues,
        }
    }

    /// Weighs one definition, or returns `None` if it is a test or is outside the user's focus.
    fn suspect(&self, node: usize) -> Option<Suspect> {
        let (source, definition) = self.graph.nodes[node];
        let focus = &self.clues.focus;
        let in_focus = focus.is_empty() || focus.iter().any(|path| source.path.within(path).is_some());
        if source.is_test(definition) || !in_focus {
            return None;
        }
        let chance = self.involvement(node) * room_for_fault(source, definition) * self.other_signs(source, definition);
        Some(Suspect { source: source.clone(), definition: definition.clone(), chance })
    }

    /// Weighs how much the failing tests depend on a definition, discounted by how much the passing tests do.
    fn involvement(&self, node: usize) -> f32 {
        let (source, definition) = self.graph.nodes[node];
        let named = self.named_by_failures(node);
        let named_only_by_failures = named / (1.0 + self.from_neighbours.get(&node).unwrap_or(&0.0));
        let by_names_alone = |factor: f32| named_only_by_failures * factor + UNREACHED_WEIGHT;
        match lines_run(self.evidence, source, definition) {
            Some(lines) if !lines.is_empty() => (named + SEEN_WEIGHT) * heaviest_line(&lines),
            Some(_) => by_names_alone(NOT_RUN_FACTOR),
            None if self.evidence.spectrum.is_empty() => by_names_alone(1.0),
            None => match self.from_reads.get(&node) {
                Some(read) => (named + SEEN_WEIGHT) * read,
                None if definition.kind == DefinitionKind::Function => by_names_alone(UNMEASURED_FACTOR),
                None => by_names_alone(NOT_RUN_FACTOR),
            },
        }
    }

    /// Returns the mean weight that the failures give a node, times the share of them that lead to it at all.
    fn named_by_failures(&self, node: usize) -> f32 {
        let weights: Vec<_> = self.from_failures.iter().filter_map(|reach| reach.get(&node)).collect();
        let failures = self.from_failures.len() as f32;
        let share = weights.len() as f32 / failures;
        share * weights.into_iter().sum::<f32>() / failures
    }

    /// Returns the product of the signs other than coverage and use that point to a definition.
    fn other_signs(&self, source: &SourceFile, definition: &Definition) -> f32 {
        let in_title = stems(&definition.name).iter().filter(|stem| self.title_stems.contains(*stem)).count();
        let mut product = 1.0 + in_title as f32 * TITLE_WORD_BONUS + self.search_score(source, definition);
        let mut recent = self.clues.recent.iter().filter(|change| change.path == source.path);
        if recent.any(|change| change.touches(&source.text, &definition.span)) {
            product *= CHANGED_BOOST;
        }
        if self.is_blamed(definition) {
            product *= BLAMED_BOOST;
        }
        product
    }

    /// Returns the definition's score in the project map's search for the failures' words, relative to the best hit.
    fn search_score(&self, source: &SourceFile, definition: &Definition) -> f32 {
        if definition.name.is_empty() {
            return 0.0;
        }
        let mut hits = self.clues.hits.iter().filter(|hit| !hit.region.is_test).peekable();
        let best = hits.peek().map_or(1.0, |hit| hit.score);
        let own = hits.find(|hit| hit.region.path == source.path && hit.region.name == definition.name);
        own.map_or(0.0, |hit| hit.score / best)
    }

    /// Whether the error names this function, as in "Cart.add() takes 1 argument". The call fails before the body runs,
    /// so coverage would miss the function.
    fn is_blamed(&self, definition: &Definition) -> bool {
        let Some((before_call, _)) = self.evidence.symptom().message.split_once("() ") else { return false };
        let callee = before_call.rsplit(' ').next().unwrap_or(before_call);
        let mut parts = callee.rsplit('.');
        parts.next() == Some(definition.name.as_str())
            && parts.next().is_none_or(|owner| definition.owner.as_deref() == Some(owner))
    }
}

/// Returns the weight of the most suspect of `lines`, from its Ochiai score and how late it ran.
fn heaviest_line(lines: &BTreeMap<usize, LineScore>) -> f32 {
    lines.values().map(|line| line.ochiai * line.ochiai * (EARLIEST_LINE_WEIGHT + line.lateness)).fold(0.0, f32::max)
}

/// Returns how much room a definition has for a fault, from 0 to 1. Longer code has more.
fn room_for_fault(source: &SourceFile, definition: &Definition) -> f32 {
    let length = words(&source.text[definition.span.clone()]).take(LONG_DEFINITION_WORDS).count();
    let room = (length as f32 / LONG_DEFINITION_WORDS as f32).sqrt();
    let is_field = definition.kind == DefinitionKind::Value && definition.owner.is_some() && length < LONG_FIELD_WORDS;
    let is_compiled = matches!(source.language.family(), Family::Rust | Family::Go | Family::C);
    if is_field || (definition.kind == DefinitionKind::Type && is_compiled) { room * DECLARATION_FACTOR } else { room }
}

/// Weighs each table and constant by the lines that read it, and by the other constants that are defined from it.
fn weigh_values(graph: &Graph, evidence: &FaultEvidence) -> Weights {
    let mut waiting: Vec<_> = (0..graph.nodes.len()).flat_map(|node| read_as_it_ran(graph, evidence, node)).collect();
    let mut weights = Weights::new();
    while let Some((node, weight)) = waiting.pop() {
        let (source, definition) = graph.nodes[node];
        if definition.kind == DefinitionKind::Value && weight > *weights.get(&node).unwrap_or(&0.0) {
            weights.insert(node, weight);
            for (name, _) in source.mentions(definition) {
                waiting.extend(graph.targets(name, Some(node), weight * READ_SHARE));
            }
        }
    }
    weights
}

/// Weighs the definitions that a function names on the lines that were seen to run.
fn read_as_it_ran(graph: &Graph, evidence: &FaultEvidence, node: usize) -> Vec<(usize, f32)> {
    let (source, definition) = graph.nodes[node];
    let lines = lines_run(evidence, source, definition).unwrap_or_default();
    if lines.is_empty() {
        return Vec::new();
    }
    // The line that reads a table runs whatever the table holds, so its own score says little. Use the score of the
    // function's most suspect line instead.
    let weight = heaviest_line(&lines) * READ_SHARE;
    let first = line_number(&source.text, definition.span.start);
    let line_of = |offset: usize| first + source.text[definition.span.start..offset].matches('\n').count();
    let names_run = source.mentions(definition).filter(|&(_, offset)| lines.contains_key(&line_of(offset)));
    names_run.flat_map(|(name, _)| graph.targets(name, Some(node), weight)).collect()
}

fn boost_misspellings(suspects: &mut [Suspect]) {
    let mut offsets_by_file = BTreeMap::new();
    for Suspect { source, definition, chance } in suspects {
        let misspelt = offsets_by_file.entry(source.path.clone()).or_insert_with(|| {
            misspelt_fields(&source.text).into_iter().map(|(span, _)| span.start).collect::<Vec<_>>()
        });
        if misspelt.iter().any(|offset| definition.span.contains(offset)) {
            *chance *= MISSPELT_BOOST;
        }
    }
}

/// Returns the words of a name or a title, cut short so that their endings do not matter.
fn stems(name: &str) -> Vec<String> {
    let parts = name_parts(name).into_iter().filter(|part| part.len() >= MIN_WORD_BYTES && part != "test");
    parts.map(|part| part.trim_end_matches('s').chars().take(STEM_LENGTH).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::{Coverage, Spectrum};
    use kinglet_base::ProjectPath;
    use kinglet_runner::{Failure, Frame, TestId, Trace};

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
        let sources = files.map(|(name, text)| Rc::new(SourceFile::new(path(name), text.into())));
        let frames = frames.iter().map(|&(file, line)| Frame { path: path(file), line }).collect();
        let failure = Failure { id: TestId(FAILING.into()), detail: String::new(), frames, obstacle: None };
        let evidence = FaultEvidence::new(sources.into(), &[failure], spectrum);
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
