//! Finds the few places that a request is about.
//!
//! Invariant: search results never include a credentials file or code that contains a secret, because they are shown to
//! the model.

use kinglet_base::ProjectPath;
use kinglet_index::{Hit, LocateQuery, Region, search_terms};
use kinglet_lang::{DefinitionKind, line_span};
use kinglet_workspace::is_key_file;
use std::ops::RangeInclusive;

use super::place::Place;
use super::prompting::few_shot_messages;
use super::terms::shared_terms;
use super::{Guide, GuideResult, Intent, nothing_to_offer};

/// A search returns at most this many places.
const MAX_PLACES: usize = 8;
/// The map is asked for more hits than are needed, since they are weighed again and some are left out.
const MAX_HITS: usize = MAX_PLACES * 3;
/// A place that holds fewer of the request's terms than this may match by chance.
const CONVINCING_TERMS: usize = 2;
/// A search is convincing only if one of this many best places is.
const CONVINCING_RANKS: usize = 3;

/// Multiplies the score of a place that already holds others of the kind being added.
const PEER_BOOST: f32 = 4.0;
/// Multiplies the score of a place that has the setting to which the request gives a new number.
const SETTING_BOOST: f32 = 2.0;
/// Multiplies the score of an error type. A request that names one usually wants it raised elsewhere, not changed.
const RAISED_ERROR_DAMPING: f32 = 0.25;
/// Within one file, a term in a region's name counts this many times as much as one in its code.
const NAME_TERM_WEIGHT: f32 = 2.0;

/// A file of at most this many lines is one place as a whole, when the user names it.
const SHORT_FILE_LINES: usize = 60;
/// A translation gets this many tokens, and one more for every two bytes of the request.
const MIN_TRANSLATION_TOKENS: usize = 16;
/// No more than this many bytes of a request count towards the tokens for its translation.
const MAX_TRANSLATED_BYTES: usize = 300;

/// The verbs with which a request may open.
const ORDER_VERBS: [&str; 11] =
    ["add", "change", "create", "delete", "fix", "let", "remove", "set", "update", "use", "write"];

/// How to recognise the code that defines existing flags, routes or environment variables, when a request adds another.
struct PeerHint<'r> {
    /// The prefix of the string literals that name the existing ones, such as `--`.
    prefix: &'r str,
    /// Words that such code tends to have, for the map to search by.
    suggestions: &'static str,
}

impl PeerHint<'_> {
    fn matches(&self, place: &Place) -> bool {
        let has_peer = ['"', '\''].iter().any(|quote| place.code().contains(&format!("{quote}{}", self.prefix)));
        has_peer && place.is_code() && !place.region.is_test
    }
}

impl Guide<'_, '_> {
    /// Finds the places that the request is likeliest to be about, best first.
    ///
    /// If nothing matches well, the request is treated as a follow-up, and the places of the previous change are
    /// returned. If there are none, the model translates the request into English and the search is repeated.
    pub fn places(&mut self, intent: &Intent) -> GuideResult<Vec<Place>> {
        self.request.is_addition = matches!(intent, Intent::Addition | Intent::Definition(None));
        let mut places = self.search_map("")?;
        if !self.is_convincing(&places) {
            let earlier_places = self.earlier_places()?;
            if !earlier_places.is_empty() {
                return Ok(earlier_places);
            }
            places = self.search_in_english(places.into_iter().next())?;
        }
        self.request.earlier = None;
        Ok(places)
    }

    /// Returns the places in a file that the user specified. If `lines` is given, they form the only place. Otherwise a
    /// short file is one place, and a longer one is searched for the regions that match the request.
    pub fn places_in(&mut self, path: &ProjectPath, lines: Option<RangeInclusive<usize>>) -> GuideResult<Vec<Place>> {
        if is_key_file(path.as_path()) {
            return nothing_to_offer(format!("{path} may hold secrets, so no model rewrites it; change it with /edit"));
        }
        let source = self.files.source(path)?;
        let line_count = source.text.lines().count();
        let whole_short_file = (line_count <= SHORT_FILE_LINES).then_some(1..=line_count);
        if let Some(lines) = lines.or(whole_short_file) {
            return Ok(vec![self.place_at(unnamed_region(path, lines))?]);
        }
        let count_terms = |text: &str| shared_terms(&self.request.terms, text).len() as f32;
        let mut places = Vec::new();
        for region in kinglet_index::regions(path, &source.text) {
            let place = self.place_at(region)?;
            let weight = count_terms(place.code()) + NAME_TERM_WEIGHT * count_terms(&place.region.name);
            if weight > 0.0 {
                places.push(Place { weight, ..place });
            }
        }
        Ok(best_first(places))
    }

    /// Reads the code of `region`, and returns it as a named place with full weight.
    pub(super) fn place_at(&self, region: Region) -> GuideResult<Place> {
        let source = self.files.source(&region.path)?;
        Ok(Place { span: line_span(&source.text, &region.lines), region, source, weight: 1.0, is_named: true })
    }

    /// Searches again with the model's translation of the request. `own_best` is the best place by the user's own
    /// words, which stays first if those words describe a number in it.
    fn search_in_english(&mut self, own_best: Option<Place>) -> GuideResult<Vec<Place>> {
        self.request.subject = own_best.as_ref().map_or(Vec::new(), |best| self.request.subject_in(best.code()));
        self.report_doing("Looking for the words that the code would use");
        let brief = self.request.brief.clone();
        let messages = few_shot_messages(include_str!("../../prompts/english.txt"), &brief);
        let max_tokens = MIN_TRANSLATION_TOKENS + brief.len().min(MAX_TRANSLATED_BYTES) / 2;
        let english = self.short_reply(messages, max_tokens)?;
        self.request.terms = search_terms(&format!("{brief} {english}"));

        let mut places = self.search_map(&english)?;
        if let Some(own_best) = own_best
            && !self.request.subject.is_empty()
        {
            places.retain(|place| place.region != own_best.region);
            places.insert(0, own_best);
        }
        Ok(places)
    }

    /// Searches the map for the request and its `english` translation, which may be empty.
    fn search_map(&self, english: &str) -> GuideResult<Vec<Place>> {
        let text = format!("{}\n{}", without_opening_verb(&self.request.text), without_opening_verb(english));
        let peer_hint = self.peer_hint()?;
        let suggestions = peer_hint.as_ref().map_or("", |hint| hint.suggestions);
        let hits = self.resources.map.locate(LocateQuery { text: &text, suggestions }, MAX_HITS)?;

        let mut places = Vec::new();
        for Hit { region, score, is_named } in hits.into_iter().filter(|hit| !is_key_file(hit.region.path.as_path())) {
            let place = self.place_at(region)?;
            if self.is_secret(place.code()) {
                continue;
            }
            let is_raised_error = is_raised_error(&place, &text);
            let weight = if peer_hint.as_ref().is_some_and(|hint| hint.matches(&place)) {
                score * PEER_BOOST
            } else if is_raised_error {
                score * RAISED_ERROR_DAMPING
            } else if self.request.resets_a_number_in(place.code()) {
                score * SETTING_BOOST
            } else {
                score
            };
            places.push(Place { weight, is_named: is_named && !is_raised_error, ..place });
        }
        Ok(best_first(places))
    }

    /// Returns a hint for finding the existing flags, routes or environment variables, if the request adds one. The new
    /// one belongs beside them, even if the request shares no words with that code.
    fn peer_hint(&self) -> GuideResult<Option<PeerHint<'_>>> {
        let variable = self.request.names().into_iter().find(|name| *name == name.to_uppercase());
        Ok(match (self.request.new_flag_or_route(), variable) {
            (Some(flag), _) if flag.starts_with('-') => {
                Some(PeerHint { prefix: "--", suggestions: "argument option flag parser" })
            }
            (Some(_), _) => Some(PeerHint { prefix: "/", suggestions: "route router path method" }),
            (None, Some(variable)) if self.exact_symbols(variable)?.is_empty() => {
                let prefix = variable.split_inclusive('_').next().unwrap_or(variable);
                Some(PeerHint { prefix, suggestions: "env" })
            }
            _ => None,
        })
    }

    /// Whether the request names a file, or one of the best places matches it by more than chance.
    fn is_convincing(&self, places: &[Place]) -> bool {
        let terms = self.request.terms_without_numbers();
        let matches_well = |place: &Place| place.is_named || place.count_terms(&terms) >= CONVINCING_TERMS;
        let names_file = !self.resources.map.files_in_text(&self.request.text).is_empty();
        names_file || places.iter().take(CONVINCING_RANKS).any(matches_well)
    }

    /// Returns the places in which the last change was made, those with a name first.
    fn earlier_places(&self) -> GuideResult<Vec<Place>> {
        let Some(earlier) = &self.request.earlier else { return Ok(Vec::new()) };
        let mut places: Vec<Place> = Vec::new();
        for (path, line) in &earlier.lines {
            let region = self.resources.map.regions_in(path)?.into_iter().find(|region| region.lines.contains(line));
            if let Some(region) = region
                && places.iter().all(|known| known.region != region)
            {
                places.push(self.place_at(region)?);
            }
        }
        places.retain(|place| !self.is_secret(place.code()));
        places.sort_by_key(|place| place.region.name.is_empty());
        Ok(places)
    }
}

/// Keeps the best few of `places`, in order, and scales their weights so that the best has 1.
fn best_first(mut places: Vec<Place>) -> Vec<Place> {
    places.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let best_weight = places.first().map_or(1.0, |best| best.weight);
    places.into_iter().take(MAX_PLACES).map(|place| Place { weight: place.weight / best_weight, ..place }).collect()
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

/// Drops a request's opening verb, so that a word such as "add" does not match a function of that name.
fn without_opening_verb(text: &str) -> &str {
    match text.split_once(' ') {
        Some((first, rest)) if ORDER_VERBS.contains(&first.to_lowercase().as_str()) => rest,
        _ => text,
    }
}

/// Whether `place` defines an error that the request would name in order to have it raised, not changed.
fn is_raised_error(place: &Place, request: &str) -> bool {
    let name = &place.region.name;
    let is_error =
        place.region.kind == DefinitionKind::Type && (name.ends_with("Error") || name.ends_with("Exception"));
    is_error && (place.code().contains("class ") || request.contains(&format!("{name}::")))
}
