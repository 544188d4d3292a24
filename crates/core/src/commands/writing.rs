//! Writes a file that the user has named.

use kinglet_workspace::{ChangeSet, FileChange, Origin, ProjectPath, write_own_file};

use crate::chat::attach::locate;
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
