//! Clients for models that run behind an HTTP server.

mod embedding;
mod failure;
mod gemini;
mod http;
mod lmstudio;
mod ollama;
mod openai;
mod quirks;
mod stream;

pub use embedding::embedder;
pub use http::{Runtime, client_builder, root_cause};

use serde_json::Value;
use std::time::Duration;

use crate::{Address, Api, Cancel, Model, ModelError, Secret};
use http::Http;

/// The window of a model that Kinglet has loaded without being given one, or whose server does not say.
pub const DEFAULT_WINDOW: usize = 8192;

#[derive(Debug, Clone)]
pub struct Access {
    pub address: Address,
    pub key: Option<Secret>,
    /// How long the server may send nothing.
    pub silence: Duration,
}

/// A chat model that a server lists.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Offer {
    pub name: String,
    pub file_bytes: Option<u64>,
    pub is_loaded: bool,
    /// Whether the server passes prompts on to a hosted service.
    pub is_relayed: bool,
    /// Whether it takes images, if the list says.
    pub sees: Option<bool>,
}

impl Offer {
    /// Ollama's `:latest` may be left out.
    pub fn is_named(&self, name: &str) -> bool {
        [&self.name, self.name.trim_end_matches(":latest")].iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

pub fn list(access: &Access, cancel: &Cancel) -> Result<Vec<Offer>, ModelError> {
    let http = Http::new(access)?;
    match access.address.api {
        Api::Ollama => ollama::list(&http, cancel),
        Api::OpenAi => openai::list(&http, cancel),
        Api::Gemini => gemini::list(&http, cancel),
    }
}

/// The names of the models that take images, or of all if the server does not say. Nothing is loaded.
pub fn list_seeing(access: &Access, cancel: &Cancel) -> Result<Vec<String>, ModelError> {
    let (http, offers) = (Http::new(access)?, list(access, cancel)?);
    let sees = |offer: &Offer| match access.address.api {
        Api::Ollama => ollama::sees(&http, &offer.name, cancel),
        _ => offer.sees.unwrap_or(true),
    };
    Ok(offers.into_iter().filter(sees).map(|offer| offer.name).collect())
}

/// `window` is the most tokens wanted; the model's info has what the server really allows.
pub fn open(access: &Access, name: &str, window: Option<usize>, cancel: &Cancel) -> Result<Box<dyn Model>, ModelError> {
    let http = Http::new(access)?;
    Ok(match access.address.api {
        Api::Ollama => Box::new(ollama::Ollama::open(http, name, window, cancel)?),
        Api::OpenAi => Box::new(openai::OpenAi::open(http, name, window, cancel)?),
        Api::Gemini => Box::new(gemini::Gemini::open(http, name, window, cancel)?),
    })
}

/// Reading a server's JSON, in which anything may be missing or of another type.
trait Lenient {
    fn items(&self) -> &[Value];
    fn text(&self) -> &str;
    /// Positive, and small enough to add up safely.
    fn count(&self) -> Option<usize>;
}

impl Lenient for Value {
    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> Option<usize> {
        self.as_u64().filter(|count| (1..1 << 28).contains(count)).map(|count| count as usize)
    }
}

/// Widened as it is, 0.3 would be sent as 0.30000001192092896.
fn decimal(number: f32) -> Value {
    ((f64::from(number) * 1e4).round() / 1e4).into()
}

/// Servers list embedding models among the others, and most do not mark them.
fn is_for_chat(name: &str) -> bool {
    let name = name.to_lowercase();
    !["embed", "minilm", "bge-", "rerank", "whisper"].iter().any(|word| name.contains(word))
}
