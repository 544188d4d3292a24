//! Edits to several files at once, and their conversion to patched sources or to changes on disk.

use kinglet_base::{ChangeSet, FileChange, ProjectPath};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::project::{Project, SourceFile};

/// The new text of each changed file.
pub type Patch = BTreeMap<ProjectPath, String>;

/// Returns all of a project's sources as they would be with `patch`.
pub fn patched_sources(project: &Project, patch: &Patch) -> Vec<Rc<SourceFile>> {
    let patched = project.sources().map(|source| match patch.get(&source.path) {
        Some(text) => Rc::new(project.parse(source.path.clone(), text.clone())),
        None => source.clone(),
    });
    patched.collect()
}

/// Encodes a patch in each file's own encoding and line endings, or returns `None` if it cannot be written so.
pub fn to_change_set(project: &Project, patch: &Patch) -> Option<ChangeSet> {
    let mut changes = Vec::new();
    for (path, edited) in patch {
        let text = project.text(path)?;
        let after = text.edited(edited)?;
        if after != text.bytes() {
            changes.push(FileChange { path: path.clone(), before: Some(text.bytes().to_vec()), after: Some(after) });
        }
    }
    Some(ChangeSet(changes))
}
