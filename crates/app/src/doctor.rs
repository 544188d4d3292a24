//! `kinglet doctor`: what the machine offers, and what the model really does when it is asked.

use kinglet_agent::status::describe_model;
use kinglet_base::wording::{count, excerpt, size};
use kinglet_base::{Error, Result};
use kinglet_model::routing::Purpose;
use kinglet_model::{ChatRequest, Lane, Message, ModelInfo, Reply, Role, ToolDeclaration, estimate_prompt};
use kinglet_session::models::{ModelCall, discover};
use kinglet_session::{Env, Models};
use kinglet_workspace::platform::{Sandbox, free_memory, processor};
use serde_json::{Value, json};

/// The model is asked to read this file, with the one tool that it is offered.
const FILE: &str = "notes.txt";
const TOOL_NAME: &str = "read_file";
/// The limit on a reply, which leaves room for a reasoning model to think before it answers.
const REPLY_TOKENS: usize = 400;
/// The report quotes at most this many bytes of the model's reply.
const MAX_QUOTED_REPLY: usize = 40;

/// Reports on the machine and the model. It fails unless the model answers and can call a tool in some way.
pub fn run(env: &Env, models: &mut Models) -> Result<String> {
    report_machine(env);
    let info = models.connect(env)?;
    let host = models.current().map_or(String::new(), |(route, _)| route.host.to_string());
    report(env, "model", format!("{} on {host} ({}), window {}", describe_model(&info), info.runner, info.window));
    check_reply(env, models)?;
    check_tools(env, models, &info)
}

fn report(env: &Env, topic: &str, finding: impl std::fmt::Display) {
    env.user.output(format!("{topic:10}{finding}"));
}

fn report_machine(env: &Env) {
    let engine = if env.has_engine() { "with" } else { "without" };
    report(env, "kinglet", format!("{}, {engine} the embedded engine", env!("CARGO_PKG_VERSION")));
    report(env, "settings", env.own_settings_file().display());
    report(env, "cpu", processor());
    report(env, "memory", format!("{} free", size(free_memory())));
    report(env, "sandbox", describe_sandbox(env));
    report(env, "servers", describe_servers(env));
}

fn describe_sandbox(env: &Env) -> String {
    let gate = env.gate();
    match Sandbox::available().next() {
        _ if gate.unconfined => "turned off, so tests run with all your rights".to_owned(),
        None => "none works here, so `fix` asks before it runs tests; on Linux, install bubblewrap".to_owned(),
        Some(_) if gate.network => "confines writes; the network is allowed".to_owned(),
        Some(sandbox) => {
            let sockets = if sandbox.hides_local_services() { "and" } else { "but not all" };
            format!("{sandbox:?} confines writes, and hides the network {sockets} local services")
        }
    }
}

fn describe_servers(env: &Env) -> String {
    let servers: Vec<String> = discover(env)
        .into_iter()
        .map(|(host, offers)| format!("{host} with {}", count(offers.len(), "model")))
        .collect();
    if servers.is_empty() { "none on the usual ports".to_owned() } else { servers.join("; ") }
}

fn check_reply(env: &Env, models: &mut Models) -> Result<()> {
    let Reply { text, usage, .. } = send(env, models, request("Name the days of the week, on one line."))?;
    let speed = usage.tokens_per_second().map_or(String::new(), |speed| format!(", then {speed:.0} tokens a second"));
    let text = excerpt(&text, MAX_QUOTED_REPLY);
    report(env, "reply", format!("\"{text}\" after {:.1} s{speed}", usage.reading_seconds));
    Ok(())
}

/// Checks that the model can call a tool: through the server's native tool calling, or failing that, as JSON in the
/// text of its reply.
fn check_tools(env: &Env, models: &mut Models, info: &ModelInfo) -> Result<String> {
    let Err(fault) = try_native_call(env, models, info) else {
        report(env, "tools", "native calls work");
        return Ok("The model answers and calls tools.".to_owned());
    };
    if can_call_as_text(env, models) {
        report(env, "tools", format!("native calls {fault}; calls written as JSON work"));
        return Ok("The model answers, and calls tools as text.".to_owned());
    }
    report(env, "tools", format!("native calls {fault}; calls written as JSON do not work"));
    Err(Error::not_achieved(
        "the model answers, but did not call a tool; it will do for chat and repair, and a larger one for more",
    ))
}

/// Asks the model for a native tool call. An error is a phrase that completes the sentence "native calls ...".
fn try_native_call(env: &Env, models: &mut Models, info: &ModelInfo) -> Result<(), String> {
    if !info.calls_tools {
        return Err("are not offered for this model".to_owned());
    }
    let request = ChatRequest { tools: vec![reading_tool()], ..request(&tool_question()) };
    let reply = send(env, models, request).map_err(|error| format!("failed ({})", error.message))?;
    if reply.calls.iter().any(|call| is_right_call(&call.name, &json_in(&call.arguments))) {
        Ok(())
    } else {
        Err("are offered, but the model made none that was right".to_owned())
    }
}

fn can_call_as_text(env: &Env, models: &mut Models) -> bool {
    let tool = reading_tool();
    let properties = json!({"name": {"enum": [tool.name]}, "arguments": tool.parameters});
    let schema = json!({"type": "object", "properties": properties, "required": ["name", "arguments"]});
    let prompt = format!(include_str!("../prompts/call_as_text.txt"), tool = json!(tool), question = tool_question());
    let Ok(reply) = send(env, models, ChatRequest { schema: Some(schema), ..request(&prompt) }) else { return false };
    let call = json_in(&reply.text);
    is_right_call(call["name"].as_str().unwrap_or_default(), &call["arguments"])
}

fn reading_tool() -> ToolDeclaration {
    let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    ToolDeclaration { name: TOOL_NAME.to_owned(), description: "Returns the text of a file.".to_owned(), parameters }
}

fn tool_question() -> String {
    format!("Use the tool to read the file {FILE}.")
}

fn is_right_call(name: &str, arguments: &Value) -> bool {
    name == TOOL_NAME && arguments["path"].as_str().is_some_and(|path| path.ends_with(FILE))
}

fn request(text: &str) -> ChatRequest {
    ChatRequest { max_tokens: REPLY_TOKENS, lane: Lane::Side, ..ChatRequest::new(vec![Message::new(Role::User, text)]) }
}

fn send(env: &Env, models: &mut Models, request: ChatRequest) -> Result<Reply> {
    let build = |_| (request.clone(), estimate_prompt(&request.messages));
    let cancel = &env.user.cancel;
    let call = ModelCall { purpose: Purpose::Fast, build: &build, key_files: &[], unmasked: "", cancel };
    Ok(models.send(env, &call, &mut |_| {})?.reply)
}

/// Parses `text` from its first brace to its last, as a server that enforces no schema may add prose.
fn json_in(text: &str) -> Value {
    let object = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
    object.and_then(|object| serde_json::from_str(object).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_among_prose() {
        for (text, is_right) in [
            (r#"{"path": "notes.txt"}"#, true),
            (r#"Here it is: {"path": "./notes.txt"} Done."#, true),
            (r#"{"path": "other.txt"}"#, false),
            ("} notes.txt {", false),
        ] {
            assert_eq!(is_right_call(TOOL_NAME, &json_in(text)), is_right, "{text}");
        }
    }
}
