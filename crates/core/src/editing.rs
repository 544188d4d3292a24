//! Shows a model's change, gets it approved, and writes it.

use kinglet_workspace::{ChangeSet, Origin, Text, WritePermit};

use crate::conversation::log::Change;
use crate::session::Session;
use crate::settings::Permission;
use crate::settings::layers::Source;
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::user::User;
use crate::wording::list;
use crate::{Answer, Ask, Event, masks, unsaved};

pub fn offer(session: &mut Session, changes: ChangeSet, label: &str) -> Result<(), Stop> {
    let permit = approve(session, changes)?;
    write(session, permit, label)
}

pub fn approve(session: &mut Session, changes: ChangeSet) -> Result<WritePermit, Stop> {
    let changes = unsaved::merged(session, changes)?;
    refuse_masks(&changes)?;
    let (user, files, mut answer) = (&session.user, list(changes.paths()), Answer::No);
    let mut patch = Some(changes.clone());
    let mut show = || patch.take().into_iter().for_each(|patch| user.show(Event::Patch(patch)));
    if session.settings.files.confirmation != Permission::Allow {
        show();
    }
    let permit = session.gate.write(Origin::Model, changes.clone(), || {
        show();
        let ask = Ask::Approve { question: format!("Apply this to {files}?") };
        answer = if changes.is_protected() { user.ask_in_person(ask) } else { user.ask(ask) };
        matches!(answer, Answer::Yes | Answer::All)
    });
    match &answer {
        Answer::Edit => {
            let changes = edited(user, changes)?;
            return approve(session, changes);
        }
        Answer::Typed(feedback) if !feedback.trim().is_empty() => {
            session.feedback = Some(feedback.trim().to_owned());
            return Err(Stop::not_achieved("not applied, since you asked for something else"));
        }
        _ => {}
    }
    let permit = permit.ok_or_else(|| match answer {
        _ if session.gate.read_only => Stop::not_achieved("not applied, since planning is on; /plan turns it off"),
        Answer::Nobody if changes.is_protected() => Stop::needed_approval(format!(
            "{files} holds settings or hooks, which a model changes only if you agree in a terminal"
        )),
        Answer::Nobody => Stop::needed_approval("not applied; add --yes, or give the diff to `git apply`"),
        _ => Stop::not_achieved("not applied; say what you want instead"),
    })?;
    if answer == Answer::All && !session.gate.edits {
        // That answer comes only from the computer, whoever began the turn.
        session.layers.set(Source::Typed, &Key::known("files.confirmation"), "auto".into()).map_err(Stop::bad_usage)?;
        session.settle()?;
        session.user.note("Edits now apply unasked; `/permissions files ask` goes back.");
    }
    Ok(permit)
}

/// A mask that could not be turned back, such as one from before a restart, would take a secret's place.
pub fn refuse_masks(changes: &ChangeSet) -> Result<(), Stop> {
    for change in &changes.0 {
        let [before, after] = change.views();
        if let Some(mask) = masks::new_mask(&before, &after) {
            let path = &change.path;
            return Err(Stop::not_achieved(format!(
                "not applied, since {path} would get {mask} in place of a secret; ask again"
            )));
        }
    }
    Ok(())
}

/// `changes` once each new text has been through the user's editor.
fn edited(user: &User, mut changes: ChangeSet) -> Result<ChangeSet, Stop> {
    for change in &mut changes.0 {
        let Some(text) = change.after.clone().and_then(Text::new) else { continue };
        let ask = Ask::Edit { question: change.path.to_string(), text: text.view().to_owned() };
        let Answer::Typed(new) = user.ask(ask) else { continue };
        match text.edited(&new) {
            Some(_) if new == text.view() => {}
            Some(bytes) => {
                user.note(format!("Your edit to {} has not been tested.", change.path));
                change.after = Some(bytes);
            }
            None => user.warn(format!("{} is not UTF-8, and your edit would lose bytes; it is left out", change.path)),
        }
    }
    changes.0.retain(|change| change.before != change.after);
    if changes.0.is_empty() { Err(Stop::not_achieved("your edit took the whole change back")) } else { Ok(changes) }
}

pub fn write(session: &Session, permit: WritePermit, label: &str) -> Result<(), Stop> {
    let (workspace, change) = (session.workspace, Change::of(permit.changes(), &session.user));
    refuse_masks(permit.changes())?;
    unsaved::save(session, permit.changes())?;
    if session.settings.files.backup {
        workspace.apply_with_backups(permit, label)
    } else {
        workspace.apply(permit, label)
    }?;
    session.changes.borrow_mut().push(change);
    session.user.show(Event::Applied);
    Ok(())
}
