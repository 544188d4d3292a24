//! The tree in which changes are tried: a scratch copy, or the project itself under the journal.
//!
//! Invariant: a trial leaves the project as it was. Changes tried in place stay pending in the journal, so they are
//! rolled back when the tree is dropped, or at the next start if Kinglet is killed.

use kinglet_base::{Cancel, ChangeSet, ProjectPath};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::journal::{Journal, PlannedStep};
use crate::lock::{self, FolderLock};
use crate::{InPlacePermit, RunPermit, Shell, Workspace, WorkspaceError, atomic, confinement, filesystem, scratch};

/// How long a project may go unused before its cache is deleted.
const CACHE_LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// The folder of a tree's cache that holds the scratch copy.
const COPY_FOLDER: &str = "copy";
/// The folder of a tree's cache that holds its programs' temporary files.
const TEMPORARY_FOLDER: &str = "tmp";
/// The folder of a tree's cache that holds the caches of its spares.
const SPARES_FOLDER: &str = "spares";
/// The folder of a tree's cache that holds build output, which alone outlasts the tree.
const BUILD_FOLDER: &str = "build";

/// A tree of the project's files in which one change set after another can be tried.
pub struct TrialTree<'a> {
    /// The project on which changes are tried.
    pub workspace: &'a Workspace,
    root: PathBuf,
    cache: PathBuf,
    /// The open journal, if the tree is the project itself.
    journal: Option<Journal<'a>>,
    /// The changes that the tree has whatever else is tried in it.
    base: ChangeSet,
    applied: ChangeSet,
    /// False after a write has failed, when the tree may have only a part of `applied`.
    is_whole: bool,
    /// The lock on the project's cache. A spare has none, and relies on that of the tree that it was made for.
    _lock: Option<FolderLock>,
}

impl<'a> TrialTree<'a> {
    /// Makes a scratch copy of the project. Fails at once if another trial is going on in the project.
    pub fn copy(workspace: &'a Workspace, cancel: &Cancel) -> Result<Self, WorkspaceError> {
        Self::with_locked_cache(workspace)?.into_copy(cancel)
    }

    /// Makes another copy, which must be dropped before this tree. Each spare needs a `number` of its own.
    pub fn spare(&self, number: usize, cancel: &Cancel) -> Result<Self, WorkspaceError> {
        let cache = self.cache.join(SPARES_FOLDER).join(number.to_string());
        let mut spare = Self::new(self.workspace, cache, None)?.into_copy(cancel)?;
        spare.set_base(self.base.clone());
        Ok(spare)
    }

    /// Uses the project itself as the tree, and keeps its journal locked until the tree is dropped.
    pub fn in_place(workspace: &'a Workspace, _: InPlacePermit) -> Result<Self, WorkspaceError> {
        let mut tree = Self::with_locked_cache(workspace)?;
        tree.journal = Some(Journal::open(workspace)?);
        Ok(tree)
    }

    /// Locks the project's cache, clears what earlier trials left, and starts a tree there.
    fn with_locked_cache(workspace: &'a Workspace) -> Result<Self, WorkspaceError> {
        let cache = workspace.places.project_cache(workspace.root());
        let cache_lock = lock::try_lock(&cache)?;
        let cache = dunce::canonicalize(&cache).map_err(WorkspaceError::io(&cache))?;
        remove_trial_files(&cache);
        sweep_other_caches(&cache);
        Self::new(workspace, cache, Some(cache_lock))
    }

    /// Starts a tree that is not yet usable: it must still be made a copy or be given the journal.
    fn new(workspace: &'a Workspace, cache: PathBuf, cache_lock: Option<FolderLock>) -> Result<Self, WorkspaceError> {
        for name in [TEMPORARY_FOLDER, BUILD_FOLDER] {
            let folder = cache.join(name);
            fs::create_dir_all(&folder).map_err(WorkspaceError::io(&folder))?;
        }
        let root = workspace.root().to_owned();
        Ok(Self {
            workspace,
            root,
            cache,
            journal: None,
            base: ChangeSet::default(),
            applied: ChangeSet::default(),
            is_whole: true,
            _lock: cache_lock,
        })
    }

    fn into_copy(mut self, cancel: &Cancel) -> Result<Self, WorkspaceError> {
        let project_name = self.workspace.root().file_name().unwrap_or_default();
        self.root = self.cache.join(COPY_FOLDER).join(project_name);
        scratch::copy(self.workspace, &self.root, cancel)?;
        Ok(self)
    }

    /// Returns the tree's top folder, which for a trial in place is the project's own.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns a folder that programs in this tree may write to, and that is deleted with the tree.
    pub fn temporary(&self) -> PathBuf {
        self.cache.join(TEMPORARY_FOLDER)
    }

    /// Whether the tree is a scratch copy rather than the project itself.
    pub fn is_copy(&self) -> bool {
        self.journal.is_none()
    }

    /// Returns the changes that every trial builds on.
    pub fn base(&self) -> &ChangeSet {
        &self.base
    }

    /// Makes later trials build on `base`, as if the project had those changes already.
    pub fn set_base(&mut self, base: ChangeSet) {
        self.base = base;
    }

    /// Makes the tree the project with its base, `changes` and no others.
    pub fn set(&mut self, changes: &ChangeSet) -> Result<(), WorkspaceError> {
        let mut all = self.base.clone();
        for change in &changes.0 {
            match all.0.iter_mut().find(|earlier| earlier.path == change.path) {
                Some(earlier) => earlier.after.clone_from(&change.after),
                None => all.0.push(change.clone()),
            }
        }
        self.set_exactly(&all)
    }

    fn set_exactly(&mut self, changes: &ChangeSet) -> Result<(), WorkspaceError> {
        if *changes == self.applied && self.is_whole {
            return Ok(());
        }
        let previous = std::mem::replace(&mut self.applied, changes.clone());
        let written = match &self.journal {
            Some(journal) => set_in_place(journal, changes),
            None => self.set_in_copy(&previous, changes),
        };
        self.is_whole = written.is_ok();
        if !self.is_whole {
            // Their files may not have been restored, so the next call must do that.
            let unrestored = previous.0.into_iter().filter(|earlier| changes.paths().all(|path| *path != earlier.path));
            self.applied.0.extend(unrestored);
        }
        written
    }

    /// Restores the files that only `previous` changed, then writes `changes`.
    fn set_in_copy(&self, previous: &ChangeSet, changes: &ChangeSet) -> Result<(), WorkspaceError> {
        for earlier in &previous.0 {
            let is_changed_again = changes.paths().any(|path| *path == earlier.path);
            if !is_changed_again {
                self.write_in_copy(&earlier.path, earlier.before.as_deref())?;
            }
        }
        for change in &changes.0 {
            self.write_in_copy(&change.path, change.after.as_deref())?;
        }
        Ok(())
    }

    /// Replaces a file of the copy, with the mode that it has in the project, or removes it if `bytes` is `None`.
    fn write_in_copy(&self, path: &ProjectPath, bytes: Option<&[u8]>) -> Result<(), WorkspaceError> {
        let file = path.under(&self.root);
        // A candidate may have put a link here, to make Kinglet write through it.
        if !filesystem::has_canonical_parent(&file) {
            return Err(WorkspaceError::Outside(path.clone()));
        }
        if let Some(folder) = file.parent() {
            let _ = fs::create_dir_all(folder);
        }
        let original = path.under(self.workspace.root()).metadata();
        let _ = fs::remove_file(&file);
        if let Some(bytes) = bytes {
            fs::write(&file, bytes).map_err(WorkspaceError::io(&file))?;
            if let Ok(original) = original {
                let _ = fs::set_permissions(&file, original.permissions());
            }
        }
        atomic::remove_bytecode(&file);
        Ok(())
    }

    /// Makes a shell in `folder` whose programs write only to this tree, temporary folders and build caches.
    pub fn shell(&self, folder: &ProjectPath, permit: RunPermit) -> Shell {
        let temporary = self.temporary();
        let build = self.cache.join(BUILD_FOLDER);
        let own_folders = vec![self.root.clone(), temporary.clone(), build.clone()];
        let policy = confinement::policy(self.workspace, own_folders, &permit);
        let mut environment = confinement::tool_environment(&policy, &temporary, &build);
        environment.extend(confinement::stand_in_home(self.workspace, &permit, &temporary));
        environment.extend([
            ("CARGO_TARGET_DIR", build.join("cargo").into()),
            ("CARGO_BUILD_BUILD_DIR", build.join("cargo").into()),
            ("PYTHONPATH", self.python_path(folder, &[])),
            ("PYTHONPYCACHEPREFIX", "".into()),
        ]);
        Shell { directory: folder.under(&self.root), environment, policy, permit }
    }

    /// Returns a `PYTHONPATH` that finds this tree's code before the project's, for programs that start in `folder`.
    ///
    /// `editable` lists the project's folders from which packages are installed in editable mode.
    pub fn python_path(&self, folder: &ProjectPath, editable: &[ProjectPath]) -> OsString {
        let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let mut search_path: Vec<PathBuf> = std::env::split_paths(&inherited)
            .filter(|path| !path.as_os_str().is_empty())
            .map(|path| self.redirect_into_tree(path))
            .collect();
        search_path.extend(self.python_source_folders(folder, editable));
        std::env::join_paths(search_path).unwrap_or_default()
    }

    /// Maps a path inside the project to the same place in this tree, and leaves any other as it is.
    fn redirect_into_tree(&self, path: PathBuf) -> PathBuf {
        match self.workspace.relative(&path) {
            Some(relative) => relative.under(&self.root),
            None => path,
        }
    }

    fn python_source_folders(&self, folder: &ProjectPath, editable: &[ProjectPath]) -> Vec<PathBuf> {
        let directory = folder.under(&self.root);
        let src = directory.join("src");
        let mut folders = vec![directory];
        // A `src` that is itself a package is imported by that name, from the folder above.
        if !src.join("__init__.py").exists() {
            folders.push(src);
        }
        folders.extend(editable.iter().map(|path| path.under(&self.root)));
        folders.retain(|path| path.is_dir());
        folders
    }
}

impl Drop for TrialTree<'_> {
    fn drop(&mut self) {
        if let Some(journal) = &self.journal {
            // What fails here stays pending, and is reported when the next start rolls it back.
            let _ = journal.roll_back();
        }
        remove_trial_files(&self.cache);
    }
}

/// Rolls back the previous trial and begins one with `changes`, unless someone has edited a file of the previous one.
fn set_in_place(journal: &Journal, changes: &ChangeSet) -> Result<(), WorkspaceError> {
    let mut recovery = journal.roll_back()?;
    if let Some((edited, _)) = recovery.kept.pop() {
        return Err(WorkspaceError::Stale(edited));
    }
    journal.begin(&PlannedStep::new(changes, "trial"))
}

/// Deletes what a trial put in `cache`, except for build output.
fn remove_trial_files(cache: &Path) {
    for name in [COPY_FOLDER, TEMPORARY_FOLDER, SPARES_FOLDER] {
        let _ = fs::remove_dir_all(cache.join(name));
    }
}

/// Removes copies left by a killed Kinglet, and the caches of projects long unused. A locked cache is left alone.
fn sweep_other_caches(own_cache: &Path) {
    let Some(all_caches) = own_cache.parent() else { return };
    for entry in filesystem::readable_entries(all_caches) {
        let cache = entry.path();
        let Ok(lock_file) = File::open(cache.join(lock::LOCK_FILE)) else { continue };
        let is_expired = time_since_modified(&lock_file).is_some_and(|unused| unused > CACHE_LIFETIME);
        if is_expired && lock_file.try_lock().is_ok() {
            let _ = fs::remove_dir_all(&cache);
        } else if cache.join(COPY_FOLDER).exists() && lock_file.try_lock().is_ok() {
            remove_trial_files(&cache);
        }
    }
}

fn time_since_modified(file: &File) -> Option<Duration> {
    let modified = file.metadata().ok()?.modified().ok()?;
    modified.elapsed().ok()
}
