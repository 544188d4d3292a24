//! Shows a model's change, gets it approved, and writes it.

use kinglet_workspace::{ChangeSet, Origin, WritePermit};

use crate::session::Session;
use crate::settings::Permission;
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::list;
use crate::{Answer, Ask, Event};

pub fn offer(session: &mut Session, changes: ChangeSet, label: &str) -> Result<(), Stop> {
    let (user, files, mut answer) = (&session.user, list(changes.paths()), Answer::No);
    let mut patch = Some(changes.patch());
    let mut show = || patch.take().into_iter().for_each(|patch| user.show(Event::Patch(patch)));
    if session.settings.files.confirmation != Permission::Allow {
        show();
    }
    let permit = session.gate.write(Origin::Model, changes, || {
        show();
        answer = user.ask(Ask::Approve { question: format!("Apply this to {files}?") });
        matches!(answer, Answer::Yes | Answer::All)
    });
    let permit = permit.ok_or_else(|| match answer {
        _ if session.gate.read_only => Stop::not_achieved("not applied, since planning is on; /plan turns it off"),
        Answer::Nobody if session.gate.edits => Stop::needed_approval(format!(
            "{files} holds settings or hooks, which a model changes only if you agree in a terminal"
        )),
        Answer::Nobody => Stop::needed_approval("not applied; add --yes, or give the diff to `git apply`"),
        _ => Stop::not_achieved("not applied; say what you want instead"),
    })?;
    if answer == Answer::All && !session.gate.edits {
        session.set(&Key::known("files.confirmation"), "auto")?;
        session.user.note("Edits now apply unasked; `/permissions files ask` goes back.");
    }
    write(session, permit, label)
}

pub fn write(session: &Session, permit: WritePermit, label: &str) -> Result<(), Stop> {
    let workspace = session.workspace;
    Ok(if session.settings.files.backup {
        workspace.apply_with_backups(permit, label)
    } else {
        workspace.apply(permit, label)
    }?)
}
