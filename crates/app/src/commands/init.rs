//! `/init`, which sets a project up for Kinglet.

use kinglet_base::{ChangeSet, FileChange, ProjectPath, Result};
use kinglet_session::settings::PROJECT_FILE;
use kinglet_session::writing::{in_project, write_in_project};
use kinglet_session::{Env, Instructions, Thread, editing, trust};
use kinglet_workspace::Authority;

use super::overview::overview;
use super::row::SlashCommand;

const NEW_SETTINGS: &str = "# This project's settings for Kinglet. `kinglet --config` lists the keys.\nversion = 1\n";

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "init",
    forms: &[("", "Create `.kinglet/`, and offer an `AGENTS.md` drawn from the code")],
    run: |interpreter, _| init(interpreter.turn.env, interpreter.turn.authority, interpreter.turn.thread),
    ..SlashCommand::DEFAULT
}];

fn init(env: &mut Env, authority: Authority, thread: &mut Thread) -> Result<String> {
    env.user.note(create_project_settings(env, authority)?);
    let path = in_project(env, &env.workspace.root().join("AGENTS.md").to_string_lossy())?;
    if env.workspace.read(&path)?.is_some() {
        return Ok(format!("{path} exists already, and is left alone."));
    }
    let text = overview(env, &ProjectPath::default())?;
    let change = FileChange { path, before: None, after: Some(text.into_bytes()) };
    editing::offer(env, authority, ChangeSet(vec![change]), "/init")?;
    thread.instructions = Instructions::read(env);
    Ok("Wrote AGENTS.md; add your conventions to it.".to_owned())
}

/// Creates the project's settings file and marks it as trusted. An existing file is left alone.
pub fn create_project_settings(env: &Env, authority: Authority) -> Result<String> {
    if trust::project_file(env.workspace)?.is_some() {
        return Ok(format!("{PROJECT_FILE} exists already."));
    }
    write_in_project(env, authority, trust::project_path(), NEW_SETTINGS.into(), "init")?;
    trust::grant(env.workspace, [(trust::project_path(), NEW_SETTINGS.into())])?;
    Ok(format!("Created {PROJECT_FILE}."))
}
