//! Tiny safetensors checkpoints with random weights, laid out as each family's makers publish theirs.

use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

// No row is a multiple of 32 long, so the import quantises nothing, and its output can be compared closely.
pub const HIDDEN: usize = 48;
const FEED_FORWARD: usize = 40;
pub const HEADS: usize = 4;
pub const KEY_HEADS: usize = 2;
/// SmolLM3's fourth layer has no position encoding.
pub const LAYERS: usize = 4;
/// The weights have more rows than the tokenizer has tokens, as Qwen's do.
const VOCABULARY: usize = 280;
const MERGES: [(&str, &str); 5] = [("1", "2"), ("12", "3"), ("123", "4"), ("Ġ", "="), ("(", "x")];
/// Each added token, and whether it is marked as special.
const ADDED_TOKENS: [(&str, bool); 7] = [
    ("<|endoftext|>", true),
    ("<|im_start|>", true),
    ("<|im_end|>", true),
    ("<|fim_prefix|>", false),
    ("<|fim_middle|>", false),
    ("<|fim_suffix|>", false),
    ("<tool_call>", false),
];
const TEMPLATE: &str = "{% for m in messages %}<|im_start|>{{ m.role }} {{ m.content }}<|im_end|>{% endfor %}\
    {% if add_generation_prompt %}<|im_start|>assistant:{% endif %}";

/// A model that has not been written to files yet.
pub struct Checkpoint {
    pub config: Value,
    /// The shape and values of each tensor, by its name.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl Checkpoint {
    /// Makes a model of `family`, whose `config.json` also has `settings`.
    pub fn new(family: &str, settings: &Value) -> Self {
        let mut config = json!({
            "model_type": family, "hidden_size": HIDDEN, "intermediate_size": FEED_FORWARD, "vocab_size": VOCABULARY,
            "num_attention_heads": HEADS, "num_key_value_heads": KEY_HEADS, "num_hidden_layers": LAYERS,
            "max_position_embeddings": 1024, "rms_norm_eps": 1e-6, "tie_word_embeddings": true,
        });
        config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        let mut checkpoint = Self { config, tensors: BTreeMap::new() };
        checkpoint.add("model.embed_tokens.weight", &[VOCABULARY, HIDDEN]);
        checkpoint.add("model.norm.weight", &[HIDDEN]);
        if checkpoint.config["tie_word_embeddings"] == false {
            checkpoint.add("lm_head.weight", &[VOCABULARY, HIDDEN]);
        }
        for layer in 0..LAYERS {
            for (name, shape) in layer_shapes(family, checkpoint.head_length()) {
                checkpoint.add(&format!("model.layers.{layer}.{name}"), &shape);
            }
        }
        checkpoint
    }

    pub fn head_length(&self) -> usize {
        self.config["head_dim"].as_u64().map_or(HIDDEN / HEADS, |length| length as usize)
    }

    fn add(&mut self, name: &str, shape: &[usize]) {
        let mut random = fastrand::Rng::with_seed(self.tensors.len() as u64);
        let mean = if name.ends_with("norm.weight") { 1.0 } else { 0.0 };
        let values = (0..shape.iter().product()).map(|_| mean + 0.6 * (random.f32() - 0.5)).collect();
        self.tensors.insert(name.to_owned(), (shape.to_vec(), values));
    }

    /// Returns the name and content of each file. The weights are in two shards.
    pub fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let settings = json!({"bos_token": null, "eos_token": "<|im_end|>"});
        let tensors: Vec<_> = self.tensors.iter().collect();
        let (first, second) = tensors.split_at(tensors.len() / 2);
        vec![
            ("config.json", self.config.to_string().into()),
            ("tokenizer.json", self.tokenizer().to_string().into()),
            ("tokenizer_config.json", settings.to_string().into()),
            ("chat_template.jinja", TEMPLATE.into()),
            ("model-00001-of-00002.safetensors", safetensors(first)),
            ("model-00002-of-00002.safetensors", safetensors(second)),
        ]
    }

    /// Returns the content of `tokenizer.json`, which splits text as the family's real one does.
    pub fn tokenizer(&self) -> Value {
        let is_qwen = self.config["model_type"].as_str().unwrap().starts_with("qwen");
        let digits = if is_qwen { r"\p{N}" } else { r"\p{N}{1,3}" };
        let words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+";
        let rest = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
        let pattern = json!({"Regex": format!("{words}|{digits}|{rest}")});
        let split = json!({"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": false});
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false});

        let mut texts: Vec<_> = ByteLevel::alphabet().into_iter().map(String::from).collect();
        texts.sort();
        texts.extend(MERGES.map(|(left, right)| format!("{left}{right}")));
        // No merge leads to this token, so only a tokenizer that ignores merges yields it.
        texts.push("def".to_owned());
        let added = ADDED_TOKENS.iter().zip(texts.len()..).map(|((content, special), id)| {
            json!({"id": id, "content": content, "special": special,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
        });
        let vocab: Map<_, _> = texts.iter().zip(0..).map(|(text, id)| (text.clone(), json!(id))).collect();
        json!({
            "added_tokens": added.collect::<Vec<_>>(),
            "normalizer": is_qwen.then(|| json!({"type": "NFC"})),
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, bytes]},
            "model": {"type": "BPE", "ignore_merges": !is_qwen, "vocab": vocab, "merges": MERGES},
        })
    }
}

fn layer_shapes(family: &str, head_length: usize) -> Vec<(&'static str, Vec<usize>)> {
    let queries = HEADS * head_length;
    let keys = KEY_HEADS * head_length;
    let mut shapes = vec![
        ("input_layernorm.weight", vec![HIDDEN]),
        ("self_attn.q_proj.weight", vec![queries, HIDDEN]),
        ("self_attn.k_proj.weight", vec![keys, HIDDEN]),
        ("self_attn.v_proj.weight", vec![keys, HIDDEN]),
        ("self_attn.o_proj.weight", vec![HIDDEN, queries]),
        ("post_attention_layernorm.weight", vec![HIDDEN]),
        ("mlp.gate_proj.weight", vec![FEED_FORWARD, HIDDEN]),
        ("mlp.up_proj.weight", vec![FEED_FORWARD, HIDDEN]),
        ("mlp.down_proj.weight", vec![HIDDEN, FEED_FORWARD]),
    ];
    shapes.extend(match family {
        "qwen2" => vec![
            ("self_attn.q_proj.bias", vec![queries]),
            ("self_attn.k_proj.bias", vec![keys]),
            ("self_attn.v_proj.bias", vec![keys]),
        ],
        "qwen3" => vec![("self_attn.q_norm.weight", vec![head_length]), ("self_attn.k_norm.weight", vec![head_length])],
        _ => Vec::new(),
    });
    shapes
}

type NamedTensor<'a> = (&'a String, &'a (Vec<usize>, Vec<f32>));

fn safetensors(tensors: &[NamedTensor]) -> Vec<u8> {
    let mut header = Map::new();
    let mut data = Vec::new();
    for &(name, (shape, values)) in tensors {
        let start = data.len();
        data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        header.insert(name.clone(), json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]}));
    }
    let header = serde_json::to_vec(&header).unwrap();
    [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
}
