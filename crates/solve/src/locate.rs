//! Ranks the definitions that a failure may come from.
//!
//! Suspicion starts at the traceback and the failing test, and flows along the names that each
//! definition uses. What passing tests use too is less suspect. Where coverage was measured, it says what ran.

use kinglet_index::Hit;
use kinglet_lang::{Definition, Kind, Language, Span, WordKind, line_end, line_number, line_offset, words};
use kinglet_runner::{Coverage, Failure, Frame};
use kinglet_workspace::ProjectPath;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use crate::misspelling::misspelt_fields;
use crate::project::Source;
use crate::propose::recent::RecentChange;

const MOST_FAILURES: usize = 8;
const MOST_PASSING_TESTS: usize = 200;
const MOST_SUSPECTS: usize = 60;
/// The share of suspicion that a definition passes to those that it names.
const FLOW: f32 = 0.6;
const FAINTEST: f32 = 0.01;
/// Code that nothing leads to may still be reached by dispatch.
const UNREACHED: f32 = 0.0005;
/// Stands in for the flow to code that the failing tests run.
const RUN_UNREACHED: f32 = 0.5;
/// Code may run in another process, or as its module loads.
const NOT_RUN: f32 = 0.02;
/// Where a type is only a shape, the compiler has checked nearly all that can be wrong with it.
const SHAPE: f32 = 0.05;
const MISSPELT: f32 = 3.0;
const CHANGED: f32 = 50.0;
/// Flattens the chances, since the order of suspects is surer than the gaps between them.
const MODESTY: f32 = 0.75;
const EVIDENCE_BYTES: usize = 500;

pub struct Suspect {
    pub source: Rc<Source>,
    pub definition: Definition,
    /// The chance that the fault is here, if it is in any suspect.
    pub chance: f32,
    /// The start of each line that a traceback passes through, or that has changed since the last commit.
    pub traced: Vec<usize>,
    /// The start of each line that the failing tests run, with how peculiar it is to them.
    pub covered: Vec<(usize, f32)>,
}

pub struct Located {
    pub suspects: Vec<Suspect>,
    /// The failing test, up to its failure.
    pub evidence: String,
    /// The code of every failing test.
    pub tests: String,
}

type Weights = BTreeMap<usize, f32>;

struct Graph<'a> {
    nodes: Vec<(&'a Rc<Source>, &'a Definition)>,
    named: HashMap<&'a str, Vec<usize>>,
}

/// What is known about where the fault is, besides the failures.
#[derive(Debug, Default)]
pub struct Leads {
    /// Only code inside one of these is suspected, unless there are none.
    pub focus: Vec<ProjectPath>,
    /// What the project map finds for the failures' words.
    pub hits: Vec<Hit>,
    pub coverage: Coverage,
    pub recent: Vec<RecentChange>,
}

impl Leads {
    /// How peculiar to the failing tests each line of a function is, by its start; `None` if that was not measured.
    fn covered(&self, source: &Source, definition: &Definition) -> Option<Vec<(usize, f32)>> {
        let family = self.coverage.0.keys().map(|path| Language::of_file(path).family()).next()?;
        if definition.kind != Kind::Function || source.language.family() != family {
            return None;
        }
        let Some(lines) = self.coverage.0.get(&source.path) else { return Some(Vec::new()) };
        let (code, first) = (&source.text[definition.span.clone()], line_number(&source.text, definition.span.start));
        let starts = [0].into_iter().chain(code.match_indices('\n').map(|(at, _)| at + 1)).zip(first..);
        // A heading runs when the function is defined.
        let body = starts.skip(usize::from(code.contains('\n')));
        Some(body.filter_map(|(start, line)| Some((definition.span.start + start, *lines.get(&line)?))).collect())
    }

    /// From 0 to 1.
    fn likeness(&self, source: &Source, definition: &Definition) -> f32 {
        let mut hits = self.hits.iter().filter(|hit| !hit.region.is_test);
        let best = hits.clone().next().map_or(1.0, |hit| hit.score);
        let is_it = |hit: &&Hit| {
            hit.region.path == source.path && hit.region.name == definition.name && !definition.name.is_empty()
        };
        hits.find(is_it).map_or(0.0, |hit| hit.score / best)
    }
}

pub fn locate(sources: &[Rc<Source>], failures: &[Failure], leads: &Leads) -> Located {
    let focus = &leads.focus;
    let graph = Graph::new(sources);
    let failing: Vec<_> = failures.iter().map(|failure| graph.test_of(failure)).collect();
    let reaches: Vec<_> = failures
        .iter()
        .zip(&failing)
        .take(MOST_FAILURES)
        .map(|(failure, test)| graph.spread(graph.seeds(failure, *test)))
        .collect();
    let tests: Vec<_> = failing.iter().flatten().map(|(test, _)| *test).collect();
    let passing = graph.passing_reach(&tests);
    let title_words: HashSet<_> =
        failures.iter().flat_map(|failure| name_parts(failure.id.name().unwrap_or_default())).collect();

    let mut suspects = Vec::new();
    for (index, &(source, definition)) in graph.nodes.iter().enumerate() {
        let in_focus = focus.is_empty() || focus.iter().any(|path| source.path.within(path).is_some());
        if source.is_test(definition) || !in_focus {
            continue;
        }
        let weights: Vec<_> = reaches.iter().filter_map(|reach| reach.get(&index)).collect();
        let share = weights.len() as f32 / reaches.len() as f32;
        let code = &source.text[definition.span.clone()];
        // Longer code has more room for a slip.
        let size = (words(code).take(200).count() as f32 / 200.0).sqrt();
        let in_title = name_parts(&definition.name).filter(|part| title_words.contains(part)).count();
        let reached = weights.into_iter().sum::<f32>() / reaches.len() as f32 * share;
        let (covered, by_names) =
            (leads.covered(source, definition), reached / (1.0 + passing.get(&index).unwrap_or(&0.0)));
        let involved = match &covered {
            Some(lines) if !lines.is_empty() => {
                let peculiar = lines.iter().map(|line| line.1).fold(0.0, f32::max);
                (reached + RUN_UNREACHED) * peculiar * peculiar
            }
            Some(_) => by_names * NOT_RUN + UNREACHED,
            None if leads.coverage.0.is_empty() => by_names + UNREACHED,
            None => by_names / 2.0 + UNREACHED,
        };
        let is_changed =
            leads.recent.iter().any(|it| it.path == source.path && it.touches(&source.text, &definition.span));
        let is_shape = definition.kind == Kind::Type && ["rs", "go", "c", "h"].contains(&&*source.path.extension());
        let size = if is_shape { size * SHAPE } else { size };
        let chance = involved * size * (1.0 + in_title as f32 / 2.0 + leads.likeness(source, definition));
        let chance = if is_changed { chance * CHANGED } else { chance };
        suspects.push(Suspect {
            source: source.clone(),
            definition: definition.clone(),
            chance,
            traced: Vec::new(),
            covered: covered.unwrap_or_default(),
        });
    }
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    suspects.truncate(MOST_SUSPECTS);
    let mut misspelt = HashMap::new();
    for Suspect { source, definition, chance, .. } in &mut suspects {
        let spans = || Vec::from_iter(misspelt_fields(&source.text).into_iter().map(|(span, _)| span.start));
        if misspelt.entry(source.path.clone()).or_insert_with(spans).iter().any(|at| definition.span.contains(at)) {
            *chance *= MISSPELT;
        }
    }
    suspects.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    suspects.iter_mut().for_each(|suspect| suspect.chance = suspect.chance.powf(MODESTY));
    let total: f32 = suspects.iter().map(|suspect| suspect.chance).sum();
    for suspect in &mut suspects {
        suspect.chance /= total;
        let frames =
            failures.iter().flat_map(|failure| &failure.frames).filter(|frame| frame.path == suspect.source.path);
        let offsets = frames.map(|frame| line_offset(&suspect.source.text, frame.line));
        let changed = leads
            .recent
            .iter()
            .filter(|it| it.path == suspect.source.path)
            .flat_map(|it| it.line_starts(&suspect.source.text));
        suspect.traced = offsets.chain(changed).filter(|offset| suspect.definition.span.contains(offset)).collect();
    }

    let code = |test: usize, span: Span| &graph.nodes[test].0.text[span];
    let evidence = failing.iter().flatten().next().map(|&(test, at)| {
        let (source, definition) = graph.nodes[test];
        let end = at.map_or(definition.span.end, |at| line_end(&source.text, at));
        last_lines(code(test, definition.span.start..end), EVIDENCE_BYTES).to_owned()
    });
    let tests = tests.iter().map(|&test| code(test, graph.nodes[test].1.span.clone())).collect::<Vec<_>>().join("\n");
    Located { suspects, evidence: evidence.unwrap_or_default(), tests }
}

/// As many whole lines from the end of `text` as fit in `bytes`.
pub fn last_lines(text: &str, bytes: usize) -> &str {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.map(|start| &text[start..]).find(|rest| rest.len() <= bytes).unwrap_or_default()
}

/// The words of `snake_case`, `camelCase` or a title, cut to a stem.
fn name_parts(name: &str) -> impl Iterator<Item = String> + use<> {
    let spaced: String =
        name.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase())).collect();
    let parts = spaced.split(|c: char| !c.is_alphanumeric()).filter(|part| part.len() > 2 && *part != "test");
    parts.map(|part| part.trim_end_matches('s').chars().take(5).collect()).collect::<Vec<_>>().into_iter()
}

impl<'a> Graph<'a> {
    fn new(sources: &'a [Rc<Source>]) -> Self {
        let nodes: Vec<_> =
            sources.iter().flat_map(|source| source.definitions.iter().map(move |d| (source, d))).collect();
        let mut named: HashMap<_, Vec<_>> = HashMap::new();
        for (index, (_, definition)) in nodes.iter().enumerate() {
            // These run without being named, whenever their type is used.
            let is_implicit = definition.name.starts_with("__")
                || ["constructor", "fmt", "from_str"].contains(&definition.name.as_str());
            let owner = definition.owner.as_deref().filter(|_| is_implicit);
            named.entry(owner.unwrap_or(&definition.name)).or_default().push(index);
        }
        Self { nodes, named }
    }

    fn at(&self, frame: &Frame) -> Option<(usize, usize)> {
        let first = self.nodes.iter().position(|(source, _)| source.path == frame.path)?;
        let source = self.nodes[first].0;
        let offset = line_offset(&source.text, frame.line);
        Some((first + source.definitions.iter().position(|definition| definition.span.contains(&offset))?, offset))
    }

    fn is_test(&self, node: usize) -> bool {
        self.nodes[node].0.is_test(self.nodes[node].1)
    }

    /// The failing test's definition, and where in it the failure is.
    fn test_of(&self, failure: &Failure) -> Option<(usize, Option<usize>)> {
        let traced: Vec<_> =
            failure.frames.iter().filter_map(|frame| self.at(frame)).filter(|&(node, _)| self.is_test(node)).collect();
        let name = failure.id.name().unwrap_or_default();
        let namesakes = [name, name.rsplit('.').next().unwrap_or(name)].into_iter().filter(|name| !name.is_empty());
        let namesakes =
            namesakes.filter_map(|name| self.named.get(name)).flatten().copied().filter(|&node| self.is_test(node));
        let in_other_file =
            |node: usize| failure.id.file().is_some_and(|file| !self.nodes[node].0.path.as_path().ends_with(file));
        let named =
            namesakes.min_by_key(|&node| (traced.iter().all(|(traced, _)| *traced != node), in_other_file(node)));
        let test = named.or(traced.first().map(|(node, _)| *node))?;
        Some((test, traced.iter().find(|(node, _)| *node == test).map(|(_, offset)| *offset)))
    }

    fn seeds(&self, failure: &Failure, test: Option<(usize, Option<usize>)>) -> Vec<(usize, f32)> {
        let traced = failure.frames.iter().filter_map(|frame| self.at(frame)).filter(|&(node, _)| !self.is_test(node));
        let mut seeds: Vec<_> =
            traced.enumerate().map(|(depth, (node, _))| (node, 1.0 + 2.0 / (1 + depth) as f32)).collect();
        if let Some((test, failed_at)) = test {
            let (source, definition) = self.nodes[test];
            let failing_line = failed_at.map(|at| at..line_end(&source.text, at));
            for (name, offset) in source.mentions(definition) {
                let weight = match &failing_line {
                    Some(line) if offset > line.end => 0.25,
                    Some(line) if offset < line.start => 0.8,
                    _ => 1.0,
                };
                seeds.extend(self.targets(name, Some(test), weight));
            }
        } else {
            let printed = words(&failure.detail).filter(|word| word.kind == WordKind::Name).take(2000);
            seeds.extend(printed.flat_map(|word| self.targets(word.text, None, 1.0)));
            seeds.extend(
                (0..self.nodes.len())
                    .filter(|&node| self.is_test(node))
                    .take(MOST_PASSING_TESTS)
                    .map(|node| (node, 0.5)),
            );
        }
        seeds
    }

    /// What `name` may refer to. Namesakes share the weight, and one in the same file hides others.
    fn targets(&self, name: &str, from: Option<usize>, weight: f32) -> Vec<(usize, f32)> {
        let all = self.named.get(name).map_or(&[][..], Vec::as_slice);
        let is_near = |node: usize| from.is_some_and(|from| Rc::ptr_eq(self.nodes[from].0, self.nodes[node].0));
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

    /// How much the other tests in the failing tests' files lean on each definition.
    fn passing_reach(&self, failing: &[usize]) -> Weights {
        let is_neighbour = |node: usize| failing.iter().any(|&test| Rc::ptr_eq(self.nodes[test].0, self.nodes[node].0));
        let passing =
            (0..self.nodes.len()).filter(|&node| is_neighbour(node) && self.is_test(node) && !failing.contains(&node));
        let mut total = Weights::new();
        for test in passing.take(MOST_PASSING_TESTS) {
            for (node, weight) in self.spread(vec![(test, 1.0)]) {
                *total.entry(node).or_default() += weight;
            }
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_runner::TestId;

    const SHOP: &str = "def load(x):\n    return x + 1\ndef total(x):\n    return tax(x) + 1\n\
        def tax(x):\n    return x + 1\ndef unused(x):\n    return x + 1\n";
    const TESTS: &str =
        "def test_a():\n    assert load(1)\ndef test_b():\n    cart = load(1)\n    assert total(cart) == 5\n";

    fn ranked(frames: &[(&str, usize)]) -> (Vec<String>, String) {
        let path = |path: &str| ProjectPath::new(path).unwrap();
        let sources =
            [("shop.py", SHOP), ("test_shop.py", TESTS)].map(|(p, text)| Rc::new(Source::new(path(p), text.into())));
        let frames = frames.iter().map(|&(file, line)| Frame { path: path(file), line }).collect();
        let failure =
            Failure { id: TestId("test_shop.py::test_b".into()), detail: String::new(), frames, obstacle: None };
        let located = locate(&sources, &[failure], &Leads::default());
        (located.suspects.into_iter().map(|suspect| suspect.definition.name).collect(), located.evidence)
    }

    #[test]
    fn what_only_the_failing_test_uses_comes_first_and_tests_never_come() {
        let (names, evidence) = ranked(&[("test_shop.py", 5)]);
        assert_eq!(names, ["total", "tax", "load", "unused"]);
        assert!(evidence.starts_with("def test_b") && evidence.ends_with("== 5"));
    }

    #[test]
    fn the_innermost_frame_outranks_names() {
        assert_eq!(ranked(&[("shop.py", 6), ("shop.py", 4), ("test_shop.py", 5)]).0[0], "tax");
    }
}
