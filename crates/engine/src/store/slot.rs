//! One model's folder in the store.
//!
//! Invariant: `model.gguf` appears by a rename, so it is either absent or whole.

use kinglet_model::ModelError;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const FORMAT_VERSION: u32 = 1;

/// `model.json`
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    pub name: String,
    pub download_bytes: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub embeds: bool,
}

pub struct Slot(pub PathBuf);

impl Slot {
    pub fn model(&self) -> PathBuf {
        self.0.join("model.gguf")
    }

    /// Holds unfinished work, which the next pull continues.
    pub fn partial(&self) -> PathBuf {
        self.0.join("partial")
    }

    pub fn manifest(&self) -> Option<Manifest> {
        serde_json::from_slice(&fs::read(self.0.join("model.json")).ok()?).ok()
    }

    /// Keeps other Kinglets out until the returned file is dropped.
    pub fn lock(&self, name: &str) -> Result<File, ModelError> {
        let io = ModelError::io(&self.0);
        fs::create_dir_all(self.partial()).map_err(&io)?;
        let lock = File::create(self.0.join("lock")).map_err(&io)?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(fs::TryLockError::WouldBlock) => Err(ModelError::Busy { name: name.to_owned() }),
            Err(fs::TryLockError::Error(error)) => Err(io(error)),
        }
    }

    pub fn require_space(&self, needed: u64) -> Result<(), ModelError> {
        match fs4::available_space(&self.0) {
            Ok(free) if free < needed => Err(ModelError::NoSpace { path: self.0.display().to_string(), needed, free }),
            _ => Ok(()),
        }
    }

    pub fn install(&self, gguf: &Path, name: String, download_bytes: u64) -> Result<(), ModelError> {
        let install = || {
            let manifest = Manifest { version: FORMAT_VERSION, name, download_bytes, embeds: pools(gguf)? };
            fs::write(self.0.join("model.json"), serde_json::to_vec_pretty(&manifest)?)?;
            fs::rename(gguf, self.model())?;
            fs::remove_dir_all(self.partial())
        };
        install().map_err(ModelError::io(&self.0))
    }

    pub fn bytes(&self) -> u64 {
        let files = [self.0.clone(), self.partial()].into_iter().flat_map(fs::read_dir).flatten();
        files.flatten().flat_map(|file| file.metadata()).filter(|m| m.is_file()).map(|m| m.len()).sum()
    }
}

/// Only an embedding model's head says how to pool. That stands before the vocabulary.
fn pools(gguf: &Path) -> io::Result<bool> {
    let mut head = Vec::new();
    File::open(gguf)?.take(1 << 14).read_to_end(&mut head)?;
    Ok(String::from_utf8_lossy(&head).contains(".pooling_type"))
}
