//! Runs the import of safetensors as a stage of installing a model.

use kinglet_base::Cancel;
use kinglet_model::{ModelError, PullProgress, PullStage};
use std::path::{Path, PathBuf};

use super::model_folder::ModelFolder;
use super::source::file_names;
use crate::import::{self, ModelFiles};

/// Finds the files in one of the user's folders that an import reads.
pub fn importable_files(folder: &Path) -> Result<ModelFiles, ModelError> {
    let mut files = ModelFiles::new();
    for name in file_names(folder)? {
        if import::is_needed(&name) {
            let path = folder.join(&name);
            files.insert(name, path);
        }
    }
    Ok(files)
}

/// Estimates the size of the GGUF file that an import of `files` makes.
pub fn converted_size(files: &ModelFiles) -> u64 {
    let input_bytes = files.values().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum();
    import::estimated_size(input_bytes)
}

/// Converts `files` to a GGUF file among the folder's unfinished work, and returns its path.
pub fn to_gguf(
    files: &ModelFiles,
    folder: &ModelFolder,
    cancel: &Cancel,
    on_progress: &mut dyn FnMut(PullProgress),
) -> Result<PathBuf, ModelError> {
    let output = folder.partial_folder().join("converted.gguf");
    import::convert(files, &output, cancel, &mut |done_bytes, total_bytes| {
        on_progress(PullProgress { stage: PullStage::Converting, done_bytes, total_bytes });
    })?;
    Ok(output)
}
