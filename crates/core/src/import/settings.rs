//! The three tools' own settings, as Kinglet's.

use kinglet_model::Host;
use serde_json::{Value as Json, json};
use std::path::Path;
use toml::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::{Folders, Report, damaged, items, json, text, words};
use crate::automation::legacy;
use crate::automation::library::File;
use crate::commands::{Scope, edit_settings};
use crate::session::Session;
use crate::settings::layers::{Source, leaves, lookup};
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::opening;

/// Both tools write out their defaults, which are then no choice of the user's.
const DEFAULTS: &str = include_str!("../../data/imported_defaults.toml");
const EARLIER_DEFAULT_WINDOW: i64 = 131_072;
const LM_STUDIO: &str = "http://localhost:1234/v1";
/// They mean something else here, or nothing.
const UNUSED: [&str; 6] =
    ["model.provider", "model.api_key", "system_prompt", "max_conversation_tokens", "auto", "model.base_url"];
/// What a model may do unasked is decided anew.
const AUTHORITY: [&str; 3] = ["shell.confirmation", "files.confirmation", "sandbox.enabled"];

/// Each by a name that [`Key::find`] may know.
type Values = Vec<(String, Value)>;

pub fn bring(session: &mut Session, folders: &Folders, report: &mut Report) -> Result<(), Stop> {
    let (is_in_use, onebcoder) = report.despite(of_onebcoder(session, &folders.onebcoder.join(legacy::FILE)));
    let mut found = vec![
        ("aicoder", of_aicoder(session, &folders.aicoder.join("config.yaml"))),
        ("verysmolcode", json(session, &folders.verysmolcode.join("config.json")).map(|it| chosen("verysmolcode", it))),
        ("verysmolcode", json(session, &folders.verysmolcode.join("mcp_servers.json")).map(|it| listed_servers(&it))),
        ("verysmolcode", json(session, &folders.verysmolcode.join("telegram.json")).map(|it| telegram(&it))),
    ];
    found.insert(if is_in_use { 0 } else { found.len() }, ("1bcoder", Ok(onebcoder)));
    for (tool, values) in found {
        let (values, own) = (report.despite(values), session.layers.merged(|source| source == Source::User));
        // A model's name means nothing on another host.
        let has_model = ["host", "model", "routes"].iter().any(|name| own.contains_key(*name));
        let (mut edits, mut tried) = (Vec::new(), session.layers.clone());
        for (name, value) in values {
            let Some(key) = Key::find(&name) else {
                report.add(tool, opening(&name, 60), "left; Kinglet has no such setting");
                continue;
            };
            let is_secret = ["keys", "mcp.servers"].contains(&key.setting.key);
            let shown = if is_secret { String::new() } else { format!(" = {}", opening(&value.to_string(), 50)) };
            let outcome = match lookup(&own, &key.path) {
                Some(same) if *same == value => "set already".to_owned(),
                Some(_) => "left; Kinglet has another value".to_owned(),
                None if has_model && ["host", "model", "context.window"].contains(&key.setting.key) => {
                    "left; Kinglet has another model".to_owned()
                }
                None if key.setting.key == "telegram.enabled" => {
                    "left; `/telegram on` also sends diffs there".to_owned()
                }
                None if key.setting.key == "telegram.chat" && value.as_integer() < Some(0) => {
                    "left; pair a group with `/telegram setup`".to_owned()
                }
                None if AUTHORITY.contains(&key.setting.key) => "left; `/config set` grants it".to_owned(),
                None => match tried.set(Source::User, &key, value.clone()) {
                    Ok(()) => {
                        edits.push((key.path.clone(), Some(value)));
                        "set".to_owned()
                    }
                    Err(fault) => format!("left; {fault}"),
                },
            };
            report.add(tool, format!("{}{shown}", key.name()), outcome);
        }
        if !edits.is_empty() {
            edit_settings(session, Scope::Own, &edits)?;
        }
    }
    Ok(())
}

fn flattened(value: &Value) -> Values {
    leaves(Vec::new(), value).into_iter().map(|(path, value)| (path.join("."), value.clone())).collect()
}

/// With whether it applies at 1bcoder's start.
fn of_onebcoder(session: &Session, file: &Path) -> Result<(bool, Values), Stop> {
    let mut table = legacy::parse(&File::Own(file.to_owned()), &text(session, file)?.unwrap_or_default())?;
    let is_in_use = table.remove("auto") == Some(true.into());
    // Programs that did not run at each start must not begin to.
    if !is_in_use {
        table.retain(|name, _| !["procs", "hooks"].contains(&name));
    }
    Ok((is_in_use, flattened(&table.into())))
}

/// TOML has no null.
fn toml_of(mut json: Json) -> Option<Value> {
    fn prune(json: &mut Json) {
        json.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
        json.as_object_mut().into_iter().flat_map(|members| members.values_mut()).for_each(prune);
        json.as_array_mut().into_iter().flatten().for_each(prune);
    }
    prune(&mut json);
    Value::try_from(json).ok()
}

fn json_of(yaml: &Yaml) -> Json {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(json_of).collect(),
        Yaml::Hash(members) => {
            members.iter().filter_map(|(name, value)| Some((name.as_str()?, json_of(value)))).collect()
        }
        _ => Json::Null,
    }
}

/// Those that differ from the tool's defaults.
fn chosen(tool: &str, settings: Json) -> Values {
    let defaults = DEFAULTS
        .parse::<toml::Table>()
        .ok()
        .and_then(|mut all| all.remove(tool))
        .as_ref()
        .map(flattened)
        .unwrap_or_default();
    let mut values = toml_of(settings).filter(Value::is_table).as_ref().map(flattened).unwrap_or_default();
    values.retain(|entry| !defaults.contains(entry) && !UNUSED.contains(&entry.0.as_str()));
    values
}

fn server(name: &str, given: &Json) -> Option<(String, Value)> {
    let as_text = |value: &Json| value.as_str().map_or(value.to_string(), str::to_owned);
    let server = kinglet_mcp::Definition {
        command: given["command"].as_str()?.to_owned(),
        args: items(&given["args"]).iter().map(as_text).collect(),
        env: given["env"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.clone(), as_text(value)))
            .collect(),
        ..Default::default()
    };
    Some((format!("mcp.servers.{name}"), Value::try_from(server).ok()?))
}

fn listed_servers(file: &Json) -> Values {
    items(&file["servers"]).iter().filter_map(|it| server(words(&it["name"]), it)).collect()
}

fn telegram(file: &Json) -> Values {
    let named = json!({"keys": {"telegram": file["bot_token"]}, "telegram": {"chat": file["chat_id"], "enabled": file["enabled"]}});
    toml_of(named).as_ref().map(flattened).unwrap_or_default()
}

fn of_aicoder(session: &Session, file: &Path) -> Result<Values, Stop> {
    let documents =
        YamlLoader::load_from_str(&text(session, file)?.unwrap_or_default()).map_err(|error| damaged(file, error))?;
    let Some(Json::Object(mut given)) = documents.first().map(json_of) else { return Ok(Vec::new()) };
    let (servers, model) = (given.remove("mcp").unwrap_or_default(), given.get("model").cloned().unwrap_or_default());
    let mut values = chosen("aicoder", given.into());
    values.retain(|(name, value)| {
        (name.as_str(), value.as_integer()) != ("model.context_length", Some(EARLIER_DEFAULT_WINDOW))
    });
    let url = model["base_url"].as_str().unwrap_or(LM_STUDIO).trim_end_matches('/');
    // Kinglet would take a URL that does not end in `/v1` for Ollama's.
    let host = if url.ends_with("/v1") {
        url.to_owned()
    } else {
        format!("openai://{}", url.split_once("://").map_or(url, |it| it.1))
    };
    if url != LM_STUDIO || values.iter().any(|(name, _)| name == "model.name") {
        values.retain(|(name, _)| name != "model.name");
        values.push(("host".to_owned(), host.as_str().into()));
        values.extend(model["name"].as_str().map(|name| ("model".to_owned(), name.into())));
    }
    if let (Ok(Host::Server(address)), Some(key)) =
        (host.parse(), model["api_key"].as_str().filter(|key| !key.is_empty()))
    {
        values.push((format!("keys.{}", address.authority()), key.into()));
    }
    values.extend(servers["servers"].as_object().into_iter().flatten().filter_map(|(name, it)| server(name, it)));
    Ok(values)
}
