//! Imports Llama and BERT safetensors as a quantised GGUF file.
//!
//! Weights stream through in blocks, so memory stays at a few tens of megabytes and no
//! full-precision copy is written.

mod bert;
mod gguf;
mod llama;
mod quantise;
mod tensors;
mod vocabulary;

use kinglet_model::{Cancel, ModelError};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use quantise::Format;

/// Where each of a model's files is, by its name in the repository.
pub type Inputs = BTreeMap<String, PathBuf>;

const DESCRIPTIONS: [&str; 4] = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];

pub fn is_weights(name: &str) -> bool {
    name.starts_with("model") && name.ends_with(".safetensors")
}

pub fn reads(name: &str) -> bool {
    is_weights(name) || DESCRIPTIONS.contains(&name)
}

/// For 16-bit weights: a small model keeps eight and a half bits of each, a larger one under five.
pub fn estimated_size(input_bytes: u64) -> u64 {
    if input_bytes / 2 < quantise::SMALL_MODEL as u64 { input_bytes / 32 * 17 } else { input_bytes / 10 * 3 }
}

/// Whether the files other than the weights describe a model that can be imported.
pub fn check(inputs: &Inputs) -> Result<(), ModelError> {
    architecture(inputs)?.metadata(inputs).map(drop)
}

/// What differs between the kinds of model.
trait Architecture {
    fn metadata(&self, inputs: &Inputs) -> Result<gguf::Metadata, ModelError>;

    fn is_unused(&self, original: &str) -> bool;

    /// llama.cpp's name for a tensor.
    fn tensor_name(&self, original: &str) -> Option<String>;

    /// For a tensor whose rows are rotated by position, its number of heads.
    fn rotary_heads(&self, _name: &str) -> Option<usize> {
        None
    }
}

fn architecture(inputs: &Inputs) -> Result<Box<dyn Architecture>, ModelError> {
    match &read_json::<serde_json::Value>(inputs, "config.json")?["model_type"] {
        kind if kind == "llama" => Ok(Box::new(llama::Config::read(inputs)?)),
        kind if kind == "bert" => Ok(Box::new(read_json::<bert::Config>(inputs, "config.json")?)),
        kind => Err(cannot_import(format!("its architecture is {kind}, not Llama or BERT"))),
    }
}

pub fn convert(
    inputs: &Inputs,
    output: &Path,
    cancel: &Cancel,
    on_progress: &mut dyn FnMut(u64, u64),
) -> Result<(), ModelError> {
    let architecture = architecture(inputs)?;
    let (metadata, mut tensors) = (architecture.metadata(inputs)?, Vec::new());
    for (_, file) in inputs.iter().filter(|(name, _)| is_weights(name)) {
        tensors.extend(tensors::list(file, &*architecture)?);
    }
    if tensors.is_empty() {
        return Err(cannot_import("it has no model.safetensors"));
    }
    let weights = tensors.iter().map(tensors::Tensor::values).sum();
    let format = |tensor: &tensors::Tensor| match tensor.is_added_as_it_is() {
        true => Format::F32,
        false => Format::choose(&tensor.shape, tensor.is_vocabulary(), weights),
    };
    let entries: Vec<_> = tensors
        .iter()
        .map(|tensor| gguf::TensorEntry {
            name: &tensor.name,
            shape: &tensor.shape,
            ggml_type: format(tensor).ggml_type() as _,
            bytes: tensor.values() / tensor.columns() * format(tensor).row_bytes(tensor.columns()),
        })
        .collect();

    let io = ModelError::io(output);
    let mut file = File::create(output).map_err(&io)?;
    file.write_all(&gguf::head(&metadata, &entries)).map_err(&io)?;
    let (mut done, total) = (0, entries.iter().map(|entry| entry.bytes as u64).sum());
    for (tensor, entry) in tensors.iter().zip(&entries) {
        for block in tensor.blocks().map_err(ModelError::io(tensor.file))? {
            ModelError::check(cancel)?;
            let values = block.map_err(|error| ModelError::corrupt(tensor.file, error))?;
            let encoded = format(tensor).encode(&values, tensor.columns());
            file.write_all(&encoded).map_err(&io)?;
            done += encoded.len() as u64;
            on_progress(done, total);
        }
        let padding = entry.bytes.next_multiple_of(gguf::ALIGNMENT) - entry.bytes;
        file.write_all(&vec![0; padding]).map_err(&io)?;
    }
    file.sync_all().map_err(&io)
}

fn cannot_import(reason: impl std::fmt::Display) -> ModelError {
    ModelError::unsupported(format!("this model cannot be imported: {reason}"), "use a GGUF build of it")
}

fn read_json<T: DeserializeOwned>(inputs: &Inputs, name: &str) -> Result<T, ModelError> {
    let path = inputs.get(name).ok_or_else(|| cannot_import(format!("it has no {name}")))?;
    let bytes = fs::read(path).map_err(ModelError::io(path))?;
    serde_json::from_slice(&bytes).map_err(|error| ModelError::corrupt(path, error))
}
