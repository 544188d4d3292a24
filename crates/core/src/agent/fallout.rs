//! What becomes of a turn's changes when something still newly fails.
//!
//! Invariant: they stay only if the user says so, and none is taken back without being kept as a patch.

use kinglet_solve::verify::Verdict;
use kinglet_workspace::{ChangeSet, Direction, Origin, write_private_file};
use std::path::PathBuf;

use crate::session::Session;
use crate::stop::Stop;
use crate::wording::list;
use crate::{Event, unsaved, verify};

/// Returns how the turn ends.
pub fn settle(session: &Session, changes: &ChangeSet, verdict: &Verdict) -> Result<Stop, Stop> {
    let user = &session.user;
    let files = list(changes.paths());
    user.show(Event::Excerpt(verify::details(verdict)));
    let fate = if user.agrees(format!("This newly fails. Keep the change to {files} anyway?"), false) {
        format!("Changed {files}; /undo takes that back")
    } else if user.cancel.is_cancelled() {
        user.warn(format!("the changes to {files} make tests fail; /undo takes them back"));
        return Err(Stop::interrupted());
    } else {
        take_back(session, changes)?
    };
    Ok(Stop::not_achieved(format!("newly failing with this change: {}. {fate}", verify::subjects(verdict))))
}

/// Returns a sentence that says what was done.
fn take_back(session: &Session, changes: &ChangeSet) -> Result<String, Stop> {
    let Some(mut reversal) = session.workspace.next_reversal(Direction::Undo)? else {
        return Ok("Nothing is left of it".to_owned());
    };
    // Another Kinglet may have written since, and the user may have saved a file.
    let is_users = |path| reversal.edited_since.contains(path) || reversal.uncertain.contains(path);
    let left: Vec<_> = changes.paths().filter(|path| is_users(*path)).cloned().collect();
    if reversal.changes.paths().any(|path| changes.paths().all(|own| own != path) && path.extension() != "bak") {
        return Ok("It stays, since other changes have followed it; /undo takes them back in turn".to_owned());
    }
    reversal.changes.0.retain(|change| !left.contains(&change.path));
    unsaved::require_none(session, &reversal.changes)?;
    let patch = save_patch(session, changes)?;
    if let Some(permit) = session.gate.write(Origin::User, reversal.changes.clone(), || false) {
        session.workspace.reverse(&reversal, permit)?;
    }
    let exception = if left.is_empty() {
        String::new()
    } else {
        format!(" but for {}, which may hold edits of yours,", list(&left))
    };
    Ok(format!("It is taken back{exception} and kept as {}; /redo puts it back", patch.display()))
}

fn save_patch(session: &Session, changes: &ChangeSet) -> Result<PathBuf, Stop> {
    let patch = changes.patch();
    let workspace = session.workspace;
    let name = format!("{}.patch", &kinglet_workspace::fingerprint(&patch)[..12]);
    let file = workspace.places.project_data(workspace.root()).join("patches").join(name);
    write_private_file(&file, &patch)?;
    Ok(file)
}
