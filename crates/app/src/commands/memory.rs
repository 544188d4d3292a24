//! `/memory`, for the notes that each conversation begins with.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_session::memory::{self, Note};
use kinglet_session::words::{first_word, unquoted};
use kinglet_session::{Env, Instructions};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "memory",
    aliases: &["remember add"],
    forms: &[
        ("[list]", "Show the notes that each conversation in this project begins with"),
        ("add [CATEGORY:] NOTE", "Add one"),
        ("forget NUMBER|TEXT", "Remove one"),
    ],
    takes: Takes::Keyword(&["list", "add", "forget"]),
    run: |interpreter, arguments| {
        let turn = &mut interpreter.turn;
        run(turn.env, turn.authority, &mut turn.thread.instructions, arguments)
    },
    ..SlashCommand::DEFAULT
}];

fn run(env: &Env, authority: Authority, instructions: &mut Instructions, arguments: &str) -> Result<String> {
    let message = match first_word(arguments) {
        ("" | "list", "") => return list(env),
        ("add", text) if !text.is_empty() => {
            authority.require_user("add a note this way")?;
            let labelled = text.split_once(": ").filter(|(category, _)| category.chars().all(char::is_alphabetic));
            let (category, text) = labelled.unwrap_or(("", text));
            memory::add(env, Note::new(unquoted(text), category)?)?
        }
        ("forget", which) if !which.is_empty() => {
            authority.require_user("remove a note")?;
            memory::change(env, |notes| forget(notes, unquoted(which)))?
        }
        _ => return Err(usage("memory")),
    };
    *instructions = Instructions::read(env);
    Ok(message)
}

fn list(env: &Env) -> Result<String> {
    let notes = memory::all(env)?;
    if notes.is_empty() {
        return Ok("There are no notes; `/memory add NOTE` makes one.".to_owned());
    }
    let rows = notes.into_iter().enumerate().map(|(index, note)| [(index + 1).to_string(), note.category, note.text]);
    env.user.table(["#", "CATEGORY", "NOTE"], rows);
    if env.settings().memory.enabled { Ok(String::new()) } else { Ok("Memory is off (memory.enabled).".to_owned()) }
}

/// Removes the note that `which` selects, by its number or by part of its text. Fails unless exactly one note matches.
fn forget(notes: &mut Vec<Note>, which: &str) -> Result<String> {
    let is_meant = |index: &usize| match which.parse::<usize>() {
        Ok(number) => number == index + 1,
        Err(_) => notes[*index].text.to_lowercase().contains(&which.to_lowercase()),
    };
    let meant: Vec<_> = (0..notes.len()).filter(is_meant).collect();
    match meant[..] {
        [only] => Ok(format!("Forgot: {}", notes.remove(only).text)),
        _ => Err(Error::bad_usage(format!("that fits {}; give a number from /memory", count(meant.len(), "note")))),
    }
}
