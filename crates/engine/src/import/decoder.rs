//! Imports a chat model of one of the [families](super::families): turns its `config.json` into GGUF metadata, and
//! renames its tensors.

use kinglet_model::ModelError;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::architecture::{Architecture, ComputedVector, TensorNames};
use super::families::Family;
use super::files::{ModelFiles, cannot_import, read_json};
use super::gguf::{Metadata, Value};
use super::rope::{RopeSettings, Scaling};
use super::vocabulary;

/// llama.cpp loads no model with more layers than this.
const MAX_LAYERS: u32 = 512;
/// No real head is nearly this long, and the limit bounds what a damaged `config.json` can make the import compute.
const MAX_HEAD_LENGTH: u32 = 1 << 12;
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
        ("self_attn.q_norm", "attn_q_norm"),
        ("self_attn.k_norm", "attn_k_norm"),
        ("mlp.gate_proj", "ffn_gate"),
        ("mlp.up_proj", "ffn_up"),
        ("mlp.down_proj", "ffn_down"),
    ],
};
/// Every family has these tensors outside its layers.
const OUTER_TENSORS: [&str; 2] = ["token_embd.weight", "output_norm.weight"];
/// Where this tensor is absent, llama.cpp uses the tokens' embeddings in its place.
const OUTPUT_TENSOR: &str = "output.weight";
/// Every family has these tensors in each layer.
const LAYER_TENSORS: [&str; 9] = [
    "attn_norm.weight",
    "attn_q.weight",
    "attn_k.weight",
    "attn_v.weight",
    "attn_output.weight",
    "ffn_norm.weight",
    "ffn_gate.weight",
    "ffn_up.weight",
    "ffn_down.weight",
];

/// The parts of a chat model's `config.json` that an import needs.
#[derive(Deserialize)]
struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    num_hidden_layers: u32,
    head_dim: Option<u32>,
    hidden_act: Option<String>,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<RopeSettings>,
    rope_parameters: Option<RopeSettings>,
    partial_rotary_factor: Option<f32>,
    /// Despite its name, this has a 1 for each layer that has a position encoding, and a 0 for each that has none.
    no_rope_layers: Option<Vec<u8>>,
    no_rope_layer_interval: Option<usize>,
    use_sliding_window: Option<bool>,
    tie_word_embeddings: Option<bool>,
    quantization_config: Option<IgnoredAny>,
    vocab_size: u32,
}

/// A chat model that llama.cpp can run as its makers meant it to be run.
pub struct Decoder {
    family: &'static Family,
    config: Config,
    scaling: Scaling,
}

impl Decoder {
    /// Reads `config.json`, and refuses a model that the import would get wrong.
    pub fn read(family: &'static Family, files: &ModelFiles) -> Result<Self, ModelError> {
        let config: Config = read_json(files, "config.json")?;
        let scaling = match config.rope_scaling.as_ref().or(config.rope_parameters.as_ref()) {
            Some(settings) => settings.scaling(config.max_position_embeddings)?,
            None => Scaling::None,
        };
        let decoder = Self { family, config, scaling };
        match decoder.obstacle() {
            Some(reason) => Err(cannot_import(reason)),
            None => Ok(decoder),
        }
    }

    /// Returns the reason why llama.cpp would not run this model faithfully, if there is one.
    fn obstacle(&self) -> Option<&'static str> {
        let config = &self.config;
        if config.num_attention_heads == 0 || self.key_heads() == 0 {
            Some("its config.json gives no attention heads")
        } else if config.num_hidden_layers > MAX_LAYERS || self.head_length() > MAX_HEAD_LENGTH {
            Some("its config.json gives more layers or longer heads than the engine allows")
        } else if config.quantization_config.is_some() {
            Some("its weights are already quantised")
        } else if config.hidden_act.as_ref().is_some_and(|activation| activation != "silu") {
            Some("its activation function is not SiLU")
        } else if config.use_sliding_window == Some(true) {
            Some("its attention has a sliding window")
        } else if self.rotates_part_of_each_head() {
            Some("its position encoding covers only part of each head")
        } else if !self.rotates_the_familys_layers() {
            Some("its layers without a position encoding are not those that the engine expects")
        } else if matches!(self.scaling, Scaling::Llama3(_)) && !self.family.reads_frequency_divisors {
            Some("the engine applies Llama 3's scaling of positions only to Llama")
        } else {
            None
        }
    }

    fn rotates_part_of_each_head(&self) -> bool {
        let nested_share = self.config.rope_parameters.as_ref().and_then(|rope| rope.partial_rotary_factor);
        nested_share.or(self.config.partial_rotary_factor).is_some_and(|share| share != 1.0)
    }

    fn rotates_the_familys_layers(&self) -> bool {
        let Some(interval) = self.family.unrotated_layer_interval else { return true };
        match &self.config.no_rope_layers {
            Some(flags) => {
                flags.iter().zip(1_usize..).all(|(&flag, layer)| (flag == 0) == layer.is_multiple_of(interval))
            }
            None => self.config.no_rope_layer_interval.is_none_or(|stated| stated == interval),
        }
    }

    fn key_heads(&self) -> u32 {
        self.config.num_key_value_heads.unwrap_or(self.config.num_attention_heads)
    }

    fn head_length(&self) -> u32 {
        let equal_share = self.config.hidden_size / self.config.num_attention_heads;
        self.config.head_dim.or(self.family.default_head_length).unwrap_or(equal_share)
    }

    fn rope_theta(&self) -> f32 {
        let nested_theta = self.config.rope_parameters.as_ref().and_then(|rope| rope.rope_theta);
        self.config.rope_theta.or(nested_theta).unwrap_or(self.family.default_rope_theta)
    }

    fn layer_tensors(&self) -> impl Iterator<Item = &'static str> {
        LAYER_TENSORS.iter().chain(self.family.extra_layer_tensors).copied()
    }
}

/// Returns what follows the layer's number in a name such as `blk.3.attn_q.weight`.
fn name_within_layer(gguf_name: &str) -> Option<&str> {
    let (_layer, name) = gguf_name.strip_prefix("blk.")?.split_once('.')?;
    Some(name)
}

impl Architecture for Decoder {
    fn name(&self) -> &'static str {
        self.family.name
    }

    fn hyperparameters(&self) -> Metadata {
        let config = &self.config;
        let mut metadata = vec![
            ("vocab_size", Value::U32(config.vocab_size)),
            ("context_length", Value::U32(config.max_position_embeddings)),
            ("embedding_length", Value::U32(config.hidden_size)),
            ("feed_forward_length", Value::U32(config.intermediate_size)),
            ("block_count", Value::U32(config.num_hidden_layers)),
            ("attention.head_count", Value::U32(config.num_attention_heads)),
            ("attention.head_count_kv", Value::U32(self.key_heads())),
            ("attention.key_length", Value::U32(self.head_length())),
            ("attention.value_length", Value::U32(self.head_length())),
            ("attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
            ("rope.dimension_count", Value::U32(self.head_length())),
            ("rope.freq_base", Value::F32(self.rope_theta())),
        ];
        metadata.extend(self.scaling.hyperparameters());
        metadata
    }

    fn vocabulary(&self, files: &ModelFiles) -> Result<Metadata, ModelError> {
        vocabulary::bpe_metadata(files, self.config.vocab_size)
    }

    fn is_unused(&self, original_name: &str) -> bool {
        original_name.ends_with("inv_freq")
    }

    fn tensor_name(&self, original_name: &str) -> Option<String> {
        let name = TENSOR_NAMES.translate(original_name)?;
        let is_known = match name_within_layer(&name) {
            Some(part) => self.layer_tensors().any(|known| known == part),
            None => name == OUTPUT_TENSOR || OUTER_TENSORS.contains(&name.as_str()),
        };
        is_known.then_some(name)
    }

    fn required_tensors(&self) -> Vec<String> {
        let mut names = Vec::from(OUTER_TENSORS.map(str::to_owned));
        if self.config.tie_word_embeddings == Some(false) {
            names.push(OUTPUT_TENSOR.to_owned());
        }
        for layer in 0..self.config.num_hidden_layers {
            names.extend(self.layer_tensors().map(|part| format!("blk.{layer}.{part}")));
        }
        names
    }

    fn heads_to_interleave(&self, gguf_name: &str) -> Option<usize> {
        let heads = match name_within_layer(gguf_name)? {
            "attn_q.weight" => self.config.num_attention_heads,
            "attn_k.weight" => self.key_heads(),
            _ => return None,
        };
        self.family.rotates_neighbours.then_some(heads as usize)
    }

    fn computed_vectors(&self) -> Vec<ComputedVector> {
        let Scaling::Llama3(scaling) = &self.scaling else { return Vec::new() };
        let values = scaling.frequency_divisors(self.rope_theta(), self.head_length());
        vec![ComputedVector { name: "rope_freqs.weight", values }]
    }
}
