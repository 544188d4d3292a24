//! Imports the safetensors of a chat model, or of BERT, as a quantised GGUF file.
//!
//! Weights stream through in blocks, so memory stays at a few tens of megabytes and no full-precision copy is written.

mod architecture;
mod bert;
mod decoder;
mod families;
mod files;
mod gguf;
mod pipeline;
mod quantise;
mod rope;
mod tensors;
mod vocabulary;

pub use files::{ModelFiles, is_needed, is_weights};

use kinglet_base::Cancel;
use kinglet_model::ModelError;
use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use architecture::{Architecture, ComputedVector};
use bert::BertConfig;
use decoder::Decoder;
use families::FAMILIES;
use files::{cannot_import, read_json};
use gguf::Value;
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
    read_architecture(files)?.vocabulary(files)?;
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
    let metadata = metadata(files, &*architecture)?;
    let tensors = list_tensors(files, &*architecture)?;
    let model_weights: usize = tensors.iter().map(Tensor::value_count).sum();
    let tensors: Vec<_> = tensors.into_iter().map(|tensor| OutputTensor::new(tensor, model_weights)).collect();
    write_gguf(output, &metadata, &tensors, &architecture.computed_vectors(), cancel, on_progress)
}

fn read_architecture(files: &ModelFiles) -> Result<Box<dyn Architecture>, ModelError> {
    let config: serde_json::Value = read_json(files, "config.json")?;
    let model_type = &config["model_type"];
    if model_type == "bert" {
        return Ok(Box::new(BertConfig::read(files)?));
    }
    let Some(family) = FAMILIES.iter().find(|family| model_type == family.name) else {
        let known = FAMILIES.each_ref().map(|family| family.name).join(", ");
        return Err(cannot_import(format!("its architecture is {model_type}, not {known} or bert")));
    };
    Ok(Box::new(Decoder::read(family, files)?))
}

/// Returns all the keys and values of the GGUF file.
fn metadata(files: &ModelFiles, architecture: &dyn Architecture) -> Result<Vec<(String, Value)>, ModelError> {
    let name = architecture.name();
    let mut metadata = vec![
        ("general.architecture".to_owned(), Value::String(name.to_owned())),
        ("general.quantization_version".to_owned(), Value::U32(gguf::QUANTISATION_VERSION)),
    ];
    metadata.extend(architecture.hyperparameters().into_iter().map(|(key, value)| (format!("{name}.{key}"), value)));
    metadata.extend(architecture.vocabulary(files)?.into_iter().map(|(key, value)| (key.to_owned(), value)));
    Ok(metadata)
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
    require_each_once(&found, architecture)?;
    Ok(found)
}

/// Fails if a shard of the weights is missing, or if the files hold two sets of them.
fn require_each_once(tensors: &[Tensor], architecture: &dyn Architecture) -> Result<(), ModelError> {
    let mut names = HashSet::new();
    if let Some(repeated) = tensors.iter().find(|tensor| !names.insert(tensor.name.as_str())) {
        let what = format!("the model's safetensors files hold {} twice", repeated.name);
        return Err(ModelError::unsupported(what, "keep only one set of them in its folder"));
    }
    if let Some(missing) = architecture.required_tensors().iter().find(|name| !names.contains(name.as_str())) {
        let what = format!("the model's safetensors files lack {missing}");
        return Err(ModelError::unsupported(what, "check that all of them are there"));
    }
    Ok(())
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
            shape: self.input.shape.clone(),
            ggml_type: self.format.ggml_type() as _,
            bytes: self.bytes(),
        }
    }
}

fn computed_table_entry(vector: &ComputedVector) -> gguf::TensorEntry<'_> {
    let length = vector.values.len();
    let format = TensorFormat::F32;
    gguf::TensorEntry {
        name: vector.name,
        shape: vec![length],
        ggml_type: format.ggml_type() as _,
        bytes: format.row_bytes(length),
    }
}

fn write_gguf(
    output: &Path,
    metadata: &[(String, Value)],
    tensors: &[OutputTensor],
    vectors: &[ComputedVector],
    cancel: &Cancel,
    on_progress: &mut dyn FnMut(u64, u64),
) -> Result<(), ModelError> {
    let mut table: Vec<_> = vectors.iter().map(computed_table_entry).collect();
    table.extend(tensors.iter().map(OutputTensor::table_entry));
    let io_error = ModelError::io(output);
    let mut file = File::create(output).map_err(&io_error)?;
    file.write_all(&gguf::header(metadata, &table)).map_err(&io_error)?;
    for vector in vectors {
        let mut encoded: Vec<u8> = vector.values.iter().flat_map(|value| value.to_le_bytes()).collect();
        encoded.extend(gguf::padding_after(encoded.len()));
        file.write_all(&encoded).map_err(&io_error)?;
    }

    let total_bytes: u64 = tensors.iter().map(|tensor| tensor.bytes() as u64).sum();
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
