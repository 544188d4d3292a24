//! Questions about the file system that several modules ask. None of them changes anything.

use std::fs::{self, DirEntry};
use std::path::Path;

/// Lists a folder, skipping entries that cannot be read. A missing or unreadable folder counts as empty.
pub fn readable_entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Whether anything has this name. Unlike [`Path::exists`], this counts a broken link.
pub fn is_occupied(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Returns `path` if it is occupied, or else the nearest of its ancestors that is.
pub fn nearest_existing(path: &Path) -> Option<&Path> {
    path.ancestors().find(|ancestor| is_occupied(ancestor))
}

/// Whether the folders above `file`, as far as they exist, are free of links.
///
/// If they are not, creating `file` would write somewhere else than its path says.
pub fn has_canonical_parent(file: &Path) -> bool {
    let Some(folder) = file.parent().and_then(nearest_existing) else { return false };
    dunce::canonicalize(folder).is_ok_and(|real| real == folder)
}

/// Returns the file that `path` leads to, or `path` itself if there is no such file yet.
pub(crate) fn follow_links(path: &Path) -> std::path::PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
