//! The request that a model is sent and the reply that it gives, in a form that is the same for every host.

use kinglet_base::{Finish, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::ScoredToken;

/// The length that a reply may have unless the caller sets another.
const DEFAULT_MAX_TOKENS: usize = 512;

/// Who a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The message holds standing instructions for the model.
    System,
    /// The message is from the user, or from Kinglet in the user's place.
    User,
    /// The message is a reply of the model.
    Assistant,
    /// The message is the result of one call that the assistant's last message made.
    Tool,
}

/// One turn of a conversation, as a model is shown it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// Who the message is from.
    pub role: Role,
    /// The text of the message.
    pub content: String,
    /// The message as its server first sent it, if the server wants it back in that form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<SignedReply>,
    /// The calls that an assistant made, with valid JSON for arguments, or the one that a tool answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Whether the prompt up to here is the same in every run, so that it can be read once and cached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fixed: bool,
    /// The attached images, which are only for a model whose [`crate::ModelInfo::sees`] is set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl Message {
    /// Makes a message that holds nothing but text.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into(), signed: None, calls: Vec::new(), is_fixed: false, images: Vec::new() }
    }
}

/// An image that is attached to a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// The format of the image, such as `image/png`.
    pub media_type: String,
    /// The bytes of the image's file, encoded as Base64.
    pub base64: String,
}

/// A reply exactly as its server sent it, which the same model wants back unchanged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedReply {
    /// The model that wrote the reply, which is the only one that accepts its signatures.
    pub model: String,
    /// The parts of the reply in the server's own JSON, with their signatures.
    pub parts: Vec<Value>,
}

/// The declaration of a tool that a model may call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolDeclaration {
    /// The name by which the model calls the tool.
    pub name: String,
    /// What the model is told about the tool's purpose.
    pub description: String,
    /// The JSON Schema of the tool's arguments.
    pub parameters: Value,
}

/// A native call of a tool, which a server returns apart from the reply's text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The identifier that pairs the call with its result.
    pub id: String,
    /// The name of the tool, as the model wrote it.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
}

/// How much a model is asked to think before it answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Thinking {
    /// The server decides. The embedded engine does not think unasked.
    Unspecified,
    /// The model is to think as little as it can.
    Off,
    /// The model is to think, for at most this many tokens on the servers that take a number.
    Budget(u32),
}

/// Which cache a request uses, so that side work does not evict the conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lane {
    /// The request continues the user's conversation.
    Conversation,
    /// The request has a prompt of its own, apart from the conversation.
    Side,
}

/// The code on both sides of a gap, for a model that is trained to fill in the middle.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Infill {
    /// The code before the gap. It has to say what is wanted, since the model sees nothing else.
    pub prefix: String,
    /// The code after the gap.
    pub suffix: String,
}

/// A prompt, and the settings with which a model is to answer it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChatRequest {
    /// The conversation so far, oldest message first.
    pub messages: Vec<Message>,
    /// The start of the reply, which the model continues. It is not repeated in the result.
    pub prefill: String,
    /// The same blank as a gap in a file. A model that can fill in the middle gets this in place of the messages and the
    /// prefill.
    pub infill: Option<Infill>,
    /// The number of tokens at which the reply is cut off.
    pub max_tokens: usize,
    /// How freely tokens are sampled. Zero always takes the likeliest token.
    pub temperature: f32,
    /// The seed for sampling, which makes a reply repeatable.
    pub seed: u32,
    /// The reply ends before the first of these texts.
    pub stop: Vec<String>,
    /// A JSON Schema that the reply must follow.
    pub schema: Option<Value>,
    /// The tools on offer, which are only for a model whose [`crate::ModelInfo::calls_tools`] is set.
    pub tools: Vec<ToolDeclaration>,
    /// The tools that a message has told the model of. A grammar must allow them too, or it would turn a call of one
    /// into a call of another.
    pub late_tools: Vec<ToolDeclaration>,
    /// Whether the reply has to be a call of one of `tools`, where the model's host can see to that.
    pub must_call: bool,
    /// How much the model is to think before it answers.
    pub thinking: Thinking,
    /// Whether [`Reply::tokens`] is to be filled, where the model's host can do that.
    pub wants_logprobs: bool,
    /// Whether a service that can search the web may do so.
    pub is_grounded: bool,
    /// The user's own parameters, such as `top_p`, under the names that their server knows.
    pub params: Map<String, Value>,
    /// If given, the model guesses ahead from the prompt and from this text, which speeds up a reply that copies them.
    pub draft_from: Option<String>,
    /// Which of the embedded engine's caches the request uses.
    pub lane: Lane,
}

impl ChatRequest {
    /// Makes a request for a short reply at temperature zero, in the conversation's lane.
    pub fn new(messages: Vec<Message>) -> Self {
        Self {
            messages,
            prefill: String::new(),
            infill: None,
            max_tokens: DEFAULT_MAX_TOKENS,
            temperature: 0.0,
            seed: 0,
            stop: Vec::new(),
            schema: None,
            tools: Vec::new(),
            late_tools: Vec::new(),
            must_call: false,
            thinking: Thinking::Unspecified,
            wants_logprobs: false,
            is_grounded: false,
            params: Map::new(),
            draft_from: None,
            lane: Lane::Conversation,
        }
    }
}

/// What a model reports while it works on a reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChatEvent {
    /// The model has read more of the prompt.
    Reading {
        /// The tokens read so far.
        done: usize,
        /// The tokens to be read in all.
        total: usize,
    },
    /// The model has written this piece of its answer.
    Text(String),
    /// The model has written this piece of the thoughts that come before its answer.
    Thinking(String),
}

/// A model's whole answer to one request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// What the model wrote, without the prefill.
    pub text: String,
    /// The probabilities of the tokens of `text`, if they were asked for and the host gives them.
    pub tokens: Vec<ScoredToken>,
    /// The calls that the server returned apart from the text.
    pub calls: Vec<ToolCall>,
    /// The reply as its server sent it, if the server wants it back in that form.
    pub signed: Option<SignedReply>,
    /// Why the reply ended.
    pub finish: Finish,
    /// The tokens and the time that the reply took.
    pub usage: Usage,
}
