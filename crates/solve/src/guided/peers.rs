//! Finds the peers of a new definition: the functions that it belongs beside, and that show the model how to write it.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::DefinitionKind;

use super::place::Place;
use super::terms::shared_terms;
use super::{Guide, GuideResult};

/// The model is shown at most this many peers.
const MAX_PEERS: usize = 3;
/// The peers together may have this much code. The best one is shown whatever its size.
const PEER_BYTES: usize = 1500;
/// A class's heading or constructor is shown only if it is shorter than this.
const CLASS_CONTEXT_BYTES: usize = PEER_BYTES / 2;
/// One of the request's code tokens in a peer counts as much as this many of its terms.
const CODE_TOKEN_WEIGHT: f32 = 2.0;
/// Added to a peer's length before its score is normalised by length, so that tiny functions are not favoured.
const LENGTH_SMOOTHING: f32 = 200.0;

/// A type or a file that a new definition could go into.
struct Container {
    path: ProjectPath,
    /// The name of the type. It is empty for the top level of the file.
    owner: String,
}

impl Guide<'_, '_> {
    /// Returns functions of the type or the file that the request is about, most alike first. `name` is that of the new
    /// definition, if the request gives it.
    pub(super) fn find_peers(&self, name: Option<&str>, places: &[Place]) -> GuideResult<Vec<Place>> {
        for container in self.likely_containers(places)? {
            let mut peers = Vec::new();
            for region in self.resources.map.regions_in(&container.path)? {
                if !can_be_peer(&region) || region.owner != container.owner {
                    continue;
                }
                let place = self.place_at(region)?;
                let is_same_sort = name.is_some() || place.is_route() == places[0].is_route();
                if is_same_sort && !self.is_secret(place.code()) {
                    peers.push(Place { weight: self.likeness(&place), ..place });
                }
            }
            if !peers.is_empty() {
                return Ok(best_that_fit(peers));
            }
        }
        Ok(Vec::new())
    }

    /// Returns the heading and the constructor of a peer's type, which say what a method has to work with.
    pub(super) fn class_context(&self, peer: &Place) -> GuideResult<Vec<String>> {
        let Region { path, owner, .. } = &peer.region;
        let is_needed = |region: &Region| {
            let is_constructor = region.owner == *owner && matches!(region.name.as_str(), "__init__" | "constructor");
            !owner.is_empty() && (region.name == *owner || is_constructor) && *region != peer.region
        };
        let mut context = Vec::new();
        for region in self.resources.map.regions_in(path)?.into_iter().filter(is_needed) {
            let place = self.place_at(region)?;
            if place.code().len() < CLASS_CONTEXT_BYTES && !self.is_secret(place.code()) {
                context.push(place.code().to_owned());
            }
        }
        Ok(context)
    }

    /// Lists where the definition may belong, likeliest first: in the types that the request names, in the file that it
    /// names, or beside the best of `places`.
    fn likely_containers(&self, places: &[Place]) -> GuideResult<Vec<Container>> {
        let types = self.named_types()?.into_iter();
        let mut containers: Vec<_> = types.map(|region| Container { path: region.path, owner: region.name }).collect();

        let named_file = self.resources.map.files_in_text(&self.request.brief).first().copied();
        if let Some(file) = named_file {
            containers.push(Container { path: file.clone(), owner: String::new() });
        }
        let mut regions = places.iter().map(|place| &place.region);
        let nearest = regions.find(|region| can_be_peer(region) && named_file.is_none_or(|file| region.path == *file));
        if let Some(nearest) = nearest {
            containers.push(Container { path: nearest.path.clone(), owner: nearest.owner.clone() });
        }
        Ok(containers)
    }

    /// Returns the types that the request names, outside the tests.
    fn named_types(&self) -> GuideResult<Vec<Region>> {
        let (mut words, plain_words): (Vec<_>, Vec<_>) =
            self.request.tokens().map(|token| token.text).partition(|word| word.starts_with(char::is_uppercase));
        // A request for a method may name its type in lower case.
        if self.request.has_word("method") {
            words.extend(plain_words);
        }
        let mut types = Vec::new();
        for word in words {
            let name = capitalised(word.split('.').next().unwrap_or(word));
            let symbols = self.exact_symbols(&name)?.into_iter();
            types.extend(symbols.filter(|symbol| symbol.kind == DefinitionKind::Type && !symbol.is_test));
        }
        Ok(types)
    }

    /// Scores how well `place` matches the request, normalised by its length.
    fn likeness(&self, place: &Place) -> f32 {
        let count_terms = |text: &str| shared_terms(&self.request.terms, text).len() as f32;
        let code_tokens = self.request.code_tokens_gained("", place.code());
        let matches = code_tokens * CODE_TOKEN_WEIGHT + count_terms(&place.region.name) + count_terms(place.code());
        matches / (place.code().len() as f32 + LENGTH_SMOOTHING).sqrt()
    }
}

/// Whether `region` is a function or a route, outside the tests.
fn can_be_peer(region: &Region) -> bool {
    !region.is_test && (region.kind == DefinitionKind::Function || region.name.starts_with('/'))
}

/// Keeps the best peer, and as many of the next few as the model has room for.
fn best_that_fit(mut peers: Vec<Place>) -> Vec<Place> {
    peers.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    peers.truncate(MAX_PEERS);
    let mut bytes = 0;
    peers.retain(|peer| {
        let is_first = bytes == 0;
        bytes += peer.code().len();
        is_first || bytes <= PEER_BYTES
    });
    peers
}

fn capitalised(word: &str) -> String {
    let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
    format!("{}{rest}", initial.to_uppercase())
}
