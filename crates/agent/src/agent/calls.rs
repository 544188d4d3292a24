//! Finds the tool calls in a reply. They are either native (structured data from the server) or written in its text.

use kinglet_base::Finish;
use kinglet_model::reading::{self, Unreadable};
use kinglet_model::{Reply, ToolCall};
use kinglet_session::Env;
use kinglet_workspace::Authority;
use serde_json::{Value, json};

use crate::declarations::ToolSpec;
use crate::mcp::McpServers;
use crate::tools::{self, Arguments};

/// Model servers reject tool names that are longer than this.
const MAX_NAME_BYTES: usize = 64;
/// A line after a call is taken for its closing tag or fence only if it is shorter than this.
const MAX_CLOSER_BYTES: usize = 30;

pub struct RequestedCall {
    pub name: String,
    pub arguments: Result<Arguments, Unreadable>,
    /// The native call without its arguments, so that the result can refer to it. `None` for a call written as text.
    pub native: Option<ToolCall>,
}

pub struct ReplyCalls {
    pub calls: Vec<RequestedCall>,
    /// How many bytes of the reply are for the user.
    pub prose_length: usize,
    /// Whether calls were left alone because they seem to be examples.
    pub has_examples: bool,
}

pub fn is_tool(mcp: &McpServers, name: &str) -> bool {
    tools::find(name).is_some() || mcp.find(name).is_some()
}

/// Extracts the calls from `reply`, and cleans it up for storing: the arguments of native calls become valid JSON, and
/// any text after the last written call is dropped.
pub fn parse(env: &Env, authority: Authority, mcp: &McpServers, reply: &mut Reply, request: &str) -> ReplyCalls {
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter_mut().map(parse_native).collect();
        return ReplyCalls { calls, prose_length: reply.text.len(), has_examples: false };
    }
    let reading = reading::read(&reply.text, request, reply.finish == Finish::Length, &|name| is_tool(mcp, name));
    let mut calls = Vec::new();
    for call in reading.calls {
        let arguments = Arguments(call.arguments);
        if tools::is_applicable(env, authority, &call.name, &arguments) {
            calls.push(RequestedCall { name: call.name, arguments: Ok(arguments), native: None });
        }
    }
    if let Some(fault) = reading.fault {
        calls.push(RequestedCall { name: "call".to_owned(), arguments: Err(fault), native: None });
    }
    if calls.is_empty() {
        return ReplyCalls { calls, prose_length: reply.text.len(), has_examples: reading.has_examples };
    }
    // A closing tag or fence stays, so that the model sees its own call whole.
    let end = reading.span.end + closer_length(&reply.text[reading.span.end..]);
    if !reply.text[end..].trim().is_empty() {
        reply.text.truncate(end);
        reply.signed = None;
    }
    ReplyCalls { calls, prose_length: 0, has_examples: false }
}

/// Reads `call`, and repairs its name and arguments so that the server will accept it in the history of later requests.
fn parse_native(call: &mut ToolCall) -> RequestedCall {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "_-".contains(*c);
    let name: String = reading::tool_name(&call.name).chars().filter(is_plain).take(MAX_NAME_BYTES).collect();
    call.name = if name.is_empty() { "unnamed".to_owned() } else { name };
    let arguments = reading::arguments(&call.arguments);
    if !call.arguments.parse::<Value>().is_ok_and(|given| given.is_object()) {
        call.arguments = json!(arguments.clone().unwrap_or_default()).to_string();
    }
    let native = ToolCall { arguments: String::new(), ..call.clone() };
    RequestedCall { name: call.name.clone(), arguments: arguments.map(Arguments), native: Some(native) }
}

/// The length of the white space at the start of `text`, and of a closing tag or fence after that.
fn closer_length(text: &str) -> usize {
    let trimmed = text.trim_start();
    let closer =
        trimmed.lines().next().filter(|line| line.starts_with(['<', '`', ']']) && line.len() < MAX_CLOSER_BYTES);
    text.len() - trimmed.len() + closer.map_or(0, str::len)
}

pub fn advice(fault: Unreadable) -> &'static str {
    match fault {
        Unreadable::CutOff => "your call was cut off, so it was not run; send it again, with a smaller change",
        Unreadable::Malformed => {
            "your call could not be read, so it was not run; send it as valid JSON, with \\\" for each quote inside a string"
        }
    }
}

/// Returns a JSON schema that forces the reply to be a call of one of `tools`, for models that write calls as text.
pub fn schema(tools: impl Iterator<Item = &'static ToolSpec>) -> Value {
    let call_of = |tool: &ToolSpec| {
        json!({
            "type": "object",
            "properties": {"name": {"const": tool.name}, "arguments": tool.declaration().parameters},
            "required": ["name", "arguments"],
        })
    };
    json!({"anyOf": tools.map(call_of).collect::<Vec<_>>()})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tag_or_a_fence_closes_a_call() {
        for (after, kept) in [("\n</tool_call>\nThe result is", "\n</tool_call>"), ("\n```", "\n```"), (" Done.", " ")]
        {
            assert_eq!(&after[..closer_length(after)], kept, "{after}");
        }
    }
}
