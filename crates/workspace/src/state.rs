//! Kinglet's own files.
//!
//! Invariant: they are written only through a [`StatePath`], which cannot name a place outside Kinglet's folders.

use std::ops::Deref;
use std::path::{Component, Path, PathBuf};

use crate::{Places, Workspace, WorkspaceError, atomic, filesystem};

/// A place in Kinglet's folder for settings, data or caches.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StatePath(PathBuf);

impl StatePath {
    /// Keeps only the plain parts of `name`, so that it cannot climb out of `folder`.
    fn under(folder: &Path, name: &str) -> Self {
        let mut path = folder.to_owned();
        path.extend(Path::new(name).components().filter(|part| matches!(part, Component::Normal(_))));
        Self(path)
    }

    /// Returns the place called `name` inside this folder.
    pub fn child(&self, name: &str) -> Self {
        Self::under(&self.0, name)
    }

    /// Replaces the file atomically, creating missing folders. A link that the user has put there stays a link.
    pub fn write(&self, bytes: &[u8]) -> Result<(), WorkspaceError> {
        atomic::replace(&filesystem::follow_links(&self.0), bytes)
    }

    /// Replaces the file as [`StatePath::write`] does, so that only this user can read it.
    pub fn write_private(&self, bytes: &[u8]) -> Result<(), WorkspaceError> {
        atomic::replace_privately(&filesystem::follow_links(&self.0), bytes)
    }

    /// Renames a damaged file to the first free name of the form `NAME.damaged-N`, and returns that.
    pub fn set_aside(&self) -> Result<PathBuf, WorkspaceError> {
        let mut names = (1..).map(|number| self.0.with_added_extension(format!("damaged-{number}")));
        let aside = names.find(|name| !filesystem::is_occupied(name)).unwrap_or_default();
        std::fs::rename(&self.0, &aside).map_err(WorkspaceError::io(&self.0))?;
        Ok(aside)
    }
}

impl Deref for StatePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for StatePath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Places {
    /// Returns a place among the user's settings.
    pub fn config_path(&self, name: &str) -> StatePath {
        StatePath::under(&self.config, name)
    }

    /// Returns a place among the lasting data that all projects share.
    pub fn data_path(&self, name: &str) -> StatePath {
        StatePath::under(&self.data, name)
    }

    /// Returns a place among what all projects share and is safe to delete.
    pub fn cache_path(&self, name: &str) -> StatePath {
        StatePath::under(&self.cache, name)
    }
}

impl Workspace {
    /// Returns a place among this project's lasting data.
    pub fn data_path(&self, name: &str) -> StatePath {
        StatePath::under(&self.places.project_data(self.root()), name)
    }

    /// Returns a place in this project's cache, which it creates and marks as used.
    pub fn cache_path(&self, name: &str) -> Result<StatePath, WorkspaceError> {
        Ok(StatePath::under(&self.cache_folder()?, name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_the_folder() {
        let places = Places::inside(Path::new("/home"));
        for name in ["a/b", "../a/b", "/a/b", "a/../b"] {
            assert_eq!(&*places.data_path(name), Path::new("/home/data/a/b"), "{name}");
        }
    }
}
