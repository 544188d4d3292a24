//! What the user keeps from models, by naming it in a `.kingletignore`.
//!
//! Invariant: such a file that cannot be read is an error, and never the same as an empty one.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::fs;

use crate::{ProjectPath, Text, Workspace, WorkspaceError, walk};

/// The names of the files that say so.
pub const FILES: [&str; 2] = [".kingletignore", ".aicoderignore"];

/// The rules of one folder; `None` if it has none.
pub fn rules(workspace: &Workspace, folder: &ProjectPath) -> Result<Option<Gitignore>, WorkspaceError> {
    let mut builder = GitignoreBuilder::new(folder.under(workspace.root()));
    let places = FILES.into_iter().filter_map(|name| folder.join(name));
    let files: Vec<_> = places.filter(|path| path.under(workspace.root()).symlink_metadata().is_ok()).collect();
    for file in &files {
        for line in text(workspace, file)?.view().lines() {
            // Git, too, passes over a pattern that makes no sense.
            let _ = builder.add_line(None, line);
        }
    }
    let unusable = |error: ignore::Error| WorkspaceError::PrivacyFile {
        path: files[0].clone(),
        cause: format!("cannot be used ({error})"),
    };
    (!files.is_empty()).then(|| builder.build().map_err(unusable)).transpose()
}

fn text(workspace: &Workspace, file: &ProjectPath) -> Result<Text, WorkspaceError> {
    let bytes = fs::read(file.under(workspace.root())).map_err(|error| format!("cannot be read ({error})"));
    let text = bytes.and_then(|bytes| Text::exact(bytes).map_err(|error| error.to_string()));
    text.map_err(|cause| WorkspaceError::PrivacyFile { path: file.clone(), cause })
}

impl Workspace {
    /// Whether the rules of any folder above `path` name it, or a folder that holds it.
    pub fn is_private(&self, path: &ProjectPath) -> Result<bool, WorkspaceError> {
        let file = path.under(self.root());
        for folder in path.ancestors().skip(1) {
            if rules(self, &folder)?
                .is_some_and(|rules| rules.matched_path_or_any_parents(&file, file.is_dir()).is_ignore())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// All private files and folders, without the contents of those folders. Some may be in folders that git ignores.
    pub fn private_paths(&self) -> Result<Vec<ProjectPath>, WorkspaceError> {
        // In a project that is too large to list, the rules at its top still hold.
        let entries = walk::entries(self, &FILES).unwrap_or_default();
        let mut private = Vec::new();
        for top in walk::folders(&entries) {
            let Some(rules) = rules(self, &top)? else { continue };
            let mut waiting = walk::children(self, &top);
            while let Some((path, kind)) = waiting.pop() {
                let file = path.under(self.root());
                if rules.matched(&file, kind.is_dir()).is_ignore() {
                    private.push(path);
                } else if kind.is_dir() && walk::foreign(&file).is_none() {
                    waiting.extend(walk::children(self, &path));
                }
            }
        }
        Ok(private)
    }
}
