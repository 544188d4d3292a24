use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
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
    pub max_tokens: usize,
    /// Zero always takes the likeliest token.
    pub temperature: f32,
    pub seed: u32,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
    /// A JSON Schema that the reply must follow.
    pub schema: Option<serde_json::Value>,
    /// Guess ahead from the prompt and from this text, which speeds up a reply that copies them.
    pub draft_from: Option<String>,
    pub lane: Lane,
}

impl ChatRequest {
    pub fn new(messages: Vec<Message>) -> Self {
        Self {
            messages,
            prefill: String::new(),
            max_tokens: 512,
            temperature: 0.0,
            seed: 0,
            stop: Vec::new(),
            schema: None,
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finish {
    Stop,
    /// Cut off by `max_tokens` or by the window.
    Length,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub finish: Finish,
    pub usage: Usage,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub prompt_tokens: usize,
    /// The part of the prompt that did not have to be read again.
    pub cached_tokens: usize,
    pub reply_tokens: usize,
    /// The part of the reply that was guessed ahead and confirmed.
    pub drafted_tokens: usize,
    pub reading_seconds: f64,
    pub writing_seconds: f64,
}
