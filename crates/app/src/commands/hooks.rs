//! `/hook`, which sets what runs before or after a command.

use kinglet_automation::Interpreter;
use kinglet_automation::hooks::Hook;
use kinglet_base::wording::{count, excerpt};
use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::settings::{SettingKey, path_of};
use kinglet_session::words::first_word;

use super::row::{Filling, SlashCommand, Takes};
use super::table::{name_in, usage};

/// A message quotes at most this many bytes of an unknown name.
const MAX_QUOTED_BYTES: usize = 40;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "hook",
    aliases: &["hooks list"],
    forms: &[
        ("before|after COMMAND WHAT", "Run a script, a processor or a slash command around a command"),
        ("list", "List the hooks, also those around tools"),
        ("clear [COMMAND]", "Remove a command's hooks, or those of all commands"),
    ],
    takes: Takes::Keyword(&["before", "after", "list", "clear"]),
    filling: Filling::ByHandler,
    run,
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let (action, rest) = first_word(arguments);
    let (typed, what) = first_word(rest);
    match action {
        "" | "list" if typed.is_empty() => Ok(list(interpreter.turn.env)),
        "clear" if what.is_empty() => clear(interpreter.turn.env, typed),
        "before" | "after" if !what.is_empty() => add(interpreter, action, command_named(typed)?, what),
        _ => Err(usage("hook")),
    }
}

fn command_named(typed: &str) -> Result<&'static str> {
    name_in(&format!("/{}", typed.trim_start_matches('/'))).ok_or_else(|| {
        Error::bad_usage(format!("there is no /{}; /help lists the commands", excerpt(typed, MAX_QUOTED_BYTES)))
    })
}

fn list(env: &Env) -> String {
    let rows = env.settings().hooks.rows();
    if rows.is_empty() {
        return "There are no hooks.".to_owned();
    }
    env.user.table(["WHEN", "WHAT"], rows);
    String::new()
}

/// Removes the hooks of the command that `typed` names, or of all commands if it is empty.
fn clear(env: &mut Env, typed: &str) -> Result<String> {
    let ending = if typed.is_empty() { String::new() } else { format!("_{}", command_named(typed)?) };
    let keys: Vec<_> = env.settings().hooks.of_commands.keys().filter(|key| key.ends_with(&ending)).cloned().collect();
    for key in &keys {
        env.forget(&path_of(&format!("hooks.{key}")))?;
    }
    Ok(format!("Removed {}.", count(keys.len(), "hook")))
}

fn add(interpreter: &mut Interpreter, when: &str, command: &str, what: &str) -> Result<String> {
    // A failing hook on `/hook` itself could block `/hook clear`, so the user could never remove it.
    if command == "hook" {
        return Err(usage("hook"));
    }
    Hook::find(interpreter, command, what)?;
    let turn = &mut interpreter.turn;
    turn.env.set(turn.authority, &SettingKey::known(&format!("hooks.{when}_{command}")), what)?;
    Ok(format!("{what} now runs {when} /{command}."))
}
