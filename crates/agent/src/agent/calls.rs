//! Finds the calls that a reply makes, whether they came apart from its text or inside it.

use kinglet_base::Finish;
use kinglet_model::reading::{self, Unreadable};
use kinglet_model::{Reply, ToolCall};
use kinglet_session::Env;
use kinglet_workspace::Authority;
use serde_json::{Value, json};

use crate::declarations::ToolSpec;
use crate::mcp::McpServers;
use crate::tools::{self, Arguments};

/// Servers accept no longer name for a tool.
const LONGEST_NAME: usize = 64;
/// A line after a call is taken for its closing tag or fence only if it is shorter than this.
const LONGEST_CLOSER: usize = 30;

pub struct RequestedCall {
    pub name: String,
    pub arguments: Result<Arguments, Unreadable>,
    /// The call as the server made it, without its arguments, which the result must name. A call in text has none.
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

/// This also makes the reply fit to be stored: arguments become valid JSON, and what follows the last call goes.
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

/// Reads `call`, and mends its name and arguments so that a server will accept it back.
fn parse_native(call: &mut ToolCall) -> RequestedCall {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "_-".contains(*c);
    let name: String = reading::tool_name(&call.name).chars().filter(is_plain).take(LONGEST_NAME).collect();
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
    let closer = trimmed.lines().next().filter(|line| line.starts_with(['<', '`', ']']) && line.len() < LONGEST_CLOSER);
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

/// The schema that leaves a model that writes its calls as text no other reply than a call of one of `tools`.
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
