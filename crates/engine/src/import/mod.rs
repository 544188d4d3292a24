//! Imports Llama and BERT safetensors as a quantised GGUF file.
//!
//! Weights stream through in blocks, so memory stays at a few tens of megabytes and no full-precision copy is written.

mod architecture;
mod bert;
mod files;
mod gguf;
mod llama;
mod quantise;
mod tensors;
mod vocabulary;

pub use files::{ModelFiles, is_needed, is_weights};

use kinglet_base::Cancel;
use kinglet_model::ModelError;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use architecture::Architecture;
use bert::BertConfig;
use files::{cannot_import, read_json};
use llama::LlamaConfig;
use quantise::{SMALL_MODEL_WEIGHTS, TensorFormat};
use tensors::Tensor;

/// Estimates the size of the GGUF file that is made from this many bytes of 16-bit weights.
pub fn estimated_size(input_bytes: u64) -> u64 {
    let weights = input_bytes / 2;
    if weights < SMALL_MODEL_WEIGHTS as u64 {
        // A small model keeps eight and a half bits of each sixteen.
        input_bytes / 32 * 17
    } else {
        // A larger one keeps just under five.
        input_bytes / 10 * 3
    }
}

/// Checks that the files other than the weights describe a model that can be imported.
pub fn check(files: &ModelFiles) -> Result<(), ModelError> {
    read_architecture(files)?.metadata(files)?;
    Ok(())
}

/// Writes the model as a GGUF file at `output`. `on_progress` gets the tensors' bytes written so far, and their total.
pub fn convert(
    files: &ModelFiles,
    output: &Path,
    cancel: &Cancel,
    on_progress: &mut dyn FnMut(u64, u64),
) -> Result<(), ModelError> {
    let architecture = read_architecture(files)?;
    let metadata = architecture.metadata(files)?;
    let tensors = list_tensors(files, &*architecture)?;
    let model_weights: usize = tensors.iter().map(Tensor::value_count).sum();
    let tensors: Vec<_> = tensors.into_iter().map(|tensor| OutputTensor::new(tensor, model_weights)).collect();
    write_gguf(output, &metadata, &tensors, cancel, on_progress)
}

fn read_architecture(files: &ModelFiles) -> Result<Box<dyn Architecture>, ModelError> {
    let config: serde_json::Value = read_json(files, "config.json")?;
    let model_type = &config["model_type"];
    match model_type.as_str() {
        Some("llama") => Ok(Box::new(LlamaConfig::read(files)?)),
        Some("bert") => Ok(Box::new(BertConfig::read(files)?)),
        _ => Err(cannot_import(format!("its architecture is {model_type}, not Llama or BERT"))),
    }
}

/// Lists the tensors of all the model's safetensors files.
fn list_tensors<'a>(files: &'a ModelFiles, architecture: &dyn Architecture) -> Result<Vec<Tensor<'a>>, ModelError> {
    let mut found = Vec::new();
    for (name, path) in files {
        if is_weights(name) {
            found.extend(tensors::list(path, architecture)?);
        }
    }
    if found.is_empty() {
        return Err(cannot_import("it has no model.safetensors"));
    }
    Ok(found)
}

/// A tensor, and the number format in which it is to be written.
struct OutputTensor<'a> {
    input: Tensor<'a>,
    format: TensorFormat,
}

impl<'a> OutputTensor<'a> {
    fn new(input: Tensor<'a>, model_weights: usize) -> Self {
        let format = if input.needs_full_precision() {
            TensorFormat::F32
        } else {
            TensorFormat::choose(&input.shape, input.is_vocabulary(), model_weights)
        };
        Self { input, format }
    }

    /// Returns the size of the tensor's data in the GGUF file, without padding.
    fn bytes(&self) -> usize {
        let columns = self.input.columns();
        let rows = self.input.value_count() / columns;
        rows * self.format.row_bytes(columns)
    }

    fn table_entry(&self) -> gguf::TensorEntry<'_> {
        gguf::TensorEntry {
            name: &self.input.name,
            shape: &self.input.shape,
            ggml_type: self.format.ggml_type() as _,
            bytes: self.bytes(),
        }
    }
}

fn write_gguf(
    output: &Path,
    metadata: &gguf::Metadata,
    tensors: &[OutputTensor],
    cancel: &Cancel,
    on_progress: &mut dyn FnMut(u64, u64),
) -> Result<(), ModelError> {
    let table: Vec<_> = tensors.iter().map(OutputTensor::table_entry).collect();
    let io_error = ModelError::io(output);
    let mut file = File::create(output).map_err(&io_error)?;
    file.write_all(&gguf::header(metadata, &table)).map_err(&io_error)?;

    let total_bytes: u64 = table.iter().map(|entry| entry.bytes as u64).sum();
    let mut done_bytes = 0;
    for tensor in tensors {
        let input = &tensor.input;
        for block in input.blocks().map_err(ModelError::io(input.file))? {
            ModelError::check(cancel)?;
            let values = block.map_err(|error| ModelError::corrupt(input.file, error))?;
            let encoded = tensor.format.encode(&values, input.columns());
            file.write_all(&encoded).map_err(&io_error)?;
            done_bytes += encoded.len() as u64;
            on_progress(done_bytes, total_bytes);
        }
        file.write_all(&gguf::padding_after(tensor.bytes())).map_err(&io_error)?;
    }
    file.sync_all().map_err(&io_error)
}
