//! Writes the files that commands produce.
//!
//! Only the user at the computer may write outside the project: a model or a remote user may not. Writes inside the
//! project go through the undo journal. Throughout, `label` is the name of the undo step, which `/undo` and `/redo`
//! show.

use kinglet_base::wording::list;
use kinglet_base::{ChangeSet, Error, FileChange, ProjectPath, Result};
use kinglet_protocol::Event;
use kinglet_workspace::Authority;
use std::path::Path;

use crate::editing::refuse_secret_placeholders;
use crate::env::Env;
use crate::files::{locate, not_a_file, outside_project, require_may_access};
use crate::unsaved;

/// Writes `text` to the path `name`, which may be outside the project only for the user at the computer.
///
/// Asks before overwriting a file, unless the write is approved already or is a model's.
pub fn write_named(env: &Env, authority: Authority, name: &str, text: &str, label: &str) -> Result<()> {
    let path = locate(env, name);
    require_may_access(env, authority, &path)?;
    let inside = path.strip_prefix(env.workspace.root()).ok().and_then(ProjectPath::new);
    if path.exists() {
        if !path.is_file() {
            return Err(not_a_file(name));
        }
        let can_be_undone = inside.is_some();
        // A model's write is not asked about here, because `write_all` shows its diff and gets any approval that it
        // needs. Asking here too would ask twice.
        let needs_no_question = env.approves || (authority.grants_edits() && can_be_undone) || authority.is_model();
        if !needs_no_question && !env.user.agrees(format!("{name} exists. Overwrite it?"), false) {
            return Err(Error::needed_approval(format!(
                "{name} exists and was left alone; choose another name, or pass --yes"
            )));
        }
    }
    match inside {
        Some(inside) => write_in_project(env, authority, inside, text.into(), label),
        None => write_outside(env, authority, &path, text.as_bytes()),
    }
}

/// Writes a file outside the project, following symlinks. Only the user at the computer may, and it cannot be undone.
pub(crate) fn write_outside(env: &Env, authority: Authority, path: &Path, bytes: &[u8]) -> Result<()> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let file = env.gate().write_outside(authority, &real).ok_or_else(|| outside_project(path))?;
    Ok(file.write(bytes)?)
}

/// Writes one file of the project and records it in the undo journal, so that `/undo` can revert it.
pub fn write_in_project(env: &Env, authority: Authority, path: ProjectPath, bytes: Vec<u8>, label: &str) -> Result<()> {
    let change = FileChange { before: env.workspace.read(&path)?, after: Some(bytes), path };
    write_all(env, authority, ChangeSet(vec![change]), label)
}

/// Writes a command's changes as one undo step.
///
/// If a model issued the command, as a named agent's model can, the diff is shown and may need the user's approval.
pub fn write_all(env: &Env, authority: Authority, changes: ChangeSet, label: &str) -> Result<()> {
    let files = list(changes.paths());
    let changes = unsaved::merge_editor_buffers(env, changes)?;
    refuse_secret_placeholders(&changes)?;
    if authority.is_model() {
        env.user.show(Event::Patch(changes.clone()));
    }
    let permit = env.gate().write(authority, changes, || env.user.agrees_in_person(format!("Apply this to {files}?")));
    let permit = permit.ok_or_else(|| Error::needed_approval(format!("{files} was not written")))?;
    unsaved::save_editor_buffers(env, permit.changes())?;
    env.workspace.apply(permit, label)?;
    env.user.show(Event::Applied);
    Ok(())
}

/// Resolves `name` to the project path of a file, which need not exist. Fails for a folder or a path outside the
/// project.
pub fn in_project(env: &Env, name: &str) -> Result<ProjectPath> {
    let full = locate(env, name);
    // `relative` needs the file to exist. `confine` does not, so it handles a file that is yet to be created.
    let path = env.workspace.relative(&full).or_else(|| env.workspace.confine(full.to_str()?));
    path.filter(|_| !full.is_dir())
        .ok_or_else(|| Error::bad_usage(format!("{name} is not a file in the project; name one, or use --workspace")))
}
