//! Writes settings to their files, and removes them.

use kinglet_base::wording::{count, list};
use kinglet_base::{Error, Result};
use kinglet_session::config::{SettingsFile, edit, read_legacy_settings};
use kinglet_session::files::{locate, read_exact};
use kinglet_session::settings::file::{edited, syntax};
use kinglet_session::settings::{SETTINGS, STATE, SettingKey, SettingSource, leaves, lookup, path_of};
use kinglet_session::words::first_word;
use kinglet_session::writing::write_named;
use kinglet_session::{Env, Models, legacy};
use kinglet_workspace::Authority;
use toml::{Table, Value};

use super::{find_key, is_mcp_secret, legacy_beside};
use crate::commands::table::usage;

/// The path of a setting, and its new value. Without a value, the setting is removed.
type SettingEdit = (Vec<String>, Option<Value>);

/// Changes a setting now, and in the user's own file.
pub fn set(env: &mut Env, authority: Authority, key: &SettingKey, text: &str) -> Result<String> {
    let value = key.setting.kind.read(text);
    env.set(authority, key, value.clone())?;
    let shown = if key.setting.key == "keys" { "[key]".to_owned() } else { value.to_string() };
    edit(env, authority, SettingsFile::Own, &[(key.path.clone(), Some(value))]).map_err(|error| Error {
        message: format!("set until Kinglet ends, but not saved: {}", error.message),
        ..error
    })?;
    Ok(format!("{} = {shown}, saved in {}.", key.name(), SettingsFile::Own.name(env)))
}

/// Sets whether a file's host, model and parameters apply at the start. `state` is `on` or `off`.
pub fn set_auto(env: &mut Env, authority: Authority, file: SettingsFile, state: &str) -> Result<String> {
    let is_on = state == "on";
    let mut changed_files = Vec::new();
    if let Some(legacy_file) = legacy_beside(env, file) {
        legacy_file.require_trust(env)?;
        let is_auto = |line: &str| line.to_lowercase().starts_with("auto:");
        legacy_file.put_line(env, authority, &format!("auto: {is_on}"), is_auto)?;
        read_legacy_settings(env)?;
        changed_files.push(legacy_file.to_string());
    }
    if changed_files.is_empty() || !file.text(env)?.view().is_empty() {
        edit(env, authority, file, &[(path_of("auto"), Some(Value::Boolean(is_on)))])?;
        changed_files.push(file.name(env));
    }
    Ok(format!("auto is {state} in {}.", list(changed_files)))
}

/// Saves the current values of the settings that `words` name. They go to `file`, unless one of the words is the path
/// of another file.
pub fn save(
    env: &mut Env,
    authority: Authority,
    models: &mut Models,
    file: SettingsFile,
    words: &[&str],
) -> Result<String> {
    let (other_files, names): (Vec<&str>, Vec<&str>) =
        words.iter().partition(|word| word.contains(['/', '\\']) || word.ends_with(".toml"));
    let paths = paths_to_save(env, &names)?;
    let edits = edits_for(&current_state(env, models), paths);

    let is_own = file == SettingsFile::Own && other_files.is_empty();
    if !is_own && edits.iter().any(|(path, _)| is_personal(path)) {
        return Err(Error::bad_usage("that setting belongs in your own file only; add `global`"));
    }
    let place = match other_files[..] {
        [] => {
            edit(env, authority, file, &edits)?;
            file.name(env)
        }
        [name] => {
            edit_named(env, authority, name, &edits)?;
            name.to_owned()
        }
        _ => return Err(usage("config")),
    };
    Ok(format!("Saved {} to {place}.", count(edits.len(), "setting")))
}

/// Returns the paths of the named settings. With no names, returns those of the settings that slash commands usually
/// change, such as the host, the model and the hooks.
fn paths_to_save(env: &Env, names: &[&str]) -> Result<Vec<Vec<String>>> {
    let mut paths = Vec::new();
    for name in names {
        paths.push(find_key(name)?.path);
    }
    if names.is_empty() {
        paths.extend(STATE.iter().chain(&["think", "servers.silence_seconds"]).map(|name| path_of(name)));
        paths.extend(env.settings().hooks.of_commands.keys().map(|key| vec!["hooks".to_owned(), key.clone()]));
    } else if names.contains(&"params") {
        paths.push(path_of("sampling"));
    }
    Ok(paths)
}

/// Returns every setting that is not a default, plus the host and the model if exactly one model is in use.
fn current_state(env: &Env, models: &mut Models) -> Table {
    let mut state = env.layers().merged(|source| source != SettingSource::Default);
    if let Ok([only]) = models.routes(env) {
        state.insert("host".to_owned(), only.host.to_string().into());
        state.insert("model".to_owned(), only.model.clone().into());
    }
    state
}

/// Makes an edit for each value that `state` has under one of `paths`.
fn edits_for(state: &Table, paths: Vec<Vec<String>>) -> Vec<SettingEdit> {
    let mut edits = Vec::new();
    for path in paths {
        if let Some(value) = lookup(state, &path) {
            edits.extend(leaves(path, value).into_iter().map(|(path, leaf)| (path, Some(leaf.clone()))));
        }
    }
    edits
}

fn is_personal(path: &[String]) -> bool {
    is_mcp_secret(path) || SETTINGS.iter().any(|setting| setting.is_personal && path.starts_with(&setting.path()))
}

fn edit_named(env: &Env, authority: Authority, name: &str, edits: &[SettingEdit]) -> Result<()> {
    let old =
        if locate(env, name).exists() { read_exact(env, authority, name)?.view().to_owned() } else { String::new() };
    write_named(env, authority, name, &edited(name, &old, edits)?, "config")
}

/// Removes a setting from a file, and drops any value typed for it during this run. With `item`, the setting is a list,
/// and the file loses only that item.
pub fn delete(
    env: &mut Env,
    authority: Authority,
    file: SettingsFile,
    path: Vec<String>,
    item: Option<&str>,
) -> Result<String> {
    let name = file.name(env);
    let dotted = path.join(".");
    let table = syntax(&name, file.text(env)?.view())?;
    let mut changed_files = Vec::new();
    changed_files.extend(delete_from_legacy(env, authority, file, &path, item)?);
    if let Some(value) = lookup(&table, &path) {
        edit(env, authority, file, &[(path.clone(), item.map(|item| without_item(value, item)))])?;
        changed_files.push(name.clone());
    }
    if changed_files.is_empty() {
        let remedy = if file == SettingsFile::Own { "" } else { "; add `global` for your own file" };
        return Err(Error::not_achieved(format!("{name} does not set {dotted}{remedy}")));
    }
    env.edit_layers(|layers| layers.unset(SettingSource::Typed, &path))?;
    Ok(format!("Removed {} from {}.", item.unwrap_or(&dotted), list(changed_files)))
}

/// Removes a setting from the `config.yml` beside `file`, and returns that file's name if it had the setting.
fn delete_from_legacy(
    env: &mut Env,
    authority: Authority,
    file: SettingsFile,
    path: &[String],
    item: Option<&str>,
) -> Result<Option<String>> {
    let Some(legacy_file) = legacy_beside(env, file) else { return Ok(None) };
    let text = legacy_file.text(env)?;
    let kept = legacy::without(&text, path, item);
    if kept == text {
        return Ok(None);
    }
    legacy_file.write(env, authority, &kept)?;
    read_legacy_settings(env)?;
    Ok(Some(legacy_file.to_string()))
}

/// Returns a list without the items whose first word is `name`.
fn without_item(list: &Value, name: &str) -> Value {
    let mut items = list.as_array().cloned().unwrap_or_default();
    items.retain(|item| item.as_str().is_none_or(|text| first_word(text).0 != name));
    Value::Array(items)
}
