//! Ollama's own API. Its OpenAI-compatible one cannot set the window or refuse to truncate.

use serde_json::{Map, Value, json};

use super::http::Http;
use super::openai::{declarations, messages};
use super::stream::{Gathering, gather};
use super::{DEFAULT_WINDOW, Lenient, Offer, decimal, is_for_chat};
use crate::{
    Cancel, ChatEvent, ChatRequest, Fault, Finish, Model, ModelError, ModelInfo, Reply, Role, Thinking, ToolCall,
};

const MOST_NAMED: usize = 10;

pub fn list(http: &Http, cancel: &Cancel) -> Result<Vec<Offer>, ModelError> {
    let (tags, running) = (tags(http, cancel)?, http.get("api/ps", cancel).unwrap_or_default());
    let offers = tags["models"].items().iter().map(|model| Offer {
        name: model["name"].text().to_owned(),
        file_bytes: model["size"].as_u64(),
        is_loaded: find(&running, model["name"].text()).is_object(),
        is_relayed: model["remote_host"].is_string(),
        sees: None,
    });
    Ok(offers.filter(|offer| is_for_chat(&offer.name)).collect())
}

pub fn sees(http: &Http, name: &str, cancel: &Cancel) -> bool {
    http.post("api/show", &json!({"model": name}), cancel)
        .is_ok_and(|shown| shown["capabilities"].items().contains(&json!("vision")))
}

fn tags(http: &Http, cancel: &Cancel) -> Result<Value, ModelError> {
    let tags = http.get("api/tags", cancel)?;
    if tags.get("models").is_some() {
        Ok(tags)
    } else {
        Err(http.fault(Fault::Garbled(http.quoted(&tags.to_string()))))
    }
}

fn find<'a>(listing: &'a Value, name: &str) -> &'a Value {
    let full = if name.contains(':') { name.to_owned() } else { format!("{name}:latest") };
    let is_it = |model: &&Value| [name, &full].iter().any(|name| model["name"].text().eq_ignore_ascii_case(name));
    listing["models"].items().iter().find(is_it).unwrap_or(&Value::Null)
}

pub struct Ollama {
    http: Http,
    info: ModelInfo,
    can_think: bool,
}

impl Ollama {
    pub fn open(http: Http, name: &str, window: Option<usize>, cancel: &Cancel) -> Result<Self, ModelError> {
        let (tags, running) = (tags(&http, cancel)?, http.get("api/ps", cancel).unwrap_or_default());
        let listed = find(&tags, name);
        let shown = match http.post("api/show", &json!({"model": name}), cancel) {
            // A proxy may pass on only part of the API.
            Err(ModelError::Server { .. }) if listed.is_object() => Value::Null,
            Err(ModelError::Server { fault: Fault::NotFound(_), .. }) => {
                let others = tags["models"].items().iter().map(|it| it["name"].text()).filter(|it| is_for_chat(it));
                let others = Vec::from_iter(others.take(MOST_NAMED)).join(", ");
                let others = if others.is_empty() { others } else { format!("; it has {others}") };
                return Err(http.fault(Fault::NotFound(format!("`ollama pull {name}` fetches it{others}"))));
            }
            shown => shown?,
        };
        let facts = &shown["model_info"];
        let trained_window = facts[format!("{}.context_length", facts["general.architecture"].text())].count();
        let can = |what: &str| shown["capabilities"].items().iter().any(|capability| capability == what);
        let is_relayed = listed["remote_host"].is_string() || shown["remote_host"].is_string();
        // Another window would reload the model, and lose its cache.
        let in_use = find(&running, name)["context_length"].count();
        let window = window.or(in_use).or(trained_window.filter(|_| is_relayed)).unwrap_or(DEFAULT_WINDOW);
        let info = ModelInfo {
            name: name.to_owned(),
            window: window.min(trained_window.unwrap_or(window)),
            can_branch: false,
            can_prefill: !is_relayed,
            calls_tools: can("tools"),
            sees: can("vision"),
            is_relayed,
            runner: "Ollama".to_owned(),
            file_bytes: listed["size"].as_u64(),
            quantisation: listed["details"]["quantization_level"].as_str().map(str::to_owned),
            trained_window,
        };
        Ok(Self { can_think: can("thinking"), http, info })
    }

    fn body(&self, request: &ChatRequest) -> Value {
        let mut options = Map::new();
        options.insert("temperature".into(), decimal(request.temperature));
        options.insert("seed".into(), request.seed.into());
        options.extend((!request.stop.is_empty()).then(|| ("stop".into(), json!(request.stop))));
        options.extend(request.params.clone());
        options
            .extend([("num_ctx".into(), self.info.window.into()), ("num_predict".into(), request.max_tokens.into())]);
        // Left to itself, Ollama silently drops the start of a prompt that is too long.
        let mut body = json!({"model": self.info.name, "stream": true, "truncate": false, "shift": false});
        if let Some(keep_alive) = options.remove("keep_alive") {
            body["keep_alive"] = keep_alive;
        }
        body["options"] = options.into();
        body["messages"] =
            messages(&request.messages, |arguments| arguments.parse().unwrap_or_else(|_| json!({}))).into();
        for (index, message) in request.messages.iter().enumerate().filter(|(_, it)| it.role == Role::Tool) {
            body["messages"][index]["tool_name"] = json!(message.calls.first().map(|call| &call.name));
        }
        for (index, message) in request.messages.iter().enumerate().filter(|(_, it)| !it.images.is_empty()) {
            body["messages"][index]["images"] = message.images.iter().map(|image| image.base64.as_str()).collect();
        }
        if self.can_think && request.thinking != Thinking::Unspecified {
            body["think"] = (request.thinking != Thinking::Off).into();
        }
        if let Some(schema) = &request.schema {
            body["format"] = schema.clone();
        }
        if !request.tools.is_empty() {
            body["tools"] = declarations(&request.tools);
        }
        body
    }

    /// Many templates close an assistant's message instead of continuing it. So the prompt is
    /// rendered without the prefill, and sent raw with it.
    fn prefilled(&self, mut body: Value, prefill: &str, cancel: &Cancel) -> Result<(&'static str, Value), ModelError> {
        let mut rendering = body.clone();
        (rendering["_debug_render_only"], rendering["stream"]) = (true.into(), false.into());
        rendering["options"]["num_predict"] = 1.into();
        let rendered = self.http.post("api/chat", &rendering, cancel)?;
        let Some(prompt) = rendered["_debug_info"]["rendered_template"].as_str() else {
            let last = json!({"role": "assistant", "content": prefill});
            body["messages"] = [body["messages"].items(), &[last]].concat().into();
            return Ok(("api/chat", body));
        };
        (body["prompt"], body["raw"], body["messages"]) =
            (format!("{prompt}{prefill}").into(), true.into(), Value::Null);
        Ok(("api/generate", body))
    }
}

fn read(event: &Value, gathering: &mut Gathering) -> Result<(), ModelError> {
    let message = &event["message"];
    gathering.thinking(message["thinking"].text());
    gathering.text(message["content"].as_str().unwrap_or(event["response"].text()));
    gathering.reply.calls.extend(message["tool_calls"].items().iter().map(|call| ToolCall {
        id: call["id"].text().to_owned(),
        name: call["function"]["name"].text().to_owned(),
        arguments: call["function"]["arguments"].to_string(),
    }));
    if event["done"] == true {
        gathering.finish = Some(if event["done_reason"] == "length" { Finish::Length } else { Finish::Stop });
        gathering.reply.usage.prompt_tokens = event["prompt_eval_count"].count().unwrap_or(0);
        gathering.reply.usage.reply_tokens = event["eval_count"].count().unwrap_or(0);
    }
    Ok(())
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
        let (path, body) = match request.prefill.as_str() {
            "" => ("api/chat", self.body(request)),
            prefill => self.prefilled(self.body(request), prefill, cancel)?,
        };
        gather(&self.http, (path, &body), request, cancel, on_event, read)
    }

    fn unload(&mut self, cancel: &Cancel) -> Result<(), ModelError> {
        let body = json!({"model": self.info.name, "messages": [], "keep_alive": 0, "stream": false});
        self.http.post("api/chat", &body, cancel).map(drop)
    }
}
