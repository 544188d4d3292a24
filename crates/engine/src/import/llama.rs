//! Llama: its `config.json` as GGUF metadata, and its tensors' names.

use kinglet_model::ModelError;
use serde::Deserialize;

use super::gguf::{Metadata, Value};
use super::{Architecture, Inputs, cannot_import, read_json, vocabulary};

const NAMES: [(&str, &str); 12] = [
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
];

#[derive(Deserialize)]
pub struct Config {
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

#[derive(Deserialize)]
struct Rope {
    #[serde(alias = "type")]
    rope_type: Option<String>,
    rope_theta: Option<f32>,
}

impl Config {
    pub fn read(inputs: &Inputs) -> Result<Self, ModelError> {
        let config: Self = read_json(inputs, "config.json")?;
        let mut ropes = config.rope_scaling.iter().chain(&config.rope_parameters);
        if ropes.any(|rope| rope.rope_type.as_ref().is_some_and(|kind| kind != "default")) {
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
        let head = self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads);
        let theta = self.rope_theta.or(self.rope_parameters.as_ref().and_then(|r| r.rope_theta));
        vec![
            ("general.architecture", Value::Text("llama".to_owned())),
            ("general.quantization_version", Value::Count(2)),
            ("llama.vocab_size", Value::Count(self.vocab_size)),
            ("llama.context_length", Value::Count(self.max_position_embeddings)),
            ("llama.embedding_length", Value::Count(self.hidden_size)),
            ("llama.feed_forward_length", Value::Count(self.intermediate_size)),
            ("llama.block_count", Value::Count(self.num_hidden_layers)),
            ("llama.attention.head_count", Value::Count(self.num_attention_heads)),
            ("llama.attention.head_count_kv", Value::Count(self.key_heads())),
            ("llama.attention.key_length", Value::Count(head)),
            ("llama.attention.value_length", Value::Count(head)),
            ("llama.attention.layer_norm_rms_epsilon", Value::Number(self.rms_norm_eps)),
            ("llama.rope.dimension_count", Value::Count(head)),
            ("llama.rope.freq_base", Value::Number(theta.unwrap_or(10_000.0))),
        ]
    }
}

impl Architecture for Config {
    fn metadata(&self, inputs: &Inputs) -> Result<Metadata, ModelError> {
        Ok(self.hyperparameters().into_iter().chain(vocabulary::metadata(inputs, self.vocab_size)?).collect())
    }

    fn is_unused(&self, original: &str) -> bool {
        original.ends_with("inv_freq")
    }

    fn tensor_name(&self, original: &str) -> Option<String> {
        let stem = original.strip_suffix(".weight")?;
        let (prefix, part) = match stem.strip_prefix("model.layers.") {
            Some(rest) => rest.split_once('.').map(|(layer, part)| (format!("blk.{layer}."), part))?,
            None => (String::new(), stem),
        };
        NAMES.iter().find(|(from, _)| *from == part).map(|(_, to)| format!("{prefix}{to}.weight"))
    }

    fn rotary_heads(&self, name: &str) -> Option<usize> {
        match name.split('.').nth(2)? {
            "attn_q" => Some(self.num_attention_heads as usize),
            "attn_k" => Some(self.key_heads() as usize),
            _ => None,
        }
    }
}
