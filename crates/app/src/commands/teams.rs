//! `/team`, which runs several scripts side by side.

use kinglet_automation::{Interpreter, team, variables};
use kinglet_base::Result;
use kinglet_session::Env;
use kinglet_session::library::{self, LibraryFile, TEAMS};
use kinglet_session::words::first_word;
use kinglet_workspace::Authority;

use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;

/// The built-in team file that `/team new` copies.
const TEMPLATE: &str = "teams/code-analysis.yaml";

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "team",
    forms: &[
        ("run NAME [--param KEY=VALUE...]", "Run a team's scripts side by side, each on its own model"),
        ("list|show NAME", "List the teams, or one's workers"),
        ("new NAME", "Start a team's file"),
    ],
    takes: Takes::Keyword(&["run", "list", "show", "new"]),
    filling: Filling::ByHandler,
    run: |interpreter, arguments| run(interpreter, arguments),
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &Interpreter, arguments: &str) -> Result<String> {
    let env = &*interpreter.turn.env;
    let (action, rest) = first_word(arguments);
    let (words, parameters) = variables::split_parameters(&interpreter.values(), rest);
    match (action, &words[..]) {
        ("" | "list", []) => {
            env.user.table(["TEAM", "FROM"], TEAMS.list(env).into_iter().map(|(name, file)| [name, file.to_string()]));
            Ok(String::new())
        }
        ("show", [name]) => show(env, &TEAMS.find(env, name)?),
        ("new", [name]) => create(env, interpreter.turn.authority, name),
        ("run", [name]) => team::run(interpreter, &TEAMS.find(env, name)?, parameters),
        _ => Err(usage("team")),
    }
}

fn show(env: &Env, file: &LibraryFile) -> Result<String> {
    let members = team::parse(file, &file.text(env)?)?.into_iter();
    let rows =
        members.map(|member| [member.name, member.host, member.model, member.script, member.depends_on.join(", ")]);
    env.user.table(["WORKER", "HOST", "MODEL", "SCRIPT", "AFTER"], rows);
    Ok(String::new())
}

fn create(env: &Env, authority: Authority, name: &str) -> Result<String> {
    let file = library::in_project(env, &TEAMS.file_name(name))?;
    file.create(env, authority, &LibraryFile::BuiltIn(TEMPLATE).text(env)?)?;
    Ok(format!("Created {file}."))
}
