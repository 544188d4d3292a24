//! Kinglet's own files.
//!
//! Invariant: they are written only through a [`StatePath`], which cannot name a place outside Kinglet's folders.

use kinglet_base::ProjectPath;
use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};

use crate::{Places, Workspace, WorkspaceError, atomic, filesystem, platform};

/// The folders in a project where Kinglet may leave what it generates.
const OUTPUT_FOLDERS: [&str; 2] = [".kinglet", ".1bcoder"];

/// A place in Kinglet's folder for settings, data or caches, or in its folder in a project.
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

    /// Creates the folder that holds the file, so that only this user can open it. This is for a library that writes
    /// the file itself.
    pub fn create_parent(&self) -> io::Result<()> {
        platform::create_private_folder(self.0.parent().unwrap_or(&self.0))
    }

    /// Opens the file to append to it or to lock it, creating it and its folder if they are missing.
    pub fn open_for_appending(&self) -> io::Result<File> {
        self.create_parent()?;
        // Windows cannot lock a file that is open only for appending.
        File::options().create(true).read(true).append(true).open(&self.0)
    }

    /// Deletes the file, or the folder with all that is in it. It is no error if there is neither.
    pub fn remove(&self) -> Result<(), WorkspaceError> {
        let removed = if self.0.is_dir() { fs::remove_dir_all(&self.0) } else { fs::remove_file(&self.0) };
        match removed {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(WorkspaceError::io(&self.0)),
        }
    }

    /// Renames a damaged file to the first free name of the form `NAME.damaged-N`, and returns that.
    pub fn set_aside(&self) -> Result<PathBuf, WorkspaceError> {
        let mut names = (1..).map(|number| self.0.with_added_extension(format!("damaged-{number}")));
        let aside = names.find(|name| !filesystem::is_occupied(name)).unwrap_or_default();
        fs::rename(&self.0, &aside).map_err(WorkspaceError::io(&self.0))?;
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

    /// Returns the place for a file that Kinglet generates in the project, such as a chart or a log, and that undo does
    /// not cover. Returns `None` unless `path` is in Kinglet's folder there, with no link that leads to another file.
    pub fn output_path(&self, path: &ProjectPath) -> Option<StatePath> {
        let full = path.under(self.root());
        let is_in_own_folder = path.ancestors().skip(1).any(|folder| OUTPUT_FOLDERS.contains(&folder.file_name()));
        let has_no_link = self.resolve(path).is_ok_and(|real| real == full);
        (is_in_own_folder && has_no_link).then_some(StatePath(full))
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

    #[cfg(unix)]
    #[test]
    fn output_never_takes_the_place_of_a_users_file() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::open(folder.path(), Places::inside(&folder.path().join("home"))).unwrap();
        fs::create_dir(folder.path().join(".kinglet")).unwrap();
        fs::write(folder.path().join("a.py"), "mine").unwrap();
        for (link, target) in [("linked.txt", "../a.py"), ("broken.txt", "../b.py"), ("up", "..")] {
            std::os::unix::fs::symlink(target, folder.path().join(".kinglet").join(link)).unwrap();
        }
        for (name, is_allowed) in [
            (".kinglet/map.txt", true),
            ("sub/.1bcoder/team-logs/a.log", true),
            ("a.py", false),
            (".kinglet", false),
            (".kinglet/linked.txt", false),
            (".kinglet/broken.txt", false),
            (".kinglet/up/a.py", false),
        ] {
            assert_eq!(workspace.output_path(&ProjectPath::new(name).unwrap()).is_some(), is_allowed, "{name}");
        }
    }
}
