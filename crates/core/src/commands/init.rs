//! `/init`. The instructions come from the map and the manifest, since a small model would invent some.

use kinglet_runner::Suite;
use kinglet_workspace::{ChangeSet, FileChange, ProjectPath};

use super::writing::in_project;
use super::{Outcome, create_project_settings};
use crate::chat::{Chat, Instructions};
use crate::session::Session;
use crate::stop::Stop;
use crate::{editing, map};

/// They are read again with each new conversation, which a CPU does slowly.
const LAYOUT_TOKENS: usize = 200;

pub fn init(chat: &mut Chat, _: &str) -> Outcome {
    let session = &mut chat.session;
    session.user.note(create_project_settings(session)?);
    let path = in_project(session, &session.workspace.root().join("AGENTS.md").to_string_lossy())?;
    if session.workspace.read(&path)?.is_some() {
        return Ok(format!("{path} exists already, and is left alone."));
    }
    let change = FileChange { path, before: None, after: Some(instructions(session)?.into_bytes()) };
    editing::offer(session, ChangeSet(vec![change]), "/init")?;
    chat.instructions = Instructions::read(session);
    Ok("Wrote AGENTS.md; add your conventions to it.".to_owned())
}

fn instructions(session: &Session) -> Result<String, Stop> {
    let name = session.workspace.root().file_name().unwrap_or_default().to_string_lossy();
    let mut text = format!("# {name}\n");
    if let Some(suite) = Suite::find(session.workspace, &ProjectPath::default(), &session.settings.folders) {
        text += "\n## Commands\n\n";
        text.extend(suite.commands_to_read().map(|command| format!("- `{command}`\n")));
    }
    let layout = map::with(session, |map| map.overview(LAYOUT_TOKENS))?;
    if !layout.is_empty() {
        text += "\n## Layout\n\n";
        text.extend(layout.lines().map(|line| format!("- {line}\n")));
    }
    Ok(text)
}
