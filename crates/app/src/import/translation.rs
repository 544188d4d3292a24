//! Translates the settings files of 1bcoder, aicoder and verysmolcode into Kinglet's names and values.

use kinglet_base::Result;
use kinglet_mcp::ServerDefinition;
use kinglet_model::Host;
use kinglet_session::legacy;
use kinglet_session::library::LibraryFile;
use kinglet_session::settings::leaves;
use serde_json::{Value as Json, json};
use std::path::Path;
use toml::{Table, Value};
use yaml_rust2::{Yaml, YamlLoader};

use super::sources::{damaged, items, string};

/// The default settings of aicoder and verysmolcode. Both tools write their defaults into their files, so a value that
/// equals its default is not taken as the user's choice, and is not imported.
const DEFAULTS: &str = include_str!("../../data/imported_defaults.toml");
/// The default context window in earlier versions of aicoder.
const EARLIER_DEFAULT_WINDOW: i64 = 131_072;
/// This is aicoder's default server.
const LM_STUDIO: &str = "http://localhost:1234/v1";
/// Settings that are not imported under their own names, since Kinglet lacks them or gives them another meaning.
const UNUSED: [&str; 6] =
    ["model.provider", "model.api_key", "system_prompt", "max_conversation_tokens", "auto", "model.base_url"];
/// These settings of 1bcoder's run programs.
const PROGRAM_KEYS: [&str; 2] = ["procs", "hooks"];

/// Values, each under a dotted name that Kinglet's settings may know.
pub type NamedValues = Vec<(String, Value)>;

/// What 1bcoder's settings file holds.
#[derive(Default)]
pub struct OnebcoderSettings {
    /// Whether 1bcoder applies the values at each start.
    pub is_in_use: bool,
    pub values: NamedValues,
}

/// Translates 1bcoder's settings `file`, which holds `text`.
pub fn of_onebcoder(file: &Path, text: &str) -> Result<OnebcoderSettings> {
    let mut table = legacy::parse(&LibraryFile::Own(file.to_owned()), text)?;
    let is_in_use = table.remove("auto") == Some(true.into());
    // If 1bcoder did not apply this file at startup, its processors and hooks did not run automatically. Importing them
    // would make them do so.
    if !is_in_use {
        table.retain(|name, _| !PROGRAM_KEYS.contains(&name));
    }
    Ok(OnebcoderSettings { is_in_use, values: flatten(&table.into()) })
}

/// Translates verysmolcode's `config.json`.
pub fn of_verysmolcode(file: Json) -> NamedValues {
    chosen_values("verysmolcode", file)
}

/// Translates verysmolcode's `mcp_servers.json`.
pub fn of_verysmolcode_servers(file: &Json) -> NamedValues {
    items(&file["servers"]).iter().filter_map(|server| mcp_server(string(&server["name"]), server)).collect()
}

/// Translates verysmolcode's `telegram.json`.
pub fn of_verysmolcode_telegram(file: &Json) -> NamedValues {
    flatten_json(json!({
        "keys": {"telegram": file["bot_token"]},
        "telegram": {"chat": file["chat_id"], "enabled": file["enabled"]},
    }))
}

/// Translates aicoder's settings `file`, which holds `text`.
pub fn of_aicoder(file: &Path, text: &str) -> Result<NamedValues> {
    let documents = YamlLoader::load_from_str(text).map_err(|error| damaged(file, error))?;
    let Some(Json::Object(mut given)) = documents.first().map(json_of_yaml) else { return Ok(Vec::new()) };
    let mcp = given.remove("mcp").unwrap_or_default();
    let model = given.get("model").cloned().unwrap_or_default();
    let mut values = chosen_values("aicoder", given.into());
    values.retain(|(name, value)| name != "model.context_length" || value.as_integer() != Some(EARLIER_DEFAULT_WINDOW));
    add_aicoder_model(&mut values, &model);
    if let Some(servers) = mcp["servers"].as_object() {
        values.extend(servers.iter().filter_map(|(name, server)| mcp_server(name, server)));
    }
    Ok(values)
}

/// Adds the host and the model together if the user changed either from its default. Also adds any API key for that
/// host.
fn add_aicoder_model(values: &mut NamedValues, model: &Json) {
    let url = model["base_url"].as_str().unwrap_or(LM_STUDIO).trim_end_matches('/');
    let host = openai_host(url);
    if url != LM_STUDIO || values.iter().any(|(name, _)| name == "model.name") {
        values.retain(|(name, _)| name != "model.name");
        values.push(("host".to_owned(), host.as_str().into()));
        if let Some(name) = model["name"].as_str() {
            values.push(("model".to_owned(), name.into()));
        }
    }
    let key = string(&model["api_key"]);
    if !key.is_empty()
        && let Ok(Host::Server(address)) = host.parse()
    {
        values.push((format!("keys.{}", address.authority()), key.into()));
    }
}

/// Converts the URL of an OpenAI-compatible server into a `host` setting. A URL that does not end in `/v1` gets the
/// `openai://` scheme, since Kinglet would otherwise take it for an Ollama server.
fn openai_host(url: &str) -> String {
    if url.ends_with("/v1") {
        return url.to_owned();
    }
    let without_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    format!("openai://{without_scheme}")
}

/// Translates the definition of an MCP server that is started by a command. Returns `None` for any other kind.
fn mcp_server(name: &str, given: &Json) -> Option<(String, Value)> {
    let as_text = |value: &Json| value.as_str().map_or(value.to_string(), str::to_owned);
    let command = given["command"].as_str()?.to_owned();
    let args = items(&given["args"]).iter().map(as_text).collect();
    let mut server = ServerDefinition { command, args, ..Default::default() };
    if let Some(variables) = given["env"].as_object() {
        server.env = variables.iter().map(|(name, value)| (name.clone(), as_text(value))).collect();
    }
    Some((format!("mcp.servers.{name}"), Value::try_from(server).ok()?))
}

/// Returns those of a tool's `settings` that differ from its defaults, and that Kinglet may have a use for.
fn chosen_values(tool: &str, settings: Json) -> NamedValues {
    let all_defaults: Table = DEFAULTS.parse().unwrap_or_default();
    let defaults = all_defaults.get(tool).map(flatten).unwrap_or_default();
    let mut values = flatten_json(settings);
    values.retain(|entry| !defaults.contains(entry));
    values.retain(|(name, _)| !UNUSED.contains(&name.as_str()));
    values
}

fn flatten(value: &Value) -> NamedValues {
    leaves(Vec::new(), value).into_iter().map(|(path, value)| (path.join("."), value.clone())).collect()
}

/// Lists the values in a JSON object. Anything but an object has none.
fn flatten_json(mut json: Json) -> NamedValues {
    remove_nulls(&mut json);
    match Value::try_from(json) {
        Ok(table @ Value::Table(_)) => flatten(&table),
        _ => Vec::new(),
    }
}

/// Removes the members that are null, which TOML cannot hold.
fn remove_nulls(json: &mut Json) {
    match json {
        Json::Object(members) => {
            members.retain(|_, value| !value.is_null());
            members.values_mut().for_each(remove_nulls);
        }
        Json::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}

fn json_of_yaml(yaml: &Yaml) -> Json {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(json_of_yaml).collect(),
        Yaml::Hash(members) => {
            members.iter().filter_map(|(name, value)| Some((name.as_str()?, json_of_yaml(value)))).collect()
        }
        _ => Json::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_openai_server_is_not_taken_for_ollama() {
        for (url, host) in [
            ("http://localhost:8000/v1", "http://localhost:8000/v1"),
            ("http://localhost:8000", "openai://localhost:8000"),
            ("localhost:8000", "openai://localhost:8000"),
        ] {
            assert_eq!(openai_host(url), host);
        }
    }

    #[test]
    fn a_null_is_no_value() {
        let values = flatten_json(json!({"a": null, "b": {"c": null, "d": 1}}));
        assert_eq!(values, [("b.d".to_owned(), Value::Integer(1))]);
    }
}
