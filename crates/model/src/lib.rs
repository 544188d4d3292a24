//! What Kinglet needs from a language model, whoever runs it.
//!
//! Models differ by capability, not by name: callers read [`ModelInfo`] and degrade.

mod chat;
mod error;
mod host;
mod model;
pub mod reading;
pub mod routing;
mod score;
pub mod server;
mod store;
mod thoughts;
mod tokens;

pub use chat::{ChatEvent, ChatRequest, Image, Lane, Message, Reply, Role, Signed, Thinking, Tool, ToolCall};
pub use error::{Fault, ModelError, Until};
pub use host::{Address, Api, Host, Reach};
pub use model::{Embedder, Model, ModelInfo};
pub use score::{Alternative, Branch, Fork, Passage, Sample, Sampling, ScoredToken, Scorer, block_end};
pub use store::{Listing, LoadOptions, Loading, ModelStore, PullProgress, PullStage};
pub use thoughts::ThoughtSplitter;
pub use tokens::{IMAGE_TOKENS, estimate_prompt, estimate_request};
