//! Shows a model's change, gets it approved, and writes it.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, Error, FileChange, Result, Text};
use kinglet_protocol::{Answer, Ask, Event, Extra};
use kinglet_workspace::{Authority, Gate, WritePermit};

use crate::conversation::log::RecordedChange;
use crate::env::Env;
use crate::settings::{Permission, SettingKey};
use crate::user::User;
use crate::{hunks, masks, unsaved};

/// How far a change may be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Confidence {
    Usual,
    Guess,
}

/// Gets a model's change approved, writes it, and returns it as written, since the user may revise it. `label` names it
/// for undo.
pub fn offer(env: &mut Env, authority: Authority, changes: ChangeSet, label: &str) -> Result<ChangeSet> {
    offer_as(env, authority, changes, label, Confidence::Usual)
}

/// Does as [`offer`] for a change that may not be what was asked for, which no advance approval covers.
pub fn offer_guess(env: &mut Env, authority: Authority, changes: ChangeSet, label: &str) -> Result<ChangeSet> {
    offer_as(env, authority, changes, label, Confidence::Guess)
}

fn offer_as(
    env: &mut Env,
    authority: Authority,
    changes: ChangeSet,
    label: &str,
    confidence: Confidence,
) -> Result<ChangeSet> {
    let permit = approve_as(env, authority, changes, confidence)?;
    let written = permit.changes().clone();
    write(env, permit, label).map(|()| written)
}

/// Gets a permit for a model's change, which the user may edit first.
///
/// If the user types an instruction instead of approving, the error carries that text as feedback for the model.
pub fn approve(env: &mut Env, authority: Authority, changes: ChangeSet) -> Result<WritePermit> {
    approve_as(env, authority, changes, Confidence::Usual)
}

fn approve_as(env: &mut Env, authority: Authority, changes: ChangeSet, confidence: Confidence) -> Result<WritePermit> {
    let changes = unsaved::merge_editor_buffers(env, changes)?;
    refuse_secret_placeholders(&changes)?;
    let (permit, answer) = show_and_ask(env, authority, &changes, confidence);
    match &answer {
        Answer::Edit | Answer::Hunks => {
            let changes = revised_by_user(&env.user, changes, &answer)?;
            return approve_as(env, authority, changes, confidence);
        }
        Answer::Nobody if confidence == Confidence::Guess => {
            return Err(Error::not_achieved(
                "not applied, since it is a guess; if it is right, give the diff to `git apply`, or ask again with an \
                 example of a call and its result",
            ));
        }
        Answer::Typed(feedback) if !feedback.trim().is_empty() => {
            let error = Error::not_achieved("not applied, since you asked for something else");
            return Err(error.with_feedback(Some(feedback.trim().to_owned())));
        }
        _ => {}
    }
    let permit = permit.ok_or_else(|| refusal(env, authority, &changes, &answer))?;
    if answer == Answer::All && !env.allows_edits(authority) {
        // Only the user at the computer can answer "all", so the setting may change even if the turn began remotely.
        env.set_typed(&SettingKey::known("files.confirmation"), "auto".into())?;
        env.user.note("Edits now apply unasked; `/permissions files ask` goes back.");
    }
    Ok(permit)
}

/// Returns the gate's permit and the user's answer, which is no if they were not asked.
fn show_and_ask(
    env: &Env,
    authority: Authority,
    changes: &ChangeSet,
    confidence: Confidence,
) -> (Option<WritePermit>, Answer) {
    let user = &env.user;
    let is_always_shown = env.settings().files.confirmation != Permission::Allow;
    if is_always_shown {
        user.show(Event::Patch(changes.clone()));
    }
    let mut answer = Answer::No;
    let is_usual = confidence == Confidence::Usual;
    let gate = Gate { edits: env.gate().edits && is_usual, ..env.gate() };
    let authority = authority.for_model().with_edits_granted(authority.grants_edits() && is_usual);
    let permit = gate.write(authority, changes.clone(), || {
        if !is_always_shown {
            user.show(Event::Patch(changes.clone()));
        }
        let extras = [&[Extra::Always], ways_to_revise(changes), &[Extra::Feedback]].concat();
        let ask = Ask::Approve { question: format!("Apply this to {}?", list(changes.paths())), extras };
        answer = if changes.is_protected() { user.ask_in_person(ask) } else { user.ask(ask) };
        matches!(answer, Answer::Yes | Answer::All)
    });
    (permit, answer)
}

fn refusal(env: &Env, authority: Authority, changes: &ChangeSet, answer: &Answer) -> Error {
    if env.is_read_only(authority) {
        Error::not_achieved("not applied, since planning is on; /plan turns it off")
    } else if *answer != Answer::Nobody {
        Error::not_achieved("not applied; say what you want instead")
    } else if changes.is_protected() {
        let files = list(changes.paths());
        Error::needed_approval(format!(
            "{files} holds settings or hooks, which a model changes only if you agree in a terminal"
        ))
    } else {
        Error::needed_approval("not applied; add --yes, or give the diff to `git apply`")
    }
}

/// Fails if a change would write a mask, such as `[secret-3fa9c1]`, into a file.
///
/// Masks in a reply are normally turned back into their secrets. An unknown mask, such as one from before a restart, is
/// not, and writing it would overwrite the real secret.
pub fn refuse_secret_placeholders(changes: &ChangeSet) -> Result<()> {
    for change in &changes.0 {
        let [before, after] = change.views();
        if let Some(mask) = masks::new_mask(&before, &after) {
            let path = &change.path;
            return Err(Error::not_achieved(format!(
                "not applied, since {path} would get {mask} in place of a secret; ask again"
            )));
        }
    }
    Ok(())
}

/// The answers with which the user can alter `changes` before approving them.
pub fn ways_to_revise(changes: &ChangeSet) -> &'static [Extra] {
    if hunks::are_several(changes) { &[Extra::Edit, Extra::Hunks] } else { &[Extra::Edit] }
}

/// Lets the user alter `changes` in the way that their `answer` asks for.
pub fn revised_by_user(user: &User, changes: ChangeSet, answer: &Answer) -> Result<ChangeSet> {
    if *answer == Answer::Hunks { hunks::chosen_by_user(user, changes) } else { edited_by_user(user, changes) }
}

/// Lets the user edit the new text of each file, and returns the edited changes.
fn edited_by_user(user: &User, mut changes: ChangeSet) -> Result<ChangeSet> {
    for change in &mut changes.0 {
        edit_new_text(user, change);
    }
    changes.0.retain(|change| change.before != change.after);
    if changes.0.is_empty() { Err(Error::not_achieved("your edit took the whole change back")) } else { Ok(changes) }
}

fn edit_new_text(user: &User, change: &mut FileChange) {
    let Some(text) = change.after.clone().and_then(Text::new) else { return };
    let ask = Ask::Edit { question: change.path.to_string(), text: text.view().to_owned() };
    let Answer::Typed(edited) = user.ask(ask) else { return };
    match text.edited(&edited) {
        Some(_) if edited == text.view() => {}
        Some(bytes) => {
            user.note(format!("Your edit to {} has not been tested.", change.path));
            change.after = Some(bytes);
        }
        None => user.warn(format!("{} is not UTF-8, and your edit would lose bytes; it is left out", change.path)),
    }
}

/// Writes a model's approved change as an undo step, and queues it for the conversation's log.
pub fn write(env: &Env, permit: WritePermit, label: &str) -> Result<()> {
    let recorded = RecordedChange::of(permit.changes(), &env.user);
    refuse_secret_placeholders(permit.changes())?;
    unsaved::save_editor_buffers(env, permit.changes())?;
    if env.settings().files.backup {
        env.workspace.apply_with_backups(permit, label)?;
    } else {
        env.workspace.apply(permit, label)?;
    }
    env.unnoted_changes.borrow_mut().push(recorded);
    env.user.show(Event::Applied);
    Ok(())
}
