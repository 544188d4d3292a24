//! A throwaway copy of the project in which candidates are tried.
//!
//! Tests need ignored files too. Small ones are copied, so that tests can write to them; large
//! ones and installed packages are linked, and the sandbox keeps those read-only.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;
use tokio_util::sync::CancellationToken as Cancel;

use crate::walk::{self, Foreign};
use crate::{ProjectPath, Workspace, WorkspaceError, platform};

const LARGEST_COPIED: u64 = 32 << 20;
const MOST_IGNORED_FILES_COPIED: usize = 2000;
const LARGEST_PROJECT: u64 = 2 << 30;

pub fn copy(workspace: &Workspace, to: &Path, cancel: &Cancel) -> Result<(), WorkspaceError> {
    let copier = Copier { from: workspace.root(), to };
    let entries = walk::entries(workspace, &[])?;
    let sizes = entries.iter().flat_map(|(path, _)| path.under(copier.from).symlink_metadata());
    if sizes.map(|file| file.len()).filter(|&size| size <= LARGEST_COPIED).sum::<u64>() > LARGEST_PROJECT {
        return Err(WorkspaceError::TooLarge("2 GiB of files to copy".to_owned()));
    }
    let own: HashSet<_> = entries.iter().map(|(path, _)| path.under(copier.from)).collect();
    let folders = entries.iter().filter(|(_, kind)| kind.is_dir()).map(|(path, _)| path.clone());
    for folder in [ProjectPath::default()].into_iter().chain(folders) {
        let target = folder.under(to);
        fs::create_dir_all(&target).map_err(WorkspaceError::io(&target))?;
        for entry in fs::read_dir(folder.under(copier.from)).into_iter().flatten().flatten() {
            if cancel.is_cancelled() {
                return Err(WorkspaceError::Cancelled);
            }
            let (source, target) = (entry.path(), target.join(entry.file_name()));
            let is_own_folder = own.contains(&source) && entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !is_own_folder && !to.starts_with(&source) {
                copier.entry(&source, &target).map_err(WorkspaceError::io(&target))?;
            }
        }
    }
    Ok(())
}

struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
}

impl Copier<'_> {
    fn entry(&self, source: &Path, target: &Path) -> io::Result<()> {
        let Ok(metadata) = source.symlink_metadata() else { return Ok(()) };
        match walk::foreign(source) {
            _ if metadata.is_symlink() => self.link_like(source, target),
            Some(Foreign::Cache) => Ok(()),
            Some(Foreign::NodeModules) => self.node_modules(source, target),
            None if metadata.is_dir() && is_small(source) => {
                fs::create_dir(target)?;
                let mut entries = fs::read_dir(source).into_iter().flatten().flatten();
                entries.try_for_each(|entry| self.entry(&entry.path(), &target.join(entry.file_name())))
            }
            None if metadata.is_file() && metadata.len() <= LARGEST_COPIED => match fs::copy(source, target) {
                // What the user cannot read, their tests cannot either.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
                copied => copied.map(drop),
            },
            _ => platform::link(source, target),
        }
    }

    /// A link into the project leads into the copy.
    fn link_like(&self, source: &Path, target: &Path) -> io::Result<()> {
        let Ok(destination) = dunce::canonicalize(source) else { return Ok(()) };
        match destination.strip_prefix(self.from) {
            Ok(inside) if cfg!(unix) => platform::link(&self.to.join(inside), target),
            _ => platform::link(&destination, target),
        }
    }

    /// Linked package by package: a workspace's own packages must resolve to the copy, and tools
    /// keep their caches in this folder.
    fn node_modules(&self, source: &Path, target: &Path) -> io::Result<()> {
        fs::create_dir(target)?;
        for entry in fs::read_dir(source)?.flatten() {
            let (source, target) = (entry.path(), target.join(entry.file_name()));
            let name = entry.file_name().to_string_lossy().into_owned();
            if source.is_symlink() {
                self.link_like(&source, &target)?;
            } else if name.starts_with('@') {
                self.node_modules(&source, &target)?;
            } else if !name.starts_with(".vite") && ![".cache", ".tmp"].contains(&name.as_str()) {
                platform::link(&source, &target)?;
            }
        }
        Ok(())
    }
}

fn is_small(folder: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let sizes: Vec<_> = entries.take(MOST_IGNORED_FILES_COPIED).map(|e| e.metadata().map_or(0, |m| m.len())).collect();
    sizes.len() < MOST_IGNORED_FILES_COPIED && sizes.iter().sum::<u64>() <= LARGEST_COPIED
}
