//! The client for Ollama's own API. Its OpenAI-compatible one cannot set the window or refuse to truncate.

use kinglet_base::{Cancel, Finish};
use serde_json::{Map, Value, json};

use super::http::Http;
use super::json::{LenientJson, decimal, parse_arguments};
use super::messages::{encode_message, encode_prefill, encode_tools};
use super::order::Order;
use super::stream::{ReplyBuilder, stream_replies};
use super::writer::{self, Writer};
use super::{DEFAULT_WINDOW, ListedModel, THINKING_SWITCH, is_for_chat};
use crate::thoughts::close_open_thought;
use crate::{
    ChatEvent, ChatRequest, Infill, Message, Model, ModelError, ModelInfo, Reply, Role, Sample, Sampling, ServerError,
    Thinking, ToolCall,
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
    /// Whether the template has a tag for thoughts, which it may open whatever it is told.
    may_open_thought: bool,
    can_infill: bool,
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
        let can_think = capabilities.has_item("thinking");
        let may_open_thought = !is_relayed && (can_think || details["template"].text().contains("<think>"));
        Ok(Self { http, info, can_think, may_open_thought, can_infill: capabilities.has_item("insert") })
    }

    /// Returns the body of a chat request. Every request that loads the model is made from this, since one with another
    /// `shift` or `num_ctx` would load it again.
    fn request_body(&self, order: &Order) -> Value {
        let request = &order.request;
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
        if let Some(alternatives) = order.alternatives.filter(|_| !self.info.is_relayed) {
            body["logprobs"] = true.into();
            body["top_logprobs"] = alternatives.into();
        }
        body
    }

    /// The user's parameters may override the sampling, but not the window or the length of the reply.
    fn options(&self, request: &ChatRequest) -> Map<String, Value> {
        let mut options = Map::new();
        options.insert("temperature".into(), decimal(request.temperature));
        options.insert("seed".into(), request.seed.into());
        // Ollama's own default is 1.1, which punishes a model for copying code.
        options.insert("repeat_penalty".into(), 1.0.into());
        if !request.stop.is_empty() {
            options.insert("stop".into(), json!(request.stop));
        }
        options.extend(request.params.clone());
        options.remove(THINKING_SWITCH);
        options.insert("num_ctx".into(), self.info.window.into());
        options.insert("num_predict".into(), request.max_tokens.into());
        options
    }

    /// Puts the prompt into a request's body in the form that it needs, and returns the path to post the body to.
    ///
    /// Many templates close an assistant's message instead of continuing it, and some always open a thought. So the
    /// prompt is rendered, mended and sent raw. Only a server that cannot render gets a prefill as a message.
    fn add_prompt(&self, body: &mut Value, request: &ChatRequest, cancel: &Cancel) -> Result<&'static str, ModelError> {
        if let Some(Infill { prefix, suffix }) = &request.infill {
            body["prompt"] = prefix.as_str().into();
            // Without a suffix, Ollama would take the prefix for a message.
            body["suffix"] = if suffix.is_empty() { "\n" } else { suffix.as_str() }.into();
            body["messages"] = Value::Null;
            return Ok(GENERATE_PATH);
        }
        let has_prefill = !request.prefill.is_empty();
        if (has_prefill || self.may_think_unasked(request))
            && let Some(mut prompt) = self.render_prompt(body, cancel)?
            && (close_open_thought(&mut prompt) || has_prefill)
        {
            body["prompt"] = (prompt + &request.prefill).into();
            body["raw"] = true.into();
            body["messages"] = Value::Null;
            return Ok(GENERATE_PATH);
        }
        if has_prefill && let Some(messages) = body["messages"].as_array_mut() {
            messages.push(encode_prefill(&request.prefill));
        }
        Ok(CHAT_PATH)
    }

    /// Whether the template may open a thought that is not wanted, in a request that could be sent raw instead.
    fn may_think_unasked(&self, request: &ChatRequest) -> bool {
        let has_images = request.messages.iter().any(|message| !message.images.is_empty());
        self.may_open_thought && request.thinking == Thinking::Off && request.tools.is_empty() && !has_images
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

impl Writer for Ollama {
    fn write(
        &mut self,
        order: &Order,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Vec<Reply>, ModelError> {
        let mut body = self.request_body(order);
        let path = self.add_prompt(&mut body, &order.request, cancel)?;
        stream_replies(&self.http, path, &body, order, cancel, on_event, |event, builder| {
            read_event(event, builder);
            Ok(())
        })
    }

    fn can_infill(&self) -> bool {
        self.can_infill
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
        writer::chat(self, request, cancel, on_event)
    }

    fn sample(&mut self, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
        writer::sample(self, sampling, cancel)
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
    builder.add_tokens(&event["logprobs"]);
    builder.add_thinking(message["thinking"].as_str().unwrap_or(event["thinking"].text()));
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
