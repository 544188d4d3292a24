//! File locks that keep two Kinglets from working in one of their folders at once.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::{WorkspaceError, platform};

/// The name of the file that is locked on a folder's behalf.
pub const LOCK_FILE: &str = "lock";
/// How long to wait for a lock. This outlasts another Kinglet's write, which is short, but not its search.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// Keeps other Kinglets out of a folder until it is dropped.
pub struct FolderLock(File);

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is starting has the file open too.
        let _ = self.0.unlock();
    }
}

/// Creates a folder that only this user can open, and locks it. Fails with `Busy` if it is locked already.
pub fn try_lock(folder: &Path) -> Result<FolderLock, WorkspaceError> {
    let io_error = WorkspaceError::io(folder);
    platform::create_private_folder(folder).map_err(&io_error)?;
    let file = File::create(folder.join(LOCK_FILE)).map_err(&io_error)?;
    match file.try_lock() {
        Ok(()) => Ok(FolderLock(file)),
        Err(TryLockError::WouldBlock) => Err(WorkspaceError::Busy),
        Err(TryLockError::Error(error)) => Err(io_error(error)),
    }
}

/// Repeats `attempt` for as long as it fails with `Busy`, up to [`LOCK_TIMEOUT`].
pub fn retry_while_busy<T>(attempt: impl Fn() -> Result<T, WorkspaceError>) -> Result<T, WorkspaceError> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(WorkspaceError::Busy) if started.elapsed() < LOCK_TIMEOUT => std::thread::sleep(RETRY_INTERVAL),
            result => return result,
        }
    }
}
