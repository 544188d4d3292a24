//! What a model can do beyond chat when its probabilities are at hand: score a text, branch from it, and write many
//! replies at once.

use kinglet_base::Cancel;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::time::Duration;

use crate::{ChatRequest, Message, ModelError};

/// A model that gives access to the probabilities of its tokens.
pub trait Scorer {
    /// Writes several replies side by side, and returns those that end in time.
    ///
    /// With a seed of 0, the first has the likeliest token at every step.
    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError>;

    /// Returns the model's distribution at each token of the passage's text.
    fn score(&mut self, passage: &ScoringInput, cancel: &Cancel) -> Result<Vec<ScoredToken>, ModelError>;

    /// Returns one branch for each fork, in order, with `None` where the line did not end in time.
    fn branch(
        &mut self,
        passage: &ScoringInput,
        forks: &[Fork],
        cancel: &Cancel,
    ) -> Result<Vec<Option<Branch>>, ModelError>;
}

/// A text presented as if the model were writing it: its reply to `messages` is `prefill`, then `text`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScoringInput {
    /// The prompt that the passage answers.
    pub messages: Vec<Message>,
    /// The start of the reply, which is read but not scored.
    pub prefill: String,
    /// The rest of the reply, whose tokens are scored.
    pub text: String,
}

/// One token of a passage, with how likely the model found it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScoredToken {
    /// The bytes of the passage's text that the token covers, which may be only part of a character.
    pub span: Range<usize>,
    /// The logarithm of the probability that the model gave this token.
    pub logprob: f32,
    /// What else the model would have written here, likeliest first.
    pub alternatives: Vec<Alternative>,
}

/// A token that the model might have written in place of the one in the passage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    /// The token's number in the model's vocabulary.
    pub token: i32,
    /// The text that the token stands for.
    pub text: String,
    /// The logarithm of the probability that the model gave this token.
    pub logprob: f32,
}

/// A place in a scored passage, and another token to put there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fork {
    /// The index, among the passage's scored tokens, of the one to replace.
    pub position: usize,
    /// The replacement's number in the model's vocabulary.
    pub token: i32,
    /// Whether to go on for one more line when the first opens a block.
    pub enter_block: bool,
}

/// The fork's token, and the model's likeliest way to finish the line after it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    /// The text from the fork's token to the end of the line, without the closing line break.
    pub text: String,
    /// The log probability of the tokens that follow the fork's own.
    pub logprob: f32,
}

/// An order for many replies to one request, each a block of code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// The request that every reply answers.
    pub request: ChatRequest,
    /// How many replies to write.
    pub count: usize,
    /// If given, a reply ends with the definition whose heading is indented by this much.
    pub depth: Option<usize>,
    /// If given, replies that have not ended after writing for this long are dropped.
    pub time: Option<Duration>,
    /// The tokens that no reply may have.
    pub banned: Vec<String>,
}

/// One of the replies that a [`Sampling`] asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// What the model wrote.
    pub text: String,
    /// The mean log probability of the reply's tokens.
    pub logprob: f32,
}

/// Returns the offset at which `written` leaves the definition that it begins in, or `None` if it has not yet done so.
///
/// `depth` is the indentation of that definition's heading.
pub fn block_end(written: &str, depth: usize) -> Option<usize> {
    for (line_break, _) in written.match_indices('\n') {
        let line_start = line_break + 1;
        let rest = &written[line_start..];
        let line = rest.split('\n').next().unwrap_or(rest);
        let code = line.trim_start();
        let indentation = line.len() - code.len();
        if code.is_empty() || indentation > depth || code.starts_with('{') {
            continue;
        }
        if !may_close_block(code) {
            return Some(line_break);
        }
        // A line such as `) {` closes only the parameters, and one that is still being written may become such a line.
        let is_complete = line.len() < rest.len();
        let opens_block = code.trim_end().ends_with([':', '{']);
        if is_complete && !opens_block {
            return Some(line_start + line.len());
        }
    }
    None
}

/// Whether a line of code starts with a closing bracket, or is the keyword `end` or the beginning of it.
fn may_close_block(code: &str) -> bool {
    code.starts_with(['}', ')', ']']) || "end".starts_with(code.trim_end())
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
