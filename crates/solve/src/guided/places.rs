//! Finds the few places that a request is about.

use kinglet_index::{Clues, Hit, Region, name_parts, search_terms};
use kinglet_lang::{Kind, Language, Span, line_span};
use kinglet_workspace::{ProjectPath, is_key_file};
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::asking::after_examples;
use super::{Guide, Guided, Intent};
use crate::project::Source;

const MOST_PLACES: usize = 8;
/// A place that holds fewer of the request's terms than this may match by chance.
const CONVINCING_TERMS: usize = 2;
/// Of the best place's weight.
const RIVAL_WEIGHT: f32 = 0.9;
/// Of a place's score.
const AMONG_PEERS: f32 = 4.0;
const HAS_SETTING: f32 = 2.0;
const RAISED: f32 = 0.25;
const STEM: usize = 5;

#[derive(Clone)]
pub struct Place {
    pub region: Region,
    /// Of the best place's score.
    pub(super) weight: f32,
    pub is_named: bool,
    pub(super) source: Rc<Source>,
    pub(super) span: Span,
}

impl Place {
    pub fn code(&self) -> &str {
        &self.source.text[self.span.clone()]
    }

    pub(super) fn is_code(&self) -> bool {
        !self.source.language.name.is_empty()
    }

    /// As after a Markdown code fence.
    pub(super) fn language(&self) -> String {
        language_name(&self.region.path)
    }

    /// A definition that a framework finds by its decorator or its path.
    pub(super) fn is_route(&self) -> bool {
        let is_decorated =
            self.code().lines().any(|line| line.trim_start().starts_with(['@', '#']) && line.contains("\"/"));
        self.is_code() && (is_decorated || self.region.name.starts_with('/'))
    }

    /// As the one that the user has picked.
    pub fn chosen(self) -> Self {
        Self { weight: 1.0, is_named: true, ..self }
    }

    /// Those that are about as likely as the first, if there are any and nothing is named.
    pub fn rivals(places: &[Self]) -> &[Self] {
        let count = places.iter().take_while(|place| place.weight >= RIVAL_WEIGHT && !place.is_named).count();
        if count > 1 { &places[..count] } else { &[] }
    }
}

pub fn language_name(path: &ProjectPath) -> String {
    match (Language::of_file(path).name, path.extension()) {
        ("", extension) if extension.is_empty() => path.file_name().trim_start_matches('.').to_lowercase(),
        ("", extension) => extension.replace("yml", "yaml"),
        (name, _) => name.to_owned(),
    }
}

/// Those of `terms` that `text` has, in some form.
pub fn shared_terms<'t>(terms: &'t [String], text: &str) -> Vec<&'t String> {
    let stem = |word: &str| String::from_iter(word.trim_end_matches('s').chars().take(STEM));
    let stems = Vec::from_iter(name_parts(text).iter().map(|part| stem(part)));
    terms.iter().filter(|term| stems.contains(&stem(term))).collect()
}

fn best_first(mut places: Vec<Place>) -> Vec<Place> {
    places.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let best = places.first().map_or(1.0, |best| best.weight);
    places.into_iter().take(MOST_PLACES).map(|place| Place { weight: place.weight / best, ..place }).collect()
}

/// A request's opening verb says what to do, not where, though the code may have a function of that name.
fn without_order(text: &str) -> &str {
    let verbs = ["add", "change", "create", "delete", "fix", "let", "remove", "set", "update", "use", "write"];
    text.split_once(' ').filter(|(first, _)| verbs.contains(&first.to_lowercase().as_str())).map_or(text, |it| it.1)
}

impl Guide<'_, '_> {
    /// Best first.
    pub fn places(&mut self, intent: &Intent) -> Guided<Vec<Place>> {
        self.request.is_addition = matches!(intent, Intent::Addition | Intent::Definition(None));
        let mut places = self.located("")?;
        if !self.is_convincing(&places) {
            let followed = self.earlier_places()?;
            if !followed.is_empty() {
                return Ok(followed);
            }
            let best = places.into_iter().next();
            self.request.subject = best.as_ref().map_or(Vec::new(), |best| self.request.subject_in(best.code()));
            self.doing("Looking for the words that the code would use");
            let brief = self.request.brief.clone();
            let asked = after_examples(include_str!("../../prompts/english.txt"), &brief);
            let english = self.short_reply(asked, 16 + brief.len().min(300) / 2)?;
            self.request.terms = search_terms(&format!("{brief} {english}"));
            places = self.located(&english)?;
            if let Some(best) = best.filter(|_| !self.request.subject.is_empty()) {
                places.retain(|place| place.region != best.region);
                places.insert(0, best);
            }
        }
        self.request.earlier = None;
        Ok(places)
    }

    /// The place that the user has given. Without `lines`, those in the file that the request is about.
    pub fn places_in(&mut self, path: &ProjectPath, lines: Option<RangeInclusive<usize>>) -> Guided<Vec<Place>> {
        const SHORT_FILE: usize = 60;
        let source = self.files.source(path)?;
        let (count, regions) = (source.text.lines().count(), kinglet_index::regions(path, &source.text));
        if let Some(lines) = lines.or((count <= SHORT_FILE).then_some(1..=count)) {
            let (name, owner, heading) = (String::new(), String::new(), *lines.start());
            let region = Region { path: path.clone(), kind: Kind::Other, name, owner, lines, heading, is_test: false };
            return Ok(vec![self.place(region)?]);
        }
        let mut places = Vec::new();
        for region in regions {
            let place = self.place(region)?;
            let found = |text: &str| shared_terms(&self.request.terms, text).len() as f32;
            places.push(Place { weight: found(place.code()) + 2.0 * found(&place.region.name), ..place });
        }
        places.retain(|place| place.weight > 0.0);
        Ok(best_first(places))
    }

    pub(super) fn place(&self, region: Region) -> Guided<Place> {
        let source = self.files.source(&region.path)?;
        Ok(Place { span: line_span(&source.text, &region.lines), region, source, weight: 1.0, is_named: true })
    }

    fn located(&self, english: &str) -> Guided<Vec<Place>> {
        let text = format!("{}\n{}", without_order(&self.request.text), without_order(english));
        // A flag, a route or a variable of the environment belongs with the others, in whatever words it is asked for.
        let variable = self.request.names().into_iter().find(|name| *name == name.to_uppercase());
        let (prefix, suggestions) = match (self.request.new_flags_and_routes().first(), variable) {
            (Some(mark), _) if mark.starts_with('-') => ("--", "argument option flag parser"),
            (Some(_), _) => ("/", "route router path method"),
            (_, Some(name)) if self.exact_symbols(name)?.is_empty() => {
                (name.split_inclusive('_').next().unwrap_or(name), "env")
            }
            _ => ("", ""),
        };
        let (hits, mut places) =
            (self.means.map.locate(Clues { text: &text, suggestions }, MOST_PLACES * 3)?, Vec::new());
        for Hit { region, score, is_named } in hits.into_iter().filter(|hit| !is_key_file(hit.region.path.as_path())) {
            let place = self.place(region)?;
            let has = |quote: &char| place.code().contains(&format!("{quote}{prefix}"));
            let has_peers =
                !prefix.is_empty() && place.is_code() && !place.region.is_test && ['"', '\''].iter().any(has);
            // An error is named in order to be raised.
            let Region { name, kind, .. } = &place.region;
            let is_error = *kind == Kind::Type && ["Error", "Exception"].iter().any(|it| name.ends_with(it));
            let is_raised = is_error && (place.code().contains("class ") || text.contains(&format!("{name}::")));
            let weight = match () {
                () if has_peers => score * AMONG_PEERS,
                () if is_raised => score * RAISED,
                () if self.request.resets_a_number_in(place.code()) => score * HAS_SETTING,
                () => score,
            };
            let is_named = is_named && !is_raised;
            places.extend((!(self.means.is_secret)(place.code())).then_some(Place { weight, is_named, ..place }));
        }
        Ok(best_first(places))
    }

    fn is_convincing(&self, places: &[Place]) -> bool {
        let words = self.request.terms_without_numbers();
        let holds = |place: &Place| shared_terms(&words, &format!("{} {}", place.region, place.code())).len();
        !self.means.map.files_in_text(&self.request.text).is_empty()
            || places.iter().take(3).any(|place| place.is_named || holds(place) >= CONVINCING_TERMS)
    }

    /// Where the last change was made.
    fn earlier_places(&self) -> Guided<Vec<Place>> {
        let mut places: Vec<Place> = Vec::new();
        for (path, line) in self.request.earlier.iter().flat_map(|earlier| &earlier.lines) {
            let region = self.means.map.regions_in(path)?.into_iter().find(|region| region.lines.contains(line));
            if let Some(region) = region.filter(|region| places.iter().all(|known| known.region != *region)) {
                places.push(self.place(region)?);
            }
        }
        places.retain(|place| !(self.means.is_secret)(place.code()));
        places.sort_by_key(|place| place.region.name.is_empty());
        Ok(places)
    }
}
