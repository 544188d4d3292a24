//! Changes that the user has made in an editor and not yet saved.
//!
//! Invariant: they are never lost. A change is made on top of them, and the editor saves them before it is written.

use kinglet_workspace::{ChangeSet, FileChange, ProjectPath, Text, fingerprint};
use similar::TextMerge;
use std::path::Path;
use std::time::Duration;

use crate::session::Session;
use crate::stop::Stop;

/// An editor takes a moment to notice a write, and offers an earlier version until then.
const RELOAD_TIME: Duration = Duration::from_secs(10);

fn version(file: &Path, text: &Text) -> String {
    fingerprint(format!("{}\0{}", file.display(), text.view().trim_end_matches('\n')).as_bytes())
}

/// The file as it would be once saved, if that differs from `saved`.
pub fn text(session: &Session, file: &Path, saved: &Text) -> Option<Text> {
    let buffer = Text::new(session.user.frontend.buffer(file, &session.user.cancel)?.into())?;
    let (mut versions, held) = (session.saved_versions.borrow_mut(), version(file, &buffer));
    versions.insert(version(file, saved));
    let age =
        file.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok()).unwrap_or_default();
    let is_saved = held == version(file, saved) || (versions.contains(&held) && age < RELOAD_TIME);
    Text::new(saved.edited(buffer.view()).filter(|_| !is_saved)?)
}

pub fn require_none(session: &Session, changes: &ChangeSet) -> Result<(), Stop> {
    changes.paths().find(|path| both(session, path).is_some()).map_or(Ok(()), |path| Err(in_the_way(path)))
}

/// The saved text and the unsaved.
fn both(session: &Session, path: &ProjectPath) -> Option<(Text, Text)> {
    let saved = Text::new(session.workspace.read(path).ok()??)?;
    text(session, &path.under(session.workspace.root()), &saved).map(|unsaved| (saved, unsaved))
}

fn in_the_way(path: &ProjectPath) -> Stop {
    Stop::not_achieved(format!(
        "not applied, since {path} has unsaved changes in your editor; save or reload it, and try again"
    ))
}

/// `changes`, on top of what is unsaved.
pub fn merged(session: &Session, mut changes: ChangeSet) -> Result<ChangeSet, Stop> {
    for change in &mut changes.0 {
        let Some((saved, unsaved)) = both(session, &change.path) else { continue };
        // The user may have gone back to an earlier version, or the editor may have missed a later one.
        if session.saved_versions.borrow().contains(&version(&change.path.under(session.workspace.root()), &unsaved)) {
            return Err(in_the_way(&change.path));
        } else if change.before.as_deref() != Some(unsaved.bytes()) {
            let [_, after] = change.views();
            let (merge, mut text) = (TextMerge::from_lines(saved.view(), unsaved.view(), after.as_str()), Vec::new());
            let is_clean =
                change.before.as_deref() == Some(saved.bytes()) && change.after.is_some() && !merge.is_conflicted();
            let text = merge.to_writer(&mut text).ok().and_then(|()| String::from_utf8(text).ok()).filter(|_| is_clean);
            let after = text.and_then(|text| unsaved.edited(&text)).ok_or_else(|| in_the_way(&change.path))?;
            (change.before, change.after) = (Some(unsaved.bytes().to_vec()), Some(after));
        }
        session.user.note(format!(
            "Your unsaved changes to {} are kept, and saved with this. No test has seen them.",
            change.path
        ));
    }
    Ok(changes)
}

pub fn save(session: &Session, changes: &ChangeSet) -> Result<(), Stop> {
    for FileChange { path, before, .. } in &changes.0 {
        let Some((_, unsaved)) = both(session, path) else { continue };
        let (file, user) = (path.under(session.workspace.root()), &session.user);
        if before.as_deref() != Some(unsaved.bytes())
            || !user.frontend.save_buffer(&file, unsaved.view().to_owned(), &user.cancel)
        {
            return Err(in_the_way(path));
        }
        // The new version is a saved one from now on.
        both(session, path);
    }
    Ok(())
}
