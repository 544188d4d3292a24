//! One model's folder in the store.
//!
//! Invariants: `model.gguf` appears by a rename, so it is either absent or whole, and of a split file the first part
//! appears last. Nothing in the folder changes without its lock.

use kinglet_model::ModelError;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::source::file_names;
use crate::split;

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

    /// Returns the file that the model is loaded from, which need not exist. Of a split file, that is the first part.
    pub fn model_file(&self) -> PathBuf {
        let first_part = self.installed_parts().into_iter().next();
        first_part.unwrap_or_else(|| self.part_file(1, 1))
    }

    /// Returns where the part `number`, counted from 1, of `count` is kept.
    fn part_file(&self, number: usize, count: usize) -> PathBuf {
        if count == 1 { self.path.join("model.gguf") } else { self.path.join(split::part_name("model", number, count)) }
    }

    /// Lists in order those parts of a split file that are in the folder.
    fn installed_parts(&self) -> Vec<PathBuf> {
        let names = file_names(&self.path).unwrap_or_default();
        names.iter().filter(|name| split::part_names(name).is_some()).map(|name| self.path.join(name)).collect()
    }

    fn lock_file(&self) -> PathBuf {
        self.path.join("lock")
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
        fs::create_dir_all(&self.path).map_err(&io_error)?;
        let lock = File::create(self.lock_file()).map_err(&io_error)?;
        self.acquire(&lock, name)?;
        fs::create_dir_all(self.partial_folder()).map_err(&io_error)?;
        Ok(lock)
    }

    fn acquire(&self, lock: &File, name: &str) -> Result<(), ModelError> {
        match lock.try_lock() {
            // A removal may have deleted the file since it was opened, and a lock on it would then keep nobody out.
            Ok(()) if !is_deleted(lock) => Ok(()),
            Ok(()) | Err(fs::TryLockError::WouldBlock) => Err(ModelError::Busy { name: name.to_owned() }),
            Err(fs::TryLockError::Error(error)) => Err(ModelError::io(&self.path)(error)),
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

    /// Moves the parts of a finished GGUF file into place beside a new manifest, and deletes the unfinished work.
    pub fn install(&self, parts: &[PathBuf], name: String, download_bytes: u64) -> Result<(), ModelError> {
        let install = || -> io::Result<()> {
            let embeds = is_embedding_model(parts.first().ok_or(io::ErrorKind::NotFound)?)?;
            let manifest = Manifest { version: MANIFEST_VERSION, name, download_bytes, embeds };
            fs::write(self.manifest_file(), serde_json::to_vec_pretty(&manifest)?)?;
            // An interrupted installation may have left parts of another file.
            self.installed_parts().into_iter().try_for_each(fs::remove_file)?;
            for (index, part) in parts.iter().enumerate().rev() {
                fs::rename(part, self.part_file(index + 1, parts.len()))?;
            }
            fs::remove_dir_all(self.partial_folder())
        };
        install().map_err(ModelError::io(&self.path))
    }

    /// Deletes the folder unless another process is working in it, and returns how many bytes that freed.
    pub fn remove(&self, name: &str) -> Result<u64, ModelError> {
        if !self.path.exists() {
            return Err(ModelError::NotInstalled { name: name.to_owned() });
        }
        let _lock = self.lock(name)?;
        let bytes = size_of_files_in(&self.path) + size_of_files_in(&self.partial_folder());
        self.delete().map_err(ModelError::io(&self.path))?;
        Ok(bytes)
    }

    /// Deletes the lock's file last of all, since another process may make a new one and begin work once it is gone.
    fn delete(&self) -> io::Result<()> {
        if self.path.is_symlink() {
            // This deletes only the link, and leaves the user's folder that it leads to.
            return fs::remove_dir_all(&self.path);
        }
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else if entry.path() != self.lock_file() {
                fs::remove_file(entry.path())?;
            }
        }
        fs::remove_file(self.lock_file())?;
        match fs::remove_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            result => result,
        }
    }
}

/// Returns whether an open file no longer has a name.
#[cfg(unix)]
fn is_deleted(file: &File) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
}

#[cfg(not(unix))]
fn is_deleted(_: &File) -> bool {
    false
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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_removal_and_other_work_keep_each_other_out() {
        let store = tempfile::tempdir().unwrap();
        let folder = ModelFolder::new(store.path().join("model"));
        let busy = ModelError::Busy { name: "model".to_owned() };
        let lock = folder.lock("model").unwrap();
        fs::write(folder.model_file(), "weights").unwrap();
        assert_eq!(folder.remove("model"), Err(busy.clone()));
        drop(lock);

        let opened_too_early = File::open(folder.lock_file()).unwrap();
        assert_eq!(folder.remove("model"), Ok(7));
        assert!(!folder.path.exists());
        assert_eq!(folder.acquire(&opened_too_early, "model"), Err(busy));
    }
}
