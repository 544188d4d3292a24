//! Lists a project's own files, leaving out what is ignored, installed or generated.

use std::fs::{self, FileType};
use std::path::Path;

use crate::{ProjectPath, Workspace, WorkspaceError};

const MOST_ENTRIES: usize = 100_000;

/// Folders that are not the project's own, whether or not an ignore file says so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Foreign {
    /// Needed to run the project, but never written by its tests.
    Installed,
    NodeModules,
    /// Rebuilt on demand.
    Cache,
}

pub fn foreign(path: &Path) -> Option<Foreign> {
    match path.file_name()?.to_str()? {
        ".git" | ".hg" | ".jj" | ".svn" | ".tox" | ".nox" => Some(Foreign::Installed),
        "node_modules" => Some(Foreign::NodeModules),
        "__pycache__" => Some(Foreign::Cache),
        _ if !path.is_dir() => None,
        _ if path.join("pyvenv.cfg").exists() || path.join("conda-meta").exists() => Some(Foreign::Installed),
        _ => path.join("CACHEDIR.TAG").exists().then_some(Foreign::Cache),
    }
}

/// Files, folders and links, each folder before its contents. Unreadable ones are left out.
pub fn entries(
    workspace: &Workspace,
    more_ignore_files: &[&str],
) -> Result<Vec<(ProjectPath, FileType)>, WorkspaceError> {
    let root = workspace.root();
    if workspace.places.is_above_projects(root) {
        return Err(WorkspaceError::NotAProject(root.to_owned()));
    }
    let own_folders = [workspace.places.cache.clone(), workspace.places.data.clone()];
    let mut walker = ignore::WalkBuilder::new(root);
    walker.hidden(false).parents(false).require_git(false).sort_by_file_name(Ord::cmp);
    walker.filter_entry(move |entry| {
        foreign(entry.path()).is_none() && !own_folders.iter().any(|own| own == entry.path())
    });
    for name in more_ignore_files {
        walker.add_custom_ignore_filename(name);
    }
    let found = walker
        .build()
        .skip(1)
        .flatten()
        .filter_map(|entry| Some((ProjectPath::new(entry.path().strip_prefix(root).ok()?)?, entry.file_type()?)));
    let entries: Vec<_> = found.take(MOST_ENTRIES + 1).collect();
    if entries.len() > MOST_ENTRIES {
        return Err(WorkspaceError::TooLarge(format!("{MOST_ENTRIES} files")));
    }
    Ok(entries)
}

/// The project's own folder, and those among `entries`.
pub fn folders(entries: &[(ProjectPath, FileType)]) -> impl Iterator<Item = ProjectPath> {
    let inner = entries.iter().filter(|(_, kind)| kind.is_dir()).map(|(path, _)| path.clone());
    [ProjectPath::default()].into_iter().chain(inner)
}

pub fn children(workspace: &Workspace, folder: &ProjectPath) -> Vec<(ProjectPath, FileType)> {
    let listing = fs::read_dir(folder.under(workspace.root())).into_iter().flatten().flatten();
    listing.filter_map(|entry| Some((folder.join(entry.file_name().to_str()?)?, entry.file_type().ok()?))).collect()
}

/// The files in each folder that git does not ignore. Among them are ignored ones, such as `.env` or a local database.
pub fn files_in_own_folders(workspace: &Workspace) -> Result<Vec<ProjectPath>, WorkspaceError> {
    let entries = entries(workspace, &[])?;
    let all = folders(&entries).flat_map(|folder| children(workspace, &folder));
    Ok(all.filter(|(_, kind)| kind.is_file()).map(|(path, _)| path).collect())
}
