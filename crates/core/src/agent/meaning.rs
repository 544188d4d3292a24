//! What a reply asks to have done, whether its calls came apart from its text or inside it.

use kinglet_model::reading::{self, Unreadable};
use kinglet_model::{Finish, ToolCall};
use serde_json::{Value, json};

use crate::chat::Chat;
use crate::chat::turn::Heard;
use crate::tools::{self, Arguments};

pub struct Step {
    pub name: String,
    pub arguments: Result<Arguments, Unreadable>,
    /// A native call, which its result must name.
    pub call: Option<ToolCall>,
}

#[derive(Default)]
pub struct Meaning {
    pub steps: Vec<Step>,
    /// How much of the reply is for the user.
    pub prose: usize,
    pub has_examples: bool,
}

pub fn is_tool(chat: &Chat, name: &str) -> bool {
    tools::find(name).is_some() || chat.mcp.find(name).is_some()
}

/// Also makes the reply fit to be stored: arguments become valid JSON, and what follows the last call goes.
pub fn meaning(chat: &Chat, heard: &mut Heard, request: &str) -> Meaning {
    let reply = &mut heard.reply;
    if !reply.calls.is_empty() {
        let steps = reply.calls.iter_mut().map(|call| {
            let (name, arguments) = (reading::tool_name(&call.name), reading::arguments(&call.arguments));
            let plain: String =
                name.chars().filter(|c| c.is_ascii_alphanumeric() || "_-".contains(*c)).take(64).collect();
            call.name = if plain.is_empty() { "unnamed".to_owned() } else { plain };
            if !call.arguments.parse::<Value>().is_ok_and(|given| given.is_object()) {
                call.arguments = json!(arguments.clone().unwrap_or_default()).to_string();
            }
            let answered = ToolCall { arguments: String::new(), ..call.clone() };
            Step { name: call.name.clone(), arguments: arguments.map(Arguments), call: Some(answered) }
        });
        return Meaning { steps: steps.collect(), prose: reply.text.len(), has_examples: false };
    }
    let reading = reading::read(&reply.text, request, reply.finish == Finish::Length, &|name| is_tool(chat, name));
    let calls = reading.calls.into_iter().map(|call| (call.name, Arguments(call.arguments)));
    let calls = calls.filter(|(name, arguments)| tools::is_applicable(&chat.session, name, arguments));
    let calls = calls
        .map(|(name, arguments)| (name, Ok(arguments)))
        .chain(reading.fault.map(|fault| ("call".to_owned(), Err(fault))));
    let steps = Vec::from_iter(calls.map(|(name, arguments)| Step { name, arguments, call: None }));
    if steps.is_empty() {
        return Meaning { prose: reply.text.len(), has_examples: reading.has_examples, ..Meaning::default() };
    }
    // A closing tag or fence stays, so that the model sees its own call whole.
    let after = &reply.text[reading.span.end..];
    let closer = after.len() - after.trim_start().len()
        + after
            .trim_start()
            .lines()
            .next()
            .filter(|line| line.starts_with(['<', '`', ']']) && line.len() < 30)
            .map_or(0, str::len);
    if !after[closer..].trim().is_empty() {
        reply.text.truncate(reading.span.end + closer);
        reply.signed = None;
    }
    Meaning { steps, prose: 0, has_examples: false }
}

pub fn advice(fault: Unreadable) -> &'static str {
    match fault {
        Unreadable::CutOff => "your call was cut off, so it was not run; send it again, with a smaller change",
        Unreadable::Malformed => {
            "your call could not be read, so it was not run; send it as valid JSON, with \\\" for each quote inside a string"
        }
    }
}

/// Leaves a model that writes its calls as text no other reply than one of `names`.
pub fn schema(names: &[&str]) -> Value {
    let calls = names.iter().filter_map(|name| tools::find(name)).map(|tool| {
        json!({"type": "object", "properties": {"name": {"const": tool.name}, "arguments": tool.declaration().parameters}, "required": ["name", "arguments"]})
    });
    json!({"anyOf": Vec::from_iter(calls)})
}
