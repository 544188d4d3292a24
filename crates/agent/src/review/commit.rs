//! Drafts a commit message that the diff bears out.

use kinglet_base::Result;
use kinglet_base::wording::list;
use kinglet_model::routing::Purpose;
use kinglet_session::git::{CommitSelection, Git};
use kinglet_session::{Env, Models, secrets};
use kinglet_solve::review::{Facts, read_commit_message};
use serde_json::json;

use super::Scope;
use super::opinion::ask;
use super::uncommitted::Uncommitted;

/// The model is shown this many changed lines, since a small one on a laptop reads only a few lines a second.
const EXCERPT_LINES: usize = 20;
const MAX_MESSAGE_CHARACTERS: usize = 100;

/// Returns a message of one line for `selection`: the model's draft if the diff bears it out, and else a plain one.
pub fn commit_message(env: &Env, git: &Git, models: &mut Models, selection: &CommitSelection) -> Result<String> {
    let pathspecs = if selection.is_staged { Vec::new() } else { selection.pathspecs() };
    let paths: Vec<&str> = pathspecs.iter().map(String::as_str).collect();
    let change = Uncommitted::read(env, git, Scope { paths: &paths, is_staged: selection.is_staged })?;
    let facts = Facts::of(&change.diff);
    // The diff leaves out private files, so it may be empty.
    let Some(plain) = facts.plain_message() else { return Ok(format!("Update {}", list(&selection.taken))) };
    // An excerpt could cut a secret in two, and the half would not be masked.
    if facts.speak_for_themselves() || secrets::are_in_diff(&change.text) {
        return Ok(plain);
    }
    match draft(env, models, &change, &facts) {
        Ok(Some(message)) if facts.bear_out(&message) => Ok(message),
        Ok(_) => Ok(plain),
        Err(error) if env.user.cancel.is_cancelled() => Err(error),
        Err(error) => {
            env.user.note(format!("The model drafted no message: {}.", error.message));
            Ok(plain)
        }
    }
}

fn draft(env: &Env, models: &mut Models, change: &Uncommitted, facts: &Facts) -> Result<Option<String>> {
    let excerpt = change.diff.excerpt(EXCERPT_LINES);
    let question = format!(include_str!("../../prompts/commit.txt"), facts = facts.listed(), excerpt = excerpt);
    let schema = json!({
        "type": "object",
        "properties": {"message": {"type": "string", "maxLength": MAX_MESSAGE_CHARACTERS}},
        "required": ["message"],
    });
    let reply = ask(env, models, Purpose::Fast, &change.text, &question, schema)?;
    Ok(read_commit_message(&reply))
}
