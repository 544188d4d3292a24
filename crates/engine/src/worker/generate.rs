//! Writes one reply to a chat request, and streams it as it comes.
//!
//! A reply has up to three parts, in this order: a thought, which has a budget; the answer; and a tool call, which is
//! held to a grammar.

use kinglet_base::{Cancel, Finish, Usage};
use kinglet_model::families::CallSyntax;
use kinglet_model::reading::loop_start;
use kinglet_model::{ChatEvent, ChatRequest, ModelError, Reply, ToolCall};
use llama_cpp_2::token::LlamaToken;
use serde_json::Value;
use std::time::Instant;

use super::cache::KvCache;
use super::decoder::Decoder;
use super::distribution::Distribution;
use super::grammar;
use super::healing::Tail;
use super::prompt::{OpenThought, Prompt, Prompter};
use super::sampler::Sampler;
use super::score::scored_token;
use super::stream::TextStream;
use super::vocabulary::Vocabulary;

/// Reads the request's prompt and writes the reply, with events for the progress of both.
pub fn reply(
    cache: &mut KvCache,
    prompter: &Prompter,
    request: &ChatRequest,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Reply, ModelError> {
    let vocabulary = &prompter.vocabulary;
    let sampler = Sampler::for_answer(vocabulary, request)?;
    let Prompt { tokens, tail, thought } = prompter.prompt(request)?;
    let prompt_tokens = tokens.len();
    if prompt_tokens >= cache.window {
        return Err(ModelError::Overflow { tokens: prompt_tokens + 1, window: cache.window });
    }

    let started = Instant::now();
    let mut decoder = Decoder::open(cache, request.lane, tokens);
    let cached_tokens = decoder.cached_tokens();
    decoder.read_prompt(cancel, on_event)?;
    let reading_time = started.elapsed();
    if let Some(hint) = &request.draft_from {
        decoder.enable_drafting(vocabulary.text_tokens(hint));
    }

    let mut writer = ReplyWriter { decoder, vocabulary, request, cancel, on_event, reply: Reply::default() };
    if let Some(thought) = thought {
        writer.think(&thought)?;
    }
    let thinking_tokens = writer.decoder.length() - prompt_tokens;
    writer.decoder.allow(request.max_tokens);
    match prompter.format.calls.filter(|_| !request.tools.is_empty()) {
        Some(syntax) if request.must_call && request.prefill.is_empty() => {
            writer.decoder.extend(&vocabulary.markup_tokens(&syntax.opening));
            writer.call(&syntax.opening, "")?;
        }
        calls => writer.answer(sampler, tail, calls)?,
    }

    let usage = Usage {
        prompt_tokens,
        cached_tokens,
        reply_tokens: writer.decoder.length() - prompt_tokens,
        thinking_tokens,
        drafted_tokens: writer.decoder.drafted_tokens,
        reading_seconds: reading_time.as_secs_f64(),
        writing_seconds: (started.elapsed() - reading_time).as_secs_f64(),
    };
    Ok(Reply { usage, ..writer.reply })
}

/// Writes the parts of one reply after its prompt has been read.
struct ReplyWriter<'a, 'model> {
    decoder: Decoder<'a, 'model>,
    vocabulary: &'a Vocabulary<'a>,
    request: &'a ChatRequest,
    cancel: &'a Cancel,
    on_event: &'a mut dyn FnMut(ChatEvent),
    reply: Reply,
}

impl ReplyWriter<'_, '_> {
    /// Lets the model think until it is done or the budget is spent. Half of the window's room is left for the answer.
    fn think(&mut self, thought: &OpenThought) -> Result<(), ModelError> {
        self.decoder.allow(thought.budget.min(self.decoder.room() / 2));
        let mut sampler = Sampler::new(self.vocabulary, self.request);
        let mut stream = TextStream::new(vec![thought.syntax.closing.clone()]);
        while stream.stopped_at.is_none()
            && let Some(token) = self.next_token(&mut sampler, &Tail::default())?
        {
            let text = stream.push(&self.vocabulary.markup(token));
            (self.on_event)(ChatEvent::Thinking(text));
        }
        let ending = if stream.stopped_at.is_some() { thought.syntax.gap() } else { thought.syntax.ending() };
        self.decoder.extend(&self.vocabulary.markup_tokens(&ending));
        Ok(())
    }

    /// Writes the answer, and the call that ends it if `calls` gives the syntax of one.
    fn answer(&mut self, mut sampler: Sampler, mut tail: Tail, calls: Option<&CallSyntax>) -> Result<(), ModelError> {
        let call_opening = calls.map(|syntax| syntax.opening.clone());
        let mut stream = TextStream::new(self.request.stop.iter().cloned().chain(call_opening.clone()).collect());
        let mut length = 0;
        while stream.stopped_at.is_none()
            && let Some(token) = self.next_token(&mut sampler, &tail)?
        {
            let bytes = tail.advance(self.bytes_in_answer(token, call_opening.as_deref()));
            if self.request.wants_logprobs && !bytes.is_empty() {
                let distribution = Distribution::new(self.decoder.logits());
                self.reply.tokens.push(scored_token(
                    self.vocabulary,
                    &distribution,
                    token,
                    length..length + bytes.len(),
                ));
            }
            length += bytes.len();
            self.show(stream.push(&bytes));
        }
        self.show(stream.flush());
        self.reply.tokens.retain(|token| token.span.end <= self.reply.text.len());

        let Some((stopped_at, opening)) = stream.stopped_at.zip(call_opening) else { return Ok(()) };
        match stopped_at.strip_prefix(&opening) {
            Some(begun) => self.call(&opening, begun),
            None => Ok(()),
        }
    }

    /// Returns a token's bytes. Of the control tokens, only one that opens a call has any.
    fn bytes_in_answer(&self, token: LlamaToken, call_opening: Option<&str>) -> Vec<u8> {
        let markup = self.vocabulary.markup(token);
        if call_opening.is_some_and(|opening| opening.as_bytes() == markup) {
            markup
        } else {
            self.vocabulary.bytes(token)
        }
    }

    /// Writes a call, of which the token that ended its opening mark has `begun` a little. The reply ends as soon as
    /// the call is whole.
    fn call(&mut self, opening: &str, begun: &str) -> Result<(), ModelError> {
        let tools = self.request.tools.iter().chain(&self.request.late_tools);
        let grammar = grammar::for_call(self.vocabulary.model, tools)?;
        let mut sampler = Sampler::new(self.vocabulary, self.request).held_to(grammar);
        let mut written = begun.as_bytes().to_vec();
        if sampler.accept_text(self.vocabulary, begun).is_ok() {
            while let Some(token) = self.next_token(&mut sampler, &Tail::default())? {
                written.extend(self.vocabulary.bytes(token));
                if let Some(call) = whole_call(&written) {
                    // No other call in the conversation ends at this position.
                    self.reply.calls.push(ToolCall { id: format!("c{:08}", self.decoder.length()), ..call });
                    return Ok(());
                }
                // Nobody sees a call while it is written, so nobody else could stop one that goes round in circles.
                if loop_start(&String::from_utf8_lossy(&written)).is_some() {
                    self.reply.finish = Finish::Length;
                    break;
                }
            }
        }
        // As text, the caller can see that a call was cut off.
        self.show(format!("{opening}{}", String::from_utf8_lossy(&written)));
        Ok(())
    }

    /// Chooses and appends the next token. Returns `None`, and notes why, if the model has ended or may write no more.
    fn next_token(&mut self, sampler: &mut Sampler, tail: &Tail) -> Result<Option<LlamaToken>, ModelError> {
        ModelError::check(self.cancel)?;
        self.reply.finish = if self.decoder.is_full() { Finish::Length } else { Finish::Stop };
        if self.reply.finish == Finish::Length {
            return Ok(None);
        }
        self.decoder.catch_up()?;
        let mut logits = self.decoder.logits().to_vec();
        tail.restrict(self.vocabulary, &mut logits);
        let token = sampler.sample(&logits)?;
        if self.vocabulary.ends_reply(token) {
            return Ok(None);
        }
        self.decoder.extend(&[token]);
        Ok(Some(token))
    }

    fn show(&mut self, text: String) {
        if !text.is_empty() {
            self.reply.text.push_str(&text);
            (self.on_event)(ChatEvent::Text(text));
        }
    }
}

/// Reads the call that `written` holds, once its JSON object has closed.
fn whole_call(written: &[u8]) -> Option<ToolCall> {
    let start = written.iter().position(|&byte| byte == b'{')?;
    let object: Value = serde_json::Deserializer::from_slice(&written[start..]).into_iter().next()?.ok()?;
    let name = object["name"].as_str()?.to_owned();
    Some(ToolCall { id: String::new(), name, arguments: object["arguments"].to_string() })
}
