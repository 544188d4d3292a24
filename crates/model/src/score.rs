use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::time::Duration;

use crate::{Cancel, ChatRequest, Message, ModelError};

/// A text presented as if the model were writing it: its reply to `messages` is `prefill`, then `text`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub messages: Vec<Message>,
    pub prefill: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScoredToken {
    /// Bytes of the passage's text. A token may cover only part of a character.
    pub span: Range<usize>,
    pub logprob: f32,
    /// What else the model would have written here, likeliest first.
    pub alternatives: Vec<Alternative>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    pub token: i32,
    pub text: String,
    pub logprob: f32,
}

/// A place in a scored passage, and another token to put there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fork {
    /// Index into the passage's scored tokens.
    pub position: usize,
    pub token: i32,
    /// Go on for one more line when the first opens a block.
    pub enter_block: bool,
}

/// The fork's token, and the model's likeliest way to finish the line after it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    /// Without the closing line break.
    pub text: String,
    /// Of the tokens after the fork's own.
    pub logprob: f32,
}

/// Many replies to one request, each a block of code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    pub request: ChatRequest,
    pub count: usize,
    /// If given, a reply ends with the definition whose heading is indented by this much.
    pub depth: Option<usize>,
    /// If given, replies that have not ended after writing for this long are dropped.
    pub time: Option<Duration>,
    /// Tokens that no reply may have.
    pub banned: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub text: String,
    /// The mean, for each token.
    pub logprob: f32,
}

/// Where `written`, which begins inside a definition whose heading is indented by `depth`, leaves it.
pub fn block_end(written: &str, depth: usize) -> Option<usize> {
    written.match_indices('\n').find_map(|(at, _)| {
        let rest = &written[at + 1..];
        let line = rest.split('\n').next().unwrap_or(rest);
        let (code, is_whole) = (line.trim_start(), line.len() < rest.len());
        match code.starts_with(['}', ')', ']']) || "end".starts_with(code.trim_end()) {
            _ if code.is_empty() || line.len() - code.len() > depth || code.starts_with('{') => None,
            true => (is_whole && !code.trim_end().ends_with([':', '{'])).then_some(at + 1 + line.len()),
            false => Some(at),
        }
    })
}

pub trait Scorer {
    /// Those that end in time, written side by side. With a seed of 0, the first has the likeliest token at every step.
    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError>;

    /// The model's distribution at each token of the passage's text.
    fn score(&mut self, passage: &Passage, cancel: &Cancel) -> Result<Vec<ScoredToken>, ModelError>;

    /// One branch for each fork, in order; `None` where the line did not end in time.
    fn branch(&mut self, passage: &Passage, forks: &[Fork], cancel: &Cancel)
    -> Result<Vec<Option<Branch>>, ModelError>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_ends_where_the_definition_does() {
        for (written, depth, expected) in [
            ("\n    return 1\n\ndef other():\n", 0, Some("\n    return 1\n")),
            ("\n    return 1\n  }\n  next() {\n", 2, Some("\n    return 1\n  }")),
            ("\n    return 1\n  ", 2, None),
        ] {
            assert_eq!(block_end(written, depth).map(|end| &written[..end]), expected);
        }
    }
}
