//! Estimates the length of a whole request without a tokenizer.

use kinglet_base::estimate_tokens;

use crate::{ChatRequest, Message, ToolDeclaration};

/// The tokens that one image is taken to cost. Models differ widely; the common ones spend this on a screenshot.
pub const IMAGE_TOKENS: usize = 800;
/// The tokens that a chat template puts around each message.
const MESSAGE_OVERHEAD: usize = 6;
/// The tokens that a chat template puts around each declaration or call of a tool.
const TOOL_OVERHEAD: usize = 12;
/// The tokens for the opening of the reply, and for the system prompt that some templates add.
const PROMPT_OVERHEAD: usize = 24;

/// Estimates the tokens that `messages` take as a prompt, with their calls, their images and the chat template.
pub fn estimate_prompt(messages: &[Message]) -> usize {
    let message_tokens: usize = messages.iter().map(estimate_message).sum();
    PROMPT_OVERHEAD + message_tokens
}

fn estimate_message(message: &Message) -> usize {
    let call_tokens: usize = message.calls.iter().map(|call| TOOL_OVERHEAD + estimate_tokens(&call.arguments)).sum();
    let image_tokens = IMAGE_TOKENS * message.images.len();
    MESSAGE_OVERHEAD + estimate_tokens(&message.content) + image_tokens + call_tokens
}

/// Estimates the tokens that a model has to read for `request`: its messages, its prefill and its tools.
pub fn estimate_request(request: &ChatRequest) -> usize {
    let tool_tokens: usize = request.tools.iter().map(estimate_tool).sum();
    estimate_prompt(&request.messages) + estimate_tokens(&request.prefill) + tool_tokens
}

fn estimate_tool(tool: &ToolDeclaration) -> usize {
    TOOL_OVERHEAD + estimate_tokens(&tool.description) + estimate_json(&tool.parameters.to_string())
}

/// A run of JSON's punctuation is about one token, so each run is counted as a single comma.
fn estimate_json(json: &str) -> usize {
    let words: Vec<&str> = json.split(['"', ':', ',', '{', '}', '[', ']']).filter(|word| !word.is_empty()).collect();
    estimate_tokens(&words.join(","))
}
