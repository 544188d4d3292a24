//! `/mcp`

use kinglet_mcp::Definition;
use serde_json::{Map, Value};

use super::config::{Scope, edit};
use super::words::{first_word, words};
use super::{Command, Outcome, Takes, usage};
use crate::automation::expand::Values;
use crate::chat::{Chat, attach};
use crate::settings::layers::Source;
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::{count, opening};

pub const COMMANDS: &[Command] = &[Command {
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
    takes: Takes::Written(&["list", "connect", "add", "tools", "call", "disconnect", "rm"]),
    run: mcp,
}];

fn mcp(chat: &mut Chat, arguments: &str) -> Outcome {
    let filled = Vec::from_iter(words(arguments).into_iter().map(|word| Values::of(chat).fill(word)));
    match Vec::from_iter(filled.iter().map(String::as_str))[..] {
        [] | ["list"] => {
            chat.mcp.follow(&chat.session);
            if chat.mcp.rows().is_empty() {
                return Ok("There are no MCP servers; `/mcp add NAME COMMAND` adds one.".to_owned());
            }
            chat.session.user.table(["SERVER", "STATE", "WHERE"], chat.mcp.rows());
            Ok(String::new())
        }
        ["tools", ref names @ ..] => {
            chat.mcp.list_tools(&chat.session);
            let tools = chat.mcp.tools.iter().filter(|tool| names.is_empty() || names.contains(&tool.server.as_str()));
            let rows = Vec::from_iter(tools.map(|it| {
                [it.signature().replacen(&it.name, &format!("{}/{}", it.server, it.tool.name), 1), it.gist()]
            }));
            if rows.is_empty() {
                return Err(Stop::not_achieved("there are no such tools; /mcp lists the servers"));
            }
            chat.session.user.table(["TOOL", "PURPOSE"], rows);
            Ok(String::new())
        }
        ["call", name, ..] => call(chat, name, first_word(first_word(arguments).1).1),
        ["connect", name, ref place @ ..] => connect(chat, name, place, false),
        ["add", name, ref place @ ..] if !place.is_empty() => connect(chat, name, place, true),
        [action @ ("disconnect" | "rm"), name] => disconnect(chat, name, action == "rm"),
        _ => Err(usage("mcp")),
    }
}

fn key(chat: &Chat, name: &str) -> Result<Key, Stop> {
    chat.session.require_user("start or stop an MCP server")?;
    match !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it)) {
        true => Ok(Key::known(&format!("mcp.servers.{name}"))),
        false => Err(Stop::bad_usage("give the server a name of letters, digits and dashes, and then its command")),
    }
}

/// A server that does not start is not kept.
fn connect(chat: &mut Chat, name: &str, place: &[&str], is_kept: bool) -> Outcome {
    let (key, before) = (key(chat, name)?, chat.session.layers.clone());
    let value = Definition::of_words(place).map(toml::Value::try_from).transpose().map_err(Stop::bad_usage)?;
    if let Some(value) = &value {
        chat.session.forget(&key.path)?;
        chat.session.set(&key, value.clone())?;
    }
    let connected = chat.mcp.connect(&chat.session, name).inspect_err(|_| chat.session.layers = before);
    chat.session.settle()?;
    let tools = count(connected?, "tool");
    if is_kept {
        edit(&mut chat.session, Scope::Own, &[(key.path, value)])?;
    }
    Ok(format!("Connected to {name}, which has {tools}{}.", if is_kept { ", and saved it" } else { "" }))
}

fn disconnect(chat: &mut Chat, name: &str, is_removed: bool) -> Outcome {
    let key = key(chat, name)?;
    match chat.session.layers.source(&key.path) {
        None => return Err(Stop::bad_usage(format!("there is no MCP server {name}; /mcp lists them"))),
        Some(Source::Project) if is_removed => edit(&mut chat.session, Scope::Project, &[(key.path.clone(), None)])?,
        Some(_) if is_removed => edit(&mut chat.session, Scope::Own, &[(key.path.clone(), None)])?,
        Some(_) => {}
    }
    if is_removed {
        chat.session.forget(&key.path)?;
    }
    chat.mcp.disconnected.extend((!is_removed).then(|| name.to_owned()));
    chat.mcp.follow(&chat.session);
    Ok(format!("{} {name}.", if is_removed { "Removed" } else { "Disconnected from" }))
}

fn call(chat: &mut Chat, name: &str, json: &str) -> Outcome {
    chat.mcp.list_tools(&chat.session);
    let unknown = || Stop::bad_usage(format!("there is no tool {}; `/mcp tools` lists them", opening(name, 80)));
    let tool = chat.mcp.find(name).cloned().ok_or_else(unknown)?;
    let arguments: Map<String, Value> =
        serde_json::from_str(if json.is_empty() { "{}" } else { json }).map_err(|error| {
            Stop::bad_usage(format!(
                "the arguments are no JSON object ({error}); write them as {{\"path\": \"{{{{file}}}}\"}}"
            ))
        })?;
    let arguments = tool.typed(arguments.into_iter().map(|(name, value)| (name, filled(chat, value))).collect());
    let reply = chat.mcp.call(&chat.session, &tool, arguments, chat.session.manner.origin)?;
    chat.session.user.output(&reply.text);
    chat.automation.last_output = Some(reply.text.clone());
    let entry = attach::output(chat, &format!("Result of {name}"), &reply.text, "");
    chat.add(entry);
    match reply.images.len() {
        _ if reply.is_error => Err(Stop::not_achieved(format!("{name} failed"))),
        0 => Ok(String::new()),
        images => Ok(format!("Left out: {}, which only agent mode passes on.", count(images, "image"))),
    }
}

/// A variable goes into a string that has been read, so it cannot become JSON.
fn filled(chat: &Chat, value: Value) -> Value {
    match value {
        Value::String(text) => Values::of(chat).fill(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| filled(chat, item)).collect(),
        Value::Object(members) => {
            Value::Object(members.into_iter().map(|(name, it)| (name, filled(chat, it))).collect())
        }
        other => other,
    }
}
