//! Chooses the lines that a question is answered from: the best places, and the values and helpers that they use.

use kinglet_base::wording;
use kinglet_index::{Region, name_parts, search_terms};
use kinglet_lang::{DefinitionKind, line_end};
use std::cmp::Reverse;
use std::iter::once;

use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::excerpt::{Excerpt, paragraphs};
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::listing::FENCE;
use crate::request::{Request, shared_terms};

/// The model is shown this much code, which a CPU reads in some seconds. The best place is shown whatever its size.
const SHOWN_BYTES: usize = 1400;
/// The best place is shown with at most this many lines of code, and any other with half as many.
const MAX_LINES: usize = 24;
/// A type is shown with at most this many of its methods.
const MAX_METHODS: usize = 3;
/// A place with less than this share of the best place's score is not shown.
const MIN_WEIGHT: f32 = 0.45;
/// A paragraph of comment is shown if it has this many of the question's terms. One is enough in the best place.
const MIN_TERMS_IN_NOTE: usize = 2;
/// At most this many paragraphs of the best place are shown, and one of any other.
const MAX_NOTES: usize = 2;
const MAX_NOTE_BYTES: usize = 260;
/// The user is shown this many lines of each of the best passages at once.
const LINES_FOR_USER: usize = 2;
/// An answer ends with at most this many `file:line` references.
const MAX_REFERENCES: usize = 3;

/// What the model is shown of one place.
struct Passage {
    place: Place,
    excerpt: Excerpt,
    /// The paragraphs of its comments that bear on the question.
    notes: Vec<String>,
}

/// The passages that the model is shown, best first.
pub struct Evidence(Vec<Passage>);

impl Evidence {
    /// Gathers the evidence for `request` from `places`, of which there is at least one.
    pub fn gather(request: &Request, places: &[Place], project: &Draft, tools: &Tools) -> RequestResult<Self> {
        let best = &places[0];
        let mut others =
            places[1..].iter().filter(|place| place.weight >= MIN_WEIGHT && !place.region.is_test).cloned();
        let mut helpers = used_by(best, DefinitionKind::Function, project)?;
        helpers.sort_by_key(|helper| Reverse(helper.count_terms(&request.terms)));
        let mut candidates = vec![best.clone()];
        candidates.extend(likeliest_methods(best, request, project)?);
        candidates.extend(used_by(best, DefinitionKind::Value, project)?);
        if let Some(second) = others.next() {
            let values = used_by(&second, DefinitionKind::Value, project)?.into_iter();
            candidates.push(second);
            candidates.extend(values.filter(|value| !shared_terms(&request.terms, &value.region.name).is_empty()));
        }
        candidates.extend(helpers.into_iter().take(1).chain(others));

        let mut shown: Vec<Passage> = Vec::new();
        let mut bytes = 0;
        for place in candidates.into_iter().filter(|place| !tools.is_secret(place.code())) {
            let is_new = shown.iter().all(|known| known.place.region != place.region);
            let passage = Passage::of(place, &request.terms, shown.is_empty());
            let size = passage.listing().len();
            if shown.is_empty() || (is_new && bytes + size <= SHOWN_BYTES) {
                bytes += size;
                shown.push(passage);
            }
        }
        Ok(Self(shown))
    }

    /// Lists the passages for the model. It pays most attention to the end of its prompt, so the best goes last.
    pub fn listings(&self) -> String {
        self.0.iter().rev().map(Passage::listing).collect()
    }

    /// Lists the few lines of the best passages that have the most of `terms`, for the user.
    pub fn best_lines(&self, terms: &[String]) -> String {
        let mut listed = Vec::new();
        for Passage { place, excerpt, .. } in self.0.iter().take(MAX_REFERENCES) {
            let mut lines: Vec<_> = excerpt.numbered().collect();
            lines.sort_by_key(|(_, line)| Reverse(shared_terms(terms, line).len()));
            lines.truncate(LINES_FOR_USER);
            lines.sort();
            listed
                .extend(lines.iter().map(|(number, line)| format!("{}:{number}: {}", place.region.path, line.trim())));
        }
        listed.join("\n")
    }

    /// Lists `file:line` references for `answer`: the best place, and any other whose name the answer has.
    pub fn references(&self, answer: &str) -> String {
        let terms = search_terms(answer);
        let is_cited = |passage: &&Passage| contains_word(answer, &passage.place.region.name);
        let cited = self.0.iter().take(1).chain(self.0.iter().skip(1).filter(is_cited));
        let references = cited.take(MAX_REFERENCES).map(|Passage { place, excerpt, .. }| {
            let best =
                excerpt.numbered().max_by_key(|(number, line)| (shared_terms(&terms, line).len(), Reverse(*number)));
            format!(
                "\n  {}",
                Region { heading: best.map_or(place.region.heading, |(number, _)| number), ..place.region.clone() }
            )
        });
        references.collect()
    }
}

/// Returns the methods of a type that have the most of the request's terms, since its heading says nothing of what it does.
fn likeliest_methods(place: &Place, request: &Request, project: &Draft) -> RequestResult<Vec<Place>> {
    let Region { path, name, kind, .. } = &place.region;
    let mut regions = project.regions_in(path)?;
    regions.retain(|region| *kind == DefinitionKind::Type && region.owner == *name);
    let mut methods =
        regions.into_iter().map(|region| Place::at(region, project)).collect::<RequestResult<Vec<_>>>()?;
    let terms = request.terms_besides(name);
    methods.retain(|method| method.count_terms(&terms) > 0);
    methods.sort_by_key(|method| Reverse(method.count_terms(&terms)));
    methods.truncate(MAX_METHODS);
    Ok(methods)
}

/// Returns the definitions of one kind that `place` uses, outside the tests.
fn used_by(place: &Place, kind: DefinitionKind, project: &Draft) -> RequestResult<Vec<Place>> {
    let used = project.map.links_from(&place.region)?.into_iter().map(|link| link.to);
    used.filter(|region| region.kind == kind && !region.is_test).map(|region| Place::at(region, project)).collect()
}

impl Passage {
    /// Takes the heading of `place`, the code that has the most of `terms`, and the comments that speak of them.
    fn of(place: Place, terms: &[String], is_best: bool) -> Self {
        let mut excerpt = Excerpt::of_code(&place, terms, if is_best { MAX_LINES } else { MAX_LINES / 2 });
        excerpt.include(once(place.heading()..line_end(&place.source.text, place.heading())));
        let own_words = name_parts(&place.region.name);
        let other_terms: Vec<_> = terms.iter().filter(|term| !own_words.contains(term)).cloned().collect();
        let matches = |paragraph: &String| shared_terms(&other_terms, paragraph).len();
        let mut notes = paragraphs(&place.source, &place.span);
        notes.retain(|note| !note.contains(">>>") && matches(note) >= if is_best { 1 } else { MIN_TERMS_IN_NOTE });
        notes.sort_by_key(|note| Reverse(matches(note)));
        let notes = notes
            .iter()
            .take(if is_best { MAX_NOTES } else { 1 })
            .map(|note| wording::excerpt(note, MAX_NOTE_BYTES))
            .collect();
        Self { place, excerpt, notes }
    }

    fn listing(&self) -> String {
        let Self { place, excerpt, notes } = self;
        let title = format!("{}, {}", place.region.path, place.region.full_name());
        let notes: String = notes.iter().map(|note| format!("{note}\n")).collect();
        format!(
            "{}:\n{FENCE}{}\n{}\n{FENCE}\n{notes}\n",
            title.trim_end_matches([',', ' ']),
            place.language_name(),
            excerpt.text()
        )
    }
}
