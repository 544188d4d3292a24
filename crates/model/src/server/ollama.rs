//! The client for Ollama's own API. Its OpenAI-compatible one cannot set the window or refuse to truncate.

use kinglet_base::{Cancel, Finish};
use serde_json::{Map, Value, json};

use super::http::Http;
use super::json::{LenientJson, decimal, parse_arguments};
use super::messages::{encode_message, encode_prefill, encode_tools};
use super::stream::{ReplyBuilder, stream_reply};
use super::{DEFAULT_WINDOW, ListedModel, is_for_chat};
use crate::{
    ChatEvent, ChatRequest, Message, Model, ModelError, ModelInfo, Reply, Role, ServerError, Thinking, ToolCall,
};

const CHAT_PATH: &str = "api/chat";
const GENERATE_PATH: &str = "api/generate";
/// The error for a missing model names at most this many of those that are installed.
const MAX_SUGGESTIONS: usize = 10;

/// Lists the chat models that are installed.
pub fn list(http: &Http, cancel: &Cancel) -> Result<Vec<ListedModel>, ModelError> {
    let installed = installed_models(http, cancel)?;
    let running = running_models(http, cancel);
    let offers = installed["models"].items().iter().map(|model| ListedModel {
        name: model["name"].text().to_owned(),
        file_bytes: model["size"].as_u64(),
        is_loaded: find_model(&running, model["name"].text()).is_object(),
        is_relayed: model["remote_host"].is_string(),
        sees: None,
    });
    Ok(offers.filter(|offer| is_for_chat(&offer.name)).collect())
}

/// Asks whether a model takes images, which the list of models does not say.
pub fn takes_images(http: &Http, name: &str, cancel: &Cancel) -> bool {
    model_details(http, name, cancel).is_ok_and(|details| details["capabilities"].has_item("vision"))
}

fn installed_models(http: &Http, cancel: &Cancel) -> Result<Value, ModelError> {
    let listing = http.get("api/tags", cancel)?;
    if listing.get("models").is_none() {
        return Err(http.error(ServerError::Garbled(http.excerpt(&listing.to_string()))));
    }
    Ok(listing)
}

/// Returns the listing of the models in memory, or null if the server does not give one.
fn running_models(http: &Http, cancel: &Cancel) -> Value {
    http.get("api/ps", cancel).unwrap_or_default()
}

fn model_details(http: &Http, name: &str, cancel: &Cancel) -> Result<Value, ModelError> {
    http.post("api/show", &json!({"model": name}), cancel)
}

/// Returns the entry for `name` in a listing, or null. A name without a tag also matches the tag `latest`.
fn find_model<'a>(listing: &'a Value, name: &str) -> &'a Value {
    let tagged_name = if name.contains(':') { name.to_owned() } else { format!("{name}:latest") };
    let entry = listing["models"].items().iter().find(|model| {
        let listed_name = model["name"].text();
        listed_name.eq_ignore_ascii_case(name) || listed_name.eq_ignore_ascii_case(&tagged_name)
    });
    entry.unwrap_or(&Value::Null)
}

/// Makes the error for a model that is not installed, which says how to fetch it and what is there instead.
fn not_installed(http: &Http, name: &str, installed: &Value) -> ModelError {
    let suggestions: Vec<&str> = installed["models"]
        .items()
        .iter()
        .map(|model| model["name"].text())
        .filter(|other| is_for_chat(other))
        .take(MAX_SUGGESTIONS)
        .collect();
    let suggestions = suggestions.join(", ");
    let mut advice = format!("`ollama pull {name}` fetches it");
    if !suggestions.is_empty() {
        advice += &format!("; it has {suggestions}");
    }
    http.error(ServerError::NotFound(advice))
}

/// Reads the window that a model was trained for, which is filed under the name of its architecture.
fn read_trained_window(details: &Value) -> Option<usize> {
    let metadata = &details["model_info"];
    let architecture = metadata["general.architecture"].text();
    metadata[format!("{architecture}.context_length")].count()
}

/// A model on an Ollama server.
pub struct Ollama {
    http: Http,
    info: ModelInfo,
    can_think: bool,
}

impl Ollama {
    pub fn open(http: Http, name: &str, wanted_window: Option<usize>, cancel: &Cancel) -> Result<Self, ModelError> {
        let installed = installed_models(&http, cancel)?;
        let running = running_models(&http, cancel);
        let listed = find_model(&installed, name);
        let details = match model_details(&http, name, cancel) {
            Ok(details) => details,
            // A proxy may pass on only part of the API.
            Err(ModelError::Server { .. }) if listed.is_object() => Value::Null,
            Err(ModelError::Server { fault: ServerError::NotFound(_), .. }) => {
                return Err(not_installed(&http, name, &installed));
            }
            Err(error) => return Err(error),
        };

        let is_relayed = listed["remote_host"].is_string() || details["remote_host"].is_string();
        let trained_window = read_trained_window(&details);
        // Any other window than the one in use would reload the model, and lose its cache.
        let window_in_use = find_model(&running, name)["context_length"].count();
        let relayed_window = if is_relayed { trained_window } else { None };
        let window = wanted_window.or(window_in_use).or(relayed_window).unwrap_or(DEFAULT_WINDOW);

        let capabilities = &details["capabilities"];
        let info = ModelInfo {
            name: name.to_owned(),
            window: window.min(trained_window.unwrap_or(usize::MAX)),
            can_branch: false,
            can_prefill: !is_relayed,
            calls_tools: capabilities.has_item("tools"),
            sees: capabilities.has_item("vision"),
            is_relayed,
            runner: "Ollama".to_owned(),
            file_bytes: listed["size"].as_u64(),
            quantisation: listed["details"]["quantization_level"].as_str().map(str::to_owned),
            trained_window,
        };
        Ok(Self { http, info, can_think: capabilities.has_item("thinking") })
    }

    fn request_body(&self, request: &ChatRequest) -> Value {
        // Left to itself, Ollama silently drops the start of a prompt that is too long.
        let mut body = json!({"model": self.info.name, "stream": true, "truncate": false, "shift": false});
        let mut options = self.options(request);
        // The user sets this like any other parameter, but Ollama wants it outside the options.
        if let Some(keep_alive) = options.remove("keep_alive") {
            body["keep_alive"] = keep_alive;
        }
        body["options"] = options.into();
        body["messages"] = request.messages.iter().map(encode_ollama_message).collect();
        if self.can_think && request.thinking != Thinking::Unspecified {
            body["think"] = (request.thinking != Thinking::Off).into();
        }
        if let Some(schema) = &request.schema {
            body["format"] = schema.clone();
        }
        if !request.tools.is_empty() {
            body["tools"] = encode_tools(&request.tools);
        }
        body
    }

    /// The user's parameters may override the sampling, but not the window or the length of the reply.
    fn options(&self, request: &ChatRequest) -> Map<String, Value> {
        let mut options = Map::new();
        options.insert("temperature".into(), decimal(request.temperature));
        options.insert("seed".into(), request.seed.into());
        if !request.stop.is_empty() {
            options.insert("stop".into(), json!(request.stop));
        }
        options.extend(request.params.clone());
        options.insert("num_ctx".into(), self.info.window.into());
        options.insert("num_predict".into(), request.max_tokens.into());
        options
    }

    /// Adds `prefill` to a request's body, and returns the path that the body must then be posted to.
    ///
    /// Many templates close an assistant's message instead of continuing it. So the prompt is rendered without the
    /// prefill, and sent raw with it. Only a server that cannot render gets the prefill as a message.
    fn add_prefill(&self, body: &mut Value, prefill: &str, cancel: &Cancel) -> Result<&'static str, ModelError> {
        if let Some(prompt) = self.render_prompt(body, cancel)? {
            body["prompt"] = format!("{prompt}{prefill}").into();
            body["raw"] = true.into();
            body["messages"] = Value::Null;
            return Ok(GENERATE_PATH);
        }
        if let Some(messages) = body["messages"].as_array_mut() {
            messages.push(encode_prefill(prefill));
        }
        Ok(CHAT_PATH)
    }

    /// Asks for the text that the chat template makes of a request. Returns `None` if the server does not give it.
    fn render_prompt(&self, body: &Value, cancel: &Cancel) -> Result<Option<String>, ModelError> {
        let mut body = body.clone();
        body["_debug_render_only"] = true.into();
        body["stream"] = false.into();
        body["options"]["num_predict"] = 1.into();
        let response = self.http.post(CHAT_PATH, &body, cancel)?;
        Ok(response["_debug_info"]["rendered_template"].as_str().map(str::to_owned))
    }
}

impl Model for Ollama {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        let mut body = self.request_body(request);
        let path =
            if request.prefill.is_empty() { CHAT_PATH } else { self.add_prefill(&mut body, &request.prefill, cancel)? };
        stream_reply(&self.http, path, &body, request, cancel, on_event, |event, builder| {
            read_event(event, builder);
            Ok(())
        })
    }

    fn unload(&mut self, cancel: &Cancel) -> Result<(), ModelError> {
        let body = json!({"model": self.info.name, "messages": [], "keep_alive": 0, "stream": false});
        self.http.post(CHAT_PATH, &body, cancel)?;
        Ok(())
    }
}

fn encode_ollama_message(message: &Message) -> Value {
    let mut encoded = encode_message(message, parse_arguments);
    if message.role == Role::Tool {
        encoded["tool_name"] = json!(message.calls.first().map(|call| &call.name));
    }
    if !message.images.is_empty() {
        encoded["images"] = message.images.iter().map(|image| image.base64.as_str()).collect();
    }
    encoded
}

fn read_event(event: &Value, builder: &mut ReplyBuilder) {
    let message = &event["message"];
    builder.add_thinking(message["thinking"].text());
    // The reply to a raw prompt comes as `response`, and not in a message.
    builder.add_text(message["content"].as_str().unwrap_or(event["response"].text()));
    for call in message["tool_calls"].items() {
        builder.reply.calls.push(ToolCall {
            id: call["id"].text().to_owned(),
            name: call["function"]["name"].text().to_owned(),
            arguments: call["function"]["arguments"].to_string(),
        });
    }
    if event["done"] == true {
        builder.finish = Some(if event["done_reason"] == "length" { Finish::Length } else { Finish::Stop });
        builder.reply.usage.prompt_tokens = event["prompt_eval_count"].count().unwrap_or(0);
        builder.reply.usage.reply_tokens = event["eval_count"].count().unwrap_or(0);
    }
}
