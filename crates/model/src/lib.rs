//! What Kinglet needs from a language model, whoever runs it.
//!
//! Models differ by capability, not by name: callers read [`ModelInfo`] and degrade.

mod chat;
mod error;
pub mod families;
mod host;
mod model;
mod probability;
pub mod reading;
pub mod routing;
mod sampling;
mod score;
pub mod server;
mod speed;
mod store;
mod thoughts;
mod tokens;

pub use chat::{
    ChatEvent, ChatRequest, Image, Infill, Lane, Message, Reply, Role, SignedReply, Thinking, ToolCall, ToolDeclaration,
};
pub use error::{ModelError, RetryAfter, ServerError};
pub use host::{Address, Api, Host, Locality};
pub use model::{Embedder, Model, ModelInfo, sample_by_chat};
pub use probability::{Alternative, ScoredToken};
pub use sampling::{Sample, Sampling, block_end, statement_end};
pub use score::{Branch, Fork, Scorer, ScoringInput};
pub use speed::{Speed, Throughput};
pub use store::{Listing, LoadOptions, Loading, ModelStore, PullProgress, PullStage};
pub use thoughts::{THINKING_ALLOWANCE, ThoughtSplitter, answer_after_unopened_thought};
pub use tokens::{IMAGE_TOKENS, estimate_prompt, estimate_request};
