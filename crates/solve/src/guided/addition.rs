//! Adds a function, method or route after its nearest peer, which the model sees and copies the style of.

use kinglet_index::Region;
use kinglet_lang::{Family, Kind, line_offset};
use kinglet_workspace::edit::indentation;
use std::collections::HashSet;

use super::asking::{Blank, by_agreement};
use super::places::{Place, shared_terms};
use super::remarks::without_remarks;
use super::request::is_name;
use super::{Extent, Guide, Guided, Offer};
use crate::edit::names::word_starts;
use crate::edit::{Edit, Patch};

const PEERS: usize = 3;
const CONTEXT_BYTES: usize = 1500;
const DEFINITION_TOKENS: usize = 200;
const SAMPLES: usize = 8;
const MOST_ROUNDS: u32 = 6;
const MOST_VERIFIED: usize = 4;
/// In nats. No test runs the new code, and each line is one more that may be wrong.
const LINE: f32 = 0.15;
const UNUSED_PARAMETER: f32 = 1.5;

impl Guide<'_, '_> {
    pub(super) fn add_definition(&mut self, name: Option<&str>, places: &[Place]) -> Guided<Offer> {
        let peers = self.peers(name, places)?;
        let Some(peer) = peers.first() else { return self.change(places, Extent::Any) };
        let (path, text) = (&peer.region.path, &peer.source.text);
        self.decided(format!("Adding {} after {}", name.unwrap_or("it"), peer.region));
        let gap = if peer.source.language.is_python() && peer.region.owner.is_empty() { "\n\n\n" } else { "\n\n" };
        let mut shown = self.surroundings(peer)?;
        shown.extend(peers.iter().rev().map(|peer| peer.code().to_owned()));
        let blank = Blank {
            task: self.request.brief.clone(),
            language: peer.source.language.name,
            context: shown.join(gap) + gap,
            opening: opening(peer, name),
            below: None,
            is_prose: false,
            is_definition: true,
            max_tokens: DEFINITION_TOKENS,
        };
        let mut seen = HashSet::new();
        let offer = self.rounds(MOST_ROUNDS, |guide, round| {
            guide.doing("Writing candidates");
            let samples = guide.fill(&blank, SAMPLES, round)?;
            let mut verified = 0;
            for code in by_agreement(samples, |code| {
                let bare = without_remarks(code);
                guide.request.coverage(code)
                    - bare.lines().count() as f32 * LINE
                    - unused_parameters(&bare) as f32 * UNUSED_PARAMETER
            }) {
                let added =
                    Edit::new(peer.span.end..peer.span.end, format!("{gap}{code}")).apply(text).unwrap_or_default();
                let defined = new_names(peer, &added);
                let is_about_it = defined.iter().any(|it| !shared_terms(&guide.request.terms, it).is_empty())
                    || guide.request.marks_gained("", &code) > 0.0;
                let is_right = !defined.is_empty() && name.map_or(is_about_it, |name| defined == [name]);
                if !is_right || verified == MOST_VERIFIED || !seen.insert(code) {
                    continue;
                }
                let Some(added) = guide.sound(path, exported(added, &peer.region, &defined[0]))? else { continue };
                verified += 1;
                if let Some(offer) = guide.verified(&Patch::from([(path.clone(), added)]))? {
                    return Ok(Some(offer));
                }
            }
            Ok(None)
        })?;
        offer.map_or_else(|| self.gave_up(path), Ok)
    }

    /// Functions of the type or file that the request is about, most alike first.
    fn peers(&self, name: Option<&str>, places: &[Place]) -> Guided<Vec<Place>> {
        let mut types = Vec::new();
        // Whoever asks for a method may write its type's name as a plain word.
        let (named, plain): (Vec<_>, Vec<_>) =
            self.request.tokens().map(|(word, _)| word).partition(|word| word.starts_with(char::is_uppercase));
        for word in named.into_iter().chain(plain.into_iter().filter(|_| self.request.has_word("method"))) {
            let mut letters = word.split('.').next().unwrap_or(word).chars();
            let word = &String::from_iter(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters));
            types.extend(self.exact_symbols(word)?.into_iter().filter(|it| it.kind == Kind::Type && !it.is_test));
        }
        let files = self.means.map.files_in_text(&self.request.brief);
        let is_peer =
            |region: &Region| !region.is_test && (region.kind == Kind::Function || region.name.starts_with('/'));
        let nearest = places
            .iter()
            .map(|place| &place.region)
            .find(|it| is_peer(it) && files.first().is_none_or(|file| it.path == **file));
        let mut homes = Vec::from_iter(types.into_iter().map(|it| (it.path, it.name)));
        homes.extend(files.first().map(|file| ((*file).clone(), String::new())));
        homes.extend(nearest.map(|it| (it.path.clone(), it.owner.clone())));
        for (path, owner) in homes {
            let mut peers = Vec::new();
            for region in self.means.map.regions_in(&path)?.into_iter().filter(|it| is_peer(it) && it.owner == owner) {
                let place = self.place(region)?;
                let shared = |text: &str| shared_terms(&self.request.terms, text).len() as f32;
                let marks = self.request.marks_gained("", place.code());
                let is_like = name.is_some() || place.is_route() == places[0].is_route();
                let weight = (marks * 2.0 + shared(&place.region.name) + shared(place.code()))
                    / (place.code().len() as f32 + 200.0).sqrt();
                peers.extend((is_like && !(self.means.is_secret)(place.code())).then_some(Place { weight, ..place }));
            }
            peers.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            let mut bytes = 0;
            peers.truncate(PEERS);
            let fits = |peer: &Place| {
                let is_first = bytes == 0;
                bytes += peer.code().len();
                is_first || bytes <= CONTEXT_BYTES
            };
            peers.retain(fits);
            if !peers.is_empty() {
                return Ok(peers);
            }
        }
        Ok(Vec::new())
    }

    /// The heading and constructor of a peer's type, which say what a method has to work with.
    fn surroundings(&self, peer: &Place) -> Guided<Vec<String>> {
        let Region { path, owner, .. } = &peer.region;
        let is_needed = |it: &Region| {
            let constructs = it.owner == *owner && ["__init__", "constructor"].contains(&it.name.as_str());
            !owner.is_empty() && (it.name == *owner || constructs) && *it != peer.region
        };
        let places = self.means.map.regions_in(path)?.into_iter().filter(is_needed).map(|region| self.place(region));
        let places = places.collect::<Guided<Vec<_>>>()?;
        let may_be_shown = |code: &&str| code.len() < CONTEXT_BYTES / 2 && !(self.means.is_secret)(code);
        Ok(places.iter().map(Place::code).filter(may_be_shown).map(str::to_owned).collect())
    }
}

/// Each is a part of the request that the body forgot.
fn unused_parameters(code: &str) -> usize {
    let list = code.lines().next().and_then(|heading| heading.split_once('(')?.1.split(')').next()).unwrap_or_default();
    let names = list.split(',').map(|parameter| parameter.split([':', '=']).next().unwrap_or_default().trim());
    names.filter(|name| is_name(name) && *name != "self" && word_starts(code, name).count() == 1).count()
}

/// How the peer begins, up to its name, and then the new name.
fn opening(peer: &Place, name: Option<&str>) -> String {
    let heading =
        peer.source.text[line_offset(&peer.source.text, peer.region.heading)..].lines().next().unwrap_or_default();
    let names_first = !matches!(peer.source.language.family(), Family::C | Family::Java);
    match word_starts(heading, &peer.region.name).next().filter(|_| names_first && !peer.is_route()) {
        Some(at) => {
            format!("{}{}", heading[..at].replace("async ", ""), name.unwrap_or_default()).trim_end().to_owned()
        }
        None if peer.is_route() => peer.code().split(['(', '.']).next().unwrap_or_default().to_owned(),
        None => indentation(heading).to_owned(),
    }
}

/// What `text` defines that the peer's file did not. Empty if it defines something twice.
fn new_names(peer: &Place, text: &str) -> Vec<String> {
    let names = |text: &str| {
        Vec::from_iter(
            kinglet_index::regions(&peer.region.path, text)
                .into_iter()
                .filter(|it| !it.name.is_empty())
                .map(|it| (it.owner, it.name)),
        )
    };
    let old = names(&peer.source.text);
    names(text).into_iter().filter(|it| !old.contains(it)).map(|(_, name)| name).collect()
}

/// A CommonJS module that exports the peer exports the new function too.
fn exported(text: String, peer: &Region, name: &str) -> String {
    let list = text.find("module.exports = {").filter(|_| peer.owner.is_empty());
    let at = list.and_then(|start| Some(start + word_starts(&text[start..], &peer.name).next()? + peer.name.len()));
    at.and_then(|at| Edit::new(at..at, format!(", {name}")).apply(&text)).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_parameter_that_the_body_ignores_is_counted() {
        let bodies = ["len(self.loans)", "self.loans.count(member)"];
        let counts =
            bodies.map(|body| super::unused_parameters(&format!("def f(self, member: str):\n  return {body}")));
        assert_eq!(counts, [1, 0]);
    }
}
