//! A throwaway copy of the project in which candidates are tried.
//!
//! Tests need ignored files too. Small ones are copied, so that tests can write to them; large
//! ones and installed packages are linked, and the sandbox keeps those read-only.

use kinglet_base::Cancel;
use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::walk::{self, ForeignFolder, WalkEntry};
use crate::{Workspace, WorkspaceError, filesystem, platform};

/// The size of the largest file or ignored folder that is copied. A larger one is linked.
const MAX_COPIED_BYTES: u64 = 32 << 20;
/// The number of entries from which an ignored folder is linked instead of copied.
const MAX_COPIED_FOLDER_ENTRIES: usize = 2000;
/// How many bytes of its own files a project may need copied.
const MAX_PROJECT_BYTES: u64 = 2 << 30;

/// Makes a copy of the project in the folder `to`.
pub fn copy(workspace: &Workspace, to: &Path, cancel: &Cancel) -> Result<(), WorkspaceError> {
    let from = workspace.root();
    let entries = walk::entries(workspace, &[])?;
    if bytes_to_copy(from, &entries) > MAX_PROJECT_BYTES {
        return Err(WorkspaceError::TooLarge("2 GiB of files to copy".to_owned()));
    }
    let copier = Copier { from, to };
    let own_paths: HashSet<PathBuf> = entries.iter().map(|entry| entry.path.under(from)).collect();
    for folder in walk::folders(&entries) {
        let target_folder = folder.under(to);
        fs::create_dir_all(&target_folder).map_err(WorkspaceError::io(&target_folder))?;
        for entry in filesystem::readable_entries(&folder.under(from)) {
            if cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled);
            }
            let source = entry.path();
            let target = target_folder.join(entry.file_name());
            // The outer loop comes to each of the project's own folders in its turn.
            let is_own_folder = own_paths.contains(&source) && entry.file_type().is_ok_and(|kind| kind.is_dir());
            let holds_the_copy = to.starts_with(&source);
            if !is_own_folder && !holds_the_copy {
                copier.copy_or_link(&source, &target).map_err(WorkspaceError::io(&target))?;
            }
        }
    }
    Ok(())
}

fn bytes_to_copy(root: &Path, entries: &[WalkEntry]) -> u64 {
    entries
        .iter()
        .flat_map(|entry| entry.path.under(root).symlink_metadata())
        .map(|metadata| metadata.len())
        .filter(|&size| size <= MAX_COPIED_BYTES)
        .sum()
}

/// Reproduces files of the project at `from` in the copy at `to`.
struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
}

impl Copier<'_> {
    /// Reproduces a file, a link or an ignored folder, each in the way that suits it. Caches are left out.
    fn copy_or_link(&self, source: &Path, target: &Path) -> io::Result<()> {
        let Ok(metadata) = source.symlink_metadata() else { return Ok(()) };
        if metadata.is_symlink() {
            return self.copy_link(source, target);
        }
        match walk::foreign_folder(source) {
            Some(ForeignFolder::Cache) => Ok(()),
            Some(ForeignFolder::NodeModules) => self.link_node_modules(source, target),
            None if metadata.is_dir() && is_small(source) => self.copy_folder(source, target),
            None if metadata.is_file() && metadata.len() <= MAX_COPIED_BYTES => copy_file(source, target),
            Some(ForeignFolder::Installed) | None => platform::link(source, target),
        }
    }

    fn copy_folder(&self, source: &Path, target: &Path) -> io::Result<()> {
        fs::create_dir(target)?;
        for entry in filesystem::readable_entries(source) {
            self.copy_or_link(&entry.path(), &target.join(entry.file_name()))?;
        }
        Ok(())
    }

    /// Reproduces a link. One that leads into the project will lead into the copy, and a broken one is left out.
    fn copy_link(&self, source: &Path, target: &Path) -> io::Result<()> {
        let Ok(destination) = dunce::canonicalize(source) else { return Ok(()) };
        match destination.strip_prefix(self.from) {
            Ok(relative) if cfg!(unix) => platform::link(&self.to.join(relative), target),
            _ => platform::link(&destination, target),
        }
    }

    /// Links a `node_modules` package by package.
    ///
    /// One link would not do: a workspace's own packages must resolve to the copy, and tools keep caches in the folder.
    fn link_node_modules(&self, source: &Path, target: &Path) -> io::Result<()> {
        fs::create_dir(target)?;
        for entry in fs::read_dir(source)?.flatten() {
            let package = entry.path();
            let link = target.join(entry.file_name());
            let name = entry.file_name().to_string_lossy().into_owned();
            if package.is_symlink() {
                self.copy_link(&package, &link)?;
            } else if name.starts_with('@') {
                self.link_node_modules(&package, &link)?;
            } else if !is_tool_cache(&name) {
                platform::link(&package, &link)?;
            }
        }
        Ok(())
    }
}

fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    match fs::copy(source, target) {
        Ok(_) => Ok(()),
        // What the user cannot read, their tests cannot either.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        Err(error) => Err(error),
    }
}

/// Whether an entry of `node_modules` with this name is a tool's cache rather than a package.
fn is_tool_cache(name: &str) -> bool {
    name.starts_with(".vite") || matches!(name, ".cache" | ".tmp")
}

/// Whether an ignored folder has few enough entries and bytes to be copied.
fn is_small(folder: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let sizes: Vec<u64> = entries
        .take(MAX_COPIED_FOLDER_ENTRIES)
        .map(|entry| entry.metadata().map_or(0, |metadata| metadata.len()))
        .collect();
    sizes.len() < MAX_COPIED_FOLDER_ENTRIES && sizes.iter().sum::<u64>() <= MAX_COPIED_BYTES
}
