//! One model's folder in the store.
//!
//! Invariant: `model.gguf` appears by a rename, so it is either absent or whole.

use kinglet_model::ModelError;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const MANIFEST_VERSION: u32 = 1;
/// This much of the start of a GGUF file holds the metadata that stands before the vocabulary.
const GGUF_HEAD_BYTES: u64 = 1 << 14;

/// The contents of `model.json`, which describes an installed model.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    /// The name that the model was installed under.
    pub name: String,
    pub download_bytes: u64,
    /// Whether this is an embedding model, which cannot chat.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub embeds: bool,
}

/// The folder in which a model is installed, or would be.
pub struct ModelFolder {
    path: PathBuf,
}

impl ModelFolder {
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn model_file(&self) -> PathBuf {
        self.path.join("model.gguf")
    }

    /// Returns the subfolder that holds unfinished work, which the next pull continues.
    pub fn partial_folder(&self) -> PathBuf {
        self.path.join("partial")
    }

    fn manifest_file(&self) -> PathBuf {
        self.path.join("model.json")
    }

    /// Reads the manifest. Returns `None` if it is missing or damaged.
    pub fn manifest(&self) -> Option<Manifest> {
        let json = fs::read(self.manifest_file()).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Creates the folder, and keeps other Kinglet processes out of it until the returned file is dropped.
    pub fn lock(&self, name: &str) -> Result<File, ModelError> {
        let io_error = ModelError::io(&self.path);
        fs::create_dir_all(self.partial_folder()).map_err(&io_error)?;
        let lock = File::create(self.path.join("lock")).map_err(&io_error)?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(fs::TryLockError::WouldBlock) => Err(ModelError::Busy { name: name.to_owned() }),
            Err(fs::TryLockError::Error(error)) => Err(io_error(error)),
        }
    }

    /// Fails if the disk is known to have fewer than `needed` bytes free.
    pub fn require_space(&self, needed: u64) -> Result<(), ModelError> {
        match fs4::available_space(&self.path) {
            Ok(free) if free < needed => {
                Err(ModelError::NoSpace { path: self.path.display().to_string(), needed, free })
            }
            _ => Ok(()),
        }
    }

    /// Moves a finished GGUF file into place beside a new manifest, and deletes the unfinished work.
    pub fn install(&self, gguf: &Path, name: String, download_bytes: u64) -> Result<(), ModelError> {
        let install = || -> io::Result<()> {
            let embeds = is_embedding_model(gguf)?;
            let manifest = Manifest { version: MANIFEST_VERSION, name, download_bytes, embeds };
            fs::write(self.manifest_file(), serde_json::to_vec_pretty(&manifest)?)?;
            fs::rename(gguf, self.model_file())?;
            fs::remove_dir_all(self.partial_folder())
        };
        install().map_err(ModelError::io(&self.path))
    }

    /// Deletes the folder unless another process is working in it, and returns how many bytes that freed.
    pub fn remove(&self, name: &str) -> Result<u64, ModelError> {
        if !self.path.exists() {
            return Err(ModelError::NotInstalled { name: name.to_owned() });
        }
        // The lock only shows that the folder is free. It is released at once, since its file is deleted too.
        let lock = self.lock(name)?;
        drop(lock);
        let bytes = size_of_files_in(&self.path) + size_of_files_in(&self.partial_folder());
        fs::remove_dir_all(&self.path).map_err(ModelError::io(&self.path))?;
        Ok(bytes)
    }
}

/// Adds up the sizes of the files directly in `folder`.
fn size_of_files_in(folder: &Path) -> u64 {
    let Ok(entries) = fs::read_dir(folder) else { return 0 };
    entries
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .filter(|metadata| metadata.is_file())
        .map(|metadata| metadata.len())
        .sum()
}

/// Looks for a pooling type, which only an embedding model's metadata has.
fn is_embedding_model(gguf: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    File::open(gguf)?.take(GGUF_HEAD_BYTES).read_to_end(&mut head)?;
    Ok(String::from_utf8_lossy(&head).contains(".pooling_type"))
}
