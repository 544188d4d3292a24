//! Where Kinglet keeps its own files. None of them is inside a project.

use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::{WorkspaceError, platform};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Places {
    pub home: PathBuf,
    pub config: PathBuf,
    /// Journals and trust: what the user would miss.
    pub data: PathBuf,
    /// Scratch copies and build output: safe to delete.
    pub cache: PathBuf,
    /// Files outside `config` that hold keys, which sandboxed programs must not read.
    pub secrets: Vec<PathBuf>,
}

impl Places {
    pub fn from_environment() -> Result<Self, WorkspaceError> {
        let base = etcetera::choose_base_strategy().map_err(|_| WorkspaceError::NoHome)?;
        Ok(Self {
            home: dunce::canonicalize(base.home_dir()).unwrap_or_else(|_| base.home_dir().to_owned()),
            config: base.config_dir().join("kinglet"),
            data: base.data_dir().join("kinglet"),
            cache: base.cache_dir().join("kinglet"),
            secrets: Vec::new(),
        })
    }

    pub fn inside(home: &Path) -> Self {
        let [config, data, cache] = ["config", "data", "cache"].map(|name| home.join(name));
        Self { home: home.to_owned(), config, data, cache, secrets: Vec::new() }
    }

    /// Keeps other Kinglets from changing what all projects share, until the result is dropped.
    pub fn lock_own_files(&self) -> Result<impl Sized + use<>, WorkspaceError> {
        patiently(|| lock(&self.data))
    }

    pub fn project_data(&self, root: &Path) -> PathBuf {
        self.data.join("projects").join(project_key(root))
    }

    pub(crate) fn project_cache(&self, root: &Path) -> PathBuf {
        self.cache.join("projects").join(project_key(root))
    }

    /// The home folder, the temporary folder and those above them hold projects but are none.
    pub(crate) fn is_above_projects(&self, folder: &Path) -> bool {
        self.home.starts_with(folder) || std::env::temp_dir().starts_with(folder)
    }
}

pub fn fingerprint(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn project_key(root: &Path) -> String {
    fingerprint(root.as_os_str().as_encoded_bytes())[..16].to_owned()
}

/// Creates a folder that only this user can open, and keeps other Kinglets out of it until the
/// result is dropped.
pub(crate) fn lock(folder: &Path) -> Result<Lock, WorkspaceError> {
    let io = WorkspaceError::io(folder);
    platform::create_private_folder(folder).map_err(&io)?;
    let lock = File::create(folder.join("lock")).map_err(&io)?;
    match lock.try_lock() {
        Ok(()) => Ok(Lock(lock)),
        Err(fs::TryLockError::WouldBlock) => Err(WorkspaceError::Busy),
        Err(fs::TryLockError::Error(error)) => Err(io(error)),
    }
}

/// Waits out another Kinglet's write, which is short, but not its search, which is long.
pub(crate) fn patiently<T>(attempt: impl Fn() -> Result<T, WorkspaceError>) -> Result<T, WorkspaceError> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(WorkspaceError::Busy) if started.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(10)),
            result => return result,
        }
    }
}

pub(crate) struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is starting has the file open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
