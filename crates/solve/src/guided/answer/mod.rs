//! Answers questions from evidence: a few lines of the code, and what came of running it.
//!
//! Invariant: every name and number in an answer occurs in the evidence or in the question. A sentence that has any
//! other is not shown.

mod evidence;
mod experiment;
mod uses;

pub use experiment::try_call;
pub use uses::uses;

use kinglet_base::Finish;
use kinglet_model::{ChatEvent, ChatRequest, ModelError};
use lazy_regex::regex;

use super::locate::is_convincing;
use super::place::Place;
use super::tools::Tools;
use crate::draft::Draft;
use crate::edit::names::contains_word;
use crate::error::{RequestResult, decline};
use crate::prompting::{few_shot_messages, side_request};
use crate::request::{Cue, Request};
use evidence::Evidence;

const ANSWER_TOKENS: usize = 90;
/// An answer has at most this many sentences. A small model's later ones drift away from the code.
const MAX_SENTENCES: usize = 2;

static WHICH_PLACE: Cue = Cue::new("where, which function, which method, which file, which class, which module");

/// A part of an answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AnswerPart {
    /// The lines of code that the answer rests on, each after its file and number.
    Lines(String),
    /// The next words of the answer.
    Words(String),
}

/// Answers `request` from the best of `places`.
pub fn answer(
    request: &Request,
    places: &[Place],
    project: &Draft,
    tools: &mut Tools,
    on_part: &mut dyn FnMut(AnswerPart),
) -> RequestResult<()> {
    if places.is_empty() {
        return decline("nothing in the project matches those words; try the words that its code would use");
    }
    let evidence = Evidence::gather(request, places, project, tools)?;
    on_part(AnswerPart::Lines(evidence.best_lines(&request.terms)));

    let seen: String =
        experiment::run(request, places, project, tools)?.iter().map(|outcome| format!("{outcome}\n")).collect();
    if !seen.is_empty() {
        on_part(AnswerPart::Words(seen.clone()));
    }
    // What was seen needs no explanation from code that may have nothing to do with it.
    let is_explainable =
        if seen.is_empty() { is_convincing(request, places) } else { request.has_word(&places[0].region.name) };
    let mut said = String::new();
    if is_explainable {
        tools.doing("Answering");
        let opening = opening(request, &places[0], !seen.is_empty());
        said = explain(request, &(evidence.listings() + &seen), opening, tools, on_part)?;
    }
    if said.is_empty() && seen.is_empty() {
        return decline("could not answer that from the code; the lines above are the likeliest place to look");
    }
    let gap = if said.is_empty() { "" } else { "\n" };
    let defaults = defaults_mentioned(&places[0], &said);
    on_part(AnswerPart::Words(format!("{gap}{defaults}{}", evidence.references(&said))));
    Ok(())
}

/// Lists the default values of a function's parameters, if `answer` names one of them. A small model often gives the
/// name where the value was asked for.
fn defaults_mentioned(function: &Place, answer: &str) -> String {
    let mut parameters = function.signature().map_or(Vec::new(), |signature| signature.parameters);
    parameters.retain(|parameter| parameter.declaration.contains('='));
    if !parameters.iter().any(|parameter| answer.contains(&format!("`{}`", parameter.name))) {
        return String::new();
    }
    let defaults: Vec<_> = parameters.iter().map(|parameter| format!("`{}`", parameter.declaration)).collect();
    format!("The defaults are {}.\n", defaults.join(", "))
}

/// Returns the first words of the answer. Left to itself, a small model opens with a yes or a no that it has not thought
/// about, and then argues for that. Made to begin with the code, it describes what is there.
fn opening(request: &Request, best: &Place, has_outcome: bool) -> String {
    match &best.region.name {
        _ if has_outcome => "That is because".to_owned(),
        // To begin with a name would be to give the answer.
        _ if request.says(&WHICH_PLACE) => String::new(),
        name if best.is_function() => format!("`{name}`"),
        _ => "The code says `".to_owned(),
    }
}

/// Has the model answer `request` from `context`, and returns all that was shown of its reply.
fn explain(
    request: &Request,
    context: &str,
    opening: String,
    tools: &mut Tools,
    on_part: &mut dyn FnMut(AnswerPart),
) -> RequestResult<String> {
    let known = format!("{context}\n{}", request.text);
    let messages =
        few_shot_messages(include_str!("../../../prompts/answer.txt"), format!("{context}Question: {}", request.brief));
    // An English opening would keep the model from answering in the language of the question.
    let may_prefill = tools.resources.model.info().can_prefill && (request.is_english() || opening.starts_with('`'));
    let prompt = ChatRequest {
        prefill: if may_prefill { opening } else { String::new() },
        ..side_request(messages, ANSWER_TOKENS)
    };
    let mut said = String::new();
    stream_sentences(&prompt, tools, &mut |sentence| {
        let sentence = regex!(r"(\w\.[a-z]{1,4}):\d+(?:[-:]\d+)?").replace_all(sentence, "$1");
        if is_grounded(&sentence, &known) {
            let words = if said.is_empty() { sentence.into_owned() } else { format!(" {sentence}") };
            said += &words;
            on_part(AnswerPart::Words(words));
        }
    })?;
    Ok(said)
}

/// Passes each of the first few sentences of the model's reply to `on_sentence`, once it is whole.
fn stream_sentences(prompt: &ChatRequest, tools: &mut Tools, on_sentence: &mut dyn FnMut(&str)) -> RequestResult<()> {
    let enough = tools.resources.cancel.child_token();
    let mut sentences = 0;
    let mut pending = prompt.prefill.clone();
    let result = tools.resources.model.chat(prompt, &enough, &mut |event| {
        let ChatEvent::Text(more) = event else { return };
        pending += &more;
        while let Some(end) = end_of_sentence(&pending).filter(|_| !enough.is_cancelled()) {
            on_sentence(pending.drain(..end).as_str().trim());
            sentences += 1;
            if sentences == MAX_SENTENCES {
                enough.cancel();
            }
        }
    });
    match result {
        Ok(reply) if reply.finish == Finish::Stop && sentences < MAX_SENTENCES && !pending.trim().is_empty() => {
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
