//! The client for OpenAI's chat completions, as spoken by LM Studio, llama-server, vLLM, LiteLLM and hosted APIs.

use kinglet_base::{Cancel, Finish, Usage};
use serde_json::{Value, json};
use std::time::Duration;

use super::http::Http;
use super::json::{LenientJson, decimal};
use super::llama::{self, Prompt};
use super::lmstudio::{self, Instance};
use super::messages::{encode_message, encode_prefill, encode_tools};
use super::order::{ALTERNATIVES, Order};
use super::quirks::{self, Quirks, SERVERS};
use super::stream::{ReplyBuilder, stream_replies};
use super::writer::{self, Writer};
use super::{DEFAULT_WINDOW, ListedModel, THINKING_SWITCH, is_for_chat, logprobs, smaller_window};
use crate::families::FAMILIES;
use crate::{
    Branch, ChatEvent, ChatRequest, Fork, Message, Model, ModelError, ModelInfo, Reply, Sample, Sampling, ScoredToken,
    Scorer, ScoringInput, ServerError, Thinking,
};

const CHAT_PATH: &str = "chat/completions";
/// The places, as JSON pointers, at which servers give the window of a model that they list.
const WINDOW_FIELDS: [&str; 5] =
    ["/meta/n_ctx", "/max_model_len", "/top_provider/context_length", "/context_length", "/context_window"];
/// The names under which servers stream a model's thoughts.
const THINKING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
/// How long dropping a model waits for LM Studio to unload it.
const UNLOAD_ON_DROP_TIMEOUT: Duration = Duration::from_secs(5);

/// Lists the server's chat models. LM Studio is asked through its own API, which says more about them.
pub fn list(http: &Http, cancel: &Cancel) -> Result<Vec<ListedModel>, ModelError> {
    let listing = http.get("models", cancel)?;
    let models = listing["data"].items();
    if identify_server(http, models.first().unwrap_or(&Value::Null)).is_none()
        && !http.access.address.is_public()
        && let Some(models) = lmstudio::chat_models(http, cancel)
    {
        return Ok(models.iter().map(lmstudio::offer).collect());
    }
    Ok(models.iter().filter_map(listed_offer).filter(|offer| is_for_chat(&offer.name)).collect())
}

fn listed_offer(model: &Value) -> Option<ListedModel> {
    let name = model["id"].as_str()?;
    Some(ListedModel { name: name.to_owned(), sees: takes_images(model), ..ListedModel::default() })
}

/// Returns `None` if the entry of a listed model does not say.
fn takes_images(model: &Value) -> Option<bool> {
    let modalities = &model["architecture"]["input_modalities"];
    modalities.is_array().then(|| modalities.has_item("image"))
}

/// Returns the entry for `name` in a listing, or null. A server with only one model serves it under any name.
fn find_model<'a>(listing: &'a Value, name: &str) -> &'a Value {
    match listing["data"].items() {
        [only] => only,
        models => models.iter().find(|model| model["id"] == name).unwrap_or(&Value::Null),
    }
}

/// Returns as much of a model's info as its entry in `listing` gives.
fn listed_info(name: &str, model: &Value, listing: &Value) -> ModelInfo {
    // Only llama-server has this second list.
    let is_multimodal = listing["models"][0]["capabilities"].has_item("multimodal");
    ModelInfo {
        name: name.to_owned(),
        calls_tools: true,
        sees: takes_images(model).unwrap_or(is_multimodal),
        file_bytes: model["meta"]["size"].as_u64(),
        trained_window: model["meta"]["n_ctx_train"].count(),
        ..ModelInfo::default()
    }
}

fn listed_window(model: &Value) -> Option<usize> {
    WINDOW_FIELDS.iter().find_map(|field| model.pointer(field)?.count())
}

/// What has been found out about the server that runs a model.
struct DetectedServer {
    /// The server's name in the table of quirks.
    name: Option<&'static str>,
    /// The window that the server allows the model.
    window: Option<usize>,
}

/// Recognises a server by its address, or by the owner that it gives a listed model.
fn identify_server(http: &Http, model: &Value) -> Option<&'static str> {
    let owner = model["owned_by"].text();
    let authority = http.access.address.authority();
    let (name, _) = SERVERS.iter().find(|(_, quirks)| {
        quirks.owned_by.as_deref() == Some(owner) || quirks.authority.as_deref() == Some(authority)
    })?;
    Some(name.as_str())
}

/// Recognises llama-server and LiteLLM by the endpoints of their own at which they give a model's window.
fn probe_server(http: &Http, name: &str, cancel: &Cancel) -> Option<DetectedServer> {
    let properties = http.get("/props", cancel).unwrap_or_default();
    if let Some(window) = properties["default_generation_settings"]["n_ctx"].count() {
        return Some(DetectedServer { name: Some(quirks::LLAMA_SERVER), window: Some(window) });
    }
    let listing = http.get("/model/info", cancel).unwrap_or_default();
    let model = listing["data"].items().iter().find(|model| model["model_name"] == name)?;
    Some(DetectedServer { name: Some(quirks::LITELLM), window: model["model_info"]["max_input_tokens"].count() })
}

/// A model on an OpenAI-compatible server.
pub struct OpenAi {
    http: Http,
    info: ModelInfo,
    quirks: &'static Quirks,
    /// The loaded copy of the model, if the server is LM Studio.
    instance: Option<Instance>,
    /// Whether the server may be able to fill in the middle with this model. It says so only when it is asked to.
    can_infill: bool,
    /// Whether the server may be able to score a prompt. It can have been started without that.
    can_score: bool,
}

impl OpenAi {
    pub fn open(http: Http, name: &str, wanted_window: Option<usize>, cancel: &Cancel) -> Result<Self, ModelError> {
        let listing = match http.get("models", cancel) {
            Ok(listing) => listing,
            // Some proxies list nothing, and serve all the same.
            Err(ModelError::Server { fault: ServerError::NotFound(_), .. }) => Value::Null,
            Err(error) => return Err(error),
        };
        let model = find_model(&listing, name);
        let mut info = listed_info(name, model, &listing);

        let mut server = DetectedServer { name: identify_server(&http, model), window: listed_window(model) };
        let mut instance = None;
        if server.window.is_none() && !http.access.address.is_public() {
            if let Some(models) = lmstudio::chat_models(&http, cancel) {
                instance = Some(Instance::open(&http, &models, &mut info, wanted_window, cancel)?);
                server = DetectedServer { name: Some(quirks::LM_STUDIO), window: Some(info.window) };
            } else if let Some(probed) = probe_server(&http, name, cancel) {
                server = probed;
            }
        }
        // The probes ignore errors, and so would hide a cancellation.
        ModelError::check(cancel)?;

        info.runner = server.name.unwrap_or(quirks::UNKNOWN).to_owned();
        let quirks = &SERVERS[&info.runner];
        info.window = smaller_window(server.window, wanted_window).or(quirks.window).unwrap_or(DEFAULT_WINDOW);
        info.can_prefill = quirks.prefill.is_some();
        let can_infill = quirks.llama_endpoints && FAMILIES.is_trained_to_infill(name);
        Ok(Self { http, info, quirks, instance, can_infill, can_score: quirks.scores })
    }

    /// Later fields replace earlier ones, so the user's parameters override the settings but not the last four.
    fn request_body(&self, order: &Order) -> Value {
        let request = &order.request;
        let mut body = self.quirks.always.clone();
        let mut messages: Vec<Value> = request.messages.iter().map(encode_openai_message).collect();
        if !request.prefill.is_empty()
            && let Some(prefill_fields) = &self.quirks.prefill
        {
            messages.push(encode_prefill(&request.prefill));
            body.extend(prefill_fields.clone());
        }
        for (name, value) in self.generation_settings(order).into_iter().chain(self.thinking_settings(request)) {
            if !self.quirks.omits.iter().any(|omitted| omitted == name) {
                body.insert(self.field_name(name), value);
            }
        }
        for (name, value) in request.params.iter().filter(|(name, _)| *name != THINKING_SWITCH) {
            body.insert(self.field_name(name), value.clone());
        }
        body.insert("model".to_owned(), json!(self.info.name));
        body.insert("messages".to_owned(), Value::Array(messages));
        body.insert("stream".to_owned(), json!(true));
        body.insert("stream_options".to_owned(), json!({"include_usage": true}));
        Value::Object(body)
    }

    /// Returns the fields that say how the reply is to be written, under their usual names.
    fn generation_settings(&self, order: &Order) -> Vec<(&'static str, Value)> {
        let request = &order.request;
        let mut fields = vec![("temperature", decimal(request.temperature)), ("max_tokens", json!(request.max_tokens))];
        if !request.stop.is_empty() {
            fields.push(("stop", json!(request.stop)));
        }
        if !request.tools.is_empty() {
            fields.push(("tools", encode_tools(&request.tools)));
        }
        if request.must_call && self.quirks.can_require_call {
            fields.push(("tool_choice", json!("required")));
        }
        if let Some(schema) = &request.schema {
            let format = json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
            fields.push(("response_format", format));
        }
        // llama-server refuses to stream log-probabilities beside tools.
        if let Some(alternatives) = order.alternatives.filter(|_| self.quirks.logprobs && request.tools.is_empty()) {
            fields.extend([("logprobs", json!(true)), ("top_logprobs", json!(alternatives))]);
        }
        if order.count > 1 {
            fields.push(("n", json!(order.count)));
        }
        fields
    }

    /// Returns the fields that turn thinking on or off. A server that is not known to have any gets the two usual ones,
    /// but only if the user has chosen.
    fn thinking_settings(&self, request: &ChatRequest) -> Vec<(&'static str, Value)> {
        let is_chosen = request.params.contains_key(THINKING_SWITCH);
        let is_enabled = request.thinking != Thinking::Off;
        let for_template = ("chat_template_kwargs", json!({THINKING_SWITCH: is_enabled}));
        match request.thinking {
            Thinking::Unspecified => Vec::new(),
            _ if self.quirks.thinking_switch => vec![for_template],
            Thinking::Budget(tokens) if self.quirks.thinking_budget => {
                vec![("reasoning", json!({"max_tokens": tokens}))]
            }
            _ if !is_chosen => Vec::new(),
            _ if self.quirks.thinking_budget => vec![("reasoning", json!({"enabled": false}))],
            _ => vec![for_template, (THINKING_SWITCH, json!(is_enabled))],
        }
    }

    /// Returns the name that this server has for a field.
    fn field_name(&self, usual_name: &str) -> String {
        self.quirks.renames.get(usual_name).map_or(usual_name, String::as_str).to_owned()
    }
}

impl Writer for OpenAi {
    fn write(
        &mut self,
        order: &Order,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Vec<Reply>, ModelError> {
        let mut body = self.request_body(order);
        if self.quirks.llama_endpoints {
            llama::constrain(&self.http, &mut body, order, cancel);
            if let Some(infill) = &order.request.infill {
                let result = llama::complete(&self.http, body, Prompt::Infill(infill), order, cancel, on_event);
                self.can_infill = !result.as_ref().is_err_and(llama::lacks_infill);
                return result;
            }
            if let Some(prompt) = llama::raw_prompt(&self.http, &body, &order.request, cancel) {
                return llama::complete(&self.http, body, Prompt::Raw(prompt), order, cancel, on_event);
            }
        }
        stream_replies(&self.http, CHAT_PATH, &body, order, cancel, on_event, |event, builder| {
            read_event(event, builder);
            let has_failed = event["choices"][0]["finish_reason"] == "error";
            if has_failed { Err(self.http.error(ServerError::CutOff)) } else { Ok(()) }
        })
    }

    fn can_infill(&self) -> bool {
        self.can_infill
    }

    fn batch_size(&mut self, cancel: &Cancel) -> usize {
        let size = if self.quirks.llama_endpoints { llama::slots(&self.http, cancel) } else { self.quirks.batch_size };
        size.unwrap_or(1)
    }
}

impl Scorer for OpenAi {
    fn score(&mut self, passage: &ScoringInput, cancel: &Cancel) -> Result<Vec<ScoredToken>, ModelError> {
        let mut body = self.request_body(&Order::new(&passage.as_request()));
        body["stream"] = false.into();
        body["stream_options"] = Value::Null;
        body["prompt_logprobs"] = ALTERNATIVES.into();
        body["return_token_ids"] = true.into();
        let response = match self.http.post(CHAT_PATH, &body, cancel) {
            Err(ModelError::Server { fault: ServerError::Rejected(_), .. }) => Value::Null,
            response => response?,
        };
        self.can_score = response["prompt_logprobs"].is_array();
        logprobs::of_prompt(&response, &passage.prefill, &passage.text).ok_or_else(|| {
            ModelError::unsupported(format!("{} did not score the text", self.info.runner), "use the embedded engine")
        })
    }

    fn branch(&mut self, _: &ScoringInput, _: &[Fork], _: &Cancel) -> Result<Vec<Option<Branch>>, ModelError> {
        Err(ModelError::unsupported(format!("{} cannot branch", self.info.runner), "use the embedded engine"))
    }
}

impl Model for OpenAi {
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

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        if self.can_score { Some(self) } else { None }
    }

    fn count(&mut self, request: &ChatRequest, cancel: &Cancel) -> Option<usize> {
        if !self.quirks.llama_endpoints {
            return None;
        }
        llama::count(&self.http, &self.request_body(&Order::new(request)), cancel)
    }

    fn unload(&mut self, cancel: &Cancel) -> Result<(), ModelError> {
        let Some(instance) = &mut self.instance else {
            let what = format!("{} cannot unload a model", self.info.runner);
            return Err(ModelError::unsupported(what, "stop it instead"));
        };
        instance.unload(&self.http, cancel)
    }
}

impl Drop for OpenAi {
    fn drop(&mut self) {
        if let Some(instance) = &mut self.instance
            && instance.is_ours
        {
            self.http.access.silence = UNLOAD_ON_DROP_TIMEOUT;
            let _ = instance.unload(&self.http, &Cancel::new());
        }
    }
}

/// The content of a message with images is a list of parts, with the text last.
fn encode_openai_message(message: &Message) -> Value {
    let mut encoded = encode_message(message, |arguments| arguments.into());
    if !message.images.is_empty() {
        let mut parts = Vec::new();
        for image in &message.images {
            let url = format!("data:{};base64,{}", image.media_type, image.base64);
            parts.push(json!({"type": "image_url", "image_url": {"url": url}}));
        }
        parts.push(json!({"type": "text", "text": message.content}));
        encoded["content"] = Value::Array(parts);
    }
    encoded
}

fn read_event(event: &Value, builder: &mut ReplyBuilder) {
    builder.report_progress(&event["prompt_progress"]);
    let choice = &event["choices"][0];
    // A server that does not stream sends one event, with a whole message.
    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    let thought = THINKING_FIELDS.into_iter().map(|field| delta[field].text()).find(|text| !text.is_empty());
    builder.add_tokens(&choice["logprobs"]["content"]);
    builder.add_thinking(thought.unwrap_or_default());
    read_content(&delta["content"], builder);
    for fragment in delta["tool_calls"].items() {
        builder.calls.add(fragment);
    }
    match choice["finish_reason"].text() {
        "" | "error" => {}
        "length" | "content_filter" => builder.finish = Some(Finish::Length),
        _ => builder.finish = Some(Finish::Stop),
    }
    if event["usage"].is_object() {
        read_usage(&event["usage"], &mut builder.reply.usage);
    }
}

/// Reads a message's content, which is a text or a list of parts, some of which may be thoughts.
fn read_content(content: &Value, builder: &mut ReplyBuilder) {
    let Value::Array(parts) = content else { return builder.add_text(&text_in(content)) };
    for part in parts {
        if matches!(part["type"].text(), "thinking" | "reasoning") {
            builder.add_thinking(&text_in(part.get("thinking").unwrap_or(part)));
        } else {
            builder.add_text(&text_in(part));
        }
    }
}

/// Returns the text of a string, of a part, or of a list of those.
fn text_in(value: &Value) -> String {
    match value {
        Value::Array(parts) => parts.iter().map(text_in).collect(),
        _ => value.get("text").unwrap_or(value).text().to_owned(),
    }
}

fn read_usage(reported: &Value, usage: &mut Usage) {
    usage.prompt_tokens = reported["prompt_tokens"].count().unwrap_or(0);
    usage.reply_tokens = reported["completion_tokens"].count().unwrap_or(0);
    usage.cached_tokens = reported["prompt_tokens_details"]["cached_tokens"].count().unwrap_or(0);
    usage.thinking_tokens = reported["completion_tokens_details"]["reasoning_tokens"].count().unwrap_or(0);
}
