//! The project's folder: finding it, and resolving and reading paths inside it.
//!
//! Invariant: a path is resolved before it is read or written, so that a link cannot lead out of the project.
//!
//! Modules that build on this one give [`Workspace`] its other methods: `listing`, `privacy`, `writing` and
//! `confinement`.

use kinglet_base::ProjectPath;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::manifests::has_manifest;
use crate::{Places, WorkspaceError, filesystem, lock, platform};

/// A project's folder, through which its files are read and changed and its commands are run.
pub struct Workspace {
    /// The canonical path of the project's folder.
    root: PathBuf,
    /// Where Kinglet keeps its own files, such as this project's journal.
    pub places: Places,
    turn: RefCell<Option<CurrentTurn>>,
}

/// The number and label that the journal's steps share while a turn lasts.
#[derive(Clone)]
pub(crate) struct CurrentTurn {
    pub number: u64,
    pub label: String,
}

/// Groups what is written into one step of undo, until it is dropped. See [`Workspace::begin_turn`].
#[must_use]
pub struct UndoGroup<'w> {
    /// The workspace whose turn ends with this guard. It is `None` if the guard joined a turn in progress.
    owner: Option<&'w Workspace>,
}

impl UndoGroup<'_> {
    /// Whether this guard began the turn, and did not join one in progress.
    pub fn is_outermost(&self) -> bool {
        self.owner.is_some()
    }
}

impl Drop for UndoGroup<'_> {
    fn drop(&mut self) {
        if let Some(workspace) = self.owner {
            *workspace.turn.borrow_mut() = None;
        }
    }
}

impl Workspace {
    /// Opens the project whose top folder is `root`, which must exist.
    pub fn open(root: &Path, places: Places) -> Result<Self, WorkspaceError> {
        match dunce::canonicalize(root) {
            Ok(root) if root.is_dir() => Ok(Self { root, places, turn: RefCell::default() }),
            _ => Err(WorkspaceError::NoSuchFolder(root.to_owned())),
        }
    }

    /// Opens the project that `folder` is in: its repository, or else its outermost package, or else `folder` itself.
    pub fn enclosing(folder: &Path, places: Places) -> Result<Self, WorkspaceError> {
        let start = Self::open(folder, places)?;
        let project = start.enclosing_repository().or_else(|| start.enclosing_package());
        let root = project.unwrap_or(&start.root).to_owned();
        Ok(Self { root, ..start })
    }

    fn enclosing_repository(&self) -> Option<&Path> {
        self.possible_roots().find(|folder| folder.join(".git").exists())
    }

    /// Finds the nearest folder with a manifest, and climbs from there for as long as each parent has one too.
    fn enclosing_package(&self) -> Option<&Path> {
        let from_nearest = self.possible_roots().skip_while(|folder| !has_manifest(folder));
        from_nearest.take_while(|folder| has_manifest(folder)).last()
    }

    /// Yields the root and the folders above it, as far up as they could be a project.
    fn possible_roots(&self) -> impl Iterator<Item = &Path> {
        self.root.ancestors().take_while(move |&folder| !self.places.is_above_projects(folder))
    }

    /// Returns the canonical path of the project's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Creates the project's folder for what can be rebuilt. It is removed once the project has long been unused.
    pub fn cache_folder(&self) -> Result<PathBuf, WorkspaceError> {
        let folder = self.places.project_cache(&self.root);
        platform::create_private_folder(&folder).map_err(WorkspaceError::io(&folder))?;
        // The lock file's modification time tells when the project was last used.
        fs::File::create(folder.join(lock::LOCK_FILE)).map_err(WorkspaceError::io(&folder))?;
        Ok(folder)
    }

    /// Returns the project path of an existing file or folder, if it is inside the project once links are followed.
    pub fn relative(&self, path: &Path) -> Option<ProjectPath> {
        let real = dunce::canonicalize(path).ok()?;
        ProjectPath::new(real.strip_prefix(&self.root).ok()?)
    }

    /// Returns the real place of a path that a model wrote, or `None` if that is outside the project.
    ///
    /// The path need not exist.
    pub fn confine(&self, written: &str) -> Option<ProjectPath> {
        let written = Path::new(written);
        if written.starts_with("~") {
            return None;
        }
        let path = ProjectPath::new(written.strip_prefix(&self.root).unwrap_or(written))?;
        let real = self.resolve(&path).ok()?;
        ProjectPath::new(real.strip_prefix(&self.root).ok()?)
    }

    /// Follows the links in `path`, which need not exist, and fails if they lead outside the project.
    pub(crate) fn resolve(&self, path: &ProjectPath) -> Result<PathBuf, WorkspaceError> {
        let full = path.under(&self.root);
        let existing = filesystem::nearest_existing(&full).unwrap_or(&full);
        let mut real = dunce::canonicalize(existing).map_err(WorkspaceError::io(existing))?;
        real.extend(full.components().skip(existing.components().count()));
        if real.starts_with(&self.root) { Ok(real) } else { Err(WorkspaceError::Outside(path.clone())) }
    }

    /// Reads a file's bytes, or returns `None` if it does not exist.
    pub fn read(&self, path: &ProjectPath) -> Result<Option<Vec<u8>>, WorkspaceError> {
        let file = self.resolve(path)?;
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map(Some).map_err(WorkspaceError::io(&file)),
        }
    }

    /// Runs `work` while other Kinglets cannot call this method, for a change that depends on what it has just read.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> T) -> Result<T, WorkspaceError> {
        let _lock = lock::retry_while_busy(|| lock::try_lock(&self.places.project_data(&self.root)))?;
        Ok(work())
    }

    /// Makes all that is written one step of undo, until the result is dropped. A turn in progress goes on instead.
    pub fn begin_turn(&self, number: u64, label: &str) -> UndoGroup<'_> {
        if self.current_turn().is_some() {
            return UndoGroup { owner: None };
        }
        *self.turn.borrow_mut() = Some(CurrentTurn { number, label: label.to_owned() });
        UndoGroup { owner: Some(self) }
    }

    pub(crate) fn current_turn(&self) -> Option<CurrentTurn> {
        self.turn.borrow().clone()
    }
}
