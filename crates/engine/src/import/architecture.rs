//! What an import needs to know about each kind of model.

use kinglet_model::ModelError;

use super::files::ModelFiles;
use super::gguf::Metadata;

/// Translates one kind of model from the conventions of `transformers` to those of llama.cpp.
pub trait Architecture {
    /// Returns the model's hyperparameters and vocabulary as GGUF metadata.
    fn metadata(&self, files: &ModelFiles) -> Result<Metadata, ModelError>;

    /// Returns whether llama.cpp has no use for the tensor of this name.
    fn is_unused(&self, original_name: &str) -> bool;

    /// Returns llama.cpp's name for a tensor, or `None` if the tensor is unknown.
    fn tensor_name(&self, original_name: &str) -> Option<String>;

    /// Returns the number of heads of a tensor whose rows are rotated by position, and `None` for any other tensor.
    fn rotary_heads(&self, _gguf_name: &str) -> Option<usize> {
        None
    }
}

/// The names that one architecture's tensors have, without their closing `.weight` or `.bias`.
pub struct TensorNames {
    /// The text that stands before the layer's number in an original name.
    pub layer_prefix: &'static str,
    /// Pairs each original name with llama.cpp's, leaving out the layer.
    pub pairs: &'static [(&'static str, &'static str)],
}

impl TensorNames {
    /// Translates a name such as `model.layers.3.mlp.up_proj` to one such as `blk.3.ffn_up`.
    pub fn translate(&self, original: &str) -> Option<String> {
        let Some(rest) = original.strip_prefix(self.layer_prefix) else {
            return self.look_up(original).map(str::to_owned);
        };
        let (layer, part) = rest.split_once('.')?;
        Some(format!("blk.{layer}.{}", self.look_up(part)?))
    }

    fn look_up(&self, part: &str) -> Option<&'static str> {
        self.pairs.iter().find(|(original, _)| *original == part).map(|(_, translated)| *translated)
    }
}
