//! `/read` and `/readln`, which bring files into the conversation.

use kinglet_agent::TurnContext;
use kinglet_agent::attach::{self, Numbering, WantedFile};
use kinglet_agent::entries::weight;
use kinglet_base::wording::list;
use kinglet_base::{ProjectPath, Result};
use kinglet_session::Env;
use kinglet_session::files::{line_range, locate};
use kinglet_session::words::words;
use kinglet_workspace::Authority;

use super::correction::corrected;
use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "read",
        forms: &[(
            "FILE... [FIRST-LAST]",
            "Show files to the model. In a message, `@FILE` and `@FILE#10-25` do the same",
        )],
        takes: Takes::Paths,
        works_from_phone: true,
        is_repeatable: true,
        agent_tool_rank: Some(1),
        run: |interpreter, arguments| read(&mut interpreter.turn, arguments, Numbering::Plain),
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "readln",
        forms: &[("FILE... [FIRST-LAST]", "The same, with line numbers")],
        takes: Takes::Paths,
        is_repeatable: true,
        agent_tool_rank: Some(2),
        run: |interpreter, arguments| read(&mut interpreter.turn, arguments, Numbering::Numbered),
        ..SlashCommand::DEFAULT
    },
];

fn read(turn: &mut TurnContext, arguments: &str, numbering: Numbering) -> Result<String> {
    let wanted = wanted_files(turn.env, turn.authority, arguments)?;
    let entries = attach::files(turn, &wanted, numbering)?;
    let labels = list(entries.iter().map(|entry| &entry.label));
    let message = format!("Read {labels} (about {} tokens).", weight(&entries));
    for entry in entries {
        turn.add(entry);
    }
    Ok(message)
}

/// Parses the file names in `arguments`. A range of lines after the last name applies to every file.
fn wanted_files(env: &Env, authority: Authority, arguments: &str) -> Result<Vec<WantedFile>> {
    let mut names = words(arguments);
    let range = names.last().filter(|last| !locate(env, last).exists()).and_then(|last| line_range(last));
    if range.is_some() {
        names.pop();
    }
    if names.is_empty() {
        return Err(usage("read"));
    }
    names.iter().map(|name| Ok((existing(env, authority, name.trim_start_matches('@'))?, range.clone()))).collect()
}

/// Returns `typed` if that path exists. Otherwise treats it as a typo, and offers the closest file of the project.
fn existing(env: &Env, authority: Authority, typed: &str) -> Result<String> {
    if locate(env, typed).exists() {
        return Ok(typed.to_owned());
    }
    let here = env.workspace.relative(&env.directory).unwrap_or_default();
    let files: Vec<_> =
        env.workspace.files().unwrap_or_default().iter().filter_map(|file| file.within(&here)).collect();
    let namesakes: Vec<_> = files.iter().filter(|file| file.file_name().eq_ignore_ascii_case(typed)).collect();
    let remedy = if namesakes.is_empty() { "check the path".to_owned() } else { format!("try {}", list(namesakes)) };
    let meant = corrected(&env.user, authority, "file ", typed, files.iter().map(ProjectPath::as_str), &remedy)?;
    Ok(meant.to_owned())
}
