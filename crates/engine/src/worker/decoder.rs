//! Feeds a prompt and its growing reply to the model, and gives the logits for each next token.

use kinglet_base::Cancel;
use kinglet_model::{ChatEvent, Lane, ModelError};
use llama_cpp_2::token::LlamaToken;
use std::collections::VecDeque;

use super::cache::{KvCache, Sequence};
use super::draft;

/// One request's use of a lane.
pub struct Decoder<'a, 'model> {
    cache: &'a mut KvCache<'model>,
    lane: Sequence,
    /// The prompt, and the reply so far.
    tokens: Vec<LlamaToken>,
    /// The logits are those that follow this many of `tokens`.
    decoded: usize,
    /// The decoder is full when there are this many `tokens`.
    max_length: usize,
    /// The row of the last batch that has the logits.
    logits_row: usize,
    /// The text from which drafts are taken besides `tokens`. Without one, nothing is drafted.
    draft_hint: Option<Vec<LlamaToken>>,
    /// The guessed tokens that the last batch has decoded ahead, and that are still to be confirmed.
    draft: VecDeque<LlamaToken>,
    /// Counts the guessed tokens that have been confirmed.
    pub drafted_tokens: usize,
}

impl<'a, 'model> Decoder<'a, 'model> {
    /// Takes a lane that holds as much of `prompt` as is cached, except for the last token, whose logits are needed.
    pub fn open(cache: &'a mut KvCache<'model>, lane: Lane, prompt: Vec<LlamaToken>) -> Self {
        Self {
            lane: cache.open(lane, &prompt, prompt.len() - 1),
            cache,
            decoded: prompt.len(),
            max_length: prompt.len(),
            tokens: prompt,
            logits_row: 0,
            draft_hint: None,
            draft: VecDeque::new(),
            drafted_tokens: 0,
        }
    }

    pub fn cached_tokens(&self) -> usize {
        self.cache.tokens(self.lane).len()
    }

    pub fn read_prompt(&mut self, cancel: &Cancel, on_event: &mut dyn FnMut(ChatEvent)) -> Result<(), ModelError> {
        let total = self.tokens.len();
        self.cache.read(self.lane, &self.tokens, total - 1, cancel, |_, batch| {
            self.logits_row = batch.len() - 1;
            on_event(ChatEvent::Reading { done: batch.end, total });
        })
    }

    /// Turns drafting on, unless the model could not take a wrong guess back.
    pub fn enable_drafting(&mut self, hint: Vec<LlamaToken>) {
        if self.cache.can_rewind {
            self.draft_hint = Some(hint);
        }
    }

    /// Counts the tokens of the prompt and of the reply so far.
    pub fn length(&self) -> usize {
        self.tokens.len()
    }

    /// Counts the tokens that the window still has room for.
    pub fn room(&self) -> usize {
        self.cache.window.saturating_sub(self.length())
    }

    /// Makes the decoder full after `count` more tokens, or when the window is.
    pub fn allow(&mut self, count: usize) {
        self.max_length = self.length() + count.min(self.room());
    }

    pub fn is_full(&self) -> bool {
        self.length() >= self.max_length
    }

    /// Appends a few tokens. The logits stay as they are until [`Self::catch_up`], so a reply's last token costs nothing.
    pub fn extend(&mut self, tokens: &[LlamaToken]) {
        self.tokens.extend(tokens);
    }

    /// Moves on to the logits that follow all the tokens. If the new ones were guessed, the last batch has those already.
    pub fn catch_up(&mut self) -> Result<(), ModelError> {
        while self.decoded < self.length() && self.draft.front() == Some(&self.tokens[self.decoded]) {
            self.draft.pop_front();
            self.decoded += 1;
            self.drafted_tokens += 1;
            self.logits_row += 1;
        }
        if self.decoded < self.length() { self.decode_with_new_draft() } else { Ok(()) }
    }

    pub fn logits(&self) -> &[f32] {
        self.cache.logits(self.logits_row)
    }

    /// Drops what is left of the old draft, and decodes the new tokens in one batch with a guess at what follows them.
    fn decode_with_new_draft(&mut self) -> Result<(), ModelError> {
        self.cache.rewind(self.lane, self.decoded);
        let guess: &[LlamaToken] = match &self.draft_hint {
            Some(hint) => draft::guess(&self.tokens, hint),
            None => &[],
        };
        self.draft = guess.iter().copied().take(self.max_length - self.length()).collect();

        let mut batch = self.tokens[self.decoded..].to_vec();
        self.logits_row = batch.len() - 1;
        batch.extend(&self.draft);
        self.cache.make_room(self.lane, batch.len())?;
        self.cache.append(self.lane, &batch, self.length() - 1)?;
        self.decoded = self.length();
        Ok(())
    }
}
