//! Shows settings and settings files, with API keys hidden.

use kinglet_base::wording::excerpt;
use kinglet_base::{Result, Secret};
use kinglet_session::Env;
use kinglet_session::config::SettingsFile;
use kinglet_session::settings::file::syntax;
use kinglet_session::settings::{SETTINGS, SettingSource, leaves, lookup};

use super::{is_mcp_secret, legacy_beside};

/// The table shows at most this many bytes of a value.
const MAX_VALUE_BYTES: usize = 70;

struct SettingRow {
    name: String,
    value: String,
    source: SettingSource,
}

/// Shows every setting, with where it came from.
pub fn show_all_settings(env: &Env) -> Result<String> {
    Ok(show_with_file(env, rows(env)))
}

/// Shows the settings that are not defaults.
pub fn show_changed_settings(env: &Env) -> String {
    let mut rows = rows(env);
    rows.retain(|row| row.source != SettingSource::Default);
    show_with_file(env, rows)
}

/// Shows each setting that is named in `groups`, or is nested under a name in `groups`.
pub fn show_settings_under(env: &Env, groups: &[&str]) {
    let mut rows = rows(env);
    rows.retain(|row| groups.iter().any(|group| row.name == *group || row.name.starts_with(&format!("{group}."))));
    show_table(env, rows);
}

/// Prints a settings file with the API keys in its `keys` table hidden. A file that does not parse is not printed,
/// since the API keys in it could not be found.
pub fn show_file(env: &Env, file: SettingsFile) -> Result<String> {
    let name = file.name(env);
    let text = file.text(env)?;
    let table = syntax(&name, text.view())?;
    let mut shown = text.view().to_owned();
    if let Some(keys) = table.get("keys") {
        for key in leaves(Vec::new(), keys).into_iter().filter_map(|(_, key)| Secret::new(key.as_str()?)) {
            shown = key.hide_in(shown);
        }
    }
    if let Some(legacy_file) = legacy_beside(env, file) {
        env.user.output(format!("{shown}# {legacy_file}\n{}", legacy_file.text(env)?));
        return Ok(String::new());
    }
    env.user.output(shown);
    Ok(if text.view().is_empty() { format!("{name} is empty or absent.") } else { String::new() })
}

fn show_with_file(env: &Env, rows: Vec<SettingRow>) -> String {
    let own_file = SettingsFile::Own.name(env);
    if rows.is_empty() {
        return format!("Every setting is at its default; `/config all` lists them. Your file is {own_file}.");
    }
    show_table(env, rows);
    format!("Your file is {own_file}.")
}

fn show_table(env: &Env, rows: Vec<SettingRow>) {
    let cells = rows.into_iter().map(|row| [row.name, row.value, row.source.to_string()]);
    env.user.table(["SETTING", "VALUE", "FROM"], cells);
}

fn rows(env: &Env) -> Vec<SettingRow> {
    let merged = env.layers().merged(|_| true);
    let mut rows = Vec::new();
    for setting in SETTINGS {
        let Some(value) = lookup(&merged, &setting.path()) else {
            rows.push(SettingRow {
                name: setting.key.to_owned(),
                value: "-".to_owned(),
                source: SettingSource::Default,
            });
            continue;
        };
        for (path, value) in leaves(setting.path(), value) {
            let is_secret = setting.key == "keys" || is_mcp_secret(&path);
            rows.push(SettingRow {
                name: path.join("."),
                value: if is_secret { "[key]".to_owned() } else { excerpt(&value.to_string(), MAX_VALUE_BYTES) },
                source: env.layers().source(&path).unwrap_or(SettingSource::Default),
            });
        }
    }
    rows
}
