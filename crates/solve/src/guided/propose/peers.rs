//! Finds the peers of a new definition: the functions that it belongs beside, and that show the model how to write it.

use kinglet_base::ProjectPath;
use kinglet_index::Region;
use kinglet_lang::DefinitionKind;
use std::cmp::Reverse;

use crate::draft::Draft;
use crate::error::RequestResult;
use crate::guided::excerpt::without_prose;
use crate::guided::place::Place;
use crate::guided::task::Assignment;
use crate::guided::wanted::NewFunction;
use crate::request::{Cue, Request, shared_terms};

/// The model is shown at most this many peers.
const MAX_PEERS: usize = 3;
/// A longer function takes the model long to read, and makes it write a long one too.
const LONG_PEER_BYTES: usize = 600;

static METHOD: Cue = Cue::new("method, classmethod, property, método, méthode, methode, метод, 方法, メソッド");
static BESIDE: Cue = Cue::new(
    "alongside, next to, beside, after, like, similar to, opposite of, inverse of, counterpart of, counterpart to",
);
static TOP_LEVEL: Cue = Cue::new("top-level, top level, module-level, module level, free function, standalone");

/// A type or a file that a new definition could go into.
struct Container {
    path: ProjectPath,
    /// The name of the type. It is empty for the top level of the file.
    owner: String,
}

/// Returns functions of the type or the file that the assignment is about, most alike first.
pub fn find_peers(assignment: &Assignment, function: &NewFunction, draft: &Draft) -> RequestResult<Vec<Place>> {
    let request = assignment.request;
    let wants_route = assignment.places.first().is_some_and(Place::is_route) && function.name.is_empty();
    for container in likely_containers(assignment, function, draft)? {
        let mut regions = draft.regions_in(&container.path)?;
        regions.retain(|region| can_be_peer(region) && region.owner == container.owner);
        let mut peers =
            regions.into_iter().map(|region| Place::at(region, draft)).collect::<RequestResult<Vec<_>>>()?;
        peers.retain(|peer| peer.is_route() == wants_route);
        peers.sort_by_cached_key(|peer| unlikeness(peer, request));
        peers.truncate(MAX_PEERS);
        if !peers.is_empty() {
            return Ok(peers);
        }
    }
    Ok(Vec::new())
}

/// Lists where the definition may belong, likeliest first: in the types that the request names, in the file that it
/// names, or beside the best of the places.
fn likely_containers(assignment: &Assignment, function: &NewFunction, draft: &Draft) -> RequestResult<Vec<Container>> {
    let request = assignment.request;
    let is_module =
        |name: &str| draft.map.files().iter().any(|file| file.as_str().split(['/', '.']).any(|part| part == name));
    let is_method = match &function.receiver {
        _ if request.says(&METHOD) => Some(true),
        _ if request.says(&TOP_LEVEL) => Some(false),
        Some(receiver) => Some(!is_module(receiver)),
        None => None,
    };
    let models =
        model_functions(request, draft)?.into_iter().filter(|region| is_method != Some(region.owner.is_empty()));
    let types = named_types(request, function, draft)?.into_iter().filter(|_| is_method != Some(false));
    let mut containers: Vec<_> = types.map(|region| Container { path: region.path, owner: region.name }).collect();

    containers.extend(models.map(|region| Container { path: region.path, owner: region.owner }));

    let named_file = draft.map.files_in_text(&request.brief).first().copied();
    if let Some(file) = named_file.filter(|_| is_method != Some(true)) {
        containers.push(Container { path: file.clone(), owner: String::new() });
    }
    let regions = assignment.places.iter().map(|place| &place.region);
    let near = regions.filter(|region| can_be_peer(region) && named_file.is_none_or(|file| region.path == *file));
    let fitting = near.filter(|region| is_method.is_none_or(|is_method| is_method != region.owner.is_empty()));
    containers.extend(fitting.map(|region| Container { path: region.path.clone(), owner: region.owner.clone() }));
    Ok(containers)
}

/// Returns the functions that the request wants the new one to be beside or like.
fn model_functions(request: &Request, draft: &Draft) -> RequestResult<Vec<Region>> {
    let mut functions = Vec::new();
    for cue in BESIDE.find_all(&request.prose) {
        if let Some(token) = Request::new(&request.brief[cue.end..]).tokens().find(|token| token.text != "the") {
            functions.extend(draft.symbols(token.text)?.into_iter().filter(can_be_peer));
        }
    }
    Ok(functions)
}

/// Returns the types that the request names, outside the tests.
fn named_types(request: &Request, function: &NewFunction, draft: &Draft) -> RequestResult<Vec<Region>> {
    let words = request.tokens().map(|token| token.text.split('.').next().unwrap_or_default());
    let (mut words, plain_words): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with(char::is_uppercase));
    // A request for a method may name its type in lower case.
    if request.says(&METHOD) || function.receiver.is_some() {
        words.extend(plain_words);
    }
    let mut types = Vec::new();
    for word in words {
        let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
        let symbols = draft.symbols(&format!("{}{rest}", initial.to_uppercase()))?.into_iter();
        types.extend(symbols.filter(|symbol| symbol.kind == DefinitionKind::Type && !symbol.is_test));
    }
    types.retain(|region| !region.name.ends_with("Error"));
    Ok(types)
}

/// Ranks a peer. A short one comes first, and then one that the request names, one that takes arguments, a public one,
/// and one with the request's words.
fn unlikeness(peer: &Place, request: &Request) -> impl Ord + use<> {
    let code = without_prose(&peer.source, &peer.span);
    let name = &peer.region.name;
    let takes_arguments = peer.signature().is_some_and(|signature| !signature.parameters.is_empty());
    let shared = shared_terms(&request.terms, &code).len();
    (
        code.len() > LONG_PEER_BYTES,
        !request.has_word(name),
        !takes_arguments,
        name.starts_with('_'),
        Reverse(shared),
        code.len(),
    )
}

/// Whether `region` is a function or a route, outside the tests.
fn can_be_peer(region: &Region) -> bool {
    !region.is_test && (region.kind == DefinitionKind::Function || region.name.starts_with('/'))
}
