//! The files of a safetensors model that an import reads.

use kinglet_model::ModelError;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

/// Maps the name that each of a model's files has in its repository to its path on this machine.
pub type ModelFiles = BTreeMap<String, PathBuf>;

/// These files describe a model, and hold none of its weights.
const DESCRIPTION_FILES: [&str; 5] =
    ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];

pub fn is_weights(name: &str) -> bool {
    name.starts_with("model") && name.ends_with(".safetensors")
}

/// Returns whether an import reads the file `name`.
pub fn is_needed(name: &str) -> bool {
    is_weights(name) || DESCRIPTION_FILES.contains(&name)
}

/// Parses the file `name`, without which the model cannot be imported.
pub fn read_json<T: DeserializeOwned>(files: &ModelFiles, name: &str) -> Result<T, ModelError> {
    let path = files.get(name).ok_or_else(|| cannot_import(format!("it has no {name}")))?;
    let bytes = fs::read(path).map_err(ModelError::io(path))?;
    serde_json::from_slice(&bytes).map_err(|error| ModelError::corrupt(path, error))
}

/// Makes the error for a model whose files are sound, but not of a kind that can be imported.
pub fn cannot_import(reason: impl std::fmt::Display) -> ModelError {
    ModelError::unsupported(format!("this model cannot be imported: {reason}"), "use a GGUF build of it")
}
