//! Gathers a reply from a stream of JSON events, sent as NDJSON or as server-sent events.

use serde_json::Value;
use std::time::Instant;

use super::failure;
use super::http::Http;
use crate::{Cancel, ChatEvent, ChatRequest, Fault, Finish, ModelError, Reply, estimate_prompt, estimate_tokens};

/// A server that goes on past this much for each token asked for is not going to stop.
const MOST_BYTES_PER_TOKEN: usize = 64;
const MOST_CALLS: usize = 128;

pub struct Gathering<'a> {
    pub reply: Reply,
    /// Set by the event that says why the reply ended.
    pub finish: Option<Finish>,
    on_event: &'a mut dyn FnMut(ChatEvent),
    first_token: Option<Instant>,
    thought_bytes: usize,
}

impl Gathering<'_> {
    pub fn text(&mut self, text: &str) {
        self.reply.text += text;
        self.show(text, ChatEvent::Text);
    }

    pub fn thinking(&mut self, text: &str) {
        self.thought_bytes += text.len();
        self.show(text, ChatEvent::Thinking);
    }

    pub fn reading(&mut self, done: usize, total: usize) {
        (self.on_event)(ChatEvent::Reading { done, total });
    }

    fn show(&mut self, text: &str, event: fn(String) -> ChatEvent) {
        if !text.is_empty() {
            self.first_token.get_or_insert_with(Instant::now);
            (self.on_event)(event(text.to_owned()));
        }
    }

    fn is_endless(&self, max_tokens: usize) -> bool {
        let calls = &self.reply.calls;
        let called: usize = calls.iter().map(|call| call.arguments.len()).sum();
        let bytes = self.reply.text.len() + self.thought_bytes + called;
        calls.len() > MOST_CALLS || bytes / MOST_BYTES_PER_TOKEN > max_tokens.max(4096)
    }
}

/// Posts `body`, and gives each event of the answer to `read`.
pub fn gather(
    http: &Http,
    (path, body): (&str, &Value),
    request: &ChatRequest,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
    mut read: impl FnMut(&Value, &mut Gathering) -> Result<(), ModelError>,
) -> Result<Reply, ModelError> {
    let started = Instant::now();
    let mut lines = http.stream(path, body, estimate_prompt(&request.messages), cancel)?;
    let mut gathering =
        Gathering { reply: Reply::default(), finish: None, on_event, first_token: None, thought_bytes: 0 };
    loop {
        let line = match lines.next() {
            Ok(Some(line)) => line,
            // Only the usage can still have been on its way.
            Err(ModelError::Server { .. }) if gathering.finish.is_some() => break,
            Ok(None) => break,
            Err(error) => return Err(error),
        };
        let data = line.trim_start_matches('\u{FEFF}');
        let data = data.strip_prefix("data:").or(data.strip_prefix("error:")).unwrap_or(data).trim();
        if data == "[DONE]" {
            gathering.finish.get_or_insert(Finish::Stop);
            break;
        } else if data.is_empty() || [":", "event:", "id:", "retry:"].iter().any(|field| data.starts_with(field)) {
            continue;
        }
        match serde_json::from_str::<Value>(data) {
            Ok(event) if !event["error"].is_null() || line.starts_with("error:") => {
                return Err(failure::classify(http, None, None, &event));
            }
            Ok(event) if event.is_object() => read(&event, &mut gathering)?,
            _ if !line.ends_with('\n') && line.starts_with(['d', '{']) => break,
            _ => return Err(http.fault(Fault::Garbled(http.quoted(data)))),
        }
        if gathering.first_token.is_some() {
            lines.patience = http.access.silence;
        }
        if gathering.is_endless(request.max_tokens) {
            gathering.finish = Some(Finish::Length);
            break;
        }
    }
    let Gathering { mut reply, finish, first_token, .. } = gathering;
    reply.finish = finish.ok_or_else(|| http.fault(Fault::CutOff))?;
    let (usage, first_token) = (&mut reply.usage, first_token.unwrap_or_else(Instant::now));
    usage.reading_seconds = (first_token - started).as_secs_f64();
    usage.writing_seconds = first_token.elapsed().as_secs_f64();
    if usage.reply_tokens == 0 {
        usage.reply_tokens = estimate_tokens(&reply.text);
    }
    for (index, call) in reply.calls.iter_mut().enumerate() {
        if call.id.is_empty() {
            // Nine letters and digits, as Mistral's templates demand.
            call.id = format!("c{:05}{index:03}", request.messages.len() % 100_000);
        }
        if matches!(call.arguments.trim(), "" | "null") {
            call.arguments = "{}".to_owned();
        }
    }
    Ok(reply)
}
