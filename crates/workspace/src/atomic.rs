//! Replacing a file so that a crash leaves the old bytes or the new, never a mixture.

use kinglet_base::fingerprint;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{WorkspaceError, filesystem, platform};

/// How many hex digits of a path's fingerprint go into the name of its temporary file.
const TEMPORARY_NAME_DIGITS: usize = 12;

/// Returns where the new bytes of `path` are written before they replace it.
///
/// The name is fixed so that recovery can clear what a killed process left behind.
pub(crate) fn temporary_path(path: &Path) -> PathBuf {
    let name = fingerprint(path.as_os_str().as_encoded_bytes());
    path.with_file_name(format!(".kinglet-{}.tmp", &name[..TEMPORARY_NAME_DIGITS]))
}

/// Writes a file atomically, creating missing folders. It keeps the mode and owner of the file that it replaces.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), WorkspaceError> {
    replace_with(path, bytes, |_| Ok(()))
}

/// Writes a file atomically so that only this user can read it, as befits one that may hold a key.
pub(crate) fn replace_privately(path: &Path, bytes: &[u8]) -> Result<(), WorkspaceError> {
    replace_with(path, bytes, platform::make_private)
}

/// Writes a file atomically. `prepare` can set the new file's mode before any bytes are in it.
fn replace_with(path: &Path, bytes: &[u8], prepare: impl Fn(&File) -> io::Result<()>) -> Result<(), WorkspaceError> {
    let temporary = temporary_path(path);
    let result = write_and_rename(&temporary, path, bytes, prepare);
    if result.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    result.map_err(WorkspaceError::io(path))
}

fn write_and_rename(
    temporary: &Path,
    path: &Path,
    bytes: &[u8],
    prepare: impl Fn(&File) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let _ = fs::remove_file(temporary);
    let mut file = File::create_new(temporary)?;
    if let Ok(original) = path.metadata() {
        platform::copy_owner(&original, &file);
        file.set_permissions(original.permissions())?;
    }
    prepare(&file)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    drop(file);
    fs::rename(temporary, path)?;
    sync_folder(folder);
    Ok(())
}

/// Makes a rename survive a power cut, where the system offers that.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Sets a source file's content and perhaps its mode, or removes the file if `bytes` is `None`.
pub(crate) fn set_source(path: &Path, bytes: Option<&[u8]>, mode: Option<u32>) -> Result<(), WorkspaceError> {
    let prepare = |file: &File| mode.map_or(Ok(()), |mode| platform::set_mode(file, mode));
    match bytes {
        Some(bytes) if platform::has_hard_links(path) => {
            overwrite(path, bytes, prepare).map_err(WorkspaceError::io(path))?;
        }
        Some(bytes) => replace_with(path, bytes, prepare)?,
        None => fs::remove_file(path).map_err(WorkspaceError::io(path))?,
    }
    remove_bytecode(path);
    Ok(())
}

/// Writes a file in place, since a rename would part it from its hard links.
///
/// This is not atomic, but the journal holds both versions.
fn overwrite(path: &Path, bytes: &[u8], prepare: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    prepare(&file)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

/// Deletes the cached bytecode of a Python file.
///
/// Python trusts bytecode whose source has the same size and the same second as before, which two quick edits can have.
pub(crate) fn remove_bytecode(source: &Path) {
    // The prefix keeps its dot, so `a.py` matches `a.cpython-312.pyc` and not `ab.cpython-312.pyc`.
    let Some(prefix) = source.file_name().and_then(|name| name.to_str()?.strip_suffix("py")) else {
        return;
    };
    for entry in filesystem::readable_entries(&source.with_file_name("__pycache__")) {
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
