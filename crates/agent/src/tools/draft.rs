//! The files that one call changes, from their first edit until they are approved and written.
//!
//! Invariant: a call changes all the files that it names, or none. It never drops code that the model merely elided
//! with a placeholder.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, FileChange, ProjectPath, Text, fingerprint};
use kinglet_session::{Env, editing};
use kinglet_solve::verify::syntax_error;
use kinglet_workspace::edit::{self, EditError, Replacement};
use kinglet_workspace::{Authority, elision};

use super::error::{ToolError, ToolOutput, advice};
use super::paths::{no_such_file, resolve, text_of};
use crate::context::TurnContext;
use crate::map;

/// One call may add this many bytes to a file.
const MAX_WRITE_BYTES: usize = 5_000_000;
/// Replacement text this short may be in the file by chance, so finding it does not show that the edit was already
/// made.
const MAX_COINCIDENCE_BYTES: usize = 8;

/// A file as it is, and as a call would leave it. Either may be `None`, for a file that does not exist.
pub struct FileDraft {
    pub path: ProjectPath,
    pub original: Option<Text>,
    pub text: Option<String>,
}

impl FileDraft {
    pub fn open(env: &Env, authority: Authority, written: &str) -> Result<Self, ToolError> {
        let path = resolve(env, written)?;
        let exists = path.under(env.workspace.root()).exists();
        let original = if exists { Some(text_of(env, authority, &path)?) } else { None };
        Ok(Self { text: original.as_ref().map(|text| text.view().to_owned()), path, original })
    }

    /// Applies `replacements`. If the file is missing or blank, a first replacement with blank old text sets its
    /// content.
    pub fn replace(&mut self, env: &Env, mut replacements: &[Replacement]) -> Result<(), ToolError> {
        if let [first, rest @ ..] = replacements
            && first.old.trim().is_empty()
            && self.text.as_ref().is_none_or(|text| text.trim().is_empty())
        {
            self.text = Some(first.new.clone());
            replacements = rest;
        }
        let path = &self.path;
        let text = self.text.as_ref().ok_or_else(|| no_such_file(env, path))?;
        match edit::apply(text, replacements) {
            Ok(edited) => {
                self.text = Some(edited);
                Ok(())
            }
            Err(EditError::NotFound { .. }) if is_made_already(text, replacements) => {
                advice(format!("{path} already has the new text, and not the old; go on to what is left, or answer"))
            }
            Err(error) => advice(format!("nothing was changed in {path}: {error}")),
        }
    }

    fn into_change(self, env: &Env) -> Result<FileChange, ToolError> {
        self.refuse_losses(env)?;
        let Self { path, original, text } = self;
        let after = match (&original, text) {
            (Some(original), Some(text)) => match original.edited(&text.replace("\r\n", "\n")) {
                Some(bytes) => Some(bytes),
                None => {
                    return advice(format!(
                        "{path} is not UTF-8, so only ASCII can be added to it, on lines that have nothing else; \
                         tell the user to convert it"
                    ));
                }
            },
            (_, text) => text.map(String::into_bytes),
        };
        Ok(FileChange { path, before: original.map(|text| text.bytes().to_vec()), after })
    }

    fn refuse_losses(&self, env: &Env) -> Result<(), ToolError> {
        let before = self.original.as_ref().map_or("", Text::view);
        let after = self.text.as_deref().unwrap_or_default();
        if after.len() > before.len() + MAX_WRITE_BYTES {
            return advice("that is too much to write at once");
        }
        if self.original.is_some()
            && let Some(line) = elision::placeholder(before, after)
        {
            return advice(format!(
                "nothing was changed: `{line}` stands for code that would be lost; use edit on only the lines that change"
            ));
        }
        if loses_key(env, before, after) {
            return advice("nothing was changed: [key] hides a real key, which would be lost; use edit on other lines");
        }
        Ok(())
    }
}

fn is_made_already(text: &str, replacements: &[Replacement]) -> bool {
    let [only] = replacements else { return false };
    let new = only.new.trim();
    new.len() > MAX_COINCIDENCE_BYTES && text.contains(new)
}

/// Whether `after` has `[key]` where `before` had a real API key. Keys are masked as `[key]` in what a model reads, so
/// it may write the mask back over the key.
pub fn loses_key(env: &Env, before: &str, after: &str) -> bool {
    after.contains("[key]") && !before.contains("[key]") && env.user.hide_keys(before) != before
}

/// Returns the draft for the path `written`, adding one to `drafts` if there is none yet.
pub fn draft_of<'d>(
    env: &Env,
    authority: Authority,
    drafts: &'d mut Vec<FileDraft>,
    written: &str,
) -> Result<&'d mut FileDraft, ToolError> {
    let draft = FileDraft::open(env, authority, written)?;
    let index = drafts.iter().position(|known| known.path == draft.path).unwrap_or(drafts.len());
    if index == drafts.len() {
        drafts.push(draft);
    }
    Ok(&mut drafts[index])
}

/// Gets `drafts` approved and writes them, and tells the model what they have broken.
pub fn apply(turn: &mut TurnContext, drafts: Vec<FileDraft>) -> ToolOutput {
    if turn.is_read_only() {
        return advice("you may only read now; answer with what you would change");
    }
    let mut changes = ChangeSet(drafts.into_iter().map(|draft| draft.into_change(turn.env)).collect::<Result<_, _>>()?);
    changes.0.retain(|change| change.before != change.after);
    if changes.0.is_empty() {
        return advice("that changes nothing, since the new text is the same as the old");
    }
    let written = editing::offer(turn.env, turn.authority, changes.clone(), "edit").map_err(ToolError::EndsTurn)?;
    for change in &changes.0 {
        turn.thread.seen.insert(change.path.clone(), fingerprint(change.after.as_deref().unwrap_or_default()));
    }
    let mut report = report(turn.env, &written);
    if written != changes {
        report += "\nThe user altered your change before it was written, so read the files again.";
    }
    Ok(report)
}

fn report(env: &Env, changes: &ChangeSet) -> String {
    let mut lines = vec![format!("Changed {}.", list(changes.paths()))];
    if env.settings().agent.verify {
        for error in changes.0.iter().filter_map(syntax_error) {
            lines.push(format!("{} now has a {}\nCorrect that.", error.subject, error.detail));
        }
    }
    for sentence in map::dangling(env, changes) {
        lines.push(format!("{sentence}. Correct that."));
    }
    lines.join("\n")
}
