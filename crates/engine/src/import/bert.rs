//! Imports BERT, as an embedding model that takes the mean of its tokens' vectors.

use kinglet_model::ModelError;
use serde::Deserialize;
use serde_json::Value as Json;

use super::architecture::{Architecture, TensorNames};
use super::files::{ModelFiles, cannot_import, read_json};
use super::gguf::{Metadata, Value};
use super::vocabulary::{self, Token, TokenType};

/// llama.cpp's code for pooling by the mean.
const MEAN_POOLING: u32 = 1;
/// llama.cpp puts this character before each piece that begins a word.
const WORD_START: char = '\u{2581}';
const TENSOR_NAMES: TensorNames = TensorNames {
    layer_prefix: "encoder.layer.",
    pairs: &[
        ("embeddings.word_embeddings", "token_embd"),
        ("embeddings.position_embeddings", "position_embd"),
        ("embeddings.token_type_embeddings", "token_types"),
        ("embeddings.LayerNorm", "token_embd_norm"),
        ("attention.self.query", "attn_q"),
        ("attention.self.key", "attn_k"),
        ("attention.self.value", "attn_v"),
        ("attention.output.dense", "attn_output"),
        ("attention.output.LayerNorm", "attn_output_norm"),
        ("intermediate.dense", "ffn_up"),
        ("output.dense", "ffn_down"),
        ("output.LayerNorm", "layer_output_norm"),
    ],
};
/// Pairs each metadata key with the token whose id it holds. The misspelt `seperator` is llama.cpp's own.
const SPECIAL_TOKENS: [(&str, &str); 5] = [
    ("tokenizer.ggml.bos_token_id", "[CLS]"),
    ("tokenizer.ggml.seperator_token_id", "[SEP]"),
    ("tokenizer.ggml.unknown_token_id", "[UNK]"),
    ("tokenizer.ggml.padding_token_id", "[PAD]"),
    ("tokenizer.ggml.mask_token_id", "[MASK]"),
];

/// The parts of a BERT model's `config.json` that an import needs.
#[derive(Deserialize)]
pub struct BertConfig {
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: u32,
    num_hidden_layers: u32,
    layer_norm_eps: f32,
    type_vocab_size: u32,
    vocab_size: u32,
}

impl BertConfig {
    pub fn read(files: &ModelFiles) -> Result<Self, ModelError> {
        read_json(files, "config.json")
    }

    /// Lists the tokens in the order of their ids. Returns `None` if the tokenizer is not BERT's, or not this model's.
    fn word_pieces(&self, tokenizer: &Json) -> Option<Vec<Token>> {
        let ids = tokenizer["model"]["vocab"].as_object()?;
        if ids.len() != self.vocab_size as usize || tokenizer["normalizer"]["type"] != "BertNormalizer" {
            return None;
        }
        let mut pieces: Vec<_> = ids.iter().collect();
        pieces.sort_by_key(|(_, id)| id.as_u64());
        Some(pieces.into_iter().map(|(piece, _)| respell(piece)).collect())
    }
}

/// Spells a piece for llama.cpp, which marks the pieces that begin a word, where BERT marks those inside one.
fn respell(piece: &str) -> Token {
    if let Some(continuation) = piece.strip_prefix("##") {
        Token { text: continuation.to_owned(), kind: TokenType::Normal }
    } else if piece.starts_with('[') && piece.ends_with(']') {
        Token { text: piece.to_owned(), kind: TokenType::Control }
    } else {
        Token { text: format!("{WORD_START}{piece}"), kind: TokenType::Normal }
    }
}

impl Architecture for BertConfig {
    fn name(&self) -> &'static str {
        "bert"
    }

    fn hyperparameters(&self) -> Metadata {
        vec![
            ("context_length", Value::U32(self.max_position_embeddings)),
            ("embedding_length", Value::U32(self.hidden_size)),
            ("feed_forward_length", Value::U32(self.intermediate_size)),
            ("block_count", Value::U32(self.num_hidden_layers)),
            ("attention.head_count", Value::U32(self.num_attention_heads)),
            ("attention.layer_norm_epsilon", Value::F32(self.layer_norm_eps)),
            ("attention.causal", Value::Bool(false)),
            ("pooling_type", Value::U32(MEAN_POOLING)),
        ]
    }

    fn vocabulary(&self, files: &ModelFiles) -> Result<Metadata, ModelError> {
        let tokenizer: Json = read_json(files, "tokenizer.json")?;
        let tokens = self.word_pieces(&tokenizer).ok_or_else(|| cannot_import("its tokenizer is not BERT's own"))?;
        let mut metadata = Metadata::new();
        for (key, text) in SPECIAL_TOKENS {
            if let Some(id) = vocabulary::token_id(&tokens, text) {
                metadata.push((key, Value::U32(id)));
            }
        }
        let lowercases = tokenizer["normalizer"]["lowercase"] != false;
        metadata.extend([
            ("tokenizer.ggml.model", Value::String("bert".to_owned())),
            ("tokenizer.ggml.normalizer.lowercase", Value::Bool(lowercases)),
            ("tokenizer.ggml.token_type_count", Value::U32(self.type_vocab_size)),
        ]);
        metadata.extend(vocabulary::token_metadata(tokens));
        Ok(metadata)
    }

    fn is_unused(&self, original_name: &str) -> bool {
        original_name.ends_with("position_ids")
            || original_name.contains("pooler.")
            || original_name.starts_with("cls.")
    }

    fn tensor_name(&self, original_name: &str) -> Option<String> {
        TENSOR_NAMES.translate(original_name.trim_start_matches("bert."))
    }

    fn required_tensors(&self) -> Vec<String> {
        let last_layer = self.num_hidden_layers.saturating_sub(1);
        vec!["token_embd.weight".to_owned(), format!("blk.{last_layer}.layer_output_norm.weight")]
    }
}
