//! `kinglet doctor`: what the machine offers, and what the model really does when it is asked.

use kinglet_model::routing::Purpose;
use kinglet_model::{ChatRequest, Lane, Message, Reply, Role, Tool, estimate_prompt};
use kinglet_workspace::platform::{Sandbox, free_memory, processor};
use serde_json::{Value, json};

use crate::chat::described;
use crate::providers::{Call, Providers, discover};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, opening, size};

const FILE: &str = "notes.txt";
/// Room for a model that thinks first.
const REPLY_TOKENS: usize = 400;

pub fn run(session: &Session, providers: &mut Providers) -> Result<String, Stop> {
    let report = |topic: &str, finding: String| session.user.output(format!("{topic:10}{finding}"));
    let engine = if session.store.is_some() { "with" } else { "without" };
    report("kinglet", format!("{}, {engine} the embedded engine", env!("CARGO_PKG_VERSION")));
    report("settings", session.own_settings_file().display().to_string());
    report("cpu", processor());
    report("memory", format!("{} free", size(free_memory())));
    report("sandbox", sandbox(session));
    let servers =
        discover(session).into_iter().map(|(host, offers)| format!("{host} with {}", count(offers.len(), "model")));
    let servers = Vec::from_iter(servers).join("; ");
    report("servers", if servers.is_empty() { "none on the usual ports".to_owned() } else { servers });

    let info = providers.connect(session)?.info().clone();
    let host = providers.current().map_or(String::new(), |(route, _)| route.host.to_string());
    report("model", format!("{} on {host} ({}), window {}", described(&info), info.runner, info.window));
    let mut ask = |text: &str, shape: &dyn Fn(ChatRequest) -> ChatRequest| -> Result<Reply, Stop> {
        let request = ChatRequest::new(vec![Message::new(Role::User, text)]);
        let request = shape(ChatRequest { max_tokens: REPLY_TOKENS, lane: Lane::Side, ..request });
        let build = |_| (request.clone(), estimate_prompt(&request.messages));
        let call =
            Call { purpose: Purpose::Fast, build: &build, key_files: &[], unmasked: "", cancel: &session.user.cancel };
        Ok(providers.send(session, &call, &mut |_| {})?.reply)
    };
    let Reply { text, usage, .. } = ask("Name the days of the week, on one line.", &|request| request)?;
    let speed = usage.tokens_a_second();
    let speed = speed.map_or(String::new(), |speed| format!(", then {speed:.0} tokens a second"));
    report("reply", format!("\"{}\" after {:.1} s{speed}", opening(&text, 40), usage.reading_seconds));

    let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    let tool = Tool { name: "read_file".to_owned(), description: "Returns the text of a file.".to_owned(), parameters };
    let question = format!("Use the tool to read the file {FILE}.");
    let is_right = |name: &str, arguments: &Value| {
        name == tool.name && arguments["path"].as_str().is_some_and(|it| it.ends_with(FILE))
    };
    let native =
        match info.calls_tools.then(|| ask(&question, &|request| ChatRequest { tools: vec![tool.clone()], ..request }))
        {
            None => "are not offered for this model".to_owned(),
            Some(Err(stop)) => format!("failed ({})", stop.message),
            Some(Ok(reply)) if reply.calls.iter().any(|call| is_right(&call.name, &parsed(&call.arguments))) => {
                report("tools", "native calls work".to_owned());
                return Ok("The model answers and calls tools.".to_owned());
            }
            Some(Ok(_)) => "are offered, but the model made none that was right".to_owned(),
        };
    let properties = json!({"name": {"enum": [tool.name]}, "arguments": tool.parameters});
    let schema = json!({"type": "object", "properties": properties, "required": ["name", "arguments"]});
    let prompt = format!(include_str!("../prompts/call_as_text.txt"), tool = json!(tool), question = question);
    let call = ask(&prompt, &|request| ChatRequest { schema: Some(schema.clone()), ..request })
        .map(|reply| parsed(&reply.text));
    let works = call.is_ok_and(|call| is_right(call["name"].as_str().unwrap_or_default(), &call["arguments"]));
    report(
        "tools",
        format!("native calls {native}; calls written as JSON {}", if works { "work" } else { "do not work" }),
    );
    match works {
        true => Ok("The model answers, and calls tools as text.".to_owned()),
        false => Err(Stop::not_achieved(
            "the model answers, but did not call a tool; it will do for chat and repair, and a larger one for more",
        )),
    }
}

/// From its first brace to its last, as a server that enforces no schema may add prose.
fn parsed(text: &str) -> Value {
    let object = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
    object.and_then(|object| serde_json::from_str(object).ok()).unwrap_or_default()
}

fn sandbox(session: &Session) -> String {
    match Sandbox::available().next() {
        _ if session.gate.unconfined => "turned off, so tests run with all your rights".to_owned(),
        None => "none works here, so `fix` asks before it runs tests; on Linux, install bubblewrap".to_owned(),
        Some(_) if session.gate.network => "confines writes; the network is allowed".to_owned(),
        Some(sandbox) => {
            let sockets = if sandbox.hides_local_services() { "and" } else { "but not all" };
            format!("{sandbox:?} confines writes, and hides the network {sockets} local services")
        }
    }
}
