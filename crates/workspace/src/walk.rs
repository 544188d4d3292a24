//! Lists a project's own files, leaving out what is ignored, installed or generated.

use kinglet_base::ProjectPath;
use std::fs::{DirEntry, FileType};
use std::path::Path;

use crate::{Workspace, WorkspaceError, filesystem};

/// How many files, folders and links a project may have before it counts as too large to work on.
const MAX_ENTRIES: usize = 100_000;

/// A kind of folder that is not the project's own, whether or not an ignore file says so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForeignFolder {
    /// It is needed to run the project, but never written by its tests.
    Installed,
    /// It holds installed JavaScript packages, and perhaps links to the project's own.
    NodeModules,
    /// It is rebuilt on demand.
    Cache,
}

/// A file, folder or link in the project.
pub struct WalkEntry {
    pub path: ProjectPath,
    /// The type of the entry itself, not of what a link leads to.
    pub file_type: FileType,
}

/// Tells what kind of foreign folder `path` is, by its name or by a marker file inside it.
pub fn foreign_folder(path: &Path) -> Option<ForeignFolder> {
    match path.file_name()?.to_str()? {
        ".git" | ".hg" | ".jj" | ".svn" | ".tox" | ".nox" => Some(ForeignFolder::Installed),
        "node_modules" => Some(ForeignFolder::NodeModules),
        "__pycache__" => Some(ForeignFolder::Cache),
        _ => foreign_folder_by_marker(path),
    }
}

fn foreign_folder_by_marker(path: &Path) -> Option<ForeignFolder> {
    if !path.is_dir() {
        None
    } else if path.join("pyvenv.cfg").exists() || path.join("conda-meta").exists() {
        Some(ForeignFolder::Installed)
    } else if path.join("CACHEDIR.TAG").exists() {
        Some(ForeignFolder::Cache)
    } else {
        None
    }
}

/// Lists the project's files, folders and links, each folder before its contents. Unreadable ones are left out.
///
/// Files named in `extra_ignore_files` are obeyed as a `.gitignore` is.
pub fn entries(workspace: &Workspace, extra_ignore_files: &[&str]) -> Result<Vec<WalkEntry>, WorkspaceError> {
    let root = workspace.root();
    if workspace.places.is_above_projects(root) {
        return Err(WorkspaceError::NotAProject(root.to_owned()));
    }
    let below_root = walker(workspace, extra_ignore_files).skip(1).flatten();
    let entries: Vec<WalkEntry> =
        below_root.filter_map(|entry| project_entry(root, &entry)).take(MAX_ENTRIES + 1).collect();
    if entries.len() > MAX_ENTRIES {
        return Err(WorkspaceError::TooLarge(format!("{MAX_ENTRIES} files")));
    }
    Ok(entries)
}

/// Builds a walker that also skips foreign folders, and Kinglet's own if they lie inside the project.
fn walker(workspace: &Workspace, extra_ignore_files: &[&str]) -> ignore::Walk {
    let kinglet_folders = [workspace.places.cache.clone(), workspace.places.data.clone()];
    let mut builder = ignore::WalkBuilder::new(workspace.root());
    builder.hidden(false).parents(false).require_git(false).sort_by_file_name(Ord::cmp);
    builder.filter_entry(move |entry| {
        foreign_folder(entry.path()).is_none() && !kinglet_folders.iter().any(|folder| folder == entry.path())
    });
    for name in extra_ignore_files {
        builder.add_custom_ignore_filename(name);
    }
    builder.build()
}

fn project_entry(root: &Path, entry: &ignore::DirEntry) -> Option<WalkEntry> {
    let path = ProjectPath::new(entry.path().strip_prefix(root).ok()?)?;
    Some(WalkEntry { path, file_type: entry.file_type()? })
}

/// Yields the project's own folder, then the folders among `entries`.
pub fn folders(entries: &[WalkEntry]) -> impl Iterator<Item = ProjectPath> {
    let inner = entries.iter().filter(|entry| entry.file_type.is_dir()).map(|entry| entry.path.clone());
    std::iter::once(ProjectPath::default()).chain(inner)
}

/// Lists what is directly inside `folder`, whether it is ignored or not.
pub fn children(workspace: &Workspace, folder: &ProjectPath) -> Vec<WalkEntry> {
    let listing = filesystem::readable_entries(&folder.under(workspace.root()));
    listing.filter_map(|entry| child_entry(folder, &entry)).collect()
}

fn child_entry(folder: &ProjectPath, entry: &DirEntry) -> Option<WalkEntry> {
    let path = folder.join(entry.file_name().to_str()?)?;
    Some(WalkEntry { path, file_type: entry.file_type().ok()? })
}

/// Lists the files in each folder that git does not ignore.
///
/// Among them are files that are themselves ignored, such as `.env` or a local database.
pub fn files_in_own_folders(workspace: &Workspace) -> Result<Vec<ProjectPath>, WorkspaceError> {
    let entries = entries(workspace, &[])?;
    let contents = folders(&entries).flat_map(|folder| children(workspace, &folder));
    Ok(contents.filter(|entry| entry.file_type.is_file()).map(|entry| entry.path).collect())
}
