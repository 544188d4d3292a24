//! Applies a file of settings, as if each of them had been typed.

use kinglet_base::wording::count;
use kinglet_base::{Error, Result};
use kinglet_session::config::SettingsFile;
use kinglet_session::files::read_exact;
use kinglet_session::library::LibraryFile;
use kinglet_session::settings::file::{ParsedSettings, parse};
use kinglet_session::settings::{SettingSource, leaves};
use kinglet_session::{Env, legacy};
use kinglet_workspace::Authority;

use super::legacy_beside;

/// Applies the user's or the project's settings file. If the project's file is missing or empty, falls back on the
/// project's settings for 1bcoder, a tool that Kinglet replaces.
pub fn load(env: &mut Env, file: SettingsFile) -> Result<String> {
    if let Some(legacy_file) = legacy_beside(env, file)
        && file.text(env)?.view().is_empty()
    {
        let table = legacy::parse(&legacy_file, &legacy_file.trusted_text(env)?)?;
        return apply(env, &legacy_file.to_string(), table);
    }
    let name = file.name(env);
    let table = without_problems(parse(&name, &file.trusted_text(env)?, file == SettingsFile::Own))?;
    apply(env, &name, table)
}

/// Applies the file at `path`, which is limited to the settings that a project's file may set. A `.yml` file is read in
/// 1bcoder's format.
pub fn load_named(env: &mut Env, authority: Authority, path: &str) -> Result<String> {
    let text = read_exact(env, authority, path)?;
    let table = if path.to_lowercase().ends_with(".yml") {
        legacy::parse(&LibraryFile::Own(path.into()), text.view())?
    } else {
        without_problems(parse(path, text.view(), false))?
    };
    apply(env, path, table)
}

fn without_problems(parsed: ParsedSettings) -> Result<toml::Table> {
    match parsed.problems.first() {
        Some(problem) => Err(Error::bad_usage(problem)),
        None => Ok(parsed.table),
    }
}

fn apply(env: &mut Env, name: &str, table: toml::Table) -> Result<String> {
    let settings = count(leaves(Vec::new(), &table.clone().into()).len(), "setting");
    env.edit_layers(|layers| layers.add(SettingSource::Typed, table))?;
    Ok(format!("Applied {settings} from {name}."))
}
