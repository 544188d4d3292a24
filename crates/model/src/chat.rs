use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    /// The result of one call of the message before.
    Tool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
    /// The calls that an assistant made, with valid JSON for arguments, or the one that a tool answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The prompt up to here is the same in every run, so reading it once may do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fixed: bool,
    /// Only for a model whose [`crate::ModelInfo::sees`] is set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    pub base64: String,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), signed: None, calls: Vec::new(), is_fixed: false, images: Vec::new() }
    }
}

/// A reply exactly as its server sent it, which the same model wants back unchanged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signed {
    pub model: String,
    pub parts: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Thinking {
    /// As the server pleases. The embedded engine does not think unasked.
    Unspecified,
    Off,
    /// In tokens, for the servers that take a number.
    Budget(u32),
}

/// Which cache a request uses, so that side work does not evict the conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lane {
    Conversation,
    Side,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChatRequest {
    pub messages: Vec<Message>,
    /// The start of the reply, which the model continues. It is not repeated in the result.
    pub prefill: String,
    /// What follows the reply in its file. A model that can fill in the middle then gets this and the prefill, without the messages.
    pub suffix: Option<String>,
    pub max_tokens: usize,
    /// Zero always takes the likeliest token.
    pub temperature: f32,
    pub seed: u32,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
    /// A JSON Schema that the reply must follow.
    pub schema: Option<Value>,
    /// Only for a model whose [`crate::ModelInfo::calls_tools`] is set.
    pub tools: Vec<Tool>,
    pub thinking: Thinking,
    /// Lets a service that can search the web do so.
    pub is_grounded: bool,
    /// The user's own, such as `top_p`, under the names that their server knows.
    pub params: Map<String, Value>,
    /// Guess ahead from the prompt and from this text, which speeds up a reply that copies them.
    pub draft_from: Option<String>,
    pub lane: Lane,
}

impl ChatRequest {
    pub fn new(messages: Vec<Message>) -> Self {
        Self {
            messages,
            prefill: String::new(),
            suffix: None,
            max_tokens: 512,
            temperature: 0.0,
            seed: 0,
            stop: Vec::new(),
            schema: None,
            tools: Vec::new(),
            thinking: Thinking::Unspecified,
            is_grounded: false,
            params: Map::new(),
            draft_from: None,
            lane: Lane::Conversation,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChatEvent {
    /// Tokens of the prompt read so far.
    Reading {
        done: usize,
        total: usize,
    },
    Text(String),
    Thinking(String),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finish {
    #[default]
    Stop,
    /// Cut off by `max_tokens` or by the window.
    Length,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub signed: Option<Signed>,
    pub finish: Finish,
    pub usage: Usage,
}

/// Zero stands for what a server does not report.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub prompt_tokens: usize,
    /// The part of the prompt that did not have to be read again.
    pub cached_tokens: usize,
    pub reply_tokens: usize,
    pub thinking_tokens: usize,
    /// The part of the reply that was guessed ahead and confirmed.
    pub drafted_tokens: usize,
    pub reading_seconds: f64,
    pub writing_seconds: f64,
}

impl Usage {
    /// `None` if the reply was too short to tell.
    pub fn tokens_a_second(&self) -> Option<f64> {
        (self.writing_seconds > 0.05).then(|| self.reply_tokens as f64 / self.writing_seconds)
    }
}
