//! Shows a change with what is known about it, and applies it if the user agrees.
//!
//! Invariant: no advance approval covers a guess, not even `--yes`, unless the user has set `guided.apply_guesses`.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, FileChange, ProjectPath, Result};
use kinglet_session::{Env, editing};
use kinglet_solve::guided::ProposedChange;
use kinglet_workspace::Authority;
use serde_json::json;

use crate::hooks::ToolUse;
use crate::verify;

/// Says what was checked about `offer`, and applies it if the user agrees. Hooks see it as a use of the edit tool.
pub fn apply(env: &mut Env, authority: Authority, offer: ProposedChange, label: &str) -> Result<String> {
    let ProposedChange { changes, mut verdict, evidence, doubt, caveats, test } = offer;
    for caveat in caveats {
        env.user.warn(caveat);
    }
    for line in evidence {
        env.user.note(line);
    }
    // Tests that run a guess show only that it breaks nothing.
    verdict.is_checked &= doubt.is_none();
    env.user.note(verify::summary(&verdict).trim_start());
    if let Some(doubt) = &doubt {
        env.user.warn(format!("this is a guess: {doubt}"));
    }

    let as_edit =
        |path: &ProjectPath| ToolUse { names: vec!["edit_file", "edit"], arguments: json!({"path": path.as_str()}) };
    for edit in changes.paths().map(as_edit) {
        edit.before(env, authority)?;
    }
    let written = if doubt.is_some() && !env.settings().guided.apply_guesses {
        editing::offer_guess(env, authority, changes.clone(), label)?
    } else {
        editing::offer(env, authority, changes.clone(), label)?
    };
    for edit in written.paths().map(as_edit) {
        let said = edit.after(env, authority, "");
        if !said.is_empty() {
            env.user.note(said.trim());
        }
    }
    // The witness has not been run on a change that the user has revised.
    if let Some(test) = test.filter(|_| written == changes) {
        offer_test(env, authority, test, label)?;
    }
    Ok(format!("Changed {}; /undo takes that back.", list(written.paths())))
}

/// Offers to keep the witness as a test. Someone who approves in advance gets only what they asked for.
fn offer_test(env: &Env, authority: Authority, test: FileChange, label: &str) -> Result<()> {
    if env.allows_edits(authority) {
        return Ok(());
    }
    let question = format!("Keep that call as a test in {}?", test.path);
    match env.gate().write(authority.for_model(), ChangeSet(vec![test]), || env.user.agrees(question, false)) {
        Some(permit) => editing::write(env, permit, label),
        None => Ok(()),
    }
}
