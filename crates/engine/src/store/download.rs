//! Chooses which of a repository's files make up a model, and fetches them.

use kinglet_base::Cancel;
use kinglet_model::{ModelError, PullProgress};
use std::path::{Path, PathBuf};

use super::convert;
use super::hub::{RemoteFile, Repository};
use super::model_folder::ModelFolder;
use super::source::{ModelSource, choose_gguf};
use crate::import::{self, ModelFiles};
use crate::split;

/// What to download for one model.
pub enum DownloadPlan {
    /// A file that is used as it is, or all its parts in order.
    Gguf(Vec<RemoteFile>),
    /// The files that an import reads, with the weights last.
    Safetensors(Vec<RemoteFile>),
}

impl DownloadPlan {
    /// Chooses a GGUF file if one matches, or else the safetensors, unless a variant was asked for.
    pub fn choose(repository: &Repository, source: &ModelSource) -> Result<Self, ModelError> {
        let variant = source.gguf_variant();
        let files = repository.files()?;
        if let Some(gguf) = choose_gguf(files.iter().map(|file| file.path.as_str()), variant) {
            return all_parts(gguf, &files, source).map(Self::Gguf);
        }

        let mut needed: Vec<_> = files.into_iter().filter(|file| import::is_needed(&file.path)).collect();
        let has_weights = needed.iter().any(|file| import::is_weights(&file.path));
        if variant.is_some() || !has_weights {
            let what = format!("{} has no matching GGUF file, and no safetensors", source.name());
            return Err(ModelError::unsupported(what, "choose another from `kinglet models`"));
        }
        needed.sort_by_key(|file| import::is_weights(&file.path));
        Ok(Self::Safetensors(needed))
    }

    fn files(&self) -> &[RemoteFile] {
        match self {
            Self::Gguf(files) | Self::Safetensors(files) => files,
        }
    }

    pub fn download_bytes(&self) -> u64 {
        self.files().iter().map(|file| file.size).fold(0, u64::saturating_add)
    }

    /// Returns the size of the GGUF file that will be installed, which for an import is an estimate.
    pub fn installed_bytes(&self) -> u64 {
        match self {
            Self::Gguf(_) => self.download_bytes(),
            Self::Safetensors(_) => import::estimated_size(self.download_bytes()),
        }
    }

    /// Downloads the files, converts them if need be, and returns the parts of a GGUF file that is ready to install.
    pub fn run(
        &self,
        repository: &Repository,
        folder: &ModelFolder,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(PullProgress),
    ) -> Result<Vec<PathBuf>, ModelError> {
        let partial = folder.partial_folder();
        folder.require_space(self.space_needed(repository, &partial))?;
        match self {
            Self::Gguf(parts) => parts.iter().map(|part| fetch(repository, part, &partial, on_progress)).collect(),
            Self::Safetensors(files) => {
                let fetched = fetch_for_import(repository, files, &partial, on_progress)?;
                Ok(vec![convert::to_gguf(&fetched, folder, cancel, on_progress)?])
            }
        }
    }

    /// Adds up the bytes that are still to be downloaded to `partial`, and those that a conversion will write.
    fn space_needed(&self, repository: &Repository, partial: &Path) -> u64 {
        let converted_bytes = match self {
            Self::Gguf(_) => 0,
            Self::Safetensors(_) => self.installed_bytes(),
        };
        self.files()
            .iter()
            .filter(|file| repository.shared_copy(file).is_none())
            .map(|file| file.size.saturating_sub(file.downloaded_bytes(partial)))
            .fold(converted_bytes, u64::saturating_add)
    }
}

/// Finds the file `gguf` among `files`, or if it is one part of several, all of them in order.
fn all_parts(gguf: &str, files: &[RemoteFile], source: &ModelSource) -> Result<Vec<RemoteFile>, ModelError> {
    let names = split::part_names(gguf).unwrap_or_else(|| vec![gguf.to_owned()]);
    let find = |name: &String| {
        files.iter().find(|file| file.path == *name).cloned().ok_or_else(|| {
            let what = format!("{} is split into {} files, and {name} is missing", source.name(), names.len());
            ModelError::unsupported(what, "choose another of its files with `owner/name:VARIANT`, or another model")
        })
    };
    names.iter().map(find).collect()
}

fn fetch_for_import(
    repository: &Repository,
    files: &[RemoteFile],
    folder: &Path,
    on_progress: &mut dyn FnMut(PullProgress),
) -> Result<ModelFiles, ModelError> {
    let mut fetched = ModelFiles::new();
    for file in files {
        if import::is_weights(&file.path) {
            // This fails before gigabytes are fetched for a model that cannot be imported.
            import::check(&fetched)?;
        }
        fetched.insert(file.path.clone(), fetch(repository, file, folder, on_progress)?);
    }
    Ok(fetched)
}

/// Fetches one file into `folder`, and reports progress only if it is a large one.
fn fetch(
    repository: &Repository,
    file: &RemoteFile,
    folder: &Path,
    on_progress: &mut dyn FnMut(PullProgress),
) -> Result<PathBuf, ModelError> {
    let is_large = file.sha256().is_some();
    repository.fetch(file, folder, &mut |stage, done_bytes| {
        if is_large {
            on_progress(PullProgress { stage, done_bytes, total_bytes: file.size });
        }
    })
}
