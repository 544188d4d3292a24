//! What llama-server adds to OpenAI's API: rendering a prompt, continuing it as it is, and filling in the middle.

use kinglet_base::{Cancel, Finish};
use serde_json::{Value, json};

use super::http::Http;
use super::json::LenientJson;
use super::order::Order;
use super::stream::{ReplyBuilder, stream_replies};
use crate::thoughts::close_open_thought;
use crate::{ChatEvent, ChatRequest, Infill, ModelError, Reply, ServerError, Thinking};

/// Returns the text that the chat template makes of the body of a chat request.
fn render_prompt(http: &Http, chat: &Value, cancel: &Cancel) -> Option<String> {
    Some(http.post("/apply-template", chat, cancel).ok()?["prompt"].as_str()?.to_owned())
}

/// Counts the tokens in the prompt of a chat request.
pub fn count(http: &Http, chat: &Value, cancel: &Cancel) -> Option<usize> {
    let body = json!({"model": chat["model"], "content": render_prompt(http, chat, cancel)?, "add_special": true});
    Some(http.post("/tokenize", &body, cancel).ok()?["tokens"].as_array()?.len())
}

/// Asks how many replies the server can write at once.
pub fn slots(http: &Http, cancel: &Cancel) -> Option<usize> {
    http.get("/props", cancel).ok()?["total_slots"].count()
}

/// Adds the fields that hold the model to the order's tail, and keep it from the banned tokens.
pub fn constrain(http: &Http, body: &mut Value, order: &Order, cancel: &Cancel) {
    if !order.tail.is_empty() && body.get("grammar").is_none() {
        let tail: String = order.tail.chars().map(|character| format!("\\U{:08X}", u32::from(character))).collect();
        body["grammar"] = format!("root ::= \"{tail}\" .*").into();
    }
    if !order.banned.is_empty() && body.get("logit_bias").is_none() {
        let ids = order.banned.iter().filter_map(|text| token_id(http, &body["model"], text, cancel));
        let biases: Value = ids.map(|id| json!([id, false])).collect();
        body["logit_bias"] = biases;
    }
}

/// Returns the number of the token that is exactly `text`. Given the text itself, the server would ban all its parts.
fn token_id(http: &Http, model: &Value, text: &str, cancel: &Cancel) -> Option<u64> {
    let tokenized = http.post("/tokenize", &json!({"model": model, "content": text, "with_pieces": true}), cancel);
    tokenized.ok()?["tokens"].items().iter().find(|token| token["piece"] == text)?["id"].as_u64()
}

/// Returns the prompt to send in place of a chat, if the chat endpoint would not do what `request` needs.
///
/// That endpoint parses what the model writes, which can lose white space after a prefill. It also cannot close a
/// thought that the template opens whatever it is told.
pub fn raw_prompt(http: &Http, chat: &Value, request: &ChatRequest, cancel: &Cancel) -> Option<String> {
    let has_prefill = !request.prefill.is_empty();
    let has_images = request.messages.iter().any(|message| !message.images.is_empty());
    let needs_chat = has_images || !request.tools.is_empty() || request.schema.is_some();
    if needs_chat || (!has_prefill && request.thinking != Thinking::Off) {
        return None;
    }
    let rendered = render_prompt(http, chat, cancel)?;
    let mut prompt = rendered.strip_suffix(&request.prefill)?.to_owned();
    let was_open = close_open_thought(&mut prompt);
    (has_prefill || was_open).then(|| prompt + &request.prefill)
}

/// What one of the server's own endpoints is given to continue.
pub enum Prompt<'a> {
    Raw(String),
    Infill(&'a Infill),
}

/// Has the model continue `prompt`, with the settings in `body`, which is that of a chat request.
pub fn complete(
    http: &Http,
    mut body: Value,
    prompt: Prompt,
    order: &Order,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Vec<Reply>, ModelError> {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|name, _| !["messages", "logprobs", "top_logprobs"].contains(&name.as_str()));
    }
    body["n_probs"] = order.alternatives.unwrap_or(0).into();
    let path = match prompt {
        Prompt::Raw(text) => {
            body["prompt"] = text.into();
            "/completion"
        }
        Prompt::Infill(Infill { prefix, suffix }) => {
            body["input_prefix"] = prefix.as_str().into();
            body["input_suffix"] = suffix.as_str().into();
            "/infill"
        }
    };
    stream_replies(http, path, &body, order, cancel, on_event, |event, builder| {
        read_event(event, builder);
        Ok(())
    })
}

/// Whether `error` says that the model has no tokens for filling in the middle, or the server no endpoint for it.
pub fn lacks_infill(error: &ModelError) -> bool {
    match error {
        ModelError::Server { fault: ServerError::Failed(message), .. } => message.starts_with("HTTP 501"),
        ModelError::Server { fault: ServerError::NotFound(_), .. } => true,
        _ => false,
    }
}

fn read_event(event: &Value, builder: &mut ReplyBuilder) {
    builder.report_progress(&event["prompt_progress"]);
    builder.add_tokens(&event["completion_probabilities"]);
    builder.add_text(event["content"].text());
    if event["stop"] == true {
        builder.finish = Some(if event["stop_type"] == "limit" { Finish::Length } else { Finish::Stop });
        let usage = &mut builder.reply.usage;
        usage.prompt_tokens = event["tokens_evaluated"].count().unwrap_or(0);
        usage.cached_tokens = event["timings"]["cache_n"].count().unwrap_or(0);
        usage.reply_tokens = event["tokens_predicted"].count().unwrap_or(0);
    }
}
