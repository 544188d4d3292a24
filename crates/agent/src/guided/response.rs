//! Decides what a message gets in guided mode: talk, an answer, a review, a repair or a change.

use kinglet_index::search_terms;
use kinglet_knowledge::Passage;
use kinglet_model::reading::asks_for_change;
use kinglet_protocol::{Answer, Event};
use kinglet_session::Env;
use kinglet_session::conversation::Subject;
use kinglet_solve::guided::{AnswerPart, Guide, Place, ProposedChange, RequestError, RequestKind};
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
    Review,
    Repair,
    /// This answer has been shown.
    Answered(String, Option<Subject>),
    Offer(Box<ProposedChange>),
}

pub struct Responder<'r, 'a> {
    pub env: &'r Env<'a>,
    pub authority: Authority,
    pub knowledge: &'r mut Knowledge,
    pub message: &'r GuidedMessage,
}

impl Responder<'_, '_> {
    pub fn respond(&mut self, guide: &mut Guide, kind: RequestKind) -> Result<Response, RequestError> {
        match kind {
            RequestKind::Talk => Ok(self.talk()),
            RequestKind::Review => Ok(Response::Review),
            RequestKind::Repair => Ok(Response::Repair),
            RequestKind::Question => self.answer(guide),
            RequestKind::Edit => self.edit(guide),
        }
    }

    fn talk(&mut self) -> Response {
        let is_worth_a_search =
            search_terms(&self.message.prompt).len() >= MIN_SEARCH_TERMS && !self.message.has_attachments;
        is_worth_a_search.then(|| self.passages(Otherwise::Talk)).flatten().unwrap_or(Response::Talk)
    }

    fn answer(&mut self, guide: &mut Guide) -> Result<Response, RequestError> {
        if let Some(uses) = guide.uses()? {
            self.env.user.show(Event::Text(uses.clone()));
            return Ok(Response::Answered(uses, None));
        }
        let places = guide.places()?;
        let best = places.first();
        let names_code = best.is_some_and(|best| best.is_named && self.message.prompt.contains(&best.region.name));
        if !names_code {
            let code = best.map_or(String::new(), |best| format!("{} {}", best.region, best.code()));
            let is_lost = places.is_empty() && !self.message.has_history;
            if self.message.has_attachments {
                return Ok(Response::Talk);
            }
            if let Some(response) = self.passages(if is_lost { Otherwise::Nothing } else { Otherwise::Explain(&code) })
            {
                return Ok(response);
            }
            if guide.is_general(&places, self.message.has_history)? {
                return Ok(Response::Talk);
            }
        }
        self.answer_from(guide, &places)
    }

    fn answer_from(&self, guide: &mut Guide, places: &[Place]) -> Result<Response, RequestError> {
        let mut text = String::new();
        guide.answer(places, &mut |part| match part {
            AnswerPart::Lines(lines) => self.env.user.note(lines),
            AnswerPart::Words(words) => {
                text += &words;
                self.env.user.show(Event::Text(words));
            }
        })?;
        let lines = places.iter().take(1).map(|best| (best.region.path.clone(), best.region.heading)).collect();
        Ok(Response::Answered(text, Some(Subject { lines, ..Subject::default() })))
    }

    fn edit(&self, guide: &mut Guide) -> Result<Response, RequestError> {
        if self.message.has_document {
            // An instruction such as "summarise this" is about the document.
            if !asks_for_change(&self.message.prompt) && !guide.places()?.first().is_some_and(|best| best.is_named) {
                return Ok(Response::Talk);
            }
            self.env
                .user
                .warn("a guided change goes by your words, not by the document; give the values, or use /plan");
        }
        Ok(Response::Offer(Box::new(guide.edit(&|places| pick_place(self.env, places))?)))
    }

    /// Returns the passages of the knowledge base that serve the message better than `otherwise` would, if any do.
    fn passages(&mut self, otherwise: Otherwise) -> Option<Response> {
        if self.message.has_document {
            return None;
        }
        let passages =
            grounding::for_question(self.env, self.authority, self.knowledge, &self.message.prompt, otherwise);
        (!passages.is_empty()).then_some(Response::FromPassages(passages))
    }
}

/// Asks which of several likely places is meant. If the user is absent or unsure, all are kept, and the witnesses decide
/// between them.
fn pick_place(env: &Env, mut places: Vec<Place>) -> Result<Vec<Place>, RequestError> {
    let mut options: Vec<_> = Place::rivals(&places).iter().map(|place| place.region.to_string()).collect();
    let rivals = options.len();
    if rivals == 0 {
        return Ok(places);
    }
    options.push("Not sure; try them".to_owned());
    match env.user.choose("Which place do you mean?", options) {
        Ok(index) if index < rivals => Ok(vec![places.swap_remove(index).chosen()]),
        Err(Answer::No) => Err(RequestError::Declined("no place was picked, so nothing was changed".to_owned())),
        _ => Ok(places),
    }
}
