//! Writes one reply to a chat request, and streams its text as it comes.

use kinglet_base::{Cancel, Finish, Usage};
use kinglet_model::{ChatEvent, ChatRequest, ModelError, Reply};
use llama_cpp_2::token::LlamaToken;
use std::collections::VecDeque;
use std::time::Instant;

use super::cache::{KvCache, Sequence};
use super::draft;
use super::prompt::Prompter;
use super::sampler::Sampler;
use super::stream::TextStream;

/// Reads the request's prompt and writes the reply, with events for the progress of both.
pub fn reply(
    cache: &mut KvCache,
    prompter: &Prompter,
    request: &ChatRequest,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Reply, ModelError> {
    let mut sampler = Sampler::new(prompter, request)?;
    let prompt = prompter.request_tokens(request)?;
    let prompt_tokens = prompt.len();
    if prompt_tokens >= cache.window {
        return Err(ModelError::Overflow { tokens: prompt_tokens + 1, window: cache.window });
    }

    let started = Instant::now();
    let mut decoder = Decoder::open(cache, request, prompt);
    let cached_tokens = decoder.cached_tokens();
    decoder.read_prompt(cancel, on_event)?;
    let reading_time = started.elapsed();

    if let Some(hint) = &request.draft_from {
        decoder.enable_drafting(prompter, hint);
    }
    let mut output = ReplyText { stream: TextStream::new(&request.stop), text: String::new(), on_event };
    let finish = write_reply(&mut decoder, &mut sampler, prompter, &mut output, cancel)?;
    let text = output.finish();

    let usage = Usage {
        prompt_tokens,
        cached_tokens,
        reply_tokens: decoder.tokens.len() - prompt_tokens,
        thinking_tokens: 0,
        drafted_tokens: decoder.drafted_tokens,
        reading_seconds: reading_time.as_secs_f64(),
        writing_seconds: (started.elapsed() - reading_time).as_secs_f64(),
    };
    Ok(Reply { text, finish, usage, ..Reply::default() })
}

/// Samples one token after another, and returns why the reply ended.
fn write_reply(
    decoder: &mut Decoder,
    sampler: &mut Sampler,
    prompter: &Prompter,
    output: &mut ReplyText,
    cancel: &Cancel,
) -> Result<Finish, ModelError> {
    loop {
        ModelError::check(cancel)?;
        if decoder.is_full() {
            return Ok(Finish::Length);
        }
        let token = sampler.sample(decoder.logits())?;
        if prompter.ends_reply(token) {
            return Ok(Finish::Stop);
        }
        decoder.tokens.push(token);
        output.push(&prompter.token_bytes(token));
        if output.stream.is_stopped {
            return Ok(Finish::Stop);
        }
        decoder.advance_past(token)?;
    }
}

/// Feeds a prompt and its growing reply to the model, and gives the logits for each next token.
struct Decoder<'a, 'model> {
    cache: &'a mut KvCache<'model>,
    lane: Sequence,
    /// The prompt, and the reply so far.
    tokens: Vec<LlamaToken>,
    /// The reply ends when there are this many `tokens`.
    max_length: usize,
    /// The row of the last batch that has the logits for the next token.
    logits_row: usize,
    /// The text from which drafts are taken besides `tokens`. Without one, nothing is drafted.
    draft_hint: Option<Vec<LlamaToken>>,
    /// The guessed tokens that the last batch has decoded ahead, and that are still to be confirmed.
    draft: VecDeque<LlamaToken>,
    /// Counts the guessed tokens that have been confirmed.
    drafted_tokens: usize,
}

impl<'a, 'model> Decoder<'a, 'model> {
    /// Takes a lane that holds as much of `prompt` as is cached, except for the last token, whose logits are needed.
    fn open(cache: &'a mut KvCache<'model>, request: &ChatRequest, prompt: Vec<LlamaToken>) -> Self {
        let lane = cache.open(request.lane, &prompt, prompt.len() - 1);
        let max_length = cache.window.min(prompt.len().saturating_add(request.max_tokens));
        Self {
            cache,
            lane,
            tokens: prompt,
            max_length,
            logits_row: 0,
            draft_hint: None,
            draft: VecDeque::new(),
            drafted_tokens: 0,
        }
    }

    fn cached_tokens(&self) -> usize {
        self.cache.tokens(self.lane).len()
    }

    fn read_prompt(&mut self, cancel: &Cancel, on_event: &mut dyn FnMut(ChatEvent)) -> Result<(), ModelError> {
        let total = self.tokens.len();
        let mut last_row = 0;
        self.cache.read(self.lane, &self.tokens, total - 1, cancel, |_, batch| {
            last_row = batch.len() - 1;
            on_event(ChatEvent::Reading { done: batch.end, total });
        })?;
        self.logits_row = last_row;
        Ok(())
    }

    /// Turns drafting on, unless the model could not take a wrong guess back.
    fn enable_drafting(&mut self, prompter: &Prompter, hint: &str) {
        if self.cache.can_rewind {
            self.draft_hint = Some(prompter.text_tokens(hint));
        }
    }

    fn is_full(&self) -> bool {
        self.tokens.len() >= self.max_length
    }

    fn logits(&self) -> &[f32] {
        self.cache.logits(self.logits_row)
    }

    /// Moves on to the logits that follow `token`, which is the last of `tokens`. If it was guessed, the last batch
    /// already has them.
    fn advance_past(&mut self, token: LlamaToken) -> Result<(), ModelError> {
        if self.draft.pop_front() == Some(token) {
            self.drafted_tokens += 1;
            self.logits_row += 1;
        } else if !self.is_full() {
            self.decode_with_new_draft(token)?;
        }
        Ok(())
    }

    /// Drops what is left of the old draft, and decodes `token` in one batch with a guess at what follows it.
    fn decode_with_new_draft(&mut self, token: LlamaToken) -> Result<(), ModelError> {
        self.cache.rewind(self.lane, self.tokens.len() - 1);
        let guess: &[LlamaToken] = match &self.draft_hint {
            Some(hint) => draft::guess(&self.tokens, hint),
            None => &[],
        };
        let room = self.max_length - self.tokens.len();
        self.draft = guess.iter().copied().take(room).collect();

        let mut batch = vec![token];
        batch.extend(&self.draft);
        self.cache.make_room(self.lane, batch.len())?;
        self.cache.append(self.lane, &batch, 0)?;
        self.logits_row = 0;
        Ok(())
    }
}

/// Collects the text of a reply, and sends each part as an event once it is safe to show.
struct ReplyText<'a> {
    stream: TextStream<'a>,
    text: String,
    on_event: &'a mut dyn FnMut(ChatEvent),
}

impl ReplyText<'_> {
    fn push(&mut self, token_bytes: &[u8]) {
        let ready = self.stream.push(token_bytes);
        self.emit(ready);
    }

    /// Sends what the stream still holds back, and returns the whole text.
    fn finish(mut self) -> String {
        let rest = self.stream.flush();
        self.emit(rest);
        self.text
    }

    fn emit(&mut self, part: String) {
        if !part.is_empty() {
            self.text.push_str(&part);
            (self.on_event)(ChatEvent::Text(part));
        }
    }
}
