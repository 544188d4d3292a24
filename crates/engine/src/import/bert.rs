//! BERT, as an embedding model that takes the mean of its tokens.

use kinglet_model::ModelError;
use serde::Deserialize;
use serde_json::Value as Json;

use super::gguf::{Metadata, Value};
use super::vocabulary::TokenType;
use super::{Architecture, Inputs, cannot_import, read_json};

const MEAN_POOLING: u32 = 1;
const NAMES: [(&str, &str); 12] = [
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
];
const SPECIAL_TOKENS: [(&str, &str); 5] = [
    ("tokenizer.ggml.bos_token_id", "[CLS]"),
    ("tokenizer.ggml.seperator_token_id", "[SEP]"),
    ("tokenizer.ggml.unknown_token_id", "[UNK]"),
    ("tokenizer.ggml.padding_token_id", "[PAD]"),
    ("tokenizer.ggml.mask_token_id", "[MASK]"),
];

#[derive(Deserialize)]
pub struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: u32,
    num_hidden_layers: u32,
    layer_norm_eps: f32,
    type_vocab_size: u32,
    vocab_size: u32,
}

impl Config {
    fn vocabulary(&self, inputs: &Inputs) -> Result<Metadata, ModelError> {
        let tokenizer: Json = read_json(inputs, "tokenizer.json")?;
        let pieces = tokenizer["model"]["vocab"].as_object().filter(|it| it.len() == self.vocab_size as usize);
        let pieces = pieces.filter(|_| tokenizer["normalizer"]["type"] == "BertNormalizer");
        let mut pieces = Vec::from_iter(pieces.ok_or_else(|| cannot_import("its tokenizer is not BERT's own"))?);
        pieces.sort_by_key(|(_, id)| id.as_u64());
        // BERT marks the pieces inside a word, and llama.cpp those that begin one.
        let spelled = pieces.iter().map(|(piece, _)| match piece.strip_prefix("##") {
            Some(inner) => (inner.to_owned(), TokenType::Normal as i32),
            None if piece.starts_with('[') && piece.ends_with(']') => (piece.to_string(), TokenType::Control as i32),
            None => (format!("\u{2581}{piece}"), TokenType::Normal as i32),
        });
        let (texts, types): (Vec<_>, _) = spelled.unzip();
        let id = |token: &str| Some(Value::Count(texts.iter().position(|text| text == token)? as u32));
        let mut metadata = Vec::from_iter(SPECIAL_TOKENS.iter().filter_map(|(key, token)| Some((*key, id(token)?))));
        metadata.extend([
            ("tokenizer.ggml.model", Value::Text("bert".to_owned())),
            ("tokenizer.ggml.normalizer.lowercase", Value::Flag(tokenizer["normalizer"]["lowercase"] != false)),
            ("tokenizer.ggml.token_type_count", Value::Count(self.type_vocab_size)),
            ("tokenizer.ggml.tokens", Value::Texts(texts)),
            ("tokenizer.ggml.token_type", Value::Integers(types)),
        ]);
        Ok(metadata)
    }
}

impl Architecture for Config {
    fn metadata(&self, inputs: &Inputs) -> Result<Metadata, ModelError> {
        let hyperparameters = [
            ("general.architecture", Value::Text("bert".to_owned())),
            ("general.quantization_version", Value::Count(2)),
            ("bert.context_length", Value::Count(self.max_position_embeddings)),
            ("bert.embedding_length", Value::Count(self.hidden_size)),
            ("bert.feed_forward_length", Value::Count(self.intermediate_size)),
            ("bert.block_count", Value::Count(self.num_hidden_layers)),
            ("bert.attention.head_count", Value::Count(self.num_attention_heads)),
            ("bert.attention.layer_norm_epsilon", Value::Number(self.layer_norm_eps)),
            ("bert.attention.causal", Value::Flag(false)),
            ("bert.pooling_type", Value::Count(MEAN_POOLING)),
        ];
        Ok(hyperparameters.into_iter().chain(self.vocabulary(inputs)?).collect())
    }

    fn is_unused(&self, original: &str) -> bool {
        original.ends_with("position_ids") || original.contains("pooler.") || original.starts_with("cls.")
    }

    fn tensor_name(&self, original: &str) -> Option<String> {
        let (stem, kind) = original.trim_start_matches("bert.").rsplit_once('.')?;
        let (prefix, part) = match stem.strip_prefix("encoder.layer.") {
            Some(rest) => rest.split_once('.').map(|(layer, part)| (format!("blk.{layer}."), part))?,
            None => (String::new(), stem),
        };
        let (_, name) = NAMES.iter().find(|(from, _)| *from == part && ["weight", "bias"].contains(&kind))?;
        Some(format!("{prefix}{name}.{kind}"))
    }
}
