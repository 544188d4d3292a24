//! `/var`, which manages the variables that are substituted for placeholders such as `{{name}}`.

use std::path::Path;

use kinglet_automation::expand::placeholders;
use kinglet_automation::{Interpreter, variables};
use kinglet_base::wording::{count, excerpt, list};
use kinglet_base::{Error, Result};
use kinglet_session::Env;
use kinglet_session::files::{locate, read_exact};
use kinglet_session::library::{self, LibraryFile, SCRIPTS};
use kinglet_session::words::{first_word, is_name, unquoted, words};
use kinglet_session::writing::write_named;
use kinglet_workspace::Authority;

use super::row::{Filling, SlashCommand, Takes};
use super::scripts::open_script;
use super::table::usage;

/// Stands for the value of a variable that is declared but not set.
const UNSET: &str = "NaN";
/// A list or a message shows at most this many bytes of a value.
const MAX_SHOWN_BYTES: usize = 200;
/// The comment that heads a `.var` file has at most this many bytes.
const MAX_DESCRIPTION_BYTES: usize = 500;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "var",
    forms: &[
        ("get [NAME]", "Show the variables, or one"),
        ("set NAME=VALUE", "Set one, for `{{NAME}}`"),
        ("set NAME KEY", "Set one to the last processor's value of that key"),
        ("def|del NAME...", "Declare some as not yet set, or remove them"),
        ("save|load FILE", "Write or read a `.var` file"),
        ("extract [FILE]", "Declare the placeholders of the open script, or of a file"),
    ],
    takes: Takes::Keyword(&["get", "set", "def", "del", "save", "load", "extract"]),
    filling: Filling::ByHandler,
    agent_tool_rank: Some(14),
    run,
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let (action, rest) = first_word(arguments);
    if action == "set" {
        return set(interpreter, rest);
    }
    let rest = interpreter.values().fill(rest);
    let words = words(&rest);
    let authority = interpreter.turn.authority;
    let env = &mut *interpreter.turn.env;
    match (action, &words[..]) {
        ("" | "get", []) => Ok(show_all(env)),
        ("get", [name]) => {
            let value = env.settings().vars.get(*name).ok_or_else(|| unknown(name))?;
            env.user.output(shown(value));
            Ok(String::new())
        }
        ("def", [_, ..]) => declare(env, authority, words.iter().copied()),
        ("del", [_, ..]) => delete(env, &words),
        ("save", [name]) => save(env, authority, name),
        ("load", [name]) => load(env, authority, name),
        ("extract", []) => {
            let text = open_script(interpreter.state)?.text(env)?;
            declare(env, authority, placeholders(&text))
        }
        ("extract", [name]) => {
            let text = match SCRIPTS.get(env, name) {
                Some(script) => script.text(env)?,
                None => read_exact(env, authority, name)?.view().to_owned(),
            };
            declare(env, authority, placeholders(&text))
        }
        _ => Err(usage("var")),
    }
}

fn unknown(name: &str) -> Error {
    Error::not_achieved(format!("there is no variable {name}; `/var get` lists them"))
}

fn shown(value: &str) -> &str {
    if value.is_empty() { UNSET } else { value }
}

fn show_all(env: &Env) -> String {
    let known = &env.settings().vars;
    if known.is_empty() {
        return "There are no variables.".to_owned();
    }
    let lines = known.iter().map(|(name, value)| format!("{name} = {}\n", excerpt(shown(value), MAX_SHOWN_BYTES)));
    env.user.output(lines.collect::<String>());
    String::new()
}

fn set(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let (name, value) = if let Some((name, value)) = arguments.split_once('=') {
        (name.trim(), interpreter.values().fill(unquoted(value.trim())))
    } else if let [name, key] = words(arguments)[..] {
        let known = interpreter.state.extracted.get(key).or(interpreter.turn.env.settings().vars.get(key));
        let Some(value) = known else {
            return Err(Error::not_achieved(format!(
                "no processor has given {key}; for that text, `/var set {name}={key}`"
            )));
        };
        (name, value.clone())
    } else {
        return Err(usage("var"));
    };
    let turn = &mut interpreter.turn;
    variables::set(turn.env, turn.authority, name, &value)?;
    let stored = turn.env.settings().vars.get(name).unwrap_or(&value);
    Ok(format!("{name} = {}", excerpt(stored, MAX_SHOWN_BYTES)))
}

fn declare<'n>(env: &mut Env, authority: Authority, names: impl Iterator<Item = &'n str>) -> Result<String> {
    for name in names {
        if !env.settings().vars.contains_key(name) {
            variables::set(env, authority, name, "")?;
        }
    }
    let unset = list(env.settings().vars.iter().filter(|(_, value)| value.is_empty()).map(|(name, _)| name));
    Ok(if unset.is_empty() { "All are set.".to_owned() } else { format!("Not yet set: {unset}.") })
}

fn delete(env: &mut Env, names: &[&str]) -> Result<String> {
    // Names are checked against a copy, so that a repeated name is not reported as unknown after its removal.
    let known = env.settings().vars.clone();
    for &name in names {
        if !known.contains_key(name) {
            return Err(unknown(name));
        }
        env.forget(&["vars".to_owned(), name.to_owned()])?;
    }
    Ok(format!("Removed {}.", list(names)))
}

fn with_extension(name: &str) -> String {
    if Path::new(name).extension().is_some() { name.to_owned() } else { format!("{name}.var") }
}

fn save(env: &Env, authority: Authority, typed: &str) -> Result<String> {
    let known = &env.settings().vars;
    let (multiline, kept): (Vec<_>, Vec<_>) =
        known.iter().filter(|(_, value)| !value.is_empty()).partition(|(_, value)| value.contains('\n'));
    if !multiline.is_empty() {
        let names = list(multiline.iter().map(|(name, _)| name));
        env.user.warn(format!("left out, since a value has one line there: {names}"));
    }
    let description = excerpt(known.get("description").map_or("", String::as_str), MAX_DESCRIPTION_BYTES);
    let lines: String = kept.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
    let name = with_extension(typed);
    write_named(env, authority, &name, &format!("# {description}\n{lines}"), "/var save")?;
    Ok(format!("Saved {} to {name}.", count(kept.len(), "variable")))
}

/// Loads variables from a `.var` file. If any line is malformed, none are set.
fn load(env: &mut Env, authority: Authority, typed: &str) -> Result<String> {
    let name = if locate(env, typed).is_file() { typed.to_owned() } else { with_extension(typed) };
    let text = read_exact(env, authority, &name)?;
    let file = LibraryFile::Own(name.clone().into());
    let assignments: Vec<_> = library::lines(text.view())
        .map(|(number, line)| assignment(line).ok_or_else(|| file.fault(number, "write `name=value`")))
        .collect::<Result<_>>()?;
    for (variable, value) in &assignments {
        variables::set(env, authority, variable, value)?;
    }
    Ok(format!("Loaded {} from {name}.", count(assignments.len(), "variable")))
}

/// Reads a line of a `.var` file, in which the name may be written as a placeholder.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim().trim_matches(['{', '}']);
    is_name(name).then_some((name, value.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_a_file_has_a_name_and_a_value() {
        for (line, expected) in
            [("a = b=c", Some(("a", "b=c"))), ("{{a}}=", Some(("a", ""))), ("a b=c", None), ("a", None)]
        {
            assert_eq!(assignment(line), expected, "{line}");
        }
    }
}
