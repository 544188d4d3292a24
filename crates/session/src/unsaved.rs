//! Changes that the user has made in an editor and not yet saved.
//!
//! Invariant: unsaved changes are never lost. Kinglet's change is merged on top of them, and the editor saves them
//! before Kinglet writes the file.

use kinglet_base::{ChangeSet, Error, FileChange, ProjectPath, Result, Text, fingerprint};
use similar::TextMerge;
use std::path::Path;
use std::time::Duration;

use crate::env::Env;

/// An editor takes a moment to reload a file after a write. For this long, a buffer that matches an earlier saved
/// version is taken to be stale, not edited.
const RELOAD_TIME: Duration = Duration::from_secs(10);

/// A file with unsaved changes in the user's editor.
struct DirtyFile {
    saved: Text,
    unsaved: Text,
}

impl DirtyFile {
    fn find(env: &Env, path: &ProjectPath) -> Option<Self> {
        let saved = Text::new(env.workspace.read(path).ok()??)?;
        let unsaved = text(env, &path.under(env.workspace.root()), &saved)?;
        Some(Self { saved, unsaved })
    }

    /// Returns the file's bytes with both the user's changes and `change`, unless the two conflict.
    fn merge(&self, change: &FileChange) -> Option<Vec<u8>> {
        let [_, after] = change.views();
        let merge = TextMerge::from_lines(self.saved.view(), self.unsaved.view(), after.as_str());
        let starts_from_saved = change.before.as_deref() == Some(self.saved.bytes());
        if !starts_from_saved || change.after.is_none() || merge.is_conflicted() {
            return None;
        }
        let mut merged = Vec::new();
        merge.to_writer(&mut merged).ok()?;
        self.unsaved.edited(&String::from_utf8(merged).ok()?)
    }
}

/// Returns the file as it would be once its editor has saved it, if that differs from `saved`.
pub fn text(env: &Env, file: &Path, saved: &Text) -> Option<Text> {
    let buffer = Text::new(env.user.buffer(file)?.into())?;
    let buffer_version = version(file, &buffer);
    let saved_version = version(file, saved);
    let mut saved_versions = env.saved_versions.borrow_mut();
    saved_versions.insert(saved_version.clone());
    let is_stale = saved_versions.contains(&buffer_version) && age(file) < RELOAD_TIME;
    if buffer_version == saved_version || is_stale {
        return None;
    }
    Text::new(saved.edited(buffer.view())?)
}

fn version(file: &Path, text: &Text) -> String {
    fingerprint(format!("{}\0{}", file.display(), text.view().trim_end_matches('\n')).as_bytes())
}

fn age(file: &Path) -> Duration {
    let modified = file.metadata().and_then(|file| file.modified()).ok();
    modified.and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Fails if any file of `changes` has unsaved changes.
pub fn require_none(env: &Env, changes: &ChangeSet) -> Result<()> {
    match changes.paths().find(|path| DirtyFile::find(env, path).is_some()) {
        Some(path) => Err(in_the_way(path)),
        None => Ok(()),
    }
}

/// Returns `changes` rebased onto any unsaved editor text. Fails if the two conflict.
pub fn merge_editor_buffers(env: &Env, mut changes: ChangeSet) -> Result<ChangeSet> {
    for change in &mut changes.0 {
        let Some(dirty) = DirtyFile::find(env, &change.path) else { continue };
        // A buffer that matches an earlier saved version is ambiguous: the user may have reverted to it, or the editor
        // may have missed a later write. Refuse instead of guessing.
        let unsaved_version = version(&change.path.under(env.workspace.root()), &dirty.unsaved);
        if env.saved_versions.borrow().contains(&unsaved_version) {
            return Err(in_the_way(&change.path));
        }
        if change.before.as_deref() != Some(dirty.unsaved.bytes()) {
            change.after = Some(dirty.merge(change).ok_or_else(|| in_the_way(&change.path))?);
            change.before = Some(dirty.unsaved.bytes().to_vec());
        }
        let path = &change.path;
        env.user.note(format!("Your unsaved changes to {path} are kept, and saved with this. No test has seen them."));
    }
    Ok(changes)
}

/// Has the editor save the unsaved text that `changes` were made on top of.
pub fn save_editor_buffers(env: &Env, changes: &ChangeSet) -> Result<()> {
    for FileChange { path, before, .. } in &changes.0 {
        let Some(DirtyFile { unsaved, .. }) = DirtyFile::find(env, path) else { continue };
        let file = path.under(env.workspace.root());
        if before.as_deref() != Some(unsaved.bytes()) || !env.user.save_buffer(&file, unsaved.view().to_owned()) {
            return Err(in_the_way(path));
        }
        // Called for its side effect: it adds the newly saved text to `env.saved_versions`.
        DirtyFile::find(env, path);
    }
    Ok(())
}

fn in_the_way(path: &ProjectPath) -> Error {
    Error::not_achieved(format!(
        "not applied, since {path} has unsaved changes in your editor; save or reload it, and try again"
    ))
}
