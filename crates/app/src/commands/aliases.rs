//! `/alias`, which defines a new slash command as shorthand for a line of input.

use kinglet_automation::Interpreter;
use kinglet_automation::aliases::{self, Aliases};
use kinglet_base::{Error, Result};
use kinglet_session::words::first_word;
use kinglet_session::{Env, User, library};
use kinglet_workspace::Authority;

use super::row::{Filling, SlashCommand, Takes};

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "alias",
    forms: &[
        ("[/NAME = EXPANSION]", "List the aliases, or define one; `{{args}}` stands for its arguments"),
        ("save|clear /NAME", "Keep one in the project's aliases.txt, or drop it until Kinglet ends"),
    ],
    takes: Takes::Text(&["save", "clear"]),
    filling: Filling::ByHandler,
    run,
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    match first_word(arguments) {
        ("", _) => Ok(show(interpreter.user(), interpreter.aliases())),
        ("save", typed) if !typed.contains('=') => {
            save(interpreter.turn.env, interpreter.turn.authority, interpreter.aliases(), typed)
        }
        ("clear", typed) if !typed.contains('=') => {
            let name = aliases::name_in(typed);
            interpreter.aliases_mut().0.remove(&name).ok_or_else(|| unknown(&name))?;
            Ok(format!("Dropped /{name}."))
        }
        _ if arguments.contains('\n') => Err(Error::bad_usage("an alias has one line; make a script of it")),
        _ => {
            let commands = interpreter.commands;
            let name = interpreter.aliases_mut().define(commands, arguments).map_err(Error::bad_usage)?;
            Ok(format!("Defined /{name}."))
        }
    }
}

fn unknown(name: &str) -> Error {
    Error::not_achieved(format!("there is no alias /{name}; /alias lists them"))
}

fn show(user: &User, known: &Aliases) -> String {
    if known.0.is_empty() {
        return "There are no aliases.".to_owned();
    }
    let lines = known.0.iter().map(|(name, expansion)| format!("/{name} = {expansion}\n"));
    user.output(lines.collect::<String>());
    String::new()
}

fn save(env: &Env, authority: Authority, known: &Aliases, typed: &str) -> Result<String> {
    let name = aliases::name_in(typed);
    let expansion = known.0.get(&name).ok_or_else(|| unknown(&name))?;
    let file = library::in_project(env, aliases::FILE)?;
    file.put_line(env, authority, &format!("/{name} = {expansion}"), |old| aliases::name_in(old) == name)?;
    Ok(format!("Saved /{name} in {file}."))
}
