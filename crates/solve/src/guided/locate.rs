//! Finds the few places that a request is about.
//!
//! Invariant: search results never include a credentials file or code that contains a secret, because they are shown to
//! the model.

use kinglet_base::ProjectPath;
use kinglet_index::{Hit, LocateQuery, Region, nicknames, search_terms};
use kinglet_lang::DefinitionKind;
use kinglet_workspace::is_key_file;
use lazy_regex::{regex, regex_is_match};
use std::ops::RangeInclusive;

use super::place::Place;
use super::tools::Tools;
use super::wanted::new_flag_or_route;
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::{RequestResult, decline};
use crate::prompting::{few_shot_messages, side_request};
use crate::request::{Cue, Request, shared_terms};

/// A search returns at most this many places.
const MAX_PLACES: usize = 8;
/// The map is asked for more hits than are needed, since they are weighed again and some are left out.
const MAX_HITS: usize = MAX_PLACES * 4;
/// A place that holds fewer of the request's terms than this may match by chance.
const CONVINCING_TERMS: usize = 2;
/// A search is convincing only if one of this many best places is.
const CONVINCING_RANKS: usize = 3;
/// Multiplies the score of a place that already holds others of the kind being added.
const PEER_BOOST: f32 = 4.0;
/// Multiplies the score of a function whose name is a word of the request, or of code that has a name or a text which
/// the request spells out.
const NAMED_BOOST: f32 = 2.0;
/// A shorter text is in many places by chance.
const MIN_QUOTED_BYTES: usize = 5;
/// Multiplies the score of a place that shares words with the request, but is seldom what it means.
const UNLIKELY_DAMPING: f32 = 0.25;
/// A file of at most this many lines is one place as a whole, when the user names it.
const SHORT_FILE_LINES: usize = 60;
/// A translation gets this many tokens.
const TRANSLATION_TOKENS: usize = 60;

/// Shows that a request may be about configuration or prose.
static NOT_CODE: Cue = Cue::new(
    "config*, setting*, dependenc*, version*, script*, readme, docs, document*, changelog, licen*, ci, workflow*, \
     docker*, lint*, install*, package*, require*",
);

/// Finds the places that `request` is likeliest to be about, best first.
///
/// If it is in another language and matches nothing well, its terms gain those of the model's translation.
pub fn places(request: &mut Request, draft: &Draft, tools: &mut Tools) -> RequestResult<Vec<Place>> {
    let places = search(request, "", draft, tools)?;
    if is_convincing(request, &places) || request.is_english() {
        return Ok(places);
    }
    tools.doing("Looking for the words that the code would use");
    let messages = few_shot_messages(include_str!("../../prompts/english.txt"), &request.brief);
    let reply = tools.ask(&side_request(messages, TRANSLATION_TOKENS))?;
    let english = reply.text.trim().lines().next().unwrap_or_default();
    request.terms = search_terms(&format!("{} {english}", request.brief));
    search(request, english, draft, tools)
}

/// Returns the place in a file that the user specified: `lines`, or all of a short file, or else the region that
/// matches the request best.
pub fn place_in(
    request: &Request,
    path: &ProjectPath,
    lines: Option<RangeInclusive<usize>>,
    draft: &Draft,
) -> RequestResult<Place> {
    if is_key_file(path.as_path()) {
        return decline(format!("{path} may hold secrets, so no model rewrites it; change it with /edit"));
    }
    let source = draft.source(path)?;
    let line_count = source.text.lines().count();
    let whole_short_file = (line_count <= SHORT_FILE_LINES).then_some(1..=line_count);
    if let Some(lines) = lines.or(whole_short_file) {
        return Place::at(unnamed_region(path, lines), draft);
    }
    let regions = kinglet_index::regions(path, &source.text).into_iter().rev();
    let places = regions.map(|region| Place::at(region, draft)).collect::<RequestResult<Vec<_>>>()?;
    let matches = |place: &Place| {
        shared_terms(&request.terms, place.code()).len() + shared_terms(&request.terms, &place.region.name).len()
    };
    match places.into_iter().max_by_key(matches) {
        Some(place) if matches(&place) > 0 => Ok(place),
        _ => decline(format!("give the lines of {path}, or words that are in them")),
    }
}

/// Searches the map for the request and its `english` translation, which may be empty.
fn search(request: &Request, english: &str, draft: &Draft, tools: &Tools) -> RequestResult<Vec<Place>> {
    let text = format!("{}\n{}", request.without_verb(), Request::new(english).without_verb());
    let peers = Peers::of(request);
    let suggestions = peers.as_ref().map_or("", |peers| peers.suggestions);
    let hits = draft.map.locate(LocateQuery { text: &text, suggestions }, MAX_HITS)?;

    let mut spelled_out = [request.names(), request.quoted()].concat();
    spelled_out
        .retain(|text| text.len() >= MIN_QUOTED_BYTES && draft.symbols(text).is_ok_and(|symbols| symbols.is_empty()));
    let is_quoted_from =
        |place: &Place| !place.region.is_test && spelled_out.iter().any(|text| contains_word(place.code(), text));
    let mut places = Vec::new();
    for Hit { region, score, is_named } in hits.into_iter().filter(|hit| !is_key_file(hit.region.path.as_path())) {
        let Some(region) = in_draft(region, draft)? else { continue };
        let place = Place::at(region, draft)?;
        if tools.is_secret(place.code()) {
            continue;
        }
        let is_unlikely =
            is_raised_error(&place, &text) || is_re_export(&place) || is_unmeant_file(&place, request, draft);
        let factor = if peers.as_ref().is_some_and(|peers| peers.are_in(&place)) {
            PEER_BOOST
        } else if is_unlikely {
            UNLIKELY_DAMPING
        } else if is_mentioned(&place, &text) || is_quoted_from(&place) {
            NAMED_BOOST
        } else {
            1.0
        };
        places.push(Place { weight: score * factor, is_named: is_named && !is_unlikely, ..place });
    }
    places.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let best_weight = places.first().map_or(1.0, |best| best.weight);
    Ok(places.into_iter().take(MAX_PLACES).map(|place| Place { weight: place.weight / best_weight, ..place }).collect())
}

/// Whether `text` has the name of the function at `place`, which is more than a word such as "to".
fn is_mentioned(place: &Place, text: &str) -> bool {
    let name = &place.region.name;
    place.is_function() && contains_word(text, name) && !search_terms(name).is_empty()
}

/// Returns the constructor of the best place, if that is a class which the request calls.
pub fn constructor_called(request: &Request, places: &[Place], draft: &Draft) -> RequestResult<Option<Place>> {
    let is_called = |class: &&Region| request.calls().iter().any(|(call, _)| call.name() == class.name);
    let Some(class) = places.first().map(|best| &best.region).filter(is_called) else { return Ok(None) };
    let mut regions = draft.regions_in(&class.path)?.into_iter();
    let constructor = regions.find(|region| region.owner == class.name && is_constructor(region));
    constructor.map(|region| Place::at(region, draft)).transpose()
}

pub fn is_constructor(region: &Region) -> bool {
    matches!(region.name.as_str(), "__init__" | "constructor")
}

/// Returns a word that the request uses for the thing to change, if the project has that word nowhere.
pub fn unknown_subject<'r>(request: &'r Request, places: &[Place], draft: &Draft) -> Option<&'r str> {
    if places.iter().any(|place| place.is_named) || !request.calls().is_empty() {
        return None;
    }
    let subjects = regex!(
        r"(?i)\b(?:the|our) ([a-z]{4,})(?: [a-z]+)? (?:function|method|class|module|file|store|backend|client|handler|parser|adapter|driver|plugin|[a-z]+er)\b"
    );
    let is_unknown =
        |text: &&str| draft.map.locate(LocateQuery { text, suggestions: "" }, 1).is_ok_and(|hits| hits.is_empty());
    let mut words = subjects.captures_iter(&request.prose).filter_map(|found| Some(found.get(1)?.as_str()));
    words.find(is_unknown)
}

/// Finds a region of the map again, in a file that an earlier step may have edited.
pub fn in_draft(region: Region, draft: &Draft) -> RequestResult<Option<Region>> {
    let regions = draft.regions_in(&region.path)?.into_iter();
    let namesakes = regions.filter(|other| other.name == region.name && other.owner == region.owner);
    Ok(namesakes.min_by_key(|other| other.heading.abs_diff(region.heading)))
}

/// How to recognise the code that defines the existing flags or routes, when a request adds another. The new one
/// belongs beside them, even if the request shares no words with that code.
struct Peers {
    /// The prefix of the string literals that name the existing ones.
    prefix: &'static str,
    /// Words that such code tends to have, for the map to search by.
    suggestions: &'static str,
}

impl Peers {
    fn of(request: &Request) -> Option<Self> {
        Some(if new_flag_or_route(request)?.starts_with('-') {
            Self { prefix: "--", suggestions: "argument option flag parser" }
        } else {
            Self { prefix: "/", suggestions: "route router path method" }
        })
    }

    fn are_in(&self, place: &Place) -> bool {
        let has_peer = ['"', '\''].iter().any(|quote| place.code().contains(&format!("{quote}{}", self.prefix)));
        has_peer && place.is_code() && !place.region.is_test
    }
}

/// Whether one of the best places matches the request by more than chance.
pub fn is_convincing(request: &Request, places: &[Place]) -> bool {
    let terms: Vec<_> = request.terms.iter().filter(|term| !term.starts_with(char::is_numeric)).cloned().collect();
    places
        .iter()
        .take(CONVINCING_RANKS)
        .any(|place| place.is_named || place.count_terms(&terms) >= CONVINCING_TERMS.min(terms.len()))
}

/// Whether `place` is in configuration, prose or an example, of which the request does not speak.
fn is_unmeant_file(place: &Place, request: &Request, draft: &Draft) -> bool {
    let path = &place.region.path;
    let is_side_code =
        ["docs/", "doc/", "example", "bench", "fuzz/"].iter().any(|start| path.as_str().starts_with(start));
    let is_meant = draft.map.files_in_text(&request.brief).contains(&path)
        || !shared_terms(&request.terms, &format!("{} {}", nicknames(path), path.folder())).is_empty()
        || (request.says(&NOT_CODE) && !is_side_code);
    (is_side_code || !place.is_code()) && !is_meant
}

/// Whether `place` only passes on what another JavaScript module defines.
fn is_re_export(place: &Place) -> bool {
    regex_is_match!(r"= require\([^()]*\)[\w.]*;?\s*$", place.code()) && place.region.kind == DefinitionKind::Value
}

/// Whether `place` defines an error that the request would name in order to have it raised, not changed.
fn is_raised_error(place: &Place, request: &str) -> bool {
    let name = &place.region.name;
    let is_error =
        place.region.kind == DefinitionKind::Type && (name.ends_with("Error") || name.ends_with("Exception"));
    is_error && (place.code().contains("class ") || request.contains(&format!("{name}::")))
}

fn unnamed_region(path: &ProjectPath, lines: RangeInclusive<usize>) -> Region {
    Region {
        path: path.clone(),
        kind: DefinitionKind::Other,
        name: String::new(),
        owner: String::new(),
        heading: *lines.start(),
        lines,
        is_test: false,
    }
}
