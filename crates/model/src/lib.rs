//! What Kinglet needs from a language model, whoever runs it.
//!
//! Models differ by capability, not by name: callers read [`ModelInfo`] and degrade.

mod chat;
mod error;
mod host;
pub mod reading;
pub mod routing;
mod score;
mod secret;
pub mod server;
mod store;
mod thoughts;
mod tokens;

pub use chat::{
    ChatEvent, ChatRequest, Finish, Image, Lane, Message, Reply, Role, Signed, Thinking, Tool, ToolCall, Usage,
};
pub use error::{Fault, ModelError, Until};
pub use host::{Address, Api, Host, Reach};
pub use score::{Alternative, Branch, Fork, Passage, Sample, Sampling, ScoredToken, Scorer, block_end};
pub use secret::Secret;
pub use store::{Listing, LoadOptions, Loading, ModelStore, PullProgress, PullStage};
pub use thoughts::ThoughtSplitter;
pub use tokens::{IMAGE_TOKENS, estimate_prompt, estimate_request, estimate_tokens};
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
    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        None
    }

    /// The exact length of a prompt, if the model can tell without reading it.
    fn count(&mut self, _: &ChatRequest, _: &Cancel) -> Option<usize> {
        None
    }

    /// Frees the model's memory until it is next needed.
    fn unload(&mut self, _: &Cancel) -> Result<(), ModelError> {
        Err(ModelError::unsupported("this server cannot be told to unload a model", "stop the server instead"))
    }
}

pub trait Embedder {
    /// One vector for each text. A text that is too long for the model counts by its start.
    fn embed(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError>;
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub name: String,
    /// Tokens that a prompt and its reply may take together.
    pub window: usize,
    /// False for recurrent models, whose cache cannot be rewound.
    pub can_branch: bool,
    pub can_prefill: bool,
    /// Whether its server takes tools, and returns calls apart from the text.
    pub calls_tools: bool,
    /// Whether it takes images.
    pub sees: bool,
    /// Whether the server passes prompts on to a hosted service.
    pub is_relayed: bool,
    /// What runs the model, such as `Ollama` or `llama.cpp on 2 threads, AVX2 FMA`.
    pub runner: String,
    pub file_bytes: Option<u64>,
    pub quantisation: Option<String>,
    pub trained_window: Option<usize>,
}

impl ModelInfo {
    /// Under about 4 billion parameters, by the size in its name or else that of its file.
    pub fn is_small(&self) -> bool {
        const SMALL_BILLIONS: f32 = 3.9;
        const SMALL_BYTES: u64 = 2_300_000_000;
        let name = self.name.to_lowercase();
        let billions = name.split(['-', ':', '_', '/', ' ']).find_map(|word| match word.strip_suffix('m') {
            Some(millions) => millions.parse::<f32>().ok().filter(|&it| it >= 100.0).map(|it| it / 1000.0),
            None => word.strip_suffix('b')?.parse().ok(),
        });
        billions.map_or(self.file_bytes.is_some_and(|bytes| bytes < SMALL_BYTES), |billions| billions < SMALL_BILLIONS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_is_read_from_the_name_before_the_file() {
        for (name, file_bytes, expected) in [
            ("smollm2:1.7B", Some(3_400_000_000), true),
            ("SmolLM2-135M-Instruct", None, true),
            ("Qwen3-30B-A3B", None, false),
            ("Qwen2.5-Instruct-1M", None, false),
            ("model.gguf", Some(900_000_000), true),
        ] {
            assert_eq!(
                ModelInfo { name: name.into(), file_bytes, ..ModelInfo::default() }.is_small(),
                expected,
                "{name}"
            );
        }
    }
}
