//! The lists of a project's files that other crates ask for.

use kinglet_base::ProjectPath;

use crate::{Workspace, WorkspaceError, is_key_file, privacy, walk};

impl Workspace {
    /// Lists the files that no ignore file excludes, sorted.
    pub fn files(&self) -> Result<Vec<ProjectPath>, WorkspaceError> {
        let entries = walk::entries(self, &privacy::IGNORE_FILES)?;
        // The walker skips an ignore file that it cannot read, which would expose the private files that it names.
        for folder in walk::folders(&entries) {
            privacy::rules(self, &folder)?;
        }
        Ok(entries.into_iter().filter(|entry| entry.file_type.is_file()).map(|entry| entry.path).collect())
    }

    /// Lists the files whose names say that they hold secrets, including those that are ignored.
    pub fn key_files(&self) -> Vec<ProjectPath> {
        let mut files = walk::files_in_own_folders(self).unwrap_or_default();
        files.retain(|file| is_key_file(file.as_path()));
        files
    }
}
