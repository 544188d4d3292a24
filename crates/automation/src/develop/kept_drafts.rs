//! Keeps the draft of an open phase on disk, so that its discussion can go on after a pause or a restart.

use kinglet_base::Result;
use kinglet_session::Env;
use kinglet_workspace::Store;

use super::design::{Decision, Design, PhaseState};
use super::files::DesignFiles;
use super::phases::Phase;
use crate::develop_state::Discussion;

const FORMAT_VERSION: u32 = 1;

fn store(env: &Env, phase: &Phase) -> Store<Discussion> {
    Store::new(env.workspace.data_path(&format!("drafts/{}.json", phase.id)), FORMAT_VERSION)
}

/// Loads the draft and transcript of a phase that was left open. Returns `None` if the decision has been edited since
/// the discussion began, because that edit takes precedence.
pub fn load(files: DesignFiles, design: &Design, phase: &Phase) -> Result<Option<Decision>> {
    let current = design.decided_text(files, phase)?;
    let is_open = current.is_some() || design.state_of(files, phase)? == PhaseState::InProgress;
    match store(files.env, phase).load() {
        Ok(Some(kept)) if is_open && kept.original == current => {
            Ok(Some(Decision { text: kept.draft, transcript: kept.transcript }))
        }
        _ => Ok(None),
    }
}

/// Stores `discussion`, with the user's API keys masked.
pub fn save(env: &Env, phase: &Phase, discussion: &Discussion) -> Result<()> {
    let hide = |text: &str| env.user.hide_keys(text);
    let without_keys = Discussion {
        phase: discussion.phase.clone(),
        draft: hide(&discussion.draft),
        transcript: hide(&discussion.transcript),
        original: discussion.original.as_deref().map(hide),
    };
    Ok(store(env, phase).save(&without_keys)?)
}

/// Deletes the draft of `phase`, if there is one.
pub fn forget(env: &Env, phase: &Phase) {
    let _ = store(env, phase).remove();
}
