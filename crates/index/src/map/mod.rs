//! The project map: every region of every file, what each refers to, and the words in it.
//!
//! Invariant: an open map describes the files as they were when it was opened. What is stored
//! only saves time, and is thrown away whenever it is in doubt.

mod links;
mod locate;
mod modules;
mod overview;
mod refresh;
mod scan;
mod store;

pub use links::Link;
pub use locate::{Clues, Hit};
pub use scan::Skipped;

use kinglet_model::Cancel;
use kinglet_workspace::{ProjectPath, Workspace, WorkspaceError};
use rusqlite::ErrorCode;
use std::path::PathBuf;

use crate::Region;
use store::Store;

#[derive(Debug, thiserror::Error)]
pub enum MapError {
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error("the project map cannot be used ({0}); run the command again, which rebuilds it")]
    Store(#[from] rusqlite::Error),
}

pub struct MapOptions<'o> {
    /// Names of folders and extensions to leave out, besides what ignore files exclude.
    pub ignored_folders: &'o [String],
    pub ignored_extensions: &'o [String],
    pub cancel: &'o Cancel,
    /// Files done, of those that have to be read.
    pub on_progress: &'o dyn Fn(usize, usize),
}

pub struct Map {
    store: Store,
    root: PathBuf,
    /// Every file of the project, mapped or not, sorted.
    files: Vec<ProjectPath>,
    modules: modules::Modules,
    known: links::Known,
    /// How many files had to be read.
    pub read: usize,
}

impl Map {
    /// Brings the map up to date. If another Kinglet is doing so, or the cache is unusable, this one is kept in memory.
    pub fn open(workspace: &Workspace, options: &MapOptions) -> Result<Self, MapError> {
        let mut files = workspace.files()?;
        files.retain(|path| options.admits(path));
        files.sort();
        let fill = |store: rusqlite::Result<Store>| -> Result<_, MapError> {
            let store = store?;
            let read = refresh::refresh(&store, workspace.root(), &files, options)?;
            store.hold_still()?;
            Ok((store, read))
        };
        let mut filled = fill(Store::open(workspace));
        if matches!(&filled, Err(MapError::Store(error)) if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy))
        {
            Self::discard(workspace);
            filled = fill(Store::open(workspace));
        }
        let (store, read) = match filled {
            Err(MapError::Store(_)) => fill(Store::in_memory())?,
            other => other?,
        };
        let root = workspace.root().to_owned();
        Ok(Self { store, root, files, read, modules: Default::default(), known: Default::default() })
    }

    /// Throws away what is stored, after a [`MapError::Store`].
    pub fn discard(workspace: &Workspace) {
        Store::delete(workspace);
    }

    pub fn files(&self) -> &[ProjectPath] {
        &self.files
    }

    /// Files of a mapped kind that were left out.
    pub fn skipped(&self) -> Result<Vec<(ProjectPath, Skipped)>, MapError> {
        Ok(self.store.skipped()?)
    }

    pub fn regions_in(&self, path: &ProjectPath) -> Result<Vec<Region>, MapError> {
        Ok(self.file(path)?.rows.iter().map(|row| row.region.clone()).collect())
    }

    /// What is defined as `name`, `Owner.name` or `Owner::name`; failing that, in any letter case.
    pub fn symbols(&self, name: &str) -> Result<Vec<Region>, MapError> {
        let written = name.trim().trim_end_matches("()").replace("::", ".");
        let (owner, own) = written.rsplit_once('.').unwrap_or(("", &written));
        let mut found = Vec::from_iter(self.store.named(own)?.into_iter().filter(Region::is_symbol));
        let preferences: [&dyn Fn(&Region) -> bool; 2] =
            [&|it| it.name == own, &|it| !owner.is_empty() && it.owner == owner];
        for is_preferred in preferences {
            if found.iter().any(is_preferred) {
                found.retain(is_preferred);
            }
        }
        found.sort_by_key(|it| (it.is_test, it.kind == kinglet_lang::Kind::Entry, it.path.clone(), it.heading));
        Ok(found)
    }

    /// The files that `word` names, in full or by the end of their path.
    pub fn files_named(&self, word: &str) -> Vec<&ProjectPath> {
        let word = word.replace('\\', "/");
        let word = word.trim_start_matches("./");
        let is_it = |path: &&ProjectPath| {
            let (start, end) =
                path.as_str().split_at_checked(path.as_str().len().saturating_sub(word.len())).unwrap_or_default();
            end.eq_ignore_ascii_case(word) && (start.is_empty() || start.ends_with('/'))
        };
        let found = Vec::from_iter(self.files.iter().filter(is_it));
        found.iter().find(|path| path.as_str() == word).map_or(found.clone(), |exact| vec![*exact])
    }

    fn has(&self, path: &ProjectPath) -> bool {
        self.files.binary_search(path).is_ok()
    }
}

impl MapOptions<'_> {
    fn admits(&self, path: &ProjectPath) -> bool {
        let is_ignored = |folder: &str| {
            [".kinglet", ".1bcoder"].contains(&folder)
                || self.ignored_folders.iter().any(|it| it.trim_matches('/') == folder)
        };
        // A plan has a request's very words, and would be taken for its place.
        path.as_str() != "plan.txt"
            && !path.as_str().rsplit('/').skip(1).any(is_ignored)
            && !self
                .ignored_extensions
                .iter()
                .any(|it| it.trim_start_matches(['*', '.']).eq_ignore_ascii_case(&path.extension()))
    }
}
