//! The project as it would be with the edits that a request has made so far.
//!
//! Invariant: each file is read once, so that all of a request's edits apply to the same text, and nothing is written.

mod imports;

use kinglet_base::{ChangeSet, FileChange, ProjectPath, Text};
use kinglet_index::{Map, Region};
use kinglet_lang::DefinitionKind;
use kinglet_workspace::Workspace;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::edit::Patch;
use crate::error::{RequestResult, decline};
use crate::project::{MAX_SOURCE_FILE_BYTES, SourceFile};

/// A file on disk, both as its bytes and as parsed text.
struct OriginalFile {
    text: Text,
    source: Rc<SourceFile>,
}

/// The project's files, with edits that exist only in memory. A clone is cheap, and has edits of its own.
#[derive(Clone)]
pub struct Draft<'d> {
    pub workspace: &'d Workspace,
    /// The map of the unchanged project. Its line numbers do not follow the edits.
    pub map: &'d Map,
    /// Holds `None` for a file that was looked for and does not exist.
    originals: Rc<RefCell<BTreeMap<ProjectPath, Option<OriginalFile>>>>,
    edited: BTreeMap<ProjectPath, Rc<SourceFile>>,
}

impl<'d> Draft<'d> {
    /// Starts with no edit.
    pub fn new(workspace: &'d Workspace, map: &'d Map) -> Self {
        Self { workspace, map, originals: Rc::default(), edited: BTreeMap::new() }
    }

    /// Returns the file at `path` with the edits so far. It is empty if it does not exist.
    pub fn source(&self, path: &ProjectPath) -> RequestResult<Rc<SourceFile>> {
        match self.edited.get(path) {
            Some(source) => Ok(source.clone()),
            None => self.original(path),
        }
    }

    /// Returns the file at `path` as it is on disk. It is empty if it does not exist.
    pub fn original(&self, path: &ProjectPath) -> RequestResult<Rc<SourceFile>> {
        if !self.originals.borrow().contains_key(path) {
            let file = self.read(path)?;
            self.originals.borrow_mut().insert(path.clone(), file);
        }
        let existing = self.originals.borrow()[path].as_ref().map(|file| file.source.clone());
        Ok(existing.unwrap_or_else(|| Rc::new(SourceFile::new(path.clone(), String::new()))))
    }

    /// Gives the file at `path` a new text, and creates it if need be.
    pub fn write(&mut self, path: ProjectPath, text: String) {
        self.edited.insert(path.clone(), Rc::new(SourceFile::new(path, text)));
    }

    /// Returns a draft that also has the edits of `patch`.
    pub fn with(&self, patch: Patch) -> Self {
        let mut draft = self.clone();
        for (path, text) in patch {
            draft.write(path, text);
        }
        draft
    }

    /// Returns the edits so far.
    pub fn patch(&self) -> Patch {
        self.edited.iter().map(|(path, source)| (path.clone(), source.text.clone())).collect()
    }

    /// Returns the files that are text, are not too large, and hold `needle`.
    pub fn containing(&self, needle: &str) -> Vec<ProjectPath> {
        let unedited = self.map.files().iter().filter(|path| !self.edited.contains_key(path));
        let edited = self.edited.values().filter(|source| source.text.contains(needle));
        let mut paths: Vec<_> = unedited.filter(|path| self.has_on_disk(path, needle)).cloned().collect();
        paths.extend(edited.map(|source| source.path.clone()));
        paths.sort();
        paths
    }

    /// Cuts a file into regions, as it is with the edits so far.
    pub fn regions_in(&self, path: &ProjectPath) -> RequestResult<Vec<Region>> {
        match self.edited.get(path) {
            Some(source) => Ok(kinglet_index::regions(path, &source.text)),
            None => Ok(self.map.regions_in(path)?),
        }
    }

    /// Finds the definitions in code that are called exactly `name` or `Owner.name`, with the edits so far. Tests come
    /// last.
    pub fn symbols(&self, name: &str) -> RequestResult<Vec<Region>> {
        let mut symbols = self.map.symbols(name)?;
        symbols.retain(|symbol| !self.edited.contains_key(&symbol.path));
        for path in self.edited.keys() {
            symbols.extend(self.regions_in(path)?.into_iter().filter(Region::is_symbol));
        }
        symbols.retain(|symbol| {
            symbol.kind != DefinitionKind::Entry && (symbol.name == name || symbol.full_name() == name)
        });
        symbols.sort_by_key(|symbol| symbol.is_test);
        Ok(symbols)
    }

    /// Turns the edits so far, and `more` on top of them, into changes of bytes. Returns `None` if they cannot be written
    /// in a file's own encoding.
    pub fn changes_with(&self, more: &Patch) -> Option<ChangeSet> {
        let mut patch = self.patch();
        patch.extend(more.clone());
        let mut changes = Vec::new();
        for (path, edited) in &patch {
            let change = self.file_change(path, edited)?;
            if change.before != change.after {
                changes.push(change);
            }
        }
        Some(ChangeSet(changes))
    }

    fn has_on_disk(&self, path: &ProjectPath, needle: &str) -> bool {
        let metadata = path.under(self.workspace.root()).metadata();
        if !metadata.is_ok_and(|metadata| metadata.len() <= MAX_SOURCE_FILE_BYTES) {
            return false;
        }
        let text = self.workspace.read(path).ok().flatten().and_then(Text::new);
        text.is_some_and(|text| text.view().contains(needle))
    }

    fn read(&self, path: &ProjectPath) -> RequestResult<Option<OriginalFile>> {
        let Some(bytes) = self.workspace.read(path)? else { return Ok(None) };
        let Some(text) = Text::new(bytes) else {
            return decline(format!("{path} is binary or UTF-16; if it is text, save it as UTF-8"));
        };
        let source = Rc::new(SourceFile::new(path.clone(), text.view().to_owned()));
        Ok(Some(OriginalFile { text, source }))
    }

    fn file_change(&self, path: &ProjectPath, edited: &str) -> Option<FileChange> {
        // This reads the file, if that has not been done yet.
        self.original(path).ok()?;
        let (before, after) = match &self.originals.borrow()[path] {
            Some(file) => (Some(file.text.bytes().to_vec()), file.text.edited(edited)?),
            None => (None, edited.as_bytes().to_vec()),
        };
        Some(FileChange { path: path.clone(), before, after: Some(after) })
    }
}
