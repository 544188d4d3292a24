//! Builds replies from a stream of JSON events, sent as NDJSON or as server-sent events.

use kinglet_base::{Cancel, Finish, estimate_tokens};
use serde_json::Value;
use std::time::Instant;

use super::calls::StreamedCalls;
use super::failure;
use super::http::{Http, LineStream};
use super::json::LenientJson;
use super::logprobs::{self, WrittenToken};
use super::order::{Continuation, Order};
use crate::{ChatEvent, ModelError, Reply, ServerError, ToolCall, estimate_request};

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
    /// The reply's usage, and those of its calls that came whole.
    pub reply: Reply,
    /// The calls that come in fragments.
    pub calls: StreamedCalls,
    /// Why the reply ended, once an event has said so.
    pub finish: Option<Finish>,
    order: &'a Order,
    continuation: Continuation<'a>,
    tokens: Vec<WrittenToken>,
    /// The events that have yet to be passed on.
    events: Vec<ChatEvent>,
    first_token_at: Option<Instant>,
    thought_bytes: usize,
}

impl<'a> ReplyBuilder<'a> {
    fn new(order: &'a Order) -> Self {
        Self {
            reply: Reply::default(),
            calls: StreamedCalls::default(),
            finish: None,
            order,
            continuation: Continuation::new(order),
            tokens: Vec::new(),
            events: Vec::new(),
            first_token_at: None,
            thought_bytes: 0,
        }
    }

    pub fn add_text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.first_token_at.get_or_insert_with(Instant::now);
        self.events.extend(text_event(self.continuation.push(text)));
    }

    pub fn add_thinking(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.first_token_at.get_or_insert_with(Instant::now);
        self.thought_bytes += text.len();
        self.events.push(ChatEvent::Thinking(text.to_owned()));
        // The tokens so far were those of the thought.
        self.tokens.clear();
    }

    /// Adds a list of tokens with their log-probabilities. An event's tokens are added before its text and thoughts.
    pub fn add_tokens(&mut self, entries: &Value) {
        if self.order.alternatives.is_some() && self.tokens.len() <= self.order.request.max_tokens {
            self.tokens.extend(entries.items().iter().filter_map(WrittenToken::read));
        }
    }

    /// Tells the caller how many of the prompt's tokens llama-server has read, if `progress` says.
    pub fn report_progress(&mut self, progress: &Value) {
        if let Some(total) = progress["total"].count() {
            self.events.push(ChatEvent::Reading { done: progress["processed"].count().unwrap_or(0), total });
        }
    }

    fn is_endless(&self) -> bool {
        let calls = || self.reply.calls.iter().chain(self.calls.begun());
        let argument_bytes: usize = calls().map(|call| call.arguments.len()).sum();
        let bytes = self.continuation.written.len() + self.thought_bytes + argument_bytes;
        let allowance = self.order.request.max_tokens.max(MIN_TOKEN_ALLOWANCE);
        calls().count() > MAX_CALLS || bytes / MAX_BYTES_PER_TOKEN > allowance
    }

    /// Returns why the reply ended, or `None` if it has not.
    fn ending(&self) -> Option<Finish> {
        if self.continuation.has_ended { Some(Finish::Stop) } else { self.finish }
    }

    /// Fills in what the server left out. Returns `None` if the reply has not ended, or lacks the order's tail.
    fn build(self, started_at: Instant) -> Option<Reply> {
        let finish = self.ending()?;
        let text = self.continuation.text()?.to_owned();
        let tokens = logprobs::after(&self.order.tail, logprobs::place(self.tokens, &self.continuation.written));
        let mut reply = Reply { text, tokens, finish, ..self.reply };
        let first_token_at = self.first_token_at.unwrap_or_else(Instant::now);
        reply.usage.reading_seconds = (first_token_at - started_at).as_secs_f64();
        reply.usage.writing_seconds = first_token_at.elapsed().as_secs_f64();
        if reply.usage.reply_tokens == 0 {
            reply.usage.reply_tokens = estimate_tokens(&reply.text);
        }
        reply.calls.extend(self.calls.finish());
        complete_calls(&mut reply.calls, self.order.request.messages.len());
        Some(reply)
    }
}

fn text_event(text: &str) -> Option<ChatEvent> {
    (!text.is_empty()).then(|| ChatEvent::Text(text.to_owned()))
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

/// Posts `body` to `path`, and gives each event of the response to `read_event`, with the reply that it belongs to.
///
/// A reply that does not begin with the order's tail is left out.
pub fn stream_replies(
    http: &Http,
    path: &str,
    body: &Value,
    order: &Order,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
    mut read_event: impl FnMut(&Value, &mut ReplyBuilder) -> Result<(), ModelError>,
) -> Result<Vec<Reply>, ModelError> {
    let started_at = Instant::now();
    let mut lines = http.stream(path, body, estimate_request(&order.request), cancel)?;
    let mut builders: Vec<_> = (0..order.count).map(|_| ReplyBuilder::new(order)).collect();
    read_events(http, &mut lines, order, &mut builders, |event, builder| {
        let result = read_event(event, builder);
        builder.events.drain(..).for_each(&mut *on_event);
        result
    })?;
    if builders.iter().all(|builder| builder.ending().is_none()) {
        return Err(http.error(ServerError::CutOff));
    }
    builders.iter_mut().filter_map(|builder| text_event(builder.continuation.flush())).for_each(on_event);
    Ok(builders.into_iter().filter_map(|builder| builder.build(started_at)).collect())
}

/// Reads until the stream ends, until it is clear that it never will, or until the rest of it is of no use.
fn read_events(
    http: &Http,
    lines: &mut LineStream,
    order: &Order,
    builders: &mut [ReplyBuilder],
    mut read_event: impl FnMut(&Value, &mut ReplyBuilder) -> Result<(), ModelError>,
) -> Result<(), ModelError> {
    loop {
        let have_all_ended = builders.iter().all(|builder| builder.ending().is_some());
        // Closing the connection stops the server from writing on.
        if have_all_ended && builders.iter().any(|builder| builder.finish.is_none()) {
            return Ok(());
        }
        let line = match lines.next_line() {
            Ok(Some(line)) => line,
            Ok(None) => return Ok(()),
            // Only the usage can still have been on its way.
            Err(ModelError::Server { .. }) if have_all_ended => return Ok(()),
            Err(error) => return Err(error),
        };
        let event = match parse_line(http, &line)? {
            StreamLine::Event(event) => event,
            StreamLine::Ignored => continue,
            StreamLine::Truncated => return Ok(()),
            StreamLine::Done => {
                finish_all(builders, Finish::Stop);
                return Ok(());
            }
        };
        let index = if order.count > 1 { reply_index(&event) } else { 0 };
        let Some(builder) = builders.get_mut(index) else { continue };
        read_event(&event, builder)?;
        if builder.first_token_at.is_some() {
            // The prompt has been read, so the longer timeout for that no longer applies.
            lines.timeout = http.access.silence;
        }
        if builder.is_endless() {
            builder.finish = Some(Finish::Length);
        }
        if builder.is_endless() || order.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            finish_all(builders, Finish::Length);
            return Ok(());
        }
    }
}

/// Returns which of several replies an event belongs to.
fn reply_index(event: &Value) -> usize {
    event["choices"][0]["index"].count().or(event["index"].count()).unwrap_or(0)
}

/// Ends the replies that the server has not ended.
fn finish_all(builders: &mut [ReplyBuilder], finish: Finish) {
    for builder in builders {
        builder.finish.get_or_insert(finish);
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
