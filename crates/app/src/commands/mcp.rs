//! `/mcp`, which starts and stops MCP servers, and calls their tools.

use kinglet_agent::attach;
use kinglet_agent::mcp::McpServers;
use kinglet_automation::Interpreter;
use kinglet_automation::expand::Values;
use kinglet_base::wording::{count, excerpt};
use kinglet_base::{Error, Result};
use kinglet_mcp::ServerDefinition;
use kinglet_session::Env;
use kinglet_session::config::{SettingsFile, edit};
use kinglet_session::settings::{SettingKey, SettingSource};
use kinglet_session::words::{first_word, words};
use kinglet_workspace::Authority;
use serde_json::{Map, Value};

use super::row::{Filling, SlashCommand, Takes};
use super::table::usage;

/// A message quotes at most this many bytes of an unknown name.
const MAX_QUOTED_BYTES: usize = 80;

pub const COMMANDS: &[SlashCommand] = &[SlashCommand {
    name: "mcp",
    aliases: &["mcp-add add", "mcp-rm rm"],
    forms: &[
        ("", "List the MCP servers"),
        ("connect NAME [COMMAND...|URL]", "Start one, until Kinglet ends"),
        ("add NAME COMMAND...|URL", "The same, and keep it in your settings"),
        ("tools [NAME]", "List their tools"),
        ("call NAME/TOOL [JSON]", "Call a tool, and show the model its result"),
        ("disconnect NAME", "Stop one, and take its tools away"),
        ("rm NAME", "The same, and remove it from your settings"),
    ],
    takes: Takes::Keyword(&["list", "connect", "add", "tools", "call", "disconnect", "rm"]),
    filling: Filling::ByHandler,
    run,
    ..SlashCommand::DEFAULT
}];

fn run(interpreter: &mut Interpreter, arguments: &str) -> Result<String> {
    let filled: Vec<_> = words(arguments).into_iter().map(|word| interpreter.values().fill(word)).collect();
    let words: Vec<_> = filled.iter().map(String::as_str).collect();
    let authority = interpreter.turn.authority;
    let env = &mut *interpreter.turn.env;
    let servers = &mut interpreter.turn.tools.mcp;
    match words[..] {
        [] | ["list"] => Ok(list_servers(env, servers)),
        ["tools", ref names @ ..] => list_tools(env, authority, servers, names),
        ["call", name, ..] => {
            let (_, after_action) = first_word(arguments);
            let (_, json) = first_word(after_action);
            call(interpreter, name, json)
        }
        ["connect", name, ref place @ ..] => {
            let tools = connect(env, authority, servers, name, place)?;
            Ok(format!("Connected to {name}, which has {}.", count(tools, "tool")))
        }
        ["add", name, ref place @ ..] if !place.is_empty() => add(env, authority, servers, name, place),
        ["disconnect", name] => disconnect(env, authority, servers, name),
        ["rm", name] => remove(env, authority, servers, name),
        _ => Err(usage("mcp")),
    }
}

fn list_servers(env: &Env, servers: &mut McpServers) -> String {
    servers.follow(env);
    let rows = servers.rows();
    if rows.is_empty() {
        return "There are no MCP servers; `/mcp add NAME COMMAND` adds one.".to_owned();
    }
    env.user.table(["SERVER", "STATE", "WHERE"], rows);
    String::new()
}

/// Lists the tools of the servers with those names, or of all.
fn list_tools(env: &Env, authority: Authority, servers: &mut McpServers, names: &[&str]) -> Result<String> {
    servers.list_tools(env, authority);
    let mut rows = Vec::new();
    for offered in servers.tools().iter().filter(|tool| names.is_empty() || names.contains(&tool.server.as_str())) {
        let typed_name = format!("{}/{}", offered.server, offered.tool.name);
        rows.push([offered.signature().replacen(&offered.name, &typed_name, 1), offered.gist()]);
    }
    if rows.is_empty() {
        return Err(Error::not_achieved("there are no such tools; /mcp lists the servers"));
    }
    env.user.table(["TOOL", "PURPOSE"], rows);
    Ok(String::new())
}

/// Returns the key of a server's setting, if the sender may change it.
fn setting_of(authority: Authority, name: &str) -> Result<SettingKey> {
    authority.require_user("start or stop an MCP server")?;
    if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter)) {
        return Err(Error::bad_usage("give the server a name of letters, digits and dashes, and then its command"));
    }
    Ok(SettingKey::known(&format!("mcp.servers.{name}")))
}

/// Turns `place`, the server's command line or URL, into the value of its setting. Returns `None` if neither is given.
fn definition(place: &[&str]) -> Result<Option<toml::Value>> {
    ServerDefinition::from_words(place).map(toml::Value::try_from).transpose().map_err(Error::bad_usage)
}

/// Starts a server, and returns the number of its tools. If it fails to start, the settings are restored.
fn connect(env: &mut Env, authority: Authority, servers: &mut McpServers, name: &str, place: &[&str]) -> Result<usize> {
    let key = setting_of(authority, name)?;
    let before = env.layers().clone();
    if let Some(value) = definition(place)? {
        env.forget(&key.path)?;
        env.set(authority, &key, value)?;
    }
    let connected = servers.connect(env, authority, name);
    if connected.is_err() {
        env.edit_layers(|layers| *layers = before)?;
    }
    connected
}

fn add(env: &mut Env, authority: Authority, servers: &mut McpServers, name: &str, place: &[&str]) -> Result<String> {
    let tools = connect(env, authority, servers, name, place)?;
    edit(env, authority, SettingsFile::Own, &[(setting_of(authority, name)?.path, definition(place)?)])?;
    Ok(format!("Connected to {name}, which has {}, and saved it.", count(tools, "tool")))
}

/// Returns the key of a server that is in the settings, and where it is set.
fn configured(env: &Env, authority: Authority, name: &str) -> Result<(SettingKey, SettingSource)> {
    let key = setting_of(authority, name)?;
    match env.layers().source(&key.path) {
        Some(source) => Ok((key, source)),
        None => Err(Error::bad_usage(format!("there is no MCP server {name}; /mcp lists them"))),
    }
}

fn disconnect(env: &Env, authority: Authority, servers: &mut McpServers, name: &str) -> Result<String> {
    configured(env, authority, name)?;
    servers.disconnected.insert(name.to_owned());
    servers.follow(env);
    Ok(format!("Disconnected from {name}."))
}

fn remove(env: &mut Env, authority: Authority, servers: &mut McpServers, name: &str) -> Result<String> {
    let (key, source) = configured(env, authority, name)?;
    let file = if source == SettingSource::Project { SettingsFile::Project } else { SettingsFile::Own };
    edit(env, authority, file, &[(key.path.clone(), None)])?;
    env.forget(&key.path)?;
    servers.follow(env);
    Ok(format!("Removed {name}."))
}

fn call(interpreter: &mut Interpreter, name: &str, json: &str) -> Result<String> {
    let turn = &mut interpreter.turn;
    turn.tools.mcp.list_tools(turn.env, turn.authority);
    let Some(tool) = turn.tools.mcp.find(name).cloned() else {
        let name = excerpt(name, MAX_QUOTED_BYTES);
        return Err(Error::bad_usage(format!("there is no tool {name}; `/mcp tools` lists them")));
    };
    let arguments = tool.typed(fill_members(&interpreter.values(), parse_arguments(json)?));

    let turn = &mut interpreter.turn;
    let reply = turn.tools.mcp.call(turn.env, turn.authority, &tool, arguments)?;
    turn.env.user.output(&reply.text);
    turn.env.user.set_last_output(reply.text.clone());
    let entry = attach::output(turn, &format!("Result of {name}"), &reply.text, "");
    turn.add(entry);
    if reply.is_error {
        return Err(Error::not_achieved(format!("{name} failed")));
    }
    match reply.images.len() {
        0 => Ok(String::new()),
        images => Ok(format!("Left out: {}, which only agent mode passes on.", count(images, "image"))),
    }
}

fn parse_arguments(json: &str) -> Result<Map<String, Value>> {
    if json.is_empty() {
        return Ok(Map::new());
    }
    serde_json::from_str(json).map_err(|error| {
        Error::bad_usage(format!(
            "the arguments are no JSON object ({error}); write them as {{\"path\": \"{{{{file}}}}\"}}"
        ))
    })
}

fn fill_members(values: &Values, members: Map<String, Value>) -> Map<String, Value> {
    members.into_iter().map(|(name, member)| (name, fill(values, member))).collect()
}

/// Substitutes variables in the strings of parsed JSON. Doing so after parsing keeps a variable's value from changing
/// the structure of the JSON.
fn fill(values: &Values, json: Value) -> Value {
    match json {
        Value::String(text) => values.fill(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| fill(values, item)).collect(),
        Value::Object(members) => Value::Object(fill_members(values, members)),
        other => other,
    }
}
