//! OpenAI's chat completions, as spoken by LM Studio, llama-server, vLLM, LiteLLM and hosted APIs.

use serde_json::{Map, Value, json};
use std::time::Duration;

use super::http::Http;
use super::lmstudio::{self, Instance};
use super::quirks::{self, Quirks, SERVERS};
use super::stream::{Gathering, gather};
use super::{DEFAULT_WINDOW, Lenient, Offer, decimal, is_for_chat};
use crate::{
    Cancel, ChatEvent, ChatRequest, Fault, Finish, Message, Model, ModelError, ModelInfo, Reply, Role, Thinking, Tool,
    ToolCall,
};

pub fn list(http: &Http, cancel: &Cancel) -> Result<Vec<Offer>, ModelError> {
    let listing = http.get("models", cancel)?;
    let models = listing["data"].items();
    if identify(http, models.first().unwrap_or(&Value::Null)).is_none()
        && !http.access.address.is_public()
        && let Some(models) = lmstudio::models(http, cancel)
    {
        return Ok(models.iter().map(lmstudio::offer).collect());
    }
    let offer =
        |model: &Value| Some(Offer { name: model["id"].as_str()?.to_owned(), sees: sees(model), ..Offer::default() });
    Ok(models.iter().filter_map(offer).filter(|offer| is_for_chat(&offer.name)).collect())
}

fn sees(model: &Value) -> Option<bool> {
    Some(model["architecture"]["input_modalities"].as_array()?.contains(&json!("image")))
}

fn identify(http: &Http, model: &Value) -> Option<&'static str> {
    let is_it = |quirks: &Quirks| {
        quirks.owned_by.as_deref() == Some(model["owned_by"].text())
            || quirks.authority.as_deref() == Some(http.access.address.authority())
    };
    SERVERS.iter().find(|(_, quirks)| is_it(quirks)).map(|(name, _)| name.as_str())
}

fn listed_window(model: &Value) -> Option<usize> {
    let fields =
        ["/meta/n_ctx", "/max_model_len", "/top_provider/context_length", "/context_length", "/context_window"];
    fields.iter().find_map(|field| model.pointer(field)?.count())
}

pub struct OpenAi {
    http: Http,
    info: ModelInfo,
    quirks: &'static Quirks,
    instance: Option<Instance>,
}

impl OpenAi {
    pub fn open(http: Http, name: &str, window: Option<usize>, cancel: &Cancel) -> Result<Self, ModelError> {
        let listing = match http.get("models", cancel) {
            // Some proxies list nothing, and serve all the same.
            Err(ModelError::Server { fault: Fault::NotFound(_), .. }) => Value::Null,
            listing => listing?,
        };
        let models = listing["data"].items();
        let only = models.first().filter(|_| models.len() == 1);
        let model = models.iter().find(|model| model["id"] == name).or(only).unwrap_or(&Value::Null);
        let mut info = ModelInfo {
            name: name.to_owned(),
            calls_tools: true,
            // Only llama-server has the second list.
            sees: sees(model).unwrap_or(listing["models"][0]["capabilities"].items().contains(&json!("multimodal"))),
            file_bytes: model["meta"]["size"].as_u64(),
            trained_window: model["meta"]["n_ctx_train"].count(),
            ..ModelInfo::default()
        };
        let (mut server, mut real, mut instance) = (identify(&http, model), listed_window(model), None);
        if real.is_none() && !http.access.address.is_public() {
            let probe = |path| http.get(path, cancel).unwrap_or_default();
            if let Some(models) = lmstudio::models(&http, cancel) {
                instance = Some(Instance::open(&http, &models, &mut info, window, cancel)?);
                (server, real) = (Some(quirks::LM_STUDIO), Some(info.window));
            } else if let Some(tokens) = probe("/props")["default_generation_settings"]["n_ctx"].count() {
                (server, real) = (Some(quirks::LLAMA_SERVER), Some(tokens));
            } else if let Some(found) = probe("/model/info")["data"].items().iter().find(|it| it["model_name"] == name)
            {
                (server, real) = (Some(quirks::LITELLM), found["model_info"]["max_input_tokens"].count());
            }
        }
        ModelError::check(cancel)?;
        info.runner = server.unwrap_or(quirks::UNKNOWN).to_owned();
        let quirks = &SERVERS[&info.runner];
        info.window = real.into_iter().chain(window).min().or(quirks.window).unwrap_or(DEFAULT_WINDOW);
        info.can_prefill = quirks.prefill.is_some();
        Ok(Self { http, info, quirks, instance })
    }

    fn body(&self, request: &ChatRequest) -> Value {
        let mut messages = messages(&request.messages, |arguments| arguments.into());
        for (sent, message) in messages.iter_mut().zip(&request.messages).filter(|(_, it)| !it.images.is_empty()) {
            let urls = message.images.iter().map(|image| format!("data:{};base64,{}", image.media_type, image.base64));
            let images = urls.map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
            sent["content"] = images.chain([json!({"type": "text", "text": message.content})]).collect();
        }
        let mut body = self.quirks.always.clone();
        if let Some(fields) = self.quirks.prefill.as_ref().filter(|_| !request.prefill.is_empty()) {
            messages.push(json!({"role": "assistant", "content": request.prefill}));
            body.extend(fields.clone());
        }
        let budget = if let Thinking::Budget(tokens) = request.thinking { Some(tokens) } else { None };
        let switches = self.quirks.thinking_switch && request.thinking != Thinking::Unspecified;
        let schema = |schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        let optional = [
            ("temperature", Some(decimal(request.temperature))),
            ("max_tokens", Some(json!(request.max_tokens))),
            ("stop", (!request.stop.is_empty()).then(|| json!(request.stop))),
            ("tools", (!request.tools.is_empty()).then(|| declarations(&request.tools))),
            ("response_format", request.schema.as_ref().map(schema)),
            ("chat_template_kwargs", switches.then(|| json!({"enable_thinking": budget.is_some()}))),
            ("reasoning", budget.filter(|_| self.quirks.thinking_budget).map(|tokens| json!({"max_tokens": tokens}))),
        ];
        let optional =
            optional.into_iter().filter(|(name, _)| !self.quirks.omits.iter().any(|omitted| omitted == name));
        let optional = optional.filter_map(|(name, value)| Some((name.to_owned(), value?)));
        for (name, value) in optional.chain(request.params.clone()) {
            body.insert(self.quirks.renames.get(&name).cloned().unwrap_or(name), value);
        }
        let fixed = [
            ("model", json!(self.info.name)),
            ("messages", json!(messages)),
            ("stream", json!(true)),
            ("stream_options", json!({"include_usage": true})),
        ];
        body.extend(fixed.map(|(name, value)| (name.to_owned(), value)));
        Map::into(body)
    }
}

/// `encode` gives a call's arguments the form that the server wants.
pub fn messages(messages: &[Message], encode: fn(&str) -> Value) -> Vec<Value> {
    let call = |call: &ToolCall| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": encode(&call.arguments)}});
    let sent = messages.iter().map(|Message { role, content, calls, .. }| match (role, calls.first()) {
        (_, None) => json!({"role": role, "content": content}),
        (Role::Tool, Some(call)) => json!({"role": role, "content": content, "tool_call_id": call.id}),
        _ => json!({"role": role, "content": content, "tool_calls": Vec::from_iter(calls.iter().map(call))}),
    });
    sent.collect()
}

pub fn declarations(tools: &[Tool]) -> Value {
    tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
}

/// `indexes` holds the number that the server gave each call so far.
fn read(event: &Value, gathering: &mut Gathering, indexes: &mut Vec<Value>) {
    if let Some(total) = event["prompt_progress"]["total"].count() {
        gathering.reading(event["prompt_progress"]["processed"].count().unwrap_or(0), total);
    }
    let choice = &event["choices"][0];
    // A server that does not stream sends one event, with a whole message.
    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    let mut thoughts = ["reasoning_content", "reasoning", "reasoning_text"].into_iter().map(|name| delta[name].text());
    gathering.thinking(thoughts.find(|text| !text.is_empty()).unwrap_or_default());
    gathering.text(delta["content"].text());
    for fragment in delta["tool_calls"].items() {
        add_fragment(fragment, &mut gathering.reply.calls, indexes);
    }
    match choice["finish_reason"].text() {
        "" | "error" => {}
        "length" | "content_filter" => gathering.finish = Some(Finish::Length),
        _ => gathering.finish = Some(Finish::Stop),
    }
    if let Some(reported) = event.get("usage").filter(|usage| usage.is_object()) {
        let count = |field| reported.pointer(field).and_then(Value::count).unwrap_or(0);
        let usage = &mut gathering.reply.usage;
        (usage.prompt_tokens, usage.reply_tokens) = (count("/prompt_tokens"), count("/completion_tokens"));
        usage.cached_tokens = count("/prompt_tokens_details/cached_tokens");
        usage.thinking_tokens = count("/completion_tokens_details/reasoning_tokens");
    }
}

/// Servers leave out the id or the index, or number every call 0.
fn add_fragment(fragment: &Value, calls: &mut Vec<ToolCall>, indexes: &mut Vec<Value>) {
    let (id, function) = (fragment["id"].text(), &fragment["function"]);
    let known = match id {
        "" if fragment["index"].is_null() => calls.len().checked_sub(1),
        "" => indexes.iter().rposition(|index| *index == fragment["index"]),
        _ => calls.iter().position(|call| call.id == id),
    };
    let at = known.unwrap_or_else(|| {
        calls.push(ToolCall { id: id.to_owned(), ..ToolCall::default() });
        indexes.push(fragment["index"].clone());
        calls.len() - 1
    });
    if calls[at].name.is_empty() {
        calls[at].name = function["name"].text().to_owned();
    }
    match &function["arguments"] {
        whole @ Value::Object(_) => calls[at].arguments = whole.to_string(),
        part => calls[at].arguments += part.text(),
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
        let mut indexes = Vec::new();
        gather(&self.http, ("chat/completions", &self.body(request)), request, cancel, on_event, |event, gathering| {
            read(event, gathering, &mut indexes);
            let has_failed = event["choices"][0]["finish_reason"] == "error";
            if has_failed { Err(self.http.fault(Fault::CutOff)) } else { Ok(()) }
        })
    }

    fn count(&mut self, request: &ChatRequest, cancel: &Cancel) -> Option<usize> {
        self.quirks.counts_tokens.then_some(())?;
        let rendered = self.http.post("/apply-template", &self.body(request), cancel).ok()?;
        let body = json!({"content": rendered["prompt"].as_str()?, "add_special": true});
        Some(self.http.post("/tokenize", &body, cancel).ok()?["tokens"].as_array()?.len())
    }

    fn unload(&mut self, cancel: &Cancel) -> Result<(), ModelError> {
        let cannot = ModelError::unsupported(format!("{} cannot unload a model", self.info.runner), "stop it instead");
        self.instance.as_mut().ok_or(cannot)?.unload(&self.http, cancel)
    }
}

impl Drop for OpenAi {
    fn drop(&mut self) {
        if let Some(instance) = self.instance.as_mut().filter(|instance| instance.is_own) {
            self.http.access.silence = Duration::from_secs(5);
            let _ = instance.unload(&self.http, &Cancel::new());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_put_together_however_they_are_numbered() {
        let part = |index: Value, id: &str, name: &str, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        let (none, zero, one) = (|| Value::Null, || json!(0), || json!(1));
        for (case, fragments) in [
            ("interleaved", [part(zero(), "", "f", "1"), part(one(), "", "g", "3"), part(zero(), "", "", "2")]),
            ("all zero", [part(zero(), "a", "f", "1"), part(zero(), "", "", "2"), part(zero(), "b", "g", "3")]),
            ("no index", [part(none(), "a", "f", "1"), part(none(), "", "", "2"), part(none(), "b", "g", "3")]),
            ("repeated id", [part(zero(), "a", "f", "1"), part(zero(), "a", "f", "2"), part(one(), "b", "g", "3")]),
        ] {
            let (mut calls, mut indexes) = (Vec::new(), Vec::new());
            fragments.iter().for_each(|fragment| add_fragment(fragment, &mut calls, &mut indexes));
            let calls: Vec<_> = calls.iter().map(|call| format!("{}({})", call.name, call.arguments)).collect();
            assert_eq!(calls, ["f(12)", "g(3)"], "{case}");
        }
    }
}
