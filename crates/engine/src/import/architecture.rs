//! What an import needs to know about each kind of model.

use kinglet_model::ModelError;

use super::files::ModelFiles;
use super::gguf::Metadata;

/// Translates one kind of model from the conventions of `transformers` to those of llama.cpp.
pub trait Architecture {
    /// Returns llama.cpp's name for the architecture.
    fn name(&self) -> &'static str;

    /// Returns the model's hyperparameters, under keys that still lack the architecture's name.
    fn hyperparameters(&self) -> Metadata;

    /// Returns the model's tokenizer as GGUF metadata.
    fn vocabulary(&self, files: &ModelFiles) -> Result<Metadata, ModelError>;

    /// Returns whether llama.cpp has no use for the tensor of this name.
    fn is_unused(&self, original_name: &str) -> bool;

    /// Returns llama.cpp's name for a tensor, or `None` if the tensor is unknown.
    fn tensor_name(&self, original_name: &str) -> Option<String>;

    /// Lists llama.cpp's names for the tensors without which the model is incomplete.
    fn required_tensors(&self) -> Vec<String>;

    /// Returns the number of heads of a tensor whose rows llama.cpp wants interleaved, and `None` for any other tensor.
    fn heads_to_interleave(&self, _gguf_name: &str) -> Option<usize> {
        None
    }

    /// Returns the tensors that llama.cpp needs and the safetensors do not hold.
    fn computed_vectors(&self) -> Vec<ComputedVector> {
        Vec::new()
    }
}

/// A tensor whose values follow from the model's settings.
pub struct ComputedVector {
    /// The name by which llama.cpp knows the tensor.
    pub name: &'static str,
    pub values: Vec<f32>,
}

/// The names that one architecture's tensors have, without their closing `.weight` or `.bias`.
pub struct TensorNames {
    /// The text that stands before the layer's number in an original name.
    pub layer_prefix: &'static str,
    /// Pairs each original name with llama.cpp's, leaving out the layer.
    pub pairs: &'static [(&'static str, &'static str)],
}

impl TensorNames {
    /// Translates a name such as `model.layers.3.mlp.up_proj.weight` to one such as `blk.3.ffn_up.weight`.
    pub fn translate(&self, original: &str) -> Option<String> {
        let (stem, kind) = original.rsplit_once('.').filter(|(_, kind)| matches!(*kind, "weight" | "bias"))?;
        Some(format!("{}.{kind}", self.translate_stem(stem)?))
    }

    fn translate_stem(&self, original: &str) -> Option<String> {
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
