//! The traits that the embedded engine and every server client implement, and the description of what a model can do.

use kinglet_base::{Cancel, Finish};
use serde::{Deserialize, Serialize};

use crate::{ChatEvent, ChatRequest, ModelError, Reply, Sample, Sampling, Scorer, block_end};

/// A model with fewer billions of parameters than this is small.
const SMALL_MODEL_BILLIONS: f32 = 3.9;
/// A model whose name gives no size is small if its file has fewer bytes than this.
const SMALL_MODEL_BYTES: u64 = 2_300_000_000;
/// A number of millions below this, such as the `1M` in a name, is a context length and not a count of parameters.
const MIN_MILLIONS_OF_PARAMETERS: f32 = 100.0;

/// A language model that is ready to chat, in the embedded engine or behind a server.
pub trait Model {
    /// Describes the model and what it can do.
    fn info(&self) -> &ModelInfo;

    /// Streams a reply through `on_event` and returns it whole.
    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError>;

    /// Writes as many of the replies that `sampling` asks for as the host can write at once, and returns those that end
    /// in time. With a seed of 0, the first has the likeliest token at every step.
    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        sample_by_chat(self, sampling, cancel)
    }

    /// Returns the model as a [`Scorer`], or `None` if it cannot give the probabilities of a text that it is shown.
    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        None
    }

    /// Returns the exact length of a prompt in tokens, if the model can tell without reading it.
    fn count(&mut self, _request: &ChatRequest, _cancel: &Cancel) -> Option<usize> {
        None
    }

    /// Frees the model's memory until it is next needed.
    fn unload(&mut self, _cancel: &Cancel) -> Result<(), ModelError> {
        Err(ModelError::unsupported("this server cannot be told to unload a model", "stop the server instead"))
    }
}

/// Writes one sample as a chat reply, which is cut short as soon as its block has ended.
pub fn sample_by_chat(
    model: &mut (impl Model + ?Sized),
    sampling: &Sampling,
    cancel: &Cancel,
) -> Result<Vec<Sample>, ModelError> {
    let temperature = if sampling.request.seed == 0 { 0.0 } else { sampling.request.temperature };
    let request = ChatRequest { temperature, ..sampling.request.clone() };
    let end_of = |written: &str| block_end(written, sampling.depth?);
    let enough = cancel.child_token();
    let mut written = String::new();
    let result = model.chat(&request, &enough, &mut |event| {
        if let ChatEvent::Text(more) = event {
            written += &more;
            if end_of(&written).is_some() {
                enough.cancel();
            }
        }
    });
    let has_ended = match result {
        Ok(reply) => {
            written = reply.text;
            reply.finish == Finish::Stop
        }
        Err(ModelError::Cancelled) if !cancel.is_cancelled() => false,
        Err(error) => return Err(error),
    };
    Ok(Sample::of_block(&written, sampling.depth, has_ended).into_iter().collect())
}

/// A model that turns texts into vectors, for searching by meaning.
pub trait Embedder {
    /// Returns one vector for each text. Of a text that is too long for the model, only the start counts.
    fn embed(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError>;
}

/// The size and capabilities of a model, which callers consult instead of its name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// The name by which its host knows the model.
    pub name: String,
    /// The number of tokens that a prompt and its reply may take together.
    pub window: usize,
    /// Whether it can branch from the middle of a text. A recurrent model cannot, since its cache cannot be rewound.
    pub can_branch: bool,
    /// Whether it can continue a reply that was begun for it in [`ChatRequest::prefill`].
    pub can_prefill: bool,
    /// Whether its server takes tools, and returns calls apart from the text.
    pub calls_tools: bool,
    /// Whether it takes images.
    pub sees: bool,
    /// Whether the server passes prompts on to a hosted service.
    pub is_relayed: bool,
    /// What runs the model, such as `Ollama` or `llama.cpp on 2 threads, AVX2 FMA`.
    pub runner: String,
    /// The size of the model's file, if that is known.
    pub file_bytes: Option<u64>,
    /// The format of the weights, such as `Q4_K_M`, if that is known.
    pub quantisation: Option<String>,
    /// The longest window that the model was trained for, if that is known.
    pub trained_window: Option<usize>,
}

impl ModelInfo {
    /// Whether the model has under about 4 billion parameters, judged by its name or else by the size of its file.
    pub fn is_small(&self) -> bool {
        let name = self.name.to_lowercase();
        match name.split(['-', ':', '_', '/', ' ']).find_map(billions_of_parameters) {
            Some(billions) => billions < SMALL_MODEL_BILLIONS,
            None => self.file_bytes.is_some_and(|bytes| bytes < SMALL_MODEL_BYTES),
        }
    }
}

/// Reads a word of a model's name, such as `1.7b` or `135m`, as a size.
fn billions_of_parameters(word: &str) -> Option<f32> {
    if let Some(number) = word.strip_suffix('m') {
        let millions: f32 = number.parse().ok()?;
        return (millions >= MIN_MILLIONS_OF_PARAMETERS).then_some(millions / 1000.0);
    }
    word.strip_suffix('b')?.parse().ok()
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
            let info = ModelInfo { name: name.into(), file_bytes, ..ModelInfo::default() };
            assert_eq!(info.is_small(), expected, "{name}");
        }
    }
}
