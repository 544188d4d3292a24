//! Encodes messages and tools in OpenAI's format, which Ollama's own API shares.

use serde_json::{Value, json};

use crate::{Message, Role, ToolCall, ToolDeclaration};

/// Encodes a message without its images, which each API attaches in its own way.
///
/// `encode_arguments` gives a call's arguments the form that the server wants.
pub fn encode_message(message: &Message, encode_arguments: fn(&str) -> Value) -> Value {
    let mut encoded = json!({"role": message.role, "content": message.content});
    if let Some(first_call) = message.calls.first() {
        if message.role == Role::Tool {
            encoded["tool_call_id"] = json!(first_call.id);
        } else {
            encoded["tool_calls"] = message.calls.iter().map(|call| encode_call(call, encode_arguments)).collect();
        }
    }
    encoded
}

fn encode_call(call: &ToolCall, encode_arguments: fn(&str) -> Value) -> Value {
    let function = json!({"name": call.name, "arguments": encode_arguments(&call.arguments)});
    json!({"id": call.id, "type": "function", "function": function})
}

/// Encodes the start of a reply as a last message, for the model to continue.
pub fn encode_prefill(prefill: &str) -> Value {
    json!({"role": "assistant", "content": prefill})
}

/// Encodes the declarations of the tools that a model may call.
pub fn encode_tools(tools: &[ToolDeclaration]) -> Value {
    tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
}
