//! Writes a file that the user has named.

use kinglet_workspace::{ChangeSet, FileChange, Origin, ProjectPath, write_own_file};

use crate::chat::Chat;
use crate::chat::attach::locate;
use crate::conversation::Kind;
use crate::session::Session;
use crate::stop::Stop;

/// Asks before it overwrites.
pub fn write_named(session: &Session, name: &str, text: &str, label: &str) -> Result<(), Stop> {
    let path = locate(session, name);
    if path.exists() && !path.is_file() {
        return Err(Stop::bad_usage(format!("{name} is a folder or a device; name a file")));
    } else if path.exists() && !session.approves && !session.user.agrees(format!("{name} exists. Overwrite it?"), false)
    {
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
    let permit =
        session.gate.write(Origin::User, changes, || false).ok_or_else(|| Stop::needed_approval("not written"))?;
    Ok(session.workspace.apply(permit, label)?)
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
    let text = &reply.ok_or_else(|| Stop::not_achieved("there is no reply yet; send a message first"))?.text;
    Ok(text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>\n\n")).map_or(text, |(_, text)| text))
}
