//! Replacing a file so that a crash leaves the old bytes or the new, never a mixture.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{WorkspaceError, platform};

/// The name is fixed so that recovery can clear what a killed process left behind.
pub(crate) fn temporary(path: &Path) -> PathBuf {
    let name = crate::fingerprint(path.as_os_str().as_encoded_bytes());
    path.with_file_name(format!(".kinglet-{}.tmp", &name[..12]))
}

/// Keeps the mode and owner of the file that it replaces, and creates missing folders.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), WorkspaceError> {
    replace_with(path, bytes, |_| Ok(()))
}

/// For a file that may hold a key: only this user can read it.
pub fn replace_privately(path: &Path, bytes: &[u8]) -> Result<(), WorkspaceError> {
    replace_with(path, bytes, platform::make_private)
}

fn replace_with(path: &Path, bytes: &[u8], prepare: impl Fn(&File) -> io::Result<()>) -> Result<(), WorkspaceError> {
    let temporary = temporary(path);
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let _ = fs::remove_file(&temporary);
        let mut file = File::create_new(&temporary)?;
        if let Ok(original) = path.metadata() {
            platform::copy_owner(&original, &file);
            file.set_permissions(original.permissions())?;
        }
        prepare(&file)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        drop(file);
        fs::rename(&temporary, path)?;
        sync_folder(folder);
        Ok(())
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&temporary);
        WorkspaceError::io(path)(error)
    })
}

/// Gives a damaged file a new name that nothing has, and returns that.
pub fn set_aside(path: &Path) -> Result<PathBuf, WorkspaceError> {
    let mut names = (1..).map(|number| path.with_added_extension(format!("damaged-{number}")));
    let aside = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    fs::rename(path, &aside).map(|()| aside).map_err(WorkspaceError::io(path))
}

/// Makes a rename survive a power cut, where the system offers that.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Sets a source file's content and perhaps its mode, or removes it.
pub(crate) fn set_source(path: &Path, bytes: Option<&[u8]>, mode: Option<u32>) -> Result<(), WorkspaceError> {
    let prepare = |file: &File| mode.map_or(Ok(()), |mode| platform::set_mode(file, mode));
    match bytes {
        Some(bytes) if platform::has_other_names(path) => {
            overwrite(path, bytes, prepare).map_err(WorkspaceError::io(path))?;
        }
        Some(bytes) => replace_with(path, bytes, prepare)?,
        None => fs::remove_file(path).map_err(WorkspaceError::io(path))?,
    }
    forget_bytecode(path);
    Ok(())
}

/// A rename would part a file from its hard links. This is not atomic, but the journal holds both versions.
fn overwrite(path: &Path, bytes: &[u8], prepare: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    prepare(&file)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

/// Python trusts bytecode whose source has the same size and the same second as before, which
/// two quick edits can have.
pub(crate) fn forget_bytecode(source: &Path) {
    let Some(module) = source.file_name().and_then(|name| name.to_str()?.strip_suffix("py")) else {
        return;
    };
    for entry in fs::read_dir(source.with_file_name("__pycache__")).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(module) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
