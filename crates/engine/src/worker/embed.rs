//! Answers the requests for an embedding model, which turns texts into vectors.

use kinglet_base::Cancel;
use kinglet_model::{ModelError, ModelInfo};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;

use super::errors::wrong_model_kind;
use super::llama::Weights;
use super::parent::{RequestQueue, respond};
use crate::wire::{WorkerRequest, WorkerResponse, WorkerSettings};

/// A window has room at least for the tokens that open and close a text.
const MIN_WINDOW: u32 = 2;
/// A text is read in one batch, whose memory grows with the square of this many tokens.
const MAX_WINDOW: u32 = 512;

/// Reports that the model is loaded, and answers requests until none has come for a while.
pub fn serve(weights: &Weights, settings: &WorkerSettings, requests: &RequestQueue) -> Result<(), ModelError> {
    if !weights.is_embedding_model() {
        return Err(wrong_model_kind(settings, "is no embedding model"));
    }
    let window = weights.model.n_ctx_train().clamp(MIN_WINDOW, MAX_WINDOW);
    let context = weights.embedding_context(settings, window)?;
    let mut encoder = TextEncoder { model: &weights.model, context, window: window as usize };
    respond(&WorkerResponse::Loaded(ModelInfo { name: settings.name.clone(), ..ModelInfo::default() }));

    while let Ok((request, cancel)) = requests.recv_timeout(settings.unload_after) {
        let result = match request {
            WorkerRequest::Embed(texts) => encoder.embed_all(&texts, &cancel).map(WorkerResponse::Embedded),
            _ => Err(wrong_model_kind(settings, "cannot chat")),
        };
        respond(&result.unwrap_or_else(WorkerResponse::Failed));
    }
    Ok(())
}

struct TextEncoder<'model> {
    model: &'model LlamaModel,
    context: LlamaContext<'model>,
    /// A text is cut to this many tokens.
    window: usize,
}

impl TextEncoder<'_> {
    fn embed_all(&mut self, texts: &[String], cancel: &Cancel) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut vectors = Vec::new();
        for text in texts {
            ModelError::check(cancel)?;
            vectors.push(self.embed(text)?);
        }
        Ok(vectors)
    }

    fn embed(&mut self, text: &str) -> Result<Vec<f32>, ModelError> {
        let mut tokens = self.model.vocab().tokenize(text.as_bytes(), true, false);
        if tokens.len() > self.window {
            // The last token stays, since it closes the text and some models pool there.
            tokens.drain(self.window - 1..tokens.len() - 1);
        }
        let mut batch = LlamaBatch::new(tokens.len().max(1), 1);
        batch.add_sequence(&tokens, 0, true).map_err(ModelError::crashed)?;
        self.context.clear_kv_cache();
        self.context.decode(&mut batch).map_err(ModelError::crashed)?;
        let vector = self.context.embeddings_seq_ith(0).map_err(ModelError::crashed)?;
        Ok(vector.to_vec())
    }
}
