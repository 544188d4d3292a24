//! A server's tools, and what a call of one returns, without the protocol's own types.

use kinglet_model::Image;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// These JSON pointers lead to the fields that describe content which is neither text nor an image.
const DESCRIPTIVE_FIELDS: [&str; 5] = ["/type", "/name", "/uri", "/resource/uri", "/mimeType"];

/// A tool that a server offers, as the server describes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerTool {
    /// The name by which the server knows the tool.
    pub name: String,
    /// Tells a model what the tool does. It is empty if the server gave no description.
    pub description: String,
    /// The JSON Schema that the tool's arguments must follow.
    pub parameters: Value,
    /// Whether the tool changes nothing. This is only the server's own claim, and is false if it makes none.
    pub only_reads: bool,
    /// Whether the tool may reach the outside world. This is only the server's own claim, and is true if it makes none.
    pub reaches_out: bool,
}

impl ServerTool {
    pub(crate) fn from_protocol(tool: rmcp::model::Tool) -> Self {
        let annotations = tool.annotations.as_ref();
        let only_reads = annotations.and_then(|hints| hints.read_only_hint).unwrap_or(false);
        let reaches_out = annotations.and_then(|hints| hints.open_world_hint).unwrap_or(true);
        Self {
            name: tool.name.into_owned(),
            description: tool.description.unwrap_or_default().into_owned(),
            parameters: Value::Object((*tool.input_schema).clone()),
            only_reads,
            reaches_out,
        }
    }
}

/// What a call of a tool returned.
#[derive(Debug, Default)]
pub struct ServerReply {
    /// The result's texts, with line breaks between them. Content such as audio appears as a note in square brackets.
    pub text: String,
    /// The result's images, in the order in which they came.
    pub images: Vec<Image>,
    /// Whether the tool reports that it failed, in which case the text says why.
    pub is_error: bool,
}

impl ServerReply {
    /// Reads the result of a `tools/call` request. Its structured content is used only if it has no text.
    pub(crate) fn from_json(result: &Value) -> Self {
        let mut texts = Vec::new();
        let mut images = Vec::new();
        if let Some(contents) = result["content"].as_array() {
            for content in contents {
                if let Some(text) = text_of(content) {
                    texts.push(text);
                } else if let Some(image) = image_of(content) {
                    images.push(image);
                } else {
                    texts.push(placeholder_for(content));
                }
            }
        }
        if texts.is_empty()
            && let Some(structured) = result.get("structuredContent")
        {
            texts.push(structured.to_string());
        }
        Self { text: texts.join("\n"), images, is_error: result["isError"] == true }
    }
}

fn text_of(content: &Value) -> Option<String> {
    string_at(content, "/text").or_else(|| string_at(content, "/resource/text"))
}

fn image_of(content: &Value) -> Option<Image> {
    if content["type"] != "image" {
        return None;
    }
    let base64 = string_at(content, "/data")?;
    Some(Image { media_type: string_at(content, "/mimeType").unwrap_or_default(), base64 })
}

/// Describes content that cannot be passed on to a model, as in `[audio audio/wav]`.
fn placeholder_for(content: &Value) -> String {
    let details: Vec<_> = DESCRIPTIVE_FIELDS.into_iter().filter_map(|pointer| string_at(content, pointer)).collect();
    format!("[{}]", details.join(" "))
}

fn string_at(content: &Value, pointer: &str) -> Option<String> {
    content.pointer(pointer).and_then(Value::as_str).map(str::to_owned)
}
