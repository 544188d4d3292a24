//! `/config`, which shows, changes and stores settings.

mod listing;
mod loading;
mod storing;

pub use listing::{show_all_settings, show_settings_under};

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use kinglet_session::config::SettingsFile;
use kinglet_session::library::LibraryFile;
use kinglet_session::settings::{SettingKey, file, path_of};
use kinglet_session::words::{first_word, take_flag, words};
use kinglet_session::{Env, Models, legacy};
use kinglet_workspace::Authority;

use super::row::{SlashCommand, Takes};
use super::switching::following_hosts;
use super::table::usage;

/// A message quotes at most this many bytes of an unknown setting's name.
const MAX_QUOTED_BYTES: usize = 60;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "config",
    forms: &[
        ("[all]", "Show the settings that are not defaults, or all, with where each came from"),
        ("get KEY", "Show one, with its meaning"),
        ("set KEY VALUE", "Change one, now and in your own file"),
        (
            "save [global|FILE] [KEY...]",
            "Store the host, model, window, parameters, variables, processors and hooks \
             in the project's file, or yours",
        ),
        ("load [global|FILE]", "Apply a file now"),
        ("show [global]", "Print a file"),
        ("auto on|off [global]", "Whether a file's host, model and parameters apply at the start"),
        ("del KEY [global]", "Remove a setting from a file"),
    ],
    takes: Takes::Keyword(&["all", "get", "set", "save", "load", "show", "auto", "del"]),
    run: |interpreter, arguments| {
        following_hosts(interpreter, |interpreter| {
            let turn = &mut interpreter.turn;
            run(turn.env, turn.authority, turn.models, arguments)
        })
    },
    ..SlashCommand::DEFAULT
}];

fn run(env: &mut Env, authority: Authority, models: &mut Models, arguments: &str) -> Result<String> {
    let mut words = words(arguments);
    let file = if take_flag(&mut words, "global") { SettingsFile::Own } else { SettingsFile::Project };
    match words[..] {
        ["all"] => show_all_settings(env),
        [] => Ok(listing::show_changed_settings(env)),
        ["get", name] => {
            let key = find_key(name)?;
            show_settings_under(env, &[&key.name()]);
            Ok(format!("{}.", key.setting.help))
        }
        ["set", _, _, ..] => {
            // The value is taken from the raw arguments, so that it keeps its quotes and spaces.
            let (_, assignment) = first_word(arguments);
            let (name, value) = first_word(assignment);
            storing::set(env, authority, &find_key(name)?, value.strip_prefix("= ").unwrap_or(value))
        }
        ["save", ref rest @ ..] => storing::save(env, authority, models, file, rest),
        ["load"] => loading::load(env, file),
        ["load", path] => loading::load_named(env, authority, path),
        ["show"] => listing::show_file(env, file),
        ["auto", state @ ("on" | "off")] => storing::set_auto(env, authority, file, state),
        ["del", "var", name] => storing::delete(env, authority, file, vec!["vars".to_owned(), name.to_owned()], None),
        ["del", "param", name] => {
            let path = SettingKey::find(name).map_or(vec!["params".to_owned(), name.to_owned()], |key| key.path);
            storing::delete(env, authority, file, path, None)
        }
        ["del", "proc", name] => storing::delete(env, authority, file, path_of("procs"), Some(name)),
        ["del", name] => {
            let path = SettingKey::find(name).map_or(path_of(name), |key| key.path);
            storing::delete(env, authority, file, path, None)
        }
        _ => Err(usage("config")),
    }
}

/// Returns the project's `config.yml`, if `file` is the project's. Its settings count as a part of that file's.
fn legacy_beside(env: &Env, file: SettingsFile) -> Option<LibraryFile> {
    legacy::of_project(env).filter(|_| file == SettingsFile::Project)
}

fn find_key(name: &str) -> Result<SettingKey> {
    SettingKey::find(name)
        .ok_or_else(|| Error::bad_usage(format!("{}: {}", excerpt(name, MAX_QUOTED_BYTES), file::unknown(name))))
}

/// Whether `path` is an environment variable or an HTTP header of an MCP server. Either may hold a secret.
fn is_mcp_secret(path: &[String]) -> bool {
    matches!(path, [group, _, _, part, ..] if group == "mcp" && (part == "env" || part == "headers"))
}
