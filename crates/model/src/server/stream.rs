//! Builds a reply from a stream of JSON events, sent as NDJSON or as server-sent events.

use kinglet_base::{Cancel, Finish, estimate_tokens};
use serde_json::Value;
use std::time::Instant;

use super::failure;
use super::http::{Http, LineStream};
use crate::{ChatEvent, ChatRequest, ModelError, Reply, ServerError, ToolCall, estimate_prompt};

/// A server that goes on past this many bytes for each token asked for is not going to stop.
const MAX_BYTES_PER_TOKEN: usize = 64;
/// However few tokens were asked for, a reply is allowed the bytes of this many before it counts as endless.
const MIN_TOKEN_ALLOWANCE: usize = 4096;
/// A reply with more calls than this counts as endless.
const MAX_CALLS: usize = 128;
/// The beginnings of the lines of server-sent events that carry no data. A bare colon begins a comment.
const IGNORED_FIELDS: [&str; 4] = [":", "event:", "id:", "retry:"];
const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// A reply that is still arriving. Text that is added to it is also passed on to the caller as an event.
pub struct ReplyBuilder<'a> {
    pub reply: Reply,
    /// Why the reply ended, once an event has said so.
    pub finish: Option<Finish>,
    on_event: &'a mut dyn FnMut(ChatEvent),
    first_token_at: Option<Instant>,
    thought_bytes: usize,
}

impl ReplyBuilder<'_> {
    pub fn add_text(&mut self, text: &str) {
        self.reply.text += text;
        self.emit(text, ChatEvent::Text);
    }

    pub fn add_thinking(&mut self, text: &str) {
        self.thought_bytes += text.len();
        self.emit(text, ChatEvent::Thinking);
    }

    /// Tells the caller how many of the prompt's tokens the server has read.
    pub fn report_progress(&mut self, done: usize, total: usize) {
        (self.on_event)(ChatEvent::Reading { done, total });
    }

    fn emit(&mut self, text: &str, make_event: fn(String) -> ChatEvent) {
        if !text.is_empty() {
            self.first_token_at.get_or_insert_with(Instant::now);
            (self.on_event)(make_event(text.to_owned()));
        }
    }

    fn is_endless(&self, max_tokens: usize) -> bool {
        let calls = &self.reply.calls;
        let argument_bytes: usize = calls.iter().map(|call| call.arguments.len()).sum();
        let bytes = self.reply.text.len() + self.thought_bytes + argument_bytes;
        calls.len() > MAX_CALLS || bytes / MAX_BYTES_PER_TOKEN > max_tokens.max(MIN_TOKEN_ALLOWANCE)
    }

    /// Fills in what the server left out. Returns `None` if no event said that the reply had ended.
    fn build(self, request: &ChatRequest, started_at: Instant) -> Option<Reply> {
        let mut reply = self.reply;
        reply.finish = self.finish?;
        let first_token_at = self.first_token_at.unwrap_or_else(Instant::now);
        reply.usage.reading_seconds = (first_token_at - started_at).as_secs_f64();
        reply.usage.writing_seconds = first_token_at.elapsed().as_secs_f64();
        if reply.usage.reply_tokens == 0 {
            reply.usage.reply_tokens = estimate_tokens(&reply.text);
        }
        complete_calls(&mut reply.calls, request.messages.len());
        Some(reply)
    }
}

/// Gives an id to each call that has none, and an empty object to each that has no arguments.
fn complete_calls(calls: &mut [ToolCall], message_count: usize) {
    for (index, call) in calls.iter_mut().enumerate() {
        if call.id.is_empty() {
            // The id has nine letters and digits, as Mistral's templates demand.
            call.id = format!("c{:05}{index:03}", message_count % 100_000);
        }
        if matches!(call.arguments.trim(), "" | "null") {
            call.arguments = "{}".to_owned();
        }
    }
}

/// Posts `body` to `path`, and gives each event of the response to `read_event`, which adds it to the reply.
pub fn stream_reply(
    http: &Http,
    path: &str,
    body: &Value,
    request: &ChatRequest,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
    read_event: impl FnMut(&Value, &mut ReplyBuilder) -> Result<(), ModelError>,
) -> Result<Reply, ModelError> {
    let started_at = Instant::now();
    let mut lines = http.stream(path, body, estimate_prompt(&request.messages), cancel)?;
    let mut builder =
        ReplyBuilder { reply: Reply::default(), finish: None, on_event, first_token_at: None, thought_bytes: 0 };
    read_events(http, &mut lines, &mut builder, request.max_tokens, read_event)?;
    builder.build(request, started_at).ok_or_else(|| http.error(ServerError::CutOff))
}

/// Reads until the stream ends, or until it is clear that it never will.
fn read_events(
    http: &Http,
    lines: &mut LineStream,
    builder: &mut ReplyBuilder,
    max_tokens: usize,
    mut read_event: impl FnMut(&Value, &mut ReplyBuilder) -> Result<(), ModelError>,
) -> Result<(), ModelError> {
    loop {
        let line = match lines.next_line() {
            Ok(Some(line)) => line,
            Ok(None) => return Ok(()),
            // Only the usage can still have been on its way.
            Err(ModelError::Server { .. }) if builder.finish.is_some() => return Ok(()),
            Err(error) => return Err(error),
        };
        match parse_line(http, &line)? {
            StreamLine::Event(event) => read_event(&event, builder)?,
            StreamLine::Ignored => continue,
            StreamLine::Truncated => return Ok(()),
            StreamLine::Done => {
                builder.finish.get_or_insert(Finish::Stop);
                return Ok(());
            }
        }
        if builder.first_token_at.is_some() {
            // The prompt has been read, so the longer timeout for that no longer applies.
            lines.timeout = http.access.silence;
        }
        if builder.is_endless(max_tokens) {
            builder.finish = Some(Finish::Length);
            return Ok(());
        }
    }
}

/// What one line of a stream holds.
enum StreamLine {
    Event(Value),
    /// The line is blank, a comment, or a field that carries no data.
    Ignored,
    /// The stream broke off in the middle of this line.
    Truncated,
    /// The line is the marker with which OpenAI's API ends a stream.
    Done,
}

/// Fails if the line reports an error, or is no part of a stream of events.
fn parse_line(http: &Http, line: &str) -> Result<StreamLine, ModelError> {
    let data = line.trim_start_matches(BYTE_ORDER_MARK);
    let data = data.strip_prefix("data:").or(data.strip_prefix("error:")).unwrap_or(data).trim();
    if data == "[DONE]" {
        return Ok(StreamLine::Done);
    }
    if data.is_empty() || IGNORED_FIELDS.iter().any(|field| data.starts_with(field)) {
        return Ok(StreamLine::Ignored);
    }
    // An event begins with `data:` or with its JSON object.
    let is_unfinished_event = !line.ends_with('\n') && line.starts_with(['d', '{']);
    match serde_json::from_str::<Value>(data) {
        Ok(event) if !event["error"].is_null() || line.starts_with("error:") => {
            Err(failure::classify(http, None, None, &event))
        }
        Ok(event) if event.is_object() => Ok(StreamLine::Event(event)),
        _ if is_unfinished_event => Ok(StreamLine::Truncated),
        _ => Err(http.error(ServerError::Garbled(http.excerpt(data)))),
    }
}
