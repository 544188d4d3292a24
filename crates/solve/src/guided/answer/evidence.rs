//! Chooses the lines that a question is answered from: the best places, and the values and helpers that they use.

use kinglet_base::wording;
use kinglet_index::{Region, search_terms};
use kinglet_lang::{DefinitionKind, line_end};
use lazy_regex::{regex, regex_is_match};
use std::cmp::Reverse;
use std::iter::once;

use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::excerpt::{Excerpt, paragraphs, without_prose};
use crate::guided::place::Place;
use crate::guided::tools::Tools;
use crate::listing::FENCE;
use crate::request::{Cue, Request, shared_terms};

/// The model is shown this much code, which a CPU reads in some seconds. The best place is shown whatever its size.
const SHOWN_BYTES: usize = 1200;
/// The best place is shown with at most this many lines of code, and any other with half as many.
const MAX_LINES: usize = 24;
/// A function with at most this many lines of code may be a mere wrapper.
const MAX_WRAPPER_LINES: usize = 4;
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

static DEFAULT: Cue = Cue::new("default*");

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
        let mut candidates = vec![best.clone()];
        candidates.extend(delegate_of(best, project)?);
        let leading = candidates.len();
        candidates.extend(likeliest_methods(best, request, project)?);
        let used: Vec<_> = candidates.iter().map(|place| place.used(project)).collect::<RequestResult<_>>()?;
        let (mut helpers, values): (Vec<_>, Vec<_>) = used.concat().into_iter().partition(Place::is_function);
        candidates.extend(values.into_iter().filter(|value| is_telling_value(value, request)));

        let terms = request.terms_besides(&best.region.name);
        let is_close = |place: &Place| place.region.path == best.region.path && place.count_terms(&terms) > 0;
        let bears_on_it = |place: &Place| !best.is_named || place.is_named || is_close(place);
        let mut others = places[1..].to_vec();
        others.retain(|place| place.weight >= MIN_WEIGHT && !place.region.is_test && bears_on_it(place));
        helpers.sort_by_key(|helper| Reverse(helper.count_terms(&terms)));
        let mut others = others.into_iter();
        candidates.extend(others.next().into_iter().chain(helpers.into_iter().take(1)).chain(others));

        let mut shown: Vec<Passage> = Vec::new();
        let mut bytes = 0;
        for (rank, place) in candidates.into_iter().filter(|place| !tools.is_secret(place.code())).enumerate() {
            let is_new = shown.iter().all(|known| known.place.region != place.region);
            let passage = Passage::of(place, request, rank < leading);
            let size = passage.listing().len();
            if rank < leading || (is_new && bytes + size <= SHOWN_BYTES) {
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

    /// Iterates over the lines of code that the model is shown.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|passage| passage.excerpt.numbered().map(|(_, line)| line.trim()))
    }

    /// Iterates over the comments that the model is shown.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|passage| &passage.notes).map(String::as_str)
    }

    /// Returns the name of the best place.
    pub fn subject(&self) -> &str {
        self.0.first().map_or("", |best| &best.place.region.name)
    }

    /// Returns the declaration of the best place's parameter, if `question` asks for its default and that is a literal.
    pub fn default_asked_for(&self, question: &Request) -> Option<String> {
        let signature = self.0.first()?.place.signature().filter(|_| question.says(&DEFAULT))?;
        let is_named = |name: &str| {
            let terms = search_terms(name);
            !DEFAULT.is_in(name) && !terms.is_empty() && terms.iter().all(|term| question.terms.contains(term))
        };
        let mut named = signature.parameters.into_iter().filter(|parameter| is_named(&parameter.name));
        let parameter = named.next().filter(|_| named.next().is_none())?;
        let (_, value) = parameter.declaration.split_once('=')?;
        let is_switch = regex_is_match!(r"^ *(?i:true|false)$", value);
        // `None` and its like usually stand for a default that the body works out.
        let is_literal = regex_is_match!(r#"^ *(?:-?[\d._]+|"[^"]*"|'[^']*')$"#, value);
        // "How long does it wait between retries?" is not about the number `retries`.
        let asks_more =
            !question.terms_besides(&format!("{} {} default value", signature.name, parameter.name)).is_empty();
        (is_switch || (is_literal && !asks_more)).then_some(parameter.declaration)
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

    /// Lists `file:line` references for `answer`: the place that it quotes, or else the best, and any other whose name
    /// it has.
    pub fn references(&self, answer: &str) -> String {
        let terms = search_terms(answer);
        let quoted = answer.split('`').nth(1).filter(|quoted| !quoted.is_empty());
        let has_quoted = |passage: &Passage| quoted.is_some_and(|quoted| passage.excerpt.text().contains(quoted));
        let first = self.0.iter().position(has_quoted).unwrap_or(0);
        let is_named = |passage: &Passage| contains_word(answer, &passage.place.region.name);
        let others = self.0.iter().enumerate().filter(|(index, passage)| *index != first && is_named(passage));
        let cited = self.0.get(first).into_iter().chain(others.map(|(_, passage)| passage));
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

/// Returns the function to which `function` hands all of its work, if it is a mere wrapper.
fn delegate_of(function: &Place, project: &Draft) -> RequestResult<Option<Place>> {
    let is_short = without_prose(&function.source, &function.span).lines().count() <= MAX_WRAPPER_LINES;
    let mut helpers = function.helpers_besides(&[], project)?;
    Ok(helpers.pop().filter(|_| function.is_function() && is_short && helpers.is_empty()))
}

/// Whether `place` is a constant, or a value of which the request speaks. Loggers and the like say nothing.
fn is_telling_value(place: &Place, request: &Request) -> bool {
    let name = &place.region.name;
    let is_constant = !name.contains(char::is_lowercase);
    place.region.kind == DefinitionKind::Value && (is_constant || !shared_terms(&request.terms, name).is_empty())
}

/// Returns `paragraph` from its sentence with the most of `terms`, since a list of parameters is one long paragraph.
fn from_best_sentence<'p>(paragraph: &'p str, terms: &[String]) -> &'p str {
    let sentences = paragraph.split_inclusive(". ");
    let best = sentences.min_by_key(|sentence| Reverse(shared_terms(terms, sentence).len())).unwrap_or_default();
    &paragraph[paragraph.find(best).unwrap_or(0)..]
}

/// Drops the marks of reStructuredText and Markdown, which cost the model time and the reader patience.
fn without_markup(comment: &str) -> String {
    regex!(r":?\b\w+:`|[`*]").replace_all(comment, "").into_owned()
}

impl Passage {
    /// Takes the heading of `place`, the code that has the most of `terms`, and the comments that speak of them.
    fn of(place: Place, request: &Request, is_best: bool) -> Self {
        let terms = &request.terms;
        let mut excerpt = Excerpt::of_code(&place, terms, if is_best { MAX_LINES } else { MAX_LINES / 2 });
        excerpt.include(once(place.heading()..line_end(&place.source.text, place.heading())));
        let other_terms = request.terms_besides(&place.region.name);
        let matches = |paragraph: &String| shared_terms(&other_terms, paragraph).len();
        let mut notes = paragraphs(&place.source, &place.span);
        let summary = notes.first().cloned().filter(|_| is_best);
        notes.retain(|note| !note.contains(">>>") && matches(note) >= if is_best { 1 } else { MIN_TERMS_IN_NOTE });
        if notes.is_empty() {
            notes.extend(summary);
        }
        notes.sort_by_key(|note| Reverse(matches(note)));
        let notes = notes
            .iter()
            .take(if is_best { MAX_NOTES } else { 1 })
            .map(|note| wording::excerpt(&without_markup(from_best_sentence(note, &other_terms)), MAX_NOTE_BYTES))
            .collect();
        Self { place, excerpt, notes }
    }

    fn listing(&self) -> String {
        let Self { place, excerpt, notes } = self;
        let is_known_by_name = place.is_code() && !place.region.name.is_empty();
        let title = if is_known_by_name { place.region.full_name() } else { place.region.path.to_string() };
        let notes: String = notes.iter().map(|note| format!("{note}\n")).collect();
        format!("{title}:\n{FENCE}{}\n{}\n{FENCE}\n{notes}\n", place.language_name(), excerpt.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::testing::with_draft;

    #[test]
    fn a_default_is_quoted_only_if_it_is_a_literal_and_the_only_one_asked_for() {
        let code = "def pack(items, strict: bool = False, max_size=512, codec=None):\n    return items\n";
        with_draft(&[("a.py", code)], |draft| {
            let place = Place::at(draft.symbols("pack").unwrap().remove(0), draft).unwrap();
            let evidence = Evidence(vec![Passage::of(place, &Request::new("pack"), true)]);
            for (question, expected) in [
                ("is pack strict by default?", Some("strict: bool = False")),
                ("what's the default max size?", Some("max_size=512")),
                ("what is the default codec?", None),
                ("what are the defaults of strict and max_size?", None),
                ("what does strict do?", None),
                ("which error is raised above the max size by default?", None),
            ] {
                assert_eq!(evidence.default_asked_for(&Request::new(question)).as_deref(), expected, "{question}");
            }
        });
    }
}
