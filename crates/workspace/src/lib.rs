//! The user's files and processes.
//!
//! Invariant: a user's file changes only through [`Workspace::apply`] or a trial in place, and a
//! program runs only through a [`Shell`]. Each needs a permit from the [`Gate`].

mod atomic;
mod change;
mod error;
mod gate;
mod journal;
mod output;
mod path;
mod places;
pub mod platform;
pub mod runner;
mod scratch;
mod services;
mod shell;
mod text;
mod trial;
mod walk;

pub use atomic::{replace as write_own_file, replace_privately as write_private_file};
pub use change::{ChangeSet, FileChange};
pub use error::WorkspaceError;
pub use gate::{Gate, InPlacePermit, Origin, RunPermit, WritePermit};
pub use journal::{Recovery, Undo};
pub use path::ProjectPath;
pub use places::{Places, fingerprint};
pub use services::configured_service;
pub use shell::{Ending, KEY_VARIABLES, Limits, Outcome, Shell};
pub use text::Text;
pub use trial::TrialTree;

use journal::Journal;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct Workspace {
    root: PathBuf,
    pub places: Places,
}

impl Workspace {
    pub fn open(root: &Path, places: Places) -> Result<Self, WorkspaceError> {
        match dunce::canonicalize(root) {
            Ok(root) if root.is_dir() => Ok(Self { root, places }),
            _ => Err(WorkspaceError::NoSuchFolder(root.to_owned())),
        }
    }

    /// The project that `folder` is in: its repository, else the outermost folder of an unbroken
    /// line of manifests from the nearest one, else `folder` itself.
    pub fn enclosing(folder: &Path, places: Places) -> Result<Self, WorkspaceError> {
        let start = Self::open(folder, places)?;
        let ancestors = || start.root.ancestors().take_while(|&folder| !start.places.is_above_projects(folder));
        let repository = ancestors().find(|folder| folder.join(".git").exists());
        let package = || {
            let from_nearest = ancestors().skip_while(|folder| !runner::has_manifest(folder));
            from_nearest.take_while(|folder| runner::has_manifest(folder)).last()
        };
        let root = repository.or_else(package).unwrap_or(&start.root).to_owned();
        Ok(Self { root, ..start })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// An existing file or folder, if it is inside the project once links are followed.
    pub fn relative(&self, path: &Path) -> Option<ProjectPath> {
        ProjectPath::new(dunce::canonicalize(path).ok()?.strip_prefix(&self.root).ok()?)
    }

    /// The files that no ignore file excludes, sorted.
    pub fn files(&self) -> Result<Vec<ProjectPath>, WorkspaceError> {
        let entries = walk::entries(self, &[".kingletignore", ".aicoderignore"])?;
        Ok(entries.into_iter().filter(|(_, kind)| kind.is_file()).map(|(path, _)| path).collect())
    }

    /// `None` for a file that does not exist.
    pub fn read(&self, path: &ProjectPath) -> Result<Option<Vec<u8>>, WorkspaceError> {
        let file = self.resolve(path)?;
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(WorkspaceError::io(&file)),
        }
    }

    pub fn shell(&self, directory: &Path, permit: RunPermit) -> Shell {
        let policy = platform::Policy { writable: vec![self.root.clone()], hidden: Vec::new() };
        Shell { directory: directory.to_owned(), environment: Vec::new(), policy, permit }
    }

    /// Writes the whole change set or none of it, as one step of undo.
    pub fn apply(&self, permit: WritePermit, label: &str) -> Result<(), WorkspaceError> {
        Journal::open(self)?.record(&permit.changes, label, None)
    }

    /// Rolls back what an interrupted Kinglet left half done. Does nothing while another is writing.
    pub fn recover(&self) -> Result<Recovery, WorkspaceError> {
        if !Journal::is_interrupted(self) {
            return Ok(Recovery::default());
        }
        match Journal::open(self) {
            Ok(journal) => Ok(journal.recovery),
            Err(WorkspaceError::Busy) => Ok(Recovery::default()),
            Err(error) => Err(error),
        }
    }

    /// How to take back the latest change that has not been taken back.
    pub fn next_undo(&self) -> Result<Option<Undo>, WorkspaceError> {
        Journal::open(self)?.next_undo()
    }

    pub fn undo(&self, undo: &Undo, permit: WritePermit) -> Result<(), WorkspaceError> {
        Journal::open(self)?.record(&permit.changes, "undo", Some(undo.step))
    }

    /// Where `path` really is, which a link must not put outside the project.
    fn resolve(&self, path: &ProjectPath) -> Result<PathBuf, WorkspaceError> {
        let full = path.under(&self.root);
        let existing = full.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(&full);
        let mut real = dunce::canonicalize(existing).map_err(WorkspaceError::io(existing))?;
        real.extend(full.components().skip(existing.components().count()));
        if real.starts_with(&self.root) { Ok(real) } else { Err(WorkspaceError::Outside(path.clone())) }
    }
}
