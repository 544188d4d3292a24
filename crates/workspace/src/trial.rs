//! The tree in which changes are tried: a scratch copy, or the project itself under the journal.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::sync::CancellationToken as Cancel;

use crate::journal::{Journal, Modes};
use crate::{
    ChangeSet, InPlacePermit, ProjectPath, RunPermit, Shell, Workspace, WorkspaceError, atomic, confinement, places,
    scratch,
};

const BUILD_CACHE_KEPT: Duration = Duration::from_secs(14 * 24 * 60 * 60);

pub struct TrialTree<'a> {
    pub workspace: &'a Workspace,
    root: PathBuf,
    /// Holds the copy and the temporary folder, which go, and build output, which stays.
    cache: PathBuf,
    journal: Option<Journal<'a>>,
    applied: ChangeSet,
    /// A spare goes by that of the tree that it was made for.
    _lock: Option<places::Lock>,
}

impl<'a> TrialTree<'a> {
    pub fn copy(workspace: &'a Workspace, cancel: &Cancel) -> Result<Self, WorkspaceError> {
        Self::prepare(workspace)?.filled(cancel)
    }

    /// Another copy, which must be dropped before this tree.
    pub fn spare(&self, number: usize, cancel: &Cancel) -> Result<Self, WorkspaceError> {
        Self::empty(self.workspace, self.cache.join("spares").join(number.to_string()), None)?.filled(cancel)
    }

    fn filled(mut self, cancel: &Cancel) -> Result<Self, WorkspaceError> {
        self.root = self.cache.join("copy").join(self.workspace.root().file_name().unwrap_or_default());
        scratch::copy(self.workspace, &self.root, cancel)?;
        Ok(self)
    }

    pub fn in_place(workspace: &'a Workspace, _: InPlacePermit) -> Result<Self, WorkspaceError> {
        let mut tree = Self::prepare(workspace)?;
        tree.journal = Some(Journal::open(workspace)?);
        Ok(tree)
    }

    fn prepare(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        let cache = workspace.places.project_cache(workspace.root());
        let _lock = Some(places::lock(&cache)?);
        let cache = dunce::canonicalize(&cache).map_err(WorkspaceError::io(&cache))?;
        clear(&cache);
        sweep_other_projects(&cache);
        Self::empty(workspace, cache, _lock)
    }

    fn empty(workspace: &'a Workspace, cache: PathBuf, _lock: Option<places::Lock>) -> Result<Self, WorkspaceError> {
        for folder in ["tmp", "build"].map(|name| cache.join(name)) {
            fs::create_dir_all(&folder).map_err(WorkspaceError::io(&folder))?;
        }
        let root = workspace.root().to_owned();
        Ok(Self { workspace, root, cache, journal: None, applied: ChangeSet::default(), _lock })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A folder that programs in this tree may write to, and that goes with the tree.
    pub fn temporary(&self) -> PathBuf {
        self.cache.join("tmp")
    }

    pub fn is_copy(&self) -> bool {
        self.journal.is_none()
    }

    /// Makes the tree the project with `changes` and no others.
    pub fn set(&mut self, changes: &ChangeSet) -> Result<(), WorkspaceError> {
        if *changes == self.applied {
            return Ok(());
        }
        let previous = std::mem::replace(&mut self.applied, changes.clone());
        if let Some(journal) = &self.journal {
            if let Some((path, _)) = journal.roll_back()?.kept.pop() {
                return Err(WorkspaceError::Stale(path));
            }
            return journal.begin(changes, "trial", None, &Modes::new());
        }
        let reverted = previous.0.iter().filter(|old| changes.paths().all(|path| *path != old.path));
        let reverted = reverted.map(|change| (&change.path, &change.before));
        for (path, bytes) in reverted.chain(changes.0.iter().map(|change| (&change.path, &change.after))) {
            let file = path.under(&self.root);
            // A candidate may have put a link here, to make Kinglet write through it.
            let existing = file.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
            if existing.is_none_or(|folder| dunce::canonicalize(folder).ok().as_deref() != Some(folder)) {
                return Err(WorkspaceError::Outside(path.clone()));
            }
            let _ = file.parent().map(fs::create_dir_all);
            let mode = path.under(self.workspace.root()).metadata().map(|file| file.permissions());
            let _ = fs::remove_file(&file);
            if let Some(bytes) = bytes {
                fs::write(&file, bytes).map_err(WorkspaceError::io(&file))?;
                let _ = mode.and_then(|mode| fs::set_permissions(&file, mode));
            }
            atomic::forget_bytecode(&file);
        }
        Ok(())
    }

    /// A shell in `folder` whose programs write only to this tree, temporary folders and build caches.
    pub fn shell(&self, folder: &ProjectPath, permit: RunPermit) -> Shell {
        let temporary = self.temporary();
        let build = self.cache.join("build");
        let own = vec![self.root.clone(), temporary.clone(), build.clone()];
        let policy = confinement::policy(self.workspace, own, &permit);
        let mut environment = confinement::environment(&policy, &temporary, &build);
        environment.extend(confinement::stand_in_home(self.workspace, &permit, &temporary));
        environment.extend([
            ("CARGO_TARGET_DIR", build.join("cargo").into()),
            ("CARGO_BUILD_BUILD_DIR", build.join("cargo").into()),
            ("PYTHONPATH", self.python_path(folder, &[])),
            ("PYTHONPYCACHEPREFIX", "".into()),
        ]);
        Shell { directory: folder.under(&self.root), environment, policy, permit }
    }

    /// A search path that finds this tree's code before the project's. Packages in `editable` are installed from there.
    pub fn python_path(&self, folder: &ProjectPath, editable: &[ProjectPath]) -> OsString {
        let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let inherited = std::env::split_paths(&inherited).filter(|path| !path.as_os_str().is_empty());
        let moved = inherited.map(|path| self.workspace.relative(&path).map_or(path, |path| path.under(&self.root)));
        let directory = folder.under(&self.root);
        let source = Some(directory.join("src")).filter(|source| !source.join("__init__.py").exists());
        let own = [directory].into_iter().chain(source).chain(editable.iter().map(|path| path.under(&self.root)));
        std::env::join_paths(moved.chain(own.filter(|folder| folder.is_dir()))).unwrap_or_default()
    }
}

impl Drop for TrialTree<'_> {
    fn drop(&mut self) {
        if let Some(journal) = &self.journal {
            // What fails here stays pending, and is reported when the next start rolls it back.
            let _ = journal.roll_back();
        }
        clear(&self.cache);
    }
}

fn clear(cache: &Path) {
    for name in ["copy", "tmp", "spares"] {
        let _ = fs::remove_dir_all(cache.join(name));
    }
}

/// Removes copies left by a killed Kinglet, and the build output of projects long unused.
fn sweep_other_projects(own: &Path) {
    for other in own.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        let Ok(lock) = File::open(other.path().join("lock")) else { continue };
        let unused = lock.metadata().and_then(|lock| lock.modified()).ok().and_then(|at| at.elapsed().ok());
        if unused.is_some_and(|unused| unused > BUILD_CACHE_KEPT) && lock.try_lock().is_ok() {
            let _ = fs::remove_dir_all(other.path());
        } else if other.path().join("copy").exists() && lock.try_lock().is_ok() {
            clear(&other.path());
        }
    }
}
