use serde::{Deserialize, Serialize};
use std::ops::Range;

use crate::{Cancel, Message, ModelError};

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

pub trait Scorer {
    /// The model's distribution at each token of the passage's text.
    fn score(&mut self, passage: &Passage, cancel: &Cancel) -> Result<Vec<ScoredToken>, ModelError>;

    /// One branch for each fork, in order; `None` where the line did not end in time.
    fn branch(&mut self, passage: &Passage, forks: &[Fork], cancel: &Cancel)
    -> Result<Vec<Option<Branch>>, ModelError>;
}
