//! `/bkup`, which keeps a copy of a file beside it.

use kinglet_base::{ChangeSet, Error, FileChange, Result};
use kinglet_session::Env;
use kinglet_session::files::locate;
use kinglet_session::words::words;
use kinglet_session::writing::{in_project, write_all, write_in_project};
use kinglet_workspace::Authority;

use super::correction::keyword;
use super::row::{SlashCommand, Takes};
use super::table::usage;

const ACTIONS: &[&str] = &["save", "restore"];

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "bkup",
    forms: &[
        ("[save] FILE", "Copy it to `FILE.bkup`; an older copy becomes `FILE.bkup(N)`"),
        ("restore FILE", "Put the latest copy back"),
    ],
    takes: Takes::Text(ACTIONS),
    is_repeatable: true,
    agent_tool_rank: Some(13),
    run: |interpreter, arguments| bkup(interpreter.turn.env, interpreter.turn.authority, arguments),
    ..SlashCommand::DEFAULT
}];

fn bkup(env: &Env, authority: Authority, arguments: &str) -> Result<String> {
    match words(arguments)[..] {
        [name] if !ACTIONS.contains(&name) => back_up(env, authority, name),
        [action, name] => match keyword(&env.user, authority, "/bkup ", action, ACTIONS)? {
            "restore" => restore(env, authority, name),
            _ => back_up(env, authority, name),
        },
        _ => Err(usage("bkup")),
    }
}

fn back_up(env: &Env, authority: Authority, name: &str) -> Result<String> {
    let original = env.workspace.read(&in_project(env, name)?)?;
    let original = original.ok_or_else(|| Error::bad_usage(format!("there is no file {name}; check the path")))?;
    let path = in_project(env, &format!("{name}.bkup"))?;
    let older = env.workspace.read(&path)?;
    let mut changes = vec![FileChange { path, before: older.clone(), after: Some(original) }];

    let mut numbered = (1..).map(|number| format!("{name}.bkup({number})"));
    if older.is_some()
        && let Some(free) = numbered.find(|name| !locate(env, name).exists())
    {
        changes.push(FileChange { path: in_project(env, &free)?, before: None, after: older });
    }
    write_all(env, authority, ChangeSet(changes), "/bkup")?;
    Ok(format!("Saved {name}.bkup."))
}

fn restore(env: &Env, authority: Authority, name: &str) -> Result<String> {
    let copy = env.workspace.read(&in_project(env, &format!("{name}.bkup"))?)?;
    let copy =
        copy.ok_or_else(|| Error::not_achieved(format!("there is no {name}.bkup; `/bkup save {name}` makes one")))?;
    write_in_project(env, authority, in_project(env, name)?, copy, "/bkup")?;
    Ok(format!("Restored {name}; /undo takes that back."))
}
