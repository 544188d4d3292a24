//! The project map: every region of every file, what each refers to, and the words in it.
//!
//! Invariant: an open map describes the files as they were when it was opened. What is stored
//! only saves time, and is thrown away whenever it is in doubt.

mod cache;
mod links;
mod locate;
mod modules;
mod overview;
mod references;
mod refresh;
mod resolve;
mod scan;
mod store;

pub use links::Link;
pub use locate::{Hit, LocateQuery};
pub use scan::Skipped;

use kinglet_base::{Cancel, ProjectPath};
use kinglet_lang::DefinitionKind;
use kinglet_workspace::{Workspace, WorkspaceError};
use rusqlite::ErrorCode;
use std::path::PathBuf;

use crate::Region;
use cache::StoreCache;
use modules::ModuleCache;
use store::MapStore;

/// Kinglet and 1bcoder keep their own files in these folders, which are never mapped.
const TOOL_FOLDERS: [&str; 2] = [".kinglet", ".1bcoder"];
/// A plan has a request's very words, and would be taken for the place to change, so it is never mapped.
const PLAN_FILE: &str = "plan.txt";

/// Why the map could not be opened or queried.
#[derive(Debug, thiserror::Error)]
pub enum MapError {
    /// The project's files could not be listed, or the work was cancelled.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The database that holds the map failed. [`Map::discard`] makes the next [`Map::open`] rebuild it.
    #[error("the project map cannot be used ({0}); run the command again, which rebuilds it")]
    Store(#[from] rusqlite::Error),
}

/// What [`Map::open`] leaves out, and how it is watched and stopped.
pub struct MapOptions<'o> {
    /// The names of folders to leave out, besides what ignore files exclude.
    pub ignored_folders: &'o [String],
    /// The extensions to leave out, each written as `log`, `.log` or `*.log`.
    pub ignored_extensions: &'o [String],
    /// Stops the scan. The files that were scanned by then stay stored.
    pub cancel: &'o Cancel,
    /// Is called with the number of files scanned so far, and the number that have to be.
    pub on_progress: &'o dyn Fn(usize, usize),
}

/// An index of a project's regions, which can be searched by words, by names and along links.
pub struct Map {
    store: MapStore,
    root: PathBuf,
    /// Every file of the project, mapped or not, sorted.
    files: Vec<ProjectPath>,
    store_cache: StoreCache,
    module_cache: ModuleCache,
}

impl Map {
    /// Brings the map up to date. If another Kinglet is doing so, or the cache is unusable, this one is kept in memory.
    pub fn open(workspace: &Workspace, options: &MapOptions) -> Result<Self, MapError> {
        let mut files = workspace.files()?;
        files.retain(|path| options.admits(path));
        files.sort();
        Ok(Self {
            store: open_store(workspace, &files, options)?,
            root: workspace.root().to_owned(),
            files,
            store_cache: StoreCache::default(),
            module_cache: ModuleCache::default(),
        })
    }

    /// Throws away what is stored, after a [`MapError::Store`].
    pub fn discard(workspace: &Workspace) {
        MapStore::delete(workspace);
    }

    /// Returns every file that is not ignored, whether or not it is mapped, sorted by path.
    pub fn files(&self) -> &[ProjectPath] {
        &self.files
    }

    /// Lists the files of a mapped kind that were left out, each with the reason.
    pub fn skipped(&self) -> Result<Vec<(ProjectPath, Skipped)>, MapError> {
        Ok(self.store.skipped()?)
    }

    /// Returns the regions of one file in order. A file that is not mapped has none.
    pub fn regions_in(&self, path: &ProjectPath) -> Result<Vec<Region>, MapError> {
        Ok(self.file(path)?.rows.iter().map(|row| row.region.clone()).collect())
    }

    /// Finds what is defined as `name`, `Owner.name` or `Owner::name`, and failing that in any letter case. Tests come
    /// last.
    pub fn symbols(&self, name: &str) -> Result<Vec<Region>, MapError> {
        let qualified = name.trim().trim_end_matches("()").replace("::", ".");
        let (owner, bare_name) = qualified.rsplit_once('.').unwrap_or(("", &qualified));
        let mut symbols = self.store.regions_named(bare_name)?;
        symbols.retain(Region::is_symbol);
        prefer(&mut symbols, |symbol| symbol.name == bare_name);
        if !owner.is_empty() {
            prefer(&mut symbols, |symbol| symbol.owner == owner);
        }
        symbols.sort_by_key(|symbol| {
            (symbol.is_test, symbol.kind == DefinitionKind::Entry, symbol.path.clone(), symbol.heading)
        });
        Ok(symbols)
    }

    /// Finds the file whose path is exactly `word`, or else those whose path ends with it in any letter case.
    pub fn files_named(&self, word: &str) -> Vec<&ProjectPath> {
        let word = word.replace('\\', "/");
        let word = word.trim_start_matches("./");
        match self.files.iter().find(|path| path.as_str() == word) {
            Some(exact) => vec![exact],
            None => self.files.iter().filter(|path| ends_with_components(path.as_str(), word)).collect(),
        }
    }

    fn has_file(&self, path: &ProjectPath) -> bool {
        self.files.binary_search(path).is_ok()
    }
}

impl MapOptions<'_> {
    fn admits(&self, path: &ProjectPath) -> bool {
        let mut folders = path.as_str().rsplit('/').skip(1);
        path.as_str() != PLAN_FILE
            && !folders.any(|folder| self.ignores_folder(folder))
            && !self.ignores_extension(&path.extension())
    }

    fn ignores_folder(&self, name: &str) -> bool {
        TOOL_FOLDERS.contains(&name) || self.ignored_folders.iter().any(|ignored| ignored.trim_matches('/') == name)
    }

    fn ignores_extension(&self, extension: &str) -> bool {
        let mut ignored = self.ignored_extensions.iter().map(|pattern| pattern.trim_start_matches(['*', '.']));
        ignored.any(|ignored| ignored.eq_ignore_ascii_case(extension))
    }
}

/// Returns a store that is up to date with `files`: the one on disk, a new one in its place, or else one in memory.
fn open_store(workspace: &Workspace, files: &[ProjectPath], options: &MapOptions) -> Result<MapStore, MapError> {
    let refreshed = |opened: rusqlite::Result<MapStore>| -> Result<MapStore, MapError> {
        let store = opened?;
        refresh::refresh(&store, workspace.root(), files, options)?;
        store.begin_snapshot()?;
        Ok(store)
    };
    let mut on_disk = refreshed(MapStore::open(workspace));
    // A busy store is sound, and in use by another Kinglet.
    if matches!(&on_disk, Err(MapError::Store(error)) if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)) {
        MapStore::delete(workspace);
        on_disk = refreshed(MapStore::open(workspace));
    }
    match on_disk {
        Err(MapError::Store(_)) => refreshed(MapStore::in_memory()),
        other => other,
    }
}

/// Keeps only the preferred `regions`, unless there are none.
fn prefer(regions: &mut Vec<Region>, is_preferred: impl Fn(&Region) -> bool) {
    if regions.iter().any(&is_preferred) {
        regions.retain(is_preferred);
    }
}

/// Tells whether `suffix` is the last whole components of `path`, in any letter case.
fn ends_with_components(path: &str, suffix: &str) -> bool {
    let Some((start, end)) = path.split_at_checked(path.len().saturating_sub(suffix.len())) else { return false };
    end.eq_ignore_ascii_case(suffix) && (start.is_empty() || start.ends_with('/'))
}

impl From<MapError> for kinglet_base::Error {
    fn from(error: MapError) -> Self {
        match error {
            MapError::Workspace(error) => error.into(),
            _ => Self::not_achieved(error),
        }
    }
}
