//! How likely a model found each token of a text, whether it wrote that text or was shown it.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One token of a text, with how likely the model found it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScoredToken {
    /// The bytes of the text that the token covers, which may be only part of a character.
    pub span: Range<usize>,
    /// The logarithm of the probability that the model gave this token.
    pub logprob: f32,
    /// What else the model would have written here, likeliest first.
    pub alternatives: Vec<Alternative>,
}

/// A token that the model might have written in place of the one in the text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    /// The token's number in the model's vocabulary, or -1 if its server does not tell.
    pub token: i32,
    /// The text that the token stands for.
    pub text: String,
    /// The logarithm of the probability that the model gave this token.
    pub logprob: f32,
}
