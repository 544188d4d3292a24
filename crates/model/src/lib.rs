//! What Kinglet needs from a language model, whoever runs it.
//!
//! Models differ by capability, not by name: callers read [`ModelInfo`] and degrade.

mod chat;
mod error;
mod score;
mod store;

pub use chat::{ChatEvent, ChatRequest, Finish, Lane, Message, Reply, Role, Usage};
pub use error::ModelError;
pub use score::{Alternative, Branch, Fork, Passage, ScoredToken, Scorer};
pub use store::{Listing, LoadOptions, ModelStore, PullProgress, PullStage};
pub use tokio_util::sync::CancellationToken as Cancel;

use serde::{Deserialize, Serialize};

pub trait Model {
    fn info(&self) -> &ModelInfo;

    /// Streams a reply through `on_event` and returns it whole.
    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError>;

    /// `None` for a model that cannot give the probabilities of a text it is shown.
    fn scorer(&mut self) -> Option<&mut dyn Scorer>;
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub name: String,
    /// Tokens that a prompt and its reply may take together.
    pub window: usize,
    /// False for recurrent models, whose cache cannot be rewound.
    pub can_branch: bool,
    /// What runs the model, such as `2 threads, AVX2 FMA`.
    pub hardware: String,
}
