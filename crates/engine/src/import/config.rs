//! A Llama model's `config.json`, as GGUF metadata.

use kinglet_model::ModelError;
use serde::Deserialize;
use serde_json::Value as Json;

use super::gguf::{Metadata, Value};
use super::{Inputs, cannot_import, read_json};

#[derive(Deserialize)]
pub struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    pub num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    num_hidden_layers: u32,
    head_dim: Option<u32>,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
    pub vocab_size: u32,
}

#[derive(Deserialize)]
struct Rope {
    #[serde(alias = "type")]
    rope_type: Option<String>,
    rope_theta: Option<f32>,
}

impl Config {
    pub fn read(inputs: &Inputs) -> Result<Self, ModelError> {
        let json: Json = read_json(inputs, "config.json")?;
        if json["model_type"] != "llama" {
            return Err(cannot_import(format!("its architecture is {}, not Llama", json["model_type"])));
        }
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

    pub fn key_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn metadata(&self) -> Metadata {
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
