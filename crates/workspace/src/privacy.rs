//! What the user keeps from models, by naming it in a `.kingletignore`.
//!
//! Invariant: such a file that cannot be read is an error, and never the same as an empty one.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use kinglet_base::{ProjectPath, Text};
use std::fs;
use std::path::Path;

use crate::{Workspace, WorkspaceError, filesystem, walk};

/// The names of the ignore files that list private paths.
pub const IGNORE_FILES: [&str; 2] = [".kingletignore", ".aicoderignore"];

/// Reads the rules in the ignore files of one folder, or returns `None` if it has no such file.
pub fn rules(workspace: &Workspace, folder: &ProjectPath) -> Result<Option<Gitignore>, WorkspaceError> {
    let files: Vec<ProjectPath> = IGNORE_FILES
        .into_iter()
        .filter_map(|name| folder.join(name))
        .filter(|path| filesystem::is_occupied(&path.under(workspace.root())))
        .collect();
    let Some(first_file) = files.first() else { return Ok(None) };

    let mut builder = GitignoreBuilder::new(folder.under(workspace.root()));
    for file in &files {
        for line in read_ignore_file(workspace, file)?.view().lines() {
            // Git, too, skips a pattern that makes no sense.
            let _ = builder.add_line(None, line);
        }
    }
    let rules = builder.build().map_err(|error| unusable(first_file, format!("cannot be used ({error})")))?;
    Ok(Some(rules))
}

fn read_ignore_file(workspace: &Workspace, file: &ProjectPath) -> Result<Text, WorkspaceError> {
    let full = file.under(workspace.root());
    let bytes = fs::read(full).map_err(|error| unusable(file, format!("cannot be read ({error})")))?;
    Text::exact(bytes).map_err(|error| unusable(file, error.to_string()))
}

fn unusable(file: &ProjectPath, cause: String) -> WorkspaceError {
    WorkspaceError::PrivacyFile { path: file.clone(), cause }
}

/// Lists what the rules of `folder` match inside it, without descending into a folder that matches or is foreign.
fn matching_paths(workspace: &Workspace, folder: &ProjectPath, rules: &Gitignore) -> Vec<ProjectPath> {
    let mut matching = Vec::new();
    let mut unvisited = walk::children(workspace, folder);
    while let Some(entry) = unvisited.pop() {
        let full = entry.path.under(workspace.root());
        let is_folder = entry.file_type.is_dir();
        if rules.matched(&full, is_folder).is_ignore() {
            matching.push(entry.path);
        } else if is_folder && walk::foreign_folder(&full).is_none() {
            unvisited.extend(walk::children(workspace, &entry.path));
        }
    }
    matching
}

impl Workspace {
    /// Whether the rules of any folder above `path` name it, or a folder that holds it.
    pub fn is_private(&self, path: &ProjectPath) -> Result<bool, WorkspaceError> {
        let full = path.under(self.root());
        for folder in path.ancestors().skip(1) {
            let Some(rules) = rules(self, &folder)? else { continue };
            if rules.matched_path_or_any_parents(&full, full.is_dir()).is_ignore() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the path that a model wrote is private before its links are followed, though what it leads to may not be.
    pub fn is_private_as_written(&self, written: &Path) -> Result<bool, WorkspaceError> {
        let path = ProjectPath::new(written.strip_prefix(self.root()).unwrap_or(written));
        path.map_or(Ok(false), |path| self.is_private(&path))
    }

    /// Lists all private files and folders, without the contents of those folders.
    ///
    /// Some may be in folders that git ignores.
    pub fn private_paths(&self) -> Result<Vec<ProjectPath>, WorkspaceError> {
        // In a project that is too large to list, the rules at its top still hold.
        let entries = walk::entries(self, &IGNORE_FILES).unwrap_or_default();
        let mut private = Vec::new();
        for folder in walk::folders(&entries) {
            if let Some(rules) = rules(self, &folder)? {
                private.extend(matching_paths(self, &folder, &rules));
            }
        }
        Ok(private)
    }
}
