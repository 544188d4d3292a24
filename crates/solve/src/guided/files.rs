//! Caches each file when it is first read, so that all of a request's edits apply to the same text.

use kinglet_base::{ChangeSet, FileChange, ProjectPath, Text};
use kinglet_workspace::Workspace;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{GuideResult, nothing_to_offer};
use crate::edit::Patch;
use crate::project::{MAX_SOURCE_FILE_BYTES, SourceFile};

/// A file that exists, both as its bytes and as parsed text.
struct CachedFile {
    original: Text,
    source: Rc<SourceFile>,
}

/// Reads and parses each file once.
pub struct FileCache<'w> {
    /// The project that the files are read from.
    pub workspace: &'w Workspace,
    /// Holds `None` for a file that was looked for and does not exist.
    cached: RefCell<BTreeMap<ProjectPath, Option<CachedFile>>>,
}

impl<'w> FileCache<'w> {
    /// Starts with no file read.
    pub fn new(workspace: &'w Workspace) -> Self {
        Self { workspace, cached: RefCell::default() }
    }

    /// Returns the file at `path`, which is empty if it does not exist.
    pub fn source(&self, path: &ProjectPath) -> GuideResult<Rc<SourceFile>> {
        if !self.cached.borrow().contains_key(path) {
            let file = self.read(path)?;
            self.cached.borrow_mut().insert(path.clone(), file);
        }
        let existing = self.cached.borrow()[path].as_ref().map(|file| file.source.clone());
        Ok(existing.unwrap_or_else(|| Rc::new(SourceFile::new(path.clone(), String::new()))))
    }

    /// Returns those of `paths` that are text, are not too large, and hold `needle`. They are not cached.
    pub fn containing(&self, paths: &[ProjectPath], needle: &str) -> Vec<ProjectPath> {
        let is_small = |path: &ProjectPath| {
            path.under(self.workspace.root()).metadata().is_ok_and(|metadata| metadata.len() <= MAX_SOURCE_FILE_BYTES)
        };
        let has_needle = |path: &ProjectPath| {
            let text = self.workspace.read(path).ok().flatten().and_then(Text::new);
            text.is_some_and(|text| text.view().contains(needle))
        };
        paths.iter().filter(|path| is_small(path) && has_needle(path)).cloned().collect()
    }

    /// Turns `patch` into changes of bytes. Returns `None` if it cannot be written in a file's own encoding.
    pub fn changes(&self, patch: &Patch) -> Option<ChangeSet> {
        let mut changes = Vec::new();
        for (path, edited) in patch {
            let change = self.file_change(path, edited)?;
            if change.before != change.after {
                changes.push(change);
            }
        }
        Some(ChangeSet(changes))
    }

    fn read(&self, path: &ProjectPath) -> GuideResult<Option<CachedFile>> {
        let Some(bytes) = self.workspace.read(path)? else { return Ok(None) };
        let Some(original) = Text::new(bytes) else {
            return nothing_to_offer(format!("{path} is binary or UTF-16; if it is text, save it as UTF-8"));
        };
        let source = Rc::new(SourceFile::new(path.clone(), original.view().to_owned()));
        Ok(Some(CachedFile { original, source }))
    }

    fn file_change(&self, path: &ProjectPath, edited: &str) -> Option<FileChange> {
        // This puts the file into the cache, if it is not there yet.
        self.source(path).ok()?;
        let (before, after) = match &self.cached.borrow()[path] {
            Some(file) => (Some(file.original.bytes().to_vec()), file.original.edited(edited)?),
            None => (None, edited.as_bytes().to_vec()),
        };
        Some(FileChange { path: path.clone(), before, after: Some(after) })
    }
}
