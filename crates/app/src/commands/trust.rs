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
    run: |interpreter, arguments| following_hosts(interpreter, |interpreter| run(interpreter, arguments)),
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let env = &mut *interpreter.turn.env;
    let files = files_needing_trust(env)?;
    if files.is_empty() {
        return Ok(format!("This project has no {PROJECT_FILE} and no automation, so there is nothing to trust."));
    }
    let subject = format!("{} {}", list(&files), if files.len() == 1 { "is" } else { "are" });
    if arguments.is_empty() {
        grant(env, &files)?;
        let aliases = Aliases::read(env, interpreter.commands, |_| true);
        interpreter.aliases_mut().0.extend(aliases.0);
        return Ok(format!("{subject} trusted, until the next change."));
    }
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
    Ok(format!("{subject} no longer trusted."))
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
