//! What is known about a model's reply besides its text.

use serde::{Deserialize, Serialize};

/// A reply must take longer than this to write for its speed to mean anything.
const MIN_MEASURABLE_SECONDS: f64 = 0.05;

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finish {
    /// The model ended the reply itself, or reached one of the request's `stop` texts.
    #[default]
    Stop,
    /// The reply was cut off by `max_tokens` or by the window.
    Length,
}

/// The tokens and the time that one request took. Zero stands for what a server does not report.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// The length of the prompt.
    pub prompt_tokens: usize,
    /// The prompt tokens that were served from the cache.
    pub cached_tokens: usize,
    /// The length of the reply, including its thoughts.
    pub reply_tokens: usize,
    /// The part of the reply that was spent on thinking.
    pub thinking_tokens: usize,
    /// The reply tokens that speculative decoding drafted and the model accepted.
    pub drafted_tokens: usize,
    /// The time spent on reading the prompt.
    pub reading_seconds: f64,
    /// The time spent on writing the reply.
    pub writing_seconds: f64,
}

impl Usage {
    /// Returns the speed at which the reply was written, or `None` if it was too short to tell.
    pub fn tokens_per_second(&self) -> Option<f64> {
        (self.writing_seconds > MIN_MEASURABLE_SECONDS).then(|| self.reply_tokens as f64 / self.writing_seconds)
    }
}
