//! Decides what a message gets in guided mode: talk, an answer, a repair or a change.

use kinglet_index::search_terms;
use kinglet_knowledge::Passage;
use kinglet_model::reading::asks_for_change;
use kinglet_protocol::Answer;
use kinglet_session::Env;
use kinglet_solve::guided::{Guide, GuideError, Intent, Place, ProposedChange};
use kinglet_workspace::Authority;

use super::message::GuidedMessage;
use crate::grounding::{self, Otherwise};
use crate::knowledge::Knowledge;

/// Talk with fewer search terms than this is not looked up in the knowledge base.
const MIN_SEARCH_TERMS: usize = 2;

pub enum Response {
    /// The model replies as it would in chat mode.
    Talk,
    /// The model answers from these passages, since the answer is not in the code.
    FromPassages(Vec<Passage>),
    Repair,
    Answer(String),
    Offer(ProposedChange),
}

pub struct Responder<'r, 'a> {
    pub env: &'r Env<'a>,
    pub authority: Authority,
    pub knowledge: &'r mut Knowledge,
    pub message: &'r GuidedMessage,
}

impl Responder<'_, '_> {
    pub fn respond(&mut self, guide: &mut Guide, intent: Intent) -> Result<Response, GuideError> {
        let message = self.message;
        let places = match &intent {
            Intent::Talk | Intent::Question if message.has_attachments => return Ok(Response::Talk),
            Intent::Talk if search_terms(&message.prompt).len() < MIN_SEARCH_TERMS => return Ok(Response::Talk),
            Intent::Repair => return Ok(Response::Repair),
            Intent::Uses(name) => return guide.uses(name).map(Response::Answer),
            Intent::Talk | Intent::NewFile(_) | Intent::Delete(_) => Vec::new(),
            _ => guide.places(&intent)?,
        };
        let names_code = places.first().is_some_and(|best| best.is_named);
        // The model also classifies unfamiliar instructions, such as "summarise this", as `Change`. With a document
        // attached and no sign of an edit, treat the message as talk.
        if message.has_document && intent == Intent::Change && !names_code && !asks_for_change(&message.prompt) {
            return Ok(Response::Talk);
        }
        if !names_code && !message.has_document {
            let passages = self.better_passages(&intent, &places);
            if !passages.is_empty() {
                return Ok(Response::FromPassages(passages));
            }
        }
        match intent {
            Intent::Talk => Ok(Response::Talk),
            Intent::Question if places.is_empty() && message.has_history => Ok(Response::Talk),
            Intent::Question => guide.answer(&places).map(Response::Answer),
            _ => self.change(guide, &intent, places).map(Response::Offer),
        }
    }

    /// The passages that answer the message better than the code at `places` would.
    fn better_passages(&mut self, intent: &Intent, places: &[Place]) -> Vec<Passage> {
        let code = places.first().map_or(String::new(), |best| format!("{} {}", best.region, best.code()));
        let otherwise = match intent {
            Intent::Talk => Otherwise::Talk,
            Intent::Question if places.is_empty() && !self.message.has_history => Otherwise::Nothing,
            Intent::Question => Otherwise::Explain(&code),
            _ if self.message.ends_as_question() => Otherwise::Change(&code),
            _ => return Vec::new(),
        };
        grounding::for_question(self.env, self.authority, self.knowledge, &self.message.prompt, otherwise)
    }

    fn change(&self, guide: &mut Guide, intent: &Intent, places: Vec<Place>) -> Result<ProposedChange, GuideError> {
        let places = if intent.needs_one_place() { pick_place(self.env, places)? } else { places };
        if self.message.has_document {
            self.env
                .user
                .warn("a guided change goes by your words, not by the document; give the values, or use /plan");
        }
        guide.work(intent, &places)
    }
}

/// Asks which of several likely places is meant. If the user is absent or unsure, all are kept, and trying candidate
/// changes decides between them.
fn pick_place(env: &Env, mut places: Vec<Place>) -> Result<Vec<Place>, GuideError> {
    let mut options: Vec<_> = Place::rivals(&places).iter().map(|place| place.region.to_string()).collect();
    let rivals = options.len();
    if rivals == 0 {
        return Ok(places);
    }
    options.push("Not sure; try them".to_owned());
    match env.user.choose("Which place do you mean?", options) {
        Ok(index) if index < rivals => Ok(vec![places.swap_remove(index).chosen()]),
        Err(Answer::No) => Err(GuideError::Nothing("no place was picked, so nothing was changed".to_owned())),
        _ => Ok(places),
    }
}
