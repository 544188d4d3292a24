//! Has the model word an answer, and passes on each of its sentences that the code bears out.
//!
//! Left to itself, a small model opens with a yes or a no that it has not thought about, and then argues for that. So
//! it is made to quote the code first, and to draw its conclusion from the quotation. It often misquotes, so the real
//! line that is nearest to its quotation is put in its mouth.

use kinglet_base::Finish;
use kinglet_model::{ChatEvent, ChatRequest, Message, ModelError, Role};
use lazy_regex::regex;

use super::evidence::Evidence;
use super::quotation::Quotation;
use super::speech::Speech;
use crate::edit::names::contains_word;
use crate::error::RequestResult;
use crate::guided::tools::Tools;
use crate::prompting::{few_shot_messages, side_request};
use crate::request::Request;

const ANSWER_TOKENS: usize = 90;
const QUOTATION_TOKENS: usize = 32;
/// An account of a definition has at most this many sentences. A small model's later ones drift away from the code.
const MAX_SENTENCES: usize = 2;
/// At most this many of a message's questions are answered.
const MAX_QUESTIONS: usize = 2;
/// How the answers in the prompt's examples begin.
const OPENING: &str = "The code has `";

/// A conversation with the model about the evidence for one request.
pub struct Interview<'i, 's> {
    request: &'i Request,
    evidence: &'i Evidence,
    messages: Vec<Message>,
    speech: &'i mut Speech<'s>,
}

impl<'i, 's> Interview<'i, 's> {
    pub fn new(request: &'i Request, evidence: &'i Evidence, speech: &'i mut Speech<'s>) -> Self {
        Self { request, evidence, messages: Vec::new(), speech }
    }

    /// Has the model give an account of the definition `name`.
    pub fn describe(mut self, name: &str, tools: &mut Tools) -> RequestResult<()> {
        self.put(&self.request.brief);
        self.listen(&format!("`{name}`"), MAX_SENTENCES, tools)
    }

    /// Has the model answer each of the request's questions in turn, since of several it would answer only one.
    pub fn find_facts(mut self, tools: &mut Tools) -> RequestResult<()> {
        if !tools.resources.model.info().can_prefill {
            self.put(&self.request.brief);
            return self.listen("", MAX_SENTENCES, tools);
        }
        let mut quotations = Vec::new();
        for question in self.request.questions().into_iter().take(MAX_QUESTIONS) {
            self.put(question);
            let Some(quotation) = self.quotation(question, tools)? else {
                self.messages.push(Message::new(Role::Assistant, "The code does not say."));
                continue;
            };
            let opening = if self.request.is_english() { format!("{quotation}, so") } else { format!("{quotation}:") };
            if !quotations.contains(&quotation) {
                self.speech.begin(&quotation);
            }
            self.listen(&opening, 1, tools)?;
            self.speech.break_off();
            quotations.push(quotation);
        }
        Ok(())
    }

    fn put(&mut self, question: &str) {
        let question = format!("Question: {}?", question.trim_end_matches('?'));
        if self.messages.is_empty() {
            let first = self.evidence.listings() + &question;
            self.messages = few_shot_messages(include_str!("../../../prompts/answer.txt"), first);
        } else {
            self.messages.push(Message::new(Role::User, question));
        }
    }

    /// Has the model quote the code, and returns the opening of an answer with the real words. A default that
    /// `question` asks for overrules the model.
    fn quotation(&self, question: &str, tools: &mut Tools) -> RequestResult<Option<String>> {
        let prompt = ChatRequest {
            prefill: OPENING.to_owned(),
            stop: vec!["`".to_owned()],
            ..side_request(self.messages.clone(), QUOTATION_TOKENS)
        };
        let quoted = tools.resources.model.chat(&prompt, tools.resources.cancel, &mut |_| {})?.text;
        tracing::debug!(evidence = self.evidence.listings(), quoted, "answered");
        let lines: Vec<_> = self.evidence.lines().collect();
        let comments: Vec<_> = self.evidence.notes().collect();
        let terms = self.request.terms_besides(self.evidence.subject());
        let question = Request::new(question);
        let default = self.evidence.default_asked_for(&question);
        let nearest = Quotation::nearest(&quoted, &lines, &comments).filter(|real| real.bears_on(&terms));
        let echo = Quotation::echoing(&question.terms_besides(self.evidence.subject()), &comments);
        let real = default.as_deref().map(Quotation::Code).or(nearest).or(echo);
        Ok(real.map(|real| real.opening(self.request.is_english())))
    }

    /// Has the model go on from `opening` for at most `most` sentences.
    fn listen(&mut self, opening: &str, most: usize, tools: &mut Tools) -> RequestResult<()> {
        let known = self.evidence.listings() + &self.request.text;
        let prefill = if tools.resources.model.info().can_prefill { opening.to_owned() } else { String::new() };
        let prompt = ChatRequest { prefill, ..side_request(self.messages.clone(), ANSWER_TOKENS) };
        let mut said = Vec::new();
        stream_sentences(&prompt, most, tools, &mut |sentence| {
            tracing::debug!(sentence, "answered");
            let sentence = regex!(r"(\w\.[a-z]{1,4}):\d+(?:[-:]\d+)?").replace_all(sentence, "$1");
            let is_repeated = self.messages.iter().any(|earlier| earlier.content == sentence);
            if is_grounded(&sentence, &known) && !is_repeated {
                self.speech.say(&sentence);
                said.push(sentence.into_owned());
            }
        })?;
        let reply = if said.is_empty() { opening.to_owned() } else { said.join(" ") };
        self.messages.push(Message::new(Role::Assistant, reply));
        Ok(())
    }
}

/// Passes each of the first `most` sentences of the model's reply to `on_sentence`, once it is whole.
fn stream_sentences(
    prompt: &ChatRequest,
    most: usize,
    tools: &mut Tools,
    on_sentence: &mut dyn FnMut(&str),
) -> RequestResult<()> {
    let enough = tools.resources.cancel.child_token();
    let mut sentences = 0;
    let mut pending = prompt.prefill.clone();
    let result = tools.resources.model.chat(prompt, &enough, &mut |event| {
        let ChatEvent::Text(more) = event else { return };
        pending += &more;
        while let Some(end) = end_of_sentence(&pending).filter(|_| !enough.is_cancelled()) {
            on_sentence(pending.drain(..end).as_str().trim());
            sentences += 1;
            if sentences == most {
                enough.cancel();
            }
        }
    });
    match result {
        Ok(reply) if reply.finish == Finish::Stop && sentences < most && !pending.trim().is_empty() => {
            on_sentence(pending.trim())
        }
        Ok(_) => {}
        Err(ModelError::Cancelled) if !tools.resources.cancel.is_cancelled() => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

/// Returns the end of the first sentence of `text`, if another has begun.
fn end_of_sentence(text: &str) -> Option<usize> {
    let mut ends = regex!(r"[.!?]\s+[A-Z`]|[。！？]|[^:\s]\n\n").find_iter(text);
    let end = ends.find(|end| text[..end.start()].matches('`').count().is_multiple_of(2))?;
    Some(text.ceil_char_boundary(end.start() + 1))
}

/// Whether each name and number in `sentence` occurs in `known`, and it denies nothing that a few lines cannot rule out.
fn is_grounded(sentence: &str, known: &str) -> bool {
    if regex!(r"(?i)\bthere(?: is|'s| are) no\b|\b(?:does not|doesn't) (?:specify|exist|provide)").is_match(sentence) {
        return false;
    }
    let without_separators = regex!(r"(\d),(\d{3})\b").replace_all(sentence, "$1$2");
    let sentence = Request::new(&without_separators);
    let mut parts = sentence.names().into_iter().chain(sentence.numbers());
    parts.all(|part| contains_word(known, part) || contains_word(&known.replace('_', ""), part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_may_have_only_the_names_and_numbers_of_the_evidence() {
        let known = "def send(retry_limit=1_000): post()";
        for (sentence, expected) in [
            ("It tries 1,000 times, see `retry_limit`.", true),
            ("There is no way to stop it.", false),
            ("It tries 3 times.", false),
            ("It calls back_off() first.", false),
        ] {
            assert_eq!(is_grounded(sentence, known), expected, "{sentence}");
        }
    }
}
