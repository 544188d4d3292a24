//! The user's files and processes.
//!
//! Invariant: a user's file changes only through [`Workspace::apply`] or a trial in place, and a
//! program runs only through a [`Shell`]. Each needs a permit from the [`Gate`].

mod atomic;
mod change;
mod confinement;
mod differences;
pub mod edit;
pub mod elision;
mod error;
mod gate;
mod history;
mod journal;
mod manifests;
mod output;
mod path;
mod places;
pub mod platform;
mod privacy;
mod scratch;
mod secrets;
mod services;
mod shell;
mod snapshot;
mod text;
mod toolchains;
mod trial;
mod walk;

pub use atomic::{replace as write_own_file, replace_privately as write_private_file, set_aside};
pub use change::{ChangeSet, FileChange};
pub use differences::differences;
pub use error::WorkspaceError;
pub use gate::{Gate, InPlacePermit, Origin, OutsidePermit, RunPermit, WritePermit};
pub use history::{Direction, Reversal};
pub use journal::Recovery;
pub use manifests::{PYTHON_MANIFESTS, is_manifest};
pub use output::BoundedOutput;
pub use path::ProjectPath;
pub use places::{Places, fingerprint};
pub use secrets::{is_key_file, secret_variables};
pub use services::configured_service;
pub use shell::{Ending, KEY_VARIABLES, Limits, Outcome, Running, Service, Shell};
pub use snapshot::{Aftermath, SNAPSHOT_LIMITS, Snapshot};
pub use text::{NotText, Text};
pub use trial::TrialTree;

use journal::{Journal, Modes};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct Workspace {
    root: PathBuf,
    pub places: Places,
    /// The number and label that steps share while a turn lasts.
    turn: RefCell<Option<(u64, String)>>,
}

#[must_use]
pub struct Turn<'w>(Option<&'w Workspace>);

impl Turn<'_> {
    /// Whether it began here, and did not join one that was going on.
    pub fn is_outermost(&self) -> bool {
        self.0.is_some()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.into_iter().for_each(|workspace| drop(workspace.turn.take()));
    }
}

impl Workspace {
    pub fn open(root: &Path, places: Places) -> Result<Self, WorkspaceError> {
        match dunce::canonicalize(root) {
            Ok(root) if root.is_dir() => Ok(Self { root, places, turn: RefCell::default() }),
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
            let from_nearest = ancestors().skip_while(|folder| !manifests::has_manifest(folder));
            from_nearest.take_while(|folder| manifests::has_manifest(folder)).last()
        };
        let root = repository.or_else(package).unwrap_or(&start.root).to_owned();
        Ok(Self { root, ..start })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// For what can be rebuilt. It is removed once the project has long been unused.
    pub fn cache_folder(&self) -> Result<PathBuf, WorkspaceError> {
        let folder = self.places.project_cache(&self.root);
        let marked = platform::create_private_folder(&folder).and_then(|()| fs::File::create(folder.join("lock")));
        marked.map_err(WorkspaceError::io(&folder))?;
        Ok(folder)
    }

    /// An existing file or folder, if it is inside the project once links are followed.
    pub fn relative(&self, path: &Path) -> Option<ProjectPath> {
        ProjectPath::new(dunce::canonicalize(path).ok()?.strip_prefix(&self.root).ok()?)
    }

    /// The files that no ignore file excludes, sorted.
    pub fn files(&self) -> Result<Vec<ProjectPath>, WorkspaceError> {
        let entries = walk::entries(self, &privacy::FILES)?;
        // The walker passes over an ignore file that it cannot read.
        walk::folders(&entries).try_for_each(|folder| privacy::rules(self, &folder).map(drop))?;
        Ok(entries.into_iter().filter(|(_, kind)| kind.is_file()).map(|(path, _)| path).collect())
    }

    /// The files that hold secrets, also those that are ignored.
    pub fn key_files(&self) -> Vec<ProjectPath> {
        let mut files = walk::files_in_own_folders(self).unwrap_or_default();
        files.retain(|file| is_key_file(file.as_path()));
        files
    }

    /// `None` for a file that does not exist.
    pub fn read(&self, path: &ProjectPath) -> Result<Option<Vec<u8>>, WorkspaceError> {
        let file = self.resolve(path)?;
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(WorkspaceError::io(&file)),
        }
    }

    /// In a sandbox, its programs write only to the project, temporary folders and build caches.
    pub fn shell(&self, directory: &Path, permit: RunPermit) -> Shell {
        let cache = self.places.project_cache(&self.root).join("shell");
        let has_cache = permit.is_confined() && platform::create_private_folder(&cache).is_ok();
        let cache = dunce::canonicalize(cache).ok().filter(|_| has_cache);
        let own = (!permit.read_only).then(|| self.root.clone()).into_iter().chain(cache.clone()).collect();
        let policy = confinement::policy(self, own, &permit);
        let mut environment = Vec::new();
        if let Some(cache) = &cache {
            environment.extend(confinement::environment(&policy, cache, cache));
            environment.extend(confinement::stand_in_home(self, &permit, cache));
        }
        Shell { directory: directory.to_owned(), environment, policy, permit }
    }

    /// Writes the whole change set or none of it, as one step of undo.
    pub fn apply(&self, permit: WritePermit, label: &str) -> Result<(), WorkspaceError> {
        Journal::open(self)?.record(&permit.changes, label, None, &Modes::new())
    }

    /// Keeps other Kinglets from doing the same until `work` ends, for a change that depends on what it has just read.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> T) -> Result<T, WorkspaceError> {
        let _lock = places::patiently(|| places::lock(&self.places.project_data(&self.root)))?;
        Ok(work())
    }

    /// The same, and keeps each file's old bytes beside it as `NAME.bak`.
    pub fn apply_with_backups(&self, mut permit: WritePermit, label: &str) -> Result<(), WorkspaceError> {
        for FileChange { path, before, .. } in permit.changes.0.clone().into_iter().filter(|it| it.before.is_some()) {
            let path = ProjectPath::new(format!("{path}.bak")).unwrap_or_default();
            if permit.changes.paths().all(|taken| *taken != path) && !path.under(&self.root).is_symlink() {
                permit.changes.0.push(FileChange { before: self.read(&path)?, after: before, path });
            }
        }
        self.apply(permit, label)
    }

    /// Rolls back what an interrupted Kinglet left half done. Does nothing while another is writing.
    pub fn recover(&self) -> Result<Recovery, WorkspaceError> {
        if !Journal::is_interrupted(self) {
            return Ok(Recovery::default());
        }
        match Journal::open_if_free(self) {
            Ok(journal) => Ok(journal.recovery),
            Err(WorkspaceError::Busy) => Ok(Recovery::default()),
            Err(error) => Err(error),
        }
    }

    /// Until the result is dropped, what is written is one step of undo. A turn that has begun goes on.
    pub fn begin_turn(&self, number: u64, label: &str) -> Turn<'_> {
        let is_outermost = self.turn().is_none();
        self.turn.borrow_mut().get_or_insert((number, label.to_owned()));
        Turn(is_outermost.then_some(self))
    }

    fn turn(&self) -> Option<(u64, String)> {
        self.turn.borrow().clone()
    }

    /// All that the current turn has changed.
    pub fn turn_changes(&self) -> Result<ChangeSet, WorkspaceError> {
        match self.turn().filter(|_| self.places.project_data(&self.root).join("journal").exists()) {
            Some((turn, _)) => Journal::open(self)?.of_turn(turn),
            None => Ok(ChangeSet::default()),
        }
    }

    /// The files that Kinglet has created, as far back as the journal goes.
    pub fn created(&self) -> Result<Vec<ProjectPath>, WorkspaceError> {
        Ok(Journal::open(self)?.created())
    }

    pub fn next_reversal(&self, direction: Direction) -> Result<Option<Reversal>, WorkspaceError> {
        Journal::open(self)?.next(direction)
    }

    pub fn reverse(&self, reversal: &Reversal, permit: WritePermit) -> Result<(), WorkspaceError> {
        Journal::open(self)?.record(&permit.changes, &reversal.label, Some(reversal.reverses), &reversal.modes)
    }

    /// The real place of a path that a model wrote, which need not exist; `None` if that is outside the project.
    pub fn confine(&self, written: &str) -> Option<ProjectPath> {
        let written = Path::new(written);
        let path = ProjectPath::new(written.strip_prefix(&self.root).unwrap_or(written))
            .filter(|_| !written.starts_with("~"))?;
        ProjectPath::new(self.resolve(&path).ok()?.strip_prefix(&self.root).ok()?)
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
