//! `/trust`, which lets a project's settings and automation take effect.

use kinglet_automation::Interpreter;
use kinglet_automation::aliases::Aliases;
use kinglet_base::Result;
use kinglet_base::wording::list;
use kinglet_protocol::Event;
use kinglet_session::config::{read_legacy_settings, read_project_settings};
use kinglet_session::library::{self, LibraryFile};
use kinglet_session::settings::{PROJECT_FILE, SettingSource};
use kinglet_session::{Env, trust};

use super::row::{SlashCommand, Takes};
use super::switching::following_hosts;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "trust",
    forms: &[(
        "[off]",
        "Trust the project's settings, aliases, agents and the like as they are now, or stop trusting them",
    )],
    takes: Takes::Keyword(&["off"]),
    run: |interpreter, arguments| {
        following_hosts(interpreter, if arguments.is_empty() { start_trusting } else { stop_trusting })
    },
    ..SlashCommand::DEFAULT
}];

fn start_trusting(interpreter: &mut Interpreter) -> Result<String> {
    let env = &mut *interpreter.turn.env;
    let files = files_needing_trust(env)?;
    if files.is_empty() {
        return Ok(format!("This project has no {PROJECT_FILE} and no automation, so there is nothing to trust."));
    }
    grant(env, &files)?;
    let aliases = Aliases::read(env, interpreter.commands, |_| true);
    interpreter.aliases_mut().0.extend(aliases.0);
    Ok(format!("{} trusted, until the next change.", subject(&files)))
}

/// Withdraws all trust, whatever files there are now: one that is gone or unreadable may be in force, or come back.
fn stop_trusting(interpreter: &mut Interpreter) -> Result<String> {
    let env = &mut *interpreter.turn.env;
    let files = files_needing_trust(env).unwrap_or_default();
    trust::withdraw(env.workspace)?;
    env.trusts = false;
    let settled = env.edit_layers(|layers| {
        layers.set_file(SettingSource::Project, toml::Table::new());
        layers.set_file(SettingSource::Legacy, toml::Table::new());
    });
    // The project's aliases are dropped before any error is returned, since they must go even if the remaining settings
    // are invalid.
    let aliases = Aliases::read(env, interpreter.commands, |file| !matches!(file, LibraryFile::Project(_)));
    *interpreter.aliases_mut() = aliases;
    settled?;
    if files.is_empty() {
        return Ok("Nothing in this project is trusted now.".to_owned());
    }
    Ok(format!("{} no longer trusted.", subject(&files)))
}

/// Begins a sentence about `files`, up to its verb.
fn subject(files: &[LibraryFile]) -> String {
    format!("{} {}", list(files), if files.len() == 1 { "is" } else { "are" })
}

fn files_needing_trust(env: &Env) -> Result<Vec<LibraryFile>> {
    let mut files = Vec::new();
    if trust::project_file(env.workspace)?.is_some() {
        files.push(LibraryFile::Project(trust::project_path()));
    }
    files.extend(library::of_project(env));
    Ok(files)
}

/// Shows and trusts each file that is new or has changed, and then applies the project's settings.
fn grant(env: &mut Env, files: &[LibraryFile]) -> Result<()> {
    for file in files {
        let content = file.content(env)?;
        if let LibraryFile::Project(path) = file
            && !trust::covers(env.workspace, path, &content)
        {
            let text = str::from_utf8(&content).unwrap_or_default().trim_end();
            env.user.show(Event::Excerpt(format!("{path}:\n{text}")));
            trust::grant(env.workspace, [(path.clone(), content)])?;
        }
    }
    read_project_settings(env, true)?;
    read_legacy_settings(env)
}
