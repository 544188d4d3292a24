//! What a model can do beyond chat when it gives the probabilities of a text that it is shown: score it, and branch
//! from it.

use kinglet_base::Cancel;
use serde::{Deserialize, Serialize};

use crate::{ChatRequest, Lane, Message, ModelError, ScoredToken, Thinking};

/// A model that gives access to the probabilities of its tokens.
pub trait Scorer {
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
    /// The rest of the reply, whose tokens are scored. It should end with its line break, which many vocabularies join
    /// to the punctuation before it.
    pub text: String,
}

impl ScoringInput {
    /// Returns the request whose prompt ends with the passage.
    pub fn as_request(&self) -> ChatRequest {
        ChatRequest {
            prefill: format!("{}{}", self.prefill, self.text),
            max_tokens: 1,
            thinking: Thinking::Off,
            lane: Lane::Side,
            ..ChatRequest::new(self.messages.clone())
        }
    }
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
