//! The client for Gemini's own API.

use kinglet_base::{Cancel, Finish, Usage};
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::http::Http;
use super::json::{LenientJson, decimal, parse_arguments};
use super::order::Order;
use super::stream::{ReplyBuilder, stream_replies};
use super::{DEFAULT_WINDOW, ListedModel, smaller_window};
use crate::routing::gemini_version;
use crate::{
    ChatEvent, ChatRequest, Message, Model, ModelError, ModelInfo, Reply, Role, ServerError, SignedReply,
    THINKING_ALLOWANCE, Thinking, ToolCall, ToolDeclaration,
};

/// No more than this many pages of the list of models are fetched.
const MAX_PAGES: usize = 20;
/// Stands in for the signature of a call that another model made.
const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";
/// From this version on, a model takes a level of thinking in place of a budget, and can search beside functions.
const FIRST_RECENT_VERSION: (u32, u32) = (3, 0);
/// The budget from which a model that takes levels is told to think hard.
const HIGH_LEVEL_BUDGET: u32 = 2048;
/// The smallest budget for a Pro model, which cannot be told not to think.
const MIN_PRO_BUDGET: u32 = 128;
/// The user's parameters, and Gemini's names for them.
const SAMPLING_PARAMETERS: [(&str, &str); 5] = [
    ("top_p", "topP"),
    ("top_k", "topK"),
    ("seed", "seed"),
    ("presence_penalty", "presencePenalty"),
    ("frequency_penalty", "frequencyPenalty"),
];

/// Escapes `text` for use in a URL's path or query.
pub fn url_encode(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

/// Returns a model's name without the `models/` that the API puts before it.
pub fn model_id(name: &str) -> &str {
    name.trim_start_matches("models/")
}

/// Lists the models that can chat.
pub fn list(http: &Http, cancel: &Cancel) -> Result<Vec<ListedModel>, ModelError> {
    let offer =
        |model: &Value| ListedModel { name: model_id(model["name"].text()).to_owned(), ..ListedModel::default() };
    Ok(chat_models(http, cancel)?.iter().map(offer).collect())
}

fn chat_models(http: &Http, cancel: &Cancel) -> Result<Vec<Value>, ModelError> {
    let mut models = Vec::new();
    let mut page_parameter = String::new();
    for _ in 0..MAX_PAGES {
        let page = http.get(&format!("v1beta/models?pageSize=1000{page_parameter}"), cancel)?;
        for model in page["models"].items() {
            if model["supportedGenerationMethods"].has_item("generateContent") {
                models.push(model.clone());
            }
        }
        match page["nextPageToken"].text() {
            "" => break,
            token => page_parameter = format!("&pageToken={}", url_encode(token)),
        }
    }
    Ok(models)
}

/// A model behind Gemini's API.
pub struct Gemini {
    http: Http,
    info: ModelInfo,
    can_think: bool,
    /// The longest reply that the model can write, including its thoughts.
    max_output_tokens: usize,
}

impl Gemini {
    pub fn open(http: Http, name: &str, wanted_window: Option<usize>, cancel: &Cancel) -> Result<Self, ModelError> {
        let name = model_id(name);
        let models = chat_models(&http, cancel)?;
        let Some(model) = models.iter().find(|model| model_id(model["name"].text()) == name) else {
            return Err(http.error(ServerError::NotFound(name.to_owned())));
        };
        let trained_window = model["inputTokenLimit"].count();
        let info = ModelInfo {
            name: name.to_owned(),
            window: smaller_window(trained_window, wanted_window).unwrap_or(DEFAULT_WINDOW),
            calls_tools: name.starts_with("gemini"),
            sees: true,
            runner: "Gemini".to_owned(),
            trained_window,
            ..ModelInfo::default()
        };
        let max_output_tokens = model["outputTokenLimit"].count().unwrap_or(DEFAULT_WINDOW);
        Ok(Self { http, info, can_think: model["thinking"] == true, max_output_tokens })
    }

    /// An alias such as `gemini-flash-latest` has no version, and counts as recent.
    fn is_recent(&self) -> bool {
        gemini_version(&self.info.name).is_none_or(|version| version >= FIRST_RECENT_VERSION)
    }

    fn request_body(&self, request: &ChatRequest) -> Value {
        let (system, turns): (Vec<&Message>, Vec<&Message>) =
            request.messages.iter().partition(|message| message.role == Role::System);
        let mut body = json!({"contents": self.contents(&turns), "generationConfig": self.generation_config(request)});
        if !system.is_empty() {
            let parts: Vec<Value> = system.iter().map(|message| json!({"text": message.content})).collect();
            body["systemInstruction"] = json!({"parts": parts});
        }
        self.add_tools(&mut body, request);
        body
    }

    /// Encodes the conversation. The results of all the calls of one reply go together in a single turn.
    fn contents(&self, turns: &[&Message]) -> Vec<Value> {
        let mut contents: Vec<Value> = Vec::new();
        for group in turns.chunk_by(|earlier, later| earlier.role == Role::Tool && later.role == Role::Tool) {
            let first = group[0];
            let parts: Vec<Value> = if first.role == Role::Tool {
                let calling_turn = contents.last().unwrap_or(&Value::Null);
                group.iter().map(|result| function_response(result, calling_turn)).collect()
            } else {
                self.message_parts(first)
            };
            let role = if first.role == Role::Assistant { "model" } else { "user" };
            contents.push(json!({"role": role, "parts": parts}));
        }
        contents
    }

    fn message_parts(&self, message: &Message) -> Vec<Value> {
        // A signature is good only for the model that made it.
        if let Some(signed) = &message.signed
            && signed.model == self.info.name
        {
            return signed.parts.clone();
        }
        let mut parts = Vec::new();
        for image in &message.images {
            parts.push(json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}}));
        }
        if !message.content.is_empty() {
            parts.push(json!({"text": message.content}));
        }
        for call in &message.calls {
            let function_call = json!({"name": call.name, "args": parse_arguments(&call.arguments)});
            parts.push(json!({"functionCall": function_call, "thoughtSignature": PLACEHOLDER_SIGNATURE}));
        }
        parts
    }

    /// Adds the request's own tools to `body`, and Google's search if it is wanted and can be had.
    fn add_tools(&self, body: &mut Value, request: &ChatRequest) {
        let has_functions = !request.tools.is_empty();
        // Older models reject a search beside functions.
        let has_search = request.is_grounded && request.schema.is_none() && (!has_functions || self.is_recent());

        let mut tools = Vec::new();
        if has_functions {
            let declarations: Vec<Value> = request.tools.iter().map(function_declaration).collect();
            tools.push(json!({"functionDeclarations": declarations}));
        }
        if has_search {
            tools.push(json!({"googleSearch": {}}));
        }
        if has_functions && has_search {
            body["toolConfig"] = json!({"includeServerSideToolInvocations": true});
        }
        if !tools.is_empty() {
            body["tools"] = Value::Array(tools);
        }
    }

    fn generation_config(&self, request: &ChatRequest) -> Value {
        let thinking_budget = self.thinking_budget(request.thinking);
        // Thinking counts against the reply's length.
        let mut thought_length = thinking_budget.unwrap_or(0) as usize;
        // A level is no limit, and even the lowest thinks.
        if self.can_think && self.is_recent() {
            thought_length = thought_length.max(THINKING_ALLOWANCE);
        }
        let length = request.max_tokens + thought_length;
        let mut config = json!({"maxOutputTokens": length.min(self.max_output_tokens)});
        if let Some(budget) = thinking_budget {
            config["thinkingConfig"] = self.thinking_config(budget);
            config["thinkingConfig"]["includeThoughts"] = (request.thinking != Thinking::Off).into();
        }
        // Recent models ignore these, and later ones are to reject them.
        if !self.is_recent() {
            config["temperature"] = decimal(request.temperature);
            for (usual_name, gemini_name) in SAMPLING_PARAMETERS {
                if let Some(value) = request.params.get(usual_name) {
                    config[gemini_name] = value.clone();
                }
            }
        }
        if !request.stop.is_empty() {
            config["stopSequences"] = json!(request.stop);
        }
        if let Some(schema) = &request.schema {
            config["responseMimeType"] = "application/json".into();
            config["responseJsonSchema"] = schema.clone();
        }
        config
    }

    /// Returns the tokens that the model is to think for, or `None` if it is not to be told.
    fn thinking_budget(&self, thinking: Thinking) -> Option<u32> {
        if !self.can_think {
            return None;
        }
        match thinking {
            Thinking::Budget(tokens) => Some(tokens),
            Thinking::Off if self.info.name.contains("-pro") => Some(MIN_PRO_BUDGET),
            Thinking::Off => Some(0),
            Thinking::Unspecified => None,
        }
    }

    fn thinking_config(&self, budget: u32) -> Value {
        if self.is_recent() {
            let level = if budget >= HIGH_LEVEL_BUDGET { "HIGH" } else { "LOW" };
            json!({"thinkingLevel": level})
        } else {
            json!({"thinkingBudget": budget})
        }
    }

    /// Adds an event to the reply, and to `kept_parts` whatever of it the model may want back in later requests.
    fn read_event(
        &self,
        event: &Value,
        builder: &mut ReplyBuilder,
        kept_parts: &mut Vec<Value>,
    ) -> Result<(), ModelError> {
        let candidate = &event["candidates"][0];
        for part in candidate["content"]["parts"].items() {
            read_part(part, builder);
            if !is_thought(part) || has_signature(part) {
                kept_parts.push(part.clone());
            }
        }
        let sources = list_sources(candidate);
        if !sources.is_empty() && candidate["finishReason"].is_string() {
            builder.add_text(&format!("\n\nSources:{sources}"));
        }
        if let Some(reported) = event.get("usageMetadata") {
            read_usage(reported, &mut builder.reply.usage);
        }
        match event["promptFeedback"]["blockReason"].as_str().unwrap_or(candidate["finishReason"].text()) {
            "" => {}
            "STOP" => builder.finish = Some(Finish::Stop),
            "MAX_TOKENS" => builder.finish = Some(Finish::Length),
            reason => {
                let message = format!("it stopped for {}", self.http.excerpt(reason));
                return Err(self.http.error(ServerError::Rejected(message)));
            }
        }
        Ok(())
    }
}

impl Model for Gemini {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(
        &mut self,
        request: &ChatRequest,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Reply, ModelError> {
        let path = format!("v1beta/models/{}:streamGenerateContent?alt=sse", url_encode(&self.info.name));
        let body = self.request_body(request);
        let mut parts = Vec::new();
        let order = Order::new(request);
        let mut replies = stream_replies(&self.http, &path, &body, &order, cancel, on_event, |event, builder| {
            self.read_event(event, builder, &mut parts)
        })?;
        let mut reply = replies.pop().unwrap_or_default();
        if parts.iter().any(has_signature) {
            reply.signed = Some(SignedReply { model: self.info.name.clone(), parts });
        }
        Ok(reply)
    }
}

fn function_declaration(tool: &ToolDeclaration) -> Value {
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
}

/// Encodes the result of a call. It has an id only if its call, in the encoded `calling_turn`, had one.
fn function_response(result: &Message, calling_turn: &Value) -> Value {
    let call = result.calls.first().cloned().unwrap_or_default();
    let mut response = json!({"name": call.name, "response": {"output": result.content}});
    if calling_turn["parts"].items().iter().any(|part| part["functionCall"]["id"] == call.id) {
        response["id"] = call.id.into();
    }
    json!({"functionResponse": response})
}

fn is_thought(part: &Value) -> bool {
    part["thought"] == true
}

fn has_signature(part: &Value) -> bool {
    part["thoughtSignature"].is_string()
}

fn read_part(part: &Value, builder: &mut ReplyBuilder) {
    if is_thought(part) {
        builder.add_thinking(part["text"].text());
    } else {
        builder.add_text(part["text"].text());
    }
    if let Some(call) = part.get("functionCall") {
        builder.reply.calls.push(ToolCall {
            id: call["id"].text().to_owned(),
            name: call["name"].text().to_owned(),
            arguments: call["args"].to_string(),
        });
    }
}

/// Lists the web pages that a reply drew on, each after a line break.
fn list_sources(candidate: &Value) -> String {
    let mut sources = String::new();
    for chunk in candidate["groundingMetadata"]["groundingChunks"].items() {
        let page = &chunk["web"];
        sources += &format!("\n- {}: {}", page["title"].text(), page["uri"].text());
    }
    sources
}

fn read_usage(reported: &Value, usage: &mut Usage) {
    let tokens = |field: &str| reported[field].count().unwrap_or(0);
    usage.prompt_tokens = tokens("promptTokenCount");
    usage.cached_tokens = tokens("cachedContentTokenCount");
    usage.thinking_tokens = tokens("thoughtsTokenCount");
    usage.reply_tokens = tokens("candidatesTokenCount") + usage.thinking_tokens;
}
