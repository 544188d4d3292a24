//! Adds the settings of 1bcoder, aicoder and verysmolcode to the user's own settings file, without overriding anything
//! that the user has already chosen.

use kinglet_base::Result;
use kinglet_base::wording::excerpt;
use kinglet_session::config::{self, SettingsFile};
use kinglet_session::settings::{SettingKey, SettingSource, lookup};
use kinglet_session::{Env, legacy};
use kinglet_workspace::Authority;
use std::path::Path;
use toml::{Table, Value};

use super::report::ImportReport;
use super::sources::{ToolFolders, read_json, read_text};
use super::translation::{self, NamedValues};

/// These settings grant permissions, so they are never imported. The user must grant them again in Kinglet.
const PERMISSION_KEYS: [&str; 3] = ["shell.confirmation", "files.confirmation", "sandbox.enabled"];
/// The report does not show the values of these.
const SECRET_KEYS: [&str; 2] = ["keys", "mcp.servers"];
/// If the user's file sets any of these, the user has already chosen a model for Kinglet.
const MODEL_CHOICE_KEYS: [&str; 3] = ["host", "model", "routes"];
/// None of these is imported once the user has chosen a model. They only make sense together, since a model's name
/// means nothing on another host.
const MODEL_KEYS: [&str; 3] = ["host", "model", "context.window"];
/// The report shows at most this many bytes of an unknown name.
const MAX_SHOWN_NAME: usize = 60;
/// The report shows at most this many bytes of a value.
const MAX_SHOWN_VALUE: usize = 50;

/// Imports each tool's settings in turn. Where two of them disagree, the first wins.
pub fn import(env: &mut Env, authority: Authority, folders: &ToolFolders, report: &mut ImportReport) -> Result<()> {
    for (tool, values) in read_all(env, authority, folders, report) {
        let values = report.or_default(values);
        import_values(env, authority, tool, values, report)?;
    }
    Ok(())
}

/// Reads every settings file of the tools, and returns them in the order of their precedence.
fn read_all(
    env: &Env,
    authority: Authority,
    folders: &ToolFolders,
    report: &mut ImportReport,
) -> Vec<(&'static str, Result<NamedValues>)> {
    let text = |file: &Path| read_text(env, authority, file).map(Option::unwrap_or_default);
    let json = |name: &str| read_json(env, authority, &folders.verysmolcode.join(name));
    let file = folders.onebcoder.join(legacy::FILE);
    let onebcoder = report.or_default(text(&file).and_then(|text| translation::of_onebcoder(&file, &text)));
    let file = folders.aicoder.join("config.yaml");
    let mut found = vec![
        ("aicoder", text(&file).and_then(|text| translation::of_aicoder(&file, &text))),
        ("verysmolcode", json("config.json").map(translation::of_verysmolcode)),
        ("verysmolcode", json("mcp_servers.json").map(|file| translation::of_verysmolcode_servers(&file))),
        ("verysmolcode", json("telegram.json").map(|file| translation::of_verysmolcode_telegram(&file))),
    ];
    // 1bcoder's settings take precedence only if 1bcoder itself applies them at startup.
    let position = if onebcoder.is_in_use { 0 } else { found.len() };
    found.insert(position, ("1bcoder", Ok(onebcoder.values)));
    found
}

fn import_values(
    env: &mut Env,
    authority: Authority,
    tool: &str,
    values: NamedValues,
    report: &mut ImportReport,
) -> Result<()> {
    let own = env.layers().merged(|source| source == SettingSource::User);
    // Each value is first validated on a copy of the settings, so that an invalid one does not block the others.
    let mut trial = env.layers().clone();
    let mut edits = Vec::new();
    for (name, value) in values {
        let Some(key) = SettingKey::find(&name) else {
            report.add(tool, excerpt(&name, MAX_SHOWN_NAME), "left; Kinglet has no such setting");
            continue;
        };
        let description = describe(&key, &value);
        if let Some(reason) = reason_to_leave(&own, &key, &value) {
            report.add(tool, description, reason);
        } else if let Err(fault) = trial.set(SettingSource::User, &key, value.clone()) {
            report.add(tool, description, format!("left; {fault}"));
        } else {
            report.add(tool, description, "set");
            edits.push((key.path, Some(value)));
        }
    }
    if edits.is_empty() {
        return Ok(());
    }
    config::edit(env, authority, SettingsFile::Own, &edits)
}

fn describe(key: &SettingKey, value: &Value) -> String {
    if SECRET_KEYS.contains(&key.setting.key) {
        return key.name();
    }
    format!("{} = {}", key.name(), excerpt(&value.to_string(), MAX_SHOWN_VALUE))
}

/// Returns the reason not to add `value` to the user's `own` settings, or `None` if it should be added.
fn reason_to_leave(own: &Table, key: &SettingKey, value: &Value) -> Option<&'static str> {
    if let Some(current) = lookup(own, &key.path) {
        return Some(if current == value { "set already" } else { "left; Kinglet has another value" });
    }
    let has_model = MODEL_CHOICE_KEYS.iter().any(|name| own.contains_key(*name));
    // Telegram gives group chats negative ids.
    let may_be_group = value.as_integer().is_none_or(|id| id < 0);
    match key.setting.key {
        name if has_model && MODEL_KEYS.contains(&name) => Some("left; Kinglet has another model"),
        "telegram.enabled" => Some("left; `/telegram on` also sends diffs there"),
        "telegram.chat" if may_be_group => Some("left; pair a group with `/telegram setup`"),
        name if PERMISSION_KEYS.contains(&name) => Some("left; `/config set` grants it"),
        _ => None,
    }
}
