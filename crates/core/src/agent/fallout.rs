//! What becomes of a turn's changes when something still newly fails.
//!
//! Invariant: they stay only if the user says so or may have had a hand in them, and none is taken back without being kept as a patch.

use kinglet_solve::verify::Verdict;
use kinglet_workspace::{ChangeSet, Direction, Origin, ProjectPath, write_private_file};
use std::path::PathBuf;

use crate::session::Session;
use crate::stop::Stop;
use crate::wording::list;
use crate::{Event, unsaved, verify};

/// For an agent that has no verification of its own: judges what the turn has changed, once it has ended.
pub fn judge_turn(session: &Session, request: &str) -> Result<(), Stop> {
    let changes = session.workspace.turn_changes()?;
    if changes.0.is_empty() {
        return Ok(());
    }
    let verdict = verify::applied(session, &changes, request)?;
    if !verdict.regressions.is_empty() {
        return Err(settle(session, &changes, &verdict)?);
    }
    session.user.note(format!("Changed {}.{}", list(changes.paths()), verify::summary(&verdict)));
    Ok(())
}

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
    let Some(reversal) = session.workspace.next_reversal(Direction::Undo)? else {
        return Ok("Nothing is left of it".to_owned());
    };
    let is_own = |path: &ProjectPath| changes.paths().any(|own| own == path) || path.extension() == "bak";
    let uncertain = reversal.uncertain.iter().filter(|_| !session.approves);
    let users: Vec<_> = reversal.edited_since.iter().chain(uncertain).collect();
    if !reversal.changes.paths().all(is_own) {
        return Ok("It stays, since other changes have followed it; /undo takes them back in turn".to_owned());
    } else if !users.is_empty() {
        return Ok(format!("It stays, since {} may hold edits of yours too; /undo takes it back", list(users)));
    }
    unsaved::require_none(session, &reversal.changes)?;
    let patch = save_patch(session, changes)?;
    if let Some(permit) = session.gate.write(Origin::User, reversal.changes.clone(), || false) {
        session.workspace.reverse(&reversal, permit)?;
    }
    Ok(format!("It is taken back and kept as {}; /redo puts it back", patch.display()))
}

fn save_patch(session: &Session, changes: &ChangeSet) -> Result<PathBuf, Stop> {
    let patch = changes.patch();
    let workspace = session.workspace;
    let name = format!("{}.patch", &kinglet_workspace::fingerprint(&patch)[..12]);
    let file = workspace.places.project_data(workspace.root()).join("patches").join(name);
    write_private_file(&file, &patch)?;
    Ok(file)
}
