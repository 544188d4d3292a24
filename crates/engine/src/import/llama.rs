//! Imports Llama: turns its `config.json` into GGUF metadata, and renames its tensors.

use kinglet_model::ModelError;
use serde::Deserialize;

use super::architecture::{Architecture, TensorNames};
use super::files::{ModelFiles, cannot_import, read_json};
use super::gguf::{Metadata, QUANTISATION_VERSION, Value};
use super::vocabulary;

/// The base frequency of the rotary position encoding, for a model that states none.
const DEFAULT_ROPE_THETA: f32 = 10_000.0;
const TENSOR_NAMES: TensorNames = TensorNames {
    layer_prefix: "model.layers.",
    pairs: &[
        ("model.embed_tokens", "token_embd"),
        ("model.norm", "output_norm"),
        ("lm_head", "output"),
        ("input_layernorm", "attn_norm"),
        ("post_attention_layernorm", "ffn_norm"),
        ("self_attn.q_proj", "attn_q"),
        ("self_attn.k_proj", "attn_k"),
        ("self_attn.v_proj", "attn_v"),
        ("self_attn.o_proj", "attn_output"),
        ("mlp.gate_proj", "ffn_gate"),
        ("mlp.up_proj", "ffn_up"),
        ("mlp.down_proj", "ffn_down"),
    ],
};

/// The parts of a Llama model's `config.json` that an import needs.
#[derive(Deserialize)]
pub struct LlamaConfig {
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    num_hidden_layers: u32,
    head_dim: Option<u32>,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
    vocab_size: u32,
}

/// The settings of the rotary position encoding.
#[derive(Deserialize)]
struct Rope {
    #[serde(alias = "type")]
    rope_type: Option<String>,
    rope_theta: Option<f32>,
}

impl Rope {
    fn is_scaled(&self) -> bool {
        self.rope_type.as_ref().is_some_and(|kind| kind != "default")
    }
}

impl LlamaConfig {
    /// Reads `config.json`, and refuses a model that the import would get wrong.
    pub fn read(files: &ModelFiles) -> Result<Self, ModelError> {
        let config: Self = read_json(files, "config.json")?;
        let is_scaled = config.rope_scaling.as_ref().is_some_and(Rope::is_scaled)
            || config.rope_parameters.as_ref().is_some_and(Rope::is_scaled);
        if is_scaled {
            return Err(cannot_import("it scales its position encoding"));
        }
        if config.num_attention_heads == 0 || config.key_heads() == 0 {
            return Err(cannot_import("its config.json gives no attention heads"));
        }
        Ok(config)
    }

    fn key_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    fn hyperparameters(&self) -> Metadata {
        let head_length = self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads);
        let nested_theta = self.rope_parameters.as_ref().and_then(|rope| rope.rope_theta);
        let rope_theta = self.rope_theta.or(nested_theta).unwrap_or(DEFAULT_ROPE_THETA);
        vec![
            ("general.architecture", Value::String("llama".to_owned())),
            ("general.quantization_version", Value::U32(QUANTISATION_VERSION)),
            ("llama.vocab_size", Value::U32(self.vocab_size)),
            ("llama.context_length", Value::U32(self.max_position_embeddings)),
            ("llama.embedding_length", Value::U32(self.hidden_size)),
            ("llama.feed_forward_length", Value::U32(self.intermediate_size)),
            ("llama.block_count", Value::U32(self.num_hidden_layers)),
            ("llama.attention.head_count", Value::U32(self.num_attention_heads)),
            ("llama.attention.head_count_kv", Value::U32(self.key_heads())),
            ("llama.attention.key_length", Value::U32(head_length)),
            ("llama.attention.value_length", Value::U32(head_length)),
            ("llama.attention.layer_norm_rms_epsilon", Value::F32(self.rms_norm_eps)),
            ("llama.rope.dimension_count", Value::U32(head_length)),
            ("llama.rope.freq_base", Value::F32(rope_theta)),
        ]
    }
}

impl Architecture for LlamaConfig {
    fn metadata(&self, files: &ModelFiles) -> Result<Metadata, ModelError> {
        let mut metadata = self.hyperparameters();
        metadata.extend(vocabulary::bpe_metadata(files, self.vocab_size)?);
        Ok(metadata)
    }

    fn is_unused(&self, original_name: &str) -> bool {
        original_name.ends_with("inv_freq")
    }

    fn tensor_name(&self, original_name: &str) -> Option<String> {
        let stem = original_name.strip_suffix(".weight")?;
        Some(format!("{}.weight", TENSOR_NAMES.translate(stem)?))
    }

    fn rotary_heads(&self, gguf_name: &str) -> Option<usize> {
        // A layer's tensor has a name such as `blk.3.attn_q.weight`.
        match gguf_name.split('.').nth(2)? {
            "attn_q" => Some(self.num_attention_heads as usize),
            "attn_k" => Some(self.key_heads() as usize),
            _ => None,
        }
    }
}
