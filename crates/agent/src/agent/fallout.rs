//! Keeps or reverts a turn's changes when a check or test that passed before still fails at the end of the turn.
//!
//! Invariant: the changes stay only if the user says so, or if reverting them could lose other edits. Reverted changes
//! are always saved as a patch first.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, Error, ProjectPath, Result, fingerprint};
use kinglet_protocol::Event;
use kinglet_session::{Env, unsaved};
use kinglet_solve::verify::Verdict;
use kinglet_workspace::{Authority, Direction, StatePath};

use crate::verify;

/// A saved patch is named by this many characters of its fingerprint.
const PATCH_NAME_LENGTH: usize = 12;

/// Verifies the changes of a finished turn, for an agent that has no verification of its own.
pub fn judge_turn(env: &Env, authority: Authority, request: &str) -> Result<()> {
    let changes = env.workspace.turn_changes()?;
    if changes.0.is_empty() {
        return Ok(());
    }
    let verdict = verify::applied(env, authority, &changes, request)?;
    if !verdict.regressions.is_empty() {
        return Err(settle(env, authority, &changes, &verdict)?);
    }
    env.user.note(format!("Changed {}.{}", list(changes.paths()), verify::summary(&verdict)));
    Ok(())
}

/// Keeps `changes` or takes them back, and returns the error that the turn is to end with.
pub(super) fn settle(env: &Env, authority: Authority, changes: &ChangeSet, verdict: &Verdict) -> Result<Error> {
    let user = &env.user;
    let files = list(changes.paths());
    user.show(Event::Excerpt(verify::details(verdict)));
    let fate = if user.agrees(format!("This newly fails. Keep the change to {files} anyway?"), false) {
        format!("Changed {files}; /undo takes that back")
    } else if user.cancel.is_cancelled() {
        user.warn(format!("the changes to {files} make tests fail; /undo takes them back"));
        return Err(Error::interrupted());
    } else {
        take_back(env, authority, changes)?
    };
    Ok(Error::not_achieved(format!("newly failing with this change: {}. {fate}", verify::subjects(verdict))))
}

/// Undoes `changes` if that loses nothing else, and returns a sentence that says what was done.
fn take_back(env: &Env, authority: Authority, changes: &ChangeSet) -> Result<String> {
    let Some(reversal) = env.workspace.next_reversal(Direction::Undo)? else {
        return Ok("Nothing is left of it".to_owned());
    };
    let is_own = |path: &ProjectPath| changes.paths().any(|own| own == path) || path.extension() == "bak";
    if !reversal.changes.paths().all(is_own) {
        return Ok("It stays, since other changes have followed it; /undo takes them back in turn".to_owned());
    }
    let mut edited_by_user: Vec<_> = reversal.edited_since.iter().collect();
    if !env.approves {
        edited_by_user.extend(&reversal.uncertain);
    }
    if !edited_by_user.is_empty() {
        let files = list(edited_by_user);
        return Ok(format!("It stays, since {files} may hold edits of yours too; /undo takes it back"));
    }
    unsaved::require_none(env, &reversal.changes)?;
    let patch = save_patch(env, changes)?;
    env.workspace.reverse(&reversal, env.gate().take_back(authority, &reversal))?;
    Ok(format!("It is taken back and kept as {}; /redo puts it back", patch.display()))
}

fn save_patch(env: &Env, changes: &ChangeSet) -> Result<StatePath> {
    let patch = changes.patch();
    let file = env.workspace.data_path(&format!("patches/{}.patch", &fingerprint(&patch)[..PATCH_NAME_LENGTH]));
    file.write_private(&patch)?;
    Ok(file)
}
