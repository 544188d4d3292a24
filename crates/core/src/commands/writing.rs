//! Writes a file that the user has named.

use kinglet_workspace::{ChangeSet, FileChange, Origin, ProjectPath, write_own_file};

use crate::chat::Chat;
use crate::chat::attach::{locate, require_inside};
use crate::conversation::Kind;
use crate::session::Session;
use crate::stop::Stop;
use crate::{Event, unsaved};

/// Asks before it overwrites.
pub fn write_named(session: &Session, name: &str, text: &str, label: &str) -> Result<(), Stop> {
    let path = locate(session, name);
    let can_be_undone = path.strip_prefix(session.workspace.root()).ok().and_then(ProjectPath::new).is_some();
    let approves =
        session.approves || (session.manner.applies && can_be_undone) || session.manner.origin == Origin::Model;
    require_inside(session, &path)?;
    if path.exists() && !path.is_file() {
        return Err(Stop::bad_usage(format!("{name} is a folder or a device; name a file")));
    } else if path.exists() && !approves && !session.user.agrees(format!("{name} exists. Overwrite it?"), false) {
        return Err(Stop::needed_approval(format!(
            "{name} exists and was left alone; choose another name, or pass --yes"
        )));
    }
    match path.strip_prefix(session.workspace.root()).ok().and_then(ProjectPath::new) {
        Some(inside) => write_in_project(session, inside, text.into(), label),
        None => Ok(write_own_file(&path.canonicalize().unwrap_or(path), text.as_bytes())?),
    }
}

/// Under the journal, so that `/undo` takes it back.
pub fn write_in_project(session: &Session, path: ProjectPath, bytes: Vec<u8>, label: &str) -> Result<(), Stop> {
    let changes = ChangeSet(vec![FileChange { before: session.workspace.read(&path)?, after: Some(bytes), path }]);
    write_all(session, changes, label)
}

/// An agent's model may have named the files, and then the change is shown and may need approval.
pub fn write_all(session: &Session, changes: ChangeSet, label: &str) -> Result<(), Stop> {
    let (origin, files) = (session.manner.origin, crate::wording::list(changes.paths()));
    let changes = unsaved::merged(session, changes)?;
    crate::editing::refuse_masks(&changes)?;
    if origin == Origin::Model {
        session.user.show(Event::Patch(changes.clone()));
    }
    let permit =
        session.gate.write(origin, changes, || session.user.agrees_in_person(format!("Apply this to {files}?")));
    let permit = permit.ok_or_else(|| Stop::needed_approval(format!("{files} was not written")))?;
    unsaved::save(session, permit.changes())?;
    session.workspace.apply(permit, label)?;
    session.user.show(Event::Applied);
    Ok(())
}

/// The file need not exist.
pub fn in_project(session: &Session, name: &str) -> Result<ProjectPath, Stop> {
    let full = locate(session, name);
    let path = session.workspace.relative(&full).or_else(|| session.workspace.confine(full.to_str()?));
    let path = path.filter(|_| !full.is_dir());
    path.ok_or_else(|| Stop::bad_usage(format!("{name} is not a file in the project; name one, or use --workspace")))
}

/// Without its thinking.
pub fn last_reply<'c>(chat: &'c Chat) -> Result<&'c str, Stop> {
    let reply = chat.conversation.entries().iter().rfind(|entry| entry.kind == Kind::Reply);
    reply.map(|reply| reply.spoken()).ok_or_else(|| Stop::not_achieved("there is no reply yet; send a message first"))
}
