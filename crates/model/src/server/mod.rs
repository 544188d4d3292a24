//! Clients for models that run behind an HTTP server.

mod calls;
mod embedding;
mod failure;
mod gemini;
mod http;
mod json;
mod llama;
mod lmstudio;
mod locate;
mod logprobs;
mod messages;
mod ollama;
mod openai;
mod order;
mod quirks;
mod stream;
mod writer;

pub use embedding::embedder;

use kinglet_base::{Cancel, Secret};
use std::time::Duration;

use crate::{Address, Api, Model, ModelError};
use http::Http;

/// The window of a model that Kinglet has loaded without being given one, or whose server does not say.
pub const DEFAULT_WINDOW: usize = 8192;
/// The parameter by which the user's own choice to have thinking on or off reaches an OpenAI-compatible server, even one
/// that is not known to take it.
pub const THINKING_SWITCH: &str = "enable_thinking";
/// A model whose name contains one of these cannot chat.
const NON_CHAT_NAME_PARTS: [&str; 5] = ["embed", "minilm", "bge-", "rerank", "whisper"];

/// Everything that is needed to send requests to one server.
#[derive(Debug, Clone)]
pub struct ServerConfig {
    /// Where the server is, and which API it speaks.
    pub address: Address,
    /// The API key, if the user has one for this server.
    pub key: Option<Secret>,
    /// How long the server may send nothing before a request times out.
    pub silence: Duration,
}

/// A chat model that a server lists.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ListedModel {
    /// The name by which the server knows the model.
    pub name: String,
    /// The size of the model's file, if the list says.
    pub file_bytes: Option<u64>,
    /// Whether the server says that the model is in its memory now.
    pub is_loaded: bool,
    /// Whether the server passes prompts on to a hosted service.
    pub is_relayed: bool,
    /// Whether the model takes images, if the list says.
    pub sees: Option<bool>,
}

impl ListedModel {
    /// Whether `name` means this model. Case does not matter, and Ollama's `:latest` may be left out.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) || self.name.trim_end_matches(":latest").eq_ignore_ascii_case(name)
    }
}

/// Asks a server which chat models it has.
pub fn list(access: &ServerConfig, cancel: &Cancel) -> Result<Vec<ListedModel>, ModelError> {
    list_on(&locate::connect(access, cancel)?, cancel)
}

fn list_on(http: &Http, cancel: &Cancel) -> Result<Vec<ListedModel>, ModelError> {
    match http.access.address.api {
        Api::Ollama => ollama::list(http, cancel),
        Api::OpenAi => openai::list(http, cancel),
        Api::Gemini => gemini::list(http, cancel),
    }
}

/// Returns the names of the models that take images, or of all if the server does not say. Nothing is loaded.
pub fn list_vision_models(access: &ServerConfig, cancel: &Cancel) -> Result<Vec<String>, ModelError> {
    let http = locate::connect(access, cancel)?;
    let offers = list_on(&http, cancel)?;
    let takes_images = |offer: &ListedModel| match http.access.address.api {
        Api::Ollama => ollama::takes_images(&http, &offer.name, cancel),
        Api::OpenAi | Api::Gemini => offer.sees.unwrap_or(true),
    };
    Ok(offers.into_iter().filter(takes_images).map(|offer| offer.name).collect())
}

/// Connects to the model `name` on a server, and finds out what it can do.
///
/// `window` is the most tokens wanted; the model's info has what the server really allows.
pub fn open(
    access: &ServerConfig,
    name: &str,
    window: Option<usize>,
    cancel: &Cancel,
) -> Result<Box<dyn Model>, ModelError> {
    let http = locate::connect(access, cancel)?;
    Ok(match http.access.address.api {
        Api::Ollama => Box::new(ollama::Ollama::open(http, name, window, cancel)?),
        Api::OpenAi => Box::new(openai::OpenAi::open(http, name, window, cancel)?),
        Api::Gemini => Box::new(gemini::Gemini::open(http, name, window, cancel)?),
    })
}

/// Judges a model by its name, since servers list embedding models among the others and most do not mark them.
fn is_for_chat(name: &str) -> bool {
    let name = name.to_lowercase();
    !NON_CHAT_NAME_PARTS.iter().any(|part| name.contains(part))
}

/// Returns the smaller of two windows, either of which may be unknown.
fn smaller_window(first: Option<usize>, second: Option<usize>) -> Option<usize> {
    match (first, second) {
        (Some(first), Some(second)) => Some(first.min(second)),
        _ => first.or(second),
    }
}
