//! Counts tokens without a tokenizer.
//!
//! The figures fit a small English vocabulary, the worst case: it spends a token on each digit,
//! most of one on a Cyrillic letter and about two on a Chinese character.

use crate::{ChatRequest, Message};

const PER_MESSAGE: usize = 6;
/// Models differ widely; this is what the common ones spend on a screenshot.
pub const IMAGE_TOKENS: usize = 800;
const PER_TOOL: usize = 12;
/// The opening of the reply, and the system prompt that some templates add.
const PER_PROMPT: usize = 24;

pub fn estimate_tokens(text: &str) -> usize {
    // In twelfths of a token.
    let (mut total, mut run, mut last) = (0, 0, '\n');
    for character in text.chars() {
        let goes_on = last.is_ascii_alphabetic() && character.is_ascii_lowercase();
        run = if goes_on { run + 1 } else { 0 };
        total += match character {
            'a'..='z' if goes_on => [0, 1, 4][usize::from(run > 4) + usize::from(run > 10)],
            'A'..='Z' if last.is_ascii_uppercase() => 4,
            ' ' if last == ' ' || last == '\n' => 1,
            ' ' => 0,
            '0'..='9' if last == ' ' => 24,
            _ if character.is_ascii_punctuation() && last.is_ascii_punctuation() => 7,
            _ => [12, 12, 27, 36][character.len_utf8() - 1],
        };
        last = character;
    }
    usize::div_ceil(total, 12)
}

pub fn estimate_prompt(messages: &[Message]) -> usize {
    let calls =
        messages.iter().flat_map(|message| &message.calls).map(|call| PER_TOOL + estimate_tokens(&call.arguments));
    let own = |message: &Message| PER_MESSAGE + estimate_tokens(&message.content) + IMAGE_TOKENS * message.images.len();
    PER_PROMPT + messages.iter().map(own).chain(calls).sum::<usize>()
}

pub fn estimate_request(request: &ChatRequest) -> usize {
    // A run of JSON's punctuation is about one token.
    let words = |json: String| {
        estimate_tokens(
            &Vec::from_iter(json.split(['"', ':', ',', '{', '}', '[', ']']).filter(|it| !it.is_empty())).join(","),
        )
    };
    let tools = request
        .tools
        .iter()
        .map(|tool| PER_TOOL + estimate_tokens(&tool.description) + words(tool.parameters.to_string()));
    estimate_prompt(&request.messages) + estimate_tokens(&request.prefill) + tools.sum::<usize>()
}
