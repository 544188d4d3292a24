//! The files that a request touches, as they were when first read.

use kinglet_workspace::{ChangeSet, FileChange, ProjectPath, Text, Workspace};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Guided, nothing};
use crate::edit::Patch;
use crate::project::{LARGEST_SOURCE, Source};

/// `None` for a file that does not exist.
type Read = Option<(Text, Rc<Source>)>;

pub struct Files<'w> {
    pub workspace: &'w Workspace,
    read: RefCell<BTreeMap<ProjectPath, Read>>,
}

impl<'w> Files<'w> {
    pub fn new(workspace: &'w Workspace) -> Self {
        Self { workspace, read: RefCell::default() }
    }

    /// Empty for a file that does not exist.
    pub fn source(&self, path: &ProjectPath) -> Guided<Rc<Source>> {
        if !self.read.borrow().contains_key(path) {
            let text = match self.workspace.read(path)?.map(Text::new) {
                Some(None) => return nothing(format!("{path} is binary or UTF-16; if it is text, save it as UTF-8")),
                text => text.flatten(),
            };
            let read = text.map(|text| (text.clone(), Rc::new(Source::new(path.clone(), text.view().to_owned()))));
            self.read.borrow_mut().insert(path.clone(), read);
        }
        let known = self.read.borrow()[path].as_ref().map(|(_, source)| source.clone());
        Ok(known.unwrap_or_else(|| Rc::new(Source::new(path.clone(), String::new()))))
    }

    /// Those of `paths` that are text and hold `word`.
    pub fn mentioning(&self, paths: &[ProjectPath], word: &str) -> Vec<ProjectPath> {
        let is_small = |path: &&ProjectPath| {
            path.under(self.workspace.root()).metadata().is_ok_and(|it| it.len() <= LARGEST_SOURCE)
        };
        let text = |path: &ProjectPath| self.workspace.read(path).ok().flatten().and_then(Text::new);
        paths
            .iter()
            .filter(is_small)
            .filter(|path| text(path).is_some_and(|it| it.view().contains(word)))
            .cloned()
            .collect()
    }

    /// `None` for a patch that cannot be written in a file's own encoding.
    pub fn changes(&self, patch: &Patch) -> Option<ChangeSet> {
        let changes = patch.iter().map(|(path, edited)| {
            self.source(path).ok()?;
            let (before, after) = match &self.read.borrow()[path] {
                Some((text, _)) => (Some(text.bytes().to_vec()), text.edited(edited)?),
                None => (None, edited.clone().into_bytes()),
            };
            Some(FileChange { path: path.clone(), before, after: Some(after) })
        });
        let changes: Vec<_> = changes.collect::<Option<_>>()?;
        Some(ChangeSet(changes.into_iter().filter(|change| change.before != change.after).collect()))
    }
}
