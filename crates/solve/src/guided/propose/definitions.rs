//! Proposes a function, method or route after its best peer: a similar existing definition, which the model is shown as
//! an example of the style.

use kinglet_base::indentation;
use kinglet_index::Region;
use kinglet_lang::Family;

use super::repairs::repaired;
use super::{Proposer, replacing};
use crate::draft::Draft;
use crate::edit::Patch;
use crate::edit::names::word_starts;
use crate::error::RequestResult;
use crate::guided::excerpt::without_prose;
use crate::guided::locate::is_constructor;
use crate::guided::place::Place;
use crate::guided::task::Assignment;
use crate::guided::tools::Tools;
use crate::guided::wanted::NewFunction;
use crate::operation::export_like_peer;
use crate::prompting::Blank;
use crate::request::Request;
use crate::witness::Witness;

const DEFINITION_TOKENS: usize = 100;
/// The model writes this many definitions in each turn.
const SAMPLES: usize = 6;
const MAX_TURNS: u32 = 2;
/// The model is shown at most this much of the peers and their class. The best peer is shown whatever its size.
const CONTEXT_BYTES: usize = 900;

pub struct Definitions {
    /// The name that the request gives the definition, or nothing.
    name: String,
    /// The definition that the new one goes after.
    peer: Place,
    blank: Blank,
    /// The line that goes above the definition, or nothing.
    decorator: String,
    /// One of several examples in the request. The likeliest definition is repaired until it passes.
    example: Option<Witness>,
    likeliest: Option<Patch>,
    turn: u32,
}

impl Definitions {
    /// Builds the prompt from `peers`, of which there is at least one, best first.
    pub fn new(
        assignment: &Assignment,
        function: &NewFunction,
        peers: &[Place],
        draft: &Draft,
        tools: &Tools,
    ) -> RequestResult<Self> {
        let peer = &peers[0];
        let class = class_context(peer, draft)?;
        let mut shown: Vec<&Place> = Vec::new();
        let mut bytes = 0;
        for place in [peer].into_iter().chain(&class).chain(&peers[1..]).filter(|place| !tools.is_secret(place.code()))
        {
            let size = without_prose(&place.source, &place.span).len();
            if shown.is_empty()
                || (bytes + size <= CONTEXT_BYTES && shown.iter().all(|known| known.region != place.region))
            {
                bytes += size;
                shown.push(place);
            }
        }
        // A small model pays most attention to the end of its prompt, so the best peer goes last.
        shown.sort_by_key(|place| (place.region == peer.region, place.span.start));
        let blank = Blank {
            task: "Add the function that the comment describes.".to_owned(),
            language: peer.language_name(),
            context: shown.iter().map(|place| without_prose(&place.source, &place.span) + "\n\n").collect(),
            opening: opening_like(peer, function),
            is_definition: true,
            max_tokens: DEFINITION_TOKENS,
            ..Blank::default()
        };
        let blank = blank.under_comment(&assignment.wording());
        let decorator = decorator(peer, assignment.request);
        Ok(Self {
            name: function.name.clone(),
            peer: peer.clone(),
            blank,
            decorator,
            example: None,
            likeliest: None,
            turn: 0,
        })
    }

    /// Lets repair mend the model's attempt, if there are enough `examples` for the others to judge the result.
    pub fn with_examples(self, mut examples: Vec<Witness>) -> Self {
        Self { example: examples.pop().filter(|_| !examples.is_empty()), ..self }
    }

    /// Repairs `attempt`, and returns it unless that changed anything besides the new definition.
    fn mended(
        &self,
        mut attempt: Patch,
        example: &Witness,
        draft: &Draft,
        tools: &mut Tools,
    ) -> RequestResult<Option<Patch>> {
        let Some((patch, _)) = repaired(&draft.with(attempt.clone()), example, tools)? else { return Ok(None) };
        let (above, below) = self.peer.source.text.split_at(self.peer.whole_definition().end);
        let only_adds = patch.values().all(|text| text.starts_with(above) && text.ends_with(below));
        attempt.extend(patch);
        Ok(only_adds.then_some(attempt))
    }

    /// Returns the patch that adds `code`, and makes it as public as its peer.
    fn patch(&self, code: &str, draft: &Draft) -> RequestResult<Patch> {
        let Region { path, name, owner, .. } = &self.peer.region;
        let end = self.peer.whole_definition().end;
        let mut added =
            draft.with(replacing(&self.peer, end..end, &format!("{}{}{code}", self.peer.gap(), self.decorator)));
        if owner.is_empty() && !self.name.is_empty() {
            export_like_peer(&mut added, path, &self.name, name)?;
        }
        let earlier = draft.patch();
        Ok(added.patch().into_iter().filter(|(path, text)| earlier.get(path) != Some(text)).collect())
    }
}

impl Proposer for Definitions {
    fn propose(&mut self, draft: &Draft, tools: &mut Tools) -> RequestResult<Option<Vec<Patch>>> {
        if let Some(attempt) = self.likeliest.take()
            && let Some(example) = self.example.take()
        {
            return Ok(Some(self.mended(attempt, &example, draft, tools)?.into_iter().collect()));
        }
        if self.turn == MAX_TURNS {
            return Ok(None);
        }
        tools.doing("Writing candidates");
        let definitions = tools.fill(&self.blank, SAMPLES, self.turn)?;
        self.turn += 1;
        let patches = definitions.iter().map(|code| self.patch(code, draft)).collect::<RequestResult<Vec<_>>>()?;
        self.likeliest = patches.first().cloned();
        Ok(Some(patches))
    }
}

/// Returns the heading and the constructor of a peer's type, which say what a method has to work with.
fn class_context(peer: &Place, draft: &Draft) -> RequestResult<Vec<Place>> {
    let Region { path, owner, .. } = &peer.region;
    let is_needed = |region: &Region| {
        !owner.is_empty() && (region.name == *owner || (region.owner == *owner && is_constructor(region)))
    };
    draft.regions_in(path)?.into_iter().filter(is_needed).map(|region| Place::at(region, draft)).collect()
}

/// Returns the line that makes a Python method a property, if the request asks for one.
fn decorator(peer: &Place, request: &Request) -> String {
    let is_python_method = peer.source.language.is_python() && !peer.region.owner.is_empty();
    let is_wanted = is_python_method && request.has_word("property");
    if is_wanted { format!("{}@property\n", indentation(peer.code())) } else { String::new() }
}

/// Returns the start of the new definition, for the model to continue: the keywords of `peer`, and then as much of the
/// name and the signature as the request gives.
fn opening_like(peer: &Place, function: &NewFunction) -> String {
    if peer.is_route() {
        return peer.code().split(['(', '.']).next().unwrap_or_default().to_owned();
    }
    let heading = peer.source.text[peer.heading()..].lines().next().unwrap_or_default();
    // These languages put the return type before the name. The new function's type may differ, so it is not copied.
    let begins_with_type = matches!(peer.source.language.family(), Family::C | Family::Java);
    let Some(name_start) = word_starts(heading, &peer.region.name).next().filter(|_| !begins_with_type) else {
        return indentation(heading).to_owned();
    };
    let is_python_method = peer.source.language.is_python() && !peer.region.owner.is_empty();
    let lacks_types = matches!(peer.source.language.family(), Family::Rust | Family::Go);
    let signature = match function.signature.as_deref() {
        Some(signature) if lacks_types && !signature.contains([':', ' ']) => String::new(),
        Some(signature) if is_python_method && !signature.starts_with("(self") => format!("(self, {}", &signature[1..]),
        Some(signature) => signature.to_owned(),
        None if function.name.is_empty() => String::new(),
        None => "(".to_owned(),
    };
    let keywords = heading[..name_start].replace("async ", "");
    let is_assigned = heading[name_start + peer.region.name.len()..].starts_with(" =");
    format!("{keywords}{}{}", function.name, if is_assigned { "" } else { &signature }).trim_end().to_owned()
}
