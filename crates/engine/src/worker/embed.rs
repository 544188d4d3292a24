//! Turns texts into vectors.

use kinglet_model::{Cancel, ModelError, ModelInfo};
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::llama_batch::LlamaBatch;
use std::sync::mpsc::Receiver;

use super::llama::Weights;
use super::respond;
use crate::wire::{Load, Request, Response};

/// A text is read in one batch, whose memory grows with the square of this.
const LONGEST_TEXT: u32 = 512;

pub fn wrong_kind(load: &Load, what: &str) -> ModelError {
    ModelError::unsupported(format!("{} {what}", load.name), "`kinglet models` shows which is which")
}

pub fn serve(weights: &Weights, load: &Load, requests: &Receiver<(Request, Cancel)>) -> Result<(), ModelError> {
    let window = weights.model.n_ctx_train().clamp(2, LONGEST_TEXT);
    let mut context = weights.embedding_context(load, window)?;
    respond(&Response::Loaded(ModelInfo { name: load.name.clone(), ..ModelInfo::default() }));
    while let Ok((request, cancel)) = requests.recv_timeout(load.unload_after) {
        let vectors = match request {
            Request::Embed(texts) => {
                let each = |text: &String| {
                    ModelError::check(&cancel).and_then(|()| vector(weights, &mut context, text, window))
                };
                texts.iter().map(each).collect()
            }
            _ => Err(wrong_kind(load, "cannot chat")),
        };
        respond(&vectors.map_or_else(Response::Failed, Response::Embedded));
    }
    Ok(())
}

fn vector(weights: &Weights, context: &mut LlamaContext, text: &str, window: u32) -> Result<Vec<f32>, ModelError> {
    let mut tokens = weights.model.vocab().tokenize(text.as_bytes(), true, false);
    // The last token closes the text, and some models pool there.
    if tokens.len() > window as usize {
        tokens.drain(window as usize - 1..tokens.len() - 1);
    }
    let mut batch = LlamaBatch::new(tokens.len().max(1), 1);
    batch.add_sequence(&tokens, 0, true).map_err(ModelError::crashed)?;
    context.clear_kv_cache();
    context.decode(&mut batch).map_err(ModelError::crashed)?;
    Ok(context.embeddings_seq_ith(0).map_err(ModelError::crashed)?.to_vec())
}
