//! The families of chat models that can be imported. All are built like Llama, and a row says how one differs.

/// What sets one family apart.
pub struct Family {
    /// The `model_type` in `config.json`, which is also llama.cpp's name for the architecture.
    pub name: &'static str,
    /// llama.cpp's names for the tensors that each layer has besides Llama's.
    pub extra_layer_tensors: &'static [&'static str],
    /// Whether llama.cpp rotates neighbouring rows of a head, so that those of queries and keys must be reordered.
    pub rotates_neighbours: bool,
    /// Whether llama.cpp reads a divisor for each rotary frequency, which Llama 3's scaling needs.
    pub reads_frequency_divisors: bool,
    /// llama.cpp gives no position encoding to the last of every so many layers, whatever the file says.
    pub unrotated_layer_interval: Option<usize>,
    /// The base frequency of the position encoding, for a model that states none.
    pub default_rope_theta: f32,
    /// The length of a head in a model that states none. Without it, the heads share the hidden size equally.
    pub default_head_length: Option<u32>,
}

const LLAMA: Family = Family {
    name: "llama",
    extra_layer_tensors: &[],
    rotates_neighbours: true,
    reads_frequency_divisors: true,
    unrotated_layer_interval: None,
    default_rope_theta: 10_000.0,
    default_head_length: None,
};

/// Every family that can be imported.
pub static FAMILIES: [Family; 4] = [
    LLAMA,
    Family {
        name: "smollm3",
        reads_frequency_divisors: false,
        unrotated_layer_interval: Some(4),
        default_rope_theta: 2_000_000.0,
        ..LLAMA
    },
    Family {
        name: "qwen2",
        extra_layer_tensors: &["attn_q.bias", "attn_k.bias", "attn_v.bias"],
        rotates_neighbours: false,
        reads_frequency_divisors: false,
        ..LLAMA
    },
    Family {
        name: "qwen3",
        extra_layer_tensors: &["attn_q_norm.weight", "attn_k_norm.weight"],
        rotates_neighbours: false,
        reads_frequency_divisors: false,
        default_head_length: Some(128),
        ..LLAMA
    },
];
