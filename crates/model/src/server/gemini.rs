//! Gemini's own API.

use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::http::Http;
use super::stream::{Gathering, gather};
use super::{DEFAULT_WINDOW, Lenient, Offer, decimal};
use crate::routing::gemini_version;
use crate::{
    Cancel, ChatEvent, ChatRequest, Fault, Finish, Message, Model, ModelError, ModelInfo, Reply, Role, Signed,
    Thinking, ToolCall,
};

const MOST_PAGES: usize = 20;
/// Stands in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";
/// The budget from which a model that takes levels is told to think hard.
const HIGH_LEVEL: u32 = 2048;
/// What a Pro model thinks at the least; it cannot be told not to.
const LEAST_PRO_BUDGET: u32 = 128;
/// The user's parameters, and Gemini's names for them.
const SAMPLING: [(&str, &str); 5] = [
    ("top_p", "topP"),
    ("top_k", "topK"),
    ("seed", "seed"),
    ("presence_penalty", "presencePenalty"),
    ("frequency_penalty", "frequencyPenalty"),
];

/// It has an id only if its call, among the `asking` parts, had one.
fn response(result: &Message, asking: &[Value]) -> Value {
    let call = result.calls.first().cloned().unwrap_or_default();
    let mut response = json!({"name": call.name, "response": {"output": result.content}});
    if asking.iter().any(|part| part["functionCall"]["id"] == call.id) {
        response["id"] = call.id.into();
    }
    json!({"functionResponse": response})
}

pub fn encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

fn chat_models(http: &Http, cancel: &Cancel) -> Result<Vec<Value>, ModelError> {
    let (mut models, mut next) = (Vec::new(), String::new());
    for _ in 0..MOST_PAGES {
        let page = http.get(&format!("v1beta/models?pageSize=1000{next}"), cancel)?;
        let chats = |model: &&Value| model["supportedGenerationMethods"].items().contains(&json!("generateContent"));
        models.extend(page["models"].items().iter().filter(chats).cloned());
        match page["nextPageToken"].text() {
            "" => break,
            token => next = format!("&pageToken={}", encoded(token)),
        }
    }
    Ok(models)
}

pub fn id(name: &str) -> &str {
    name.trim_start_matches("models/")
}

pub fn list(http: &Http, cancel: &Cancel) -> Result<Vec<Offer>, ModelError> {
    let offer = |model: &Value| Offer { name: id(model["name"].text()).to_owned(), ..Offer::default() };
    Ok(chat_models(http, cancel)?.iter().map(offer).collect())
}

pub struct Gemini {
    http: Http,
    info: ModelInfo,
    can_think: bool,
    longest_reply: usize,
}

impl Gemini {
    pub fn open(http: Http, name: &str, window: Option<usize>, cancel: &Cancel) -> Result<Self, ModelError> {
        let (models, name) = (chat_models(&http, cancel)?, id(name));
        let model = models.iter().find(|model| id(model["name"].text()) == name);
        let model = model.ok_or_else(|| http.fault(Fault::NotFound(name.to_owned())))?;
        let trained_window = model["inputTokenLimit"].count();
        let info = ModelInfo {
            name: name.to_owned(),
            window: trained_window.into_iter().chain(window).min().unwrap_or(DEFAULT_WINDOW),
            calls_tools: name.starts_with("gemini"),
            sees: true,
            runner: "Gemini".to_owned(),
            trained_window,
            ..ModelInfo::default()
        };
        let longest_reply = model["outputTokenLimit"].count().unwrap_or(DEFAULT_WINDOW);
        Ok(Self { http, info, can_think: model["thinking"] == true, longest_reply })
    }

    fn body(&self, request: &ChatRequest) -> Value {
        let (system, turns): (Vec<_>, Vec<_>) = request.messages.iter().partition(|it| it.role == Role::System);
        let mut contents: Vec<Value> = Vec::new();
        for group in turns.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool) {
            let asking = contents.last().map_or(&[][..], |content| content["parts"].items());
            let parts = match group[0].role {
                Role::Tool => group.iter().map(|result| response(result, asking)).collect(),
                _ => self.parts(group[0]),
            };
            contents
                .push(json!({"role": if group[0].role == Role::Assistant { "model" } else { "user" }, "parts": parts}));
        }
        let mut body = json!({"contents": contents, "generationConfig": self.generation(request)});
        if !system.is_empty() {
            body["systemInstruction"] =
                json!({"parts": Vec::from_iter(system.iter().map(|it| json!({"text": it.content})))});
        }
        let mut tools = Vec::new();
        if !request.tools.is_empty() {
            let declarations = request.tools.iter().map(
                |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
            );
            tools.push(json!({"functionDeclarations": Vec::from_iter(declarations)}));
        }
        // Older models reject a search beside functions.
        if request.is_grounded && request.schema.is_none() && (tools.is_empty() || self.is_recent()) {
            if !tools.is_empty() {
                body["toolConfig"] = json!({"includeServerSideToolInvocations": true});
            }
            tools.push(json!({"googleSearch": {}}));
        }
        if !tools.is_empty() {
            body["tools"] = tools.into();
        }
        body
    }

    /// An alias such as `gemini-flash-latest` has no number, and is recent.
    fn is_recent(&self) -> bool {
        gemini_version(&self.info.name).is_none_or(|version| version >= (3, 0))
    }

    /// A signature is good only for the model that made it.
    fn parts(&self, message: &Message) -> Vec<Value> {
        if let Some(own) = message.signed.as_ref().filter(|signed| signed.model == self.info.name) {
            return own.parts.clone();
        }
        let calls = message.calls.iter().map(|call| {
            let arguments = call.arguments.parse().unwrap_or_else(|_| json!({}));
            json!({"functionCall": {"name": call.name, "args": arguments}, "thoughtSignature": UNSIGNED})
        });
        let images =
            message.images.iter().map(|it| json!({"inlineData": {"mimeType": it.media_type, "data": it.base64}}));
        images.chain((!message.content.is_empty()).then(|| json!({"text": message.content}))).chain(calls).collect()
    }

    fn generation(&self, request: &ChatRequest) -> Value {
        let is_recent = self.is_recent();
        let budget = match request.thinking {
            Thinking::Budget(tokens) => Some(tokens),
            Thinking::Off => Some(if self.info.name.contains("-pro") { LEAST_PRO_BUDGET } else { 0 }),
            Thinking::Unspecified => None,
        };
        let budget = budget.filter(|_| self.can_think);
        // Thinking counts against the reply's length.
        let length = request.max_tokens + budget.unwrap_or(0) as usize;
        let mut config = json!({"maxOutputTokens": length.min(self.longest_reply)});
        if let Some(budget) = budget {
            config["thinkingConfig"] = match is_recent {
                true => json!({"thinkingLevel": if budget >= HIGH_LEVEL { "HIGH" } else { "LOW" }}),
                false => json!({"thinkingBudget": budget}),
            };
            config["thinkingConfig"]["includeThoughts"] = (request.thinking != Thinking::Off).into();
        }
        // Recent models ignore these, and later ones are to reject them.
        if !is_recent {
            config["temperature"] = decimal(request.temperature);
            for (name, value) in SAMPLING.iter().filter_map(|(ours, theirs)| Some((theirs, request.params.get(*ours)?)))
            {
                config[name] = value.clone();
            }
        }
        if !request.stop.is_empty() {
            config["stopSequences"] = json!(request.stop);
        }
        if let Some(schema) = &request.schema {
            (config["responseMimeType"], config["responseJsonSchema"]) = ("application/json".into(), schema.clone());
        }
        config
    }

    fn read(&self, event: &Value, gathering: &mut Gathering, parts: &mut Vec<Value>) -> Result<(), ModelError> {
        let candidate = &event["candidates"][0];
        for part in candidate["content"]["parts"].items() {
            match part["thought"] == true {
                true => gathering.thinking(part["text"].text()),
                false => gathering.text(part["text"].text()),
            }
            gathering.reply.calls.extend(part.get("functionCall").map(|call| ToolCall {
                id: call["id"].text().to_owned(),
                name: call["name"].text().to_owned(),
                arguments: call["args"].to_string(),
            }));
            parts.extend((part["thought"] != true || part["thoughtSignature"].is_string()).then(|| part.clone()));
        }
        let sources = candidate["groundingMetadata"]["groundingChunks"].items().iter().map(|chunk| &chunk["web"]);
        let sources =
            String::from_iter(sources.map(|web| format!("\n- {}: {}", web["title"].text(), web["uri"].text())));
        if !sources.is_empty() && candidate["finishReason"].is_string() {
            gathering.text(&format!("\n\nSources:{sources}"));
        }
        if let Some(reported) = event.get("usageMetadata") {
            let (count, usage) = (|name: &str| reported[name].count().unwrap_or(0), &mut gathering.reply.usage);
            (usage.prompt_tokens, usage.cached_tokens) = (count("promptTokenCount"), count("cachedContentTokenCount"));
            usage.thinking_tokens = count("thoughtsTokenCount");
            usage.reply_tokens = count("candidatesTokenCount") + usage.thinking_tokens;
        }
        match event["promptFeedback"]["blockReason"].as_str().unwrap_or(candidate["finishReason"].text()) {
            "" => {}
            "STOP" => gathering.finish = Some(Finish::Stop),
            "MAX_TOKENS" => gathering.finish = Some(Finish::Length),
            reason => {
                return Err(self.http.fault(Fault::Rejected(format!("it stopped for {}", self.http.quoted(reason)))));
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
        let path = format!("v1beta/models/{}:streamGenerateContent?alt=sse", encoded(&self.info.name));
        let mut parts = Vec::new();
        let read = |event: &Value, gathering: &mut Gathering| self.read(event, gathering, &mut parts);
        let reply = gather(&self.http, (&path, &self.body(request)), request, cancel, on_event, read)?;
        let is_signed = parts.iter().any(|part| part["thoughtSignature"].is_string());
        Ok(Reply { signed: is_signed.then(|| Signed { model: self.info.name.clone(), parts }), ..reply })
    }
}
